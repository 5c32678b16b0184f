/* Near a budget, a bitmap or spans with an example are settled one length at a time: their tokens of whole
 * characters cost what the example does at that length. A length is in characters, or in bytes where the text
 * is hashed. The vocabulary's odd tokens are left to a walk. */
#ifndef GM_LENGTHS_H
#define GM_LENGTHS_H

#include "row.h"

/* Bit n - 1 stands for length n. */
enum { GM_LENGTH_WORDS = GM_LONGEST_LISTED / 32 };

/* For a part that gm_part_needs_walks. */
GM_INLINE bool gm_goes_by_length(const gm_part *part, const gm_link *link) {
    return part->example != 0 &&
           (gm_part_is_bitmap(part) ? link->roomy_for_text : part->kind == GM_PART_SPANS && link->roomy);
}

GM_INLINE bool gm_counts_bytes(const gm_query *query, const gm_link *link) {
    return (query->table->automaton.states[link->cursor.registers.state].flags & GM_STATE_HASHING) ==
           GM_STATE_HASHED;
}

/* Puts a cursor where the example would lead if it were `length` long. A spelled one goes on from where it
   was for `done`, if that is not 0. No token has more characters than `reach`, so the verdict there serves
   for the lengths beyond, and keeps a run of them whole. */
GM_INLINE bool gm_take_example(const gm_query *query, const gm_part *part, const gm_link *link,
                               uint32_t reach, gm_cursor *cursor, uint32_t done, uint32_t length) {
    const gm_registers *start = &link->cursor.registers;
    const uint32_t characters = length < reach ? length : reach;
    const bool is_spelled = gm_example_is_spelled(part);
    uint8_t spelled[GM_LONGEST_LISTED];
    const uint8_t *text = spelled;
    uint32_t bytes = 0;
    gm_item item = 0;
    if (is_spelled) {
        GM_SELDOM_RUN
        for (uint32_t i = done; i < characters && i < gm_example_steps(part); i++)
            spelled[bytes++] = i == 0 ? part->example : gm_example_sequel(part);
    } else {
        item = query->tokens->sorted[part->kind == GM_PART_SPANS ? query->table->spans[part->first].first
                                                                 : part->count & ~GM_EXAMPLE_TOKEN];
        const uint32_t *offset = &query->tokens->offsets[gm_item_token(item)];
        text = query->tokens->text + offset[0];
        bytes = offset[1] - offset[0];
    }
    gm_registers *registers = &cursor->registers;
    if (!is_spelled || done == 0)
        *registers = *start;
    registers->counter = is_spelled ? registers->counter : 0; /* where the token is sure to fit */
    if (!gm_step_bytes(&query->table->automaton, cursor, text, bytes))
        return false;
    if (is_spelled ? registers->counter != 0 : (part->example & GM_ALIKE_COUNTS) != 0) {
        const uint32_t counter = (is_spelled ? 0 : registers->counter) + characters +
                                 (is_spelled || (part->example & GM_ALIKE_ADDS) ? start->counter : 0);
        const uint32_t surplus = (uint32_t)gm_item_length(item);
        registers->counter = counter > surplus ? counter - surplus : 0;
    }
    if (registers->hashed_length > start->hashed_length) /* whitespace and ranked states only carry a hash */
        registers->hashed_length = start->hashed_length + length;
    return true;
}

GM_INLINE bool gm_has_length(const uint32_t *lengths, uint32_t below) {
    return (lengths[below / 32] >> below % 32 & 1U) != 0;
}

/* For an item of spans. */
GM_INLINE bool gm_length_allows(const gm_tokens *tokens, const uint32_t *lengths, bool in_bytes, gm_item item,
                                int32_t reach) {
    const uint32_t *offset = &tokens->offsets[gm_item_token(item)];
    const uint32_t length = in_bytes ? offset[1] - offset[0] : (uint32_t)gm_item_length(item);
    return gm_item_length(item) <= reach && gm_has_length(lengths, (length - 1) % GM_LONGEST_LISTED);
}

/* The tokens that are in `upto` and not in `below`. */
typedef struct gm_band {
    const uint32_t *upto, *below;
} gm_band;

/* Finds the next run of allowed lengths above `*passed`, and passes it. `layer` holds the part's tokens. */
GM_INLINE bool gm_next_band(const gm_tokens *tokens, const uint32_t *lengths, bool in_bytes, gm_layer layer,
                            uint32_t *passed, gm_band *band) {
    const uint32_t first = in_bytes ? GM_BITMAP_BYTES : GM_BITMAP_LENGTH;
    uint32_t length = *passed;
    GM_SELDOM_RUN
    while (length < GM_LONGEST_LISTED && !gm_has_length(lengths, length))
        length += lengths[length / 32] >> length % 32 == 0 ? 32 - length % 32 : 1;
    if (length == GM_LONGEST_LISTED)
        return false;
    band->below = gm_shared_bitmap(tokens, first + length);
    GM_SELDOM_RUN
    while (length < GM_LONGEST_LISTED && gm_has_length(lengths, length))
        length += ~lengths[length / 32] >> length % 32 == 0 ? 32 - length % 32 : 1;
    band->upto = length == GM_LONGEST_LISTED ? layer.bits : gm_shared_bitmap(tokens, first + length);
    *passed = length;
    return true;
}

/* Those that their length may not settle. Whether a token of one byte repeats a key hangs on the byte. */
GM_INLINE gm_item_run gm_odd_tokens(const gm_tokens *tokens, const gm_part *part, bool in_bytes) {
    const bool is_whole = gm_example_is_spelled(part)
                              ? part->kind == GM_PART_SHARED && part->first == GM_BITMAP_SPACE
                              : !(part->example & GM_ALIKE_RAGGED);
    const uint32_t first = is_whole ? tokens->ragged_count : 0;
    const gm_item_run run = {tokens->odd_tokens + first,
                             (in_bytes ? tokens->odd_count : tokens->ragged_count) - first};
    return run;
}

GM_INLINE bool gm_layer_holds(gm_layer layer, uint32_t token) {
    return ((layer.bits[token / 32] & layer.fitting[token / 32]) >> token % 32 & 1U) != 0;
}

#endif
