/* Inlines rules into a DFA for each block.
 *
 * A rule that is used in several places gets a minimal DFA of its own first, or levels of operator
 * precedence would double the size each. A rule that is used once is expanded in place, or a chain of rules
 * would take quadratic time. Linear recursion becomes a loop through one joint state for each rule.
 *
 * In a large grammar, phrases are first built over atoms; see atoms.c. */
#include "automata/nfa.h"
#include "ir/pushdown/network.h"

/* An element to lay between two states. No piece adds an edge into `from` or out of `to`. */
typedef struct piece {
    const gm_element *element;
    uint32_t from, to;
} piece;

typedef struct usage {
    uint32_t copies; /* that other components need */
    bool recurs;
    const gm_dfa *dfa;
    uint32_t joint, joint_round;
} usage;

typedef struct inliner {
    gm_context *context;
    const gm_production *rules;
    usage *usages;
    uint32_t round, component; /* of the DFA being built */
    bool has_names;            /* the vocabulary has special tokens that read as their names */
    bool keeps_atoms;          /* in the DFA being built */
    bool is_shallow;           /* every rule of another component is an atom */
    gm_nfa nfa;
    GM_VECTOR(piece) pieces;
} inliner;

enum { START, ACCEPT };

static bool is_atom(const inliner *in, uint32_t rule) {
    return in->keeps_atoms && (in->is_shallow || !in->rules[rule].is_phrase);
}

static void count_uses(inliner *in, const gm_element *element, uint32_t component, uint32_t copies) {
    if (element->kind == GM_ELEMENT_REFERENCE && is_atom(in, element->rule))
        copies = 2;
    if (element->kind == GM_ELEMENT_REFERENCE && in->rules[element->rule].component == component)
        in->usages[element->rule].recurs = true;
    else if (element->kind == GM_ELEMENT_REFERENCE)
        in->usages[element->rule].copies += copies;
    if (gm_element_copies(element) > 1)
        copies = 2;
    for (uint32_t i = 0; i < element->parts.count; i++)
        count_uses(in, element->parts.items[i], component, copies);
}

static void lay(inliner *in, const gm_element *element, uint32_t from, uint32_t to) {
    gm_spend(in->context, 4);
    GM_PUSH(in->context, in->pieces, (piece){element, from, to});
}

/* Returns the state at the element's end. */
static uint32_t lay_after(inliner *in, const gm_element *element, uint32_t from) {
    const uint32_t to = gm_nfa_add_state(&in->nfa);
    lay(in, element, from, to);
    return to;
}

/* A right-linear rule starts at its joint and ends where the whole does; a left-linear one the reverse. */
static void join(inliner *in, uint32_t rule, uint32_t from, uint32_t to) {
    usage *use = &in->usages[rule];
    const bool left = in->rules[rule].left_linear;
    if (use->joint_round != in->round) {
        use->joint_round = in->round;
        use->joint = gm_nfa_add_state(&in->nfa);
        lay(in, in->rules[rule].body, left ? START : use->joint, left ? use->joint : ACCEPT);
    }
    gm_nfa_add_epsilon(&in->nfa, left ? use->joint : from, left ? to : use->joint);
}

static void expand_reference(inliner *in, uint32_t rule, uint32_t from, uint32_t to) {
    if (in->rules[rule].component == in->component)
        join(in, rule, from, to);
    else if (is_atom(in, rule))
        gm_nfa_add_edge(&in->nfa, from, GM_FIRST_ATOM + rule, GM_FIRST_ATOM + rule, to);
    else if (in->usages[rule].dfa)
        gm_nfa_add_dfa(&in->nfa, from, in->usages[rule].dfa, to);
    else
        lay(in, in->rules[rule].body, from, to);
}

