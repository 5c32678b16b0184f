/* The first CUDA device as a processor for the decode benchmark. Work is replayed from a graph, and timed by
 * events on the device. */
#include "timed/processor.h"

#ifdef GM_WITH_CUDA
#include "support/support.h"
#include "timed/shim.h"

#include <cuda_runtime_api.h>
#include <stdlib.h>

#define CHECK(call) check(call, #call)

typedef struct timed_graph {
    cudaGraphExec_t graph;
    cudaEvent_t start, end;
} timed_graph;

static void check(cudaError_t status, const char *call) {
    if (status != cudaSuccess)
        gm_die("%s: %s", call, cudaGetErrorString(status));
}

static void *allocate_pinned(size_t bytes) {
    void *memory = NULL;
    CHECK(cudaMallocHost(&memory, bytes));
    return memory;
}

static void free_pinned(void *memory) {
    CHECK(cudaFreeHost(memory));
}

static void fill(void *memory, size_t bytes, void *stream) {
    CHECK(cudaMemsetAsync(memory, 0xFF, bytes, stream));
}

static void copy(void *to, const void *from, size_t bytes, void *stream) {
    CHECK(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream));
}

static void wait_for(void *stream) {
    CHECK(cudaStreamSynchronize(stream));
}

/* The events are nodes of the graph, so the time that the host takes to launch it is left out. */
static void *record(gm_work *work, void *argument, void *stream) {
    timed_graph *timed = GM_ZEROED(timed_graph, 1);
    CHECK(cudaEventCreate(&timed->start));
    CHECK(cudaEventCreate(&timed->end));
    cudaGraph_t graph = NULL;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    CHECK(cudaEventRecordWithFlags(timed->start, stream, cudaEventRecordExternal));
    work(argument);
    CHECK(cudaEventRecordWithFlags(timed->end, stream, cudaEventRecordExternal));
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiateWithFlags(&timed->graph, graph, 0));
    CHECK(cudaGraphDestroy(graph));
    return timed;
}

static uint64_t play(void *recording, void *stream) {
    const timed_graph *timed = recording;
    float milliseconds = 0;
    CHECK(cudaGraphLaunch(timed->graph, stream));
    wait_for(stream);
    CHECK(cudaEventElapsedTime(&milliseconds, timed->start, timed->end));
    return (uint64_t)((double)milliseconds * 1e6);
}

static void free_recording(void *recording) {
    timed_graph *timed = recording;
    CHECK(cudaGraphExecDestroy(timed->graph));
    CHECK(cudaEventDestroy(timed->start));
    CHECK(cudaEventDestroy(timed->end));
    free(timed);
}

bool gm_open_gpu(gm_processor *processor) {
    int count = 0;
    if (cudaGetDeviceCount(&count) != cudaSuccess || count == 0)
        return false;
    struct cudaDeviceProp properties;
    CHECK(cudaGetDeviceProperties(&properties, 0));
    gm_benchmarks_describe("gpu", properties.name);
    cudaStream_t stream = NULL;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    *processor = (gm_processor){"gpu",    GM_DEVICE_CUDA, stream, allocate_pinned, free_pinned, fill, copy,
                                wait_for, record,         play,   free_recording};
    return true;
}

#else

bool gm_open_gpu(gm_processor *processor) {
    (void)processor;
    return false;
}

#endif
