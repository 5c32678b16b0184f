/* Limits: large honest inputs compile, and hostile ones compile or are refused by a limit's name, in
 * bounded memory and on a small stack. Each one's processor time is printed and never asserted. */
#define _GNU_SOURCE
#include "support/test.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

/* A sanitizer's build is slower and has larger frames, so it gets less work and more stack. */
#ifdef GM_SANITIZED
enum { STACK_BYTES = 8 << 20, HOSTILE_WORK = 5000000 };
#else
enum { STACK_BYTES = 512 << 10, HOSTILE_WORK = 0 };
#endif

typedef __typeof__(gm_compile_json_schema) compiler;
#define SCHEMA gm_compile_json_schema
#define REQUEST gm_compile_request
#define REGEX gm_compile_regex
#define GBNF gm_compile_gbnf

/* The text is its parts in turn, with the second and the fourth `count` times over. In a part, ' stands for
   a double quote, @ for the number of the repeat and ` for the next number. */
typedef struct input {
    const char *name;
    compiler *compile;
    unsigned count;
    const char *parts[5];
} input;

static const input honest[] = {
    {"5,000 required keys",
     SCHEMA,
     5000,
     {"{'type':'object','additionalProperties':false,'properties':{", "'field_@':{'type':'string'},",
      "'last':{}},'required':[", "'field_@',", "'last']}"}},
    {"5,000 optional keys",
     SCHEMA,
     5000,
     {"{'properties':{", "'field_@':{'type':'integer'},", "'last':{}}}"}},
    {"an enum of 50,000", SCHEMA, 50000, {"{'enum':[", "'value @ of `',", "null]}"}},
    {"an enum of 50,000 numbers", SCHEMA, 50000, {"{'enum':[", "@,", "null]}"}},
    {"30 levels of objects",
     SCHEMA,
     30,
     {"", "{'type':'object','required':['a'],'properties':{'a':", "{}", "}}"}},
    {"huge counts", SCHEMA, 0, {"{'maxItems':1e30,'items':{'minLength':100000,'maxLength':4000000000}}"}},
    {"500 tagged branches",
     SCHEMA,
     500,
     {"{'oneOf':[", "{'type':'object','required':['tag'],'properties':{'tag':{'const':'t@'},'v@':{}}},",
      "false]}"}},
    {"128 tools",
     REQUEST,
     128,
     {"{'messages':[],'tool_choice':'required','tools':[",
      "{'name':'tool_@','input_schema':{'properties':{'a@':{'type':'string'}}}},",
      "{'name':'z','input_schema':{}}]}"}},
    {"10,000 alternatives", REGEX, 10000, {"", "word@|", "end"}},
};

