/* The things that the decode benchmark times on a stage. */
#include "timed/operations.h"
#include "support/support.h"

#include <string.h>

enum { MODEL_LAYERS = 16 };

static void fill_logits(const gm_stage *stage, uint32_t first) {
    const gm_processor *processor = stage->shape->processor;
    processor->fill(gm_stage_tensor(stage, first).data,
                    stage->row_bytes * stage->shape->batch * stage->node_count, processor->stream);
}

static void advance_and_mask(const gm_stage *stage, uint32_t first) {
    const gm_batch_rows rows = gm_stage_rows(stage, first, stage->shape->batch);
    const gm_logits logits = gm_stage_tensor(stage, first);
    gm_error error;
    gm_insist(gm_batch_advance_and_mask(stage->batch, &rows, stage->tokens + first, &logits,
                                        stage->shape->processor->stream, &error),
              &error);
}

static void sample(const gm_stage *stage, uint32_t first) {
    const gm_batch_rows rows = gm_stage_rows(stage, first, stage->shape->batch);
    const gm_logits logits = gm_stage_tensor(stage, first);
    gm_error error;
    gm_insist(gm_batch_sample(stage->batch, &rows, &logits, stage->scratch + first,
                              stage->shape->processor->stream, &error),
              &error);
}

static void roll_back(const gm_stage *stage, uint32_t first, uint32_t count) {
    const gm_batch_rows rows = {.size = sizeof rows, .count = count, .slots = stage->slots + first};
    gm_error error;
    gm_insist(gm_batch_rollback(stage->batch, &rows, stage->ones, stage->shape->processor->stream, &error),
              &error);
}

static void apply_masks(const gm_stage *stage, uint32_t *masks, uint32_t first) {
    const gm_bitmask bitmask = gm_stage_bitmask(stage, masks, first, stage->shape->batch);
    const gm_batch_rows rows = {.size = sizeof rows, .count = bitmask.row_count};
    const gm_logits logits = gm_stage_tensor(stage, first);
    gm_error error;
    gm_insist(gm_batch_apply_bitmask(stage->batch, &rows, &bitmask, &logits, stage->shape->processor->stream,
                                     &error),
              &error);
}

static void apply_alone(const gm_stage *stage, uint32_t first) {
    apply_masks(stage, stage->masks, first);
}

/* The usual design's first step: the host waits for the tokens that were sampled. */
static void fetch_tokens(const gm_stage *stage, uint32_t first) {
    const gm_processor *processor = stage->shape->processor;
    processor->copy(stage->host_scratch + first, stage->tokens + first, stage->shape->batch * sizeof(int32_t),
                    processor->stream);
    processor->wait(processor->stream);
}

/* And its last. A CPU reads the masks where they lie. */
static void send_and_apply(const gm_stage *stage, uint32_t *masks, uint32_t first) {
    const gm_processor *processor = stage->shape->processor;
    if (processor->device != GM_DEVICE_CPU) {
        const gm_bitmask from = gm_stage_bitmask(stage, masks, first, stage->shape->batch);
        masks = stage->copied_masks;
        processor->copy(gm_stage_bitmask(stage, masks, first, stage->shape->batch).words, from.words,
                        (size_t)from.row_count * from.word_count * sizeof *masks, processor->stream);
    }
    apply_masks(stage, masks, first);
}

/* The usual design if making masks took no time at all: a floor under any library that makes them on the
 * host. */
static void transfer_alone(const gm_stage *stage, uint32_t first) {
    fetch_tokens(stage, first);
    send_and_apply(stage, stage->host_masks, first);
}

/* llguidance gives up on some masks of documents that it accepts. Such a row then costs it nothing. */
static void compute_peer_mask(const gm_stage *stage, uint32_t index, uint32_t node) {
    uint32_t *words = stage->peer_masks + ((size_t)index * stage->node_count + node) * stage->mask_words;
    if (stage->workload->peer->compute_mask(stage->sequences[index].peer_matcher, words,
                                            stage->mask_words * sizeof *words))
        memset(words, 0xFF, stage->mask_words * sizeof *words);
}

