/* Long enums and lists of choices, which are read by a lexicon. */
#include "matcher/matcher.h"
#include "support/masks.h"
#include "support/walks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TEXTS = 400, LONGEST = 64, FEW_STATES = 60 };

typedef struct text_list {
    char texts[TEXTS][LONGEST];
    char *json; /* the array's inside */
} text_list;

/* As they are spelled in a string. Some repeat, some are prefixes of others, and one is empty. */
static text_list *make_list(unsigned seed) {
    static const char *const pieces[] = {"a", "a", "b",   "e", "the", "name", " ",    "0",    "12",     "-",
                                         "é", ".", "\\n", "😀", ",",   "}",    "\\\"", "\\\\", "\\u0001"};
    text_list *list = test_calloc(1, sizeof *list);
    size_t length = 0;
    FILE *out = open_memstream(&list->json, &length);
    for (uint32_t i = 0; i < TEXTS; i++) {
        char *end = list->texts[i];
        for (int left = i || seed % 2 ? 1 + rand_r(&seed) % 9 : 0; left > 0; left--)
            end = stpcpy(end, pieces[(size_t)rand_r(&seed) % COUNT(pieces)]);
        assert_true(fprintf(out, "%s\"%s\"", i ? "," : "", list->texts[i]) > 0);
    }
    assert_int_equal(fclose(out), 0);
    return list;
}

static void free_list(text_list *list) {
    free(list->json);
    test_free(list);
}

/* Each @ stands for the list. */
static char *fill_in(const char *form, const text_list *list) {
    char *schema = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&schema, &length);
    for (const char *at = form; *at; at++)
        assert_true((*at == '@' ? fputs(list->json, out) : fputc(*at, out)) >= 0);
    assert_int_equal(fclose(out), 0);
    return schema;
}

static bool is_listed(const void *rules, const char *text, size_t length) {
    const text_list *list = rules;
    for (uint32_t i = 0; i < TEXTS; i++)
        if (strlen(list->texts[i]) == length && memcmp(list->texts[i], text, length) == 0)
            return true;
    return false;
}

static void assert_takes_just_the_list(const gm_grammar *grammar, const text_list *list, const char *quote) {
    assert_in_range(gm_grammar_state_count(grammar), 1, FEW_STATES);
    for (uint32_t i = 0; i < TEXTS; i++)
        for (size_t length = 0; length <= strlen(list->texts[i]); length++) {
            char text[LONGEST + 2];
            const int bytes =
                snprintf(text, sizeof text, "%s%.*s%s", quote, (int)length, list->texts[i], quote);
            assert_int_equal(is_document(grammar, text, (size_t)bytes),
                             is_listed(list, list->texts[i], length));
        }
}

static void an_enum_allows_just_its_values(void **state) {
    (void)state;
    for (unsigned seed = 0; seed < 2; seed++) {
        text_list *list = make_list(seed);
        char *schema = fill_in("{\"enum\":[@]}", list);
        gm_grammar *grammar = must_compile(gm_compile_json_schema, schema, NULL);
        assert_takes_just_the_list(grammar, list, "\"");
        gm_grammar_free(grammar);
        free(schema);
        free_list(list);
    }
}

static void choices_allow_just_themselves(void **state) {
    (void)state;
    gm_vocab *vocab = awkward_vocab(3, 400);
    text_list *list = make_list(3);
    const char *choices[TEXTS];
    for (uint32_t i = 0; i < TEXTS; i++)
        choices[i] = list->texts[i];
    gm_grammar *grammar = NULL;
    assert_int_equal(gm_compile_choices(vocab, choices, NULL, TEXTS, NULL, &grammar, NULL), GM_OK);
    assert_takes_just_the_list(grammar, list, "");
    assert_int_equal(assert_masks_agree(grammar, "choices", 1, 100).rowless, 0);
    assert_walks_finish(grammar, "choices", 40, is_listed, list);
    gm_grammar_free(grammar);
    vocab->dummy_prefix = vocab->decoded_alone = true;
    assert_int_equal(gm_compile_choices(vocab, choices, NULL, TEXTS, NULL, &grammar, NULL), GM_OK);
    assert_int_equal(assert_masks_agree(grammar, "choices after a space", 2, 100).rowless, 0);
    assert_walks_finish(grammar, "choices after a space", 20, NULL, NULL);
    gm_grammar_free(grammar);
    free_list(list);
    gm_vocab_free(vocab);
}

