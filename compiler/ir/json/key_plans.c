/* The ways to finish from inside a key: an ending for each key that the text so far can still become.
 *
 * The first viable plan leads, and some byte must lower its cost. So the endings are ranked the same way in
 * every state along a key, and the first is the one that the state before the comma counted on. */
#include "ir/json/keys.h"

#include <stdlib.h>

enum { MAX_SCANNED_KEYS = 4, MOST_SHORTCUTS = 4 };

/* A free thread's own completion comes first, then its required keys, then those that are owed. */
typedef enum urgency { COMPLETES, REQUIRED, OWED, OPTIONAL } urgency;

typedef struct gm_key_ending {
    uint32_t urgency, order;
    gm_completion measure;
    uint32_t slack; /* the most that padding adds */
    uint32_t slot;
    uint32_t padding;
    const gm_debt *debt; /* the ending is only for where this is owed */
    gm_subset_item next;
} gm_key_ending;

static int compare_endings(const void *left, const void *right) {
    const gm_key_ending *a = left;
    const gm_key_ending *b = right;
    const gm_completion first = gm_longer(a->measure, a->slack);
    const gm_completion second = gm_longer(b->measure, b->slack);
    const int order = gm_is_better(second, first) - gm_is_better(first, second);
    return a->urgency != b->urgency ? gm_compare_u32(&a->urgency, &b->urgency)
           : order                  ? order
                                    : gm_compare_u32(&a->order, &b->order);
}

/* The ending is valid until the next is added. `distance` bytes lie before the closing quote. */
static gm_key_ending *add_ending(gm_emitter *emitter, gm_setting setting, const gm_subset_item *item,
                                 const gm_thread *thread, const gm_move *move, uint32_t distance) {
    const gm_shape *shape = thread->shape;
    gm_key_ending ending = {.order = emitter->endings.count,
                            .slot = move->slot,
                            .padding = GM_PADDING_LATER,
                            .next = gm_move_item(emitter, setting, item->member, move)};
    gm_pass_key(shape, item, move->slot, &ending.next);
    ending.measure =
        gm_longer(gm_item_measure(emitter, &ending.next), (uint64_t)distance + 1 + emitter->shapes->gap);
    if (shape->ordered && (!move->reliable || thread->closes))
        ending.urgency = shape->slots[move->slot].required ? REQUIRED : OPTIONAL;
    GM_PUSH(emitter->context, emitter->endings, ending);
    return &emitter->endings.items[ending.order];
}

/* ---- Ordered keys: the nearest one serves for all ---- */

/* From the start of the key that the thread reads. */
static gm_completion own_key_measure(const gm_shapes *shapes, const gm_thread *thread) {
    const gm_move *move = gm_best_move(shapes, thread, thread->progress.position);
    return gm_longer(gm_move_measure(move), move->approach - 1);
}

