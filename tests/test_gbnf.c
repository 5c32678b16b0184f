/* GBNF: its syntax, the kinds of recursion, refusals and limits. */
#include "support/walks.h"

#include <cjson/cJSON.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define JSON_RULES                                                                                           \
    "value   ::= (map | list | text | numeral | \"true\" | \"false\" | \"null\") gap\n"                      \
    "map     ::= \"{\" gap (entry (\",\" gap entry)*)? \"}\"\n"                                              \
    "entry   ::= text gap \":\" gap value\n"                                                                 \
    "list    ::= \"[\" gap (value (\",\" gap value)*)? \"]\"\n"                                              \
    "text    ::= [\"] ([^\\x00-\\x1F\"\\\\] | [\\\\] [\"\\\\/bfnrt])* [\"]\n"                                \
    "numeral ::= \"-\"? (\"0\" | [1-9] [0-9]{0,8}) (\".\" [0-9]{1,8})?\n"                                    \
    "gap     ::= | \" \" | \"\\n\" [ \\t]{0,4}\n"
#define NESTED_LISTS "root ::= \"[\" (root (\",\" root)*)? \"]\""

static void assert_languages(const language_case *cases, size_t count) {
    for (size_t i = 0; i < count; i++)
        assert_language(gm_compile_gbnf, &cases[i], NULL);
}

static void syntax_is_that_of_llama_cpp(void **state) {
    (void)state;
    static const language_case cases[] = {
        {"root ::= \"yes\" | \"no\"", {"yes", "no"}, {"", "y", "yesno"}},
        {"root ::= \"\"", {""}, {"a"}},
        {"root ::= | \"a\"", {"", "a"}, {"aa"}},
        {"root ::= \"a\" |", {"", "a"}, {"aa"}},
        {"root ::= \"ab\"+ \"c\"? [d]*", {"ab", "ababcdd"}, {"abb", "c", "abcc"}},
        {"root ::= [a]{2} [b]{1,} [c]{ 0 , 2 } [d]{0}", {"aab", "aabbbcc"}, {"ab", "aa", "aabccc", "aabd"}},
        {"root ::= [a]{2}{3}?", {"", "aaaaaa"}, {"aa", "aaaa"}},
        {"root ::= \"\\x41\\u00e9\\U0001F600\\t\\r\\n\\\"\\\\\\[\\]\"", {"Aé😀\t\r\n\"\\[]"}, {"A"}},
        {"root ::= \"\\xe9\"", {"é"}, {"\xE9"}},
        {"root ::= [-+] [a-] [,-.\\]\"#]", {"-a,", "+--", "+a]", "+a#"}, {",a,", "+b,"}},
        {"root ::= [^a-y\\n]", {"z", "中", "😀"}, {"a", "\n", "\xFF", "\xED\xA0\x80", "\xC0\x80"}},
        {"root ::= [α-ω一-鿿]+ .", {"λ中\n", "αé"}, {"λ", "aa", "λ\xC3"}},
        {"# first\nroot ::= \"#\" # second\n\n# third", {"#"}, {""}},
        {"root ::=\n  (\n \"a\" # inside\n \"b\"\n )+ |\n \"c\"\n  | \"d\"", {"abab", "c", "d"}, {"a"}},
        {"Two-Words_2 ::= \"x\"\nroot::=Two-Words_2\"y\"Two-Words_2", {"xyx"}, {"x"}},
        {"\xEF\xBB\xBFroot ::= a \"\r\n\" # note\r\n\r\na ::= \"a\"\r\n", {"a\n"}, {"a\r\n"}},
        {"root ::= \"a\"\nunused ::= unused unused | \"b\"", {"a"}, {"b"}},
    };
    assert_languages(cases, COUNT(cases));
}

