/* The matcher's contract: masks, refusals, stop tokens and copies. */
#include "support/test.h"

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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_refusal_changes_nothing, set_up, tear_down),
        cmocka_unit_test_setup_teardown(only_stops_follow_a_stop, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_clone_goes_its_own_way, set_up, tear_down),
        cmocka_unit_test_setup_teardown(wrong_calls_are_refused, set_up, tear_down)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
