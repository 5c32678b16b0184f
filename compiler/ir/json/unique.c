/* uniqueItems: lists the values that an array's items may take.
 *
 * Scalars from a finite set become marks in the frame, and strings that can always be made longer go in the
 * record. A few values of any type, at any position, can instead be tracked by threads. identity.c has
 * the rest. */
#include "ir/json/canonical.h"
#include "ir/json/lexeme.h"
#include "schema/alternative.h"
#include "schema/equality.h"
#include "schema/form.h"
#include "schema/languages.h"
#include "schema/term.h"

enum { MAX_MARKED_VALUES = 4096, MAX_TRACKED_VALUES = 10, MAX_LISTED_LENGTH = 4 };
enum { MAX_MARKED_ENUM = 7000 }; /* the work grows with its square, and this takes most of the default */

typedef struct listing {
    gm_shapes *shapes;
    GM_VECTOR(gm_candidate) candidates;
    gm_alternatives extendable;
    gm_equality equality;
    bool containers, endless;
} listing;

/* Equal values have equal notes, whichever schema they come from. */
static void add_scalar(listing *self, const gm_alternative *value, const gm_alternative *canonical) {
    gm_shapes *shapes = self->shapes;
    const gm_term term = gm_term_of_alternative(shapes->normal, value);
    if (gm_value_of(shapes, term)->shapes[0]->measure.cost == GM_UNBOUNDED)
        return;
    const uint32_t note =
        gm_intern(shapes->context, &shapes->unique_names, &canonical->id, sizeof canonical->id, NULL);
    GM_PUSH(shapes->context, self->candidates, (gm_candidate){term, note});
}

static void add_numbers(listing *self, const gm_numbers *numbers) {
    gm_normal *normal = self->shapes->normal;
    const gm_decimal **values = NULL;
    uint32_t count = 0;
    self->endless |= !gm_numbers_enumerate(normal->context, numbers, MAX_MARKED_VALUES, &values, &count);
    for (uint32_t i = 0; !self->endless && i < count; i++) {
        gm_numbers point = {.low = {values[i], false}, .high = {values[i], false}};
        const gm_alternative *canonical = gm_make_numbers(normal, point);
        point.integrality = numbers->integrality;
        add_scalar(self, gm_make_numbers(normal, point), canonical);
    }
}

static void add_string(listing *self, gm_name name) {
    gm_normal *normal = self->shapes->normal;
    for (uint32_t i = 0; i < self->extendable.count; i++)
        if (gm_strings_contain(normal, &self->extendable.items[i]->strings, name))
            return;
    const gm_alternative *value =
        gm_make_string_list(normal, gm_duplicate(normal->context, &name, 1, sizeof name), 1);
    add_scalar(self, value, value);
}

static bool is_extendable(gm_shapes *shapes, const gm_alternative *alternative) {
    const gm_strings *strings = &alternative->strings;
    if (alternative->type != GM_JSON_STRING || strings->values || strings->max != GM_UNBOUNDED)
        return false;
    const gm_dfa *texts = gm_both(shapes->normal, strings->dfa, shapes->quotable);
    return (!texts || texts->state_count > 0) &&
           gm_is_extendable(shapes->context, gm_spelled(shapes, texts, GM_SPELL_SHORTEST), 1);
}

static void add_strings(listing *self, const gm_strings *strings) {
    gm_normal *normal = self->shapes->normal;
    self->endless |= self->extendable.count == 0 &&
                     (strings->value_count > MAX_MARKED_ENUM || gm_is_vast_list(normal, strings));
    for (uint32_t i = 0; !self->endless && i < strings->value_count; i++)
        add_string(self, strings->values[i]);
    if (strings->values)
        return;
    const gm_dfa *dfa = strings->max <= MAX_LISTED_LENGTH ? gm_unrolled(normal, strings) : strings->dfa;
    gm_text *texts = NULL;
    uint32_t count = 0;
    self->endless |= !dfa || !gm_dfa_enumerate(normal->context, dfa, MAX_MARKED_VALUES, &texts, &count);
    for (uint32_t i = 0; !self->endless && i < count; i++)
        if (gm_strings_contain(normal, strings, gm_name_of(normal, texts[i])))
            add_string(self, gm_name_of(normal, texts[i]));
}