/* Takes the sampled token, then goes down the draft and back. */
static void step_peer(const gm_stage *stage, uint32_t index) {
    const gm_peer *peer = stage->workload->peer;
    const gm_sequence *sequence = &stage->sequences[index];
    const int32_t *draft = sequence->replay->tokens.items + sequence->position;
    for (uint32_t node = 0; node < stage->node_count; node++) {
        (void)peer->consume(sequence->peer_matcher, node ? draft + node : stage->host_scratch + index, 1);
        compute_peer_mask(stage, index, node);
    }
    if (stage->node_count > 1)
        (void)peer->rollback(sequence->peer_matcher, stage->node_count - 1);
}

static void usual_design(const gm_stage *stage, uint32_t first) {
    fetch_tokens(stage, first);
    const uint32_t batch = stage->shape->batch;
#pragma omp parallel for schedule(dynamic) num_threads(stage->workload->settings->cores) if (batch > 1)
    for (uint32_t i = first; i < first + batch; i++)
        step_peer(stage, i);
    send_and_apply(stage, stage->peer_masks, first);
}

/* llguidance keeps its last mask and reuses it inside a string, so the one before the step is made too. */
static void roll_back_peer(const gm_stage *stage, uint32_t first, uint32_t count) {
    for (uint32_t i = first; i < first + count; i++) {
        (void)stage->workload->peer->rollback(stage->sequences[i].peer_matcher, 1);
        compute_peer_mask(stage, i, 0);
    }
}

static void prepare_on(const gm_stage *stage, uint32_t first, const int32_t *tokens, void *stream) {
    const gm_batch_rows rows = gm_stage_rows(stage, first, stage->shape->batch);
    gm_error error;
    gm_insist(gm_batch_prepare(stage->batch, &rows, tokens, stream, &error), &error);
}

static void prepare(const gm_stage *stage, uint32_t first) {
    prepare_on(stage, first, NULL, stage->shape->processor->stream);
}

static void advance_and_prepare(const gm_stage *stage, uint32_t first) {
    prepare_on(stage, first, stage->tokens + first, stage->shape->processor->stream);
}

void gm_apply_prepared(const gm_stage *stage, uint32_t first) {
    const gm_batch_rows rows = gm_stage_rows(stage, first, stage->shape->batch);
    const gm_logits logits = gm_stage_tensor(stage, first);
    gm_error error;
    gm_insist(gm_batch_apply_prepared(stage->batch, &rows, &logits, stage->shape->processor->stream, &error),
              &error);
}

static void pick_into(const gm_stage *stage, uint32_t first, gm_picks picks) {
    const gm_batch_rows rows = gm_stage_rows(stage, first, stage->shape->batch);
    const gm_logits logits = gm_stage_tensor(stage, first);
    gm_error error;
    gm_insist(gm_batch_sample_prepared(stage->batch, &rows, &logits, &picks, stage->shape->processor->stream,
                                       &error),
              &error);
}

static void pick(const gm_stage *stage, uint32_t first) {
    pick_into(stage, first, (gm_picks){sizeof(gm_picks), stage->scratch + first, NULL});
}

static void pick_with_probability(const gm_stage *stage, uint32_t first) {
    pick_into(stage, first,
              (gm_picks){sizeof(gm_picks), stage->scratch + first, stage->log_probabilities + first});
}

static void run_empty_kernel(const gm_stage *stage, uint32_t first) {
    (void)first;
    stage->shape->processor->run_empty_kernel(stage->shape->processor->stream);
}

static void apply_as_usual(const gm_stage *stage, uint32_t first) {
    const gm_bitmask bitmask = gm_stage_bitmask(stage, stage->masks, first, stage->shape->batch);
    const gm_logits logits = gm_stage_tensor(stage, first);
    stage->shape->processor->apply_as_usual(&bitmask, &logits, stage->shape->processor->stream);
}

static void forward(const gm_stage *stage, uint32_t first) {
    (void)first;
    for (int layer = 0; layer < MODEL_LAYERS; layer++)
        stage->shape->processor->sweep(stage->weights, stage->weight_bytes, stage->shape->processor->stream);
}

static void forward_then_mask(const gm_stage *stage, uint32_t first) {
    forward(stage, first);
    advance_and_mask(stage, first);
}

static void forward_beside_prepare(const gm_stage *stage, uint32_t first) {
    const gm_processor *processor = stage->shape->processor;
    prepare_on(stage, first, stage->tokens + first, processor->fork(processor->stream));
    forward(stage, first);
    processor->join(processor->stream);
    gm_apply_prepared(stage, first);
}

