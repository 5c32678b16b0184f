/* Marks and records: what a container remembers of the keys or values that it has seen. */
#include "ir/json/emit.h"

static bool uses_marks(const gm_shape *shape) {
    return shape->ordered || (shape->array.candidates && !shape->array.tracked);
}

/* The marks of the containers that open together. */
typedef struct gm_mark_table {
    gm_interner names;
    GM_VECTOR(uint32_t) marks; /* of each name */
} gm_mark_table;

static bool has_mark(const gm_mark_table *table, uint32_t name) {
    return gm_intern_find(&table->names, &name, sizeof name) != GM_ABSENT;
}

/* Gives the name `mark`, unless it has one. */
static uint32_t set_mark(gm_context *context, gm_mark_table *table, uint32_t name, uint32_t mark) {
    gm_spend(context, 3);
    const uint32_t number = gm_intern(context, &table->names, &name, sizeof name, NULL);
    if (number == table->marks.count)
        GM_PUSH(context, table->marks, mark);
    return table->marks.items[number];
}

static uint32_t add_mark(gm_context *context, gm_mark_table *table, uint32_t name) {
    return set_mark(context, table, name, table->marks.count);
}

/* Required keys need the frame's own bits, which never run out of room. */
static bool add_required_marks(gm_context *context, gm_mark_table *marks, const gm_shape *shape) {
    uint32_t needed = marks->marks.count;
    const gm_field *end = shape->slots + shape->object.key_count;
    for (const gm_field *key = shape->slots; key < end; key++)
        needed += key->required && !has_mark(marks, key->name);
    for (const gm_field *key = shape->slots; key < end && needed <= GM_FRAME_MARKS; key++)
        if (key->required)
            add_mark(context, marks, key->name);
    return needed <= GM_FRAME_MARKS;
}

static void add_other_marks(gm_context *context, gm_mark_table *marks, const gm_shape *shape) {
    for (uint32_t i = 0; shape->ordered && i < shape->object.key_count; i++)
        if (shape->slots[i].value && shape->slots[i].loose && !shape->slots[i].cluster)
            add_mark(context, marks, shape->slots[i].name);
    for (uint32_t i = 0; i < shape->array.candidate_count; i++) {
        const uint32_t note = shape->array.candidates[i].note;
        if (note != GM_RECORD_NOTE && add_mark(context, marks, note) >= GM_FRAME_MARKS && shape->min > 0 &&
            shape->array.distinct_count <= GM_FRAME_MARKS)
            gm_fail(context, GM_ERROR_UNSUPPORTED, shape->alternative->arrays.unique,
                    "overlapping arrays of unique items list more than %d values between them",
                    GM_FRAME_MARKS);
    }
}

static void keep_order(gm_emitter *emitter, gm_subset_item *item) {
    const gm_shape *shape = gm_item_thread(emitter, item)->shape;
    gm_warn(emitter->context, GM_WARNING_NARROWED, shape->alternative->source,
            "this object's keys stay in schema order%s: the objects that may stand in its place are too many",
            shape->ordered->partial           ? ", and its dependencies are settled in advance"
            : shape->ordered->object.gathered ? ", with those that conditions tie following each other"
                                              : "");
    item->thread = shape->ordered->threads.items[0]->id;
    if (shape->crowd && !emitter->shapes->sparing) /* a second try, with all in order, would lose less */
        shape->crowd->free = UINT64_MAX;
}

static bool may_read(gm_context *context, const gm_shape *shape, gm_name name) {
    gm_spend(context, 1 + shape->object.key_count / 8);
    for (uint32_t i = 0; i < shape->object.key_count; i++)
        if (shape->slots[i].name == name)
            return shape->slots[i].value != NULL;
    return shape->object.region_count > 0;
}

/* Two names can share one of the frame's bits where no object reads both. `taken` has each item's bits. */
static bool share_marks(gm_emitter *emitter, gm_mark_table *table, const gm_shape *shape, gm_subset items,
                        uint64_t *taken) {
    gm_context *context = emitter->context;
    for (const gm_field *key = shape->slots; key < shape->slots + shape->object.key_count; key++) {
        if (!key->loose || !key->value || key->cluster || has_mark(table, key->name))
            continue;
        uint64_t barred = 0;
        emitter->key.count = 0;
        for (uint32_t i = 0; i < items.count; i++) {
            const gm_shape *reader = gm_item_thread(emitter, &items.items[i])->shape;
            if (reader == shape || (reader->ordered && may_read(context, reader, key->name))) {
                barred |= taken[i];
                GM_PUSH(context, emitter->key, i);
            }
        }
        if (barred == UINT64_MAX)
            return false;
        const uint32_t mark = set_mark(context, table, key->name, (uint32_t)__builtin_ctzll(~barred));
        for (uint32_t i = 0; i < emitter->key.count; i++)
            taken[emitter->key.items[i]] |= 1ULL << mark;
    }
    return true;
}

