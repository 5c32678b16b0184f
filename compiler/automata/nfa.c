/* Subset construction. A subset lists only the states that matter: those with edges, and the accepting one.
 */
#include "automata/nfa.h"

#include "base/intern.h"

uint32_t gm_nfa_add_state(gm_nfa *nfa) {
    gm_spend(nfa->context, 4);
    return nfa->state_count++;
}

void gm_nfa_add_edge(gm_nfa *nfa, uint32_t source, uint32_t low, uint32_t high, uint32_t target) {
    gm_spend(nfa->context, 10);
    GM_PUSH(nfa->context, nfa->arcs, (gm_dfa_arc){source, {low, high, target}});
}

void gm_nfa_add_epsilon(gm_nfa *nfa, uint32_t source, uint32_t target) {
    gm_spend(nfa->context, 10);
    GM_PUSH(nfa->context, nfa->epsilons, (gm_dfa_arc){source, {.target = target}});
}

void gm_nfa_add_dfa(gm_nfa *nfa, uint32_t source, const gm_dfa *dfa, uint32_t target) {
    const uint32_t base = nfa->state_count;
    if (dfa->state_count)
        gm_nfa_add_epsilon(nfa, source, base);
    for (uint32_t state = 0; state < dfa->state_count; state++) {
        const uint32_t copy = gm_nfa_add_state(nfa);
        for (uint32_t i = dfa->first_edge[state]; i < dfa->first_edge[state + 1]; i++)
            gm_nfa_add_edge(nfa, copy, dfa->edges[i].low, dfa->edges[i].high, base + dfa->edges[i].target);
        if (dfa->labels[state])
            gm_nfa_add_epsilon(nfa, copy, target);
    }
}

typedef struct determinizer {
    gm_context *context;
    const gm_dfa_edge *edges, *epsilons;
    uint32_t *first_edge, *first_epsilon;
    uint32_t accept, first_strong, first_weak;
    uint32_t *seen, stamp; /* a state is in the subset being gathered if it bears the stamp */
    GM_VECTOR(uint32_t) pending;
    GM_VECTOR(uint64_t) members;
    GM_VECTOR(uint64_t) leaving; /* the edges of one subset, as low << 32 | index */
    GM_VECTOR(gm_dfa_edge) open; /* those that cover the current symbol */
    gm_interner subsets;
    gm_dfa_builder builder;
} determinizer;

static void reach(determinizer *d, uint32_t state) {
    if (d->seen[state] == d->stamp)
        return;
    d->seen[state] = d->stamp;
    GM_PUSH(d->context, d->pending, state);
}

/* The DFA state for everything reached since the last call. */
static uint32_t close_subset(determinizer *d) {
    d->members.count = 0;
    while (d->pending.count) {
        const uint32_t state = d->pending.items[--d->pending.count];
        gm_spend(d->context, 2 + d->first_epsilon[state + 1] - d->first_epsilon[state]);
        if (state == d->accept || d->first_edge[state] < d->first_edge[state + 1])
            GM_PUSH(d->context, d->members, state);
        for (uint32_t i = d->first_epsilon[state]; i < d->first_epsilon[state + 1]; i++)
            reach(d, d->epsilons[i].target);
    }
    const uint32_t count = gm_sort_unique(d->context, d->members.items, d->members.count);
    bool added = false;
    const uint32_t subset =
        gm_intern(d->context, &d->subsets, d->members.items, count * sizeof(uint64_t), &added);
    if (added)
        gm_dfa_add_state(&d->builder, d->seen[d->accept] == d->stamp);
    d->stamp++;
    return subset;
}

static void gather_edges(determinizer *d, uint32_t subset) {
    const gm_interned entry = d->subsets.entries.items[subset];
    const uint64_t *members = entry.key;
    d->leaving.count = 0;
    for (size_t member = 0; member < entry.bytes / sizeof *members; member++)
        for (uint32_t i = d->first_edge[members[member]]; i < d->first_edge[members[member] + 1]; i++)
            GM_PUSH(d->context, d->leaving, (uint64_t)d->edges[i].low << 32 | i);
    gm_sort_unique(d->context, d->leaving.items, d->leaving.count);
}

/* The open edges that are taken lead to the states below this. */
static uint32_t end_of_targets(const determinizer *d) {
    for (uint32_t i = 0; d->first_weak && i < d->open.count; i++)
        if (d->open.items[i].target >= d->first_strong && d->open.items[i].target < d->first_weak)
            return d->first_weak;
    return GM_NO_STATE;
}

/* Sweeps up the symbols, making one edge for each stretch over which the same NFA edges are open. */
static void expand(determinizer *d, uint32_t subset) {
    gather_edges(d, subset);
    const uint64_t *leaving = d->leaving.items;
    uint32_t low = 0;
    for (uint32_t next = 0; next < d->leaving.count || d->open.count;) {
        if (!d->open.count)
            low = (uint32_t)(leaving[next] >> 32);
        for (; next < d->leaving.count && leaving[next] >> 32 == low; next++)
            GM_PUSH(d->context, d->open, d->edges[(uint32_t)leaving[next]]);
        uint32_t high = next < d->leaving.count ? (uint32_t)(leaving[next] >> 32) - 1 : UINT32_MAX;
        gm_spend(d->context, d->open.count);
        const uint32_t end = end_of_targets(d);
        for (uint32_t i = 0; i < d->open.count; i++) {
            high = d->open.items[i].high < high ? d->open.items[i].high : high;
            if (d->open.items[i].target < end)
                reach(d, d->open.items[i].target);
        }
        gm_dfa_add_edge(&d->builder, subset, low, high, close_subset(d));
        for (uint32_t i = d->open.count; i-- > 0;)
            if (d->open.items[i].high == high)
                d->open.items[i] = d->open.items[--d->open.count];
        low = high + 1;
    }
}

const gm_dfa *gm_nfa_determinize(const gm_nfa *nfa, uint32_t start, uint32_t accept) {
    gm_context *context = nfa->context;
    determinizer d = {.context = context,
                      .accept = accept,
                      .first_strong = nfa->first_strong,
                      .first_weak = nfa->first_weak,
                      .stamp = 1,
                      .builder = {.context = context}};
    gm_spend(context, (uint64_t)nfa->state_count + nfa->arcs.count + nfa->epsilons.count);
    d.edges = gm_group_arcs(context, nfa->arcs.items, nfa->arcs.count, nfa->state_count, &d.first_edge);
    d.epsilons =
        gm_group_arcs(context, nfa->epsilons.items, nfa->epsilons.count, nfa->state_count, &d.first_epsilon);
    d.seen = GM_NEW(context, uint32_t, nfa->state_count);
    reach(&d, start);
    close_subset(&d);
    for (uint32_t subset = 0; subset < d.subsets.entries.count; subset++)
        expand(&d, subset);
    return gm_dfa_minimize(context, gm_dfa_finish(&d.builder));
}
