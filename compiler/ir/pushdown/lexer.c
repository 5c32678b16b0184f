/* Takes the marks of terminals' ends out of a block's DFA, and does with them what a lexer would.
 *
 * A state of the marked DFA holds all the terminals that began at the last mark and are still possible
 * there. Where a character makes a longer one complete, none may end before that character. After a keyword
 * it is enough that a longer one goes on, or a comment would also be read as a division and more code. */
#include "automata/nfa.h"
#include "ir/pushdown/network.h"

static const gm_dfa_edge *end_of_edges(const gm_dfa *dfa, uint32_t state) {
    return dfa->edges + dfa->first_edge[state + 1];
}

static bool ends_keyword(const gm_dfa *dfa, uint32_t state) {
    return gm_dfa_next(dfa, state, GM_KEYWORD_END) != GM_NO_STATE ||
           gm_dfa_next(dfa, state, GM_WORD_END) != GM_NO_STATE;
}

/* Whether the edge has the right of way over the start of another terminal. */
static bool lengthens(const gm_rules *grammar, const gm_dfa *dfa, uint32_t state, const gm_dfa_edge *edge) {
    if (edge->low < GM_FIRST_TOKEN && ends_keyword(dfa, state))
        return true;
    if (grammar->reserves_keywords && gm_is_word_character(edge->low))
        return true;
    for (uint32_t mark = GM_TERMINAL_END; edge->low < GM_FIRST_TOKEN && mark <= GM_LAZY_END; mark += 2)
        if (gm_dfa_next(dfa, edge->target, mark) != GM_NO_STATE)
            return true;
    return false;
}

static bool takes_every_word_character(const gm_rules *grammar, const gm_dfa *dfa, uint32_t state) {
    uint32_t missing = 0;
    for (uint32_t code = 0; code < 0x80; code++)
        missing += gm_is_word_character(code);
    for (const gm_dfa_edge *edge = dfa->edges + dfa->first_edge[state];
         edge < end_of_edges(dfa, state) && edge->low < 0x80; edge++)
        for (uint32_t code = lengthens(grammar, dfa, state, edge) ? edge->low : 0x80;
             code <= gm_least(edge->high, 0x7F); code++)
            missing -= gm_is_word_character(code);
    return missing == 0;
}

/* Gives `state` what is left of an edge that starts the next terminal. */
static void add_start(const gm_rules *grammar, gm_nfa *nfa, const gm_dfa *dfa, uint32_t state,
                      gm_dfa_edge next) {
    for (const gm_dfa_edge *own = dfa->edges + dfa->first_edge[state];
         own < end_of_edges(dfa, state) && own->low <= next.high; own++) {
        gm_spend(nfa->context, 1);
        if (own->high < next.low || !lengthens(grammar, dfa, state, own))
            continue;
        if (own->low > next.low)
            gm_nfa_add_edge(nfa, state, next.low, own->low - 1, next.target);
        next.low = own->high + 1;
    }
    if (next.low <= next.high)
        gm_nfa_add_edge(nfa, state, next.low, next.high, next.target);
}

static void add_starts(gm_nfa *nfa, const gm_dfa *dfa, uint32_t state, gm_dfa_edge mark,
                       const gm_rules *grammar) {
    const bool needs_gap = mark.low == GM_WORD_END && grammar->reserves_keywords;
    if (dfa->labels[mark.target])
        gm_nfa_add_epsilon(nfa, state, dfa->state_count);
    for (uint32_t i = dfa->first_edge[mark.target]; i < dfa->first_edge[mark.target + 1]; i++) {
        gm_dfa_edge edge = dfa->edges[i];
        if (edge.low >= GM_FIRST_CALL && (needs_gap || takes_every_word_character(grammar, dfa, state))) {
            edge.low += grammar->blocks.count;
            edge.high += grammar->blocks.count;
        }
        for (; needs_gap && edge.low <= gm_least(edge.high, 'z'); edge.low++)
            if (!gm_is_word_character(edge.low))
                add_start(grammar, nfa, dfa, state, (gm_dfa_edge){edge.low, edge.low, edge.target});
        if (edge.low <= edge.high)
            add_start(grammar, nfa, dfa, state, edge);
    }
}

static void add_state(gm_nfa *nfa, const gm_dfa *dfa, uint32_t state, const gm_rules *grammar) {
    const uint32_t after_lazy = gm_dfa_next(dfa, state, GM_LAZY_END);
    if (after_lazy != GM_NO_STATE) {
        gm_nfa_add_epsilon(nfa, state, after_lazy);
        return;
    }
    if (dfa->labels[state])
        gm_nfa_add_epsilon(nfa, state, dfa->state_count);
    const bool is_reserved = grammar->reserves_keywords && ends_keyword(dfa, state);
    for (const gm_dfa_edge *edge = dfa->edges + dfa->first_edge[state]; edge < end_of_edges(dfa, state);
         edge++) {
        if (edge->low < GM_TERMINAL_END || edge->low > GM_LAZY_END)
            gm_nfa_add_edge(nfa, state, edge->low, edge->high, edge->target);
        else if (edge->low != GM_TERMINAL_END || !is_reserved)
            add_starts(nfa, dfa, state, *edge, grammar);
    }
}

const gm_dfa *gm_end_terminals(const gm_rules *grammar, const gm_dfa *dfa) {
    if (!grammar->has_terminals || dfa->state_count == 0)
        return dfa;
    gm_nfa nfa = {.context = grammar->context, .state_count = dfa->state_count + 1};
    for (uint32_t state = 0; state < dfa->state_count; state++)
        add_state(&nfa, dfa, state, grammar);
    return gm_nfa_determinize(&nfa, 0, dfa->state_count);
}
