/* Lark: its syntax, llguidance's extensions, how terminals end, refusals and limits. */
#include "support/walks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void assert_languages(const language_case *cases, size_t count) {
    for (size_t i = 0; i < count; i++)
        assert_language(gm_compile_lark, &cases[i], NULL);
}

static void syntax_is_that_of_lark(void **state) {
    (void)state;
    static const language_case cases[] = {
        {"?start: _a [\",\" b] -> pair\n  // or\n  | \"z\"\n_a: \"a\"\n!b.2: \"b\"",
         {"a", "a,b", "z"},
         {"a,", "b"}},
        {"\xEF\xBB\xBFstart: A\r\n  | \"b\" # note\r\nA.-1: \"a\"\r\n", {"a", "b"}, {"", "ab"}},
        {"start: \"a\"~2 \"b\" ~ 1..2 \"c\"{,1} \"d\"{1,}", {"aabd", "aabbcdd"}, {"abd", "aabbbd", "aabccd"}},
        {"start: \"On.\"i /x.y/is \"0\"..\"3\"", {"oN.X\ny3"}, {"onaxay0", "on.xay4"}},
        {"start: / a [ ] b # c\n/x", {"a b"}, {"ab"}},
        {"start: \"\\x41\\u00e9\\\"\\\\\\d\" /\\//", {"A\xC3\xA9\"\\\\d/"}, {"A"}},
        {"start: /\\w\\d./", {"\xC3\xA9\xD9\xA3\r"}, {"a1\n", "-1a"}},
        {"start: /[^\\W\\d]/", {"\xC3\xA9", "_"}, {"\xD9\xA3", "-"}},
        {"start: list{\"a\", \",\"} list{(\"b\" \"c\"), \";\"}\nlist{x, s}: x (s x)*",
         {"a,abc;bc"},
         {"a;abc"}},
        {"start: a b\na: \"a\"\nb: \"b\"\n%override a: \"x\"\n%extend b: \"y\"", {"xb", "xy"}, {"ab"}},
        {"start: N S W\n%import common.SIGNED_NUMBER -> N\n%import common (WORD -> W, ESCAPED_STRING -> S)",
         {"-1.e3\"\\\"\"x", ".5\"\"ab"},
         {"1\"a\"b\"x", "e3\"\"x"}},
        {"start: a |\na:", {""}, {"a"}},
    };
    assert_languages(cases, COUNT(cases));
}

static void terminals_end_as_documented(void **state) {
    (void)state;
    static const language_case cases[] = {
        {"start: /[a-z]+/ \"x\"", {"ax", "xx"}, {"x", "a"}},
        {"start: /[a-z]+/ \"x\"\n%ignore \" \"", {"a x", " ab  x "}, {"ax", "a b x"}},
        {"start: \"a\" \"b\"\n%ignore /#.*/\n%ignore \"\\n\"", {"ab", "a#b\nb#"}, {"a#b"}},
        {"start: /[0-9]+(e[0-9])?/ \"em\"\n%ignore \" \"", {"1em", "1e2em"}, {"1e"}},
        {"start: \"a\" (\"/\" \"*\"? \"a\")*\n%import common.C_COMMENT\n%ignore C_COMMENT",
         {"a/*a*//a"},
         {"a/*a"}},
        {"start: \"a\" /b*/ \"c\"\n%ignore \" \"", {"ac", "a bb c"}, {"a b b c"}},
        {"start: \"a\" \"b\"\n%ignore / {1,2}/\n%llguidance {\"ignore_once\": true}", {"a  b"}, {"a   b"}},
        {"start: \"do\" start \"od\" \";\" | /[a-z]+/ \";\"\n%ignore \" \"",
         {"dododododododododododo;", "do do x; od; od;"},
         {"dox;od;"}},
        {"start: Q\nQ: \"'\" INSIDE /(?<!\\\\)/ \"'\" \"i\"?\nINSIDE: /.*?/",
         {"'a\\'b'", "''i"},
         {"'a'b'", "'a''"}},
        {"start: /\\p{Lu}?.*;/", {"a;b;"}, {"a;b"}},
        {"start: /(?!no)[a-z]{2}(?<!x)/", {"on"}, {"no", "ax"}},
    };
    assert_languages(cases, COUNT(cases));
}

