/* The CUDA backend: every runtime call that the library makes. It never uses the default stream of its own
 * accord, and leaves the caller's current device as it found it. */
#include "batch/batch.h"

#include "base/context.h"

#ifdef GM_WITH_CUDA

#include "cuda/launch.h"

#include <cuda_runtime_api.h>
#include <stdlib.h>

typedef struct cuda_state {
    int ordinal;
    uint32_t resident_blocks[GM_KERNELS]; /* how many blocks of a tiled kernel the device runs at once */
    cudaStream_t setup;                   /* fills new allocations */
} cuda_state;

static gm_status report(cudaError_t result, const char *doing, gm_error *error) {
    if (result == cudaSuccess)
        return GM_OK;
    (void)cudaGetLastError(); /* or a caller who shares our runtime would meet it again */
    if (result == cudaErrorStreamCaptureUnsupported)
        return gm_set_error(error, GM_ERROR_ARGUMENT, "this call can't be made while a graph is captured");
    return gm_set_error(error, result == cudaErrorMemoryAllocation ? GM_ERROR_MEMORY : GM_ERROR_CUDA,
                        "CUDA failed while %s: %s", doing, cudaGetErrorString(result));
}

/* Makes the batch's device current. `previous` is what to give `leave`, whatever the result. */
static cudaError_t enter(const cuda_state *state, int *previous) {
    const cudaError_t result = cudaGetDevice(previous);
    if (result != cudaSuccess)
        *previous = state->ordinal;
    return *previous == state->ordinal ? result : cudaSetDevice(state->ordinal);
}

static void leave(const cuda_state *state, int previous) {
    if (previous != state->ordinal)
        (void)cudaSetDevice(previous);
}

static cudaError_t launch(gm_kernel kernel, dim3 grid, unsigned threads, gm_call *call, void *stream) {
    void *arguments[] = {call, (void *)call->content};
    return cudaLaunchKernel(gm_kernel_address(kernel), grid, (dim3){threads, 1, 1}, arguments, 0, stream);
}

/* A kernel's first launch may load it and enlarge the threads' stacks, and either can synchronise. So each
   runs once here, with nothing to do. */
static cudaError_t prepare(cuda_state *state) {
    const gm_slot empty = {0};
    cudaError_t result = cudaStreamCreateWithFlags(&state->setup, cudaStreamNonBlocking);
    for (gm_kernel kernel = 0; kernel < GM_KERNELS && result == cudaSuccess; kernel++)
        result = launch(kernel, (dim3){1, 1, 1}, 1, &(gm_call){.content = &empty}, state->setup);
    int multiprocessors = 0;
    if (result == cudaSuccess)
        result = cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, state->ordinal);
    for (gm_kernel kernel = GM_KERNEL_MASK; kernel < GM_KERNELS && result == cudaSuccess; kernel++) {
        int blocks = 0;
        result = cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, gm_kernel_address(kernel),
                                                               GM_BLOCK_THREADS, 0);
        state->resident_blocks[kernel] = (uint32_t)(multiprocessors * blocks);
    }
    return result == cudaSuccess ? cudaStreamSynchronize(state->setup) : result;
}

static gm_status report_unusable(cudaError_t result, gm_error *error) {
    (void)cudaGetLastError();
    return gm_set_error(error, GM_ERROR_NO_DEVICE, "no usable GPU: %s", cudaGetErrorString(result));
}

static gm_status open_device(gm_batch *batch, const gm_batch_options *options, gm_error *error) {
    int count = 0;
    cudaError_t result = cudaGetDeviceCount(&count);
    if (result != cudaSuccess)
        return report_unusable(result, error);
    if (options->cuda_ordinal < 0 || options->cuda_ordinal >= count)
        return gm_set_error(error, GM_ERROR_NO_DEVICE, "there is no GPU %d: the machine has %d",
                            options->cuda_ordinal, count);
    cuda_state *state = batch->state = calloc(1, sizeof *state);
    if (!state)
        return gm_set_error(error, GM_ERROR_MEMORY, "out of memory");
    state->ordinal = options->cuda_ordinal;
    int previous = 0;
    result = enter(state, &previous);
    if (result == cudaSuccess)
        result = prepare(state);
    leave(state, previous);
    if (result == cudaErrorNoKernelImageForDevice || result == cudaErrorUnsupportedPtxVersion ||
        result == cudaErrorDevicesUnavailable)
        return report_unusable(result, error);
    return report(result, "loading the kernels", error);
}

static void close_device(gm_batch *batch) {
    cuda_state *state = batch->state;
    if (state && state->setup)
        (void)cudaStreamDestroy(state->setup);
    free(state);
}

