/* What lets one header compile as C11, as C++ and as CUDA device code. */
#ifndef GM_PORTABLE_H
#define GM_PORTABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __CUDACC__
#define GM_INLINE static __host__ __device__ __forceinline__
#else
#define GM_INLINE static inline
#endif

#endif
