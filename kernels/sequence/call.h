/* One call on a batch, with its arguments checked and its defaults filled in. It is what a backend runs, and
 * the first parameter of every kernel. */
#ifndef GM_CALL_H
#define GM_CALL_H

#include "logits.h"
#include "ready.h"

typedef enum gm_operation {
    /* Updates, then lookaheads: one thread's work for each sequence, in operations.h. */
    GM_ADVANCE,
    GM_COMMIT_DRAFT,
    GM_ROLLBACK,
    GM_GET_STATUS,
    GM_GET_NARROWED,
    GM_EVICT,
    GM_CHECK_DRAFT,
    GM_GET_FORCED_TEXT,
    GM_GET_FORCED_TOKENS,
    /* Work on whole rows or slots, which each backend does in its own way. */
    GM_PREPARE,
    GM_FILL_BITMASK,
    GM_APPLY,
    GM_APPLY_BITMASK,
    GM_SAMPLE,
    GM_FORK,
    GM_PUT
} gm_operation;

GM_INLINE bool gm_is_update(gm_operation operation) {
    return operation <= GM_EVICT;
}

GM_INLINE bool gm_is_lookahead(gm_operation operation) {
    return operation >= GM_CHECK_DRAFT && operation <= GM_GET_FORCED_TOKENS;
}

/* No slot may be named twice in such a call. */
GM_INLINE bool gm_changes_named_slots(gm_operation operation) {
    return operation <= GM_ROLLBACK || operation == GM_FORK;
}

typedef struct gm_call {
    gm_batch_view view;
    gm_operation operation;
    /* For GM_APPLY and GM_SAMPLE: prepare first, in as many rounds as the pool makes necessary. */
    bool is_whole_step;
    gm_batch_rows rows;   /* node_count is at least 1, and row_count is set even with no row_starts */
    gm_token_spans spans; /* likewise both length and token_count */
    gm_logits logits;
    gm_bitmask bitmask;
    gm_picks picks; /* forced tokens go here too */
    gm_ready_pool pool;
    const int32_t *input; /* nodes, counts or parents: one for each sequence */
    int32_t *output;      /* one for each sequence */
    const uint64_t *seeds;
    const gm_grammar *evicted;
    gm_slot *destination;
    const gm_slot *content; /* in host memory; a kernel gets it as a second parameter */
    char *text;
    uint32_t capacity;
    uint32_t tile_tokens; /* on a GPU, how many columns a block covers: a multiple of 32 */
} gm_call;

GM_INLINE int32_t gm_call_slot_number(const gm_call *call, uint32_t index) {
    return call->rows.slots ? call->rows.slots[index] : (int32_t)index;
}

/* NULL where the sequence is skipped. */
GM_INLINE gm_slot *gm_call_slot(const gm_call *call, uint32_t index) {
    return gm_slot_at(&call->view, gm_call_slot_number(call, index));
}

GM_INLINE uint32_t *gm_bitmask_row(const gm_bitmask *bitmask, size_t row) {
    return bitmask->words + row * bitmask->row_stride;
}

GM_INLINE uint32_t gm_call_place(const gm_call *call, uint32_t index, uint32_t node) {
    return (index - call->pool.first_sequence) * call->rows.node_count + node;
}

GM_INLINE gm_ready *gm_call_ready(const gm_call *call, uint32_t index, uint32_t node) {
    return call->pool.rows + gm_call_place(call, index, node);
}

GM_INLINE uint32_t *gm_call_words(const gm_call *call, uint32_t index, uint32_t node) {
    return call->pool.words + (size_t)gm_call_place(call, index, node) * call->pool.word_count;
}

/* The head of a row that is being prepared. */
GM_INLINE gm_ready_head gm_call_head(const gm_call *call, uint32_t index, gm_row_kind kind, uint32_t first) {
    const gm_ready_head head = {gm_call_slot_number(call, index), call->rows.node_count, first,
                                (uint32_t)kind};
    return head;
}

#endif
