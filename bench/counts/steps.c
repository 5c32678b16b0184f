/* A CPU batch walks each sequence to its place, which is far quicker, and hands it to the interpreted one. */
#include "counts/steps.h"
#include "support/support.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { CPU, GPU, SIDES, ARENA_SLACK = 1024 };

/* A batch and its [device] arrays. */
typedef struct side {
    gm_batch *batch;
    int32_t *slots, *tokens, *picks;
    void *logits;
} side;

struct gm_stepper {
    gm_request request;
    side sides[SIDES];
    uint32_t width;
    uint16_t *logits, *masked;
    void *saved;
};

static gm_error error;
#define INSIST(call) gm_insist(call, &error)

static size_t logit_bytes(const gm_stepper *stepper, uint32_t rows) {
    return (size_t)rows * stepper->width * sizeof(uint16_t);
}

/* From the distribution that the timed steps use. */
static uint16_t random_logit(uint64_t index) {
    const float uniform = (float)gm_uniform(0, index) * 0.999999F;
    const float value = 1.4F * logf(uniform / (1 - uniform));
    uint32_t word = 0;
    memcpy(&word, &value, sizeof word);
    return (uint16_t)(word >> 16);
}

static void *buffer(const side *own, size_t bytes) {
    void *memory = NULL;
    INSIST(gm_batch_create_buffer(own->batch, bytes, &memory, &error));
    return memory;
}

static void copy(const side *own, void *to, const void *from, size_t bytes) {
    INSIST(gm_batch_copy(own->batch, to, from, bytes, NULL, &error));
}

static side open_side(const gm_stepper *stepper, const gm_workload *workload, gm_device device) {
    gm_batch_options options = {.size = sizeof options, .device = device, .slot_count = GM_COUNTED_BATCH};
    for (uint32_t i = 0; i < workload->replay_count; i++)
        options.arena_bytes += gm_grammar_table_bytes(workload->replays[i].grammar) + ARENA_SLACK;
    side own = {0};
    INSIST(gm_batch_create(workload->vocab, &options, &own.batch, &error));
    for (uint32_t i = 0; i < workload->replay_count; i++)
        INSIST(gm_batch_upload(own.batch, workload->replays[i].grammar, NULL, &error));
    int32_t slots[GM_COUNTED_BATCH];
    for (int32_t i = 0; i < GM_COUNTED_BATCH; i++)
        slots[i] = i;
    own.slots = buffer(&own, sizeof slots);
    own.tokens = buffer(&own, sizeof slots);
    own.picks = buffer(&own, sizeof slots);
    own.logits = buffer(&own, logit_bytes(stepper, GM_COUNTED_BATCH));
    copy(&own, own.slots, slots, sizeof slots);
    return own;
}

gm_stepper *gm_stepper_create(const gm_workload *workload, gm_request request) {
    gm_stepper *stepper = GM_ZEROED(gm_stepper, 1);
    const size_t elements = (size_t)GM_COUNTED_BATCH * workload->width;
    stepper->request = request;
    stepper->width = workload->width;
    stepper->saved = GM_ZEROED(char, gm_saved_sequence_bytes());
    stepper->logits = GM_ZEROED(uint16_t, elements);
    stepper->masked = GM_ZEROED(uint16_t, elements);
    for (size_t i = 0; i < elements; i++)
        stepper->logits[i] = random_logit(i);
    gm_model_size_device();
    stepper->sides[CPU] = open_side(stepper, workload, GM_DEVICE_CPU);
    stepper->sides[GPU] = open_side(stepper, workload, GM_DEVICE_CUDA);
    return stepper;
}

void gm_stepper_free(gm_stepper *stepper) {
    for (const side *own = stepper->sides; own < stepper->sides + SIDES; own++) {
        void *const buffers[] = {own->slots, own->tokens, own->picks, own->logits};
        for (size_t i = 0; i < GM_LENGTH(buffers); i++)
            gm_batch_free_buffer(own->batch, buffers[i]);
        gm_batch_free(own->batch);
    }
    free(stepper->logits);
    free(stepper->masked);
    free(stepper->saved);
    free(stepper);
}

