/* The dummy prefix, and the search for a byte that the grammar needs and the vocabulary lacks. */
#include "table/spelling.h"

#include "core/cost.h"

/* A new start state, which differs from the old in where a space leads. */
static void start_with(gm_machine *machine, gm_target after_space, uint32_t cost) {
    const gm_plan plan = gm_plain_plan(cost, 0);
    const gm_edge space = {' ', ' ', GM_COUNTER_RESET, after_space};
    const gm_state_draft draft = {0, machine->start, &space, 1, &plan, 1};
    machine->start = gm_machine_add_state(machine);
    gm_machine_define(machine, machine->start, &draft);
}

/* Decoding drops a first space, so it is never the grammar's own, and one of those costs a byte more. */
static void allow_dummy_prefix(gm_machine *machine) {
    const gm_automaton automaton = gm_machine_view(machine);
    gm_position position;
    gm_log log = {0};
    gm_position_start(&automaton, &position);
    gm_cursor cursor = gm_cursor_at(&position, &log);
    const uint32_t cost = gm_finish_cost(&automaton, cursor);
    const bool space_helps = gm_step(&automaton, &cursor, ' ') && gm_finish_cost(&automaton, cursor) < cost;
    start_with(machine, machine->start, gm_add_costs(cost, space_helps));
}

static bool is_same_place(const gm_registers *a, const gm_registers *b) {
    return a->state == b->state && a->site == b->site && a->counter == b->counter && a->depth == b->depth;
}

/* Whether a first space counts as one character of a class, so that the text may fail without it. */
static bool starts_with_space_in_class(const gm_automaton *automaton, const gm_position *start) {
    gm_log log = {0};
    gm_cursor space = gm_cursor_at(start, &log);
    if (!gm_step(automaton, &space, ' ') || is_same_place(&space.registers, &start->registers))
        return false;
    for (uint32_t byte = '!'; byte <= '~'; byte++) {
        gm_cursor other = gm_cursor_at(start, &log);
        if (gm_step(automaton, &other, byte) && is_same_place(&other.registers, &space.registers))
            return true;
    }
    return false;
}

/* Models like to open with a space. Where another character would do as well, leaving the space out makes the
   text valid however it is decoded. */
static void avoid_first_space(gm_machine *machine) {
    const gm_automaton automaton = gm_machine_view(machine);
    gm_position position;
    gm_log log = {0};
    gm_position_start(&automaton, &position);
    if (!starts_with_space_in_class(&automaton, &position))
        return;
    gm_warn(machine->context, GM_WARNING_NARROWED, NULL,
            "the text never starts with a space, which this tokenizer may drop in decoding");
    const uint32_t cost = gm_finish_cost(&automaton, gm_cursor_at(&position, &log));
    start_with(machine, GM_DEAD, cost);
}

void gm_fit_dummy_prefix(gm_machine *machine, bool decoded_alone) {
    if (decoded_alone)
        allow_dummy_prefix(machine);
    else
        avoid_first_space(machine);
}

typedef struct search {
    const gm_machine *machine;
    const gm_vocab_index *index;
    bool *seen; /* the states, then the actions */
    GM_VECTOR(gm_target) pending;
} search;

static void reach(search *s, gm_target target) {
    bool *seen = &s->seen[target & GM_ACTION ? s->machine->states.count + (target & ~GM_ACTION) : target];
    if (target != GM_DEAD && !*seen)
        GM_PUSH(s->machine->context, s->pending, target);
    *seen = true;
}

static bool takes_any(const gm_edge *edge, const gm_byte_set *bytes) {
    return gm_next_byte(bytes, edge->low) <= edge->high;
}

/* Whether one of `bytes` leads from the state to `target`. */
static bool has_way(const gm_automaton *automaton, const gm_state *state, gm_target target,
                    const gm_byte_set *bytes) {
    const gm_edge *edges = automaton->edges + state->first_edge;
    for (const gm_edge *edge = edges; edge < edges + state->edge_count; edge++)
        if (edge->target == target && takes_any(edge, bytes))
            return true;
    return false;
}

