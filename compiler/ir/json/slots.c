/* Splits a value by the tests that decide an object's obligations or an array's `contains` counts. */
#include "ir/json/shapes.h"
#include "schema/alternative.h"
#include "schema/form.h"
#include "schema/term.h"

typedef struct piece {
    gm_term term;
    uint64_t failed;
} piece;

typedef GM_VECTOR(piece) pieces;

/* Splits each piece that has values on both sides of the test. */
static void refine(gm_normal *normal, pieces *list, gm_term test, uint64_t bits) {
    for (uint32_t i = list->count; i-- > 0;) {
        const piece whole = list->items[i];
        const gm_term passing = gm_term_and(normal, whole.term, test);
        if (passing == whole.term)
            continue;
        if (gm_surely_empty(normal, passing)) {
            list->items[i].failed |= bits;
            continue;
        }
        const gm_term failing = gm_term_and(normal, whole.term, gm_term_not(normal, test));
        if (gm_surely_empty(normal, failing))
            continue;
        list->items[i].term = passing;
        GM_PUSH(normal->context, *list, (piece){failing, whole.failed | bits});
    }
}

/* Stops once there are more than `most` pieces. */
static pieces split(gm_shapes *shapes, gm_term term, const gm_term *tests, uint32_t test_count,
                    uint32_t most) {
    pieces list = {0};
    GM_PUSH(shapes->context, list, (piece){term, 0});
    uint64_t done = 0;
    for (uint32_t i = 0; i < test_count && list.count <= most; i++) {
        uint64_t bits = 0;
        for (uint32_t j = i; j < test_count; j++)
            bits |= (uint64_t)(tests[j] == tests[i]) << j;
        gm_spend(shapes->context, test_count);
        if (!(done >> i & 1U))
            refine(shapes->normal, &list, tests[i], bits);
        done |= bits;
    }
    return list;
}

void gm_fill_slot(gm_shapes *shapes, gm_field *slot, gm_term term, const gm_term *tests,
                  uint32_t test_count) {
    if (term == GM_NOTHING)
        return;
    slot->value = gm_value_of(shapes, term);
    if (test_count == 0 || slot->value->count == 0)
        return;
    const pieces list = split(shapes, term, tests, test_count, GM_UNBOUNDED);
    slot->forced = UINT64_MAX;
    slot->cells = GM_NEW(shapes->context, gm_cell, list.count);
    slot->cell_count = list.count;
    for (uint32_t i = 0; i < list.count; i++) {
        slot->cells[i] = (gm_cell){gm_value_of(shapes, list.items[i].term), list.items[i].failed};
        slot->forced &= list.items[i].failed;
        slot->dependent |= list.items[i].failed;
    }
    slot->dependent &= ~slot->forced;
}

const gm_cell *gm_slot_cells(const gm_field *slot, uint64_t relevant, gm_cell *whole, uint32_t *count) {
    *whole = (gm_cell){slot->value, slot->forced};
    *count = slot->dependent & relevant ? slot->cell_count : slot->value && slot->value->count > 0;
    return slot->dependent & relevant ? slot->cells : whole;
}

/* ---- Tests that would split a value too finely ---- */

static bool is_one_string(gm_normal *normal, gm_term term) {
    const gm_form form = gm_expand(normal, term, 0);
    return form.count == 1 && form.items[0]->type == GM_JSON_STRING &&
           form.items[0]->strings.value_count == 1;
}

static bool is_only_objects(gm_normal *normal, gm_term term) {
    const gm_form form = gm_expand(normal, term, 0);
    return form.count == 1 && form.items[0]->type == GM_JSON_OBJECT;
}

/* A schema for undeclared keys counts as many. */
static uint32_t most_keys(gm_normal *normal, gm_term term) {
    enum { KEYS_PER_RULE = 8 };
    const gm_form form = gm_expand(normal, term, 0);
    uint32_t most = 0;
    for (uint32_t i = 0; i < form.count; i++) {
        const gm_objects *objects = &form.items[i]->objects;
        if (form.items[i]->type == GM_JSON_OBJECT)
            most = gm_most(most, objects->key_count + KEYS_PER_RULE * objects->rule_count);
    }
    return most;
}

/* Each cell of a nested object lays out all its keys again, and splits their values. */
static bool has_few_cells(gm_shapes *shapes, gm_term nested, const gm_term *tests, uint32_t test_count) {
    enum { FEW_CELLS = 64, MOST_WEIGHT = 2048 };
    uint32_t keys = most_keys(shapes->normal, nested) + 1;
    for (uint32_t i = 0; i < test_count; i++)
        keys = gm_most(keys, most_keys(shapes->normal, tests[i]) + 1);
    const uint32_t most = shapes->sparing ? FEW_CELLS : gm_most(FEW_CELLS, MOST_WEIGHT / keys / keys);
    return split(shapes, nested, tests, test_count, most).count <= most;
}

static bool may_lack_a_key(gm_normal *normal, const gm_objects *objects, const gm_objects *broken) {
    gm_spend(normal->context, broken->key_count);
    for (const gm_key *key = broken->keys; key < broken->keys + broken->key_count; key++) {
        const gm_key *own = key->required ? gm_find_key(objects, key->name) : NULL;
        if (own && !own->required)
            return true;
    }
    return false;
}

static bool has_another_tag(gm_normal *normal, const gm_objects *objects, const gm_objects *broken) {
    gm_spend(normal->context, broken->key_count);
    for (const gm_key *key = broken->keys; key < broken->keys + broken->key_count; key++) {
        const gm_key *own = gm_find_key(objects, key->name);
        if (own && is_one_string(normal, own->term) &&
            gm_surely_empty(normal, gm_term_and(normal, own->term, key->term)))
            return true;
    }
    return false;
}

void gm_drop_tests(gm_shapes *shapes, const gm_objects *objects, const uint32_t *bits, gm_key key,
                   gm_term *tests) {
    enum { FEW_OBLIGATIONS = 3 };
    gm_normal *normal = shapes->normal;
    const uint32_t count = objects->break_count;
    if (count <= FEW_OBLIGATIONS)
        return;
    const bool undeclared =
        shapes->sparing && key.standing == GM_MENTIONED && !key.required && key.term == GM_ANYTHING;
    uint64_t spare = 0;
    for (uint32_t i = 0; i < count; i++) {
        const gm_objects *broken = objects->breaks[i];
        const gm_term test = gm_key_term(normal, broken, key.name);
        if (test == GM_NOTHING || test == GM_ANYTHING)
            continue;
        if (undeclared ? may_lack_a_key(normal, objects, broken)
                       : is_only_objects(normal, key.term) && has_another_tag(normal, objects, broken) &&
                             !gm_surely_empty(normal, gm_term_and(normal, key.term, test)))
            spare |= 1ULL << (bits ? bits[i] : i);
    }
    if (!spare ||
        (!undeclared && has_few_cells(shapes, key.term, tests, gm_least(count, GM_MAX_OBLIGATIONS))))
        return;
    for (; spare; spare &= spare - 1)
        tests[__builtin_ctzll(spare)] = GM_ANYTHING;
    gm_warn(normal->context, GM_WARNING_NARROWED, normal->context->where,
            "this object is told from other branches by its constants and the keys that it lacks, "
            "and not by other values");
}
