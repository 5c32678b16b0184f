/* Patterns: what they mean, what they cost and how they are refused. tests/oracle compares random ones with
 * another engine. */
#include "automata/regex/pattern.h"
#include "support/walks.h"

#include <pthread.h>
#include <string.h>

typedef struct example {
    const char *pattern;
    const char *matching[5], *others[5];
    uint32_t most_states; /* 0 for any number */
} example;

static gm_text text_of(const char *bytes) {
    return (gm_text){bytes, strlen(bytes)};
}

static void check_example(gm_context *context, void *argument) {
    const example *given = argument;
    const gm_language language = gm_pattern_language(context, text_of(given->pattern), false);
    for (const char *const *text = given->matching; *text; text++)
        if (!gm_language_holds(language, text_of(*text)))
            fail_msg("%s should match \"%s\"", given->pattern, *text);
    for (const char *const *text = given->others; *text; text++)
        if (gm_language_holds(language, text_of(*text)))
            fail_msg("%s should not match \"%s\"", given->pattern, *text);
    if (given->most_states && language.dfa->state_count > given->most_states)
        fail_msg("%s takes %u states", given->pattern, language.dfa->state_count);
}

static gm_error outcome_of(const example *given) {
    gm_error error;
    gm_context_run(NULL, check_example, (void *)given, &error);
    return error;
}

static void check_examples(const example *examples, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const gm_error error = outcome_of(&examples[i]);
        if (error.status != GM_OK)
            fail_msg("%s: %s", examples[i].pattern, error.message);
    }
}

static void patterns_mean_what_ecma_262_says(void **state) {
    (void)state;
    static const example examples[] = {
        {"", {"", "a"}, {0}, 1},
        {"v\\d", {"v1", "rev2\n"}, {"v", "v٣"}, 3},
        {"^a$", {"a"}, {"a\n", "\na"}, 2},
        {"^a|b$", {"ax", "xb"}, {"xa", "bx"}, 0},
        {"(^|,)a($|,)", {"a", "b,a,c"}, {"ba", "ab"}, 0},
        {"^.$", {"😀", "\t"}, {"\n", "\r", "\u2028", ""}, 2},
        {"^\\w\\s$", {"_ ", "a\uFEFF", "1\v"}, {"é ", "a\u200B"}, 3},
        {"^[^]$|[]", {"\n"}, {"", "ab"}, 2},
        {"^\\cJ\\x41\\u00e9\\u{1F600}\\ud83d\\ude00[\\b]$", {"\nAé😀😀\b"}, {"\nAé😀\b"}, 7},
        {"\\ud83d", {0}, {"😀"}, 0},
        {"^(?<year>\\d{4}?)x*?$", {"2024", "2024xx"}, {""}, 5},
        {"\\bcat\\B", {"cats", "é cat_"}, {"cat", "bobcats", "caté"}, 0},
        {"^(?=.*\\d)(?!.*  )[a-z\\d ]+$", {"a 1"}, {"a b", "a  1"}, 0},
        {"(?<=\\$)\\d(?<!0)", {"$1"}, {"1", "$0"}, 0},
        {"a(?=b(?!c)(?<=ab))", {"ab", "abd"}, {"abc", "a"}, 0},
        {"^(?!^[-+.]*$)[+-]?0*\\d*\\.?\\d*$", {"-.5", "7."}, {"", "+.", "1.2.3"}, 0},
        {"^\\p{Lu}\\P{L}\\p{Script=Greek}\\p{Emoji}$", {"É1λ😀"}, {"é1λ😀", "Éaλ😀", "É1l😀"}, 5},
        {"^\\p{ASCII}\\p{Any}\\p{Assigned}\\p{gc=Nd}\\p{scx=Hira}$", {"aéé٣ー"}, {"ééé٣ー"}, 6},
        {"^(?i:k[^s]σ)x$", {"Kaςx", "\u212AaΣx"}, {"kSσx", "kſσx", "kaσX"}, 5},
        {"(?m:^a$)(?s:.)", {"b\na\n"}, {"ba\n", "a"}, 0},
    };
    check_examples(examples, COUNT(examples));
}

