/* Refuses a byte of a map's key once every name that goes on by it is in the window. The window holds only
 * hashes, so those names are spelled out again from the automaton, until one proves new. */
#ifndef GM_TAKEN_KEYS_H
#define GM_TAKEN_KEYS_H

#include "position.h"

GM_INLINE const gm_action *gm_key_test_of(const gm_automaton *automaton, gm_target target) {
    const gm_action *action = target & GM_ACTION ? &automaton->actions[target & ~GM_ACTION] : NULL;
    return action && action->op == GM_OP_IF_KEY_TAKEN ? action : NULL;
}

GM_INLINE uint32_t gm_names_by(const gm_action *test) {
    return test->argument >> GM_TAKEN_NAMES_SHIFT & GM_TAKEN_NAMES_MASK;
}

/* The test on the next byte of name `*number` of those that go on by `test`, or NULL where that name ends.
   Names are numbered by their edges, and the one that ends comes last. */
GM_INLINE const gm_action *gm_next_key_test(const gm_automaton *automaton, const gm_action *test,
                                            uint32_t *number) {
    if (test->other & GM_ACTION)
        return NULL;
    const gm_state *state = &automaton->states[test->other];
    for (uint32_t i = 0; i < state->edge_count; i++) {
        const gm_action *next = gm_key_test_of(automaton, automaton->edges[state->first_edge + i].target);
        if (next && *number < gm_names_by(next))
            return next;
        *number -= next ? gm_names_by(next) : 0;
    }
    return NULL;
}

GM_INLINE bool gm_are_names_taken(const gm_automaton *automaton, const gm_cursor *cursor,
                                  const gm_action *first) {
    const gm_registers *registers = &cursor->registers;
    bool taken = gm_names_by(first) <= gm_window_size(&registers->top);
    for (uint32_t name = 0; taken && name < gm_names_by(first); name++) {
        uint32_t hash = registers->hash;
        uint32_t length = 0;
        uint32_t number = name;
        for (const gm_action *test = first; test && length < GM_LONGEST_TAIL;
             test = gm_next_key_test(automaton, test, &number), length++)
            hash = gm_hash_byte(hash, test->argument & 0xFFU);
        taken = gm_cursor_has_key(cursor, hash, registers->hashed_length + length);
    }
    return taken;
}

/* Where a state has no other way on, a repeat is better than a dead end. */
GM_INLINE bool gm_is_key_taken(const gm_automaton *automaton, const gm_cursor *cursor,
                               const gm_action *test) {
    const gm_registers *registers = &cursor->registers;
    /* Most bytes of a name are the only way on, and so need no name spelled out. */
    const gm_state *state = &automaton->states[registers->state];
    if ((state->edge_count == 1 && !(test->argument & (GM_TAKEN_SURE | GM_TAKEN_ENDS))) ||
        !gm_are_names_taken(automaton, cursor, test))
        return false;
    if ((test->argument & GM_TAKEN_SURE) ||
        ((test->argument & GM_TAKEN_ENDS) &&
         !gm_cursor_has_key(cursor, registers->hash, registers->hashed_length)))
        return true;
    for (uint32_t i = 0; i < state->edge_count; i++) {
        const gm_action *other = gm_key_test_of(automaton, automaton->edges[state->first_edge + i].target);
        if (other && (other->argument ^ test->argument) >> GM_TAKEN_REGION_SHIFT == 0 &&
            !gm_are_names_taken(automaton, cursor, other))
            return true;
    }
    return false;
}

#endif
