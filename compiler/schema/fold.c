/* An object is outside a union where it misses every alternative. Each way of doing that is a set of keys,
 * and the union is the objects that break all those sets. */
#include "schema/fold.h"

#include "schema/alternative.h"
#include "schema/form.h"

enum { MAX_MISSES = 16 };

/* Narrows `misses` to the objects that also miss `alternative`. */
static bool miss_also(gm_normal *normal, gm_alternatives *misses, const gm_alternative *alternative) {
    gm_alternatives own = {0};
    if (alternative->matched || !gm_list_misses(normal, &alternative->objects, &own))
        return false;
    gm_alternatives both = {0};
    for (uint32_t i = 0; i < misses->count; i++)
        for (uint32_t j = 0; j < own.count && both.count <= MAX_MISSES; j++)
            if (!gm_surely_disjoint(normal, &misses->items[i]->objects, &own.items[j]->objects))
                gm_add_alternative(normal, &both, gm_intersect(normal, misses->items[i], own.items[j]));
    *misses = both;
    return both.count <= MAX_MISSES;
}

static bool has_only_keys(const gm_alternative *alternative) {
    const gm_objects *objects = &alternative->objects;
    return alternative->type == GM_JSON_OBJECT && !alternative->matched && objects->rule_count == 0 &&
           objects->break_count == 0 && objects->min == 0 && objects->max == GM_UNBOUNDED;
}

/* Whether it has the keys of `first`, forbids all but one at most, and asks nothing of a value. */
static bool picks_a_key(const gm_alternative *alternative, const gm_objects *first, const gm_key **picked) {
    const gm_objects *objects = &alternative->objects;
    if (!has_only_keys(alternative) || objects->key_count != first->key_count)
        return false;
    for (const gm_key *key = objects->keys; key < objects->keys + objects->key_count; key++) {
        if (!gm_find_key(first, key->name) ||
            (key->term != GM_NOTHING && (*picked || key->term != GM_ANYTHING)))
            return false;
        *picked = key->term == GM_NOTHING ? *picked : key;
    }
    return true;
}

static void add_miss(gm_normal *normal, gm_alternatives *misses, const gm_key *keys, uint32_t count) {
    const gm_objects objects = {.keys = gm_duplicate(normal->context, keys, count, sizeof *keys),
                                .key_count = count,
                                .max = GM_UNBOUNDED};
    gm_add_alternative(normal, misses, gm_make_objects(normal, objects));
}

/* Objects that have one of some keys, or at most one, are missed by each pair and perhaps by having none.
   miss_also would find those among far more. */
static bool miss_a_choice(gm_normal *normal, const gm_alternatives *objects, gm_alternatives *misses) {
    enum { FEWEST_KEYS = 4, MOST_KEYS = 64 };
    if (objects->count < FEWEST_KEYS || objects->items[0]->objects.key_count > MOST_KEYS)
        return false;
    const gm_objects *first = &objects->items[0]->objects;
    uint64_t picks = 0;
    bool needed = true;
    gm_spend(normal->context, (uint64_t)objects->count * first->key_count);
    for (uint32_t i = 0; i < objects->count; i++) {
        const gm_key *picked = NULL;
        if (!picks_a_key(objects->items[i], first, &picked))
            return false;
        needed &= picked && picked->required;
        picks |= picked ? 1ULL << (gm_find_key(first, picked->name) - first->keys) : 0;
    }
    if ((uint32_t)__builtin_popcountll(picks) != first->key_count)
        return false;
    gm_key absent[MOST_KEYS];
    for (uint32_t i = 0; i < first->key_count; i++) {
        absent[i] = (gm_key){first->keys[i].name, GM_NOTHING, false, GM_MENTIONED};
        for (uint32_t j = 0; j < i; j++) {
            const gm_key both[] = {{absent[j].name, GM_ANYTHING, true, GM_MENTIONED},
                                   {absent[i].name, GM_ANYTHING, true, GM_MENTIONED}};
            add_miss(normal, misses, both, 2);
        }
    }
    if (needed)
        add_miss(normal, misses, absent, first->key_count);
    return true;
}

bool gm_fold_objects(gm_normal *normal, gm_form *form, uint32_t room) {
    const gm_alternative *folded = normal->whole[GM_JSON_OBJECT];
    gm_alternatives misses = {0}, objects = {0}, list = {0};
    for (uint32_t i = 0; i < form->count; i++)
        gm_add_alternative(normal, form->items[i]->type == GM_JSON_OBJECT ? &objects : &list, form->items[i]);
    const bool choice = miss_a_choice(normal, &objects, &misses);
    gm_add_alternative(normal, &misses, choice ? NULL : folded);
    for (uint32_t i = 0; i < objects.count; i++) {
        if (!choice && !miss_also(normal, &misses, objects.items[i]))
            return false;
        folded = gm_intersect(normal, folded, gm_make_key_order(normal, &objects.items[i]->objects));
    }
    if (misses.count > room)
        return false;
    for (uint32_t i = 0; folded && i < misses.count; i++) {
        const gm_alternative *breaking = gm_make_breaking(normal, &misses.items[i]->objects);
        folded = breaking ? gm_intersect(normal, folded, breaking) : NULL;
    }
    gm_add_alternative(normal, &list, folded);
    *form = (gm_form){list.items, list.count};
    return true;
}

static bool only_requires(const gm_key *key) {
    return key->required && key->term == GM_ANYTHING;
}

/* A branch that declares a key of its own stays apart, or the output rules would let the others' keys in. */
static bool is_foldable(const gm_context *context, const gm_alternative *alternative, gm_form beside) {
    if (!has_only_keys(alternative) || alternative->objects.key_count != 1)
        return false;
    const gm_key *key = alternative->objects.keys;
    for (uint32_t i = 0; key->term != GM_ANYTHING && i < beside.count; i++) {
        const gm_key *own = beside.items[i]->type == GM_JSON_OBJECT
                                ? gm_find_key(&beside.items[i]->objects, key->name)
                                : NULL;
        if (own && own->standing == GM_PROPERTY)
            return true;
    }
    return only_requires(key) || (key->required && context->options.open_objects);
}

gm_form gm_fold_required_keys(gm_normal *normal, gm_form form, gm_form beside) {
    enum { FEW_BRANCHES = 3 };
    if (form.count <= FEW_BRANCHES)
        return form;
    gm_alternatives keyed = {0};
    gm_alternatives list = {0};
    gm_interner names = {0};
    for (uint32_t i = 0; i < form.count; i++) {
        const bool foldable = is_foldable(normal->context, form.items[i], beside);
        if (foldable)
            gm_intern(normal->context, &names, &form.items[i]->objects.keys->name, sizeof(gm_name), NULL);
        gm_add_alternative(normal, foldable ? &keyed : &list, form.items[i]);
    }
    if (names.entries.count <= FEW_BRANCHES)
        return form;
    gm_form folded = {keyed.items, keyed.count};
    gm_fold_objects(normal, &folded, 1);
    gm_add_form(normal, &list, folded);
    return (gm_form){list.items, list.count};
}
