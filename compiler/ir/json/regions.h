/* Sorts an object's undeclared names into regions, within which the same is asked of every value. */
#ifndef GM_REGIONS_H
#define GM_REGIONS_H

#include "ir/json/shapes.h"

typedef struct gm_regions {
    const gm_dfa *dfa; /* region r has the label r + 1; NULL where there is only one */
    uint32_t count;
    const gm_term *terms; /* for each region: the object's own term, and then one for each obligation */
} gm_regions;

gm_regions gm_find_regions(gm_shapes *shapes, const gm_objects *objects);

#endif
