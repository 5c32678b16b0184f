/* An object's key names: a trie of the declared ones, and a DFA that sorts the others into regions.
 *
 * A repeated undeclared name is refused at its closing quote, if it can be made longer instead. A tail is the
 * part of the DFA from which so few names go on that the window could hold them all. A byte into a tail, or
 * within one, is tested: it is refused once all its names are taken. Any other byte is sure to leave a way
 * on.
 *
 * Some allowed byte must lower a distance. Where all bytes are tested, any may be the only one left, so the
 * distance is that of the longest name. Elsewhere it is that of the shortest, and GM_CHARGE_KEY pays for the
 * detour by an untested byte. */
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

typedef struct gm_key_tail {
    uint32_t region; /* that of all the names which go on from here, if it is below GM_TESTED_REGIONS */
    uint8_t names;   /* how many they are, or 0 outside a tail */
    uint8_t longest;
    bool final;  /* the state ends a name, and no name goes on from it */
    bool waived; /* its bytes to a final state are not tested */
} gm_key_tail;

typedef struct gm_key_index {
    GM_VECTOR(gm_key_node) nodes;
    const gm_dfa *regions; /* over bytes; region r has the label r + 1. NULL where no region has a value */
    const uint64_t **from_state;
    uint32_t **from_node;
    gm_key_tail *tails; /* for each state */
    bool has_tails;
    uint32_t region_count;
    /* For each region: the most that its value adds where another's repeat grows into it, or GM_UNBOUNDED. */
    uint32_t *surcharges;
    uint32_t language;       /* with tails and no declared key: a number that equal indexes share, from 1 */
    uint32_t longest_detour; /* the most by which an untested byte lengthens the way */
} gm_key_index;

const gm_key_index *gm_index_keys(gm_shapes *shapes, const gm_shape *shape, const gm_dfa *regions);

/* The bytes to the end of an undeclared name in the region, or GM_UNBOUNDED. `node` is GM_ABSENT off
   the trie. */
static inline uint32_t gm_region_distance(const gm_key_index *index, uint32_t region, uint32_t node,
                                          uint32_t state) {
    return node == GM_ABSENT ? (uint32_t)index->from_state[region][state] : index->from_node[region][node];
}

static inline bool gm_is_tested(const gm_key_index *index, uint32_t state, uint32_t target) {
    return index->tails[target].names != 0 && !(index->tails[state].waived && index->tails[target].final);
}

/* The longer names of one region, or else of those that a repeat may grow into, that go on from a place, by
 * their distance and their next byte. */
typedef struct gm_key_outlook {
    uint32_t nearest, nearest_untested; /* or GM_UNBOUNDED */
    uint32_t farthest_tested;           /* or 0 */
    uint32_t ending_bytes;              /* that leave the trie for a distance of 0 */
    bool ends;                          /* the text so far is itself an undeclared name of the region */
} gm_key_outlook;

gm_key_outlook gm_look_ahead(const gm_key_index *index, uint32_t region, uint32_t node, uint32_t state);

#endif
