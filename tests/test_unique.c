/* uniqueItems over values that can't be listed. */
#include "matcher/matcher.h"
#include "support/masks.h"
#include "support/quotes.h"
#include "support/walks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST = 1 << 15, STUBBORN_BYTES = 1500 };

/* The first byte from `wanted` on that leaves a cost of at most `most`, or -1. */
static int choose_byte(const gm_grammar *grammar, gm_position *position, int wanted, uint32_t most,
                       int barred) {
    for (int i = 0; i < 256; i++) {
        const int byte = (wanted + i) % 256;
        gm_log log;
        gm_cursor cursor = gm_cursor_at(position, &log);
        if (byte == barred || (i > 0 && gm_is_space((uint32_t)byte) && byte != ' ') ||
            !gm_step(&grammar->table.automaton, &cursor, (uint32_t)byte) ||
            (byte == ']' && barred == 0 && cursor.registers.depth == 0) ||
            gm_finish_cost(&grammar->table.automaton, cursor) > most)
            continue;
        gm_cursor_commit(&cursor, position);
        return byte;
    }
    return -1;
}

/* Writes one item again and again, as far as it is let, and then finishes by lowering the cost at each byte.
 */
static void insist(const gm_grammar *grammar, const char *schema, const char *item, size_t patience) {
    static char text[LONGEST];
    static gm_position position;
    const gm_automaton *automaton = &grammar->table.automaton;
    gm_log log;
    gm_position_start(automaton, &position);
    size_t length = 0;
    for (const char *wanted = "["; length < patience;) {
        assert_a_closer_lowers_the_cost(grammar, &position, schema);
        const uint32_t cost = gm_finish_cost(automaton, gm_cursor_at(&position, &log));
        gm_cursor cursor = gm_cursor_at(&position, &log);
        const bool obeyed = gm_step(automaton, &cursor, (uint8_t)*wanted);
        const int byte = choose_byte(grammar, &position, (uint8_t)*wanted, obeyed ? GM_UNBOUNDED : cost - 1,
                                     obeyed ? -1 : 0);
        if (byte < 0)
            break;
        text[length++] = (char)byte;
        wanted += obeyed;
        wanted = !*wanted || (byte == ',' && position.registers.depth == 1 && !position.registers.site)
                     ? item
                     : wanted;
    }
    while (!gm_is_complete(automaton, gm_cursor_at(&position, &log))) {
        const uint32_t cost = gm_finish_cost(automaton, gm_cursor_at(&position, &log));
        const int byte = choose_byte(grammar, &position, '"', cost - 1, -1);
        if (byte < 0 || length + 1 == LONGEST)
            fail_msg("%s is stuck after <%.*s>", schema, (int)length, text);
        text[length++] = (char)byte;
    }
    if (!is_valid_under(schema, text, length))
        fail_msg("%s allows <%.*s>", schema, (int)length, text);
}

typedef struct unique_case {
    const char *items; /* and any other keywords of the array */
    const char *item;  /* with its comma, to insist on */
    const char *valid[4], *invalid[5];
} unique_case;

static void check(const unique_case *example, gm_compile_options options) {
    char schema[1024];
    options.size = sizeof options;
    assert_true(snprintf(schema, sizeof schema, "{\"type\":\"array\",\"uniqueItems\":true,\"items\":%s}",
                         with_quotes(example->items)) < (int)sizeof schema);
    gm_grammar *grammar = must_compile(gm_compile_json_schema, schema, &options);
    for (const char *const *text = example->valid; *text; text++)
        if (!is_document(grammar, with_quotes(*text), strlen(*text)))
            fail_msg("%s refuses <%s>", schema, *text);
    for (const char *const *text = example->invalid; *text; text++)
        if (is_document(grammar, with_quotes(*text), strlen(*text)))
            fail_msg("%s allows <%s>", schema, *text);
    assert_walks_finish(grammar, schema, 12, is_valid_under, schema);
    for (size_t patience = 7; patience <= STUBBORN_BYTES; patience = patience * 3 + 1)
        insist(grammar, schema, with_quotes(example->item), patience);
    gm_grammar_free(grammar);
}

static void check_all(const unique_case *cases, size_t count) {
    for (size_t i = 0; i < count; i++) {
        check(&cases[i], (gm_compile_options){0});
        check(&cases[i], (gm_compile_options){.any_order = true, .open_objects = true});
    }
}