/* The best key at or below the node, from the start of that key. Long lists remember each suffix. */
static gm_completion nearest_key(gm_emitter *emitter, gm_thread *thread, uint32_t number) {
    const gm_key_node *node = gm_key_node_of(thread->shape, number);
    const bool remember = node->key_count > MAX_SCANNED_KEYS;
    const uint32_t first = emitter->nearest.count;
    gm_completion best = GM_IMPOSSIBLE;
    for (; thread; thread = gm_seek_key(emitter->shapes, thread, node, thread->progress.position + 1)) {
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

static void add_ordered_ending(gm_emitter *emitter, const gm_subset_item *item) {
    gm_thread *thread = gm_item_thread(emitter, item);
    gm_key_ending ending = {.measure = nearest_key(emitter, thread, item->node),
                            .slot = GM_ABSENT,
                            .next = {.member = item->member, .thread = thread->id, .note = GM_NO_NOTE}};
    if (ending.measure.cost < GM_COST_CEILING)
        ending.measure.cost -= gm_key_node_of(thread->shape, item->node)->depth;
    GM_PUSH(emitter->context, emitter->endings, ending);
}

/* ---- The keys of a free twin: any loose one may have been seen, so each needs a plan ---- */

static void add_declared_ending(gm_emitter *emitter, gm_setting setting, const gm_subset_item *item,
                                const gm_move *move) {
    const gm_thread *thread = gm_item_thread(emitter, item);
    const uint32_t length = (uint32_t)thread->shape->slots[move->slot].spelling.length;
    add_ending(emitter, setting, item, thread, move,
               length - gm_key_node_of(thread->shape, item->node)->depth);
}

/* The best ending for each state of its cluster in which the key may come. */
static void add_cluster_endings(gm_emitter *emitter, gm_setting setting, const gm_subset_item *item,
                                uint32_t slot) {
    const gm_slot_moves moves = gm_moves_of_slot(gm_item_thread(emitter, item), slot);
    const gm_move *const end = moves.items + moves.count;
    for (const gm_move *move = moves.items; move < end;) {
        const gm_move *best = move;
        for (; move < end && move->note == best->note; move++)
            best = gm_is_better(gm_move_measure(move), gm_move_measure(best)) ? move : best;
        if (!gm_fits(emitter->shapes, gm_move_measure(best)))
            continue;
        add_declared_ending(emitter, setting, item, best);
        gm_key_ending *ending = &emitter->endings.items[emitter->endings.count - 1];
        if (best->next->cluster->leads[__builtin_ctz(best->note)] == slot)
            ending->urgency = gm_least(ending->urgency, OWED);
    }
}

/* The required key that is due has to be written anyway, so where it lies ahead it is the only plan needed.
 */
static bool add_due_ending(gm_emitter *emitter, gm_setting setting, const gm_subset_item *item) {
    const gm_shape *shape = gm_item_shape(emitter, item);
    const uint32_t due = gm_due_key(shape, item->position);
    if (!shape->sequenced || due == shape->object.key_count || shape->slots[due].tracked ||
        !gm_has_key(gm_key_node_of(shape, item->node), due))
        return false;
    const gm_move *move = gm_best_move(emitter->shapes, gm_item_thread(emitter, item), due);
    if (shape->slots[due].cluster)
        add_cluster_endings(emitter, setting, item, due);
    else if (move)
        add_declared_ending(emitter, setting, item, move);
    return move != NULL;
}

/* Of fixed optional keys, the first will do unless a later one needs less depth. */
static void add_free_endings(gm_emitter *emitter, gm_setting setting, const gm_subset_item *item) {
    const gm_thread *thread = gm_item_thread(emitter, item);
    const gm_shape *shape = thread->shape;
    const gm_key_node *node = gm_key_node_of(shape, item->node);
    uint32_t height = GM_UNBOUNDED;
    gm_spend(emitter->context, node->key_count / 8);
    for (const uint64_t *key = node->keys; key < node->keys + node->key_count; key++) {
        const uint32_t slot = (uint32_t)*key;
        const bool spare = !shape->slots[slot].loose && !shape->slots[slot].required;
        if ((spare && height <= thread->measure.height) || !gm_is_in_turn(shape, item, slot))
            continue;
        const gm_move *move = gm_best_move(emitter->shapes, thread, slot);
        if (!move || (spare && gm_move_measure(move).height >= height))
            continue;
        height = spare ? gm_move_measure(move).height : height;
        if (shape->slots[slot].cluster)
            add_cluster_endings(emitter, setting, item, slot);
        else
            add_declared_ending(emitter, setting, item, move);
    }
}

/* Where a key may be owed, writing it must be the lead, and costs nothing for what it incurs. */
static void add_owed_endings(gm_emitter *emitter, const gm_shape *shape) {
    const uint32_t count = emitter->endings.count;
    gm_spend(emitter->context, (uint64_t)count * shape->debts->count / 4);
    for (const gm_debt *debt = shape->debts->items; debt < shape->debts->items + shape->debts->count;
         debt++) {
        for (uint32_t i = 0; i < count; i++) {
            gm_key_ending ending = emitter->endings.items[i];
            const gm_thread *next = gm_item_thread(emitter, &ending.next);
            if (ending.slot != debt->slot || (count == 1 && !next->paid))
                continue;
            if (next->paid && ending.measure.cost < GM_COST_CEILING)
                ending.measure.cost -= next->measure.cost - next->paid->measure.cost;
            ending.urgency = gm_least(ending.urgency, OWED);
            ending.order = emitter->endings.count;
            ending.debt = debt;
            GM_PUSH(emitter->context, emitter->endings, ending);
        }
    }
}

/* ---- Undeclared keys ---- */

static void add_undeclared_endings(gm_emitter *emitter, gm_setting setting, const gm_subset_item *item) {
    const gm_thread *other = emitter->shapes->threads.items[item->other];
    const gm_object_layout *object = &other->shape->object;
    const gm_key_index *index = object->index;
    const bool alone = other->move_count == other->declared_count + 1;
    for (const gm_move *move = other->moves + other->declared_count; move < other->moves + other->move_count;
         move++) {
        const uint32_t distance =
            gm_region_distance(index, move->slot - object->key_count, item->node, item->state);
        if (distance == GM_UNBOUNDED || !gm_fits(emitter->shapes, gm_move_measure(move)))
            continue;
        gm_key_ending *ending = add_ending(emitter, setting, item, other, move, distance);
        ending->slack = gm_most_padding(other, move->note == GM_RECORD_NOTE);
        const gm_key_outlook outlook =
            gm_look_ahead(index, move->slot - object->key_count, item->node, item->state);
        ending->padding = outlook.nearest_untested == GM_UNBOUNDED        ? GM_PADDING_NEVER
                          : distance > 0                                  ? GM_PADDING_LATER + distance
                          : alone && outlook.ending_bytes > GM_KEY_WINDOW ? GM_PADDING_ONCE
                                                                          : GM_PADDING_NOW;
    }
}

static void rank_endings(gm_key_ending *endings, uint32_t count) {
    if (count == 2 && compare_endings(&endings[1], &endings[0]) < 0) {
        const gm_key_ending second = endings[0];
        endings[0] = endings[1];
        endings[1] = second;
    } else if (count > 2) {
        qsort(endings, count, sizeof *endings, compare_endings);
    }
}

/* A fixed optional key can't have been seen, so the loose ones before it that nest as deep only offer a
   shorter way. A few of those will do, or each of a large object's positions would list them all. Along a key
   the lead stays among those kept, and one that overtakes it is shorter. Returns how many endings are left.
 */
static uint32_t drop_shortcuts(const gm_shape *shape, gm_key_ending *endings, uint32_t count) {
    uint32_t fixed = 0;
    while (fixed < count &&
           (endings[fixed].slot >= shape->object.key_count || shape->slots[endings[fixed].slot].loose))
        fixed++;
    if (fixed == count || endings[fixed].urgency != OPTIONAL)
        return count;
    const uint32_t height = endings[fixed].measure.height;
    uint32_t kept = 0;
    for (uint32_t i = 0, shortcuts = 0; i < count; i++)
        if (i >= fixed || endings[i].urgency != OPTIONAL || endings[i].measure.height != height ||
            endings[i].slot >= shape->object.key_count || shortcuts++ < MOST_SHORTCUTS)
            endings[kept++] = endings[i];
    return kept;
}

bool gm_add_key_plans(gm_emitter *emitter, gm_setting setting, const gm_subset_item *item, uint32_t extra) {
    const bool declared = item->thread != GM_ABSENT;
    emitter->endings.count = 0;
    if (!declared || !add_due_ending(emitter, setting, item)) {
        if (declared && gm_item_shape(emitter, item)->ordered)
            add_free_endings(emitter, setting, item);
        else if (declared)
            add_ordered_ending(emitter, item);
        if (item->other != GM_ABSENT)
            add_undeclared_endings(emitter, setting, item);
    }
    const gm_shape *shape = gm_item_shape(emitter, item);
    if (shape->debts)
        add_owed_endings(emitter, shape);
    gm_key_ending *endings = emitter->endings.items;
    uint32_t count = emitter->endings.count;
    gm_spend(emitter->context, (uint64_t)count * 8);
    rank_endings(endings, count);
    if (shape->sequenced && !shape->debts && count > MOST_SHORTCUTS)
        count = drop_shortcuts(shape, endings, count);
    for (const gm_key_ending *ending = endings; ending < endings + count; ending++) {
        gm_plan plan = gm_container_plan(emitter, setting, &ending->next, gm_longer(ending->measure, extra),
                                         ending->slot, ending->padding);
        plan.mark = ending->debt ? gm_debt_mark(emitter, setting, shape, ending->debt) : plan.mark;
        GM_PUSH(emitter->context, emitter->plans, plan);
    }
    return count == 1 && endings[0].next.note < GM_RECORD_NOTE;
}
