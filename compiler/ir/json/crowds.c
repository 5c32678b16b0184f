/* Bounds the states of a crowd: a union of many objects, whose branches may drop out in any combination.
 *
 * Each set of branches that is alive after a value takes a copy of the states inside keys. Sets are admitted
 * one at a time, those that the fewest keys lead to first. Once the crowd has had its share of the work, a
 * new set is thinned to a few branches. The first always stays, and since it leads, no cost changes. */
#include "ir/json/emit.h"

/* The first try may well have the work for every set of a dozen, so it leaves those whole. */
enum { FEW_OBJECTS = 5, FEW_AT_FIRST = 12 };

/* The divisors of max_work that give a crowd's `free` and `stage`. The first try has only a sixth of it. */
typedef struct shares {
    uint32_t free, stage;
} shares;
static const shares FIRST_TRY = {4, 16}, LATER_TRY = {32, 96}, ALL_IN_ONE = {24, 256};

static gm_crowd *new_crowd(gm_shapes *shapes, shares allowed, bool across_members) {
    const uint64_t work = shapes->context->options.max_work;
    const gm_crowd crowd = {0, work / allowed.free, work / allowed.stage + 1, across_members};
    return gm_duplicate(shapes->context, &crowd, 1, sizeof crowd);
}

static void gather_crowd(gm_shapes *shapes, const gm_value *value) {
    uint32_t objects = 0;
    for (uint32_t i = 0; i < value->count; i++)
        objects += gm_shape_type(value->shapes[i]) == GM_JSON_OBJECT;
    if (objects <= (shapes->sparing ? FEW_OBJECTS : FEW_AT_FIRST))
        return;
    gm_crowd *crowd = new_crowd(shapes, shapes->sparing ? LATER_TRY : FIRST_TRY, false);
    for (uint32_t i = 0; i < value->count; i++) {
        gm_shape *shape = value->shapes[i];
        shape->crowd = gm_shape_type(shape) == GM_JSON_OBJECT ? crowd : NULL;
        if (shape->ordered)
            shape->ordered->crowd = crowd;
    }
}

void gm_find_crowds(gm_shapes *shapes) {
    /* In the default order a second try may keep every branch, with its keys in schema order. */
    if (!shapes->sparing && !shapes->context->options.any_order)
        return;
    /* Small unions multiply too where they recur inside each other, so the last try has them all as one. */
    gm_crowd *all = shapes->undeclared_last ? new_crowd(shapes, ALL_IN_ONE, true) : NULL;
    for (uint32_t i = 0; all && i < shapes->shapes.count; i++)
        shapes->shapes.items[i]->crowd =
            gm_shape_type(shapes->shapes.items[i]) == GM_JSON_OBJECT ? all : NULL;
    for (uint32_t i = 0; i < shapes->values.count; i++)
        gather_crowd(shapes, shapes->values.items[i]);
}

gm_crowd *gm_crowd_of(const gm_emitter *emitter, gm_setting setting, gm_subset items) {
    if (setting.phase < GM_PHASE_OPENED)
        return NULL;
    for (const gm_subset_item *item = items.items + 1; item < items.items + items.count; item++) {
        gm_crowd *crowd = gm_container_of(emitter, setting, item)->crowd;
        if (crowd && (crowd->across_members || item->member == item[-1].member))
            return crowd;
    }
    return NULL;
}

/* Whether the text so far speaks for the branch: it has tested this value, or is nearer to its end. */
static bool is_likely(const gm_emitter *emitter, const gm_subset_item *item, const gm_subset_item *first) {
    return (item->value != first->value && gm_item_value(emitter, item)->term != GM_ANYTHING) ||
           gm_item_thread(emitter, item)->measure.cost < gm_item_thread(emitter, first)->measure.cost;
}

static bool is_known(gm_emitter *emitter, gm_setting setting, gm_subset items) {
    gm_subset_item *plain = gm_duplicate(emitter->context, items.items, items.count, sizeof *plain);
    for (uint32_t i = 0; i < items.count; i++)
        plain[i].value = 0;
    return gm_has_state(emitter, setting, (gm_subset){plain, items.count});
}

void gm_thin_crowd(gm_emitter *emitter, gm_setting setting, gm_subset_builder *items) {
    gm_context *context = emitter->context;
    const gm_crowd *crowd = gm_crowd_of(emitter, setting, gm_span_of(items));
    if (!crowd || crowd->work <= crowd->free || is_known(emitter, setting, gm_span_of(items)))
        return;
    const uint64_t stage = (crowd->work - crowd->free) / crowd->stage;
    const uint32_t most = stage < 2 ? 4 : stage < 6 ? 2 : 1;
    uint32_t count = 1;
    for (uint32_t i = 1, first = 0; i < items->count; i++) {
        const gm_subset_item *item = &items->items[i];
        if (!crowd->across_members && item->member != items->items[first].member)
            first = count;
        if (first == count || (count - first < most && is_likely(emitter, item, &items->items[first])))
            items->items[count++] = *item;
    }
    if (count < items->count)
        gm_warn(context, GM_WARNING_NARROWED,
                gm_item_thread(emitter, items->items)->shape->alternative->source,
                "too many of these branches overlap, so an object's first keys may settle which it follows");
    items->count = count;
}