static gm_status allocate(gm_batch *batch, size_t bytes, const void *content, void **out, gm_error *error) {
    const cuda_state *state = batch->state;
    int previous = 0;
    cudaError_t result = enter(state, &previous);
    if (result == cudaSuccess)
        result = cudaMalloc(out, bytes);
    if (result == cudaSuccess)
        result = content ? cudaMemcpyAsync(*out, content, bytes, cudaMemcpyDefault, state->setup)
                         : cudaMemsetAsync(*out, 0, bytes, state->setup);
    if (result == cudaSuccess)
        result = cudaStreamSynchronize(state->setup);
    leave(state, previous);
    return report(result, "allocating device memory", error);
}

static void deallocate(gm_batch *batch, void *memory) {
    int previous = 0;
    (void)enter(batch->state, &previous);
    (void)cudaDeviceSynchronize();
    (void)cudaFree(memory);
    leave(batch->state, previous);
}

/* For a call whose host memory, or whose part on the host, a replay would not repeat. It leaves the capture
   as it was. */
static cudaError_t refuse_capture(void *stream) {
    enum cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    const cudaError_t result = cudaStreamIsCapturing(stream, &capture);
    const bool is_captured = result == cudaSuccess && capture != cudaStreamCaptureStatusNone;
    return is_captured ? cudaErrorStreamCaptureUnsupported : result;
}

static gm_status copy(gm_batch *batch, void *to, const void *from, size_t bytes, bool wait, void *stream,
                      gm_error *error) {
    int previous = 0;
    cudaError_t result = enter(batch->state, &previous);
    if (result == cudaSuccess)
        result = refuse_capture(stream);
    if (result == cudaSuccess && bytes > 0)
        result = cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream);
    if (result == cudaSuccess && wait)
        result = cudaStreamSynchronize(stream);
    leave(batch->state, previous);
    return report(result, "copying", error);
}

static uint32_t divide_up(uint32_t total, uint32_t part) {
    return (total + part - 1) / part;
}

/* Splits each row into equal tiles: as many as the device can run at once, within a tile's limits. */
static cudaError_t launch_tiles(const cuda_state *state, gm_kernel kernel, gm_call *call, void *stream) {
    const uint32_t tokens = gm_call_token_span(call);
    const uint32_t fitting = state->resident_blocks[kernel] / (call->rows.count * call->rows.node_count);
    const uint32_t fewest = divide_up(tokens, GM_MAX_TILE_TOKENS);
    const uint32_t share = divide_up(tokens, fitting > fewest ? fitting : fewest);
    call->tile_tokens = divide_up(share, GM_MIN_TILE_TOKENS) * GM_MIN_TILE_TOKENS;
    const dim3 grid = {call->rows.count, call->rows.node_count, divide_up(tokens, call->tile_tokens)};
    return launch(kernel, grid, GM_BLOCK_THREADS, call, stream);
}

static cudaError_t launch_call(const cuda_state *state, gm_call call, void *stream) {
    const dim3 sequences = {call.rows.count, 1, 1};
    switch (call.operation) {
    case GM_MASK:
        return launch_tiles(state, GM_KERNEL_MASK, &call, stream);
    case GM_FILL_BITMASK:
        return launch_tiles(state, GM_KERNEL_FILL_BITMASK, &call, stream);
    case GM_APPLY_BITMASK:
        return launch_tiles(state, GM_KERNEL_APPLY_BITMASK, &call, stream);
    case GM_SAMPLE:
        return launch_tiles(state, GM_KERNEL_SAMPLE, &call, stream);
    case GM_PUT:
        return launch(GM_KERNEL_PUT, (dim3){1, 1, 1}, GM_BLOCK_THREADS, &call, stream);
    case GM_FORK: {
        const cudaError_t result = launch(GM_KERNEL_FORK_GATHER, sequences, GM_BLOCK_THREADS, &call, stream);
        return result == cudaSuccess
                   ? launch(GM_KERNEL_FORK_SCATTER, sequences, GM_BLOCK_THREADS, &call, stream)
                   : result;
    }
    default:
        return launch(gm_is_update(call.operation) ? GM_KERNEL_UPDATE : GM_KERNEL_LOOKAHEAD, sequences, 1,
                      &call, stream);
    }
}

static gm_status run(gm_batch *batch, const gm_call *call, void *stream, gm_error *error) {
    int previous = 0;
    cudaError_t result = enter(batch->state, &previous);
    if (result == cudaSuccess && (call->operation == GM_PUT || call->operation == GM_EVICT))
        result = refuse_capture(stream);
    if (result == cudaSuccess)
        result = launch_call(batch->state, *call, stream);
    leave(batch->state, previous);
    return report(result, "launching a kernel", error);
}

const gm_backend gm_cuda_backend = {open_device, close_device, allocate, deallocate, copy, run, false};

#else

static gm_status open_device(gm_batch *batch, const gm_batch_options *options, gm_error *error) {
    (void)batch;
    (void)options;
    return gm_set_error(error, GM_ERROR_NO_DEVICE, "no usable GPU: this build of Gramask has no CUDA");
}

static void close_device(gm_batch *batch) {
    (void)batch;
}

const gm_backend gm_cuda_backend = {.open = open_device, .close = close_device};

#endif
