/* A lexicon is a long list of texts, such as a large enum, kept as a trie that the counter walks. It takes a
 * few states however many texts it has. In those, the counter is the number of a node, each edge's action
 * moves it to a child, and the node has the row and the cost of finishing. */
#ifndef GM_LEXICON_H
#define GM_LEXICON_H

#include "automaton.h"

/* Node 0 where the counter is out of range, which only a forged table brings about. */
GM_INLINE const gm_lexicon_node *gm_lexicon_at(const gm_automaton *automaton, uint32_t counter) {
    return &automaton->lexicon[counter < automaton->lexicon_count ? counter : 0];
}

/* Moves the counter to the child for `byte`. False where there is none. */
GM_INLINE bool gm_lexicon_follow(const gm_automaton *automaton, uint32_t *counter, uint32_t byte) {
    const gm_lexicon_node *node = gm_lexicon_at(automaton, *counter);
    uint32_t child = node->first_child;
    uint32_t count = node->child_count;
    GM_SELDOM_RUN
    while (count > 1) {
        const uint32_t half = count / 2;
        child += automaton->lexicon[child + half].byte <= byte ? half : 0;
        count -= half;
    }
    *counter = child;
    return count != 0 && automaton->lexicon[child].byte == byte;
}

#endif
