/* Counts what the interpreter executes for each row of a batch, and estimates its latency on an H100.
 * docs/benchmarks.md states the model. */
#ifndef GM_BENCH_MODEL_H
#define GM_BENCH_MODEL_H

#include <stdint.h>

enum { GM_COUNTED_BATCH = 256, GM_MODEL_MEGAHERTZ = 1700 };

#define GM_NO_STORE UINT32_MAX

/* Of all the blocks whose x is the row. */
typedef struct gm_row_counts {
    uint64_t instructions;
    uint64_t cycles;       /* as if the blocks ran one after another */
    uint32_t store_misses; /* dependent misses before the first store to global memory, or GM_NO_STORE */
    uint32_t code_bytes;   /* of the largest kernel */
} gm_row_counts;

/* Makes the mock runtime report an H100's size. Call it before a batch is created. */
void gm_model_size_device(void);
/* Counts into `rows` from now on, starting with cold caches, until gm_model_stop. */
void gm_model_start(gm_row_counts rows[GM_COUNTED_BATCH]);
void gm_model_stop(void);

#endif
