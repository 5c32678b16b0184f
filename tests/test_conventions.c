/* The rules that gramask.h states for every header. */
#include "support/test.h"

#include <gramask/batch.h>
#include <gramask/cache.h>
#include <gramask/inspect.h>
#include <gramask/validate.h>
#include <string.h>

/* The call must fail, and clear `out`. */
#define ASSERT_CLEARS(out, call)                                                                             \
    do {                                                                                                     \
        (out) = (void *)&(out);                                                                              \
        assert_int_equal(call, GM_ERROR_ARGUMENT);                                                           \
        assert_null(out);                                                                                    \
    } while (0)

static void a_failure_clears_out(void **state) {
    (void)state;
    gm_vocab *vocab = NULL;
    ASSERT_CLEARS(vocab, gm_vocab_load(NULL, NULL, &vocab, NULL));
    ASSERT_CLEARS(vocab, gm_vocab_create(NULL, NULL, 1, NULL, &vocab, NULL));
    gm_grammar *grammar = NULL;
    ASSERT_CLEARS(grammar, gm_compile_json_schema(NULL, NULL, 1, NULL, &grammar, NULL));
    ASSERT_CLEARS(grammar, gm_compile_request(NULL, NULL, 1, NULL, &grammar, NULL));
    ASSERT_CLEARS(grammar, gm_compile_regex(NULL, NULL, 1, NULL, &grammar, NULL));
    ASSERT_CLEARS(grammar, gm_compile_gbnf(NULL, NULL, 1, NULL, &grammar, NULL));
    ASSERT_CLEARS(grammar, gm_compile_choices(NULL, NULL, NULL, 1, NULL, &grammar, NULL));
    ASSERT_CLEARS(grammar, gm_grammar_load(NULL, NULL, &grammar, NULL));
    ASSERT_CLEARS(grammar, gm_cache_compile(NULL, GM_SOURCE_REGEX, NULL, 1, NULL, &grammar, NULL));
    gm_matcher *matcher = NULL;
    ASSERT_CLEARS(matcher, gm_matcher_create(NULL, &matcher));
    ASSERT_CLEARS(matcher, gm_matcher_clone(NULL, &matcher));
    gm_cache *cache = NULL;
    ASSERT_CLEARS(cache, gm_cache_create(NULL, 1, &cache, NULL));
    gm_batch *batch = NULL;
    ASSERT_CLEARS(batch, gm_batch_create(NULL, NULL, &batch, NULL));
    void *buffer = NULL;
    ASSERT_CLEARS(buffer, gm_batch_create_buffer(NULL, 1, &buffer, NULL));
    gm_report *report = NULL;
    ASSERT_CLEARS(report, gm_validate(NULL, 1, NULL, 1, NULL, &report, NULL));
    ASSERT_CLEARS(report, gm_strict_check(NULL, 1, NULL, &report, NULL));
    ASSERT_CLEARS(report, gm_strict_rewrite(NULL, 1, NULL, &report, NULL));
}

static void a_null_object_reads_as_empty(void **state) {
    (void)state;
    size_t counts[] = {1, 1, 1, 1, 1};
    assert_null(gm_vocab_token(NULL, 0, &counts[0]));
    assert_null(gm_vocab_stop_tokens(NULL, &counts[1]));
    assert_null(gm_grammar_warnings(NULL, &counts[2]));
    assert_null(gm_report_findings(NULL, &counts[3]));
    assert_string_equal(gm_report_text(NULL, &counts[4]), "");
    for (size_t i = 0; i < COUNT(counts); i++)
        assert_int_equal(counts[i], 0);
    assert_int_equal(gm_report_outcome(NULL), GM_OUTCOME_PARSE_ERROR);
    assert_int_equal(gm_vocab_size(NULL), 0);
    assert_int_equal(gm_grammar_state_count(NULL), 0);
    assert_int_equal(gm_grammar_table_bytes(NULL), 0);
    assert_int_equal(gm_grammar_slow_state_count(NULL), 0);
    assert_int_equal(gm_grammar_node_count(NULL), 0);
    assert_int_equal(gm_grammar_arcs(NULL, 0, NULL, 0), 0);
    assert_int_equal(gm_grammar_token_arcs(NULL, 0, NULL, 0), 0);
    assert_false(gm_grammar_node(NULL, 0).accepts);
    assert_int_equal(gm_matcher_place(NULL).state, 0);
    assert_int_equal(gm_matcher_accept_text(NULL, "a", 1), 0);
    assert_false(gm_matcher_is_complete(NULL));
    assert_null(gm_batch_get_view(NULL, 0));

    gm_matcher_reset(NULL);
    gm_batch_free_buffer(NULL, NULL);
    gm_batch_free(NULL);
    gm_cache_free(NULL);
    gm_report_free(NULL);
    gm_matcher_free(NULL);
    gm_grammar_free(NULL);
    gm_vocab_free(NULL);
}