static void linear_and_enclosed_recursion_is_exact(void **state) {
    (void)state;
    static const language_case cases[] = {
        {"root ::= root \",\" [a-z] | [a-z]", {"a", "a,b,c"}, {"a,", ",a"}},
        {"root ::= \"a\" odd | \"\"\nodd ::= \"a\" root", {"", "aa", "aaaa"}, {"a", "aaa"}},
        {"root ::= other \"a\" | \"c\"\nother ::= root \"b\"", {"c", "cba", "cbaba"}, {"cb", "cab"}},
        {"root ::= \"a\" | \"b\" endless\nendless ::= \"(\" endless \")\"", {"a"}, {"b", "b()"}},
        {NESTED_LISTS, {"[]", "[[],[[]]]"}, {"[", "[]]", "[[],]", "[][]"}},
        {"root ::= \"(\" root \")\" root | \"\"", {"", "(()())()"}, {"(()", ")("}},
        {"root ::= \"a\" root \"b\" | \"\"", {"", "aaabbb"}, {"aab", "abb", "abab"}},
        {"root ::= sum\nsum ::= sum [+-] product | product\nproduct ::= product [*/] power | power\n"
         "power ::= atom \"^\" power | atom\natom ::= \"-\" atom | [0-9]+ | [a-z]+ (\"(\" sum \")\")? | "
         "\"(\" sum \")\"",
         {"1", "2*(3+-x)^2^y", "sin(cos(1)/(2))"},
         {"1+", "(1", "1(2)", "f()"}},
        {"root ::= [a-z] (\"?\" root \":\" root)?", {"a?b:c", "a?b?c:d:e?f:g"}, {"a?b", "a?b:c:d"}},
        {"root ::= \"<b>\" inner \"</b>\" | \"<br>\" inner \"</br>\"\ninner ::= (root | [a-z])*",
         {"<b>x<br></br>y</b>"},
         {"<b></br>", "<b><br></b></br>"}},
        {"root ::= \"(\" \" \"+ root \" \"+ \")\" | \"x\"", {"(  ( x )   )"}, {"(x )", "( x)"}},
        /* Only the closer tells the two alternatives apart. */
        {"root ::= \"(\" root \")\" \"a\" | \"(\" root \"]\" \"b\" | \"x\"", {"((x)a]b"}, {"(x)b", "(x]a"}},
        /* One alternative takes the bracket as plain text. */
        {"root ::= \"[]!\" | \"[\" root* \"]\"", {"[]!", "[]", "[[]![]]"}, {"[[]]!"}},
        {"root ::= (\"if(\" [a-z] \"){\" root \"}\" (\"else{\" root \"}\")? | [a-z]+ \";\")*",
         {"if(a){if(b){}else{iffy;}}elsewhere;"},
         {"else{}", "if(a){}}"}},
        {"root ::= value\n" JSON_RULES, {"{\"a]\": [1, {\"}\":null}]}", "-0.5"}, {"{\"a\":1]", "[1,]", "01"}},
    };
    assert_languages(cases, COUNT(cases));
}

static void textbook_recursion_compiles(void **state) {
    (void)state;
    static const language_case cases[] = {
        {"root ::= root \"+\" root | \"-\" root | root \"!\" | \"(\" root \")\" | [0-9]",
         {"--1!+-(2+3)!!", "1+2+3"},
         {"1+", "1-2", "!1", "(1"}},
        {"root ::= sum | not | [a-z]\nsum ::= root \"+\" root\nnot ::= \"~\" root",
         {"~a+~~b+c"},
         {"a~b", "a+"}},
        {"root ::= \"i\" root (\"e\" root)? | \"x\"",
         {"iiiiiiixexexexexexexex", "ixeixeix"},
         {"ixexex", "xex"}},
        {"root ::= \"i(\" root \")\" root | \"i(\" root \")\" root \"e\" root | \"x\"",
         {"i(i(x)xex)i(x)xexex"},
         {"i(x)i(xex)x", "i(x)xexex"}},
        {"root ::= \"i\" root (\"f\" root)* (\"e\" root)? | \"x\"",
         {"iixfxexfxfixex", "iiiiiixfxexexexexexex"},
         {"ixexfx", "xfx"}},
        {"root ::= longer | \"x\"\nlonger ::= \"a\" root \"b\" (longer | \"a\" root)",
         {"axbax", "axbaxbax"},
         {"axb", "ax"}},
        {"root ::= root \"b\" root \"&\" root | root \"&\" root | \"x\"", {"xbxbx&x&x&x"}, {"xbxbx&x"}},
        {"root ::= \"A\" \"(\" or \")\" | or\nor ::= and (\"|\" or)?\nand ::= xor (\"&\" and)?\n"
         "xor ::= if (\"^\" xor)?\nif ::= not (\">\" if)?\nnot ::= \"~\" root | \"p\" | \"(\" root \")\"",
         {"~A(p|~p)&p>~~p^(p)"},
         {"p&A(p)", "p~"}},
        {"root ::= \"a\" root \"a\" | \"\"", {"aaaaaa"}, {"aaaaa"}},
        {"root ::= \"[\" rest | \"{\" root \"}\" | \"(\" more\nrest ::= \"]\" | root rest\nmore ::= root "
         "(\")\" | \",\" more)",
         {"[[]{([],[])}]"},
         {"[)", "([]]"}},
        {"root ::= .* list\nlist ::= \"[\" list* \"]\"",
         {"see [1] and [[]]", "[[[[[[[[[[[[]]]]]]]]]]]]"},
         {"[]x"}},
        {"root ::= .* \"=\" value\n" JSON_RULES, {"a=[[{\"=[\": [[[[[[[[[1]]]]]]]]]}]]", "a=b=1"}, {"=[[]"}},
    };
    assert_languages(cases, COUNT(cases));
}

