/* uniqueItems over values that can't be listed: decides what tells one item from another.
 *
 * Scalars and small containers are ranked whole. A larger object is told by its identifying keys: those whose
 * values are scalars with many ways to be written. Each of these must leave the sum so far unlike every
 * earlier item, so the object is free to end wherever it otherwise could. Any other container has nothing to
 * tell it by, and is the array's last item. */
#include "ir/json/ranks.h"
#include "schema/alternative.h"
#include "schema/languages.h"
#include "schema/term.h"

#include "core/position.h"

/* A completion sets aside a detour for each earlier item at each required identifying key, so both are few.
 */
enum { MAX_REQUIRED_KEYS = 4, MAX_KEYS = 16, MAX_IDENTIFIED_ITEMS = GM_FREE_RECORDS };

typedef struct sorter {
    gm_shapes *shapes;
    const gm_arrays *arrays;
    gm_alternatives ranked, objects, others;
    gm_identity *identity;
    bool keyed;    /* every object has an identifying key that is required */
    bool partial;  /* some declared key does not identify */
    bool optional; /* or may be left out, so that an object may begin as an earlier one ends */
} sorter;

static gm_shape *ranked_shape(gm_shapes *shapes, const gm_ranking *ranking) {
    gm_shape *shape = gm_add_shape(shapes, shapes->normal->whole[GM_JSON_STRING]);
    shape->ranking = ranking;
    shape->measure = (gm_completion){ranking->texts.height, ranking->states[0].cost};
    return shape;
}

static uint32_t most_items(const gm_arrays *arrays) {
    return gm_least(arrays->max, gm_most(arrays->min, MAX_IDENTIFIED_ITEMS));
}

/* The shape for the values of an identifying key, or NULL where they can't serve. */
static gm_shape *nested_shape(const sorter *self, const gm_value *value) {
    gm_shapes *shapes = self->shapes;
    const uint32_t key[] = {value->id, most_items(self->arrays), self->arrays->min <= 1};
    const uint32_t number = gm_intern(shapes->context, &shapes->nested_keys, key, sizeof key, NULL);
    if (number < shapes->nested.count)
        return shapes->nested.items[number];
    const gm_form form = gm_expand(shapes->normal, value->term, 0);
    bool scalar = true;
    for (uint32_t i = 0; i < form.count; i++)
        scalar &= form.items[i]->type < GM_JSON_ARRAY;
    const gm_ranking *ranking = scalar ? gm_rank(shapes, form, self->arrays->min <= 1) : NULL;
    gm_shape *shape = NULL;
    if (ranking && !gm_is_scarce(ranking, 0) && !ranking->texts.shortened) {
        shape = ranked_shape(shapes, ranking);
        shape->nested = true;
        shape->measure = gm_longer(shape->measure, (uint64_t)ranking->detour * (key[1] - 1));
    }
    GM_PUSH(shapes->context, shapes->nested, shape);
    return shape;
}

/* Whether all the objects that declare the key give it this value, and nothing more is asked of that. */
static bool is_uniform(const sorter *self, gm_name name, const gm_value *value) {
    gm_normal *normal = self->shapes->normal;
    for (uint32_t i = 0; i < self->objects.count; i++) {
        const gm_objects *objects = &self->objects.items[i]->objects;
        const gm_term term = gm_key_term(normal, objects, name);
        if (term != GM_NOTHING && term != GM_ANYTHING && gm_value_of(self->shapes, term) != value)
            return false;
        for (uint32_t j = 0; j < objects->break_count; j++) {
            const gm_term test = gm_key_term(normal, objects->breaks[j], name);
            if (test != GM_NOTHING && test != GM_ANYTHING)
                return false;
        }
    }
    return true;
}

const gm_identifying_key *gm_find_identifying_key(const gm_identity *identity, gm_name name) {
    for (uint32_t i = 0; identity && i < identity->keys.count; i++)
        if (identity->keys.items[i].name == name)
            return &identity->keys.items[i];
    return NULL;
}

