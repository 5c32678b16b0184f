/* Finds the keys of which an object may have only one. The normal form has an obligation for each pair. */
#ifndef GM_EXCLUSIONS_H
#define GM_EXCLUSIONS_H

#include "schema/normal.h"

typedef struct gm_exclusions {
    const gm_objects *rest; /* the object without those obligations */
    /* The same, but its first `count` obligations each name the keys of one choice, for gm_find_ties. */
    const gm_objects *tied;
    const uint64_t *choices; /* for each key, the bit of its choice or 0; NULL where there is none */
    uint32_t count;
} gm_exclusions;

static inline gm_exclusions gm_no_exclusions(const gm_objects *objects) {
    return (gm_exclusions){objects, objects, NULL, 0};
}

gm_exclusions gm_find_exclusions(gm_context *context, const gm_objects *objects);

#endif
