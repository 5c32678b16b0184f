/* Values that are read so as to differ from an array's earlier items; kernels/core/items.h has the idea.
 *
 * A state is scarce where its ways to end are no more than the record can hold. Any other always has a way
 * that is not taken. Its cost counts on the cheapest scarce state being free, and is charged a detour for
 * each earlier item that may stand in the way. A scarce state's cost is that of its longest way. */
#ifndef GM_RANKS_H
#define GM_RANKS_H

#include "ir/json/canonical.h"

enum { GM_PLENTY = GM_MAX_RECORDS + 1 };

typedef struct gm_ranked_state {
    uint32_t ways; /* up to GM_PLENTY */
    uint32_t cost;
    uint32_t limit; /* of the counter */
    bool counted;   /* it is inside a string that the counter bounds */
    bool padding;   /* it follows a point or a zero that may add nothing to a number */
} gm_ranked_state;

typedef struct gm_ranking {
    gm_canonical texts;
    gm_ranked_state *states;
    uint32_t detour;  /* the most that one adds to the cost */
    uint32_t crowded; /* a string this long may leave the next no room for a detour, so it is the last item */
} gm_ranking;

/* NULL where there is no value. `may_be_last`: an item may end its array. */
const gm_ranking *gm_rank(gm_shapes *shapes, gm_form form, bool may_be_last);

static inline bool gm_is_scarce(const gm_ranking *ranking, uint32_t state) {
    return ranking->states[state].ways < GM_PLENTY;
}

#endif
