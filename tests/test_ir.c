/* The IR's own kinds of expression, and JSON values among them. */
#include "support/expressions.h"

#define INTEGER "{'type':'integer'}"
#define OBJECT(key, schema)                                                                                  \
    "{'type':'object','properties':{'" key "':" schema "},'required':['" key                                 \
    "'],'additionalProperties':false}"

static void assert_languages(const language_case *cases, size_t count, const gm_compile_options *options) {
    for (size_t i = 0; i < count; i++)
        assert_language(compile_expression, &cases[i], options);
}

static void values_stand_in_choices_and_repeats(void **state) {
    (void)state;
    static const language_case cases[] = {
        {"['repeat',1,3,['seq','<',['or',{'type':'string','maxLength':2}," INTEGER ",'none'],'>']]",
         {"<\"ab\"><12><none>", "<-1>"},
         {"", "<\"abc\">", "<1><1><1><1>", "<1.5>"}},
        {"['seq','n=',{'type':'number'}]", {"n=1", "n=1.5e3"}, {"n=", "n=1."}},
        {"['seq',['compact'," OBJECT("a", INTEGER) "]," OBJECT("a", INTEGER) "]",
         {"{\"a\":1}{ \"a\": 1 }"},
         {"{\"a\": 1}{\"a\":1}"}},
        {"['seq',{'type':'array','items':{'enum':[1,2,3]},'uniqueItems':true},'!']", {"[3,1]!"}, {"[3,3]!"}},
    };
    assert_languages(cases, COUNT(cases), NULL);
}

static void overlapping_values_decide_what_follows(void **state) {
    (void)state;
    static const language_case cases[] = {
        {"['or',['seq'," OBJECT("a", "{'type':'integer','maximum':5}") ",'low'],['seq'," OBJECT(
             "a", "{'type':'integer','minimum':3}") ",'high'],['seq',{'type':'object'},'a long way round']]",
         {"{\"a\":4}low", "{\"a\":4}high", "{\"a\":9}high", "{}a long way round",
          "{\"a\":1}a long way round"},
         {"{\"a\":9}low", "{\"a\":1}high", "{}low"}},
        {"['or',['seq',{'type':'string','maxLength':2},'s'],['seq',{'type':'string','minLength':2},'l']]",
         {"\"ab\"s", "\"ab\"l", "\"\"s", "\"abc\"l"},
         {"\"abc\"s", "\"a\"l"}},
    };
    assert_languages(cases, COUNT(cases), NULL);
    must_refuse(compile_expression, "['or',['compact',{'type':'array'}],{'type':'array','maxItems':1}]", NULL,
                GM_ERROR_UNSUPPORTED, "the same options");
}

static void text_may_start_or_continue_as_a_bare_value_does(void **state) {
    (void)state;
    static const language_case cases[] = {
        {"['seq',{'type':'number'},['or','.','em','0']]",
         {"1.", "1.5.", "2em", "2e3em", "10"},
         {"1", "1..", "0"}},
        {"['seq'," INTEGER "," INTEGER "]", {"12", "1-2", "00"}, {"1", "000"}},
        {"['seq',{'enum':[1,12]},'2']", {"12", "122"}, {"1"}},
        {"['or',{'type':['boolean','array']},'truth','t']", {"true", "truth", "t", "[1]"}, {"tru"}},
        {"['seq',['text'],{'type':'integer','minimum':10}]", {"it is 12", "1 10"}, {"it is 2"}},
    };
    assert_languages(cases, COUNT(cases), NULL);
}

static void a_bracket_after_free_text_opens_the_value(void **state) {
    (void)state;
    const language_case texts = {
        "['seq',['text']," OBJECT("a", INTEGER) "]", {"so: {\"a\":1}", "{\"a\":1}"}, {"so", "{x} {\"a\":1}"}};
    assert_language(compile_expression, &texts, NULL);
    gm_grammar *grammar = must_compile(compile_expression, texts.source, NULL);
    size_t count = 0;
    const gm_warning *warning = gm_grammar_warnings(grammar, &count);
    assert_int_equal(count, 1);
    assert_int_equal(warning->kind, GM_WARNING_NARROWED);
    assert_string_equal(warning->pointer, "/2");
    gm_grammar_free(grammar);
    const gm_error error = must_refuse(compile_expression, "['or','[x]',{'type':'array'}]", NULL,
                                       GM_ERROR_UNSUPPORTED, "the [ that");
    assert_string_equal(error.pointer, "/2");
}

static void values_share_the_depth_with_recursion(void **state) {
    (void)state;
    const gm_compile_options options = {.size = sizeof options, .max_depth = 4};
    static const language_case cases[] = {
        {"['or',['seq','(',['self'],')']," OBJECT("a", OBJECT("b", INTEGER)) ",'a text of very many bytes']",
         {"(({\"a\":{\"b\":1}}))", "((((a text of very many bytes))))"},
         {"((({\"a\":{\"b\":1}})))", "({\"a\":{\"b\":1}}"}},
        {"['or',['seq','(',['self'],')'],['seq','(',{'type':['array','number']},')!']]",
         {"(1)!", "((([2])!))", "(([[]])!)"},
         {"(1)", "((1)!)!"}},
    };
    assert_languages(cases, COUNT(cases), &options);
}

static void whitespace_is_capped_beside_any_text(void **state) {
    (void)state;
    const gm_compile_options options = {.size = sizeof options, .max_whitespace = 2};
    static const language_case cases[] = {
        {"['seq','a',['space']," INTEGER ",['space'],'b']", {"a1b", "a \n12\t\rb"}, {"a   1b", "a1   b"}},
        {"['seq'," INTEGER ",['space'],'\\n>']", {"1\n>", "1 \n\n>"}, {"1   \n>", "1 >"}},
        {"['or',['seq','a',['space'],'b'],'ac']", {"a b", "ac"}, {"a c"}},
    };
    assert_languages(cases, COUNT(cases), &options);
}

static void triggers_open_tags_in_free_text(void **state) {
    (void)state;
    static const language_case cases[] = {
        {"['dispatch','e',['no'],'<a','1>','<bb'," INTEGER "]",
         {"", "x<a1>y<b<bb7z", "n<a1>o"},
         {"<a", "<a2", "nno"}},
        {"['dispatch','r',[],'ab','!','b','?']", {"xab!", "xb?"}, {"", "x", "ab?", "b?x"}},
        {"['dispatch','',['<t'],'<tag>','1']",
         {"", "a<", "<tag>1", "<<tag>1"},
         {"<t", "<tx", "<tag>1x", "<ta<tag>1"}},
        {"['dispatch','e',['xabc'],'ab','1']", {"xab1", "xab1c"}, {"xabc", "xab"}},
        {"['seq',['text','aab','é'],'.']", {"abaa.", "ü.."}, {"aaab.", "é.", "\xFF."}},
    };
    assert_languages(cases, COUNT(cases), NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_stand_in_choices_and_repeats),
        cmocka_unit_test(overlapping_values_decide_what_follows),
        cmocka_unit_test(text_may_start_or_continue_as_a_bare_value_does),
        cmocka_unit_test(a_bracket_after_free_text_opens_the_value),
        cmocka_unit_test(values_share_the_depth_with_recursion),
        cmocka_unit_test(whitespace_is_capped_beside_any_text),
        cmocka_unit_test(triggers_open_tags_in_free_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
