/* The byte step. The reference, the tuned CPU path and the kernels all run this one function.
 * After a step that fails, the cursor's registers mean nothing. */
#ifndef GM_STEP_H
#define GM_STEP_H

#include "items.h"
#include "lexicon.h"
#include "taken_keys.h"

GM_INLINE bool gm_is_space(uint32_t byte) {
    return byte <= ' ' && (0x100002600ULL >> byte & 1U) != 0;
}

GM_INLINE const gm_edge *gm_find_edge(const gm_automaton *automaton, const gm_state *state, uint32_t byte) {
    const gm_edge *edge = automaton->edges + state->first_edge;
    uint32_t count = state->edge_count;
    if (count == 0)
        return NULL;
    GM_WILL_READ(edge);
    GM_WILL_READ(edge + count - 1);
    while (count > 1) {
        const uint32_t half = count / 2;
        edge += edge[half].low <= byte ? half : 0;
        count -= half;
    }
    return edge->low <= byte && byte <= edge->high ? edge : NULL;
}

/* The state's first viable plan, or NULL. */
GM_INLINE const gm_plan *gm_lead_plan(const gm_automaton *automaton, const gm_cursor *cursor) {
    const gm_state *state = &automaton->states[cursor->registers.state];
    const int32_t room = gm_cursor_room(automaton, cursor);
    for (uint32_t i = 0; i < state->plan_count; i++) {
        const gm_plan *plan = &automaton->plans[state->first_plan + i];
        if (cursor->registers.counter <= plan->limit && plan->height <= room &&
            (plan->mark == GM_NO_MARK || !gm_cursor_has_mark(cursor, plan->mark)))
            return plan;
    }
    return NULL;
}

GM_INLINE bool gm_is_viable(const gm_automaton *automaton, const gm_cursor *cursor) {
    const gm_state *state = &automaton->states[cursor->registers.state];
    if (cursor->registers.counter > state->limit)
        return false;
    if (!(state->flags & GM_STATE_GATED) && state->height <= gm_cursor_room(automaton, cursor))
        return true;
    return gm_lead_plan(automaton, cursor) != NULL;
}

GM_INLINE bool gm_push_frame(const gm_automaton *automaton, gm_cursor *cursor) {
    gm_registers *registers = &cursor->registers;
    if (gm_cursor_room(automaton, cursor) <= 0 || registers->logged_frames == GM_LOG_FRAMES)
        return false;
    cursor->log->frames[registers->logged_frames] = registers->top;
    cursor->log->frame_index[registers->logged_frames++] = registers->depth++;
    registers->top.seen = 0;
    registers->top.link = registers->site << 8 | registers->record_count;
    registers->top.count = 0;
    registers->top.first_key += gm_window_size(&registers->top);
    registers->top.key_count = 0;
    registers->site = 0;
    return true;
}

GM_INLINE bool gm_pop_frame(gm_cursor *cursor) {
    gm_registers *registers = &cursor->registers;
    if (registers->depth == 0)
        return false;
    registers->site = registers->top.link >> 8;
    registers->record_count = (uint8_t)registers->top.link;
    registers->top = gm_cursor_frame(cursor, --registers->depth);
    return true;
}

GM_INLINE bool gm_log_record(gm_cursor *cursor, uint32_t index, uint64_t entry) {
    gm_registers *registers = &cursor->registers;
    if (registers->logged_records == GM_LOG_RECORDS)
        return false;
    cursor->log->records[registers->logged_records] = entry;
    cursor->log->record_index[registers->logged_records++] = (uint16_t)index;
    return true;
}

GM_INLINE bool gm_add_record(gm_cursor *cursor, uint64_t entry) {
    gm_registers *registers = &cursor->registers;
    return registers->record_count < GM_MAX_RECORDS &&
           gm_log_record(cursor, registers->record_count++, entry);
}

GM_INLINE bool gm_end_item(gm_cursor *cursor, uint32_t flags) {
    const gm_item_scope scope = gm_scope_of_item(cursor, (flags & GM_ITEM_NESTED) != 0);
    const uint64_t entry = scope.entry | (flags & GM_ITEM_LAST ? GM_LAST_ITEM_BIT : 0);
    cursor->registers.hash = cursor->registers.hashed_length = 0;
    return flags & GM_ITEM_NESTED ? gm_log_record(cursor, scope.end, entry) : gm_add_record(cursor, entry);
}

