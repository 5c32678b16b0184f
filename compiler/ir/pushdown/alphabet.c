/* A class such as \w has hundreds of ranges past ASCII, and so would each state inside a name. While a large
 * grammar's blocks are built, the characters that no rule tells apart are one symbol. */
#include "automata/builder.h"
#include "ir/pushdown/network.h"

enum { FIRST_GROUP = 0x80, FEWEST_RANGES = 64, MOST_GROUPS = 4096 };

static bool is_wide(gm_dfa_edge edge) {
    return edge.high >= FIRST_GROUP && edge.low <= GM_LAST_CODE_POINT &&
           (edge.low < GM_FIRST_SURROGATE || edge.low > GM_LAST_SURROGATE);
}

static uint32_t edge_count(const gm_dfa *dfa) {
    return dfa && dfa->state_count ? dfa->first_edge[dfa->state_count] : 0;
}

static uint32_t range_at(const gm_grouping *alphabet, uint32_t code) {
    return gm_lower_bound(alphabet->cuts, alphabet->range_count, gm_most(code, FIRST_GROUP) + 1ULL) - 1;
}

static void find_cuts(gm_context *context, const gm_dfa *const *dfas, uint32_t count, gm_grouping *alphabet) {
    GM_VECTOR(uint64_t) cuts = {0};
    static const uint32_t FIXED[] = {FIRST_GROUP, GM_FIRST_SURROGATE, GM_LAST_SURROGATE + 1,
                                     GM_LAST_CODE_POINT + 1};
    for (uint32_t i = 0; i < sizeof FIXED / sizeof *FIXED; i++)
        GM_PUSH(context, cuts, FIXED[i]);
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t j = 0; j < edge_count(dfas[i]); j++)
            if (is_wide(dfas[i]->edges[j])) {
                GM_PUSH(context, cuts, gm_most(dfas[i]->edges[j].low, FIRST_GROUP));
                GM_PUSH(context, cuts, gm_least(dfas[i]->edges[j].high, GM_LAST_CODE_POINT) + 1);
            }
    alphabet->range_count = gm_sort_unique(context, cuts.items, cuts.count) - 1;
    alphabet->cuts = cuts.items;
}

static void refine(gm_context *context, gm_grouping *alphabet, const gm_dfa *dfa, gm_interner *steps,
                   uint32_t number) {
    for (uint32_t state = 0; state < dfa->state_count; state++)
        for (uint32_t i = dfa->first_edge[state]; i < dfa->first_edge[state + 1]; i++) {
            const gm_dfa_edge edge = dfa->edges[i];
            for (uint32_t range = is_wide(edge) ? range_at(alphabet, edge.low) : alphabet->range_count;
                 range < alphabet->range_count && alphabet->cuts[range] <= edge.high; range++) {
                const uint32_t key[] = {alphabet->groups[range], number, state, edge.target};
                gm_spend(context, 2);
                alphabet->groups[range] = 1 + gm_intern(context, steps, key, sizeof key, NULL);
            }
        }
}

/* The last group has all the symbols that are left, so that an edge on any character still looks so. */
static gm_dfa_edge edge_of_group(const gm_grouping *alphabet, uint32_t group, uint32_t target) {
    return (gm_dfa_edge){FIRST_GROUP + group,
                         group + 1 == alphabet->group_count ? GM_FIRST_SURROGATE - 1 : FIRST_GROUP + group,
                         target};
}

/* Copies the edge, or of a wide one the part in ASCII. */
static void copy_ungrouped(gm_dfa_builder *builder, uint32_t state, gm_dfa_edge edge) {
    if (!is_wide(edge) || edge.low < FIRST_GROUP)
        gm_dfa_add_edge(builder, state, edge.low, is_wide(edge) ? FIRST_GROUP - 1 : edge.high, edge.target);
}

