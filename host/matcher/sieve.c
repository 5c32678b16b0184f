/* Most walks from one position pass through a few places. So the sieve builds a small DFA of them as it goes:
 * one byte step settles the move for all the bytes of its edge, and the cost of finishing is summed once for
 * each place. A token is then a look-up for each byte.
 *
 * A token that leaves the DFA is walked in full: it pushes, records or may ask about its hash, or the places
 * have run out. */
#include "matcher/sieve.h"

#include "core/boxes.h"
#include "core/lengths.h"

#include <string.h>

/* Moves and verdicts. A move from FIRST_PLACE on is to that place. */
enum { UNKNOWN, REFUSED, NEEDS_WALK, ALLOWED, FIRST_PLACE = ALLOWED };

/* ---- Walks in full ---- */

static inline bool can_afford(gm_sieve *self, const gm_cursor *cursor) {
    gm_registers ending = cursor->registers;
    if ((ending.logged_frames | ending.logged_records) != 0)
        return gm_within_budget(self->query, cursor);
    ending.hash = !gm_is_past_the_hash(cursor) && gm_may_repeat(cursor); /* all that a cost asks of it */
    const uint32_t number =
        (ending.state * 13 + ending.counter + ending.hashed_length * 3) % GM_SIEVE_ENDINGS;
    const uint64_t bit = 1ULL << number;
    if (!(self->known & bit) || memcmp(&self->endings[number], &ending, sizeof ending) != 0) {
        self->endings[number] = ending;
        self->known |= bit;
        self->affordable =
            gm_within_budget(self->query, cursor) ? self->affordable | bit : self->affordable & ~bit;
    }
    return (self->affordable & bit) != 0;
}

