/* Builds the expression of a Lark grammar.
 *
 * Each terminal becomes a rule: what may be ignored, the terminal's text, and the mark of its end. Ignored
 * text comes first so that a closing bracket ends with its last byte. */
#include "front/front.h"
#include "front/lark/lark.h"
#include "front/texts.h"
#include "json/json.h"

/* A rule of the grammar, with the arguments of one use if it is a template, and its parameter. */
typedef struct instance {
    uint32_t name, rule;
    const gm_expression *const *arguments;
    uint64_t parameter;
} instance;

typedef struct lowering {
    gm_lark lark;
    gm_ir *ir;
    const gm_expression *ignored; /* NULL without %ignore */
    gm_interner uses;             /* of rules and terminals */
    gm_expressions made;          /* for each of those */
    GM_VECTOR(instance) instances;
    instance current;
    gm_bounded_rules bounded;
} lowering;

/* Where the expression for a key is kept, which is NULL at first. */
static uint32_t slot_of(lowering *l, gm_lark_kind kind, const void *key, size_t bytes) {
    gm_context *context = l->ir->context;
    const uint32_t both[] = {kind, gm_intern(context, &l->uses, key, bytes, NULL)};
    const uint32_t slot = gm_intern(context, &l->uses, both, sizeof both, NULL);
    while (l->made.count <= slot)
        GM_PUSH(context, l->made, NULL);
    return slot;
}

static const gm_expression *as_rule(lowering *l, const char *name, size_t offset, const gm_expression *body) {
    const uint32_t rule =
        gm_ir_add_rule(l->ir, name, (gm_location){l->lark.in.field, l->lark.in.text, offset});
    l->ir->rules.items[rule].body = body;
    return gm_ir_rule(l->ir, rule);
}

static const gm_expression *after_ignored(lowering *l, const gm_expression *item) {
    return l->ignored ? GM_SEQUENCE(l->ir, l->ignored, item) : item;
}

static const gm_expression *without_empty(gm_ir *ir, const gm_dfa *dfa) {
    if (dfa->state_count && dfa->labels[0])
        dfa = gm_dfa_intersect(ir->context, dfa, gm_dfa_lengths(ir->context, 1, GM_UNBOUNDED));
    return gm_ir_dfa(ir, dfa, false);
}

static const gm_expression *marked(lowering *l, const gm_expression *text, gm_terminal_kind kind) {
    if (!l->ignored && kind != GM_TERMINAL_LAZY)
        return text;
    return after_ignored(l, GM_SEQUENCE(l->ir, text, gm_ir_terminal_end(l->ir, kind)));
}

static const gm_expression *terminal_of(lowering *l, const gm_dfa *dfa, gm_terminal_kind kind) {
    const gm_expression *terminal = marked(l, without_empty(l->ir, dfa), kind);
    return dfa->state_count && dfa->labels[0] ? gm_ir_repeat(l->ir, terminal, 0, 1) : terminal;
}

static const gm_expression *lower_terminal(lowering *l, const gm_lark_node *node) {
    const bool is_named = node->kind == GM_LARK_NAME;
    const gm_lark_definition *defined = is_named ? gm_lark_definition_of(&l->lark, node) : NULL;
    const gm_lark_node *body = is_named ? defined->body : node;
    if (body->kind == GM_LARK_STRING && body->text.length == 0)
        return gm_ir_sequence(l->ir, NULL, 0);
    const uint32_t slot = body->kind == GM_LARK_STRING || body->kind == GM_LARK_PATTERN
                              ? slot_of(l, body->kind, body->text.bytes, body->text.length)
                              : slot_of(l, GM_LARK_DFA, (const void *)&body, sizeof(void *));
    if (l->made.items[slot])
        return l->made.items[slot];
    const gm_terminal_kind kind = body->terminal;
    const gm_expression *terminal = NULL;
    const gm_named_rule user = l->ir->reading;
    l->ir->reading = is_named ? defined->rule : user;
    if (body->kind == GM_LARK_STRING)
        terminal = marked(l, gm_ir_literal(l->ir, body->text), kind);
    else if (!l->ignored && kind != GM_TERMINAL_LAZY)
        terminal = gm_lark_counted_terminal(&l->lark, node);
    terminal = terminal ? terminal : terminal_of(l, gm_lark_terminal(&l->lark, node), kind);
    if (terminal->kind != GM_IR_LITERAL)
        terminal = as_rule(l, (is_named ? defined : &l->lark.definitions.items[l->current.name])->rule.name,
                           body->offset, terminal);
    l->ir->reading = user;
    return l->made.items[slot] = terminal;
}

