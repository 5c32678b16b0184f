/* A family is the states that edges join with no action on the way, such as those of one pattern. */
#ifndef GM_FAMILIES_H
#define GM_FAMILIES_H

#include "table/analysis.h"

typedef struct gm_family {
    GM_VECTOR(uint32_t) states; /* in order */
    uint32_t ranged;            /* how many of them gm_takes_a_range */
    uint32_t done;              /* and how many of those have had their turn, */
    uint64_t work;              /* at this cost */
    gm_part classes;            /* with a count of 0 where it has none */
    bool tried;
} gm_family;

/* Returns each state's. It is NULL for a hashed state, in which no two tokens act alike. */
gm_family **gm_find_families(const gm_analysis *analysis);
/* Whether an edge takes many bytes, as in a pattern and unlike in a list of constants. */
bool gm_takes_a_range(const gm_analysis *analysis, uint32_t state);

#endif
