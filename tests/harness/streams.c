/* The mock CUDA runtime's streams, events and graphs.
 *
 * Work waits in its stream until something needs it, so a missing wait reads stale data. Before a stream runs
 * anything, the streams that it will wait for run first, so a branch that forgets to wait for its origin runs
 * too early. A capture is put in order by the same rule when it ends. */
#include "mock.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_STREAMS = 16, MAX_GRID_YZ = 65535 };

/* The work of a queue up to a position. Positions count from the queue's first item ever. */
typedef struct mark {
    struct mock_queue *queue;
    size_t position;
} mark;

/* A wait or a launch where those are set; otherwise a copy, or a fill where there is no source. */
typedef struct work {
    mark awaited;
    mock_launch launch;
    void *to, *staged;
    const void *from;
    size_t bytes;
    int value;
} work;

typedef struct mock_queue {
    work *items;
    size_t first, done, end; /* positions: of items[0], of the next item to run, and past the last */
} mock_queue;

typedef struct mock_stream {
    mock_queue pending, captured;
    struct mock_stream *origin; /* where the capture that it takes part in began */
    int device;
    bool in_use;
} mock_stream;

typedef struct mock_event {
    mark recorded;
    mock_stream *origin; /* set if it was recorded in a capture */
    int device;
} mock_event;

/* The first ones are the devices' default streams. */
static mock_stream streams[MAX_STREAMS] = {[1] = {.device = 1}};

static mock_stream *stream_of(cudaStream_t stream) {
    return stream ? stream : &streams[mock_current_device()];
}

static mock_queue *queue_of(mock_stream *stream) {
    return stream->origin ? &stream->captured : &stream->pending;
}

static void *stage(const void *bytes, size_t count) {
    void *staged = malloc(count + 1);
    if (!staged)
        abort();
    return memcpy(staged, bytes, count);
}

void mock_keep_parameters(mock_launch *launch, const void *parameters, size_t bytes) {
    launch->parameters = stage(parameters, bytes);
    launch->parameter_bytes = bytes;
}

/* ---- Queues ---- */

static work *item_at(const mock_queue *queue, size_t position) {
    return &queue->items[position - queue->first];
}

/* The queue gets its own copy of a launch's parameters. */
static void append(mock_queue *queue, work item) {
    work *grown = realloc(queue->items, (queue->end - queue->first + 1) * sizeof *grown);
    if (!grown)
        abort();
    queue->items = grown;
    if (item.launch.kernel)
        mock_keep_parameters(&item.launch, item.launch.parameters, item.launch.parameter_bytes);
    *item_at(queue, queue->end++) = item;
}

static void append_all(mock_queue *queue, const mock_queue *source) {
    for (size_t position = source->done; position < source->end; position++)
        append(queue, *item_at(source, position));
}

static void pop(mock_queue *queue) {
    const work *item = item_at(queue, queue->done++);
    free(item->staged);
    free(item->launch.parameters);
    if (queue->done == queue->end) {
        free(queue->items);
        *queue = (mock_queue){NULL, queue->end, queue->end, queue->end};
    }
}

static void run(const work *item) {
    mock_expose_device_memory(true);
    if (item->launch.kernel)
        mock_execute(&item->launch);
    else if (item->from)
        memcpy(item->to, item->from, item->bytes);
    else
        memset(item->to, item->value, item->bytes);
    mock_expose_device_memory(false);
}

/* Runs the work up to a mark, or given a graph, moves it there. */
static void drain(mark until, mock_queue *graph) {
    mock_queue *queue = until.queue;
    if (!queue)
        return;
    for (size_t position = queue->done; position < until.position; position++)
        drain(item_at(queue, position)->awaited, graph);
    for (; queue->done < until.position; pop(queue)) {
        const work *item = item_at(queue, queue->done);
        if (!item->awaited.queue && graph)
            append(graph, *item);
        else if (!item->awaited.queue)
            run(item);
    }
}

static mark end_of(mock_queue *queue) {
    return (mark){queue, queue->end};
}

void mock_drain_all(void) {
    for (int i = 0; i < MAX_STREAMS; i++)
        drain(end_of(&streams[i].pending), NULL);
}

static cudaError_t accepts_work(const mock_stream *stream) {
    return stream->device == mock_current_device() ? mock_outcome() : cudaErrorInvalidResourceHandle;
}

static cudaError_t enqueue(cudaStream_t stream, work item) {
    const cudaError_t error = accepts_work(stream_of(stream));
    if (error == cudaSuccess)
        append(queue_of(stream_of(stream)), item);
    else
        free(item.staged);
    return error;
}

/* ---- Work ---- */

cudaError_t cudaMemsetAsync(void *to, int value, size_t bytes, cudaStream_t stream) {
    return enqueue(stream, (work){.to = to, .bytes = bytes, .value = value});
}

/* A pageable source is staged at once, and can't be captured. */
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,
                            cudaStream_t stream) {
    work copy = {.to = to, .from = from, .bytes = bytes};
    if (!mock_block_of(from) && stream_of(stream)->origin)
        return cudaErrorStreamCaptureUnsupported;
    if (kind != cudaMemcpyDefault)
        return cudaErrorInvalidValue;
    if (!mock_block_of(from))
        copy.from = copy.staged = stage(from, bytes);
    return enqueue(stream, copy);
}

