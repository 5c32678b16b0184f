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

/* The signs of bytes `First` and `First - 1`, each spread over 16 bits. */
template <uint32_t First> GM_DEVICE uint32_t gm_spread_signs(uint32_t bytes) {
    uint32_t halves;
    asm("prmt.b32 %0, %1, 0, %2;" : "=r"(halves) : "r"(bytes), "n"(0x7788 + 0x1111 * First));
    return halves;
}

/* Counts an arrival, and returns whether it is the last of `count`, which leaves the counter at 0. It both
   releases and acquires, so the last sees what each of the others wrote before it came. */
GM_DEVICE bool gm_arrive(unsigned *counter, unsigned count) {
    unsigned old;
    asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
                 : "=r"(old)
                 : "l"(__cvta_generic_to_global(counter)), "r"(count - 1)
                 : "memory");
    return old == count - 1;
}

#endif
#endif
