/* Counts that are too costly to unroll: fixed tails and passages. */
#include "support/quotes.h"
#include "support/walks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static size_t warning_count(const gm_grammar *grammar) {
    size_t count = 0;
    gm_grammar_warnings(grammar, &count);
    return count;
}

/* Strings of about that many characters, of which some are markers. */
static size_t random_string(char *text, unsigned *seed, int length) {
    static const char *const PIECES[] = {"-", "-", "a", "b", "0", "é", "\\\"", "a", "a", "a", "a", "a"};
    const int kinds = 3 + rand_r(seed) % 10;
    char *end = stpcpy(text, "\"");
    for (int left = length - 2 + rand_r(seed) % 30; left > 0; left--)
        end = stpcpy(end, rand_r(seed) % 200 ? PIECES[rand_r(seed) % kinds] : "\\n");
    return (size_t)(stpcpy(end, "\"") - text);
}

static void fixed_tails_agree_with_the_validator(void **state) {
    (void)state;
    static const struct {
        const char *schema;
        int length;
        bool exact;
    } CASES[] = {
        {"{'type':'string','pattern':'^.+-.{36}$'}", 38, true},
        {"{'type':'string','minLength':5,'pattern':'^.+-.{20}$'}", 20, true},
        {"{'type':'string','pattern':'-[^b]{64}$'}", 64, true},
        {"{'type':'string','pattern':'^[^0]*(?:a-|é)[^0]{14,17}$'}", 14, true},
        {"{'anyOf':[{'pattern':'^.*-.{20}$'},{'maxLength':24},{'pattern':'a$'}],'type':'string'}", 20, true},
        {"{'anyOf':[{'pattern':'^.*-.{20}$'},{'pattern':'^.*a.{24}$'}],'type':'string'}", 20, false},
        {"{'type':'string','pattern':'^.{1,40}-.{20}$'}", 40, false},
        {"{'oneOf':[{'pattern':'^.+-.{20}$'},{'pattern':'^-----'}],'type':'string'}", 20, false},
        {"{'type':'string','not':{'pattern':'^.+-.{36}$'}}", 30, false},
    };
    for (size_t i = 0; i < COUNT(CASES); i++) {
        char *schema = strdup(with_quotes(CASES[i].schema));
        gm_grammar *grammar = must_compile(gm_compile_json_schema, schema, NULL);
        assert_int_equal(warning_count(grammar) == 0, CASES[i].exact);
        for (unsigned run = 0, seed = 1; run < (CASES[i].exact ? 12 : 4); run++) {
            char text[512];
            size_t length = random_string(text, &seed, CASES[i].length);
            /* The validator is slow to start, so most of its time goes to texts that are allowed. */
            for (int tries = run % 2 * 50; tries > 0 && !is_document(grammar, text, length); tries--)
                length = random_string(text, &seed, CASES[i].length);
            const bool allowed = is_document(grammar, text, length);
            if ((allowed || CASES[i].exact) && allowed != is_valid_under(schema, text, length))
                fail_msg("<%s> is misjudged under %s", text, schema);
        }
        assert_walks_finish(grammar, schema, 4, is_valid_under, schema);
        gm_grammar_free(grammar);
        free(schema);
    }
}

#define UUID "3f2b8c1e-9d4a-4c6b-8a1f-2e7d5c9b0a11"

static void a_tail_may_follow_any_marker(void **state) {
    (void)state;
    language_case example = {".+-.{36}",
                             {"run-" UUID, "my-big-run-" UUID, "é--" UUID},
                             {"-" UUID, "my-big-run-" UUID "0", "run-" UUID "\n", "a\n-" UUID}};
    assert_language(gm_compile_regex, &example, NULL);
    example.source = "root ::= [^\\n]+ \"-\" tail\ntail ::= [^\\n]{36}";
    assert_language(gm_compile_gbnf, &example, NULL);
    example.source = "start: /.+-.{36}/";
    assert_language(gm_compile_lark, &example, NULL);
}

static bool allows_passage(const gm_grammar *grammar, const char *before, int count, const char *after) {
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    (void)fputs(before, out);
    for (int i = 0; i < count; i++)
        (void)fputs(i % 7 ? "x" : "é", out);
    (void)fputs(after, out);
    (void)fclose(out);
    const bool allowed = is_document(grammar, text, length);
    free(text);
    return allowed;
}

static void long_counts_take_few_states(void **state) {
    (void)state;
    static const struct {
        text_compiler *compile;
        const char *source, *before, *after;
        int min, max;
        size_t warnings;
    } CASES[] = {
        {gm_compile_regex, "<t>[^]{3,9000}</t>(yes|no)", "<t>", "</t>no", 3, 9000, 1},
        {gm_compile_regex, "A: [^\\n]{1,5000}\\nB: [^\\n]{2,7000}\\n", "A: a\nB: ", "\n", 2, 7000, 0},
        {gm_compile_regex, "(- [^\\n]{1,200}\\n){1,100}", "- a\n- ", "\n", 1, 200, 0},
        {gm_compile_gbnf, "root ::= \"<t>\" .{1,9000} \"</t>\" [yn]+", "<t>", "</t>y", 1, 9000, 1},
        {gm_compile_gbnf, "root ::= (\"'\" text \"'\")+\ntext ::= [^']{1,50000}", "'a''", "'", 1, 50000, 0},
        {gm_compile_gbnf, "root ::= \"A\" t \";B\" t \";\"\nt ::= [^;]{1,9000}", "Aa;B", ";", 1, 9000, 0},
        {gm_compile_gbnf, "root ::= \"a\" [^']{1,50000}", "a", "", 1, 50000, 0},
        {gm_compile_lark, "start: \"'\" /[^']{1,50000}/ \"'\" \"!\"*", "'", "'!", 1, 50000, 0},
    };
    for (size_t i = 0; i < COUNT(CASES); i++) {
        gm_grammar *grammar = must_compile(CASES[i].compile, CASES[i].source, NULL);
        assert_in_range(gm_grammar_state_count(grammar), 1, 2500);
        assert_int_equal(warning_count(grammar), CASES[i].warnings);
        const int counts[] = {CASES[i].min - 1, CASES[i].min, CASES[i].max, CASES[i].max + 1};
        for (int j = 0; j < 4; j++)
            assert_int_equal(allows_passage(grammar, CASES[i].before, counts[j], CASES[i].after), j % 3 != 0);
        assert_walks_finish(grammar, CASES[i].source, 6, NULL, NULL);
        gm_grammar_free(grammar);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(fixed_tails_agree_with_the_validator),
                                       cmocka_unit_test(a_tail_may_follow_any_marker),
                                       cmocka_unit_test(long_counts_take_few_states)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
