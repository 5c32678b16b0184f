/* A batch's memory: making and freeing it, and buffers for the caller. */
#include "batch/batch.h"

#include "base/context.h"
#include "batch/self_check.h"
#include "vocab/index.h"

#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_SLOTS = 256,
    MAX_SLOTS = 1 << 20,
    DEFAULT_ROLLBACK = 16,
    MAX_ROLLBACK = 1024,
    DEFAULT_ARENA_BYTES = 64 << 20,
    DEFAULT_POOL_ROWS = 1024,
    MOST_DEFAULT_POOL_ROWS = 8192
};

static uint32_t smaller(uint32_t a, uint32_t b) {
    return a < b ? a : b;
}

static gm_status read_options(gm_batch_options *options, const gm_batch_options *given, gm_error *error) {
    const gm_status status =
        given ? gm_read_struct(options, sizeof *options, given, "options", error) : GM_OK;
    if (status != GM_OK)
        return status;
    options->slot_count = options->slot_count ? options->slot_count : DEFAULT_SLOTS;
    options->max_rollback = options->max_rollback ? options->max_rollback : DEFAULT_ROLLBACK;
    options->arena_bytes = options->arena_bytes ? options->arena_bytes : DEFAULT_ARENA_BYTES;
    if (options->max_prepared_rows == 0)
        options->max_prepared_rows = options->slot_count < DEFAULT_POOL_ROWS
                                         ? DEFAULT_POOL_ROWS
                                         : smaller(options->slot_count, MOST_DEFAULT_POOL_ROWS);
    if ((unsigned)options->device > GM_DEVICE_CUDA)
        return gm_set_error(error, GM_ERROR_ARGUMENT, "options.device is not a gm_device");
    if (options->slot_count > MAX_SLOTS)
        return gm_set_error(error, GM_ERROR_LIMIT, "options.slot_count is above %d", MAX_SLOTS);
    if (options->max_rollback > MAX_ROLLBACK)
        return gm_set_error(error, GM_ERROR_LIMIT, "options.max_rollback is above %d", MAX_ROLLBACK);
    return GM_OK;
}

/* The staging copies and the slots share one allocation. Zeros are empty slots. */
static gm_status allocate_slots(gm_batch *batch, const gm_batch_options *options, gm_error *error) {
    gm_batch_view *view = &batch->view;
    view->slot_count = options->slot_count;
    view->max_rollback = options->max_rollback;
    view->slot_bytes = sizeof(gm_slot) + options->max_rollback * sizeof(gm_undo);
    batch->slot_grammars = (const gm_grammar **)calloc(view->slot_count, sizeof *batch->slot_grammars);
    if (!batch->slot_grammars)
        return gm_set_error(error, GM_ERROR_MEMORY, "out of memory");
    const size_t bytes = (size_t)view->slot_count * view->slot_bytes;
    void *memory = NULL;
    const gm_status status = batch->backend->allocate(batch, 2 * bytes, bytes, NULL, &memory, error);
    view->staging = memory;
    if (status == GM_OK)
        view->slots = view->staging + bytes;
    return status;
}

/* The words come first, so that each row's lie on whole cache lines. */
static gm_status allocate_pool(gm_batch *batch, uint32_t row_count, gm_ready_pool *pool, gm_error *error) {
    pool->row_count = row_count;
    pool->word_count = (batch->vocab->token_count / 1024 + 2) * 32; /* logits are often padded */
    const size_t bytes = (size_t)row_count * pool->word_count * sizeof *pool->words + GM_POOL_SLACK_BYTES;
    void *memory = NULL;
    const gm_status status =
        batch->backend->allocate(batch, bytes + row_count * sizeof *pool->rows, bytes, NULL, &memory, error);
    pool->words = memory;
    if (status == GM_OK)
        pool->rows = (gm_ready *)(pool->words + bytes / sizeof *pool->words);
    return status;
}

