/* The matcher: a position, the rows for its masks and the byte step for its tokens. */
#include "matcher/matcher.h"

#include <stdlib.h>
#include <string.h>

gm_status gm_matcher_create(const gm_grammar *grammar, gm_matcher **out) {
    if (out)
        *out = NULL;
    if (!grammar || !out)
        return GM_ERROR_ARGUMENT;
    gm_matcher *matcher = malloc(sizeof *matcher);
    if (!matcher)
        return GM_ERROR_MEMORY;
    matcher->grammar = gm_grammar_retain(grammar);
    matcher->rowless_steps = 0;
    gm_matcher_reset(matcher);
    *out = matcher;
    return GM_OK;
}

gm_status gm_matcher_clone(const gm_matcher *matcher, gm_matcher **out) {
    const gm_status status = gm_matcher_create(matcher ? matcher->grammar : NULL, out);
    if (matcher && status == GM_OK) {
        (*out)->stopped = matcher->stopped;
        gm_position_copy(&(*out)->position, &matcher->position);
    }
    return status;
}

void gm_matcher_reset(gm_matcher *matcher) {
    if (!matcher)
        return;
    matcher->stopped = false;
    gm_position_start(&matcher->grammar->table.automaton, &matcher->position);
}

bool gm_matcher_is_complete(const gm_matcher *matcher) {
    gm_log log;
    return matcher &&
           gm_is_complete(&matcher->grammar->table.automaton, gm_cursor_at(&matcher->position, &log));
}

gm_status gm_matcher_fill_bitmask(gm_matcher *matcher, uint32_t *words, size_t word_count) {
    if (!matcher || !words)
        return GM_ERROR_ARGUMENT;
    const gm_vocab *vocab = matcher->grammar->vocab;
    if (word_count < ((size_t)vocab->token_count + 31) / 32)
        return GM_ERROR_ARGUMENT;
    if (matcher->stopped)
        memset(words, 0, word_count * sizeof *words);
    else if (!gm_mask_fill(matcher->grammar, &matcher->position, GM_NO_BUDGET, words, word_count))
        matcher->rowless_steps++;
    const gm_automaton *automaton = &matcher->grammar->table.automaton;
    const bool complete = matcher->stopped || gm_matcher_is_complete(matcher);
    for (uint32_t i = 0; (complete || automaton->token_edge_count != 0) && i < vocab->stop_count; i++) {
        const uint32_t stop = (uint32_t)vocab->stop_tokens[i];
        const bool allowed = complete || gm_ends_with_token(automaton, &matcher->position, stop);
        words[stop / 32] = (words[stop / 32] & ~(1U << stop % 32)) | (uint32_t)allowed << stop % 32;
    }
    return GM_OK;
}

static bool is_stop(const gm_vocab *vocab, int32_t token) {
    for (uint32_t i = 0; i < vocab->stop_count; i++)
        if (vocab->stop_tokens[i] == token)
            return true;
    return false;
}

gm_status gm_matcher_accept_token(gm_matcher *matcher, int32_t token) {
    if (!matcher)
        return GM_ERROR_ARGUMENT;
    const gm_grammar *grammar = matcher->grammar;
    gm_log log;
    gm_cursor cursor = gm_cursor_at(&matcher->position, &log);
    const bool stops = is_stop(grammar->vocab, token);
    if (stops && gm_matcher_is_complete(matcher)) {
        matcher->stopped = true;
        return GM_OK;
    }
    const gm_automaton *automaton = &grammar->table.automaton;
    if (matcher->stopped ||
        !gm_step_token(automaton, &grammar->vocab->index->tokens, &cursor, (uint32_t)token) ||
        (stops && !gm_is_complete(automaton, cursor)))
        return GM_ERROR_REFUSED;
    gm_cursor_commit(&cursor, &matcher->position);
    matcher->stopped = stops;
    return GM_OK;
}

size_t gm_matcher_accept_text(gm_matcher *matcher, const char *text, size_t length) {
    if (!matcher || !text || matcher->stopped)
        return 0;
    for (size_t i = 0; i < length; i++) {
        gm_log log;
        gm_cursor cursor = gm_cursor_at(&matcher->position, &log);
        if (!gm_step(&matcher->grammar->table.automaton, &cursor, (uint8_t)text[i]))
            return i;
        gm_cursor_commit(&cursor, &matcher->position);
    }
    return length;
}

void gm_matcher_free(gm_matcher *matcher) {
    if (!matcher)
        return;
    gm_grammar_free(matcher->grammar);
    free(matcher);
}
