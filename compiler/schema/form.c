/* Intersection distributes over alternatives. Subtraction first tests each pair for disjointness, which
 * settles a discriminated union without complementing anything. */
#include "schema/form.h"

#include "schema/alternative.h"
#include "schema/fold.h"
#include "schema/term.h"

#include <stdlib.h>

enum {
    PROBE_DEPTH = 3,    /* how far down required values are searched for a contradiction */
    PRUNE_ABOVE = 12,   /* a product this large is searched for empty alternatives */
    MOST_FOLDED = 1024, /* obligations on one object */
    FOLD_ABOVE = 16     /* objects in a product that keeps multiplying */
};

gm_form gm_form_for_type(gm_normal *normal, gm_json_type type, const gm_alternative *const *alternatives,
                         uint32_t count) {
    gm_alternatives list = {0};
    GM_RESERVE(normal->context, list, (size_t)GM_TYPE_COUNT + count);
    for (uint32_t other = 0; other < GM_TYPE_COUNT; other++)
        gm_add_alternative(normal, &list, other == type ? NULL : normal->whole[other]);
    for (uint32_t i = 0; i < count; i++)
        gm_add_alternative(normal, &list, alternatives[i]);
    return (gm_form){list.items, list.count};
}

void gm_add_form(gm_normal *normal, gm_alternatives *list, gm_form form) {
    gm_spend(normal->context, form.count);
    for (uint32_t i = 0; i < form.count; i++)
        gm_add_alternative(normal, list, form.items[i]);
}

static int compare_alternatives(const void *a, const void *b) {
    return gm_compare_u32(&(*(const gm_alternative *const *)a)->id, &(*(const gm_alternative *const *)b)->id);
}

static bool is_string_list(const gm_alternative *alternative) {
    return alternative->type == GM_JSON_STRING && alternative->strings.values;
}

static const gm_alternative *join_string_lists(gm_normal *normal, const gm_alternatives *list) {
    GM_VECTOR(gm_name) values = {0};
    for (uint32_t i = 0; i < list->count; i++)
        for (uint32_t j = 0; is_string_list(list->items[i]) && j < list->items[i]->strings.value_count; j++)
            GM_PUSH(normal->context, values, list->items[i]->strings.values[j]);
    return gm_make_string_list(normal, values.items, values.count);
}

gm_form gm_form_union(gm_normal *normal, gm_alternatives list) {
    if (list.count < 2)
        return (gm_form){list.items, list.count};
    bool has_whole[GM_TYPE_COUNT] = {false};
    uint32_t string_lists = 0;
    for (uint32_t i = 0; i < list.count; i++) {
        has_whole[list.items[i]->type] |= list.items[i] == normal->whole[list.items[i]->type];
        string_lists += is_string_list(list.items[i]);
    }
    const gm_alternative *joined = string_lists > 1 ? join_string_lists(normal, &list) : NULL;
    for (uint32_t i = 0; joined && i < list.count; i++)
        list.items[i] = is_string_list(list.items[i]) ? joined : list.items[i];
    gm_spend(normal->context, (uint64_t)list.count * 8);
    qsort(list.items, list.count, sizeof(gm_alternative *), compare_alternatives);
    uint32_t count = 0;
    for (uint32_t i = 0; i < list.count; i++) {
        const gm_alternative *alternative = list.items[i];
        const bool covered = has_whole[alternative->type] &&
                             alternative != normal->whole[alternative->type] && !alternative->matched;
        if (!covered && (count == 0 || list.items[count - 1] != alternative))
            list.items[count++] = alternative;
    }
    return (gm_form){list.items, count};
}

static const gm_alternative *intersect_containers(gm_normal *normal, const gm_alternative *a,
                                                  const gm_alternative *b) {
    const gm_alternative *both = a->type == GM_JSON_ARRAY
                                     ? gm_intersect_arrays(normal, &a->arrays, &b->arrays)
                                     : gm_intersect_objects(normal, &a->objects, &b->objects);
    if (!both || !(a->constant || b->constant || a->matched || b->matched))
        return both;
    gm_alternative *noted = gm_copy_alternative(normal, both);
    noted->constant = a->constant ? a->constant : b->constant;
    noted->matched = a->matched;
    for (const gm_matched *matched = b->matched; matched; matched = matched->next)
        noted->matched = gm_duplicate(normal->context, &(gm_matched){matched->keywords, noted->matched}, 1,
                                      sizeof *matched);
    return noted;
}

