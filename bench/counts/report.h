/* The figures of a run, for a terminal and for the page of results. */
#ifndef GM_BENCH_COUNTS_REPORT_H
#define GM_BENCH_COUNTS_REPORT_H

#include "counts/steps.h"

/* The first `with_logits` steps have every count. `json_path` may be NULL. Reorders the steps. */
void gm_report_counts(const gm_vocab *vocab, gm_counted_step *steps, uint32_t count, uint32_t with_logits,
                      const char *json_path);

#endif
