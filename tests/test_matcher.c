/* The matcher's contract: masks, refusals, stop tokens and copies. */
#include "support/test.h"

#include <gramask/matcher.h>
#include <string.h>

enum { A, B, AB, SPECIAL, STOP, OTHER_STOP = 40 };

static int set_up(void **state) {
    static const char *const tokens[] = {"a", "b", "ab", NULL, "a"};
    static const int32_t stops[] = {STOP, OTHER_STOP};
    const gm_vocab_options options = {.size = sizeof options, .stop_tokens = stops, .stop_token_count = 2};
    gm_vocab *vocab = NULL;
    gm_grammar *grammar = NULL;
    gm_matcher *matcher = NULL;
    assert_int_equal(gm_vocab_create(tokens, NULL, COUNT(tokens), &options, &vocab, NULL), GM_OK);
    assert_int_equal(gm_compile_regex(vocab, "aa?|abb", 7, NULL, &grammar, NULL), GM_OK);
    assert_int_equal(gm_matcher_create(grammar, &matcher), GM_OK);
    /* The matcher keeps both alive. */
    gm_vocab_free(vocab);
    gm_grammar_free(grammar);
    *state = matcher;
    return 0;
}

static int tear_down(void **state) {
    gm_matcher_free(*state);
    return 0;
}

static uint64_t mask_of(gm_matcher *matcher) {
    uint32_t words[] = {~0U, ~0U, ~0U};
    assert_int_equal(gm_matcher_fill_bitmask(matcher, words, COUNT(words)), GM_OK);
    assert_int_equal(words[2], 0);
    return (uint64_t)words[1] << 32 | words[0];
}

#define BIT(token) (1ULL << (token))
#define STOPS (BIT(STOP) | BIT(OTHER_STOP))

static void a_refusal_changes_nothing(void **state) {
    static const int32_t refused[] = {B, SPECIAL, STOP, 5, -1, 41, INT32_MAX, INT32_MIN};
    for (uint32_t i = 0; i < COUNT(refused); i++) {
        assert_int_equal(gm_matcher_accept_token(*state, refused[i]), GM_ERROR_REFUSED);
        assert_int_equal(mask_of(*state), BIT(A) | BIT(AB));
    }
    assert_int_equal(gm_matcher_accept_token(*state, A), GM_OK);
    assert_int_equal(gm_matcher_accept_token(*state, AB), GM_ERROR_REFUSED);
    assert_int_equal(mask_of(*state), BIT(A) | BIT(B) | STOPS);
}

static void only_stops_follow_a_stop(void **state) {
    assert_false(gm_matcher_is_complete(*state));
    assert_int_equal(gm_matcher_accept_token(*state, A), GM_OK);
    assert_int_equal(gm_matcher_accept_token(*state, OTHER_STOP), GM_OK);
    assert_true(gm_matcher_is_complete(*state));
    assert_int_equal(mask_of(*state), STOPS);
    assert_int_equal(gm_matcher_accept_token(*state, A), GM_ERROR_REFUSED);
    assert_int_equal(gm_matcher_accept_text(*state, "a", 1), 0);
    assert_int_equal(gm_matcher_accept_token(*state, STOP), GM_OK);
    gm_matcher_reset(*state);
    assert_int_equal(mask_of(*state), BIT(A) | BIT(AB));
}

static void a_clone_goes_its_own_way(void **state) {
    gm_matcher *clone = NULL;
    assert_int_equal(gm_matcher_accept_text(*state, "aba", 3), 2);
    assert_int_equal(gm_matcher_clone(*state, &clone), GM_OK);
    assert_int_equal(gm_matcher_accept_token(clone, B), GM_OK);
    assert_int_equal(mask_of(clone), STOPS);
    assert_int_equal(mask_of(*state), BIT(B));
    gm_matcher_free(clone);
}

static void wrong_calls_are_refused(void **state) {
    uint32_t word = 7;
    gm_matcher *made = *state;
    assert_int_equal(gm_matcher_fill_bitmask(*state, &word, 1), GM_ERROR_ARGUMENT);
    assert_int_equal(word, 7);
    assert_int_equal(gm_matcher_fill_bitmask(*state, NULL, 2), GM_ERROR_ARGUMENT);
    assert_int_equal(gm_matcher_accept_token(NULL, A), GM_ERROR_ARGUMENT);
    assert_int_equal(gm_matcher_clone(NULL, &made), GM_ERROR_ARGUMENT);
    assert_null(made);
}

