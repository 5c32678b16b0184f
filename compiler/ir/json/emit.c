/* Numbers states by their setting and items, and defines each in turn. */
#include "ir/json/emit.h"

#include "automata/builder.h"

#include <string.h>

enum {
    PLACE_WORDS = sizeof(gm_setting) / sizeof(uint32_t),
    ITEM_WORDS = sizeof(gm_subset_item) / sizeof(uint32_t)
};

gm_emitter *gm_emitter_create(gm_machine *machine, gm_shapes *shapes) {
    gm_emitter *emitter = GM_NEW(machine->context, gm_emitter, 1);
    emitter->context = machine->context;
    emitter->machine = machine;
    emitter->shapes = shapes;
    gm_find_crowds(shapes);
    return emitter;
}

/* Writes them to the emitter's key, and returns its bytes. */
static inline size_t write_key(gm_emitter *emitter, gm_setting setting, gm_subset items) {
    const size_t words = PLACE_WORDS + (size_t)items.count * ITEM_WORDS;
    gm_spend(emitter->context, 3 + (uint64_t)items.count * 2);
    GM_RESERVE(emitter->context, emitter->key, words);
    memcpy(emitter->key.items, &setting, sizeof setting);
    memcpy(emitter->key.items + PLACE_WORDS, items.items, items.count * sizeof(gm_subset_item));
    return words * sizeof(uint32_t);
}

uint32_t gm_intern_items(gm_emitter *emitter, gm_interner *interner, gm_setting setting, gm_subset items,
                         bool *added) {
    const size_t bytes = write_key(emitter, setting, items);
    return gm_intern(emitter->context, interner, emitter->key.items, bytes, added);
}

bool gm_has_state(gm_emitter *emitter, gm_setting setting, gm_subset items) {
    setting = gm_settle(emitter, setting, &items);
    setting.frame = gm_frame_in_use(emitter, setting, items);
    const size_t bytes = write_key(emitter, setting, items);
    return gm_intern_find(&emitter->state_keys, emitter->key.items, bytes) != GM_ABSENT;
}

gm_subset gm_interned_items(const gm_interner *interner, uint32_t number, gm_setting *setting) {
    const gm_interned *entry = &interner->entries.items[number];
    memcpy(setting, entry->key, sizeof *setting);
    return (gm_subset){(const gm_subset_item *)((const uint32_t *)entry->key + PLACE_WORDS),
                       (uint32_t)((entry->bytes - sizeof *setting) / sizeof(gm_subset_item))};
}

gm_target gm_state_for(gm_emitter *emitter, gm_setting setting, gm_subset items) {
    if (items.count == 0)
        return GM_DEAD;
    setting = gm_settle(emitter, setting, &items);
    setting.frame = gm_frame_in_use(emitter, setting, items);
    bool added = false;
    const uint32_t number = gm_intern_items(emitter, &emitter->state_keys, setting, items, &added);
    if (added)
        GM_PUSH(emitter->context, emitter->state_numbers, gm_machine_add_state(emitter->machine));
    return emitter->state_numbers.items[number];
}

void gm_insert_edge(gm_emitter *emitter, gm_edge edge) {
    GM_PUSH(emitter->context, emitter->edges, edge);
    gm_edge *edges = emitter->edges.items;
    uint32_t at = emitter->edges.count - 1;
    for (; at > 0 && edges[at - 1].low > edge.low; at--)
        edges[at] = edges[at - 1];
    edges[at] = edge;
}

void gm_add_edge(gm_emitter *emitter, uint32_t byte, gm_target target) {
    gm_insert_edge(emitter, (gm_edge){(uint8_t)byte, (uint8_t)byte, GM_COUNTER_RESET, target});
}

void gm_add_ray(gm_emitter *emitter, uint32_t low, uint32_t high, gm_subset_item item) {
    GM_PUSH(emitter->context, emitter->rays, (gm_ray){item, (uint8_t)low, (uint8_t)high});
}

static void add_range(gm_emitter *emitter, gm_edge edge, uint32_t low, uint32_t high) {
    edge.low = (uint8_t)low;
    edge.high = (uint8_t)high;
    gm_insert_edge(emitter, edge);
}

static void fan_out_overlapping(gm_emitter *emitter, gm_setting setting, gm_edge_maker *make,
                                const void *argument) {
    const gm_ray *rays = emitter->rays.items;
    uint64_t cuts[5] = {0};
    for (uint32_t i = 0; i < emitter->rays.count; i++) {
        cuts[rays[i].low / 64] |= 1ULL << rays[i].low % 64;
        cuts[(rays[i].high + 1) / 64] |= 1ULL << (rays[i].high + 1) % 64;
    }
    uint16_t starts[257];
    uint16_t range_of[257]; /* of each cut */
    uint32_t ends[258];
    uint32_t range_count = ends[0] = 0;
    for (uint32_t word = 0; word < 5; word++)
        for (uint64_t left = cuts[word]; left; left &= left - 1) {
            starts[range_count] = (uint16_t)(word * 64 + (uint32_t)__builtin_ctzll(left));
            range_of[starts[range_count]] = (uint16_t)range_count;
            ends[++range_count] = 0;
        }
    for (uint32_t i = 0; i < emitter->rays.count; i++)
        for (uint32_t range = range_of[rays[i].low]; range < range_of[rays[i].high + 1]; range++)
            ends[range + 1]++;
    for (uint32_t range = 0; range < range_count; range++)
        ends[range + 1] += ends[range];
    gm_spend(emitter->context, 30 + ends[range_count]);
    GM_RESERVE(emitter->context, emitter->fanned, ends[range_count]);
    for (uint32_t i = 0; i < emitter->rays.count; i++)
        for (uint32_t range = range_of[rays[i].low]; range < range_of[rays[i].high + 1]; range++)
            emitter->fanned.items[ends[range]++] = rays[i].item;
    gm_subset last = {0};
    gm_edge edge = {0};
    for (uint32_t range = 0, begin = 0; range + 1 < range_count; begin = ends[range++]) {
        const gm_subset items = {emitter->fanned.items + begin, ends[range] - begin};
        if (items.count == 0)
            continue;
        if (items.count != last.count ||
            memcmp(items.items, last.items, items.count * sizeof *items.items) != 0)
            edge = make(emitter, setting, last = items, argument);
        add_range(emitter, edge, starts[range], starts[range + 1] - 1U);
    }
}

