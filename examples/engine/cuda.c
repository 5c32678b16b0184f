/* The engine's step as a CUDA graph. */
#include "device.h"

#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call) check(call, #call)

const gm_device device_kind = GM_DEVICE_CUDA;

static cudaStream_t stream;
static cudaGraphExec_t recording;

static void check(cudaError_t result, const char *call) {
    if (result == cudaSuccess)
        return;
    (void)fprintf(stderr, "%s: %s\n", call, cudaGetErrorString(result));
    exit(2);
}

void *device_open(void) {
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

void *device_allocate_shared(size_t bytes) {
    void *memory = NULL;
    CHECK(cudaMallocHost(&memory, bytes));
    return memory;
}

void device_free_shared(void *memory) {
    CHECK(cudaFreeHost(memory));
}

void device_copy(void *to, const void *from, size_t bytes) {
    CHECK(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream));
}

void device_record(void (*step)(void)) {
    cudaGraph_t graph = NULL;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    step();
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiateWithFlags(&recording, graph, 0));
    CHECK(cudaGraphDestroy(graph));
}

void device_replay(void) {
    CHECK(cudaGraphLaunch(recording, stream));
    CHECK(cudaStreamSynchronize(stream));
}

void device_close(void) {
    CHECK(cudaGraphExecDestroy(recording));
    CHECK(cudaStreamDestroy(stream));
}
