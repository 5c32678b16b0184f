/* Which keys may come, and how an item follows them down the trie.
 *
 * The keys that may come depend on those before, so an object could need a trie for each of its positions. To
 * share them, an item forgets whatever no longer matters below its node:
 *
 * - With ordered keys, it moves on to the thread of the first key that it can still become.
 * - In a sequenced object, a loose key must lead back to the position that it was read from. The comma stores
 *   that position in the frame's count, so the item can move on in the same way, and all positions share the
 *   states of each loose key. Overlapping objects can't share one count, so their items keep their positions.
 */
#include "ir/json/keys.h"

gm_slot_moves gm_moves_of_slot(const gm_thread *thread, uint32_t slot) {
    uint32_t low = 0;
    for (uint32_t high = thread->move_count; low < high;) {
        const uint32_t middle = (low + high) / 2;
        if (thread->moves[middle].slot < slot)
            low = middle + 1;
        else
            high = middle;
    }
    uint32_t end = low;
    while (end < thread->move_count && thread->moves[end].slot == slot)
        end++;
    return (gm_slot_moves){thread->moves + low, end - low};
}

const gm_move *gm_best_move(const gm_shapes *shapes, const gm_thread *thread, uint32_t slot) {
    const gm_slot_moves some = gm_moves_of_slot(thread, slot);
    const gm_move *best = NULL;
    gm_spend(shapes->context, 1 + some.count);
    for (uint32_t i = 0; i < some.count; i++)
        if (!best || gm_is_better(gm_move_measure(&some.items[i]), gm_move_measure(best)))
            best = &some.items[i];
    return best && gm_fits(shapes, gm_move_measure(best)) ? best : NULL;
}

static uint32_t first_key_from(const gm_key_node *node, uint32_t position) {
    uint32_t low = 0;
    for (uint32_t high = node->key_count; low < high;) {
        const uint32_t middle = (low + high) / 2;
        if ((uint32_t)node->keys[middle] < position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool gm_has_key(const gm_key_node *node, uint32_t slot) {
    const uint32_t first = first_key_from(node, slot);
    return first < node->key_count && (uint32_t)node->keys[first] == slot;
}

gm_thread *gm_seek_key(const gm_shapes *shapes, gm_thread *thread, const gm_key_node *node,
                       uint32_t position) {
    for (uint32_t i = first_key_from(node, position); thread && i < node->key_count; i++) {
        const uint32_t slot = (uint32_t)node->keys[i];
        thread = gm_skip_to(shapes, thread, slot);
        if (thread && gm_best_move(shapes, thread, slot))
            return thread;
    }
    return NULL;
}

bool gm_reaches_region(const gm_shapes *shapes, const gm_thread *other, uint32_t node, uint32_t state) {
    const gm_object_layout *object = &other->shape->object;
    for (uint32_t i = other->declared_count; state != GM_NO_STATE && i < other->move_count; i++)
        if (gm_fits(shapes, gm_move_measure(&other->moves[i])) &&
            gm_region_distance(object->index, other->moves[i].slot - object->key_count, node, state) !=
                GM_UNBOUNDED)
            return true;
    return false;
}

bool gm_is_in_turn(const gm_shape *shape, const gm_subset_item *item, uint32_t slot) {
    return shape->slots[slot].loose || (item->position <= slot && slot <= gm_due_key(shape, item->position));
}

/* The first fixed key at or below the node that may come, or the count of keys. */
static uint32_t first_fixed_key(const gm_shapes *shapes, const gm_thread *thread, const gm_key_node *node,
                                uint32_t position) {
    const gm_shape *shape = thread->shape;
    const uint32_t due = gm_due_key(shape, position);
    for (uint32_t i = first_key_from(node, position); shape->sequenced && i < node->key_count; i++) {
        const uint32_t slot = (uint32_t)node->keys[i];
        if (slot > due)
            break;
        if (!shape->slots[slot].loose && gm_best_move(shapes, thread, slot))
            return slot;
    }
    return shape->object.key_count;
}

/* Returns false where no declared key at or below the node may come. */
static bool narrow_free_item(const gm_shapes *shapes, gm_subset_item *item, const gm_key_node *node) {
    const gm_thread *thread = shapes->threads.items[item->thread];
    const uint32_t fixed = first_fixed_key(shapes, thread, node, item->position);
    if (item->stored)
        item->position = fixed & GM_POSITION_MASK;
    bool any = fixed < thread->shape->object.key_count;
    gm_spend(shapes->context, node->key_count / 16);
    for (const uint64_t *key = node->keys; !any && key < node->keys + node->key_count; key++)
        any = thread->shape->slots[(uint32_t)*key].loose && gm_best_move(shapes, thread, (uint32_t)*key);
    return any;
}

bool gm_enter_node(const gm_shapes *shapes, gm_subset_item *item, uint32_t node) {
    const gm_shape *shape = shapes->shapes.items[item->shape];
    const gm_key_node *entered = gm_key_node_of(shape, node);
    if (item->thread != GM_ABSENT && shape->ordered) {
        item->thread = narrow_free_item(shapes, item, entered) ? item->thread : GM_ABSENT;
    } else if (item->thread != GM_ABSENT) {
        gm_thread *thread = shapes->threads.items[item->thread];
        thread = gm_seek_key(shapes, thread, entered, thread->progress.position);
        item->thread = thread ? thread->id : GM_ABSENT;
    }
    if (item->other != GM_ABSENT &&
        !gm_reaches_region(shapes, shapes->threads.items[item->other], node, entered->state))
        item->other = GM_ABSENT;
    item->node = node;
    item->state = entered->state;
    return item->thread != GM_ABSENT || item->other != GM_ABSENT;
}

bool gm_start_key(const gm_shapes *shapes, gm_thread *thread, gm_subset_item *item) {
    item->shape = thread->shape->id;
    item->thread = thread->id;
    item->other = thread->other ? thread->other->id : GM_ABSENT;
    return gm_enter_node(shapes, item, 0);
}

gm_subset_item gm_off_the_trie(const gm_shape *shape, gm_subset_item item) {
    item.thread = GM_ABSENT;
    item.node = GM_ABSENT;
    if (item.stored)
        item.position = shape->object.key_count & GM_POSITION_MASK;
    return item;
}

void gm_pass_key(const gm_shape *shape, const gm_subset_item *key, uint32_t slot, gm_subset_item *item) {
    const bool fixed = shape->sequenced && slot < shape->object.key_count && !shape->slots[slot].loose;
    item->stored = key->stored && !fixed;
    item->position = (fixed         ? slot + 1
                      : key->stored ? shape->object.key_count
                                    : key->position) &
                     GM_POSITION_MASK;
    item->unseen = key->unseen;
}
