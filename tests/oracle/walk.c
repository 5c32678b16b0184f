/* A uniform choice of tokens would never leave the first string, so each step first draws a kind of byte. */
#include "walk.h"

#include "base/utf8.h"
#include "core/cost.h"
#include "matcher/matcher.h"
#include "json/writer.h"

#include <string.h>

enum { NO_TOKEN = -1, LONGEST_ROAM = 400, MOST_SLACK = 40, LONGEST_TEXT = 1 << 20 };

typedef struct walker {
    gm_matcher *matcher;
    const gm_automaton *automaton;
    uint32_t *mask, *reference;
    uint32_t token_count, word_count;
    uint64_t *seed;
} walker;

static walker start(gm_context *context, gm_matcher *matcher, uint64_t *seed) {
    gm_matcher_reset(matcher);
    const uint32_t token_count = (uint32_t)gm_vocab_size(matcher->grammar->vocab);
    const uint32_t word_count = token_count / 32 + 1;
    return (walker){.matcher = matcher,
                    .automaton = &matcher->grammar->table.automaton,
                    .mask = GM_NEW(context, uint32_t, word_count),
                    .reference = GM_NEW(context, uint32_t, word_count),
                    .token_count = token_count,
                    .word_count = word_count,
                    .seed = seed};
}

static void fill_mask(const walker *state) {
    gm_matcher_fill_bitmask(state->matcher, state->mask, state->word_count);
}

static bool allows(const walker *state, uint32_t token) {
    return (state->mask[token / 32] >> token % 32 & 1U) != 0;
}

/* The stop token, which the reference leaves out, is the vocabulary's last. */
static bool agrees_with_reference(const walker *state) {
    gm_mask_reference(state->matcher->grammar, &state->matcher->sequence.position, GM_UNBOUNDED,
                      state->reference, state->word_count);
    const uint32_t stop = state->token_count - 1;
    state->reference[stop / 32] |= (uint32_t)gm_matcher_is_complete(state->matcher) << stop % 32;
    return memcmp(state->mask, state->reference, state->word_count * sizeof *state->mask) == 0;
}

static uint32_t draw(const walker *state, uint32_t bound) {
    *state->seed = *state->seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state->seed >> 33) % bound;
}

static uint32_t current_cost(const walker *state) {
    gm_log log;
    return gm_finish_cost(state->automaton, gm_cursor_at(&state->matcher->sequence.position, &log));
}

static int32_t cheaper_byte(const walker *state) {
    const uint32_t cost = current_cost(state);
    const uint32_t first = draw(state, 256);
    for (uint32_t i = 0; i < 256; i++) {
        const uint32_t byte = (first + i) % 256;
        gm_log log;
        gm_cursor cursor = gm_cursor_at(&state->matcher->sequence.position, &log);
        if (allows(state, byte) && gm_step(state->automaton, &cursor, byte) &&
            gm_finish_cost(state->automaton, cursor) < cost)
            return (int32_t)byte;
    }
    return NO_TOKEN;
}

/* An allowed byte of `bytes`, or with NULL any allowed token that is text. */
static int32_t any_of(const walker *state, const char *bytes) {
    int32_t chosen = NO_TOKEN;
    uint32_t seen = 0;
    size_t length = 0;
    const uint32_t count = bytes ? (uint32_t)strlen(bytes) : state->token_count;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t token = bytes ? (uint8_t)bytes[i] : i;
        if (allows(state, token) && gm_vocab_token(state->matcher->grammar->vocab, (int32_t)token, &length) &&
            draw(state, ++seen) == 0)
            chosen = (int32_t)token;
    }
    return chosen;
}

static int32_t roam(const walker *state) {
    static const char *const KINDS[] = {
        "\"",           ",",          ",\"[{",      "\",:[]{}", "abc", "abctfn\"[{0123-",
        "0123456789.-", "\"[{tfn012", "\\/eE+.x\"", NULL};
    const int32_t token = any_of(state, KINDS[draw(state, sizeof KINDS / sizeof *KINDS)]);
    return token != NO_TOKEN ? token : any_of(state, "\",:[]{}abctfn0123456789-");
}

