/* What the host needs to launch the kernels. Each takes a gm_call, and given one that is all zero does
 * nothing. */
#ifndef GM_LAUNCH_H
#define GM_LAUNCH_H

#ifdef __cplusplus
extern "C" {
#endif

/* Four blocks of 128 threads to a multiprocessor leave the byte step enough registers not to spill. A tile of
   the least size is one round of 16-byte vectors of bf16, and tiles of the greatest size put 256 rows of 128k
   tokens on an H100's 132 multiprocessors at once. */
enum {
    GM_BLOCK_THREADS = 128,
    GM_BLOCKS_PER_MULTIPROCESSOR = 4,
    GM_MIN_TILE_TOKENS = 4096,
    GM_MAX_TILE_TOKENS = 65536
};

typedef enum gm_kernel {
    /* One block of one thread for each sequence: threads of a warp would only take turns. */
    GM_KERNEL_UPDATE,
    GM_KERNEL_LOOKAHEAD,
    /* One block. It also takes a gm_slot, since a copy from pageable memory may wait for the stream. */
    GM_KERNEL_PUT,
    /* A block for each sequence. */
    GM_KERNEL_FORK_GATHER,
    GM_KERNEL_FORK_SCATTER,
    /* A block for each sequence (x), draft node (y) and tile (z). */
    GM_KERNEL_MASK,
    GM_KERNEL_FILL_BITMASK,
    GM_KERNEL_APPLY_BITMASK,
    GM_KERNEL_SAMPLE,
    GM_KERNELS
} gm_kernel;

const void *gm_kernel_address(gm_kernel kernel);

#ifdef __cplusplus
}
#endif
#endif
