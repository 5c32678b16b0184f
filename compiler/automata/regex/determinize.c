/* Explores every state that a pattern's goals can reach. From each, it steps once for each group of symbols
 * that the state can't tell apart, rather than once for each symbol. */
#include "automata/builder.h"
#include "automata/regex/goals.h"

#include <string.h>

typedef struct explorer {
    gm_context *context;
    gm_alphabet alphabet;
    gm_goals *goals;
    gm_numbering roots; /* of the state being numbered */
    gm_interner states;
    gm_dfa_builder builder;
    uint32_t most_counts;
    bool narrowed;

    gm_numbering sets;
    gm_refinement refinement;
    GM_VECTOR(uint64_t) symbols; /* those that some set of the state holds */
} explorer;

static uint32_t number_state(explorer *e) {
    const uint32_t last = e->roots.count - 1;
    const uint32_t goal = e->roots.items[last];
    if (goal == GM_GOAL_LOST)
        return GM_NO_STATE;
    if (goal == GM_GOAL_MET) /* the lookbehinds no longer matter */
        memset(e->roots.items, 0, last * sizeof goal);
    bool added = false;
    const uint32_t state =
        gm_intern(e->context, &e->states, e->roots.items, e->roots.count * sizeof goal, &added);
    if (added)
        gm_dfa_add_state(&e->builder, gm_goal_is_met_at_end(e->goals, goal));
    return state;
}

static void group_symbols(explorer *e, const uint32_t *roots) {
    gm_goals_list_sets(e->goals, roots, &e->sets);
    gm_refinement_restart(e->context, &e->refinement);
    e->symbols.count = 0;
    for (uint32_t i = 0; i < e->sets.count; i++) {
        const gm_numbering *set = &e->alphabet.symbols[e->sets.items[i]];
        for (uint32_t j = 0; j < set->count; j++)
            if (e->refinement.group_of[set->items[j]] == 0)
                GM_PUSH(e->context, e->symbols, set->items[j]);
        gm_refine(e->context, &e->refinement, set);
    }
    gm_sort_unique(e->context, e->symbols.items, e->symbols.count);
}

static void expand(explorer *e, uint32_t state) {
    const uint32_t unknown = GM_NO_STATE - 1;
    const uint32_t *roots = e->states.entries.items[state].key;
    group_symbols(e, roots);
    uint32_t *targets = e->refinement.successors.items; /* one for each group, and free until the restart */
    for (uint32_t group = 0; group < e->refinement.successors.count; group++)
        targets[group] = unknown;
    for (uint32_t i = 0; i < e->symbols.count; i++) {
        const uint32_t symbol = (uint32_t)e->symbols.items[i];
        uint32_t *target = &targets[e->refinement.group_of[symbol]];
        e->refinement.group_of[symbol] = 0;
        if (*target == unknown) {
            e->narrowed |= gm_goals_step(e->goals, roots, symbol, e->most_counts, e->roots.items);
            *target = number_state(e);
        }
        if (*target != GM_NO_STATE)
            gm_dfa_add_edge(&e->builder, state, symbol, symbol, *target);
    }
}

const gm_dfa *gm_syntax_determinize(gm_syntax *syntax, uint32_t most_states, uint32_t most_counts,
                                    bool *narrowed) {
    gm_context *context = syntax->context;
    explorer e = {.context = context, .builder = {.context = context}, .most_counts = most_counts};
    e.goals = gm_goals_create(syntax, &e.alphabet, &e.roots);
    e.refinement.group_of = GM_NEW(context, uint32_t, e.alphabet.symbol_count);
    number_state(&e);
    for (uint32_t state = 0; state < e.states.entries.count; state++) {
        if (e.states.entries.count > most_states)
            return NULL;
        expand(&e, state);
    }
    *narrowed = e.narrowed;
    return gm_alphabet_expand(context, &e.alphabet, gm_dfa_minimize(context, gm_dfa_finish(&e.builder)));
}
