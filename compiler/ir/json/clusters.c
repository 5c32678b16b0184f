/* Obligations that tie a few keys to each other and to no other key, as each of a form's conditions does.
 *
 * Threads would multiply with every such cluster. A free twin keeps the state of each in up to four of the
 * frame's marks instead: for each key, 0 until it has come and then the number of its value's cell. The keys
 * of a choice share their marks. What the state allows, and what it costs to finish from there, are then
 * tables that a mark can hold. A move leads to a thread that only stands for the next state, and the emitter
 * leaves that for the real one as it sets the marks. */
#include "ir/json/shapes.h"

enum { FEWEST_CLUSTERS = 4 }; /* fewer are left to threads, if those can track their keys */

static uint64_t obligations_of(const gm_field *key) {
    return key->value ? key->absent | key->dependent | key->forced : 0;
}

/* Some of an object's obligations and choices. */
typedef struct knot {
    uint64_t obligations, choices;
} knot;

static bool is_in(const gm_field *key, knot tied) {
    return (obligations_of(key) & tied.obligations) || (key->choice & tied.choices);
}

/* All of `open` that share keys with the first of them, directly or not. */
static knot tied_to_first(gm_context *context, const gm_shape *shape, knot open) {
    knot tied = {open.obligations & -open.obligations, open.obligations ? 0 : open.choices & -open.choices};
    for (knot before = {0, 0}; tied.obligations != before.obligations || tied.choices != before.choices;) {
        before = tied;
        gm_spend(context, 1 + shape->object.key_count / 4);
        for (const gm_field *key = shape->slots; key < shape->slots + shape->object.key_count; key++)
            if (is_in(key, tied))
                tied = (knot){tied.obligations | (obligations_of(key) & open.obligations),
                              tied.choices | key->choice};
    }
    return tied;
}

/* Numbers the key's cells, after those of the earlier keys of its choice. Keys that do the same to the
   obligations share a number. Returns the greatest so far. */
static uint32_t number_cells(const gm_shape *shape, uint64_t tied, const gm_cluster *cluster,
                             gm_cluster_key *key) {
    const gm_field *field = &shape->slots[key->slot];
    uint32_t last = 0;
    for (const gm_cluster_key *rival = cluster->keys; rival < key; rival++) {
        const gm_field *other = &shape->slots[rival->slot];
        if (!(other->choice & field->choice))
            continue;
        last = gm_most(last, rival->first + rival->cell_count - 1);
        if (key->cell_count == 1 && rival->cell_count == 1 &&
            !(((key->cells->failed ^ rival->cells->failed) | (field->absent ^ other->absent)) & tied))
            key->first = rival->first;
    }
    key->first = key->first ? key->first : last + 1;
    return gm_most(last, key->first + key->cell_count - 1);
}

/* Gives marks to `leader` and the later keys of its choice. False where they take too many. */
static bool place_choice(const gm_shape *shape, uint64_t tied, gm_cluster *cluster, gm_cluster_key *leader) {
    const uint64_t choice = shape->slots[leader->slot].choice;
    gm_cluster_key *const end = choice ? cluster->keys + cluster->key_count : leader + 1;
    uint32_t last = 1;
    for (gm_cluster_key *key = leader; key < end; key++)
        if (shape->slots[key->slot].choice == choice)
            last = gm_most(last, number_cells(shape, tied, cluster, key));
    const uint32_t width = 32 - (uint32_t)__builtin_clz(last);
    for (gm_cluster_key *key = leader; key < end; key++) {
        if (shape->slots[key->slot].choice == choice) {
            key->shift = cluster->width;
            key->mask = (1U << width) - 1;
        }
    }
    cluster->width += width;
    return cluster->width <= GM_CLUSTER_WIDTH;
}