GM_INLINE bool gm_remember_key(gm_cursor *cursor) {
    gm_registers *registers = &cursor->registers;
    const uint32_t index = gm_window_index(&registers->top, registers->top.key_count++);
    return gm_log_record(cursor, index, gm_key_entry(registers, registers->hash, registers->hashed_length));
}

GM_INLINE uint64_t gm_markers(const gm_registers *registers) {
    return (uint64_t)registers->hashed_length << 32 | registers->hash;
}

GM_INLINE void gm_shift_markers(gm_registers *registers, uint32_t distance) {
    const uint64_t markers = distance - 1 < 64 ? (gm_markers(registers) << 1 | 1U) << (distance - 1) : 0;
    registers->hash = (uint32_t)markers;
    registers->hashed_length = (uint32_t)(markers >> 32);
}

GM_INLINE bool gm_has_marker(const gm_registers *registers, uint32_t window) {
    return (gm_markers(registers) & ~0ULL >> (64 - window) % 64) >> ((window >> 8) - 1) % 64 != 0;
}

GM_INLINE gm_target gm_run_item_action(gm_cursor *cursor, const gm_action *action) {
    switch (action->op) {
    case GM_OP_SKIP_RANKS:
        cursor->registers.hash += action->argument;
        return action->next;
    case GM_OP_END_ITEM:
        return gm_end_item(cursor, action->argument) ? action->next : GM_DEAD;
    case GM_OP_IF_RANKS_TAKEN:
        return gm_are_ranks_taken(cursor, action->argument) ? action->next : action->other;
    case GM_OP_SHIFT_MARKERS:
        gm_shift_markers(&cursor->registers, action->argument);
        return action->next;
    case GM_OP_IF_MARKER:
        return gm_has_marker(&cursor->registers, action->argument) ? action->next : action->other;
    case GM_OP_IF_LAST_ITEM:
        return gm_was_last_item(cursor) ? action->next : action->other;
    default:
        return GM_DEAD;
    }
}

GM_INLINE gm_target gm_run_action(const gm_automaton *automaton, gm_cursor *cursor, const gm_action *action) {
    gm_registers *registers = &cursor->registers;
    const uint32_t argument = action->argument;
    const uint64_t hashed = (uint64_t)registers->hashed_length << 32 | registers->hash;
    bool holds = true;
    switch (action->op) {
    case GM_OP_CALL:
        registers->site = argument;
        break;
    case GM_OP_RETURN: {
        const gm_site *site = &automaton->sites[registers->site];
        registers->site = 0;
        return argument < site->return_count ? automaton->returns[site->first_return + argument] : GM_DEAD;
    }
    case GM_OP_PUSH:
        return gm_push_frame(automaton, cursor) ? action->next : GM_DEAD;
    case GM_OP_POP:
        return gm_pop_frame(cursor) ? action->next : GM_DEAD;
    case GM_OP_COUNT:
        registers->top.count++;
        break;
    case GM_OP_MARK:
        if (argument >= GM_FRAME_MARKS)
            return gm_add_record(cursor, gm_mark_entry(argument)) ? action->next : GM_DEAD;
        registers->top.seen |= 1ULL << argument;
        break;
    case GM_OP_RECORD:
        return gm_add_record(cursor, hashed) ? action->next : GM_DEAD;
    case GM_OP_IF_COUNTER_BELOW:
        holds = registers->counter < argument;
        break;
    case GM_OP_IF_COUNT_BELOW:
        holds = registers->top.count < argument;
        break;
    case GM_OP_IF_ROOM:
        holds = (int64_t)argument <= gm_cursor_room(automaton, cursor);
        break;
    case GM_OP_IF_MARKED:
        holds = gm_cursor_has_mark(cursor, argument);
        break;
    case GM_OP_IF_LOW_MARKS:
        holds = (argument & ~(uint32_t)registers->top.seen) == 0;
        break;
    case GM_OP_IF_HIGH_MARKS:
        holds = (argument & ~(uint32_t)(registers->top.seen >> 32)) == 0;
        break;
    case GM_OP_IF_RECORDED:
        holds = gm_cursor_has_record(cursor, hashed);
        break;
    case GM_OP_IF_KEY_SEEN:
        holds = gm_cursor_has_key(cursor, registers->hash, registers->hashed_length);
        break;
    case GM_OP_IF_KEY_TAKEN:
        holds = gm_is_key_taken(automaton, cursor, action);
        break;
    case GM_OP_REMEMBER_KEY:
        return gm_remember_key(cursor) ? action->next : GM_DEAD;
    case GM_OP_FORGET:
        registers->top.seen = registers->top.key_count = 0;
        break;
    case GM_OP_SET_COUNT:
        registers->top.count = argument;
        break;
    case GM_OP_RESET_COUNTER:
        registers->counter = argument;
        break;
    case GM_OP_FOLLOW_LEXICON:
        return gm_lexicon_follow(automaton, &registers->counter, argument) ? action->next : GM_DEAD;
    case GM_OP_LEAVE_LEXICON:
        return gm_lexicon_at(automaton, registers->counter)->bytes == 0 ? action->next : GM_DEAD;
    default:
        return gm_run_item_action(cursor, action);
    }
    return holds ? action->next : action->other;
}

