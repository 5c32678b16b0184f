/* The calls of the decode step: each checks its arguments and hands one gm_call to the backend. */
#include "batch/batch.h"

#include "base/context.h"
#include "matcher/arguments.h"

/* This keeps grids well inside 32 bits. */
enum { MAX_SEQUENCES = 1 << 24 };

static gm_status wrong(gm_error *error, const char *message) {
    return gm_set_error(error, GM_ERROR_ARGUMENT, "%s", message);
}

static gm_status read_rows(gm_call *call, const gm_batch_rows *given, gm_error *error) {
    gm_batch_rows *rows = &call->rows;
    const gm_status status = gm_read_struct(rows, sizeof *rows, given, "rows", error);
    if (status != GM_OK)
        return status;
    if (rows->count > MAX_SEQUENCES)
        return gm_set_error(error, GM_ERROR_LIMIT, "rows.count is above %d", MAX_SEQUENCES);
    if (rows->node_count > GM_MAX_DRAFT_NODES)
        return gm_set_error(error, GM_ERROR_LIMIT, "rows.node_count is above %d", GM_MAX_DRAFT_NODES);
    if (!rows->first_child != !rows->next_sibling)
        return wrong(error, "a draft tree needs both rows.first_child and rows.next_sibling");
    if (rows->row_starts && rows->node_count == 0)
        return wrong(error, "rows.row_starts needs rows.node_count, the most rows that a sequence has");
    if (rows->row_starts && rows->row_count > INT32_MAX)
        return wrong(error, "rows.row_count must be under 2^31");
    rows->node_count += rows->node_count == 0;
    if (!rows->row_starts)
        rows->row_count = rows->count * rows->node_count;
    return GM_OK;
}

static gm_status read_picks(gm_call *call, const gm_picks *given, gm_error *error) {
    const gm_status status = gm_read_struct(&call->picks, sizeof call->picks, given, "picks", error);
    return status == GM_OK && !call->picks.tokens ? wrong(error, "picks.tokens is NULL") : status;
}

static gm_status choose_pool(const gm_batch *batch, gm_call *call, gm_error *error) {
    const uint32_t needed = call->rows.count * call->rows.node_count;
    call->pool = call->is_whole_step ? batch->scratch : batch->prepared;
    if (!call->is_whole_step && needed > call->pool.row_count)
        return gm_set_error(error, GM_ERROR_LIMIT,
                            "rows.count times rows.node_count is %u, but the batch's max_prepared_rows is %u",
                            needed, call->pool.row_count);
    return GM_OK;
}

static gm_status read_logits(gm_call *call, const gm_logits *given, gm_error *error) {
    gm_logits *logits = &call->logits;
    const gm_status status = gm_read_struct(logits, sizeof *logits, given, "logits", error);
    if (status != GM_OK)
        return status;
    if (logits->row_stride == 0)
        logits->row_stride = logits->width;
    if ((unsigned)logits->type > GM_BFLOAT16)
        return wrong(error, "logits.type is not a gm_logit_type");
    if (!logits->data || (uintptr_t)logits->data % gm_logit_bytes(logits->type) != 0)
        return wrong(error, "logits.data is NULL, or not aligned to one element");
    if (logits->width == 0 || (uint64_t)logits->first_token + logits->width > GM_MAX_COLUMNS)
        return gm_set_error(error, GM_ERROR_ARGUMENT, "logits.width must be from 1 to %d, less first_token",
                            GM_MAX_COLUMNS);
    if (logits->row_stride < logits->width || logits->row_stride > UINT32_MAX)
        return wrong(error, "logits.row_stride must be at least the width, and under 2^32");
    if (logits->first_token != 0 && (!logits->is_shard || logits->token_map))
        return wrong(error, "logits.first_token needs is_shard, and no token_map");
    if (call->operation == GM_SAMPLE && (logits->is_shard || logits->token_map))
        return wrong(error, "sampling needs whole rows over the real vocabulary: no shard and no token_map");
    return GM_OK;
}

static bool is_one_of(gm_operation operation, unsigned set) {
    return (set >> operation & 1U) != 0;
}

enum {
    READS_LOGITS = 1 << GM_APPLY | 1 << GM_APPLY_BITMASK | 1 << GM_SAMPLE,
    READS_BITMASK = 1 << GM_FILL_BITMASK | 1 << GM_APPLY_BITMASK,
    READS_DRAFT =
        1 << GM_PREPARE | 1 << GM_FILL_BITMASK | 1 << GM_SAMPLE | 1 << GM_CHECK_DRAFT | 1 << GM_COMMIT_DRAFT,
    USES_POOL = 1 << GM_PREPARE | 1 << GM_APPLY | 1 << GM_SAMPLE
};

/* What a public call was given, besides the arrays that go straight into its gm_call. */
typedef struct arguments {
    const gm_batch_rows *rows;
    const gm_token_spans *spans; /* any call that has them advances first */
    const gm_logits *logits;
    const gm_bitmask *bitmask;
    const gm_picks *picks;
    const char *missing; /* the name of a needed argument that is NULL */
    void *stream;
} arguments;

