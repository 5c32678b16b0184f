/* A large grammar is built in two steps. Its atoms are the rules that are plain text, such as a terminal's.
 * Its phrases are the rest, and their DFAs read each atom as one symbol. Those are many times smaller, and
 * only a block's own is then spelled out in characters. */
#include "automata/nfa.h"
#include "ir/pushdown/network.h"

enum { FEWEST_RULES = 8 };

static bool is_mark(const gm_element *element) {
    return element->kind == GM_ELEMENT_CLASS && element->class.count == 1 &&
           gm_range_low(element->class.items[0]) >= GM_TERMINAL_END;
}

static bool is_terminal(const gm_element *element) {
    return element->kind == GM_ELEMENT_SEQUENCE && element->parts.count == 2 &&
           is_mark(element->parts.items[1]);
}

/* Any number of terminals that no rule names. */
static bool is_gap(const gm_element *body) {
    return body->kind == GM_ELEMENT_REPEAT && body->min == 0 && body->max == UINT32_MAX &&
           is_terminal(body->parts.items[0]);
}

/* Makes each terminal that follows the gap a rule of its own. */
static void hoist_terminals(gm_rules *grammar, uint32_t rule, gm_element *element) {
    gm_context *context = grammar->context;
    gm_spend(context, 1);
    gm_element **parts = element->parts.items;
    if (element->kind == GM_ELEMENT_SEQUENCE && element->parts.count == 2 &&
        parts[0]->kind == GM_ELEMENT_REFERENCE && parts[0]->rule == grammar->gap && is_terminal(parts[1])) {
        gm_element *reference = GM_NEW(context, gm_element, 1);
        *reference = (gm_element){.kind = GM_ELEMENT_REFERENCE, .rule = grammar->rules.count, .solid = true};
        GM_PUSH(context, grammar->rules,
                (gm_production){.origin = grammar->rules.items[rule].origin, .body = parts[1]});
        parts[1] = reference;
    }
    for (uint32_t i = 0; i < element->parts.count; i++)
        hoist_terminals(grammar, rule, parts[i]);
}

bool gm_rules_find_atoms(gm_rules *grammar) {
    if (grammar->cuts.count == 0 || (grammar->order.count < FEWEST_RULES && !grammar->clashes->is_large))
        return false;
    uint32_t gaps = 0, gap = 0;
    for (uint32_t i = 0; i < grammar->order.count; i++)
        if (is_gap(grammar->rules.items[grammar->order.items[i]].body)) {
            gap = grammar->order.items[i];
            gaps++;
        }
    if (gaps != 1 && grammar->has_terminals && !grammar->marks_words)
        return false;
    grammar->gap = gaps == 1 ? gap : GM_ABSENT;
    for (uint32_t i = 0; gaps == 1 && i < grammar->order.count; i++)
        hoist_terminals(grammar, grammar->order.items[i], grammar->rules.items[grammar->order.items[i]].body);
    grammar->is_large = true;
    gm_rules_order(grammar);
    gm_rules_mark_phrases(grammar);
    return true;
}

static bool holds_phrase(const gm_rules *grammar, const gm_element *element) {
    gm_spend(grammar->context, 1);
    if (element->kind == GM_ELEMENT_REFERENCE)
        return element->rule == grammar->gap || grammar->rules.items[element->rule].is_phrase;
    bool any = element->kind == GM_ELEMENT_CALL;
    for (uint32_t i = 0; i < element->parts.count && !any; i++)
        any = holds_phrase(grammar, element->parts.items[i]);
    return any;
}

void gm_rules_mark_phrases(gm_rules *grammar) {
    gm_production *rules = grammar->rules.items;
    const uint32_t *order = grammar->order.items;
    for (uint32_t first = 0, end = 0; first < grammar->order.count; first = end) {
        bool any = false;
        for (; end < grammar->order.count && rules[order[end]].component == rules[order[first]].component;
             end++)
            any |= rules[order[end]].kind == GM_BLOCK_OPEN || holds_phrase(grammar, rules[order[end]].body);
        for (uint32_t i = first; i < end; i++)
            rules[order[i]].is_phrase = any && grammar->is_large;
    }
}

typedef struct speller {
    const gm_rules *grammar;
    const gm_dfa *const *parts;
    const gm_follow *follow; /* NULL unless the block is open */
    const gm_dfa *dfa;
    gm_nfa nfa;
    gm_interner copies;
    GM_VECTOR(uint32_t) entries; /* of each copy */
} speller;

static bool takes_names(const gm_byte_set *bytes) {
    gm_byte_set letters = {{0}};
    gm_add_bytes(&letters, 'a', 'z');
    letters = gm_select_bytes(letters, bytes, false);
    return gm_count_bytes(&letters) == 0;
}

/* Whether another block may read a name from here on. A keyword must then not run on into the next word, as
   it wouldn't if both were in one block. */
static bool meets_names(const speller *s, uint32_t state) {
    const gm_dfa *dfa = s->dfa;
    if (s->follow && dfa->labels[state] && takes_names(&s->follow->bytes))
        return true;
    for (uint32_t i = dfa->first_edge[state]; s->grammar->is_large && i < dfa->first_edge[state + 1]; i++)
        for (uint32_t symbol = gm_most(dfa->edges[i].low, GM_FIRST_CALL); symbol <= dfa->edges[i].high;
             symbol++) {
            if (gm_block_rule(s->grammar, symbol - GM_FIRST_CALL)->kind > GM_BLOCK_OPEN)
                continue;
            const gm_byte_set first = gm_first_bytes(s->grammar, s->parts, symbol - GM_FIRST_CALL);
            if (takes_names(&first))
                return true;
        }
    return false;
}