static void expand_repeat(inliner *in, const gm_element *repeat, uint32_t from, uint32_t to) {
    const bool loops = repeat->max == UINT32_MAX;
    const uint32_t copies = repeat->max ? gm_element_copies(repeat) : 0;
    for (uint32_t i = 0; i < copies; i++) {
        if (i >= repeat->min)
            gm_nfa_add_epsilon(&in->nfa, from, to);
        if (loops && i + 1 == copies) {
            const uint32_t again = gm_nfa_add_state(&in->nfa);
            gm_nfa_add_epsilon(&in->nfa, from, again);
            from = lay_after(in, repeat->parts.items[0], again);
            gm_nfa_add_epsilon(&in->nfa, from, again);
        } else {
            from = lay_after(in, repeat->parts.items[0], from);
        }
    }
    gm_nfa_add_epsilon(&in->nfa, from, to);
}

static void expand_graph(inliner *in, const gm_element *graph, uint32_t from, uint32_t to) {
    const uint32_t base = in->nfa.state_count;
    uint32_t last = GM_GRAPH_END;
    for (uint32_t i = 0; i < graph->parts.count; i++) {
        const gm_graph_arc arc = graph->arcs[i];
        last = gm_most(last, gm_most(arc.from, arc.to));
        lay(in, graph->parts.items[i], base + arc.from, base + arc.to);
    }
    while (in->nfa.state_count <= base + last)
        gm_nfa_add_state(&in->nfa);
    gm_nfa_add_epsilon(&in->nfa, from, base + GM_GRAPH_START);
    gm_nfa_add_epsilon(&in->nfa, base + GM_GRAPH_END, to);
}

/* Characters that may also be part of a special token's name. */
static void add_markup(inliner *in, uint32_t from, uint32_t low, uint32_t high, uint32_t to) {
    gm_nfa_add_edge(&in->nfa, from, low, high, to);
    if (in->has_names)
        gm_nfa_add_edge(&in->nfa, from, GM_FIRST_NAMED + low, GM_FIRST_NAMED + high, to);
}

static void expand_dfa(inliner *in, const gm_element *element, uint32_t from, uint32_t to) {
    const gm_dfa *dfa = element->dfa;
    const uint32_t base = in->nfa.state_count;
    if (dfa->state_count)
        gm_nfa_add_epsilon(&in->nfa, from, base);
    for (uint32_t state = 0; state < dfa->state_count; state++) {
        const uint32_t copy = gm_nfa_add_state(&in->nfa), label = dfa->labels[state];
        for (uint32_t i = dfa->first_edge[state]; i < dfa->first_edge[state + 1]; i++) {
            const gm_dfa_edge edge = dfa->edges[i];
            if (element->free_text)
                add_markup(in, copy, edge.low, edge.high, base + edge.target);
            else
                gm_nfa_add_edge(&in->nfa, copy, edge.low, edge.high, base + edge.target);
        }
        if (label >= 2 && element->parts.count)
            lay(in, element->parts.items[label - 2], copy, to);
        else if (label)
            gm_nfa_add_epsilon(&in->nfa, copy, to);
    }
}

static void expand(inliner *in, const gm_element *element, uint32_t from, uint32_t to) {
    gm_nfa *nfa = &in->nfa;
    switch (element->kind) {
    case GM_ELEMENT_LITERAL:
        for (uint32_t i = 0; i < element->characters.count; i++) {
            const uint32_t next = i + 1 < element->characters.count ? gm_nfa_add_state(nfa) : to;
            add_markup(in, from, element->characters.items[i], element->characters.items[i], next);
            from = next;
        }
        break;
    case GM_ELEMENT_CLASS:
        for (uint32_t i = 0; i < element->class.count; i++)
            gm_nfa_add_edge(nfa, from, gm_range_low(element->class.items[i]),
                            gm_range_high(element->class.items[i]), to);
        break;
    case GM_ELEMENT_DFA:
        expand_dfa(in, element, from, to);
        break;
    case GM_ELEMENT_REFERENCE:
        expand_reference(in, element->rule, from, to);
        break;
    case GM_ELEMENT_CALL:
        gm_nfa_add_edge(nfa, from, GM_FIRST_CALL + element->block, GM_FIRST_CALL + element->block, to);
        break;
    case GM_ELEMENT_SEQUENCE:
        for (uint32_t i = 0; i < element->parts.count; i++)
            from = lay_after(in, element->parts.items[i], from);
        gm_nfa_add_epsilon(nfa, from, to);
        break;
    case GM_ELEMENT_CHOICE:
        for (uint32_t i = 0; i < element->parts.count; i++)
            lay(in, element->parts.items[i], from, to);
        break;
    case GM_ELEMENT_REPEAT:
        expand_repeat(in, element, from, to);
        break;
    case GM_ELEMENT_GRAPH:
        expand_graph(in, element, from, to);
        break;
    }
}

