/* A pattern that ends with a marker and a fixed tail, as ^.+-.{36}$ does.
 *
 * Its DFA would remember which of the latest characters ended a marker. This one follows only the newest
 * marker, which is enough to finish any text. The sequence keeps the distances of the earlier ones from that,
 * as 64 bits, and so the text may also end where one of those makes it match. */
#ifndef GM_TAIL_H
#define GM_TAIL_H

#include "automata/dfa.h"

enum { GM_LONGEST_FIXED_TAIL = 64 };

typedef struct gm_tail_place {
    /* The argument of GM_OP_SHIFT_MARKERS, on the way in; 0 unless a marker has just ended. */
    uint32_t shift;
    /* The argument of GM_OP_IF_MARKER; 0 where no earlier marker can matter. */
    uint32_t window;
} gm_tail_place;

typedef struct gm_tail {
    const gm_dfa *dfa;
    const gm_tail_place *places; /* for each of its states */
    uint32_t shortest;           /* of all the pattern's texts, in characters */
} gm_tail;

/* For a state of the DFA once spelled. `tail` may be NULL. */
static inline gm_tail_place gm_place_in_tail(const gm_tail *tail, uint32_t state) {
    return tail && state < tail->dfa->state_count ? tail->places[state] : (gm_tail_place){0, 0};
}

#endif
