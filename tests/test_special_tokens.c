/* Special tokens by their names, and token sets. */
#include "support/expressions.h"
#include "support/masks.h"

#include "sequence/forced.h"
#include "table/grammar.h"

#include <stdio.h>
#include <string.h>

/* The vocabulary is the bytes and then these. */
enum { NO = 256, NOT, OPEN, SHUT, OPEN_LONG, OTHER, NAMELESS, CALL, STOP, PADDING, SIZE, END = -1 };

static gm_vocab *vocab_naming(const char *other) {
    static char bytes[256];
    const char *tokens[NOT + 1] = {[NO] = "no", [NOT] = "not"};
    size_t lengths[NOT + 1] = {[NO] = 2, [NOT] = 3};
    for (size_t i = 0; i < 256; i++) {
        bytes[i] = (char)i;
        tokens[i] = &bytes[i];
        lengths[i] = 1;
    }
    const int32_t stops[] = {CALL, STOP};
    const gm_special_token names[] = {{"<o>", OPEN},  {"<é>", SHUT},    {"<o><o>", OPEN_LONG},
                                      {other, OTHER}, {"<call>", CALL}, {"<stop>", STOP}};
    const gm_vocab_options options = {.size = sizeof options,
                                      .stop_tokens = stops,
                                      .stop_token_count = COUNT(stops),
                                      .token_count = SIZE,
                                      .special_tokens = names,
                                      .special_token_count = COUNT(names)};
    gm_vocab *vocab = NULL;
    assert_int_equal(gm_vocab_create(tokens, lengths, COUNT(tokens), &options, &vocab, NULL), GM_OK);
    return vocab;
}

static gm_status try_compile(text_compiler *compile, const char *source, gm_grammar **out, gm_error *error) {
    gm_vocab *vocab = vocab_naming("[other]");
    const gm_status status = compile(vocab, source, strlen(source), NULL, out, error);
    gm_vocab_free(vocab);
    return status;
}

static gm_grammar *grammar_of(text_compiler *compile, const char *source) {
    gm_grammar *grammar = NULL;
    gm_error error;
    if (try_compile(compile, source, &grammar, &error) != GM_OK)
        fail_msg("%s: %s", source, error.message);
    return grammar;
}

/* Whether the tokens are allowed and end complete. Masks must agree with what is accepted. */
static bool allows(const gm_grammar *grammar, const int32_t *tokens) {
    gm_matcher *matcher = NULL;
    assert_int_equal(gm_matcher_create(grammar, &matcher), GM_OK);
    bool allowed = true;
    for (; allowed && *tokens != END; tokens++) {
        uint32_t words[SIZE / 32 + 1];
        assert_int_equal(gm_matcher_fill_bitmask(matcher, words, COUNT(words)), GM_OK);
        allowed = words[*tokens / 32] >> *tokens % 32 & 1U;
        assert_int_equal(gm_matcher_accept_token(matcher, *tokens), allowed ? GM_OK : GM_ERROR_REFUSED);
    }
    allowed &= gm_matcher_is_complete(matcher);
    gm_matcher_free(matcher);
    return allowed;
}

#define T(...) ((const int32_t[]){__VA_ARGS__, END})

typedef struct token_case {
    text_compiler *compile;
    const char *source;
    const int32_t *valid[6], *invalid[6];
} token_case;

static void assert_cases(const token_case *cases, size_t count) {
    for (const token_case *each = cases; each < cases + count; each++) {
        gm_grammar *grammar = grammar_of(each->compile, each->source);
        for (size_t i = 0; each->valid[i]; i++)
            if (!allows(grammar, each->valid[i]))
                fail_msg("%s refuses its valid case %zu", each->source, i);
        for (size_t i = 0; each->invalid[i]; i++)
            if (allows(grammar, each->invalid[i]))
                fail_msg("%s allows its invalid case %zu", each->source, i);
        assert_table_verifies(grammar);
        assert_masks_agree(grammar, each->source, 1, 200);
        gm_grammar_free(grammar);
    }
}

static void a_name_reads_in_literals_and_free_text_alone(void **state) {
    (void)state;
    const token_case cases[] = {
        {compile_expression,
         "['seq','<o>',{'type':['string','number']},'<é>']",
         {T(OPEN, '"', '"', SHUT), T('<', 'o', '>', '1', SHUT)},
         {T(OPEN, '"', SHUT, '"', SHUT), T(OPEN, '1', OPEN), T(OPEN, SHUT)}},
        {compile_expression,
         "['or',['seq',['regex','<.>'],'r'],['seq','<','o','>l']]",
         {T(OPEN, 'l'), T('<', 'o', '>', 'r')},
         {T(OPEN, 'r')}},
        {compile_expression,
         "['dispatch','e',['<é'],'<o','>1']",
         {T(OTHER, '<', OPEN, '1', OTHER), T('a', STOP)},
         {T(OPEN), T(SHUT), T(NAMELESS), T(PADDING), T(OPEN_LONG, '1')}},
        {gm_compile_gbnf,
         "root ::= \"<o>\" root* \"<é>\" | [^<]",
         {T(OPEN_LONG, SHUT, 'a', SHUT), T(OPEN, OPEN, SHUT, SHUT)},
         {T(OPEN_LONG, SHUT), T(OTHER)}},
        {gm_compile_request, "{\"guided_choice\":[\"a<o>\",\"b\"]}", {T('a', OPEN)}, {T(OPEN)}},
        {gm_compile_regex, "<o>", {T('<', 'o', '>')}, {T(OPEN)}},
    };
    assert_cases(cases, COUNT(cases));
}

