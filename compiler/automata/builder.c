/* Turns loose states and arcs into a trimmed DFA in canonical order. */
#include "automata/builder.h"
#include "base/compare.h"

#include <stdlib.h>
#include <string.h>

enum { STATE_COST = 8, EDGE_COST = 12, INSERTION_SORT_MOST = 48 };

/* Gives up on input that needs many moves. */
static bool insertion_sort(uint64_t *keys, uint32_t count) {
    int64_t moves_left = (int64_t)count * 8 + INSERTION_SORT_MOST * INSERTION_SORT_MOST / 2;
    for (uint32_t i = 1; i < count && moves_left >= 0; i++) {
        const uint64_t key = keys[i];
        uint32_t place = i;
        for (; place > 0 && keys[place - 1] > key; place--)
            keys[place] = keys[place - 1];
        keys[place] = key;
        moves_left -= i - place;
    }
    return moves_left >= 0;
}

uint32_t gm_sort_unique(gm_context *context, uint64_t *keys, uint32_t count) {
    gm_spend(context, count);
    if (!insertion_sort(keys, count)) {
        gm_spend(context, (uint64_t)count * (uint32_t)(32 - __builtin_clz(count)));
        qsort(keys, count, sizeof *keys, gm_compare_u64);
    }
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++)
        if (kept == 0 || keys[kept - 1] != keys[i])
            keys[kept++] = keys[i];
    return kept;
}

uint32_t gm_lower_bound(const uint64_t *keys, uint32_t count, uint64_t key) {
    uint32_t begin = 0;
    while (begin < count) {
        const uint32_t middle = begin + (count - begin) / 2;
        if (keys[middle] < key)
            begin = middle + 1;
        else
            count = middle;
    }
    return begin;
}

uint32_t gm_dfa_add_state(gm_dfa_builder *builder, uint32_t label) {
    gm_spend(builder->context, STATE_COST);
    GM_PUSH(builder->context, builder->labels, label);
    return builder->labels.count - 1;
}

void gm_dfa_add_edge(gm_dfa_builder *builder, uint32_t source, uint32_t low, uint32_t high, uint32_t target) {
    if (builder->arcs.count != 0) {
        gm_dfa_arc *last = &builder->arcs.items[builder->arcs.count - 1];
        if (last->source == source && last->edge.target == target && last->edge.high + 1 == low) {
            gm_spend(builder->context, 1);
            last->edge.high = high;
            return;
        }
    }
    gm_spend(builder->context, EDGE_COST);
    GM_PUSH(builder->context, builder->arcs, (gm_dfa_arc){source, {low, high, target}});
}

/* The counting sorts below count key k at first[k + 2] and then place it at first[k + 1]++, which leaves
   the start of each key's run at first[k]. */
static void accumulate(uint32_t *first, uint32_t key_count) {
    for (uint32_t key = 0; key < key_count; key++)
        first[key + 2] += first[key + 1];
}

gm_dfa_edge *gm_group_arcs(gm_context *context, const gm_dfa_arc *arcs, uint32_t arc_count,
                           uint32_t state_count, uint32_t **first) {
    uint32_t *offsets = GM_NEW(context, uint32_t, (size_t)state_count + 2);
    gm_dfa_edge *edges = GM_NEW(context, gm_dfa_edge, arc_count);
    for (uint32_t i = 0; i < arc_count; i++)
        offsets[arcs[i].source + 2]++;
    accumulate(offsets, state_count);
    for (uint32_t i = 0; i < arc_count; i++)
        edges[offsets[arcs[i].source + 1]++] = arcs[i].edge;
    *first = offsets;
    return edges;
}