static const input hostile[] = {
    {"an exponential pattern", SCHEMA, 0, {"{'type':'string','pattern':'^[ab]*a[ab]{40}$'}"}},
    {"nested repeats", SCHEMA, 0, {"{'type':'string','pattern':'^(((a{1,99}b){1,99}c){1,99}d){1,99}$'}"}},
    {"a product of patterns", SCHEMA, 40, {"{'type':'string','allOf':[", "{'pattern':'<@>'},", "{}]}"}},
    {"overlapping key patterns", SCHEMA, 40, {"{'patternProperties':{", "'<@>':{'minimum':@},", "'':{}}}"}},
    {"a pattern with a huge length",
     SCHEMA,
     0,
     {"{'type':'string','pattern':'^(a{97}|b{89})*$','minLength':1000000007,'maxLength':1000000009}"}},
    {"Unicode classes", SCHEMA, 0, {"{'type':'string','pattern':'^(\\\\p{L}\\\\p{Lu}?\\\\P{Ll}){1,4000}$'}"}},
    {"many formats", SCHEMA, 3000, {"{'properties':{", "'k@':{'format':'iri','maxLength':1@},", "'z':{}}}"}},
    {"doubling references in allOf",
     SCHEMA,
     60,
     {"{'$ref':'#/$defs/0','$defs':{", "'@':{'allOf':[{'$ref':'#/$defs/`'},{'$ref':'#/$defs/`'}]},",
      "'60':{}}}"}},
    {"doubling references in required keys",
     SCHEMA,
     30,
     {"{'$ref':'#/$defs/0','$defs':{",
      "'@':{'type':'object','required':['a','b'],'properties':{'a':{'$ref':'#/$defs/`'},'b':{'$ref':'#/$defs/"
      "`'}}},",
      "'30':{}}}"}},
    {"doubling references in oneOf",
     SCHEMA,
     60,
     {"{'$ref':'#/$defs/0','$defs':{",
      "'@':{'oneOf':[{'required':['a@'],'$ref':'#/$defs/`'},{'required':['b@'],'$ref':'#/$defs/`'}]},",
      "'60':{}}}"}},
    {"doubling references under unevaluatedProperties",
     SCHEMA,
     60,
     {"{'unevaluatedProperties':false,'$ref':'#/$defs/0','$defs':{",
      "'@':{'anyOf':[{'properties':{'a@':{}},'$ref':'#/$defs/`'},{'$ref':'#/$defs/`'}]},", "'60':{}}}"}},
    {"doubling references against an enum",
     SCHEMA,
     60,
     {"{'enum':[1,'a',{}],'$ref':'#/$defs/0','$defs':{",
      "'@':{'oneOf':[{'$ref':'#/$defs/`'},{'not':{'$ref':'#/$defs/`'}}]},", "'60':{}}}"}},
    {"a chain of references",
     SCHEMA,
     100000,
     {"{'$ref':'#/$defs/0','$defs':{", "'@':{'$ref':'#/$defs/`'},", "'100000':{}}}"}},
    {"a chain of negations",
     SCHEMA,
     50000,
     {"{'$ref':'#/$defs/0','$defs':{", "'@':{'not':{'$ref':'#/$defs/`'}},", "'50000':{}}}"}},
    {"a chain of items",
     SCHEMA,
     50000,
     {"{'$ref':'#/$defs/0','$defs':{", "'@':{'items':{'$ref':'#/$defs/`'}},", "'50000':{}}}"}},
    {"a long cycle of keys",
     SCHEMA,
     20000,
     {"{'$ref':'#/$defs/0','$defs':{", "'@':{'properties':{'a':{'$ref':'#/$defs/`'}}},",
      "'20000':{'$ref':'#'}}}"}},
    {"a product of oneOf",
     SCHEMA,
     40,
     {"{'type':'object','allOf':[", "{'oneOf':[{'required':['a@']},{'required':['b@']}]},", "{}]}"}},
    {"a wide oneOf", SCHEMA, 3000, {"{'oneOf':[", "{'properties':{'k@':{'type':'null'}}},", "{}]}"}},
    {"a wide anyOf",
     SCHEMA,
     100000,
     {"{'type':'integer','anyOf':[", "{'minimum':`0,'maximum':`5},", "false]}"}},
    {"many conditions",
     SCHEMA,
     60,
     {"{'allOf':[", "{'if':{'required':['a@']},'then':{'required':['b@']},'else':{'required':['c@']}},",
      "{}]}"}},
    {"many dependencies", SCHEMA, 2000, {"{'dependentRequired':{", "'a@':['b@'],", "'z':[]}}"}},
    {"many obligations", SCHEMA, 40, {"{'type':'array','allOf':[", "{'contains':{'const':@}},", "{}]}"}},
    {"a huge count of matches",
     SCHEMA,
     0,
     {"{'contains':{'type':'null'},'minContains':1e9,'maxContains':2e9}"}},
    {"a huge count of keys", SCHEMA, 0, {"{'type':'object','minProperties':1e9}"}},
    {"unique items of a large enum",
     SCHEMA,
     5000,
     {"{'uniqueItems':true,'minItems':4000,'items':{'enum':[", "@,", "null]}}"}},
    {"100,000 keys", SCHEMA, 100000, {"{'properties':{", "'@':{'minimum':@},", "'z':{}}}"}},
    {"a million required keys", SCHEMA, 1000000, {"{'required':[", "'@',", "'z']}"}},
    {"a million values", SCHEMA, 1000000, {"{'enum':[", "[@],", "null]}"}},
    {"a long constant", SCHEMA, 2000000, {"{'const':'", "@", "'}"}},
    {"many warnings", SCHEMA, 200000, {"{'allOf':[", "{'format':'f@'},", "{}]}"}},
    {"many identifiers",
     SCHEMA,
     100000,
     {"{'allOf':[", "{'$id':'s@','$anchor':'a','$ref':'s`#a'},", "{'$id':'s100000','$anchor':'a'}]}"}},
    {"huge exponents", SCHEMA, 0, {"{'type':'number','minimum':1e-999999999,'maximum':1e999999999}"}},
    {"an exponent past 64 bits", SCHEMA, 0, {"{'type':'integer','maximum':1e99999999999999999999999}"}},
    {"a constant with a huge exponent", SCHEMA, 0, {"{'type':'integer','const':1e999999999}"}},
    {"a bound of a million digits",
     SCHEMA,
     200000,
     {"{'type':'number','minimum':1", "@", ",'maximum':2", "@", "}"}},
    {"a large prime multiple", SCHEMA, 0, {"{'type':'integer','multipleOf':1000000007}"}},
    {"a product of multiples", SCHEMA, 40, {"{'type':'number','allOf':[", "{'multipleOf':`.7},", "{}]}"}},
    {"the deepest negation", SCHEMA, 254, {"", "{'not':", "{}", "}"}},
    {"the deepest items", SCHEMA, 254, {"", "{'items':", "{}", "}"}},
    {"the deepest constant", SCHEMA, 254, {"{'anyOf':[{'type':'null'}],'not':{'const':", "[", "", "]", "}}"}},
    {"a million brackets", SCHEMA, 1000000, {"", "["}},
    {"the deepest strict request",
     REQUEST,
     250,
     {"{'input':'','text':{'format':{'type':'json_schema','name':'a','strict':false,'schema':", "{'items':",
      "{}", "}", "}}}"}},
    {"50,000 tools",
     REQUEST,
     50000,
     {"{'messages':[],'tool_choice':'required','tools':[",
      "{'name':'t@','input_schema':{'required':['a@']}},", "{'name':'z','input_schema':{}}]}"}},
    {"a million groups", REGEX, 1000000, {"", "(", "a", ")"}},
    {"the deepest groups", REGEX, 250, {"", "(a|", "b", ")*c"}},
    {"nested lookaheads", REGEX, 200, {"", "(?=.*@", "", ")", ".*"}},
    {"a row of lookaheads", REGEX, 40, {"", "(?=.*<@>)", ".*"}},
    {"a million optional characters", REGEX, 1000000, {"", "a?"}},
    {"a huge repeat of nothing", REGEX, 0, {"(((){999999}){999999}){999999}"}},
    {"a huge repeat", REGEX, 0, {"(ab){4000000000}"}},
    {"many Unicode properties", REGEX, 200000, {"[", "\\p{L}\\P{Lo}", "]"}},
    {"doubling rules", GBNF, 60, {"root ::= r0\n", "r@ ::= r` r`\n", "r60 ::= 'a'"}},
    {"a chain of rules", GBNF, 200000, {"root ::= r0\n", "r@ ::= r`\n", "r200000 ::= 'a'"}},
    {"a long cycle of rules", GBNF, 50000, {"root ::= r0\n", "r@ ::= '(' r` ')' | 'x'\n", "r50000 ::= root"}},
    {"a million groups in a rule", GBNF, 1000000, {"root ::= ", "(", "'a'", ")"}},
    {"a million stars", GBNF, 1000000, {"root ::= 'a'", "*"}},
    {"an exponential rule", GBNF, 0, {"root ::= [ab]* 'a' [ab]{40}"}},
    {"nested repeats in a rule", GBNF, 0, {"root ::= ((('a'{1,999} 'b'){1,999} 'c'){1,999} 'd'){1,999}"}},
};

