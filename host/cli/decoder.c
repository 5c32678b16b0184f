/* The batch has two slots for each sequence. The first holds the grammar. The second is free, and picks
 * from the masked logits as an engine's own sampler would, so that only the mask keeps the output valid. */
#include "decoder.h"

#include <stdlib.h>

enum { SPARE_ARENA_BYTES = 1 << 20 };

static void require(gm_status status, const gm_error *error) {
    if (status != GM_OK)
        cli_fail("%s", error->message);
}

static void open_batch(cli_decoder *decoder, const cli_source *source) {
    const cli_device wanted = source->options->device;
    gm_batch_options options = {.size = sizeof options,
                                .device = wanted == CLI_DEVICE_CPU ? GM_DEVICE_CPU : GM_DEVICE_CUDA,
                                .slot_count = 2 * decoder->slot_count,
                                .max_rollback = 1,
                                .arena_bytes = gm_grammar_table_bytes(source->grammar) + SPARE_ARENA_BYTES};
    gm_error error;
    gm_status status = gm_batch_create(source->vocab, &options, &decoder->batch, &error);
    if (status == GM_ERROR_NO_DEVICE && wanted == CLI_DEVICE_AUTO) {
        options.device = GM_DEVICE_CPU;
        status = gm_batch_create(source->vocab, &options, &decoder->batch, &error);
    }
    require(status, &error);
    require(gm_batch_upload(decoder->batch, source->grammar, NULL, &error), &error);
    decoder->device = options.device;
}

static void *create_buffer(const cli_decoder *decoder, size_t bytes) {
    void *buffer = NULL;
    gm_error error;
    require(gm_batch_create_buffer(decoder->batch, bytes, &buffer, &error), &error);
    return buffer;
}

static void copy(const cli_decoder *decoder, void *to, const void *from, size_t bytes) {
    gm_error error;
    if (to != from)
        require(gm_batch_copy(decoder->batch, to, from, bytes, NULL, &error), &error);
}

static size_t logit_bytes(const cli_decoder *decoder, uint32_t row_count) {
    return (size_t)row_count * decoder->width * sizeof(float);
}

cli_decoder cli_decoder_create(const cli_source *source, uint32_t slot_count, uint32_t max_tokens) {
    cli_decoder decoder = {.slot_count = slot_count,
                           .width = (uint32_t)gm_vocab_size(source->vocab),
                           .slots = cli_allocate((size_t)2 * slot_count, sizeof(int32_t)),
                           .tokens = cli_allocate(slot_count, sizeof(int32_t)),
                           .statuses = cli_allocate(slot_count, sizeof(int32_t)),
                           .request = {.size = sizeof(gm_request)}};
    if (!source->options->no_constraint) {
        decoder.request.grammar = source->grammar;
        decoder.request.max_tokens = max_tokens;
    }
    open_batch(&decoder, source);
    decoder.device_slots = create_buffer(&decoder, sizeof(int32_t) * 2 * slot_count);
    decoder.device_tokens = create_buffer(&decoder, sizeof(int32_t) * slot_count);
    decoder.device_statuses = create_buffer(&decoder, sizeof(int32_t) * slot_count);
    decoder.device_logits = create_buffer(&decoder, logit_bytes(&decoder, slot_count));
    decoder.logits = decoder.device == GM_DEVICE_CPU ? decoder.device_logits
                                                     : cli_allocate(logit_bytes(&decoder, slot_count), 1);
    return decoder;
}

static gm_batch_rows rows_of(const int32_t *slots, uint32_t count) {
    return (gm_batch_rows){.size = sizeof(gm_batch_rows), .count = count, .slots = slots};
}

static void read_statuses(const cli_decoder *decoder, uint32_t row_count, int32_t *statuses) {
    const gm_batch_rows rows = rows_of(decoder->device_slots, row_count);
    gm_error error;
    require(gm_batch_get_status(decoder->batch, &rows, decoder->device_statuses, NULL, &error), &error);
    copy(decoder, statuses, decoder->device_statuses, row_count * sizeof(int32_t));
}

gm_slot_status cli_decoder_join(const cli_decoder *decoder, int32_t slot) {
    const gm_request free_request = {.size = sizeof free_request};
    gm_error error;
    require(gm_batch_join(decoder->batch, slot, &decoder->request, NULL, &error), &error);
    require(gm_batch_join(decoder->batch, slot + (int32_t)decoder->slot_count, &free_request, NULL, &error),
            &error);
    int32_t status = GM_SLOT_EMPTY;
    copy(decoder, decoder->device_slots, &slot, sizeof slot);
    read_statuses(decoder, 1, &status);
    return (gm_slot_status)status;
}

void cli_decoder_step(const cli_decoder *decoder, uint32_t row_count) {
    for (uint32_t row = 0; row < row_count; row++)
        decoder->slots[row_count + row] = decoder->slots[row] + (int32_t)decoder->slot_count;
    copy(decoder, decoder->device_slots, decoder->slots, sizeof(int32_t) * 2 * row_count);
    copy(decoder, decoder->device_logits, decoder->logits, logit_bytes(decoder, row_count));

    const gm_batch_rows rows = rows_of(decoder->device_slots, row_count);
    const gm_batch_rows free_rows = rows_of(decoder->device_slots + row_count, row_count);
    const gm_logits logits = {
        .size = sizeof logits, .data = decoder->device_logits, .type = GM_FLOAT32, .width = decoder->width};
    gm_error error;
    require(gm_batch_mask(decoder->batch, &rows, &logits, NULL, &error), &error);
    require(gm_batch_sample(decoder->batch, &free_rows, &logits, decoder->device_tokens, NULL, &error),
            &error);
    require(gm_batch_advance(decoder->batch, &rows, decoder->device_tokens, NULL, &error), &error);
    copy(decoder, decoder->tokens, decoder->device_tokens, row_count * sizeof(int32_t));
    read_statuses(decoder, row_count, decoder->statuses);
}

void cli_decoder_fetch_logits(const cli_decoder *decoder, uint32_t row_count) {
    copy(decoder, decoder->logits, decoder->device_logits, logit_bytes(decoder, row_count));
}

uint32_t cli_decoder_count_narrowed(const cli_decoder *decoder, uint32_t count) {
    const gm_batch_rows rows = rows_of(NULL, count);
    gm_error error;
    require(gm_batch_get_narrowed(decoder->batch, &rows, decoder->device_statuses, NULL, &error), &error);
    copy(decoder, decoder->statuses, decoder->device_statuses, count * sizeof(int32_t));
    uint32_t narrowed = 0;
    for (uint32_t slot = 0; slot < count; slot++)
        narrowed += decoder->statuses[slot] != 0;
    return narrowed;
}

void cli_decoder_free(cli_decoder *decoder) {
    if (decoder->logits != decoder->device_logits)
        free(decoder->logits);
    gm_batch_free_buffer(decoder->batch, decoder->device_logits);
    gm_batch_free_buffer(decoder->batch, decoder->device_statuses);
    gm_batch_free_buffer(decoder->batch, decoder->device_tokens);
    gm_batch_free_buffer(decoder->batch, decoder->device_slots);
    gm_batch_free(decoder->batch);
    free(decoder->statuses);
    free(decoder->tokens);
    free(decoder->slots);
}