static void extensions_are_those_of_llguidance(void **state) {
    (void)state;
    static const language_case cases[] = {
        {"start: \"=\" %json {\r\n\"enum\": [\"}\", 1]} \";\"\n%ignore \" \"", {"= \"}\" ;", "=1;"}, {"=2;"}},
        {"start: %regex {\"substring_words\": \"to be, or\"}", {"", "be,", " be, or"}, {"o b", "to or"}},
        {"start: %regex {\"substring_chars\": \"abc\"} \"!\"", {"bc!", "!"}, {"ac!"}},
        {"start: A\nA: %regex {\"substring_chunks\": [\"ab\", \"c\"]}~2", {"abcc", "c"}, {"b", "ccc"}},
        {"start: A\nA: /[ab]+/ & ~/.*bb.*/ | \"c\"", {"abab", "c"}, {"abb", ""}},
        {"start: a \"!\"\na[lazy]: /.*;/", {"x;!"}, {"x;y;!"}},
        {"start: a \"!\"\na[capture=\"x\", suffix=\";\"]: /.*/", {"x;!"}, {"x!", "x;;!"}},
        {"start: a \";!\"\na[stop=\";\"]: /.*/", {"x;!"}, {"x;;!"}},
        {"start: a\na[max_chars=2]: /.*/", {"ab"}, {"abc"}},
        {"start: a \"!\"\na[max_chars=3]: b+\nb: \"x\" | \"yy\"", {"xyy!"}, {"yyyy!"}},
        {"start: a b\na[max_tokens=3]: \"yes\" | \"no\"\nb[lazy, max_tokens=1]: /[0-9]+/", {"no1"}, {"no12"}},
        {"start: \"<\" %lark {\n start: a a // }\n a: \"x\"\n %ignore \" \"\n} a %lark { start: \"!\" }\na: "
         "\"y\"",
         {"<x xy!"},
         {"<xxx!", "<xxy !", " <xxy!"}},
        {"start: %json {\"const\": [1, 2], \"x-guidance\": {\"whitespace_flexible\": false}}",
         {"[1,2]"},
         {"[1, 2]"}},
        {"start: %json {\"const\": [1, 2], \"x-guidance\": {\"item_separator\": \", \", \"key_separator\": "
         "\": \"}}",
         {"[1, 2]"},
         {"[1,2]"}},
        {"start: (head /[0-9]/ \">\")* TEXT\nhead[lazy]: TEXT \"<f\"\nTEXT: /.*/",
         {"a<f1>b", "<g"},
         {"a<fx>", "a<f"}},
    };
    assert_languages(cases, COUNT(cases));
}

static void parameters_choose_alternatives(void **state) {
    (void)state;
    static const language_case cases[] = {
        {"start: p::0x0\np::_: \"\" %if is_ones([0:2])\n | \"a\" p::set_bit(0) %if bit_clear(0)\n"
         " | \"b\" p::bit_or(2) %if not(bit_set(1))",
         {"ab", "ba"},
         {"a", "aa", "aba"}},
        {"start: n::0\nn::_: \"a\" n::incr([4:6]) | \"b\" n::decr([4:6]) | \".\" %if eq([4:6], 2)",
         {"aa.", "aaaaab.", "bbaa."},
         {"aaa.", "aab."}},
        {"start: n::7\nn::_: \"a\" n::clear_bit(0) | \"b\" n::bit_and(0x3) | \"c\" n::_ %if true\n"
         " | \".\" %if or(is_zeros(_), and(bit_count_lt(_, 3), gt([0:64], 2)))",
         {"a.", "cb."},
         {".", "ab."}},
        {"start: n::0xFFFFFFFFFFFFFFFF\nn::_: \"a\" n::incr(_) %if bit_count_eq(_, 64) | \".\"",
         {"aa."},
         {"a"}},
        {"start: n::2\nn::_: \"(\" n::decr(_) \")\" %if ne(_, 0) | \"x\"", {"((x))"}, {"(((x)))"}},
    };
    assert_languages(cases, COUNT(cases));
}

