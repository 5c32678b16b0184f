/* Copies expressions into elements, which later passes may change. Regexes and free text become DFAs, and
 * tokens, capped whitespace and JSON values become symbols. */
#include "base/utf8.h"
#include "ir/pushdown/rules.h"
#include "ir/regular.h"

typedef struct value_use {
    gm_element *element;
    uint32_t value;
} value_use;

typedef struct lowering {
    gm_context *context;
    gm_rules grammar;
    const gm_clashes *clashes;
    GM_VECTOR(uint32_t) pending; /* rules that something leads to */
    bool *reached;
    bool has_keywords;
    GM_VECTOR(value_use) uses;
} lowering;

static gm_element *make(const lowering *l, gm_element_kind kind) {
    gm_element *element = GM_NEW(l->context, gm_element, 1);
    gm_spend(l->context, 8);
    element->kind = kind;
    return element;
}

static gm_element *pair(const lowering *l, gm_element_kind kind, gm_element *first, gm_element *second) {
    gm_element *element = make(l, kind);
    GM_PUSH(l->context, element->parts, first);
    GM_PUSH(l->context, element->parts, second);
    return element;
}

static gm_element *repeat(const lowering *l, gm_element *part, uint32_t min, uint32_t max) {
    gm_element *element = make(l, GM_ELEMENT_REPEAT);
    GM_PUSH(l->context, element->parts, part);
    element->min = min;
    element->max = max;
    return element;
}

static gm_element *of_dfa(const lowering *l, const gm_dfa *dfa, bool free_text) {
    gm_element *element = make(l, GM_ELEMENT_DFA);
    element->dfa = dfa;
    element->free_text = free_text;
    return element;
}

static void add_symbols(const lowering *l, gm_element *class, uint32_t low, uint32_t high) {
    GM_PUSH(l->context, class->class, (uint64_t)low << 32 | high);
}

static gm_element *lower_literal(const lowering *l, gm_text text) {
    gm_element *element = make(l, text.length ? GM_ELEMENT_LITERAL : GM_ELEMENT_SEQUENCE);
    gm_spend(l->context, text.length);
    for (size_t used = 0; used < text.length;) {
        uint32_t code = 0;
        used += gm_utf8_decode(text.bytes + used, text.length - used, &code);
        GM_PUSH(l->context, element->characters, code);
    }
    return element;
}

static gm_element *lower_class(const lowering *l, gm_charset set, uint32_t first_symbol) {
    gm_element *class = make(l, GM_ELEMENT_CLASS);
    gm_spend(l->context, set.count);
    for (uint32_t i = 0; i < set.count; i++)
        add_symbols(l, class, first_symbol + gm_range_low(set.items[i]),
                    first_symbol + gm_range_high(set.items[i]));
    return class;
}

static gm_element *lower_regex(const lowering *l, const gm_location *regex) {
    gm_language language = gm_regex_language(l->context, regex);
    if (language.max != GM_UNBOUNDED)
        language.dfa =
            gm_dfa_intersect(l->context, language.dfa, gm_dfa_lengths(l->context, 0, language.max));
    return of_dfa(l, language.dfa, false);
}

static gm_element *lower_space(const lowering *l) {
    gm_element *class = make(l, GM_ELEMENT_CLASS);
    if (!l->clashes->space) {
        add_symbols(l, class, GM_SPACE_SYMBOL, GM_SPACE_SYMBOL);
        return repeat(l, class, 0, GM_UNBOUNDED);
    }
    add_symbols(l, class, '\t', '\n');
    add_symbols(l, class, '\r', '\r');
    add_symbols(l, class, ' ', ' ');
    return repeat(l, class, 0, l->context->options.max_whitespace);
}

static gm_element *lower_terminal_end(lowering *l, uint32_t symbol) {
    gm_element *mark = make(l, GM_ELEMENT_CLASS);
    add_symbols(l, mark, symbol, symbol);
    l->grammar.has_terminals = true;
    return mark;
}

static gm_element *lower(lowering *l, const gm_expression *expression);

