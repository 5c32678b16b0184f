/* What can be said of a machine's states without knowing a position. Most is worked out on first use. */
#ifndef GM_ANALYSIS_H
#define GM_ANALYSIS_H

#include "table/savings.h"

/* Every state that the machine may be in, if tests go either way and RETURN goes to any site. It is GM_DEAD,
   one state, or GM_SEVERAL plus the number of a union of follow sets or of a place in a lexicon. */
typedef uint32_t gm_follow_set;
#define GM_SEVERAL 0x80000000U
#define GM_RETURNED GM_SEVERAL /* set 0: wherever a RETURN may lead */

/* From a state, every text of at most `length` characters in `classes` is allowed, with no action, up to the
   one `limit`. So a subtree of the token trie that holds nothing else needs no walk. */
typedef struct gm_stretch {
    gm_classes classes;
    gm_classes exits; /* any other class is refused all along the way */
    uint32_t length, limit;
    uint32_t cost, height; /* the most of any state on the way */
    uint32_t target;       /* where every such text of whole characters ends, or GM_DEAD if they differ */
    uint32_t peer;         /* GM_DEAD, or a state whose plans are those of every state where such text ends */
    uint32_t head;         /* from gm_stretch_after, where `steps` is not 0: the state after one character */
    uint8_t steps;         /* 0, or all texts of one length end in one state, which stays after so many */
    bool counts;           /* each character increments the counter; else each resets it */
    bool ends;             /* every longer text in `classes` is refused */
} gm_stretch;

/* From an open state all plain text is allowed, with no action or limit, and no control character or broken
 * UTF-8 is. */
typedef struct gm_openness {
    uint32_t cost;  /* the most of any state on the way, */
    uint8_t height; /* and likewise */
    bool known, open;
} gm_openness;

typedef struct gm_reached {
    uint32_t state, distance;
} gm_reached;

typedef struct gm_facts {
    gm_byte_set live; /* holds every byte that the state may allow */
    const gm_stretch *stretch;
    const gm_stretch *region; /* a long stretch that passes through the state, */
    uint32_t distance;        /* after this many characters */
    uint32_t queued;          /* its place in the latest search for a stretch, if it was in it */
    uint32_t cost;            /* the most that any of its plans may cost */
    gm_openness openness;
    bool known;
    bool wide; /* its own edges take many bytes, as in a string or a number */
} gm_facts;

enum { GM_STEPS_IN_PAGE = 32 };

typedef struct gm_follow_union {
    gm_byte_set live;
    bool live_known;
    uint32_t node; /* 0, or its one member reads a lexicon and stands at this node */
    const uint8_t *likes;
    gm_follow_set *next[256 / GM_STEPS_IN_PAGE]; /* for each byte, 0 or the next follow set plus one */
} gm_follow_union;

typedef struct gm_analysis {
    gm_context *context;
    const gm_machine *machine;
    const gm_vocab_index *index;
    const gm_savings *savings; /* every cost here is in tokens */
    gm_automaton automaton;
    gm_facts *facts;
    uint32_t *site_costs;       /* the most that any of each site's plans may cost */
    uint32_t *horizons;         /* for each action */
    gm_follow_set *resolutions; /* for each action, 0 or its follow set plus one */
    uint64_t *scope_sites;      /* scope << 32 | site, in order; made on first use */
    gm_interner members;        /* of each set */
    GM_VECTOR(gm_follow_union) sets;
    GM_VECTOR(gm_follow_set) stack;
    const uint8_t **likes;       /* for each state; made on first use */
    GM_VECTOR(gm_reached) queue; /* of a search for a stretch */
} gm_analysis;

void gm_analysis_start(gm_analysis *analysis, const gm_machine *machine, const gm_vocab_index *index,
                       const gm_savings *savings);

void gm_learn_facts(gm_analysis *analysis, uint32_t state);
static inline gm_facts *gm_facts_of(gm_analysis *analysis, uint32_t state) {
    if (!analysis->facts[state].known)
        gm_learn_facts(analysis, state);
    return &analysis->facts[state];
}

/* The bytes that a state settles without `otherwise`. */
gm_byte_set gm_own_bytes(const gm_analysis *analysis, uint32_t state);

/* From this value of the counter on, the target's tests can't tell values apart. */
static inline uint32_t gm_horizon(const gm_analysis *analysis, gm_target target) {
    return target & GM_ACTION ? analysis->horizons[target & ~GM_ACTION] : 0;
}

/* In follow_set.c. */
void gm_follow_set_start(gm_analysis *analysis);
gm_follow_set gm_follow_set_of(gm_analysis *analysis, gm_target target);
gm_follow_set gm_follow_set_join(gm_analysis *analysis, gm_follow_set first, gm_follow_set second);
gm_follow_set gm_follow_set_step(gm_analysis *analysis, gm_follow_set follow_set, uint32_t byte);
/* Whether the set has several states, and the byte leaves each as it is, with no counter. */
bool gm_follow_set_keeps(gm_analysis *analysis, gm_follow_set follow_set, uint32_t byte);
gm_byte_set gm_follow_set_live(gm_analysis *analysis, gm_follow_set follow_set);
/* For each byte, the least that does just the same to the cursor in every state of the set. */
const uint8_t *gm_follow_set_likes(gm_analysis *analysis, gm_follow_set follow_set);
/* Holds every byte that the state's `otherwise` may allow. */
gm_byte_set gm_chained_bytes(gm_analysis *analysis, uint32_t state);

/* In open.c. NULL where the state is not open. */
const gm_openness *gm_openness_of(gm_analysis *analysis, uint32_t state);

/* Whether finishing costs the same from both states, at any position. */
bool gm_have_like_plans(const gm_analysis *analysis, uint32_t first, uint32_t second);
static inline bool gm_are_peers(const gm_analysis *analysis, uint32_t first, uint32_t second) {
    return first != GM_DEAD && second != GM_DEAD &&
           (first == second || gm_have_like_plans(analysis, first, second));
}

/* In stretch.c. A state with none gets one of no classes. */
const gm_stretch *gm_learn_stretch(gm_analysis *analysis, uint32_t state);
static inline const gm_stretch *gm_stretch_of(gm_analysis *analysis, uint32_t state) {
    return analysis->facts[state].stretch ? analysis->facts[state].stretch
                                          : gm_learn_stretch(analysis, state);
}
/* A stretch from the state, whose first character is any that starts with `byte` and which then goes on in
   `classes`. It has no classes where there is none. */
gm_stretch gm_stretch_after(gm_analysis *analysis, uint32_t state, uint32_t byte);

#endif
