/* Neighbours mostly differ in their last byte alone, so the others are read once. And most walks from one
 * position end alike, so the cost of finishing is summed once for each ending. */
#include "matcher/doubts.h"

#include "core/lengths.h"

#include <string.h>

enum { ENDINGS = 64 };

typedef struct judge {
    const gm_query *query;
    uint64_t known, affordable; /* a bit for each ending */
    gm_registers endings[ENDINGS];

    /* The last token but for its last byte, and the cursor after that. Its state is dead if that is refused.
     */
    const uint8_t *stem;
    uint32_t stem_length;
    gm_cursor after_stem;
    gm_log log;
} judge;

static inline bool can_afford(judge *self, const gm_cursor *cursor) {
    gm_registers ending = cursor->registers;
    if ((ending.logged_frames | ending.logged_records) != 0)
        return gm_within_budget(self->query, cursor);
    ending.hash = gm_is_past_the_hash(cursor) ? 0 : ending.hash;
    const uint32_t place = (ending.state * 13 + ending.counter + ending.hashed_length * 3) % ENDINGS;
    const uint64_t bit = 1ULL << place;
    if (!(self->known & bit) || memcmp(&self->endings[place], &ending, sizeof ending) != 0) {
        self->endings[place] = ending;
        self->known |= bit;
        self->affordable =
            gm_within_budget(self->query, cursor) ? self->affordable | bit : self->affordable & ~bit;
    }
    return (self->affordable & bit) != 0;
}

static inline void read_stem(judge *self, const uint8_t *text, uint32_t length) {
    uint32_t common = 0;
    while (length == self->stem_length && common < length && text[common] == self->stem[common])
        common++;
    if (length == self->stem_length && common == length)
        return;
    gm_cursor cursor = gm_cursor_at(self->query->position, &self->log);
    for (uint32_t i = 0; i < length && cursor.registers.state != GM_DEAD; i++)
        if (!gm_step(&self->query->table->automaton, &cursor, text[i]))
            cursor.registers.state = GM_DEAD;
    self->stem = text;
    self->stem_length = length;
    self->after_stem = cursor;
}

static inline void walk(judge *self, uint32_t token, uint32_t *words) {
    const gm_tokens *tokens = self->query->tokens;
    const uint8_t *text = tokens->text + tokens->offsets[token];
    const uint32_t last = tokens->offsets[token + 1] - tokens->offsets[token] - 1;
    read_stem(self, text, last);
    gm_cursor cursor = self->after_stem;
    const uint32_t allowed =
        gm_step(&self->query->table->automaton, &cursor, text[last]) && can_afford(self, &cursor);
    words[token / 32] = (words[token / 32] & ~(1U << token % 32)) | allowed << token % 32;
}

/* Only those in the layer, if there is one. */
__attribute__((flatten, noinline)) static void walk_items(judge *self, gm_item_run run, gm_layer layer,
                                                          uint32_t *words, uint32_t word_count) {
    for (const gm_item *item = run.items; item < run.items + run.count; item++) {
        const uint32_t token = gm_item_token(*item);
        if (token / 32 < word_count && (!layer.bits || gm_layer_holds(layer, token)))
            walk(self, token, words);
    }
}

static void walk_layer(judge *self, gm_layer layer, uint32_t *words, uint32_t word_count) {
    for (uint32_t word = 0; word < word_count; word++) {
        gm_item items[32];
        uint32_t count = 0;
        for (uint32_t left = layer.bits[word] & layer.fitting[word]; left; left &= left - 1)
            items[count++] = word * 32 + (uint32_t)__builtin_ctz(left);
        walk_items(self, (gm_item_run){items, count}, (gm_layer){0}, words, word_count);
    }
}

void gm_walk_doubts(const gm_query *query, const gm_part *part, const gm_link *link, uint32_t *words,
                    uint32_t word_count) {
    judge self;
    self.query = query;
    self.known = self.affordable = 0;
    self.stem = query->tokens->text;
    self.stem_length = GM_UNBOUNDED;
    const bool is_bitmap = gm_part_is_bitmap(part);
    const gm_layer layer = is_bitmap ? gm_part_layer(query, part, gm_part_reach(part, link)) : (gm_layer){0};
    if (gm_goes_by_length(part, link))
        walk_items(&self, gm_odd_tokens(query->tokens, part, gm_counts_bytes(query, link)), layer, words,
                   word_count);
    else if (is_bitmap)
        walk_layer(&self, layer, words, word_count);
    else
        for (uint32_t i = 0; i < gm_part_run_count(part); i++)
            walk_items(&self, gm_part_run(query, part, i), layer, words, word_count);
}

/* Whether more text in the cursor's state may change the cost. */
static bool costs_by_length(const gm_automaton *automaton, const gm_cursor *cursor) {
    const gm_state *state = &automaton->states[cursor->registers.state];
    const gm_plan *plan = gm_lead_plan(automaton, cursor);
    bool varies = !plan || plan->limit < state->limit;
    for (uint32_t i = 0; plan && i < plan->charge_count; i++) {
        const uint32_t kind = automaton->charges[plan->first_charge + i].kind;
        varies |= kind == GM_CHARGE_LENGTH || kind == GM_CHARGE_RECORD || kind == GM_CHARGE_KEY;
    }
    return varies;
}

static void find_lengths(const gm_query *query, const gm_part *part, const gm_link *link, uint32_t reach,
                         uint32_t lengths[GM_LENGTH_WORDS]) {
    gm_log log;
    gm_cursor cursor = link->cursor;
    cursor.log = &log;
    bool allowed = false;
    bool varies = true;
    for (uint32_t done = 0; done < GM_LONGEST_LISTED; done++) {
        if (varies && !gm_take_example(query, part, link, reach, &cursor, done, done + 1))
            return;
        allowed = varies ? gm_within_budget(query, &cursor) : allowed;
        lengths[done / 32] |= (uint32_t)allowed << done % 32;
        if (varies && (!gm_example_is_spelled(part) || done + 1 >= gm_example_steps(part)))
            varies = costs_by_length(&query->table->automaton, &cursor);
    }
}

static void add_band(uint32_t *restrict words, gm_layer layer, gm_band band, uint32_t count) {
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