/* Neighbours mostly differ in their last byte alone, so the others are read once. */
static inline void read_stem(gm_sieve *self, const uint8_t *text, uint32_t length) {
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

__attribute__((flatten, noinline)) static bool walk(gm_sieve *self, const uint8_t *text, uint32_t length) {
    read_stem(self, text, length - 1);
    gm_cursor cursor = self->after_stem;
    return gm_step(&self->query->table->automaton, &cursor, text[length - 1]) && can_afford(self, &cursor);
}

/* ---- The DFA ---- */

static uint8_t number_place(gm_sieve *self, const gm_registers *registers, bool is_blind) {
    uint8_t *bucket = &self->buckets[(registers->state * 37 + registers->counter * 11 + registers->hash +
                                      registers->hashed_length * 7) %
                                     sizeof self->buckets];
    const gm_sieve_place *last = &self->places[*bucket];
    if (*bucket != UNKNOWN && last->is_blind == is_blind &&
        memcmp(&last->registers, registers, sizeof *registers) == 0)
        return *bucket;
    if (self->place_count == GM_SIEVE_PLACES)
        return NEEDS_WALK;
    *bucket = (uint8_t)self->place_count++;
    self->places[*bucket] = (gm_sieve_place){*registers, is_blind};
    self->verdicts[*bucket] = UNKNOWN;
    memset(self->moves[*bucket], UNKNOWN, sizeof *self->moves);
    return *bucket;
}

__attribute__((flatten, noinline)) static uint32_t learn_move(gm_sieve *self, uint32_t from, uint32_t byte) {
    const gm_automaton *automaton = &self->query->table->automaton;
    const gm_sieve_place *place = &self->places[from];
    const gm_like_bytes like = gm_find_like_bytes(automaton, place->registers.state, byte);
    gm_log log;
    gm_cursor cursor = {place->registers, self->query->position, &log};
    gm_registers *registers = &cursor.registers;
    uint8_t move = NEEDS_WALK;
    const bool can_step = !like.acts || !place->is_blind;
    if (can_step && !gm_step(automaton, &cursor, byte)) {
        move = REFUSED;
    } else if (can_step && (registers->logged_frames | registers->logged_records) == 0) {
        const bool is_blind =
            place->is_blind ? registers->hashed_length != 0 : gm_was_hashed(automaton, registers);
        registers->hash = is_blind ? 0 : registers->hash;
        move = number_place(self, registers, is_blind);
    }
    memset(&self->moves[from][like.low], move, like.high - like.low + 1);
    return move;
}

__attribute__((noinline)) static uint32_t learn_verdict(gm_sieve *self, uint32_t number) {
    const gm_sieve_place *place = &self->places[number];
    const gm_cursor cursor = {place->registers, self->query->position, &self->log};
    if (place->is_blind && gm_cost_reads_hash(&cursor))
        return self->verdicts[number] = NEEDS_WALK;
    return self->verdicts[number] = gm_within_budget(self->query, &cursor) ? ALLOWED : REFUSED;
}

static inline uint32_t verdict_at(gm_sieve *self, uint32_t place) {
    return self->verdicts[place] == UNKNOWN ? learn_verdict(self, place) : self->verdicts[place];
}

/* As gm_try_box, by the DFA. */
static uint32_t try_box(gm_sieve *self, const gm_box *box) {
    uint32_t place = box->length != 0 ? FIRST_PLACE : NEEDS_WALK;
    for (uint32_t i = 0; i < box->length && place >= FIRST_PLACE; i++) {
        const uint8_t *moves = &self->moves[place][box->low[i]];
        place = *moves == UNKNOWN ? learn_move(self, place, box->low[i]) : *moves;
        if (memcmp(moves, moves + 1, (size_t)(box->high[i] - box->low[i])) != 0)
            return NEEDS_WALK;
    }
    return verdict_at(self, place);
}

static inline bool allows(gm_sieve *self, const uint8_t *text, const uint8_t *end) {
    uint32_t place = FIRST_PLACE;
    for (const uint8_t *byte = text; byte < end; byte++) {
        const uint32_t from = place;
        place = self->moves[from][*byte];
        if (__builtin_expect(place < FIRST_PLACE, 0)) {
            place = place == UNKNOWN ? learn_move(self, from, *byte) : place;
            if (place < FIRST_PLACE)
                break;
        }
    }
    const uint32_t verdict = verdict_at(self, place);
    return verdict == NEEDS_WALK ? walk(self, text, (uint32_t)(end - text)) : verdict == ALLOWED;
}

static void begin(gm_sieve *self) {
    if (self->place_count != 0)
        return;
    memset(self->buckets, UNKNOWN, sizeof self->buckets);
    self->verdicts[REFUSED] = REFUSED;
    self->verdicts[NEEDS_WALK] = NEEDS_WALK;
    self->place_count = FIRST_PLACE;
    number_place(self, &self->query->position->registers, false);
    self->known = self->affordable = 0;
    self->stem = self->query->tokens->text;
    self->stem_length = GM_UNBOUNDED;
}

void gm_sift_items(gm_sieve *sieve, gm_item_run run, gm_layer layer, uint32_t *words, uint32_t word_count) {
    begin(sieve);
    const uint8_t *text = sieve->query->tokens->text;
    const uint32_t *offsets = sieve->query->tokens->offsets;
    for (const gm_item *item = run.items; item < run.items + run.count; item++) {
        const uint32_t token = gm_item_token(*item);
        if (token / 32 >= word_count || (layer.bits && !gm_layer_holds(layer, token)))
            continue;
        const uint32_t allowed = allows(sieve, text + offsets[token], text + offsets[token + 1]);
        words[token / 32] = (words[token / 32] & ~(1U << token % 32)) | allowed << token % 32;
    }
}

/* The items are in order of ID. */
static void assign_all(gm_item_run run, gm_layer layer, bool allowed, uint32_t *words, uint32_t word_count) {
    const uint32_t verdict = allowed ? ~0U : 0;
    for (const gm_item *item = run.items;
         item < run.items + run.count && gm_item_token(*item) / 32 < word_count; item++) {
        const uint32_t word = gm_item_token(*item) / 32;
        const uint32_t bit = (layer.bits ? layer.bits[word] & layer.fitting[word] : ~0U) & 1U << *item % 32;
        words[word] ^= (words[word] ^ verdict) & bit;
    }
}

void gm_sift_odd_tokens(gm_sieve *sieve, gm_item_run run, gm_layer layer, uint32_t *words,
                        uint32_t word_count) {
    begin(sieve);
    for (const gm_item *item = run.items; item < run.items + run.count;) {
        const gm_box *box = &sieve->query->tokens->boxes[gm_item_length(*item)];
        const gm_item_run alike = {item, box->count};
        const uint32_t verdict = try_box(sieve, box);
        if (verdict == NEEDS_WALK)
            gm_sift_items(sieve, alike, layer, words, word_count);
        else
            assign_all(alike, layer, verdict == ALLOWED, words, word_count);
        item += box->count;
    }
}
