/* The calls that need one thread for each sequence. The CPU runs them in a loop, the GPU in a kernel. */
#ifndef GM_OPERATIONS_H
#define GM_OPERATIONS_H

#include "call.h"
#include "forced.h"

GM_INLINE void gm_advance_span(const gm_call *call, uint32_t index, gm_slot *slot) {
    const gm_token_spans *spans = &call->spans;
    const gm_share share = gm_share_of(spans->starts, index, spans->length, spans->token_count);
    if (share.is_faulty && gm_sequence_is_live(&slot->sequence))
        gm_slot_fail(slot);
    for (uint32_t i = 0; i < share.count; i++)
        gm_slot_advance(&call->view, slot, spans->tokens[share.first + i]);
}

/* Padding ends a path early. */
GM_INLINE void gm_commit_draft(const gm_batch_view *view, gm_slot *slot, const gm_draft *draft,
                               int32_t last) {
    if (draft->node_count == 0 && !draft->is_misplaced && last == 0)
        return;
    uint64_t path = gm_draft_is_valid(draft) ? gm_draft_path(draft, last) : 0;
    if (path == 0 && gm_sequence_is_live(&slot->sequence))
        gm_slot_fail(slot);
    for (path &= path - 1; path != 0 && gm_draft_token(draft, gm_lowest_bit(path)) != -1; path &= path - 1)
        gm_slot_advance(view, slot, gm_draft_token(draft, gm_lowest_bit(path)));
}

/* What becomes of a slot that a call would change twice. Every row that names it may do this at once. */
GM_INLINE void gm_fail_repeated_slot(gm_slot *slot) {
    if (slot->sequence.progress.status != GM_SLOT_EMPTY)
        gm_slot_fail(slot);
}

GM_INLINE gm_slot_status gm_status_of_no_slot(const gm_call *call, uint32_t index) {
    return gm_call_slot_number(call, index) == -1 ? GM_SLOT_EMPTY : GM_SLOT_FAILED;
}

/* The calls that work on the slot itself. */
GM_INLINE void gm_run_update(const gm_call *call, uint32_t index) {
    gm_slot *slot = gm_call_slot(call, index);
    if (call->operation == GM_GET_STATUS)
        call->output[index] = (int32_t)(slot ? gm_slot_get_status(slot) : gm_status_of_no_slot(call, index));
    if (call->operation == GM_GET_NARROWED)
        call->output[index] = slot && (slot->narrowed || gm_sequence_is_cut(&slot->sequence));
    if (!slot)
        return;
    if (call->operation == GM_ADVANCE)
        gm_advance_span(call, index, slot);
    if (call->operation == GM_COMMIT_DRAFT) {
        const gm_draft draft = gm_draft_of(&call->rows, index);
        gm_commit_draft(&call->view, slot, &draft, call->input[index]);
    }
    if (call->operation == GM_ROLLBACK)
        gm_slot_rollback(&call->view, slot, call->input[index]);
    if (call->operation == GM_EVICT)
        gm_slot_evict(slot, call->evicted);
}

/* Room for looking ahead of a sequence without changing it. */
typedef struct gm_lookahead {
    gm_sequence copy;
    gm_undo undos[GM_MAX_DRAFT_NODES];
    int32_t nodes[GM_MAX_DRAFT_NODES];
    char text[GM_FORCED_BYTES];
} gm_lookahead;

/* Searches a valid draft depth first, and returns the first of its deepest accepted nodes. */
GM_INLINE int32_t gm_check_draft(const gm_vocab_view *vocab, gm_lookahead *room, const gm_draft *draft) {
    int32_t deepest = 0;
    uint32_t greatest_depth = 0;
    uint32_t depth = 0;
    int32_t node = gm_draft_child(draft, 0);
    while (node >= 0 || depth > 0) {
        if (node < 0) {
            gm_sequence_undo(&room->copy, &room->undos[--depth]);
            node = gm_draft_sibling(draft, room->nodes[depth]);
            continue;
        }
        const bool accepted = gm_sequence_accept(vocab, &room->copy, gm_draft_token(draft, (uint32_t)node),
                                                 &room->undos[depth]);
        room->nodes[depth++] = node;
        if (accepted && depth > greatest_depth) {
            greatest_depth = depth;
            deepest = node;
        }
        node = gm_sequence_is_live(&room->copy) ? gm_draft_child(draft, node) : -1;
    }
    return deepest;
}

/* The result of a lookahead for a live slot. */
GM_INLINE uint32_t gm_look_ahead(const gm_call *call, uint32_t index, gm_slot *slot, gm_lookahead *room) {
    const gm_draft draft = gm_draft_of(&call->rows, index);
    if (call->operation == GM_CHECK_DRAFT) {
        gm_sequence_copy(&room->copy, &slot->sequence);
        if (gm_draft_is_valid(&draft))
            return (uint32_t)gm_check_draft(&call->view.vocab, room, &draft);
        slot->faulted = 1;
        return 0;
    }
    if (call->operation == GM_GET_FORCED_TEXT)
        return gm_look_for_text(&slot->sequence, &room->copy, call->text + (size_t)index * call->capacity,
                                call->capacity);
    if (draft.is_misplaced)
        slot->faulted = 1;
    if (draft.node_count == 0)
        return 0;
    return gm_look_for_tokens(&call->view.vocab, &slot->sequence, &room->copy, room->text,
                              call->picks.tokens + draft.first_row + 1, draft.node_count - 1);
}

/* The calls that work on a copy. */
GM_INLINE void gm_run_lookahead(const gm_call *call, uint32_t index, gm_lookahead *room) {
    gm_slot *slot = gm_call_slot(call, index);
    const uint32_t result = gm_slot_is_live(slot) ? gm_look_ahead(call, index, slot, room) : 0;
    if (call->operation == GM_GET_FORCED_TOKENS) {
        const gm_share rows = gm_rows_of(&call->rows, index);
        for (uint32_t node = result + 1; node < rows.count; node++)
            call->picks.tokens[rows.first + node] = -1;
    }
    if (call->output)
        call->output[index] = (int32_t)result;
}

/* A fork copies each parent aside, and then each copy into place. This is what row `index` copies aside. */
GM_INLINE const gm_slot *gm_fork_source(const gm_call *call, uint32_t index) {
    const bool moves = gm_call_slot(call, index) && call->input[index] != gm_call_slot_number(call, index);
    return moves ? gm_slot_at(&call->view, call->input[index]) : NULL;
}

GM_INLINE char *gm_fork_staging(const gm_call *call, uint32_t index) {
    return call->view.staging + (size_t)index * call->view.slot_bytes;
}

/* What is left to do once the copy is in place. */
GM_INLINE void gm_finish_fork(const gm_call *call, uint32_t index) {
    gm_slot *slot = gm_call_slot(call, index);
    if (!slot || call->input[index] == -1)
        return;
    if (!gm_slot_at(&call->view, call->input[index]))
        gm_slot_fail(slot);
    else if (call->seeds)
        slot->sequence.terms.seed = call->seeds[index];
}

#endif
