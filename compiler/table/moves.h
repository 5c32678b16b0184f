/* What bytes do to every state of a family at once. A front is the states that some text may have led to, and
 * a move says where each of them goes next, and with what effect on the cursor. Moves name states by their
 * place in a front, and equal moves have one number, so bytes that act alike have the same. */
#ifndef GM_MOVES_H
#define GM_MOVES_H

#include "table/analysis.h"

#define GM_NO_MOVE 0xFFFFFFFFU

/* The move with no arrows, and the front with no states. */
enum { GM_MOVE_DEAD = 0, GM_FRONT_EMPTY = 0 };

typedef struct gm_arrow {
    uint32_t from, to;
    uint32_t effect; /* its number */
} gm_arrow;

typedef struct gm_passage {
    uint32_t move, front; /* the front after it */
} gm_passage;

/* The bytes are cut into runs that no state of the front tells apart. */
typedef struct gm_front {
    const uint32_t *members; /* follow sets, in order */
    uint32_t count, run_count;
    uint32_t due; /* bytes that the character still needs */
    bool blind;   /* any hashed text is still the one that the token began in, and only its length counts */
    uint8_t run_of[256];
    gm_passage *passages; /* for each run */
    uint64_t *reach;      /* for each member, a bit for each four bytes of which it may take one */
} gm_front;

typedef struct gm_moves {
    gm_analysis *analysis;
    gm_interner effects, arrows, front_keys, pairs;
    GM_VECTOR(gm_front *) fronts;
    GM_VECTOR(uint32_t) joined; /* for each pair of moves */
    GM_VECTOR(gm_arrow) found;
    GM_VECTOR(uint32_t) targets, places;
    bool skips_bytes;   /* some move has left a byte out of the hash */
    uint32_t *place_of; /* each state's in the front being made */
} gm_moves;

/* Returns the front of the states, which come in order. Moves from a blind one say nothing of the tokens
   whose fate hangs on the hash. */
uint32_t gm_moves_start(gm_moves *moves, gm_analysis *analysis, const uint32_t *states, uint32_t count,
                        bool blind);
gm_passage gm_moves_pass(gm_moves *moves, uint32_t front, uint32_t byte);
/* One move for the two in turn, or GM_NO_MOVE where their effects don't add up to one. */
uint32_t gm_moves_join(gm_moves *moves, uint32_t first, uint32_t second);

static inline uint32_t gm_arrow_count(const gm_moves *moves, uint32_t move) {
    return moves->arrows.entries.items[move].bytes / sizeof(gm_arrow);
}

#endif
