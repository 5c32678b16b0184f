/* The sites of blocks: frames.c makes them, and returns.c gives them their targets. */
#ifndef GM_FRAMES_H
#define GM_FRAMES_H

#include "ir/pushdown/pushdown.h"

/* One way to go on when a member returns. A rider has no node: it ends its outer member too. */
typedef struct gm_caller {
    uint32_t member, outer_member, node;
    uint32_t cost; /* from the node on, in the room that the push found */
} gm_caller;

typedef struct gm_block_site {
    uint32_t site, outer_scope, inner_scope;
    uint32_t opening;         /* or GM_ABSENT, where every result of the scope is taken to come here */
    const gm_caller *callers; /* the preferred one first */
    uint32_t caller_count;
    uint32_t filled; /* how many of the results that come here have their targets */
    GM_VECTOR(gm_target) returns;
} gm_block_site;

/* The path that a caller adds. */
static inline gm_path gm_path_of_caller(const gm_caller *from) {
    return (gm_path){&from->node, from->node != GM_NO_STATE};
}

/* The target of a tidy set of threads after a pop. `has_returned` unless the frame was only replaced. */
gm_target gm_target_after_pop(gm_pushdown *p, uint32_t scope, const gm_threads *threads, bool has_returned);
/* Numbers the way into a frame, so that the results that it leads to are found. */
uint32_t gm_add_opening(gm_pushdown *p, gm_target start);

#endif
