/* An object's key names: a trie of the declared ones, and a DFA that sorts the others into regions. */
#ifndef GM_KEY_INDEX_H
#define GM_KEY_INDEX_H

#include "ir/json/shapes.h"

typedef struct gm_key_node {
    const uint64_t *keys; /* the low halves are the slots at or below this node, in order */
    uint32_t key_count;
    uint32_t first_child, child_count; /* children are sorted by byte */
    uint32_t ending;                   /* the slot that ends here, or GM_ABSENT */
    uint32_t depth;
    uint32_t state; /* in `regions`, or GM_NO_STATE */
    uint8_t byte;
} gm_key_node;

typedef struct gm_key_index {
    GM_VECTOR(gm_key_node) nodes;
    const gm_dfa *regions; /* over bytes; region r has the label r + 1. NULL where no region has a value */
    const uint64_t **from_state;
    uint32_t **from_node;
    /* For each state: the fewest bytes that make its name into a longer one of its region, or GM_UNBOUNDED.
     */
    uint32_t *detours;
    uint32_t longest_detour;
    bool *final;       /* the state ends a name, and no name goes on from it */
    bool *last_choice; /* a byte from here to a final state is refused if it repeats a key */
} gm_key_index;

const gm_key_index *gm_index_keys(gm_shapes *shapes, const gm_shape *shape, const gm_dfa *regions);

/* The bytes to the end of an undeclared name in the region, or GM_UNBOUNDED. `node` is GM_ABSENT off
   the trie. */
static inline uint32_t gm_region_distance(const gm_key_index *index, uint32_t region, uint32_t node,
                                          uint32_t state) {
    return node == GM_ABSENT ? (uint32_t)index->from_state[region][state] : index->from_node[region][node];
}

/* How many bytes begin the detour from here and leave the trie. With none, a repeat can't be refused here. */
uint32_t gm_detour_bytes(const gm_key_index *index, uint32_t node, uint32_t state);

#endif
