/* What lets one header compile as C11, as C++ and as CUDA device code. */
#ifndef GM_PORTABLE_H
#define GM_PORTABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A kernel has one copy of a GM_OUTLINE function. Inlined at every use, they would make it spill. */
#ifdef __CUDACC__
#define GM_INLINE static __host__ __device__ __forceinline__
#define GM_OUTLINE static inline __host__ __device__ __noinline__
#else
#define GM_INLINE static inline
#define GM_OUTLINE static inline
#endif

/* A hint for the GPU, where the misses of a search would otherwise follow one another. */
#ifdef __CUDA_ARCH__
#define GM_WILL_READ(address)                                                                                \
    asm volatile("prefetch.global.L1 [%0];" : : "l"(__cvta_generic_to_global(address)))
#else
#define GM_WILL_READ(address) ((void)0)
#endif

/* Before a loop that nvcc would otherwise unroll whole, at a cost in registers to the rest of its kernel. */
#ifdef __CUDA_ARCH__
#define GM_SELDOM_RUN _Pragma("unroll 4")
#else
#define GM_SELDOM_RUN
#endif

#endif
