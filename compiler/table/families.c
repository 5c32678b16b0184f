/* Union-find over the edges. */
#include "table/families.h"

enum { RANGE_BYTES = 9 };

bool gm_takes_a_range(const gm_analysis *analysis, uint32_t state) {
    const gm_state *own = &analysis->automaton.states[state];
    for (uint32_t i = own->first_edge; i < own->first_edge + own->edge_count; i++)
        if (analysis->automaton.edges[i].high - analysis->automaton.edges[i].low >= RANGE_BYTES - 1)
            return true;
    return false;
}

static bool has_family(const gm_analysis *analysis, gm_target target) {
    return target != GM_DEAD && !(target & GM_ACTION) &&
           !(analysis->automaton.states[target].flags & GM_STATE_HASHED);
}

/* A head has 0 above it. */
static uint32_t head_of(uint32_t *above, uint32_t state) {
    for (; above[state] != 0; state = above[state])
        if (above[above[state]] != 0)
            above[state] = above[above[state]];
    return state;
}

static void join(const gm_analysis *analysis, uint32_t *above, uint32_t state, gm_target target) {
    if (!has_family(analysis, state) || !has_family(analysis, target))
        return;
    const uint32_t first = head_of(above, state);
    const uint32_t second = head_of(above, target);
    if (first != second)
        above[first > second ? first : second] = first > second ? second : first;
}

gm_family **gm_find_families(const gm_analysis *analysis) {
    gm_context *context = analysis->context;
    const uint32_t count = analysis->machine->states.count;
    uint32_t *above = GM_NEW(context, uint32_t, count);
    gm_family **families = GM_NEW(context, gm_family *, count);
    gm_spend(context, (uint64_t)count + analysis->machine->edges.count / 2);
    for (uint32_t state = 1; state < count; state++) {
        const gm_state *own = &analysis->automaton.states[state];
        for (uint32_t i = own->first_edge; i < own->first_edge + own->edge_count; i++)
            join(analysis, above, state, analysis->automaton.edges[i].target);
        join(analysis, above, state, own->otherwise);
    }
    for (uint32_t state = 1; state < count; state++) {
        if (!has_family(analysis, state))
            continue;
        const uint32_t head = head_of(above, state);
        gm_family *family = families[state] = head == state ? GM_NEW(context, gm_family, 1) : families[head];
        GM_PUSH(context, family->states, state);
        family->ranged += gm_takes_a_range(analysis, state);
    }
    return families;
}
