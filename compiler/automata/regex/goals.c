/* Steps goals over symbols. A thread is place << 32 | conditions, and a condition is goal << 1 | negated.
 *
 * A lookahead starts a goal where a thread meets it. A lookbehind is searched for all along the text, and a
 * thread that meets it asks whether that search has just arrived, and on what conditions. */
#include "automata/regex/goals.h"

#include "automata/builder.h"

/* Conditions with fixed numbers: none, that the text ends here, and ones that can't hold. */
enum { FREE, ENDED, BROKEN };

/* A result that stands while its round does. A round is one position in the text. */
typedef struct memo {
    uint64_t round;
    uint32_t value;
} memo;

typedef struct formula {
    memo stepped;
    bool at_end; /* holds if the text ends here */
} formula;

/* Goals, or sets of conditions. */
typedef struct formulas {
    gm_interner keys;
    GM_VECTOR(formula) facts;
} formulas;

typedef struct visit {
    uint32_t conditions, earlier; /* `earlier` is the same place's visit before, plus one */
} visit;

typedef GM_VECTOR(uint64_t) stack;

struct gm_goals {
    gm_context *context;
    const gm_syntax *syntax;
    const gm_alphabet *alphabet;
    gm_places places;
    formulas goals, conditions;
    uint32_t any_set;
    uint32_t *entries; /* the first place of each lookaround */
    memo *verdicts;    /* and its goal at this position */
    uint64_t *set_rounds;
    memo *last_of_term; /* while pruning: the term's latest thread, plus one */

    uint64_t round, closure, first_round;
    uint32_t symbol;
    stack pending, found;        /* nested calls work above their callers' items */
    GM_VECTOR(memo) last_visits; /* of each place; here the round is a closure */
    GM_VECTOR(visit) visits;
    gm_numbering earlier_of_term;
};

static uint64_t thread_at(uint32_t place, uint32_t conditions) {
    return (uint64_t)place << 32 | conditions;
}

static uint32_t place_of(uint64_t thread) {
    return (uint32_t)(thread >> 32);
}

static const uint64_t *members(const formulas *table, uint32_t number, uint32_t *count) {
    *count = table->keys.entries.items[number].bytes / sizeof(uint64_t);
    return table->keys.entries.items[number].key;
}

bool gm_goal_is_met_at_end(const gm_goals *goals, uint32_t goal) {
    return goals->goals.facts.items[goal].at_end;
}

static uint32_t intern(gm_goals *g, formulas *table, const uint64_t *keys, uint32_t count, bool at_end) {
    bool added = false;
    const uint32_t number = gm_intern(g->context, &table->keys, keys, count * sizeof *keys, &added);
    if (added) {
        gm_spend(g->context, 24 + count);
        GM_PUSH(g->context, table->facts, (formula){.at_end = at_end});
    }
    return number;
}

/* Pops the conditions above `base` in `found`. */
static uint32_t pop_conditions(gm_goals *g, uint32_t base) {
    uint64_t *items = g->found.items + base;
    const uint32_t count = gm_sort_unique(g->context, items, g->found.count - base);
    g->found.count = base;
    uint32_t kept = 0;
    bool at_end = true;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t goal = (uint32_t)(items[i] >> 1);
        const bool negated = items[i] & 1;
        if (goal == (negated ? GM_GOAL_MET : GM_GOAL_LOST) || (kept && items[kept - 1] >> 1 == goal))
            return BROKEN;
        at_end &= gm_goal_is_met_at_end(g, goal) != negated;
        if (goal > GM_GOAL_MET)
            items[kept++] = items[i];
    }
    return kept ? intern(g, &g->conditions, items, kept, at_end) : FREE;
}

static uint32_t add_condition(gm_goals *g, uint32_t conditions, uint32_t goal, bool negated) {
    if (conditions == ENDED)
        return gm_goal_is_met_at_end(g, goal) != negated ? ENDED : BROKEN;
    const uint32_t base = g->found.count;
    uint32_t count = 0;
    const uint64_t *items = members(&g->conditions, conditions, &count);
    for (uint32_t i = 0; i < count; i++)
        GM_PUSH(g->context, g->found, items[i]);
    GM_PUSH(g->context, g->found, (uint64_t)goal << 1 | negated);
    return pop_conditions(g, base);
}

static bool covers(const gm_goals *g, uint64_t wide, uint64_t narrow) {
    return ((uint32_t)wide == FREE || (uint32_t)wide == (uint32_t)narrow) &&
           gm_place_covers(&g->places, place_of(wide), place_of(narrow));
}

/* Of two threads in different rounds of a repeat such as .{0,99}, only the one with more rounds left
   matters. Dropping the other turns an exponential number of goals into a linear one. */
