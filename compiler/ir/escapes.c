/* Moves the characters that JSON escapes out of a DFA's alphabet, and spells them later. */
#include "ir/escapes.h"

#include "automata/nfa.h"

/* Plus c: the escape of c. The gap keeps these from joining an edge of real characters. */
enum { FIRST_ESCAPE = GM_FIRST_SURROGATE + 1, LAST_ESCAPED = '\\' };

const gm_dfa *gm_mark_escapes(gm_context *context, const gm_dfa *plain) {
    gm_dfa_builder builder = {.context = context};
    for (uint32_t state = 0; state < plain->state_count; state++) {
        gm_dfa_add_state(&builder, plain->labels[state]);
        for (uint32_t i = plain->first_edge[state]; i < plain->first_edge[state + 1]; i++) {
            gm_dfa_edge edge = plain->edges[i];
            for (; edge.low <= edge.high && edge.low <= LAST_ESCAPED; edge.low++) {
                const bool is_escaped = edge.low < ' ' || edge.low == '"' || edge.low == '\\';
                const uint32_t symbol = edge.low + (is_escaped ? FIRST_ESCAPE : 0);
                gm_dfa_add_edge(&builder, state, symbol, symbol, edge.target);
            }
            if (edge.low <= edge.high)
                gm_dfa_add_edge(&builder, state, edge.low, edge.high, edge.target);
        }
    }
    return plain->state_count ? gm_dfa_finish(&builder) : plain;
}

static bool is_escape(gm_dfa_edge edge) {
    return edge.low >= FIRST_ESCAPE && edge.low <= FIRST_ESCAPE + LAST_ESCAPED;
}

static void add_escapes(gm_nfa *nfa, uint32_t source, gm_dfa_edge edge) {
    for (uint32_t symbol = edge.low; symbol <= edge.high; symbol++) {
        const char character = (char)(symbol - FIRST_ESCAPE);
        const gm_text escape = gm_spell_text(nfa->context, (gm_text){&character, 1});
        for (uint32_t i = 0, at = source; i < escape.length; i++) {
            const uint32_t next = i + 1 < escape.length ? gm_nfa_add_state(nfa) : edge.target;
            gm_nfa_add_edge(nfa, at, (uint8_t)escape.bytes[i], (uint8_t)escape.bytes[i], next);
            at = next;
        }
    }
}

const gm_dfa *gm_spell_escapes(gm_context *context, const gm_dfa *marked) {
    bool any = false;
    for (uint32_t i = 0; marked->state_count && !any && i < marked->first_edge[marked->state_count]; i++)
        any = is_escape(marked->edges[i]);
    if (!any)
        return marked;
    gm_nfa nfa = {.context = context, .state_count = marked->state_count + 1};
    for (uint32_t state = 0; state < marked->state_count; state++) {
        if (marked->labels[state])
            gm_nfa_add_epsilon(&nfa, state, marked->state_count);
        for (uint32_t i = marked->first_edge[state]; i < marked->first_edge[state + 1]; i++) {
            const gm_dfa_edge edge = marked->edges[i];
            if (is_escape(edge))
                add_escapes(&nfa, state, edge);
            else
                gm_nfa_add_edge(&nfa, state, edge.low, edge.high, edge.target);
        }
    }
    return gm_nfa_determinize(&nfa, 0, marked->state_count);
}
