/* A row of logits with the mask that a call gives it, and the rules around applying and sampling that the
 * CPU and the GPU share. Nothing here reads a sequence. */
#ifndef GM_LOGIT_ROW_H
#define GM_LOGIT_ROW_H

#include "call.h"

typedef struct gm_masked_row {
    char *logits;
    const uint32_t *words;
    uint32_t word_count; /* tokens past these are forbidden */
    gm_ready_head head;
} gm_masked_row;

GM_INLINE bool gm_row_allows(const gm_masked_row *row, uint32_t token) {
    return token / 32 < row->word_count && (row->words[token / 32] >> token % 32 & 1U) != 0;
}

/* A row and its ready mask. The loads don't depend on each other. Where the mask was prepared for another
   sequence, the row is stale and allows nothing. */
GM_INLINE gm_masked_row gm_prepared_row(const gm_call *call, const gm_logits *logits, uint32_t index,
                                        uint32_t node) {
    const gm_ready_head head = gm_call_ready(call, index, node)->head;
    const int32_t slot = gm_call_slot_number(call, index);
    const gm_share rows = gm_rows_of(&call->rows, index);
    gm_masked_row row = {gm_logits_row(logits, rows.first + node), gm_call_words(call, index, node),
                         call->pool.word_count, head};
    if (head.slot != slot || head.node_count != call->rows.node_count) {
        const gm_ready_head stale = {slot, 0, GM_NO_TOKEN, GM_ROW_STALE};
        row.head = stale;
        row.word_count = 0;
    }
    if ((uint32_t)slot >= call->view.slot_count || node >= rows.count)
        row.head.kind = GM_ROW_IDLE;
    return row;
}

/* The same for GM_APPLY_BITMASK, with no slot. Its first allowed token is not known. */
GM_INLINE gm_masked_row gm_foreign_row(const gm_call *call, uint32_t index, uint32_t node) {
    const gm_batch_rows *all = &call->rows;
    const gm_share rows = gm_rows_of(all, index);
    const uint64_t named = (uint32_t)gm_call_slot_number(call, index);
    const uint64_t source = node + (!all->row_starts ? named * all->node_count
                                    : all->slots     ? named
                                                     : rows.first);
    gm_masked_row row = {NULL, NULL, call->bitmask.word_count, {-1, 0, GM_NO_TOKEN, GM_ROW_IDLE}};
    if (node < rows.count && source < call->bitmask.row_count) {
        row.logits = gm_logits_row(&call->logits, rows.first + node);
        row.words = gm_bitmask_row(&call->bitmask, source);
        row.head.kind = GM_ROW_RULED;
    }
    return row;
}

/* ---- After masking. `first` is the row's first allowed column, which may be past the width. ---- */

/* The column that gets 0 unless a stop token still has a logit, or GM_NO_TOKEN. */
GM_INLINE uint32_t gm_column_to_restore(const gm_logits *logits, const gm_masked_row *row, uint32_t first) {
    if (first < logits->width)
        return gm_only_stops(row->head.kind) ? first : GM_NO_TOKEN;
    return logits->is_shard ? GM_NO_TOKEN : 0;
}

GM_INLINE bool gm_has_logit(const gm_logits *logits, const gm_masked_row *row, uint32_t column) {
    return column < logits->width &&
           gm_load_logit(row->logits, logits->type, column) != gm_minus_infinity_bits(logits->type);
}

/* A sequence can't go on if its row is stale, or its own row has no room for any allowed token. */
GM_INLINE void gm_judge_row(const gm_call *call, const gm_logits *logits, const gm_masked_row *row,
                            uint32_t node, uint32_t first) {
    const bool is_too_narrow = first >= logits->width && node == 0 && !logits->is_shard && !logits->token_map;
    if (row->head.kind == GM_ROW_STALE || (is_too_narrow && row->head.kind != GM_ROW_FAILED))
        gm_slot_numbered(&call->view, (uint32_t)row->head.slot)->faulted = 1;
}

/* ---- Sampling ---- */

/* Whether the pick needs the greatest logit first. */
GM_INLINE bool gm_needs_cut(const gm_call *call, const gm_ready *ready) {
    return gm_filter_is_set(&ready->filter) || call->picks.log_probabilities;
}

/* The pick where no allowed logit is above minus infinity. */
GM_INLINE int32_t gm_default_pick(const gm_call *call, const gm_masked_row *row) {
    return row->head.first < call->logits.width ? (int32_t)row->head.first : -1;
}

/* Reports the pick at each node, for as long as the draft guessed it. */
GM_INLINE void gm_report_picks(const gm_call *call, uint32_t index) {
    const gm_draft draft = gm_draft_of(&call->rows, index);
    const gm_picks *picks = &call->picks;
    int32_t node = 0;
    for (uint32_t row = draft.first_row; row < draft.first_row + draft.node_count; row++) {
        const volatile gm_ready *ready = node >= 0 ? gm_call_ready(call, index, (uint32_t)node) : NULL;
        const int32_t token = ready ? ready->token : -1;
        if (ready && token == -1) {
            const gm_masked_row last = gm_prepared_row(call, &call->logits, index, (uint32_t)node);
            if (last.head.kind != GM_ROW_IDLE)
                gm_judge_row(call, &call->logits, &last, 0, GM_NO_TOKEN);
        }
        node = gm_draft_follow(&draft, node, token);
        picks->tokens[row] = token;
        if (picks->log_probabilities)
            picks->log_probabilities[row] = token == -1 ? 0.0F : ready->log_probability;
    }
}

#endif
