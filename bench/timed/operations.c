/* The things that the decode benchmark times on a stage. */
#include "timed/operations.h"
#include "support/support.h"

static gm_logits logits_of(const gm_stage *stage, uint32_t first) {
    return (gm_logits){.size = sizeof(gm_logits),
                       .data = gm_stage_logits(stage, first * stage->node_count),
                       .type = stage->shape->type,
                       .width = stage->shape->width};
}

static void fill_logits(const gm_stage *stage, uint32_t first) {
    const gm_processor *processor = stage->shape->processor;
    processor->fill(logits_of(stage, first).data, stage->row_bytes * stage->shape->batch * stage->node_count,
                    processor->stream);
}

static void advance_and_mask(const gm_stage *stage, uint32_t first) {
    const gm_batch_rows rows = gm_stage_rows(stage, first, stage->shape->batch);
    const gm_logits logits = logits_of(stage, first);
    gm_error error;
    gm_insist(gm_batch_advance_and_mask(stage->batch, &rows, stage->tokens + first, &logits,
                                        stage->shape->processor->stream, &error),
              &error);
}

static void sample(const gm_stage *stage, uint32_t first) {
    const gm_batch_rows rows = gm_stage_rows(stage, first, stage->shape->batch);
    const gm_logits logits = logits_of(stage, first);
    gm_error error;
    gm_insist(gm_batch_sample(stage->batch, &rows, &logits, stage->scratch + first,
                              stage->shape->processor->stream, &error),
              &error);
}

static void roll_back(const gm_stage *stage) {
    const gm_batch_rows rows = {.size = sizeof rows, .count = stage->sequence_count};
    gm_error error;
    gm_insist(gm_batch_rollback(stage->batch, &rows, stage->ones, stage->shape->processor->stream, &error),
              &error);
}

static void apply_masks(const gm_stage *stage, uint32_t *masks, uint32_t first) {
    const gm_bitmask bitmask = gm_stage_bitmask(stage, masks, first, stage->shape->batch);
    const gm_batch_rows rows = {.size = sizeof rows, .count = bitmask.row_count};
    const gm_logits logits = logits_of(stage, first);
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

static void compute_peer_mask(const gm_stage *stage, uint32_t index, uint32_t node) {
    uint32_t *words = stage->peer_masks + ((size_t)index * stage->node_count + node) * stage->mask_words;
    if (stage->workload->peer->compute_mask(stage->sequences[index].peer_matcher, words,
                                            stage->mask_words * sizeof *words))
        gm_die("llguidance fails on a mask of a document that it accepts; try another --seed");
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
static void roll_back_peer(const gm_stage *stage) {
    for (uint32_t i = 0; i < stage->sequence_count; i++) {
        (void)stage->workload->peer->rollback(stage->sequences[i].peer_matcher, 1);
        compute_peer_mask(stage, i, 0);
    }
}

const gm_operation gm_operations[] = {
    {"free_greedy", GM_EFFECT_TOKENS, {.free = true}, false, sample, roll_back},
    {"greedy", GM_EFFECT_TOKENS, {.advanced = true}, false, sample, roll_back},
    {"free_sample", GM_EFFECT_TOKENS, {.free = true, .temperature = 1}, false, sample, roll_back},
    {"sample", GM_EFFECT_TOKENS, {.advanced = true, .temperature = 1}, false, sample, roll_back},
    {"memset", GM_EFFECT_FILLED, {.free = true}, false, fill_logits, NULL},
    {"mask", GM_EFFECT_MASKED, {0}, false, advance_and_mask, roll_back},
    {"apply", GM_EFFECT_MASKED, {.free = true}, false, apply_alone, NULL},
    {"transfer", GM_EFFECT_MASKED, {.free = true}, true, transfer_alone, NULL},
    {"usual", GM_EFFECT_PEER_MASKED, {.free = true}, true, usual_design, roll_back_peer},
    {0}};

bool gm_operation_applies(const gm_operation *operation, const gm_stage_shape *shape,
                          const gm_settings *settings) {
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
