/* The batch tests. The same objects are linked with the fibre harness, and with the real CUDA runtime. */
#include "rig.h"

#include <stdio.h>
#include <string.h>

enum { SKIPPED = 77 };

static const struct {
    const char *name;
    int (*run)(void);
    bool for_each_variant;
} groups[] = {{"engine_cases", run_engine_cases, false},
              {"shapes", run_shapes, true},
              {"operations", run_operations, false},
              {"sampling", run_sampling, true},
              {"requests", run_requests, false},
              {"budgets", run_budgets, false},
              {"faults", run_faults, false},
              {"device_header", run_device_header, false},
              {"eviction", run_eviction, false},
              {"replay", run_replay, false},
              {"corpus", run_corpus, false}};

/* Without a GPU the status must say so, and anything else is a failure. */
static int probe_device(void) {
    gm_vocab *vocab = NULL;
    gm_batch *batch = NULL;
    gm_status status = gm_vocab_builtin(&vocab, &rig.error);
    if (status == GM_OK)
        status = gm_batch_create(vocab, SIZED(gm_batch_options, .device = rig.device, .arena_bytes = 64),
                                 &batch, &rig.error);
    gm_batch_free(batch);
    gm_vocab_free(vocab);
    if (status == GM_OK)
        return 0;
    (void)fprintf(stderr, "%s: %s\n", status == GM_ERROR_NO_DEVICE ? "skipped" : "failed", rig.error.message);
    return status == GM_ERROR_NO_DEVICE ? SKIPPED : 1;
}

static int run_group(size_t group) {
    if (rig.device == GM_DEVICE_CUDA || !groups[group].for_each_variant)
        return groups[group].run();
    int failed = 0;
    for (gm_vector_level level = 0; level < GM_VECTOR_LEVELS; level++) {
        rig.vector = gm_vector_at(level);
        print_message("%s\n", rig.vector ? rig.vector->name : "skipped: a variant that this processor lacks");
        failed += rig.vector ? groups[group].run() : 0;
    }
    rig.vector = NULL;
    return failed;
}

int main(int count, char **arguments) {
    if (count < 2 || count > 4 || (strcmp(arguments[1], "cpu") != 0 && strcmp(arguments[1], "cuda") != 0)) {
        (void)fprintf(stderr, "usage: %s cpu|cuda [GROUP [TEST_TO_LEAVE_OUT]]\n", arguments[0]);
        return 2;
    }
    if (count == 4)
        cmocka_set_skip_filter(arguments[3]);
    rig.device = strcmp(arguments[1], "cuda") == 0 ? GM_DEVICE_CUDA : GM_DEVICE_CPU;
    /* After a failed self-check, the tests show what is wrong. */
    int failed = probe_device();
    if (failed == SKIPPED)
        return SKIPPED;
    int ran = 0;
    for (size_t group = 0; group < COUNT(groups); group++) {
        if (count >= 3 && strcmp(arguments[2], groups[group].name) != 0)
            continue;
        failed += run_group(group);
        ran++;
    }
    return failed != 0 || ran == 0;
}