const gm_alternative *gm_intersect(gm_normal *normal, const gm_alternative *a, const gm_alternative *b) {
    if (a->type != b->type)
        return NULL;
    if (a == b || b == normal->whole[b->type])
        return a;
    if (a == normal->whole[a->type])
        return b;
    gm_spend(normal->context, 8);
    if (a->type == GM_JSON_NUMBER)
        return gm_intersect_numbers(normal, &a->numbers, &b->numbers);
    if (a->type == GM_JSON_STRING)
        return gm_intersect_strings(normal, &a->strings, &b->strings);
    return intersect_containers(normal, a, b);
}

static bool is_empty_within(gm_normal *normal, gm_term term, uint32_t depth);

static bool needs_the_impossible(gm_normal *normal, const gm_alternative *alternative, uint32_t depth) {
    if (alternative->type == GM_JSON_ARRAY) {
        const gm_arrays *arrays = &alternative->arrays;
        for (uint32_t i = 0; i < arrays->min && i <= arrays->prefix_count; i++)
            if (is_empty_within(normal, gm_item_term(arrays, i), depth))
                return true;
    }
    for (uint32_t i = 0; alternative->type == GM_JSON_OBJECT && i < alternative->objects.key_count; i++) {
        const gm_key *key = &alternative->objects.keys[i];
        if (key->required && is_empty_within(normal, key->term, depth))
            return true;
    }
    return false;
}

static bool is_empty_within(gm_normal *normal, gm_term term, uint32_t depth) {
    gm_form form;
    gm_spend(normal->context, 2);
    if (depth == 0 || !gm_try_expand(normal, term, &form))
        return term == GM_NOTHING;
    for (uint32_t i = 0; i < form.count; i++)
        if (!needs_the_impossible(normal, form.items[i], depth - 1))
            return false;
    return true;
}

bool gm_surely_empty(gm_normal *normal, gm_term term) {
    return is_empty_within(normal, term, PROBE_DEPTH);
}

static bool clash_on_required(gm_normal *normal, const gm_objects *a, const gm_objects *b, uint32_t depth) {
    gm_spend(normal->context, (a->key_count + b->key_count) / 4);
    for (uint32_t i = 0; i < a->key_count + b->key_count; i++) {
        const gm_key *key = i < a->key_count ? &a->keys[i] : &b->keys[i - a->key_count];
        if (!key->required)
            continue;
        const gm_term in_a = gm_key_term(normal, a, key->name);
        const gm_term in_b = gm_key_term(normal, b, key->name);
        if (in_a == GM_NOTHING || in_b == GM_NOTHING)
            return true;
        if (depth > 0 && in_a != in_b && in_a != GM_ANYTHING && in_b != GM_ANYTHING &&
            is_empty_within(normal, gm_term_and(normal, in_a, in_b), depth))
            return true;
    }
    return false;
}

bool gm_surely_disjoint(gm_normal *normal, const gm_objects *a, const gm_objects *b) {
    return clash_on_required(normal, a, b, 0) || clash_on_required(normal, a, b, 1) ||
           clash_on_required(normal, a, b, PROBE_DEPTH);
}

static gm_form prune(gm_normal *normal, gm_alternatives list, uint32_t depth) {
    if (list.count > PRUNE_ABOVE) {
        uint32_t count = 0;
        for (uint32_t i = 0; i < list.count; i++)
            if (!needs_the_impossible(normal, list.items[i], depth))
                list.items[count++] = list.items[i];
        list.count = count;
    }
    return gm_form_union(normal, list);
}

static gm_form multiply(gm_normal *normal, gm_form a, gm_form b, uint32_t depth) {
    gm_alternatives list = {0};
    normal->conflict = "its keywords allow no type in common";
    for (uint32_t i = 0; i < a.count; i++) {
        gm_spend(normal->context, b.count);
        for (uint32_t j = 0; j < b.count; j++)
            gm_add_alternative(normal, &list, gm_intersect(normal, a.items[i], b.items[j]));
    }
    return list.count > gm_most(a.count, b.count) ? prune(normal, list, depth) : gm_form_union(normal, list);
}

static uint32_t count_objects(gm_form form) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < form.count; i++)
        count += form.items[i]->type == GM_JSON_OBJECT;
    return count;
}