static const gm_expression *use_rule(lowering *l, uint32_t name, gm_expressions arguments,
                                     uint64_t parameter) {
    gm_context *context = l->ir->context;
    const gm_named_rule *written = &l->lark.definitions.items[name].rule;
    GM_VECTOR(uint64_t) key = {0};
    GM_PUSH(context, key, name);
    GM_PUSH(context, key, parameter);
    for (uint32_t i = 0; i < arguments.count; i++)
        GM_PUSH(context, key, (uintptr_t)arguments.items[i]);
    const uint32_t slot = slot_of(l, GM_LARK_NAME, key.items, key.count * sizeof *key.items);
    if (!l->made.items[slot]) {
        gm_spend(context, 200);
        l->made.items[slot] = as_rule(l, written->name, written->place.offset, NULL);
        GM_PUSH(context, l->instances,
                (instance){name, l->made.items[slot]->rule, arguments.items, parameter});
    }
    return l->made.items[slot];
}

static const gm_expression *lower(lowering *l, const gm_lark_node *node);

static const gm_expression *lower_name(lowering *l, const gm_lark_node *node) {
    const gm_lark_definition *home = &l->lark.definitions.items[l->current.name];
    gm_spend(l->ir->context, home->parameters.count);
    for (uint32_t i = 0; i < home->parameters.count; i++)
        if (home->parameters.items[i] == node->name && node->parts.count == 0)
            return l->current.arguments[i];
    const gm_lark_definition *defined = gm_lark_definition_of(&l->lark, node);
    if (defined->parameters.count != node->parts.count)
        GM_FAIL_AT(&l->lark.in, node->offset, "\"%s\" takes %u arguments, not %u", defined->rule.name,
                   defined->parameters.count, node->parts.count);
    if (defined->is_parametric != (node->formula != NULL))
        GM_FAIL_AT(&l->lark.in, node->offset, "\"%s\" takes %s value after ::", defined->rule.name,
                   defined->is_parametric ? "a" : "no");
    if (defined->is_terminal)
        return lower_terminal(l, node);
    gm_expressions arguments = {0};
    for (uint32_t i = 0; i < node->parts.count; i++) {
        const gm_expression *argument = lower(l, node->parts.items[i]);
        GM_PUSH(l->ir->context, arguments,
                argument->part_count ? as_rule(l, home->rule.name, node->offset, argument) : argument);
    }
    return use_rule(l, node->name, arguments,
                    node->formula ? gm_lark_evaluate(l->ir->context, node->formula, l->current.parameter)
                                  : 0);
}

/* A stop is in the output once, though the string that follows its rule may start with it again. */
static const gm_lark_node *less_stop(const lowering *l, const gm_lark_node *before,
                                     const gm_lark_node *node) {
    if (before->kind != GM_LARK_NAME || node->kind != GM_LARK_STRING)
        return node;
    const gm_lark_definition *defined = &l->lark.definitions.items[before->name];
    if (!defined->is_stopped || !defined->ending || defined->ending->kind != GM_LARK_STRING)
        return node;
    const gm_text stop = defined->ending->text;
    if (node->text.length < stop.length || memcmp(node->text.bytes, stop.bytes, stop.length) != 0)
        return node;
    gm_lark_node *rest = gm_lark_node_at(&l->lark, GM_LARK_STRING, node->offset);
    rest->text = (gm_text){node->text.bytes + stop.length, node->text.length - stop.length};
    return rest;
}

static bool holds(const lowering *l, const gm_lark_node *node) {
    return node->kind != GM_LARK_IF || gm_lark_evaluate(l->ir->context, node->formula, l->current.parameter);
}

static const gm_expression *lower_list(lowering *l, const gm_lark_node *list) {
    const bool is_choice = list->kind == GM_LARK_CHOICE;
    gm_expressions parts = {0};
    for (uint32_t i = 0; i < list->parts.count; i++) {
        const gm_lark_node *part = list->parts.items[i];
        if (is_choice && !holds(l, part))
            continue;
        const gm_expression *made =
            lower(l, i > 0 && !is_choice ? less_stop(l, list->parts.items[i - 1], part) : part);
        if (is_choice || made->kind != GM_IR_SEQUENCE)
            GM_PUSH(l->ir->context, parts, made);
        else
            for (uint32_t j = 0; j < made->part_count; j++)
                GM_PUSH(l->ir->context, parts, made->parts[j]);
    }
    return (is_choice ? gm_ir_choice : gm_ir_sequence)(l->ir, parts.items, parts.count);
}

static const gm_expression *lower(lowering *l, const gm_lark_node *node) {
    switch (node->kind) {
    case GM_LARK_OPAQUE:
        return after_ignored(l, node->expression);
    case GM_LARK_NAME:
        return lower_name(l, node);
    case GM_LARK_SEQUENCE:
    case GM_LARK_CHOICE:
        return lower_list(l, node);
    case GM_LARK_REPEAT:
        return gm_ir_repeat(l->ir, lower(l, node->parts.items[0]), node->min, node->max);
    case GM_LARK_IF:
        return holds(l, node) ? lower(l, node->parts.items[0]) : gm_ir_choice(l->ir, NULL, 0);
    default:
        return lower_terminal(l, node);
    }
}

static bool could_be_terminal(const lowering *l, const gm_lark_node *node) {
    gm_spend(l->ir->context, 1);
    if (node->kind == GM_LARK_NAME)
        return l->lark.definitions.items[node->name].is_terminal;
    for (uint32_t i = 0; i < node->parts.count; i++)
        if (!could_be_terminal(l, node->parts.items[i]))
            return false;
    return node->kind != GM_LARK_OPAQUE && node->kind != GM_LARK_IF;
}

