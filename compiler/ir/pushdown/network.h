/* A grammar as one graph of nodes: a byte DFA for each block, with further edges on the other symbols
 * of rules.h. */
#ifndef GM_NETWORK_H
#define GM_NETWORK_H

#include "ir/pushdown/rules.h"
#include "vocab/classes.h"

/* What may come after an open block, at any of its calls. */
typedef struct gm_follow {
    gm_byte_set bytes;
    gm_byte_set exits; /* with the first bytes of the ignored text that the block leaves to its callers */
} gm_follow;

/* The ranges of characters past ASCII, and the group of each. */
typedef struct gm_grouping {
    const uint64_t *cuts; /* one more than the ranges */
    uint32_t *groups;
    uint32_t range_count, group_count;
} gm_grouping;

typedef struct gm_follows {
    gm_follow *of_block;
    const gm_dfa *gap; /* the ignored text that an open block reads at its end, or NULL */
} gm_follows;

/* A way into a block, for calls straight after a terminal that some bytes would make longer. */
typedef struct gm_barred_entry {
    gm_byte_set barred;
    uint64_t block;
} gm_barred_entry;

/* What a node has just read. */
typedef enum gm_word_kind { GM_NO_WORD, GM_WORD_NAME, GM_WORD_KEYWORD } gm_word_kind;

typedef struct gm_network {
    gm_dfa graph; /* not trimmed; a node with a label ends its block */
    /* Each block's first node, and then that of each entry. */
    const uint32_t *starts;
    const uint8_t *words;     /* each node's gm_word_kind, or NULL unless keywords are reserved */
    uint8_t likes[256];       /* in a large grammar: for each byte, the least that every node treats alike */
    const uint32_t *block_of; /* each node's block */
    /* For each node, the one at which a thread stands in its place; NULL for the node itself. A thread makes
       no calls, so the node after `if` is then the first of its block, and a rider there is one with the
       call. */
    const uint32_t *stand_ins;
    /* For each node, NULL unless its block is open and may end there. Then it has the bytes before which that
       may be, and may also end with the text. */
    const gm_byte_set *const *exits;
    /* costs[room][node] is the fewest bytes that end the node's block with that many levels to spare, or
       GM_UNREACHED. The last entry serves for any more room. An open block counts the byte after it, and only
       the exits at which any caller can go on. */
    GM_VECTOR(const uint64_t *) costs;
    /* The same for a thread that stands at the node. Other threads have made its calls, and its return. */
    GM_VECTOR(const uint64_t *) own_costs;
} gm_network;

/* The minimal DFA of each rule that is a block or is used more than once, with other rules inlined. A
   phrase's has atoms. With `is_shallow`, every rule of another component is an atom. */
const gm_dfa **gm_rule_dfas(const gm_rules *grammar, bool is_shallow);
/* The minimal text DFA of each block. `follows` is set only for a large grammar. */
const gm_dfa **gm_rules_inline(gm_rules *grammar, gm_follows **follows);
/* In atoms.c. A block's DFA with each atom's in its place, and with its exits if it is open. */
const gm_dfa *gm_spell_atoms(const gm_rules *grammar, const gm_dfa *const *parts, const gm_follows *follows,
                             uint32_t block);
/* In follows.c. Ends the attempt where a block can't be open. */
gm_follows *gm_find_follows(const gm_rules *grammar, const gm_dfa *const *parts);
/* The first bytes of a block's texts, but for ignored ones. */
gm_byte_set gm_first_bytes(const gm_rules *grammar, const gm_dfa *const *parts, uint32_t block);
/* Notes that the next attempt must inline an open block's rule. */
void gm_keep_inlined(const gm_rules *grammar, uint32_t block);
/* In interiors.c. Gives DFAs to the last blocks, which have none. */
void gm_call_interiors(gm_rules *grammar, const gm_dfa **blocks, gm_follows *follows,
                       const gm_grouping *alphabet);
/* In alphabet.c. Replaces the DFAs, of which some may be NULL. Returns NULL instead where little is gained.
 */
const gm_grouping *gm_narrow_alphabet(gm_context *context, const gm_dfa **dfas, uint32_t count);
const gm_dfa *gm_widen_alphabet(gm_context *context, const gm_grouping *alphabet, const gm_dfa *dfa);
uint32_t gm_symbol_of(const gm_grouping *alphabet, uint32_t code);
/* In keywords.c. */
const uint8_t *gm_find_words(const gm_rules *grammar, const gm_network *network);
/* In lexer.c. */
const gm_dfa *gm_end_terminals(gm_rules *grammar, const gm_dfa *dfa);
/* The symbol that makes the same call but takes none of those bytes first. */
uint32_t gm_barred_call(gm_rules *grammar, uint32_t symbol, gm_byte_set barred);
/* Fails where the root has no text within max_depth. */
gm_network gm_network_build(gm_rules *grammar);

static inline uint32_t gm_first_interior(const gm_rules *grammar) {
    return grammar->blocks.count - (grammar->is_large ? GM_MOST_INTERIORS : 0);
}

static inline const gm_production *gm_block_rule(const gm_rules *grammar, uint32_t block) {
    return &grammar->rules.items[grammar->blocks.items[block]];
}

/* What a caller adds to the cost of the callee that holds `node`, given its own from the return on. */
static inline uint64_t gm_cost_after_call(const gm_rules *grammar, const gm_network *network, uint32_t node,
                                          uint64_t cost) {
    return cost - (cost != 0 && cost != UINT64_MAX && grammar->is_large &&
                   gm_block_rule(grammar, network->block_of[node])->kind == GM_BLOCK_OPEN);
}

static inline uint64_t gm_own_cost(const gm_network *network, uint32_t node, uint32_t room) {
    return network->own_costs.items[room < network->costs.count ? room : network->costs.count - 1][node];
}

static inline uint64_t gm_network_cost(const gm_network *network, uint32_t node, uint32_t room) {
    return network->costs.items[room < network->costs.count ? room : network->costs.count - 1][node];
}

#endif
