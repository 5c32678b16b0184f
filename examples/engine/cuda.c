/* The engine's step as a CUDA graph. */
#include "device.h"

#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call) check(call, #call)

const gm_device device_kind = GM_DEVICE_CUDA;

static cudaStream_t stream, side_stream;
static cudaEvent_t forked, joined;
static cudaGraphExec_t recording;

static void check(cudaError_t result, const char *call) {
    if (result == cudaSuccess)
        return;
    (void)fprintf(stderr, "%s: %s\n", call, cudaGetErrorString(result));
    exit(2);
}

void *device_open(void) {
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CHECK(cudaStreamCreateWithFlags(&side_stream, cudaStreamNonBlocking));
    CHECK(cudaEventCreateWithFlags(&forked, cudaEventDisableTiming));
    CHECK(cudaEventCreateWithFlags(&joined, cudaEventDisableTiming));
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

/* In a capture, these two make a branch of the graph. */
void *device_fork(void) {
    CHECK(cudaEventRecord(forked, stream));
    CHECK(cudaStreamWaitEvent(side_stream, forked, 0));
    return side_stream;
}

void device_join(void) {
    CHECK(cudaEventRecord(joined, side_stream));
    CHECK(cudaStreamWaitEvent(stream, joined, 0));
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
    CHECK(cudaEventDestroy(forked));
    CHECK(cudaEventDestroy(joined));
    CHECK(cudaStreamDestroy(side_stream));
    CHECK(cudaStreamDestroy(stream));
}
