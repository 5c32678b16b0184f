/* One call on a batch, with its arguments checked and its defaults filled in. It is what a backend runs, and
 * the first parameter of every kernel. */
#ifndef GM_CALL_H
#define GM_CALL_H

#include "logits.h"
#include "slot.h"

typedef enum gm_operation {
    /* Updates, then lookaheads: one thread's work for each sequence, in operations.h. */
    GM_ADVANCE,
    GM_GET_STATUS,
    GM_COMMIT_DRAFT,
    GM_ROLLBACK,
    GM_EVICT,
    GM_CHECK_DRAFT,
    GM_GET_FORCED_TEXT,
    GM_GET_FORCED_TOKENS,
    /* Work on whole rows or slots, which each backend does in its own way. */
    GM_MASK, /* advances first where there is an input; then there is no draft */
    GM_FILL_BITMASK,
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

typedef struct gm_call {
    gm_batch_view view;
    gm_operation operation;
    gm_batch_rows rows; /* node_count is at least 1 */
    gm_logits logits;
    gm_bitmask bitmask;
    const int32_t *input; /* tokens, nodes, counts or parents: one for each sequence */
    int32_t *output;      /* one for each sequence */
    int32_t *tokens;      /* one for each node */
    const uint64_t *seeds;
    const gm_grammar *evicted;
    gm_slot *destination;
    const gm_slot *content; /* in host memory; a kernel gets it as a second parameter */
    char *text;
    uint32_t capacity;
    uint32_t tile_tokens; /* on a GPU, how many tokens a block covers: a multiple of 32 */
} gm_call;

GM_INLINE int32_t gm_call_slot_number(const gm_call *call, uint32_t index) {
    return call->rows.slots ? call->rows.slots[index] : (int32_t)index;
}

/* NULL where the sequence is skipped. */
GM_INLINE gm_slot *gm_call_slot(const gm_call *call, uint32_t index) {
    return gm_slot_at(&call->view, gm_call_slot_number(call, index));
}

GM_INLINE size_t gm_call_row(const gm_call *call, uint32_t index, uint32_t node) {
    return (size_t)index * call->rows.node_count + node;
}

/* How many columns or bits a row of the call's output has. */
GM_INLINE uint32_t gm_call_token_span(const gm_call *call) {
    return call->operation == GM_FILL_BITMASK ? call->bitmask.word_count * 32 : call->logits.width;
}

GM_INLINE uint32_t *gm_bitmask_row(const gm_bitmask *bitmask, size_t row) {
    return bitmask->words + row * bitmask->row_stride;
}

/* The bitmask row that GM_APPLY_BITMASK uses for a node, or NULL. */
GM_INLINE const uint32_t *gm_call_source_row(const gm_call *call, uint32_t index, uint32_t node) {
    const size_t row = gm_call_row(call, (uint32_t)gm_call_slot_number(call, index), node);
    return row < call->bitmask.row_count ? gm_bitmask_row(&call->bitmask, row) : NULL;
}

/* What follows when no column of an unsharded row is allowed. `slot` may be NULL. */
GM_INLINE void gm_rescue_row(const gm_call *call, gm_slot *slot, uint32_t index, uint32_t node) {
    char *first = gm_logits_row(&call->logits, gm_call_row(call, index, node));
    for (uint32_t i = 0; i < gm_logit_bytes(call->logits.type); i++)
        first[i] = 0;
    if (slot && node == 0 && !call->logits.token_map)
        slot->faulted = 1;
}

#endif
