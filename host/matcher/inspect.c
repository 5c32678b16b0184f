/* The inspection API: a matcher's place, and the automaton as a graph with its actions in words. */
#include <gramask/inspect.h>

#include "core/cost.h"
#include "core/token_edges.h"
#include "matcher/matcher.h"
#include "table/grammar.h"

#include <stdio.h>

static gm_place place_of(const gm_automaton *automaton, const gm_cursor *cursor) {
    const gm_registers *registers = &cursor->registers;
    const bool takes_space = (automaton->states[registers->state].flags & GM_STATE_SPACE) != 0;
    return (gm_place){.state = registers->state,
                      .call = registers->site != 0 ? registers->site : registers->top.link >> 8,
                      .depth = registers->depth,
                      .finish_cost = gm_finish_cost(automaton, *cursor),
                      .in_scalar = registers->site != 0,
                      .in_gap = takes_space && registers->counter > 0};
}

gm_place gm_matcher_place(const gm_matcher *matcher) {
    if (!matcher)
        return (gm_place){0};
    gm_log log;
    const gm_cursor cursor = gm_cursor_at(&matcher->sequence.position, &log);
    return place_of(&matcher->grammar->table.automaton, &cursor);
}

void gm_matcher_next_places(const gm_matcher *matcher, gm_place next[256]) {
    for (uint32_t byte = 0; next && byte < 256; byte++) {
        next[byte] = (gm_place){0};
        if (!matcher || gm_matcher_has_ended(matcher))
            continue;
        const gm_automaton *automaton = &matcher->grammar->table.automaton;
        gm_log log;
        gm_cursor cursor = gm_cursor_at(&matcher->sequence.position, &log);
        if (gm_step(automaton, &cursor, byte))
            next[byte] = place_of(automaton, &cursor);
    }
}

size_t gm_grammar_node_count(const gm_grammar *grammar) {
    return grammar ? gm_grammar_state_count(grammar) + grammar->block->sections[GM_SECTION_ACTIONS].count : 0;
}

/* NULL for a state. */
static const gm_action *action_of(const gm_grammar *grammar, uint32_t node) {
    const size_t state_count = gm_grammar_state_count(grammar);
    return node < state_count ? NULL : &grammar->table.automaton.actions[node - state_count];
}

gm_node gm_grammar_node(const gm_grammar *grammar, uint32_t node) {
    static const struct {
        const char *words;
        bool has_argument;
    } ops[GM_OP_KINDS] = {[GM_OP_CALL] = {"call", true},
                          [GM_OP_RETURN] = {"return", true},
                          [GM_OP_PUSH] = {"push", false},
                          [GM_OP_POP] = {"pop", false},
                          [GM_OP_COUNT] = {"count", false},
                          [GM_OP_MARK] = {"mark", true},
                          [GM_OP_RECORD] = {"record", false},
                          [GM_OP_IF_COUNTER_BELOW] = {"if length <", true},
                          [GM_OP_IF_COUNT_BELOW] = {"if count <", true},
                          [GM_OP_IF_ROOM] = {"if spare depth >=", true},
                          [GM_OP_IF_MARKED] = {"if marked", true},
                          [GM_OP_IF_LOW_MARKS] = {"if marks 0-31 have the bits of", true},
                          [GM_OP_IF_HIGH_MARKS] = {"if marks 32-63 have the bits of", true},
                          [GM_OP_IF_RECORDED] = {"if recorded", false},
                          [GM_OP_IF_KEY_SEEN] = {"if key seen", false},
                          [GM_OP_IF_KEY_TAKEN] = {"if all keys this way are seen", false},
                          [GM_OP_REMEMBER_KEY] = {"remember key", false},
                          [GM_OP_SET_COUNT] = {"set count to", true},
                          [GM_OP_RESET_COUNTER] = {"set length to", true},
                          [GM_OP_SKIP_RANKS] = {"skip ranks", true},
                          [GM_OP_END_ITEM] = {"end item", true},
                          [GM_OP_IF_RANKS_TAKEN] = {"if ranks taken", true},
                          [GM_OP_SHIFT_MARKERS] = {"shift markers", true},
                          [GM_OP_IF_MARKER] = {"if marker", true},
                          [GM_OP_IF_LAST_ITEM] = {"if last item", false},
                          [GM_OP_FORGET] = {"forget keys", false},
                          [GM_OP_FOLLOW_LEXICON] = {"follow the list by byte", true},
                          [GM_OP_LEAVE_LEXICON] = {"end a listed text", false}};
    gm_node about = {0};
    if (node >= gm_grammar_node_count(grammar))
        return about;
    const gm_action *action = action_of(grammar, node);
    if (!action)
        about.accepts = (grammar->table.automaton.states[node].flags & GM_STATE_ACCEPTS) != 0;
    else if (ops[action->op].has_argument)
        (void)snprintf(about.label, sizeof about.label, "%s %u", ops[action->op].words, action->argument);
    else
        (void)snprintf(about.label, sizeof about.label, "%s", ops[action->op].words);
    return about;
}

