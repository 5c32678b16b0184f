/* A vocabulary: each token's bytes, and what every grammar over it shares. */
#ifndef GM_VOCAB_H
#define GM_VOCAB_H

#include <gramask/gramask.h>
#include <stdatomic.h>

enum { GM_MAX_TOKENS = 1 << 21, GM_MAX_TOKEN_BYTES = 4096, GM_MAX_VOCAB_BYTES = 64 << 20 };

typedef struct gm_token_name {
    const char *name; /* never empty, and followed by a NUL */
    uint32_t length;
    int32_t token;
} gm_token_name;

struct gm_vocab {
    atomic_size_t references;
    uint32_t token_count;
    uint32_t *offsets; /* token_count + 1; special and stop tokens have no bytes */
    uint8_t *bytes;
    int32_t *stop_tokens;
    uint32_t stop_count;
    uint32_t name_count;
    const gm_token_name *names;        /* of special and stop tokens, by ID; no part of the fingerprint */
    const gm_token_name *sorted_names; /* the same, by their bytes */
    bool dummy_prefix;                 /* SentencePiece: decoding drops a space at the very start */
    bool decoded_alone;                /* and the output is that start */
    uint64_t fingerprint;              /* of `bytes`, their IDs and dummy_prefix, whatever the padding */
    uint64_t former_fingerprint;       /* the same, with the text of the implied stops */
    struct gm_vocab_index *index;      /* the trie and the shared bitmaps */
};

gm_vocab *gm_vocab_retain(const gm_vocab *vocab);

/* The last step of making a vocabulary, and its undoing. */
gm_status gm_vocab_index_create(gm_vocab *vocab, gm_error *error);
void gm_vocab_index_free(struct gm_vocab_index *index);

#endif