static bool identify_by(sorter *self, const gm_key *key, bool has_room) {
    gm_shapes *shapes = self->shapes;
    if (gm_find_identifying_key(self->identity, key->name))
        return true;
    if (!has_room || self->identity->keys.count == MAX_KEYS)
        return false;
    const gm_value *value = gm_value_of(shapes, key->term);
    gm_shape *shape = is_uniform(self, key->name, value) ? nested_shape(self, value) : NULL;
    const uint32_t salt = gm_hash_byte(key->name, '"') | 1U;
    if (shape)
        GM_PUSH(shapes->context, self->identity->keys,
                (gm_identifying_key){key->name, gm_value_of_shapes(shapes, key->term, &shape, 1, salt)});
    return shape != NULL;
}

static void choose_keys(sorter *self) {
    self->keyed = true;
    for (int required = 1; required >= 0; required--) {
        for (uint32_t i = 0; i < self->objects.count; i++) {
            const gm_objects *objects = &self->objects.items[i]->objects;
            uint32_t chosen = 0;
            for (const gm_key *key = objects->keys; key < objects->keys + objects->key_count; key++) {
                if (key->required != required || key->term == GM_NOTHING)
                    continue;
                const bool identifies = identify_by(self, key, !required || chosen < MAX_REQUIRED_KEYS);
                chosen += identifies;
                self->partial |= !identifies;
                self->optional |= !required && !self->shapes->context->options.any_order;
            }
            self->keyed &= !required || chosen > 0;
        }
    }
}

static bool are_small(gm_shapes *shapes, const gm_alternatives *list) {
    for (uint32_t i = 0; i < list->count; i++)
        if (!gm_is_small(shapes, list->items[i]))
            return false;
    return true;
}

static bool are_closed(gm_context *context, const gm_alternatives *list) {
    for (uint32_t i = 0; i < list->count; i++) {
        const gm_objects *objects = &list->items[i]->objects;
        if (!gm_is_closed_by_default(context, objects) &&
            !(objects->rule_count == 1 && !objects->rules[0].names && objects->rules[0].term == GM_NOTHING))
            return false;
    }
    return true;
}

static void move_all(gm_normal *normal, gm_alternatives *from, gm_alternatives *to) {
    for (uint32_t i = 0; i < from->count; i++)
        gm_add_alternative(normal, to, from->items[i]);
    from->count = 0;
}

/* Identifying keys leave an object its key order and its undeclared keys, so they serve where they lose no
   more than ranking would. Returns whether values are lost. */
static bool sort_items(sorter *self, gm_form form) {
    gm_shapes *shapes = self->shapes;
    for (uint32_t i = 0; i < form.count; i++) {
        const gm_json_type type = form.items[i]->type;
        gm_add_alternative(shapes->normal,
                           type < GM_JSON_ARRAY     ? &self->ranked
                           : type == GM_JSON_OBJECT ? &self->objects
                                                    : &self->others,
                           form.items[i]);
    }
    if (are_small(shapes, &self->others))
        move_all(shapes->normal, &self->others, &self->ranked);
    choose_keys(self);
    const bool closed = are_closed(shapes->context, &self->objects);
    const bool serves = self->identity->keys.count > 0 && (self->keyed || self->arrays->min <= 1);
    if ((!serves || (closed && (self->partial || self->optional || !self->keyed))) &&
        are_small(shapes, &self->objects))
        move_all(shapes->normal, &self->objects, &self->ranked);
    const bool lossy = !closed || self->objects.count > 0 || self->others.count > 0;
    if (self->arrays->min > 1) {
        self->others.count = 0;
        self->objects.count = self->keyed ? self->objects.count : 0;
    }
    return lossy;
}

