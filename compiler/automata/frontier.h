/* Shortest-path search: offers of a distance for each state, taken nearest first. */
#ifndef GM_FRONTIER_H
#define GM_FRONTIER_H

#include "automata/dfa.h"

#define GM_UNREACHED UINT64_MAX

typedef struct gm_offer {
    uint64_t distance;
    uint32_t state;
} gm_offer;

typedef struct gm_frontier {
    gm_context *context;
    uint64_t *distances; /* the least offer for each state, or GM_UNREACHED */
    GM_VECTOR(gm_offer) heap;
} gm_frontier;

gm_frontier gm_frontier_create(gm_context *context, uint32_t state_count);
/* `distance` is at least that of the last state taken. */
void gm_frontier_offer(gm_frontier *frontier, uint32_t state, uint64_t distance);
/* Gives each reached state once, when its distance is final. */
bool gm_frontier_take(gm_frontier *frontier, uint32_t *state);

/* From each state of a byte DFA to one with this label, or GM_UNREACHED. With `characters` the DFA is a
   spelled one, and the way with the fewest is given as characters << 32 | bytes. */
const uint64_t *gm_dfa_distances(gm_context *context, const gm_dfa *dfa, uint32_t label, bool characters);

#endif
