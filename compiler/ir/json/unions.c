/* Large unions that would take a state for each set of their branches, or for each byte of an enum.
 *
 * Open objects are joined where they differ only in optional keys.
 *
 * An object is in such a union unless it breaks every branch, so reading it exactly takes a state for each
 * set of branches. Their intersection has what each branch declares, and lacks only objects that break some
 * branch. */
#include "ir/json/shapes.h"
#include "schema/alternative.h"
#include "schema/form.h"

enum { MOST_OPEN_BRANCHES = 5, MOST_EARLY_KEYS = 8, MOST_UNORDERED_BRANCHES = 32 };

static bool is_open(const gm_context *context, const gm_alternative *alternative) {
    const gm_objects *objects = &alternative->objects;
    bool plain = alternative->type == GM_JSON_OBJECT && objects->rule_count == 0 &&
                 objects->break_count == 0 && objects->min == 0 && objects->max == GM_UNBOUNDED &&
                 !gm_is_closed_by_default(context, objects);
    for (uint32_t i = 0; plain && i < objects->key_count; i++)
        plain = objects->keys[i].term != GM_NOTHING;
    return plain;
}

static const gm_key *next_required(const gm_objects *objects, const gm_key *key) {
    while (key < objects->keys + objects->key_count && !key->required)
        key++;
    return key < objects->keys + objects->key_count ? key : NULL;
}

/* Whether they require the same keys in the same order, and the keys that both declare have the same values.
 */