static const gm_dfa *narrow(gm_context *context, const gm_grouping *alphabet, const gm_dfa *dfa) {
    gm_dfa_builder builder = {.context = context};
    uint32_t *seen = GM_NEW(context, uint32_t, alphabet->group_count);
    for (uint32_t state = 0; state < dfa->state_count; state++) {
        gm_dfa_add_state(&builder, dfa->labels[state]);
        for (uint32_t i = dfa->first_edge[state]; i < dfa->first_edge[state + 1]; i++) {
            const gm_dfa_edge edge = dfa->edges[i];
            copy_ungrouped(&builder, state, edge);
            if (is_wide(edge) && edge.high > GM_LAST_CODE_POINT)
                gm_dfa_add_edge(&builder, state, GM_LAST_CODE_POINT + 1, edge.high, edge.target);
            for (uint32_t range = is_wide(edge) ? range_at(alphabet, edge.low) : alphabet->range_count;
                 range < alphabet->range_count && alphabet->cuts[range] <= edge.high; range++) {
                const gm_dfa_edge own = edge_of_group(alphabet, alphabet->groups[range], edge.target);
                if (seen[alphabet->groups[range]] != state + 1)
                    gm_dfa_add_edge(&builder, state, own.low, own.high, own.target);
                seen[alphabet->groups[range]] = state + 1;
            }
        }
    }
    return gm_dfa_finish(&builder);
}

const gm_grouping *gm_narrow_alphabet(gm_context *context, const gm_dfa **dfas, uint32_t count) {
    gm_grouping *alphabet = GM_NEW(context, gm_grouping, 1);
    find_cuts(context, dfas, count, alphabet);
    if (alphabet->range_count < FEWEST_RANGES)
        return NULL;
    alphabet->groups = GM_NEW(context, uint32_t, alphabet->range_count);
    gm_interner steps = {0}, groups = {0};
    for (uint32_t i = 0; i < count; i++)
        if (dfas[i])
            refine(context, alphabet, dfas[i], &steps, i);
    const uint32_t surrogates = range_at(alphabet, GM_FIRST_SURROGATE);
    alphabet->groups[surrogates] = alphabet->groups[alphabet->range_count - 1];
    for (uint32_t range = alphabet->range_count; range-- > 0;)
        alphabet->groups[range] =
            gm_intern(context, &groups, &alphabet->groups[range], sizeof(uint32_t), NULL);
    alphabet->group_count = groups.entries.count;
    if (alphabet->group_count > MOST_GROUPS)
        return NULL;
    for (uint32_t range = 0; range < alphabet->range_count; range++)
        alphabet->groups[range] = alphabet->group_count - 1 - alphabet->groups[range];
    for (uint32_t i = 0; i < count; i++)
        dfas[i] = edge_count(dfas[i]) ? narrow(context, alphabet, dfas[i]) : dfas[i];
    return alphabet;
}

uint32_t gm_symbol_of(const gm_grouping *alphabet, uint32_t code) {
    return FIRST_GROUP + alphabet->groups[range_at(alphabet, code)];
}

const gm_dfa *gm_widen_alphabet(gm_context *context, const gm_grouping *alphabet, const gm_dfa *dfa) {
    gm_dfa_builder builder = {.context = context};
    for (uint32_t state = 0; state < dfa->state_count; state++) {
        gm_dfa_add_state(&builder, dfa->labels[state]);
        for (uint32_t i = dfa->first_edge[state]; i < dfa->first_edge[state + 1]; i++) {
            const gm_dfa_edge edge = dfa->edges[i];
            copy_ungrouped(&builder, state, edge);
            gm_spend(context, is_wide(edge) ? alphabet->range_count / 4 : 0);
            for (uint32_t range = 0; is_wide(edge) && range < alphabet->range_count; range++) {
                const uint32_t symbol = FIRST_GROUP + alphabet->groups[range];
                if (edge.low <= symbol && symbol <= edge.high && alphabet->cuts[range] != GM_FIRST_SURROGATE)
                    gm_dfa_add_edge(&builder, state, (uint32_t)alphabet->cuts[range],
                                    (uint32_t)alphabet->cuts[range + 1] - 1, edge.target);
            }
        }
    }
    return dfa->state_count ? gm_dfa_finish(&builder) : dfa;
}
