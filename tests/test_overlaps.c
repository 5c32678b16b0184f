/* Schemas whose branches, conditions or patterns overlap in more ways than could each have a state. */
#include "support/quotes.h"
#include "support/walks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const gm_compile_options DEFAULT = {.size = sizeof DEFAULT};
static const gm_compile_options WHOLE = {.size = sizeof WHOLE, .any_order = true, .open_objects = true};

/* Writes `part` that many times with commas between, and each @ in it as its number. */
static void repeat(FILE *out, const char *part, unsigned count) {
    for (unsigned i = 0; i < count; i++) {
        (void)fputs(i ? "," : "", out);
        for (const char *at = part; *at; at++)
            (void)(*at == '@' ? fprintf(out, "%u", i) : fputc(*at, out));
    }
}

typedef struct large_case {
    const char *parts[7]; /* every second one is repeated */
    unsigned count, most_states;
    const char *valid[4], *invalid[4];
} large_case;

static void check_large(const large_case *example, const gm_compile_options *options) {
    char *quoted = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&quoted, &length);
    for (size_t i = 0; i < COUNT(example->parts) && example->parts[i]; i++)
        repeat(out, example->parts[i], i % 2 ? example->count : 1);
    (void)fclose(out);
    char *schema = strdup(with_quotes(quoted));
    gm_grammar *grammar = must_compile(gm_compile_json_schema, schema, options);
    assert_in_range(gm_grammar_state_count(grammar), 1, example->most_states);
    for (const char *const *text = example->valid; *text; text++)
        if (!is_document(grammar, with_quotes(*text), strlen(*text)))
            fail_msg("%.300s refuses <%s>", schema, *text);
    for (const char *const *text = example->invalid; *text; text++)
        if (is_document(grammar, with_quotes(*text), strlen(*text)))
            fail_msg("%.300s allows <%s>", schema, *text);
    assert_walks_finish(grammar, example->parts[1], 8, is_valid_under, schema);
    gm_grammar_free(grammar);
    free(schema);
    free(quoted);
}

#define PAIRS "{'type':'object','properties':{", "'a@':{'type':'string'}", ",", "'b@':{'type':'null'}"