static void token_sets_go_by_id(void **state) {
    (void)state;
    const token_case cases[] = {
        {gm_compile_gbnf,
         "root ::= <o> !<é>* <é> <[256]>",
         {T(OPEN, SHUT, NO), T(OPEN, 0xFF, OPEN, NAMELESS, NOT, SHUT, NO)},
         {T('<', 'o', '>', SHUT, NO), T(OPEN, SHUT, 'n', 'o'), T(OPEN, STOP, SHUT, NO),
          T(OPEN, PADDING, SHUT, NO)}},
        /* One token may be read both ways. */
        {gm_compile_gbnf,
         "root ::= <[256]> \"1\" | \"no2\" | <o> \"3\" | \"<o>4\"",
         {T(NO, '1'), T(NO, '2'), T('n', 'o', '2'), T(OPEN, '3'), T(OPEN, '4')},
         {T('n', 'o', '1'), T('<', 'o', '>', '3')}},
        {gm_compile_gbnf,
         "root ::= !<[256]>* \"not\"",
         {T('a', NOT), T(NOT, NO, 't')},
         {T(NO, NOT), T(NOT, 'a')}},
        {compile_expression,
         "['seq',{'type':'integer'},['tokens',49]]",
         {T('1', '1'), T('2', '1', '1')},
         {T('1')}},
    };
    assert_cases(cases, COUNT(cases));
}

static void a_stop_token_may_be_the_last_of_the_grammar(void **state) {
    (void)state;
    const token_case cases[] = {
        {compile_expression,
         "['seq',['text','<call>'],'<call>',['repeat',0,1,'more']]",
         {T('a', CALL), T(CALL, STOP)},
         {T('a', STOP), T(CALL, 'm', 'o', 'r', 'e')}},
        {gm_compile_gbnf, "root ::= \"a\" <call>", {T('a', CALL)}, {T('a', STOP), T('a')}},
        {gm_compile_gbnf,
         "root ::= \"<call>a\"",
         {T('<', 'c', 'a', 'l', 'l', '>', 'a')},
         {T(CALL, 'a'), T(CALL)}},
        {compile_expression, "['dispatch','r',[],'x',['text']]", {T('x', STOP)}, {T(STOP), T('a', CALL)}},
    };
    assert_cases(cases, COUNT(cases));
}

static void faulty_tokens_are_refused(void **state) {
    (void)state;
    static const struct {
        text_compiler *compile;
        const char *source;
        gm_status status;
        const char *message;
    } cases[] = {
        {gm_compile_gbnf, "root ::= a\na ::= <think>", GM_ERROR_VOCABULARY, "\"a\" (line 2) names <think>"},
        {gm_compile_gbnf, "root ::= <[99999999999]>", GM_ERROR_VOCABULARY, "<[99999999999]>"},
        {gm_compile_gbnf, "root ::= !<o\n", GM_ERROR_SYNTAX, "line 1, column 11"},
        {gm_compile_gbnf, "root ::= <stop> \"a\"", GM_ERROR_UNSUPPORTED, "a stop token"},
        {compile_expression, "['or',['not'],{'type':'object'}]", GM_ERROR_UNSUPPORTED, "start a JSON value"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        gm_grammar *grammar = NULL;
        gm_error error;
        assert_int_equal(try_compile(cases[i].compile, cases[i].source, &grammar, &error), cases[i].status);
        assert_contains(error.message, cases[i].message);
    }
}

static void a_saved_table_needs_the_same_names(void **state) {
    (void)state;
    const char *path = "special_tokens.table";
    gm_grammar *grammar = grammar_of(gm_compile_gbnf, "root ::= \"[other]\"");
    assert_int_equal(gm_grammar_save(grammar, path, NULL), GM_OK);
    gm_grammar_free(grammar);
    gm_vocab *same = vocab_naming("[other]"), *different = vocab_naming("[else]");
    assert_int_equal(gm_grammar_load(different, path, &grammar, NULL), GM_ERROR_VOCABULARY);
    assert_int_equal(gm_grammar_load(same, path, &grammar, NULL), GM_OK);
    assert_true(allows(grammar, T(OTHER)));
    assert_int_equal(remove(path), 0);
    gm_grammar_free(grammar);
    gm_vocab_free(same);
    gm_vocab_free(different);
}

static void forced_text_stops_before_a_name(void **state) {
    (void)state;
    gm_grammar *grammar = grammar_of(gm_compile_gbnf, "root ::= \"ab<o>c\"");
    gm_position position;
    gm_position_start(&grammar->table.automaton, &position);
    char text[8] = "";
    assert_int_equal(gm_take_forced_text(&grammar->table, &position, text, sizeof text - 1), 2);
    assert_string_equal(text, "ab");
    gm_grammar_free(grammar);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_reads_in_literals_and_free_text_alone),
        cmocka_unit_test(token_sets_go_by_id),
        cmocka_unit_test(a_stop_token_may_be_the_last_of_the_grammar),
        cmocka_unit_test(faulty_tokens_are_refused),
        cmocka_unit_test(a_saved_table_needs_the_same_names),
        cmocka_unit_test(forced_text_stops_before_a_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