static gm_status check(const gm_batch *batch, gm_call *call, arguments given, gm_error *error) {
    if (!batch || given.missing)
        return gm_set_error(error, GM_ERROR_ARGUMENT, "`%s` is NULL", batch ? given.missing : "batch");
    call->view = batch->view;
    gm_status status = read_rows(call, given.rows, error);
    if (status == GM_OK && given.spans)
        status = gm_read_spans(&call->spans, given.spans, call->rows.count, error);
    if (status == GM_OK && is_one_of(call->operation, READS_LOGITS))
        status = read_logits(call, given.logits, error);
    if (status == GM_OK && is_one_of(call->operation, READS_BITMASK))
        status = gm_read_bitmask(&call->bitmask, given.bitmask, error);
    if (status == GM_OK && call->operation == GM_SAMPLE)
        status = read_picks(call, given.picks, error);
    if (status == GM_OK && is_one_of(call->operation, USES_POOL))
        status = choose_pool(batch, call, error);
    if (status != GM_OK)
        return status;
    const bool reads_draft = call->is_whole_step || is_one_of(call->operation, READS_DRAFT);
    if (reads_draft && call->rows.node_count > 1 && !call->rows.draft_tokens)
        return wrong(error, "rows.node_count is above 1, but rows.draft_tokens is NULL");
    if (call->operation == GM_FILL_BITMASK && call->bitmask.row_count < call->rows.row_count)
        return wrong(error, "bitmask.row_count is less than the number of rows");
    if (call->operation == GM_FORK && call->rows.count > batch->view.slot_count)
        return wrong(error, "a fork has more rows than the batch has slots");
    return GM_OK;
}

static gm_status advance(gm_batch *batch, gm_call call, void *stream, gm_error *error) {
    call.operation = GM_ADVANCE;
    call.is_whole_step = false;
    return batch->backend->run(batch, &call, stream, error);
}

static gm_status submit(gm_batch *batch, gm_call call, arguments given, gm_error *error) {
    gm_status status = check(batch, &call, given, error);
    if (status != GM_OK || call.rows.count == 0)
        return status;
    if (given.spans)
        status = advance(batch, call, given.stream, error);
    if (status == GM_OK && call.operation != GM_ADVANCE)
        status = batch->backend->run(batch, &call, given.stream, error);
    if (status != GM_OK || call.operation != GM_SAMPLE || !call.is_whole_step)
        return status;
    call.spans = (gm_token_spans){.tokens = call.picks.tokens,
                                  .length = call.rows.node_count,
                                  .starts = call.rows.row_starts,
                                  .token_count = call.rows.row_count};
    return advance(batch, call, given.stream, error);
}

#define NEEDS(array) ((array) ? NULL : #array)
#define ONE_EACH(array) ((array) ? &(gm_token_spans){sizeof(gm_token_spans), array, .length = 1} : NULL)

gm_status gm_batch_prepare(gm_batch *batch, const gm_batch_rows *rows, const int32_t *tokens, void *stream,
                           gm_error *error) {
    return submit(batch, (gm_call){.operation = GM_PREPARE},
                  (arguments){.rows = rows, .spans = ONE_EACH(tokens), .stream = stream}, error);
}

gm_status gm_batch_apply_prepared(gm_batch *batch, const gm_batch_rows *rows, const gm_logits *logits,
                                  void *stream, gm_error *error) {
    return submit(batch, (gm_call){.operation = GM_APPLY},
                  (arguments){.rows = rows, .logits = logits, .stream = stream}, error);
}

gm_status gm_batch_sample_prepared(gm_batch *batch, const gm_batch_rows *rows, const gm_logits *logits,
                                   const gm_picks *picks, void *stream, gm_error *error) {
    return submit(batch, (gm_call){.operation = GM_SAMPLE},
                  (arguments){.rows = rows, .logits = logits, .picks = picks, .stream = stream}, error);
}

gm_status gm_batch_advance(gm_batch *batch, const gm_batch_rows *rows, const int32_t *tokens, void *stream,
                           gm_error *error) {
    return submit(
        batch, (gm_call){.operation = GM_ADVANCE},
        (arguments){.rows = rows, .spans = ONE_EACH(tokens), .missing = NEEDS(tokens), .stream = stream},
        error);
}

gm_status gm_batch_advance_spans(gm_batch *batch, const gm_batch_rows *rows, const gm_token_spans *spans,
                                 void *stream, gm_error *error) {
    return submit(batch, (gm_call){.operation = GM_ADVANCE},
                  (arguments){.rows = rows, .spans = spans, .missing = NEEDS(spans), .stream = stream},
                  error);
}

gm_status gm_batch_mask(gm_batch *batch, const gm_batch_rows *rows, const gm_logits *logits, void *stream,
                        gm_error *error) {
    return submit(batch, (gm_call){.operation = GM_APPLY, .is_whole_step = true},
                  (arguments){.rows = rows, .logits = logits, .stream = stream}, error);
}