static void numbers_differ_by_value(void **state) {
    (void)state;
    static const unique_case CASES[] = {
        {"{'type':'integer'}",
         "4,",
         {"[4, 41, 1900, -4, 0]"},
         {"[4,41,4]", "[0,-0]", "[4 ,4 ]", "[9007199254740992,9007199254740993]"}},
        {"{'type':'integer','format':'int64'}",
         "999999999999999999,",
         {"[1234567890123456789,1234567890123456788]"},
         {0}},
        {"{'type':'number'}",
         "0.999999999999999,",
         {"[0.000123456789012345,123456789012345000,12345678.9012345]"},
         {"[0.1,0.10000000000000001]", "[0.3,0.29999999999999999]",
          "[10000000000000000,10000000000000001.0]"}},
        {"{'type':'integer'},'minItems':12", "1111111111111111111111111111111111111111,", {0}, {"[1,2]"}},
        {"{'type':'integer','minimum':1,'maximum':65535}",
         "65535,",
         {"[80,8080,65535,6553]"},
         {"[65535,65535]"}},
        {"{'type':'number'}",
         "1.50,",
         {"[1,10,1.5,15,1.05,1.005,2.0,0.0]"},
         {"[1,1.0]", "[1,1e0]", "[1.50,1.5]", "[0,-0.0]"}},
        {"{'type':'number','minimum':1,'maximum':1.05},'minItems':3",
         "1.0,",
         {"[1,1.05,1.04]"},
         {"[1.0,1.01,1]"}},
        {"{'type':'number','multipleOf':0.25}", "2.50,", {"[2.5,2.25,2]"}, {"[2.5,2.50]"}},
        {"{'type':['integer','string','null']}", "null,", {"[1,'1',null,'null']"}, {"[null,1,null]"}},
    };
    check_all(CASES, COUNT(CASES));
}

static void an_object_may_begin_as_an_earlier_one_ends(void **state) {
    (void)state;
    static const unique_case TAGS = {
        "{'type':'object','properties':{'k':{'type':'string'},'v':{'type':'string'}},'required':['k']}",
        "{'k':'a'},",
        {"[{'k':'a'},{'k':'a','v':'b'}]"},
        {"[{'k':'a'},{'k':'a'}]"}};
    check(&TAGS, (gm_compile_options){0});
}

static void strings_that_must_end_differ(void **state) {
    (void)state;
#define UUID "'3f2b8c1e-9d4a-4c6b-8a1f-2e7d5c9b0a1"
    static const unique_case CASES[] = {
        {"{'type':'string','format':'uuid'}",
         UUID "1',",
         {"[" UUID "1'," UUID "2']"},
         {"[" UUID "1'," UUID "1']"}},
        {"{'type':'string','format':'date'},'minItems':2",
         "'2024-02-29',",
         {"['2024-02-29','2024-02-28']"},
         {"['2024-02-29','2024-02-29']"}},
        {"{'type':'string','format':'email'}",
         "'a@b.co',",
         {"['a@b.co','a@b.com']"},
         {"['a@b.co','a@b.co']"}},
        {"{'type':'string','pattern':'^[a-z]+[.]json$'}",
         "'a.json',",
         {"['a.json','b.json']"},
         {"['a.json','a.json']"}},
        {"{'type':'string','minLength':2,'maxLength':2}",
         "'d\xC3\xA9',",
         {"['de','d\xC3\xA9','d\xC3\xA8']"},
         {"['de','de']"}},
        {"{'type':'string','maxLength':20}",
         "'nineteen characters',",
         {"['','a','twenty characters..\xC3\xA9']"},
         {"['a','a']", "['twenty-one characters']", "['twenty characters...','twenty characters...']"}},
        {"{'type':'string','maxLength':20},'minItems':3",
         "'twenty characters...',",
         {"['twenty characters...','','a']"},
         {"['a','b','a']"}},
    };
    check_all(CASES, COUNT(CASES));
}

#define CELL                                                                                                 \
    "{'type':'object','properties':{'row':{'type':'integer'},'lane':{'enum':['L','R']}},'required':['row','" \
    "lane'],'additionalProperties':false}"
#define FLAGS                                                                                                \
    "{'type':'object','properties':{'a':{'type':'boolean'},'ab':{'enum':[1,22]}},'additionalProperties':"    \
    "false}"

