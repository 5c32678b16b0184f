/* Which of an object's keys its obligations tie together. */
#ifndef GM_TIES_H
#define GM_TIES_H

#include "schema/normal.h"

typedef GM_VECTOR(uint32_t) gm_tie;

/* A key goes by its place in the output. An obligation with rules for undeclared keys ties none. */
typedef struct gm_ties {
    gm_context *context;
    gm_tie *keys_of, *obligations_of;
    uint32_t obligation_count, key_count;
} gm_ties;

/* `keys` are the object's, in some order. Of the first 64 obligations, only those in `open` count. */
gm_ties gm_find_ties(gm_context *context, const gm_objects *objects, const gm_key *keys, uint32_t key_count,
                     uint64_t open);
/* The most facts that the object must remember at once, for a later key's sake. */
uint32_t gm_most_pending(const gm_ties *ties);
/* The places in a new order, where each key is followed by those that are tied to it. */
uint32_t *gm_gather_tied_keys(const gm_ties *ties);
/* Gives each obligation a bit, the lowest to those that tie no keys, and each key the bits that open at it.
   False where 64 are too few. */
bool gm_share_bits(const gm_ties *ties, uint32_t *bits, uint64_t *opens);

#endif