static bool allows_nest(const gm_grammar *grammar, const char *const parts[3], int opened, int closed) {
    char text[1024] = "";
    FILE *out = fmemopen(text, sizeof text, "w");
    for (int i = 0; i <= opened + closed; i++)
        assert_true(fputs(parts[(i >= opened) + (i > opened)], out) >= 0);
    assert_int_equal(fclose(out), 0);
    return is_document(grammar, text, strlen(text));
}

#define C_RULES                                                                                              \
    "block ::= \"{\" stmt* \"}\"\n"                                                                          \
    "expr  ::= term ((\"+\" | \" and \" | \" or \" | \"==\") term)* (\"?\" expr \":\" expr)?\n"              \
    "term  ::= (\"-\" | \"not \")* (name | text | \"(\" expr \")\") (\"(\" args \")\" | \"[\" expr "         \
    "\"]\")*\n"                                                                                              \
    "args  ::= (expr (\",\" expr)*)?\nname ::= [a-z]+\ntext ::= \"'\" [^']* \"'\"\n"

static void a_dangling_else_nests_to_max_depth(void **state) {
    (void)state;
    static const char *const sources[] = {
        "root ::= \"if(a)\" root (\" else \" root)? | \"b;\"",
        "root ::= closed | open\nclosed ::= \"if(a)\" closed \" else \" closed | \"b;\"\n"
        "open ::= \"if(a)\" root | \"if(a)\" closed \" else \" open",
        "root ::= stmt\nstmt ::= block | expr \";\" | short | long | \"while(\" expr \")\" stmt\n"
        "short ::= \"if(\" expr \")\" stmt\nlong ::= \"if(\" expr \")\" stmt \" else \" stmt\n" C_RULES};
    static const char *const parts[] = {"if(a)", "b;", " else b;"};
    for (size_t i = 0; i < 2 * COUNT(sources); i++) {
        const gm_compile_options options = {.size = sizeof options, .max_depth = i % 2 ? 64 : 32};
        gm_grammar *grammar = must_compile(gm_compile_gbnf, sources[i / 2], &options);
        assert_true(allows_nest(grammar, parts, 30, 30));
        assert_true(allows_nest(grammar, parts, 30, 2));
        assert_false(allows_nest(grammar, parts, 30, 31));
        assert_walks_finish(grammar, sources[i / 2], 20, NULL, NULL);
        gm_grammar_free(grammar);
    }
}

/* The outer rule would allow "wixe". */
static void a_closer_that_goes_on_in_two_ways_gets_a_warning(void **state) {
    (void)state;
    static const char *const sources[] = {
        "root ::= \"i\" root (\"e\" root)? | \"w\" root (\"e\" root)? | \"x\"",
        "root ::= \"i\" root (\"e\" root)? | \"w\" root \"e\"? | \"x\""};
    for (size_t i = 0; i < COUNT(sources); i++) {
        gm_grammar *grammar = must_compile(gm_compile_gbnf, sources[i], NULL);
        size_t count = 0;
        const gm_warning *warnings = gm_grammar_warnings(grammar, &count);
        assert_int_equal(count, i);
        if (count)
            assert_contains(warnings[0].message, "nearest opener");
        assert_true(is_document(grammar, "wixex", 5));
        gm_grammar_free(grammar);
    }
}