/* Runs actions until a state is reached. `hops` bounds the work whatever the table holds. */
GM_INLINE uint32_t gm_follow(const gm_automaton *automaton, gm_cursor *cursor, gm_target target,
                             uint32_t *hops) {
    while (++*hops <= GM_MAX_HOPS) {
        if (!(target & GM_ACTION))
            return target;
        target = gm_run_action(automaton, cursor, &automaton->actions[target & ~GM_ACTION]);
    }
    return GM_DEAD;
}

GM_INLINE bool gm_step(const gm_automaton *automaton, gm_cursor *cursor, uint32_t byte) {
    gm_registers *registers = &cursor->registers;
    uint32_t hops = 0;
    while (registers->state != GM_DEAD) {
        const gm_state *state = &automaton->states[registers->state];
        if ((state->flags & GM_STATE_SPACE) && gm_is_space(byte))
            return ++registers->counter <= state->limit;
        const gm_edge *edge = gm_find_edge(automaton, state, byte);
        registers->state = gm_follow(automaton, cursor, edge ? edge->target : state->otherwise, &hops);
        if (!edge)
            continue;
        if (registers->state == GM_DEAD)
            return false;
        registers->counter =
            edge->counter == GM_COUNTER_RESET ? 0 : registers->counter + (edge->counter >> 1);
        const uint32_t flags = automaton->states[registers->state].flags;
        if (!(state->flags & flags & GM_STATE_HASHED)) {
            registers->hash = 0;
            registers->hashed_length = 0;
        } else if (!(flags & GM_STATE_RANKED)) {
            registers->hash = gm_hash_byte(registers->hash, byte);
            registers->hashed_length++;
        }
        return gm_is_viable(automaton, cursor);
    }
    return false;
}

GM_OUTLINE bool gm_step_bytes(const gm_automaton *automaton, gm_cursor *cursor, const uint8_t *bytes,
                              uint32_t length) {
    gm_cursor walker = *cursor; /* nothing can alias a copy, so it stays in machine registers */
    for (uint32_t i = 0; i < length; i++)
        if (!gm_step(automaton, &walker, bytes[i]))
            return false;
    cursor->registers = walker.registers;
    return true;
}

/* A number ends with no byte of its own, so the end of the text follows `otherwise` too. */
GM_INLINE bool gm_is_complete(const gm_automaton *automaton, gm_cursor cursor) {
    uint32_t hops = 0;
    while (cursor.registers.state != GM_DEAD) {
        const gm_state *state = &automaton->states[cursor.registers.state];
        if (state->flags & GM_STATE_ACCEPTS)
            return true;
        if (cursor.registers.depth != 0)
            return false;
        cursor.registers.state = gm_follow(automaton, &cursor, state->otherwise, &hops);
    }
    return false;
}

#endif
