/* Finds the shapes of terms and explores their threads, each once. */
#include "ir/json/shapes.h"

#include "ir/json/lexeme.h"
#include "schema/alternative.h"
#include "schema/term.h"

gm_shapes *gm_shapes_create(gm_normal *normal, bool sparing) {
    gm_context *context = normal->context;
    gm_shapes *shapes = GM_NEW(context, gm_shapes, 1);
    shapes->context = context;
    shapes->normal = normal;
    shapes->sparing = sparing;
    shapes->gap = context->options.whitespace == GM_WHITESPACE_SPACED ? 2 : 1;
    return shapes;
}

gm_shape *gm_add_shape(gm_shapes *shapes, const gm_alternative *alternative) {
    gm_shape *shape = GM_NEW(shapes->context, gm_shape, 1);
    gm_spend(shapes->context, 20);
    shape->id = shapes->shapes.count;
    shape->alternative = alternative;
    shape->measure = GM_IMPOSSIBLE;
    shape->threshold = GM_UNBOUNDED;
    GM_PUSH(shapes->context, shapes->shapes, shape);
    return shape;
}

static gm_shape *shape_of(gm_shapes *shapes, const gm_alternative *alternative, bool recorded) {
    gm_context *context = shapes->context;
    if (alternative->type == GM_JSON_OBJECT && gm_allows_every_object(&alternative->objects))
        alternative = shapes->normal->whole[GM_JSON_OBJECT];
    const uint32_t key[] = {alternative->id, recorded};
    bool added = false;
    const uint32_t index = gm_intern(context, &shapes->shape_keys, key, sizeof key, &added);
    if (!added)
        return shapes->by_alternative.items[index];
    gm_shape *shape = gm_add_shape(shapes, alternative);
    GM_PUSH(context, shapes->by_alternative, shape);
    if (alternative->type < GM_JSON_ARRAY) {
        const gm_json *outer = context->where;
        context->where = alternative->source ? alternative->source : outer;
        gm_make_lexeme(shapes, shape, recorded);
        context->where = outer;
    }
    return shape;
}

gm_value *gm_value_of_shapes(gm_shapes *shapes, gm_term term, gm_shape *const *list, uint32_t count,
                             uint32_t salt) {
    gm_context *context = shapes->context;
    uint32_t *key = GM_NEW(context, uint32_t, (size_t)count + 1);
    key[0] = count ? salt : term; /* empty terms stay apart, since each has its own reason */
    for (uint32_t i = 0; i < count; i++)
        key[i + 1] = list[i]->id;
    bool added = false;
    const uint32_t id =
        gm_intern(context, &shapes->value_keys, key, ((size_t)count + 1) * sizeof *key, &added);
    if (added) {
        gm_shape **own = gm_duplicate(context, (const void *)list, count, sizeof(gm_shape *));
        const gm_value value = {id, count, own, GM_IMPOSSIBLE, term, 0, count, own, salt};
        GM_PUSH(context, shapes->values, gm_duplicate(context, &value, 1, sizeof value));
    }
    return shapes->values.items[id];
}

static gm_value *intern_value(gm_shapes *shapes, gm_term term, bool recorded) {
    gm_form form =
        gm_settle_late_switch(shapes, gm_join_open_branches(shapes, gm_expand(shapes->normal, term, 0)));
    form = gm_free_required_keys(shapes, form);
    form = recorded ? form : gm_drop_covered_strings(shapes, form);
    gm_shape **list = GM_NEW(shapes->context, gm_shape *, form.count);
    gm_spend(shapes->context, 4 + form.count);
    for (uint32_t i = 0; i < form.count; i++)
        list[i] = shape_of(shapes, form.items[i], recorded);
    return gm_value_of_shapes(shapes, term, list, form.count, 0);
}

gm_value *gm_value_of(gm_shapes *shapes, gm_term term) {
    while (shapes->by_term.count <= term)
        GM_PUSH(shapes->context, shapes->by_term, NULL);
    if (!shapes->by_term.items[term]) {
        gm_value *value = intern_value(shapes, term, false);
        shapes->by_term.items[term] = value;
    }
    return shapes->by_term.items[term];
}

