/* What a corpus run reports: a line of JSON for each schema, and a summary of them all. */
#ifndef GM_BENCH_TALLY_H
#define GM_BENCH_TALLY_H

#include "corpus/judge.h"

#include <stdio.h>

typedef struct gm_series {
    double *values;
    size_t count;
} gm_series;

typedef struct gm_cause {
    char *text;
    size_t schemas;
} gm_cause;

/* Zero to start. The series and the counts after them cover the schemas that pass. */
typedef struct gm_tally {
    size_t schemas, verdicts[GM_VERDICTS];
    gm_cause *causes;
    size_t cause_count;
    gm_series compile_us, states, table_bytes, step_us, slowest_budget_mask_us;
    size_t narrowed_schemas, rowless_steps;
    size_t budgeted_schemas, within_budget; /* with a valid instance; with none that a tight budget cuts */
} gm_tally;

void gm_write_outcome(FILE *out, const char *path, const gm_judgement *outcome, const float *step_ns);
void gm_tally_add(gm_tally *tally, const gm_judgement *outcome, const float *step_ns);
/* How many schemas broke a promise. */
size_t gm_tally_faults(const gm_tally *tally);
/* Writes the summary for people to `text`, and as JSON to `json` unless it is NULL. */
void gm_tally_report(gm_tally *tally, FILE *text, FILE *json);
void gm_tally_free(gm_tally *tally);

#endif
