/* The byte step with the position unknown: what a token's bytes do from a state, whatever lies beneath. */
#ifndef GM_PROBE_H
#define GM_PROBE_H

#include "core/step.h"
#include "table/analysis.h"

typedef enum gm_fate {
    GM_FATE_DEAD,
    GM_FATE_ALIVE,
    GM_FATE_UNSURE /* it depends on the stack, the marks or the counter's exact value */
} gm_fate;

typedef struct gm_probe {
    uint32_t state;
    uint32_t most;    /* the most that the counter may have been at the start */
    uint32_t site;    /* called on the way, or 0 */
    uint32_t stacked; /* the most that the sites called on the way add to the cost of finishing */
    uint32_t node;    /* inside a lexicon: what the counter really holds; or 0 */
    uint8_t counter;  /* added since the start, or where `absolute` the whole value */
    bool absolute;
    uint8_t depth, characters;
    uint8_t hash_start; /* the depth at which the hash was last cleared */
    uint8_t pushes, height;
    uint8_t changes; /* COUNT adds one; other changes to a frame, and a return, set GM_MANY_CHANGES */
    bool acted;
} gm_probe;

enum { GM_MANY_CHANGES = 2 };

/* Returns the action's target, or the action itself where that is not known. */
static inline gm_target gm_probe_act(const gm_analysis *analysis, gm_probe *probe, gm_target target) {
    const gm_action *action = &analysis->automaton.actions[target & ~GM_ACTION];
    const gm_site *sites = analysis->automaton.sites;
    const uint32_t argument = action->argument;
    probe->acted = true;
    if (action->op == GM_OP_CALL) {
        probe->site = argument;
        probe->stacked = gm_add_costs(probe->stacked, analysis->site_costs[argument]);
    } else if (action->op == GM_OP_RETURN && probe->site != 0) {
        const gm_site *site = &sites[probe->site];
        probe->site = 0;
        probe->changes = GM_MANY_CHANGES;
        return argument < site->return_count ? analysis->automaton.returns[site->first_return + argument]
                                             : GM_DEAD;
    } else if (action->op == GM_OP_PUSH && probe->pushes < GM_LOG_FRAMES) {
        probe->site = 0;
        probe->pushes++;
        probe->changes = GM_MANY_CHANGES;
    } else if (action->op == GM_OP_COUNT) {
        probe->changes = probe->changes ? GM_MANY_CHANGES : 1;
    } else if (action->op == GM_OP_SET_COUNT || action->op == GM_OP_SKIP_RANKS ||
               action->op == GM_OP_SHIFT_MARKERS || action->op == GM_OP_FORGET ||
               (action->op == GM_OP_MARK && argument < GM_FRAME_MARKS)) {
        probe->changes = GM_MANY_CHANGES;
    } else if (action->op == GM_OP_RESET_COUNTER &&
               (argument == 0 || argument < analysis->automaton.lexicon_count)) {
        probe->node = argument;
        probe->counter = 0;
        probe->absolute = true;
    } else if (action->op == GM_OP_FOLLOW_LEXICON && probe->node != 0) {
        return gm_lexicon_follow(&analysis->automaton, &probe->node, argument) ? action->next : GM_DEAD;
    } else if (action->op == GM_OP_LEAVE_LEXICON && probe->node != 0) {
        const bool ends = analysis->automaton.lexicon[probe->node].bytes == 0;
        probe->node = 0;
        return ends ? action->next : GM_DEAD;
    } else if (action->op == GM_OP_IF_COUNTER_BELOW && probe->absolute) {
        return probe->counter < argument ? action->next : action->other;
    } else {
        return target;
    }
    return action->next;
}

static inline gm_fate gm_probe_follow(const gm_analysis *analysis, gm_probe *probe, gm_target target) {
    while (target & GM_ACTION) {
        const gm_target next = gm_probe_act(analysis, probe, target);
        if (next == target)
            return GM_FATE_UNSURE;
        target = next;
    }
    probe->state = target;
    return target == GM_DEAD ? GM_FATE_DEAD : GM_FATE_ALIVE;
}

static inline gm_fate gm_probe_limit(gm_probe *probe, uint32_t limit) {
    if (probe->counter > limit)
        return GM_FATE_DEAD;
    if (!probe->absolute && limit != GM_UNBOUNDED && limit - probe->counter < probe->most)
        probe->most = limit - probe->counter;
    return GM_FATE_ALIVE;
}

static inline gm_fate gm_probe_step(const gm_analysis *analysis, gm_probe *probe, uint32_t byte) {
    const gm_automaton *automaton = &analysis->automaton;
    probe->depth++;
    probe->characters += !gm_is_continuation(byte);
    for (uint32_t moves = 0; moves < GM_MAX_HOPS; moves++) {
        const gm_state *state = &automaton->states[probe->state];
        if ((state->flags & GM_STATE_SPACE) && gm_is_space(byte)) {
            probe->counter++;
            return gm_probe_limit(probe, state->limit);
        }
        const gm_edge *edge = gm_find_edge(automaton, state, byte);
        const gm_fate fate = gm_probe_follow(analysis, probe, edge ? edge->target : state->otherwise);
        if (fate != GM_FATE_ALIVE)
            return fate;
        if (!edge)
            continue;
        const gm_state *next = &automaton->states[probe->state];
        probe->absolute |= edge->counter == GM_COUNTER_RESET;
        probe->counter = edge->counter == GM_COUNTER_RESET ? 0 : probe->counter + (edge->counter >> 1);
        if (!(state->flags & next->flags & GM_STATE_HASHED))
            probe->hash_start = probe->depth;
        if (probe->pushes + next->height > probe->height)
            probe->height = probe->pushes + next->height;
        if (next->flags & GM_STATE_GATED)
            return next->plan_count ? GM_FATE_UNSURE : GM_FATE_DEAD;
        return gm_probe_limit(probe, next->limit);
    }
    return GM_FATE_DEAD;
}

/* Whether two probes over the same bytes stand for the same cursor, under the same conditions. */
static inline bool gm_probes_agree(const gm_probe *a, const gm_probe *b) {
    return a->state == b->state && a->most == b->most && a->site == b->site && a->node == b->node &&
           a->counter == b->counter && a->absolute == b->absolute && a->hash_start == b->hash_start &&
           a->height <= b->height && a->changes == b->changes && a->changes != GM_MANY_CHANGES;
}

#endif
