/* One sequence on the host, with the history that lets it go back. */
#ifndef GM_MATCHER_H
#define GM_MATCHER_H

#include "matcher/history.h"
#include "matcher/mask.h"

#include <gramask/matcher.h>

struct gm_matcher {
    gm_sequence sequence;
    gm_progress start;
    gm_grammar *grammar; /* a reference of its own */
    gm_vocab_view vocab;
    /* The vocabulary's stop tokens past the few that a sequence holds. Each stands in for the first when it
     * comes. */
    const int32_t *more_stops;
    size_t more_stop_count;
    gm_undo_stack history;
    uint64_t rowless_steps; /* masks made by walking the whole trie, for benchmarks to report */
};

static inline bool gm_matcher_has_ended(const gm_matcher *matcher) {
    return matcher->sequence.progress.status == GM_SLOT_FINISHED;
}

/* Both work on the matcher's sequence, or on a copy. A refusal changes nothing. `undo` may not be NULL. */
bool gm_matcher_step(const gm_matcher *matcher, gm_sequence *sequence, int32_t token, gm_undo *undo);
/* Returns false if the step was rowless. */
bool gm_matcher_fill(const gm_matcher *matcher, const gm_sequence *sequence, uint32_t *words,
                     uint32_t word_count);

#endif
