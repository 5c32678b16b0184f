#include "ir/json/ranks.h"

#include "automata/builder.h"
#include "vocab/classes.h"

/* No completion counts on the others. */
static bool is_way(const gm_dfa_edge *edge) {
    return edge->low != GM_PADDED_NUMBER_ENDS && edge->low != GM_SPACE_MAY_COME;
}

static uint32_t cost_by(const gm_ranking *ranking, const gm_dfa_edge *edge) {
    const uint32_t cost = ranking->states[edge->target].cost;
    return cost == GM_UNBOUNDED ? cost : cost + (edge->low != GM_NUMBER_ENDS);
}

/* Works back from the end. A state that is never reached lies before a cycle. */
static void count_ways(gm_context *context, gm_ranking *ranking) {
    const gm_dfa *dfa = ranking->texts.dfa;
    const gm_reversal reversal = gm_dfa_reverse(context, dfa);
    uint32_t *waiting = GM_NEW(context, uint32_t, dfa->state_count);
    uint32_t *queue = GM_NEW(context, uint32_t, dfa->state_count);
    uint32_t count = 0;
    for (uint32_t state = 0; state < dfa->state_count; state++) {
        for (uint32_t i = dfa->first_edge[state]; i < dfa->first_edge[state + 1]; i++)
            waiting[state] += is_way(&dfa->edges[i]);
        const gm_stem *stem = gm_stem_at(&ranking->texts, state);
        ranking->states[state].ways = dfa->labels[state] != 0;
        ranking->states[state].cost = stem ? (uint32_t)stem->text.length - stem->read + 1 : 0;
        if (waiting[state] == 0)
            queue[count++] = state;
    }
    for (uint32_t next = 0; next < count; next++) {
        const uint32_t ways = ranking->states[queue[next]].ways;
        for (uint32_t i = reversal.first[queue[next]]; i < reversal.first[queue[next] + 1]; i++) {
            const gm_dfa_edge *edge = &dfa->edges[reversal.into[i]];
            const uint32_t source = reversal.sources[reversal.into[i]];
            gm_ranked_state *own = &ranking->states[source];
            if (!is_way(edge))
                continue;
            own->ways = gm_least(own->ways + ways * (edge->high - edge->low + 1), GM_PLENTY);
            own->cost = gm_most(own->cost, ways ? cost_by(ranking, edge) : 0);
            if (--waiting[source] == 0)
                queue[count++] = source;
        }
    }
    for (uint32_t state = 0; state < dfa->state_count; state++)
        if (waiting[state] > 0 || !gm_is_scarce(ranking, state))
            ranking->states[state] = (gm_ranked_state){.ways = GM_PLENTY, .cost = GM_UNBOUNDED};
}

static bool has_edge(const gm_dfa *dfa, uint32_t state, uint32_t byte) {
    return state != GM_NO_STATE && gm_dfa_next(dfa, state, byte) != GM_NO_STATE;
}

static void find_padding(gm_ranking *ranking) {
    const gm_dfa *dfa = ranking->texts.dfa;
    for (uint32_t state = 0; state < dfa->state_count; state++)
        ranking->states[state].padding = has_edge(dfa, state, GM_PADDED_NUMBER_ENDS) ||
                                         (!has_edge(dfa, state, GM_NUMBER_ENDS) &&
                                          has_edge(dfa, gm_dfa_next(dfa, state, '0'), GM_PADDED_NUMBER_ENDS));
}

/* The costs of going on from a state that is not scarce. */
typedef struct choices {
    uint32_t sure;   /* by a way that no earlier item can bar */
    uint32_t exit;   /* by the cheapest scarce state, where there is a detour */
    uint32_t detour; /* by a hashed byte, which leaves behind the item that barred the exit */
} choices;

static choices choices_at(const gm_ranking *ranking, uint32_t state) {
    const gm_dfa *dfa = ranking->texts.dfa;
    choices found = {GM_UNBOUNDED, GM_UNBOUNDED, GM_UNBOUNDED};
    uint32_t scarce_ways = 0;
    uint32_t dearest = 0;
    for (uint32_t i = dfa->first_edge[state]; i < dfa->first_edge[state + 1]; i++) {
        const gm_dfa_edge *edge = &dfa->edges[i];
        const gm_ranked_state *next = &ranking->states[edge->target];
        const uint32_t cost = cost_by(ranking, edge);
        if (!is_way(edge) || next->ways == 0)
            continue;
        if (next->ways < GM_PLENTY) {
            scarce_ways += next->ways * (edge->high - edge->low + 1);
            dearest = gm_most(dearest, cost);
            found.exit = gm_least(found.exit, cost);
        } else {
            found.sure = gm_least(found.sure, cost);
            if (edge->low != GM_NUMBER_ENDS && !next->padding)
                found.detour = gm_least(found.detour, cost);
        }
    }
    if (scarce_ways >= GM_PLENTY)
        found.sure = gm_least(found.sure, dearest);
    return found;
}

