/* Measures every thread, shape and value by a fixed point, which also finds the empty ones.
 *
 * Heights settle first, with every cost unknown. Costs then fall, each over the ways of least height, so a
 * measure is always the sum of the measures of its parts. */
#include "ir/json/shapes.h"

#include <stdlib.h>

static gm_completion joined(gm_completion a, gm_completion b) {
    const bool known = a.cost != GM_UNBOUNDED && b.cost != GM_UNBOUNDED;
    return (gm_completion){gm_most(a.height, b.height), known ? gm_add_costs(a.cost, b.cost) : GM_UNBOUNDED};
}

static gm_completion deeper(gm_completion measure, uint32_t levels) {
    measure.height += measure.height == GM_UNBOUNDED ? 0 : levels;
    return measure;
}

gm_completion gm_move_measure(const gm_move *move) {
    return deeper(joined(move->value->measure, move->next->measure), move->spills);
}

static gm_completion with_key(const gm_shapes *shapes, const gm_field *slot, gm_completion value) {
    return gm_longer(value, slot->spelling.length + 2 + 2 * (size_t)shapes->gap);
}

static gm_completion with_debts(const gm_shapes *shapes, const gm_shape *shape, uint64_t debts,
                                gm_completion measure) {
    for (; debts; debts &= debts - 1) {
        const gm_field *owed = &shape->slots[shape->debts->items[__builtin_ctzll(debts)].slot];
        measure = joined(measure, with_key(shapes, owed, owed->value->measure));
    }
    return measure;
}

/* A key that is required pays for what it incurs. One that is owed does not, since that is owed already. */
static gm_completion required_measure(const gm_shapes *shapes, const gm_shape *shape, const gm_field *slot) {
    if (slot->cluster)
        return with_key(shapes, slot, (gm_completion){0, 0});
    if (!shape->debts || !slot->required)
        return with_key(shapes, slot, slot->value->measure);
    gm_cell whole;
    uint32_t count = 0;
    const gm_cell *cells = gm_slot_cells(slot, shape->debts->obligations, &whole, &count);
    gm_completion best = GM_IMPOSSIBLE;
    for (const gm_cell *cell = cells; cell < cells + count; cell++)
        best = gm_best(best, with_debts(shapes, shape,
                                        gm_debts_incurred(shape, (uint32_t)(slot - shape->slots), cell),
                                        cell->value->measure));
    return with_key(shapes, slot, best);
}

uint32_t gm_required_cost(const gm_shapes *shapes, const gm_shape *shape, const gm_field *slot) {
    return required_measure(shapes, shape, slot).cost;
}

uint32_t gm_counted_item_cost(const gm_shapes *shapes, const gm_shape *shape) {
    return gm_longer(shape->slots[shape->array.slot_count - 1].value->measure, shapes->gap).cost;
}

gm_completion gm_opening_measure(const gm_shapes *shapes, const gm_shape *shape) {
    if (shape->threads.count == 0)
        return GM_IMPOSSIBLE;
    const gm_thread *start = shape->threads.items[0];
    gm_completion measure = joined(start->measure, shape->required);
    if (measure.cost == GM_UNBOUNDED)
        return measure;
    if (shape->counted_min)
        measure =
            gm_longer(measure, (uint64_t)gm_counted_item_cost(shapes, shape) * (shape->counted_min - 1));
    if (measure.cost > 1 && measure.cost < GM_COST_CEILING)
        measure.cost -= shapes->gap; /* the first item has no comma */
    return measure;
}

typedef struct measurer {
    gm_shapes *shapes;
    bool costs, changed;
} measurer;

static void lower(measurer *self, gm_completion *measure, gm_completion offer) {
    offer.cost = self->costs ? offer.cost : GM_UNBOUNDED;
    if (gm_is_better(offer, *measure)) {
        *measure = offer;
        self->changed = true;
    }
}

static void measure_value(measurer *self, gm_value *value) {
    if (value->swept == self->shapes->sweep)
        return;
    value->swept = self->shapes->sweep;
    gm_spend(self->shapes->context, value->count);
    for (uint32_t i = 0; i < value->count; i++)
        lower(self, &value->measure, value->shapes[i]->measure);
}