static gm_element *with_parts(lowering *l, gm_element *element, const gm_expression *expression) {
    element->source = expression;
    for (uint32_t i = 0; i < expression->part_count; i++)
        GM_PUSH(l->context, element->parts, lower(l, expression->parts[i]));
    return element;
}

/* Whether a terminal is a few words rather than a name, as in  "ALL"i | "DISTINCT"i . */
static bool is_like_keyword(const gm_dfa *dfa) {
    for (uint32_t state = 0; state < dfa->state_count; state++)
        for (uint32_t i = dfa->first_edge[state]; i < dfa->first_edge[state + 1]; i++) {
            const gm_dfa_edge edge = dfa->edges[i];
            const bool is_word = edge.high - edge.low < 4 && gm_is_word_character(edge.low);
            if ((edge.high > ' ' && edge.target == state) || (dfa->labels[edge.target] && !is_word))
                return false;
        }
    return true;
}

static gm_element *lower_sequence(lowering *l, const gm_expression *expression) {
    gm_element *sequence = with_parts(l, make(l, GM_ELEMENT_SEQUENCE), expression);
    const gm_expression *const *parts = expression->parts;
    if (l->clashes->reserves_keywords && expression->part_count == 2 &&
        parts[1]->kind == GM_IR_TERMINAL_END && parts[1]->terminal == GM_TERMINAL_PLAIN &&
        parts[0]->kind == GM_IR_DFA && is_like_keyword(parts[0]->dfa))
        sequence->parts.items[1] = lower_terminal_end(l, GM_WORD_END);
    return sequence;
}

/* In a grammar with no terminals, the words and names that would be its keywords are given marks like theirs.
 */
static bool marks_words(const lowering *l) {
    return l->clashes->reserves_keywords && !l->has_keywords;
}

static bool is_word(gm_text text) {
    bool all = text.length > 1;
    for (size_t i = 0; i < text.length && all; i++)
        all = (text.bytes[i] | 0x20) >= 'a' && (text.bytes[i] | 0x20) <= 'z';
    return all;
}

static bool is_rest_of_name(const gm_expression *repeat) {
    if (repeat->max != GM_UNBOUNDED || repeat->parts[0]->kind != GM_IR_CLASS)
        return false;
    const gm_charset class = repeat->parts[0]->class;
    bool has_letters = false;
    for (uint32_t i = 0; i < class.count; i++)
        has_letters |= gm_range_low(class.items[i]) <= 'a' && gm_range_high(class.items[i]) >= 'z';
    return has_letters && gm_range_low(class.items[0]) > ' ';
}

static gm_element *marked(lowering *l, gm_element *element, bool is_marked, uint32_t mark) {
    l->grammar.clashes->has_words |= is_marked && mark == GM_WORD_END;
    l->grammar.clashes->has_names |= is_marked && mark == GM_TERMINAL_END;
    return is_marked && marks_words(l) ? pair(l, GM_ELEMENT_SEQUENCE, element, lower_terminal_end(l, mark))
                                       : element;
}

static gm_element *lower_dispatch(lowering *l, const gm_expression *expression) {
    const gm_dispatch *dispatch = expression->dispatch;
    const bool may_end = !dispatch->repeats && !dispatch->required;
    gm_element *once =
        with_parts(l, of_dfa(l, gm_dispatch_dfa(l->context, dispatch, may_end, true), true), expression);
    if (!dispatch->repeats)
        return once;
    return pair(l, GM_ELEMENT_SEQUENCE, repeat(l, once, dispatch->required, GM_UNBOUNDED),
                of_dfa(l, gm_dispatch_dfa(l->context, dispatch, true, false), true));
}

static gm_element *refer_to(lowering *l, uint32_t rule) {
    gm_element *element = make(l, GM_ELEMENT_REFERENCE);
    element->rule = rule;
    if (!l->reached[rule])
        GM_PUSH(l->context, l->pending, rule);
    l->reached[rule] = true;
    return element;
}

