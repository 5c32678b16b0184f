/* The schema compiler's output rules, its refusals, and how its automata grow. */
#include "support/quotes.h"
#include "support/walks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static gm_grammar *compile(const char *schema, gm_compile_options options) {
    options.size = sizeof options;
    return must_compile(gm_compile_json_schema, with_quotes(schema), &options);
}

static void check(const language_case *example, gm_compile_options options) {
    gm_grammar *grammar = compile(example->source, options);
    for (const char *const *text = example->valid; *text; text++)
        if (!is_document(grammar, with_quotes(*text), strlen(*text)))
            fail_msg("%s refuses <%s>", example->source, *text);
    for (const char *const *text = example->invalid; *text; text++)
        if (is_document(grammar, with_quotes(*text), strlen(*text)))
            fail_msg("%s allows <%s>", example->source, *text);
    assert_walks_finish(grammar, example->source, 10, NULL, NULL);
    gm_grammar_free(grammar);
}

#define PAIR "{'properties':{'b':{'type':'integer'},'a':{'type':'array'}},'required':['a']}"

static void keys_come_once_and_in_the_order_asked(void **state) {
    (void)state;
    check(&(language_case){PAIR,
                           {"{'b':1,'a':[]}", "{'a':[],'c':1,'d':2}", "{'a':[],'bb':null}"},
                           {"{'a':[],'b':1}", "{'c':1,'a':[]}", "{'a':[],'a':[]}", "{'\\u0061':[]}"}},
          (gm_compile_options){.schema_order = true, .open_objects = true});
    check(&(language_case){PAIR,
                           {"{'a':[],'b':1}", "{'c':1,'b':2,'a':[]}"},
                           {"{'b':1}", "{'a':[],'b':1,'b':1}", "{}"}},
          (gm_compile_options){.any_order = true, .open_objects = true});
}

static void first_appearance_orders_keys_across_applicators(void **state) {
    (void)state;
#define A "{'properties':{'a':true}}"
#define B "{'properties':{'b':true}}"
#define C "{'properties':{'c':true}}"
    static const char *const SCHEMAS[] = {
        "{'properties':{'a':true},'allOf':[" B "],'$ref':'#/$defs/c','$defs':{'c':" C "}}",
        "{'allOf':[" A "],'oneOf':[" B "],'properties':{'c':true}}",
        "{'$ref':'#/$defs/a','allOf':[" B "],'properties':{'c':true},'$defs':{'a':" A "}}",
        "{'if':" A ",'then':" B ",'properties':{'a':true,'c':true}}",
        "{'if':{'properties':{'c':{'const':0}}},'then':{'required':['a']},"
        "'properties':{'a':true,'b':true,'c':true}}",
        "{'anyOf':[" A "],'not':{'required':['z']},'if':true,'then':" B ",'allOf':[" C "]}"};
    for (size_t i = 0; i < COUNT(SCHEMAS); i++)
        check(&(language_case){SCHEMAS[i], {"{'a':1,'b':1,'c':1}"}, {"{'b':1,'a':1}", "{'c':1,'b':1}"}},
              (gm_compile_options){.schema_order = true});
}

static void whitespace_follows_the_option(void **state) {
    (void)state;
    check(&(language_case){PAIR, {"{ 'b' :\n1 ,\t'a':[ ]  }"}, {" {'a':[]}", "{'a':[]} ", "{   'a':[]}"}},
          (gm_compile_options){.max_whitespace = 2});
    check(&(language_case){PAIR, {"{'b':1,'a':[1,2]}"}, {"{'a': []}"}},
          (gm_compile_options){.whitespace = GM_WHITESPACE_COMPACT});
    check(&(language_case){PAIR, {"{'b': 1, 'a': [1, 2]}"}, {"{'a':[]}", "{'a':  []}", "{'a': [1,2]}"}},
          (gm_compile_options){.whitespace = GM_WHITESPACE_SPACED});
}

static void depth_is_limited_without_dead_ends(void **state) {
    (void)state;
    check(&(language_case){"true", {"[[[]]]", "{'a':[{}]}"}, {"[[[[]]]]"}},
          (gm_compile_options){.max_depth = 3});
    gm_grammar *grammar =
        compile("{'properties':{'deep':{'const':[[1]]},'flat':true},'additionalProperties':false}",
                (gm_compile_options){.max_depth = 2});
    gm_matcher *matcher = NULL;
    assert_int_equal(gm_matcher_create(grammar, &matcher), GM_OK);
    assert_int_equal(gm_matcher_accept_text(matcher, "{\"deep", 6), 2);
    gm_matcher_free(matcher);
    gm_grammar_free(grammar);
}