static size_t count_warnings(const char *source, const gm_compile_options *options) {
    gm_grammar *grammar = must_compile(gm_compile_gbnf, source, options);
    size_t count = 0;
    gm_grammar_warnings(grammar, &count);
    gm_grammar_free(grammar);
    return count;
}

static void plain_cuts_serve_where_bold_ones_would_lose_texts(void **state) {
    (void)state;
    static const language_case cases[] = {
        {"root ::= \"w\" root \"c\"? (\"e\" block)? | \"w\" root block | \"x\"\nblock ::= \"{\" root \"}\"",
         {"wwwwwwx{x}ce{wx}"},
         {"wx{x}{x}"}},
        {"root ::= \"i\" root (\"e\" root \"c\" root)* | root \"a\" root \"e\"? | \"x\"", {"xaixe"}, {"ixe"}},
        {"root ::= \"i\" root | \"i\" root \"f\" root | \"w\" root (\"f\" root)* | \"x\"",
         {"iiiiiiiiiixfxfxfxfxfxfxfxfxfxfx"},
         {"ixfxfx"}},
    };
    assert_languages(cases, COUNT(cases));
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_int_equal(count_warnings(cases[i].source, NULL), 0);
}

/* Each of these takes over a sixth of the work, and under a third. */
static void keywords_stay_names_while_the_work_lasts(void **state) {
    (void)state;
    const gm_compile_options options = {.size = sizeof options, .max_work = 11000000};
    assert_int_equal(count_warnings("root ::= (\"if\" | [a-z]+) \" \" [ab]* \"a\" [ab]{11}", &options), 0);
    assert_int_equal(
        count_warnings("root ::= \"(\" root \")\" | \"if\" [a-z]+ \" \" [ab]* \"a\" [ab]{11}", &options), 0);
}

/* The last alternative is too costly unless keywords are reserved. After "(a " one reading is between two
   names, and the other awaits its closer. */
static void the_space_between_two_names_is_no_name(void **state) {
    (void)state;
    const gm_compile_options options = {.size = sizeof options, .max_work = 2000000};
    static const language_case example = {
        "root ::= \"(\" (name ws)+ \")!\" | \"(\" root \")\" | name ws | \"?\" name ws \"if\" [a-z]{20} ws\n"
        "name ::= [a-z] [a-z0-9]*\nws ::= \" \"*",
        {"(a )!", "(a  b)!", "(a )"},
        {"(a b)"}};
    assert_int_equal(count_warnings(example.source, &options), 1);
    assert_language(gm_compile_gbnf, &example, &options);
}

static void free_text_may_hold_any_brackets(void **state) {
    (void)state;
    static const language_case cases[] = {
        {"root ::= .* list\nlist ::= \"[\" list* \"]\"", {"[[[[[[[[[ and []", "[[[[]"}, {"[]]"}},
        {"root ::= \"<think>\" .* \"</think>\" (map | list)\n" JSON_RULES,
         {"<think>{\"[</think>{}", "<think></think>[{\"a\":[[[[ no</think>[\"</think>[[[[\"]"},
         {"<think></think>[[]"}},
        /* The text is cheaper to end than the value, so it leads. */
        {"root ::= (\"<p=\" [a-z]+ \">\" gap (free | map | list) gap \"</p>\" gap)*\n"
         "free ::= TagDispatch(excludes=(\"</p>\"))\n" JSON_RULES,
         {"<p=a>[[[[ no</p><p=b>{\"a\":[\"</p>\"]}</p>"},
         {"<p=a>x</p>\"]</p>"}},
    };
    assert_languages(cases, COUNT(cases));
    gm_grammar *grammar = must_compile(gm_compile_gbnf, cases[0].source, NULL);
    assert_true(allows_nest(grammar, (const char *const[]){"[x", "[[]]", ""}, 99, 0));
    gm_grammar_free(grammar);
}

