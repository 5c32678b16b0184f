/* The threads of an array. `open` holds the count of each `contains`, as digits of mixed radix. */
#include "ir/json/shapes.h"
#include "schema/alternative.h"
#include "schema/form.h"
#include "schema/term.h"

enum {
    MAX_CONTAINS = 64,
    MAX_UNROLLED_MIN = 4 /* past the prefix; a greater minItems goes to the frame's count */
};

static uint64_t radix(const gm_contains *contains) {
    return (uint64_t)(contains->max == GM_UNBOUNDED ? contains->min : contains->max) + 1;
}

/* An item that fails a test is one that its `contains` counts. */
static void fill_slot(gm_shapes *shapes, const gm_arrays *arrays, gm_field *slot, uint32_t position,
                      gm_term only) {
    gm_term tests[MAX_CONTAINS];
    for (uint32_t i = 0; i < arrays->contains_count; i++)
        tests[i] = position < arrays->contains[i].from
                       ? GM_ANYTHING
                       : gm_term_not(shapes->normal, arrays->contains[i].term);
    gm_fill_slot(shapes, slot, gm_term_and(shapes->normal, gm_item_term(arrays, position), only), tests,
                 arrays->contains_count);
}

/* Tracked candidates have a slot each at each position. */
static uint32_t slots_per_position(const gm_shape *shape) {
    return shape->array.tracked ? shape->array.candidate_count : 1;
}

void gm_start_array(gm_shapes *shapes, gm_shape *shape) {
    gm_context *context = shapes->context;
    const gm_arrays *arrays = &shape->alternative->arrays;
    gm_array_layout *array = &shape->array;
    uint32_t last = arrays->prefix_count;
    uint64_t combinations = 1;
    uint32_t reserve = 0;
    for (uint32_t i = 0; i < arrays->contains_count; i++) {
        const gm_contains *some = &arrays->contains[i];
        last = gm_most(last, some->from);
        reserve = gm_add_costs(reserve, some->min);
        if (arrays->contains_count > MAX_CONTAINS ||
            __builtin_mul_overflow(combinations, radix(some), &combinations))
            gm_fail(context, GM_ERROR_LIMIT, NULL, "an array is subject to too many \"contains\" counts");
    }
    array->slot_count = last + 1;
    if (arrays->unique)
        gm_list_unique_items(shapes, shape);
    const uint32_t each = slots_per_position(shape);
    shape->slots = GM_NEW(context, gm_field, (size_t)array->slot_count * each);
    for (uint32_t position = 0; position <= last; position++)
        for (uint32_t i = 0; i < each; i++)
            fill_slot(shapes, arrays, &shape->slots[(size_t)position * each + i], position,
                      array->tracked ? array->candidates[i].term : GM_ANYTHING);

    const bool counted =
        !arrays->unique && arrays->contains_count == 0 && arrays->min > last + MAX_UNROLLED_MIN;
    shape->counted_min = counted ? arrays->min : 0;
    shape->min = counted ? last + 1 : arrays->min;
    shape->count_cap = gm_most(last, shape->min);
    const uint32_t max = array->identified ? array->most : arrays->max;
    if (arrays->min <= (array->candidates ? array->distinct_count : max))
        gm_thread_at(shapes, (gm_extent){.shape = shape->id, .left = gm_limit_count(shape, max, reserve)});
}

/* Returns false where an item with these matches is one too many. */
static bool count_matches(const gm_arrays *arrays, uint64_t matches, uint64_t *counts) {
    uint64_t unit = 1;
    for (uint32_t i = 0; i < arrays->contains_count; unit *= radix(&arrays->contains[i++])) {
        const gm_contains *some = &arrays->contains[i];
        const bool full = *counts / unit % radix(some) + 1 == radix(some);
        if ((matches >> i & 1U) && full && some->max != GM_UNBOUNDED)
            return false;
        *counts += (matches >> i & 1U) && !full ? unit : 0;
    }
    return true;
}