typedef struct arc_list {
    gm_arc *arcs;
    size_t count, capacity;
    uint32_t state_count;
} arc_list;

static uint32_t node_of(uint32_t state_count, gm_target target) {
    return target & GM_ACTION ? state_count + (target & ~GM_ACTION) : target;
}

static void append_arc(arc_list *list, gm_arc_kind kind, gm_target target, uint8_t low, uint8_t high) {
    if (list->count < list->capacity)
        list->arcs[list->count] = (gm_arc){kind, node_of(list->state_count, target), low, high};
    list->count++;
}

static void add_move(arc_list *list, gm_arc_kind kind, gm_target target) {
    if (target != GM_DEAD)
        append_arc(list, kind, target, 0, 0);
}

static void list_state_arcs(arc_list *list, const gm_automaton *automaton, uint32_t node) {
    const gm_state *state = &automaton->states[node];
    if (state->flags & GM_STATE_SPACE)
        add_move(list, GM_ARC_SPACE, node);
    for (uint32_t i = 0; i < state->edge_count; i++) {
        const gm_edge *edge = &automaton->edges[state->first_edge + i];
        if (edge->target != GM_DEAD || state->otherwise != GM_DEAD)
            append_arc(list, GM_ARC_BYTES, edge->target, edge->low, edge->high);
    }
    add_move(list, GM_ARC_OTHERWISE, state->otherwise);
}

static void list_action_arcs(arc_list *list, const gm_automaton *automaton, const gm_action *action) {
    if (action->op == GM_OP_RETURN)
        return;
    add_move(list, GM_ARC_NEXT, action->next);
    if (gm_is_test(action->op))
        add_move(list, GM_ARC_OTHERWISE, action->other);
    if (action->op != GM_OP_CALL)
        return;
    const gm_site *site = &automaton->sites[action->argument];
    for (uint32_t i = 0; i < site->return_count; i++)
        add_move(list, GM_ARC_RESUME, automaton->returns[site->first_return + i]);
}

size_t gm_grammar_arcs(const gm_grammar *grammar, uint32_t node, gm_arc *arcs, size_t capacity) {
    if (node >= gm_grammar_node_count(grammar))
        return 0;
    arc_list list = {arcs, 0, arcs ? capacity : 0, (uint32_t)gm_grammar_state_count(grammar)};
    const gm_action *action = action_of(grammar, node);
    if (action)
        list_action_arcs(&list, &grammar->table.automaton, action);
    else
        list_state_arcs(&list, &grammar->table.automaton, node);
    return list.count;
}

size_t gm_grammar_token_arcs(const gm_grammar *grammar, uint32_t node, gm_token_arc *arcs, size_t capacity) {
    if (!grammar)
        return 0;
    const gm_automaton *automaton = &grammar->table.automaton;
    const uint32_t state_count = (uint32_t)gm_grammar_state_count(grammar);
    size_t count = 0;
    for (uint32_t i = gm_rank_token_edge(automaton, node, 0); gm_is_edge_of(automaton, i, node);
         i++, count++) {
        const gm_token_edge *edge = &automaton->token_edges[i];
        if (arcs && count < capacity)
            arcs[count] =
                (gm_token_arc){node_of(state_count, edge->target), (int32_t)edge->first, (int32_t)edge->last};
    }
    return count;
}