static bool agree(gm_shapes *shapes, const gm_objects *a, const gm_objects *b) {
    const gm_key *first = next_required(a, a->keys), *second = next_required(b, b->keys);
    gm_spend(shapes->context, 1 + b->key_count / 2);
    while (first && second && first->name == second->name) {
        first = next_required(a, first + 1);
        second = next_required(b, second + 1);
    }
    if (first || second)
        return false;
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

/* Branches that require keys mostly exclude each other, so those are joined only where many agree. */
static bool is_joinable(gm_shapes *shapes, gm_form form, const gm_alternative *branch) {
    if (!is_open(shapes->context, branch))
        return false;
    uint32_t peers = next_required(&branch->objects, branch->objects.keys) ? 0 : MOST_OPEN_BRANCHES + 1;
    for (uint32_t i = 0; peers <= MOST_OPEN_BRANCHES && i < gm_least(form.count, MOST_UNORDERED_BRANCHES);
         i++)
        peers += is_open(shapes->context, form.items[i]) &&
                 agree(shapes, &branch->objects, &form.items[i]->objects);
    return peers > MOST_OPEN_BRANCHES;
}

gm_form gm_join_open_branches(gm_shapes *shapes, gm_form form) {
    gm_context *context = shapes->context;
    uint32_t count = 0;
    if (form.count <= MOST_OPEN_BRANCHES || shapes->joining)
        return form;
    shapes->joining = true;
    for (uint32_t i = 0; count <= MOST_OPEN_BRANCHES && i < form.count; i++)
        count += is_joinable(shapes, form, form.items[i]);
    shapes->joining = count > MOST_OPEN_BRANCHES;
    if (!shapes->joining)
        return form;
    gm_alternatives list = {0};
    gm_alternatives joined = {0};
    for (uint32_t i = 0; i < form.count; i++) {
        const gm_alternative *branch = form.items[i];
        if (!is_joinable(shapes, form, branch)) {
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

/* How a key differs between the branches; all zero unless they all declare it. */
typedef struct variety {
    uint32_t terms, required;
} variety;

static variety variety_of(gm_context *context, const gm_alternatives *branches, gm_name name) {
    gm_interner terms = {0};
    uint32_t required = 0;
    gm_spend(context, 4 * (uint64_t)branches->count);
    for (uint32_t i = 0; i < branches->count; i++) {
        const gm_key *key = gm_find_key(&branches->items[i]->objects, name);
        if (!key || key->standing != GM_PROPERTY)
            return (variety){0, 0};
        gm_intern(context, &terms, &key->term, sizeof key->term, NULL);
        required += key->required;
    }
    return (variety){terms.entries.count, required < branches->count ? required : 0};
}

static const gm_alternative *with_first_key(gm_normal *normal, const gm_alternative *branch, gm_name name) {
    gm_objects objects = branch->objects;
    gm_key *keys = gm_duplicate(normal->context, objects.keys, objects.key_count, sizeof *keys);
    for (size_t i = (size_t)(gm_find_key(&objects, name) - objects.keys); i > 0; i--)
        keys[i] = keys[i - 1];
    keys[0] = *gm_find_key(&objects, name);
    objects.keys = keys;
    gm_alternative *moved = gm_copy_alternative(normal, branch);
    moved->objects = gm_make_objects(normal, objects)->objects;
    return moved;
}

gm_form gm_settle_late_switch(gm_shapes *shapes, gm_form form) {
    gm_normal *normal = shapes->normal;
    gm_alternatives branches = {0}, list = {0};
    for (uint32_t i = 0; form.count > MOST_EARLY_KEYS && i < form.count; i++)
        gm_add_alternative(normal, form.items[i]->type == GM_JSON_OBJECT ? &branches : &list, form.items[i]);
    if (branches.count <= MOST_EARLY_KEYS)
        return form;
    const gm_objects *first = &branches.items[0]->objects;
    const gm_key *key = first->keys;
    uint32_t by_value = 0, by_need = 0;
    for (; key < first->keys + first->key_count; key++) {
        const variety found = variety_of(shapes->context, &branches, key->name);
        if (2 * found.terms > branches.count)
            break;
        by_value += found.terms > 1;
        by_need += found.terms == 1 && found.required > 0;
    }
    if (key == first->keys + first->key_count || by_value + by_need <= MOST_EARLY_KEYS)
        return form;
    const bool moves = by_value > 0 || shapes->sparing || first->key_count > GM_FRAME_MARKS ||
                       branches.count > MOST_UNORDERED_BRANCHES;
    if (moves)
        gm_warn(shapes->context, GM_WARNING_NARROWED, branches.items[0]->source,
                "the key that decides on many others comes first, whatever the schema's order");
    for (uint32_t i = 0; i < branches.count; i++) {
        gm_alternative *freed = gm_copy_alternative(normal, branches.items[i]);
        freed->objects.unordered |= !moves;
        gm_add_alternative(normal, &list, moves ? with_first_key(normal, freed, key->name) : freed);
    }
    return (gm_form){list.items, list.count};
}

/* Whether the branch requires a key that the other declares, and can do without. */
static bool needs_more(gm_shapes *shapes, const gm_objects *branch, const gm_objects *other) {
    gm_spend(shapes->context, 1 + branch->key_count / 2);
    for (const gm_key *key = branch->keys; key < branch->keys + branch->key_count; key++) {
        const gm_key *twin = key->required ? gm_find_key(other, key->name) : NULL;
        if (twin && !twin->required && twin->term != GM_NOTHING && twin->standing != GM_MENTIONED)
            return !gm_surely_disjoint(shapes->normal, branch, other);
    }
    return false;
}

gm_form gm_free_required_keys(gm_shapes *shapes, gm_form form) {
    if (form.count <= MOST_OPEN_BRANCHES || shapes->context->options.any_order || shapes->sparing)
        return form;
    const gm_objects *previous = NULL;
    uint32_t branches = 0, changes = 0;
    for (uint32_t i = 0; i < form.count && branches <= MOST_UNORDERED_BRANCHES; i++) {
        const gm_objects *branch = &form.items[i]->objects;
        if (form.items[i]->type != GM_JSON_OBJECT)
            continue;
        branches++;
        changes += previous && branch->key_count <= GM_FRAME_MARKS && needs_more(shapes, branch, previous);
        previous = branch;
    }
    if (changes < MOST_OPEN_BRANCHES || branches > MOST_UNORDERED_BRANCHES)
        return form;
    gm_alternatives list = {0};
    for (uint32_t i = 0; i < form.count; i++) {
        gm_alternative *freed =
            form.items[i]->type == GM_JSON_OBJECT ? gm_copy_alternative(shapes->normal, form.items[i]) : NULL;
        if (freed)
            freed->objects.unordered = true;
        gm_add_alternative(shapes->normal, &list, freed ? freed : form.items[i]);
    }
    return (gm_form){list.items, list.count};
}

/* A pattern that runs as its fixed tail may lose texts, so it stands in for none. */
static bool is_exact_free_string(const gm_alternative *branch) {
    const gm_strings *strings = &branch->strings;
    return branch->type == GM_JSON_STRING && !strings->values && !(strings->dfa && strings->dfa->tail);
}

gm_form gm_drop_covered_strings(gm_shapes *shapes, gm_form form) {
    enum { FEW_STRINGS = 100 };
    const gm_alternative *listed = NULL;
    for (uint32_t i = 0; i < form.count; i++)
        if (form.items[i]->type == GM_JSON_STRING && form.items[i]->strings.value_count > FEW_STRINGS)
            listed = form.items[i];
    const gm_alternative *left = listed;
    for (uint32_t i = 0; left && i < form.count; i++)
        if (is_exact_free_string(form.items[i]))
            left = gm_filter_strings(shapes->normal, &left->strings, &form.items[i]->strings, false);
    if (left == listed)
        return form;
    gm_alternatives list = {0};
    for (uint32_t i = 0; i < form.count; i++)
        gm_add_alternative(shapes->normal, &list, form.items[i] == listed ? left : form.items[i]);
    return (gm_form){list.items, list.count};
}
