/* One shape of decode step, set up on a processor. */
#include "timed/stage.h"
#include "sequence/noise.h"
#include "support/support.h"

#include <stdlib.h>

enum { MOST_POOL = 8192, BUDGET_BITS = 17 };

bool gm_shape_times_each_step(const gm_stage_shape *shape) {
    return shape->caches == GM_CACHES_WARM || shape->caches == GM_CACHES_COLD;
}

uint32_t gm_shape_nodes(const gm_stage_shape *shape) {
    return shape->mode == GM_STEP_SPECULATIVE ? GM_DRAFT_NODES : 1;
}

size_t gm_shape_row_bytes(const gm_stage_shape *shape) {
    return shape->width * (shape->type == GM_FLOAT32 ? sizeof(float) : sizeof(uint16_t));
}

gm_batch_rows gm_stage_rows(const gm_stage *stage, uint32_t first, uint32_t count) {
    const bool drafts = stage->node_count > 1;
    return (gm_batch_rows){.size = sizeof(gm_batch_rows),
                           .count = count,
                           .slots = stage->slots + first,
                           .node_count = stage->node_count,
                           .draft_tokens =
                               drafts ? stage->draft_tokens + (size_t)first * stage->node_count : NULL};
}

gm_bitmask gm_stage_bitmask(const gm_stage *stage, uint32_t *masks, uint32_t first, uint32_t count) {
    return (gm_bitmask){.size = sizeof(gm_bitmask),
                        .words = masks + (size_t)first * stage->node_count * stage->mask_words,
                        .row_count = count * stage->node_count,
                        .word_count = stage->mask_words};
}

static uint32_t logit_rows(const gm_stage *stage) {
    return (stage->shape->caches == GM_CACHES_CACHED ? stage->shape->batch : stage->sequence_count) *
           stage->node_count;
}

char *gm_stage_logits(const gm_stage *stage, uint32_t row) {
    return stage->logits + row % logit_rows(stage) * stage->row_bytes;
}

gm_logits gm_stage_tensor(const gm_stage *stage, uint32_t first) {
    return (gm_logits){.size = sizeof(gm_logits),
                       .data = gm_stage_logits(stage, first * stage->node_count),
                       .type = stage->shape->type,
                       .width = stage->shape->width};
}

const char *gm_stage_fresh_logits(const gm_stage *stage, uint32_t row) {
    const uint32_t width = stage->shape->width;
    return stage->random_logits + gm_mix(row % logit_rows(stage)) % width * (stage->row_bytes / width);
}

void gm_stage_copy(const gm_stage *stage, void *to, const void *from, size_t bytes) {
    gm_error error;
    gm_insist(gm_batch_copy(stage->batch, to, from, bytes, stage->shape->processor->stream, &error), &error);
}

void gm_stage_refill(const gm_stage *stage, uint32_t row) {
    gm_stage_copy(stage, gm_stage_logits(stage, row), gm_stage_fresh_logits(stage, row), stage->row_bytes);
}

/* Logistic, with about the spread of a model's logits. */
static char *make_random_logits(const gm_stage *stage) {
    char *values = GM_ZEROED(char, 2 * stage->row_bytes);
    for (size_t i = 0; i < 2 * (size_t)stage->shape->width; i++) {
        const double uniform = gm_uniform(stage->workload->settings->seed, i);
        const float value = (float)(1.4 * log(uniform / (1 - uniform)));
        if (stage->shape->type == GM_FLOAT32)
            ((float *)values)[i] = value;
        else
            ((uint16_t *)values)[i] = (uint16_t)(gm_float_bits(value) >> 16);
    }
    return values;
}

static uint32_t pool_size(const gm_stage_shape *shape, const gm_settings *settings) {
    const size_t sequence_bytes = gm_shape_nodes(shape) * gm_shape_row_bytes(shape);
    const size_t wanted = shape->caches == GM_CACHES_CACHED ? 0 : (size_t)settings->logit_mib << 20;
    uint32_t size = shape->batch;
    while (size < settings->pool || (size < MOST_POOL && size * sequence_bytes < wanted))
        size *= 2;
    return size;
}

static void create_batch(gm_stage *stage) {
    const gm_replay *replays = stage->workload->replays;
    gm_batch_options options = {.size = sizeof options,
                                .device = stage->shape->processor->device,
                                .slot_count = stage->sequence_count};
    for (uint32_t i = 0; i < stage->grammar_count; i++)
        options.arena_bytes += gm_grammar_table_bytes(replays[i].grammar) + 4096;
    gm_error error;
    gm_insist(gm_batch_create(stage->workload->vocab, &options, &stage->batch, &error), &error);
    for (uint32_t i = 0; i < stage->grammar_count; i++)
        gm_insist(gm_batch_upload(stage->batch, replays[i].grammar, stage->shape->processor->stream, &error),
                  &error);
}

static void *create_buffer(const gm_stage *stage, size_t bytes) {
    void *buffer = NULL;
    gm_error error;
    gm_insist(gm_batch_create_buffer(stage->batch, bytes, &buffer, &error), &error);
    return buffer;
}