static void comments_are_no_free_text(void **state) {
    (void)state;
    gm_grammar *grammar =
        must_compile(gm_compile_lark,
                     "start: s+\ns: \"if\" \"(\" e \")\" s [\"else\" s] | \"{\" s* \"}\" | e \";\"\n"
                     "e: /[a-z]+/ | \"(\" e \")\" | e \"(\" e \")\"\n%ignore /[ \\n]+/\n%ignore /#.*/",
                     NULL);
    size_t count = 0;
    gm_grammar_warnings(grammar, &count);
    assert_int_equal(count, 0);
    gm_grammar_free(grammar);
}

static void a_limit_names_the_rule_and_a_rewrite(void **state) {
    (void)state;
    const gm_compile_options options = {.size = sizeof options, .max_work = 2000000};
    const gm_error error =
        must_refuse(gm_compile_gbnf, "root ::= \"(\" root \")\" | bad bad\n\nbad ::= [ab]* \"a\" [ab]{40}",
                    &options, GM_ERROR_LIMIT, "max_work (2000000) in rule \"bad\" (line 3)");
    assert_contains(error.message, "lower its counts");
    must_refuse(gm_compile_gbnf, "root ::= a\na[max_chars=99] ::= [ab]* \"a\" [ab]{40}\nb ::= a", &options,
                GM_ERROR_LIMIT, "in rule \"a\" (line 2)");
}

/* Once the first alternative has spent its tokens, XGrammar allows only the second. */
static void max_tokens_is_refused_unless_the_bytes_ensure_it(void **state) {
    (void)state;
    must_refuse(gm_compile_gbnf, "root ::= a | [a-z]* \"?\"\na[max_tokens=1] ::= [a-z]* \";\"", NULL,
                GM_ERROR_UNSUPPORTED, "max_tokens can't be counted");
}

static void additions_are_those_of_xgrammar(void **state) {
    (void)state;
    static const language_case cases[] = {
        {"root ::= a.b\n  \"c\" |\na.b ::= [\\^\\.]{1, -1} (=\"c\")", {"^.c", ""}, {"^", "ac"}},
        {"root ::= a.\na ::= \"\\e\" | []", {"\x1Bz"}, {"z"}},
        {"root ::= Regex(\"a.\") Regex(\"b.\", flags=\"i\", json_string=true)", {"a\nBc"}, {"aab\"", "Aabc"}},
        {"root ::= Regex(\"(?i)k.\", flags=\"\")", {"K\r"}, {"k\n", "\xE2\x84\xAAx"}},
        {"root ::= Regex(\"\\\\S\", flags=\"i\")", {"a"}, {"\xC2\xA0"}},
        {"root ::= Substring(\"ab\", \"c\", \"d\")", {"", "abc", "cd"}, {"b", "abd"}},
        {"root ::= TagDispatch((\"<a>\", a), excludes=(\"no\",))\na ::= [0-9]",
         {"x<a>1y<a>2", ""},
         {"<a>x", "no"}},
        {"root ::= TagDispatch((\"<a>\", a), loop_after_dispatch=false)\na ::= [0-9]",
         {"x<a>1", "x"},
         {"<a>1x"}},
        {"root[max_chars=3] ::= a \"!\"\na[lazy, capture=\"x\"] ::= .* \";\"", {"x;!"}, {";;!", "xy;!"}},
    };
    assert_languages(cases, COUNT(cases));
}

static bool is_json(const void *rules, const char *text, size_t length) {
    (void)rules;
    cJSON *value = cJSON_ParseWithLengthOpts(text, length + 1, NULL, true);
    const bool parsed = value != NULL;
    cJSON_Delete(value);
    return parsed;
}

static void walks_through_a_json_grammar_give_json(void **state) {
    (void)state;
    for (uint32_t depth = 1; depth <= 64; depth *= 4) {
        const gm_compile_options options = {.size = sizeof options, .max_depth = depth};
        gm_grammar *grammar = must_compile(gm_compile_gbnf, "root ::= map | list\n" JSON_RULES, &options);
        assert_walks_finish(grammar, "JSON", 200, is_json, NULL);
        gm_grammar_free(grammar);
    }
}

