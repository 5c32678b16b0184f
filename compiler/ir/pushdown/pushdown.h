/* Determinises a grammar's network into a machine: subset construction, with a stack.
 *
 * A state is a set of threads, and the scope of the frame that they run in. For
 *
 *     root ::= list | "[x]!"        list ::= "[" (list | "x") "]"
 *
 * the part of `list` after its opener is a block. After "[" one thread is inside a call of that block and one
 * is inside the literal, so nothing is pushed yet, and the first carries the call in its path. A second "["
 * ends the literal's thread. Now every thread is inside a call, and frames are pushed. A frame is popped as
 * soon as any thread returns, and the other threads then carry that call in their paths again.
 *
 * Where the readings never come to agree, riders.c has the frame pushed all the same.
 *
 * pushdown.c defines states, frames.c pushes and pops, value_calls.c calls JSON values, token_edges.c
 * reads tokens by their ID, and latches.c keeps keys from repeating.
 *
 * Plans hold each member's least cost for each amount of room, earlier members first. A site's plans can't
 * depend on room, so a call tests the room first, drops the threads that could not finish in it, and ranks
 * the new members by their caller's member and then by cost. That keeps the lead the same across a call
 * and its return, so its cost falls with every byte along its way. */
#ifndef GM_PUSHDOWN_H
#define GM_PUSHDOWN_H

#include "automata/frontier.h"
#include "ir/pushdown/threads.h"

typedef struct gm_pushdown {
    gm_context *context;
    gm_machine *machine;
    gm_values *values;
    gm_clashes *clashes;
    gm_paths paths;

    gm_interner states;                /* threads, and then their scope */
    GM_VECTOR(uint32_t) state_numbers; /* in the machine, for each of those */
    GM_VECTOR(uint32_t) undefined;

    gm_interner scopes;             /* a scope is the blocks that each member of a frame runs */
    GM_VECTOR(gm_interner) results; /* for each scope, the sets of threads with which it pops */
    gm_interner target_keys;        /* a large grammar keeps the target of each set of threads */
    GM_VECTOR(gm_target) targets;
    gm_interner block_site_keys, value_site_keys;
    GM_VECTOR(struct gm_block_site) block_sites;
    GM_VECTOR(struct gm_value_site) value_sites;
    bool has_lost_sequel; /* and warned of it */

    /* Which results each way into a frame leads to; see returns.c. */
    gm_interner opening_keys, reached; /* the latter holds pairs of an opening and a target */
    GM_VECTOR(struct gm_opening) openings;
    uint32_t followed;                         /* of those pairs */
    GM_VECTOR(gm_threads) successors;          /* the targets of each of the machine's states */
    GM_VECTOR(struct gm_watched_site) watched; /* for each of its sites */

    gm_interner walked;     /* sets of threads met inside tokens */
    gm_interner name_walks; /* each has a run of `name_hits` */
    GM_VECTOR(uint32_t) name_walk_ends;
    GM_VECTOR(uint64_t) name_hits, hits;

    const bool *in_object,
        *in_name;          /* for each node: a latch lies ahead in its object, or its undeclared key */
    uint32_t *first_route; /* for each node, or NULL in a grammar with no latches */
    GM_VECTOR(struct gm_route) routes;
    uint32_t padding; /* the charge for making a repeated key longer */

    gm_threads moved, key; /* scratch space */
    GM_VECTOR(gm_plan) plans;
} gm_pushdown;

/* Defines the machine, unless it finds a clash. */
void gm_emit_pushdown(gm_ir *ir, const gm_expression *root, gm_values *values, gm_clashes *clashes);

/* ---- pushdown.c ---- */

/* The way into the state of a tidy set of threads, which is defined later. */
gm_target gm_pushdown_state(gm_pushdown *p, uint32_t scope, const gm_threads *threads);
/* Tests the room, and goes where `in_room` says for each amount up to `ample`. With `may_skip`, the
   targets lead to states of those threads, which may make the test needless. */
