/* Boolean operations on DFAs, all by one product construction. A product state is a tuple of states, with
 * GM_NO_STATE for each DFA that has already refused. */
#include "automata/builder.h"
#include "base/intern.h"

typedef enum operation { INTERSECT, UNITE, SUBTRACT, SPLIT } operation;

typedef struct product {
    gm_context *context;
    operation operation;
    const gm_dfa *const *dfas;
    uint32_t count;
    uint32_t *tuple;
    const gm_dfa_edge **cursors, **ends; /* each DFA's edges that the sweep has yet to pass */
    bool *row;
    gm_interner tuples;
    gm_dfa_builder builder;
} product;

static bool may_accept(const product *p) {
    const bool first = p->tuple[0] != GM_NO_STATE;
    if (p->operation == INTERSECT)
        return first && p->tuple[1] != GM_NO_STATE;
    return first || (p->operation == UNITE && p->tuple[1] != GM_NO_STATE);
}

static uint32_t label_tuple(product *p) {
    bool *row = p->row;
    for (uint32_t i = 0; i < p->count; i++)
        row[i] = p->tuple[i] != GM_NO_STATE && p->dfas[i]->labels[p->tuple[i]];
    switch (p->operation) {
    case INTERSECT:
        return row[0] && row[1];
    case UNITE:
        return row[0] || row[1];
    case SUBTRACT:
        return row[0] && !row[1];
    default:
        return 2 * p->dfas[0]->labels[p->tuple[0]] - !row[1];
    }
}

static uint32_t number_tuple(product *p) {
    bool added = false;
    const uint32_t state = gm_intern(p->context, &p->tuples, p->tuple, p->count * sizeof *p->tuple, &added);
    if (added)
        gm_dfa_add_state(&p->builder, label_tuple(p));
    return state;
}

/* Sets the tuple to where `low` leads. Returns the last symbol that leads there too. */
static uint32_t follow(product *p, uint32_t low) {
    uint32_t high = UINT32_MAX;
    gm_spend(p->context, p->count);
    for (uint32_t i = 0; i < p->count; i++) {
        p->tuple[i] = GM_NO_STATE;
        if (p->cursors[i] != p->ends[i] && p->cursors[i]->high < low)
            p->cursors[i]++;
        if (p->cursors[i] == p->ends[i])
            continue;
        const gm_dfa_edge *edge = p->cursors[i];
        const uint32_t last = edge->low <= low ? edge->high : edge->low - 1;
        if (edge->low <= low)
            p->tuple[i] = edge->target;
        high = last < high ? last : high;
    }
    return high;
}

static void expand(product *p, uint32_t state) {
    const uint32_t *tuple = p->tuples.entries.items[state].key;
    for (uint32_t i = 0; i < p->count; i++) {
        const gm_dfa *dfa = p->dfas[i];
        p->cursors[i] = tuple[i] == GM_NO_STATE ? NULL : dfa->edges + dfa->first_edge[tuple[i]];
        p->ends[i] = tuple[i] == GM_NO_STATE ? NULL : dfa->edges + dfa->first_edge[tuple[i] + 1];
    }
    for (uint32_t low = 0, high = 0; high != UINT32_MAX; low = high + 1) {
        high = follow(p, low);
        if (may_accept(p))
            gm_dfa_add_edge(&p->builder, state, low, high, number_tuple(p));
    }
}

static const gm_dfa *multiply(product *p) {
    gm_context *context = p->builder.context = p->context;
    p->tuple = GM_NEW(context, uint32_t, p->count);
    p->row = GM_NEW(context, bool, p->count);
    p->cursors = GM_NEW(context, const gm_dfa_edge *, p->count);
    p->ends = GM_NEW(context, const gm_dfa_edge *, p->count);
    for (uint32_t i = 0; i < p->count; i++)
        p->tuple[i] = p->dfas[i]->state_count ? 0 : GM_NO_STATE;
    number_tuple(p);
    for (uint32_t state = 0; state < p->tuples.entries.count; state++)
        expand(p, state);
    return gm_dfa_minimize(context, gm_dfa_finish(&p->builder));
}

static const gm_dfa *combine(gm_context *context, operation chosen, const gm_dfa *a, const gm_dfa *b) {
    const gm_dfa *const dfas[] = {a, b};
    return multiply(&(product){.context = context, .operation = chosen, .dfas = dfas, .count = 2});
}

const gm_dfa *gm_dfa_intersect(gm_context *context, const gm_dfa *a, const gm_dfa *b) {
    return combine(context, INTERSECT, a, b);
}

const gm_dfa *gm_dfa_union(gm_context *context, const gm_dfa *a, const gm_dfa *b) {
    return combine(context, UNITE, a, b);
}

const gm_dfa *gm_dfa_subtract(gm_context *context, const gm_dfa *a, const gm_dfa *b) {
    return combine(context, SUBTRACT, a, b);
}

const gm_dfa *gm_dfa_complement(gm_context *context, const gm_dfa *dfa) {
    return combine(context, SUBTRACT, gm_dfa_lengths(context, 0, UINT32_MAX), dfa);
}

const gm_dfa *gm_dfa_split(gm_context *context, const gm_dfa *classes, const gm_dfa *dfa) {
    return combine(context, SPLIT, classes ? classes : gm_dfa_lengths(context, 0, UINT32_MAX), dfa);
}
