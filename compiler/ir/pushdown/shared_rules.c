/* Calls a large rule, such as a language's `expression`, where inlining would copy it many times.
 *
 * Each rule first gets a DFA of its own in which every other rule is one symbol. Edges on a rule to one state
 * would share a copy, so these DFAs show both a rule's size and its copies. Then the rule that saves the most
 * is chosen, for as long as one saves enough. */
#include "automata/builder.h"
#include "ir/pushdown/network.h"

/* In states. Each call takes a level of max_depth and makes some tokens dearer, so a small grammar has none.
 */
enum { LEAST_GRAMMAR = 3000, LEAST_RULE = 64, LEAST_SAVING = 1500, MOST_UNRESERVED = 1500 };
enum { WORK_WITHOUT_CALLS = 12000000 };
enum { MOST_LEVELS = 3, MOST_ROUNDS = 48 };

typedef struct candidate {
    GM_VECTOR(uint64_t) uses; /* rule << 32 | the state after it */
    uint32_t size, copies;    /* given which other rules are called */
    uint32_t above, below;    /* the most such calls on a way to it, and on a way from it */
    uint32_t block;           /* or 0 */
    bool may_be_called, is_called;
    bool may_be_empty;
    bool is_closed; /* no text of it is the start of another */
    bool dangles;
} candidate;

typedef struct chooser {
    gm_rules *grammar;
    const gm_dfa **dfas;
    candidate *rules;
} chooser;

static bool is_rule(uint32_t symbol) {
    return symbol >= GM_FIRST_ATOM && symbol < GM_FIRST_EXIT;
}

static bool may_be_empty(const chooser *c, const gm_dfa *dfa) {
    gm_interner states = {0};
    gm_intern(c->grammar->context, &states, &(uint32_t){0}, sizeof(uint32_t), NULL);
    for (uint32_t next = 0; next < states.entries.count; next++) {
        const uint32_t state = *(const uint32_t *)states.entries.items[next].key;
        if (dfa->labels[state])
            return true;
        for (const gm_dfa_edge *edge = dfa->edges + dfa->first_edge[state];
             edge < dfa->edges + dfa->first_edge[state + 1]; edge++)
            for (uint32_t symbol = edge->low; is_rule(symbol) && symbol <= edge->high; symbol++)
                if (c->rules[symbol - GM_FIRST_ATOM].may_be_empty)
                    gm_intern(c->grammar->context, &states, &edge->target, sizeof edge->target, NULL);
    }
    return false;
}

static void measure_edge(const chooser *c, candidate *rule, const gm_dfa *dfa, uint32_t state,
                         gm_dfa_edge edge) {
    const bool is_last = dfa->labels[edge.target],
               is_alone = dfa->first_edge[state + 1] - dfa->first_edge[state] == 1;
    rule->is_closed &= !dfa->labels[state];
    if (edge.low >= GM_FIRST_EXIT && edge.low < GM_FIRST_CALL)
        rule->is_closed &= is_alone && edge.low != GM_WORD_END;
    for (uint32_t symbol = edge.low; symbol >= GM_FIRST_CALL && symbol <= edge.high; symbol++)
        rule->dangles |= gm_block_rule(c->grammar, symbol - GM_FIRST_CALL)->kind == GM_BLOCK_DANGLING;
    for (uint32_t symbol = edge.low; is_rule(symbol) && symbol <= edge.high; symbol++) {
        const candidate *part = &c->rules[symbol - GM_FIRST_ATOM];
        rule->is_closed &= !is_last || part->is_closed;
        rule->dangles |= part->dangles;
        GM_PUSH(c->grammar->context, rule->uses, (uint64_t)(symbol - GM_FIRST_ATOM) << 32 | edge.target);
    }
}

