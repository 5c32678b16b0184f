/* The threads of an object.
 *
 * With ordered keys a thread has a position, and either reads that key or skips it. The threads of its free
 * twin have none, and track only the few keys that obligations and a least count rely on. The twin's loose
 * keys are kept from repeating by the frame's marks. Its fixed keys are kept in order by the emitter; see
 * key_items.c. With any_order every key is loose, and by default the first 64 optional ones are. */
#include "ir/json/key_index.h"
#include "ir/json/shapes.h"

enum {
    MAX_FREE_KEYS = 512,
    MAX_FREE_LEFT = 8 /* maxProperties beside required keys takes a thread for each count */
};

static uint32_t binding_max(const gm_shape *shape) {
    const uint32_t max = shape->alternative->objects.max;
    return shape->object.region_count == 0 && max >= shape->object.key_count ? GM_UNBOUNDED : max;
}

static uint32_t obligation_count(const gm_shape *shape) {
    return shape->object.shares_bits ? shape->alternative->objects.break_count
                                     : (uint32_t)__builtin_popcountll(shape->object.open);
}

void gm_start_ordered_object(gm_shapes *shapes, gm_shape *shape) {
    shape->min = shape->count_cap = shape->alternative->objects.min;
    const uint32_t left =
        gm_limit_count(shape, binding_max(shape), shape->object.required_count + obligation_count(shape));
    const uint64_t open = shape->object.open | (shape->object.key_count ? shape->slots[0].opens : 0);
    gm_thread_at(shapes, (gm_extent){.shape = shape->id, .left = left, .open = open});
}

/* Tracks the keys that matter most, and returns false if one that must be tracked is not. */
static bool choose_tracked_keys(gm_shape *shape) {
    const uint64_t open = shape->object.open;
    uint32_t tracked = 0;
    uint32_t optional = 0;
    for (int urgency = 0; urgency < 4; urgency++) {
        for (gm_field *key = shape->slots; key < shape->slots + shape->object.key_count; key++) {
            const bool wanted[] = {key->required && (key->dependent & open), (key->absent & open) != 0,
                                   (key->dependent & open) != 0,
                                   !key->required && shape->min > 1 && optional < shape->min};
            if (key->tracked || !key->value || !wanted[urgency])
                continue;
            if (tracked == GM_MAX_TRACKED_KEYS && urgency == 0)
                return false;
            shape->partial |= tracked == GM_MAX_TRACKED_KEYS || urgency == 3;
            key->tracked = tracked < GM_MAX_TRACKED_KEYS ? 1ULL << tracked++ : 0;
            optional += !key->required;
        }
    }
    return true;
}

/* Returns how many of the keys that may come are left fixed though they are optional. */
static uint32_t choose_loose_keys(gm_shape *shape, bool all) {
    uint32_t optional = 0;
    for (gm_field *key = shape->slots; key < shape->slots + shape->object.key_count; key++) {
        key->loose = all || !key->value || (!key->required && (key->cluster || optional++ < GM_FRAME_MARKS));
        shape->sequenced |= !key->loose;
    }
    return optional > GM_FRAME_MARKS ? optional - GM_FRAME_MARKS : 0;
}

static bool has_one_order(const gm_shapes *shapes, const gm_shape *shape) {
    const gm_object_layout *object = &shape->object;
    uint32_t possible = 0;
    for (uint32_t i = 0; i < object->key_count; i++)
        possible += shape->slots[i].value != NULL;
    if (object->region_count > 0)
        return possible == 0;
    return possible < 2 || (possible == object->required_count && !gm_is_unordered(shapes, shape));
}

/* No completion may count on a fixed optional key, which a later one can have ruled out. */
static bool is_too_large(const gm_shapes *shapes, const gm_shape *twin, uint32_t max,
                         uint32_t fixed_optional) {
    const gm_object_layout *object = &twin->object;
    if (object->shares_bits)
        return true;
    if (object->required_count > 0 && max != GM_UNBOUNDED && max - object->required_count > MAX_FREE_LEFT)
        return true;
    if (shapes->context->options.any_order)
        return object->required_count > GM_FRAME_MARKS || object->key_count > MAX_FREE_KEYS;
    if (twin->alternative->objects.unordered)
        return object->key_count > GM_FRAME_MARKS;
    return object->key_count >= GM_DUE_MASK || (fixed_optional > 0 && (object->open || twin->min > 0));
}