/* Gives a free bit to each trigger that is not a key. Returns false where they run out. */
static bool mark_triggers(gm_context *context, gm_mark_table *table, const gm_shape *shape, uint64_t *used) {
    for (const gm_debt *debt = shape->debts->items; debt < shape->debts->items + shape->debts->count;
         debt++) {
        if (!has_mark(table, debt->trigger) && *used == UINT64_MAX)
            return false;
        if (!has_mark(table, debt->trigger))
            *used |= 1ULL << set_mark(context, table, debt->trigger, (uint32_t)__builtin_ctzll(~*used));
    }
    return true;
}

/* Gives each cluster a run of free bits, from the top. */
static bool mark_clusters(gm_context *context, gm_mark_table *table, const gm_clusters *clusters,
                          uint64_t *used) {
    for (uint32_t i = 0; i < clusters->all.count; i++) {
        const gm_cluster *cluster = &clusters->all.items[i];
        if (has_mark(table, gm_cluster_note(cluster, 0)))
            continue;
        const uint64_t run = (1ULL << cluster->width) - 1;
        int first = GM_FRAME_MARKS - (int)cluster->width;
        while (first >= 0 && (*used >> first & run))
            first--;
        if (first < 0)
            return false;
        *used |= run << set_mark(context, table, gm_cluster_note(cluster, 0), (uint32_t)first);
    }
    return true;
}

/* Debts and clusters need the frame's own bits and a share of a byte's hops, and no mark may use up the depth
 * that they need. */
static void mark_debts(gm_emitter *emitter, gm_mark_table *table, gm_subset_builder *items) {
    enum { MOST_BESIDE_DEBTS = 24, MOST_WITH_CLUSTERS = 2 };
    uint64_t used = 0;
    bool fits = items->count <= MOST_BESIDE_DEBTS;
    for (uint32_t i = 0; i < table->marks.count; i++) {
        fits &= table->marks.items[i] < GM_FRAME_MARKS;
        used |= 1ULL << table->marks.items[i] % GM_FRAME_MARKS;
    }
    uint32_t count = 0, clustered = 0;
    for (gm_subset_item *item = items->items; item < items->items + items->count; item++) {
        const gm_shape *shape = gm_item_thread(emitter, item)->shape;
        const uint32_t tests =
            (shape->debts ? shape->debts->count : 0) + (shape->clusters ? shape->clusters->all.count : 0);
        if (tests == 0)
            continue;
        if (fits && count + tests <= GM_MAX_DEBTS &&
            (!shape->clusters || (clustered++ < MOST_WITH_CLUSTERS &&
                                  mark_clusters(emitter->context, table, shape->clusters, &used))) &&
            (!shape->debts || mark_triggers(emitter->context, table, shape, &used)))
            count += tests;
        else
            keep_order(emitter, item);
    }
}

/* The record serves one way of telling items apart at a time, so overlapping arrays do without. */
static void stand_in_for_arrays(gm_emitter *emitter, gm_subset_builder *items) {
    const gm_shape *first = gm_item_thread(emitter, items->items)->shape;
    bool alike = true;
    for (uint32_t i = 1; i < items->count; i++)
        alike &=
            gm_item_thread(emitter, &items->items[i])->shape->array.identified == first->array.identified;
    for (gm_subset_item *item = items->items; !alike && item < items->items + items->count; item++) {
        const gm_shape *shape = gm_item_thread(emitter, item)->shape;
        if (!shape->array.identified)
            continue;
        if (!shape->array.single)
            gm_fail(
                emitter->context, GM_ERROR_UNSUPPORTED, shape->alternative->arrays.unique,
                "uniqueItems with a minItems above 1 can't be enforced on such items where another array may "
                "stand in this one's place");
        gm_warn(emitter->context, GM_WARNING_NARROWED, shape->alternative->arrays.unique,
                "this array has one item at most where another array may stand in its place");
        item->thread = shape->array.single->threads.items[0]->id;
    }
}

