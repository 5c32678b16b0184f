/* llguidance through its C interface, loaded at run time so that the benchmark builds and runs without it. */
#ifndef GM_BENCH_PEER_H
#define GM_BENCH_PEER_H

#include <gramask/gramask.h>

typedef struct gm_peer_matcher gm_peer_matcher;

/* The calls that return int32_t return 0 for success. */
typedef struct gm_peer {
    struct gm_peer_tokenizer *tokenizer;
    uint64_t tokenizer_ns; /* how long the library took to make it */
    void *library;
    gm_peer_matcher *(*clone)(const gm_peer_matcher *matcher);
    int32_t (*consume)(gm_peer_matcher *matcher, const int32_t *tokens, size_t count);
    int32_t (*compute_mask)(gm_peer_matcher *matcher, uint32_t *words, size_t bytes);
    int32_t (*rollback)(gm_peer_matcher *matcher, size_t count);
    void (*free)(gm_peer_matcher *matcher);
} gm_peer;

/* The vocabulary needs a stop token. */
gm_peer *gm_peer_open(const char *library, const gm_vocab *vocab);
/* A refused schema gives a matcher that fails every call. */
gm_peer_matcher *gm_peer_compile(const gm_peer *peer, const char *schema);
void gm_peer_close(gm_peer *peer);

#endif