gm_reversal gm_dfa_reverse(gm_context *context, const gm_dfa *dfa) {
    const uint32_t edge_count = dfa->first_edge[dfa->state_count];
    uint32_t *first = GM_NEW(context, uint32_t, (size_t)dfa->state_count + 2);
    uint32_t *into = GM_NEW(context, uint32_t, edge_count);
    uint32_t *sources = GM_NEW(context, uint32_t, edge_count);
    gm_spend(context, edge_count);
    for (uint32_t i = 0; i < edge_count; i++)
        first[dfa->edges[i].target + 2]++;
    accumulate(first, dfa->state_count);
    for (uint32_t state = 0; state < dfa->state_count; state++)
        for (uint32_t i = dfa->first_edge[state]; i < dfa->first_edge[state + 1]; i++) {
            sources[i] = state;
            into[first[dfa->edges[i].target + 1]++] = i;
        }
    return (gm_reversal){first, into, sources};
}

/* Which states reach an accepting one. `queue` is scratch space. */
static bool *find_live(gm_context *context, const gm_dfa *dfa, uint32_t *queue) {
    const gm_reversal reversal = gm_dfa_reverse(context, dfa);
    bool *live = GM_NEW(context, bool, (size_t)dfa->state_count + 1);
    uint32_t count = 0;
    for (uint32_t state = 0; state < dfa->state_count; state++)
        if (dfa->labels[state]) {
            live[state] = true;
            queue[count++] = state;
        }
    for (uint32_t head = 0; head < count; head++)
        for (uint32_t i = reversal.first[queue[head]]; i < reversal.first[queue[head] + 1]; i++) {
            const uint32_t source = reversal.sources[reversal.into[i]];
            if (!live[source]) {
                live[source] = true;
                queue[count++] = source;
            }
        }
    return live;
}

static int compare_edges(const void *a, const void *b) {
    const gm_dfa_edge *x = a;
    const gm_dfa_edge *y = b;
    return (x->low > y->low) - (x->low < y->low);
}

static void sort_edges(gm_dfa_edge *edges, uint32_t count) {
    for (uint32_t i = 1; i < count; i++)
        if (edges[i - 1].low > edges[i].low) {
            qsort(edges, count, sizeof *edges, compare_edges);
            return;
        }
}

const gm_dfa *gm_dfa_finish(gm_dfa_builder *builder) {
    gm_context *context = builder->context;
    const uint32_t given_count = builder->labels.count;
    uint32_t *given_first = NULL;
    gm_dfa_edge *given =
        gm_group_arcs(context, builder->arcs.items, builder->arcs.count, given_count, &given_first);
    uint32_t *order = GM_NEW(context, uint32_t, given_count);
    const bool *live = find_live(
        context, &(gm_dfa){given_count, given_first, given, builder->labels.items, NULL, NULL, false}, order);

    uint32_t *ranks = GM_NEW(context, uint32_t, given_count); /* new number plus one */
    uint32_t *first = GM_NEW(context, uint32_t, (size_t)given_count + 1);
    uint32_t *labels = GM_NEW(context, uint32_t, given_count);
    gm_dfa_edge *edges = GM_NEW(context, gm_dfa_edge, builder->arcs.count);
    uint32_t count = 0;
    uint32_t end = 0;
    if (live[0]) {
        order[0] = 0;
        ranks[0] = count = 1;
    }
    for (uint32_t state = 0; state < count; state++) {
        const uint32_t old = order[state];
        sort_edges(given + given_first[old], given_first[old + 1] - given_first[old]);
        for (uint32_t i = given_first[old]; i < given_first[old + 1]; i++) {
            gm_dfa_edge edge = given[i];
            if (!live[edge.target])
                continue;
            if (!ranks[edge.target]) {
                order[count] = edge.target;
                ranks[edge.target] = ++count;
            }
            edge.target = ranks[edge.target] - 1;
            if (end > first[state] && edges[end - 1].target == edge.target &&
                edges[end - 1].high + 1 == edge.low)
                edges[end - 1].high = edge.high;
            else
                edges[end++] = edge;
        }
        labels[state] = builder->labels.items[old];
        first[state + 1] = end;
    }
    return gm_duplicate(context, &(gm_dfa){count, first, edges, labels, NULL, NULL, false}, 1,
                        sizeof(gm_dfa));
}
