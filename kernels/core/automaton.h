/* The byte automaton as it lies in a table: a DFA with a stack, counters and a record.
 *
 * A value is a subroutine. CALL notes where to go on (a site), and RETURN picks that site's target for
 * the result, which says which of the overlapping alternatives survived. Arrays and objects also PUSH a
 * frame. Scalars never nest, so their site stays in a register and the top frame is their container's.
 *
 * Every state lists plans: ways to finish, each with the conditions under which it works and its cost in
 * bytes. A state may be entered only where one of its plans is viable, which is what rules out dead ends.
 * The first viable plan is the lead. Some byte always lowers the lead's cost, so that cost is a safe
 * bound for a token budget. */
#ifndef GM_AUTOMATON_H
#define GM_AUTOMATON_H

#include "portable.h"

/* A target is a state's index, or GM_ACTION plus an action's index. State 0 is dead. */
typedef uint32_t gm_target;
#define GM_DEAD 0U
#define GM_ACTION 0x80000000U

#define GM_UNBOUNDED 0xFFFFFFFFU
#define GM_NO_MARK 0xFFFFFFFFU
/* Plus trigger << 8 | key, two of the frame's marks: a mark that counts as seen unless that key is owed. */
#define GM_DEBT_MARK 0x80000000U
/* Plus first << 16 | set: it counts as seen unless four marks, read from that one up as a number, are in the
 * set.
 */
#define GM_CLUSTER_MARK 0xC0000000U
#define GM_COST_CEILING 0x3FFFFFFF /* costs saturate here; a budget must be lower */

enum {
    GM_MAX_DEPTH = 64,
    GM_FRAME_MARKS = 64,  /* marks below this are bits of the frame; the others go in the record */
    GM_FREE_RECORDS = 32, /* each record entry past these uses up one level of depth */
    GM_MAX_RECORDS = GM_FREE_RECORDS + GM_MAX_DEPTH,
    GM_KEY_WINDOW = 64, /* how many of its latest undeclared keys an object remembers */
    GM_KEY_POOL = 256,  /* and all open objects together; past that, the outermost forgets first */
    GM_MAX_SITES = 1 << 24,
    GM_MAX_HOPS = 96 /* actions and `otherwise` moves that one byte may take */
};

enum {
    GM_STATE_ACCEPTS = 1, /* the document may end here, whatever frames are open */
    GM_STATE_SPACE = 2,   /* the four JSON whitespace bytes stay here and increment the counter */
    GM_STATE_GATED = 4,   /* `limit` and `height` alone don't show viability: read the plans */
    GM_STATE_HASHED = 8,  /* bytes read here feed the hash that the record and the window keep */
    GM_STATE_TOKEN_EDGES = 16,
    GM_STATE_TOKEN_SETS = 32, /* some of those edges have no other way beside them, or overrule bytes */
    GM_STATE_RANKED = 64,     /* a hashed state, but the byte that leads here leaves the hash as it is */
    GM_STATE_OPENS_JSON = 128 /* the start of a document that is one JSON value */
};

/* What a byte does to the hash: nothing where a state has neither flag or both, and else it adds to it. */
enum { GM_STATE_HASHING = GM_STATE_HASHED | GM_STATE_RANKED };

typedef struct gm_state {
    uint32_t first_edge;
    uint16_t edge_count;
    uint8_t flags;
    uint8_t height;      /* with this much room, an ungated state is viable up to `limit` */
    gm_target otherwise; /* for a byte with no edge: go there and read the byte again */
    uint32_t limit;      /* the most that the counter may be here */
    uint32_t first_plan;
    uint32_t plan_count;
} gm_state;

/* The counter serves the current string (code points begun) or whitespace run. It changes after the
   edge's actions have run. */
enum { GM_COUNTER_RESET = 0, GM_COUNTER_KEEP = 1, GM_COUNTER_INCREMENT = 2 };

/* Sorted and disjoint within a state. A dead target hides `otherwise`. */
typedef struct gm_edge {
    uint8_t low, high;
    uint16_t counter;
    gm_target target;
} gm_edge;

/* Takes tokens by their ID, whatever their bytes, and resets the counter. Sorted by state and token. */
typedef struct gm_token_edge {
    uint32_t state, first, last;
    gm_target target;
} gm_token_edge;

