/* What the host needs to launch the kernels. Each takes a gm_call. */
#ifndef GM_LAUNCH_H
#define GM_LAUNCH_H

#ifdef __cplusplus
extern "C" {
#endif

/* The least tile gives each thread of a block four 16-byte vectors of bf16. */
enum { GM_WARP_THREADS = 32, GM_BLOCK_THREADS = 256, GM_MIN_TILE_TOKENS = 32 * GM_BLOCK_THREADS };

typedef enum gm_kernel {
    /* A warp for each sequence, of which one thread does the work: more would only take turns. */
    GM_KERNEL_UPDATE,
    GM_KERNEL_LOOKAHEAD,
    /* One block. It also takes a gm_slot, since a copy from pageable memory may wait for the stream. */
    GM_KERNEL_PUT,
    /* A block for each sequence. */
    GM_KERNEL_FORK_GATHER,
    GM_KERNEL_FORK_SCATTER,
    /* A block for each sequence (x) and draft node (y), */
    GM_KERNEL_PREPARE,
    /* and for each tile of the row (z). */
    GM_KERNEL_APPLY_FP32,
    GM_KERNEL_APPLY_FP16,
    GM_KERNEL_APPLY_BF16,
    GM_KERNEL_APPLY_GENERAL,
    GM_KERNEL_SAMPLE,
    GM_KERNELS
} gm_kernel;

const void *gm_kernel_address(gm_kernel kernel);

#ifdef __cplusplus
}
#endif
#endif