static bool is_word(const gm_dfa *atom) {
    for (uint32_t state = 0; state < atom->state_count; state++)
        if (gm_dfa_next(atom, state, GM_WORD_END) != GM_NO_STATE)
            return true;
    return false;
}

/* Whether a word is the only closer. */
static bool ends_with_word(const speller *s, uint32_t block) {
    const gm_dfa *dfa = s->parts[s->grammar->blocks.items[block]];
    for (uint32_t i = 0; dfa->state_count && i < dfa->first_edge[dfa->state_count]; i++) {
        const gm_dfa_edge edge = dfa->edges[i];
        gm_spend(s->nfa.context, 1);
        if (dfa->labels[edge.target] &&
            (edge.low != edge.high || edge.low < GM_FIRST_ATOM || edge.low >= GM_FIRST_EXIT ||
             !is_word(s->parts[edge.low - GM_FIRST_ATOM])))
            return false;
    }
    return true;
}

static uint32_t after_break(speller *s, uint32_t target) {
    const uint32_t state = gm_nfa_add_state(&s->nfa);
    gm_nfa_add_edge(&s->nfa, state, GM_WORD_BREAK, GM_WORD_BREAK, target);
    return state;
}

/* Edges on one atom to one state share its copy. */
static void add_atom(speller *s, uint32_t from, uint32_t rule, uint32_t to, bool breaks_words) {
    const uint32_t key[] = {rule, to, breaks_words && is_word(s->parts[rule])};
    const uint32_t copy = gm_intern(s->nfa.context, &s->copies, key, sizeof key, NULL);
    if (copy == s->entries.count) {
        GM_PUSH(s->nfa.context, s->entries, gm_nfa_add_state(&s->nfa));
        gm_nfa_add_dfa(&s->nfa, s->entries.items[copy], s->parts[rule], key[2] ? after_break(s, to) : to);
    }
    gm_nfa_add_epsilon(&s->nfa, from, s->entries.items[copy]);
}

/* Where the same word may be a name in the caller, as `else` may, it must not run on either. */
static void add_call(speller *s, uint32_t from, uint32_t block, uint32_t to) {
    const gm_block_kind kind = gm_block_rule(s->grammar, block)->kind;
    const bool breaks = s->grammar->gap != GM_ABSENT && s->grammar->is_large && kind != GM_BLOCK_OPEN &&
                        (kind == GM_BLOCK_DANGLING || s->grammar->reserves_keywords) &&
                        ends_with_word(s, block);
    gm_nfa_add_edge(&s->nfa, from, GM_FIRST_CALL + block, GM_FIRST_CALL + block,
                    breaks ? after_break(s, to) : to);
}

static void add_edge(speller *s, uint32_t from, gm_dfa_edge edge, bool breaks_words) {
    if (edge.low < GM_FIRST_ATOM || (edge.low >= GM_FIRST_EXIT && edge.low < GM_FIRST_CALL)) {
        gm_nfa_add_edge(&s->nfa, from, edge.low, edge.high, edge.target);
        return;
    }
    for (uint32_t symbol = edge.low; symbol <= edge.high; symbol++) {
        if (symbol >= GM_FIRST_CALL)
            add_call(s, from, symbol - GM_FIRST_CALL, edge.target);
        else
            add_atom(s, from, symbol - GM_FIRST_ATOM, edge.target, breaks_words);
    }
}

/* Returns the state from which ignored text and then an exit lead to `accept`. */
static uint32_t add_exits(speller *s, const gm_dfa *gap, uint32_t accept) {
    const uint32_t before = gm_nfa_add_state(&s->nfa), after = gm_nfa_add_state(&s->nfa);
    if (gap)
        gm_nfa_add_dfa(&s->nfa, before, gap, after);
    gm_nfa_add_epsilon(&s->nfa, before, after);
    for (uint32_t byte = 0; byte <= 256; byte++)
        if (byte == 256 || gm_has_byte(&s->follow->exits, byte))
            gm_nfa_add_edge(&s->nfa, after, GM_FIRST_EXIT + byte, GM_FIRST_EXIT + byte, accept);
    return before;
}

const gm_dfa *gm_spell_atoms(const gm_rules *grammar, const gm_dfa *const *parts, const gm_follows *follows,
                             uint32_t block) {
    const gm_dfa *dfa = parts[grammar->blocks.items[block]];
    const uint32_t accept = dfa->state_count;
    if (dfa->state_count == 0)
        return dfa;
    speller s = {.grammar = grammar,
                 .parts = parts,
                 .follow =
                     gm_block_rule(grammar, block)->kind == GM_BLOCK_OPEN ? &follows->of_block[block] : NULL,
                 .dfa = dfa,
                 .nfa = {.context = grammar->context, .state_count = accept + 1}};
    const uint32_t end = s.follow ? add_exits(&s, follows->gap, accept) : accept;
    bool *breaks_words = GM_NEW(grammar->context, bool, dfa->state_count);
    for (uint32_t state = 0; grammar->gap != GM_ABSENT && state < dfa->state_count; state++) {
        const uint32_t after_gap = gm_dfa_next(dfa, state, GM_FIRST_ATOM + grammar->gap);
        if (after_gap != GM_NO_STATE)
            breaks_words[after_gap] |= meets_names(&s, state);
    }
    for (uint32_t state = 0; state < dfa->state_count; state++) {
        if (dfa->labels[state])
            gm_nfa_add_epsilon(&s.nfa, state, end);
        for (uint32_t i = dfa->first_edge[state]; i < dfa->first_edge[state + 1]; i++)
            add_edge(&s, state, dfa->edges[i], breaks_words[state]);
    }
    return gm_nfa_determinize(&s.nfa, 0, accept);
}
