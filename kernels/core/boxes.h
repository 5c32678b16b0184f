/* The odd tokens in one box differ only in bytes that an automaton seldom tells apart. Where its edges show
 * that it doesn't, one walk settles them all. */
#ifndef GM_BOXES_H
#define GM_BOXES_H

#include "row.h"

typedef enum gm_box_fate { GM_BOX_REFUSED, GM_BOX_ALLOWED, GM_BOX_MIXED } gm_box_fate;

/* The bytes from `low` to `high` take the same edge. */
typedef struct gm_like_bytes {
    uint32_t low, high;
    bool acts; /* an action may run on the way */
} gm_like_bytes;

/* Narrows `like` to the state's edge for the byte, or to the gap where that would be. Returns the edge. */
GM_INLINE const gm_edge *gm_narrow_to_edge(const gm_automaton *automaton, const gm_state *state,
                                           uint32_t byte, gm_like_bytes *like) {
    const gm_edge *edges = automaton->edges + state->first_edge;
    for (uint32_t first = 0, end = state->edge_count; first < end;) {
        const uint32_t middle = (first + end) / 2;
        const uint32_t low = edges[middle].low;
        const uint32_t high = edges[middle].high;
        const uint32_t least = high < byte ? high + 1 : low <= byte ? low : 0;
        const uint32_t most = low > byte ? low - 1 : high >= byte ? high : 0xFF;
        like->low = least > like->low ? least : like->low;
        like->high = most < like->high ? most : like->high;
        if (low <= byte && byte <= high)
            return &edges[middle];
        first = high < byte ? middle + 1 : first;
        end = high < byte ? end : middle;
    }
    return NULL;
}

GM_INLINE gm_like_bytes gm_find_like_bytes(const gm_automaton *automaton, gm_target target, uint32_t byte) {
    const gm_like_bytes alone = {byte, byte, true};
    gm_like_bytes like = {0, 0xFF, false};
    for (uint32_t hops = 0; target != GM_DEAD; hops++) {
        if ((target & GM_ACTION) || hops == GM_MAX_HOPS)
            return alone;
        const gm_state *state = &automaton->states[target];
        if ((state->flags & GM_STATE_SPACE) && byte <= ' ')
            return alone;
        like.low = (state->flags & GM_STATE_SPACE) && like.low <= ' ' ? ' ' + 1 : like.low;
        const gm_edge *edge = gm_narrow_to_edge(automaton, state, byte, &like);
        like.acts = edge && (edge->target & GM_ACTION);
        target = edge ? GM_DEAD : state->otherwise;
    }
    return like;
}

/* Whether the byte that led here went into the hash. */
GM_INLINE bool gm_was_hashed(const gm_automaton *automaton, const gm_registers *registers) {
    return registers->hashed_length != 0 &&
           (automaton->states[registers->state].flags & GM_STATE_HASHING) == GM_STATE_HASHED;
}

GM_INLINE bool gm_cost_reads_hash(const gm_cursor *cursor) {
    return !gm_is_past_the_hash(cursor) && gm_has_key_like(cursor, 32);
}

GM_OUTLINE gm_box_fate gm_try_box(const gm_query *query, const gm_box *box) {
    const gm_automaton *automaton = &query->table->automaton;
    gm_log log;
    gm_cursor cursor = gm_cursor_at(query->position, &log);
    bool is_blind = false; /* the tokens' hashes differ */
    GM_SELDOM_RUN
    for (uint32_t i = 0; i < box->length; i++) {
        const gm_like_bytes like = gm_find_like_bytes(automaton, cursor.registers.state, box->low[i]);
        if (like.high < box->high[i] || (like.acts && is_blind))
            return GM_BOX_MIXED;
        if (!gm_step_bytes(automaton, &cursor, &box->low[i], 1))
            return GM_BOX_REFUSED;
        is_blind |= gm_was_hashed(automaton, &cursor.registers);
    }
    if (is_blind && gm_cost_reads_hash(&cursor))
        return GM_BOX_MIXED;
    return gm_within_budget(query, &cursor) ? GM_BOX_ALLOWED : GM_BOX_REFUSED;
}

#endif
