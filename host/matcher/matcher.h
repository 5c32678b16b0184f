/* One sequence on the host. */
#ifndef GM_MATCHER_H
#define GM_MATCHER_H

#include "matcher/mask.h"

struct gm_matcher {
    gm_grammar *grammar;
    bool stopped;           /* a stop token was accepted, so only stops may follow */
    uint64_t rowless_steps; /* masks made by walking the whole trie, for benchmarks to report */
    gm_position position;
};

#endif
