/* Checks a request, and works out from its budget how long it may reason. */
#define _GNU_SOURCE /* for memmem */
#include "matcher/terms.h"

#include "base/context.h"
#include "table/block.h"
#include "table/grammar.h"
#include "table/spelling.h"

#include <math.h>
#include <string.h>

/* Below this, dividing by the temperature could overflow, and the draw is as good as greedy. */
#define LEAST_TEMPERATURE 1e-6F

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

/* Masks leave out the tokens that overrun a marker which has begun. One that holds it whole they would have
   to look for at every step. */
static bool is_overrun_at_once(const gm_marker *marker, const gm_tokens *tokens) {
    const uint8_t *end = tokens->text + tokens->offsets[tokens->token_count];
    uint32_t token = 0;
    for (const uint8_t *at = tokens->text;
         (at = memmem(at, (size_t)(end - at), marker->text, marker->length)); at++) {
        while (tokens->text + tokens->offsets[token + 1] <= at)
            token++;
        if (gm_marker_after(marker, tokens, 0, token) == GM_OVERRUN)
            return true;
    }
    return false;
}

static gm_status read_marker_text(const gm_vocab *vocab, gm_text text, gm_marker *marker, gm_error *error) {
    const gm_tokens *tokens = &vocab->index->tokens;
    const int32_t named = gm_vocab_find_token(vocab, text.bytes, text.length);
    if (named >= 0 && !gm_vocab_token(vocab, named, NULL)) {
        marker->tokens[marker->length++] = named;
        return GM_OK;
    }
    if (text.length > GM_MAX_MARKER_BYTES)
        return gm_set_error(error, GM_ERROR_LIMIT, "a marker's text has at most %d bytes, not %zu",
                            GM_MAX_MARKER_BYTES, text.length);
    marker->is_text = true;
    marker->length = (uint32_t)text.length;
    memcpy(marker->text, text.bytes, text.length);
    for (uint32_t place = 0; place < marker->length; place++) {
        const uint8_t *rest = marker->text + place;
        const uint32_t length = marker->length - place;
        const gm_comparison longest =
            gm_longest_token(tokens, gm_rank_text(tokens, tokens->sorted_count, rest, length), rest, length);
        if (longest.length == 0)
            return gm_set_error(error, GM_ERROR_VOCABULARY,
                                "no token spells the marker's text from byte %u on", place);
        marker->tokens[place] = (int32_t)longest.token;
    }
    if (is_overrun_at_once(marker, tokens))
        return gm_set_error(
            error, GM_ERROR_ARGUMENT,
            "the marker's text lies inside a longer token: give a longer text, or marker_tokens");
    return GM_OK;
}

static gm_status read_marker(const gm_vocab *vocab, const gm_request *request, gm_marker *marker,
                             gm_error *error) {
    const gm_automaton *automaton = request->grammar ? &request->grammar->table.automaton : NULL;
    marker->is_tight = automaton && !(automaton->states[automaton->start].flags & GM_STATE_OPENS_JSON);
    if (request->marker_text_length == 0 && !request->marker_text) {
        marker->length = (uint32_t)request->marker_token_count;
        return read_tokens(vocab, request->marker_tokens, request->marker_token_count, "marker",
                           marker->tokens, GM_MAX_MARKER_TOKENS, error);
    }
    if (request->marker_text_length == 0 || !request->marker_text)
        return gm_set_error(error, GM_ERROR_ARGUMENT, "request.marker_text and its length must both be set");
    if (request->marker_token_count != 0)
        return gm_set_error(error, GM_ERROR_ARGUMENT, "a request has marker_tokens or marker_text, not both");
    return read_marker_text(vocab, (gm_text){request->marker_text, request->marker_text_length}, marker,
                            error);
}

static gm_status read_terms(const gm_vocab *vocab, gm_request request, gm_terms *terms, gm_error *error) {
    if (!request.stop_tokens && request.stop_token_count == 0) {
        request.stop_tokens = vocab->stop_tokens;
        request.stop_token_count =
            vocab->stop_count < GM_MAX_STOP_TOKENS ? vocab->stop_count : GM_MAX_STOP_TOKENS;
    }
    gm_status status = read_tokens(vocab, request.stop_tokens, request.stop_token_count, "stop", terms->stops,
                                   GM_MAX_STOP_TOKENS, error);
    if (status == GM_OK)
        status = read_marker(vocab, &request, &terms->marker, error);
    if (status == GM_OK)
        status = read_sampling(&request, terms, error);
    if (status != GM_OK)
        return status;
    terms->grammar = request.grammar;
    terms->max_tokens = request.max_tokens < GM_COST_CEILING ? request.max_tokens : GM_COST_CEILING - 1;
    terms->reasoning_limit = request.max_reasoning_tokens ? request.max_reasoning_tokens : UINT32_MAX;
    terms->stop_count = (uint32_t)request.stop_token_count;
    for (uint32_t i = 0; i < terms->marker.length; i++)
        if (gm_is_stop(terms, terms->marker.tokens[i]))
            return gm_set_error(error, GM_ERROR_ARGUMENT, "marker token %d is also a stop token",
                                terms->marker.tokens[i]);
    return GM_OK;
}

