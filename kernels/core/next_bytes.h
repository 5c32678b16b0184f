/* Which bytes may follow a position. Only those that some edge names are tried, which as a rule is a few. */
#ifndef GM_NEXT_BYTES_H
#define GM_NEXT_BYTES_H

#include "row.h"

/* The bytes of [low, high] that lie in the 64 from `base`. */
GM_INLINE uint64_t gm_range_bits(uint32_t low, uint32_t high, uint32_t base) {
    if (high < base || low > base + 63)
        return 0;
    return ~0ULL << (low > base ? low - base : 0) & ~0ULL >> (high < base + 63 ? base + 63 - high : 0);
}

/* A superset of the allowed bytes among the 64 from `base`. */
GM_INLINE uint64_t gm_candidate_bytes(const gm_automaton *automaton, gm_cursor cursor, uint32_t base) {
    uint64_t bytes = 0;
    for (uint32_t hops = 0; cursor.registers.state != GM_DEAD;) {
        const gm_state *state = &automaton->states[cursor.registers.state];
        if ((state->flags & GM_STATE_SPACE) && base == 0)
            bytes |= 1ULL << ' ' | 1ULL << '\t' | 1ULL << '\n' | 1ULL << '\r';
        for (uint32_t i = 0; i < state->edge_count; i++) {
            const gm_edge edge = automaton->edges[state->first_edge + i];
            if (edge.target != GM_DEAD)
                bytes |= gm_range_bits(edge.low, edge.high, base);
        }
        cursor.registers.state = gm_follow(automaton, &cursor, state->otherwise, &hops);
    }
    return bytes;
}

GM_INLINE uint32_t gm_lowest_bit(uint64_t bits) {
#ifdef __CUDA_ARCH__
    return (uint32_t)__ffsll((long long)bits) - 1;
#else
    return (uint32_t)__builtin_ctzll(bits);
#endif
}

/* Counts the allowed bytes, up to `enough`, and sets `last` to the last one counted. */
GM_INLINE uint32_t gm_next_bytes(const gm_query *query, uint32_t enough, uint8_t *last) {
    const gm_automaton *automaton = &query->table->automaton;
    uint32_t count = 0;
    gm_log log;
    for (uint32_t base = 0; base < 256 && count < enough; base += 64) {
        uint64_t left = gm_candidate_bytes(automaton, gm_cursor_at(query->position, &log), base);
        for (; left != 0 && count < enough; left &= left - 1) {
            gm_cursor cursor = gm_cursor_at(query->position, &log);
            const uint8_t byte = (uint8_t)(base + gm_lowest_bit(left));
            if (gm_step_bytes(automaton, &cursor, &byte, 1) && gm_within_budget(query, &cursor)) {
                *last = byte;
                count++;
            }
        }
    }
    return count;
}

#endif
