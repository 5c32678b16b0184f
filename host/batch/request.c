/* Sequences entering and leaving slots. Each is made whole on the host and copied in, in stream order. */
#include "batch/batch.h"

#include "base/context.h"
#include "table/block.h"
#include "table/grammar.h"
#include "vocab/index.h"

#include <math.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* Below this, dividing by the temperature could overflow, and the draw is as good as greedy. */
#define LEAST_TEMPERATURE 1e-6F

static gm_status check_slot(const gm_batch *batch, int32_t slot, gm_error *error) {
    if (!batch)
        return gm_set_error(error, GM_ERROR_ARGUMENT, "`batch` is NULL");
    if (!gm_slot_at(&batch->view, slot))
        return gm_set_error(error, GM_ERROR_ARGUMENT, "there is no slot %d: the batch has %u", slot,
                            batch->view.slot_count);
    return GM_OK;
}

/* Points the sequence at the batch's copy of its grammar, and puts it in a slot. */
static gm_status store(gm_batch *batch, int32_t slot, gm_slot *content, void *stream, gm_error *error) {
    gm_terms *terms = &content->sequence.terms;
    if (terms->grammar) {
        const gm_resident *resident = gm_arena_find(&batch->arena, terms->grammar);
        if (!resident)
            return gm_set_error(error, GM_ERROR_ARGUMENT, "the grammar is not uploaded to this batch");
        const bool counts_bytes = !terms->table.savings.plans;
        terms->table = gm_batch_table(batch, resident);
        if (counts_bytes)
            terms->table.savings = (gm_savings_view){0};
    }
    const gm_call call = {
        .operation = GM_PUT, .destination = gm_slot_at(&batch->view, slot), .content = content};
    return batch->backend->run(batch, &call, stream, error);
}

static gm_status read_tokens(const gm_vocab *vocab, const int32_t *given, size_t count, const char *kind,
                             int32_t *tokens, size_t capacity, gm_error *error) {
    if (count > capacity)
        return gm_set_error(error, GM_ERROR_LIMIT, "a request has at most %zu %s tokens, not %zu", capacity,
                            kind, count);
    if (count > 0 && !given)
        return gm_set_error(error, GM_ERROR_ARGUMENT, "request.%s_tokens is NULL", kind);
    for (size_t i = 0; i < count; i++) {
        if ((uint32_t)given[i] >= vocab->token_count)
            return gm_set_error(
                error, GM_ERROR_ARGUMENT,
                "%s token %d is outside the vocabulary's %u IDs, which its token_count option "
                "can extend",
                kind, given[i], vocab->token_count);
        tokens[i] = given[i];
    }
    return GM_OK;
}

static gm_status read_sampling(const gm_request *request, gm_terms *terms, gm_error *error) {
    if (!isfinite(request->temperature) || request->temperature < 0)
        return gm_set_error(error, GM_ERROR_ARGUMENT, "request.temperature must be finite, and 0 or more");
    if (!(request->top_p >= 0 && request->top_p <= 1))
        return gm_set_error(error, GM_ERROR_ARGUMENT, "request.top_p must be from 0 to 1");
    if (!(request->min_p >= 0 && request->min_p <= 1))
        return gm_set_error(error, GM_ERROR_ARGUMENT, "request.min_p must be from 0 to 1");
    terms->seed = request->seed;
    if (request->temperature < LEAST_TEMPERATURE)
        return GM_OK;
    terms->inverse_temperature = 1 / request->temperature;
    terms->filter.top_k = request->min_p == 1 ? 1 : request->top_k;
    if (request->top_p < 1)
        terms->filter.top_p = (uint32_t)ceilf(ldexpf(request->top_p, GM_SHARE_BITS));
    if (request->min_p > 0 && request->min_p < 1)
        terms->filter.min_gap = fminf(-logf(request->min_p) * request->temperature, FLT_MAX);
    return GM_OK;
}

