/* A value in markup. Rules are numbered at first sight and defined from a list, so recursion ends. */
#include "automata/nfa.h"
#include "front/tag/markup.h"
#include "schema/alternative.h"
#include "schema/languages.h"
#include "schema/term.h"

#include <string.h>

static gm_term term_of(const gm_markup *markup, gm_alternatives list) {
    return gm_term_of_form(markup->ir->normal, (gm_form){list.items, list.count});
}

static const gm_expression *call(gm_markup *markup, const char *opener, gm_rule_kind kind, gm_term term) {
    const uint32_t key[] = {kind, term};
    bool added = false;
    const uint32_t index = gm_intern(markup->context, &markup->rule_keys, key, sizeof key, &added);
    if (added)
        GM_PUSH(markup->context, markup->rules,
                (gm_due_rule){kind, term,
                              gm_ir_add_rule(markup->ir, NULL, (gm_location){.field = markup->schema})});
    return gm_ir_call(markup->ir, (gm_text){opener, strlen(opener)}, markup->rules.items[index].number);
}

static const gm_expression *json_of(const gm_markup *markup, gm_alternatives list) {
    return gm_ir_json(markup->ir, (gm_json_value){.roots = &(gm_root){markup->schema, NULL},
                                                  .root_count = 1,
                                                  .options = &markup->options,
                                                  .normal = markup->ir->normal,
                                                  .term = term_of(markup, list),
                                                  .quoted = markup->strings});
}

/* ---- One alternative ---- */

static bool is_plain_string(const gm_alternative *alternative) {
    const gm_strings *strings = &alternative->strings;
    return alternative->type == GM_JSON_STRING && !strings->dfa && !strings->values && strings->min == 0 &&
           strings->max == GM_UNBOUNDED;
}

/* Its greatest length is worth a counter, and leaves room to count its padding too. */
static bool is_counted(const gm_alternative *alternative) {
    enum { MOST_UNROLLED = 32 };
    const gm_strings *strings = &alternative->strings;
    return alternative->type == GM_JSON_STRING && strings->max != GM_UNBOUNDED &&
           strings->max - strings->min > MOST_UNROLLED;
}

static const gm_dfa *matching(gm_normal *normal, const gm_dfa *texts, const char *pattern) {
    gm_strings strings = {0};
    gm_read_pattern(normal, (gm_text){pattern, strlen(pattern)}, NULL, &strings);
    return gm_both(normal, texts, gm_unrolled(normal, &strings));
}

/* What gives one of the texts to a reader that takes a line break off its front, or off its back. */
static const gm_dfa *padded(gm_normal *normal, const gm_dfa *texts, bool front) {
    enum { START, BETWEEN, END, STATE_COUNT };
    gm_nfa nfa = {.context = normal->context, .state_count = STATE_COUNT};
    gm_nfa_add_edge(&nfa, front ? START : BETWEEN, '\n', '\n', front ? BETWEEN : END);
    gm_nfa_add_dfa(&nfa, front ? BETWEEN : START, texts, front ? END : BETWEEN);
    gm_nfa_add_dfa(&nfa, START, matching(normal, texts, front ? "^([^\\n]|$)" : "(^|[^\\n])$"), END);
    return gm_nfa_determinize(&nfa, START, END);
}

/* The texts that are still among them with no line break at either end, unless there are none. */
static const gm_dfa *safe_to_trim(gm_normal *normal, const gm_dfa *texts) {
    enum { START, END, STATE_COUNT };
    gm_nfa nfa = {.context = normal->context, .state_count = STATE_COUNT};
    gm_nfa_add_edge(&nfa, START, '\n', '\n', START);
    gm_nfa_add_dfa(&nfa, START, matching(normal, texts, "^([^\\n]([^]*[^\\n])?)?$"), END);
    gm_nfa_add_edge(&nfa, END, '\n', '\n', END);
    const gm_dfa *kept = gm_both(normal, texts, gm_nfa_determinize(&nfa, START, END));
    return kept->state_count ? kept : texts;
}

static const gm_expression *raw_string(const gm_markup *markup, gm_strings strings) {
    gm_ir *ir = markup->ir;
    gm_normal *normal = ir->normal;
    if (!strings.dfa && !strings.values && strings.min == 0 && strings.max == GM_UNBOUNDED)
        return gm_ir_dfa(ir, markup->strings, false);
    const gm_dfa *texts = gm_both(normal, gm_unrolled(normal, &strings), markup->strings);
    if (markup->style->trims && !strings.values && (strings.dfa || strings.min > 0))
        texts = safe_to_trim(normal, texts);
    if (markup->style->pads && (markup->gap->max || matching(normal, texts, "^\\n|\\n$")->state_count))
        texts = padded(normal, padded(normal, texts, false), true);
    return gm_ir_dfa(ir, texts, false);
}

/* A string, or the inside of a container. */
static const gm_expression *inside(gm_markup *markup, const gm_alternative *alternative) {
    gm_context *context = markup->context;
    context->where = alternative->source ? alternative->source : markup->schema;
    if (alternative->type == GM_JSON_STRING)
        return raw_string(markup, alternative->strings);
    return alternative->type == GM_JSON_ARRAY ? gm_markup_items(markup, &alternative->arrays)
                                              : gm_markup_members(markup, &alternative->objects);
}

