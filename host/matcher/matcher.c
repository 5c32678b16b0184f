/* The matcher: a sequence that refuses where a slot would fail. */
#include "matcher/matcher.h"

#include "base/context.h"
#include "matcher/terms.h"
#include "sequence/forced.h"

#include <stdlib.h>
#include <string.h>

gm_status gm_matcher_create_for_request(const gm_request *request, gm_matcher **out, gm_error *error) {
    if (out)
        *out = NULL;
    gm_request given = {0};
    gm_status status = gm_read_struct(&given, sizeof given, request, "request", error);
    if (status != GM_OK)
        return status;
    if (!given.grammar || !out)
        return gm_set_error(error, GM_ERROR_ARGUMENT, "request.grammar or `out` is NULL");
    gm_matcher *matcher = calloc(1, sizeof *matcher);
    if (!matcher)
        return gm_set_error(error, GM_ERROR_MEMORY, "out of memory");
    const gm_vocab *vocab = given.grammar->vocab;
    if (!given.stop_tokens && given.stop_token_count == 0 && vocab->stop_count > GM_MAX_STOP_TOKENS) {
        matcher->more_stops = vocab->stop_tokens + GM_MAX_STOP_TOKENS;
        matcher->more_stop_count = vocab->stop_count - GM_MAX_STOP_TOKENS;
    }
    status = gm_sequence_begin(vocab, given, &matcher->sequence, error);
    if (status != GM_OK) {
        free(matcher);
        return status;
    }
    matcher->start = matcher->sequence.progress;
    matcher->grammar = gm_grammar_retain(given.grammar);
    matcher->vocab = (gm_vocab_view){vocab->index->tokens, vocab->token_count};
    *out = matcher;
    return GM_OK;
}

gm_status gm_matcher_create(const gm_grammar *grammar, gm_matcher **out) {
    return gm_matcher_create_for_request(&(gm_request){.size = sizeof(gm_request), .grammar = grammar}, out,
                                         NULL);
}

gm_status gm_matcher_clone(const gm_matcher *matcher, gm_matcher **out) {
    if (out)
        *out = NULL;
    if (!matcher || !out)
        return GM_ERROR_ARGUMENT;
    gm_matcher *twin = malloc(sizeof *twin);
    if (!twin)
        return GM_ERROR_MEMORY;
    *twin = *matcher;
    if (!gm_history_copy(&twin->history, &matcher->history)) {
        free(twin);
        return GM_ERROR_MEMORY;
    }
    gm_grammar_retain(twin->grammar);
    *out = twin;
    return GM_OK;
}

void gm_matcher_reset(gm_matcher *matcher) {
    if (!matcher)
        return;
    matcher->sequence.progress = matcher->start;
    matcher->history.used = matcher->history.step_count = 0;
    gm_position_start(&matcher->grammar->table.automaton, &matcher->sequence.position);
}

void gm_matcher_free(gm_matcher *matcher) {
    if (!matcher)
        return;
    gm_grammar_free(matcher->grammar);
    free(matcher->history.bytes);
    free(matcher);
}

gm_slot_status gm_matcher_get_status(const gm_matcher *matcher) {
    return matcher ? (gm_slot_status)matcher->sequence.progress.status : GM_SLOT_EMPTY;
}

bool gm_matcher_is_complete(const gm_matcher *matcher) {
    return gm_matcher_get_status(matcher) > GM_SLOT_RUNNING;
}

/* ---- Tokens and text ---- */

static bool step(const gm_vocab_view *vocab, gm_sequence *sequence, int32_t token, gm_undo *undo) {
    if (!gm_sequence_is_live(sequence)) {
        gm_note_place(sequence, undo);
        return gm_is_stop(&sequence->terms, token);
    }
    if (gm_sequence_accept(vocab, sequence, token, undo))
        return true;
    gm_sequence_undo(sequence, undo);
    return false;
}

