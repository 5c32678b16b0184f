/* llguidance through its C interface. The layouts are those of llguidance.h in version 1.9. */
#include "timed/peer.h"
#include "support/support.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct gm_peer_tokenizer peer_tokenizer;

typedef struct tokenizer_options {
    size_t size;
    uint32_t token_count;
    int32_t stop_token;
    const uint32_t *lengths;
    const char *bytes;
    const char *tokenizer_json;
    bool tokenize_assumes_string;
    void (*tokenize)(void);
    bool tokenize_greedily;
} tokenizer_options;

typedef struct matcher_options {
    const peer_tokenizer *tokenizer;
    uint32_t log_buffer_level, log_stderr_level;
    uint64_t room[64]; /* for the fields that keep their defaults */
} matcher_options;

#define BIND(peer, function, name) ((function) = (__typeof__(function))find_symbol(peer, name))

static void *find_symbol(const gm_peer *peer, const char *name) {
    void *symbol = dlsym(peer->library, name);
    if (!symbol)
        gm_die("this is not llguidance, or too old a version: %s", dlerror());
    return symbol;
}

static void create_tokenizer(gm_peer *peer, const gm_vocab *vocab) {
    const uint32_t count = (uint32_t)gm_vocab_size(vocab);
    uint32_t *lengths = GM_ZEROED(uint32_t, count);
    char *bytes = NULL;
    size_t length = 0;
    FILE *joined = gm_need(open_memstream(&bytes, &length));
    for (uint32_t token = 0; token < count; token++) {
        size_t token_length = 0;
        const char *text = gm_vocab_token(vocab, (int32_t)token, &token_length);
        /* llguidance knows a special token by the byte FF before its name. */
        lengths[token] = text ? (uint32_t)fwrite(text, 1, token_length, joined)
                              : (uint32_t)fprintf(joined, "\xFF<%u>", token);
    }
    (void)fclose(joined);

    size_t stop_count = 0;
    const tokenizer_options options = {.size = sizeof options,
                                       .token_count = count,
                                       .stop_token = gm_vocab_stop_tokens(vocab, &stop_count)[0],
                                       .lengths = lengths,
                                       .bytes = bytes,
                                       .tokenize_greedily = true};
    peer_tokenizer *(*create)(const tokenizer_options *, char *, size_t) = NULL;
    char message[256] = "";
    BIND(peer, create, "llg_new_tokenizer_v2");
    const uint64_t start = gm_now_ns();
    peer->tokenizer = create(&options, message, sizeof message);
    peer->tokenizer_ns = gm_now_ns() - start;
    if (!peer->tokenizer)
        gm_die("llguidance refuses the vocabulary: %s", message);
    free(lengths);
    free(bytes);
}

gm_peer *gm_peer_open(const char *library, const gm_vocab *vocab) {
    gm_peer *peer = GM_ZEROED(gm_peer, 1);
    peer->library = dlopen(library, RTLD_NOW);
    if (!peer->library)
        gm_die("can't load llguidance: %s", dlerror());
    BIND(peer, peer->clone, "llg_clone_matcher");
    BIND(peer, peer->consume, "llg_matcher_consume_tokens");
    BIND(peer, peer->compute_mask, "llg_matcher_compute_mask_into");
    BIND(peer, peer->rollback, "llg_matcher_rollback");
    BIND(peer, peer->free, "llg_free_matcher");
    create_tokenizer(peer, vocab);
    return peer;
}

gm_peer_matcher *gm_peer_compile(const gm_peer *peer, const char *schema) {
    void (*set_defaults)(matcher_options *, const peer_tokenizer *) = NULL;
    gm_peer_matcher *(*create)(const matcher_options *, const char *, const char *) = NULL;
    matcher_options options = {0};
    BIND(peer, set_defaults, "llg_constraint_init_set_defaults")(&options, peer->tokenizer);
    options.log_stderr_level = 0;
    return BIND(peer, create, "llg_new_matcher")(&options, "json_schema", schema);
}

void gm_peer_close(gm_peer *peer) {
    void (*free_tokenizer)(peer_tokenizer *) = NULL;
    if (peer)
        BIND(peer, free_tokenizer, "llg_free_tokenizer")(peer->tokenizer);
    free(peer);
}