static void create_buffers(gm_stage *stage) {
    const gm_processor *processor = stage->shape->processor;
    const size_t row_ids = (size_t)stage->sequence_count * stage->node_count * sizeof(int32_t);
    const size_t mask_bytes = row_ids * stage->mask_words;
    stage->slots = create_buffer(stage, row_ids);
    stage->ones = create_buffer(stage, row_ids);
    stage->tokens = create_buffer(stage, row_ids);
    stage->draft_tokens = create_buffer(stage, row_ids);
    stage->scratch = create_buffer(stage, row_ids);
    stage->masks = create_buffer(stage, mask_bytes);
    stage->copied_masks = create_buffer(stage, mask_bytes);
    stage->logits = create_buffer(stage, logit_rows(stage) * stage->row_bytes);
    stage->log_probabilities = create_buffer(stage, row_ids);
    if (stage->shape->caches == GM_CACHES_COLD) {
        stage->weight_bytes = (size_t)stage->workload->settings->layer_kib << 10;
        stage->weights = create_buffer(stage, stage->weight_bytes);
        processor->fill(stage->weights, stage->weight_bytes, processor->stream);
    }
    stage->host_scratch = processor->allocate_pinned(row_ids);
    stage->host_masks = processor->allocate_pinned(mask_bytes);
    stage->peer_masks = processor->allocate_pinned(mask_bytes);
    stage->random_logits = make_random_logits(stage);
}

/* Copies the first `count` numbers of the host's scratch to the device. */
static void send_scratch(const gm_stage *stage, int32_t *to, uint32_t count) {
    gm_stage_copy(stage, to, stage->host_scratch, count * sizeof *to);
}

/* The tokens from each sequence's position on. */
static void send_tokens(const gm_stage *stage, int32_t *to, uint32_t per_sequence) {
    for (uint32_t i = 0; i < stage->sequence_count * per_sequence; i++) {
        const gm_sequence *sequence = &stage->sequences[i / per_sequence];
        stage->host_scratch[i] = sequence->replay->tokens.items[sequence->position + i % per_sequence];
    }
    send_scratch(stage, to, stage->sequence_count * per_sequence);
}

static void place_sequences(gm_stage *stage) {
    const uint32_t count = stage->sequence_count;
    stage->sequences = GM_ZEROED(gm_sequence, count);
    for (uint32_t i = 0; i < count; i++) {
        const gm_replay *replay = &stage->workload->replays[i % stage->grammar_count];
        const uint32_t places = replay->tokens.count - stage->node_count + 1;
        const double uniform = gm_uniform(stage->workload->settings->seed + 1, i);
        stage->sequences[i] = (gm_sequence){.replay = replay, .position = (uint32_t)(uniform * places)};
    }
    send_tokens(stage, stage->tokens, 1);
    send_tokens(stage, stage->draft_tokens, stage->node_count);
    for (uint32_t i = 0; i < count; i++)
        stage->host_scratch[i] = (int32_t)i;
    send_scratch(stage, stage->slots, count);
    for (uint32_t i = 0; i < count; i++)
        stage->host_scratch[i] = 1;
    send_scratch(stage, stage->ones, count);
}

/* A sequence whose budget is too small for its grammar leaves its slot empty. */
static void join(const gm_stage *stage, uint32_t slot, gm_seating seating) {
    const gm_sequence *sequence = &stage->sequences[slot];
    void *stream = stage->shape->processor->stream;
    const gm_request request = {.size = sizeof request,
                                .grammar = seating.free ? NULL : sequence->replay->grammar,
                                .max_tokens = seating.free ? 0 : sequence->max_tokens,
                                .temperature = seating.temperature,
                                .seed = slot,
                                .top_k = seating.top_k,
                                .top_p = seating.top_p};
    gm_error error;
    const gm_status status = gm_batch_join(stage->batch, (int32_t)slot, &request, stream, &error);
    gm_insist(status == GM_ERROR_LIMIT ? gm_batch_leave(stage->batch, (int32_t)slot, stream, &error) : status,
              &error);
}

