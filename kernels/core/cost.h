/* The cost of finishing: one completion that meets every limit, summed through the frames. It is counted in
 * bytes, or in tokens, which is the bytes less the table's savings. Where the text is not complete the cost
 * is above 0, and some allowed byte, or token, lowers it. */
#ifndef GM_COST_H
#define GM_COST_H

#include "step.h"
#include "table.h"

/* The recorded strings that the current one may still come to equal. Sets `ahead` to the bytes that would
   take it past them all. */
GM_INLINE uint32_t gm_rivals(const gm_cursor *cursor, uint32_t rivalry, uint32_t *ahead) {
    const gm_item_scope scope = gm_scope_of_item(cursor, rivalry == GM_RIVALS_OF_NESTED);
    const uint32_t own = (uint32_t)(scope.entry >> 32) - (rivalry == GM_RIVALS_OF_STRING);
    uint32_t count = 0;
    for (uint32_t i = scope.first; i < scope.end; i++) {
        const uint32_t length = (uint32_t)(gm_cursor_record(cursor, i) >> 32);
        if (length == GM_UNBOUNDED || length < own)
            continue;
        count++;
        *ahead = length - own < *ahead ? *ahead : length - own + 1;
    }
    return count;
}

/* After two or more bytes of a key, a cost takes no account of which bytes they were. */
GM_INLINE bool gm_is_past_the_hash(const gm_cursor *cursor) {
    return cursor->registers.hashed_length > cursor->base->registers.hashed_length + 1;
}

/* Whether the window holds the hashed text, but for the low bits of its hash. */
GM_INLINE bool gm_has_key_like(const gm_cursor *cursor, uint32_t ignored_bits) {
    const gm_registers *registers = &cursor->registers;
    const uint64_t entry = gm_key_entry(registers, registers->hash, registers->hashed_length);
    for (uint32_t i = gm_window_size(&registers->top); i-- > 0;)
        if ((gm_cursor_record(cursor, gm_window_index(&registers->top, i)) ^ entry) >> ignored_bits == 0)
            return true;
    return false;
}

/* A longer token counts as a repeat of any key of its length, so that a row's tokens differ in length alone.
   That is safe, since padding goes a byte at a time, and the cost at a position is exact. */
GM_INLINE bool gm_may_repeat(const gm_cursor *cursor) {
    return gm_has_key_like(cursor, gm_is_past_the_hash(cursor) ? 32 : 0);
}

/* Each round of padding leaves behind the key that it was equal to. */
GM_INLINE uint32_t gm_padding_rounds(const gm_cursor *cursor, uint32_t padding) {
    const gm_registers *registers = &cursor->registers;
    if (padding < GM_PADDING_LATER && !gm_may_repeat(cursor))
        return 0;
    if (padding == GM_PADDING_ONCE)
        return 1;
    const uint32_t length =
        registers->hashed_length + (padding < GM_PADDING_LATER ? 0 : padding - GM_PADDING_LATER);
    uint32_t rounds = 0;
    for (uint32_t i = gm_window_size(&registers->top); i-- > 0;)
        rounds += gm_cursor_record(cursor, gm_window_index(&registers->top, i)) >> 32 >= length;
    return rounds;
}

/* A token can pay for up to `width` bytes of filler, or for none where that is 0. */
GM_INLINE uint64_t gm_charge_cost(const gm_cursor *cursor, const gm_charge *charge, uint32_t unit,
                                  uint32_t width) {
    const gm_registers *registers = &cursor->registers;
    uint32_t times = 0;
    uint32_t filler = 0;
    if (charge->kind == GM_CHARGE_MARK)
        return gm_cursor_has_mark(cursor, charge->goal) ? 0 : unit;
    if (charge->kind == GM_CHARGE_DUE)
        return gm_is_due(charge, registers->top.count) ? unit : 0;
    if (charge->kind == GM_CHARGE_KEY)
        return (uint64_t)gm_padding_rounds(cursor, charge->goal) * unit;
    if (charge->kind == GM_CHARGE_ITEMS)
        return charge->goal > registers->top.count ? (uint64_t)(charge->goal - registers->top.count) * unit
                                                   : 0;
    if (charge->kind == GM_CHARGE_LENGTH)
        times = filler = charge->goal > registers->counter ? charge->goal - registers->counter : 0;
    else
        times = gm_rivals(cursor, charge->goal, &filler);
    const uint64_t cost = (uint64_t)times * unit;
    const uint32_t tokens = width != 0 && filler != 0 ? (filler - 1) / width + 1 : GM_UNBOUNDED;
    return tokens < cost && tokens != GM_UNBOUNDED ? tokens : cost;
}

/* In bytes where `savings` has no arrays. */
GM_INLINE int64_t gm_plan_cost(const gm_automaton *automaton, gm_savings_view savings,
                               const gm_cursor *cursor, const gm_plan *plan) {
    const gm_plan_saving saving = savings.plans ? savings.plans[plan - automaton->plans] : 0;
    int64_t cost = (int64_t)plan->cost - gm_bytes_saved(saving);
    for (uint32_t i = plan->first_charge; i < plan->first_charge + plan->charge_count; i++) {
        const gm_charge *charge = &automaton->charges[i];
        if (charge->kind == GM_CHARGE_LEXICON) {
            const gm_lexicon_node *node = gm_lexicon_at(automaton, cursor->registers.counter);
            cost += savings.plans ? node->tokens : node->bytes;
            continue;
        }
        const uint64_t charged = gm_charge_cost(
            cursor, charge, charge->unit - (savings.plans ? savings.charges[i] : 0), gm_filler_width(saving));
        cost += charged < GM_COST_CEILING ? (int64_t)charged : GM_COST_CEILING;
    }
    return cost;
}

GM_OUTLINE uint32_t gm_cost_less(const gm_automaton *automaton, gm_savings_view savings, gm_cursor cursor) {
    const gm_plan *plan = gm_lead_plan(automaton, &cursor);
    int64_t cost = 0;
    while (plan && plan->cost < GM_COST_CEILING) {
        cost += gm_plan_cost(automaton, savings, &cursor, plan);
        if (cursor.registers.site == 0 && !gm_pop_frame(&cursor))
            return cost < 0 ? 0 : cost > GM_COST_CEILING ? GM_COST_CEILING : (uint32_t)cost;
        const gm_site *site = &automaton->sites[cursor.registers.site];
        plan = plan->member < site->member_count ? &automaton->plans[site->first_plan + plan->member] : NULL;
        cursor.registers.site = 0;
    }
    return GM_COST_CEILING;
}

GM_INLINE uint32_t gm_finish_cost(const gm_automaton *automaton, gm_cursor cursor) {
    const gm_savings_view none = {NULL, NULL};
    return gm_cost_less(automaton, none, cursor);
}

GM_INLINE uint32_t gm_finish_tokens(const gm_table *table, gm_cursor cursor) {
    return gm_cost_less(&table->automaton, table->savings, cursor);
}

#endif