static void forms_from_other_dialects_keep_their_plain_meaning(void **state) {
    (void)state;
    static const example examples[] = {
        {"^\\-\\_\\@\\ $", {"-_@ "}, {"\\-"}, 0},
        {"^[\\w-.]+$", {"a-b.c"}, {"a/b"}, 0},
        {"^{a}]x{,2}$", {"{a}]", "{a}]xx"}, {"{a}]xxx"}, 0},
        {"\\A(?P<n>a)(?#why)\\x{62}\\z", {"ab"}, {"Aabz", "ab\n"}, 0},
        {"^(a(?i)b)c", {"aBc"}, {"Abc", "abC"}, 0},
        {"^[[:alpha:]_][[:xdigit:]]$", {"_f", "Z0"}, {"1f", "ag"}, 0},
        {"^\\pL\\p{Han}$", {"a中"}, {"aa"}, 0},
        {"^\\[[^]]+\\]$", {"[a b]"}, {"[a]]]", "[]"}, 0},
        {"^[]a-c]+[^]\\[x]$", {"]b!"}, {"a]", "a[", "ax"}, 0},
        {"^[^][]+[][{}]$", {"ab[", "a]", "a{"}, {"[[", "]]"}, 0},
        {"^[^][:digit:]]$", {"a"}, {"]", "1"}, 0},
        {"^[^]*\\][^][a-z][^][:x]$", {"]]]a]x"}, {"]a"}, 0},
        {"(?x) ^ a + # b (\n [ #] \\  \\# ( c | d ) {2} $ # end", {"aa  #cd", "a# #dd"}, {"a #cd"}, 0},
        {"^(?x: a b ) c(?#why)+(?x) d (?-x: e)$", {"ab ccd e"}, {"abcd e", "ab cde"}, 0},
        {"(?a)^\\s\\S$", {" \u00A0", "\va"}, {"\u00A0a"}, 0},
        {"(?ai)^[k-s]é\\W$", {"Ké\u212A"}, {"\u212Aé!", "kÉ!"}, 0},
    };
    check_examples(examples, COUNT(examples));
}

static void long_repeats_cost_few_states(void **state) {
    (void)state;
    static const example examples[] = {
        {"^[a-z]{3,100000}$", {"abc"}, {"ab", "ab1"}, 1},
        {"^x.{0,9}y$", {"xy", "x123456789y"}, {"x1234567890y"}, 3},
        {"^(\\S(.{0,998}\\S)?)$", {"a", "a b"}, {"", "a "}, 3},
        {"^........$", {"12345678"}, {"1234567", "123456789"}, 1},
        {"^(ab){5,500}$", {"ababababab"}, {"abababab", "abababababa"}, 2},
        {"^(?=.{1,10}$)[a-z]+(-[a-z]+)*$", {"abcde-fghi"}, {"abcde-fghij"}, 2},
        {"^(?=.{10}$)(?=.{20}$)", {0}, {"0123456789", "01234567890123456789"}, 0},
        {"\\S.{0,2000}", {" a"}, {"  "}, 2},
        {"^.*\\..{1,40}$", {"a.b.c"}, {"a."}, 43},
        {"^(\\w+\\s?){1,100}$", {"a b c"}, {"a  b"}, 201},
    };
    check_examples(examples, COUNT(examples));
}

