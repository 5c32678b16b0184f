/* What the GPU benchmarks need of CUDA beyond the tests' mock runtime. It is included ahead of gpu.c. */
#ifndef GM_BENCH_MOCK_TIMING_H
#define GM_BENCH_MOCK_TIMING_H

#include <cuda_runtime_api.h>

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's

enum { cudaEventRecordExternal = 1 };

struct cudaDeviceProp {
    const char *name;
};

static inline cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device) {
    properties->name = "a mock, whose times mean nothing";
    return cudaSetDevice(device);
}

static inline cudaError_t cudaEventCreate(cudaEvent_t *out) {
    return cudaEventCreateWithFlags(out, cudaEventDisableTiming);
}

static inline cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
    return flags == cudaEventRecordExternal ? cudaEventRecord(event, stream) : cudaErrorInvalidValue;
}

static inline cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end) {
    *milliseconds = 1;
    return start && end ? cudaSuccess : cudaErrorInvalidResourceHandle;
}

// NOLINTEND(readability-identifier-naming)

#endif
