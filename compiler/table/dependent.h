/* How a classifier files the tokens whose fate depends on the position, and the helpers that
 * classify.c and dependent.c share. */
#ifndef GM_DEPENDENT_H
#define GM_DEPENDENT_H

#include "table/classify.h"
#include "table/probe.h"

static inline const gm_trie_node *node_at(const gm_classifier *classifier, uint32_t number) {
    return &classifier->analysis->index->nodes[number];
}

static inline uint32_t own_end(const gm_classifier *classifier, const gm_trie_node *node) {
    return gm_trie_own_end(classifier->analysis->index, node);
}

static inline const gm_state *state_at(const gm_classifier *classifier, uint32_t state) {
    return &classifier->analysis->automaton.states[state];
}

static inline void note_costs(gm_classifier *classifier, const gm_probe *at, uint32_t cost, uint32_t height) {
    const uint32_t growth = gm_add_costs(at->stacked, cost);
    classifier->growth = growth > classifier->growth ? growth : classifier->growth;
    classifier->height = height > classifier->height ? height : classifier->height;
}

static inline void note_text_height(gm_classifier *classifier, uint32_t height) {
    classifier->text_height = height > classifier->text_height ? height : classifier->text_height;
}

/* A row with more guards and checked tokens is not worth its space. */
enum { GM_HOPELESS_WALKS = 20000 };

static inline bool gm_is_hopeless(const gm_classifier *classifier) {
    return classifier->guards.count + classifier->checked.count > GM_HOPELESS_WALKS;
}

/* The least value of the counter that stands for all above it, if `byte` then resets it. */
uint32_t gm_horizon_of_byte(const gm_classifier *classifier, uint32_t state, uint32_t byte);
/* Whether the byte ends the hashed string that plain text has led to `state`, and nothing then asks more of
   the string than whether it is new. */
bool gm_ends_name(const gm_classifier *classifier, uint32_t state, uint32_t byte);
/* Where there are many guards, spells those that act alike with the same bytes, so that one walk serves. */
void gm_merge_guards(gm_classifier *classifier, bool of_branch);
/* Files a node's own tokens as dependent. `anchor` is the last point that a guard may start from, if any. */
void gm_dependent_own(gm_classifier *classifier, const gm_trie_node *node, uint32_t depth,
                      const gm_probe *anchor);
/* Files as dependent every token from this node down that the follow set can't rule out. */
void gm_dependent(gm_classifier *classifier, uint32_t number, uint32_t depth, gm_follow_set follow_set,
                  const gm_probe *anchor);

#endif
