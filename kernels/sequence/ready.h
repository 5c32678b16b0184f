/* A ready mask: all that applying and sampling need to know of a row, with nothing of its grammar. */
#ifndef GM_READY_H
#define GM_READY_H

#include "draft.h"
#include "slot.h"

#define GM_NO_TOKEN 0xFFFFFFFFU

typedef enum gm_row_kind {
    GM_ROW_IDLE, /* no running sequence has it */
    GM_ROW_FREE,
    GM_ROW_RULED,
    GM_ROW_MUST_STOP,
    GM_ROW_FAILED,
    GM_ROW_STALE /* never prepared as such: see gm_prepared_row */
} gm_row_kind;

GM_INLINE bool gm_is_masked(uint32_t kind) {
    return kind >= GM_ROW_RULED;
}

GM_INLINE bool gm_is_sampled(uint32_t kind) {
    return kind >= GM_ROW_FREE && kind <= GM_ROW_MUST_STOP;
}

GM_INLINE bool gm_only_stops(uint32_t kind) {
    return kind >= GM_ROW_MUST_STOP;
}

/* What applying reads first, in one load. */
typedef struct __attribute__((aligned(16))) gm_ready_head {
    int32_t slot;
    uint32_t node_count; /* of the call that prepared it, so 0 if none has */
    uint32_t first;      /* the least allowed token, or GM_NO_TOKEN */
    uint32_t kind;
} gm_ready_head;

typedef struct gm_ready {
    gm_ready_head head;
    uint32_t stops[GM_MAX_STOP_TOKENS]; /* padded with GM_NO_TOKEN */
    gm_noise noise;
    gm_filter filter;
    /* The row's pick: -1 for none. */
    int32_t token;
    float log_probability;
    /* Where a GPU's blocks meet: those of the row, and in node 0 those of the draft. Zero between kernels. */
    unsigned long long best;
    unsigned tiles_done, nodes_done;
} gm_ready;

enum { GM_POOL_SLACK_BYTES = 1024 }; /* may be read after the last row's words */

/* Ready masks for the sequences from `first_sequence` on, with node_count places for each. */
typedef struct gm_ready_pool {
    gm_ready *rows;
    uint32_t *words;
    uint32_t row_count, word_count; /* a row's words cover the vocabulary, and are a multiple of 32 */
    uint32_t first_sequence;
} gm_ready_pool;

GM_INLINE gm_row_kind gm_kind_of(const gm_sequence *sequence) {
    if (!gm_sequence_is_live(sequence))
        return GM_ROW_IDLE;
    if (sequence->progress.status == GM_SLOT_MUST_STOP)
        return GM_ROW_MUST_STOP;
    return gm_sequence_is_free(sequence) ? GM_ROW_FREE : GM_ROW_RULED;
}

/* Makes a copy of a slot's sequence stand at a node of its draft. A malformed draft faults the slot. */
GM_INLINE gm_row_kind gm_reach_node(const gm_batch_view *view, gm_slot *slot, gm_sequence *copy,
                                    const gm_draft *draft, uint32_t node) {
    if (gm_sequence_is_live(copy) && !gm_draft_is_valid(draft))
        slot->faulted = 1;
    if (node >= draft->node_count)
        return GM_ROW_IDLE;
    if (gm_slot_get_status(slot) == GM_SLOT_FAILED) {
        copy->progress.status = GM_SLOT_FAILED;
        return GM_ROW_FAILED;
    }
    uint64_t path = gm_sequence_is_live(copy) ? gm_draft_path(draft, (int32_t)node) : 0;
    if (path == 0)
        return GM_ROW_IDLE;
    for (path &= path - 1; path != 0 && gm_sequence_is_live(copy); path &= path - 1)
        gm_sequence_accept(&view->vocab, copy, gm_draft_token(draft, gm_lowest_bit(path)), NULL);
    return gm_kind_of(copy);
}

/* `sequence` is not read for an idle row. */
GM_INLINE void gm_ready_set(gm_ready *ready, gm_ready_head head, const gm_sequence *sequence) {
    if (head.kind != GM_ROW_IDLE) {
        for (uint32_t i = 0; i < GM_MAX_STOP_TOKENS && gm_only_stops(head.kind); i++)
            ready->stops[i] =
                i < sequence->terms.stop_count ? (uint32_t)sequence->terms.stops[i] : GM_NO_TOKEN;
        ready->noise = gm_sequence_noise(sequence);
        ready->filter = sequence->terms.filter;
    }
    ready->head = head;
}

#endif
