/* Rows against the plain reference, bit for bit. */
#include "support/masks.h"
#include "support/quotes.h"

#include "matcher/mask.h"

#include <string.h>

static const char *const REGEXES[] = {"[a-z]+",
                                      "[a-z]{3,9}",
                                      "[a-z0-9-]{1,300}",
                                      ".{0,12}",
                                      "[^\"]*\"",
                                      "[\\s\\S]{2,140}",
                                      "(\\w+ )*\\w+\\.",
                                      "\\d{4}-\\d\\d-\\d\\d",
                                      "[a-z.]+@[a-z]+\\.(com|org)",
                                      "\\p{L}{1,20}",
                                      "(a|bbb|é|😀){2,7}",
                                      "[A-Z][a-z]{0,5}( [A-Z][a-z]{0,5}){1,2}",
                                      ".*ab.*",
                                      "\\s*\\S+"};

/* With ' for ", and a document that is valid under every set of options below. */
static const struct {
    const char *schema, *document;
} SCHEMAS[] = {
    {"true", "[{'é':[-1.5e3,'\\u00e9\\n']},null]"},
    {"{'properties':{'name':{'type':'string'},'n':{'type':'integer'},'':{},'café':{'type':'null'},"
     "'a\\'b':{},'tags':{'items':{'properties':{'name':{},'id':{}}}}},'required':['n'],'type':'object'}",
     "{'café':null,'n':10,'name':'a','tags':[{'id':1}],'':{'a':2,'aa':3,'':4}}"},
    {"{'type':'array','minItems':6,'maxItems':7,'items':{'type':'string','minLength':2,'maxLength':5}}",
     "['ab','日本語文中','a\\tb','abcde','  ','ab']"},
    {"{'type':'array','items':{'anyOf':[{'type':'string','maxLength':3},{'type':'string','minLength':9},"
     "{'type':'number','minimum':-5,'maximum':1200}]}}",
     "['abc','the quantity',1199.5,-5]"},
    {"{'type':'array','uniqueItems':true,'items':{'enum':['a','ab','red',1,10,true]}}",
     "['ab',10,'a',1,true]"},
    {"{'type':'array','uniqueItems':true,'minItems':2,'items':{'type':'string'}}", "['a','','ab','b']"},
    {"{'type':'object','minProperties':2,'maxProperties':3,'properties':{'id':{'const':0}}}",
     "{'id':0,'a':{},'ab':''}"},
    {"{'type':'object','additionalProperties':false,'properties':{'e':{'format':'email','type':'string'},"
     "'p':{'type':'string','pattern':'^[a-z]+-\\\\d+$','maxLength':9},'d':{'format':'date','type':'string'}}"
     "}",
     "{'e':'a.b@c.org','p':'abcdefg-1','d':'2024-02-29'}"},
    {"{'type':'object','patternProperties':{'^a':{'type':'boolean'}},'propertyNames':{'maxLength':4}}",
     "{'abcd':false,'b':[1]}"},
    {"{'type':'object','patternProperties':{'^[a-c]{2}$':{},'^x(-y)?$':{},'^k+$':{}},'additionalProperties':"
     "false}",
     "{'ab':1,'x':2,'k':3,'ac':4,'x-y':5,'kk':6}"},
    {"{'type':'object','patternProperties':{'^.*$':{'type':'array','minItems':2}}}",
     "{'température':[1,2],'é':[1,2],'tempo':[1,2]}"},
    {"{'type':'array','uniqueItems':true,'items':{'type':'object','properties':{'a':{'type':'"
     "string'}},'required':['a']}}",
     "[{'a':'température'},{'a':'tempo'},{'a':'températures'}]"},
    {"{'oneOf':[{'required':['a']},{'required':['b']}],'type':'object','properties':{'a':{'$ref':'#'}}}",
     "{'a':{'a':{'b':0}}}"}};

