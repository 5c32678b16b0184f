/* Grammars whose rows would be too dear, against the plain reference, bit for bit. */
#include "support/masks.h"
#include "support/quotes.h"
#include "support/walks.h"

#include "core/class_walk.h"
#include "matcher/mask.h"
#include "table/token_classes.h"
#include "table/verify.h"

#include <string.h>

typedef struct costly {
    text_compiler *compile;
    const char *source, *text; /* with ' for " */
} costly;

static const costly COSTLY[] = {
    {gm_compile_regex, "<a>[\\s\\S]{0,150}</a>(yes|no)", "<a>caf\u00e9 </ </a>\n</a>no"},
    {gm_compile_json_schema, "{'type':'array','items':{'type':'string','pattern':'^.{1,25}: .{1,12}$'}}",
     "['a: \\' \u65e5: b','x: y']"},
    {gm_compile_json_schema,
     "{'type':'array','items':{'type':'object','properties':{'k':{'type':'string',"
     "'maxLength':40,'pattern':'^.{1,25}: .{1,30}$'}}}}",
     "[{'k':'a: b'}]"},
    {gm_compile_json_schema, "{'type':'string','pattern':'the|name'}", "'a th\u00e9 name.'"},
    {gm_compile_gbnf, "root ::= item{1,6}\nitem ::= '- ' [^\\n]{1,90} '\\n' | '(' root ')'",
     "- a b\n(- \u00e9\n)"}};

static gm_grammar *compile_costly(const gm_vocab *vocab, const costly *each) {
    const char *source = with_quotes(each->source);
    gm_grammar *grammar = NULL;
    gm_error error;
    if (each->compile(vocab, source, strlen(source), NULL, &grammar, &error) != GM_OK)
        fail_msg("%s: %s", each->source, error.message);
    if (grammar->block->sections[GM_SECTION_CLASSES].count == 0)
        fail_msg("%s has no classes", each->source);
    assert_int_equal(gm_grammar_slow_state_count(grammar), 0);
    return grammar;
}

static void costly_grammars_get_classes(void **state) {
    (void)state;
    gm_vocab *vocab = awkward_vocab(1, 3000);
    for (uint32_t i = 0; i < COUNT(COSTLY); i++) {
        gm_grammar *grammar = compile_costly(vocab, &COSTLY[i]);
        assert_masks_agree_along(grammar, with_quotes(COSTLY[i].text));
        assert_masks_agree(grammar, COSTLY[i].source, i, 60);
        gm_grammar_free(grammar);
    }
    gm_vocab_free(vocab);
}

/* Gives a grammar one set of classes for all its states, and no other row. */
static void check_with_classes_alone(gm_context *context, void *argument) {
    gm_grammar *grammar = argument;
    const gm_section *sections = grammar->block->sections;
    const gm_table table = grammar->table;
#define VECTOR(name, kind) .name = {(void *)table.automaton.name, sections[kind].count, sections[kind].count }
    const gm_machine machine = {.context = context,
                                VECTOR(states, GM_SECTION_STATES),
                                VECTOR(edges, GM_SECTION_EDGES),
                                VECTOR(actions, GM_SECTION_ACTIONS),
                                VECTOR(sites, GM_SECTION_SITES),
                                VECTOR(returns, GM_SECTION_RETURNS),
                                VECTOR(plans, GM_SECTION_PLANS),
                                VECTOR(charges, GM_SECTION_CHARGES),
                                .start = grammar->block->start};
#undef VECTOR
    const gm_savings savings = gm_find_savings(&machine, grammar->vocab->index, gm_no_savings(&machine));
    gm_analysis analysis;
    gm_analysis_start(&analysis, &machine, grammar->vocab->index, &savings);
    uint32_t *states = GM_NEW(context, uint32_t, machine.states.count);
    gm_rows rows = {.rows = GM_NEW(context, gm_row, machine.states.count)};
    for (uint32_t state = 1; state < machine.states.count; state++) {
        states[state - 1] = state;
        rows.rows[state] = (gm_row){.part_count = 1, .flags = GM_ROW_PRESENT};
    }
    const gm_part part = gm_add_token_classes(&analysis, states, machine.states.count - 1, UINT32_MAX, &rows);
    assert_int_not_equal(part.count, 0);
    grammar->table.rows = rows.rows;
    grammar->table.parts = &part;
    grammar->table.classes = rows.classes.items;
    grammar->table.class_maps = rows.class_maps.items;
    assert_masks_agree(grammar, "classes alone", machine.states.count, 150);
    grammar->table = table;
}

