/* Obligations that tie a few keys to each other and to no other key, as each of a form's conditions does.
 *
 * Threads would multiply with every such cluster. A free twin keeps the state of each in up to four of the
 * frame's marks instead: for each key, 0 until it has come and then the number of its value's cell. What the
 * state allows, and what it costs to finish from there, are then tables that a mark can hold. A move leads to
 * a thread that only stands for the next state, and the emitter leaves that for the real one as it sets the
 * marks. */
#include "ir/json/shapes.h"

enum { FEWEST_CLUSTERS = 4 }; /* fewer are left to threads, if those can track their keys */

static uint64_t obligations_of(const gm_field *key) {
    return key->value ? key->absent | key->dependent | key->forced : 0;
}

/* All of `open` that share keys with the first of them, directly or not. */
static uint64_t tied_to_first(gm_context *context, const gm_shape *shape, uint64_t open) {
    uint64_t tied = open & -open;
    for (uint64_t before = 0; tied != before;) {
        before = tied;
        gm_spend(context, 1 + shape->object.key_count / 4);
        for (const gm_field *key = shape->slots; key < shape->slots + shape->object.key_count; key++)
            tied |= obligations_of(key) & tied ? obligations_of(key) & open : 0;
    }
    return tied;
}

/* False where the keys take too many marks. */
static bool place_keys(const gm_shape *shape, uint64_t tied, gm_cluster *cluster) {
    for (uint32_t slot = 0; slot < shape->object.key_count; slot++) {
        const gm_field *field = &shape->slots[slot];
        if (!(obligations_of(field) & tied))
            continue;
        gm_cell whole;
        uint32_t count = 0;
        const gm_cell *cells = gm_slot_cells(field, tied, &whole, &count);
        const uint32_t width = count ? 32 - (uint32_t)__builtin_clz(count) : 1;
        if (count > GM_CLUSTER_CELLS || cluster->width + width > GM_CLUSTER_WIDTH)
            return false;
        gm_cluster_key *key = &cluster->keys[cluster->key_count++];
        *key = (gm_cluster_key){slot, cluster->width, (1U << width) - 1, count, {{0}}};
        for (uint32_t i = 0; i < count; i++)
            key->cells[i] = cells[i];
        cluster->width += width;
    }
    return true;
}

static void list_states(const gm_shape *shape, uint64_t tied, gm_cluster *cluster) {
    for (uint32_t state = 0; state < 1U << cluster->width; state++) {
        uint64_t unmet = tied;
        bool exists = true, complete = true;
        for (const gm_cluster_key *key = cluster->keys; key < cluster->keys + cluster->key_count; key++) {
            const uint32_t cell = gm_cell_in(key, state);
            exists &= cell <= key->cell_count;
            complete &= cell > 0 || !shape->slots[key->slot].required;
            unmet &= ~(cell ? key->cells[cell - 1].failed : shape->slots[key->slot].absent);
        }
        cluster->states |= (uint32_t)exists << state;
        cluster->closing |= (uint32_t)(exists && complete && !unmet) << state;
        cluster->measures[state] = GM_IMPOSSIBLE;
    }
}

gm_clusters *gm_find_clusters(gm_shapes *shapes, const gm_shape *shape) {
    gm_context *context = shapes->context;
    if (__builtin_popcountll(shape->object.open) < 2 || shape->alternative->objects.min > 0 ||
        !gm_may_leave_to_marks(shape))
        return NULL;
    gm_clusters *found = GM_NEW(context, gm_clusters, 1);
    for (uint64_t open = shape->object.open, tied = 0; open; open &= ~tied) {
        tied = tied_to_first(context, shape, open);
        gm_cluster cluster = {.number = shapes->cluster_count + found->all.count};
        if ((tied & shape->object.closable) || !place_keys(shape, tied, &cluster))
            continue;
        list_states(shape, tied, &cluster);
        GM_PUSH(context, found->all, cluster);
        found->obligations |= tied;
        found->extra_marks += cluster.width;
        for (uint32_t i = 0; i < cluster.key_count; i++)
            found->extra_marks -=
                gm_is_unordered(shapes, shape) || !shape->slots[cluster.keys[i].slot].required;
    }
    uint32_t tested = 0;
    for (const gm_field *key = shape->slots; key < shape->slots + shape->object.key_count; key++)
        tested += ((key->absent | key->dependent) & shape->object.open) != 0;
    if (found->all.count == 0 || (found->all.count < FEWEST_CLUSTERS && tested <= GM_MAX_TRACKED_KEYS) ||
        found->all.count > GM_MAX_DEBTS || shapes->cluster_count + found->all.count > GM_MAX_CLUSTERS ||
        gm_marked_key_count(shapes, shape) + found->extra_marks > GM_FRAME_MARKS)
        return NULL;
    shapes->cluster_count += found->all.count;
    return found;
}

void gm_join_clusters(gm_shape *twin, gm_clusters *clusters, bool unordered) {
    twin->object.open &= ~clusters->obligations;
    for (gm_cluster *cluster = clusters->all.items; cluster < clusters->all.items + clusters->all.count;
         cluster++) {
        for (uint32_t i = 0; i < cluster->key_count; i++) {
            gm_field *key = &twin->slots[cluster->keys[i].slot];
            key->cluster = cluster;
            twin->object.required_count -= unordered && key->required;
            key->required &= !unordered;
        }
    }
}

void gm_add_cluster_moves(gm_shapes *shapes, gm_thread *thread, gm_move move) {
    const gm_cluster *cluster = thread->shape->slots[move.slot].cluster;
    const gm_cluster_key *key = cluster->keys;
    while (key->slot != move.slot)
        key++;
    gm_extent progress = thread->progress;
    progress.position = GM_OWING_IN_CLUSTER;
    progress.used = thread->id;
    move.reliable = false;
    for (uint32_t state = 0; state < GM_CLUSTER_STATES; state++) {
        if (!(cluster->states >> state & 1U) || gm_cell_in(key, state))
            continue;
        for (uint32_t i = 0; i < key->cell_count; i++) {
            progress.open = state | (i + 1) << key->shift;
            progress.count = cluster->number;
            move.note = gm_cluster_note(cluster, 1U << state);
            move.value = key->cells[i].value;
            move.next = gm_thread_at(shapes, progress);
            move.next->paid = thread;
            move.next->cluster = cluster;
            GM_PUSH(shapes->context, shapes->moves, move);
        }
    }
}