static void add_moves(gm_shapes *shapes, const gm_thread *thread, const gm_field *slot, uint64_t relevant,
                      uint64_t used) {
    gm_cell whole;
    uint32_t count = 0;
    const gm_cell *cells = gm_slot_cells(slot, relevant, &whole, &count);
    for (uint32_t i = 0; i < count; i++) {
        gm_extent next = gm_count_item(thread);
        next.used |= used;
        if (count_matches(&thread->shape->alternative->arrays, cells[i].failed, &next.open))
            GM_PUSH(shapes->context, shapes->moves,
                    (gm_move){cells[i].value, gm_thread_at(shapes, next), 0, GM_NO_NOTE, 0, false, true});
    }
}

/* Any value may be gone once one has come, so a completion counts on a string that can be made new, or
   else on the cost of the longest value. */
static void add_noted_moves(gm_shapes *shapes, const gm_thread *thread) {
    const gm_array_layout *array = &thread->shape->array;
    gm_thread *next = gm_thread_at(shapes, gm_count_item(thread));
    const bool first = thread->progress.count == 0 && thread->shape->count_cap > 0;
    uint32_t surest = 0;
    uint32_t longest = 0;
    gm_spend(shapes->context, (uint64_t)array->candidate_count * 4);
    for (uint32_t i = 0; i < array->candidate_count; i++) {
        const gm_candidate *candidate = &array->candidates[i];
        const bool recorded = candidate->note == GM_RECORD_NOTE;
        gm_value *value =
            recorded ? gm_recorded_value_of(shapes, candidate->term) : gm_value_of(shapes, candidate->term);
        const uint32_t length = recorded ? GM_UNBOUNDED : value->shapes[0]->measure.cost;
        surest = length > longest ? i : surest;
        longest = gm_most(longest, length);
        GM_PUSH(shapes->context, shapes->moves,
                (gm_move){value, next, 0, candidate->note, recorded ? gm_recorded_at_most(thread) : 0,
                          recorded || array->distinct_count > GM_FRAME_MARKS, first});
    }
    shapes->moves.items[surest].reliable = true;
}

void gm_explore_array(gm_shapes *shapes, gm_thread *thread) {
    const gm_shape *shape = thread->shape;
    const gm_arrays *arrays = &shape->alternative->arrays;
    const gm_extent progress = thread->progress;
    thread->closes = progress.count >= shape->min;
    uint64_t relevant = 0;
    uint64_t counts = progress.open;
    for (uint32_t i = 0; i < arrays->contains_count; counts /= radix(&arrays->contains[i++])) {
        const bool met = counts % radix(&arrays->contains[i]) >= arrays->contains[i].min;
        thread->closes &= met;
        relevant |= (uint64_t)(!met || arrays->contains[i].max != GM_UNBOUNDED) << i;
    }
    if (progress.left == 0)
        return;
    const uint32_t each = slots_per_position(shape);
    const gm_field *slots =
        &shape->slots[(size_t)gm_least(progress.count, shape->array.slot_count - 1) * each];
    if (shape->array.identified) {
        const uint32_t detours = gm_add_costs((uint64_t)shape->array.detour * gm_recorded_at_most(thread), 0);
        GM_PUSH(shapes->context, shapes->moves,
                (gm_move){shape->array.identified, gm_thread_at(shapes, gm_count_item(thread)), 0, GM_NO_NOTE,
                          detours, true, true});
    } else if (!shape->array.tracked && shape->array.candidates) {
        add_noted_moves(shapes, thread);
    } else {
        for (uint32_t i = 0; i < each; i++) {
            const uint64_t bit = shape->array.tracked ? 1ULL << shape->array.candidates[i].note : 0;
            if (!(progress.used & bit))
                add_moves(shapes, thread, &slots[i], relevant, bit);
        }
    }
    thread->declared_count = shapes->moves.count;
}
