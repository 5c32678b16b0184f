#include "support/walks.h"

#include "core/next_bytes.h"
#include "matcher/matcher.h"
#include "table/block.h"

#include <gramask/validate.h>

#include <stdlib.h>
#include <string.h>

enum { MOST_FREE_STEPS = 24, MOST_SPARE_TOKENS = 6, LONGEST_TEXT = 1 << 16, MASK_WORDS = 64 };

const gm_vocab *walk_vocab(void) {
    static gm_vocab *vocab;
    if (!vocab)
        assert_int_equal(gm_vocab_builtin(&vocab, NULL), GM_OK);
    return vocab;
}

gm_grammar *must_compile(text_compiler *compile, const char *source, const gm_compile_options *options) {
    gm_grammar *grammar = NULL;
    gm_error error;
    if (compile(walk_vocab(), source, strlen(source), options, &grammar, &error) != GM_OK)
        fail_msg("%.300s: %s", source, error.message);
    return grammar;
}

gm_error must_refuse(text_compiler *compile, const char *source, const gm_compile_options *options,
                     gm_status status, const char *message_part) {
    gm_grammar *grammar = NULL;
    gm_error error;
    if (compile(walk_vocab(), source, strlen(source), options, &grammar, &error) != status)
        fail_msg("%.300s: %s, not %s: %s", source, gm_status_string(error.status), gm_status_string(status),
                 error.message);
    assert_null(grammar);
    assert_contains(error.message, message_part);
    return error;
}

bool is_document(const gm_grammar *grammar, const char *text, size_t length) {
    gm_matcher *matcher = NULL;
    assert_int_equal(gm_matcher_create(grammar, &matcher), GM_OK);
    const bool whole =
        gm_matcher_accept_text(matcher, text, length) == length && gm_matcher_is_complete(matcher);
    gm_matcher_free(matcher);
    return whole;
}

void assert_language(text_compiler *compile, const language_case *example,
                     const gm_compile_options *options) {
    gm_grammar *grammar = must_compile(compile, example->source, options);
    for (const char *const *text = example->valid; *text; text++)
        if (!is_document(grammar, *text, strlen(*text)))
            fail_msg("%s refuses <%s>", example->source, *text);
    for (const char *const *text = example->invalid; *text; text++)
        if (is_document(grammar, *text, strlen(*text)))
            fail_msg("%s allows <%s>", example->source, *text);
    assert_walks_finish(grammar, example->source, 20, NULL, NULL);
    gm_grammar_free(grammar);
}

void assert_a_closer_lowers_the_cost(const gm_grammar *grammar, const gm_position *position,
                                     const char *name) {
    gm_log log = {0};
    const gm_tokens *tokens = &grammar->vocab->index->tokens;
    const uint32_t cost = gm_finish_tokens(&grammar->table, gm_cursor_at(position, &log));
    assert_true(cost <= gm_finish_cost(&grammar->table.automaton, gm_cursor_at(position, &log)));
    if (cost == GM_COST_CEILING || gm_is_complete(&grammar->table.automaton, gm_cursor_at(position, &log)))
        return;
    assert_true(cost > 0);
    const gm_query query = {&grammar->table, tokens, position, cost - 1, NULL};
    for (uint32_t i = 0; i < grammar->block->sections[GM_SECTION_CLOSERS].count; i++)
        if (gm_allows_token(&query, gm_item_token(tokens->sorted[gm_table_closers(grammar->block)[i]])))
            return;
    uint8_t byte = 0;
    if (gm_next_bytes(&query, 1, &byte) == 0)
        fail_msg("%s: no token lowers the cost of %u in state %u", name, cost, position->registers.state);
}

bool is_valid_under(const void *schema, const char *text, size_t length) {
    gm_report *report = NULL;
    assert_int_equal(gm_validate(schema, strlen(schema), text, length, NULL, &report, NULL), GM_OK);
    const bool valid = gm_report_outcome(report) == GM_OUTCOME_VALUE;
    gm_report_free(report);
    return valid;
}

typedef struct walker {
    gm_matcher *matcher;
    unsigned seed;
    size_t length;
    char text[LONGEST_TEXT];
} walker;

/* The first allowed token after a random one, which favours the rare kinds. False where there is none. */
static bool take_token(walker *walk, uint32_t budget) {
    const gm_grammar *grammar = walk->matcher->grammar;
    const uint32_t size = (uint32_t)gm_vocab_size(grammar->vocab);
    uint32_t words[MASK_WORDS];
    assert_true(size <= 32 * MASK_WORDS);
    gm_mask_fill(grammar, &walk->matcher->sequence.position, budget, words, MASK_WORDS);
    const uint32_t start = (uint32_t)rand_r(&walk->seed) % (rand_r(&walk->seed) % 2 ? size : 128);
    for (uint32_t i = 0; i < size; i++) {
        const uint32_t token = (start + i) % size;
        if (!(words[token / 32] >> token % 32 & 1U))
            continue;
        size_t length = 0;
        const char *bytes = gm_vocab_token(grammar->vocab, (int32_t)token, &length);
        assert_true(walk->length + length < LONGEST_TEXT);
        memcpy(walk->text + walk->length, bytes, length);
        walk->length += length;
        walk->text[walk->length] = '\0';
        assert_int_equal(gm_matcher_accept_token(walk->matcher, (int32_t)token), GM_OK);
        return true;
    }
    return false;
}

static void take_walk(walker *walk, const char *name) {
    gm_matcher_reset(walk->matcher);
    walk->length = 0;
    walk->text[0] = '\0';
    for (int steps = rand_r(&walk->seed) % MOST_FREE_STEPS; steps > 0; steps--) {
        assert_a_closer_lowers_the_cost(walk->matcher->grammar, &walk->matcher->sequence.position, name);
        take_token(walk, GM_NO_BUDGET);
    }
    gm_log log;
    uint32_t left = gm_finish_tokens(&walk->matcher->grammar->table,
                                     gm_cursor_at(&walk->matcher->sequence.position, &log));
    if (left == GM_COST_CEILING)
        fail_msg("%s has a dead end after <%s>", name, walk->text);
    if (rand_r(&walk->seed) % 2)
        left += (uint32_t)rand_r(&walk->seed) % MOST_SPARE_TOKENS;
    while (left > 0 && take_token(walk, left - 1))
        left--;
    if (!gm_matcher_is_complete(walk->matcher))
        fail_msg("%s is stuck after <%s>, with %u tokens left", name, walk->text, left);
}

void assert_walks_finish(const gm_grammar *grammar, const char *name, uint32_t count, text_judge *judge,
                         const void *rules) {
    walker walk = {.seed = count};
    assert_int_equal(gm_matcher_create(grammar, &walk.matcher), GM_OK);
    for (uint32_t i = 0; i < count; i++) {
        take_walk(&walk, name);
        if (judge && !judge(rules, walk.text, walk.length))
            fail_msg("%s allows <%s>", name, walk.text);
    }
    gm_matcher_free(walk.matcher);
}