static void nesting_stops_at_max_depth(void **state) {
    (void)state;
    const gm_compile_options options = {.size = sizeof options, .max_depth = 3};
    assert_language(gm_compile_gbnf, &(language_case){NESTED_LISTS, {"[[[]],[[],[]]]"}, {"[[[[]]]]"}},
                    &options);
    /* The short way to finish is the deep one, so the last level must take the long way. */
    assert_language(gm_compile_gbnf,
                    &(language_case){"root ::= \"(\" (root | \"<\" root? \">\" | \"long way\") \")\"",
                                     {"((<>))", "(((long way)))"},
                                     {"((((long way))))"}},
                    &options);
    must_refuse(gm_compile_gbnf,
                "root ::= \"(\" a \")\"\na ::= \"(\" b \")\"\nb ::= \"(\" c \")\"\nc ::= \"(\" root? \")\"",
                &options, GM_ERROR_LIMIT, "max_depth (3)");
}

static void counts_within_counts_add_states_and_do_not_multiply_them(void **state) {
    (void)state;
    static const char source[] = "root ::= \"[\" row (\",\" row){1,199} \"]\"\n"
                                 "row ::= \"[\" (cell (\",\" cell){0,199})? \"]\" \" \"?\n"
                                 "cell ::= \"'\" [^']{2,200} \"'\"";
    assert_language(gm_compile_gbnf,
                    &(language_case){source, {"[[] ,['ab','[,]']]"}, {"[[]]", "[[],['a']]", "[[],'ab']"}},
                    NULL);
    gm_grammar *grammar = must_compile(gm_compile_gbnf, source, NULL);
    assert_true(gm_grammar_state_count(grammar) < 4000);
    gm_matcher *matcher = NULL;
    assert_int_equal(gm_matcher_create(grammar, &matcher), GM_OK);
    assert_int_equal(gm_matcher_accept_text(matcher, "[[],['ab'", 9), 9);
    for (int cell = 2; cell <= 201; cell++)
        assert_int_equal(gm_matcher_accept_text(matcher, ",'ab'", 5), cell <= 200 ? 5 : 0);
    gm_matcher_free(matcher);
    gm_grammar_free(grammar);
    /* An opener must stay free of calls, however often it repeats. */
    assert_language(
        gm_compile_gbnf,
        &(language_case){"root ::= opener root \"!\" | \".\"\nopener ::= (word \" \"){0,50} \":\" word\n"
                         "word ::= \"<\" [a-z]{0,99} \">\"",
                         {"<a> :<b>.!", ":<>:<>.!!"},
                         {":<a>.!!", ":<a>."}},
        NULL);
}

static void equal_blocks_share_their_states(void **state) {
    (void)state;
    gm_grammar *one = must_compile(gm_compile_gbnf, "root ::= [ab] \"{\" root* \"}\" | \"statement;\"", NULL);
    gm_grammar *two = must_compile(gm_compile_gbnf,
                                   "root ::= \"a{\" root* \"}\" | \"b{\" root* \"}\" | \"statement;\"", NULL);
    assert_int_equal(gm_grammar_state_count(two), gm_grammar_state_count(one));
    gm_grammar_free(one);
    gm_grammar_free(two);
}