static gm_status read_terms(const gm_vocab *vocab, gm_request request, gm_terms *terms, gm_error *error) {
    if (!request.stop_tokens && request.stop_token_count == 0)
        request.stop_tokens = gm_vocab_stop_tokens(vocab, &request.stop_token_count);
    gm_status status = read_tokens(vocab, request.stop_tokens, request.stop_token_count, "stop", terms->stops,
                                   GM_MAX_STOP_TOKENS, error);
    if (status == GM_OK)
        status = read_tokens(vocab, request.marker_tokens, request.marker_token_count, "marker",
                             terms->marker, GM_MAX_MARKER_TOKENS, error);
    if (status == GM_OK)
        status = read_sampling(&request, terms, error);
    if (status != GM_OK)
        return status;
    terms->grammar = request.grammar;
    terms->max_tokens = request.max_tokens < GM_COST_CEILING ? request.max_tokens : GM_COST_CEILING - 1;
    terms->reasoning_limit = request.max_reasoning_tokens ? request.max_reasoning_tokens : UINT32_MAX;
    terms->stop_count = (uint32_t)request.stop_token_count;
    terms->marker_count = (uint32_t)request.marker_token_count;
    for (uint32_t i = 0; i < terms->marker_count; i++)
        if (gm_is_stop(terms, terms->marker[i]))
            return gm_set_error(error, GM_ERROR_ARGUMENT, "marker token %d is also a stop token",
                                terms->marker[i]);
    return GM_OK;
}

/* A stop token is never text. The compile saw to it that plans can finish in tokens of one byte, which still
   holds unless such tokens are stops and some edge has no other. Returns the edge's first byte, or -1. */
static int byte_lost_to_stops(const gm_vocab *vocab, const gm_terms *terms) {
    gm_byte_set stops = {0};
    for (uint32_t i = 0; i < terms->stop_count; i++) {
        size_t length = 0;
        const uint8_t *text = (const uint8_t *)gm_vocab_token(vocab, terms->stops[i], &length);
        if (length == 1)
            gm_add_bytes(&stops, *text, *text);
    }
    const uint32_t count =
        gm_count_bytes(&stops) ? terms->grammar->block->sections[GM_SECTION_EDGES].count : 0;
    for (const gm_edge *edge = terms->table.automaton.edges, *end = edge + count; edge < end; edge++) {
        uint32_t byte = edge->low;
        while (byte <= edge->high && gm_has_byte(&stops, byte))
            byte++;
        if (byte > edge->high && edge->target != GM_DEAD)
            return edge->low;
    }
    return -1;
}

static bool stops_a_closer(const gm_vocab *vocab, const gm_terms *terms) {
    const gm_table_block *block = terms->grammar->block;
    for (uint32_t i = 0; i < terms->stop_count; i++) {
        const uint32_t count =
            gm_vocab_token(vocab, terms->stops[i], NULL) ? block->sections[GM_SECTION_CLOSERS].count : 0;
        for (const uint32_t *rank = gm_table_closers(block), *end = rank + count; rank < end; rank++)
            if (gm_item_token(vocab->index->tokens.sorted[*rank]) == (uint32_t)terms->stops[i])
                return true;
    }
    return false;
}

/* Checks that the budget holds the marker, the shortest document and a stop; reasoning may have the rest. */
static gm_status plan_budget(const gm_vocab *vocab, gm_sequence *sequence, gm_error *error) {
    gm_terms *terms = &sequence->terms;
    uint32_t needed = terms->marker_count + (terms->stop_count > 0);
    if (terms->grammar) {
        const int lost = byte_lost_to_stops(vocab, terms);
        if (lost >= 0)
            return gm_set_error(
                error, GM_ERROR_ARGUMENT,
                "max_tokens can't be guaranteed: the grammar needs the byte 0x%02X, which is a stop token",
                lost);
        if (stops_a_closer(vocab, terms))
            terms->table.savings = (gm_savings_view){0};
        gm_log log;
        needed += gm_finish_tokens(&terms->table, gm_cursor_at(&sequence->position, &log));
    }
    if (terms->max_tokens < needed)
        return gm_set_error(error, GM_ERROR_LIMIT,
                            "max_tokens is %u, but a whole document can only be guaranteed in %u or more",
                            terms->max_tokens, needed);
    if (terms->max_tokens - needed < terms->reasoning_limit)
        terms->reasoning_limit = terms->max_tokens - needed;
    return GM_OK;
}