static void write_token(gm_context *context, const walker *state, gm_writer *text, int32_t token) {
    size_t length = 0;
    const char *bytes = gm_vocab_token(state->matcher->grammar->vocab, token, &length);
    gm_write(context, text, bytes, length);
}

static const char *take_steps(gm_context *context, const walker *state, gm_writer *text) {
    const uint32_t roaming = draw(state, 1 + draw(state, LONGEST_ROAM));
    while (text->count < LONGEST_TEXT) {
        fill_mask(state);
        if (draw(state, 4) == 0 && !agrees_with_reference(state))
            return "the mask differs from the reference";
        const bool complete = gm_matcher_is_complete(state->matcher);
        const bool closing = text->count >= roaming || draw(state, 8) == 0;
        int32_t token = complete ? NO_TOKEN : cheaper_byte(state);
        if (!complete && token == NO_TOKEN)
            return any_of(state, NULL) == NO_TOKEN ? "dead end" : "no byte lowers the cost";
        const int32_t roamed = closing ? NO_TOKEN : roam(state);
        token = roamed != NO_TOKEN ? roamed : token;
        if (token == NO_TOKEN)
            return NULL;
        write_token(context, state, text, token);
        if (gm_matcher_accept_token(state->matcher, token) != GM_OK)
            return "a token in the mask was refused";
    }
    return "no end in sight";
}

/* Never heads for the end of its own accord, so only the budget's masks can close the document. */
static const char *spend_budget(gm_context *context, const walker *state, gm_batch *batch, gm_writer *text) {
    const gm_request request = {.size = sizeof request,
                                .grammar = state->matcher->grammar,
                                .max_tokens =
                                    current_cost(state) + 1 + draw(state, 1 + draw(state, MOST_SLACK))};
    const gm_batch_rows rows = {.size = sizeof rows, .count = 1};
    const gm_bitmask mask = {
        .size = sizeof mask, .words = state->mask, .row_count = 1, .word_count = state->word_count};
    if (gm_batch_join(batch, 0, &request, NULL, NULL) != GM_OK)
        return "a budget that is enough was refused";
    for (uint32_t spent = 0; spent < request.max_tokens; spent++) {
        gm_batch_fill_bitmask(batch, &rows, &mask, NULL, NULL);
        int32_t token = roam(state);
        token = token != NO_TOKEN ? token : any_of(state, NULL);
        if (token == NO_TOKEN)
            return allows(state, state->token_count - 1) ? NULL : "dead end under a budget";
        write_token(context, state, text, token);
        int32_t status = GM_SLOT_FAILED;
        gm_batch_advance(batch, &rows, &token, NULL, NULL);
        gm_batch_get_status(batch, &rows, &status, NULL, NULL);
        if (status == GM_SLOT_FAILED)
            return "a token in a budget's mask was refused";
    }
    return "the budget was overrun";
}

walk random_walk(gm_context *context, gm_matcher *matcher, gm_batch *batch, uint64_t *seed) {
    const walker state = start(context, matcher, seed);
    gm_writer text = {0};
    walk result = {.fault = batch ? spend_budget(context, &state, batch, &text)
                                  : take_steps(context, &state, &text)};
    result.text = gm_written(context, &text);
    const size_t whole = gm_utf8_valid_length(result.text.bytes, result.text.length);
    if (!result.fault && whole < result.text.length)
        result.fault = "ill-formed UTF-8";
    result.text.length = whole;
    return result;
}

bool masks_allow(gm_context *context, gm_matcher *matcher, gm_text text) {
    const walker state = start(context, matcher, NULL);
    for (size_t i = 0; i < text.length; i++) {
        const uint8_t byte = (uint8_t)text.bytes[i];
        fill_mask(&state);
        if (!allows(&state, byte) || gm_matcher_accept_token(matcher, byte) != GM_OK)
            return false;
    }
    return gm_matcher_is_complete(matcher);
}