/* A stop token is never text. The compile saw to it that plans can finish in tokens of one byte, which must
   still hold without those that are stops. */
static gm_status check_stop_bytes(const gm_vocab *vocab, const gm_terms *terms, gm_error *error) {
    const gm_automaton *automaton = &terms->table.automaton;
    gm_byte_set stops = {0};
    for (uint32_t i = 0; i < terms->stop_count; i++) {
        size_t length = 0;
        const uint8_t *text = (const uint8_t *)gm_vocab_token(vocab, terms->stops[i], &length);
        if (length == 1)
            gm_add_bytes(&stops, *text, *text);
    }
    const gm_byte_set others = gm_select_bytes(vocab->index->single_bytes, &stops, false);
    for (uint32_t byte = gm_next_byte(&stops, 0); byte < 256; byte = gm_next_byte(&stops, byte + 1))
        for (uint32_t state = 0; state < gm_grammar_state_count(terms->grammar); state++) {
            const gm_edge *edge = gm_find_edge(automaton, &automaton->states[state], byte);
            if (edge && gm_needs_edge(automaton, state, edge, &others))
                return gm_set_error(error, GM_ERROR_ARGUMENT,
                                    "the document could not be finished: the grammar needs the byte 0x%02X, "
                                    "which is a stop token",
                                    byte);
        }
    return GM_OK;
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

/* The most tokens that forcing the marker takes, however much of it has come. */
static uint32_t marker_cost(const gm_marker *marker, const gm_tokens *tokens) {
    uint32_t most = 0;
    for (uint32_t place = 0; place < marker->length; place++) {
        uint32_t count = 0;
        for (uint32_t matched = place; matched < marker->length; count++)
            matched = gm_marker_after(marker, tokens, matched, (uint32_t)marker->tokens[matched]);
        most = count > most ? count : most;
    }
    return most;
}

/* The shortest document is seldom an answer, so reasoning can't have all that is left beyond it. */
static uint32_t kept_for_answer(uint32_t spare, uint32_t shortest, uint32_t asked) {
    enum { AMPLE = 256 };
    if (asked != 0)
        return asked <= shortest ? 0 : asked - shortest < spare ? asked - shortest : spare;
    return spare / 4 > AMPLE ? spare / 4 : spare / 2 < AMPLE ? spare / 2 : AMPLE;
}

/* Checks that the budget holds the marker, the shortest document and a stop, and shares out the rest. */
static gm_status plan_budget(const gm_vocab *vocab, gm_sequence *sequence, uint32_t min_answer_tokens,
                             gm_error *error) {
    gm_terms *terms = &sequence->terms;
    uint32_t shortest = 0;
    if (terms->grammar) {
        if (stops_a_closer(vocab, terms))
            terms->table.savings = (gm_savings_view){0};
        gm_log log;
        shortest = gm_finish_tokens(&terms->table, gm_cursor_at(&sequence->position, &log));
    }
    const uint32_t needed =
        marker_cost(&terms->marker, &vocab->index->tokens) + shortest + (terms->stop_count > 0);
    if (terms->max_tokens < needed)
        return gm_set_error(error, GM_ERROR_LIMIT,
                            "max_tokens is %u, but a whole document can only be guaranteed in %u or more",
                            terms->max_tokens, needed);
    const uint32_t spare = terms->max_tokens - needed;
    const uint32_t limit = spare - kept_for_answer(spare, shortest, min_answer_tokens);
    terms->budget_ends_reasoning = limit < terms->reasoning_limit;
    terms->reasoning_limit = terms->budget_ends_reasoning ? limit : terms->reasoning_limit;
    return GM_OK;
}

gm_status gm_sequence_begin(const gm_vocab *vocab, gm_request request, gm_sequence *sequence,
                            gm_error *error) {
    gm_status status = read_terms(vocab, request, &sequence->terms, error);
    if (status == GM_OK && request.grammar) {
        sequence->terms.table = request.grammar->table;
        gm_position_start(&request.grammar->table.automaton, &sequence->position);
        status = check_stop_bytes(vocab, &sequence->terms, error);
    }
    if (status == GM_OK && request.max_tokens != 0)
        status = plan_budget(vocab, sequence, request.min_answer_tokens, error);
    if (status == GM_OK)
        sequence->progress.status =
            gm_sequence_settle(&(gm_vocab_view){vocab->index->tokens, vocab->token_count}, sequence);
    return status;
}
