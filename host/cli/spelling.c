/* Longest-match lookup by narrowing a range of the sorted tokens, a byte at a time. */
#include "spelling.h"

#include "print.h"

#include <stdlib.h>
#include <string.h>

static int compare_tokens(const void *left, const void *right) {
    const cli_token *a = left;
    const cli_token *b = right;
    const int order = memcmp(a->bytes, b->bytes, a->length < b->length ? a->length : b->length);
    if (order != 0)
        return order;
    return a->length != b->length ? (a->length > b->length) - (a->length < b->length) : a->id - b->id;
}

static cli_spelling list_tokens(const gm_vocab *vocab,
                                const char *(*spell)(const gm_vocab *, int32_t, size_t *)) {
    cli_spelling spelling = {cli_allocate(gm_vocab_size(vocab), sizeof(cli_token)), 0};
    for (int32_t id = 0; (size_t)id < gm_vocab_size(vocab); id++) {
        cli_token token = {.id = id};
        token.bytes = spell(vocab, id, &token.length);
        if (token.bytes)
            spelling.tokens[spelling.count++] = token;
    }
    qsort(spelling.tokens, spelling.count, sizeof(cli_token), compare_tokens);
    return spelling;
}

cli_spelling cli_spelling_create(const gm_vocab *vocab) {
    return list_tokens(vocab, gm_vocab_token);
}

static const char *name_unless_stop(const gm_vocab *vocab, int32_t token, size_t *length) {
    return cli_is_stop(vocab, token) ? NULL : gm_vocab_token_name(vocab, token, length);
}

cli_spelling cli_spelling_of_names(const gm_vocab *vocab) {
    return list_tokens(vocab, name_unless_stop);
}

/* The first token of a range whose byte at `index` is at least `byte`. All are longer than `index`. */
static const cli_token *lower_bound(const cli_token *begin, const cli_token *end, size_t index, int byte) {
    while (begin < end) {
        const cli_token *middle = begin + (end - begin) / 2;
        if ((uint8_t)middle->bytes[index] < byte)
            begin = middle + 1;
        else
            end = middle;
    }
    return begin;
}

const cli_token *cli_longest_token(const cli_spelling *spelling, const char *text, size_t length,
                                   const uint32_t *mask) {
    const cli_token *begin = spelling->tokens;
    const cli_token *end = begin + spelling->count;
    const cli_token *longest = NULL;
    for (size_t i = 0; i < length && begin < end; i++) {
        begin = lower_bound(begin, end, i, (uint8_t)text[i]);
        end = lower_bound(begin, end, i, (uint8_t)text[i] + 1);
        for (; begin < end && begin->length == i + 1; begin++)
            if (!mask || cli_mask_allows(mask, begin->id))
                longest = begin;
    }
    return longest;
}