static gm_completion best_move(measurer *self, const gm_move *moves, uint32_t count) {
    gm_completion best = GM_IMPOSSIBLE;
    for (uint32_t i = 0; i < count; i++) {
        measure_value(self, moves[i].value);
        if (moves[i].reliable)
            best = gm_best(
                best, gm_longer(gm_move_measure(&moves[i]), (uint64_t)moves[i].approach + self->shapes->gap));
    }
    return best;
}

static void measure_thread(measurer *self, gm_thread *thread) {
    gm_spend(self->shapes->context, 2 + thread->move_count);
    if (thread->cluster)
        lower(self, &thread->measure,
              joined(thread->paid->measure, thread->cluster->measures[thread->progress.open]));
    else if (thread->paid)
        lower(self, &thread->measure,
              with_debts(self->shapes, thread->shape, thread->progress.open, thread->paid->measure));
    if (thread->skip) {
        gm_thread *other = thread->other ? thread->other : thread->skip->other;
        const bool closes = thread->closes || thread->skip->closes;
        self->changed |= other != thread->other || closes != thread->closes;
        thread->other = other;
        thread->closes = closes;
        lower(self, &thread->keyed, thread->skip->keyed);
    }
    if (thread->closes)
        lower(self, &thread->keyed, (gm_completion){thread->shape->required.height, 1});
    lower(self, &thread->keyed, best_move(self, thread->moves, thread->declared_count));
    lower(self, &thread->measure, thread->keyed);
    const gm_thread *other = thread->other;
    if (other)
        lower(
            self, &thread->measure,
            best_move(self, other->moves + other->declared_count, other->move_count - other->declared_count));
}

/* A required key that is missing is the next to come, so a completion begins with it. */
static void measure_cluster_state(measurer *self, const gm_shape *shape, gm_cluster *cluster,
                                  uint32_t state) {
    gm_completion best = cluster->closing >> state & 1U ? (gm_completion){0, 0} : GM_IMPOSSIBLE;
    bool due = false;
    cluster->leads[state] = GM_ABSENT;
    for (const gm_cluster_key *key = cluster->keys; !due && key < cluster->keys + cluster->key_count; key++) {
        const gm_field *slot = &shape->slots[key->slot];
        if (gm_cell_in(key, state))
            continue;
        due = slot->required;
        best = due ? GM_IMPOSSIBLE : best;
        for (uint32_t i = 0; i < key->cell_count; i++) {
            gm_value *value = key->cells[i].value;
            measure_value(self, value);
            const gm_completion offer =
                joined(due ? value->measure : with_key(self->shapes, slot, value->measure),
                       cluster->measures[state | (key->first + i) << key->shift]);
            cluster->leads[state] = gm_is_better(offer, best) ? key->slot : cluster->leads[state];
            best = gm_best(best, offer);
        }
    }
    lower(self, &cluster->measures[state], best);
}

static gm_completion measure_clusters(measurer *self, const gm_shape *shape, gm_completion all) {
    for (uint32_t i = 0; shape->clusters && i < shape->clusters->all.count; i++) {
        gm_cluster *cluster = &shape->clusters->all.items[i];
        gm_spend(self->shapes->context, 4 << cluster->width);
        for (uint32_t state = GM_CLUSTER_STATES; state-- > 0;)
            if (cluster->states >> state & 1U)
                measure_cluster_state(self, shape, cluster, state);
        all = joined(all, cluster->measures[0]);
    }
    return all;
}

static gm_completion measure_required(measurer *self, const gm_shape *shape) {
    gm_completion all = {0, 0};
    for (uint32_t i = shape->object.key_count; i-- > 0;) {
        gm_field *key = &shape->slots[i];
        if (key->required) {
            measure_value(self, key->value);
            all = joined(all, required_measure(self->shapes, shape, key));
        }
        key->due_cost = all.cost;
    }
    return all;
}