static void faults_are_named_and_placed(void **state) {
    (void)state;
    static const struct {
        const char *pattern;
        gm_status status;
        const char *message;
    } faults[] = {
        {"(é)\\1", GM_ERROR_UNSUPPORTED, "a back-reference can't be enforced, at offset 3"},
        {"(?<a>.)\\k<a>", GM_ERROR_UNSUPPORTED, "back-reference"},
        {"(?>a)", GM_ERROR_UNSUPPORTED, "atomic group"},
        {"a++", GM_ERROR_UNSUPPORTED, "possessive"},
        {"a(b", GM_ERROR_SYNTAX, "a ( that is never closed, at offset 1"},
        {"ab)", GM_ERROR_SYNTAX, "never opened, at offset 2"},
        {"[a-", GM_ERROR_SYNTAX, "a [ that is never closed"},
        {"[z-a]", GM_ERROR_SYNTAX, "backwards"},
        {"*.json", GM_ERROR_SYNTAX, "nothing to repeat, at offset 0"},
        {"a{3,2}", GM_ERROR_SYNTAX, "least count"},
        {"a\\", GM_ERROR_SYNTAX, "nothing after it"},
        {"\\q", GM_ERROR_SYNTAX, "escape"},
        {"\\u12", GM_ERROR_SYNTAX, "four hex digits"},
        {"\\u{110000}", GM_ERROR_SYNTAX, "code point"},
        {"\\p{Klingon}", GM_ERROR_SYNTAX, "Unicode property"},
        {"(?q)a", GM_ERROR_SYNTAX, "unknown kind of group"},
        {"(?<>a)", GM_ERROR_SYNTAX, "group name"},
        {"(?#a", GM_ERROR_SYNTAX, "comment"},
        {"a\xFF", GM_ERROR_SYNTAX, "not UTF-8, at offset 1"},
    };
    for (size_t i = 0; i < COUNT(faults); i++) {
        const gm_error error = outcome_of(&(example){.pattern = faults[i].pattern});
        assert_contains(error.message, faults[i].message);
        assert_int_equal(error.status, faults[i].status);
    }
}

/* `opening` and `closing` stand `count` times on each side of `middle`. */
typedef struct strain {
    const char *opening, *middle, *closing;
    size_t count;
    const char *refusal; /* NULL where it compiles */
    gm_error error;
} strain;

static void compile_strain(gm_context *context, void *argument) {
    const strain *given = argument;
    char *pattern = GM_NEW(context, char, 16 * given->count + strlen(given->middle) + 1);
    char *end = pattern;
    for (size_t i = 0; i <= 2 * given->count; i++)
        end = stpcpy(end, i < given->count   ? given->opening
                          : i > given->count ? given->closing
                                             : given->middle);
    gm_pattern_language(context, text_of(pattern), false);
}

/* A twentieth of the default work, and of the gibibyte that it must keep a compile within. */
static void *run_strain(void *argument) {
    strain *given = argument;
    const gm_compile_options options = {
        .size = sizeof options, .max_work = 6000000, .max_memory_bytes = 50 << 20};
    gm_context_run(&options, compile_strain, given, &given->error);
    return NULL;
}

static void hostile_patterns_meet_a_limit_on_a_small_stack(void **state) {
    (void)state;
    strain strains[] = {
        {.middle = "(a|b)*a(a|b){40}$", .refusal = "max_work"},
        {.middle = "(?<=a.{30})b", .refusal = "max_work"},
        {.middle = "(((a{1000}){1000}){1000}){1000}", .refusal = "max_work"},
        {.middle = "^(((a{0,100}){0,100}){0,100}){0,100}$", .refusal = "max_work"},
        {.middle = "^(a?){4000000000}b+c+$", .refusal = "max_work"},
        {.middle = "^a{99999999999999999999}$", .refusal = "max_work"},
        {"\\p{L}", "", "", 100000, .refusal = "max_work"},
        {"\\b", "", "(?=a)", 100000, .refusal = "max_work"},
        {"(", "", "", 100000, .refusal = "nest more than 200"},
        {"(", "a", "|b)*c", 200, .refusal = NULL},
        {"(", "a", ")*", 200, .refusal = NULL},
        {"(?!a|", "a", ")b", 200, .refusal = NULL},
        {"(?<!", "a", ")b", 200, .refusal = NULL},
    };
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    assert_int_equal(pthread_attr_setstacksize(&attributes, 512 << 10), 0);
    for (strain *given = strains; given < strains + COUNT(strains); given++) {
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, &attributes, run_strain, given), 0);
        pthread_join(thread, NULL);
        assert_contains(given->error.message, given->refusal ? given->refusal : "");
        assert_int_equal(given->error.status, given->refusal ? GM_ERROR_LIMIT : GM_OK);
    }
    pthread_attr_destroy(&attributes);
}