/* Puts a slot of the CPU batch just before a step. False where the budget is too small for that. */
static bool walk(gm_stepper *stepper, int32_t slot, const gm_counted_step *step) {
    gm_batch *batch = stepper->sides[CPU].batch;
    const gm_batch_rows rows = {.size = sizeof rows, .count = 1, .slots = &slot};
    stepper->request.grammar = step->replay->grammar;
    stepper->request.max_tokens = step->max_tokens;
    stepper->request.seed++;
    const gm_status joined = gm_batch_join(batch, slot, &stepper->request, NULL, &error);
    if (joined == GM_ERROR_LIMIT)
        return false;
    INSIST(joined);
    for (uint32_t i = 0; i < step->place; i++)
        INSIST(gm_batch_advance(batch, &rows, &step->replay->tokens.items[i], NULL, &error));
    int32_t status = GM_SLOT_FAILED;
    INSIST(gm_batch_get_status(batch, &rows, &status, NULL, &error));
    return status != GM_SLOT_FAILED;
}

uint32_t gm_stepper_least_budget(gm_stepper *stepper, const gm_replay *replay) {
    uint32_t too_few = replay->tokens.count;
    uint32_t enough = 1U << 24;
    while (enough - too_few > 1) {
        const uint32_t middle = too_few + (enough - too_few) / 2;
        const gm_counted_step whole = {.replay = replay, .place = replay->tokens.count, .max_tokens = middle};
        *(walk(stepper, 0, &whole) ? &enough : &too_few) = middle;
    }
    return enough;
}

static void place_sequences(gm_stepper *stepper, const gm_counted_step *steps, uint32_t count) {
    const side *sides = stepper->sides;
    for (int32_t i = 0; i < (int32_t)count; i++) {
        if (!walk(stepper, i, &steps[i]))
            gm_die("%s: the document is refused", steps[i].replay->path);
        INSIST(gm_batch_save(sides[CPU].batch, i, stepper->saved, NULL, &error));
        INSIST(gm_batch_restore(sides[GPU].batch, i, steps[i].replay->grammar, stepper->saved, NULL, &error));
        sides[CPU].tokens[i] = steps[i].replay->tokens.items[steps[i].place];
    }
    copy(&sides[GPU], sides[GPU].tokens, sides[CPU].tokens, count * sizeof(int32_t));
}

typedef enum phase { PREPARE, SAMPLE, APPLY } phase;

/* On both sides. The closing copy makes the mock runtime do the work. */
static void run_phase(const gm_stepper *stepper, phase which, uint32_t count, gm_row_counts *counts) {
    gm_model_start(counts);
    for (const side *own = stepper->sides; own < stepper->sides + SIDES; own++) {
        const gm_batch_rows rows = {.size = sizeof rows, .count = count, .slots = own->slots};
        const gm_logits logits = {
            .size = sizeof logits, .data = own->logits, .type = GM_BFLOAT16, .width = stepper->width};
        const gm_picks picks = {.size = sizeof picks, .tokens = own->picks};
        INSIST(which == PREPARE  ? gm_batch_prepare(own->batch, &rows, own->tokens, NULL, &error)
               : which == SAMPLE ? gm_batch_sample_prepared(own->batch, &rows, &logits, &picks, NULL, &error)
                                 : gm_batch_apply_prepared(own->batch, &rows, &logits, NULL, &error));
        copy(own, &(int32_t){0}, own->picks, sizeof(int32_t));
    }
    gm_model_stop();
}

static void compare_sides(const gm_stepper *stepper, uint32_t count) {
    const side *sides = stepper->sides;
    int32_t picks[GM_COUNTED_BATCH];
    copy(&sides[GPU], picks, sides[GPU].picks, count * sizeof *picks);
    copy(&sides[GPU], stepper->masked, sides[GPU].logits, logit_bytes(stepper, count));
    if (memcmp(picks, sides[CPU].picks, count * sizeof *picks) != 0 ||
        memcmp(stepper->masked, sides[CPU].logits, logit_bytes(stepper, count)) != 0)
        gm_die("the machine code and the CPU disagree");
}

void gm_stepper_count(gm_stepper *stepper, gm_counted_step *steps, uint32_t count, bool with_logits) {
    static gm_row_counts counts[APPLY + 1][GM_COUNTED_BATCH];
    memset(counts, 0, sizeof counts);
    place_sequences(stepper, steps, count);
    run_phase(stepper, PREPARE, count, counts[PREPARE]);
    if (with_logits) {
        for (const side *own = stepper->sides; own < stepper->sides + SIDES; own++)
            copy(own, own->logits, stepper->logits, logit_bytes(stepper, count));
        run_phase(stepper, SAMPLE, count, counts[SAMPLE]);
        run_phase(stepper, APPLY, count, counts[APPLY]);
        compare_sides(stepper, count);
    }
    for (uint32_t i = 0; i < count; i++) {
        steps[i].prepare = counts[PREPARE][i];
        steps[i].sample = counts[SAMPLE][i];
        steps[i].apply = counts[APPLY][i];
    }
}