static gm_status allocate_all(gm_batch *batch, const gm_batch_options *options, gm_error *error) {
    const gm_backend *backend = batch->backend;
    const gm_token_block *tokens = batch->vocab->index->block;
    /* The CPU takes a sequence at a time, and a GPU as many as fit. */
    const uint32_t scratch_rows =
        smaller((backend->is_host ? 1 : options->slot_count) * GM_MAX_DRAFT_NODES, DEFAULT_POOL_ROWS);
    gm_status status = allocate_slots(batch, options, error);
    if (status == GM_OK)
        status = allocate_pool(batch, options->max_prepared_rows, &batch->prepared, error);
    if (status == GM_OK)
        status = allocate_pool(batch, scratch_rows, &batch->scratch, error);
    if (status == GM_OK && !backend->is_host)
        status = backend->allocate(batch, tokens->bytes, 0, tokens, &batch->device_vocab, error);
    if (status == GM_OK && !backend->is_host)
        status = backend->allocate(batch, options->arena_bytes, 0, NULL, &batch->device_arena, error);
    if (status != GM_OK)
        return status;
    batch->view.vocab.tokens = gm_tokens_open(tokens, backend->is_host ? tokens : batch->device_vocab);
    batch->view.vocab.size = batch->vocab->token_count;
    return backend->allocate(batch, sizeof batch->view, 0, &batch->view, &batch->device_view, error);
}

static gm_status open_batch(const gm_vocab *vocab, const gm_batch_options *options, bool checks_device,
                            gm_batch **out, gm_error *error) {
    if (out)
        *out = NULL;
    if (!vocab || !out)
        return gm_set_error(error, GM_ERROR_ARGUMENT, "`vocab` or `out` is NULL");
    gm_batch_options chosen = {0};
    gm_status status = read_options(&chosen, options, error);
    if (status != GM_OK)
        return status;
    gm_batch *batch = calloc(1, sizeof *batch);
    if (!batch)
        return gm_set_error(error, GM_ERROR_MEMORY, "out of memory");
    batch->backend = chosen.device == GM_DEVICE_CUDA ? &gm_cuda_backend : &gm_cpu_backend;
    batch->vocab = gm_vocab_retain(vocab);
    batch->arena.bytes = chosen.arena_bytes;
    status = batch->backend->open(batch, &chosen, error);
    if (status == GM_OK)
        status = allocate_all(batch, &chosen, error);
    if (status == GM_OK && checks_device && !batch->backend->is_host)
        status = gm_check_device(chosen.cuda_ordinal, error);
    if (status == GM_OK)
        *out = batch;
    else
        gm_batch_free(batch);
    return status;
}

gm_status gm_batch_open(const gm_vocab *vocab, const gm_batch_options *options, gm_batch **out,
                        gm_error *error) {
    return open_batch(vocab, options, false, out, error);
}

gm_status gm_batch_create(const gm_vocab *vocab, const gm_batch_options *options, gm_batch **out,
                          gm_error *error) {
    return open_batch(vocab, options, true, out, error);
}

void gm_batch_free(gm_batch *batch) {
    if (!batch)
        return;
    gm_batch_free_buffer(batch, batch->view.staging);
    gm_batch_free_buffer(batch, batch->prepared.words);
    gm_batch_free_buffer(batch, batch->scratch.words);
    gm_batch_free_buffer(batch, batch->device_vocab);
    gm_batch_free_buffer(batch, batch->device_arena);
    gm_batch_free_buffer(batch, batch->device_view);
    batch->backend->close(batch);
    gm_arena_clear(&batch->arena);
    free((void *)batch->slot_grammars);
    gm_vocab_free(batch->vocab);
    free(batch);
}

const gm_batch_view *gm_batch_get_view(const gm_batch *batch, uint32_t layout) {
    return batch && layout == GM_DEVICE_LAYOUT ? batch->device_view : NULL;
}

/* ---- Buffers ---- */

gm_status gm_batch_create_buffer(gm_batch *batch, size_t bytes, void **out, gm_error *error) {
    if (out)
        *out = NULL;
    if (!batch || !out)
        return gm_set_error(error, GM_ERROR_ARGUMENT, "`batch` or `out` is NULL");
    const gm_status status = batch->backend->allocate(batch, bytes ? bytes : 1, 0, NULL, out, error);
    if (status != GM_OK) {
        gm_batch_free_buffer(batch, *out);
        *out = NULL;
    }
    return status;
}

void gm_batch_free_buffer(gm_batch *batch, void *buffer) {
    if (batch && buffer)
        batch->backend->deallocate(batch, buffer);
}

gm_status gm_batch_copy(gm_batch *batch, void *to, const void *from, size_t bytes, void *stream,
                        gm_error *error) {
    if (!batch || (bytes > 0 && (!to || !from)))
        return gm_set_error(error, GM_ERROR_ARGUMENT, "`batch`, `to` or `from` is NULL");
    return batch->backend->copy(batch, to, from, bytes, stream, error);
}
