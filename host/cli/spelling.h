/* Spells text in a vocabulary's tokens, taking the longest that fits each time. */
#ifndef CLI_SPELLING_H
#define CLI_SPELLING_H

#include "support.h"

typedef struct cli_token {
    const char *bytes;
    size_t length;
    int32_t id;
} cli_token;

/* The text tokens, sorted by their bytes. Free `tokens` when done. */
typedef struct cli_spelling {
    cli_token *tokens;
    size_t count;
} cli_spelling;

cli_spelling cli_spelling_create(const gm_vocab *vocab);
/* The special tokens instead, by their names. */
cli_spelling cli_spelling_of_names(const gm_vocab *vocab);
/* The longest token that starts `text`, among those in `mask` unless that is NULL. NULL where none does. */
const cli_token *cli_longest_token(const cli_spelling *spelling, const char *text, size_t length,
                                   const uint32_t *mask);

static inline size_t cli_mask_words(const gm_vocab *vocab) {
    return (gm_vocab_size(vocab) + 31) / 32;
}

static inline bool cli_mask_allows(const uint32_t *mask, int32_t token) {
    return (mask[token / 32] >> (token % 32) & 1U) != 0;
}

#endif
