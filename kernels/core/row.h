/* What a row means at a position. The tile builder and the host's bitmask both read rows through this.
 * Stop tokens are left to the caller: they have no bytes, so no row holds them. */
#ifndef GM_ROW_H
#define GM_ROW_H

#include "cost.h"
#include "table.h"
#include "token_edges.h"

#define GM_NO_BUDGET 0xFFFFFFFFU

enum { GM_MAX_LINKS = 4 };

typedef struct gm_query {
    const gm_table *table;
    const gm_tokens *tokens;
    const gm_position *position;
    uint32_t budget; /* the most that gm_finish_tokens may be after a token, or GM_NO_BUDGET */
    bool
        *pinched; /* NULL, or set when the budget refuses anything, so that the mask may be narrower for it */
} gm_query;

/* False for a token with neither an edge nor bytes. */
GM_INLINE bool gm_step_token(const gm_automaton *automaton, const gm_tokens *tokens, gm_cursor *cursor,
                             uint32_t token) {
    if (automaton->token_edge_count != 0) {
        gm_cursor walker = *cursor; /* so that the caller's may stay in machine registers */
        const gm_edge_outcome outcome = gm_step_token_edge(automaton, &walker, token);
        cursor->registers = walker.registers;
        if (outcome != GM_EDGE_NONE)
            return outcome == GM_EDGE_TAKEN;
    }
    if (token >= tokens->token_count)
        return false;
    const uint32_t begin = tokens->offsets[token];
    const uint32_t length = tokens->offsets[token + 1] - begin;
    return length != 0 && gm_step_bytes(automaton, cursor, tokens->text + begin, length);
}

GM_INLINE bool gm_within_budget(const gm_query *query, const gm_cursor *cursor) {
    if (query->budget == GM_NO_BUDGET || gm_finish_tokens(query->table, *cursor) <= query->budget)
        return true;
    if (query->pinched)
        *query->pinched = true;
    return false;
}

/* The truth that rows abbreviate. */
GM_INLINE bool gm_allows_token(const gm_query *query, uint32_t token) {
    gm_log log;
    gm_cursor cursor = gm_cursor_at(query->position, &log);
    return gm_step_token(&query->table->automaton, query->tokens, &cursor, token) &&
           gm_within_budget(query, &cursor);
}

/* Sets or clears the tokens of each token edge, in the words of a mask from `first_word` on. Returns whether
   any edge is allowed. */
GM_OUTLINE bool gm_apply_token_edges(const gm_query *query, uint32_t *words, uint32_t first_word,
                                     uint32_t word_count) {
    const gm_automaton *automaton = &query->table->automaton;
    gm_log log;
    gm_cursor from = gm_cursor_at(query->position, &log);
    if (!gm_reach_token_edges(automaton, &from))
        return false;
    bool any = false;
    for (uint32_t i = gm_rank_token_edge(automaton, from.registers.state, 0);
         gm_is_edge_of(automaton, i, from.registers.state); i++) {
        const gm_token_edge edge = automaton->token_edges[i];
        gm_cursor cursor = from;
        const bool allowed =
            gm_take_token_edge(automaton, &cursor, edge.target) && gm_within_budget(query, &cursor);
        any |= allowed;
        for (uint32_t word = edge.first / 32 > first_word ? edge.first / 32 : first_word;
             word <= edge.last / 32 && word - first_word < word_count; word++) {
            const uint32_t bits = (word == edge.first / 32 ? ~0U << edge.first % 32 : ~0U) &
                                  (word == edge.last / 32 ? ~0U >> (31 - edge.last % 32) : ~0U);
            words[word - first_word] = (words[word - first_word] & ~bits) | (allowed ? bits : 0);
        }
    }
    return any;
}

GM_INLINE bool gm_allows_a_token_edge(const gm_query *query) {
    return query->table->automaton.token_edge_count != 0 && gm_apply_token_edges(query, NULL, 0, 0);
}

/* One row in the chain that starts at a position's state. Its cursor has logged nothing. */
typedef struct gm_link {
    gm_cursor cursor;
    gm_row row; /* not GM_ROW_PRESENT where the row doesn't hold at this position */
    uint32_t number;
    uint32_t space;      /* bytes of whitespace that may still come */
    bool roomy;          /* the depth limit refuses none of the row's tokens, */
    bool roomy_for_text; /* or at least none in its bitmaps, nor the way to a guard */
    bool affordable;     /* the budget refuses none */
} gm_link;

/* The most that the stack adds to the cost of finishing, whichever member leads after the next token. */
GM_OUTLINE int64_t gm_stack_cost(const gm_table *table, gm_cursor cursor) {
    const gm_automaton *automaton = &table->automaton;
    int64_t total = 0;
    cursor.registers.counter = 0;
    cursor.registers.hashed_length = 0;
    while (cursor.registers.site != 0 || gm_pop_frame(&cursor)) {
        const gm_site *site = &automaton->sites[cursor.registers.site];
        int64_t most = 0;
        for (uint32_t member = 0; member < site->member_count; member++) {
            const int64_t cost = gm_plan_cost(automaton, table->savings, &cursor,
                                              &automaton->plans[site->first_plan + member]);
            most = cost > most ? cost : most;
        }
        total += most;
        cursor.registers.site = 0;
    }
    return total;
}