/* With any_order, marks past the frame's bits go in the record. By default none does, so depth is never
 * spent. */
uint32_t gm_open_frame(gm_emitter *emitter, gm_subset_builder *items) {
    gm_context *context = emitter->context;
    gm_mark_table table = {0};
    stand_in_for_arrays(emitter, items);
    uint64_t *taken = GM_NEW(context, uint64_t, items->count);
    const bool crowded = emitter->shapes->sparing && items->count > 2;
    for (gm_subset_item *item = items->items; item < items->items + items->count; item++) {
        const gm_shape *shape = gm_item_thread(emitter, item)->shape;
        if (shape->ordered &&
            (crowded ||
             !(context->options.any_order ? add_required_marks(context, &table, shape)
                                          : share_marks(emitter, &table, shape, gm_span_of(items), taken))))
            keep_order(emitter, item);
    }
    for (const gm_subset_item *item = items->items; item < items->items + items->count; item++)
        if (uses_marks(gm_item_thread(emitter, item)->shape))
            add_other_marks(context, &table, gm_item_thread(emitter, item)->shape);
    mark_debts(emitter, &table, items);
    if (table.marks.count == 0)
        return 0;
    bool added = false;
    emitter->key.count = 0;
    for (uint32_t i = 0; i < table.marks.count; i++) {
        GM_PUSH(context, emitter->key, *(const uint32_t *)table.names.entries.items[i].key);
        GM_PUSH(context, emitter->key, table.marks.items[i]);
    }
    const uint32_t number = gm_intern(context, &emitter->frame_keys, emitter->key.items,
                                      emitter->key.count * sizeof(uint32_t), &added);
    if (added)
        GM_PUSH(context, emitter->frames, gm_duplicate(context, &table, 1, sizeof table));
    return number + 1;
}

uint32_t gm_frame_in_use(const gm_emitter *emitter, gm_setting setting, gm_subset items) {
    for (const gm_subset_item *item = items.items; setting.frame && item < items.items + items.count; item++)
        if (uses_marks(gm_container_of(emitter, setting, item)))
            return setting.frame;
    return 0;
}

uint32_t gm_mark_of(const gm_emitter *emitter, gm_setting setting, uint32_t note) {
    if (note >= GM_RECORD_NOTE)
        return GM_NO_MARK;
    const gm_mark_table *table = emitter->frames.items[setting.frame - 1];
    const uint32_t states = gm_is_cluster_note(note) ? (uint16_t)note : 0;
    const uint32_t name = note - states;
    const uint32_t mark = table->marks.items[gm_intern_find(&table->names, &name, sizeof name)];
    return gm_is_cluster_note(note) ? GM_CLUSTER_MARK | mark << GM_CLUSTER_STATES | states : mark;
}

uint32_t gm_debt_mark(const gm_emitter *emitter, gm_setting setting, const gm_shape *shape,
                      const gm_debt *debt) {
    return GM_DEBT_MARK | gm_mark_of(emitter, setting, debt->trigger) << 8 |
           gm_mark_of(emitter, setting, shape->slots[debt->slot].name);
}

/* Returns the marks that say what the item's thread owes, and moves it on, once it is time to set them. */
static uint64_t incur_debts(const gm_emitter *emitter, gm_setting setting, gm_subset_item *item) {
    const gm_thread *thread = gm_item_thread(emitter, item);
    if (!thread->paid ||
        (thread->progress.position != GM_OWING_BY_KEY && setting.phase != GM_PHASE_AFTER_VALUE))
        return 0;
    item->thread = thread->paid->id;
    if (thread->cluster)
        return thread->progress.open << (gm_mark_of(emitter, setting, gm_cluster_note(thread->cluster, 0)) >>
                                         GM_CLUSTER_STATES) %
                                            GM_FRAME_MARKS;
    uint64_t marks = 0;
    for (uint64_t debts = thread->progress.open; debts; debts &= debts - 1) {
        const gm_debt *debt = &thread->shape->debts->items[__builtin_ctzll(debts)];
        marks |= 1ULL << gm_mark_of(emitter, setting, debt->trigger) % GM_FRAME_MARKS;
    }
    return marks;
}

