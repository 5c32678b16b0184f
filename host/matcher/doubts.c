/* Settles the parts that a budget or the depth limit leaves in doubt: by length, or else token by token. */
#include "matcher/doubts.h"

#include "core/lengths.h"
#include "vector/vector.h"

static void walk_layer(gm_sieve *sieve, gm_layer layer, uint32_t *words, uint32_t word_count) {
    for (uint32_t word = 0; word < word_count; word++) {
        gm_item items[32];
        uint32_t count = 0;
        for (uint32_t left = layer.bits[word] & layer.fitting[word]; left; left &= left - 1)
            items[count++] = word * 32 + (uint32_t)__builtin_ctz(left);
        gm_sift_items(sieve, (gm_item_run){items, count}, (gm_layer){0}, words, word_count);
    }
}

void gm_walk_doubts(gm_sieve *sieve, const gm_part *part, const gm_link *link, uint32_t *words,
                    uint32_t word_count) {
    const gm_query *query = sieve->query;
    const bool is_bitmap = gm_part_is_bitmap(part);
    const gm_layer layer = is_bitmap ? gm_part_layer(query, part, gm_part_reach(part, link)) : (gm_layer){0};
    if (gm_goes_by_length(part, link))
        gm_sift_odd_tokens(sieve, gm_odd_tokens(query->tokens, part, gm_counts_bytes(query, link)), layer,
                           words, word_count);
    else if (is_bitmap)
        walk_layer(sieve, layer, words, word_count);
    else
        for (uint32_t i = 0; i < gm_part_run_count(part); i++)
            gm_sift_items(sieve, gm_part_run(query, part, i), layer, words, word_count);
}

/* Of the keys and items that a longer text might still come to equal. */
static uint32_t longest_name(const gm_position *position) {
    const gm_registers *registers = &position->registers;
    const uint32_t keys = registers->top.first_key + gm_window_size(&registers->top);
    uint32_t longest = 0;
    for (uint32_t i = 0; i < registers->record_count + (keys < GM_KEY_POOL ? keys : GM_KEY_POOL); i++) {
        const uint32_t index = i < registers->record_count ? i : i - registers->record_count + GM_MAX_RECORDS;
        const uint32_t length = (uint32_t)(position->records[index] >> 32);
        longest = length != GM_UNBOUNDED && length > longest ? length : longest;
    }
    return longest;
}

/* Whether more text in the cursor's state may change the cost. */
static bool costs_by_length(const gm_automaton *automaton, const gm_cursor *cursor, bool may_meet_name) {
    const gm_registers *registers = &cursor->registers;
    const gm_plan *plan = gm_lead_plan(automaton, cursor);
    bool varies = !plan || plan->limit < automaton->states[registers->state].limit;
    for (uint32_t i = 0; plan && i < plan->charge_count; i++) {
        const gm_charge *charge = &automaton->charges[plan->first_charge + i];
        varies |= charge->kind == GM_CHARGE_LENGTH && registers->counter < charge->goal;
        varies |= (charge->kind == GM_CHARGE_RECORD || charge->kind == GM_CHARGE_KEY) && may_meet_name;
    }
    return varies;
}

static void find_lengths(const gm_query *query, const gm_part *part, const gm_link *link, uint32_t reach,
                         uint32_t lengths[GM_LENGTH_WORDS]) {
    gm_log log;
    gm_cursor cursor = link->cursor;
    cursor.log = &log;
    const uint32_t longest = longest_name(query->position);
    bool allowed = false;
    bool varies = true;
    for (uint32_t done = 0; done < GM_LONGEST_LISTED; done++) {
        if (varies && !gm_take_example(query, part, link, reach, &cursor, done, done + 1))
            return;
        allowed = varies ? gm_within_budget(query, &cursor) : allowed;
        lengths[done / 32] |= (uint32_t)allowed << done % 32;
        const uint32_t hashed = cursor.registers.hashed_length;
        if (varies && (!gm_example_is_spelled(part) || done + 1 >= gm_example_steps(part)))
            varies = costs_by_length(&query->table->automaton, &cursor,
                                     hashed > link->cursor.registers.hashed_length && hashed <= longest);
    }
}

GM_ALSO_AVX2 static void add_band(uint32_t *restrict words, gm_layer layer, gm_band band, uint32_t count) {
    for (size_t i = 0; i < count; i++)
        words[i] |= layer.bits[i] & layer.fitting[i] & band.upto[i] & ~band.below[i];
}

static void add_run(const gm_tokens *tokens, gm_item_run run, const uint32_t *lengths, bool in_bytes,
                    int32_t reach, uint32_t *words, uint32_t word_count) {
    for (const gm_item *item = run.items; item < run.items + run.count; item++)
        if (gm_item_token(*item) / 32 < word_count)
            words[gm_item_token(*item) / 32] |=
                (uint32_t)gm_length_allows(tokens, lengths, in_bytes, *item, reach) << *item % 32;
}

void gm_add_by_length(const gm_query *query, const gm_part *part, const gm_link *link, uint32_t *words,
                      uint32_t word_count) {
    const int32_t reach = gm_part_reach(part, link);
    if (!gm_goes_by_length(part, link) || reach <= 0)
        return;
    const bool in_bytes = gm_counts_bytes(query, link);
    uint32_t lengths[GM_LENGTH_WORDS] = {0};
    find_lengths(query, part, link, (uint32_t)reach, lengths);
    if (!gm_part_is_bitmap(part)) {
        for (uint32_t i = 0; i < part->count; i++)
            add_run(query->tokens, gm_part_run(query, part, i), lengths, in_bytes, reach, words, word_count);
        return;
    }
    const gm_layer layer = gm_part_layer(query, part, reach);
    gm_band band;
    for (uint32_t passed = 0; gm_next_band(query->tokens, lengths, in_bytes, layer, &passed, &band);)
        add_band(words, layer, band, word_count);
}
