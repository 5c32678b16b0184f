/* The decode-step benchmarks: which shapes are measured, and how an operation is timed on one. An iteration
 * is one step of one batch. */
#include "support/support.h"
#include "timed/operations.h"
#include "timed/shim.h"

#include <stdio.h>
#include <stdlib.h>

static const uint32_t batches[] = {1, 8, 64, 256, 1024, 4096};
enum {
    USUAL_BATCH = 256,
    LARGEST_CACHED_BATCH = 8,
    MOST_LOGIT_GIB = 8,
    MOST_SHAPES = 1024,
    MOST_OPERATIONS = 16
};

typedef struct measurement {
    gm_decode_suite *suite;
    const gm_stage_shape *shape;
    const gm_operation *operation;
} measurement;

struct gm_decode_suite {
    gm_workload workload;
    gm_processor processors[2];
    gm_stage_shape shapes[MOST_SHAPES];
    measurement measurements[MOST_SHAPES * MOST_OPERATIONS];
    size_t shape_count, measurement_count;

    /* Setting up takes far longer than timing, so it is kept for as long as it serves. */
    gm_stage *stage;
    gm_mask_mix mix;
    const gm_operation *operation;
    void *recording;
};

static void run_pass(const gm_decode_suite *suite) {
    for (uint32_t first = 0; first < suite->stage->sequence_count; first += suite->stage->shape->batch)
        suite->operation->step(suite->stage, first);
}

static void record_pass(void *argument, void *recording) {
    const gm_decode_suite *suite = argument;
    const gm_processor *processor = suite->stage->shape->processor;
    processor->mark(recording, processor->stream);
    run_pass(suite);
    processor->mark(recording, processor->stream);
}

static void record_each_step(void *argument, void *recording) {
    const gm_decode_suite *suite = argument;
    const gm_stage *stage = suite->stage;
    const gm_operation *operation = suite->operation;
    const gm_processor *processor = stage->shape->processor;
    for (uint32_t first = 0; first < stage->sequence_count; first += stage->shape->batch) {
        if (operation->before)
            operation->before(stage, first);
        if (stage->shape->caches == GM_CACHES_COLD) {
            processor->sweep(stage->weights, stage->weight_bytes, processor->stream);
        } else {
            operation->step(stage, first);
            if (operation->undo)
                operation->undo(stage, first, stage->shape->batch);
        }
        processor->mark(recording, processor->stream);
        operation->step(stage, first);
        processor->mark(recording, processor->stream);
    }
}

static uint64_t time_pass(gm_decode_suite *suite) {
    const gm_processor *processor = suite->stage->shape->processor;
    processor->wait(processor->stream);
    uint64_t nanoseconds = 0;
    if (suite->recording) {
        nanoseconds = processor->play(suite->recording, processor->stream);
    } else {
        const uint64_t start = gm_now_ns();
        run_pass(suite);
        processor->wait(processor->stream);
        nanoseconds = gm_now_ns() - start;
    }
    if (suite->operation->undo)
        suite->operation->undo(suite->stage, 0, suite->stage->sequence_count);
    return nanoseconds;
}

static void drop_operation(gm_decode_suite *suite) {
    if (suite->stage && suite->recording)
        suite->stage->shape->processor->free_recording(suite->recording);
    suite->recording = NULL;
    suite->operation = NULL;
}

static void set_up(gm_decode_suite *suite, const gm_stage_shape *shape, const gm_operation *operation) {
    /* Going back in the list of operations may mean reading logits that have been overwritten. */
    if (!suite->stage || suite->stage->shape != shape || operation < suite->operation) {
        drop_operation(suite);
        gm_stage_free(suite->stage);
        suite->stage = gm_stage_create(shape, &suite->workload);
        suite->mix = gm_check_masks(suite->stage);
    }
    if (suite->operation == operation)
        return;
    drop_operation(suite);
    suite->operation = operation;
    gm_operation_prepare(operation, suite->stage);
    if (!operation->needs_host)
        suite->recording =
            shape->processor->record(gm_shape_times_each_step(shape) ? record_each_step : record_pass, suite,
                                     shape->processor->stream);
    /* A pass before the check warms up, and shows that undoing it leaves the sequences as they were. */
    time_pass(suite);
    gm_check_operation(operation, suite->stage);
}

