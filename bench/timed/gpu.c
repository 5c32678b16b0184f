/* The first CUDA device as a processor for the decode benchmark. Work is replayed from a graph, and timed by
 * events on the device. */
#include "timed/processor.h"

#ifdef GM_WITH_CUDA
#include "support/support.h"
#include "timed/kernels.h"
#include "timed/shim.h"

#include <cuda_runtime_api.h>
#include <stdlib.h>

#define CHECK(call) check(call, #call)

typedef struct timed_graph {
    cudaGraphExec_t graph;
    cudaEvent_t *marks;
    size_t mark_count;
} timed_graph;

static cudaStream_t side_stream;
static cudaEvent_t forked, joined;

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

static void *record(gm_work *work, void *argument, void *stream) {
    timed_graph *timed = GM_ZEROED(timed_graph, 1);
    cudaGraph_t graph = NULL;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    work(argument, timed);
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiateWithFlags(&timed->graph, graph, 0));
    CHECK(cudaGraphDestroy(graph));
    return timed;
}

/* The events are nodes of the graph, so the time that the host takes to launch it is left out. */
static void mark(void *recording, void *stream) {
    timed_graph *timed = recording;
    cudaEvent_t *marks = realloc(timed->marks, (timed->mark_count + 1) * sizeof(cudaEvent_t));
    if (!marks)
        gm_die("out of memory");
    timed->marks = marks;
    CHECK(cudaEventCreate(&marks[timed->mark_count]));
    CHECK(cudaEventRecordWithFlags(marks[timed->mark_count++], stream, cudaEventRecordExternal));
}

static uint64_t play(void *recording, void *stream) {
    const timed_graph *timed = recording;
    CHECK(cudaGraphLaunch(timed->graph, stream));
    wait_for(stream);
    double total = 0;
    for (size_t i = 0; i < timed->mark_count; i += 2) {
        float milliseconds = 0;
        CHECK(cudaEventElapsedTime(&milliseconds, timed->marks[i], timed->marks[i + 1]));
        total += milliseconds;
    }
    return (uint64_t)(total * 1e6);
}

static void free_recording(void *recording) {
    timed_graph *timed = recording;
    CHECK(cudaGraphExecDestroy(timed->graph));
    for (size_t i = 0; i < timed->mark_count; i++)
        CHECK(cudaEventDestroy(timed->marks[i]));
    free(timed->marks);
    free(timed);
}

static void *fork_stream(void *stream) {
    CHECK(cudaEventRecord(forked, stream));
    CHECK(cudaStreamWaitEvent(side_stream, forked, 0));
    return side_stream;
}

static void join_stream(void *stream) {
    CHECK(cudaEventRecord(joined, side_stream));
    CHECK(cudaStreamWaitEvent(stream, joined, 0));
}

static void launch(gm_bench_kernel kernel, dim3 grid, gm_bench_job job, void *stream) {
    CHECK(cudaLaunchKernel(gm_bench_kernel_address(kernel), grid, (dim3){GM_BENCH_THREADS, 1, 1},
                           (void *[]){&job}, 0, stream));
}

static uint32_t divide_up(size_t count, uint32_t size) {
    return (uint32_t)((count + size - 1) / size);
}

static void run_empty_kernel(void *stream) {
    launch(GM_BENCH_EMPTY, (dim3){1, 1, 1}, (gm_bench_job){0}, stream);
}

static void sweep(void *memory, size_t bytes, void *stream) {
    const gm_bench_job job = {.vectors = memory, .vector_count = (uint32_t)(bytes / 16)};
    launch(GM_BENCH_SWEEP,
           (dim3){divide_up(job.vector_count, GM_BENCH_THREADS * GM_BENCH_SWEEP_VECTORS), 1, 1}, job, stream);
}

/* A thread takes as few vectors as keep the grid near 1,024 blocks, and at most four. */
static void apply_as_usual(const gm_bitmask *bitmask, const gm_logits *logits, void *stream) {
    const gm_bench_job job = {logits->data, bitmask->words, logits->width / 8, bitmask->word_count};
    const uint32_t share =
        divide_up(job.vector_count, GM_BENCH_THREADS * divide_up(1024, bitmask->row_count));
    const unsigned doublings = (share > 1) + (share > 2);
    launch(GM_BENCH_APPLY_1 + doublings,
           (dim3){divide_up(job.vector_count, GM_BENCH_THREADS << doublings), bitmask->row_count, 1}, job,
           stream);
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
    CHECK(cudaStreamCreateWithFlags(&side_stream, cudaStreamNonBlocking));
    CHECK(cudaEventCreateWithFlags(&forked, cudaEventDisableTiming));
    CHECK(cudaEventCreateWithFlags(&joined, cudaEventDisableTiming));
    /* Asking about a kernel loads it, which had better not happen in a capture. */
    for (gm_bench_kernel kernel = 0; kernel < GM_BENCH_KERNELS; kernel++)
        CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&count, gm_bench_kernel_address(kernel),
                                                            GM_BENCH_THREADS, 0));
    *processor = (gm_processor){.name = "gpu",
                                .device = GM_DEVICE_CUDA,
                                .stream = stream,
                                .allocate_pinned = allocate_pinned,
                                .free_pinned = free_pinned,
                                .fill = fill,
                                .copy = copy,
                                .wait = wait_for,
                                .record = record,
                                .mark = mark,
                                .play = play,
                                .free_recording = free_recording,
                                .fork = fork_stream,
                                .join = join_stream,
                                .run_empty_kernel = run_empty_kernel,
                                .sweep = sweep,
                                .apply_as_usual = apply_as_usual};
    return true;
}

#else

bool gm_open_gpu(gm_processor *processor) {
    (void)processor;
    return false;
}

#endif