static gm_element *lower_graph(lowering *l, const gm_expression *expression) {
    gm_element *graph = with_parts(l, make(l, GM_ELEMENT_GRAPH), expression);
    graph->arcs = expression->arcs;
    return graph;
}

/* The opener and the call are a sequence of their own, so that no later cut parts them. */
static gm_element *lower_call(lowering *l, const gm_expression *expression) {
    gm_element *call = make(l, GM_ELEMENT_CALL);
    bool added = false;
    call->block = 1 + gm_intern(l->context, &l->grammar.block_shapes, &expression->rule,
                                sizeof expression->rule, &added);
    call->nested = true;
    if (added)
        GM_PUSH(l->context, l->grammar.blocks, refer_to(l, expression->rule)->rule);
    return pair(l, GM_ELEMENT_SEQUENCE, lower(l, expression->parts[0]), call);
}

/* The part between two symbols that read nothing; 0 is none. A graph, so that no later cut parts them. */
static gm_element *between(lowering *l, uint32_t before, const gm_expression *part, uint32_t after) {
    enum { INSIDE = GM_GRAPH_FIRST_FREE, PAST };
    static const gm_graph_arc ARCS[] = {
        {GM_GRAPH_START, INSIDE, NULL}, {INSIDE, PAST, NULL}, {PAST, GM_GRAPH_END, NULL}};
    gm_element *graph = make(l, GM_ELEMENT_GRAPH);
    const uint32_t symbols[] = {before, 0, after};
    for (uint32_t i = 0; i < 3; i++) {
        gm_element *step =
            i == 1 ? lower(l, part) : make(l, symbols[i] ? GM_ELEMENT_CLASS : GM_ELEMENT_SEQUENCE);
        if (symbols[i])
            add_symbols(l, step, symbols[i], symbols[i]);
        GM_PUSH(l->context, graph->parts, step);
    }
    graph->arcs = ARCS;
    l->grammar.has_latches = true;
    return graph;
}

static gm_element *lower_object(lowering *l, const gm_expression *object) {
    if (!l->clashes->keys)
        return between(l, GM_OBJECT_SYMBOL, object->parts[0], 0);
    gm_warn(l->context, GM_WARNING_NARROWED, NULL,
            "the markup can be read in two ways, so keys keep the schema's order and only one is undeclared");
    return lower(l, object->parts[1]);
}

static gm_element *lower_key(lowering *l, const gm_expression *key) {
    if (key->mark < GM_FRAME_MARKS)
        return between(l, 0, key->parts[0], GM_FIRST_MARK_LATCH + key->mark);
    return between(l, GM_NAME_SYMBOL, key->parts[0],
                   key->mark == GM_FIRST_UNDECLARED ? GM_FIRST_KEY_LATCH : GM_LATER_KEY_LATCH);
}

/* A choice, which gets its parts once all the values are measured. */
static gm_element *lower_value(lowering *l, const gm_json_value *value) {
    gm_element *element = make(l, GM_ELEMENT_CHOICE);
    const bool spelled =
        gm_intern_find(&l->clashes->values, (const void *)&value, sizeof(void *)) != GM_ABSENT;
    GM_PUSH(l->context, l->uses, (value_use){element, gm_add_value(l->grammar.values, value, spelled)});
    return element;
}

static void fill_value(const lowering *l, value_use use) {
    const gm_callee_summary *value = &l->grammar.values->summaries[use.value];
    if (value->spelled)
        GM_PUSH(l->context, use.element->parts, of_dfa(l, value->spelled, false));
    if (value->cost == GM_UNBOUNDED)
        return;
    gm_element *call = make(l, GM_ELEMENT_CLASS);
    add_symbols(l, call, GM_FIRST_VALUE + value->first_equal, GM_FIRST_VALUE + value->first_equal);
    call->nested = true;
    GM_PUSH(l->context, use.element->parts, call);
}

