/* Splits a value by the tests that decide an object's obligations or an array's `contains` counts. */
#include "ir/json/shapes.h"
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

void gm_fill_slot(gm_shapes *shapes, gm_field *slot, gm_term term, const gm_term *tests,
                  uint32_t test_count) {
    if (term == GM_NOTHING)
        return;
    slot->value = gm_value_of(shapes, term);
    if (test_count == 0 || slot->value->count == 0)
        return;
    pieces list = {0};
    GM_PUSH(shapes->context, list, (piece){term, 0});
    uint64_t done = 0;
    for (uint32_t i = 0; i < test_count; i++) {
        uint64_t bits = 0;
        for (uint32_t j = i; j < test_count; j++)
            bits |= (uint64_t)(tests[j] == tests[i]) << j;
        gm_spend(shapes->context, test_count);
        if (!(done >> i & 1U))
            refine(shapes->normal, &list, tests[i], bits);
        done |= bits;
    }
    slot->forced = done;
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