static const gm_compile_options OPTIONS[] = {
    {.size = sizeof(gm_compile_options)},
    {.size = sizeof(gm_compile_options), .max_depth = 3, .max_whitespace = 3},
    {.size = sizeof(gm_compile_options), .any_order = true, .open_objects = true},
    {.size = sizeof(gm_compile_options), .open_objects = true},
    {.size = sizeof(gm_compile_options), .whitespace = GM_WHITESPACE_COMPACT, .allow_refusal = true}};

static gm_status compile_schema(const gm_vocab *vocab, uint32_t number, const gm_compile_options *options,
                                gm_grammar **out) {
    const char *schema = with_quotes(SCHEMAS[number].schema);
    return gm_compile_json_schema(vocab, schema, strlen(schema), options, out, NULL);
}

static mask_tally replay(const gm_grammar *grammar, uint32_t number) {
    return assert_masks_agree_along(grammar, with_quotes(SCHEMAS[number].document));
}

static void check_regexes(const gm_vocab *vocab, uint32_t steps) {
    for (uint32_t i = 0; i < COUNT(REGEXES); i++) {
        gm_grammar *grammar = NULL;
        assert_int_equal(gm_compile_regex(vocab, REGEXES[i], strlen(REGEXES[i]), NULL, &grammar, NULL),
                         GM_OK);
        assert_int_equal(assert_masks_agree(grammar, REGEXES[i], i, steps).rowless, 0);
        gm_grammar_free(grammar);
    }
}

static void check_schemas(const gm_vocab *vocab, const gm_compile_options *options, uint32_t steps) {
    for (uint32_t i = 0; i < COUNT(SCHEMAS); i++) {
        gm_grammar *grammar = NULL;
        assert_int_equal(compile_schema(vocab, i, options, &grammar), GM_OK);
        assert_int_equal(replay(grammar, i).rowless, 0);
        assert_int_equal(assert_masks_agree(grammar, SCHEMAS[i].schema, i, steps).rowless, 0);
        gm_grammar_free(grammar);
    }
}

static void awkward_vocabularies(void **state) {
    (void)state;
    for (uint32_t seed = 0; seed < 3; seed++) {
        gm_vocab *vocab = awkward_vocab(seed, seed * 2000);
        vocab->dummy_prefix = seed != 0;
        vocab->decoded_alone = seed == 1;
        check_regexes(vocab, 40);
        for (uint32_t i = 0; i < COUNT(OPTIONS); i++)
            check_schemas(vocab, &OPTIONS[i], 60);
        gm_vocab_free(vocab);
    }
}

static void real_vocabularies(void **state) {
    (void)state;
    static const char *const names[] = {"tokenizers/llama3.tiktoken", "tokenizers/qwen.tiktoken"};
    for (uint32_t i = 0; i < COUNT(names); i++) {
        gm_vocab *vocab = NULL;
        assert_int_equal(gm_vocab_load(shared_path(names[i]), NULL, &vocab, NULL), GM_OK);
        check_regexes(vocab, 2);
        gm_grammar *grammar = NULL;
        assert_int_equal(compile_schema(vocab, 1 + i, &OPTIONS[i], &grammar), GM_OK);
        assert_int_equal(replay(grammar, 1 + i).rowless, 0);
        gm_grammar_free(grammar);
        gm_vocab_free(vocab);
    }
}

/* Between the limit that refuses the automaton and the one that fits every row, masks stay the same. */
static void rows_give_way_to_limits(void **state) {
    (void)state;
    gm_vocab *vocab = awkward_vocab(5, 1000);
    for (uint32_t by_work = 0; by_work < 2; by_work++) {
        uint32_t mixed = 0;
        mask_tally tally = {1, 1};
        for (size_t limit = 1000; tally.rowless != 0; limit += limit / 4) {
            const gm_compile_options options = {.size = sizeof options,
                                                .max_work = by_work ? limit : 0,
                                                .max_table_bytes = by_work ? 0 : limit};
            gm_grammar *grammar = NULL;
            if (compile_schema(vocab, 1, &options, &grammar) == GM_ERROR_LIMIT)
                continue;
            assert_true(by_work || gm_grammar_table_bytes(grammar) <= limit);
            tally = replay(grammar, 1);
            assert_true(tally.rowless == 0 || gm_grammar_slow_state_count(grammar) > 0);
            mixed += tally.rowless != 0 && tally.rowless != tally.masks;
            gm_grammar_free(grammar);
        }
        assert_true(mixed > 0);
    }
    gm_grammar *whole = NULL;
    assert_int_equal(compile_schema(vocab, 1, NULL, &whole), GM_OK);
    assert_int_equal(gm_grammar_slow_state_count(whole), 0);
    gm_grammar_free(whole);
    gm_vocab_free(vocab);
}