void gm_fan_out(gm_emitter *emitter, gm_setting setting, gm_edge_maker *make, const void *argument) {
    const gm_ray *rays = emitter->rays.items;
    uint32_t apart = 1;
    while (apart < emitter->rays.count && rays[apart - 1].high < rays[apart].low)
        apart++;
    if (apart < emitter->rays.count) {
        fan_out_overlapping(emitter, setting, make, argument);
    } else {
        gm_edge edge = {0};
        for (uint32_t i = 0; i < emitter->rays.count; i++) {
            if (i == 0 || memcmp(&rays[i].item, &rays[i - 1].item, sizeof rays->item) != 0)
                edge = make(emitter, setting, (gm_subset){&rays[i].item, 1}, argument);
            add_range(emitter, edge, rays[i].low, rays[i].high);
        }
    }
    emitter->rays.count = 0;
}

static gm_target split(gm_emitter *emitter, gm_setting setting, gm_subset items, gm_op test,
                       const uint64_t *cuts, uint32_t count, gm_leaf_maker *make) {
    if (count == 1)
        return make(emitter, setting, items, (uint32_t)cuts[0]);
    const uint32_t half = count / 2;
    const gm_target below = split(emitter, setting, items, test, cuts, half, make);
    const gm_target above = split(emitter, setting, items, test, cuts + half, count - half, make);
    return gm_machine_action(emitter->machine, test, (uint32_t)cuts[half], below, above);
}

gm_target gm_split_at(gm_emitter *emitter, gm_setting setting, gm_subset items, gm_op test,
                      gm_thresholds cuts, gm_leaf_maker *make) {
    if (cuts.count == 0)
        return make(emitter, setting, items, 0);
    GM_PUSH(emitter->context, cuts, 0);
    return split(emitter, setting, items, test, cuts.items,
                 gm_sort_unique(emitter->context, cuts.items, cuts.count), make);
}

static bool reads_undeclared_early(const gm_emitter *emitter, gm_subset items) {
    for (const gm_subset_item *item = items.items; item < items.items + items.count; item++) {
        const gm_thread *other =
            item->other == GM_ABSENT ? NULL : emitter->shapes->threads.items[item->other];
        if (other && !other->shape->ordered && other->progress.position < other->shape->object.key_count)
            return true;
    }
    return false;
}

static void define_state(gm_emitter *emitter, uint32_t number) {
    gm_setting setting;
    const gm_subset items = gm_interned_items(&emitter->state_keys, number, &setting);
    const uint64_t work = emitter->context->work;
    if (setting.phase == GM_PHASE_SCALAR &&
        gm_define_listed_string(emitter, setting, items, emitter->state_numbers.items[number]))
        return;
    emitter->draft = (gm_state_draft){0};
    emitter->edges.count = 0;
    emitter->plans.count = 0;
    if (setting.phase == GM_PHASE_ENTRY)
        gm_define_entry(emitter, setting, items);
    else if (setting.phase == GM_PHASE_SCALAR)
        gm_define_scalar(emitter, setting, items);
    else if (setting.phase == GM_PHASE_RANKED)
        gm_define_ranked(emitter, setting, items.items);
    else if (setting.phase == GM_PHASE_KEY)
        gm_define_key(emitter, setting, items);
    else
        gm_define_container(emitter, setting, items);
    emitter->draft.edges = emitter->edges.items;
    emitter->draft.edge_count = emitter->edges.count;
    emitter->draft.plans = emitter->plans.items;
    emitter->draft.plan_count = emitter->plans.count;
    gm_machine_define(emitter->machine, emitter->state_numbers.items[number], &emitter->draft);
    gm_crowd *crowd = items.count > 1 ? gm_crowd_of(emitter, setting, items) : NULL;
    if (crowd)
        crowd->work += emitter->context->work - work;
    if (setting.frame != 0 && items.count > 1)
        gm_limit_loose_work(emitter->shapes, work);
    if (emitter->shapes->sparing && setting.phase == GM_PHASE_KEY && reads_undeclared_early(emitter, items))
        gm_limit_early_work(emitter->shapes, work);
}

void gm_emit_all(gm_emitter *emitter) {
    do {
        while (emitter->defined_count < emitter->state_keys.entries.count)
            define_state(emitter, emitter->defined_count++);
    } while (gm_fill_sites(emitter));
}