/* Whether one of `bytes` makes a repeated key longer for the plan, at less than `cost`. */
static bool pads_for_less(const gm_automaton *automaton, const gm_state *state, const gm_plan *plan,
                          int32_t cost, const gm_byte_set *bytes) {
    for (uint32_t i = plan->first_charge; i < plan->first_charge + plan->charge_count; i++) {
        const uint32_t kind = automaton->charges[i].kind;
        if (kind != GM_CHARGE_KEY && kind != GM_CHARGE_MARK && kind != GM_CHARGE_DUE)
            return false;
    }
    const gm_edge *edges = automaton->edges + state->first_edge;
    for (const gm_edge *edge = edges; edge < edges + state->edge_count; edge++) {
        if ((edge->target & GM_ACTION) || !takes_any(edge, bytes))
            continue;
        const gm_state *to = &automaton->states[edge->target];
        const gm_plan *plans = automaton->plans + to->first_plan;
        for (const gm_plan *next = plans; (to->flags & GM_STATE_HASHED) && next < plans + to->plan_count;
             next++)
            if (next->cost < cost && next->member == plan->member && next->height <= plan->height &&
                next->mark == GM_NO_MARK)
                return true;
    }
    return false;
}

/* An edge is a detour if no plan takes it: it lowers no cost, and a loop can pay any charge. */
bool gm_needs_edge(const gm_automaton *automaton, uint32_t number, const gm_edge *edge,
                   const gm_byte_set *bytes) {
    const gm_state *from = &automaton->states[number];
    if (edge->target == GM_DEAD || takes_any(edge, bytes) || has_way(automaton, from, edge->target, bytes))
        return false;
    if (edge->target & GM_ACTION)
        return true;
    const gm_state *to = &automaton->states[edge->target];
    int32_t least = INT32_MAX;
    for (uint32_t i = to->first_plan; i < to->first_plan + to->plan_count; i++)
        least = automaton->plans[i].cost < least ? automaton->plans[i].cost : least;
    for (uint32_t i = from->first_plan; i < from->first_plan + from->plan_count; i++) {
        const gm_plan *plan = &automaton->plans[i];
        if (plan->cost > least || (plan->charge_count != 0 && !has_way(automaton, from, number, bytes) &&
                                   !pads_for_less(automaton, from, plan, least, bytes)))
            return true;
    }
    return false;
}

static void check_state(search *s, uint32_t number) {
    const gm_state *state = &s->machine->states.items[number];
    reach(s, state->otherwise);
    for (uint32_t i = state->first_edge; i < state->first_edge + state->edge_count; i++) {
        const gm_edge *edge = &s->machine->edges.items[i];
        if (takes_any(edge, &s->index->used_bytes))
            reach(s, edge->target);
        /* Where no token ends inside a character, no sequence stands there. */
        if (edge->target == GM_DEAD || takes_any(edge, &s->index->single_bytes) ||
            (gm_is_continuation(edge->low) && !s->index->splits_characters))
            continue;
        gm_spend(s->machine->context, state->edge_count + state->plan_count);
        const gm_automaton automaton = gm_machine_view(s->machine);
        if (!gm_needs_edge(&automaton, number, edge, &s->index->single_bytes))
            continue;
        const char shown[] = {' ', '\'', (char)edge->low, '\'', '\0'};
        gm_fail(s->machine->context, GM_ERROR_VOCABULARY, NULL,
                "the grammar needs the byte 0x%02X%s, but the vocabulary has no token for that byte alone",
                edge->low, edge->low >= ' ' && edge->low <= '~' ? shown : "");
    }
}

static void check_action(search *s, const gm_action *action) {
    reach(s, action->next);
    reach(s, action->other);
    if (action->op != GM_OP_CALL)
        return;
    const gm_site *site = &s->machine->sites.items[action->argument];
    for (uint32_t i = site->first_return; i < site->first_return + site->return_count; i++)
        reach(s, s->machine->returns.items[i]);
}

void gm_require_bytes(const gm_machine *machine, const gm_vocab_index *index) {
    if (gm_count_bytes(&index->single_bytes) == 256)
        return;
    const size_t count = (size_t)machine->states.count + machine->actions.count;
    search s = {machine, index, GM_NEW(machine->context, bool, count), {0}};
    reach(&s, machine->start);
    for (uint32_t i = 0; i < machine->token_edges.count; i++)
        reach(&s, machine->token_edges.items[i].target);
    while (s.pending.count != 0) {
        const gm_target target = s.pending.items[--s.pending.count];
        if (target & GM_ACTION)
            check_action(&s, &machine->actions.items[target & ~GM_ACTION]);
        else
            check_state(&s, target);
    }
}