gm_shape *gm_free_object(gm_shapes *shapes, gm_shape *ordered, const gm_debts *debts, gm_clusters *clusters) {
    gm_context *context = shapes->context;
    if (has_one_order(shapes, ordered))
        return NULL;
    const uint32_t required = ordered->object.required_count;
    const uint32_t min = ordered->alternative->objects.min;
    const uint32_t max = binding_max(ordered);
    gm_shape draft = {
        .alternative = ordered->alternative, .object = ordered->object, .min = min ? min - required : 0};
    const gm_object_layout *object = &draft.object;
    draft.object.open &= ~(debts ? debts->obligations : 0);
    draft.slots = gm_duplicate(context, ordered->slots, (size_t)object->key_count + object->region_count,
                               sizeof(gm_field));
    if (clusters)
        gm_join_clusters(&draft, clusters, gm_is_unordered(shapes, ordered));
    draft.partial = context->options.any_order && object->key_count > GM_FRAME_MARKS + GM_FREE_RECORDS;
    const uint32_t fixed_optional = choose_loose_keys(&draft, gm_is_unordered(shapes, ordered));
    if ((shapes->sparing && object->open) || (object->choices && !clusters) ||
        is_too_large(shapes, &draft, max, fixed_optional) || !choose_tracked_keys(&draft)) {
        gm_warn(context, GM_WARNING_NARROWED, context->where,
                "this object's keys stay in schema order: too many are listed, required, counted or tested");
        return NULL;
    }
    if (fixed_optional > 0)
        gm_warn(context, GM_WARNING_NARROWED, context->where,
                "only this object's first %d optional keys may come anywhere; the other %u keep schema order",
                GM_FRAME_MARKS, fixed_optional);
    if (draft.partial)
        gm_warn(context, GM_WARNING_NARROWED, context->where,
                "some of this object's values are allowed only with their keys in schema order");
    gm_shape *shape = gm_add_shape(shapes, ordered->alternative);
    shape->object = *object;
    shape->slots = draft.slots;
    shape->min = shape->count_cap = draft.min;
    shape->partial = draft.partial;
    shape->ordered = ordered;
    shape->debts = debts;
    shape->clusters = clusters;
    shape->sequenced = draft.sequenced;
    shapes->recording |= context->options.any_order;
    const uint32_t left = required == 0         ? gm_limit_count(shape, max, obligation_count(shape))
                          : max == GM_UNBOUNDED ? max
                                                : max - required;
    gm_thread_at(shapes, (gm_extent){.shape = shape->id, .left = left, .open = object->open});
    return shape;
}

/* NULL where an obligation is out of reach. */
static gm_thread *reach(gm_shapes *shapes, const gm_shape *shape, gm_extent progress) {
    const gm_object_layout *object = &shape->object;
    const bool keys_left = progress.position < object->key_count;
    if (progress.open & ~(keys_left ? shape->slots[progress.position].closable : object->closable))
        return NULL;
    progress.open |= keys_left ? shape->slots[progress.position].opens : 0;
    if (!shape->ordered)
        progress.used &= keys_left ? shape->slots[progress.position].choices_ahead : 0;
    else if (progress.used && progress.count == shape->count_cap) {
        gm_spend(shapes->context, object->key_count / 4);
        for (const gm_field *key = shape->slots; key < shape->slots + object->key_count; key++)
            if (key->loose && !((key->absent | key->dependent) & progress.open))
                progress.used &= ~key->tracked;
    }
    return gm_thread_at(shapes, progress);
}

static void add_moves(gm_shapes *shapes, const gm_thread *thread, gm_move move, gm_extent next) {
    gm_cell whole;
    uint32_t count = 0;
    const gm_debts *debts = thread->shape->debts;
    const gm_cell *cells = gm_slot_cells(&thread->shape->slots[move.slot],
                                         next.open | (debts ? debts->obligations : 0), &whole, &count);
    for (uint32_t i = 0; i < count; i++) {
        next.open = thread->progress.open & ~cells[i].failed;
        move.value = cells[i].value;
        move.next = reach(shapes, thread->shape, next);
        if (move.next && debts)
            move.next = gm_owing_thread(shapes, move.next, move.slot, &cells[i]);
        if (move.next)
            GM_PUSH(shapes->context, shapes->moves, move);
    }
}

static gm_move key_move(const gm_shapes *shapes, const gm_shape *shape, uint32_t slot) {
    const uint32_t approach = gm_add_costs(shape->slots[slot].spelling.length, 2 + shapes->gap);
    return (gm_move){.slot = slot, .note = GM_NO_NOTE, .approach = approach, .reliable = true};
}

/* A least count needs an undeclared key that is not recorded only while all earlier keys were required. */
uint32_t gm_most_padding(const gm_thread *thread, bool recorded) {
    const gm_object_layout *object = &thread->shape->object;
    if (recorded)
        return gm_recorded_at_most(thread);
    const uint64_t keys =
        object->open || object->shares_bits ? GM_KEY_WINDOW : gm_least(object->required_count, GM_KEY_WINDOW);
    return gm_add_costs(keys * object->index->longest_detour, 0);
}

