/* Takes decode steps of real documents on the interpreter, a batch at a time, and checks them against the
 * CPU. */
#ifndef GM_BENCH_STEPS_H
#define GM_BENCH_STEPS_H

#include "counts/model.h"
#include "timed/workload.h"

#include <gramask/batch.h>

/* A sequence that takes token number `place` of its document, and then gets its mask. */
typedef struct gm_counted_step {
    const gm_replay *replay;
    uint32_t place, max_tokens;
    gm_row_counts prepare, apply, sample;
} gm_counted_step;

typedef struct gm_stepper gm_stepper;

/* `request` gives the way to sample. */
gm_stepper *gm_stepper_create(const gm_workload *workload, gm_request request);
/* The least max_tokens that lets the whole document through. */
uint32_t gm_stepper_least_budget(gm_stepper *stepper, const gm_replay *replay);
/* Fills in the counts of up to GM_COUNTED_BATCH steps; without logits, those of `prepare` alone. */
void gm_stepper_count(gm_stepper *stepper, gm_counted_step *steps, uint32_t count, bool with_logits);
void gm_stepper_free(gm_stepper *stepper);

#endif