// NOLINTBEGIN(bugprone-suspicious-missing-comma)
static const large_case CASES[] = {
    {{PAIRS, "},'anyOf':[", "{'required':['a@']}", "]}"},
     30,
     600,
     {"{'a29':'','a3':''}"},
     {"{}", "{'b1':null}"}},
    {{PAIRS, "},'dependentRequired':{", "'a@':['b@']", "}}"},
     32,
     600,
     {"{'b31':null,'a2':'','a31':'','b2':null}", "{}"},
     {"{'a31':''}", "{'a1':'','b2':null}"}},
    {{PAIRS, "},'dependentSchemas':{", "'a@':{'required':['b@']}", "}}"},
     16,
     600,
     {"{'b15':null,'a15':''}"},
     {"{'a0':''}"}},
    {{PAIRS, "},'allOf':[",
      "{'if':{'properties':{'a@':{'const':'x'}},'required':['a@']},'then':{'required':['b@']}}", "]}"},
     20,
     1000,
     {"{'b9':null,'a0':'xy','a9':'x'}"},
     {"{'a19':'x','b0':null}"}},
    {{PAIRS, "},'allOf':[", "{'oneOf':[{'required':['a@']},{'required':['b@']}]}", "]}"},
     6,
     200,
     {"{'b5':null,'a1':'','a0':'','b2':null,'a4':'','a3':''}"},
     {"{'a0':'','a1':'','a2':'','a3':'','a4':''}",
      "{'a0':'','a1':'','a2':'','a3':'','a4':'','a5':'','b0':null}"}},
    {{PAIRS, "},'allOf':[",
      "{'if':{'properties':{'a@':{'const':'x'}},'required':['a@']},'then':{'required':['b@']},"
      "'else':{'not':{'required':['b@']}}}",
      "]}"},
     20,
     1500,
     {"{'b9':null,'a0':'xy','a9':'x'}"},
     {"{'a19':'x'}", "{'b3':null}", "{'b3':null,'a3':''}"}},
    {{PAIRS, "},'dependentRequired':{", "'a@':['b@']", "}}"},
     160,
     6000,
     {"{'a2':'','b2':null,'b7':null,'a159':'','b159':null}", "{}"},
     {"{'a159':''}", "{'a1':'','b65':null}"}},
    {{PAIRS, "},'anyOf':[", "{'required':['a@','b@']}", "]}"},
     16,
     4000,
     {"{'b9':null,'a0':'','a9':''}"},
     {"{'a1':'','b2':null}"}},
    {{PAIRS, "},'anyOf':[", "{'required':['a@'],'properties':{'a@':{'minLength':1}}}", "]}"},
     16,
     20000,
     {"{'a0':'','a15':'x'}"},
     {"{'a1':''}"}},
    {{PAIRS, "},'unevaluatedProperties':false,'allOf':[",
      "{'if':{'properties':{'a@':{'const':'x'}},'required':['a@']},'then':{'required':['b@']}}", "]}"},
     16,
     1000,
     {"{'b9':null,'a0':'xy','a9':'x'}"},
     {"{'a1':'x'}", "{'c':null}"}},
    {{PAIRS, "},'dependentRequired':{", "'a@':['a0','a1','a2','a3','a4','a5','a6','a7','a8','a9']", "}}"},
     10,
     600,
     {"{'b1':null}", "{'a9':'','a1':'','a2':'','a3':'','a4':'','a5':'','a6':'','a7':'','a8':'','a0':''}"},
     {"{'a9':'','a1':'','a2':'','a3':'','a4':'','a5':'','a6':'','a7':'','a0':''}", "{'a9':''}"}},
    {{PAIRS, "},'minProperties':1,'dependentRequired':{", "'a@':['b@'],'b@':['a@']", "}}"},
     16,
     600,
     {"{'b15':null,'a15':''}"},
     {"{}", "{'b1':null}"}},
    {{"{'type':'object','properties':{", "'a@':{'type':['string','null']}", "},'required':[", "'a@'",
      "],'anyOf':[", "{'properties':{'a@':{'type':'string'}}}", "]}"},
     6,
     600,
     {"{'a0':null,'a1':null,'a2':null,'a3':null,'a4':null,'a5':''}"},
     {"{'a0':null,'a1':null,'a2':null,'a3':null,'a4':null,'a5':null}"}},
    {{"{'type':'object','required':['kind'],'properties':{", "'a@':{'type':'string'}", ",'kind':{'enum':[",
      "@", "]}},'allOf':[", "{'if':{'properties':{'kind':{'const':@}}},'then':{'required':['a@']}}", "]}"},
     16,
     2000,
     {"{'a3':'','a15':'','kind':15}"},
     {"{'a3':'','kind':15}"}},
    {{"{'type':'object','required':['kind'],'properties':{", "'a@':{'type':'string'}", ",'kind':{'enum':[",
      "@", "]}},'allOf':[",
      "{'if':{'properties':{'kind':{'const':@}}},'then':{'properties':{'a@':{'minLength':1}}}}", "]}"},
     12,
     14000,
     {"{'kind':11,'a3':'','a11':'x'}"},
     {"{'kind':11,'a11':''}"}},
    {{"{'anyOf':[",
      "{'type':'object','required':['id'],'properties':{'id':{'type':'null'},'p@':{'type':'string'}}}", "]}"},
     16,
     1000,
     {"{'id':null,'p7':''}"},
     {"{'p7':''}"}},
    {{"{'anyOf':[", "{'type':'object','properties':{'p@':{'type':'string'},'q@':{'type':'integer'}}}", "]}"},
     32,
     1000,
     {"{'q7':1,'p7':''}"},
     {"[]"}},
    {{"{'type':'object','patternProperties':{", "'<@>':{'type':'string','minLength':@}", "}}"},
     12,
     2000,
     {"{'<1>x<3>':'abc','':1}"},
     {"{'<3><1>':'ab'}"}},
    {{"{'type':'object','patternProperties':{'no':{'type':'null'},",
      "'<@>':{'type':['null','object'],'properties':{'p@':{'type':'null'}}}", "}}"},
     9,
     12000,
     {"{'<1><2>':{'p1':null},'<8><7><6><5>':null,'no<1>':null}"},
     {"{'<8><7><6>':{'p7':1}}", "{'<8>no':{}}"}},
    {{"{'type':'object','patternProperties':{'no':{'type':'null'},", "'<@>':{'type':'string'}", "}}"},
     12,
     400,
     {"{'<1><11>':'','<1no':null,'n<1>o':''}"},
     {"{'<11>no':null}", "{'nno<1>':''}", "{'no':null,'no':null}"}},
    {{"{'oneOf':[{'const':'c7'},{'type':'string','pattern':'99'},", "{'const':'c@','title':'@'}", "]}"},
     5000,
     6000,
     {"'c4898'", "'x99'"},
     {"'c7'", "'c4999'", "'c5000'"}},
    {{"{'enum':[", "'item @ of the catalogue'", "]}"},
     5000,
     100,
     {"'item 4999 of the catalogue'"},
     {"'item 5000 of the catalogue'", "'item 01 of the catalogue'"}},
    {{"{'oneOf':[",
      "{'type':'object','required':['op@'],'properties':{'op@':{'anyOf':[{'type':'null'},{'$ref':'#'}]}}"
      "}",
      "]}"},
     9,
     20000,
     {"{'op8':{'op0':null}}"},
     {"{'op1':null,'op2':null}", "{}"}},
    {{"{'anyOf':[",
      "{'type':'object','required':['a@'],'properties':{'a0':{},'a1':{},'a2':{},'a3':{},'a4':{},'a5':{},'a6':"
      "{},'a7':{},'a8':{},'a9':{},'a10':{},'a11':{}}}",
      "]}"},
     12,
     400,
     {"{'a11':1,'a3':1,'a7':1}"},
     {"{}"}},
    {{PAIRS, "},'anyOf':[",
      "{'required':['a@'],'properties':{'a@':{'const':'x'}}},{'required':['a@'],'properties':{'a@':{'const':'"
      "y'}}}",
      "]}"},
     8,
     8000,
     {"{'a0':'','a7':'y'}"},
     {"{'a1':''}"}},
    {{"{'anyOf':[", "{'type':'object','properties':{'kind':{'const':@},'p@':{'type':'string'}}}", "]}"},
     16,
     20000,
     {"{'p15':'','kind':15}", "{'p3':''}"},
     {"{'p15':1,'kind':15}"}},
    {{"{'oneOf':[",
      "{'type':'object','properties':{'tag':{'const':'t@'},'in':{'type':'object','properties':{'p@':{'type':'"
      "null'}}}}}",
      "]}"},
     7,
     70000,
     {"{'tag':'t6','in':{'p6':null}}"},
     {"{'in':{}}", "{'tag':'t6','in':{'p6':1}}"}},
    {{"{'oneOf':[",
      "{'type':'object','properties':{'tag':{'const':'t@'},'in':{'type':'object','properties':{'k':{'const':@"
      "}}}}}",
      "]}"},
     7,
     12000,
     {"{'in':{'k':6}}", "{'tag':'t2','in':{}}"},
     {"{'in':{}}", "{'tag':'t2','in':{'k':6}}"}},
    {{"{'type':'object','patternProperties':{", "'@':{'type':'integer','not':{'const':@}}", "}}"},
     7,
     2000,
     {"{'025':6,'135':0}"},
     {"{'025':2}"}},
    {{"{'oneOf':[{'const':7.0},", "{'type':'integer','const':@}", "]}"},
     5000,
     6000,
     {"4999", "0"},
     {"7", "7.0", "5000"}},
};
// NOLINTEND(bugprone-suspicious-missing-comma)