static uint32_t prune(gm_goals *g, uint64_t *threads, uint32_t count) {
    const uint64_t dropped = UINT64_MAX;
    const uint64_t pass = ++g->closure;
    GM_RESERVE(g->context, g->earlier_of_term, count);
    uint32_t *earlier = g->earlier_of_term.items;
    for (uint32_t i = 0; i < count; i++) {
        const gm_regex_place *place = &g->places.all.items[place_of(threads[i])];
        if (!place->has_slack)
            continue;
        memo *last = &g->last_of_term[place->term->number];
        earlier[i] = last->round == pass ? last->value : 0;
        for (uint32_t other = earlier[i]; other && threads[i] != dropped; other = earlier[other - 1]) {
            gm_spend(g->context, 1);
            if (threads[other - 1] != dropped && covers(g, threads[other - 1], threads[i]))
                threads[i] = dropped;
            else if (threads[other - 1] != dropped && covers(g, threads[i], threads[other - 1]))
                threads[other - 1] = dropped;
        }
        if (threads[i] != dropped)
            *last = (memo){pass, i + 1};
    }
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++)
        if (threads[i] != dropped && !(kept && threads[kept - 1] == thread_at(place_of(threads[i]), FREE)))
            threads[kept++] = threads[i];
    return kept;
}

/* Pops the threads above `base` in `found`. */
static uint32_t pop_goal(gm_goals *g, uint32_t base) {
    uint64_t *threads = g->found.items + base;
    uint32_t count = gm_sort_unique(g->context, threads, g->found.count - base);
    g->found.count = base;
    if (count == 0 || threads[0] == thread_at(GM_PLACE_ACCEPT, FREE))
        return count ? GM_GOAL_MET : GM_GOAL_LOST;
    count = count > 1 ? prune(g, threads, count) : count;
    bool at_end = false;
    for (uint32_t i = 0; i < count && place_of(threads[i]) == GM_PLACE_ACCEPT; i++)
        at_end |= g->conditions.facts.items[(uint32_t)threads[i]].at_end;
    return intern(g, &g->goals, threads, count, at_end);
}

static bool is_first_visit(gm_goals *g, uint64_t closure, uint32_t place, uint32_t conditions) {
    while (g->last_visits.count <= place)
        GM_PUSH(g->context, g->last_visits, (memo){0});
    memo *last = &g->last_visits.items[place];
    const uint32_t latest = last->round == closure ? last->value : 0;
    for (uint32_t i = latest; i; i = g->visits.items[i - 1].earlier) {
        gm_spend(g->context, 1);
        if (g->visits.items[i - 1].conditions == conditions || g->visits.items[i - 1].conditions == FREE)
            return false;
    }
    GM_PUSH(g->context, g->visits, (visit){conditions, latest});
    *last = (memo){closure, g->visits.count};
    return true;
}

static uint32_t close_over(gm_goals *g, uint32_t base);

static uint32_t start_goal(gm_goals *g, uint32_t place) {
    GM_PUSH(g->context, g->pending, thread_at(place, FREE));
    return close_over(g, g->pending.count - 1);
}

/* The conditions after passing an anchor or a lookaround. */
static uint32_t pass_assertion(gm_goals *g, const gm_regex_node *term, uint32_t conditions) {
    if (term->kind == GM_REGEX_START)
        return g->round == g->first_round ? conditions : BROKEN;
    if (term->kind == GM_REGEX_END)
        return g->conditions.facts.items[conditions].at_end ? ENDED : BROKEN;
    memo *verdict = &g->verdicts[term->index];
    if (verdict->round != g->round)
        *verdict = (memo){g->round, start_goal(g, g->entries[term->index])};
    return add_condition(g, conditions, verdict->value, term->negated);
}

static void move_on(gm_goals *g, uint32_t place, uint32_t conditions) {
    const gm_regex_place *here = &g->places.all.items[place];
    if (here->term->kind >= GM_REGEX_START) {
        const uint32_t next = here->next;
        GM_PUSH(g->context, g->pending, thread_at(next, pass_assertion(g, here->term, conditions)));
        return;
    }
    if (!here->exit_count)
        gm_places_open(&g->places, place);
    here = &g->places.all.items[place];
    for (uint32_t i = 0; i < here->exit_count; i++)
        GM_PUSH(g->context, g->pending, thread_at(g->places.exits.items[here->first_exit + i], conditions));
}

