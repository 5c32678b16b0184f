/* A batch's slots as they lie in memory, and the changes that a slot remembers so that it can undo them.
 * A slot is a gm_slot followed by a ring of max_rollback gm_undo entries, and is copied as plain bytes. */
#ifndef GM_SLOT_H
#define GM_SLOT_H

#include "sequence.h"

/* Engines compile these headers into their kernels. Raise this in any release that changes what they read. */
enum { GM_DEVICE_LAYOUT = 2 };

typedef struct gm_slot {
    gm_sequence sequence;
    /* Set by calls that only read the sequence, whose other blocks must all see it unchanged. The slot counts
       as failed, but goes on taking tokens so that a rollback can mend it. */
    uint32_t faulted;
    uint32_t narrowed; /* set likewise, where the budget takes a token out of a mask; it stays set */
} gm_slot;

struct gm_batch_view {
    gm_vocab_view vocab;
    char *slots;
    char *staging; /* as large as `slots`, for forks */
    uint32_t slot_count, slot_bytes, max_rollback;
};

GM_INLINE gm_slot *gm_slot_numbered(const gm_batch_view *view, uint32_t number) {
    return (gm_slot *)(view->slots + (size_t)number * view->slot_bytes);
}

/* NULL for a number out of range. */
GM_INLINE gm_slot *gm_slot_at(const gm_batch_view *view, int32_t number) {
    return (uint32_t)number < view->slot_count ? gm_slot_numbered(view, (uint32_t)number) : NULL;
}

GM_INLINE gm_undo *gm_slot_undo(gm_slot *slot, uint32_t index) {
    return (gm_undo *)(slot + 1) + index;
}

GM_INLINE gm_slot_status gm_slot_get_status(const gm_slot *slot) {
    return slot->faulted ? GM_SLOT_FAILED : (gm_slot_status)slot->sequence.progress.status;
}

GM_INLINE bool gm_slot_is_live(const gm_slot *slot) {
    return slot && !slot->faulted && gm_sequence_is_live(&slot->sequence);
}

GM_INLINE void gm_forget_history(gm_sequence *sequence) {
    sequence->history.count = 0;
    sequence->history.ignored = 0;
}

/* For a fault that no rollback can mend. */
GM_INLINE void gm_slot_fail(gm_slot *slot) {
    slot->sequence.progress.status = GM_SLOT_FAILED;
    gm_forget_history(&slot->sequence);
}

/* Gives a slot a token, or -1. A refusal is remembered like any token. */
GM_INLINE void gm_slot_advance(const gm_batch_view *view, gm_slot *slot, int32_t token) {
    gm_sequence *sequence = &slot->sequence;
    gm_history *history = &sequence->history;
    if (token == -1 || sequence->progress.status == GM_SLOT_EMPTY)
        return;
    if (!gm_sequence_is_live(sequence)) {
        history->ignored += history->ignored < INT32_MAX;
        return;
    }
    gm_sequence_accept(&view->vocab, sequence, token, gm_slot_undo(slot, history->next));
    history->next = history->next + 1 < view->max_rollback ? history->next + 1 : 0;
    history->count += history->count < view->max_rollback;
}

GM_INLINE void gm_slot_rollback(const gm_batch_view *view, gm_slot *slot, int32_t tokens) {
    gm_history *history = &slot->sequence.history;
    if (tokens == 0 || slot->sequence.progress.status == GM_SLOT_EMPTY)
        return;
    if (tokens < 0 || (uint32_t)tokens > history->ignored + history->count) {
        gm_slot_fail(slot);
        return;
    }
    const uint32_t ignored = history->ignored < (uint32_t)tokens ? history->ignored : (uint32_t)tokens;
    history->ignored -= ignored;
    for (uint32_t left = (uint32_t)tokens - ignored; left > 0; left--) {
        history->next = (history->next > 0 ? history->next : view->max_rollback) - 1;
        history->count--;
        gm_sequence_undo(&slot->sequence, gm_slot_undo(slot, history->next));
    }
    slot->faulted = 0;
}

/* Cuts a slot off from a grammar whose room is being freed. */
GM_INLINE void gm_slot_evict(gm_slot *slot, const gm_grammar *grammar) {
    if (slot->sequence.terms.grammar != grammar)
        return;
    if (gm_sequence_is_live(&slot->sequence))
        gm_slot_fail(slot);
    gm_forget_history(&slot->sequence);
    slot->sequence.terms.grammar = NULL;
}

#endif