/* Tests go to `next` where they hold, else to `other`. */
typedef enum gm_op {
    GM_OP_CALL,             /* site = argument */
    GM_OP_RETURN,           /* go to the site's target for result `argument`, and clear the site */
    GM_OP_PUSH,             /* move the site into a new frame */
    GM_OP_POP,              /* and back; the frame's record entries go with it */
    GM_OP_COUNT,            /* increment the frame's count */
    GM_OP_MARK,             /* note key or value number `argument` as seen in this frame */
    GM_OP_RECORD,           /* note the hashed string as seen in this frame */
    GM_OP_IF_COUNTER_BELOW, /* counter < argument */
    GM_OP_IF_COUNT_BELOW,   /* the frame's count < argument */
    GM_OP_IF_ROOM,          /* `argument` more levels fit */
    GM_OP_IF_MARKED,
    GM_OP_IF_LOW_MARKS,  /* marks 0 to 31 include every bit of `argument` */
    GM_OP_IF_HIGH_MARKS, /* the same for marks 32 to 63 */
    GM_OP_IF_RECORDED,
    GM_OP_IF_KEY_SEEN,   /* the hashed string is in this frame's window */
    GM_OP_IF_KEY_TAKEN,  /* so is every name that goes on by this edge, and another way is open */
    GM_OP_REMEMBER_KEY,  /* put the hashed string in the window */
    GM_OP_SET_COUNT,     /* the frame's count = argument */
    GM_OP_RESET_COUNTER, /* to `argument`: where a number ends with no edge to do that, or a lexicon starts */
    GM_OP_SKIP_RANKS,    /* add `argument` to the hash; items.h explains this and the next three */
    GM_OP_END_ITEM,      /* put the hashed scalar in the record; `argument` has the flags below */
    GM_OP_IF_RANKS_TAKEN, /* `argument` has the flags, and above them how many ranks */
    GM_OP_IF_LAST_ITEM,
    GM_OP_FORGET,         /* empty the frame's marks and window; never where a charge hangs on a mark */
    GM_OP_FOLLOW_LEXICON, /* move the counter to its node's child for the byte `argument`, or fail */
    GM_OP_LEAVE_LEXICON,  /* fail unless a text ends at the counter's node */
    /* For a fixed tail, the hash and its length hold a bit for each distance, from 1 to 64, at which an
       earlier marker lies behind the newest. */
    GM_OP_SHIFT_MARKERS, /* a new one ends, `argument` characters after that; past 64, it is the only one */
    GM_OP_IF_MARKER,     /* one lies at a distance from low to high; `argument` is low << 8 | high */
    GM_OP_KINDS
} gm_op;

enum { GM_ITEM_NESTED = 1, GM_ITEM_LAST = 2, GM_ITEM_FLAG_BITS = 2 };

GM_INLINE bool gm_is_test(uint32_t op) {
    return (op >= GM_OP_IF_COUNTER_BELOW && op <= GM_OP_IF_KEY_TAKEN) || op == GM_OP_IF_RANKS_TAKEN ||
           op == GM_OP_IF_LAST_ITEM || op == GM_OP_IF_MARKER;
}

/* The argument of GM_OP_IF_KEY_TAKEN: the edge's byte, how many names go on by it, the other ways to a name
   with the same value, and a number for that value. Every edge of those names has such a test but the quote.
 */
enum {
    GM_TAKEN_NAMES_SHIFT = 8,
    GM_TAKEN_NAMES_MASK = 0x7F,
    GM_TAKEN_SURE = 1 << 15, /* by an edge that is never refused */
    GM_TAKEN_ENDS = 1 << 16, /* by ending the name here */
    GM_TAKEN_REGION_SHIFT = 17,
    GM_TESTED_REGIONS = 1 << 15,
    GM_LONGEST_TAIL = 255 /* bytes of a name past a tested edge, with its quote */
};

typedef struct gm_action {
    uint32_t op, argument;
    gm_target next, other;
} gm_action;

/* Site 0 means none. A callee's members are the schemas that it tracks, the preferred one first. */
typedef struct gm_site {
    uint32_t first_return, return_count; /* in `returns`: a target for each result */
    uint32_t first_plan, member_count;   /* how the caller finishes, for each member that may lead */
} gm_site;