gm_status gm_batch_join(gm_batch *batch, int32_t slot, const gm_request *request, void *stream,
                        gm_error *error) {
    gm_request given = {0};
    gm_slot content = {0};
    gm_sequence *sequence = &content.sequence;
    gm_status status = check_slot(batch, slot, error);
    if (status == GM_OK)
        status = gm_read_struct(&given, sizeof given, request, "request", error);
    if (status == GM_OK)
        status = read_terms(batch->vocab, given, &sequence->terms, error);
    if (status == GM_OK && given.grammar) {
        sequence->terms.table = given.grammar->table;
        gm_position_start(&given.grammar->table.automaton, &sequence->position);
    }
    if (status == GM_OK && given.max_tokens != 0)
        status = plan_budget(batch->vocab, sequence, error);
    if (status != GM_OK)
        return status;
    const gm_vocab_view vocab = {batch->vocab->index->tokens, batch->vocab->token_count};
    sequence->progress.status = gm_sequence_settle(&vocab, sequence);
    return store(batch, slot, &content, stream, error);
}

gm_status gm_batch_leave(gm_batch *batch, int32_t slot, void *stream, gm_error *error) {
    const gm_status status = check_slot(batch, slot, error);
    return status == GM_OK ? store(batch, slot, &(gm_slot){0}, stream, error) : status;
}

/* ---- Preemption ---- */

typedef struct saved_sequence {
    gm_slot content;
    uint64_t seal;
} saved_sequence;

/* Ties the bytes to a table and a vocabulary, so that no other is ever walked from this position. */
static uint64_t seal(const gm_batch *batch, const gm_grammar *grammar, const gm_slot *content) {
    uint64_t hash = batch->vocab->fingerprint + batch->vocab->token_count;
    if (grammar)
        hash = XXH3_64bits_withSeed(grammar->block, grammar->block->bytes, hash);
    return XXH3_64bits_withSeed(content, sizeof *content, hash);
}

size_t gm_saved_sequence_bytes(void) {
    return sizeof(saved_sequence);
}

gm_status gm_batch_save(gm_batch *batch, int32_t slot, void *saved, void *stream, gm_error *error) {
    saved_sequence copy = {0};
    gm_status status = check_slot(batch, slot, error);
    if (status != GM_OK || !saved)
        return status != GM_OK ? status : gm_set_error(error, GM_ERROR_ARGUMENT, "`saved` is NULL");
    status = gm_batch_copy(batch, &copy.content, gm_slot_at(&batch->view, slot), sizeof copy.content, stream,
                           error);
    if (status != GM_OK)
        return status;
    const gm_resident *resident = gm_arena_find(&batch->arena, copy.content.sequence.terms.grammar);
    copy.content.sequence.history = (gm_history){0};
    copy.seal = seal(batch, resident ? resident->grammar : NULL, &copy.content);
    memcpy(saved, &copy, sizeof copy);
    return GM_OK;
}

gm_status gm_batch_restore(gm_batch *batch, int32_t slot, const gm_grammar *grammar, const void *saved,
                           void *stream, gm_error *error) {
    const gm_status status = check_slot(batch, slot, error);
    if (status != GM_OK || !saved)
        return status != GM_OK ? status : gm_set_error(error, GM_ERROR_ARGUMENT, "`saved` is NULL");
    saved_sequence copy;
    memcpy(&copy, saved, sizeof copy);
    gm_terms *terms = &copy.content.sequence.terms;
    /* An ended sequence may have lost its grammar to a release. */
    if (!terms->grammar && !gm_sequence_is_live(&copy.content.sequence))
        grammar = NULL;
    if (copy.seal != seal(batch, grammar, &copy.content))
        return gm_set_error(error, GM_ERROR_ARGUMENT,
                            "the saved sequence is damaged, or is for another grammar or vocabulary");
    terms->grammar = grammar;
    return store(batch, slot, &copy.content, stream, error);
}
