/* Text that excludes a marker has a state for each prefix of it, and these differ from the plain state in a
 * byte or two. Keeping just those edges, with the plain state as `otherwise`, lets their rows chain to its
 * row. */
#include "core/step.h"
#include "ir/machine.h"

enum { PLAIN_BYTE = 0x7F, MOST_OWN = 8 };

/* States are alike where a byte that no marker has leads to one state. GM_DEAD for any that must stand alone.
 */
static uint32_t kind_of(const gm_automaton *view, const gm_state *state, bool keys) {
    const uint8_t harmless = GM_STATE_ACCEPTS | GM_STATE_TOKEN_EDGES | (keys ? GM_STATE_HASHED : 0);
    if (state->otherwise != GM_DEAD || (state->flags & ~harmless))
        return GM_DEAD;
    /* The tests of a key's bytes must all lie in one state. */
    for (uint32_t i = 0; keys && i < state->edge_count; i++) {
        const gm_edge *edge = &view->edges[state->first_edge + i];
        if (!(state->flags & GM_STATE_HASHED) || ((edge->target & GM_ACTION) && edge->low != '"'))
            return GM_DEAD;
    }
    const gm_edge *edge = gm_find_edge(view, state, PLAIN_BYTE);
    return edge && !(edge->target & GM_ACTION) ? edge->target : GM_DEAD;
}

static gm_edge edge_of_byte(const gm_automaton *view, const gm_state *state, uint32_t byte) {
    const gm_edge *edge = gm_find_edge(view, state, byte);
    return (gm_edge){(uint8_t)byte, (uint8_t)byte, edge ? edge->counter : GM_COUNTER_RESET,
                     edge ? edge->target : GM_DEAD};
}

/* Lists the edges in which the state differs from the plain one. False where it can't fall back to that. */
static bool list_own_edges(const gm_automaton *view, const gm_state *state, const gm_state *plain,
                           gm_edge *own, uint16_t *count) {
    if (state == plain || (plain->flags & ~state->flags) || state->limit != plain->limit)
        return false;
    for (uint32_t byte = 0; byte < 256; byte++) {
        const gm_edge wanted = edge_of_byte(view, state, byte), found = edge_of_byte(view, plain, byte);
        if (wanted.target == found.target && wanted.counter == found.counter)
            continue;
        if (*count == MOST_OWN)
            return false;
        own[(*count)++] = wanted;
    }
    return true;
}

void gm_machine_fall_back(gm_machine *machine, bool keys) {
    gm_context *context = machine->context;
    const uint32_t state_count = machine->states.count;
    const gm_automaton view = gm_machine_view(machine);
    uint32_t *plainest = GM_NEW(context, uint32_t, state_count); /* of each kind */
    gm_spend(context, 2 * (uint64_t)state_count);
    for (uint32_t number = 1; number < state_count; number++) {
        const uint32_t kind = kind_of(&view, &view.states[number], keys);
        if (kind != GM_DEAD && plainest[kind] != kind &&
            (!plainest[kind] || number == kind ||
             view.states[number].edge_count < view.states[plainest[kind]].edge_count))
            plainest[kind] = number;
    }
    gm_state *states = gm_duplicate(context, view.states, state_count, sizeof *states);
    machine->edges.items = NULL;
    machine->edges.count = machine->edges.capacity = 0;
    for (uint32_t number = 1; number < state_count; number++) {
        const gm_state *old = &view.states[number];
        const uint32_t plain = plainest[kind_of(&view, old, keys)];
        gm_edge own[MOST_OWN];
        uint16_t count = 0;
        gm_spend(context, plain ? 256 : 1);
        const bool falls_back = plain && list_own_edges(&view, old, &view.states[plain], own, &count);
        states[number].first_edge = machine->edges.count;
        states[number].edge_count = falls_back ? count : old->edge_count;
        states[number].otherwise = falls_back ? plain : old->otherwise;
        for (uint32_t i = 0; i < states[number].edge_count; i++)
            GM_PUSH(context, machine->edges, falls_back ? own[i] : view.edges[old->first_edge + i]);
    }
    machine->states.items = states;
    machine->states.capacity = state_count;
}