static char *spell(const input *wanted) {
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    assert_non_null(stream);
    for (size_t part = 0; part < COUNT(wanted->parts) && wanted->parts[part]; part++)
        for (unsigned repeat = 0; repeat < (part % 2 ? wanted->count : 1); repeat++)
            for (const char *at = wanted->parts[part]; *at; at++)
                (void)(*at == '@' || *at == '`' ? fprintf(stream, "%u", repeat + (*at == '`'))
                                                : fputc_unlocked(*at == '\'' ? '"' : *at, stream));
    assert_int_equal(fclose(stream), 0);
    return text;
}

typedef struct job {
    const gm_vocab *vocab;
    compiler *compile;
    const char *text;
    gm_compile_options options;
    gm_error error;
    double seconds;
} job;

static void *compile_and_free(void *argument) {
    job *task = argument;
    gm_grammar *grammar = NULL;
    const clock_t start = clock();
    task->compile(task->vocab, task->text, strlen(task->text), &task->options, &grammar, &task->error);
    task->seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
    gm_grammar_free(grammar);
    return NULL;
}

static job compile_on_a_small_stack(const gm_vocab *vocab, const input *wanted, gm_compile_options options) {
    char *text = spell(wanted);
    options.size = sizeof options;
    job task = {.vocab = vocab, .compile = wanted->compile, .text = text, .options = options};
    pthread_attr_t attributes;
    pthread_t thread;
    assert_int_equal(pthread_attr_init(&attributes), 0);
    assert_int_equal(pthread_attr_setstacksize(&attributes, STACK_BYTES), 0);
    assert_int_equal(pthread_create(&thread, &attributes, compile_and_free, &task), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_int_equal(pthread_attr_destroy(&attributes), 0);
    free(text);
    return task;
}

static gm_vocab *vocab;

static void an_honest_input_compiles(void **state) {
    const job done = compile_on_a_small_stack(vocab, *state, (gm_compile_options){0});
    print_message("%.2f s\n", done.seconds);
    assert_string_equal(done.error.message, "");
}

static void a_hostile_input_compiles_or_meets_a_named_limit(void **state) {
    const job done = compile_on_a_small_stack(vocab, *state, (gm_compile_options){.max_work = HOSTILE_WORK});
    print_message("%.2f s: %.200s\n", done.seconds, done.error.message);
    if (done.error.status != GM_OK && done.error.status != GM_ERROR_UNSUPPORTED) {
        assert_int_equal(done.error.status, GM_ERROR_LIMIT);
        assert_true(strstr(done.error.message, "max_") || strstr(done.error.message, "more than"));
    }
#ifndef GM_SANITIZED
    struct rusage usage;
    assert_int_equal(getrusage(RUSAGE_SELF, &usage), 0);
    assert_in_range(usage.ru_maxrss, 0, 1 << 20); /* in KiB */
#endif
}

static const input modest = {
    NULL, SCHEMA, 300, {"{'properties':{", "'key@':{'pattern':'^a@+$'},", "'z':{}}}"}};

static void each_option_lowers_its_limit(void **state) {
    (void)state;
    const struct {
        gm_compile_options options;
        const char *named;
    } limits[] = {{{.max_input_bytes = 100}, "max_input_bytes (100)"},
                  {{.max_input_nesting = 2}, "max_input_nesting (2)"},
                  {{.max_states = 100}, "max_states (100)"},
                  {{.max_table_bytes = 1000}, "max_table_bytes (1000)"},
                  {{.max_memory_bytes = 300000}, "max_memory_bytes (300000)"},
                  {{.max_work = 10000}, "max_work (10000)"}};
    assert_int_equal(compile_on_a_small_stack(vocab, &modest, (gm_compile_options){0}).error.status, GM_OK);
    for (size_t i = 0; i < COUNT(limits); i++) {
        const job done = compile_on_a_small_stack(vocab, &modest, limits[i].options);
        assert_contains(done.error.message, limits[i].named);
        assert_int_equal(done.error.status, GM_ERROR_LIMIT);
    }
}

static void a_cycle_of_references_that_reads_nothing_is_refused(void **state) {
    (void)state;
    const char *const cycles[] = {"{'$ref':'#'}", "{'not':{'$ref':'#'}}", "{'if':{'$ref':'#'},'then':false}",
                                  "{'allOf':[{'$ref':'#/$defs/a'}],'$defs':{'a':{'anyOf':[{'$ref':'#'}]}}}"};
    for (size_t i = 0; i < COUNT(cycles); i++) {
        const input cycle = {NULL, SCHEMA, 0, {cycles[i]}};
        const job done = compile_on_a_small_stack(vocab, &cycle, (gm_compile_options){0});
        assert_contains(done.error.message, "cycle");
        assert_int_equal(done.error.status, GM_ERROR_SCHEMA);
    }
}

static bool count_down(void *polls_left) {
    return (*(int *)polls_left)-- == 0;
}

/* The callback says yes only once, so a cancellation that some pass swallows shows as a success. */
static void a_compile_can_be_cancelled_at_every_poll(void **state) {
    (void)state;
    int polls = 0;
    for (int left = -1; left < 0; polls++) {
        left = polls;
        const gm_compile_options options = {
            .lenient = true, .cancelled = count_down, .cancelled_argument = &left};
        const job done = compile_on_a_small_stack(vocab, &modest, options);
        assert_int_equal(done.error.status, left < 0 ? GM_ERROR_CANCELLED : GM_OK);
    }
    assert_true(polls > 3);
}

/* An argument picks tests by a pattern of their names. GRAMASK_TEST_TOKENIZER names a vocabulary to time. */
int main(int argc, char **argv) {
    enum { FIXED = 3 };
    struct CMUnitTest tests[FIXED + COUNT(honest) + COUNT(hostile)] = {
        cmocka_unit_test(each_option_lowers_its_limit),
        cmocka_unit_test(a_cycle_of_references_that_reads_nothing_is_refused),
        cmocka_unit_test(a_compile_can_be_cancelled_at_every_poll)};
    for (size_t i = 0; i < COUNT(honest) + COUNT(hostile); i++) {
        const bool is_honest = i < COUNT(honest);
        const input *wanted = is_honest ? &honest[i] : &hostile[i - COUNT(honest)];
        tests[FIXED + i] =
            (struct CMUnitTest){.name = wanted->name,
                                .test_func = is_honest ? an_honest_input_compiles
                                                       : a_hostile_input_compiles_or_meets_a_named_limit,
                                .initial_state = (void *)wanted};
    }
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const char *tokenizer = getenv("GRAMASK_TEST_TOKENIZER");
    assert_int_equal(
        tokenizer ? gm_vocab_load(tokenizer, NULL, &vocab, NULL) : gm_vocab_builtin(&vocab, NULL), GM_OK);
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    gm_vocab_free(vocab);
    return failed;
}
