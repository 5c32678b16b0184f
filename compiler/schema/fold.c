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

static bool only_requires_a_key(const gm_alternative *alternative) {
    const gm_objects *objects = &alternative->objects;
    if (alternative->type != GM_JSON_OBJECT || alternative->matched || objects->rule_count > 0 ||
        objects->break_count > 0 || objects->min > 0 || objects->max != GM_UNBOUNDED)
        return false;
    return objects->key_count == 1 && objects->keys[0].required && objects->keys[0].term == GM_ANYTHING;
}

gm_form gm_fold_required_keys(gm_normal *normal, gm_form form) {
    enum { FEW_BRANCHES = 3 };
    uint32_t count = 0;
    for (uint32_t i = 0; i < form.count; i++)
        count += only_requires_a_key(form.items[i]);
    if (count <= FEW_BRANCHES)
        return form;
    gm_alternatives keyed = {0};
    gm_alternatives list = {0};
    for (uint32_t i = 0; i < form.count; i++)
        gm_add_alternative(normal, only_requires_a_key(form.items[i]) ? &keyed : &list, form.items[i]);
    gm_form folded = {keyed.items, keyed.count};
    gm_fold_objects(normal, &folded, 1);
    gm_add_form(normal, &list, folded);
    return (gm_form){list.items, list.count};
}
