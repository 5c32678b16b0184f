/* CUDA's keywords and device functions for a C++ compiler, over the fibres. It is included ahead of a .cu
 * file. One block runs at a time, so shared memory is static, and keeps whatever the last block left. */
#ifndef GM_HARNESS_DEVICE_H
#define GM_HARNESS_DEVICE_H

#include "fibres.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

#define __device__
#define __global__
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static

using std::max;
using std::min;

struct alignas(16) uint4 {
    uint32_t x, y, z, w;
};

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's

inline void __syncthreads() {
    fibres_barrier(0);
}

inline int __syncthreads_or(int predicate) {
    return fibres_barrier(predicate);
}

inline uint32_t __ballot_sync(uint32_t /* every thread */, bool vote) {
    const uint32_t *votes = fibres_exchange(vote);
    uint32_t bits = 0;
    for (int lane = 0; lane < 32; lane++)
        bits |= votes[lane] << lane;
    return bits;
}

inline uint32_t __shfl_sync(uint32_t /* every thread */, uint32_t value, int lane) {
    return fibres_exchange(value)[lane];
}

template <typename Value> Value __ldg(const Value *address) {
    return *address;
}

/* The other threads run between a vector's load and its store. */
inline uint4 __ldcg(const uint4 *address) {
    const uint4 value = *address;
    fibres_yield();
    return value;
}

inline void __stcg(uint4 *address, uint4 value) {
    *address = value;
}

inline int __ffs(int bits) {
    return __builtin_ffs(bits);
}

inline uint32_t __funnelshift_r(uint32_t low, uint32_t high, uint32_t shift) {
    return static_cast<uint32_t>((static_cast<uint64_t>(high) << 32 | low) >> shift % 32);
}

inline void atomicOr(uint32_t *address, uint32_t bits) {
    *address |= bits;
}

inline void atomicAnd(uint32_t *address, uint32_t bits) {
    *address &= bits;
}

inline uint32_t atomicAdd(uint32_t *address, uint32_t value) {
    return std::exchange(*address, *address + value);
}

template <typename Value> Value atomicExch(Value *address, Value value) {
    return std::exchange(*address, value);
}

template <typename Value> void atomicMin(Value *address, Value value) {
    *address = min(*address, value);
}

/* Threads that race for a maximum take turns here. */
template <typename Value> void atomicMax(Value *address, Value value) {
    fibres_yield();
    *address = max(*address, value);
}

// NOLINTEND(readability-identifier-naming)

/* What kernels/cuda/hardware.cuh writes in PTX. */

inline float gm_half_to_float(uint16_t bits) {
    const int exponent = bits >> 10 & 31;
    const int fraction = bits & 1023;
    const float infinite = fraction != 0 ? NAN : INFINITY;
    const int significand = exponent != 0 ? fraction + 1024 : 2 * fraction;
    const float size = exponent == 31 ? infinite : std::ldexp(static_cast<float>(significand), exponent - 25);
    return bits >> 15 ? -size : size;
}

/* A real load, so that the sanitizer checks the address. */
inline void gm_prefetch(const void *address) {
    (void)*static_cast<const volatile char *>(address);
}

template <uint32_t First> uint32_t gm_spread_signs(uint32_t bytes) {
    return (bytes >> (8 * First + 7) & 1U) * 0xFFFFU | (bytes >> (8 * First - 1) & 1U) * 0xFFFF0000U;
}

inline bool gm_arrive(unsigned *counter, unsigned count) {
    *counter = (*counter + 1) % count;
    return *counter == 0;
}

#endif