static void syntax_errors_have_a_line_and_a_column(void **state) {
    (void)state;
    static const struct {
        const char *source, *message;
        uint32_t line, column;
    } cases[] = {
        {"", "no rule named \"root\"", 1, 1},
        {"start ::= \"a\"", "no rule named \"root\"", 1, 1},
        {"root ::= a\r\na ::= \"é\" missing", "\"missing\" is not defined", 2, 11},
        {"root = \"a\"", "expected '::=', not '='", 1, 6},
        {"root ::= \"a", "never closed", 1, 10},
        {"root ::= \"a\\", "unknown escape", 1, 12},
        {"root ::= [a", "never closed", 1, 10},
        {"root ::= (\"a\"\nb ::= \"b\"", "never closed", 1, 10},
        {"root ::= \"a\")", "not ')'", 1, 13},
        {"root ::= 'a'", "not '''", 1, 10},
        {"root ::= “a”", "U+201C", 1, 10},
        {"root ::= * \"a\"", "not '*'", 1, 10},
        {"root ::= [\\d]", "unknown escape", 1, 11},
        {"root ::= \"\\u12\"", "4 hexadecimal digits", 1, 11},
        {"root ::= \"\\U00110000\"", "past U+10FFFF", 1, 11},
        {"root ::= \"\\uD83D\\uDE00\"", "surrogate", 1, 11},
        {"root ::= [z-a]", "backwards", 1, 10},
        {"root ::= \"a\"{3,2}", "above the second", 1, 13},
        {"root ::= \"a\"{,2}", "a count", 1, 14},
        {"root ::= \"a\"{2", "'}'", 1, 15},
        {"root ::= \"a\" b ::= \"b\"", "runs on into the next rule", 1, 14},
        {"\n  \"b\"", "the name of a rule", 2, 3},
        {"root[eager] ::= \"a\"", "no option of a rule", 1, 6},
        {"root ::= Regex(\"(\")", "never closed", 1, 16},
        {"root ::= TagDispatch((\"a\" root))", "expected ','", 1, 27},
        {"root ::= \"\xE9\"", "not UTF-8", 1, 11},
        {"\xFF\xFEr", "UTF-16", 1, 1},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        const gm_error error =
            must_refuse(gm_compile_gbnf, cases[i].source, NULL, GM_ERROR_SYNTAX, cases[i].message);
        if (error.line != cases[i].line || error.column != cases[i].column)
            fail_msg("%s: %s", cases[i].source, error.message);
    }
}

static void refusals_name_the_rule(void **state) {
    (void)state;
    static const char *const unsupported[] = {
        "\"a\"? bad \"b\" | \"c\"? bad \"d\" | \"e\"",
        "\"a\" bad \"a\" | \"b\" bad \"b\" | \"\"",
    };
    for (size_t i = 0; i < COUNT(unsupported); i++) {
        char source[128];
        (void)snprintf(source, sizeof source, "root ::= bad\n\nbad ::= %s", unsupported[i]);
        must_refuse(gm_compile_gbnf, source, NULL, GM_ERROR_UNSUPPORTED, "rule \"bad\" (line 3)");
    }
    must_refuse(gm_compile_gbnf, "root ::= root", NULL, GM_ERROR_UNSATISFIABLE, "rule \"root\"");
    must_refuse(gm_compile_gbnf, "root ::= \"(\" root \")\"", NULL, GM_ERROR_UNSATISFIABLE, "rule \"root\"");
    must_refuse(gm_compile_gbnf, "root ::= [\\uD800-\\uDFFF]", NULL, GM_ERROR_UNSATISFIABLE, "rule \"root\"");
}

static void slips_that_llama_cpp_passes_get_a_warning(void **state) {
    (void)state;
    static const char *const sources[] = {"root ::= \"_\"\nroot ::= \"b\"", "root ::= [a-z_- ]"};
    for (size_t i = 0; i < COUNT(sources); i++) {
        gm_grammar *grammar = must_compile(gm_compile_gbnf, sources[i], NULL);
        size_t count = 0;
        const gm_warning *warnings = gm_grammar_warnings(grammar, &count);
        assert_int_equal(count, 1);
        assert_contains(warnings[0].message, "rule \"root\" (line 1)");
        assert_true(is_document(grammar, "b", 1));
        assert_false(is_document(grammar, "_", 1));
        gm_grammar_free(grammar);
    }
}

/* `head`, then `opening` for each number below `count`, `middle`, and as many of `closing`. In an
   opening, # stands for the number and @ for the next. */
typedef struct pattern {
    const char *head, *opening, *middle, *closing;
    int count;
    const char *limit; /* that the refusal names; NULL where the grammar must compile */
} pattern;

static char *write_pattern(const pattern *shape) {
    char *source = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&source, &length);
    (void)fputs(shape->head, out);
    for (int i = 0; i < shape->count; i++)
        for (const char *next = shape->opening; *next; next++)
            (void)(strchr("#@", *next) ? fprintf(out, "%d", i + (*next == '@')) : fputc(*next, out));
    (void)fputs(shape->middle, out);
    for (int i = 0; i < shape->count; i++)
        (void)fputs(shape->closing, out);
    assert_int_equal(fclose(out), 0);
    return source;
}