static void states_grow_with_the_schema(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT(CASES); i++) {
        check_large(&CASES[i], &DEFAULT);
        check_large(&CASES[i], &WHOLE);
    }
}

static void names_may_be_described_by_their_own_object(void **state) {
    (void)state;
    static const large_case NAMES = {{"{'maxLength':2,'propertyNames':{'$ref':'#'", "", "}}"},
                                     1,
                                     1000,
                                     {"{'ab':1}", "'ab'"},
                                     {"{'abc':1}"}};
    check_large(&NAMES, &DEFAULT);
}

static void ten_branches_are_not_thinned(void **state) {
    (void)state;
    static const large_case TEN = {
        {"{'anyOf':[", "{'type':'object','properties':{'kind':{'const':@},'p@':{'type':'string'}}}", "]}"},
        10,
        50000,
        {"{'p1':0,'p2':0,'p3':0,'p5':0,'p7':0,'kind':9}", "{'p0':0,'p2':0,'p4':0,'p6':0,'p7':0,'kind':8}"},
        {"{'p9':0,'kind':9}"}};
    check_large(&TEN, &WHOLE);
}

static void exclusive_keys_that_no_mark_can_hold_still_come_in_any_order(void **state) {
    (void)state;
    static const large_case PAIRED = {
        {"{'type':'object','properties':{", "'k@':{}",
         "},'not':{'anyOf':[{'required':['k0','k1']},{'required':['k0','k2']},{'required':['k0','k3']},"
         "{'required':['k0','k4']},{'required':['k1','k2']},{'required':['k1','k3']},{'required':['k1','k4']}"
         ","
         "{'required':['k2','k3']},{'required':['k2','k4']},{'required':['k3','k4']},{'maxProperties':0},"
         "{'additionalProperties':{'type':'null'}}]}}"},
        6,
        5000,
        {"{'k5':1,'k2':1}", "{'k2':1,'k5':1}"},
        {"{'k2':1,'k0':1}", "{'k2':null}"}};
    check_large(&PAIRED, &WHOLE);
}

