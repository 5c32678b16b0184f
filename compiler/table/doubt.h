/* How a survey files the tokens whose fate depends on the position, and what its two halves share. */
#ifndef GM_DOUBT_H
#define GM_DOUBT_H

#include "table/probe.h"
#include "table/survey.h"

static inline const gm_trie_node *node_at(const gm_survey *survey, uint32_t number) {
    return &survey->analysis->index->nodes[number];
}

static inline uint32_t own_end(const gm_survey *survey, const gm_trie_node *node) {
    return gm_trie_own_end(survey->analysis->index, node);
}

static inline const gm_state *state_at(const gm_survey *survey, uint32_t state) {
    return &survey->analysis->automaton.states[state];
}

static inline void note_costs(gm_survey *survey, const gm_probe *at, uint32_t cost, uint32_t height) {
    const uint32_t growth = gm_add_costs(at->stacked, cost);
    survey->growth = growth > survey->growth ? growth : survey->growth;
    survey->height = height > survey->height ? height : survey->height;
}

/* The least value of the counter that stands for all above it, if `byte` then resets it. */
uint32_t gm_horizon_of_byte(const gm_survey *survey, uint32_t state, uint32_t byte);
/* Files a node's own tokens as unsure. `anchor` is the last point that a guard may start from, if any. */
void gm_doubt_own(gm_survey *survey, const gm_trie_node *node, uint32_t depth, const gm_probe *anchor);
/* Files as unsure every token from this node down that the outlook can't rule out. */
void gm_doubt(gm_survey *survey, uint32_t number, uint32_t depth, gm_outlook outlook, const gm_probe *anchor);

#endif
