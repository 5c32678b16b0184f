/* Alternatives of objects: declared keys, rules for the others, counts, and obligations.
 *
 * The complement of an object's keys and rules is kept as one obligation to break them, rather than as an
 * alternative for each way of doing so. Those would multiply with every branch of a oneOf. */
#include "schema/alternative.h"
#include "schema/term.h"

#include <stdlib.h>

const gm_key *gm_find_key(const gm_objects *objects, gm_name name) {
    uint32_t low = 0;
    uint32_t high = objects->key_count;
    while (low < high) {
        const uint32_t middle = (low + high) / 2;
        const uint64_t entry = objects->by_name[middle];
        if (entry >> 32 == name)
            return &objects->keys[(uint32_t)entry];
        if (entry >> 32 < name)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

gm_term gm_key_term(gm_normal *normal, const gm_objects *objects, gm_name name) {
    const gm_key *key = gm_find_key(objects, name);
    gm_spend(normal->context, 2);
    if (key)
        return key->term;
    const gm_text text = gm_name_text(normal, name);
    gm_term term = GM_ANYTHING;
    gm_spend(normal->context, objects->rule_count * (text.length + 1));
    for (uint32_t i = 0; i < objects->rule_count; i++)
        if (!objects->rules[i].names || gm_dfa_run(objects->rules[i].names, text))
            term = gm_term_and(normal, term, objects->rules[i].term);
    return term;
}

bool gm_is_closed_by_default(const gm_context *context, const gm_objects *objects) {
    if (context->options.open_objects || objects->names_others || objects->rule_count > 0)
        return false;
    for (uint32_t i = 0; i < objects->key_count; i++)
        if (objects->keys[i].standing == GM_PROPERTY)
            return true;
    return false;
}

static const uint64_t *index_keys(gm_context *context, const gm_objects *objects) {
    uint64_t *by_name = GM_NEW(context, uint64_t, objects->key_count);
    bool sorted = true;
    for (uint32_t i = 0; i < objects->key_count; i++) {
        by_name[i] = (uint64_t)objects->keys[i].name << 32 | i;
        sorted &= i == 0 || by_name[i - 1] < by_name[i];
    }
    gm_spend(context, (uint64_t)objects->key_count * (sorted ? 1 : 8));
    if (!sorted)
        qsort(by_name, objects->key_count, sizeof *by_name, gm_compare_u64);
    return by_name;
}

bool gm_allows_every_object(const gm_objects *objects) {
    return objects->key_count == 0 && objects->rule_count == 0 && objects->break_count == 0 &&
           objects->min == 0 && objects->max == GM_UNBOUNDED;
}

const gm_alternative *gm_make_objects(gm_normal *normal, gm_objects objects) {
    uint32_t required = 0;
    for (uint32_t i = 0; i < objects.key_count; i++) {
        required += objects.keys[i].required;
        if (objects.keys[i].required && objects.keys[i].term == GM_NOTHING) {
            const gm_text name = gm_name_text(normal, objects.keys[i].name);
            return gm_conflict(normal, gm_format(normal->context, "\"%.*s\" is both required and forbidden",
                                                 (int)gm_least((uint32_t)name.length, 80), name.bytes));
        }
    }
    if (gm_most(objects.min, required) > objects.max)
        return gm_conflict(normal, "an object needs more properties than it may have");
    if (objects.min <= required)
        objects.min = 0;
    if (gm_allows_every_object(&objects) && !objects.names_others && normal->whole[GM_JSON_OBJECT])
        return normal->whole[GM_JSON_OBJECT];
    gm_alternative *alternative = gm_new_alternative(normal, GM_JSON_OBJECT);
    alternative->objects = objects;
    alternative->objects.by_name = index_keys(normal->context, &objects);
    return alternative;
}

const gm_alternative *gm_make_closed(gm_normal *normal, const gm_key *keys, uint32_t count) {
    static const gm_key_rule CLOSED = {NULL, GM_NOTHING};
    return gm_make_objects(
        normal,
        (gm_objects){
            .keys = keys, .key_count = count, .rules = &CLOSED, .rule_count = 1, .max = GM_UNBOUNDED});
}

const gm_alternative *gm_make_keyed(gm_normal *normal, gm_key key) {
    return gm_make_objects(normal, (gm_objects){.keys = gm_duplicate(normal->context, &key, 1, sizeof key),
                                                .key_count = 1,
                                                .max = GM_UNBOUNDED});
}

const gm_alternative *gm_make_key_order(gm_normal *normal, const gm_objects *objects) {
    gm_key *keys = GM_NEW(normal->context, gm_key, objects->key_count);
    for (uint32_t i = 0; i < objects->key_count; i++)
        keys[i] = (gm_key){objects->keys[i].name, GM_ANYTHING, false, objects->keys[i].standing};
    return gm_make_objects(normal,
                           (gm_objects){.keys = keys, .key_count = objects->key_count, .max = GM_UNBOUNDED});
}

/* Writes the joined keys that take their place from `a`, or with `first` false from `b`. */
static uint32_t join_keys(gm_normal *normal, const gm_objects *a, const gm_objects *b, bool first,
                          gm_key *joined) {
    uint32_t count = 0;
    const gm_objects *own = first ? a : b;
    for (uint32_t i = 0; i < own->key_count; i++) {
        gm_key key = own->keys[i];
        const gm_key *twin = gm_find_key(first ? b : a, key.name);
        if (twin && twin->standing + !first > key.standing)
            continue;
        const gm_term other = gm_key_term(normal, first ? b : a, key.name);
        key.term = first ? gm_term_and(normal, key.term, other) : gm_term_and(normal, other, key.term);
        key.required |= twin && twin->required;
        joined[count++] = key;
    }
    return count;
}

const gm_alternative *gm_intersect_objects(gm_normal *normal, const gm_objects *a, const gm_objects *b) {
    gm_context *context = normal->context;
    gm_key *keys = GM_NEW(context, gm_key, (size_t)a->key_count + b->key_count);
    uint32_t key_count = join_keys(normal, a, b, true, keys);
    key_count += join_keys(normal, a, b, false, keys + key_count);

    GM_VECTOR(gm_key_rule) rules = {0};
    for (uint32_t i = 0; i < a->rule_count + b->rule_count; i++) {
        const gm_key_rule rule = i < a->rule_count ? a->rules[i] : b->rules[i - a->rule_count];
        uint32_t same = 0;
        gm_spend(context, rules.count);
        while (same < rules.count && rules.items[same].names != rule.names)
            same++;
        if (same == rules.count)
            GM_PUSH(context, rules, rule);
        else
            rules.items[same].term = gm_term_and(normal, rules.items[same].term, rule.term);
    }

    const uint32_t break_count = a->break_count + b->break_count;
    const gm_objects **breaks = GM_NEW(context, const gm_objects *, break_count);
    for (uint32_t i = 0; i < break_count; i++)
        breaks[i] = i < a->break_count ? a->breaks[i] : b->breaks[i - a->break_count];
    return gm_make_objects(normal,
                           (gm_objects){keys, rules.items, breaks, key_count, rules.count, break_count,
                                        gm_most(a->min, b->min), gm_least(a->max, b->max), NULL,
                                        a->names_others || b->names_others, a->unordered || b->unordered});
}

/* The keys and rules alone, giving no key a place in the output; with `lifted`, the bare names. */
static gm_objects mention(gm_context *context, const gm_objects *objects, bool lifted) {
    gm_key *keys = GM_NEW(context, gm_key, objects->key_count);
    uint32_t count = 0;
    for (uint32_t i = 0; i < objects->key_count; i++) {
        const gm_key key = objects->keys[i];
        if (key.required || key.term != GM_ANYTHING || objects->rule_count > 0)
            keys[count++] =
                (gm_key){key.name, lifted ? GM_ANYTHING : key.term, !lifted && key.required, GM_MENTIONED};
    }
    return (gm_objects){.keys = keys,
                        .key_count = count,
                        .rules = objects->rules,
                        .rule_count = lifted ? 0 : objects->rule_count,
                        .max = GM_UNBOUNDED};
}

static const gm_alternative *make_missing(gm_normal *normal, const gm_key *key) {
    return gm_make_keyed(normal,
                         (gm_key){key->name, gm_term_not(normal, key->term), !key->required, GM_MENTIONED});
}

const gm_alternative *gm_make_breaking(gm_normal *normal, const gm_objects *broken) {
    gm_objects breaking = mention(normal->context, broken, true);
    if (broken->rule_count == 0 && breaking.key_count == 0)
        return gm_conflict(normal, "every object matches a schema that it must not");
    if (broken->rule_count == 0 && breaking.key_count == 1)
        return make_missing(normal, gm_find_key(broken, breaking.keys[0].name));
    breaking.breaks = gm_duplicate(normal->context, &broken, 1, sizeof(gm_objects *));
    breaking.break_count = 1;
    return gm_make_objects(normal, breaking);
}

static void add_unbroken(gm_normal *normal, const gm_objects *objects, gm_alternatives *out) {
    for (uint32_t i = 0; i < objects->break_count; i++)
        gm_add_alternative(normal, out,
                           gm_make_objects(normal, mention(normal->context, objects->breaks[i], false)));
}

bool gm_list_misses(gm_normal *normal, const gm_objects *objects, gm_alternatives *out) {
    bool plain = objects->rule_count == 0 && objects->min == 0 && objects->max == GM_UNBOUNDED;
    for (uint32_t i = 0; i < objects->break_count; i++)
        plain &= objects->breaks[i]->rule_count == 0;
    if (!plain)
        return false;
    for (uint32_t i = 0; i < objects->key_count; i++)
        if (objects->keys[i].required || objects->keys[i].term != GM_ANYTHING)
            gm_add_alternative(normal, out, make_missing(normal, &objects->keys[i]));
    add_unbroken(normal, objects, out);
    return true;
}

void gm_complement_objects(gm_normal *normal, const gm_objects *objects, gm_alternatives *out) {
    if (objects->min > 0)
        gm_add_alternative(normal, out, gm_make_objects(normal, (gm_objects){.max = objects->min - 1}));
    if (objects->max != GM_UNBOUNDED)
        gm_add_alternative(
            normal, out, gm_make_objects(normal, (gm_objects){.min = objects->max + 1, .max = GM_UNBOUNDED}));
    gm_add_alternative(normal, out, gm_make_breaking(normal, objects));
    add_unbroken(normal, objects, out);
}
