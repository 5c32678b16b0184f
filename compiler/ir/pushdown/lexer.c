/* Takes the marks of terminals' ends out of a block's DFA, and does with them what a lexer would.
 *
 * A state of the marked DFA holds all the terminals that began at the last mark and are still possible
 * there. Where a character makes a longer one complete, none may end before that character. */
#include "automata/nfa.h"
#include "ir/pushdown/network.h"

static const gm_dfa_edge *end_of_edges(const gm_dfa *dfa, uint32_t state) {
    return dfa->edges + dfa->first_edge[state + 1];
}

static bool lengthens(const gm_dfa *dfa, const gm_dfa_edge *edge) {
    for (uint32_t mark = GM_TERMINAL_END; edge->low < GM_FIRST_TOKEN && mark <= GM_LAZY_END; mark += 2)
        if (gm_dfa_next(dfa, edge->target, mark) != GM_NO_STATE)
            return true;
    return false;
}

static bool takes_every_word_character(const gm_dfa *dfa, uint32_t state) {
    uint32_t missing = 0;
    for (uint32_t code = 0; code < 0x80; code++)
        missing += gm_is_word_character(code);
    for (const gm_dfa_edge *edge = dfa->edges + dfa->first_edge[state];
         edge < end_of_edges(dfa, state) && edge->low < 0x80; edge++)
        for (uint32_t code = lengthens(dfa, edge) ? edge->low : 0x80; code <= gm_least(edge->high, 0x7F);
             code++)
            missing -= gm_is_word_character(code);
    return missing == 0;
}

/* Gives `state` what is left of an edge that starts the next terminal. */
static void add_start(gm_nfa *nfa, const gm_dfa *dfa, uint32_t state, gm_dfa_edge next) {
    for (const gm_dfa_edge *own = dfa->edges + dfa->first_edge[state];
         own < end_of_edges(dfa, state) && own->low <= next.high; own++) {
        gm_spend(nfa->context, 1);
        if (own->high < next.low || !lengthens(dfa, own))
            continue;
        if (own->low > next.low)
            gm_nfa_add_edge(nfa, state, next.low, own->low - 1, next.target);
        next.low = own->high + 1;
    }
    if (next.low <= next.high)
        gm_nfa_add_edge(nfa, state, next.low, next.high, next.target);
}

static void add_starts(gm_nfa *nfa, const gm_dfa *dfa, uint32_t state, uint32_t after, uint32_t block_count) {
    if (dfa->labels[after])
        gm_nfa_add_epsilon(nfa, state, dfa->state_count);
    for (const gm_dfa_edge *edge = dfa->edges + dfa->first_edge[after]; edge < end_of_edges(dfa, after);
         edge++) {
        const uint32_t shift =
            edge->low >= GM_FIRST_CALL && takes_every_word_character(dfa, state) ? block_count : 0;
        add_start(nfa, dfa, state, (gm_dfa_edge){edge->low + shift, edge->high + shift, edge->target});
    }
}

static void add_state(gm_nfa *nfa, const gm_dfa *dfa, uint32_t state, const gm_rules *grammar) {
    if (dfa->labels[state])
        gm_nfa_add_epsilon(nfa, state, dfa->state_count);
    const uint32_t after_lazy = gm_dfa_next(dfa, state, GM_LAZY_END);
    if (after_lazy != GM_NO_STATE) {
        gm_nfa_add_epsilon(nfa, state, after_lazy);
        return;
    }
    const bool is_reserved =
        grammar->reserves_keywords && gm_dfa_next(dfa, state, GM_KEYWORD_END) != GM_NO_STATE;
    for (const gm_dfa_edge *edge = dfa->edges + dfa->first_edge[state]; edge < end_of_edges(dfa, state);
         edge++) {
        if (edge->low != GM_TERMINAL_END && edge->low != GM_KEYWORD_END)
            gm_nfa_add_edge(nfa, state, edge->low, edge->high, edge->target);
        else if (edge->low == GM_KEYWORD_END || !is_reserved)
            add_starts(nfa, dfa, state, edge->target, grammar->blocks.count);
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
