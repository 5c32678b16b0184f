/* The rows of patterns and formats, which are mostly slices, against the plain reference. */
#include "automata/regex/format_patterns.h"
#include "matcher/matcher.h"
#include "support/masks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SCHEMA_BYTES = 512 };

#define PICK(seed, array) (array)[(size_t)rand_r(seed) % COUNT(array)]

static gm_grammar *compile_string(const gm_vocab *vocab, const char *keywords, gm_status also_fine) {
    char schema[SCHEMA_BYTES];
    const int length =
        snprintf(schema, sizeof schema,
                 "{\"type\":\"array\",\"minItems\":1,\"items\":{\"type\":\"string\",%s}}", keywords);
    gm_grammar *grammar = NULL;
    gm_error error;
    if (gm_compile_json_schema(vocab, schema, (size_t)length, NULL, &grammar, &error) != GM_OK &&
        error.status != also_fine)
        fail_msg("%s: %s", schema, error.message);
    return grammar;
}

static void random_keywords(unsigned *seed, char keywords[SCHEMA_BYTES]) {
    static const char *const sets[] = {"[a-z]",   "[a-z]", "[A-Za-z0-9]", "[a-m]",  "\\\\w",
                                       ".",       "\\\\S", "[^]",         "[^a]",   "[ -~]",
                                       "[a-zé😀]", "-",     "\\\\s",       "(ab|t)", "([a-z]+\\\\.)"};
    static const char *const counts[] = {"", "", "?", "+", "*", "{3}", "{1,4}", "{2,7}"};
    static const char *const bounds[] = {"",
                                         "",
                                         ",\"maxLength\":9",
                                         ",\"minLength\":5",
                                         ",\"minLength\":6,\"maxLength\":12",
                                         ",\"maxLength\":140"};
    char *end = stpcpy(keywords, rand_r(seed) % 4 ? "\"pattern\":\"^" : "\"pattern\":\"");
    for (int pieces = 1 + rand_r(seed) % 3; pieces > 0; pieces--) {
        end = stpcpy(end, PICK(seed, sets));
        end = stpcpy(end, PICK(seed, counts));
    }
    end = stpcpy(end, rand_r(seed) % 4 ? "$\"" : "\"");
    stpcpy(end, PICK(seed, bounds));
}

static void random_patterns_agree_with_the_reference(void **state) {
    (void)state;
    gm_vocab *vocab = awkward_vocab(1, 2000);
    unsigned seed = 1;
    uint32_t masks = 0;
    for (int round = 0; round < 150; round++) {
        char keywords[SCHEMA_BYTES];
        random_keywords(&seed, keywords);
        gm_grammar *grammar = compile_string(vocab, keywords, GM_ERROR_UNSATISFIABLE);
        masks += grammar ? assert_masks_agree(grammar, keywords, seed, 30).masks : 0;
        gm_grammar_free(grammar);
    }
    assert_true(masks > 5000);
    gm_vocab_free(vocab);
}

static void formats_agree_with_the_reference(void **state) {
    (void)state;
    gm_vocab *vocab = awkward_vocab(2, 2000);
    for (uint32_t i = 0; i < GM_FORMAT_COUNT; i++) {
        char keywords[SCHEMA_BYTES / 8];
        assert_true(snprintf(keywords, sizeof keywords, "\"format\":\"%s\"", gm_formats[i].name) > 0);
        gm_grammar *grammar = compile_string(vocab, keywords, GM_OK);
        assert_int_equal(assert_masks_agree(grammar, keywords, i, 80).rowless, 0);
        gm_grammar_free(grammar);
    }
    gm_vocab_free(vocab);
}

