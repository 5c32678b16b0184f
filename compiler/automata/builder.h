/* Builds a DFA from states and edges given in any order. */
#ifndef GM_DFA_BUILDER_H
#define GM_DFA_BUILDER_H

#include "automata/dfa.h"

typedef struct gm_dfa_arc {
    uint32_t source;
    gm_dfa_edge edge;
} gm_dfa_arc;

/* Start from {.context = context}. The first state added is the start. */
typedef struct gm_dfa_builder {
    gm_context *context;
    GM_VECTOR(uint32_t) labels; /* one a state; may be changed until the end */
    GM_VECTOR(gm_dfa_arc) arcs;
} gm_dfa_builder;

uint32_t gm_dfa_add_state(gm_dfa_builder *builder, uint32_t label);
/* A state's edges must be disjoint. Both states must exist by the end. */
void gm_dfa_add_edge(gm_dfa_builder *builder, uint32_t source, uint32_t low, uint32_t high, uint32_t target);
/* Drops useless states, joins neighbouring edges and numbers the states breadth first, so that equal
   minimal DFAs have equal arrays. */
const gm_dfa *gm_dfa_finish(gm_dfa_builder *builder);

/* Groups arcs by source, in a stable order: state s has edges[first[s]] up to edges[first[s + 1]]. */
gm_dfa_edge *gm_group_arcs(gm_context *context, const gm_dfa_arc *arcs, uint32_t arc_count,
                           uint32_t state_count, uint32_t **first);

/* The edges that lead to state s are into[first[s]] up to into[first[s + 1]], as indices in order. */
typedef struct gm_reversal {
    const uint32_t *first, *into;
    const uint32_t *sources; /* of each edge */
} gm_reversal;
gm_reversal gm_dfa_reverse(gm_context *context, const gm_dfa *dfa);

/* Sorts in place, drops repeats and returns how many are left. Quick on short or nearly sorted input. */
uint32_t gm_sort_unique(gm_context *context, uint64_t *keys, uint32_t count);
/* How many of the sorted keys are below `key`. */
uint32_t gm_lower_bound(const uint64_t *keys, uint32_t count, uint64_t key);

#endif
