/* A byte automaton under construction. The IR's emitter builds one, and the table builder reads it. */
#ifndef GM_MACHINE_H
#define GM_MACHINE_H

#include "base/intern.h"
#include "core/automaton.h"

/* The states that read a lexicon in one place: inside a text, and after a backslash there. The second is 0
   where no text has a quote. */
typedef struct gm_lexicon_use {
    uint32_t reader, escaped;
    uint32_t root, end; /* of its nodes */
    bool quoted;
} gm_lexicon_use;

/* A state that hands over to such a reader, at this node. */
typedef struct gm_lexicon_entry {
    uint32_t state, node;
} gm_lexicon_entry;

typedef struct gm_machine {
    gm_context *context;
    GM_VECTOR(gm_state) states;
    GM_VECTOR(gm_edge) edges;
    GM_VECTOR(gm_action) actions;
    GM_VECTOR(gm_site) sites;
    GM_VECTOR(gm_target) returns;
    GM_VECTOR(gm_plan) plans;
    GM_VECTOR(gm_charge) charges;
    GM_VECTOR(gm_token_edge) token_edges;
    GM_VECTOR(gm_lexicon_node) lexicon;
    GM_VECTOR(gm_lexicon_use) lexicon_uses;
    GM_VECTOR(gm_lexicon_entry) lexicon_entries;
    /* For each site so far, the argument of the POPs that may return to it. One with 0 may return to any. */
    GM_VECTOR(uint32_t) site_scopes;
    uint32_t start;
    gm_interner known_actions;
} gm_machine;

/* Everything about one state. Edges come sorted; plans come in order of preference. */
typedef struct gm_state_draft {
    uint8_t flags; /* GM_STATE_GATED is worked out from the plans */
    gm_target otherwise;
    const gm_edge *edges;
    uint32_t edge_count;
    const gm_plan *plans;
    uint32_t plan_count;
} gm_state_draft;

/* A place to go, with what it takes to finish from there. */
typedef struct gm_entry {
    gm_target target;
    uint32_t cost, height;
} gm_entry;

/* With the dead state and the null site in place. */
gm_machine *gm_machine_create(gm_context *context);
/* Numbers a state, to be defined later. Enforces max_states. */
uint32_t gm_machine_add_state(gm_machine *machine);
/* Joins neighbouring edges and drops plans that could never lead. */
void gm_machine_define(gm_machine *machine, uint32_t state, const gm_state_draft *draft);
/* Adds and defines a state whose one plan is a plain one. */
gm_entry gm_add_plain_state(gm_machine *machine, gm_state_draft draft, uint32_t cost, uint32_t height);
/* Equal actions are shared, and a test whose two ways agree is left out. */
gm_target gm_machine_action(gm_machine *machine, gm_op op, uint32_t argument, gm_target next,
                            gm_target other);
/* Numbers a site, to be defined later. */
uint32_t gm_machine_add_site(gm_machine *machine);
void gm_machine_define_site(gm_machine *machine, uint32_t site, const gm_target *returns,
                            uint32_t return_count, const gm_plan *plans, uint32_t member_count);
/* A state's own come in order. gm_machine_sort_token_edges must follow the last. */
void gm_machine_add_token_edge(gm_machine *machine, gm_token_edge edge);
void gm_machine_sort_token_edges(gm_machine *machine);
/* In fallback.c. Gives the states of text that excludes markers an `otherwise`, once all are defined; or
   with `keys`, those of keys that patterns look for words in. */
void gm_machine_fall_back(gm_machine *machine, bool keys);
/* Valid until the machine next changes. */
gm_automaton gm_machine_view(const gm_machine *machine);

/* A plan for member 0 with no condition but room. */
static inline gm_plan gm_plain_plan(uint32_t cost, uint32_t height) {
    return (gm_plan){
        .cost = (int32_t)cost, .limit = GM_UNBOUNDED, .mark = GM_NO_MARK, .height = (uint16_t)height};
}

static inline uint32_t gm_add_costs(uint64_t a, uint64_t b) {
    return a + b < GM_COST_CEILING ? (uint32_t)(a + b) : GM_COST_CEILING;
}

#endif
