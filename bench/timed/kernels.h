/* The kernels that Gramask's are timed against and beside. Each takes one gm_bench_job. */
#ifndef GM_BENCH_KERNELS_H
#define GM_BENCH_KERNELS_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { GM_BENCH_THREADS = 256, GM_BENCH_SWEEP_VECTORS = 16 };

typedef enum gm_bench_kernel {
    GM_BENCH_EMPTY,
    GM_BENCH_SWEEP,
    GM_BENCH_APPLY_1, /* by the vectors that a thread takes */
    GM_BENCH_APPLY_2,
    GM_BENCH_APPLY_4,
    GM_BENCH_KERNELS
} gm_bench_kernel;

typedef struct gm_bench_job {
    void *vectors; /* of 16 bytes */
    const uint32_t *words;
    uint32_t vector_count, word_count; /* in a row */
} gm_bench_job;

const void *gm_bench_kernel_address(gm_bench_kernel kernel);

#ifdef __cplusplus
}
#endif
#endif