static void masks_and_budgets_hold_wherever_an_enum_stands(void **state) {
    (void)state;
    static const struct {
        const char *form;
        bool alone; /* no other string may start where it does */
    } places[] = {
        {"{\"type\":\"array\",\"minItems\":3,\"items\":{\"enum\":[@,null,1]}}", true},
        {"{\"properties\":{\"a\":{\"enum\":[@]},\"b\":{\"enum\":[@,\"x\"]}},\"required\":[\"b\"],\"type\":"
         "\"object\"}",
         true},
        {"{\"anyOf\":[{\"type\":\"array\",\"items\":{\"enum\":[@]},\"minItems\":2},"
         "{\"type\":\"array\",\"prefixItems\":[{\"enum\":[@]},{\"const\":1}],\"items\":false}]}",
         true},
        {"{\"type\":\"array\",\"items\":{\"anyOf\":[{\"enum\":[@]},"
         "{\"type\":\"string\",\"pattern\":\"^[^b]+z$\",\"maxLength\":4}]}}",
         false},
        {"{\"anyOf\":[{\"type\":\"array\",\"items\":{\"enum\":[@]}},{\"type\":\"array\",\"items\":{\"enum\":["
         "@,\"x\"]},\"maxItems\":1}]}",
         false},
        {"{\"type\":\"array\",\"minItems\":2,\"uniqueItems\":true,\"items\":{\"enum\":[@]}}", false}};
    for (uint32_t i = 0; i < COUNT(places); i++) {
        gm_vocab *vocab = awkward_vocab(i, 400);
        text_list *list = make_list(i);
        char *schema = fill_in(places[i].form, list);
        gm_grammar *grammar = NULL;
        assert_int_equal(gm_compile_json_schema(vocab, schema, strlen(schema), NULL, &grammar, NULL), GM_OK);
        assert_true(!places[i].alone || gm_grammar_state_count(grammar) < FEW_STATES);
        assert_table_verifies(grammar);
        assert_int_equal(assert_masks_agree(grammar, places[i].form, i, 200).rowless, 0);
        assert_walks_finish(grammar, places[i].form, 30, is_valid_under, schema);
        gm_grammar_free(grammar);
        free(schema);
        free_list(list);
        gm_vocab_free(vocab);
    }
}

static void values_that_another_branch_allows_take_no_states(void **state) {
    (void)state;
    text_list *list = make_list(0);
    char *schema =
        fill_in("{\"anyOf\":[{\"enum\":[@]},{\"type\":\"string\",\"minLength\":2,\"maxLength\":50}]}", list);
    gm_grammar *grammar = must_compile(gm_compile_json_schema, schema, NULL);
    assert_in_range(gm_grammar_state_count(grammar), 1, 2 * FEW_STATES);
    for (uint32_t i = 0; i < TEXTS; i++) {
        char text[LONGEST + 2];
        assert_true(
            is_document(grammar, text, (size_t)snprintf(text, sizeof text, "\"%s\"", list->texts[i])));
    }
    assert_false(is_document(grammar, "\"z\"", 3));
    gm_grammar_free(grammar);
    free(schema);
    free_list(list);
}

static void a_budget_counts_the_tokens_of_a_value(void **state) {
    (void)state;
    static const char *const tokens[] = {"\"", "a", "b", "c", "aaaa", "bb"};
    static const size_t lengths[] = {1, 1, 1, 1, 4, 2};
    gm_vocab *vocab = NULL;
    assert_int_equal(gm_vocab_create(tokens, lengths, COUNT(tokens), NULL, &vocab, NULL), GM_OK);
    char schema[4096];
    char *end = stpcpy(schema, "{\"enum\":[\"aaaaaaaabb\",\"ccccc\",\"");
    memcpy((char *)memset(end, 'c', 3000) + 3000, "\"]}", 4);
    const gm_compile_options options = {.size = sizeof options, .whitespace = GM_WHITESPACE_COMPACT};
    gm_grammar *grammar = NULL;
    assert_int_equal(gm_compile_json_schema(vocab, schema, strlen(schema), &options, &grammar, NULL), GM_OK);
    assert_int_not_equal(grammar->table.automaton.lexicon_count, 0);
    gm_position position;
    gm_log log;
    gm_position_start(&grammar->table.automaton, &position);
    assert_int_equal(gm_finish_cost(&grammar->table.automaton, gm_cursor_at(&position, &log)), 7);
    assert_int_equal(gm_finish_tokens(&grammar->table, gm_cursor_at(&position, &log)), 5);
    gm_grammar_free(grammar);
    gm_vocab_free(vocab);
}

static void a_list_past_the_table_limit_is_refused(void **state) {
    (void)state;
    text_list *list = make_list(0);
    char *schema = fill_in("{\"enum\":[@]}", list);
    const gm_compile_options options = {.size = sizeof options, .max_table_bytes = 10000};
    must_refuse(gm_compile_json_schema, schema, &options, GM_ERROR_LIMIT,
                "texts needs more than max_table_bytes");
    free(schema);
    free_list(list);
}