/* Growth counts tokens, and the savings count on none longer than a row may list. */
GM_INLINE int64_t gm_growth_in(const gm_table *table, uint32_t growth) {
    return table->savings.plans ? growth : (int64_t)growth * GM_LONGEST_LISTED;
}

/* Classes take the place of the other parts and of the chain. But they stop at a test of the hash, so a
   hashed state keeps its guards and checked tokens, which overrule blind classes. Any other spare joins the
   row. */
GM_INLINE void gm_link_take_spare(const gm_query *query, gm_link *link) {
    const gm_part *parts = query->table->parts + link->row.first_part;
    uint32_t first = link->row.part_count - 1U;
    if (parts[first].kind != GM_PART_CLASSES)
        return;
    if (parts[first].measure == GM_MEASURE_BLIND)
        link->roomy_for_text = false; /* so that each token of a guard is walked */
    const uint32_t flags = query->table->automaton.states[link->cursor.registers.state].flags;
    GM_SELDOM_RUN
    while ((flags & GM_STATE_HASHED) && first > 0 && parts[first - 1].kind >= GM_PART_GUARDS)
        first--;
    link->row.first_part += first;
    link->row.part_count = (uint8_t)(link->row.part_count - first);
    link->row.flags = GM_ROW_PRESENT;
}

GM_INLINE void gm_link_enter(const gm_query *query, gm_link *link) {
    const gm_automaton *automaton = &query->table->automaton;
    const gm_registers *registers = &link->cursor.registers;
    const gm_state *state = &automaton->states[registers->state];
    link->row = query->table->rows[registers->state];
    if (link->row.flags & GM_ROW_OF_NODE) {
        link->row.first_part = gm_lexicon_at(automaton, registers->counter)->first_part;
        link->row.part_count = GM_NODE_PARTS;
    }
    if (state->flags & GM_STATE_SPACE)
        link->space = state->limit > registers->counter ? state->limit - registers->counter : 0;
    /* The builder takes it that the counter is within the limit, and that only a hashed state has a hash. */
    if (link->number == GM_MAX_LINKS || (registers->logged_frames | registers->logged_records) != 0 ||
        (registers->counter > state->limit && !(link->row.flags & GM_ROW_INDENTED)) ||
        (registers->hashed_length != 0 && !(state->flags & GM_STATE_HASHED))) {
        link->row.part_count = 0;
        link->row.flags = 0;
    }
    const int32_t room = gm_cursor_room(automaton, &link->cursor);
    link->roomy = link->row.height <= room;
    link->roomy_for_text = link->row.height - link->row.relief <= room;
    link->affordable =
        query->budget == GM_NO_BUDGET ||
        gm_stack_cost(query->table, link->cursor) + gm_growth_in(query->table, link->row.growth) <=
            query->budget;
    if (!(link->row.flags & GM_ROW_SPARE))
        return;
    if (link->roomy_for_text && link->affordable)
        link->row.part_count--;
    else
        gm_link_take_spare(query, link);
}

GM_INLINE gm_link gm_link_first(const gm_query *query, gm_log *log) {
    gm_link link = {gm_cursor_at(query->position, log), {0, 0, 0, 0, 0, 0}, 0, 0, false, false, false};
    gm_link_enter(query, &link);
    return link;
}

GM_INLINE bool gm_link_next(const gm_query *query, gm_link *link) {
    if (!(link->row.flags & GM_ROW_CHAINS))
        return false;
    const gm_automaton *automaton = &query->table->automaton;
    gm_registers *registers = &link->cursor.registers;
    uint32_t hops = 0;
    registers->state =
        gm_follow(automaton, &link->cursor, automaton->states[registers->state].otherwise, &hops);
    if (registers->state == GM_DEAD)
        return false;
    link->number++;
    gm_link_enter(query, link);
    return true;
}

/* The greatest length that the part allows here, or -1. */
GM_INLINE int32_t gm_part_reach(const gm_part *part, const gm_link *link) {
    const uint32_t counter = link->cursor.registers.counter;
    if (counter > part->limit)
        return -1;
    const uint32_t left = part->measure == GM_MEASURE_SPACE ? link->space : part->limit - counter;
    const uint32_t most = part->longest ? part->longest : (uint32_t)GM_ANY_LENGTH;
    return (int32_t)(left < most ? left : most);
}

GM_INLINE bool gm_takes_bitmaps(const gm_link *link) {
    return link->roomy_for_text && link->affordable;
}

