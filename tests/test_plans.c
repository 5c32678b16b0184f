/* The plans of JSON automata, on seeded random schemas that overlap, count and recurse: wherever a walk
 * stands, some byte lowers the cost of finishing, some token lowers it in tokens, and what it finishes is
 * valid. */
#include "matcher/matcher.h"
#include "support/masks.h"
#include "support/quotes.h"
#include "support/repeats.h"
#include "support/walks.h"

#include <gramask/validate.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SCHEMAS = 400, WALKS = 6, FREE_STEPS = 60, LONGEST = 8192 };

typedef struct writer {
    unsigned seed;
    size_t length;
    char text[LONGEST];
} writer;

static uint32_t below(writer *out, size_t bound) {
    return (uint32_t)rand_r(&out->seed) % (uint32_t)bound;
}

static void put(writer *out, char byte) {
    assert_true(out->length + 1 < LONGEST);
    out->text[out->length++] = byte;
    out->text[out->length] = '\0';
}

static const char *const LEAVES[] = {"true",
                                     "{'type':'null'}",
                                     "{'type':'integer','minimum':9,'maximum':11}",
                                     "{'type':'string','minLength':#}",
                                     "{'type':'string','maxLength':#}",
                                     "{'type':'string','pattern':'^(a|bbb)$','minLength':#}",
                                     "{'enum':['a','abc',1,12,null]}",
                                     "{'enum':[[1],{'a':2},3]}",
                                     "{'const':[[[0]]]}",
                                     "{'$ref':'#/$defs/deep'}",
                                     "{'type':'number'}",
                                     "{'type':'boolean'}"};

/* @ is a schema, # a small number and ? a key. */
static const char *const BRANCHES[] = {
    "{'anyOf':[@,@]}",
    "{'oneOf':[@,@]}",
    "{'type':'object','properties':{?:@},'patternProperties':{'^[ab]+cc$':@},'additionalProperties':false}",
    "{'type':'object','propertyNames':{'pattern':'^(0|a|abcd|[d-z]{2}x)$'},'additionalProperties':@}",
    "{'type':'object','patternProperties':{'^[a-z]{2}$':@},'required':[?]}",
    "{'allOf':[@,@]}",
    "{'allOf':[@,{'not':@}]}",
    "{'type':'object','properties':{'a':@,'ab':@,'c':true},'required':[?]}",
    "{'type':'object','properties':{'c':@,'a':@},'additionalProperties':false}",
    "{'type':'object','properties':{?:@},'additionalProperties':@,'minProperties':#}",
    "{'type':'object','properties':{'a':@,'ab':{},'c':{}},'additionalProperties':false,'minProperties':#}",
    "{'type':'object','properties':{?:@},'required':[?],'maxProperties':#}",
    "{'type':'object','properties':{?:@},'maxProperties':#}",
    "{'type':'object','patternProperties':{'^a':@,'b':@},'minProperties':#}",
    "{'type':'object','properties':{?:@},'dependentRequired':{'a':['c'],'c':[?]}}",
    "{'type':'object','properties':{'c':@,'b':{},'ab':@,'a':@},'required':[?,'b']}",
    "{'type':'object','patternProperties':{'^a+(|bb)$':@,'^[ab]c*$':@},'additionalProperties':false}",
    "{'type':'object','patternProperties':{'^[ab]{2}$|^c{9}[a-z]{2}$':@},'additionalProperties':false}",
    "{'type':'array','items':@,'minItems':#}",
    "{'type':'array','items':@,'minItems':6,'maxItems':7}",
    "{'type':'array','prefixItems':[@,@],'maxItems':#}",
    "{'type':'array','contains':@,'minContains':#,'maxItems':6}",
    "{'type':'array','contains':@,'maxContains':#}",
    "{'type':'array','items':@,'uniqueItems':true,'minItems':#}"};

static void put_schema(writer *out, uint32_t depth) {
    static const char *const KEYS[] = {"'a'", "'ab'", "'c'", "''"};
    const bool leaf = depth == 0 || (depth == 1 && below(out, 2));
    for (const char *at = leaf ? LEAVES[below(out, COUNT(LEAVES))] : BRANCHES[below(out, COUNT(BRANCHES))];
         *at; at++) {
        if (*at == '@')
            put_schema(out, depth - 1);
        else if (*at == '#' && at[1] != '/')
            put(out, (char)('1' + below(out, 4)));
        else if (*at == '?')
            for (const char *key = KEYS[below(out, COUNT(KEYS))]; *key; key++)
                put(out, *key);
        else
            put(out, *at);
    }
}

static void put_root(writer *out) {
    for (const char *at = "{'$defs':{'deep':{'type':'array','items':{'$ref':'#/$defs/deep'}}},'allOf':["; *at;
         at++)
        put(out, *at);
    put_schema(out, 3);
    put(out, ']');
    put(out, '}');
}

/* Takes one byte: while `free`, any, with each state that can follow equally likely; then one that lowers
   the cost. Returns false at the end. */
