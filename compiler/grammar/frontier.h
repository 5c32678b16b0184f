/* Shortest-path search: offers of a distance for each state, taken nearest first. */
#ifndef GM_FRONTIER_H
#define GM_FRONTIER_H

#include "base/context.h"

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

#endif