static gm_element *lower(lowering *l, const gm_expression *expression) {
    switch (expression->kind) {
    case GM_IR_LITERAL:
        return marked(l, lower_literal(l, expression->literal), is_word(expression->literal), GM_WORD_END);
    case GM_IR_CLASS:
        return lower_class(l, expression->class, 0);
    case GM_IR_TOKENS:
        return lower_class(l, expression->class, GM_FIRST_TOKEN);
    case GM_IR_SEQUENCE:
        return lower_sequence(l, expression);
    case GM_IR_CHOICE:
        return with_parts(l, make(l, GM_ELEMENT_CHOICE), expression);
    case GM_IR_REPEAT:
        return marked(l, repeat(l, lower(l, expression->parts[0]), expression->min, expression->max),
                      is_rest_of_name(expression), GM_TERMINAL_END);
    case GM_IR_RULE:
        return refer_to(l, expression->rule);
    case GM_IR_CALL:
        return lower_call(l, expression);
    case GM_IR_GRAPH:
        return lower_graph(l, expression);
    case GM_IR_REGEX:
        return lower_regex(l, &expression->regex);
    case GM_IR_DFA:
        return of_dfa(l, expression->dfa, expression->is_free_text);
    case GM_IR_DISPATCH:
        return lower_dispatch(l, expression);
    case GM_IR_SPACE:
        return lower_space(l);
    case GM_IR_TERMINAL_END:
        return lower_terminal_end(l, GM_TERMINAL_END + 2 * expression->terminal);
    case GM_IR_OBJECT:
        return lower_object(l, expression);
    case GM_IR_ONCE:
        return lower_key(l, expression);
    case GM_IR_JSON:
        break;
    }
    return lower_value(l, expression->json);
}

static void lower_rule(lowering *l, gm_production *rule) {
    rule->body = lower(l, rule->origin->body);
    rule->max_length = rule->origin->max_length;
    if (gm_intern_find(&l->clashes->lengths, (const void *)&rule->origin, sizeof(void *)) == GM_ABSENT)
        return;
    gm_element *text = rule->body->parts.items[0];
    text->dfa = gm_dfa_intersect(l->context, text->dfa, gm_dfa_lengths(l->context, 0, rule->max_length));
    rule->max_length = 0;
}

gm_rules gm_rules_lower(gm_ir *ir, const gm_expression *root, gm_values *values, gm_clashes *clashes) {
    gm_context *context = ir->context;
    lowering l = {.context = context,
                  .grammar = {.context = context,
                              .vocab = ir->vocab,
                              .values = values,
                              .clashes = clashes,
                              .gap = GM_ABSENT,
                              .reserves_keywords = clashes->reserves_keywords},
                  .clashes = clashes,
                  .has_keywords = ir->has_keywords,
                  .reached = GM_NEW(context, bool, ir->rules.count + 1)};
    gm_named_rule *nameless = GM_NEW(context, gm_named_rule, 1);
    nameless->body = root;
    for (uint32_t i = 0; i <= ir->rules.count; i++)
        GM_PUSH(context, l.grammar.rules,
                (gm_production){.origin = i < ir->rules.count ? &ir->rules.items[i] : nameless});
    GM_PUSH(context, l.grammar.blocks,
            refer_to(&l, root->kind == GM_IR_RULE ? root->rule : ir->rules.count)->rule);
    while (l.pending.count > 0) {
        const uint32_t rule = l.pending.items[--l.pending.count], earlier_uses = l.uses.count;
        lower_rule(&l, &l.grammar.rules.items[rule]);
        l.grammar.has_values_in_rules |= rule < ir->rules.count && l.uses.count > earlier_uses;
    }
    l.grammar.marks_words = marks_words(&l);
    gm_measure_values(values);
    for (uint32_t i = 0; i < l.uses.count; i++)
        fill_value(&l, l.uses.items[i]);
    return l.grammar;
}

void gm_fail_in_rule(const gm_rules *grammar, uint32_t rule, gm_status status, const char *before,
                     const char *after) {
    const gm_named_rule *origin = grammar->rules.items[rule].origin;
    gm_fail(grammar->context, status, origin->place.field, "%s%s%s", before,
            gm_rule_place(grammar->context, origin), after);
}
