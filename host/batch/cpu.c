/* The CPU backend. It takes one sequence at a time, so that in a whole step each mask is used while it is
 * still in the cache. */
#include "batch/batch.h"

#include "base/context.h"
#include "batch/cpu_rows.h"
#include "batch/prefetch.h"
#include "vocab/vocab.h"

#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 64 };

static void for_each_node(gm_row_work *work, gm_cpu_state *state, const gm_call *call, uint32_t index) {
    for (uint32_t node = 0; node < call->rows.node_count; node++)
        work(state, call, index, node);
}

/* Only the nodes that the picks lead to are sampled. */
static void sample(gm_cpu_state *state, const gm_call *call, uint32_t index) {
    const gm_draft draft = gm_draft_of(&call->rows, index);
    /* Every node's mask counts towards `narrowed`, as on a GPU. */
    const gm_slot *slot = gm_call_slot(call, index);
    const bool prepares_all =
        call->is_whole_step && slot && slot->sequence.terms.max_tokens != 0 && !slot->narrowed;
    if (prepares_all)
        for_each_node(gm_cpu_prepare, state, call, index);
    for (int32_t node = 0; node >= 0;) {
        if (call->is_whole_step && !prepares_all)
            gm_cpu_prepare(state, call, index, (uint32_t)node);
        gm_cpu_sample(state, call, index, (uint32_t)node);
        node = gm_draft_follow(&draft, node, gm_call_ready(call, index, (uint32_t)node)->token);
    }
    gm_report_picks(call, index);
}

/* Counts how often each slot is named, or with a `step` of 0 clears the counts. */
static void count_namings(gm_cpu_state *state, const gm_call *call, uint8_t step) {
    for (uint32_t index = 0; call->rows.slots && index < call->rows.count; index++) {
        const int32_t slot = call->rows.slots[index];
        if (gm_slot_at(&call->view, slot))
            state->namings[slot] = state->namings[slot] ? 2 * step : step;
    }
}

static bool fails_as_repeated(const gm_cpu_state *state, const gm_call *call, uint32_t index) {
    gm_slot *slot = gm_call_slot(call, index);
    const bool is_repeated = slot && state->namings[gm_call_slot_number(call, index)] > 1;
    if (is_repeated)
        gm_fail_repeated_slot(slot);
    return is_repeated;
}

static void fork_slots(const gm_cpu_state *state, const gm_call *call) {
    for (uint32_t index = 0; index < call->rows.count; index++)
        if (gm_fork_source(call, index))
            memcpy(gm_fork_staging(call, index), gm_fork_source(call, index), call->view.slot_bytes);
    for (uint32_t index = 0; index < call->rows.count; index++) {
        if (fails_as_repeated(state, call, index))
            continue;
        if (gm_fork_source(call, index))
            memcpy(gm_call_slot(call, index), gm_fork_staging(call, index), call->view.slot_bytes);
        gm_finish_fork(call, index);
    }
}

static void run_sequence(gm_cpu_state *state, gm_call *call, uint32_t index) {
    const gm_operation operation = call->operation;
    if (call->is_whole_step)
        call->pool.first_sequence = index;
    if (gm_is_update(operation) && !fails_as_repeated(state, call, index))
        gm_run_update(call, index);
    if (gm_is_lookahead(operation))
        gm_run_lookahead(call, index, &state->room);
    if (operation == GM_PREPARE || (operation == GM_APPLY && call->is_whole_step))
        for_each_node(gm_cpu_prepare, state, call, index);
    if (operation == GM_FILL_BITMASK)
        for_each_node(gm_cpu_fill_bitmask, state, call, index);
    if (operation == GM_APPLY || operation == GM_APPLY_BITMASK)
        for_each_node(gm_cpu_apply, state, call, index);
    if (operation == GM_SAMPLE)
        sample(state, call, index);
}

static void run_sequences(gm_cpu_state *state, gm_call call) {
    for (uint32_t first = 0; first < call.rows.count; first = gm_prefetch_end(&call, first)) {
        if (call.operation == GM_ADVANCE)
            gm_prefetch_advance(&call, first);
        if (call.is_whole_step || call.operation == GM_PREPARE || call.operation == GM_FILL_BITMASK)
            gm_prefetch_masks(&call, first);
        for (uint32_t index = first; index < gm_prefetch_end(&call, first); index++)
            run_sequence(state, &call, index);
    }
}

static gm_status run(gm_batch *batch, const gm_call *call, void *stream, gm_error *error) {
    (void)stream;
    (void)error;
    if (gm_changes_named_slots(call->operation))
        count_namings(batch->state, call, 1);
    if (call->operation == GM_PUT)
        *call->destination = *call->content;
    else if (call->operation == GM_FORK)
        fork_slots(batch->state, call);
    else
        run_sequences(batch->state, *call);
    if (gm_changes_named_slots(call->operation))
        count_namings(batch->state, call, 0);
    return GM_OK;
}

static gm_status allocate(gm_batch *batch, size_t bytes, size_t scratch_bytes, const void *content,
                          void **out, gm_error *error) {
    (void)batch;
    *out = NULL;
    if (bytes >= SIZE_MAX / 2 || posix_memalign(out, ALIGNMENT, bytes) != 0)
        return gm_set_error(error, GM_ERROR_MEMORY, "out of memory");
    if (content)
        memcpy(*out, content, bytes);
    else
        memset((uint8_t *)*out + scratch_bytes, 0, bytes - scratch_bytes);
    return GM_OK;
}

static void deallocate(gm_batch *batch, void *memory) {
    (void)batch;
    free(memory);
}

static gm_status copy(gm_batch *batch, void *to, const void *from, size_t bytes, void *stream,
                      gm_error *error) {
    (void)batch;
    (void)stream;
    (void)error;
    if (bytes > 0)
        memmove(to, from, bytes);
    return GM_OK;
}

void gm_cpu_set_vector(gm_batch *batch, const gm_vector_variant *vector) {
    ((gm_cpu_state *)batch->state)->vector = vector;
}

static gm_status open_cpu(gm_batch *batch, const gm_batch_options *options, gm_error *error) {
    const size_t word_count = (batch->vocab->token_count + 31) / 32;
    const size_t bytes = sizeof(gm_cpu_state) + word_count * sizeof(uint32_t) + options->slot_count;
    const gm_status status = allocate(batch, bytes, 0, NULL, &batch->state, error);
    gm_cpu_state *state = batch->state;
    if (!state)
        return status;
    state->kept = (uint32_t *)(state + 1);
    state->namings = (uint8_t *)(state->kept + word_count);
    state->vector = gm_vector_best();
    return GM_OK;
}

static void close_cpu(gm_batch *batch) {
    gm_batch_free_buffer(batch, batch->state);
}

const gm_backend gm_cpu_backend = {open_cpu, close_cpu, allocate, deallocate, copy, NULL, run, true};