static bool has_multiplied(gm_form product, gm_form a, gm_form b) {
    const uint32_t count = count_objects(product);
    return count > FOLD_ABOVE && count - count / 3 > gm_most(count_objects(a), count_objects(b));
}

uint32_t gm_room_for_obligations(gm_form form) {
    uint32_t most = 0;
    for (uint32_t i = 0; i < form.count; i++)
        if (form.items[i]->type == GM_JSON_OBJECT)
            most = gm_most(most, form.items[i]->objects.break_count);
    return MOST_FOLDED - gm_least(most, MOST_FOLDED);
}

gm_form gm_form_intersect(gm_normal *normal, gm_form a, gm_form b) {
    if (a.items == normal->whole || b.count == 0)
        return b;
    if (b.items == normal->whole || a.count == 0)
        return a;
    gm_form product = multiply(normal, a, b, 1);
    if (has_multiplied(product, a, b))
        product = multiply(normal, a, b, PROBE_DEPTH);
    if (!has_multiplied(product, a, b))
        return product;
    const bool folded = count_objects(a) < count_objects(b)
                            ? gm_fold_objects(normal, &a, gm_room_for_obligations(b))
                            : gm_fold_objects(normal, &b, gm_room_for_obligations(a));
    normal->folds += folded;
    return folded ? multiply(normal, a, b, 1) : product;
}

static bool are_disjoint(gm_normal *normal, const gm_alternative *a, const gm_alternative *b) {
    if (a->type != b->type)
        return true;
    if (a->type == GM_JSON_OBJECT)
        return gm_surely_disjoint(normal, &a->objects, &b->objects);
    if (a->type == GM_JSON_STRING && a->strings.dfa && a->strings.dfa->narrowed)
        return false; /* it runs as its fixed tail, which has more texts */
    const gm_alternative *both = gm_intersect(normal, a, b);
    return !both || needs_the_impossible(normal, both, PROBE_DEPTH);
}

static gm_alternatives complement(gm_normal *normal, const gm_alternative *alternative, gm_mode mode) {
    gm_alternatives pieces = {0};
    if (alternative->type == GM_JSON_NUMBER)
        gm_complement_numbers(normal, &alternative->numbers, &pieces);
    else if (alternative->type == GM_JSON_STRING)
        gm_complement_strings(normal, &alternative->strings, &pieces);
    else if (alternative->type == GM_JSON_ARRAY)
        gm_complement_arrays(normal, &alternative->arrays, mode, &pieces);
    else if (alternative->type == GM_JSON_OBJECT)
        gm_complement_objects(normal, &alternative->objects, &pieces);
    return pieces;
}

static gm_form subtract(gm_normal *normal, gm_form form, const gm_alternative *removed, gm_mode mode) {
    uint32_t untouched = 0;
    gm_spend(normal->context, form.count);
    while (untouched < form.count && are_disjoint(normal, form.items[untouched], removed))
        untouched++;
    if (untouched == form.count)
        return form;
    gm_alternatives list = {0};
    gm_alternatives pieces = {0};
    bool complemented = false;
    for (uint32_t i = 0; i < form.count; i++) {
        const gm_alternative *kept = form.items[i];
        if (i < untouched || (i > untouched && are_disjoint(normal, kept, removed))) {
            gm_add_alternative(normal, &list, kept);
        } else if (is_string_list(kept)) {
            gm_add_alternative(normal, &list,
                               gm_filter_strings(normal, &kept->strings, &removed->strings, false));
        } else if (kept != removed) {
            pieces = complemented ? pieces : complement(normal, removed, mode);
            complemented = true;
            for (uint32_t j = 0; j < pieces.count; j++)
                gm_add_alternative(normal, &list, gm_intersect(normal, kept, pieces.items[j]));
        }
    }
    normal->conflict = "every value that it allows is also ruled out by a not, oneOf or if";
    return list.count > form.count ? prune(normal, list, 1) : gm_form_union(normal, list);
}

gm_form gm_form_without(gm_normal *normal, gm_form form, gm_term term, gm_mode mode) {
    const gm_form removed = gm_expand(normal, term, (mode ^ GM_SUPERSET) & ~GM_TRACKED);
    for (uint32_t i = 0; i < removed.count && form.count; i++)
        form = subtract(normal, form, removed.items[i], mode);
    return form;
}
