/* Tokens that are read by their ID: special tokens, and those of token sets. No row holds them. A mask is
 * made from rows as if there were no such edges, and then each edge's tokens are set or cleared. */
#ifndef GM_TOKEN_EDGES_H
#define GM_TOKEN_EDGES_H

#include "step.h"

/* Follows `otherwise` to the first state with token edges, which alone hold here. */
GM_INLINE bool gm_reach_token_edges(const gm_automaton *automaton, gm_cursor *cursor) {
    for (uint32_t hops = 0; cursor->registers.state != GM_DEAD;) {
        const gm_state *state = &automaton->states[cursor->registers.state];
        if (state->flags & GM_STATE_TOKEN_EDGES)
            return true;
        cursor->registers.state = gm_follow(automaton, cursor, state->otherwise, &hops);
    }
    return false;
}

/* The index of the first edge that is not before this token of this state. */
GM_INLINE uint32_t gm_rank_token_edge(const gm_automaton *automaton, uint32_t state, uint32_t token) {
    uint32_t low = 0;
    for (uint32_t end = automaton->token_edge_count; low < end;) {
        const uint32_t middle = low + (end - low) / 2;
        const gm_token_edge *edge = &automaton->token_edges[middle];
        if (edge->state < state || (edge->state == state && edge->last < token))
            low = middle + 1;
        else
            end = middle;
    }
    return low;
}

GM_INLINE bool gm_is_edge_of(const gm_automaton *automaton, uint32_t index, uint32_t state) {
    return index < automaton->token_edge_count && automaton->token_edges[index].state == state;
}

GM_INLINE bool gm_take_token_edge(const gm_automaton *automaton, gm_cursor *cursor, gm_target target) {
    gm_registers *registers = &cursor->registers;
    uint32_t hops = 0;
    registers->state = gm_follow(automaton, cursor, target, &hops);
    registers->counter = registers->hash = registers->hashed_length = 0;
    return registers->state != GM_DEAD && gm_is_viable(automaton, cursor);
}

typedef enum gm_edge_outcome { GM_EDGE_NONE, GM_EDGE_REFUSED, GM_EDGE_TAKEN } gm_edge_outcome;

/* The cursor moves only if the edge is taken. */
GM_OUTLINE gm_edge_outcome gm_step_token_edge(const gm_automaton *automaton, gm_cursor *cursor,
                                              uint32_t token) {
    gm_cursor walker = *cursor;
    if (!gm_reach_token_edges(automaton, &walker))
        return GM_EDGE_NONE;
    const uint32_t index = gm_rank_token_edge(automaton, walker.registers.state, token);
    if (!gm_is_edge_of(automaton, index, walker.registers.state) ||
        automaton->token_edges[index].first > token)
        return GM_EDGE_NONE;
    if (!gm_take_token_edge(automaton, &walker, automaton->token_edges[index].target))
        return GM_EDGE_REFUSED;
    cursor->registers = walker.registers;
    return GM_EDGE_TAKEN;
}

/* A stop token is also allowed where it is the grammar's own last token, as a tag's end may be. */
GM_INLINE bool gm_ends_with_token(const gm_automaton *automaton, const gm_position *position,
                                  uint32_t token) {
    if (automaton->token_edge_count == 0)
        return false;
    gm_log log;
    gm_cursor cursor = gm_cursor_at(position, &log);
    return gm_step_token_edge(automaton, &cursor, token) == GM_EDGE_TAKEN &&
           gm_is_complete(automaton, cursor);
}

#endif