static void counts_and_obligations_are_exact(void **state) {
    (void)state;
    static const language_case CASES[] = {
        {"{'type':'string','pattern':'^(a|bbb)$','minLength':2}", {"'bbb'"}, {"'a'"}},
        {"{'anyOf':[{'type':'string','maxLength':1},{'type':'string','minLength':3,'maxLength':4}]}",
         {"'a'", "'\\ud83d\\ude00'", "'abc'"},
         {"'ab'", "'abcde'"}},
        {"{'type':'array','minItems':6,'maxItems':7}",
         {"[1,2,3,4,5,6]", "[1,2,3,4,5,6,7]"},
         {"[]", "[1,2,3,4,5]", "[1,2,3,4,5,6,7,8]"}},
        {"{'type':'array','contains':{'const':1},'maxItems':4}",
         {"[0,0,0,1]", "[1,0]"},
         {"[0,0,0,0]", "[1,0,0,0,0]"}},
        {"{'type':'object','minProperties':2}", {"{'a':1,'b':1}"}, {"{'a':1,'a':2}", "{'a':1,'b':1,'a':2}"}},
        {"{'type':'object','required':['r'],'maxProperties':4}",
         {"{'r':0,'a':1,'b':2,'c':3}"},
         {"{'r':0,'a':1,'b':2,'c':3,'d':4}"}},
        {"{'type':'object','not':{'additionalProperties':{'type':'null'}}}",
         {"{'a':null,'b':1}"},
         {"{'a':null}", "{'a':1,'a':null}"}},
        {"{'propertyNames':{'enum':['x','y']},'minProperties':2}", {"{'x':1,'y':1}"}, {"{'x':1,'x':1}"}},
        {"{'items':{'enum':[1,1.0,12,'a']},'uniqueItems':true}", {"[12,1,'a']"}, {"[1,1.0]", "['a','a']"}},
        {"{'items':{'type':'string'},'uniqueItems':true}",
         {"['a','ab','']"},
         {"['a','a']", "['a','\\u0061']"}},
        {"{'items':{'enum':[[1],{'a':2}]},'uniqueItems':true}", {"[{'a':2},[1]]"}, {"[[1],[1]]"}},
        {"{'oneOf':[{'items':{'type':'string'},'uniqueItems':true},{'items':{'type':'object'}}]}",
         {"['a','b']", "[{},{}]"},
         {"[]", "['a','a']"}},
        {"{'items':{'enum':[[[[[1]]]],[[[[2]]]]]},'uniqueItems':true}",
         {"[[[[[2]]]],[[[[1]]]]]"},
         {"[[[[[2]]]],[[[[2]]]]]"}},
    };
    for (size_t i = 0; i < COUNT(CASES); i++) {
        check(&CASES[i], (gm_compile_options){0});
        check(&CASES[i], (gm_compile_options){.any_order = true});
        check(&CASES[i], (gm_compile_options){.schema_order = true});
    }
}

static void a_refusal_gives_the_reason_and_the_place(void **state) {
    (void)state;
    static const struct {
        const char *schema;
        gm_status status;
        const char *reason, *pointer;
    } CASES[] = {
        {"{'type':'OBJECT'}", GM_ERROR_SCHEMA, "write \"object\"", "/type"},
        {"false", GM_ERROR_UNSATISFIABLE, "allows no value", ""},
        {"{'type':'object','properties':{'n':{'type':'integer','minimum':0.1,'maximum':0.9}},'required':['n']"
         "}",
         GM_ERROR_UNSATISFIABLE, "no number", "/properties/n"},
        {"{'type':'object','properties':{'next':{'$ref':'#'}},'required':['next']}", GM_ERROR_UNSATISFIABLE,
         "without end", ""},
        {"{'type':'array','items':{'type':'boolean'},'uniqueItems':true,'minItems':3}",
         GM_ERROR_UNSATISFIABLE, "more distinct items", ""},
        {"{'items':{'type':'object'},'uniqueItems':true,'minItems':2}", GM_ERROR_UNSUPPORTED,
         "small containers", "/uniqueItems"},
        {"{'type':'array','not':{'uniqueItems':true}}", GM_ERROR_UNSUPPORTED, "narrowed", ""},
        {"{'propertyNames':{'maxLength':9},'minProperties':2}", GM_ERROR_UNSUPPORTED, "distinct", ""},
    };
    for (size_t i = 0; i < COUNT(CASES); i++) {
        const gm_error error = must_refuse(gm_compile_json_schema, with_quotes(CASES[i].schema), NULL,
                                           CASES[i].status, CASES[i].reason);
        assert_string_equal(error.pointer, CASES[i].pointer);
    }
    const gm_compile_options shallow = {.size = sizeof shallow, .max_depth = 2};
    must_refuse(gm_compile_json_schema, "{\"const\":[[[]]]}", &shallow, GM_ERROR_LIMIT, "max_depth (2)");
}

