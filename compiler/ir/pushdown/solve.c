/* Solves rules that recur at both of their ends, such as  e ::= e "+" e | "-" e | n , as equations.
 *
 * Each body becomes a DFA over the component's rules and its atoms, which are the elements that don't recur.
 * Each rule's solution starts empty. A round solves the recursion at one end of the bodies exactly, and puts
 * the solutions so far in for all other recursion. So a solution never holds a text that its rule doesn't
 * derive, and a round that changes nothing shows that it holds them all.
 *
 * Where the rounds never settle, each allows one more level of nesting. If that adds few states, as for a
 * dangling else, the solutions of one round stand for the rules. */
#include "automata/nfa.h"
#include "ir/pushdown/rules.h"

enum {
    START,
    ACCEPT,
    SETTLING_ROUNDS = 12,
    STATES_PER_LEVEL = 4,
    SPARE_STATES = 400,
    MOST_SUBSTITUTED = 200,
    SETTLING_WORK = 500000
};

static const gm_dfa NOTHING = {0};

typedef struct solver {
    gm_context *context;
    gm_rules *grammar;
    uint32_t component, count;
    gm_interner members; /* member i is symbol i */
    gm_interner shapes;  /* atom i is symbol count + i */
    GM_VECTOR(gm_element *) atoms;
    const gm_dfa **bodies, **symbols; /* each member's, and the DFA of its symbol alone */
    const gm_dfa **settled;
    uint64_t body_states;
    bool is_unrolled;
} solver;

static bool recurs(const solver *s, const gm_element *element) {
    gm_spend(s->context, 1);
    if (element->kind == GM_ELEMENT_REFERENCE)
        return s->grammar->rules.items[element->rule].component == s->component;
    for (uint32_t i = 0; i < element->parts.count; i++)
        if (recurs(s, element->parts.items[i]))
            return true;
    return false;
}

static uint32_t atom_of(solver *s, gm_element *element) {
    bool added = false;
    const uint32_t atom = gm_element_shape(s->context, &s->shapes, element, &added);
    if (added)
        GM_PUSH(s->context, s->atoms, element);
    return s->count + atom;
}

static bool lay(solver *s, gm_nfa *nfa, gm_element *element, uint32_t from, uint32_t to);

static bool lay_repeat(solver *s, gm_nfa *nfa, const gm_element *repeat, uint32_t from, uint32_t to) {
    const uint32_t copies = repeat->max ? gm_element_copies(repeat) : 0;
    for (uint32_t i = 0; i < copies; i++) {
        const uint32_t before = gm_nfa_add_state(nfa), after = gm_nfa_add_state(nfa);
        gm_nfa_add_epsilon(nfa, from, before);
        if (i >= repeat->min)
            gm_nfa_add_epsilon(nfa, from, to);
        if (!lay(s, nfa, repeat->parts.items[0], before, after))
            return false;
        if (repeat->max == UINT32_MAX && i + 1 == copies)
            gm_nfa_add_epsilon(nfa, after, before);
        from = after;
    }
    gm_nfa_add_epsilon(nfa, from, to);
    return true;
}

/* False for recursion inside a tag or a graph. */
static bool lay(solver *s, gm_nfa *nfa, gm_element *element, uint32_t from, uint32_t to) {
    const bool is_sequence = element->kind == GM_ELEMENT_SEQUENCE;
    const bool is_atom = !is_sequence && !recurs(s, element);
    if (is_atom || element->kind == GM_ELEMENT_REFERENCE) {
        const uint32_t symbol =
            is_atom ? atom_of(s, element) : gm_intern_find(&s->members, &element->rule, sizeof element->rule);
        gm_nfa_add_edge(nfa, from, symbol, symbol, to);
        return true;
    }
    if (element->kind == GM_ELEMENT_REPEAT)
        return lay_repeat(s, nfa, element, from, to);
    for (uint32_t i = 0; i < element->parts.count; i++) {
        const uint32_t next = is_sequence ? gm_nfa_add_state(nfa) : to;
        if (!lay(s, nfa, element->parts.items[i], from, next))
            return false;
        from = is_sequence ? next : from;
    }
    if (is_sequence)
        gm_nfa_add_epsilon(nfa, from, to);
    return is_sequence || element->kind == GM_ELEMENT_CHOICE;
}

