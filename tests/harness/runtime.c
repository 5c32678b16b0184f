/* The mock CUDA runtime: two devices, and as strict as it can cheaply be.
 *
 * Work waits in its stream until something synchronises, so a missing wait reads stale data. Device memory
 * starts as garbage and is poisoned except while work runs, so the host can't touch it. During a capture,
 * allocating or synchronising is an error. A kernel may not be given pageable memory. Every kernel takes a
 * gm_call, and one a gm_slot too. */
#include "cuda_runtime_api.h"

#include "cuda/launch.h"
#include "sequence/call.h"

#include <sanitizer/asan_interface.h>
#include <stdlib.h>
#include <string.h>

enum { DEVICES = 2, MAX_BLOCKS = 256, MAX_STREAMS = 16, MAX_GRID_YZ = 65535 };

/* A launch where `kernel` is set; otherwise a copy, or a fill where there is no source. */
typedef struct work {
    const void *kernel;
    gm_call call;
    dim3 grid;
    unsigned threads;
    void *to, *staged;
    const void *from;
    size_t bytes;
    int value;
} work;

typedef struct mock_queue {
    work *items;
    size_t count;
} mock_queue;

typedef struct mock_stream {
    mock_queue pending, *capture;
    int device;
    bool in_use;
} mock_stream;

typedef struct block {
    char *memory;
    size_t bytes;
    bool on_device;
} block;

static block blocks[MAX_BLOCKS];
static mock_stream streams[MAX_STREAMS]; /* the first ones are the devices' default streams */
static int current_device, captures;
static cudaError_t last_error;
static unsigned calls_to_failure;

unsigned mock_fail_call(unsigned nth) {
    const unsigned left = calls_to_failure;
    calls_to_failure = nth;
    return left;
}

unsigned mock_allocation_count(void) {
    unsigned count = 0;
    for (const block *each = blocks; each < blocks + MAX_BLOCKS; each++)
        count += each->memory != NULL;
    return count;
}

static cudaError_t outcome(void) {
    if (calls_to_failure == 0 || --calls_to_failure > 0)
        return cudaSuccess;
    return last_error = cudaErrorLaunchFailure;
}

/* For the calls that a capture forbids. */
static cudaError_t blocking_outcome(void) {
    return captures > 0 ? cudaErrorStreamCaptureUnsupported : outcome();
}

static mock_stream *stream_of(cudaStream_t stream) {
    return stream ? stream : &streams[current_device];
}

static void append(mock_queue *queue, const work *items, size_t count) {
    work *grown = realloc(queue->items, (queue->count + count + 1) * sizeof *grown);
    if (!grown)
        abort();
    queue->items = grown;
    for (size_t i = 0; i < count; i++)
        grown[queue->count++] = items[i];
}

static void *stage(const void *bytes, size_t count) {
    void *staged = malloc(count + 1);
    if (!staged)
        abort();
    return memcpy(staged, bytes, count);
}

static cudaError_t enqueue(cudaStream_t stream, const work *items, size_t count) {
    mock_stream *target = stream_of(stream);
    const cudaError_t error = target->device == current_device ? outcome() : cudaErrorInvalidResourceHandle;
    if (error == cudaSuccess)
        append(target->capture ? target->capture : &target->pending, items, count);
    else if (count > 0)
        free(items->staged);
    return error;
}

static void expose_device_memory(bool exposed) {
    for (const block *each = blocks; each < blocks + MAX_BLOCKS; each++) {
        if (each->on_device && exposed)
            ASAN_UNPOISON_MEMORY_REGION(each->memory, each->bytes);
        if (each->on_device && !exposed)
            ASAN_POISON_MEMORY_REGION(each->memory, each->bytes);
    }
}

static void run_thread(const void *argument) {
    const work *item = argument;
    if (item->staged)
        ((void (*)(gm_call, gm_slot))item->kernel)(item->call, *(const gm_slot *)item->staged);
    else
        ((void (*)(gm_call))item->kernel)(item->call);
}