/* Runs the threads above `base` in `pending` as far as they go without reading. */
static uint32_t close_over(gm_goals *g, uint32_t base) {
    const uint64_t closure = ++g->closure;
    const uint32_t found_base = g->found.count;
    while (g->pending.count > base) {
        const uint64_t thread = g->pending.items[--g->pending.count];
        const uint32_t conditions = (uint32_t)thread;
        const gm_regex_node *term = g->places.all.items[place_of(thread)].term;
        gm_spend(g->context, 2);
        if (conditions == BROKEN)
            continue;
        if (!term || (term->kind == GM_REGEX_SET && conditions != ENDED))
            GM_PUSH(g->context, g->found, thread);
        else if (term->kind != GM_REGEX_SET && is_first_visit(g, closure, place_of(thread), conditions))
            move_on(g, place_of(thread), conditions);
    }
    return pop_goal(g, found_base);
}

static bool holds_symbol(const gm_numbering *set, uint32_t symbol) {
    for (uint32_t begin = 0, end = set->count; begin < end;) {
        const uint32_t middle = begin + (end - begin) / 2;
        if (set->items[middle] == symbol)
            return true;
        if (set->items[middle] < symbol)
            begin = middle + 1;
        else
            end = middle;
    }
    return false;
}

static uint32_t step_goal(gm_goals *g, uint32_t goal);

static uint32_t step_conditions(gm_goals *g, uint32_t conditions) {
    if (conditions <= BROKEN)
        return conditions == FREE ? FREE : BROKEN;
    if (g->conditions.facts.items[conditions].stepped.round != g->round) {
        const uint32_t base = g->found.count;
        uint32_t count = 0;
        const uint64_t *items = members(&g->conditions, conditions, &count);
        for (uint32_t i = 0; i < count; i++)
            GM_PUSH(g->context, g->found,
                    (uint64_t)step_goal(g, (uint32_t)(items[i] >> 1)) << 1 | (items[i] & 1));
        const uint32_t stepped = pop_conditions(g, base);
        g->conditions.facts.items[conditions].stepped = (memo){g->round, stepped};
    }
    return g->conditions.facts.items[conditions].stepped.value;
}

static bool reads_symbol(const gm_goals *g, uint64_t thread) {
    const gm_regex_node *term = g->places.all.items[place_of(thread)].term;
    return term ? holds_symbol(&g->alphabet->symbols[term->index], g->symbol)
                : place_of(thread) == GM_PLACE_ACCEPT;
}

/* The goal without the threads that would go on with more than `most` counts. */
static uint32_t thin_out(gm_goals *g, uint32_t goal, uint32_t most) {
    const uint32_t base = g->found.count;
    uint32_t count = 0;
    const uint64_t *threads = members(&g->goals, goal, &count);
    gm_spend(g->context, count);
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t progress = gm_place_progress(&g->places, place_of(threads[i]));
        if (progress != 0 && reads_symbol(g, threads[i]))
            GM_PUSH(g->context, g->found, progress);
    }
    const uint32_t counts = gm_sort_unique(g->context, g->found.items + base, g->found.count - base);
    g->found.count = base;
    if (counts <= most)
        return goal;
    const uint64_t least = g->found.items[base + counts - most];
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t progress = gm_place_progress(&g->places, place_of(threads[i]));
        if (progress == 0 || progress >= least)
            GM_PUSH(g->context, g->found, threads[i]);
    }
    return pop_goal(g, base);
}

static uint32_t step_goal(gm_goals *g, uint32_t goal) {
    if (g->goals.facts.items[goal].stepped.round != g->round) {
        const uint32_t base = g->pending.count;
        uint32_t count = 0;
        const uint64_t *threads = members(&g->goals, goal, &count);
        gm_spend(g->context, 2 + count);
        for (uint32_t i = 0; i < count; i++) {
            /* GM_PLACE_ACCEPT leads to itself. */
            const uint32_t next = g->places.all.items[place_of(threads[i])].next;
            if (reads_symbol(g, threads[i]))
                GM_PUSH(g->context, g->pending, thread_at(next, step_conditions(g, (uint32_t)threads[i])));
        }
        const uint32_t stepped = close_over(g, base);
        g->goals.facts.items[goal].stepped = (memo){g->round, stepped};
    }
    return g->goals.facts.items[goal].stepped.value;
}

/* A lookbehind holds here on the conditions of any thread of its search that has just arrived. */
static void settle_lookbehind(gm_goals *g, uint32_t lookaround, uint32_t search) {
    const uint32_t base = g->found.count;
    uint32_t count = 0;
    const uint64_t *threads = members(&g->goals, search, &count);
    for (uint32_t i = 0; i < count && place_of(threads[i]) == GM_PLACE_ARRIVED; i++)
        GM_PUSH(g->context, g->found, thread_at(GM_PLACE_ACCEPT, (uint32_t)threads[i]));
    g->verdicts[lookaround] = (memo){g->round, pop_goal(g, base)};
}