static const gm_dfa *determinize(inliner *in, uint32_t rule) {
    in->round++;
    in->component = in->rules[rule].component;
    in->nfa.state_count = ACCEPT + 1;
    in->nfa.arcs.count = in->nfa.epsilons.count = 0;
    join(in, rule, START, ACCEPT);
    while (in->pieces.count > 0) {
        const piece next = in->pieces.items[--in->pieces.count];
        expand(in, next.element, next.from, next.to);
    }
    return gm_nfa_determinize(&in->nfa, START, ACCEPT);
}

const gm_dfa **gm_rule_dfas(const gm_rules *grammar, bool is_shallow) {
    gm_context *context = grammar->context;
    inliner in = {.context = context,
                  .rules = grammar->rules.items,
                  .usages = GM_NEW(context, usage, grammar->rules.count),
                  .has_names = !is_shallow && grammar->vocab && grammar->vocab->name_count > 0,
                  .is_shallow = is_shallow,
                  .nfa = {.context = context}};
    const uint32_t *order = grammar->order.items;
    for (uint32_t i = 0; i < grammar->order.count; i++) {
        in.keeps_atoms = is_shallow || in.rules[order[i]].is_phrase;
        count_uses(&in, in.rules[order[i]].body, in.rules[order[i]].component, 1);
    }
    for (uint32_t block = 0; block < grammar->blocks.count; block++)
        in.usages[grammar->blocks.items[block]].copies = 2;
    const gm_dfa **dfas = GM_NEW(context, const gm_dfa *, grammar->rules.count);
    for (uint32_t i = 0; i < grammar->order.count; i++) {
        usage *use = &in.usages[order[i]];
        in.keeps_atoms = is_shallow || in.rules[order[i]].is_phrase;
        if (use->copies <= (use->recurs ? 0 : 1))
            continue;
        grammar->clashes->culprit = in.rules[order[i]].origin;
        dfas[order[i]] = use->dfa = determinize(&in, order[i]);
    }
    return dfas;
}

const gm_dfa **gm_rules_inline(gm_rules *grammar, gm_follows **follows) {
    gm_context *context = grammar->context;
    const gm_dfa **parts = gm_rule_dfas(grammar, false);
    const gm_dfa **dfas = GM_NEW(context, const gm_dfa *, grammar->blocks.count);
    const gm_grouping *alphabet = NULL;
    if (grammar->is_large) {
        *follows = gm_find_follows(grammar, parts);
        const bool reads_whole_gap = grammar->gap != GM_ABSENT && (*follows)->gap == parts[grammar->gap];
        alphabet = gm_narrow_alphabet(context, parts, grammar->rules.count);
        (*follows)->gap = reads_whole_gap ? parts[grammar->gap] : (*follows)->gap;
    }
    for (uint32_t block = 0; block < grammar->blocks.count; block++) {
        const gm_production *rule = gm_block_rule(grammar, block);
        grammar->clashes->culprit = rule->origin;
        dfas[block] =
            gm_end_terminals(grammar, rule->is_phrase ? gm_spell_atoms(grammar, parts, *follows, block)
                                                      : parts[grammar->blocks.items[block]]);
    }
    if (grammar->is_large)
        gm_call_interiors(grammar, dfas, *follows, alphabet);
    for (uint32_t block = 0; alphabet && block < grammar->blocks.count; block++)
        dfas[block] = gm_widen_alphabet(context, alphabet, dfas[block]);
    return dfas;
}
