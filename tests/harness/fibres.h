/* Runs a CUDA grid on one CPU thread, with a fibre for each of a block's threads.
 *
 * Blocks run one after another, and fibres from one barrier to the next, both in shuffled order. So a missing
 * barrier, or a block that relies on another, gives a wrong answer. Memory ordering is beyond its reach. */
#ifndef GM_FIBRES_H
#define GM_FIBRES_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct dim3 {
    unsigned x, y, z;
} dim3;

extern dim3 threadIdx, blockIdx, blockDim, gridDim; // NOLINT(readability-identifier-naming): CUDA's

/* Blocks have one dimension. */
void fibres_run_grid(dim3 grid, unsigned threads, void (*body)(const void *), const void *argument);
/* Waits for the block, and returns whether any thread passed true. Aborts if some thread never comes. */
int fibres_barrier(int predicate);
/* Waits for the 32 threads of the warp, and gives each of them the values of all, until its next call. */
const uint32_t *fibres_exchange(uint32_t value);
/* Lets the other threads run, so that they interleave between barriers too. */
void fibres_yield(void);

/* In arguments.c: runs a grid after all waiting work, with device memory in reach. */
void mock_run_now(dim3 grid, unsigned threads, void (*body)(const void *), const void *argument);

#ifdef __cplusplus
}
#endif
#endif
