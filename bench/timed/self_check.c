/* What the self-check adds to gm_batch_create on a GPU, by the wall clock. */
#include "batch/self_check.h"
#include "support/support.h"
#include "timed/shim.h"
#include "timed/suites.h"

static void measure(gm_timer *timer, const void *argument) {
    (void)argument;
    gm_error error;
    gm_insist(gm_check_device(0, &error), &error); /* the first also loads the kernels */
    while (gm_timer_continue(timer, 1)) {
        const uint64_t start = gm_now_ns();
        gm_insist(gm_check_device(0, &error), &error);
        gm_timer_record(timer, gm_now_ns() - start);
    }
}

void gm_add_self_check_benchmark(void) {
    gm_benchmarks_add("self_check/gpu", measure, NULL);
}