static void measure(const chooser *c, uint32_t number) {
    const gm_dfa *dfa = c->dfas[number];
    candidate *rule = &c->rules[number];
    rule->is_closed = true;
    rule->may_be_empty = dfa->state_count && may_be_empty(c, dfa);
    for (uint32_t state = 0; state < dfa->state_count; state++)
        for (uint32_t i = dfa->first_edge[state]; i < dfa->first_edge[state + 1]; i++)
            measure_edge(c, rule, dfa, state, dfa->edges[i]);
    rule->uses.count = gm_sort_unique(c->grammar->context, rule->uses.items, rule->uses.count);
}

static bool is_terminal(const chooser *c, uint32_t rule) {
    const candidate *own = &c->rules[rule];
    for (uint32_t i = 0; i < own->uses.count; i++)
        if (c->grammar->rules.items[own->uses.items[i] >> 32].is_phrase)
            return false;
    return c->grammar->gap != GM_ABSENT;
}

/* A dangling closer must find its rider still in the frame, so that rule can't return first. A terminal must
   stay beside those that a lexer compares it with. */
static bool may_be_called(const chooser *c, const gm_clashes *clashes, uint32_t number) {
    const candidate *rule = &c->rules[number];
    const gm_named_rule *origin = c->grammar->rules.items[number].origin;
    return !rule->may_be_empty && !rule->dangles && !is_terminal(c, number) &&
           gm_intern_find(&clashes->inlined, (const void *)&origin, sizeof(void *)) == GM_ABSENT;
}

/* Sets every rule's size, copies and levels. Returns the size of all blocks. */
static uint64_t weigh(const chooser *c) {
    const gm_rules *grammar = c->grammar;
    for (uint32_t i = 0; i < grammar->order.count; i++) {
        const uint32_t number = grammar->order.items[i];
        candidate *rule = &c->rules[number];
        /* It shares its first and last states with its neighbours. */
        uint64_t size = c->dfas[number] && !gm_is_request(grammar, number)
                            ? gm_most(c->dfas[number]->state_count, 2) - 2
                            : 0;
        rule->copies = rule->above = rule->below = 0;
        gm_spend(grammar->context, 2 + rule->uses.count);
        for (uint32_t j = 0; j < rule->uses.count; j++) {
            const candidate *part = &c->rules[rule->uses.items[j] >> 32];
            size += part->is_called ? 1 : part->size;
            rule->below = gm_most(rule->below, part->below + part->is_called);
        }
        rule->size = number == grammar->gap ? 0 : gm_capped_size(size);
    }
    uint64_t total = 0;
    for (uint32_t block = 0; block < grammar->blocks.count; block++) {
        c->rules[grammar->blocks.items[block]].copies = 1;
        total += c->rules[grammar->blocks.items[block]].size;
    }
    for (uint32_t i = grammar->order.count; i-- > 0;) {
        const candidate *rule = &c->rules[grammar->order.items[i]];
        for (uint32_t j = 0; j < rule->uses.count; j++) {
            candidate *part = &c->rules[rule->uses.items[j] >> 32];
            part->copies = gm_capped_size((uint64_t)part->copies + (rule->is_called ? 1 : rule->copies));
            part->above = gm_most(part->above, rule->above + rule->is_called);
        }
    }
    return total;
}

/* What calling the rule saves, or 0 if that is too little. */
static uint64_t saving_of(const chooser *c, const candidate *rule) {
    const uint64_t saving = (uint64_t)rule->size * (gm_most(rule->copies, 1) - 1);
    return rule->size >= LEAST_RULE &&
                   saving >= (c->grammar->clashes->calls_few ? 4 : 1) * (uint64_t)LEAST_SAVING
               ? saving
               : 0;
}

/* Gives up a call that later choices have made needless, or else chooses one. False if there is neither. */
static bool choose(const chooser *c) {
    candidate *best = NULL;
    for (uint32_t i = 0; i < c->grammar->order.count; i++) {
        candidate *rule = &c->rules[c->grammar->order.items[i]];
        if (rule->is_called && saving_of(c, rule) == 0) {
            rule->is_called = false;
            return true;
        }
        if (rule->may_be_called && !rule->is_called && rule->above + rule->below < MOST_LEVELS &&
            saving_of(c, rule) > (best ? saving_of(c, best) : 0))
            best = rule;
    }
    if (best)
        best->is_called = true;
    return best != NULL;
}