bool gm_goals_step(gm_goals *goals, const uint32_t *roots, uint32_t symbol, uint32_t most_counts,
                   uint32_t *next_roots) {
    goals->round++;
    goals->symbol = symbol;
    goals->visits.count = 0;
    gm_spend(goals->context, goals->syntax->lookarounds.count);
    for (uint32_t i = 0; i < goals->syntax->lookarounds.count; i++)
        if (goals->syntax->lookarounds.items[i].behind) {
            *next_roots = step_goal(goals, *roots++);
            settle_lookbehind(goals, i, *next_roots++);
        }
    const uint32_t kept = most_counts ? thin_out(goals, *roots, most_counts) : *roots;
    const bool dropped = kept != *roots;
    *next_roots = step_goal(goals, kept);
    return dropped;
}

static void list_sets(gm_goals *g, uint32_t goal, gm_numbering *sets) {
    if (g->goals.facts.items[goal].stepped.round == g->round)
        return;
    g->goals.facts.items[goal].stepped.round = g->round;
    uint32_t count = 0;
    const uint64_t *threads = members(&g->goals, goal, &count);
    for (uint32_t i = 0; i < count; i++) {
        const gm_regex_node *term = g->places.all.items[place_of(threads[i])].term;
        const uint32_t set = term ? term->index : g->any_set;
        if ((uint32_t)threads[i] == ENDED)
            continue;
        if (g->set_rounds[set] != g->round)
            GM_PUSH(g->context, *sets, set);
        g->set_rounds[set] = g->round;
        uint32_t condition_count = 0;
        const uint64_t *conditions = members(&g->conditions, (uint32_t)threads[i], &condition_count);
        gm_spend(g->context, 1 + condition_count);
        for (uint32_t j = 0; j < condition_count; j++)
            list_sets(g, (uint32_t)(conditions[j] >> 1), sets);
    }
}

void gm_goals_list_sets(gm_goals *goals, const uint32_t *roots, gm_numbering *sets) {
    goals->round++;
    sets->count = 0;
    for (uint32_t i = 0; i < goals->syntax->lookarounds.count; i++)
        if (goals->syntax->lookarounds.items[i].behind)
            list_sets(goals, *roots++, sets);
    list_sets(goals, *roots, sets);
}

/* The first place of a search for `term` anywhere in the text. */
static uint32_t enter_search(gm_goals *g, gm_syntax *syntax, const gm_regex_node *term, uint32_t last) {
    const uint32_t first = gm_places_enter(&g->places, term, last);
    if (term->at_start)
        return first;
    const gm_regex_node *anything = gm_term_repeat(syntax, gm_term_set(syntax, g->any_set), 0, GM_ENDLESS);
    return gm_places_enter(&g->places, anything, first);
}

/* The fixed goals and conditions, in the order of their numbers. The keys of the last two are arbitrary. */
static void intern_constants(gm_goals *g) {
    intern(g, &g->goals, NULL, 0, false);
    intern(g, &g->goals, &(uint64_t){thread_at(GM_PLACE_ACCEPT, FREE)}, 1, true);
    intern(g, &g->conditions, NULL, 0, true);
    intern(g, &g->conditions, &(uint64_t){0}, 1, true);
    intern(g, &g->conditions, &(uint64_t){1}, 1, false);
}

gm_goals *gm_goals_create(gm_syntax *syntax, gm_alphabet *alphabet, gm_numbering *roots) {
    gm_context *context = syntax->context;
    const uint32_t look_count = syntax->lookarounds.count;
    gm_goals *g = GM_NEW(context, gm_goals, 1);
    *g = (gm_goals){.context = context,
                    .syntax = syntax,
                    .alphabet = alphabet,
                    .places = gm_places_create(context),
                    .any_set = gm_syntax_any_set(syntax),
                    .entries = GM_NEW(context, uint32_t, look_count),
                    .verdicts = GM_NEW(context, memo, look_count),
                    .last_of_term = GM_NEW(context, memo, syntax->term_count),
                    .round = 1,
                    .first_round = 1};
    *alphabet = gm_alphabet_of(syntax);
    g->set_rounds = GM_NEW(context, uint64_t, syntax->sets.entries.count);
    GM_RESERVE(context, g->found, 32);
    intern_constants(g);
    for (uint32_t i = 0; i < look_count; i++) {
        const gm_lookaround look = syntax->lookarounds.items[i];
        if (look.behind) {
            GM_PUSH(context, *roots, start_goal(g, enter_search(g, syntax, look.body, GM_PLACE_ARRIVED)));
            settle_lookbehind(g, i, roots->items[roots->count - 1]);
        } else {
            g->entries[i] = gm_places_enter(&g->places, look.body, GM_PLACE_ACCEPT);
        }
    }
    GM_PUSH(context, *roots, start_goal(g, enter_search(g, syntax, syntax->root, GM_PLACE_ACCEPT)));
    return g;
}
