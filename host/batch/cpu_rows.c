/* The CPU backend's work on one row. */
#include "batch/cpu_rows.h"

#include "matcher/sequence_mask.h"
#include "vector/elements.h"

/* ---- Making masks ---- */

/* `sequence` is the slot's, perhaps at a node of its draft. */
static void fill_words(gm_cpu_state *state, const gm_call *call, gm_slot *slot, const gm_sequence *sequence,
                       uint32_t *words, uint32_t word_count) {
    const gm_vocab_view *vocab = &call->view.vocab;
    bool pinched = false;
    gm_query query = gm_sequence_query(vocab, sequence);
    query.pinched = &pinched;
    gm_sequence_fill(vocab, state->vector, sequence, &query, words, word_count);
    slot->narrowed |= gm_sequence_is_cut(sequence);
    if (!pinched || slot->narrowed)
        return;
    const uint32_t compared = word_count < (vocab->size + 31) / 32 ? word_count : (vocab->size + 31) / 32;
    query.budget = GM_NO_BUDGET;
    gm_sequence_fill(vocab, state->vector, sequence, &query, state->kept, compared);
    slot->narrowed = memcmp(words, state->kept, compared * sizeof *words) != 0;
}

/* Sets `*sequence` to the sequence at a node of its draft, unless the row is idle. */
static gm_row_kind reach(gm_cpu_state *state, const gm_call *call, uint32_t index, uint32_t node,
                         const gm_sequence **sequence) {
    gm_slot *slot = gm_call_slot(call, index);
    const gm_draft draft = gm_draft_of(&call->rows, index);
    if (!slot)
        return GM_ROW_IDLE;
    *sequence = &slot->sequence;
    if (node == 0 && draft.node_count == 1 && gm_slot_is_live(slot))
        return gm_kind_of(*sequence);
    gm_sequence_copy(&state->room.copy, &slot->sequence);
    *sequence = &state->room.copy;
    return gm_reach_node(&call->view, slot, &state->room.copy, &draft, node);
}

/* The first set bit below `count`, or GM_NO_TOKEN. */
static uint32_t first_allowed(const uint32_t *words, uint32_t count) {
    for (uint32_t first = 0; first < count; first += 32) {
        if (words[first / 32] == 0)
            continue;
        const uint32_t found = first + gm_lowest_bit(words[first / 32]);
        return found < count ? found : GM_NO_TOKEN;
    }
    return GM_NO_TOKEN;
}

void gm_cpu_prepare(gm_cpu_state *state, const gm_call *call, uint32_t index, uint32_t node) {
    const gm_sequence *sequence = NULL;
    const gm_row_kind kind = reach(state, call, index, node, &sequence);
    uint32_t *words = gm_call_words(call, index, node);
    uint32_t first = GM_NO_TOKEN;
    if (kind != GM_ROW_IDLE) {
        fill_words(state, call, gm_call_slot(call, index), sequence, words, call->pool.word_count);
        first = first_allowed(words, call->pool.word_count * 32);
    }
    gm_ready_set(gm_call_ready(call, index, node), gm_call_head(call, index, kind, first), sequence);
}

void gm_cpu_fill_bitmask(gm_cpu_state *state, const gm_call *call, uint32_t index, uint32_t node) {
    const gm_sequence *sequence = NULL;
    const gm_row_kind kind = reach(state, call, index, node, &sequence);
    const gm_share rows = gm_rows_of(&call->rows, index);
    if (node >= rows.count)
        return;
    uint32_t *words = gm_bitmask_row(&call->bitmask, rows.first + node);
    if (gm_is_masked(kind))
        fill_words(state, call, gm_call_slot(call, index), sequence, words, call->bitmask.word_count);
    else
        memset(words, 0xFF, call->bitmask.word_count * sizeof *words);
}

/* ---- Applying them ---- */

static uint32_t word_at(const gm_masked_row *mask, uint32_t word) {
    return word < mask->word_count ? mask->words[word] : 0;
}

/* The mask of the 32 columns from `column` on; bits past the width mean nothing. */
static uint32_t column_word(const gm_logits *logits, const gm_masked_row *mask, uint32_t column) {
    if (!logits->token_map) {
        const uint32_t token = logits->first_token + column;
        return (uint32_t)(((uint64_t)word_at(mask, token / 32 + 1) << 32 | word_at(mask, token / 32)) >>
                          token % 32);
    }
    uint32_t word = 0;
    for (uint32_t i = 0; i < 32 && column + i < logits->width; i++) {
        const uint32_t token = (uint32_t)logits->token_map[column + i];
        word |= (word_at(mask, token / 32) >> token % 32 & 1U) << i;
    }
    return word;
}

/* Masks a row, and returns its first allowed column, or GM_NO_TOKEN. The mask's own words serve as far as
   they line up with the columns; the rest are gathered a piece at a time. */