static void a_count_may_be_null(void **state) {
    (void)state;
    gm_vocab *vocab = NULL;
    gm_grammar *grammar = NULL;
    gm_report *report = NULL;
    static const char schema[] = "{\"type\": \"string\", \"format\": \"unheard-of\"}";
    assert_int_equal(gm_vocab_builtin(&vocab, NULL), GM_OK);
    assert_int_equal(gm_compile_json_schema(vocab, schema, sizeof schema - 1, NULL, &grammar, NULL), GM_OK);
    assert_int_equal(gm_validate(schema, sizeof schema - 1, "1", 1, NULL, &report, NULL), GM_OK);
    assert_int_equal(gm_vocab_token(vocab, 'a', NULL)[0], 'a');
    assert_int_equal(gm_vocab_stop_tokens(vocab, NULL)[0], gm_vocab_size(vocab) - 1);
    assert_int_equal(gm_grammar_warnings(grammar, NULL)[0].kind, GM_WARNING_IGNORED);
    assert_string_equal(gm_report_findings(report, NULL)[0].keyword, "type");
    assert_string_equal(gm_report_text(report, NULL), "");
    gm_report_free(report);
    gm_grammar_free(grammar);
    gm_vocab_free(vocab);
}

/* As a program built against an earlier or a later release would pass them. */
static void options_may_be_shorter_or_longer(void **state) {
    (void)state;
    gm_vocab *vocab = NULL;
    gm_grammar *grammar = NULL;
    assert_int_equal(gm_vocab_builtin(&vocab, NULL), GM_OK);
    struct {
        gm_compile_options known;
        size_t unknown;
    } options = {{.size = sizeof options, .max_states = 2}, 1};
    assert_int_equal(gm_compile_regex(vocab, "abc", 3, &options.known, &grammar, NULL), GM_ERROR_ARGUMENT);
    options.unknown = 0;
    assert_int_equal(gm_compile_regex(vocab, "abc", 3, &options.known, &grammar, NULL), GM_ERROR_LIMIT);
    options.known.size = 0;
    assert_int_equal(gm_compile_regex(vocab, "abc", 3, &options.known, &grammar, NULL), GM_ERROR_ARGUMENT);
    options.known.size = offsetof(gm_compile_options, max_states);
    assert_int_equal(gm_compile_regex(vocab, "abc", 3, &options.known, &grammar, NULL), GM_OK);
    gm_grammar_free(grammar);
    gm_vocab_free(vocab);
}

#define NEWER(type)                                                                                          \
    (&(struct {                                                                                              \
          type known;                                                                                        \
          size_t unknown;                                                                                    \
      }){{.size = sizeof(type) + sizeof(size_t)}, 1}                                                         \
          .known)

static void every_struct_refuses_a_field_from_a_newer_header(void **state) {
    (void)state;
    gm_vocab *vocab = NULL;
    gm_batch *batch = NULL;
    gm_error errors[3];
    gm_vocab_create((const char *[]){"a"}, (size_t[]){1}, 1, NEWER(gm_vocab_options), &vocab, &errors[0]);
    assert_int_equal(gm_vocab_builtin(&vocab, NULL), GM_OK);
    gm_batch_create(vocab, NEWER(gm_batch_options), &batch, &errors[1]);
    assert_int_equal(gm_batch_create(vocab, NULL, &batch, NULL), GM_OK);
    gm_batch_join(batch, 0, NEWER(gm_request), NULL, &errors[2]);
    for (size_t i = 0; i < COUNT(errors); i++)
        assert_non_null(strstr(errors[i].message, "doesn't know"));
    gm_batch_free(batch);
    gm_vocab_free(vocab);
}

static void a_table_that_can_never_fit_is_not_a_full_arena(void **state) {
    (void)state;
    gm_vocab *vocab = NULL;
    gm_grammar *grammar = NULL;
    gm_batch *batch = NULL;
    gm_error error;
    const gm_batch_options options = {.size = sizeof options, .arena_bytes = 64};
    assert_int_equal(gm_vocab_builtin(&vocab, NULL), GM_OK);
    assert_int_equal(gm_compile_regex(vocab, "abc", 3, NULL, &grammar, NULL), GM_OK);
    assert_int_equal(gm_batch_create(vocab, &options, &batch, NULL), GM_OK);
    assert_int_equal(gm_batch_upload(batch, grammar, NULL, &error), GM_ERROR_ARGUMENT);
    assert_non_null(strstr(error.message, "can never fit"));
    assert_non_null(strstr(error.message, "arena_bytes is 64"));
    gm_batch_free(batch);
    gm_grammar_free(grammar);
    gm_vocab_free(vocab);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_failure_clears_out),
                                       cmocka_unit_test(a_null_object_reads_as_empty),
                                       cmocka_unit_test(a_count_may_be_null),
                                       cmocka_unit_test(options_may_be_shorter_or_longer),
                                       cmocka_unit_test(every_struct_refuses_a_field_from_a_newer_header),
                                       cmocka_unit_test(a_table_that_can_never_fit_is_not_a_full_arena)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
