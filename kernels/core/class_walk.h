/* Walks of a few token classes on their own, as a GPU thread makes them. */
#ifndef GM_CLASS_WALK_H
#define GM_CLASS_WALK_H

#include "row.h"

GM_INLINE uint32_t gm_leap_length(uint32_t set) {
    return set % 2 ? GM_LEAP_LENGTH : 1;
}

/* Returns false where the bytes must be read one by one. A leap leaves its bytes out of the hash, which will
   do for a text longer than `blind_past`. */
GM_INLINE bool gm_take_leap(const gm_table *table, gm_registers *registers, uint32_t set,
                            uint32_t blind_past) {
    const gm_leap leap = table->leaps[(size_t)set * table->state_count + registers->state];
    if (leap == GM_NO_LEAP || ((leap & GM_LEAP_HASHES) && registers->hashed_length <= blind_past))
        return false;
    registers->state = leap & ~GM_LEAP_FLAGS;
    registers->counter = leap & GM_LEAP_COUNTS ? registers->counter + gm_leap_length(set) : 0;
    registers->hashed_length += leap & GM_LEAP_HASHES ? gm_leap_length(set) : 0;
    if ((leap & GM_LEAP_COUNTS) && registers->counter > table->automaton.states[registers->state].limit)
        registers->state = GM_DEAD;
    return true;
}

/* Lists a class's text from its end, each move as leaps << 8 | byte. Returns how many. */
GM_INLINE uint32_t gm_list_moves(const gm_token_class *classes, uint32_t number, uint16_t *moves) {
    uint32_t count = 0;
    while (number != 0 && count < GM_LONGEST_LISTED) {
        const gm_token_class own = classes[number];
        moves[count++] = (uint16_t)(own.leaps << 8 | own.byte);
        number = own.parent < number ? own.parent : 0;
    }
    return count;
}

GM_INLINE bool gm_take_moves(const gm_table *table, gm_cursor *cursor, const uint16_t *moves, uint32_t count,
                             uint32_t blind_past) {
    while (count > 0) {
        /* A loop of their own, so that a warp's threads meet at the steps, which are far dearer. */
        while (count > 0 && moves[count - 1] >> 8 &&
               gm_take_leap(table, &cursor->registers, (moves[count - 1] >> 8) - 1U, blind_past))
            count--;
        if (count == 0)
            break;
        const uint32_t move = moves[--count];
        for (uint32_t left = move >> 8 ? gm_leap_length((move >> 8) - 1) : 1; left > 0; left--)
            if (!gm_step(&table->automaton, cursor, move & 0xFFU))
                return false;
    }
    return cursor->registers.state != GM_DEAD;
}

/* A bit for each of up to 64 classes from `first` on that is allowed. A child of the one before takes one
 * step. */
GM_OUTLINE uint64_t gm_allowed_classes(const gm_query *query, const gm_cursor *from,
                                       const gm_token_class *classes, uint32_t first, uint32_t end) {
    uint16_t moves[GM_LONGEST_LISTED];
    gm_log log;
    gm_cursor cursor = *from;
    cursor.log = &log;
    const bool is_blind =
        (query->table->automaton.states[from->registers.state].flags & GM_STATE_HASHED) != 0;
    const uint32_t blind_past = is_blind ? from->registers.hashed_length : GM_UNBOUNDED;
    uint64_t allowed = 0;
    for (uint32_t number = first; number < end; number++) {
        uint32_t count = 1;
        const uint32_t leaps = classes[number].leaps;
        moves[0] = (uint16_t)((leaps - (leaps != 0 && leaps % 2 == 0)) << 8 | classes[number].byte);
        if (number == first || classes[number].depth != classes[number - 1].depth + 1) {
            cursor.registers = from->registers;
            count = gm_list_moves(classes, number, moves);
        }
        if (!gm_take_moves(query->table, &cursor, moves, count, blind_past))
            cursor.registers.state = GM_DEAD;
        else if (number != 0 && classes[number].has_tokens && gm_within_budget(query, &cursor))
            allowed |= 1ULL << (number - first);
    }
    return allowed;
}

#endif