static void a_mask_may_be_narrower_or_wider_than_the_vocabulary(void **state) {
    (void)state;
    gm_vocab *vocab = awkward_vocab(6, 500);
    gm_grammar *grammar = NULL;
    assert_int_equal(compile_schema(vocab, 0, NULL, &grammar), GM_OK);
    gm_position position;
    gm_position_start(&grammar->table.automaton, &position);
    for (size_t count = 1; count < 60; count++) {
        uint32_t tuned[61];
        uint32_t plain[COUNT(tuned)];
        memset(tuned, 0xA5, sizeof tuned);
        memset(plain, 0xA5, sizeof plain);
        gm_mask_fill(grammar, &position, GM_NO_BUDGET, tuned, count);
        gm_mask_reference(grammar, &position, GM_NO_BUDGET, plain, count);
        assert_memory_equal(tuned, plain, sizeof tuned);
    }
    gm_grammar_free(grammar);
    gm_vocab_free(vocab);
}

/* Each token that ends a name meets an earlier name that it would repeat, and one that it would not. */
static void tokens_that_end_a_name(void **state) {
    (void)state;
    static const char *const endings[] = {"b'",   "b':",    "bc':1,'",  "\u00e9',", "b']",
                                          "b','", "b','b'", "b':1,'b'", "b','b"};
    static const char *const cases[][2] = {
        {"{'type':'object','minProperties':3}", "{'b':1,'ab':2,'abc':{'b':3,'bc':4},'a\u00e9':5,'aa':6}"},
        {"{'type':'object','propertyNames':{'maxLength':3}}", "{'ab':1,'abc':2,'aab':3,'aaa':4}"},
        {"{'type':'array','uniqueItems':true,'minItems':4,'items':{'type':'string'}}",
         "['a\u00e9','b','ab','aa','']"}};
    char texts[256 + COUNT(endings)][16] = {{0}};
    const char *tokens[COUNT(texts)];
    size_t lengths[COUNT(texts)];
    for (size_t i = 0; i < COUNT(texts); i++) {
        lengths[i] = i < 256 ? 1 : strlen(endings[i - 256]);
        tokens[i] = memcpy(texts[i], i < 256 ? &(char){(char)i} : with_quotes(endings[i - 256]), lengths[i]);
    }
    gm_vocab *vocab = NULL;
    assert_int_equal(gm_vocab_create(tokens, lengths, COUNT(texts), NULL, &vocab, NULL), GM_OK);
    for (size_t i = 0; i < COUNT(cases); i++) {
        const char *schema = with_quotes(cases[i][0]);
        gm_grammar *grammar = NULL;
        assert_int_equal(gm_compile_json_schema(vocab, schema, strlen(schema), NULL, &grammar, NULL), GM_OK);
        uint32_t grouped = 0;
        for (uint32_t guard = 0; guard < grammar->block->sections[GM_SECTION_GUARDS].count; guard++)
            grouped += (grammar->table.guards[guard].state & GM_GUARD_NEW_NAME) != 0;
        assert_int_not_equal(grouped, 0);
        assert_masks_agree_along(grammar, with_quotes(cases[i][1]));
        assert_masks_agree(grammar, cases[i][0], (uint32_t)i, 2000);
        gm_grammar_free(grammar);
    }
    gm_vocab_free(vocab);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(awkward_vocabularies), cmocka_unit_test(real_vocabularies),
        cmocka_unit_test(tokens_that_end_a_name), cmocka_unit_test(rows_give_way_to_limits),
        cmocka_unit_test(a_mask_may_be_narrower_or_wider_than_the_vocabulary)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
