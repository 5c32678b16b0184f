/* The CPU as a processor for the decode benchmark. Its work is done as soon as it is given. */
#include "support/support.h"
#include "timed/processor.h"
#include "timed/shim.h"
#include "vector/vector.h"

#include <stdlib.h>
#include <string.h>

typedef struct recorded_call {
    gm_work *work;
    void *argument;
    uint64_t clock; /* while it runs, less the time now */
    bool is_running;
} recorded_call;

static void *allocate_pinned(size_t bytes) {
    return GM_ZEROED(char, bytes);
}

static void fill(void *memory, size_t bytes, void *stream) {
    (void)stream;
    memset(memory, 0xFF, bytes);
}

static void copy(void *to, const void *from, size_t bytes, void *stream) {
    (void)stream;
    memcpy(to, from, bytes);
}

static void wait_for(void *stream) {
    (void)stream;
}

static void *record(gm_work *work, void *argument, void *stream) {
    (void)stream;
    recorded_call *call = GM_ZEROED(recorded_call, 1);
    *call = (recorded_call){.work = work, .argument = argument};
    return call;
}

static void mark(void *recording, void *stream) {
    (void)stream;
    recorded_call *call = recording;
    call->is_running = !call->is_running;
    call->clock += call->is_running ? -gm_now_ns() : gm_now_ns();
}

static uint64_t play(void *recording, void *stream) {
    (void)stream;
    recorded_call *call = recording;
    call->clock = 0;
    call->work(call->argument, call);
    return call->clock;
}

bool gm_open_cpu(gm_processor *processor) {
    gm_benchmarks_describe("vector_variant", gm_vector_best()->name);
    *processor = (gm_processor){.name = "cpu",
                                .device = GM_DEVICE_CPU,
                                .allocate_pinned = allocate_pinned,
                                .free_pinned = free,
                                .fill = fill,
                                .copy = copy,
                                .wait = wait_for,
                                .record = record,
                                .mark = mark,
                                .play = play,
                                .free_recording = free};
    return true;
}