static void a_key_may_have_a_fixed_tail(void **state) {
    (void)state;
    static const large_case CLOSED = {
        {"{'additionalProperties':false,'patternProperties':{'^.+-.{20}$':{'type':'null'}", "", "}}"},
        1,
        30000,
        {"{'run-3f2b8c1e-9d4a-4c6b-8':null}"},
        {"{'run-3f2b8c1e-9d4a-4c6b-8':1}", "{'run-3f2b':null}"}};
    check_large(&CLOSED, &DEFAULT);
    static const large_case OPEN = {{"{'patternProperties':{'^.+-.{20}$':{'type':'null'}", "", "}}"},
                                    1,
                                    3000,
                                    {"{'run-3f2b8c1e-9d4a-4c6b-8':null,'a-b':1}"},
                                    {"{'--------------------------':1}"}};
    check_large(&OPEN, &DEFAULT);
}

enum { KEYS = 10, DOCUMENTS = 60 };

/* Any key may be asked for, in chains and cycles, but only the first few are tested by value. */
static char *random_dependencies(unsigned *seed) {
    char *schema = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&schema, &length);
    (void)fputs("{\"type\":\"object\",\"properties\":{", out);
    repeat(out, "\"k@\":{\"enum\":[1,22,[[]]]}", KEYS);
    (void)fprintf(out, "},\"required\":[%s],\"dependentRequired\":{",
                  rand_r(seed) % 2 ? "" : "\"k1\",\"k4\"");
    for (int key = 0; key < KEYS; key++)
        (void)fprintf(out, "%s\"k%d\":[\"k%d\"]", key ? "," : "", key,
                      rand_r(seed) % 4 ? 3 + rand_r(seed) % (KEYS - 3) : key);
    (void)fputs("},\"allOf\":[true", out);
    for (int i = rand_r(seed) % 2 * 9; i > 0; i--)
        (void)fprintf(out,
                      ",{\"if\":{\"properties\":{\"k%d\":{\"const\":%d}},\"required\":[\"k%d\"]},\"then\":{"
                      "\"required\":[\"k%d\"]}}",
                      i % 3, i % 2 ? 1 : 22, i % 3, 3 + rand_r(seed) % (KEYS - 3));
    (void)fputs("]}", out);
    (void)fclose(out);
    return schema;
}

static void check_random_document(const gm_grammar *grammar, const char *schema, unsigned *seed,
                                  bool any_order, int usual_keys) {
    char text[256] = "{";
    int length = 1;
    const int first = any_order ? rand_r(seed) : 0;
    for (int i = 0; i < KEYS; i++)
        if (rand_r(seed) % KEYS < usual_keys)
            length += snprintf(text + length, sizeof text - (size_t)length, "%s\"k%d\":%d",
                               length > 1 ? "," : "", (first % KEYS + i) % KEYS, rand_r(seed) % 2 ? 1 : 22);
    text[length++] = '}';
    if (is_valid_under(schema, text, (size_t)length) != is_document(grammar, text, (size_t)length))
        fail_msg("<%s> is misjudged under %s", text, schema);
}

