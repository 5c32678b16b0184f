/* Facts about single states and actions. */
#include "table/analysis.h"

#include <string.h>

enum { WIDE_BYTES = 9 };

static uint32_t larger(uint32_t a, uint32_t b) {
    return a > b ? a : b;
}

/* An action's targets are made before it is, so one pass in order sees them first. */
static void find_horizons(gm_analysis *analysis, uint32_t of_return) {
    for (uint32_t i = 0; i < analysis->machine->actions.count; i++) {
        const gm_action *action = &analysis->automaton.actions[i];
        const uint32_t own = action->op == GM_OP_IF_COUNTER_BELOW ? action->argument
                             : action->op == GM_OP_RETURN         ? of_return
                                                                  : 0;
        analysis->horizons[i] =
            larger(own, larger(gm_horizon(analysis, action->next), gm_horizon(analysis, action->other)));
    }
}

/* In tokens. */
static uint32_t dearest_plan(const gm_analysis *analysis, uint32_t first_plan, uint32_t count) {
    uint32_t dearest = 0;
    for (uint32_t i = first_plan; i < first_plan + count; i++) {
        const gm_plan *plan = &analysis->automaton.plans[i];
        analysis->context->work += 1 + plan->charge_count / 4;
        const gm_plan_saving saving = analysis->savings->plans[i];
        const int64_t own = (int64_t)plan->cost - gm_bytes_saved(saving);
        uint32_t cost = own > 0 ? (uint32_t)own : 0;
        uint32_t due = 0;
        for (uint32_t j = plan->first_charge; j < plan->first_charge + plan->charge_count; j++) {
            const gm_charge *charge = &analysis->automaton.charges[j];
            const uint64_t times = gm_most_times(charge);
            const uint32_t unit = charge->unit - analysis->savings->charges[j];
            const uint32_t width = charge->kind == GM_CHARGE_LENGTH ? gm_filler_width(saving) : 0;
            if (charge->kind == GM_CHARGE_DUE)
                due = larger(due, unit);
            else
                cost = gm_add_costs(cost, width ? (times + width - 1) / width : times * unit);
        }
        dearest = larger(dearest, gm_add_costs(cost, due));
    }
    return dearest;
}

static bool plans_agree(const gm_analysis *analysis, uint32_t first, uint32_t second) {
    const gm_plan *a = &analysis->automaton.plans[first];
    const gm_plan *b = &analysis->automaton.plans[second];
    const gm_charge *charges = analysis->automaton.charges;
    const uint32_t *saved = analysis->savings->charges;
    return a->cost == b->cost && a->member == b->member && a->limit == b->limit && a->mark == b->mark &&
           a->height == b->height && a->charge_count == b->charge_count &&
           analysis->savings->plans[first] == analysis->savings->plans[second] &&
           (a->charge_count == 0 ||
            (memcmp(charges + a->first_charge, charges + b->first_charge,
                    a->charge_count * sizeof *charges) == 0 &&
             memcmp(saved + a->first_charge, saved + b->first_charge, a->charge_count * sizeof *saved) == 0));
}

bool gm_have_like_plans(const gm_analysis *analysis, uint32_t first, uint32_t second) {
    const gm_state *a = &analysis->automaton.states[first];
    const gm_state *b = &analysis->automaton.states[second];
    bool agree =
        a->plan_count == b->plan_count && a->limit == b->limit && !((a->flags ^ b->flags) & GM_STATE_HASHING);
    for (uint32_t i = 0; agree && i < a->plan_count; i++)
        agree = plans_agree(analysis, a->first_plan + i, b->first_plan + i);
    return agree;
}

void gm_analysis_start(gm_analysis *analysis, const gm_machine *machine, const gm_vocab_index *index,
                       const gm_savings *savings) {
    gm_context *context = machine->context;
    *analysis = (gm_analysis){.context = context,
                              .machine = machine,
                              .index = index,
                              .savings = savings,
                              .automaton = gm_machine_view(machine),
                              .facts = GM_NEW(context, gm_facts, machine->states.count),
                              .site_costs = GM_NEW(context, uint32_t, machine->sites.count),
                              .horizons = GM_NEW(context, uint32_t, machine->actions.count),
                              .resolutions = GM_NEW(context, gm_follow_set, machine->actions.count)};
    for (uint32_t i = 0; i < machine->sites.count; i++)
        analysis->site_costs[i] =
            dearest_plan(analysis, machine->sites.items[i].first_plan, machine->sites.items[i].member_count);
    find_horizons(analysis, 0);
    uint32_t of_return = 0;
    for (uint32_t i = 0; i < machine->returns.count; i++)
        of_return = larger(of_return, gm_horizon(analysis, machine->returns.items[i]));
    if (of_return != 0)
        find_horizons(analysis, of_return);
    gm_follow_set_start(analysis);
}

gm_byte_set gm_own_bytes(const gm_analysis *analysis, uint32_t state) {
    const gm_state *own = &analysis->automaton.states[state];
    gm_byte_set bytes = own->flags & GM_STATE_SPACE ? GM_SPACE_BYTES : (gm_byte_set){{0}};
    for (uint32_t i = own->first_edge; i < own->first_edge + own->edge_count; i++)
        gm_add_bytes(&bytes, analysis->automaton.edges[i].low, analysis->automaton.edges[i].high);
    return bytes;
}

void gm_learn_facts(gm_analysis *analysis, uint32_t state) {
    const gm_state *own = &analysis->automaton.states[state];
    gm_facts *facts = &analysis->facts[state];
    facts->known = true;
    facts->cost = dearest_plan(analysis, own->first_plan, own->plan_count);
    facts->live = gm_own_bytes(analysis, state);
    facts->wide = !(own->flags & GM_STATE_SPACE) && gm_count_bytes(&facts->live) >= WIDE_BYTES;
    if (own->otherwise != GM_DEAD) {
        const gm_byte_set chained = gm_chained_bytes(analysis, state);
        gm_join_bytes(&facts->live, &chained);
    }
}