static const gm_operation passes[] = {
    {"free_greedy", GM_EFFECT_TOKENS, {.free = true}, .step = sample, .undo = roll_back},
    {"greedy", GM_EFFECT_TOKENS, {.advanced = true}, .step = sample, .undo = roll_back},
    {"free_sample", GM_EFFECT_TOKENS, {.free = true, .temperature = 1}, .step = sample, .undo = roll_back},
    {"sample", GM_EFFECT_TOKENS, {.advanced = true, .temperature = 1}, .step = sample, .undo = roll_back},
    {"memset", GM_EFFECT_FILLED, {.free = true}, .step = fill_logits},
    {"mask", GM_EFFECT_MASKED, {0}, .step = advance_and_mask, .undo = roll_back},
    {"apply", GM_EFFECT_MASKED, {.free = true}, .step = apply_alone},
    {"transfer", GM_EFFECT_MASKED, {.free = true}, .needs_host = true, .step = transfer_alone},
    {"usual",
     GM_EFFECT_PEER_MASKED,
     {.free = true},
     .needs_host = true,
     .step = usual_design,
     .undo = roll_back_peer},
    {0}};

#define SAMPLED .advanced = true, .temperature = 1

static const gm_operation single_steps[] = {
    {"free_greedy", GM_EFFECT_TOKENS, {.free = true}, .step = pick, .before = prepare},
    {"greedy", GM_EFFECT_TOKENS, {.advanced = true}, .step = pick, .before = prepare},
    {"free_sample", GM_EFFECT_TOKENS, {.free = true, .temperature = 1}, .step = pick, .before = prepare},
    {"sample", GM_EFFECT_TOKENS, {SAMPLED}, .step = pick, .before = prepare},
    {"top_k", GM_EFFECT_TOKENS, {SAMPLED, .top_k = 50}, .step = pick, .before = prepare},
    {"top_p", GM_EFFECT_TOKENS, {SAMPLED, .top_p = 0.9F}, .step = pick, .before = prepare},
    {"log_probability", GM_EFFECT_PICKS, {SAMPLED}, .step = pick_with_probability, .before = prepare},
    {"empty", GM_EFFECT_NONE, {.free = true}, .step = run_empty_kernel},
    {"memset", GM_EFFECT_FILLED, {.free = true}, .step = fill_logits},
    {"usual_apply", GM_EFFECT_MASKED, {.free = true}, .step = apply_as_usual},
    {"apply_prepared", GM_EFFECT_MASKED, {.advanced = true}, .step = gm_apply_prepared, .before = prepare},
    {"prepare", GM_EFFECT_PREPARED, {0}, .step = advance_and_prepare, .undo = roll_back},
    {"mask", GM_EFFECT_MASKED, {0}, .step = advance_and_mask, .undo = roll_back},
    {"forward", GM_EFFECT_NONE, {.free = true}, .step = forward},
    {"forward_mask", GM_EFFECT_MASKED, {0}, .step = forward_then_mask, .undo = roll_back},
    {"forward_prepared", GM_EFFECT_MASKED, {0}, .step = forward_beside_prepare, .undo = roll_back},
    {0}};

const gm_operation *gm_operations_of(const gm_stage_shape *shape) {
    return gm_shape_times_each_step(shape) ? single_steps : passes;
}

bool gm_operation_applies(const gm_operation *operation, const gm_stage_shape *shape,
                          const gm_settings *settings) {
    if (operation->step == forward || operation->step == forward_then_mask ||
        operation->step == forward_beside_prepare)
        return shape->caches == GM_CACHES_COLD;
    if (operation->step == sample)
        return shape->mode != GM_STEP_SPECULATIVE;
    if (operation->step == transfer_alone)
        return shape->processor->device != GM_DEVICE_CPU;
    return operation->step != usual_design || settings->llguidance;
}

void gm_operation_prepare(const gm_operation *operation, gm_stage *stage) {
    gm_stage_seat(stage, operation->seating);
    const gm_peer *peer = stage->workload->peer;
    for (uint32_t i = 0; operation->step == usual_design && i < stage->sequence_count; i++) {
        gm_sequence *sequence = &stage->sequences[i];
        if (sequence->peer_matcher)
            continue;
        sequence->peer_matcher = peer->clone(sequence->replay->peer_matcher);
        (void)peer->consume(sequence->peer_matcher, sequence->replay->tokens.items, sequence->position);
    }
}