/* These have calls, marks, counters, hashes and gates, which no two tokens of a class may use differently. */
static void classes_hold_in_any_state(void **state) {
    (void)state;
    static const char *const schemas[] = {
        "true",
        "{'type':'array','minItems':3,'items':{'type':'string','minLength':2,'maxLength':5}}",
        "{'type':'array','uniqueItems':true,'items':{'type':'string'}}",
        "{'type':'string','maxLength':12,'not':{'pattern':'ab|the|n.m'}}",
        "{'type':'object','properties':{'a':{'$ref':'#'},'name':{'type':'number'}},'required':['name']}",
        "{'items':{'anyOf':[{'type':'string','maxLength':3},{'type':'string','minLength':9}]}}"};
    const gm_compile_options options = {.size = sizeof options, .max_depth = 3, .max_whitespace = 3};
    gm_vocab *vocab = awkward_vocab(2, 1000);
    for (uint32_t i = 0; i < COUNT(schemas); i++) {
        const char *schema = with_quotes(schemas[i]);
        gm_grammar *grammar = NULL;
        assert_int_equal(gm_compile_json_schema(vocab, schema, strlen(schema), &options, &grammar, NULL),
                         GM_OK);
        assert_int_equal(gm_context_run(NULL, check_with_classes_alone, grammar, NULL), GM_OK);
        gm_grammar_free(grammar);
    }
    gm_vocab_free(vocab);
}

/* A GPU thread's walk of one class, against each token's own. Returns how many of the classes leap. */
static uint32_t check_class_walks(const gm_grammar *grammar, const gm_position *position) {
    const gm_query query = {&grammar->table, &grammar->vocab->index->tokens, position, GM_NO_BUDGET, NULL};
    const gm_row row = grammar->table.rows[position->registers.state];
    const gm_part *part = &grammar->table.parts[row.first_part + row.part_count - (row.part_count != 0)];
    uint32_t leaping = 0;
    gm_log log;
    const gm_cursor cursor = gm_cursor_at(position, &log);
    for (uint32_t i = 0;
         row.part_count != 0 && part->kind == GM_PART_CLASSES && i < query.tokens->sorted_count; i++) {
        const gm_token_class *classes = grammar->table.classes + part->first;
        const uint32_t token = gm_item_token(query.tokens->sorted[i]);
        const uint32_t number = gm_class_map(&query, part)[token];
        const uint32_t before = number > 1 ? i % 3 : 0;
        leaping += classes[number].leaps != 0;
        assert_int_equal(gm_allowed_classes(&query, &cursor, classes, number - before, number + 1) >> before,
                         gm_allows_token(&query, token));
    }
    return leaping;
}

static void leaps_end_where_steps_do(void **state) {
    (void)state;
    gm_vocab *vocab = vocab_with_runs(4, 3000, " a:", 70);
    for (uint32_t i = 0; i < 3; i++) {
        gm_grammar *grammar = compile_costly(vocab, &COSTLY[i]);
        assert_table_verifies(grammar);
        gm_position position;
        gm_position_start(&grammar->table.automaton, &position);
        uint32_t leaping = 0;
        for (const char *text = with_quotes(COSTLY[i].text); *text; text++) {
            gm_log log;
            gm_cursor cursor = gm_cursor_at(&position, &log);
            assert_true(gm_step(&grammar->table.automaton, &cursor, (uint8_t)*text));
            gm_cursor_commit(&cursor, &position);
            leaping += check_class_walks(grammar, &position);
        }
        assert_int_not_equal(leaping, 0);
        gm_grammar_free(grammar);
    }
    gm_vocab_free(vocab);
}