static void lenient_lists_what_it_skips(void **state) {
    (void)state;
    gm_grammar *grammar = compile("{'items':{'type':'object'},'uniqueItems':true,'minItems':2}",
                                  (gm_compile_options){.lenient = true});
    size_t count = 0;
    const gm_warning *warning = gm_grammar_warnings(grammar, &count);
    assert_int_equal(count, 1);
    assert_int_equal(warning->kind, GM_WARNING_SKIPPED);
    assert_string_equal(warning->pointer, "/uniqueItems");
    assert_true(is_document(grammar, "[{},{}]", 7));
    gm_grammar_free(grammar);
}

static void lenient_never_rules_out_by_what_it_skips(void **state) {
    (void)state;
    static const language_case CASES[] = {
        {"{'type':'array','items':{'$ref':'other.json'}}", {"[1,{}]"}, {"1"}},
        {"{'type':'string','not':{'$ref':'other.json'}}", {"'a'"}, {"1"}},
        {"{'type':'string','not':{'allOf':[{'pattern':'(a)\\\\1'}]}}", {"'b'"}, {"1"}},
        {"{'type':'string','oneOf':[{'pattern':'(a)\\\\1'},{'pattern':'(b)\\\\1'}]}", {"'bb'"}, {"1"}},
        {"{'type':'string','if':{'pattern':'(a)\\\\1'},'then':{'minLength':3},'else':{'maxLength':1}}",
         {"'aaa'", "'b'"},
         {"'bb'"}}};
    for (size_t i = 0; i < COUNT(CASES); i++)
        check(&CASES[i], (gm_compile_options){.lenient = true});
}

static void a_keyword_with_no_effect_gets_a_warning(void **state) {
    (void)state;
    static const char *const CASES[][2] = {
        {"{'type':'string','items':{'$ref':'#/gone'}}", "leads nowhere (at /items/$ref)"},
        {"{'type':'integer','minLength':-1}", "(at /minLength)"},
        {"{'maxItems':0,'items':{'type':'strng'}}", "(at /items/type)"},
        {"{'then':{'type':'string'}}", "without \"if\""},
        {"{'type':'string','nullable':true}", "OpenAPI"},
        {"{'minContains':2}", "without \"contains\""},
        {"{'exclusiveMinimum':true}", "without \"minimum\""},
        {"{'items':true,'additionalItems':false}", "is an array"},
        {"{'type':'integer','format':'date'}", "no integer width"},
        {"{'propertyNames':{'enum':['y','x']},'minProperties':2}", "fixed order"}};
    for (size_t i = 0; i < COUNT(CASES); i++) {
        gm_grammar *grammar = compile(CASES[i][0], (gm_compile_options){.schema_order = true});
        size_t count = 0;
        const gm_warning *warning = gm_grammar_warnings(grammar, &count);
        assert_int_equal(count, 1);
        assert_contains(warning->message, CASES[i][1]);
        gm_grammar_free(grammar);
    }
}

/* `count` copies of `pattern` with commas between, each with its own number for #. The caller frees the
 * result. */
static char *repeated(const char *head, const char *pattern, uint32_t count, const char *tail) {
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    (void)fputs(head, out);
    for (uint32_t i = 0; i < count; i++) {
        (void)fputs(i ? "," : "", out);
        for (const char *at = pattern; *at; at++)
            *at == '#' ? fprintf(out, "%u", count + i) : fputc(*at, out);
    }
    (void)fputs(tail, out);
    assert_int_equal(fclose(out), 0);
    return text;
}

static size_t states_of(const char *schema) {
    gm_grammar *grammar = compile(schema, (gm_compile_options){0});
    const size_t states = gm_grammar_state_count(grammar);
    gm_grammar_free(grammar);
    return states;
}

static void states_grow_with_keys_and_not_with_bounds(void **state) {
    (void)state;
    char *few = repeated("{'type':'object','properties':{", "'key#':true", 200, "}}");
    char *many = repeated("{'type':'object','properties':{", "'key#':true", 1000, "}}");
    assert_true(states_of(many) < 8 * states_of(few));
    free(few);
    free(many);
    assert_int_equal(
        states_of("{'items':{'minLength':9,'maxLength':20},'minItems':9,'maxItems':20}"),
        states_of("{'items':{'minLength':900,'maxLength':100000},'minItems':900,'maxItems':100000}"));
}