static void add_form(listing *self, gm_form form) {
    gm_shapes *shapes = self->shapes;
    for (uint32_t i = 0; i < form.count; i++)
        if (is_extendable(shapes, form.items[i]))
            gm_add_alternative(shapes->normal, &self->extendable, form.items[i]);
    self->endless |= form.count > MAX_MARKED_ENUM;
    for (uint32_t i = 0; i < form.count && !self->endless; i++) {
        const gm_alternative *alternative = form.items[i];
        if (alternative->type <= GM_JSON_TRUE) {
            add_scalar(self, alternative, alternative);
        } else if (alternative->type == GM_JSON_NUMBER) {
            add_numbers(self, &alternative->numbers);
        } else if (alternative->type == GM_JSON_STRING) {
            if (!is_extendable(shapes, alternative))
                add_strings(self, &alternative->strings);
        } else {
            self->containers = true;
            self->endless |= !alternative->constant;
            GM_PUSH(shapes->context, self->candidates,
                    (gm_candidate){gm_term_of_alternative(shapes->normal, alternative), GM_NO_NOTE});
        }
    }
}

static bool surely_differ(listing *self, gm_term a, gm_term b) {
    gm_normal *normal = self->shapes->normal;
    const gm_json *first = gm_expand(normal, a, 0).items[0]->constant;
    const gm_json *second = gm_expand(normal, b, 0).items[0]->constant;
    if (first && second &&
        gm_value_number(normal->context, &self->equality, first) !=
            gm_value_number(normal->context, &self->equality, second))
        return true;
    return gm_surely_empty(normal, gm_term_and(normal, a, b));
}

/* Drops repeats, and numbers the rest for `used`. Values not known to differ share a number. */
static bool number_candidates(listing *self, gm_array_layout *array) {
    gm_candidate *candidates = self->candidates.items;
    for (uint32_t i = 0; i < self->candidates.count; i++) {
        const gm_term term = candidates[i].term;
        uint32_t same = 0;
        while (same < array->candidate_count && surely_differ(self, candidates[same].term, term))
            same++;
        if (same == MAX_TRACKED_VALUES)
            return false;
        if (same == array->candidate_count)
            candidates[array->candidate_count++] = (gm_candidate){term, same};
    }
    array->distinct_count = array->candidate_count;
    return true;
}

static void count_notes(listing *self, gm_array_layout *array) {
    gm_shapes *shapes = self->shapes;
    gm_interner notes = {0};
    for (uint32_t i = 0; i < self->candidates.count; i++)
        gm_intern(shapes->context, &notes, &self->candidates.items[i].note, sizeof(uint32_t), NULL);
    array->distinct_count = self->extendable.count ? GM_UNBOUNDED : notes.entries.count;
    if (self->extendable.count) {
        const gm_form strings = {self->extendable.items, self->extendable.count};
        GM_PUSH(shapes->context, self->candidates,
                (gm_candidate){gm_term_of_form(shapes->normal, strings), GM_RECORD_NOTE});
    }
    array->candidate_count = self->candidates.count;
    shapes->recording |= self->extendable.count || shapes->unique_names.entries.count > GM_FRAME_MARKS;
}

static void warn_of_the_record(gm_context *context, const gm_arrays *arrays) {
    gm_warn(context, GM_WARNING_NARROWED, arrays->unique,
            "the array ends once its record of earlier items is full: %d entries, and one for each "
            "unused level of max_depth",
            GM_FREE_RECORDS);
}

void gm_list_unique_items(gm_shapes *shapes, gm_shape *shape) {
    const gm_arrays *arrays = &shape->alternative->arrays;
    gm_array_layout *array = &shape->array;
    listing self = {.shapes = shapes};
    for (uint32_t position = 0; position <= arrays->prefix_count; position++)
        add_form(&self, gm_expand(shapes->normal, gm_item_term(arrays, position), 0));
    const bool tracked = self.containers || arrays->prefix_count > 0 || arrays->contains_count > 0;
    if (self.endless || (tracked && (self.extendable.count || !number_candidates(&self, array)))) {
        array->candidate_count = 0;
        if (arrays->prefix_count > 0 || arrays->contains_count > 0)
            gm_unenforceable(
                shapes->context, arrays->unique,
                "uniqueItems beside a tuple or \"contains\" needs items from a set of at most 10 values");
        else if (!gm_identify_items(shapes, shape))
            gm_unenforceable(
                shapes->context, arrays->unique,
                "uniqueItems with a minItems above 1 needs items that are scalars, small containers, or "
                "objects that require a free string or number");
        else if (array->most > GM_FREE_RECORDS)
            warn_of_the_record(shapes->context, arrays);
        return;
    }
    if (!tracked)
        count_notes(&self, array);
    if (array->distinct_count > GM_FRAME_MARKS + (self.extendable.count ? 0 : GM_FREE_RECORDS) &&
        arrays->max > GM_FREE_RECORDS)
        warn_of_the_record(shapes->context, arrays);
    array->tracked = tracked && array->candidate_count > 0;
    array->candidates = array->candidate_count ? self.candidates.items : NULL;
}