/* Whether the part's tokens are only candidates. A guard's own walk shows what finishing costs. */
GM_INLINE bool gm_part_needs_walks(const gm_part *part, const gm_link *link) {
    if (part->kind <= GM_PART_BITMAP)
        return !gm_takes_bitmaps(link);
    if (part->kind == GM_PART_GUARDS)
        return !link->roomy_for_text;
    if (part->kind == GM_PART_CLASSES)
        return false;
    return part->kind == GM_PART_CHECKED || !link->roomy || !link->affordable;
}

/* A part other than a bitmap or classes is read as runs of items. Those of a part's guards follow each other.
 */
typedef struct gm_item_run {
    const gm_item *items;
    uint32_t count;
} gm_item_run;

GM_INLINE uint32_t gm_part_run_count(const gm_part *part) {
    return part->kind == GM_PART_SPANS ? part->count : part->count != 0;
}

GM_INLINE gm_item_run gm_part_run(const gm_query *query, const gm_part *part, uint32_t index) {
    const gm_table *table = query->table;
    gm_item_run run;
    if (part->kind == GM_PART_SPANS) {
        run.items = query->tokens->sorted + table->spans[part->first + index].first;
        run.count = table->spans[part->first + index].count;
    } else if (part->kind == GM_PART_GUARDS) {
        const uint32_t first = table->guards[part->first].first_item;
        const gm_guard *last = &table->guards[part->first + part->count - 1];
        run.items = table->items + first;
        run.count = last->first_item < first ? 0 : last->first_item + last->item_count - first;
    } else {
        run.items = table->items + part->first;
        run.count = part->count;
    }
    return run;
}

GM_INLINE bool gm_part_is_bitmap(const gm_part *part) {
    return part->kind <= GM_PART_BITMAP;
}

GM_INLINE const uint32_t *gm_shared_bitmap(const gm_tokens *tokens, uint32_t index) {
    return tokens->bitmaps + (size_t)index * tokens->word_count;
}

/* A bitmap part holds the tokens that are in both `bits` and `fitting`. */
typedef struct gm_layer {
    const uint32_t *bits, *fitting;
} gm_layer;

GM_INLINE gm_layer gm_part_layer(const gm_query *query, const gm_part *part, int32_t reach) {
    const gm_tokens *tokens = query->tokens;
    const uint32_t *bits = (part->kind == GM_PART_SHARED ? tokens->bitmaps : query->table->bitmaps) +
                           (size_t)part->first * tokens->word_count;
    gm_layer layer = {bits, bits};
    if (reach < GM_LONGEST_LISTED && part->kind == GM_PART_SHARED && part->first == GM_BITMAP_SPACE)
        layer.bits = layer.fitting = gm_shared_bitmap(tokens, GM_BITMAP_SHORT_SPACE + (uint32_t)reach);
    else if (reach < GM_LONGEST_LISTED)
        layer.fitting = gm_shared_bitmap(tokens, GM_BITMAP_LENGTH + (uint32_t)reach);
    return layer;
}

GM_INLINE const uint16_t *gm_class_map(const gm_query *query, const gm_part *part) {
    return query->table->class_maps + (size_t)part->example * query->tokens->word_count * 32;
}

/* The hash of the name that an item of a checked part of names ends. */
GM_INLINE uint32_t gm_name_hash(const gm_tokens *tokens, uint32_t hash, gm_item item) {
    const uint32_t *offset = &tokens->offsets[gm_item_token(item)];
    GM_SELDOM_RUN
    for (uint32_t at = offset[0]; at < offset[0] + (uint32_t)gm_item_length(item) && at < offset[1]; at++)
        hash = gm_hash_byte(hash, tokens->text[at]);
    return hash;
}

/* Its guard has settled it, unless this holds. */
GM_INLINE bool gm_repeats_name(const gm_tokens *tokens, const gm_cursor *cursor, gm_item item) {
    const uint32_t length = cursor->registers.hashed_length + (uint32_t)gm_item_length(item);
    const uint32_t hash = gm_name_hash(tokens, cursor->registers.hash, item);
    return gm_cursor_has_key(cursor, hash, length) ||
           gm_cursor_has_record(cursor, (uint64_t)length << 32 | hash);
}

/* Where a guard's bytes are read from. */
GM_INLINE gm_cursor gm_guard_cursor(const gm_guard *guard, const gm_link *link) {
    gm_cursor cursor = link->cursor;
    if (guard->state & ~GM_GUARD_NEW_NAME)
        cursor.registers.state = guard->state & ~GM_GUARD_NEW_NAME;
    if (guard->state & GM_GUARD_NEW_NAME)
        cursor.registers.hashed_length = GM_NEW_NAME_LENGTH;
    if (guard->counter & GM_ABSOLUTE_COUNTER)
        cursor.registers.counter = 0;
    cursor.registers.counter += guard->counter & (GM_ABSOLUTE_COUNTER - 1U);
    return cursor;
}

#endif