static void add_inside(gm_markup *markup, const gm_alternative *alternative, gm_expressions *out) {
    const gm_expression *text = inside(markup, alternative);
    if (text)
        GM_PUSH(markup->context, *out, text);
}

/* ---- Elements ---- */

/* Where a label says so, a container that is a constant is written as JSON. */
static bool is_json(const gm_style *style, const gm_alternative *alternative) {
    return alternative->type < GM_JSON_STRING ||
           (alternative->type > GM_JSON_STRING &&
            (!style->item_open || (style->labels[0] && alternative->constant)));
}

static const char *label_of(const gm_style *style, const gm_alternative *alternative) {
    const char *label =
        style->labels[style->item_open && is_json(style, alternative) ? 0 : alternative->type];
    return label ? label : "";
}

/* The label of alternative `first`, and the values of all that have it. */
static const gm_expression *labelled(gm_markup *markup, gm_form form, uint32_t first, bool *done) {
    gm_ir *ir = markup->ir;
    const gm_style *style = markup->style;
    const char *label = label_of(style, form.items[first]);
    gm_expressions options = {0};
    gm_alternatives json = {0};
    bool takes_any_text = false; /* and so all that JSON would */
    for (uint32_t i = first; i < form.count; i++) {
        if (strcmp(label, label_of(style, form.items[i])) != 0)
            continue;
        done[i] = true;
        takes_any_text |= is_plain_string(form.items[i]);
        if (is_json(style, form.items[i]))
            GM_PUSH(ir->context, json, form.items[i]);
        else
            add_inside(markup, form.items[i], &options);
    }
    if (json.count && !takes_any_text) {
        const gm_expression *value = json_of(markup, json);
        GM_PUSH(ir->context, options,
                style->repeats_key ? value : GM_SEQUENCE(ir, markup->gap, value, markup->gap));
    }
    return GM_SEQUENCE(ir, gm_ir_string(ir, label), gm_ir_choice(ir, options.items, options.count));
}

static const gm_expression *element_rule(gm_markup *markup, gm_form form) {
    gm_ir *ir = markup->ir;
    const gm_style *style = markup->style;
    bool *done = GM_NEW(ir->context, bool, form.count);
    gm_expressions options = {0};
    for (uint32_t i = 0; i < form.count; i++)
        if (!done[i])
            GM_PUSH(ir->context, options, labelled(markup, form, i, done));
    const gm_expression *bridge = gm_ir_string(ir, style->bridge);
    return GM_SEQUENCE(ir, style->gap_before_bridge ? GM_SEQUENCE(ir, markup->gap, bridge) : bridge,
                       gm_ir_choice(ir, options.items, options.count), gm_ir_string(ir, style->close));
}

/* A string with a counter has a rule to itself, which starts after its label. */
static const gm_expression *element_value(gm_markup *markup, const char *lead, gm_form form) {
    gm_ir *ir = markup->ir;
    const gm_style *style = markup->style;
    const gm_alternative *counted = NULL;
    uint32_t rivals = 0; /* strings, and containers that no label tells from them */
    for (uint32_t i = 0; i < form.count; i++) {
        rivals += form.items[i]->type == GM_JSON_STRING ||
                  (form.items[i]->type > GM_JSON_STRING && !style->labels[0]);
        counted = is_counted(form.items[i]) ? form.items[i] : counted;
    }
    if (!counted || rivals > 1) /* equal forms give one term */
        return call(markup, lead, GM_RULE_ELEMENT, gm_term_of_form(ir->normal, form));
    const bool spells_bare_values = !style->labels[0] && !counted->strings.dfa && counted->strings.min <= 1;
    gm_alternatives others = {0};
    for (uint32_t i = 0; i < form.count; i++)
        if (form.items[i] != counted && !(spells_bare_values && form.items[i]->type < GM_JSON_STRING))
            GM_PUSH(ir->context, others, form.items[i]);
    const bool has_gap = style->gap_before_bridge;
    const char *opener =
        gm_format(ir->context, "%s%s%s", has_gap ? "" : lead, style->bridge, label_of(style, counted));
    const gm_expression *string =
        call(markup, opener, GM_RULE_COUNTED, gm_term_of_alternative(ir->normal, counted));
    if (has_gap)
        string = GM_SEQUENCE(ir, gm_ir_string(ir, lead), markup->gap, string);
    return others.count ? GM_CHOICE(ir, string, call(markup, lead, GM_RULE_ELEMENT, term_of(markup, others)))
                        : string;
}

/* ---- Values in JSON's punctuation ---- */