static void dependencies_agree_with_the_validator(void **state) {
    (void)state;
    for (unsigned run = 0; run < 40; run++) {
        unsigned seed = run;
        char *schema = random_dependencies(&seed);
        gm_grammar *grammar = must_compile(gm_compile_json_schema, schema, run % 2 ? &WHOLE : &DEFAULT);
        size_t warnings = 0;
        gm_grammar_warnings(grammar, &warnings);
        for (int i = 0; i < DOCUMENTS; i++)
            check_random_document(grammar, schema, &seed, run % 2 && warnings == 0, 7);
        assert_walks_finish(grammar, schema, 10, is_valid_under, schema);
        gm_grammar_free(grammar);
        free(schema);
    }
}

/* Four conditions, each about two or three keys that lie far apart. */
static char *random_conditions(unsigned *seed) {
    static const char *const FORMS[] = {
        "{'not':{'required':['kA','kB']}}",
        "{'anyOf':[{'required':['kA']},{'required':['kB']}]}",
        "{'oneOf':[{'required':['kB']},{'required':['kA']}]}",
        "{'if':{'properties':{'kB':{'const':1}}},'then':{'required':['kA']}}",
        "{'if':{'properties':{'kA':{'const':1}}},'then':{'properties':{'kB':{'not':{'const':1}}}}}",
        "{'dependentSchemas':{'kA':{'required':['kB'],'properties':{'kB':{'enum':[22,[[]]]}}}}}",
        "{'if':{'properties':{'kA':{'const':22}},'required':['kA']},'then':{'properties':{'kB':false}}}",
        "{'if':{'properties':{'kA':{'const':1}}},'then':{'required':['kB']},'else':{'required':['kC']}}"};
    char *schema = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&schema, &length);
    (void)fputs("{\"type\":\"object\",\"properties\":{", out);
    repeat(out, "\"k@\":{\"enum\":[1,22,[[]]]}", KEYS);
    (void)fprintf(out, "},\"required\":[%s],\"allOf\":[true", rand_r(seed) % 2 ? "" : "\"k1\",\"k4\",\"k9\"");
    for (int i = 0; i < 4; i++) {
        (void)fputc(',', out);
        for (const char *at = with_quotes(FORMS[(size_t)rand_r(seed) % (COUNT(FORMS) - (i > 1))]); *at; at++)
            (void)fputc(*at >= 'A' && *at <= 'C' ? '0' + i + 4 * (*at - 'A') : *at, out);
    }
    (void)fputs("]}", out);
    (void)fclose(out);
    return schema;
}

static void conditions_agree_with_the_validator(void **state) {
    (void)state;
    for (unsigned run = 0; run < 40; run++) {
        unsigned seed = run;
        char *schema = random_conditions(&seed);
        gm_compile_options options = run % 2 ? WHOLE : DEFAULT;
        options.max_depth = 2 + run % 3;
        gm_grammar *grammar = must_compile(gm_compile_json_schema, schema, &options);
        size_t warnings = 0;
        gm_grammar_warnings(grammar, &warnings);
        for (int i = 0; i < 4 * DOCUMENTS; i++)
            check_random_document(grammar, schema, &seed, run % 2 && warnings == 0, 7);
        assert_walks_finish(grammar, schema, 10, is_valid_under, schema);
        gm_grammar_free(grammar);
        free(schema);
    }
}

/* Two sets of keys that exclude each other, in the ways that people spell that, and conditions on them. */
static char *random_choices(unsigned *seed) {
    static const char *const MORE[] = {
        "true",
        "{'dependentRequired':{'k0':['k9'],'k2':['k1']}}",
        "{'if':{'properties':{'k2':{'const':1}},'required':['k2']},'then':{'required':['k3']}}",
        "{'anyOf':[{'required':['k0']},{'required':['k4']}]}",
        "{'not':{'required':['k0','k1']}}",
        "{'minProperties':2}",
        "{'required':['k6']}"};
    char *schema = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&schema, &length);
    (void)fputs("{'type':'object','properties':{", out);
    repeat(out, "'k@':{'enum':[1,22,[[]]]}", KEYS);
    (void)fprintf(out, "},'allOf':[%s", MORE[(size_t)rand_r(seed) % COUNT(MORE)]);
    for (int first = 0; first < 2; first++) {
        const int form = rand_r(seed) % 3;
        (void)fputs(form == 0 ? ",{'oneOf':[false" : ",{'allOf':[true", out);
        for (int key = first; key < KEYS; key += 2) {
            if (form == 0)
                (void)fprintf(out, ",{'required':['k%d']}", key);
            for (int other = first; form > 0 && other < key; other += 2)
                (void)fprintf(out,
                              form == 1 ? ",{'not':{'required':['k%d','k%d']}}"
                                        : ",{'dependentSchemas':{'k%d':{'properties':{'k%d':false}}}}",
                              key, other);
        }
        (void)fputs("]}", out);
    }
    (void)fputs("]}", out);
    (void)fclose(out);
    char *quoted = strdup(with_quotes(schema));
    free(schema);
    return quoted;
}