/* Two spellings of one number lead to the same thread. */
static gm_target state_without_repeats(gm_emitter *emitter, gm_setting setting, gm_subset items) {
    gm_subset_builder *kept = &emitter->fanned;
    kept->count = 0;
    uint64_t marks = 0;
    for (uint32_t i = 0; i < items.count; i++) {
        gm_subset_item item = items.items[i];
        marks |= incur_debts(emitter, setting, &item);
        const gm_subset_item *last = kept->count ? &kept->items[kept->count - 1] : NULL;
        if (!last || item.member != last->member || item.thread != last->thread || item.value != last->value)
            GM_PUSH(emitter->context, *kept, item);
    }
    gm_target target = gm_state_for(emitter, setting, gm_span_of(kept));
    for (; marks; marks &= marks - 1)
        target = gm_machine_action(emitter->machine, GM_OP_MARK, (uint32_t)__builtin_ctzll(marks), target,
                                   GM_DEAD);
    return target;
}

static gm_target remember_key(gm_emitter *emitter, gm_target next) {
    return emitter->undeclared ? gm_machine_action(emitter->machine, GM_OP_REMEMBER_KEY, 0, next, GM_DEAD)
                               : next;
}

static gm_target take_first_note(gm_emitter *emitter, gm_setting setting, gm_subset items) {
    uint32_t note = GM_NO_NOTE;
    for (uint32_t i = 0; i < items.count && note == GM_NO_NOTE; i++)
        note = items.items[i].note;
    if (note == GM_NO_NOTE)
        return remember_key(emitter, state_without_repeats(emitter, setting, items));
    gm_subset_builder taken = {0};
    gm_subset_builder others = {0};
    for (uint32_t i = 0; i < items.count; i++) {
        gm_subset_item item = items.items[i];
        /* A cluster is in one state at a time. */
        const bool excluded =
            gm_is_cluster_note(note) && item.note != note && (item.note ^ note) <= UINT16_MAX;
        if (item.note == note) {
            item.note = GM_NO_NOTE;
            item.spills = false;
            item.unseen = false;
        } else {
            GM_PUSH(emitter->context, others, item);
        }
        if (!excluded)
            GM_PUSH(emitter->context, taken, item);
    }
    gm_machine *machine = emitter->machine;
    const gm_target seen = take_first_note(emitter, setting, gm_span_of(&others));
    gm_target fresh = take_first_note(emitter, setting, gm_span_of(&taken));
    if (note == GM_WINDOW_NOTE)
        return gm_machine_action(machine, GM_OP_IF_KEY_SEEN, 0, seen, fresh);
    const bool record = note == GM_RECORD_NOTE;
    const uint32_t mark = record ? 0 : gm_mark_of(emitter, setting, note);
    if (!gm_is_cluster_note(note))
        fresh = gm_machine_action(machine, record ? GM_OP_RECORD : GM_OP_MARK, mark, fresh, GM_DEAD);
    if (items.items[0].unseen)
        return fresh;
    return gm_machine_action(machine, record ? GM_OP_IF_RECORDED : GM_OP_IF_MARKED, mark, seen, fresh);
}

static uint32_t room_for_note(const gm_emitter *emitter, gm_setting setting, const gm_subset_item *item) {
    return setting.phase == GM_PHASE_BEFORE_COLON && item->spills ? gm_item_measure(emitter, item).height : 0;
}

/* A note often uses up no room after all, so a key's item that did not fit is dropped before it could come
   back to life. An array's was dropped at the call. */
gm_target gm_take_notes(gm_emitter *emitter, gm_setting setting, gm_subset items) {
    uint32_t most = 0;
    for (uint32_t i = 0; i < items.count; i++)
        most = gm_most(most, room_for_note(emitter, setting, &items.items[i]));
    if (most == 0 || items.count == 1)
        return take_first_note(emitter, setting, items);
    gm_subset_builder lower = {0};
    for (uint32_t i = 0; i < items.count; i++)
        if (room_for_note(emitter, setting, &items.items[i]) < most)
            GM_PUSH(emitter->context, lower, items.items[i]);
    const gm_target all = take_first_note(emitter, setting, items);
    return gm_machine_action(emitter->machine, GM_OP_IF_ROOM, most, all,
                             gm_take_notes(emitter, setting, gm_span_of(&lower)));
}