static void measure(gm_timer *timer, const void *argument) {
    const measurement *wanted = argument;
    gm_decode_suite *suite = wanted->suite;
    set_up(suite, wanted->shape, wanted->operation);
    while (gm_timer_continue(timer, suite->stage->sequence_count / wanted->shape->batch))
        gm_timer_record(timer, time_pass(suite));
    gm_timer_count(timer, "grammars", suite->stage->grammar_count);
    gm_timer_count(timer, "sparse_rows", suite->mix.sparse);
    if (wanted->shape->mode == GM_STEP_NEAR_BUDGET)
        gm_timer_count(timer, "budget_bound_rows", suite->mix.budget_bound);
}

static void add_shape(gm_decode_suite *suite, gm_stage_shape shape) {
    static const char *const modes[GM_STEP_MODES] = {"plain", "speculative", "budget"};
    static const char *const caches[GM_CACHES_KINDS] = {"uncached", "cached", "warm", "cold"};
    suite->shapes[suite->shape_count] = shape;
    for (const gm_operation *operation = gm_operations_of(&shape); operation->name; operation++) {
        if (!gm_operation_applies(operation, &shape, suite->workload.settings))
            continue;
        measurement *added = &suite->measurements[suite->measurement_count++];
        *added = (measurement){suite, &suite->shapes[suite->shape_count], operation};
        char name[160];
        (void)snprintf(name, sizeof name, "decode/%s/%u/%s/%s/%s/%s/%u/%s", shape.processor->name,
                       shape.width, shape.type == GM_FLOAT32 ? "fp32" : "bf16",
                       shape.one_grammar ? "one" : "different", modes[shape.mode], caches[shape.caches],
                       shape.batch, operation->name);
        gm_benchmarks_add(name, measure, added);
    }
    suite->shape_count++;
}

/* Short of every combination, each variation is measured alone, at one batch size. */
static bool is_wanted(const gm_stage_shape *shape, const gm_settings *settings) {
    const size_t bytes = gm_shape_row_bytes(shape) * gm_shape_nodes(shape) * shape->batch;
    if (shape->batch > settings->max_batch || bytes > (size_t)MOST_LOGIT_GIB << 30 ||
        (shape->caches == GM_CACHES_CACHED && shape->batch > LARGEST_CACHED_BATCH))
        return false;
    const int variations = (shape->width != gm_natural_width(settings)) + (shape->type != GM_BFLOAT16) +
                           shape->one_grammar + (shape->mode != GM_STEP_PLAIN);
    if (gm_shape_times_each_step(shape))
        return shape->processor->device == GM_DEVICE_CUDA && variations == 0 &&
               (shape->batch <= LARGEST_CACHED_BATCH || shape->batch == USUAL_BATCH);
    return settings->full || variations == 0 || (variations == 1 && shape->batch == USUAL_BATCH);
}

static void add_shapes(gm_decode_suite *suite, const gm_processor *processor, uint32_t width) {
    for (size_t i = 0; i < GM_LENGTH(batches); i++) {
        for (gm_step_mode mode = GM_STEP_PLAIN; mode < GM_STEP_MODES; mode++) {
            for (unsigned choices = 0; choices < 4 * GM_CACHES_KINDS; choices++) {
                const gm_stage_shape shape = {
                    processor, batches[i],  width,      choices & 1 ? GM_FLOAT32 : GM_BFLOAT16,
                    mode,      choices & 2, choices / 4};
                if (is_wanted(&shape, suite->workload.settings))
                    add_shape(suite, shape);
            }
        }
    }
}

gm_decode_suite *gm_add_decode_benchmarks(const gm_settings *settings) {
    gm_decode_suite *suite = GM_ZEROED(gm_decode_suite, 1);
    suite->workload.settings = settings;
    const bool present[] = {gm_open_gpu(&suite->processors[0]), gm_open_cpu(&suite->processors[1])};
    if (present[0])
        gm_add_self_check_benchmark();
    else
        (void)fputs("There is no usable GPU, so only the CPU is measured.\n", stderr);
    const uint32_t widths[] = {gm_natural_width(settings), 32000, 256000};
    /* The built-in vocabulary is too small to stretch into a likeness of a real one. */
    for (size_t i = 0; i < (settings->tokenizer ? GM_LENGTH(widths) : 1); i++)
        for (size_t j = 0; j < GM_LENGTH(present); j++)
            if (present[j] && (i == 0 || widths[i] != widths[0]))
                add_shapes(suite, &suite->processors[j], widths[i]);
    return suite;
}

void gm_decode_suite_free(gm_decode_suite *suite) {
    drop_operation(suite);
    gm_stage_free(suite->stage);
    gm_workload_free(&suite->workload);
    free(suite);
}