static void the_states_of_a_count_share_one_bitmap(void **state) {
    (void)state;
    gm_vocab *vocab = NULL;
    assert_int_equal(gm_vocab_load(shared_path("tokenizers/llama3.tiktoken"), NULL, &vocab, NULL), GM_OK);
    gm_grammar *grammar = compile_string(vocab, "\"pattern\":\"^[a-z]{1,20}-[a-z]{1,20}$\"", GM_OK);
    assert_in_range(gm_grammar_table_bytes(grammar), 0, 512 << 10);
    assert_int_equal(assert_masks_agree_along(grammar, "[\"abcdefghijklmnopqr-a\"").rowless, 0);
    gm_grammar_free(grammar);
    gm_vocab_free(vocab);
}

/* With Llama 3's tokens, at each budget where some are refused. Only the last few need token classes. */
static void masks_near_a_budget_agree_with_the_reference(void **state) {
    (void)state;
    static const struct {
        const char *schema, *text;
        bool has_classes;
    } cases[] = {{"{\"type\":\"string\",\"minLength\":40}", "\"The quick brown fox jumps over the ", false},
                 {"{\"type\":\"string\",\"minLength\":9,\"maxLength\":12}", "\"a\\", false},
                 {"{\"type\":\"string\",\"pattern\":\"^[A-Z][a-z]{8,20}$\"}", "\"", false},
                 {"{\"type\":\"array\",\"minItems\":2,\"items\":{\"type\":\"number\"}}", "[0.", false},
                 {"{\"type\":\"array\",\"uniqueItems\":true,\"items\":{\"type\":\"string\"}}",
                  "[\"red apple\",\"r", false},
                 {"{\"type\":\"object\"}", "{\"some key\":1,\"somet\":2,\"some", false},
                 {"{\"type\":\"object\"}", "{\"a\\nb\":1,\"a\\n\":2,\"a\\", false},
                 {"{\"type\":\"string\",\"pattern\":\"^\\\\S+( \\\\S+)*$\"}", "\"The quick", true},
                 {"{\"type\":\"string\",\"format\":\"email\"}", "\"john", true},
                 {"{\"type\":\"object\",\"propertyNames\":{\"pattern\":\"_id\"}}",
                  "{\"a_id\":1,\"a_ide\":2,\"a_i", true}};
    enum { WORDS = 4096 };
    static uint32_t tuned[WORDS];
    static uint32_t plain[WORDS];
    gm_vocab *vocab = NULL;
    assert_int_equal(gm_vocab_load(shared_path("tokenizers/llama3.tiktoken"), NULL, &vocab, NULL), GM_OK);
    for (uint32_t i = 0; i < COUNT(cases); i++) {
        gm_grammar *grammar = NULL;
        gm_matcher *matcher = NULL;
        gm_log log;
        assert_int_equal(
            gm_compile_json_schema(vocab, cases[i].schema, strlen(cases[i].schema), NULL, &grammar, NULL),
            GM_OK);
        assert_int_equal(gm_matcher_create(grammar, &matcher), GM_OK);
        assert_int_equal(gm_matcher_accept_text(matcher, cases[i].text, strlen(cases[i].text)),
                         strlen(cases[i].text));
        assert_int_equal(grammar->block->sections[GM_SECTION_CLASSES].count != 0, cases[i].has_classes);
        const uint32_t cost =
            gm_finish_tokens(&grammar->table, gm_cursor_at(&matcher->sequence.position, &log));
        for (uint32_t budget = cost - 1; budget <= cost + 1; budget++) {
            gm_mask_fill(grammar, &matcher->sequence.position, budget, tuned, WORDS);
            gm_mask_reference(grammar, &matcher->sequence.position, budget, plain, WORDS);
            assert_memory_equal(tuned, plain, sizeof tuned);
        }
        gm_matcher_free(matcher);
        gm_grammar_free(grammar);
    }
    gm_vocab_free(vocab);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_patterns_agree_with_the_reference),
        cmocka_unit_test(formats_agree_with_the_reference),
        cmocka_unit_test(masks_near_a_budget_agree_with_the_reference),
        cmocka_unit_test(the_states_of_a_count_share_one_bitmap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
