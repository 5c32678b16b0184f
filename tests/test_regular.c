/* Regular expressions and lists of choices as whole grammars. */
#include "support/walks.h"

#include <regex.h>
#include <stdio.h>
#include <string.h>

static void a_regex_matches_the_whole_output(void **state) {
    (void)state;
    static const language_case cases[] = {
        {"", {""}, {"a"}},
        {"cat|dog", {"cat", "dog"}, {"cats", "hotdog", "catdog", ""}},
        {"^\\d{3}-\\d{4}$", {"555-0199"}, {"555-019", "555-01999", "555-0199\n"}},
        {".{2,3}", {"ab", "é中😀"}, {"😀", "abcd", "a\n", "a\xFF", "a\xED\xA0\x80"}},
        {"\\p{Lu}\\p{Ll}+", {"Émile", "Ωμέγα"}, {"émile", "É"}},
        {"\"\\\\\n", {"\"\\\n"}, {"\\\"\\\\\\n"}},
        {"(?=.*\\d)[a-z\\d]{3}", {"a1b"}, {"abc"}},
        {"\xEF\xBB\xBFyes", {"yes"}, {"\xEF\xBB\xBFyes"}},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_language(gm_compile_regex, &cases[i], NULL);
}

static bool matches_posix(const void *rules, const char *text, size_t length) {
    return strlen(text) == length && regexec(rules, text, 0, NULL, 0) == 0;
}

static void walks_through_a_regex_match_it(void **state) {
    (void)state;
    /* These mean the same in POSIX. */
    static const char *const patterns[] = {
        "^([a-z]+@[a-z]+\\.(com|org))$",
        "^((a|bbb){2,5})$",
        "^(-?(0|[1-9][0-9]*)(\\.[0-9]{1,2})?)$",
        "^([a-z ]{20,300})$",
        "^([ab]*a[ab]{4})$",
        "^(the( [a-z]{1,8}){0,40}\\.)$",
        "^(id-[0-9]{0,200};)$",
        "^((é|中文|😀)+ end)$",
    };
    for (size_t i = 0; i < COUNT(patterns); i++) {
        regex_t posix;
        assert_int_equal(regcomp(&posix, patterns[i], REG_EXTENDED | REG_NOSUB), 0);
        gm_grammar *grammar = must_compile(gm_compile_regex, patterns[i], NULL);
        assert_walks_finish(grammar, patterns[i], 60, matches_posix, &posix);
        gm_grammar_free(grammar);
        regfree(&posix);
    }
}

static void a_long_repeat_is_counted_and_leaves_room_for_its_ending(void **state) {
    (void)state;
    enum { MOST = 50000 };
    static char text[MOST + 8];
    gm_grammar *grammar = must_compile(gm_compile_regex, "[a-z]{0,50000}é!", NULL);
    assert_true(gm_grammar_state_count(grammar) < 10);
    gm_matcher *matcher = NULL;
    assert_int_equal(gm_matcher_create(grammar, &matcher), GM_OK);
    memset(text, 'a', sizeof text);
    assert_int_equal(gm_matcher_accept_text(matcher, text, sizeof text), MOST);
    assert_int_equal(gm_matcher_accept_text(matcher, "é!!", 4), 3);
    assert_true(gm_matcher_is_complete(matcher));
    gm_matcher_free(matcher);
    gm_grammar_free(grammar);
}

static void a_bad_regex_is_refused(void **state) {
    (void)state;
    const gm_compile_options options = {.size = sizeof options, .max_work = 5000000};
    must_refuse(gm_compile_regex, "ab(c", NULL, GM_ERROR_SYNTAX, "");
    must_refuse(gm_compile_regex, "caf\xE9", NULL, GM_ERROR_SYNTAX, "UTF-8");
    must_refuse(gm_compile_regex, "(a+)\\1", NULL, GM_ERROR_UNSUPPORTED, "reference");
    must_refuse(gm_compile_regex, "a^b", NULL, GM_ERROR_UNSATISFIABLE, "no text matches");
    must_refuse(gm_compile_regex, "[ab]*a[ab]{40}", &options, GM_ERROR_LIMIT, "max_work");
    gm_grammar *grammar = NULL;
    assert_int_equal(gm_compile_regex(walk_vocab(), NULL, 1, NULL, &grammar, NULL), GM_ERROR_ARGUMENT);
}

static const char *const CHOICES[] = {"red", "red green", "", "a|b.*", "café", "中文", "red", "\"x\"\n"};

static bool is_choice(const void *rules, const char *text, size_t length) {
    (void)rules;
    for (size_t i = 0; i < COUNT(CHOICES); i++)
        if (strlen(CHOICES[i]) == length && strcmp(CHOICES[i], text) == 0)
            return true;
    return false;
}

static void choices_are_literal_text(void **state) {
    (void)state;
    gm_grammar *grammar = NULL;
    assert_int_equal(gm_compile_choices(walk_vocab(), CHOICES, NULL, COUNT(CHOICES), NULL, &grammar, NULL),
                     GM_OK);
    for (size_t i = 0; i < COUNT(CHOICES); i++)
        assert_true(is_document(grammar, CHOICES[i], strlen(CHOICES[i])));
    assert_walks_finish(grammar, "choices", 200, is_choice, NULL);
    gm_grammar_free(grammar);

    assert_int_equal(
        gm_compile_choices(walk_vocab(), (const char *[]){"a\0bc"}, (size_t[]){3}, 1, NULL, &grammar, NULL),
        GM_OK);
    assert_true(is_document(grammar, "a\0b", 3));
    assert_false(is_document(grammar, "a", 1));
    gm_grammar_free(grammar);
}

static void fifty_thousand_choices_compile(void **state) {
    (void)state;
    enum { MANY = 50000 };
    static char texts[MANY][16];
    static const char *choices[MANY];
    for (int i = 0; i < MANY; i++) {
        (void)snprintf(texts[i], sizeof texts[i], "sku-%d", i * 7919);
        choices[i] = texts[i];
    }
    gm_grammar *grammar = NULL;
    assert_int_equal(gm_compile_choices(walk_vocab(), choices, NULL, MANY, NULL, &grammar, NULL), GM_OK);
    for (int i = 0; i < MANY; i += 97)
        assert_true(is_document(grammar, texts[i], strlen(texts[i])));
    assert_false(is_document(grammar, "sku-7918", 8));
    gm_grammar_free(grammar);
}

static void bad_choices_are_refused(void **state) {
    (void)state;
    static const struct {
        const char *choices[2];
        size_t count;
        gm_status status;
        const char *message;
    } cases[] = {
        {{"a"}, 0, GM_ERROR_UNSATISFIABLE, "empty"},
        {{"a", NULL}, 2, GM_ERROR_ARGUMENT, "choice 2 is NULL"},
        {{"a", "caf\xE9"}, 2, GM_ERROR_SYNTAX, "choice 2 is not UTF-8 at byte 4"},
        {{"12345", "67890"}, 2, GM_ERROR_LIMIT, "max_input_bytes (8)"},
    };
    const gm_compile_options options = {.size = sizeof options, .max_input_bytes = 8};
    for (size_t i = 0; i < COUNT(cases); i++) {
        gm_grammar *grammar = NULL;
        gm_error error;
        assert_int_equal(gm_compile_choices(walk_vocab(), cases[i].choices, NULL, cases[i].count, &options,
                                            &grammar, &error),
                         cases[i].status);
        assert_contains(error.message, cases[i].message);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_regex_matches_the_whole_output),
        cmocka_unit_test(walks_through_a_regex_match_it),
        cmocka_unit_test(a_long_repeat_is_counted_and_leaves_room_for_its_ending),
        cmocka_unit_test(a_bad_regex_is_refused),
        cmocka_unit_test(choices_are_literal_text),
        cmocka_unit_test(fifty_thousand_choices_compile),
        cmocka_unit_test(bad_choices_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