/* A rule that its options narrow is one terminal, where it can be. */
static const gm_expression *lower_rule(lowering *l, const gm_lark_definition *defined) {
    gm_context *context = l->ir->context;
    gm_rule_options options = defined->options;
    options.rule = l->current.rule;
    if (!options.is_lazy && !(gm_options_narrow(&options) && could_be_terminal(l, defined->body))) {
        GM_PUSH(context, l->bounded, options);
        return lower(l, defined->body);
    }
    gm_lark_node *whole = gm_lark_node_at(&l->lark, GM_LARK_SEQUENCE, defined->body->offset);
    GM_PUSH(context, whole->parts, defined->body);
    if (defined->ending)
        GM_PUSH(context, whole->parts, defined->ending);
    return terminal_of(l, gm_texts_under_options(&l->lark.in, gm_lark_terminal(&l->lark, whole), &options),
                       options.is_lazy ? GM_TERMINAL_LAZY : GM_TERMINAL_PLAIN);
}

static void lower_ignored(lowering *l) {
    gm_ir *ir = l->ir;
    gm_expressions ways = {0};
    for (uint32_t i = 0; i < l->lark.ignored.count; i++) {
        const gm_lark_node *way = l->lark.ignored.items[i];
        ir->reading =
            (gm_named_rule){.name = "%ignore", .place = {l->lark.in.field, l->lark.in.text, way->offset}};
        GM_PUSH(ir->context, ways, without_empty(ir, gm_lark_terminal(&l->lark, way)));
    }
    if (ways.count == 0)
        return;
    const gm_expression *one =
        GM_SEQUENCE(ir, gm_ir_choice(ir, ways.items, ways.count), gm_ir_terminal_end(ir, GM_TERMINAL_PLAIN));
    l->ignored = as_rule(l, "%ignore", l->lark.ignored.items[0]->offset,
                         gm_ir_repeat(ir, one, 0, l->lark.ignores_once ? 1 : GM_UNBOUNDED));
}

const gm_expression *gm_lark_read(gm_scanner *in, size_t nesting) {
    lowering l = {.lark = {.in = *in, .nesting = nesting}, .ir = in->ir};
    gm_lark_parse(&l.lark);
    const uint32_t start = gm_intern_find(&l.lark.names, "start", strlen("start"));
    const gm_lark_definition *definitions = l.lark.definitions.items;
    if (start == GM_ABSENT || !definitions[start].body || definitions[start].parameters.count ||
        definitions[start].is_parametric)
        GM_FAIL_AT(in, in->at, "the grammar has no rule named \"start\"");
    lower_ignored(&l);
    const gm_expression *root = use_rule(&l, start, (gm_expressions){0}, 0);
    for (uint32_t i = 0; i < l.instances.count; i++) {
        l.current = l.instances.items[i];
        l.ir->reading = definitions[l.current.name].rule;
        const gm_expression *body = lower_rule(&l, &definitions[l.current.name]);
        l.ir->rules.items[l.current.rule].body = body;
    }
    gm_apply_rule_options(in, l.bounded);
    in->at = l.lark.in.at;
    l.ir->reading = (gm_named_rule){0};
    return l.ignored ? as_rule(&l, "start", definitions[start].rule.place.offset,
                               GM_SEQUENCE(l.ir, root, l.ignored))
                     : root;
}

typedef struct lark_job {
    gm_scanner in;
    const gm_expression *root;
} lark_job;

static void read_grammar(gm_context *context, void *argument) {
    lark_job *job = argument;
    (void)context;
    gm_scan_start(&job->in);
    job->root = gm_lark_read(&job->in, 0);
}

const gm_expression *gm_read_lark(gm_ir *ir, gm_text text, const gm_json *field) {
    lark_job job = {{ir->context, ir, text, field, 0}, NULL};
    gm_scan_grammar(&job.in, read_grammar, &job);
    return job.root;
}

/* As in vLLM, where any ::= outside a comment makes it GBNF; but one inside a Lark rule doesn't count. */
static bool is_gbnf(gm_text text) {
    gm_scanner in = {.text = text};
    for (bool passing = false, quoted = false; gm_peek(&in, 0) != GM_END_OF_TEXT; in.at++) {
        const int byte = gm_peek(&in, 0);
        if (!passing && !quoted && gm_comes_next(&in, "::="))
            return true;
        quoted = !gm_ends_line(byte) && quoted != (byte == '"');
        passing = !gm_ends_line(byte) && (passing || (!quoted && gm_is_one_of(byte, "#/:|")));
    }
    return false;
}

const gm_expression *gm_read_grammar(gm_ir *ir, gm_text text, const gm_json *field) {
    gm_spend(ir->context, text.length / 2);
    return (text.length == 0 || is_gbnf(text) ? gm_read_gbnf : gm_read_lark)(ir, text, field);
}