/* One character in eight is a hyphen. */
static void check_narrowing(gm_context *context, void *argument) {
    (void)argument;
    const gm_text pattern = text_of("^.+-.{36}$");
    const gm_language subset = gm_pattern_subset(context, pattern, false);
    const gm_language judge = gm_pattern_judge(context, pattern, false);
    assert_true(subset.narrowed && subset.dfa->state_count < 10000 && !judge.dfa);
    assert_true(gm_language_holds(subset, text_of("my-run-3f2b8c1e-9d4a-4c6b-8a1f-2e7d5c9b0a11")));
    uint32_t kept = 0;
    uint32_t lost = 0;
    for (uint32_t seed = 0, noise = 1; seed < 2000; seed++) {
        char text[64] = {0};
        const uint32_t length = 36 + seed % 20;
        for (uint32_t i = 0; i < length; i++) {
            noise = noise * 1664525 + 1013904223;
            text[i] = noise >> 29 ? 'a' : '-';
        }
        const bool matches = length >= 38 && text[length - 37] == '-';
        assert_int_equal(gm_language_holds(judge, text_of(text)), matches);
        const bool allowed = gm_language_holds(subset, text_of(text));
        assert_true(matches || !allowed);
        kept += allowed;
        lost += matches && !allowed;
    }
    assert_true(kept > lost && lost > 0);
}

static void check_passages(gm_context *context, void *argument) {
    (void)argument;
    const gm_text pattern = text_of("[\\s\\S]{3,400}\\n#\\d{2}(?<!00): [\\s\\S]{0,300}");
    const gm_language subset = gm_pattern_subset(context, pattern, true);
    const gm_language judge = gm_pattern_judge(context, pattern, true);
    assert_true(subset.narrowed && !judge.dfa);
    for (uint32_t i = 0; i < 2; i++) {
        const gm_language language = i ? judge : subset;
        assert_true(gm_language_holds(language, text_of("caf\u00e9\n#1 \n#00: \n#12: \U0001F600\n#13: b")));
        assert_false(gm_language_holds(language, text_of("ab\n#12: c")));
        assert_false(gm_language_holds(language, text_of("abc\n#00: d")));
    }
    assert_false(gm_pattern_subset(context, text_of("^.{1,40}: .{1,80}$"), false).narrowed);
}

static void counts_that_multiply_are_narrowed_but_judged_exactly(void **state) {
    (void)state;
    assert_int_equal(gm_context_run(NULL, check_narrowing, NULL, NULL), GM_OK);
    assert_int_equal(gm_context_run(NULL, check_passages, NULL, NULL), GM_OK);
}

static void a_narrowed_pattern_warns_and_is_widened_under_not(void **state) {
    (void)state;
    static const char SCHEMA[] = "{\"type\":\"string\",\"pattern\":\"^[ab]*a[ab]{20}c$\"}";
    static const char NEGATED[] = "{\"type\":\"string\",\"not\":{\"pattern\":\"^[ab]*a[ab]{20}c$\"}}";
    const gm_compile_options options = {.size = sizeof options, .max_work = 30000000};
    gm_grammar *grammar = must_compile(gm_compile_json_schema, SCHEMA, &options);
    size_t count = 0;
    const gm_warning *warning = gm_grammar_warnings(grammar, &count);
    assert_int_equal(count, 1);
    assert_int_equal(warning->kind, GM_WARNING_NARROWED);
    assert_string_equal(warning->pointer, "/pattern");
    gm_grammar_free(grammar);
    static const language_case negated = {
        NEGATED, {"\"abc\"", "\"bbbbbbbbbbbbbbbbbbbbbbbc\""}, {"\"aaaabbbbbbbbbbbbbbbbbbbbc\""}};
    assert_language(gm_compile_json_schema, &negated, &options);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(patterns_mean_what_ecma_262_says),
        cmocka_unit_test(forms_from_other_dialects_keep_their_plain_meaning),
        cmocka_unit_test(long_repeats_cost_few_states),
        cmocka_unit_test(counts_that_multiply_are_narrowed_but_judged_exactly),
        cmocka_unit_test(a_narrowed_pattern_warns_and_is_widened_under_not),
        cmocka_unit_test(faults_are_named_and_placed),
        cmocka_unit_test(hostile_patterns_meet_a_limit_on_a_small_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
