/* The grammar cache on one thread: what counts as equal, and what the byte cap drops. */
#include "support/test.h"

#include <gramask/cache.h>
#include <string.h>

static gm_vocab *vocab;

static gm_cache *create(size_t max_bytes) {
    gm_cache *cache = NULL;
    assert_int_equal(gm_cache_create(vocab, max_bytes, &cache, NULL), GM_OK);
    return cache;
}

static gm_cache_statistics statistics_of(gm_cache *cache) {
    gm_cache_statistics statistics = {.size = sizeof statistics};
    assert_int_equal(gm_cache_get_statistics(cache, &statistics), GM_OK);
    return statistics;
}

static bool hits(gm_cache *cache, gm_source source, const char *text, const gm_compile_options *options) {
    const uint64_t before = statistics_of(cache).hits;
    gm_grammar *grammar = NULL;
    gm_error error;
    gm_cache_compile(cache, source, text, strlen(text), options, &grammar, &error);
    assert_string_equal(error.message, "");
    assert_non_null(grammar);
    gm_grammar_free(grammar);
    return statistics_of(cache).hits > before;
}

static void spelling_does_not_count_but_key_order_does(void **state) {
    (void)state;
    gm_cache *cache = create(SIZE_MAX);
    const gm_source schema = GM_SOURCE_JSON_SCHEMA;
    assert_false(hits(cache, schema, "{\"properties\":{\"a\":{},\"b\":{}}}", NULL));
    assert_true(
        hits(cache, schema, "\xEF\xBB\xBF{ \"properties\": {\r\n\"\\u0061\": {}, \"b\": {}}}\n", NULL));
    assert_false(hits(cache, schema, "{\"properties\":{\"b\":{},\"a\":{}}}", NULL));
    assert_false(hits(cache, schema, "{\"const\":9007199254740992}", NULL));
    assert_false(hits(cache, schema, "{\"const\":9007199254740993}", NULL));
    assert_false(hits(cache, schema, "true", NULL));
    assert_false(hits(cache, GM_SOURCE_REGEX, "true", NULL));
    assert_false(hits(cache, GM_SOURCE_REGEX, "true ", NULL));
    assert_false(hits(cache, GM_SOURCE_GBNF, "root ::= \"a\"", NULL));
    assert_true(hits(cache, GM_SOURCE_GBNF, "root ::= \"a\"", NULL));
    gm_cache_free(cache);
}

static void requests_are_equal_when_their_constraints_are(void **state) {
    (void)state;
    gm_cache *cache = create(SIZE_MAX);
    const char *const different[] = {
        "{\"messages\":[],\"guided_json\":{\"type\":\"null\"}}",
        "{\"messages\":[],\"guided_json\":\"{\\\"type\\\":\\\"string\\\"}\"}",
        "{\"messages\":[],\"guided_json\":\"{\\\"type\\\":\\\"number\\\"}\"}",
        "{\"messages\":[],\"guided_regex\":\"a\"}",
        "{\"messages\":[],\"guided_choice\":[\"a\"]}",
        "{\"messages\":[],\"tools\":[{\"name\":\"a\"}]}",
        "{\"messages\":[],\"tools\":[{\"name\":\"a\"}],\"parallel_tool_calls\":false}",
        "{\"messages\":[],\"tool_choice\":\"required\",\"tools\":[{\"name\":\"a\",\"input_schema\":{}}]}",
        "{\"messages\":[],\"tool_choice\":\"required\",\"tools\":[{\"name\":\"b\",\"input_schema\":{}}]}"};
    for (size_t i = 0; i < COUNT(different); i++)
        assert_false(hits(cache, GM_SOURCE_REQUEST, different[i], NULL));
    assert_true(hits(cache, GM_SOURCE_REQUEST, "{\"guided_regex\":\"a\",\"messages\":[\"Hello\"]}", NULL));
    gm_cache_free(cache);
}

