/* The three kinds of branch that are both common and dear. */
#include "table/branch.h"

#include "table/probe.h"

enum { CLOSING, OPENING, CONTINUING };

/* A byte that returns from a value, such as `}`: all its tokens are dependent. A wide state keeps its own, so
   that they merge with the guards of its text. */
static bool closes(gm_analysis *analysis, uint32_t state, const gm_edge *edge, gm_branch *branch) {
    gm_probe probe = {.state = state, .most = GM_UNBOUNDED};
    branch->key.kind = CLOSING;
    branch->key.detail =
        edge->counter == GM_COUNTER_RESET ? gm_horizon(analysis, edge->target) : GM_UNBOUNDED;
    return edge->low == edge->high && !gm_facts_of(analysis, state)->wide &&
           gm_follow_set_of(analysis, edge->target) == GM_RETURNED &&
           gm_probe_follow(analysis, &probe, edge->target) == GM_FATE_UNSURE;
}

/* The quote before a key. Whichever keys may come, tokens that go on as plain text are allowed, and the
   others fall back to the state of undeclared keys at their first byte. */
static bool opens(gm_analysis *analysis, const gm_edge *edge, gm_branch *branch) {
    const gm_openness *open = gm_openness_of(analysis, edge->target);
    if (!open || edge->high != '"' || edge->counter != GM_COUNTER_RESET)
        return false;
    const gm_target fallback = analysis->automaton.states[edge->target].otherwise;
    const gm_byte_set declared = gm_own_bytes(analysis, edge->target);
    branch->key.kind = OPENING;
    branch->key.detail = fallback == GM_DEAD ? edge->target : fallback;
    branch->growth = open->cost;
    branch->height = open->height;
    return fallback == GM_DEAD || !gm_bytes_meet(&declared, &analysis->index->breaks_after_quote);
}

static const gm_edge *only_continuation(const gm_analysis *analysis, uint32_t number) {
    const gm_state *state = &analysis->automaton.states[number];
    if (state->edge_count != 1 || state->otherwise != GM_DEAD || state->limit != GM_UNBOUNDED ||
        (state->flags & (GM_STATE_GATED | GM_STATE_SPACE)))
        return NULL;
    const gm_edge *edge = &analysis->automaton.edges[state->first_edge];
    return edge->low == 0x80 && edge->high == 0xBF && !(edge->target & GM_ACTION) ? edge : NULL;
}

/* The rest of a character, and then an open state. The detail is the count of further bytes. */
static bool continues(gm_analysis *analysis, const gm_edge *edge, gm_branch *branch) {
    if (!gm_is_continuation(edge->high) || analysis->index->breaks_after_continuation)
        return false;
    branch->key.kind = CONTINUING;
    for (; edge && branch->key.detail < 3; branch->key.detail++) {
        const gm_openness *open = gm_openness_of(analysis, edge->target);
        const uint32_t cost = open ? open->cost : gm_facts_of(analysis, edge->target)->cost;
        const uint32_t height = open ? open->height : analysis->automaton.states[edge->target].height;
        branch->growth = cost > branch->growth ? cost : branch->growth;
        branch->height = height > branch->height ? height : branch->height;
        if (open)
            return true;
        edge = only_continuation(analysis, edge->target);
    }
    return false;
}

static bool is_branch(gm_analysis *analysis, uint32_t state, const gm_edge *edge, gm_branch *branch) {
    if (edge->target & GM_ACTION)
        return !gm_is_space(edge->low) && closes(analysis, state, edge, branch);
    if (edge->low == '"')
        return !gm_facts_of(analysis, state)->wide && opens(analysis, edge, branch);
    return gm_is_continuation(edge->low) && !branch->key.indented && continues(analysis, edge, branch);
}

uint32_t gm_find_branches(gm_analysis *analysis, uint32_t state, bool indented,
                          gm_branch branches[GM_MOST_BRANCHES]) {
    const gm_state *own = &analysis->automaton.states[state];
    uint32_t count = 0;
    for (uint32_t i = 0; i < own->edge_count && count < GM_MOST_BRANCHES; i++) {
        const gm_edge *edge = &analysis->automaton.edges[own->first_edge + i];
        branches[count] = (gm_branch){{edge->low, edge->high, 0, own->limit, indented, 0}, 0, 0};
        if (!is_branch(analysis, state, edge, &branches[count]))
            continue;
        const gm_byte_set chained = gm_chained_bytes(analysis, state);
        count += gm_next_byte(&chained, edge->low) > edge->high;
    }
    return count;
}
