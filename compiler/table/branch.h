/* A branch is the tokens that start with one edge of a state. A large schema has hundreds of states with a
 * branch in common, which is classified for the first and lent to the others. */
#ifndef GM_BRANCH_H
#define GM_BRANCH_H

#include "table/analysis.h"

enum { GM_MOST_BRANCHES = 2 };

/* Branches with equal keys hold the same tokens. */
typedef struct gm_branch_key {
    uint32_t low, high, kind, limit, indented;
    uint32_t detail;
} gm_branch_key;

typedef struct gm_branch {
    gm_branch_key key;
    uint32_t growth, height; /* what this state's tokens may need beyond those of the first */
} gm_branch;

/* Returns how many it found. */
uint32_t gm_find_branches(gm_analysis *analysis, uint32_t state, bool indented,
                          gm_branch branches[GM_MOST_BRANCHES]);

#endif