static void choices_agree_with_the_validator(void **state) {
    (void)state;
    for (unsigned run = 0; run < 45; run++) {
        unsigned seed = run;
        char *schema = random_choices(&seed);
        gm_compile_options options = run % 3 == 1 ? WHOLE : DEFAULT;
        options.schema_order = run % 3 == 2;
        gm_grammar *grammar = must_compile(gm_compile_json_schema, schema, &options);
        for (int i = 0; i < DOCUMENTS; i++)
            check_random_document(grammar, schema, &seed, false, 2);
        assert_walks_finish(grammar, schema, 10, is_valid_under, schema);
        gm_grammar_free(grammar);
        free(schema);
    }
}

static bool is_thinned(const gm_grammar *grammar) {
    size_t count = 0;
    const gm_warning *warnings = gm_grammar_warnings(grammar, &count);
    while (count > 0 && !strstr(warnings[count - 1].message, "branches overlap"))
        count--;
    return count > 0;
}

/* The branches differ in depth and cost, and little work is allowed, so most of their sets are thinned. */
static void thinned_unions_have_no_dead_end(void **state) {
    (void)state;
    static const char *const VALUES[] = {"{'const':[[1]]}", "{'type':'integer'}", "{'enum':[1,'long']}",
                                         "{'type':'array'}", "{'$ref':'#'}"};
    uint32_t thinned = 0;
    for (unsigned run = 0; run < 12; run++) {
        unsigned seed = run;
        char *quoted = NULL;
        size_t length = 0;
        FILE *out = open_memstream(&quoted, &length);
        (void)fputs("{'anyOf':[{'type':'null'}", out);
        for (int branch = 0; branch < 16; branch++) {
            const size_t first = (size_t)rand_r(&seed) % COUNT(VALUES),
                         second = (size_t)rand_r(&seed) % (COUNT(VALUES) - 1);
            (void)fprintf(out,
                          ",{'type':'object','required':['k%d'],'properties':{'k%d':%s,'j%d':%s},'"
                          "additionalProperties':true}",
                          branch % 7, branch % 7, VALUES[first], branch, VALUES[second]);
        }
        (void)fputs("]}", out);
        (void)fclose(out);
        char *schema = strdup(with_quotes(quoted));
        gm_compile_options options = run % 2 ? WHOLE : DEFAULT;
        options.max_depth = 2 + run % 3;
        options.max_work = 12000000;
        gm_grammar *grammar = must_compile(gm_compile_json_schema, schema, &options);
        thinned += is_thinned(grammar);
        assert_walks_finish(grammar, schema, 60, is_valid_under, schema);
        gm_grammar_free(grammar);
        free(schema);
        free(quoted);
    }
    assert_in_range(thinned, 5, 12);
}