static void add_undeclared_moves(gm_shapes *shapes, gm_thread *thread) {
    const gm_shape *shape = thread->shape;
    const gm_object_layout *object = &shape->object;
    const bool recorded =
        object->distinctness == GM_DISTINCT ||
        (object->distinctness == GM_DISTINCT_UNTIL_MIN && thread->progress.count < shape->min);
    thread->other = object->region_count ? thread : NULL;
    for (uint32_t region = 0; region < object->region_count && thread->progress.left > 0; region++) {
        const uint32_t slot = object->key_count + region;
        const uint32_t distance =
            shape->slots[slot].value ? gm_region_distance(object->index, region, 0, 0) : GM_UNBOUNDED;
        if (distance == GM_UNBOUNDED)
            continue;
        const uint32_t approach = gm_add_costs(distance + 2 + shapes->gap, gm_most_padding(thread, recorded));
        const gm_move move = {NULL,     NULL,     slot, recorded ? GM_RECORD_NOTE : GM_WINDOW_NOTE,
                              approach, recorded, true};
        add_moves(shapes, thread, move, gm_count_item(thread));
    }
}

static void explore_ordered(gm_shapes *shapes, gm_thread *thread) {
    const gm_shape *shape = thread->shape;
    const gm_extent progress = thread->progress;
    if (progress.position == shape->object.key_count) {
        thread->closes = progress.open == 0 && progress.count >= shape->min;
        return;
    }
    const gm_field *key = &shape->slots[progress.position];
    if (!key->required) {
        gm_extent skipped = progress;
        skipped.position++;
        skipped.open &= ~key->absent;
        thread->skip = reach(shapes, shape, skipped);
    }
    if (progress.left > 0 && !(progress.used & key->choice)) {
        gm_extent next = gm_count_item(thread);
        next.used |= key->choice;
        next.position++;
        add_moves(shapes, thread, key_move(shapes, shape, progress.position), next);
    }
}

static void explore_free(gm_shapes *shapes, gm_thread *thread) {
    const gm_shape *shape = thread->shape;
    const gm_extent progress = thread->progress;
    const bool counting = progress.count < shape->count_cap;
    uint64_t unmet = progress.open;
    bool awaited = false;
    for (uint32_t slot = 0; slot < shape->object.key_count; slot++) {
        const gm_field *key = &shape->slots[slot];
        if (key->cluster)
            gm_add_cluster_moves(shapes, thread, key_move(shapes, shape, slot));
        if (key->cluster || (key->tracked & progress.used))
            continue;
        /* Tracked keys that are fixed all come, and in order, so that a completion has them as they can be
         * read. */
        const bool in_turn = key->tracked && !key->loose;
        if (in_turn && awaited)
            continue;
        const bool tracked =
            in_turn || (key->tracked && (counting || ((key->absent | key->dependent) & progress.open)));
        unmet &= tracked || !key->value ? ~key->absent : UINT64_MAX;
        awaited |= in_turn || (key->required && (key->dependent & progress.open));
        if (!key->required && progress.left == 0)
            continue;
        gm_extent next = key->required ? progress : gm_count_item(thread);
        next.used |= tracked ? key->tracked : 0;
        gm_move move = key_move(shapes, shape, slot);
        move.note = key->loose ? key->name : GM_NO_NOTE;
        move.reliable =
            tracked || (key->forced & progress.open) || (counting && progress.count == 0 && !key->required);
        add_moves(shapes, thread, move, next);
    }
    thread->closes = unmet == 0 && !awaited && !counting;
}

void gm_explore_object(gm_shapes *shapes, gm_thread *thread) {
    const gm_shape *shape = thread->shape;
    if (shape->ordered)
        explore_free(shapes, thread);
    else
        explore_ordered(shapes, thread);
    thread->declared_count = shapes->moves.count;
    const uint32_t tail = shapes->undeclared_last ? shape->object.key_count : shape->object.tail;
    if (shape->ordered || thread->progress.position >= tail)
        add_undeclared_moves(shapes, thread);
}

gm_thread *gm_skip_to(const gm_shapes *shapes, gm_thread *thread, uint32_t position) {
    enum { SHORT_WALK = 8 };
    while (thread && thread->progress.position < position &&
           (thread->progress.open || thread->progress.used || thread->shape->object.shares_bits ||
            position - thread->progress.position <= SHORT_WALK)) {
        gm_spend(shapes->context, 1);
        thread = thread->skip;
    }
    if (!thread || thread->progress.position == position)
        return thread;
    gm_extent progress = thread->progress;
    if (thread->shape->slots[progress.position].barrier < position)
        return NULL;
    progress.position = position;
    return shapes->threads.items[gm_intern_find(&shapes->thread_keys, &progress, sizeof progress)];
}