gm_value *gm_recorded_value_of(gm_shapes *shapes, gm_term term) {
    return intern_value(shapes, term, true);
}

gm_thread *gm_thread_at(gm_shapes *shapes, gm_extent progress) {
    gm_context *context = shapes->context;
    bool added = false;
    const uint32_t id = gm_intern(context, &shapes->thread_keys, &progress, sizeof progress, &added);
    gm_spend(context, added ? 20 : 4);
    if (!added)
        return shapes->threads.items[id];
    if (id >= context->options.max_states)
        gm_fail(context, GM_ERROR_LIMIT, NULL, "too large: the automaton needs more than max_states (%zu)",
                context->options.max_states);
    gm_thread *thread = GM_NEW(context, gm_thread, 1);
    *thread = (gm_thread){.progress = progress,
                          .id = id,
                          .shape = shapes->shapes.items[progress.shape],
                          .keyed = GM_IMPOSSIBLE,
                          .measure = GM_IMPOSSIBLE};
    GM_PUSH(context, shapes->threads, thread);
    GM_PUSH(context, thread->shape->threads, thread);
    return thread;
}

uint32_t gm_limit_count(gm_shape *shape, uint32_t max, uint32_t reserve) {
    if (max == GM_UNBOUNDED || max <= (uint64_t)shape->count_cap + reserve + 1)
        return max;
    shape->threshold = max - reserve - 1; /* the frame counts commas */
    shape->reserve = reserve;
    return GM_UNBOUNDED;
}

gm_extent gm_count_item(const gm_thread *thread) {
    gm_extent next = thread->progress;
    next.count = gm_least(next.count + 1, thread->shape->count_cap);
    next.left -= next.left != GM_UNBOUNDED;
    return next;
}

uint32_t gm_recorded_at_most(const gm_thread *thread) {
    const gm_shape *shape = thread->shape;
    const uint32_t uncounted = shape->ordered ? shape->object.required_count : 0;
    return thread->progress.count < shape->count_cap ? thread->progress.count + uncounted : GM_MAX_RECORDS;
}

void gm_limit_loose_work(gm_shapes *shapes, uint64_t before) {
    enum { SHARE = 16 };
    gm_context *context = shapes->context;
    shapes->loose_work += context->work - before;
    if (!shapes->sparing && !context->options.any_order &&
        shapes->loose_work > context->options.max_work / SHARE)
        gm_fail(context, GM_ERROR_LIMIT, NULL,
                "too complex: optional keys in any place need too much of max_work");
}

void gm_limit_early_work(gm_shapes *shapes, uint64_t before) {
    enum { SHARE = 16 };
    gm_context *context = shapes->context;
    shapes->early_work += context->work - before;
    shapes->needs_undeclared_last = shapes->early_work > context->options.max_work / SHARE;
    if (shapes->needs_undeclared_last)
        gm_fail(context, GM_ERROR_LIMIT, NULL,
                "too complex: undeclared keys among the others need too much of max_work");
}

static void explore_threads(gm_shapes *shapes, gm_shape *shape) {
    for (uint32_t i = 0; i < shape->threads.count; i++) {
        gm_thread *thread = shape->threads.items[i];
        const uint64_t work = shapes->context->work;
        if (thread->paid)
            continue;
        shapes->moves.count = 0;
        if (gm_shape_type(shape) == GM_JSON_OBJECT)
            gm_explore_object(shapes, thread);
        else
            gm_explore_array(shapes, thread);
        thread->move_count = shapes->moves.count;
        thread->moves =
            gm_duplicate(shapes->context, shapes->moves.items, thread->move_count, sizeof(gm_move));
        if (shape->ordered && shape->object.open)
            gm_limit_loose_work(shapes, work);
        gm_extent tight = thread->progress;
        if (shape->threshold != GM_UNBOUNDED && tight.left == GM_UNBOUNDED &&
            tight.count == shape->count_cap) {
            tight.left = shape->reserve;
            thread->tight = gm_thread_at(shapes, tight);
        }
    }
}

