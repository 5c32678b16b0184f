/* Runs the DFA of all before the tail beside the age of its newest match. */
#include "automata/regex/tail.h"

#include "automata/builder.h"
#include "automata/regex/syntax.h"

enum { SHORTEST_TAIL = 9, HEAD_STATES = 400, MOST_STATES = 6000, NO_MARKER = GM_LONGEST_FIXED_TAIL + 1 };

typedef struct tail_state {
    uint32_t head, age, shift;
} tail_state;

typedef struct tail_builder {
    gm_dfa_builder builder;
    gm_interner states;
    const gm_dfa *head, *letter; /* the second takes one character of the tail */
    uint32_t min, max;
} tail_builder;

static bool has_end(const gm_regex_node *term) {
    bool found = term->kind == GM_REGEX_END;
    for (uint32_t i = 0; i < term->child_count; i++)
        found = found || has_end(term->children[i]);
    return found;
}

static const gm_dfa *ending_with(gm_syntax *syntax, gm_regex_node *const *terms, uint32_t count) {
    gm_regex_node *const root = syntax->root;
    gm_regex_node *const parts[] = {gm_term_list(syntax, GM_REGEX_SEQUENCE, terms, count),
                                    gm_term_anchor(syntax, GM_REGEX_END)};
    bool narrowed = false;
    syntax->root = gm_term_list(syntax, GM_REGEX_SEQUENCE, parts, 2);
    const gm_dfa *dfa = gm_syntax_determinize(syntax, HEAD_STATES, 0, &narrowed);
    syntax->root = root;
    return dfa;
}

/* `age` is the newest marker's, with the character that leads here. */
static uint32_t number_state(tail_builder *b, uint32_t head, uint32_t age) {
    tail_state state = {head, age > b->max ? NO_MARKER : age, 0};
    if (head != GM_NO_STATE && b->head->labels[head])
        state = (tail_state){head, 0, state.age};
    if (head == GM_NO_STATE && state.age == NO_MARKER)
        return GM_NO_STATE;
    bool added = false;
    const uint32_t number = gm_intern(b->builder.context, &b->states, &state, sizeof state, &added);
    if (added)
        gm_dfa_add_state(&b->builder, state.age >= b->min && state.age <= b->max);
    return number;
}

/* The state after `code`. Lowers `high` to the last character that is sure to lead there too. */
static uint32_t step(const gm_dfa *dfa, uint32_t state, uint32_t code, uint32_t *high) {
    if (state == GM_NO_STATE)
        return state;
    for (uint32_t i = dfa->first_edge[state]; i < dfa->first_edge[state + 1]; i++) {
        const gm_dfa_edge edge = dfa->edges[i];
        const uint32_t last = edge.low > code ? edge.low - 1 : edge.high;
        if (edge.high < code)
            continue;
        *high = last < *high ? last : *high;
        return edge.low > code ? GM_NO_STATE : edge.target;
    }
    return GM_NO_STATE;
}

static void expand(tail_builder *b, uint32_t number) {
    const tail_state state = *(const tail_state *)b->states.entries.items[number].key;
    for (uint32_t low = 0, high = 0; low <= GM_LAST_CODE_POINT; low = high + 1) {
        high = GM_LAST_CODE_POINT;
        const uint32_t head = step(b->head, state.head, low, &high);
        const bool in_tail = step(b->letter, 0, low, &high) != GM_NO_STATE;
        const uint32_t target = number_state(b, head, in_tail ? state.age + 1 : NO_MARKER);
        gm_spend(b->builder.context, 8 + b->letter->first_edge[1] / 4);
        if (target != GM_NO_STATE)
            gm_dfa_add_edge(&b->builder, number, low, high, target);
    }
}

/* States are numbered breadth first, so the first accepting one is the nearest. */
static uint32_t shortest_text(gm_context *context, const gm_dfa *dfa) {
    uint32_t *depths = GM_NEW(context, uint32_t, dfa->state_count);
    uint32_t state = 0;
    for (; !dfa->labels[state]; state++)
        for (uint32_t i = dfa->first_edge[state]; i < dfa->first_edge[state + 1]; i++)
            if (dfa->edges[i].target > state && depths[dfa->edges[i].target] == 0)
                depths[dfa->edges[i].target] = depths[state] + 1;
    return depths[state];
}

/* The states were numbered breadth first, so they keep their numbers unless some are dropped. */
static const gm_tail *finish(tail_builder *b) {
    gm_context *context = b->builder.context;
    const gm_dfa *dfa = gm_dfa_finish(&b->builder);
    if (dfa->state_count != b->states.entries.count)
        return NULL;
    gm_tail_place *places = GM_NEW(context, gm_tail_place, dfa->state_count);
    for (uint32_t i = 0; i < dfa->state_count; i++) {
        const tail_state *state = b->states.entries.items[i].key;
        places[i].shift = state->shift;
        if (state->age < b->min)
            places[i].window = (b->min - state->age) << 8 | (b->max - state->age);
    }
    return gm_duplicate(context, &(gm_tail){dfa, places, shortest_text(context, b->head) + b->min}, 1,
                        sizeof(gm_tail));
}

const gm_tail *gm_syntax_tail(gm_syntax *syntax) {
    gm_regex_nodes terms = {0};
    gm_term_flatten(syntax, syntax->root, &terms);
    const uint32_t all = terms.count;
    while (terms.count > 0 && terms.items[terms.count - 1]->kind == GM_REGEX_END)
        terms.count--;
    if (terms.count == all || terms.count < 2 || syntax->lookarounds.count > 0)
        return NULL;
    const gm_regex_node *repeat = terms.items[--terms.count];
    bool fits = repeat->kind == GM_REGEX_REPEAT && repeat->children[0]->kind == GM_REGEX_SET &&
                repeat->min >= SHORTEST_TAIL && repeat->max <= GM_LONGEST_FIXED_TAIL;
    for (uint32_t i = 0; fits && i < terms.count; i++)
        fits = !has_end(terms.items[i]);
    if (!fits)
        return NULL;
    gm_regex_node *const letter[] = {gm_term_anchor(syntax, GM_REGEX_START), repeat->children[0]};
    tail_builder b = {.builder = {.context = syntax->context},
                      .head = ending_with(syntax, terms.items, terms.count),
                      .letter = ending_with(syntax, letter, 2),
                      .min = repeat->min,
                      .max = repeat->max};
    if (!b.head || !b.letter || b.head->state_count == 0 || b.letter->state_count == 0)
        return NULL;
    number_state(&b, 0, NO_MARKER);
    for (uint32_t number = 0; number < b.states.entries.count; number++) {
        if (number > MOST_STATES)
            return NULL;
        expand(&b, number);
    }
    return finish(&b);
}