static bool read_body(solver *s, uint32_t member, gm_element *element) {
    gm_nfa nfa = {.context = s->context, .state_count = ACCEPT + 1};
    if (!lay(s, &nfa, element, START, ACCEPT))
        return false;
    s->bodies[member] = gm_nfa_determinize(&nfa, START, ACCEPT);
    s->body_states += s->bodies[member]->state_count;
    return true;
}

/* One round's automaton. A rule that recurs last starts at its joint; one that recurs first ends there. */
typedef struct round {
    gm_nfa nfa;
    const gm_dfa *const *known;
    bool at_start;
    uint32_t only; /* the one member whose recursion it solves, or GM_ABSENT for all */
} round;

static uint32_t joint_of(uint32_t member) {
    return ACCEPT + 1 + member;
}

static void add_reference(round *r, const gm_dfa *body, uint32_t base, gm_dfa_arc arc, bool starts_again) {
    const uint32_t member = arc.edge.low, target = arc.edge.target;
    const bool solved = (r->only == GM_ABSENT || r->only == member) &&
                        (r->at_start ? arc.source == 0 : body->labels[target] != 0);
    if (solved && r->at_start)
        gm_nfa_add_epsilon(&r->nfa, joint_of(member), base + target);
    else if (solved)
        gm_nfa_add_epsilon(&r->nfa, base + arc.source, joint_of(member));
    if (!solved || (r->at_start ? starts_again : body->first_edge[target] < body->first_edge[target + 1]))
        gm_nfa_add_dfa(&r->nfa, base + arc.source, r->known[member], base + target);
}

static void add_body(const solver *s, round *r, uint32_t member, const gm_dfa *body) {
    const uint32_t base = r->nfa.state_count;
    if (body->state_count == 0)
        return;
    r->nfa.state_count += body->state_count;
    gm_nfa_add_epsilon(&r->nfa, r->at_start ? START : joint_of(member), base);
    bool starts_again = false;
    for (uint32_t i = 0; i < body->first_edge[body->state_count]; i++)
        starts_again |= body->edges[i].target == 0;
    for (uint32_t state = 0; state < body->state_count; state++) {
        if (body->labels[state])
            gm_nfa_add_epsilon(&r->nfa, base + state, r->at_start ? joint_of(member) : ACCEPT);
        for (uint32_t i = body->first_edge[state]; i < body->first_edge[state + 1]; i++) {
            gm_dfa_edge edge = body->edges[i];
            for (; edge.low < s->count && edge.low <= edge.high; edge.low++)
                add_reference(r, body, base, (gm_dfa_arc){state, edge}, starts_again);
            if (edge.low <= edge.high)
                gm_nfa_add_edge(&r->nfa, base + state, edge.low, edge.high, base + edge.target);
        }
    }
}

/* NULL where a solution has more than `most` states. */
static const gm_dfa **next_solutions(const solver *s, const gm_dfa *const *known, bool at_start,
                                     uint64_t most) {
    round r = {{.context = s->context, .state_count = joint_of(s->count)}, known, at_start, GM_ABSENT};
    for (uint32_t member = 0; member < s->count; member++)
        add_body(s, &r, member, s->bodies[member]);
    const gm_dfa **solutions = GM_NEW(s->context, const gm_dfa *, s->count);
    for (uint32_t i = 0; i < s->count; i++) {
        solutions[i] =
            gm_nfa_determinize(&r.nfa, at_start ? START : joint_of(i), at_start ? joint_of(i) : ACCEPT);
        if (solutions[i]->state_count > most)
            return NULL;
    }
    return solutions;
}

static bool have_grown(const solver *s, const gm_dfa *const *before, const gm_dfa *const *after) {
    for (uint32_t i = 0; i < s->count; i++)
        if (before[i]->state_count != after[i]->state_count ||
            gm_dfa_subtract(s->context, after[i], before[i])->state_count)
            return true;
    return false;
}