typedef gm_target gm_target_in_room(gm_pushdown *p, uint32_t scope, const gm_threads *threads, uint32_t room);
gm_target gm_branch_on_room(gm_pushdown *p, uint32_t scope, const gm_threads *threads,
                            gm_target_in_room *in_room, bool may_skip);

/* ---- frames.c ---- */

enum { GM_ROOT_SCOPE };

/* Numbers the first scope. */
uint32_t gm_root_scope(gm_pushdown *p, const gm_threads *threads);
/* Whether the whole text may end here. */
bool gm_threads_may_end(const gm_pushdown *p, uint32_t scope, const gm_threads *threads);
/* The state of a tidy set of threads that have just read a symbol, after any pushes or a pop. */
gm_target gm_pushdown_target(gm_pushdown *p, uint32_t scope, const gm_threads *threads);
/* The same after a byte, which may show that a pop is better put off. */
gm_target gm_target_after_byte(gm_pushdown *p, uint32_t scope, const gm_threads *threads, uint32_t byte);
/* In returns.c. Notes a new target of one of the machine's sites. */
void gm_note_return(gm_pushdown *p, uint32_t site, gm_target target);
/* Gives each site a target for each result of its callee so far. False where there was nothing to do. */
bool gm_fill_block_sites(gm_pushdown *p);
void gm_define_block_sites(gm_pushdown *p);

/* ---- latches.c ---- */

/* Where a key may end. Without a latch the symbol is 0. */
typedef struct gm_latch {
    uint32_t symbol;
    gm_threads passing, refused; /* all that go on if the key is new, and if it is a repeat */
    gm_threads own, after;       /* the state's, and just those that have passed a latch */
} gm_latch;

void gm_find_routes(gm_pushdown *p);
/* Adds the threads that start an object or an undeclared key here. Returns whether an object starts. */
bool gm_begin_keys(gm_pushdown *p, gm_threads *threads);
/* For threads of which some are in calls. Notes a clash if one is inside a latched key. */
void gm_check_calls_beside_keys(gm_pushdown *p, const gm_threads *threads);
uint8_t gm_key_flags(gm_pushdown *p, const gm_threads *threads);
gm_latch gm_latch_of(gm_pushdown *p, const gm_threads *threads);
/* Whether the symbol may end the key. */
bool gm_is_latched(gm_pushdown *p, const gm_latch *latch, uint32_t symbol);
/* Tests and notes the key, and goes on with threads that have read what ends it. */
gm_target gm_latched_target(gm_pushdown *p, uint32_t scope, uint32_t latch, const gm_threads *passing,
                            const gm_threads *refused);
/* Sorts the plans of the threads' routes in among `p->plans`. */
void gm_add_latched_plans(gm_pushdown *p, const gm_threads *threads);

/* ---- lengths.c ---- */

/* What a state does with the counter. */
typedef struct gm_counting {
    uint32_t limit;      /* GM_UNBOUNDED where it counts nothing */
    uint32_t max_length; /* of the text, before its closer */
    uint16_t counter;    /* for its edges */
} gm_counting;

gm_counting gm_counting_of(gm_pushdown *p, const gm_threads *threads);

/* ---- value_calls.c ---- */

/* The call of all the JSON values that the threads wait for, or GM_DEAD. */
gm_target gm_call_waiting_values(gm_pushdown *p, uint32_t scope, const gm_threads *threads);
/* Adds the bytes with which the threads can go on, as text and as JSON values. */
void gm_add_first_bytes(const gm_pushdown *p, const gm_threads *threads, gm_byte_set *text,
                        gm_byte_set *values);
bool gm_fill_value_sites(gm_pushdown *p);
void gm_define_value_sites(gm_pushdown *p);

/* ---- token_edges.c ---- */

/* Returns the flags that the state needs for them. */
uint8_t gm_add_token_edges(gm_pushdown *p, uint32_t state, uint32_t scope, const gm_latch *latch,
                           uint32_t max_length);

#endif
