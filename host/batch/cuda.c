/* The CUDA backend: every runtime call that the library makes. It never uses the default stream of its own
 * accord, and leaves the caller's current device as it found it. */
#include "batch/batch.h"

#include "base/context.h"

#ifdef GM_WITH_CUDA

#include "cuda/launch.h"

#include <cuda_runtime_api.h>
#include <stdlib.h>
#include <string.h>

enum { STAGES = 2, MOST_STAGE_BYTES = 4 << 20 };

typedef struct cuda_state {
    int ordinal;
    uint32_t resident_blocks[GM_KERNELS]; /* how many blocks of a tiled kernel the device runs at once */
    /* Uploads fill pinned stages in turn, since a copy from pageable memory may wait for the stream. */
    char *stages;
    size_t stage_bytes, filled;
    unsigned stage;
    cudaEvent_t copied[STAGES]; /* after the last copy from each */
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

static cudaError_t set_up(gm_batch *batch, cuda_state *state) {
    cudaStream_t stream = NULL;
    cudaError_t result = cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    batch->own_stream = stream;
    if (result == cudaSuccess)
        result = cudaMallocHost((void **)&state->stages, STAGES * state->stage_bytes);
    for (unsigned stage = 0; stage < STAGES && result == cudaSuccess; stage++)
        result = cudaEventCreateWithFlags(&state->copied[stage], cudaEventDisableTiming);
    int multiprocessors = 0;
    if (result == cudaSuccess)
        result = cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, state->ordinal);
    for (gm_kernel kernel = GM_KERNEL_APPLY_FP32; kernel < GM_KERNELS && result == cudaSuccess; kernel++) {
        int blocks = 0;
        result = cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, gm_kernel_address(kernel),
                                                               GM_BLOCK_THREADS, 0);
        state->resident_blocks[kernel] = (uint32_t)(multiprocessors * blocks);
    }
    return result;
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
    state->stage_bytes = options->arena_bytes < MOST_STAGE_BYTES ? options->arena_bytes : MOST_STAGE_BYTES;
    int previous = 0;
    result = enter(state, &previous);
    if (result == cudaSuccess)
        result = set_up(batch, state);
    leave(state, previous);
    if (result == cudaErrorNoKernelImageForDevice || result == cudaErrorUnsupportedPtxVersion ||
        result == cudaErrorDevicesUnavailable)
        return report_unusable(result, error);
    return report(result, "loading the kernels", error);
}

/* Freeing the batch's memory has waited for the device. */
static void close_device(gm_batch *batch) {
    cuda_state *state = batch->state;
    if (!state)
        return;
    for (unsigned stage = 0; stage < STAGES && state->copied[stage]; stage++)
        (void)cudaEventDestroy(state->copied[stage]);
    (void)cudaFreeHost(state->stages);
    if (batch->own_stream)
        (void)cudaStreamDestroy(batch->own_stream);
    free(state);
}

static gm_status allocate(gm_batch *batch, size_t bytes, size_t scratch_bytes, const void *content,
                          void **out, gm_error *error) {
    (void)scratch_bytes;
    const cuda_state *state = batch->state;
    int previous = 0;
    cudaError_t result = enter(state, &previous);
    if (result == cudaSuccess)
        result = cudaMalloc(out, bytes);
    if (result == cudaSuccess)
        result = content ? cudaMemcpyAsync(*out, content, bytes, cudaMemcpyDefault, batch->own_stream)
                         : cudaMemsetAsync(*out, 0, bytes, batch->own_stream);
    if (result == cudaSuccess)
        result = cudaStreamSynchronize(batch->own_stream);
    leave(state, previous);
    return report(result, "allocating device memory", error);
}

static void deallocate(gm_batch *batch, void *memory) {
    int previous = 0;
    const cudaError_t result = enter(batch->state, &previous);
    (void)cudaDeviceSynchronize();
    (void)cudaFree(memory);
    if (result != cudaSuccess)
        (void)cudaGetLastError();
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

static gm_status copy(gm_batch *batch, void *to, const void *from, size_t bytes, void *stream,
                      gm_error *error) {
    int previous = 0;
    cudaError_t result = enter(batch->state, &previous);
    if (result == cudaSuccess)
        result = refuse_capture(stream);
    if (result == cudaSuccess && bytes > 0)
        result = cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream);
    if (result == cudaSuccess)
        result = cudaStreamSynchronize(stream);
    leave(batch->state, previous);
    return report(result, "copying", error);
}