/* Each condition ties `f` and `v` of one number, from 20 to 39. */
static void independent_conditions_do_not_multiply(void **state) {
    (void)state;
    static const struct {
        const char *head, *condition, *tail, *valid, *invalid;
    } CASES[] = {{"'allOf':[",
                  "{'if':{'properties':{'f#':{'const':1}},'required':['f#']},'then':{'required':['v#']}}",
                  "]}", "{'f21':1,'v21':0,'f37':0,'f38':1,'v38':0}", "{'f21':1,'v21':0,'f38':1}"},
                 {"'allOf':[",
                  "{'if':{'required':['f#']},'then':{'properties':{'v#':{'const':1}}},"
                  "'else':{'properties':{'v#':{'const':2}}}}",
                  "]}", "{'f37':0,'v37':1,'v38':2}", "{'f37':0,'v37':1,'v38':1}"},
                 {"'dependentSchemas':{", "'f#':{'properties':{'v#':{'type':'null'}}}", "}}",
                  "{'v37':1,'f38':1,'v38':null}", "{'f38':1,'v38':1}"},
                 {"'allOf':[", "{'anyOf':[{'properties':{'f#':{'const':1}}},{'required':['v#']}]}", "]}",
                  "{'f37':1,'f38':0,'v38':0}", "{'f37':1,'f38':0}"}};
    for (size_t i = 0; i < COUNT(CASES); i++) {
        char *head = repeated("{'type':'object','properties':{", "'f#':true,'v#':true", 20, "},");
        char *opened = repeated(head, "", 0, CASES[i].head);
        char *schema = repeated(opened, CASES[i].condition, 20, CASES[i].tail);
        check(&(language_case){schema, {CASES[i].valid}, {CASES[i].invalid}},
              (gm_compile_options){.max_states = 60000});
        free(head);
        free(opened);
        free(schema);
    }
}

static void branches_that_exclude_each_other_do_not_multiply(void **state) {
    (void)state;
    char *nested = repeated("{'properties':{'m':{'type':'object','properties':{'k':{'type':'integer'}},'"
                            "required':['k']}},'required':['m'],'allOf':[",
                            "{'if':{'properties':{'m':{'properties':{'k':{'const':#}}}}},"
                            "'then':{'properties':{'x':{'const':#}}}}",
                            70, "]}");
    check(&(language_case){nested,
                           {"{'m':{'k':139},'x':139}", "{'m':{'k':1},'x':2}"},
                           {"{'m':{'k':139},'x':70}"}},
          (gm_compile_options){.open_objects = true});
    free(nested);
}

static void branches_that_evaluate_nothing_are_not_told_apart(void **state) {
    (void)state;
    char *schema = repeated("{'patternProperties':{'^k':true},'unevaluatedProperties':false,'anyOf':[",
                            "{'required':['k#']}", 8, "]}");
    check(&(language_case){schema, {"{'k9':1,'k15':1}"}, {"{'k1':1}", "{'k9':1,'x':1}"}},
          (gm_compile_options){0});
    free(schema);
}

static void any_order_falls_back_where_overlapping_objects_would_multiply(void **state) {
    (void)state;
    char *schema =
        repeated("{'anyOf':[", "{'properties':{'kind':{'const':#},'k#':{'type':'null'}},'required':['kind']}",
                 24, "]}");
    gm_grammar *grammar =
        compile(schema, (gm_compile_options){.any_order = true, .open_objects = true, .max_work = 3000000});
    size_t count = 0;
    const gm_warning *warning = gm_grammar_warnings(grammar, &count);
    assert_true(count > 0);
    assert_contains(warning->message, "branches overlap");
    assert_true(is_document(grammar, with_quotes("{'kind':30,'k30':null}"), 22));
    assert_true(is_document(grammar, with_quotes("{'k30':null,'kind':30}"), 22));
    assert_false(is_document(grammar, with_quotes("{'kind':30,'k30':true}"), 22));
    gm_grammar_free(grammar);
    free(schema);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_come_once_and_in_the_order_asked),
        cmocka_unit_test(first_appearance_orders_keys_across_applicators),
        cmocka_unit_test(whitespace_follows_the_option),
        cmocka_unit_test(depth_is_limited_without_dead_ends),
        cmocka_unit_test(counts_and_obligations_are_exact),
        cmocka_unit_test(a_refusal_gives_the_reason_and_the_place),
        cmocka_unit_test(lenient_lists_what_it_skips),
        cmocka_unit_test(lenient_never_rules_out_by_what_it_skips),
        cmocka_unit_test(a_keyword_with_no_effect_gets_a_warning),
        cmocka_unit_test(states_grow_with_keys_and_not_with_bounds),
        cmocka_unit_test(independent_conditions_do_not_multiply),
        cmocka_unit_test(branches_that_exclude_each_other_do_not_multiply),
        cmocka_unit_test(branches_that_evaluate_nothing_are_not_told_apart),
        cmocka_unit_test(any_order_falls_back_where_overlapping_objects_would_multiply)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
