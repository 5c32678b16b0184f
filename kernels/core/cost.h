/* The cost of finishing: the bytes in one completion that meets every limit, summed through the frames.
 * Where the text is not complete the cost is above 0, and some allowed byte lowers it. */
#ifndef GM_COST_H
#define GM_COST_H

#include "step.h"

GM_INLINE uint32_t gm_charge_times(const gm_cursor *cursor, const gm_charge *charge) {
    const gm_registers *registers = &cursor->registers;
    if (charge->kind == GM_CHARGE_LENGTH)
        return charge->goal > registers->counter ? charge->goal - registers->counter : 0;
    if (charge->kind == GM_CHARGE_ITEMS)
        return charge->goal > registers->top.count ? charge->goal - registers->top.count : 0;
    if (charge->kind == GM_CHARGE_MARK)
        return gm_cursor_has_mark(cursor, charge->goal) ? 0 : 1;
    uint32_t times = 0;
    for (uint32_t i = registers->top.link & 0xFFU; i < registers->record_count; i++) {
        const uint32_t length = (uint32_t)(gm_cursor_record(cursor, i) >> 32);
        times += length != GM_UNBOUNDED && length >= registers->hashed_length;
    }
    return times;
}

GM_INLINE int64_t gm_plan_cost(const gm_automaton *automaton, const gm_cursor *cursor, const gm_plan *plan) {
    int64_t cost = plan->cost;
    for (uint32_t i = 0; i < plan->charge_count; i++) {
        const gm_charge *charge = &automaton->charges[plan->first_charge + i];
        const uint64_t charged = (uint64_t)charge->unit * gm_charge_times(cursor, charge);
        cost += charged < GM_COST_CEILING ? (int64_t)charged : GM_COST_CEILING;
    }
    return cost;
}

GM_OUTLINE uint32_t gm_finish_cost(const gm_automaton *automaton, gm_cursor cursor) {
    const gm_plan *plan = gm_lead_plan(automaton, &cursor);
    if (!plan)
        return GM_COST_CEILING;
    int64_t cost = gm_plan_cost(automaton, &cursor, plan);
    while (cursor.registers.site != 0 || gm_pop_frame(&cursor)) {
        const gm_site *site = &automaton->sites[cursor.registers.site];
        if (plan->member >= site->member_count)
            return GM_COST_CEILING;
        plan = &automaton->plans[site->first_plan + plan->member];
        cursor.registers.site = 0;
        cost += gm_plan_cost(automaton, &cursor, plan);
    }
    return cost < 0 || cost > GM_COST_CEILING ? GM_COST_CEILING : (uint32_t)cost;
}

#endif