gm_status gm_batch_advance_and_mask(gm_batch *batch, const gm_batch_rows *rows, const int32_t *tokens,
                                    const gm_logits *logits, void *stream, gm_error *error) {
    return submit(batch, (gm_call){.operation = GM_APPLY, .is_whole_step = true},
                  (arguments){.rows = rows,
                              .spans = ONE_EACH(tokens),
                              .logits = logits,
                              .missing = NEEDS(tokens),
                              .stream = stream},
                  error);
}

gm_status gm_batch_sample(gm_batch *batch, const gm_batch_rows *rows, const gm_logits *logits,
                          int32_t *tokens, void *stream, gm_error *error) {
    gm_picks picks = {.size = sizeof picks};
    picks.tokens = tokens;
    return submit(
        batch, (gm_call){.operation = GM_SAMPLE, .is_whole_step = true},
        (arguments){
            .rows = rows, .logits = logits, .picks = &picks, .missing = NEEDS(tokens), .stream = stream},
        error);
}

gm_status gm_batch_get_status(gm_batch *batch, const gm_batch_rows *rows, int32_t *statuses, void *stream,
                              gm_error *error) {
    return submit(batch, (gm_call){.operation = GM_GET_STATUS, .output = statuses},
                  (arguments){.rows = rows, .missing = NEEDS(statuses), .stream = stream}, error);
}

gm_status gm_batch_get_narrowed(gm_batch *batch, const gm_batch_rows *rows, int32_t *narrowed, void *stream,
                                gm_error *error) {
    return submit(batch, (gm_call){.operation = GM_GET_NARROWED, .output = narrowed},
                  (arguments){.rows = rows, .missing = NEEDS(narrowed), .stream = stream}, error);
}

gm_status gm_batch_fill_bitmask(gm_batch *batch, const gm_batch_rows *rows, const gm_bitmask *bitmask,
                                void *stream, gm_error *error) {
    return submit(batch, (gm_call){.operation = GM_FILL_BITMASK},
                  (arguments){.rows = rows, .bitmask = bitmask, .stream = stream}, error);
}

gm_status gm_batch_apply_bitmask(gm_batch *batch, const gm_batch_rows *rows, const gm_bitmask *bitmask,
                                 const gm_logits *logits, void *stream, gm_error *error) {
    return submit(batch, (gm_call){.operation = GM_APPLY_BITMASK},
                  (arguments){.rows = rows, .logits = logits, .bitmask = bitmask, .stream = stream}, error);
}

gm_status gm_batch_check_draft(gm_batch *batch, const gm_batch_rows *rows, int32_t *nodes, void *stream,
                               gm_error *error) {
    return submit(batch, (gm_call){.operation = GM_CHECK_DRAFT, .output = nodes},
                  (arguments){.rows = rows, .missing = NEEDS(nodes), .stream = stream}, error);
}

gm_status gm_batch_commit_draft(gm_batch *batch, const gm_batch_rows *rows, const int32_t *nodes,
                                void *stream, gm_error *error) {
    return submit(batch, (gm_call){.operation = GM_COMMIT_DRAFT, .input = nodes},
                  (arguments){.rows = rows, .missing = NEEDS(nodes), .stream = stream}, error);
}

gm_status gm_batch_rollback(gm_batch *batch, const gm_batch_rows *rows, const int32_t *counts, void *stream,
                            gm_error *error) {
    return submit(batch, (gm_call){.operation = GM_ROLLBACK, .input = counts},
                  (arguments){.rows = rows, .missing = NEEDS(counts), .stream = stream}, error);
}

gm_status gm_batch_fork(gm_batch *batch, const gm_batch_rows *rows, const int32_t *parents,
                        const uint64_t *seeds, void *stream, gm_error *error) {
    if (batch)
        batch->has_forked = true;
    return submit(batch, (gm_call){.operation = GM_FORK, .input = parents, .seeds = seeds},
                  (arguments){.rows = rows, .missing = NEEDS(parents), .stream = stream}, error);
}

gm_status gm_batch_get_forced_text(gm_batch *batch, const gm_batch_rows *rows, char *text, uint32_t capacity,
                                   int32_t *lengths, void *stream, gm_error *error) {
    return submit(
        batch,
        (gm_call){.operation = GM_GET_FORCED_TEXT, .text = text, .capacity = capacity, .output = lengths},
        (arguments){.rows = rows, .missing = text ? NEEDS(lengths) : "text", .stream = stream}, error);
}

gm_status gm_batch_get_forced_tokens(gm_batch *batch, const gm_batch_rows *rows, int32_t *tokens,
                                     int32_t *counts, void *stream, gm_error *error) {
    return submit(batch,
                  (gm_call){.operation = GM_GET_FORCED_TOKENS, .picks.tokens = tokens, .output = counts},
                  (arguments){.rows = rows, .missing = NEEDS(tokens), .stream = stream}, error);
}
