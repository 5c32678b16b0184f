/* The operations that need PTX. The CPU harness brings its own. */
#ifndef GM_HARDWARE_CUH
#define GM_HARDWARE_CUH

#include "../core/portable.h"

#define GM_DEVICE static __device__ __forceinline__

#ifdef __CUDACC__

GM_DEVICE float gm_half_to_float(uint16_t bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

GM_DEVICE void gm_prefetch(const void *address) {
    asm volatile("prefetch.global.L1 [%0];" : : "l"(__cvta_generic_to_global(address)));
}

/* atomicInc after everything that this block did before its last barrier. Unlike __threadfence, a release
   leaves the multiprocessor's L1 cache as it is. */
GM_DEVICE unsigned gm_release_increment(unsigned *counter, unsigned limit) {
    unsigned old;
    asm volatile("atom.release.gpu.inc.u32 %0, [%1], %2;" : "=r"(old) : "l"(counter), "r"(limit) : "memory");
    return old;
}

#endif
#endif
