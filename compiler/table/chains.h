/* Which states' rows leave what their own edges don't take to the row that `otherwise` leads to. */
#ifndef GM_CHAINS_H
#define GM_CHAINS_H

#include "table/analysis.h"

typedef struct gm_chaining {
    uint8_t links; /* the most rows in the chain that starts here, so above 1 where it may chain */
    bool indented; /* whitespace may come first, here or in a state that chains to this one */
} gm_chaining;

/* One for each state. */
const gm_chaining *gm_find_chains(gm_analysis *analysis);

#endif
