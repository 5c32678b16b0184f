/* The states inside keys.
 *
 * An item keeps the thread of the first key that can still be meant, rather than the thread that the key
 * began in. So the tries of an object's successive positions share all but one path each. Bytes that leave
 * the trie fall through to a state that knows only the undeclared names. */
#include "ir/json/emit.h"
#include "ir/json/key_index.h"

#include <stdlib.h>

enum { MAX_SCANNED_KEYS = 4 };

typedef struct moves {
    const gm_move *items;
    uint32_t count;
} moves;

static moves moves_of_slot(const gm_thread *thread, uint32_t slot) {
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
    return (moves){thread->moves + low, end - low};
}

static const gm_move *best_move(const gm_shapes *shapes, const gm_thread *thread, uint32_t slot) {
    const moves some = moves_of_slot(thread, slot);
    const gm_move *best = NULL;
    gm_spend(shapes->context, 1 + some.count);
    for (uint32_t i = 0; i < some.count; i++)
        if (!best || gm_is_better(gm_move_measure(&some.items[i]), gm_move_measure(best)))
            best = &some.items[i];
    return best && gm_fits(shapes, gm_move_measure(best)) ? best : NULL;
}

static const gm_key_node *node_of(const gm_shape *shape, uint32_t node) {
    return &shape->object.index->nodes.items[node];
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

/* The thread that reads the first possible key at or below the node, from `position` on. */
static gm_thread *seek(const gm_shapes *shapes, gm_thread *thread, const gm_key_node *node,
                       uint32_t position) {
    for (uint32_t i = first_key_from(node, position); thread && i < node->key_count; i++) {
        const uint32_t slot = (uint32_t)node->keys[i];
        thread = thread->shape->ordered ? thread : gm_skip_to(shapes, thread, slot);
        if (thread && best_move(shapes, thread, slot))
            return thread;
    }
    return NULL;
}

static bool reaches_region(const gm_shapes *shapes, const gm_thread *other, uint32_t node, uint32_t state) {
    const gm_object_layout *object = &other->shape->object;
    for (uint32_t i = other->declared_count; state != GM_NO_STATE && i < other->move_count; i++)
        if (gm_fits(shapes, gm_move_measure(&other->moves[i])) &&
            gm_region_distance(object->index, other->moves[i].slot - object->key_count, node, state) !=
                GM_UNBOUNDED)
            return true;
    return false;
}

/* Moves the item to a node of the trie. Returns false where no key lies that way. */
static bool enter_node(const gm_shapes *shapes, gm_subset_item *item, uint32_t number) {
    const gm_key_node *node = node_of(shapes->shapes.items[item->shape], number);
    if (item->thread != GM_ABSENT) {
        gm_thread *thread = shapes->threads.items[item->thread];
        thread = seek(shapes, thread, node, thread->progress.position);
        item->thread = thread ? thread->id : GM_ABSENT;
    }
    if (item->other != GM_ABSENT &&
        !reaches_region(shapes, shapes->threads.items[item->other], number, node->state))
        item->other = GM_ABSENT;
    item->node = number;
    item->state = node->state;
    return item->thread != GM_ABSENT || item->other != GM_ABSENT;
}

bool gm_first_key_item(gm_emitter *emitter, uint32_t member, gm_thread *thread, gm_subset_item *item) {
    *item = (gm_subset_item){.member = member,
                             .shape = thread->shape->id,
                             .thread = thread->id,
                             .other = thread->other ? thread->other->id : GM_ABSENT};
    return enter_node(emitter->shapes, item, 0);
}

/* From the start of the key that an ordered thread reads. */
static gm_completion own_key_measure(const gm_shapes *shapes, const gm_thread *thread) {
    const gm_move *move = best_move(shapes, thread, thread->progress.position);
    return gm_longer(gm_move_measure(move), move->approach - 1);
}

/* The best key at or below the node, from the start of that key. Long lists remember each suffix. */
static gm_completion nearest_key(gm_emitter *emitter, gm_thread *thread, uint32_t number) {
    const gm_key_node *node = node_of(thread->shape, number);
    const bool remember = node->key_count > MAX_SCANNED_KEYS;
    const uint32_t first = emitter->nearest.count;
    gm_completion best = GM_IMPOSSIBLE;
    for (; thread; thread = seek(emitter->shapes, thread, node, thread->progress.position + 1)) {
        if (!remember) {
            best = gm_best(best, own_key_measure(emitter->shapes, thread));
            continue;
        }
        const uint32_t key[] = {thread->id, number};
        const uint32_t known = gm_intern(emitter->context, &emitter->nearest_keys, key, sizeof key, NULL);
        if (known < first) {
            best = emitter->nearest.items[known];
            break;
        }
        GM_PUSH(emitter->context, emitter->nearest, own_key_measure(emitter->shapes, thread));
    }
    for (uint32_t i = emitter->nearest.count; i-- > first;)
        best = emitter->nearest.items[i] = gm_best(emitter->nearest.items[i], best);
    return best;
}

/* One way to end the key. A free thread's own completion comes first, then its required keys. */
typedef struct gm_option {
    uint32_t urgency, order;
    gm_completion measure;
    uint32_t slack; /* the most that the record's charge adds */
    uint32_t note, slot;
} gm_option;

static int compare_options(const void *left, const void *right) {
    const gm_option *a = left;
    const gm_option *b = right;
    const gm_completion first = gm_longer(a->measure, a->slack);
    const gm_completion second = gm_longer(b->measure, b->slack);
    const int order = gm_is_better(second, first) - gm_is_better(first, second);
    return a->urgency != b->urgency ? gm_compare_u32(&a->urgency, &b->urgency)
           : order                  ? order
                                    : gm_compare_u32(&a->order, &b->order);
}

static void add_option(gm_emitter *emitter, gm_setting setting, const gm_thread *thread, const gm_move *move,
                       uint32_t distance) {
    const gm_subset_item item = gm_move_item(emitter, setting, 0, move);
    const gm_shape *shape = thread->shape;
    const bool completes = !shape->ordered || (move->reliable && !thread->closes);
    GM_PUSH(
        emitter->context, emitter->options,
        (gm_option){completes                           ? 0
                    : shape->slots[move->slot].required ? 1
                                                        : 2,
                    emitter->options.count,
                    gm_longer(gm_item_measure(emitter, &item), (uint64_t)distance + 1 + emitter->shapes->gap),
                    move->note == GM_RECORD_NOTE ? gm_recorded_at_most(thread) : 0, move->note, move->slot});
}

static void add_declared_options(gm_emitter *emitter, gm_setting setting, const gm_subset_item *item) {
    gm_thread *thread = gm_item_thread(emitter, item);
    const gm_key_node *node = node_of(thread->shape, item->node);
    if (!thread->shape->ordered) {
        gm_completion measure = nearest_key(emitter, thread, item->node);
        measure.cost -= measure.cost < GM_COST_CEILING ? node->depth : 0;
        GM_PUSH(emitter->context, emitter->options, (gm_option){0, 0, measure, 0, GM_NO_NOTE, GM_ABSENT});
        return;
    }
    for (uint32_t i = 0; i < node->key_count; i++) {
        const uint32_t slot = (uint32_t)node->keys[i];
        const gm_move *move = best_move(emitter->shapes, thread, slot);
        if (move)
            add_option(emitter, setting, thread, move,
                       (uint32_t)thread->shape->slots[slot].spelling.length - node->depth);
    }
}

static void add_undeclared_options(gm_emitter *emitter, gm_setting setting, const gm_subset_item *item) {
    const gm_thread *other = emitter->shapes->threads.items[item->other];
    const gm_object_layout *object = &other->shape->object;
    for (const gm_move *move = other->moves + other->declared_count; move < other->moves + other->move_count;
         move++) {
        const uint32_t distance =
            gm_region_distance(object->index, move->slot - object->key_count, item->node, item->state);
        if (distance != GM_UNBOUNDED && gm_fits(emitter->shapes, gm_move_measure(move)))
            add_option(emitter, setting, other, move, distance);
    }
}

void gm_add_key_plans(gm_emitter *emitter, gm_setting setting, const gm_subset_item *item, uint32_t extra) {
    emitter->options.count = 0;
    if (item->thread != GM_ABSENT)
        add_declared_options(emitter, setting, item);
    if (item->other != GM_ABSENT)
        add_undeclared_options(emitter, setting, item);
    gm_option *options = emitter->options.items;
    gm_spend(emitter->context, (uint64_t)emitter->options.count * 8);
    if (emitter->options.count == 2 && compare_options(&options[1], &options[0]) < 0) {
        const gm_option second = options[0];
        options[0] = options[1];
        options[1] = second;
    } else if (emitter->options.count > 2) {
        qsort(options, emitter->options.count, sizeof *options, compare_options);
    }
    for (uint32_t i = 0; i < emitter->options.count; i++)
        GM_PUSH(emitter->context, emitter->plans,
                gm_container_plan(emitter, setting, item->member, gm_item_shape(emitter, item),
                                  gm_longer(options[i].measure, extra), options[i].note, options[i].slot));
}

/* The item as it stands once a byte has left the trie, but for its state. */
static gm_subset_item off_the_trie(gm_subset_item item) {
    item.thread = GM_ABSENT;
    item.node = GM_ABSENT;
    return item;
}

/* Rays for the bytes from `low` to `high` that the item reads off the trie. */
static void add_undeclared_rays(gm_emitter *emitter, gm_subset_item item, uint32_t low, uint32_t high) {
    if (item.other == GM_ABSENT || low > high)
        return;
    const gm_dfa *dfa = gm_item_shape(emitter, &item)->object.index->regions;
    const uint32_t from = item.state;
    item = off_the_trie(item);
    for (uint32_t i = dfa->first_edge[from]; i < dfa->first_edge[from + 1] && dfa->edges[i].low <= high;
         i++) {
        item.state = dfa->edges[i].target;
        if (dfa->edges[i].high >= low &&
            reaches_region(emitter->shapes, emitter->shapes->threads.items[item.other], GM_ABSENT,
                           item.state))
            gm_add_ray(emitter, gm_most(low, dfa->edges[i].low), gm_least(high, dfa->edges[i].high), item);
    }
}

/* `bytes` are those on which some item stays in its trie. A ray that leads nowhere still makes an edge,
   which hides the fall-through. */
static void add_trie_rays(gm_emitter *emitter, gm_subset_item item, const uint64_t bytes[4]) {
    const gm_shape *shape = gm_item_shape(emitter, &item);
    const gm_key_node *node = item.node == GM_ABSENT ? NULL : node_of(shape, item.node);
    uint32_t child = node ? node->first_child : 0;
    const uint32_t end = node ? child + node->child_count : 0;
    for (uint32_t word = 0; word < 4; word++) {
        for (uint64_t bits = bytes[word]; bits; bits &= bits - 1) {
            const uint32_t byte = word * 64 + (uint32_t)__builtin_ctzll(bits);
            gm_subset_item next = item;
            if (child == end || node_of(shape, child)->byte != byte)
                add_undeclared_rays(emitter, item, byte, byte);
            else if (enter_node(emitter->shapes, &next, child++) || item.other != GM_ABSENT)
                gm_add_ray(emitter, byte, byte, next);
        }
    }
}

static gm_edge key_edge(gm_emitter *emitter, gm_setting setting, gm_subset items, const void *argument) {
    (void)argument;
    emitter->scratch.count = 0;
    for (const gm_subset_item *item = items.items; item < items.items + items.count; item++)
        if (item->thread != GM_ABSENT || item->other != GM_ABSENT)
            GM_PUSH(emitter->context, emitter->scratch, *item);
    return (gm_edge){.target = gm_state_for(emitter, setting, gm_span_of(&emitter->scratch))};
}

/* Adds the moves that the key makes if it ends here. Returns whether it is a declared name. */
static bool end_key(gm_emitter *emitter, gm_setting setting, const gm_subset_item *item) {
    const gm_shape *shape = gm_item_shape(emitter, item);
    uint32_t slot = item->node == GM_ABSENT ? GM_ABSENT : node_of(shape, item->node)->ending;
    const bool declared = slot != GM_ABSENT;
    const uint32_t reader = declared ? item->thread : item->other;
    gm_thread *thread = reader == GM_ABSENT ? NULL : emitter->shapes->threads.items[reader];
    if (thread && declared && !shape->ordered)
        thread = slot < thread->progress.position ? NULL : gm_skip_to(emitter->shapes, thread, slot);
    const uint32_t label = thread && !declared ? shape->object.index->regions->labels[item->state] : 0;
    slot = label ? shape->object.key_count + label - 1 : slot;
    if (thread && slot != GM_ABSENT) {
        const moves some = moves_of_slot(thread, slot);
        gm_add_move_items(emitter, setting, item->member, some.items, some.count);
    }
    return declared;
}

static bool records(const gm_emitter *emitter, const gm_subset_item *item) {
    const gm_thread *other = item->other == GM_ABSENT ? NULL : emitter->shapes->threads.items[item->other];
    return other && other->moves[other->declared_count].note == GM_RECORD_NOTE;
}

void gm_define_key(gm_emitter *emitter, gm_setting setting, gm_subset items) {
    const gm_subset_item *end = items.items + items.count;
    uint64_t bytes[4] = {0};
    bool on_trie = false;
    bool declared = false;
    emitter->scratch.count = 0;
    for (const gm_subset_item *item = items.items; item < end; item++) {
        gm_add_key_plans(emitter, setting, item, 0);
        emitter->draft.flags |= records(emitter, item) ? GM_STATE_HASHED : 0;
        declared |= end_key(emitter, setting, item);
        if (item->node == GM_ABSENT)
            continue;
        on_trie = true;
        const gm_shape *shape = gm_item_shape(emitter, item);
        const gm_key_node *node = node_of(shape, item->node);
        for (uint32_t child = node->first_child; child < node->first_child + node->child_count; child++)
            bytes[node_of(shape, child)->byte / 64] |= 1ULL << node_of(shape, child)->byte % 64;
    }
    if (on_trie ? declared : emitter->scratch.count > 0)
        gm_add_edge(emitter, '"',
                    gm_take_notes(emitter, gm_in_phase(setting, GM_PHASE_BEFORE_COLON),
                                  gm_span_of(&emitter->scratch)));

    emitter->scratch.count = 0;
    for (const gm_subset_item *item = items.items; item < end; item++) {
        if (!on_trie) {
            add_undeclared_rays(emitter, *item, 0, UINT8_MAX);
            continue;
        }
        add_trie_rays(emitter, *item, bytes);
        if (item->other != GM_ABSENT)
            GM_PUSH(emitter->context, emitter->scratch, off_the_trie(*item));
    }
    emitter->draft.otherwise = gm_state_for(emitter, setting, gm_span_of(&emitter->scratch));
    gm_fan_out(emitter, setting, key_edge, NULL);
}
