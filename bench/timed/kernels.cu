/* The kernels that Gramask's are timed against and beside. */
#include "timed/kernels.h"

#include <stddef.h>

namespace {

__global__ void do_nothing(gm_bench_job /* job */) {}

/* The memory is all ones. The store never happens, but it keeps the loads. */
__global__ void __launch_bounds__(GM_BENCH_THREADS) sweep(gm_bench_job job) {
    auto *vectors = static_cast<uint4 *>(job.vectors);
    const uint32_t first = blockIdx.x * GM_BENCH_THREADS * GM_BENCH_SWEEP_VECTORS + threadIdx.x;
    uint32_t common = ~0U;
#pragma unroll
    for (uint32_t i = 0; i < GM_BENCH_SWEEP_VECTORS; i++) {
        const uint4 vector = vectors[min(first + i * GM_BENCH_THREADS, job.vector_count - 1)];
        common &= vector.x & vector.y & vector.z & vector.w;
    }
    if (common == 0)
        vectors->x = 0;
}

constexpr uint32_t forbidden_pair = 0xFF80FF80U; /* minus infinity in bf16, twice */

__device__ uint32_t mask_pair(uint32_t pair, uint32_t allowed) {
    const uint32_t kept = (allowed & 1U ? 0xFFFFU : 0) | (allowed & 2U ? 0xFFFF0000U : 0);
    return (pair & kept) | (forbidden_pair & ~kept);
}

/* XGrammar's design: a row of blocks for each row of logits, and 16 bytes at a time. A wholly allowed vector
 * is left alone, a wholly forbidden one is stored unread, and any other is read, changed and stored. */
template <uint32_t Vectors> __global__ void __launch_bounds__(GM_BENCH_THREADS) apply(gm_bench_job job) {
    uint4 *row = static_cast<uint4 *>(job.vectors) + static_cast<size_t>(blockIdx.y) * job.vector_count;
    const uint32_t *words = job.words + static_cast<size_t>(blockIdx.y) * job.word_count;
#pragma unroll
    for (uint32_t i = 0; i < Vectors; i++) {
        const uint32_t place = (blockIdx.x * Vectors + i) * GM_BENCH_THREADS + threadIdx.x;
        if (place >= job.vector_count)
            return;
        const uint32_t allowed = __ldg(words + place / 4) >> place % 4 * 8 & 0xFFU;
        if (allowed == 0) {
            row[place] = uint4{forbidden_pair, forbidden_pair, forbidden_pair, forbidden_pair};
        } else if (allowed != 0xFFU) {
            const uint4 old = row[place];
            row[place] = uint4{mask_pair(old.x, allowed), mask_pair(old.y, allowed >> 2),
                               mask_pair(old.z, allowed >> 4), mask_pair(old.w, allowed >> 6)};
        }
    }
}

} // namespace

const void *gm_bench_kernel_address(gm_bench_kernel kernel) {
    void (*const kernels[GM_BENCH_KERNELS])(gm_bench_job) = {do_nothing, sweep, apply<1>, apply<2>, apply<4>};
    return reinterpret_cast<const void *>(kernels[kernel]);
}