static void several_tokens_are_checked_taken_and_undone(void **state) {
    static const int32_t tokens[] = {AB, B, STOP, OTHER_STOP, A};
    gm_error error;
    assert_int_equal(gm_matcher_check_tokens(*state, tokens, 5), 4);
    assert_int_equal(gm_matcher_get_status(*state), GM_SLOT_RUNNING);
    assert_int_equal(gm_matcher_accept_tokens(*state, tokens, 5), 4);
    assert_int_equal(gm_matcher_rollback(*state, 5, &error), GM_ERROR_ARGUMENT);
    assert_contains(error.message, "remembers 4");
    assert_int_equal(gm_matcher_rollback(*state, 1, NULL), GM_OK);
    assert_int_equal(gm_matcher_get_status(*state), GM_SLOT_FINISHED);
    assert_int_equal(gm_matcher_rollback(*state, 1, NULL), GM_OK);
    assert_int_equal(gm_matcher_get_status(*state), GM_SLOT_MUST_STOP);
    assert_int_equal(gm_matcher_rollback(*state, 2, NULL), GM_OK);
    assert_int_equal(gm_matcher_accept_text(*state, "abb", 3), 3);
    assert_int_equal(gm_matcher_rollback(*state, 1, NULL), GM_OK);
    assert_int_equal(mask_of(*state), BIT(A) | BIT(AB));
}

static void many_rows_are_filled_at_once(void **state) {
    uint32_t words[8][3];
    gm_matcher *clone = NULL;
    gm_error error;
    assert_int_equal(gm_matcher_clone(*state, &clone), GM_OK);
    assert_int_equal(gm_matcher_accept_token(clone, AB), GM_OK);
    const gm_matcher *const matchers[] = {*state, NULL, clone};
    const gm_bitmask bitmask = {sizeof bitmask, words[0], 8, 1, 3};
    const gm_token_spans drafts = {sizeof drafts, (int32_t[]){AB, A, B, B}, 0, (int32_t[]){0, 3, 3, 4}, 4};
    const uint32_t expected[] = {BIT(A) | BIT(AB), BIT(B), ~0U, ~0U, ~0U, BIT(B), BIT(STOP), 0};
    memset(words, 0, sizeof words);
    assert_int_equal(gm_matchers_fill_bitmask(matchers, 3, NULL, &drafts, &bitmask, NULL), GM_OK);
    for (size_t row = 0; row < COUNT(expected); row++)
        assert_memory_equal(words[row], ((uint32_t[]){expected[row], 0, 0}), sizeof words[row]);
    assert_int_equal(gm_matchers_fill_bitmask(matchers, 3, (int32_t[]){7, 1, 0}, NULL, &bitmask, NULL),
                     GM_OK);
    assert_true(words[7][0] == expected[0] && words[1][0] == ~0U && words[0][0] == BIT(B));
    assert_int_equal(gm_matchers_fill_bitmask(matchers, 1, (int32_t[]){5}, &drafts, &bitmask, &error),
                     GM_ERROR_ARGUMENT);
    assert_contains(error.message, "needs row 8");
    gm_matcher_free(clone);
}

static gm_matcher *open_request(const char *schema, gm_request request) {
    gm_vocab *vocab = NULL;
    gm_grammar *grammar = NULL;
    gm_matcher *matcher = NULL;
    const gm_compile_options options = {.size = sizeof options, .whitespace = GM_WHITESPACE_COMPACT};
    assert_int_equal(gm_vocab_builtin(&vocab, NULL), GM_OK);
    assert_int_equal(gm_compile_json_schema(vocab, schema, strlen(schema), &options, &grammar, NULL), GM_OK);
    request.size = sizeof request;
    request.grammar = grammar;
    assert_int_equal(gm_matcher_create_for_request(&request, &matcher, NULL), GM_OK);
    gm_grammar_free(grammar);
    gm_vocab_free(vocab);
    return matcher;
}

/* The text overwrites frames and remembered keys, which going back must restore. */
static void a_rollback_restores_every_earlier_mask(void **state) {
    (void)state;
    static const char text[] =
        "[{\"a\":[[1]],\"b\":{\"a\":2,\"c\":[]}},{\"c\":{\"b\":[{}]},\"a\":3},[[[\"x\"]]]]";
    uint32_t masks[sizeof text][32];
    uint32_t words[32];
    gm_matcher *matcher = open_request("{}", (gm_request){0});
    for (size_t i = 0; text[i]; i++) {
        assert_int_equal(gm_matcher_fill_bitmask(matcher, masks[i], COUNT(words)), GM_OK);
        assert_int_equal(gm_matcher_accept_token(matcher, text[i]), GM_OK);
    }
    for (size_t i = strlen(text); i-- > 0;) {
        assert_int_equal(gm_matcher_rollback(matcher, 1, NULL), GM_OK);
        assert_int_equal(gm_matcher_accept_text(matcher, text + i, strlen(text + i)), strlen(text + i));
        assert_true(gm_matcher_is_complete(matcher));
        assert_int_equal(gm_matcher_rollback(matcher, 1, NULL), GM_OK);
        assert_int_equal(gm_matcher_fill_bitmask(matcher, words, COUNT(words)), GM_OK);
        assert_memory_equal(words, masks[i], sizeof words);
    }
    gm_matcher_free(matcher);
}