static const gm_expression *braced_value(gm_markup *markup, gm_form form) {
    gm_alternatives lists[GM_RULE_ARRAY + 1] = {{0}}; /* the first has the bare values */
    for (uint32_t i = 0; i < form.count; i++) {
        const gm_json_type type = form.items[i]->type;
        const gm_rule_kind kind = type == GM_JSON_STRING  ? GM_RULE_STRING
                                  : type == GM_JSON_ARRAY ? GM_RULE_ARRAY
                                                          : GM_RULE_OBJECT;
        GM_PUSH(markup->context, lists[type < GM_JSON_STRING ? 0 : kind], form.items[i]);
    }
    const char *const openers[] = {NULL, markup->style->close, "{", "["};
    gm_expressions options = {0};
    if (lists[0].count)
        GM_PUSH(markup->context, options, json_of(markup, lists[0]));
    for (gm_rule_kind kind = GM_RULE_STRING; kind <= GM_RULE_ARRAY; kind++) {
        const bool counted = lists[kind].count == 1 && is_counted(lists[kind].items[0]);
        if (lists[kind].count)
            GM_PUSH(
                markup->context, options,
                call(markup, openers[kind], counted ? GM_RULE_COUNTED : kind, term_of(markup, lists[kind])));
    }
    return gm_ir_choice(markup->ir, options.items, options.count);
}

static const gm_expression *braced_rule(gm_markup *markup, gm_rule_kind kind, gm_form form) {
    const char *const closers[] = {NULL, markup->style->close, "}", "]"};
    gm_expressions options = {0};
    for (uint32_t i = 0; i < form.count; i++)
        add_inside(markup, form.items[i], &options);
    return GM_SEQUENCE(markup->ir, gm_ir_choice(markup->ir, options.items, options.count),
                       gm_ir_string(markup->ir, closers[kind]));
}

/* ---- The whole ---- */

const gm_expression *gm_markup_value(gm_markup *markup, const char *lead, gm_term term) {
    gm_ir *ir = markup->ir;
    const gm_form form = gm_expand(ir->normal, term, 0);
    if (form.count == 0)
        return NULL;
    if (!markup->style->has_braces)
        return element_value(markup, lead, form);
    const gm_expression *value = braced_value(markup, form);
    return lead[0] ? GM_SEQUENCE(ir, gm_ir_string(ir, lead), markup->gap, value) : value;
}

static void note_rivals(gm_markup *markup, gm_form form) {
    uint32_t objects = 0;
    for (uint32_t i = 0; i < form.count; i++)
        objects += form.items[i]->type == GM_JSON_OBJECT;
    markup->has_rivals = objects > 1;
}

static const gm_expression *outermost(gm_markup *markup, gm_form form) {
    gm_ir *ir = markup->ir;
    gm_expressions options = {0};
    gm_alternatives others = {0};
    for (uint32_t i = 0; i < form.count; i++) {
        if (form.items[i]->type == GM_JSON_OBJECT)
            add_inside(markup, form.items[i], &options);
        else
            GM_PUSH(ir->context, others, form.items[i]);
    }
    const gm_expression *members = gm_ir_choice(ir, options.items, options.count);
    if (options.count && markup->style->has_braces)
        return GM_SEQUENCE(ir, gm_ir_string(ir, "{"), members, gm_ir_string(ir, "}"));
    if (options.count)
        return members;
    if (others.count && markup->style->has_braces)
        return braced_value(markup, (gm_form){others.items, others.count});
    gm_fail(ir->context, GM_ERROR_UNSUPPORTED, markup->schema,
            "this schema has no object that can be written in the style %s", markup->style->name);
}

static void define_rule(gm_markup *markup, gm_due_rule due) {
    gm_ir *ir = markup->ir;
    const gm_form form = gm_expand(ir->normal, due.term, 0);
    const gm_expression *body = NULL;
    note_rivals(markup, form);
    if (due.kind == GM_RULE_COUNTED) {
        gm_strings strings = form.items[0]->strings;
        ir->context->where = form.items[0]->source ? form.items[0]->source : markup->schema;
        ir->rules.items[due.number].max_length = gm_least(strings.max, INT32_MAX);
        strings.max = GM_UNBOUNDED;
        body = GM_SEQUENCE(ir, raw_string(markup, strings), gm_ir_string(ir, markup->style->close));
    } else {
        body = due.kind == GM_RULE_ELEMENT ? element_rule(markup, form) : braced_rule(markup, due.kind, form);
    }
    ir->rules.items[due.number].body = body;
}

const gm_expression *gm_markup_arguments(gm_markup *markup) {
    gm_ir *ir = markup->ir;
    gm_context *context = ir->context;
    gm_normal *normal = gm_ir_normal(ir);
    context->where = markup->schema;
    gm_resolver *resolver = gm_resolver_create(context, markup->schema);
    GM_PUSH(context, ir->schemas, (gm_read_schema){markup->schema, resolver});
    const gm_term term = gm_term_of_schema(normal, resolver, markup->schema);
    const gm_form form = gm_expand(normal, term, 0);
    if (form.count == 0)
        gm_fail(context, GM_ERROR_UNSATISFIABLE, markup->schema, "no document matches: %s",
                gm_term_conflict(normal, term) ? gm_term_conflict(normal, term) : "it allows no value");
    note_rivals(markup, form);
    const gm_expression *arguments = outermost(markup, form);
    while (markup->defined < markup->rules.count)
        define_rule(markup, markup->rules.items[markup->defined++]);
    return arguments;
}
