/* Joins the open objects of a large union where they have only optional keys.
 *
 * An object is in such a union unless it breaks every branch, so reading it exactly takes a state for each
 * set of branches. Their intersection has what each branch declares, and lacks only objects that break some
 * branch. */
#include "ir/json/shapes.h"
#include "schema/alternative.h"

enum { MOST_OPEN_BRANCHES = 5 };

static bool is_open_and_optional(const gm_context *context, const gm_alternative *alternative) {
    const gm_objects *objects = &alternative->objects;
    bool plain = alternative->type == GM_JSON_OBJECT && objects->rule_count == 0 &&
                 objects->break_count == 0 && objects->min == 0 && objects->max == GM_UNBOUNDED &&
                 !gm_is_closed_by_default(context, objects);
    for (uint32_t i = 0; plain && i < objects->key_count; i++)
        plain = !objects->keys[i].required && objects->keys[i].term != GM_NOTHING;
    return plain;
}

/* Whether the keys that both declare have the same values. */
static bool agree(gm_shapes *shapes, const gm_objects *a, const gm_objects *b) {
    gm_spend(shapes->context, b->key_count);
    for (const gm_key *key = b->keys; key < b->keys + b->key_count; key++) {
        const gm_key *twin = gm_find_key(a, key->name);
        if (twin && gm_value_of(shapes, twin->term) != gm_value_of(shapes, key->term))
            return false;
    }
    return true;
}

static const gm_alternative *join(gm_normal *normal, const gm_objects *a, const gm_objects *b) {
    gm_objects both = *a;
    gm_key *keys = GM_NEW(normal->context, gm_key, (size_t)a->key_count + b->key_count);
    for (uint32_t i = 0; i < a->key_count; i++)
        keys[i] = a->keys[i];
    for (uint32_t i = 0; i < b->key_count; i++)
        if (!gm_find_key(a, b->keys[i].name))
            keys[both.key_count++] = b->keys[i];
    both.keys = keys;
    both.names_others = true;
    return gm_make_objects(normal, both);
}

gm_form gm_join_open_branches(gm_shapes *shapes, gm_form form) {
    gm_context *context = shapes->context;
    uint32_t count = 0;
    for (uint32_t i = 0; form.count > MOST_OPEN_BRANCHES && i < form.count; i++)
        count += is_open_and_optional(context, form.items[i]);
    if (count <= MOST_OPEN_BRANCHES || shapes->joining)
        return form;
    shapes->joining = true;
    gm_alternatives list = {0};
    gm_alternatives joined = {0};
    for (uint32_t i = 0; i < form.count; i++) {
        const gm_alternative *branch = form.items[i];
        if (!is_open_and_optional(context, branch)) {
            gm_add_alternative(shapes->normal, &list, branch);
            continue;
        }
        uint32_t same = 0;
        while (same < joined.count && !agree(shapes, &joined.items[same]->objects, &branch->objects))
            same++;
        if (same == joined.count) {
            gm_add_alternative(shapes->normal, &joined, branch);
            continue;
        }
        joined.items[same] = join(shapes->normal, &joined.items[same]->objects, &branch->objects);
        gm_warn(context, GM_WARNING_NARROWED, form.items[form.count - 1]->source,
                "among these open branches, a key that one declares has the declared value in all");
    }
    shapes->joining = false;
    for (uint32_t i = 0; i < joined.count; i++)
        gm_add_alternative(shapes->normal, &list, joined.items[i]);
    return (gm_form){list.items, list.count};
}