cudaError_t cudaLaunchKernel(const void *kernel, dim3 grid, dim3 threads, void **arguments,
                             size_t shared_bytes, cudaStream_t stream) {
    if (grid.x == 0 || grid.x > INT32_MAX || grid.y == 0 || grid.y > MAX_GRID_YZ || grid.z == 0 ||
        grid.z > MAX_GRID_YZ || threads.x == 0 || threads.y != 1 || threads.z != 1 || shared_bytes != 0)
        return cudaErrorInvalidConfiguration;
    mock_launch launch = {.kernel = kernel, .grid = grid, .threads = threads.x};
    cudaError_t error = mock_bind(&launch, arguments);
    if (error == cudaSuccess)
        error = enqueue(stream, (work){.launch = launch});
    free(launch.parameters);
    return error;
}

/* ---- Streams ---- */

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *out, unsigned flags) {
    const cudaError_t error = flags == cudaStreamNonBlocking ? mock_outcome() : cudaErrorInvalidValue;
    for (int i = MOCK_DEVICES; i < MAX_STREAMS && error == cudaSuccess; i++) {
        if (streams[i].in_use)
            continue;
        *out = &streams[i];
        streams[i].in_use = true;
        streams[i].device = mock_current_device();
        return cudaSuccess;
    }
    return error == cudaSuccess ? cudaErrorMemoryAllocation : error;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    drain(end_of(&stream->pending), NULL);
    stream->in_use = false;
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    drain(end_of(&stream_of(stream)->pending), NULL);
    return mock_blocking_outcome();
}

/* ---- Events ---- */

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *out, unsigned flags) {
    const cudaError_t error = flags == cudaEventDisableTiming ? mock_outcome() : cudaErrorInvalidValue;
    if (error == cudaSuccess)
        *out = stage(&(mock_event){.device = mock_current_device()}, sizeof **out);
    return error;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    free(event);
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    mock_stream *source = stream_of(stream);
    const cudaError_t error =
        event->device == source->device ? mock_outcome() : cudaErrorInvalidResourceHandle;
    if (error == cudaSuccess)
        *event = (mock_event){end_of(queue_of(source)), source->origin, event->device};
    return error;
}

/* Asking runs nothing: an event is ready only once something has waited for it. */
cudaError_t cudaEventQuery(cudaEvent_t event) {
    const mark *recorded = &event->recorded;
    const cudaError_t error = event->origin ? cudaErrorCapturedEvent : mock_blocking_outcome();
    const bool is_ready = !recorded->queue || recorded->queue->done >= recorded->position;
    return error == cudaSuccess && !is_ready ? cudaErrorNotReady : error;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    if (event->origin)
        return cudaErrorCapturedEvent;
    drain(event->recorded, NULL);
    return mock_blocking_outcome();
}

/* Waiting for a captured event draws the stream into that capture. */
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
    mock_stream *target = stream_of(stream);
    const cudaError_t error = flags == 0 ? mock_outcome() : cudaErrorInvalidValue;
    if (error != cudaSuccess || !event->recorded.queue)
        return error;
    if (event->origin && event->recorded.position < event->recorded.queue->done)
        return cudaErrorInvalidValue; /* its capture has ended */
    if (event->origin && !stream)
        return cudaErrorStreamCaptureUnsupported;
    if (target->origin && target->origin != event->origin)
        return event->origin ? cudaErrorStreamCaptureMerge : cudaErrorStreamCaptureIsolation;
    target->origin = event->origin;
    append(queue_of(target), (work){.awaited = event->recorded});
    return cudaSuccess;
}

/* ---- Graphs ---- */

bool mock_is_capturing(void) {
    bool found = false;
    for (int i = 0; i < MAX_STREAMS; i++)
        found |= streams[i].origin != NULL;
    return found;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, enum cudaStreamCaptureStatus *status) {
    *status = stream_of(stream)->origin ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
    return mock_outcome();
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode) {
    if (!stream || stream->origin || mode != cudaStreamCaptureModeGlobal)
        return cudaErrorStreamCaptureUnsupported;
    stream->origin = stream;
    return cudaSuccess;
}

/* Takes a stream out of its capture, and returns whether the graph got all of its work. */
static bool leave_capture(mock_stream *stream) {
    mock_queue *queue = &stream->captured;
    bool is_joined = true;
    for (; queue->done < queue->end; pop(queue))
        is_joined &= item_at(queue, queue->done)->awaited.queue != NULL;
    /* Skipping a position leaves this capture's events behind. */
    queue->first = queue->done = ++queue->end;
    stream->origin = NULL;
    return is_joined;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *out) {
    if (!stream || stream->origin != stream)
        return cudaErrorStreamCaptureUnmatched;
    *out = stage(&(mock_queue){0}, sizeof **out);
    drain(end_of(&stream->captured), *out);
    bool is_joined = true;
    for (int i = 0; i < MAX_STREAMS; i++)
        if (streams[i].origin == stream)
            is_joined &= leave_capture(&streams[i]);
    if (is_joined)
        return cudaSuccess;
    cudaGraphDestroy(*out);
    *out = NULL;
    return cudaErrorStreamCaptureUnjoined;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *out, cudaGraph_t graph, unsigned long long flags) {
    if (flags != 0)
        return cudaErrorInvalidValue;
    *out = stage(&(mock_queue){0}, sizeof **out);
    append_all(*out, graph);
    return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream) {
    const cudaError_t error = accepts_work(stream_of(stream));
    if (error == cudaSuccess)
        append_all(queue_of(stream_of(stream)), graph);
    return error;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
    while (graph->done < graph->end)
        pop(graph);
    free(graph);
    return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph) {
    return cudaGraphDestroy(graph);
}
