/* A grammar as one graph of nodes: a byte DFA for each block, with further edges on the other symbols
 * of rules.h. */
#ifndef GM_NETWORK_H
#define GM_NETWORK_H

#include "ir/pushdown/rules.h"

typedef struct gm_network {
    gm_dfa graph; /* not trimmed; a node with a label ends its block */
    /* Each block's first node. With terminals, a second list follows for calls that come straight after a
       word: those nodes take no word character. */
    const uint32_t *starts;
    const uint32_t *block_of; /* each node's block */
    /* costs[room][node] is the fewest bytes that end the node's block with that many levels to spare, or
       GM_UNREACHED. The last entry serves for any more room. */
    GM_VECTOR(const uint64_t *) costs;
} gm_network;

/* The minimal text DFA of each block, with its rules inlined. */
const gm_dfa **gm_rules_inline(const gm_rules *grammar);
/* In lexer.c. */
const gm_dfa *gm_end_terminals(const gm_rules *grammar, const gm_dfa *dfa);
/* Fails where the root has no text within max_depth. */
gm_network gm_network_build(const gm_rules *grammar);

static inline uint64_t gm_network_cost(const gm_network *network, uint32_t node, uint32_t room) {
    return network->costs.items[room < network->costs.count ? room : network->costs.count - 1][node];
}

#endif