bool gm_matcher_step(const gm_matcher *matcher, gm_sequence *sequence, int32_t token, gm_undo *undo) {
    const int32_t first_stop = sequence->terms.stops[0];
    for (size_t i = 0; i < matcher->more_stop_count; i++)
        if (token == matcher->more_stops[i])
            sequence->terms.stops[0] = token;
    const bool is_allowed = step(&matcher->vocab, sequence, token, undo);
    sequence->terms.stops[0] = first_stop;
    return is_allowed;
}

size_t gm_matcher_accept_tokens(gm_matcher *matcher, const int32_t *tokens, size_t count) {
    size_t taken = 0;
    gm_undo undo;
    for (; matcher && tokens && taken < count; taken++) {
        if (!gm_matcher_step(matcher, &matcher->sequence, tokens[taken], &undo))
            break;
        gm_history_push(&matcher->history, &undo, true);
    }
    return taken;
}

gm_status gm_matcher_accept_token(gm_matcher *matcher, int32_t token) {
    if (!matcher)
        return GM_ERROR_ARGUMENT;
    return gm_matcher_accept_tokens(matcher, &token, 1) == 1 ? GM_OK : GM_ERROR_REFUSED;
}

size_t gm_matcher_check_tokens(const gm_matcher *matcher, const int32_t *tokens, size_t count) {
    if (!matcher || !tokens)
        return 0;
    gm_sequence copy;
    gm_undo undo;
    gm_sequence_copy(&copy, &matcher->sequence);
    size_t allowed = 0;
    while (allowed < count && gm_matcher_step(matcher, &copy, tokens[allowed], &undo))
        allowed++;
    return allowed;
}

/* Text uses up none of a budget, but must leave an ending that fits it. */
size_t gm_matcher_accept_text(gm_matcher *matcher, const char *text, size_t length) {
    if (!matcher || !text || gm_sequence_rule(&matcher->sequence) != GM_RULE_GRAMMAR)
        return 0;
    gm_sequence *sequence = &matcher->sequence;
    gm_query query = gm_sequence_query(&matcher->vocab, sequence);
    query.budget = gm_sequence_room(sequence);
    size_t taken = 0;
    for (; taken < length; taken++) {
        gm_log log;
        gm_undo undo;
        gm_cursor cursor = gm_cursor_at(&sequence->position, &log);
        if (!gm_step(&query.table->automaton, &cursor, (uint8_t)text[taken]) ||
            !gm_within_budget(&query, &cursor))
            break;
        gm_note_place(sequence, &undo);
        gm_sequence_move(sequence, &cursor, &undo);
        gm_history_push(&matcher->history, &undo, taken == 0);
    }
    sequence->progress.status = gm_sequence_settle(&matcher->vocab, sequence);
    return taken;
}

gm_status gm_matcher_rollback(gm_matcher *matcher, size_t count, gm_error *error) {
    if (!matcher)
        return gm_set_error(error, GM_ERROR_ARGUMENT, "`matcher` is NULL");
    if (count > matcher->history.step_count)
        return gm_set_error(error, GM_ERROR_ARGUMENT, "can't roll back %zu tokens: the matcher remembers %zu",
                            count, matcher->history.step_count);
    while (count-- > 0)
        gm_history_undo_step(&matcher->history, &matcher->sequence);
    return GM_OK;
}

/* ---- Jump-forward ---- */

static uint32_t clamp(size_t capacity) {
    return capacity < UINT32_MAX ? (uint32_t)capacity : UINT32_MAX;
}

size_t gm_matcher_get_forced_text(const gm_matcher *matcher, char *text, size_t capacity) {
    gm_sequence copy;
    return matcher && text ? gm_look_for_text(&matcher->sequence, &copy, text, clamp(capacity)) : 0;
}

size_t gm_matcher_get_forced_tokens(const gm_matcher *matcher, int32_t *tokens, size_t capacity) {
    gm_sequence copy;
    char text[GM_FORCED_BYTES];
    if (!matcher || !tokens)
        return 0;
    return gm_look_for_tokens(&matcher->vocab, &matcher->sequence, &copy, text, tokens, clamp(capacity));
}