static bool has_detour(const gm_ranking *ranking, uint32_t state) {
    const gm_dfa *dfa = ranking->texts.dfa;
    for (uint32_t i = dfa->first_edge[state]; i < dfa->first_edge[state + 1]; i++)
        if (dfa->edges[i].low > GM_SPACE_MAY_COME && !gm_is_scarce(ranking, dfa->edges[i].target) &&
            !ranking->states[dfa->edges[i].target].padding)
            return true;
    return false;
}

/* Returns the greatest cost by a detour. */
static uint32_t find_costs(gm_context *context, gm_ranking *ranking) {
    const gm_dfa *dfa = ranking->texts.dfa;
    uint32_t longest = 0;
    for (bool changed = true; changed;) {
        changed = false;
        longest = ranking->detour = 0;
        gm_spend(context, dfa->first_edge[dfa->state_count]);
        for (uint32_t state = dfa->state_count; state-- > 0;) {
            if (gm_is_scarce(ranking, state))
                continue;
            const choices found = choices_at(ranking, state);
            const bool exits = found.exit < found.sure && has_detour(ranking, state);
            const uint32_t cost = exits ? found.exit : found.sure;
            changed |= cost != ranking->states[state].cost;
            ranking->states[state].cost = cost;
            if (exits) {
                ranking->detour = gm_most(ranking->detour, found.detour - cost);
                longest = gm_most(longest, found.detour);
            }
        }
    }
    return longest;
}

/* The characters that a completion may begin, at most. */
static uint32_t characters_needed(const gm_ranking *ranking, uint32_t state) {
    const gm_dfa *dfa = ranking->texts.dfa;
    uint32_t needed = ranking->states[state].cost - 1;
    for (; needed > 0 && gm_is_continuation(dfa->edges[dfa->first_edge[state]].low); needed--)
        state = dfa->edges[dfa->first_edge[state]].target;
    return needed;
}

/* Returns false where the bound leaves too little room. */
static bool set_limits(gm_context *context, gm_ranking *ranking, uint32_t longest_detour) {
    const gm_dfa *dfa = ranking->texts.dfa;
    const uint32_t max = ranking->texts.max;
    for (uint32_t state = 0; state < dfa->state_count; state++)
        ranking->states[state].limit = GM_UNBOUNDED;
    ranking->crowded = GM_UNBOUNDED;
    if (max == GM_UNBOUNDED || !has_edge(dfa, 0, '"'))
        return true;
    GM_VECTOR(uint32_t) queue = {0};
    GM_PUSH(context, queue, gm_dfa_next(dfa, 0, '"'));
    while (queue.count > 0) {
        const uint32_t state = queue.items[--queue.count];
        gm_ranked_state *own = &ranking->states[state];
        if (own->counted || dfa->labels[state])
            continue;
        if (own->cost + (uint64_t)longest_detour > max)
            return false;
        own->counted = true;
        own->limit = max - characters_needed(ranking, state);
        for (uint32_t i = dfa->first_edge[state]; i < dfa->first_edge[state + 1]; i++)
            GM_PUSH(context, queue, dfa->edges[i].target);
    }
    ranking->crowded = max + 2 - longest_detour;
    return true;
}

const gm_ranking *gm_rank(gm_shapes *shapes, gm_form form, bool may_be_last) {
    gm_context *context = shapes->context;
    gm_ranking *ranking = GM_NEW(context, gm_ranking, 1);
    ranking->texts = gm_spell_once(shapes, form, may_be_last);
    if (!ranking->texts.dfa)
        return NULL;
    gm_spend(context, (uint64_t)ranking->texts.dfa->state_count * 16);
    ranking->states = GM_NEW(context, gm_ranked_state, ranking->texts.dfa->state_count);
    count_ways(context, ranking);
    find_padding(ranking);
    const uint32_t longest_detour = find_costs(context, ranking);
    if (!set_limits(context, ranking, longest_detour))
        return gm_rank(shapes, form, false);
    return ranking->states[0].ways > 0 ? ranking : NULL;
}