static void add_block(chooser *c, uint32_t rule) {
    gm_rules *grammar = c->grammar;
    gm_element *body = GM_NEW(grammar->context, gm_element, 1);
    *body = (gm_element){.kind = GM_ELEMENT_REFERENCE, .rule = rule};
    c->rules[rule].block = grammar->blocks.count;
    GM_PUSH(grammar->context, grammar->blocks, grammar->rules.count);
    GM_PUSH(grammar->context, grammar->rules,
            (gm_production){.origin = grammar->rules.items[rule].origin,
                            .body = body,
                            .kind = c->rules[rule].is_closed ? GM_BLOCK_SHARED : GM_BLOCK_OPEN});
}

static void make_calls(const chooser *c, uint32_t component, gm_element *element) {
    gm_spend(c->grammar->context, 1);
    if (element->kind == GM_ELEMENT_REFERENCE && c->rules[element->rule].block &&
        c->grammar->rules.items[element->rule].component != component)
        *element =
            (gm_element){.kind = GM_ELEMENT_CALL, .block = c->rules[element->rule].block, .nested = true};
    for (uint32_t i = 0; i < element->parts.count; i++)
        make_calls(c, component, element->parts.items[i]);
}

void gm_rules_call_shared(gm_rules *grammar, gm_clashes *clashes) {
    if (grammar->has_latches || grammar->has_values_in_rules || !gm_rules_find_atoms(grammar))
        return;
    grammar->may_shrink = true;
    chooser c = {grammar, gm_rule_dfas(grammar, true),
                 GM_NEW(grammar->context, candidate, grammar->rules.count)};
    const uint32_t *order = grammar->order.items;
    for (uint32_t i = 0; i < grammar->order.count; i++)
        if (c.dfas[order[i]]) {
            measure(&c, order[i]);
            c.rules[order[i]].may_be_called = may_be_called(&c, clashes, order[i]);
        }
    /* Where there are no terminals, the estimate is often many times too high, so inlining gets a try. */
    const uint64_t size = weigh(&c) * (1 + grammar->has_dangling);
    grammar->is_large = clashes->is_large |=
        size >= (grammar->gap == GM_ABSENT ? 30 : 1) * (uint64_t)LEAST_GRAMMAR;
    if (!grammar->is_large && size >= LEAST_GRAMMAR)
        gm_limit_attempt(grammar->context, clashes, WORK_WITHOUT_CALLS);
    for (uint32_t round = 0; grammar->is_large && round < MOST_ROUNDS && choose(&c); round++)
        weigh(&c);
    if (grammar->is_large && grammar->gap != GM_ABSENT && !grammar->reserves_keywords &&
        weigh(&c) > MOST_UNRESERVED) {
        gm_reserve_keywords(clashes);
        gm_fail(grammar->context, GM_ERROR_UNSUPPORTED, NULL, "the grammar is large");
    }
    for (uint32_t i = 0; i < grammar->order.count; i++)
        if (c.rules[order[i]].is_called)
            add_block(&c, order[i]);
    for (uint32_t i = 0; grammar->is_large && i < GM_MOST_INTERIORS; i++) {
        gm_element *nothing = GM_NEW(grammar->context, gm_element, 1);
        nothing->kind = GM_ELEMENT_CHOICE;
        GM_PUSH(grammar->context, grammar->blocks, grammar->rules.count);
        GM_PUSH(grammar->context, grammar->rules,
                (gm_production){
                    .origin = gm_block_rule(grammar, 0)->origin, .body = nothing, .kind = GM_BLOCK_OPEN});
    }
    for (uint32_t i = 0; i < grammar->order.count; i++)
        make_calls(&c, grammar->rules.items[order[i]].component, grammar->rules.items[order[i]].body);
    gm_rules_order(grammar);
    gm_rules_mark_phrases(grammar);
}