static void a_request_brings_its_stops_reasoning_and_budget(void **state) {
    (void)state;
    static const int32_t stop = '$';
    static const int32_t marker = '>';
    gm_matcher *matcher = open_request("{\"type\":\"string\"}", (gm_request){.stop_tokens = &stop,
                                                                             .stop_token_count = 1,
                                                                             .marker_tokens = &marker,
                                                                             .marker_token_count = 1,
                                                                             .max_tokens = 9});
    assert_int_equal(gm_matcher_accept_tokens(matcher, (int32_t[]){'x', '>', '"', '$'}, 4), 3);
    assert_int_equal(gm_matcher_check_tokens(matcher, (int32_t[]){'a', 'a', 'a', 'a', 'a'}, 5), 4);
    assert_int_equal(gm_matcher_accept_tokens(matcher, (int32_t[]){'"', '$'}, 2), 2);
    assert_int_equal(gm_matcher_get_status(matcher), GM_SLOT_FINISHED);
    gm_matcher_reset(matcher);
    assert_int_equal(gm_matcher_accept_token(matcher, 'x'), GM_OK);
    gm_matcher_free(matcher);
}

static void forced_text_comes_as_bytes_or_tokens(void **state) {
    (void)state;
    char text[32] = {0};
    int32_t tokens[8];
    gm_matcher *matcher = open_request("{\"enum\":[{\"name\":1},{\"name\":2}]}", (gm_request){0});
    assert_int_equal(gm_matcher_get_forced_text(matcher, text, 3), 3);
    assert_int_equal(gm_matcher_get_forced_text(matcher, text, sizeof text), 8);
    assert_string_equal(text, "{\"name\":");
    assert_int_equal(gm_matcher_get_forced_tokens(matcher, tokens, COUNT(tokens)), 3);
    assert_int_equal(gm_matcher_accept_tokens(matcher, tokens, 3), 3);
    assert_int_equal(gm_matcher_accept_text(matcher, "2}", 2), 2);
    gm_matcher_free(matcher);
}

static void a_vocabulary_may_have_more_stops_than_a_request(void **state) {
    (void)state;
    static const int32_t stops[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10};
    const gm_vocab_options options = {
        .size = sizeof options, .stop_tokens = stops, .stop_token_count = COUNT(stops)};
    gm_vocab *vocab = NULL;
    gm_grammar *grammar = NULL;
    gm_matcher *matcher = NULL;
    assert_int_equal(gm_vocab_create((const char *[]){"a"}, NULL, 1, &options, &vocab, NULL), GM_OK);
    assert_int_equal(gm_compile_regex(vocab, "a", 1, NULL, &grammar, NULL), GM_OK);
    assert_int_equal(gm_matcher_create(grammar, &matcher), GM_OK);
    assert_int_equal(mask_of(matcher), 1);
    assert_int_equal(gm_matcher_accept_token(matcher, 10), GM_ERROR_REFUSED);
    assert_int_equal(gm_matcher_accept_tokens(matcher, (int32_t[]){0, 10, 1}, 3), 3);
    assert_int_equal(mask_of(matcher), 0x7FE);
    gm_matcher_free(matcher);
    gm_grammar_free(grammar);
    gm_vocab_free(vocab);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_refusal_changes_nothing, set_up, tear_down),
        cmocka_unit_test_setup_teardown(only_stops_follow_a_stop, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_clone_goes_its_own_way, set_up, tear_down),
        cmocka_unit_test_setup_teardown(several_tokens_are_checked_taken_and_undone, set_up, tear_down),
        cmocka_unit_test_setup_teardown(many_rows_are_filled_at_once, set_up, tear_down),
        cmocka_unit_test(a_rollback_restores_every_earlier_mask),
        cmocka_unit_test(a_request_brings_its_stops_reasoning_and_budget),
        cmocka_unit_test(forced_text_comes_as_bytes_or_tokens),
        cmocka_unit_test(a_vocabulary_may_have_more_stops_than_a_request),
        cmocka_unit_test_setup_teardown(wrong_calls_are_refused, set_up, tear_down)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