static void verify(gm_context *context, void *argument) {
    const gm_grammar *grammar = argument;
    gm_table_verify(context, grammar->block, grammar->block->bytes, &grammar->vocab->index->tokens);
}

static void assert_refused_with(gm_grammar *grammar, const void *place, const void *value, size_t bytes,
                                const char *message) {
    uint32_t kept = 0;
    memcpy(&kept, place, bytes);
    memcpy((void *)place, value, bytes);
    gm_error error;
    assert_int_equal(gm_context_run(NULL, verify, grammar, &error), GM_ERROR_SYNTAX);
    assert_contains(error.message, message);
    memcpy((void *)place, &kept, bytes);
}

static void loading_checks_classes(void **state) {
    (void)state;
    gm_vocab *vocab = awkward_vocab(3, 1000);
    gm_grammar *grammar = compile_costly(vocab, &COSTLY[0]);
    const gm_table *table = &grammar->table;
    const gm_part *part = table->parts;
    while (part->kind != GM_PART_CLASSES)
        part++;
    const int32_t stop = gm_vocab_stop_tokens(vocab, NULL)[0];
    assert_refused_with(grammar, &table->class_maps[stop], &(uint16_t){1}, 2, "token's class");
    assert_refused_with(grammar, &table->class_maps['a'], &(uint16_t){GM_MOST_TOKEN_CLASSES}, 2,
                        "token's class");
    assert_refused_with(grammar, &table->classes[1].depth, &(uint8_t){GM_LONGEST_LISTED + 1}, 1, "class 1");
    assert_refused_with(grammar, &table->classes[1].leaps, &(uint8_t){9}, 1, "class 1");
    assert_refused_with(grammar, &table->leaps[0], &table->state_count, 4, "leap 0");
    assert_refused_with(grammar, &part->example, &(uint8_t){1}, 1, "part");
    assert_refused_with(grammar, &part->count, &(uint32_t){part->count + 1}, 4, "part");
    assert_table_verifies(grammar);
    gm_grammar_free(grammar);
    gm_vocab_free(vocab);
}

static void a_state_left_slow_is_warned_of(void **state) {
    (void)state;
    size_t count = 0;
    gm_grammar *whole = must_compile(gm_compile_regex, "[a-z]+!", NULL);
    gm_grammar_warnings(whole, &count);
    assert_int_equal(count, 0);
    const gm_compile_options options = {.size = sizeof options,
                                        .max_table_bytes = gm_grammar_table_bytes(whole) - 1};
    gm_grammar *grammar = must_compile(gm_compile_regex, "[a-z]+!", &options);
    const gm_warning *warning = gm_grammar_warnings(grammar, &count);
    assert_int_equal(count, 1);
    assert_int_equal(warning->kind, GM_WARNING_SLOW);
    assert_contains(warning->message, "max_table_bytes");
    gm_grammar_free(grammar);
    gm_grammar_free(whole);
}

static void real_vocabulary(void **state) {
    (void)state;
    gm_vocab *vocab = NULL;
    assert_int_equal(gm_vocab_load(shared_path("tokenizers/qwen.tiktoken"), NULL, &vocab, NULL), GM_OK);
    static const costly banned = {
        gm_compile_json_schema,
        "{'type':'string','not':{'pattern':'apple|banana|cherry|elder|fig|iris|thyme'}}", "'ap"};
    gm_grammar *grammar = compile_costly(vocab, &banned);
    assert_masks_agree_along(grammar, with_quotes(banned.text));
    gm_grammar_free(grammar);
    gm_vocab_free(vocab);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(costly_grammars_get_classes),    cmocka_unit_test(classes_hold_in_any_state),
        cmocka_unit_test(leaps_end_where_steps_do),       cmocka_unit_test(loading_checks_classes),
        cmocka_unit_test(a_state_left_slow_is_warned_of), cmocka_unit_test(real_vocabulary)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