/* Where the free shape may lack some values, the ordered one runs beside it. */
static void substitute_twins(gm_shapes *shapes, gm_value *value) {
    GM_VECTOR(gm_shape *) list = {0};
    for (uint32_t i = 0; i < value->original_count; i++) {
        gm_shape *shape = value->originals[i]->reopened ? value->originals[i]->reopened : value->originals[i];
        if (shape->free)
            GM_PUSH(shapes->context, list, shape->free);
        if (!shape->free || shape->free->partial)
            GM_PUSH(shapes->context, list, shape);
    }
    value->shapes = list.items;
    value->count = list.count;
}

/* Debts cost less than clusters, where they can do all. */
static void free_object(gm_shapes *shapes, gm_shape *shape) {
    const gm_debts *debts = gm_find_debts(shapes, shape, NULL);
    const bool all = debts && debts->obligations == shape->object.open && !shape->object.choices;
    gm_clusters *clusters = all ? NULL : gm_find_clusters(shapes, shape);
    if (shape->object.choices && !clusters && !shapes->sparing && !shapes->context->options.schema_order &&
        shape->alternative->objects.break_count <= GM_MAX_OBLIGATIONS) {
        shape->keeps_pairs = true;
        gm_lay_out_object(shapes, shape, false);
        free_object(shapes, shape);
        return;
    }
    debts = clusters ? gm_find_debts(shapes, shape, clusters) : debts;
    if (shapes->context->options.schema_order && !debts && !clusters)
        return;
    shape->free = gm_free_object(shapes, shape, debts, clusters);
    if (shape->free && debts && !clusters) {
        gm_simplify_stand_in(shapes->context, shape, debts);
        shape->object.tangled &= !shape->partial;
    }
}

static void start_object(gm_shapes *shapes, gm_shape *shape) {
    gm_context *context = shapes->context;
    gm_lay_out_object(shapes, shape, false);
    if (!context->options.schema_order || shape->object.tangled)
        free_object(shapes, shape);
    if (shape->free && context->options.schema_order)
        gm_warn(context, GM_WARNING_IGNORED, context->where,
                "this object's optional keys may come anywhere: too many conditions tie distant ones");
    if (shape->object.tangled)
        gm_lay_out_object(shapes, shape, true);
    if (shape->object.gathered && (!shape->free || shape->free->partial))
        gm_warn(
            context, GM_WARNING_NARROWED, context->where,
            "keys that this object's conditions tie together follow each other, whatever the schema's order");
    gm_start_ordered_object(shapes, shape);
}

void gm_explore(gm_shapes *shapes) {
    gm_context *context = shapes->context;
    const gm_json *outer = context->where;
    while (shapes->explored < shapes->shapes.count) {
        gm_shape *shape = shapes->shapes.items[shapes->explored++];
        context->where = shape->alternative->source ? shape->alternative->source : outer;
        if (gm_shape_type(shape) == GM_JSON_ARRAY) {
            gm_start_array(shapes, shape);
        } else if (gm_shape_type(shape) == GM_JSON_OBJECT && !shape->ordered) {
            start_object(shapes, shape);
        }
        explore_threads(shapes, shape);
    }
    context->where = outer;
    for (uint32_t i = 0; i < shapes->values.count; i++)
        substitute_twins(shapes, shapes->values.items[i]);
}

/* Only a least count or an obligation can need an undeclared key. An object that lacks a required value waits
   for that to be reopened first. */
static bool needs_reopening(const gm_shapes *shapes, const gm_shape *shape) {
    if (!shape->object.closed || shape->ordered || shape->reopened || gm_fits(shapes, shape->measure) ||
        (shape->min == 0 && shape->object.open == 0 && !shape->object.shares_bits))
        return false;
    for (const gm_field *key = shape->slots; key < shape->slots + shape->object.key_count; key++)
        if (key->required && !gm_fits(shapes, key->value->measure))
            return false;
    return true;
}

bool gm_reopen_objects(gm_shapes *shapes) {
    for (uint32_t i = 0; i < shapes->explored; i++) {
        gm_shape *shape = shapes->shapes.items[i];
        if (needs_reopening(shapes, shape)) {
            shape->reopened = gm_add_shape(shapes, shape->alternative);
            shape->reopened->stays_open = true;
        }
    }
    if (shapes->explored == shapes->shapes.count)
        return false;
    gm_explore(shapes);
    return true;
}