static gm_element *graph_of(const solver *s, const gm_dfa *solution) {
    gm_element *graph = GM_NEW(s->context, gm_element, 1), *empty = GM_NEW(s->context, gm_element, 1);
    *graph = (gm_element){.kind = GM_ELEMENT_GRAPH, .nested = true};
    empty->kind = GM_ELEMENT_SEQUENCE;
    gm_graph_arcs arcs = {0};
    GM_PUSH(s->context, arcs, (gm_graph_arc){GM_GRAPH_START, GM_GRAPH_FIRST_FREE, NULL});
    GM_PUSH(s->context, graph->parts, empty);
    for (uint32_t state = 0; state < solution->state_count; state++) {
        const uint32_t node = GM_GRAPH_FIRST_FREE + state;
        if (solution->labels[state]) {
            GM_PUSH(s->context, arcs, (gm_graph_arc){node, GM_GRAPH_END, NULL});
            GM_PUSH(s->context, graph->parts, empty);
        }
        for (uint32_t i = solution->first_edge[state]; i < solution->first_edge[state + 1]; i++) {
            const gm_dfa_edge edge = solution->edges[i];
            for (uint32_t symbol = edge.low; symbol <= edge.high; symbol++) {
                GM_PUSH(s->context, arcs, (gm_graph_arc){node, GM_GRAPH_FIRST_FREE + edge.target, NULL});
                GM_PUSH(s->context, graph->parts, s->atoms.items[symbol - s->count]);
            }
        }
    }
    graph->arcs = arcs.items;
    return graph;
}

/* Solves the recursion at the start once and for all, by a round in which each rule stands for itself. Rounds
   at the end alone then add whole levels, which take far fewer states than the half levels of both kinds. */
static bool remove_first_recursion(solver *s) {
    s->bodies = next_solutions(s, s->symbols, true, STATES_PER_LEVEL * s->body_states + SPARE_STATES);
    return s->bodies != NULL;
}

static bool mentions(const gm_dfa *body, uint32_t member) {
    for (uint32_t i = 0; body->state_count && i < body->first_edge[body->state_count]; i++)
        if (body->edges[i].low <= member && member <= body->edges[i].high)
            return true;
    return false;
}

/* The body with `text` in place of the member. */
static const gm_dfa *substitute(const solver *s, const gm_dfa *body, uint32_t member, const gm_dfa *text) {
    gm_nfa nfa = {.context = s->context, .state_count = body->state_count + 1};
    for (uint32_t state = 0; state < body->state_count; state++) {
        if (body->labels[state])
            gm_nfa_add_epsilon(&nfa, state, body->state_count);
        for (uint32_t i = body->first_edge[state]; i < body->first_edge[state + 1]; i++) {
            const gm_dfa_edge edge = body->edges[i];
            if (edge.low <= member && member <= edge.high)
                gm_nfa_add_dfa(&nfa, state, text, edge.target);
            if (edge.low < member)
                gm_nfa_add_edge(&nfa, state, edge.low, gm_least(edge.high, member - 1), edge.target);
            if (edge.high > member)
                gm_nfa_add_edge(&nfa, state, gm_most(edge.low, member + 1), edge.high, edge.target);
        }
    }
    return gm_nfa_determinize(&nfa, 0, body->state_count);
}

/* The member's body with its own recursion at either end made into loops. */
static const gm_dfa *without_own_recursion(const solver *s, uint32_t member) {
    const gm_dfa *body = s->bodies[member];
    for (uint32_t at_start = 0; at_start < 2 && mentions(body, member); at_start++) {
        round r = {{.context = s->context, .state_count = joint_of(s->count)}, s->symbols, at_start, member};
        add_body(s, &r, member, body);
        body = gm_nfa_determinize(&r.nfa, at_start ? START : joint_of(member),
                                  at_start ? joint_of(member) : ACCEPT);
    }
    return body;
}

/* Puts each rule that is no longer recursive by itself in place of its uses, as in Gauss's method. A chain of
   precedence then takes one round and not one for each level, whose partial solutions can be huge. Such a
   rule is left with no body here. It keeps its own, which recurs no more once the others are solved. */