static bool place_keys(gm_context *context, const gm_shape *shape, knot tied, gm_cluster *cluster) {
    GM_VECTOR(gm_cluster_key) keys = {0};
    for (uint32_t slot = 0; slot < shape->object.key_count; slot++) {
        if (!is_in(&shape->slots[slot], tied))
            continue;
        gm_cell whole;
        gm_cluster_key key = {.slot = slot};
        const gm_cell *cells = gm_slot_cells(&shape->slots[slot], tied.obligations, &whole, &key.cell_count);
        if (key.cell_count > GM_CLUSTER_CELLS)
            return false;
        for (uint32_t i = 0; i < key.cell_count; i++)
            key.cells[i] = cells[i];
        gm_spend(context, keys.count);
        GM_PUSH(context, keys, key);
    }
    cluster->keys = keys.items;
    cluster->key_count = keys.count;
    for (uint32_t i = 0; i < keys.count; i++)
        if (keys.items[i].mask == 0 && !place_choice(shape, tied.obligations, cluster, &keys.items[i]))
            return false;
    return true;
}

static void list_states(const gm_shape *shape, uint64_t tied, gm_cluster *cluster) {
    for (uint32_t state = 0; state < 1U << cluster->width; state++) {
        uint64_t unmet = tied;
        uint32_t unexplained = state;
        bool complete = true;
        for (const gm_cluster_key *key = cluster->keys; key < cluster->keys + cluster->key_count; key++) {
            const uint32_t cell = gm_cell_in(key, unexplained) - key->first;
            const bool came = cell < key->cell_count;
            unexplained &= came ? ~(key->mask << key->shift) : state;
            complete &= came || !shape->slots[key->slot].required;
            unmet &= ~(came ? key->cells[cell].failed : shape->slots[key->slot].absent);
        }
        cluster->states |= (uint32_t)!unexplained << state;
        cluster->closing |= (uint32_t)(!unexplained && complete && !unmet) << state;
        cluster->measures[state] = GM_IMPOSSIBLE;
    }
}

static bool are_needed(const gm_shape *shape, const gm_clusters *found) {
    uint32_t tested = 0;
    for (const gm_field *key = shape->slots; key < shape->slots + shape->object.key_count; key++)
        tested += ((key->absent | key->dependent) & shape->object.open) != 0;
    return shape->object.choices || found->all.count >= FEWEST_CLUSTERS ||
           (found->all.count > 0 && tested > GM_MAX_TRACKED_KEYS);
}

gm_clusters *gm_find_clusters(gm_shapes *shapes, const gm_shape *shape) {
    gm_context *context = shapes->context;
    knot open = {shape->object.open, shape->object.choices};
    if ((__builtin_popcountll(open.obligations) < 2 && !open.choices) ||
        shape->alternative->objects.min > 0 || !gm_may_leave_to_marks(shape))
        return NULL;
    gm_clusters *found = GM_NEW(context, gm_clusters, 1);
    while (open.obligations || open.choices) {
        const knot tied = tied_to_first(context, shape, open);
        open = (knot){open.obligations & ~tied.obligations, open.choices & ~tied.choices};
        gm_cluster cluster = {.number = shapes->cluster_count + found->all.count};
        if ((tied.obligations & shape->object.closable) || !place_keys(context, shape, tied, &cluster)) {
            if (tied.choices)
                return NULL; /* the threads of a twin can't keep one */
            continue;
        }
        list_states(shape, tied.obligations, &cluster);
        GM_PUSH(context, found->all, cluster);
        found->obligations |= tied.obligations;
        found->extra_marks += cluster.width;
        for (uint32_t i = 0; i < cluster.key_count; i++)
            found->extra_marks -=
                gm_is_unordered(shapes, shape) || !shape->slots[cluster.keys[i].slot].required;
    }
    if (!are_needed(shape, found) || found->all.count > GM_MAX_DEBTS ||
        shapes->cluster_count + found->all.count > GM_MAX_CLUSTERS ||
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
            progress.open = state | (key->first + i) << key->shift;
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
