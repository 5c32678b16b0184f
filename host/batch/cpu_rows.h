/* The CPU backend's work on one row: making its mask, applying that, and sampling under it. */
#ifndef GM_CPU_ROWS_H
#define GM_CPU_ROWS_H

#include "sequence/logit_row.h"
#include "sequence/operations.h"
#include "vector/vector.h"

typedef struct gm_cpu_state {
    const gm_vector_variant *vector;
    gm_lookahead room;
    gm_tally tally;
    uint32_t *kept;   /* the words of a mask, after top-k, top-p and min-p, or without its budget */
    uint8_t *namings; /* for each slot, how often the current call names it, up to 2 */
} gm_cpu_state;

typedef void gm_row_work(gm_cpu_state *state, const gm_call *call, uint32_t index, uint32_t node);

gm_row_work gm_cpu_prepare, gm_cpu_fill_bitmask, gm_cpu_apply;
/* Leaves the pick in the row's gm_ready. */
gm_row_work gm_cpu_sample;

#endif