static void options_count_by_their_effect(void **state) {
    (void)state;
    gm_cache *cache = create(SIZE_MAX);
    const gm_document documents[] = {{"urn:a", "true", 4}, {"urn:a", "{}", 2}, {"urn:b", "{}", 2}};
    gm_compile_options different[] = {{.max_depth = 32},
                                      {.max_depth = 3},
                                      {.whitespace = GM_WHITESPACE_COMPACT},
                                      {.max_whitespace = 2},
                                      {.any_order = true},
                                      {.schema_order = true},
                                      {.open_objects = true},
                                      {.lenient = true},
                                      {.allow_refusal = true},
                                      {.max_states = 9999},
                                      {.documents = &documents[0], .document_count = 1},
                                      {.documents = &documents[1], .document_count = 1},
                                      {.documents = &documents[2], .document_count = 1}};
    for (size_t i = 0; i < COUNT(different); i++) {
        different[i].size = sizeof different[i];
        assert_false(hits(cache, GM_SOURCE_JSON_SCHEMA, "{\"type\":\"null\"}", &different[i]));
    }
    assert_true(hits(cache, GM_SOURCE_JSON_SCHEMA, "{\"type\":\"null\"}", NULL));
    gm_compile_options marked[] = {
        {.tool_trigger = "<"}, {.tool_trigger = "["}, {.tool_trigger = "[", .tool_closer = "]"}};
    for (size_t i = 0; i < COUNT(marked); i++) {
        marked[i].size = sizeof marked[i];
        assert_true(hits(cache, GM_SOURCE_JSON_SCHEMA, "{\"type\":\"null\"}", &marked[i]));
        assert_false(
            hits(cache, GM_SOURCE_REQUEST, "{\"messages\":[],\"tools\":[{\"name\":\"a\"}]}", &marked[i]));
    }
    gm_cache_free(cache);
}

static void the_least_recently_used_goes_first(void **state) {
    (void)state;
    gm_cache *cache = create(SIZE_MAX);
    hits(cache, GM_SOURCE_REGEX, "A", NULL);
    const size_t cap = statistics_of(cache).bytes * 5 / 2;
    gm_cache_free(cache);

    cache = create(cap);
    const char *const texts[] = {"A", "B", "A", "C", "A", "B", "[a-z]{1,5}(xy|z){200}", "A", "B"};
    const bool expected[] = {false, false, true, false, true, false, false, true, true};
    for (size_t i = 0; i < COUNT(texts); i++) {
        assert_int_equal(hits(cache, GM_SOURCE_REGEX, texts[i], NULL), expected[i]);
        assert_in_range(statistics_of(cache).bytes, 1, cap);
    }
    assert_int_equal(statistics_of(cache).entries, 2);
    assert_int_equal(statistics_of(cache).evictions, 2);
    gm_cache_free(cache);
}

static void a_shared_grammar_outlives_the_cache(void **state) {
    (void)state;
    gm_cache *cache = create(SIZE_MAX);
    gm_grammar *grammars[2] = {NULL};
    for (size_t i = 0; i < COUNT(grammars); i++)
        assert_int_equal(gm_cache_compile(cache, GM_SOURCE_REGEX, "ab", 2, NULL, &grammars[i], NULL), GM_OK);
    assert_ptr_equal(grammars[0], grammars[1]);
    gm_cache_free(cache);
    gm_grammar_free(grammars[0]);
    gm_matcher *matcher = NULL;
    assert_int_equal(gm_matcher_create(grammars[1], &matcher), GM_OK);
    assert_int_equal(gm_matcher_accept_text(matcher, "abc", 3), 2);
    gm_matcher_free(matcher);
    gm_grammar_free(grammars[1]);
}

static void a_refusal_is_remembered_with_its_place(void **state) {
    (void)state;
    gm_cache *cache = create(SIZE_MAX);
    const char schema[] = "{\"items\":{\"minLength\":-1}}";
    for (uint64_t round = 0; round < 2; round++) {
        gm_grammar *grammar = NULL;
        gm_error error;
        assert_int_equal(
            gm_cache_compile(cache, GM_SOURCE_JSON_SCHEMA, schema, strlen(schema), NULL, &grammar, &error),
            GM_ERROR_SCHEMA);
        assert_null(grammar);
        assert_string_equal(error.pointer, "/items/minLength");
        assert_int_equal(statistics_of(cache).hits, round);
    }
    gm_cache_free(cache);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spelling_does_not_count_but_key_order_does),
        cmocka_unit_test(requests_are_equal_when_their_constraints_are),
        cmocka_unit_test(options_count_by_their_effect),
        cmocka_unit_test(the_least_recently_used_goes_first),
        cmocka_unit_test(a_shared_grammar_outlives_the_cache),
        cmocka_unit_test(a_refusal_is_remembered_with_its_place),
    };
    assert_int_equal(gm_vocab_builtin(&vocab, NULL), GM_OK);
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    gm_vocab_free(vocab);
    return failed;
}