typedef struct gm_plan {
    int32_t cost;    /* bytes to the end of this value, before charges */
    uint32_t member; /* the member that it satisfies */
    uint32_t limit;  /* viable where the counter is at most this, */
    uint32_t mark;   /* this mark is not yet seen, */
    uint32_t first_charge;
    uint16_t charge_count;
    uint16_t height; /* and this many more levels fit */
} gm_plan;

/* A part of a plan's cost that depends on the sequence: `unit` bytes for each ... */
typedef enum gm_charge_kind {
    GM_CHARGE_LENGTH, /* step that the counter is short of `goal` */
    GM_CHARGE_ITEMS,  /* step that the frame's count is short of `goal` */
    GM_CHARGE_MARK,   /* (once) if mark `goal` is not yet seen */
    GM_CHARGE_RECORD, /* recorded string that the current one may still come to equal; `goal` is a gm_rivalry
                       */
    GM_CHARGE_DUE, /* (once) if the frame's count is in the range that `goal` packs; a plan's are disjoint */
    GM_CHARGE_KEY, /* key in the window that the current one may still come to equal; `goal` is a gm_padding
                    */
    GM_CHARGE_LEXICON, /* byte from the counter's node to the end of a text, which is at most `goal` */
    GM_CHARGE_KINDS
} gm_charge_kind;

typedef enum gm_rivalry { GM_RIVALS_OF_STRING, GM_RIVALS_OF_ITEM, GM_RIVALS_OF_NESTED } gm_rivalry;

/* What is known of a key that may have to be made longer, to differ from those in the window. */
typedef enum gm_padding {
    GM_PADDING_NOW,   /* it may end here, so it costs nothing unless it is a repeat */
    GM_PADDING_ONCE,  /* likewise, and more bytes can pad it than the window has keys, so one is enough */
    GM_PADDING_NEVER, /* the plan's cost covers every name, so it has no such charge */
    GM_PADDING_LATER  /* it can't end yet; plus the bytes that it still needs */
} gm_padding;

typedef struct gm_charge {
    uint32_t kind, goal, unit;
} gm_charge;

/* The goal of GM_CHARGE_DUE is low << GM_DUE_BITS | high. */
enum { GM_DUE_BITS = 16, GM_DUE_MASK = (1 << GM_DUE_BITS) - 1 };

GM_INLINE bool gm_is_due(const gm_charge *charge, uint32_t count) {
    return charge->goal >> GM_DUE_BITS <= count && count <= (charge->goal & GM_DUE_MASK);
}

/* The most times that a charge can be made. */
GM_INLINE uint32_t gm_most_times(const gm_charge *charge) {
    if (charge->kind == GM_CHARGE_LENGTH || charge->kind == GM_CHARGE_ITEMS ||
        charge->kind == GM_CHARGE_LEXICON)
        return charge->goal < GM_COST_CEILING ? charge->goal : GM_COST_CEILING;
    if (charge->kind == GM_CHARGE_KEY && charge->goal != GM_PADDING_ONCE)
        return GM_KEY_WINDOW;
    return charge->kind == GM_CHARGE_RECORD ? GM_MAX_RECORDS : 1;
}

enum { GM_MOST_LEXICON_NODES = 1 << 24, GM_NODE_PARTS = 2 };

/* A prefix of some text of a lexicon; see lexicon.h. */
typedef struct gm_lexicon_node {
    uint32_t first_child : 24, byte : 8;       /* children are neighbours, in byte order */
    uint32_t first_part : 24, child_count : 8; /* its row has GM_NODE_PARTS parts */
    uint16_t bytes, tokens;                    /* the fewest that end a text */
} gm_lexicon_node;

/* Pointers into a table, or into the compiler's arrays. */
typedef struct gm_automaton {
    const gm_state *states;
    const gm_edge *edges;
    const gm_action *actions;
    const gm_site *sites;
    const gm_target *returns;
    const gm_plan *plans;
    const gm_charge *charges;
    const gm_token_edge *token_edges;
    uint32_t token_edge_count, start, max_depth;
    uint32_t lexicon_count;
    const gm_lexicon_node *lexicon;
} gm_automaton;

#endif