/* A schema for schemas: which branches a value must meet depends on every key on the way to it. */
static void unions_may_recur_inside_each_other(void **state) {
    (void)state;
    static const language_case SCHEMAS = {
        "{'anyOf':[{'properties':{'title':{'type':'string'},'type':{'type':['array','string']}},'"
        "additionalProperties':true},"
        "{'$ref':'#/$defs/array'},{'$ref':'#/$defs/object'},{'$ref':'#/$defs/number'}],'$defs':{"
        "'array':{'type':'object','additionalProperties':false,'properties':{'additionalItems':{'$ref':'#'},"
        "'items':{'anyOf':[{'$ref':'#'},{'items':{'$ref':'#'}}]}}},"
        "'number':{'type':'object','additionalProperties':false,'properties':{'not':{'$ref':'#/$defs/"
        "number'},"
        "'allOf':{'type':'array','items':{'$ref':'#/$defs/number'}},'maximum':{'type':'number'}}},"
        "'object':{'type':'object','additionalProperties':false,'properties':{'not':{'$ref':'#/$defs/"
        "object'},"
        "'additionalProperties':{'oneOf':[{'type':'boolean'},{'$ref':'#'}]},"
        "'allOf':{'type':'array','items':{'$ref':'#/$defs/object'}},"
        "'dependencies':{'oneOf':[{'$ref':'#'},{'items':{'type':'string'}}]},"
        "'properties':{'type':'object','additionalProperties':{'$ref':'#'}},"
        "'patternProperties':{'type':'object','additionalProperties':{'$ref':'#'}}}}}}",
        {"{'properties':{'a':{'type':'string'}}}"},
        {"{'title':1}"}};
    char *schema = strdup(with_quotes(SCHEMAS.source));
    const gm_compile_options options = {.size = sizeof options, .max_work = 1200000, .max_depth = 5};
    gm_grammar *grammar = must_compile(gm_compile_json_schema, schema, &options);
    assert_true(is_thinned(grammar));
    assert_true(is_document(grammar, with_quotes(SCHEMAS.valid[0]), strlen(SCHEMAS.valid[0])));
    assert_false(is_document(grammar, with_quotes(SCHEMAS.invalid[0]), strlen(SCHEMAS.invalid[0])));
    assert_walks_finish(grammar, "a schema for schemas", 200, is_valid_under, schema);
    gm_grammar_free(grammar);
    free(schema);
}

/* Most of the keys are fixed, and those differ in length and depth from the loose ones. */
static void budgets_hold_past_the_loose_keys(void **state) {
    (void)state;
    char *schema = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&schema, &length);
    (void)fputs("{\"type\":\"object\",\"properties\":{", out);
    repeat(out,
           "\"k@\":{\"const\":@},\"k@ in a list\":{\"const\":[1]},\"key @ at length\":{\"type\":\"null\"}",
           26);
    (void)fputs("}}", out);
    (void)fclose(out);
    gm_grammar *grammar = must_compile(gm_compile_json_schema, schema, &DEFAULT);
    assert_walks_finish(grammar, "78 optional keys", 200, is_valid_under, schema);
    gm_grammar_free(grammar);
    free(schema);
}

static void undeclared_keys_come_last_where_states_multiply(void **state) {
    (void)state;
    char *schema = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&schema, &length);
    (void)fputs("{\"type\":\"object\",\"not\":{\"required\":[", out);
    repeat(out, "\"@ is a long name\"", 30);
    (void)fputs("]}}", out);
    (void)fclose(out);
    const char *early = "{\"x\":1,\"3 is a long name\":1}";
    const char *late = "{\"3 is a long name\":1,\"x\":1}";
    for (int tight = 0; tight < 2; tight++) {
        const gm_compile_options options = {
            .size = sizeof options, .schema_order = true, .max_work = tight ? 4000000 : 0};
        gm_grammar *grammar = must_compile(gm_compile_json_schema, schema, &options);
        size_t count = 0;
        const gm_warning *warnings = gm_grammar_warnings(grammar, &count);
        assert_int_equal(count != 0 && strstr(warnings[count - 1].message, "undeclared ones come after"),
                         tight);
        assert_int_equal(is_document(grammar, early, strlen(early)), !tight);
        assert_true(is_document(grammar, late, strlen(late)));
        assert_walks_finish(grammar, "30 tested keys", 20, is_valid_under, schema);
        gm_grammar_free(grammar);
    }
    free(schema);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(states_grow_with_the_schema),
        cmocka_unit_test(names_may_be_described_by_their_own_object),
        cmocka_unit_test(ten_branches_are_not_thinned),
        cmocka_unit_test(exclusive_keys_that_no_mark_can_hold_still_come_in_any_order),
        cmocka_unit_test(a_key_may_have_a_fixed_tail),
        cmocka_unit_test(budgets_hold_past_the_loose_keys),
        cmocka_unit_test(undeclared_keys_come_last_where_states_multiply),
        cmocka_unit_test(choices_agree_with_the_validator),
        cmocka_unit_test(thinned_unions_have_no_dead_end),
        cmocka_unit_test(unions_may_recur_inside_each_other),
        cmocka_unit_test(dependencies_agree_with_the_validator),
        cmocka_unit_test(conditions_agree_with_the_validator)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
