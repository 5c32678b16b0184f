/* An open-addressed hash table in the compile's arena. A slot holds an entry's number plus one, and in the
 * bits that this leaves free those of its hash, so that a collision seldom reads the entry. */
#include "base/intern.h"

#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum { CACHED_SLOTS = 1 << 18 }; /* a larger table misses the processor's cache on each look-up */

/* The seed is an address, which changes from run to run, so that no schema can be made of colliding keys. */
static uint32_t hash_of(const void *key, size_t bytes) {
    return (uint32_t)XXH3_64bits_withSeed(key, bytes, (uintptr_t)hash_of);
}

static uint32_t entry_in(const gm_interner *interner, uint32_t slot) {
    return (slot & (interner->slot_count - 1)) - 1;
}

static uint32_t slot_for(const gm_interner *interner, uint32_t entry, uint32_t hash) {
    return (hash & ~(interner->slot_count - 1)) | (entry + 1);
}

static inline uint32_t *probe(const gm_interner *interner, const void *key, size_t bytes, uint32_t hash) {
    for (uint32_t i = hash;; i++) {
        uint32_t *slot = &interner->slots[i & (interner->slot_count - 1)];
        if (*slot == 0)
            return slot;
        if ((*slot ^ hash) >= interner->slot_count)
            continue;
        const gm_interned *entry = &interner->entries.items[entry_in(interner, *slot)];
        if (entry->bytes == bytes && (!bytes || memcmp(entry->key, key, bytes) == 0))
            return slot;
    }
}

static void enlarge(gm_context *context, gm_interner *interner) {
    const uint32_t count = interner->slot_count ? interner->slot_count * 4 : 16;
    uint32_t *slots = GM_NEW(context, uint32_t, count);
    gm_release(context, interner->slots, interner->slot_count * sizeof *slots);
    interner->slots = slots;
    interner->slot_count = count;
    for (uint32_t entry = 0; entry < interner->entries.count; entry++) {
        const uint32_t hash = interner->entries.items[entry].hash;
        uint32_t i = hash;
        while (slots[i & (count - 1)])
            i++;
        slots[i & (count - 1)] = slot_for(interner, entry, hash);
    }
}

uint32_t gm_intern(gm_context *context, gm_interner *interner, const void *key, size_t bytes, bool *added) {
    gm_spend(context, (interner->slot_count > CACHED_SLOTS ? 18 : 6) + bytes / 32);
    if (interner->entries.count * 2 >= interner->slot_count)
        enlarge(context, interner);
    const uint32_t hash = hash_of(key, bytes);
    uint32_t *slot = probe(interner, key, bytes, hash);
    if (added)
        *added = *slot == 0;
    if (*slot == 0) {
        GM_PUSH(context, interner->entries,
                (gm_interned){gm_duplicate(context, key, bytes, 1), (uint32_t)bytes, hash});
        *slot = slot_for(interner, interner->entries.count - 1, hash);
    }
    return entry_in(interner, *slot);
}

uint32_t gm_intern_find(const gm_interner *interner, const void *key, size_t bytes) {
    if (interner->slot_count == 0)
        return GM_ABSENT;
    return entry_in(interner, *probe(interner, key, bytes, hash_of(key, bytes)));
}
