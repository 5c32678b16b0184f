/* Real documents to replay, each with its compiled schema, over a vocabulary of a chosen size. */
#ifndef GM_BENCH_WORKLOAD_H
#define GM_BENCH_WORKLOAD_H

#include "support/encoder.h"
#include "timed/peer.h"
#include "timed/suites.h"

/* The nodes of a speculative step's draft chain. No document has fewer tokens. */
enum { GM_DRAFT_NODES = 4 };

typedef struct gm_replay {
    const char *path;
    gm_grammar *grammar;
    gm_peer_matcher *peer_matcher; /* at the start; NULL without llguidance */
    gm_encoded tokens;
} gm_replay;

typedef struct gm_workload {
    const gm_settings *settings;
    struct gm_candidate *candidates; /* a valid instance of each schema, in the order that they are drawn */
    size_t candidate_count;

    uint32_t width; /* all below is for this many tokens */
    gm_vocab *vocab;
    gm_encoder *encoder;
    gm_peer *peer;
    size_t candidates_tried;
    gm_replay *replays;
    uint32_t replay_count;
} gm_workload;

/* The tokenizer's own size, with room for special tokens and a multiple of 8, as a model's logits are. */
uint32_t gm_natural_width(const gm_settings *settings);
/* A vocabulary of `width` IDs, the last of them special. The first tokens of a byte-pair vocabulary are a
 * smaller one; a larger one is made up from them. */
gm_vocab *gm_resize_vocab(const gm_vocab *vocab, uint32_t width);
/* Makes ready `wanted` documents that both engines accept, or as many as there are, and returns how many.
 * Start with only `settings` set. Earlier pointers into the workload become invalid. */
uint32_t gm_workload_prepare(gm_workload *workload, uint32_t width, uint32_t wanted);
void gm_workload_free(gm_workload *workload);

#endif