/* Replays each document up to its place, a long draft chain at a time. */
static void replay_prefixes(const gm_stage *stage, bool advanced) {
    enum { STRIDE = GM_MAX_DRAFT_NODES - 1 };
    const size_t chain_bytes = (size_t)stage->sequence_count * GM_MAX_DRAFT_NODES * sizeof(int32_t);
    int32_t *chains = GM_ZEROED(int32_t, chain_bytes / sizeof *chains);
    int32_t *device_chains = create_buffer(stage, chain_bytes);
    gm_batch_rows rows = gm_stage_rows(stage, 0, stage->sequence_count);
    rows.node_count = GM_MAX_DRAFT_NODES;
    rows.draft_tokens = device_chains;
    for (uint32_t done = 0, longest = 1; done < longest; done += STRIDE) {
        for (uint32_t i = 0; i < rows.count; i++) {
            const uint32_t end = stage->sequences[i].position + advanced;
            uint32_t length = 0;
            for (; length < STRIDE && done + length < end; length++)
                chains[i * GM_MAX_DRAFT_NODES + 1 + length] =
                    stage->sequences[i].replay->tokens.items[done + length];
            stage->host_scratch[i] = (int32_t)length;
            longest = end > longest ? end : longest;
        }
        gm_stage_copy(stage, device_chains, chains, chain_bytes);
        send_scratch(stage, stage->scratch, rows.count);
        gm_error error;
        gm_insist(gm_batch_commit_draft(stage->batch, &rows, stage->scratch, stage->shape->processor->stream,
                                        &error),
                  &error);
    }
    stage->shape->processor->wait(stage->shape->processor->stream);
    gm_batch_free_buffer(stage->batch, device_chains);
    free(chains);
}

void gm_stage_seat(gm_stage *stage, gm_seating seating) {
    for (uint32_t i = 0; i < stage->sequence_count; i++)
        join(stage, i, seating);
    if (!seating.free)
        replay_prefixes(stage, seating.advanced);
}

/* Finds, one bit at a time from the top, the least budget under which each sequence can take its step. */
static void tighten_budgets(gm_stage *stage) {
    const gm_batch_rows rows = gm_stage_rows(stage, 0, stage->sequence_count);
    for (uint32_t i = 0; i < rows.count; i++)
        stage->sequences[i].max_tokens = 1U << BUDGET_BITS;
    for (uint32_t cut = 1U << (BUDGET_BITS - 1); cut; cut /= 2) {
        for (uint32_t i = 0; i < rows.count; i++)
            stage->sequences[i].max_tokens -= cut;
        gm_stage_seat(stage, (gm_seating){.advanced = true});
        gm_error error;
        gm_insist(
            gm_batch_get_status(stage->batch, &rows, stage->scratch, stage->shape->processor->stream, &error),
            &error);
        gm_stage_copy(stage, stage->host_scratch, stage->scratch, rows.count * sizeof(int32_t));
        for (uint32_t i = 0; i < rows.count; i++)
            if (stage->host_scratch[i] == GM_SLOT_EMPTY || stage->host_scratch[i] >= GM_SLOT_FINISHED)
                stage->sequences[i].max_tokens += cut;
    }
}

static void fill_masks(gm_stage *stage) {
    gm_stage_seat(stage, (gm_seating){.advanced = true});
    const gm_batch_rows rows = gm_stage_rows(stage, 0, stage->sequence_count);
    const gm_bitmask masks = gm_stage_bitmask(stage, stage->masks, 0, rows.count);
    gm_error error;
    gm_insist(gm_batch_fill_bitmask(stage->batch, &rows, &masks, stage->shape->processor->stream, &error),
              &error);
    gm_stage_copy(stage, stage->host_masks, masks.words,
                  (size_t)masks.row_count * masks.word_count * sizeof(uint32_t));
}

gm_stage *gm_stage_create(const gm_stage_shape *shape, gm_workload *workload) {
    const uint32_t different =
        shape->batch > workload->settings->pool ? shape->batch : workload->settings->pool;
    gm_stage *stage = GM_ZEROED(gm_stage, 1);
    *stage = (gm_stage){.shape = shape,
                        .workload = workload,
                        .sequence_count = pool_size(shape, workload->settings),
                        .grammar_count =
                            gm_workload_prepare(workload, shape->width, shape->one_grammar ? 1 : different),
                        .node_count = gm_shape_nodes(shape),
                        .mask_words = (shape->width + 31) / 32,
                        .row_bytes = gm_shape_row_bytes(shape)};
    create_batch(stage);
    create_buffers(stage);
    place_sequences(stage);
    if (shape->mode == GM_STEP_NEAR_BUDGET)
        tighten_budgets(stage);
    fill_masks(stage);
    for (uint32_t row = 0; row < logit_rows(stage); row++)
        gm_stage_refill(stage, row);
    return stage;
}

void gm_stage_free(gm_stage *stage) {
    if (!stage)
        return;
    const gm_processor *processor = stage->shape->processor;
    processor->wait(processor->stream);
    for (uint32_t i = 0; i < stage->sequence_count; i++)
        if (stage->sequences[i].peer_matcher)
            stage->workload->peer->free(stage->sequences[i].peer_matcher);
    void *const buffers[] = {
        stage->slots, stage->ones,         stage->tokens, stage->draft_tokens,      stage->scratch,
        stage->masks, stage->copied_masks, stage->logits, stage->log_probabilities, stage->weights};
    for (size_t i = 0; i < GM_LENGTH(buffers); i++)
        gm_batch_free_buffer(stage->batch, buffers[i]);
    processor->free_pinned(stage->host_scratch);
    processor->free_pinned(stage->host_masks);
    processor->free_pinned(stage->peer_masks);
    gm_batch_free(stage->batch);
    free(stage->random_logits);
    free(stage->sequences);
    free(stage);
}