static void warn_of_losses(const sorter *self, bool lossy, const gm_ranking *ranking) {
    gm_context *context = self->shapes->context;
    const gm_json *keyword = self->arrays->unique;
    if (self->objects.count > 0 && self->identity->keys.count > 0)
        gm_warn(
            context, GM_WARNING_NARROWED, keyword,
            "objects here must differ in a declared key that holds a free string or number, and there are at "
            "most %u of them",
            most_items(self->arrays));
    else if (self->objects.count + self->others.count > 0)
        gm_warn(context, GM_WARNING_NARROWED, keyword,
                "an item that is a large array, or an object with no key to tell it by, ends this array");
    else if (lossy)
        gm_warn(context, GM_WARNING_NARROWED, keyword,
                "items here have no undeclared keys, and are scalars or small containers");
    if (ranking && ranking->texts.shortened)
        gm_warn(context, GM_WARNING_NARROWED, keyword, "long strings are not allowed as items here");
    if (ranking && ranking->crowded != GM_UNBOUNDED)
        gm_warn(context, GM_WARNING_NARROWED, keyword, "a string that fills its maxLength ends this array");
}

static void identify(gm_shapes *shapes, gm_shape *shape) {
    gm_context *context = shapes->context;
    const gm_arrays *arrays = &shape->alternative->arrays;
    sorter self = {.shapes = shapes, .arrays = arrays, .identity = GM_NEW(context, gm_identity, 1)};
    const bool lossy = sort_items(&self, gm_expand(shapes->normal, arrays->rest, 0));
    const gm_ranking *ranking =
        gm_rank(shapes, (gm_form){self.ranked.items, self.ranked.count}, arrays->min <= 1);
    gm_array_layout *array = &shape->array;
    array->most = self.objects.count > 0 && self.identity->keys.count > 0 ? most_items(arrays) : arrays->max;
    if (ranking || self.objects.count + self.others.count > 0)
        warn_of_losses(&self, lossy, ranking);
    move_all(shapes->normal, &self.others, &self.objects);
    GM_VECTOR(gm_shape *) list = {0};
    for (uint32_t i = 0; i < self.objects.count; i++) {
        gm_alternative *copy = gm_copy_alternative(shapes->normal, self.objects.items[i]);
        copy->identity = self.identity;
        GM_PUSH(context, list, gm_add_shape(shapes, copy));
    }
    if (ranking) {
        gm_shape *ranked = ranked_shape(shapes, ranking);
        if (gm_is_scarce(ranking, 0) && list.count > 0) /* it may run out, so nothing may count on it */
            ranked->measure.height = context->options.max_depth;
        else if (gm_is_scarce(ranking, 0))
            array->most = gm_least(array->most, ranking->states[0].ways);
        array->detour = ranking->detour;
        GM_PUSH(context, list, ranked);
    }
    if (list.count > 0)
        array->identified = gm_value_of_shapes(shapes, arrays->rest, list.items, list.count, 0);
}

bool gm_identify_items(gm_shapes *shapes, gm_shape *shape) {
    const gm_arrays *arrays = &shape->alternative->arrays;
    gm_array_layout *array = &shape->array;
    const uint32_t key[] = {gm_value_of(shapes, arrays->rest)->id, gm_most(arrays->min, 1), arrays->max};
    const uint32_t number = gm_intern(shapes->context, &shapes->identified_keys, key, sizeof key, NULL);
    if (number == shapes->identified.count) {
        GM_PUSH(shapes->context, shapes->identified, shape);
        identify(shapes, shape);
    }
    const gm_array_layout *known = &shapes->identified.items[number]->array;
    if (!known->identified)
        return false;
    array->identified = known->identified;
    array->most = known->most;
    array->detour = known->detour;
    shapes->recording = true;
    if (arrays->min <= 1) {
        gm_arrays single = *arrays;
        single.max = 1;
        array->single = gm_add_shape(shapes, gm_make_arrays(shapes->normal, single));
    }
    return true;
}
