/* Finds open states: a string's body, and the trie of declared keys that falls back to one. */
#include "table/analysis.h"

static const gm_byte_set CONTROLS = {{0xFFFFFFFFU, 0, 0, 0}};

static const gm_openness *find(gm_analysis *analysis, gm_target target, uint32_t depth);

static bool add_way(gm_analysis *analysis, gm_openness *openness, gm_target target, uint32_t depth) {
    const gm_openness *next = find(analysis, target, depth + 1);
    if (!next)
        return false;
    openness->cost = next->cost > openness->cost ? next->cost : openness->cost;
    openness->height = next->height > openness->height ? next->height : openness->height;
    return true;
}

static bool is_open(gm_analysis *analysis, uint32_t number, gm_openness *openness, uint32_t depth) {
    const gm_state *state = &analysis->automaton.states[number];
    const gm_facts *facts = gm_facts_of(analysis, number);
    if ((state->flags & (GM_STATE_GATED | GM_STATE_SPACE)) || state->limit != GM_UNBOUNDED ||
        !gm_has_byte(&facts->live, 0xC2) || gm_bytes_meet(&facts->live, &CONTROLS))
        return false;
    openness->cost = facts->cost;
    openness->height = state->height;
    if (state->otherwise == GM_DEAD) {
        const gm_stretch *stretch = gm_stretch_of(analysis, number);
        openness->cost = stretch->cost;
        openness->height = (uint8_t)stretch->height;
        return !(analysis->index->text_classes & ~stretch->classes) && stretch->target == number &&
               !(stretch->exits & 1ULL << GM_CLASS_INVALID);
    }
    for (uint32_t i = state->first_edge; i < state->first_edge + state->edge_count; i++) {
        const gm_edge *edge = &analysis->automaton.edges[i];
        const bool is_text = edge->low != edge->high || (edge->low != '"' && edge->low != '\\');
        if (edge->high >= 0x80 || (is_text && !add_way(analysis, openness, edge->target, depth)))
            return false;
    }
    return add_way(analysis, openness, state->otherwise, depth);
}

/* A state met again on the way, or too far along, counts as not open, which costs only time. */
static const gm_openness *find(gm_analysis *analysis, gm_target target, uint32_t depth) {
    if ((target & GM_ACTION) || depth > GM_LONGEST_LISTED)
        return NULL;
    gm_openness *openness = &analysis->facts[target].openness;
    if (!openness->known) {
        openness->known = true;
        openness->open = is_open(analysis, target, openness, depth);
    }
    return openness->open ? openness : NULL;
}

const gm_openness *gm_openness_of(gm_analysis *analysis, uint32_t state) {
    return find(analysis, state, 0);
}