typedef struct compilation {
    char *source;
    gm_error error;
} compilation;

static void *compile_with_little_work(void *argument) {
    compilation *job = argument;
    const gm_compile_options options = {.size = sizeof options, .max_work = 15000000};
    gm_grammar *grammar = NULL;
    gm_compile_gbnf(walk_vocab(), job->source, strlen(job->source), &options, &grammar, &job->error);
    gm_grammar_free(grammar);
    return NULL;
}

static void large_grammars_end_cleanly_on_a_small_stack(void **state) {
    (void)state;
    static const pattern shapes[] = {
        {"root ::= r0\n", "r# ::= r@ | \"a\"\n", "r20000 ::= r0", "", 20000, NULL},
        {"root ::= ", "(\"a\" | \"b\" ", "root", " \"c\")?", 256, NULL},
        {"root ::= ", "(", "\"a\"", ")", 100000, "max_input_nesting"},
        {"root ::= \"a\"", "", "", "*", 100000, "max_input_nesting"},
        {"root ::= r0\n", "r# ::= r@ r@\n", "r60 ::= \"a\"", "", 60, "max_work"},
        {"root ::= [ab]* \"a\"", "", "", " [ab]", 40, "max_work"},
        {"root ::= \"\"? ", "(", "\"\"", "){1000}", 4, "max_work"},
        {"root ::= \"x\"", " | \"<#>\" root* \"</#>\"", "", "", 3000, "max_work"},
        {"root ::= \"a\"{", "9", "}", "", 30, "max_states"},
    };
    pthread_attr_t attributes;
    assert_int_equal(pthread_attr_init(&attributes), 0);
    assert_int_equal(pthread_attr_setstacksize(&attributes, 512 << 10), 0);
    for (size_t i = 0; i < COUNT(shapes); i++) {
        compilation job = {.source = write_pattern(&shapes[i])};
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, &attributes, compile_with_little_work, &job), 0);
        assert_int_equal(pthread_join(thread, NULL), 0);
        if (job.error.status != (shapes[i].limit ? GM_ERROR_LIMIT : GM_OK))
            fail_msg("%.60s: %s", job.source, job.error.message);
        assert_contains(job.error.message, shapes[i].limit ? shapes[i].limit : "");
        free(job.source);
    }
    assert_int_equal(pthread_attr_destroy(&attributes), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(syntax_is_that_of_llama_cpp),
        cmocka_unit_test(linear_and_enclosed_recursion_is_exact),
        cmocka_unit_test(textbook_recursion_compiles),
        cmocka_unit_test(a_dangling_else_nests_to_max_depth),
        cmocka_unit_test(a_closer_that_goes_on_in_two_ways_gets_a_warning),
        cmocka_unit_test(plain_cuts_serve_where_bold_ones_would_lose_texts),
        cmocka_unit_test(keywords_stay_names_while_the_work_lasts),
        cmocka_unit_test(the_space_between_two_names_is_no_name),
        cmocka_unit_test(free_text_may_hold_any_brackets),
        cmocka_unit_test(comments_are_no_free_text),
        cmocka_unit_test(a_limit_names_the_rule_and_a_rewrite),
        cmocka_unit_test(additions_are_those_of_xgrammar),
        cmocka_unit_test(walks_through_a_json_grammar_give_json),
        cmocka_unit_test(nesting_stops_at_max_depth),
        cmocka_unit_test(counts_within_counts_add_states_and_do_not_multiply_them),
        cmocka_unit_test(equal_blocks_share_their_states),
        cmocka_unit_test(syntax_errors_have_a_line_and_a_column),
        cmocka_unit_test(refusals_name_the_rule),
        cmocka_unit_test(slips_that_llama_cpp_passes_get_a_warning),
        cmocka_unit_test(large_grammars_end_cleanly_on_a_small_stack),
        cmocka_unit_test(max_tokens_is_refused_unless_the_bytes_ensure_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
