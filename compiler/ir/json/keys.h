/* The states inside an object's keys.
 *
 * Reading a key is a walk down the trie of the object's declared names. Beside it runs a DFA for the
 * undeclared names, which goes on alone once a byte has left the trie. An item says where one object stands
 * in both:
 *
 *   node    the place in the trie, or GM_ABSENT once off it
 *   thread  which reads the declared keys below that node, or GM_ABSENT where none of them may come
 *   state   the place in the DFA
 *   other   the thread that reads undeclared keys, or GM_ABSENT where the text so far begins none
 *
 * key_items.c moves an item by a byte, key_plans.c lists its ways to finish, and emit_keys.c makes the edges.
 */
#ifndef GM_KEYS_H
#define GM_KEYS_H

#include "ir/json/emit.h"
#include "ir/json/key_index.h"

/* ---- key_items.c ---- */

typedef struct gm_slot_moves {
    const gm_move *items;
    uint32_t count;
} gm_slot_moves;

gm_slot_moves gm_moves_of_slot(const gm_thread *thread, uint32_t slot);
/* NULL where no move for the slot fits max_depth. */
const gm_move *gm_best_move(const gm_shapes *shapes, const gm_thread *thread, uint32_t slot);
bool gm_has_key(const gm_key_node *node, uint32_t slot);
/* The ordered thread that reads the first possible key at or below the node, from `position` on, or NULL. */
gm_thread *gm_seek_key(const gm_shapes *shapes, gm_thread *thread, const gm_key_node *node,
                       uint32_t position);
/* Whether an undeclared name that `other` may read lies ahead. */
bool gm_reaches_region(const gm_shapes *shapes, const gm_thread *other, uint32_t node, uint32_t state);
/* Whether the order of a free twin's keys lets this one come next. */
bool gm_is_in_turn(const gm_shape *shape, const gm_subset_item *item, uint32_t slot);

/* Completes an item that has a member and a position, for the start of a key that follows `thread`. This and
   the next return false where no key lies ahead. */
bool gm_start_key(const gm_shapes *shapes, gm_thread *thread, gm_subset_item *item);
bool gm_enter_node(const gm_shapes *shapes, gm_subset_item *item, uint32_t node);
/* The item as it stands once a byte has left the trie, but for its state. */
gm_subset_item gm_off_the_trie(const gm_shape *shape, gm_subset_item item);
/* Gives a move's item the position that follows the key in `slot`. */
void gm_pass_key(const gm_shape *shape, const gm_subset_item *key, uint32_t slot, gm_subset_item *item);

static inline const gm_key_node *gm_key_node_of(const gm_shape *shape, uint32_t node) {
    return &shape->object.index->nodes.items[node];
}

/* ---- key_plans.c ---- */

/* `extra` bytes before the item's place in a key. Returns whether one loose key is all that it can become. */
bool gm_add_key_plans(gm_emitter *emitter, gm_setting setting, const gm_subset_item *item, uint32_t extra);

#endif