static void eliminate(solver *s) {
    for (uint32_t member = 0; member + 1 < s->count; member++) {
        const gm_dfa *text = without_own_recursion(s, member);
        if (mentions(text, member) || text->state_count > MOST_SUBSTITUTED)
            continue;
        for (uint32_t i = 0; i < s->count; i++) {
            gm_spend(s->context, 1 + s->bodies[i]->state_count);
            if (i != member && mentions(s->bodies[i], member))
                s->bodies[i] = substitute(s, s->bodies[i], member, text);
        }
        s->bodies[member] = &NOTHING;
    }
}

/* NULL where the solutions grow too fast, or don't settle though they must. */
static const gm_dfa **find_solutions(solver *s, uint32_t levels) {
    const gm_dfa **known = GM_NEW(s->context, const gm_dfa *, s->count), **chosen = NULL;
    for (uint32_t i = 0; i < s->count; i++)
        known[i] = &NOTHING;
    for (uint32_t number = 0; number <= (levels ? levels + 1 : SETTLING_ROUNDS); number++) {
        const bool at_start = levels == 0 && number % 2;
        const uint64_t most = STATES_PER_LEVEL * s->body_states * (number + 1) + SPARE_STATES;
        const gm_dfa **next = next_solutions(s, known, at_start, most);
        if (!next)
            return NULL;
        if (!have_grown(s, known, next))
            return known;
        known = next;
        chosen = levels && number == levels ? known : chosen;
    }
    s->is_unrolled = true;
    return chosen;
}

static void settle(gm_context *context, void *argument) {
    solver *s = argument;
    (void)context;
    s->settled = find_solutions(s, 0);
}

/* One round may take any amount of work, so the limit holds inside it too. */
static const gm_dfa **try_to_settle(solver *s) {
    gm_context *context = s->context;
    const uint64_t max_work = context->options.max_work,
                   last_work = context->work + SETTLING_WORK + SETTLING_WORK / 100 * s->body_states;
    context->options.max_work = last_work < max_work ? last_work : max_work;
    const gm_status status = gm_attempt(context, settle, s);
    context->options.max_work = max_work;
    if (status != GM_OK && (status != GM_ERROR_LIMIT || context->work <= last_work))
        gm_fail_again(context);
    gm_poll(context);
    return s->settled;
}

bool gm_rules_solve(gm_rules *grammar, const uint32_t *members, uint32_t count, uint32_t levels) {
    gm_production *rules = grammar->rules.items;
    solver s = {.context = grammar->context,
                .grammar = grammar,
                .component = rules[members[0]].component,
                .count = count,
                .bodies = GM_NEW(grammar->context, const gm_dfa *, count)};
    s.symbols = GM_NEW(s.context, const gm_dfa *, count);
    for (uint32_t i = 0; i < count; i++) {
        gm_nfa nfa = {.context = s.context, .state_count = ACCEPT + 1};
        gm_nfa_add_edge(&nfa, START, i, i, ACCEPT);
        s.symbols[i] = gm_nfa_determinize(&nfa, START, ACCEPT);
        gm_intern(s.context, &s.members, &members[i], sizeof *members, NULL);
    }
    for (uint32_t i = 0; i < count; i++)
        if (!read_body(&s, i, rules[members[i]].body))
            return false;
    eliminate(&s);
    bool *is_kept = GM_NEW(s.context, bool, count);
    for (uint32_t i = 0; i < count; i++)
        is_kept[i] = s.bodies[i] == &NOTHING;
    if (levels && !remove_first_recursion(&s))
        return false;
    const gm_dfa **solutions = levels ? find_solutions(&s, levels) : try_to_settle(&s);
    for (uint32_t i = 0; solutions && i < count; i++)
        rules[members[i]].body = is_kept[i] ? rules[members[i]].body : graph_of(&s, solutions[i]);
    if (solutions && s.is_unrolled && !grammar->unrolled)
        grammar->unrolled = rules[members[count - 1]].origin;
    return solutions != NULL;
}
