/* Appends states, actions and sites to a machine, and summarises each state's plans for the byte step. */
#include "ir/machine.h"

#include <stdlib.h>

gm_machine *gm_machine_create(gm_context *context) {
    gm_machine *machine = GM_NEW(context, gm_machine, 1);
    machine->context = context;
    gm_machine_add_state(machine);
    gm_machine_add_site(machine);
    return machine;
}

uint32_t gm_machine_add_state(gm_machine *machine) {
    gm_context *context = machine->context;
    if (machine->states.count >= context->options.max_states)
        gm_fail(context, GM_ERROR_LIMIT, NULL, "too large: the automaton needs more than max_states (%zu)",
                context->options.max_states);
    GM_RESERVE_BY_MOVING(context, machine->states, (size_t)machine->states.count + 1);
    machine->states.items[machine->states.count] = (gm_state){.flags = GM_STATE_GATED};
    return machine->states.count++;
}

static void add_edges(gm_machine *machine, gm_state *state, const gm_state_draft *draft) {
    state->first_edge = machine->edges.count;
    GM_RESERVE_BY_MOVING(machine->context, machine->edges, (size_t)machine->edges.count + draft->edge_count);
    gm_edge *last = NULL;
    for (uint32_t i = 0; i < draft->edge_count; i++) {
        const gm_edge edge = draft->edges[i];
        if (edge.target == GM_DEAD && draft->otherwise == GM_DEAD)
            continue;
        if (last && last->high + 1 == edge.low && last->target == edge.target &&
            last->counter == edge.counter) {
            last->high = edge.high;
        } else {
            last = &machine->edges.items[machine->edges.count++];
            *last = edge;
        }
    }
    state->edge_count = (uint16_t)(machine->edges.count - state->first_edge);
}

/* Whether `earlier` is viable wherever `later` is. */
static bool covers(const gm_plan *earlier, const gm_plan *later) {
    return earlier->limit >= later->limit && earlier->height <= later->height &&
           (earlier->mark == GM_NO_MARK || earlier->mark == later->mark);
}

static void add_plans(gm_machine *machine, gm_state *state, const gm_state_draft *draft) {
    gm_context *context = machine->context;
    state->first_plan = machine->plans.count;
    GM_RESERVE_BY_MOVING(context, machine->plans, (size_t)machine->plans.count + draft->plan_count);
    gm_plan *kept = machine->plans.items + state->first_plan;
    for (uint32_t i = 0; i < draft->plan_count; i++) {
        const gm_plan *plan = &draft->plans[i];
        bool useless = plan->height > context->options.max_depth;
        for (uint32_t j = 0; j < state->plan_count && !useless; j++)
            useless = covers(&kept[j], plan);
        gm_spend(context, 1 + state->plan_count / 4);
        if (!useless)
            kept[state->plan_count++] = *plan;
    }
    machine->plans.count += state->plan_count;
}

static void summarize_plans(const gm_machine *machine, gm_state *state) {
    const gm_plan *plans = machine->plans.items + state->first_plan;
    for (uint32_t i = 0; i < state->plan_count; i++)
        state->limit = plans[i].limit > state->limit ? plans[i].limit : state->limit;
    const gm_plan *surest = NULL;
    for (const gm_plan *plan = plans; plan < plans + state->plan_count; plan++)
        if (plan->limit == state->limit && plan->mark == GM_NO_MARK &&
            (!surest || plan->height < surest->height))
            surest = plan;
    state->height = surest ? (uint8_t)surest->height : 0;
    state->flags |= surest ? 0 : GM_STATE_GATED;
    if (state->flags & GM_STATE_SPACE)
        state->limit = machine->context->options.max_whitespace;
}

void gm_machine_define(gm_machine *machine, uint32_t state, const gm_state_draft *draft) {
    gm_state defined = {.flags = draft->flags, .otherwise = draft->otherwise};
    gm_spend(machine->context, 4 + draft->edge_count / 2);
    add_edges(machine, &defined, draft);
    add_plans(machine, &defined, draft);
    summarize_plans(machine, &defined);
    machine->states.items[state] = defined;
}

gm_entry gm_add_plain_state(gm_machine *machine, gm_state_draft draft, uint32_t cost, uint32_t height) {
    const gm_plan plan = gm_plain_plan(cost, height);
    const uint32_t state = gm_machine_add_state(machine);
    draft.plans = &plan;
    draft.plan_count = 1;
    gm_machine_define(machine, state, &draft);
    return (gm_entry){state, cost, height};
}

gm_target gm_machine_action(gm_machine *machine, gm_op op, uint32_t argument, gm_target next,
                            gm_target other) {
    if (gm_is_test(op) ? next == other : op != GM_OP_RETURN && next == GM_DEAD)
        return next;
    const gm_action action = {op, argument, next, other};
    bool added = false;
    const uint32_t index =
        gm_intern(machine->context, &machine->known_actions, &action, sizeof action, &added);
    if (added)
        GM_PUSH(machine->context, machine->actions, action);
    return GM_ACTION | index;
}

uint32_t gm_machine_add_site(gm_machine *machine) {
    if (machine->sites.count == GM_MAX_SITES)
        gm_fail(machine->context, GM_ERROR_LIMIT, NULL, "too large: more than %d call sites", GM_MAX_SITES);
    GM_PUSH(machine->context, machine->sites, (gm_site){0});
    return machine->sites.count - 1;
}

void gm_machine_define_site(gm_machine *machine, uint32_t site, const gm_target *returns,
                            uint32_t return_count, const gm_plan *plans, uint32_t member_count) {
    machine->sites.items[site] =
        (gm_site){machine->returns.count, return_count, machine->plans.count, member_count};
    for (uint32_t i = 0; i < return_count; i++)
        GM_PUSH(machine->context, machine->returns, returns[i]);
    for (uint32_t i = 0; i < member_count; i++)
        GM_PUSH(machine->context, machine->plans, plans[i]);
}

void gm_machine_add_token_edge(gm_machine *machine, gm_token_edge edge) {
    const uint32_t count = machine->token_edges.count;
    GM_RESERVE(machine->context, machine->token_edges, (size_t)count + 1);
    gm_token_edge *last = &machine->token_edges.items[count ? count - 1 : 0];
    gm_spend(machine->context, 2);
    if (count && last->state == edge.state && last->last + 1 == edge.first && last->target == edge.target)
        last->last = edge.last;
    else
        machine->token_edges.items[machine->token_edges.count++] = edge;
}

static int compare_token_edges(const void *first, const void *second) {
    const gm_token_edge *a = first, *b = second;
    if (a->state != b->state)
        return a->state < b->state ? -1 : 1;
    return a->first < b->first ? -1 : a->first > b->first;
}

void gm_machine_sort_token_edges(gm_machine *machine) {
    gm_spend(machine->context, 16 * (uint64_t)machine->token_edges.count);
    if (machine->token_edges.count > 1)
        qsort(machine->token_edges.items, machine->token_edges.count, sizeof(gm_token_edge),
              compare_token_edges);
}

gm_automaton gm_machine_view(const gm_machine *machine) {
    return (gm_automaton){machine->states.items,
                          machine->edges.items,
                          machine->actions.items,
                          machine->sites.items,
                          machine->returns.items,
                          machine->plans.items,
                          machine->charges.items,
                          machine->token_edges.items,
                          machine->token_edges.count,
                          machine->start,
                          machine->context->options.max_depth,
                          machine->lexicon.count,
                          machine->lexicon.items};
}
