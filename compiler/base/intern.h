/* Numbers distinct byte strings from 0, in order of first sight. A zeroed interner is empty. */
#ifndef GM_INTERN_H
#define GM_INTERN_H

#include "base/context.h"

#define GM_ABSENT 0xFFFFFFFFU

typedef struct gm_interned {
    const void *key; /* a 16-byte aligned copy that never moves */
    uint32_t bytes, hash;
} gm_interned;

typedef struct gm_interner {
    GM_VECTOR(gm_interned) entries;
    uint32_t *slots;
    uint32_t slot_count;
} gm_interner;

/* `added` may be NULL. */
uint32_t gm_intern(gm_context *context, gm_interner *interner, const void *key, size_t bytes, bool *added);
/* The key's number, or GM_ABSENT. */
uint32_t gm_intern_find(const gm_interner *interner, const void *key, size_t bytes);

#endif