/* Its texts begin alike and end apart, and the first few are prefixes of the others. */
static char *with_long_list(const char *form, unsigned count) {
    static const char *const STARTS[] = {"a", "ab", "a\\\"", "\\\\", "é"};
    text_list *list = test_calloc(1, sizeof *list);
    size_t length = 0;
    FILE *out = open_memstream(&list->json, &length);
    assert_true(fputs("\"\",\"a\",\"ab\"", out) >= 0);
    for (unsigned i = 0, seed = 1; i < count; i++)
        assert_true(fprintf(out, ",\"%s%u\\n%x%x%x\"", STARTS[i % COUNT(STARTS)], i, i ? rand_r(&seed) : 1,
                            i ? rand_r(&seed) : 2, i ? rand_r(&seed) : 3) > 0);
    assert_int_equal(fclose(out), 0);
    char *schema = fill_in(form, list);
    free_list(list);
    return schema;
}

static void check_long_list(const char *form, unsigned count, language_case example) {
    char *schema = with_long_list(form, count);
    example.source = schema;
    assert_language(gm_compile_json_schema, &example, NULL);
    gm_grammar *grammar = must_compile(gm_compile_json_schema, schema, NULL);
    assert_in_range(gm_grammar_state_count(grammar), 1, 60000);
    assert_walks_finish(grammar, form, 10, is_valid_under, schema);
    gm_grammar_free(grammar);
    free(schema);
}

static void a_long_enum_may_give_unique_items(void **state) {
    (void)state;
    check_long_list(
        "{\"type\":\"array\",\"uniqueItems\":true,\"minItems\":3,\"items\":{\"enum\":[null,@]}}", 8000,
        (language_case){NULL,
                        {"[\"a\",\"a0\\n123\",\"\",null,\"ab\"]"},
                        {"[\"a0\\n123\",\"a\",\"a0\\n123\"]", "[\"a\",null,\"a\"]", "[\"a\",null,\"a0\"]"}});
}

/* Each item begins with a test, past which a row must still know what the lexicon holds. */
static void rows_see_a_lexicon_past_a_test(void **state) {
    (void)state;
    char *schema = with_long_list("{\"type\":\"array\",\"uniqueItems\":true,\"items\":{\"enum\":[@]}}", 7100);
    gm_vocab *vocab = awkward_vocab(5, 3000);
    gm_grammar *grammar = NULL;
    assert_int_equal(gm_compile_json_schema(vocab, schema, strlen(schema), NULL, &grammar, NULL), GM_OK);
    assert_int_equal(assert_masks_agree(grammar, "unique items", 1, 400).rowless, 0);
    gm_grammar_free(grammar);
    gm_vocab_free(vocab);
    free(schema);
}

static void a_list_of_thousands_loses_no_unique_item(void **state) {
    (void)state;
    check_long_list("{\"anyOf\":[{\"type\":\"array\",\"uniqueItems\":true,\"items\":{\"enum\":[@]}},"
                    "{\"type\":\"array\",\"items\":{\"type\":\"null\"}}]}",
                    1100, (language_case){NULL, {"[\"a\",\"ab\"]"}, {"[\"a\",\"a\"]"}});
    check_long_list("{\"type\":\"array\",\"uniqueItems\":true,\"items\":{\"type\":\"array\",\"maxItems\":1,"
                    "\"items\":{\"enum\":[@]}}}",
                    1100, (language_case){NULL, {"[[\"a\"],[\"ab\"]]"}, {"[[\"a\"],[\"a\"]]"}});
}

static void a_long_enum_under_not_or_as_names_is_exact_or_refused(void **state) {
    (void)state;
    const gm_compile_options any_order = {.size = sizeof any_order, .any_order = true};
    char *schema = with_long_list("{\"type\":\"string\",\"not\":{\"enum\":[@]}}", 4000);
    const language_case example = {schema, {"\"a0\\n124\"", "\"b\""}, {"\"a0\\n123\"", "\"\""}};
    assert_language(gm_compile_json_schema, &example, &any_order);
    free(schema);
    const gm_compile_options little = {.size = sizeof little, .max_work = 10000000};
    static const char *const FORMS[] = {"{\"not\":{\"enum\":[@]}}", "{\"propertyNames\":{\"enum\":[@]}}"};
    for (size_t i = 0; i < COUNT(FORMS); i++) {
        schema = with_long_list(FORMS[i], 6000);
        must_refuse(gm_compile_json_schema, schema, &little, GM_ERROR_LIMIT, "a long list of texts");
        free(schema);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_enum_allows_just_its_values),
        cmocka_unit_test(choices_allow_just_themselves),
        cmocka_unit_test(masks_and_budgets_hold_wherever_an_enum_stands),
        cmocka_unit_test(values_that_another_branch_allows_take_no_states),
        cmocka_unit_test(a_budget_counts_the_tokens_of_a_value),
        cmocka_unit_test(a_long_enum_may_give_unique_items),
        cmocka_unit_test(rows_see_a_lexicon_past_a_test),
        cmocka_unit_test(a_list_of_thousands_loses_no_unique_item),
        cmocka_unit_test(a_long_enum_under_not_or_as_names_is_exact_or_refused),
        cmocka_unit_test(a_list_past_the_table_limit_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