static void small_containers_differ_anywhere(void **state) {
    (void)state;
    static const unique_case CASES[] = {
        {CELL,
         "{'row':1,'lane':'L'},",
         {"[{'row':1,'lane':'L'}, { 'row' : 1 , 'lane' : 'R' }]"},
         {"[{'row':1,'lane':'L'},{'row': 1 ,'lane':'L'}]", "[{'row':1,'lane':'L'},{'lane':'L','row':1}]"}},
        {FLAGS, "{},", {"[{},{'a':true},{'ab':1},{'a':true,'ab':1}]"}, {"[{},{ }]"}},
        {"{'anyOf':[{'type':'number'},{'const':{'a':1,'b':0}},{'const':{'b':0,'a':1}}]}",
         "{'a':1,'b':0},",
         {"[{'a':1,'b':0},1]"},
         {"[{'a':1,'b':0},{'b':0,'a':1}]"}},
        {FLAGS ",'minItems':9", "{'a':true},", {0}, {"[{}]"}},
        {"{'type':'array','items':{'type':'number'}}",
         "[1.0,2],",
         {"[[1,2],[2,1],[12],[]]"},
         {"[[1,2],[1.0,2]]"}},
        {"{'type':'array','prefixItems':[{'type':'boolean'},{'type':'null'}],'items':false}",
         "[],",
         {"[[],[true],[true,null]]"},
         {"[[true],[true]]"}},
    };
    check_all(CASES, COUNT(CASES));
    must_refuse(gm_compile_json_schema,
                with_quotes("{'type':'array','uniqueItems':true,'minItems':10,'items':" FLAGS "}"), NULL,
                GM_ERROR_UNSATISFIABLE, "more distinct items");
}

#define POINT                                                                                                \
    "{'type':'object','properties':{'x':{'type':'number'},'y':{'type':'number'}},'required':['x','y']}"

static void larger_objects_differ_in_their_identifying_keys(void **state) {
    (void)state;
    static const unique_case CASES[] = {
        {POINT ",'minItems':2",
         "{'x':1,'y':2},",
         {"[{'x':1,'y':2},{'x':2,'y':1},{'x':1,'y':1}]"},
         {"[{'x':1,'y':2},{'y':2.0,'x':1}]"}},
        {"{'type':'object','properties':{'name':{'type':'string','maxLength':20},'id':{'type':'string','"
         "format':'uuid'},'parts':{'$ref':'#'}}}",
         "{'name':'a','parts':[{'name':'a'}],'id':" UUID "1'},",
         {"[{'parts':[{'name':'a'},{'name':'b'}],'name':'a'},{'name':'b'},{}]"},
         {"[{},{}]", "[{'name':'a','parts':[]},{'parts':[],'name':'a'}]",
          "[{'parts':[{'name':'a'},{'name':'a'}]}]"}},
        {"{'anyOf':[{'type':'null'},{'type':'object','properties':{'a':{'type':'string'},'z':{}}},{'type':'"
         "object','properties':{'b':{'type':'integer'}}}]}",
         "null,{'b':1},",
         {"[{'a':''},null,{'b':1},{'b':2}]"},
         {"[null,null]", "[{'a':'','b':1},{'b':1,'a':''}]"}},
        {"true", "'a',1,", {"['a',1,null,{'k':[]}]"}, {"[{},{}]", "[[1],[1]]", "[1,1.0]"}},
    };
    check_all(CASES, COUNT(CASES));
}

static void overlapping_arrays_hold_one_item(void **state) {
    (void)state;
    char *schema =
        strdup(with_quotes("{'anyOf':[{'type':'array','items':{'type':'integer'},'uniqueItems':true},"
                           "{'type':'array','items':{'type':'number','maximum':0}}]}"));
    gm_grammar *grammar = must_compile(gm_compile_json_schema, schema, NULL);
    assert_true(is_document(grammar, "[1]", 3));
    assert_true(is_document(grammar, "[0,0]", 5));
    assert_walks_finish(grammar, schema, 20, is_valid_under, schema);
    gm_grammar_free(grammar);
    free(schema);
}

static void whitespace_in_an_item_adds_nothing_to_its_cost(void **state) {
    (void)state;
    const char *schema = with_quotes(
        "{'type':'array','uniqueItems':true,'minItems':3,'items':{'type':'object','required':['a'],"
        "'properties':{'a':{'type':'integer','minimum':0,'maximum':300},'b':{'type':'integer','minimum':0,'"
        "maximum':300}},'additionalProperties':false}}");
    gm_grammar *grammar = must_compile(gm_compile_json_schema, schema, NULL);
    assert_masks_agree_along(grammar, "[{\"a\":1},{ \"a\" : 2 } , {\"a\" : ");
    gm_grammar_free(grammar);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(numbers_differ_by_value),
                                       cmocka_unit_test(an_object_may_begin_as_an_earlier_one_ends),
                                       cmocka_unit_test(strings_that_must_end_differ),
                                       cmocka_unit_test(small_containers_differ_anywhere),
                                       cmocka_unit_test(larger_objects_differ_in_their_identifying_keys),
                                       cmocka_unit_test(overlapping_arrays_hold_one_item),
                                       cmocka_unit_test(whitespace_in_an_item_adds_nothing_to_its_cost)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