static bool take_byte(const gm_grammar *grammar, gm_position *position, writer *out, bool free,
                      const char *schema) {
    const gm_automaton *automaton = &grammar->table.automaton;
    assert_a_closer_lowers_the_cost(grammar, position, schema);
    gm_log log;
    const uint32_t cost = gm_finish_cost(automaton, gm_cursor_at(position, &log));
    const bool complete = gm_is_complete(automaton, gm_cursor_at(position, &log));
    uint8_t choices[256];
    uint32_t count = 0;
    uint32_t last_state = GM_DEAD;
    bool lowered = false;
    for (uint32_t byte = 0; byte < 256; byte++) {
        gm_cursor cursor = gm_cursor_at(position, &log);
        if (!gm_step(automaton, &cursor, byte))
            continue;
        const bool lowers = gm_finish_cost(automaton, cursor) < cost;
        lowered |= lowers;
        if (free ? cursor.registers.state != last_state && byte != '\\' && byte <= 0xC2 : lowers && !complete)
            choices[count++] = (uint8_t)byte;
        last_state = cursor.registers.state;
    }
    if (!complete && !lowered)
        fail_msg("%s: no byte lowers the cost of %u after <%s>", schema, cost, out->text);
    if (count == 0)
        return false;
    const uint8_t byte = choices[below(out, count)];
    gm_cursor cursor = gm_cursor_at(position, &log);
    assert_true(gm_step(automaton, &cursor, byte));
    gm_cursor_commit(&cursor, position);
    put(out, (char)byte);
    return true;
}

static void walk(const gm_grammar *grammar, const char *schema, unsigned seed) {
    const gm_automaton *automaton = &grammar->table.automaton;
    writer out = {.seed = seed};
    gm_position position;
    gm_position_start(automaton, &position);
    for (uint32_t steps = below(&out, FREE_STEPS);
         steps > 0 && take_byte(grammar, &position, &out, true, schema);)
        steps--;
    while (take_byte(grammar, &position, &out, false, schema)) {
    }
    gm_report *report = NULL;
    const gm_status status = gm_validate(schema, strlen(schema), out.text, out.length, NULL, &report, NULL);
    if (status == GM_ERROR_LIMIT) /* an exponent too long for the validator */
        return;
    assert_int_equal(status, GM_OK);
    if (gm_report_outcome(report) != GM_OUTCOME_VALUE &&
        !only_repeats_bounded_names(report, schema, strlen(schema)))
        fail_msg("%s allows <%s>", schema, out.text);
    gm_report_free(report);
}

/* GRAMASK_SCHEMAS asks for a longer run. */
static void some_byte_always_lowers_the_cost(void **state) {
    (void)state;
    const char *asked = getenv("GRAMASK_SCHEMAS");
    const uint32_t count = asked ? (uint32_t)strtoul(asked, NULL, 10) : SCHEMAS;
    uint32_t compiled = 0;
    gm_vocab *vocab = awkward_vocab(7, 1500);
    for (uint32_t seed = 0; seed < count; seed++) {
        writer source = {.seed = seed * 2654435761U};
        put_root(&source);
        const uint32_t order = below(&source, 4);
        const gm_compile_options options = {.size = sizeof options,
                                            .whitespace = (gm_whitespace)below(&source, 3),
                                            .max_depth = below(&source, 2) ? 2 + below(&source, 5) : 0,
                                            .any_order = order == 0,
                                            .schema_order = order == 1,
                                            .open_objects = below(&source, 2),
                                            .max_work = 2000000};
        const char *schema = with_quotes(source.text);
        gm_grammar *grammar = NULL;
        const gm_status status = gm_compile_json_schema(seed % 2 ? vocab : walk_vocab(), schema,
                                                        strlen(schema), &options, &grammar, NULL);
        if (status == GM_ERROR_UNSATISFIABLE || status == GM_ERROR_UNSUPPORTED || status == GM_ERROR_LIMIT)
            continue;
        assert_int_equal(status, GM_OK);
        for (unsigned i = 0; i < WALKS; i++)
            walk(grammar, schema, source.seed + i * 7919);
        gm_grammar_free(grammar);
        compiled++;
    }
    gm_vocab_free(vocab);
    assert_true(compiled > count / 2);
}

static void an_alternative_that_is_too_deep_stays_dead_after_a_key_is_recorded(void **state) {
    (void)state;
    const char *schema = with_quotes("{'type':'object','properties':{'c':{'type':'object'}},"
                                     "'additionalProperties':{'const':'bbb'},'minProperties':3}");
    for (uint32_t depth = 3; depth <= 5; depth++) {
        const gm_compile_options options = {.size = sizeof options, .max_depth = depth, .any_order = true};
        gm_grammar *grammar = must_compile(gm_compile_json_schema, schema, &options);
        for (unsigned seed = 0; seed < 50; seed++)
            walk(grammar, schema, seed);
        gm_grammar_free(grammar);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(some_byte_always_lowers_the_cost),
        cmocka_unit_test(an_alternative_that_is_too_deep_stays_dead_after_a_key_is_recorded)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