/* Copies as much as the current stage holds. It waits only where the stage's last turn is not yet over. */
static cudaError_t upload_piece(cuda_state *state, char *to, const char *from, size_t *bytes, void *stream) {
    cudaError_t result = cudaSuccess;
    if (state->filled == 0)
        result = cudaEventSynchronize(state->copied[state->stage]);
    if (result != cudaSuccess)
        return result;
    char *staged = state->stages + state->stage * state->stage_bytes + state->filled;
    if (*bytes > state->stage_bytes - state->filled)
        *bytes = state->stage_bytes - state->filled;
    result = cudaMemcpyAsync(to, memcpy(staged, from, *bytes), *bytes, cudaMemcpyDefault, stream);
    if (result == cudaSuccess)
        result = cudaEventRecord(state->copied[state->stage], stream);
    state->filled = (state->filled + *bytes) % state->stage_bytes;
    state->stage = (state->stage + (state->filled == 0)) % STAGES;
    return result;
}

static gm_status upload(gm_batch *batch, void *to, const void *from, size_t bytes, void *stream,
                        gm_error *error) {
    int previous = 0;
    cudaError_t result = enter(batch->state, &previous);
    if (result == cudaSuccess)
        result = refuse_capture(stream);
    for (size_t done = 0, piece = 0; done < bytes && result == cudaSuccess; done += piece) {
        piece = bytes - done;
        result = upload_piece(batch->state, (char *)to + done, (const char *)from + done, &piece, stream);
    }
    leave(batch->state, previous);
    return report(result, "uploading", error);
}

static uint32_t divide_up(uint32_t total, uint32_t part) {
    return (total + part - 1) / part;
}

/* Whether the rows are whole 16-byte vectors, whose tokens start on a byte of their ready masks. */
static bool is_aligned(const gm_call *call) {
    const gm_logits *logits = &call->logits;
    return call->operation == GM_APPLY && !logits->token_map && (uintptr_t)logits->data % 16 == 0 &&
           (logits->row_stride | logits->width | logits->first_token) % 8 == 0 &&
           logits->first_token + logits->width <= call->pool.word_count * 32;
}

static gm_kernel kernel_for_logits(const gm_call *call) {
    if (call->operation == GM_SAMPLE)
        return GM_KERNEL_SAMPLE;
    return is_aligned(call) ? GM_KERNEL_APPLY_FP32 + call->logits.type : GM_KERNEL_APPLY_GENERAL;
}

/* Splits each row into equal tiles, as many as the device can run at once. */
static cudaError_t launch_tiles(const cuda_state *state, gm_call *call, dim3 grid, void *stream) {
    const gm_kernel kernel = kernel_for_logits(call);
    const uint32_t fitting = state->resident_blocks[kernel] / (grid.x * grid.y);
    const uint32_t share = divide_up(call->logits.width, fitting > 0 ? fitting : 1);
    call->tile_tokens = divide_up(share, GM_MIN_TILE_TOKENS) * GM_MIN_TILE_TOKENS;
    grid.z = divide_up(call->logits.width, call->tile_tokens);
    return launch(kernel, grid, GM_BLOCK_THREADS, call, stream);
}

static cudaError_t launch_whole_step(const cuda_state *state, gm_call *call, void *stream) {
    const uint32_t fitting = call->pool.row_count / call->rows.node_count;
    cudaError_t result = cudaSuccess;
    for (uint32_t first = 0; first < call->rows.count && result == cudaSuccess; first += fitting) {
        const uint32_t left = call->rows.count - first;
        const dim3 grid = {left < fitting ? left : fitting, call->rows.node_count, 1};
        call->pool.first_sequence = first;
        result = launch(GM_KERNEL_PREPARE, grid, GM_BLOCK_THREADS, call, stream);
        if (result == cudaSuccess)
            result = launch_tiles(state, call, grid, stream);
    }
    return result;
}

static cudaError_t launch_call(const cuda_state *state, gm_call call, void *stream) {
    const dim3 sequences = {call.rows.count, 1, 1};
    const dim3 rows = {call.rows.count, call.rows.node_count, 1};
    switch (call.operation) {
    case GM_PREPARE:
    case GM_FILL_BITMASK:
        return launch(GM_KERNEL_PREPARE, rows, GM_BLOCK_THREADS, &call, stream);
    case GM_APPLY:
    case GM_APPLY_BITMASK:
    case GM_SAMPLE:
        return call.is_whole_step ? launch_whole_step(state, &call, stream)
                                  : launch_tiles(state, &call, rows, stream);
    case GM_PUT:
        return launch(GM_KERNEL_PUT, (dim3){1, 1, 1}, GM_BLOCK_THREADS, &call, stream);
    case GM_FORK: {
        const cudaError_t result = launch(GM_KERNEL_FORK_GATHER, sequences, GM_BLOCK_THREADS, &call, stream);
        return result == cudaSuccess
                   ? launch(GM_KERNEL_FORK_SCATTER, sequences, GM_BLOCK_THREADS, &call, stream)
                   : result;
    }
    default:
        return launch(gm_is_update(call.operation) ? GM_KERNEL_UPDATE : GM_KERNEL_LOOKAHEAD, sequences,
                      GM_WARP_THREADS, &call, stream);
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

const gm_backend gm_cuda_backend = {open_device, close_device, allocate, deallocate,
                                    copy,        upload,       run,      false};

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