static uint32_t mask_columns(const gm_cpu_state *state, const gm_logits *logits, const gm_masked_row *row) {
    uint32_t gathered[256];
    uint32_t first = GM_NO_TOKEN;
    for (uint32_t column = 0, count = 0; column < logits->width; column += count) {
        const uint32_t token = logits->first_token + column;
        const bool lines_up = !logits->token_map && token % 32 == 0 && token / 32 < row->word_count;
        const uint32_t *words = lines_up ? row->words + token / 32 : gathered;
        count = lines_up ? row->word_count * 32 - token : sizeof gathered * 8;
        count = count < logits->width - column ? count : logits->width - column;
        for (uint32_t i = 0; !lines_up && i < count; i += 32)
            gathered[i / 32] = column_word(logits, row, column + i);
        state->vector->apply(
            (gm_logit_row){row->logits + (size_t)column * gm_logit_bytes(logits->type), count, logits->type},
            words);
        const uint32_t found = first == GM_NO_TOKEN ? first_allowed(words, count) : GM_NO_TOKEN;
        first = found == GM_NO_TOKEN ? first : column + found;
    }
    return first;
}

/* For a row that allows only stop tokens. */
static bool has_a_stop(const gm_logits *logits, const gm_masked_row *row, const uint32_t *stops) {
    bool found = false;
    for (uint32_t i = 0; !logits->token_map && i < GM_MAX_STOP_TOKENS; i++)
        found |= gm_has_logit(logits, row, stops[i] - logits->first_token);
    for (uint32_t column = 0; logits->token_map && column < logits->width; column++)
        found |= gm_has_logit(logits, row, column);
    return found;
}

void gm_cpu_apply(gm_cpu_state *state, const gm_call *call, uint32_t index, uint32_t node) {
    const gm_logits *logits = &call->logits;
    const bool is_prepared = call->operation == GM_APPLY;
    const gm_masked_row row =
        is_prepared ? gm_prepared_row(call, logits, index, node) : gm_foreign_row(call, index, node);
    if (!gm_is_masked(row.head.kind))
        return;
    uint32_t first = mask_columns(state, logits, &row);
    if (logits->is_shard && !logits->token_map) /* only one shard may restore a stop token */
        first = row.head.first - logits->first_token;
    const uint32_t column = gm_column_to_restore(logits, &row, first);
    if (column != GM_NO_TOKEN &&
        (column != first || !has_a_stop(logits, &row, gm_call_ready(call, index, node)->stops)))
        gm_store_logit(row.logits, logits->type, column, 0);
    if (is_prepared)
        gm_judge_row(call, logits, &row, node, first);
}

/* ---- Sampling ---- */

static void run_cut(gm_cpu_state *state, gm_cut *cut, gm_logit_row logits, const uint32_t *allowed) {
    gm_tally *tally = &state->tally;
    while (cut->stage != GM_CUT_DONE) {
        memset(tally, 0, sizeof *tally);
        state->vector->tally(logits, allowed, cut, tally);
        for (uint32_t bucket = 0; bucket < GM_CUT_BUCKETS; bucket++)
            tally->groups[bucket / GM_CUT_GROUP] += tally->buckets[bucket];
        gm_cut_narrow(cut, tally);
    }
}

void gm_cpu_sample(gm_cpu_state *state, const gm_call *call, uint32_t index, uint32_t node) {
    const gm_masked_row row = gm_prepared_row(call, &call->logits, index, node);
    gm_ready *ready = gm_call_ready(call, index, node);
    ready->token = -1;
    if (!gm_is_sampled(row.head.kind))
        return;
    const uint32_t size = call->view.vocab.size;
    const gm_logit_row logits = {row.logits, call->logits.width < size ? call->logits.width : size,
                                 call->logits.type};
    const gm_noise *noise = &ready->noise;
    const bool is_greedy = noise->inverse_temperature == 0;
    const uint32_t *allowed = row.words;
    int32_t token = is_greedy || gm_needs_cut(call, ready) ? state->vector->argmax(logits, allowed) : -1;
    gm_cut cut = {0};
    if (token >= 0 && gm_needs_cut(call, ready)) {
        cut = gm_cut_start(ready->filter, noise->inverse_temperature, element_at(logits, (uint32_t)token),
                           logits.type, call->picks.log_probabilities != NULL);
        run_cut(state, &cut, logits, allowed);
    }
    if (gm_filter_is_set(&cut.filter)) {
        state->vector->keep(logits, allowed, cut.least, state->kept);
        allowed = state->kept;
    }
    if (!is_greedy)
        token = state->vector->sample(logits, allowed, noise);
    ready->token = token >= 0 ? token : gm_default_pick(call, &row);
    ready->log_probability =
        cut.needs_total ? gm_cut_log_probability(&cut, element_at(logits, (uint32_t)ready->token)) : 0;
}
