/* Nondeterministic automata over ranges of symbols, and their subset construction. */
#ifndef GM_NFA_H
#define GM_NFA_H

#include "automata/builder.h"

/* Start from {.context = context}. */
typedef struct gm_nfa {
    gm_context *context;
    uint32_t state_count;
    GM_VECTOR(gm_dfa_arc) arcs;
    GM_VECTOR(gm_dfa_arc) epsilons;
    /* Unless these are 0, an edge to a state from `first_weak` on is not taken together with one to a state
       from `first_strong` up to there. */
    uint32_t first_strong, first_weak;
} gm_nfa;

uint32_t gm_nfa_add_state(gm_nfa *nfa);
/* `high` is below UINT32_MAX. For text, the caller leaves out the surrogates. */
void gm_nfa_add_edge(gm_nfa *nfa, uint32_t source, uint32_t low, uint32_t high, uint32_t target);
void gm_nfa_add_epsilon(gm_nfa *nfa, uint32_t source, uint32_t target);
/* Joins `source` to `target` by a copy of the DFA. */
void gm_nfa_add_dfa(gm_nfa *nfa, uint32_t source, const gm_dfa *dfa, uint32_t target);
/* The minimal DFA of the paths from `start` to `accept`. */
const gm_dfa *gm_nfa_determinize(const gm_nfa *nfa, uint32_t start, uint32_t accept);

#endif
