/* Tells the items of an array apart, where they are more than strings that can always be made longer.
 *
 * An item has one entry in the record. A scalar's entry is its length and hash. Once a scalar has few ways
 * left to end, its bytes are no longer hashed: the ways are numbered, and the number, its rank, is added to
 * the hash. So the entries that the text so far may still come to are one range, and a byte is refused where
 * its range is all taken. Some other byte's then is not.
 *
 * A container's entry is opened as zero just before its frame is. Some of its scalars, which are called
 * nested here, add their own entries to it, so the order of its keys doesn't matter. */
#ifndef GM_ITEMS_H
#define GM_ITEMS_H

#include "position.h"

/* The entries from `first` up to `end` are the earlier items'. `entry` is this one's, were it to end here. */
typedef struct gm_item_scope {
    uint32_t first, end;
    uint64_t entry;
} gm_item_scope;

GM_INLINE gm_item_scope gm_scope_of_item(const gm_cursor *cursor, bool nested) {
    const gm_registers *registers = &cursor->registers;
    gm_item_scope scope = {registers->top.link & 0xFFU, registers->record_count, 0};
    if (nested && scope.first > 0 && registers->depth > 0) {
        scope.end = scope.first - 1;
        scope.first = gm_cursor_frame(cursor, registers->depth - 1U).link & 0xFFU;
        scope.entry = gm_cursor_record(cursor, scope.end);
    }
    const uint32_t hash = (uint32_t)scope.entry + registers->hash;
    scope.entry = ((scope.entry >> 32) + registers->hashed_length + 1) << 32 | hash;
    return scope;
}

GM_INLINE bool gm_are_ranks_taken(const gm_cursor *cursor, uint32_t argument) {
    const gm_item_scope scope = gm_scope_of_item(cursor, (argument & GM_ITEM_NESTED) != 0);
    const uint32_t ranks = argument >> GM_ITEM_FLAG_BITS;
    uint32_t taken = 0;
    for (uint32_t i = scope.first; i < scope.end; i++) {
        const uint64_t entry = gm_cursor_record(cursor, i);
        taken += entry >> 32 == scope.entry >> 32 && (uint32_t)(entry - scope.entry) < ranks;
    }
    return taken >= ranks;
}

/* An item that has nothing to tell it by is new only because no earlier one was like that. */
#define GM_LAST_ITEM_BIT 0x8000000000000000ULL

GM_INLINE bool gm_was_last_item(const gm_cursor *cursor) {
    const gm_item_scope scope = gm_scope_of_item(cursor, false);
    const uint64_t entry = scope.first < scope.end ? gm_cursor_record(cursor, scope.end - 1) : 1;
    return entry == 0 || (entry & GM_LAST_ITEM_BIT) != 0;
}

#endif
