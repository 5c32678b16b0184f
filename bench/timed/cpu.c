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
    *call = (recorded_call){work, argument};
    return call;
}

static uint64_t play(void *recording, void *stream) {
    (void)stream;
    const recorded_call *call = recording;
    const uint64_t start = gm_now_ns();
    call->work(call->argument);
    return gm_now_ns() - start;
}

bool gm_open_cpu(gm_processor *processor) {
    gm_benchmarks_describe("vector_variant", gm_vector_best()->name);
    *processor = (gm_processor){"cpu",  GM_DEVICE_CPU, NULL, allocate_pinned, free, fill, copy, wait_for,
                                record, play,          free};
    return true;
}