static void measure_shape(measurer *self, gm_shape *shape) {
    if (shape->ordered)
        shape->required = measure_clusters(self, shape, measure_required(self, shape));
    for (uint32_t i = shape->threads.count; i-- > 0;)
        measure_thread(self, shape->threads.items[i]);
    gm_completion measure = deeper(gm_longer(gm_opening_measure(self->shapes, shape), 1), 1);
    const gm_shape *stand_in = shape->ordered ? shape->ordered : shape->array.single;
    if (stand_in) /* for where a frame is crowded */
        measure = (gm_completion){gm_most(measure.height, stand_in->measure.height),
                                  gm_most(measure.cost, stand_in->measure.cost)};
    lower(self, &shape->measure, measure);
}

static void settle(gm_shapes *shapes, bool costs) {
    for (measurer self = {shapes, costs, true}; self.changed;) {
        self.changed = false;
        shapes->sweep++;
        for (uint32_t i = shapes->shapes.count; i-- > 0;)
            if (gm_shape_type(shapes->shapes.items[i]) >= GM_JSON_ARRAY)
                measure_shape(&self, shapes->shapes.items[i]);
        shapes->sweep++;
        for (uint32_t i = 0; i < shapes->values.count; i++)
            measure_value(&self, shapes->values.items[i]);
    }
}

static int compare_shapes(const void *left, const void *right) {
    const gm_shape *a = *(gm_shape *const *)left;
    const gm_shape *b = *(gm_shape *const *)right;
    const int order = gm_is_better(b->measure, a->measure) - gm_is_better(a->measure, b->measure);
    return order ? order : gm_compare_u32(&a->id, &b->id);
}

static void rank_shapes(gm_shapes *shapes, gm_value *value) {
    gm_spend(shapes->context, (uint64_t)value->count * 8);
    if (value->count > 1)
        qsort((void *)value->shapes, value->count, sizeof(gm_shape *), compare_shapes);
    while (value->count > 0 && !gm_fits(shapes, value->shapes[value->count - 1]->measure))
        value->count--;
}

typedef struct depth_search {
    gm_shapes *shapes;
    uint32_t *offered; /* to each value */
    GM_VECTOR(uint32_t) queue;
} depth_search;

static void deepen(depth_search *search, gm_shape *shape, uint32_t depth) {
    gm_context *context = search->shapes->context;
    if (!shape || shape->deepest >= depth)
        return;
    shape->deepest = depth;
    deepen(search, shape->ordered, depth);
    const uint32_t inside = gm_least(depth, context->options.max_depth) + 1;
    for (uint32_t i = 0; i < shape->threads.count; i++) {
        const gm_thread *thread = shape->threads.items[i];
        gm_spend(context, 1 + thread->move_count);
        for (const gm_move *move = thread->moves; move < thread->moves + thread->move_count; move++) {
            if (move->value->count > 0 && search->offered[move->value->id] < inside) {
                search->offered[move->value->id] = inside;
                GM_PUSH(context, search->queue, move->value->id);
            }
        }
    }
}

/* Depths only grow, and stop at the limit, so a cycle ends there. */
static void find_depths(gm_shapes *shapes, const gm_value *root) {
    depth_search search = {shapes, GM_NEW(shapes->context, uint32_t, shapes->values.count), {0}};
    search.offered[root->id] = 1;
    GM_PUSH(shapes->context, search.queue, root->id);
    for (uint32_t next = 0; next < search.queue.count; next++) {
        const gm_value *value = shapes->values.items[search.queue.items[next]];
        for (uint32_t i = 0; i < value->count; i++)
            deepen(&search, value->shapes[i], search.offered[value->id]);
    }
}

void gm_measure_shapes(gm_shapes *shapes, const gm_value *root) {
    do
        settle(shapes, false);
    while (gm_reopen_objects(shapes));
    settle(shapes, true);
    for (uint32_t i = 0; i < shapes->values.count; i++)
        rank_shapes(shapes, shapes->values.items[i]);
    if (!shapes->recording)
        find_depths(shapes, root);
}
