/* Tarjan's strongly connected components over references. The path is a vector, not the call stack,
 * because a chain of rules may be as long as the input. */
#include "ir/pushdown/rules.h"

enum { FINISHED = INT32_MAX };

typedef struct visit {
    uint32_t rule;
    uint32_t first_pending; /* its references that are yet to be followed lie from here up */
    uint32_t least;         /* the earliest rank that it leads back to */
} visit;

typedef struct search {
    gm_rules *grammar;
    uint32_t *ranks; /* 0 if unseen, the place in `open` plus one, or FINISHED */
    GM_VECTOR(uint32_t) open, pending;
    GM_VECTOR(visit) path;
} search;

static void list_references(search *s, const gm_element *element) {
    gm_spend(s->grammar->context, 1);
    if (element->kind == GM_ELEMENT_REFERENCE)
        GM_PUSH(s->grammar->context, s->pending, element->rule);
    for (uint32_t i = 0; i < element->parts.count; i++)
        list_references(s, element->parts.items[i]);
}

static void enter(search *s, uint32_t rule) {
    GM_PUSH(s->grammar->context, s->open, rule);
    s->ranks[rule] = s->open.count;
    GM_PUSH(s->grammar->context, s->path, (visit){rule, s->pending.count, s->open.count});
    list_references(s, s->grammar->rules.items[rule].body);
}

static void finish_component(search *s, uint32_t first) {
    while (s->ranks[first] != FINISHED) {
        const uint32_t rule = s->open.items[--s->open.count];
        s->ranks[rule] = FINISHED;
        s->grammar->rules.items[rule].component = first;
        GM_PUSH(s->grammar->context, s->grammar->order, rule);
    }
}

static void lead_back(search *s, uint32_t rank) {
    if (s->path.count > 0 && rank < s->path.items[s->path.count - 1].least)
        s->path.items[s->path.count - 1].least = rank;
}

static void search_from(search *s, uint32_t start) {
    enter(s, start);
    while (s->path.count > 0) {
        const visit top = s->path.items[s->path.count - 1];
        if (s->pending.count > top.first_pending) {
            const uint32_t next = s->pending.items[--s->pending.count];
            if (s->ranks[next])
                lead_back(s, s->ranks[next]);
            else
                enter(s, next);
            continue;
        }
        s->path.count--;
        lead_back(s, top.least);
        if (top.least == s->ranks[top.rule])
            finish_component(s, top.rule);
    }
}

void gm_rules_order(gm_rules *grammar) {
    search s = {.grammar = grammar, .ranks = GM_NEW(grammar->context, uint32_t, grammar->rules.count)};
    grammar->order.count = 0;
    for (uint32_t block = 0; block < grammar->blocks.count; block++)
        if (!s.ranks[grammar->blocks.items[block]])
            search_from(&s, grammar->blocks.items[block]);
}