static void faults_have_a_line_and_a_column(void **state) {
    (void)state;
    static const struct {
        const char *source, *message;
        gm_status status;
        uint32_t line, column;
    } cases[] = {
        {"a: \"a\"", "no rule named \"start\"", GM_ERROR_SYNTAX, 1, 1},
        {"start: a\r\n\r\na: B", "terminal \"B\" is not defined", GM_ERROR_SYNTAX, 3, 4},
        {"start: \"a\nb: \"b\"", "never closed", GM_ERROR_SYNTAX, 1, 8},
        {"start: (\"a\"\nb: \"b\"", "never closed", GM_ERROR_SYNTAX, 1, 8},
        {"start: \"a\"\nstart: \"b\"", "defined twice", GM_ERROR_SYNTAX, 2, 1},
        {"start: \"a\" /(/", "in a regex", GM_ERROR_SYNTAX, 1, 12},
        {"start: A\nA: \"a\" A?", "leads back to itself", GM_ERROR_SYNTAX, 2, 8},
        {"start: A\nA: start", "only a terminal", GM_ERROR_SYNTAX, 2, 4},
        {"start: %json {\n \"a\": ,}", "in JSON", GM_ERROR_SYNTAX, 2, 7},
        {"start ::= \"a\"", "GBNF", GM_ERROR_SYNTAX, 1, 7},
        {"start: \"\xE9\"", "not UTF-8", GM_ERROR_SYNTAX, 1, 9},
        {"start: /a(?!b)/ /./", "beyond its terminal", GM_ERROR_UNSUPPORTED, 1, 8},
        {"start: /(a)\\1/", "back-reference", GM_ERROR_UNSUPPORTED, 1, 8},
        {"start: A\n%import other.A", "can't be imported", GM_ERROR_UNSUPPORTED, 2, 15},
        {"start[max_tokens=3]: /a+/", "max_tokens", GM_ERROR_UNSUPPORTED, 1, 7},
        {"start[max_tokens=3]: /a+b/", "max_tokens", GM_ERROR_UNSUPPORTED, 1, 7},
        {"start[max_tokens=3]: /.|ab/", "max_tokens", GM_ERROR_UNSUPPORTED, 1, 7},
        {"start: A\nA[max_chars=1]: /a+/", "takes no options", GM_ERROR_SYNTAX, 2, 2},
        {"start: /a)|(b/", "closes no group", GM_ERROR_SYNTAX, 1, 8},
        {"start: /[a-z&&[^b]]/", "differently", GM_ERROR_UNSUPPORTED, 1, 8},
        {"%llguidance {\"allow_invalid_utf8\": true}", "always UTF-8", GM_ERROR_UNSUPPORTED, 1, 13},
        {"start: %json {\"x-guidance\": {\"key_separator\": \"=\"}}", "x-guidance", GM_ERROR_UNSUPPORTED, 1,
         13},
        {"start: %lark {\r\nstart: \"a\"\r\n", "never closed", GM_ERROR_SYNTAX, 1, 14},
        {"start: %lark {\nstart: b\n}\nb: \"b\"", "not defined", GM_ERROR_SYNTAX, 2, 8},
        {"start: a\na::_: \"a\"", "takes a value", GM_ERROR_SYNTAX, 1, 8},
        {"start: \"a\" %if true", "needs a rule with a parameter", GM_ERROR_SYNTAX, 1, 16},
        {"start: a::0\na::_: a::set_bit(64)", "too large", GM_ERROR_SYNTAX, 2, 18},
        {"start: a::0\na::_: \"a\" %if lt([3:3], 1)", "holds no bit", GM_ERROR_SYNTAX, 2, 18},
        {"start: a::0\na::_: \"a\" %if incr(_)", "a condition", GM_ERROR_SYNTAX, 2, 15},
        {"start: a::0\na::_[lazy]: \"a\" %if bit_set(0)", "not in a terminal", GM_ERROR_SYNTAX, 2, 13},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        const gm_error error =
            must_refuse(gm_compile_lark, cases[i].source, NULL, cases[i].status, cases[i].message);
        if (error.line != cases[i].line || error.column != cases[i].column)
            fail_msg("%s: %s", cases[i].source, error.message);
    }
}

static void endless_grammars_meet_a_limit(void **state) {
    (void)state;
    const gm_compile_options options = {.size = sizeof options, .max_work = 1000000};
    char source[2048] = "start: ";
    memset(source + strlen(source), '(', 1000);
    must_refuse(gm_compile_lark, source, NULL, GM_ERROR_LIMIT, "max_input_nesting");
    must_refuse(gm_compile_lark, "start: \"a\"~99999999999", NULL, GM_ERROR_LIMIT, "max_states");
    must_refuse(gm_compile_lark, "start: t{\"a\"}\nt{x}: x | t{(x x)}", &options, GM_ERROR_LIMIT,
                "max_work (1000000) in rule \"t\" (line 2)");
    must_refuse(gm_compile_lark, "start: A\nA: /[ab]*a[ab]{40}/\n%ignore \" \"", &options, GM_ERROR_LIMIT,
                "in rule \"A\" (line 2)");
    must_refuse(gm_compile_lark, "start: \"a\"\n%ignore /[ab]*a[ab]{40}/", &options, GM_ERROR_LIMIT,
                "in rule \"%ignore\" (line 2)");
    must_refuse(gm_compile_lark, "start: n::0\nn::_: \"a\" n::incr(_)?", &options, GM_ERROR_LIMIT,
                "max_work (1000000) in rule \"n\" (line 2)");
    static const char NESTED[] = "start: %lark {";
    static char deep[1000 * sizeof NESTED];
    for (size_t i = 0; i < 1000; i++)
        memcpy(deep + i * strlen(NESTED), NESTED, sizeof NESTED);
    must_refuse(gm_compile_lark, deep, NULL, GM_ERROR_LIMIT, "max_input_nesting");
    int used = snprintf(source, sizeof source, "start: T0\nT60: \"a\"\n");
    for (int i = 0; i < 60; i++)
        used += snprintf(source + used, sizeof source - (size_t)used, "T%d: T%d T%d\n", i, i + 1, i + 1);
    must_refuse(gm_compile_lark, source, &options, GM_ERROR_LIMIT, "max_work");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(syntax_is_that_of_lark),
        cmocka_unit_test(terminals_end_as_documented),
        cmocka_unit_test(extensions_are_those_of_llguidance),
        cmocka_unit_test(parameters_choose_alternatives),
        cmocka_unit_test(faults_have_a_line_and_a_column),
        cmocka_unit_test(endless_grammars_meet_a_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
