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

bool gm_fold_objects(gm_normal *normal, gm_form *form, uint32_t room) {
    const gm_alternative *folded = normal->whole[GM_JSON_OBJECT];
    gm_alternatives misses = {0};
    gm_alternatives list = {0};
    gm_add_alternative(normal, &misses, folded);
    for (uint32_t i = 0; i < form->count; i++) {
        const gm_alternative *alternative = form->items[i];
        if (alternative->type != GM_JSON_OBJECT)
            gm_add_alternative(normal, &list, alternative);
        else if (miss_also(normal, &misses, alternative))
            folded = gm_intersect(normal, folded, gm_make_key_order(normal, &alternative->objects));
        else
            return false;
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

static bool has_only_keys(const gm_alternative *alternative) {
    const gm_objects *objects = &alternative->objects;
    return alternative->type == GM_JSON_OBJECT && !alternative->matched && objects->rule_count == 0 &&
           objects->break_count == 0 && objects->min == 0 && objects->max == GM_UNBOUNDED;
}

static bool only_requires(const gm_key *key) {
    return key->required && key->term == GM_ANYTHING;
}

static bool only_lists_keys(const gm_alternative *alternative) {
    bool lists = has_only_keys(alternative) && alternative->objects.key_count > 1;
    for (uint32_t i = 0; lists && i < alternative->objects.key_count; i++)
        lists = only_requires(&alternative->objects.keys[i]);
    return lists;
}

/* In an object that declares them all, ordered keys would take a state for each set of such branches. */
static gm_form free_required_keys(gm_normal *normal, gm_form form) {
    enum { FEW_BRANCHES = 5 };
    gm_alternatives list = {0};
    uint32_t count = 0;
    for (uint32_t i = 0; i < form.count; i++)
        count += only_lists_keys(form.items[i]);
    for (uint32_t i = 0; count > FEW_BRANCHES && i < form.count; i++) {
        gm_alternative *freed =
            only_lists_keys(form.items[i]) ? gm_copy_alternative(normal, form.items[i]) : NULL;
        if (freed)
            freed->objects.unordered = true;
        gm_add_alternative(normal, &list, freed ? freed : form.items[i]);
    }
    return count > FEW_BRANCHES ? (gm_form){list.items, list.count} : form;
}

/* A branch that declares a key of its own stays apart, or the output rules would let the others' keys in. */
static bool is_foldable(const gm_alternative *alternative, gm_form beside) {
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
    return only_requires(key);
}

static bool declares_keys(gm_form form) {
    for (uint32_t i = 0; i < form.count; i++)
        if (form.items[i]->type == GM_JSON_OBJECT && form.items[i]->objects.key_count > 0)
            return true;
    return false;
}

gm_form gm_fold_required_keys(gm_normal *normal, gm_form form, gm_form beside) {
    enum { FEW_BRANCHES = 3 };
    if (form.count <= FEW_BRANCHES)
        return form;
    form = declares_keys(beside) ? free_required_keys(normal, form) : form;
    gm_alternatives keyed = {0};
    gm_alternatives list = {0};
    gm_interner names = {0};
    for (uint32_t i = 0; i < form.count; i++) {
        bool first = false;
        if (is_foldable(form.items[i], beside))
            gm_intern(normal->context, &names, &form.items[i]->objects.keys->name, sizeof(gm_name), &first);
        gm_add_alternative(normal, first ? &keyed : &list, form.items[i]);
    }
    if (keyed.count <= FEW_BRANCHES)
        return form;
    gm_form folded = {keyed.items, keyed.count};
    gm_fold_objects(normal, &folded, 1);
    gm_add_form(normal, &list, folded);
    return (gm_form){list.items, list.count};
}