static void drain(mock_stream *stream) {
    if (stream->pending.count == 0)
        return;
    expose_device_memory(true);
    for (const work *item = stream->pending.items; stream->pending.count > 0;
         stream->pending.count--, item++) {
        if (item->kernel)
            fibres_run_grid(item->grid, item->threads, run_thread, item);
        else if (item->from)
            memcpy(item->to, item->from, item->bytes);
        else
            memset(item->to, item->value, item->bytes);
        free(item->staged);
    }
    expose_device_memory(false);
}

static void drain_all(void) {
    for (int i = 0; i < MAX_STREAMS; i++)
        drain(&streams[i]);
}

void mock_run_now(dim3 grid, unsigned threads, void (*body)(const void *), const void *argument) {
    drain_all();
    expose_device_memory(true);
    fibres_run_grid(grid, threads, body, argument);
    expose_device_memory(false);
}

/* ---- Devices ---- */

const char *cudaGetErrorString(cudaError_t error) {
    return error == cudaErrorMemoryAllocation ? "out of memory" : "mock failure";
}

cudaError_t cudaGetLastError(void) {
    const cudaError_t error = last_error;
    last_error = cudaSuccess;
    return error;
}

cudaError_t cudaGetDeviceCount(int *count) {
    for (*count = 0; *count < DEVICES; ++*count)
        streams[*count].device = *count;
    return outcome();
}

cudaError_t cudaGetDevice(int *device) {
    *device = current_device;
    return outcome();
}

cudaError_t cudaSetDevice(int device) {
    if (device < 0 || device >= DEVICES)
        return cudaErrorInvalidDevice;
    current_device = device;
    return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device) {
    *value = 1;
    return attribute == cudaDevAttrMultiProcessorCount && device < DEVICES ? outcome()
                                                                           : cudaErrorInvalidValue;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *count, const void *kernel, int threads,
                                                          size_t shared_bytes) {
    *count = 4;
    return kernel && threads > 0 && shared_bytes == 0 ? outcome() : cudaErrorInvalidValue;
}

cudaError_t cudaDeviceSynchronize(void) {
    drain_all();
    return captures > 0 ? cudaErrorStreamCaptureUnsupported : cudaSuccess;
}

/* ---- Memory ---- */

/* NULL for pageable memory. */
static block *block_of(const void *address) {
    for (block *each = blocks; each < blocks + MAX_BLOCKS; each++)
        if ((uintptr_t)address - (uintptr_t)each->memory < each->bytes)
            return each;
    return NULL;
}

static cudaError_t allocate(void **out, size_t bytes, bool on_device) {
    const cudaError_t error = blocking_outcome();
    if (error != cudaSuccess)
        return error;
    block *unused = blocks;
    while (unused < blocks + MAX_BLOCKS && unused->memory)
        unused++;
    if (unused == blocks + MAX_BLOCKS || bytes > 1U << 30 || posix_memalign(out, 256, bytes) != 0)
        return cudaErrorMemoryAllocation;
    *unused = (block){memset(*out, 0xA5, bytes), bytes, on_device};
    expose_device_memory(false);
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **out, size_t bytes) {
    return allocate(out, bytes, true);
}

cudaError_t cudaMallocHost(void **out, size_t bytes) {
    return allocate(out, bytes, false);
}

cudaError_t cudaFree(void *memory) {
    block *freed = block_of(memory);
    if (!freed)
        return memory ? cudaErrorInvalidValue : cudaSuccess;
    drain_all();
    free(memory);
    *freed = (block){0};
    return cudaSuccess;
}

cudaError_t cudaFreeHost(void *memory) {
    return cudaFree(memory);
}

cudaError_t cudaMemsetAsync(void *to, int value, size_t bytes, cudaStream_t stream) {
    return enqueue(stream, &(work){.to = to, .bytes = bytes, .value = value}, 1);
}

