/* Turns the bytes that plans cost into tokens, by spelling their descents in the vocabulary. */
#ifndef GM_SAVINGS_H
#define GM_SAVINGS_H

#include "ir/machine.h"
#include "vocab/index.h"

/* The sections of these names; kernels/core/table.h says what they hold. */
typedef struct gm_savings {
    gm_plan_saving *plans;
    uint32_t *charges;
    GM_VECTOR(uint32_t) closers;
} gm_savings;

gm_savings gm_no_savings(const gm_machine *machine);
/* Adds to `known`, which has those of plans that no descent leaves. Where that would put a compile past its
 * limits, no plan saves anything. */
gm_savings gm_find_savings(const gm_machine *machine, const gm_vocab_index *index, gm_savings known);

#endif
