/* Hints that bring a few sequences' parts of their tables into the CPU's cache. They change no result.
 *
 * Between two steps of a sequence the logits have flushed the cache, so its step is a chain of a dozen
 * misses. Each function follows the likely chains of several sequences one link at a time, so that the misses
 * overlap. */
#ifndef GM_BATCH_PREFETCH_H
#define GM_BATCH_PREFETCH_H

#include "sequence/call.h"

enum { GM_PREFETCH_GROUP = 16 };

static inline uint32_t gm_prefetch_end(const gm_call *call, uint32_t first) {
    return call->rows.count - first < GM_PREFETCH_GROUP ? call->rows.count : first + GM_PREFETCH_GROUP;
}

/* Both are for the group of sequences that starts at `first`: what advancing by call->spans reads, and what
   making masks reads. */
void gm_prefetch_advance(const gm_call *call, uint32_t first);
void gm_prefetch_masks(const gm_call *call, uint32_t first);

#endif