/* A pageable source is staged at once, and can't be captured. */
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,
                            cudaStream_t stream) {
    work copy = {.to = to, .from = from, .bytes = bytes};
    if (!block_of(from) && stream_of(stream)->capture)
        return cudaErrorStreamCaptureUnsupported;
    if (kind != cudaMemcpyDefault)
        return cudaErrorInvalidValue;
    if (!block_of(from))
        copy.from = copy.staged = stage(from, bytes);
    return enqueue(stream, &copy, 1);
}

/* A pageable address would work here, and end the process's use of a real GPU. */
static bool is_reachable(const work *launch) {
    const gm_call *call = &launch->call;
    const gm_slot *content = launch->staged;
    const gm_terms *terms = content && content->sequence.terms.grammar ? &content->sequence.terms : NULL;
    const void *const addresses[] = {call->view.slots,
                                     call->view.vocab.tokens.offsets,
                                     call->rows.slots,
                                     call->rows.draft_tokens,
                                     call->rows.first_child,
                                     call->rows.next_sibling,
                                     call->logits.data,
                                     call->logits.token_map,
                                     call->bitmask.words,
                                     call->input,
                                     call->output,
                                     call->tokens,
                                     call->seeds,
                                     call->text,
                                     call->destination,
                                     terms ? terms->table.automaton.states : NULL};
    bool reachable = true;
    for (size_t i = 0; i < sizeof addresses / sizeof *addresses; i++)
        reachable &= !addresses[i] || block_of(addresses[i]);
    return reachable;
}

cudaError_t cudaLaunchKernel(const void *kernel, dim3 grid, dim3 threads, void **arguments,
                             size_t shared_bytes, cudaStream_t stream) {
    if (grid.x == 0 || grid.x > INT32_MAX || grid.y == 0 || grid.y > MAX_GRID_YZ || grid.z == 0 ||
        grid.z > MAX_GRID_YZ || threads.x == 0 || threads.y != 1 || threads.z != 1 || shared_bytes != 0)
        return cudaErrorInvalidConfiguration;
    work launch = {
        .kernel = kernel, .call = *(const gm_call *)arguments[0], .grid = grid, .threads = threads.x};
    if (kernel == gm_kernel_address(GM_KERNEL_PUT))
        launch.staged = stage(arguments[1], sizeof(gm_slot));
    if (is_reachable(&launch))
        return enqueue(stream, &launch, 1);
    free(launch.staged);
    return cudaErrorIllegalAddress;
}

/* ---- Streams and graphs ---- */

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *out, unsigned flags) {
    const cudaError_t error = flags == cudaStreamNonBlocking ? outcome() : cudaErrorInvalidValue;
    for (int i = DEVICES; i < MAX_STREAMS && error == cudaSuccess; i++) {
        if (streams[i].in_use)
            continue;
        *out = &streams[i];
        streams[i].in_use = true;
        streams[i].device = current_device;
        return cudaSuccess;
    }
    return error == cudaSuccess ? cudaErrorMemoryAllocation : error;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    drain(stream);
    stream->in_use = false;
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    drain(stream_of(stream));
    return blocking_outcome();
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, enum cudaStreamCaptureStatus *status) {
    *status = stream_of(stream)->capture ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
    return outcome();
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode) {
    if (!stream || stream->capture || mode != cudaStreamCaptureModeGlobal)
        return cudaErrorStreamCaptureUnsupported;
    stream->capture = calloc(1, sizeof *stream->capture);
    captures++;
    return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *out) {
    *out = stream->capture;
    stream->capture = NULL;
    captures--;
    return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *out, cudaGraph_t graph, unsigned long long flags) {
    *out = flags == 0 ? calloc(1, sizeof **out) : NULL;
    if (!*out)
        return cudaErrorInvalidValue;
    append(*out, graph->items, graph->count);
    return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream) {
    return enqueue(stream, graph->items, graph->count);
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
    free(graph->items);
    free(graph);
    return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph) {
    return cudaGraphDestroy(graph);
}
