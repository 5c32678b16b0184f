/* Gramask: a look inside a matcher and its grammar, for error messages and debugging tools.
 * State numbers and labels describe one compiled grammar; another release may compile it differently. */
#ifndef GRAMASK_INSPECT_H
#define GRAMASK_INSPECT_H

#include <gramask/gramask.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Where a text has led. The automaton reads each nested value by a call, and returns at its end. */
typedef struct gm_place {
    uint32_t state;       /* 0 where the text is refused; the other fields are then zero too */
    uint32_t call;        /* tells apart the callers that share this state; 0 outside any call */
    uint32_t depth;       /* open arrays and objects */
    uint32_t finish_cost; /* this many more bytes are enough to finish; some byte always lowers it */
    bool in_scalar;       /* the innermost call reads a string, a number or a literal */
    bool in_gap;          /* reached by optional whitespace */
} gm_place;

GM_API gm_place gm_matcher_place(const gm_matcher *matcher);
/* next[b] is the place that byte b would lead to. The matcher stays where it is. */
GM_API void gm_matcher_next_places(const gm_matcher *matcher, gm_place next[256]);

/* The automaton as a graph. Nodes below gm_grammar_state_count are states, which read a byte; state 0 is
   the dead state. The others are actions on the stack and counters, which read nothing. */
typedef struct gm_node {
    bool accepts;   /* the text may end here, outside any call */
    char label[47]; /* for an action, what it does or tests; empty for a state */
} gm_node;

typedef enum gm_arc_kind {
    GM_ARC_BYTES = 0,     /* on a byte from `low` to `high`; to node 0 for an exception to OTHERWISE */
    GM_ARC_SPACE = 1,     /* on optional whitespace */
    GM_ARC_OTHERWISE = 2, /* on any other byte, which is then read again; or where a test fails */
    GM_ARC_NEXT = 3,      /* after an action, or where a test holds */
    GM_ARC_RESUME = 4     /* from a call, once it has returned */
} gm_arc_kind;

typedef struct gm_arc {
    gm_arc_kind kind;
    uint32_t target;
    uint8_t low, high;
} gm_arc;

GM_API size_t gm_grammar_node_count(const gm_grammar *grammar);
/* A node out of range reads as the dead state, here and below. */
GM_API gm_node gm_grammar_node(const gm_grammar *grammar, uint32_t node);
/* Returns how many arcs leave the node, and writes as many as fit. */
GM_API size_t gm_grammar_arcs(const gm_grammar *grammar, uint32_t node, gm_arc *arcs, size_t capacity);

/* A state also reads the tokens from `first` to `last` by their ID. To node 0 where it refuses them. */
typedef struct gm_token_arc {
    uint32_t target;
    int32_t first, last;
} gm_token_arc;

/* As gm_grammar_arcs. They come in the order of their tokens. */
GM_API size_t gm_grammar_token_arcs(const gm_grammar *grammar, uint32_t node, gm_token_arc *arcs,
                                    size_t capacity);

#ifdef __cplusplus
}
#endif
#endif
