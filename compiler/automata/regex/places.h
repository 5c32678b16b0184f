/* The places in a pattern at which a match can stand: a Thompson NFA that unrolls repeats only as far as
 * they are reached. */
#ifndef GM_PLACES_H
#define GM_PLACES_H

#include "automata/regex/alphabet.h"

/* Two places have no term. At the first the match is over and any text may follow. At the second the body
   of a lookbehind has just ended. */
enum { GM_PLACE_ACCEPT, GM_PLACE_ARRIVED };

/* About to match `term`, and then to go on at `next`. */
typedef struct gm_regex_place {
    const gm_regex_node *term;
    uint32_t next;
    uint32_t min, max; /* of a repeat: the rounds still to come */
    uint32_t loop;     /* where the innermost counted repeat around the term goes round again, or 0 */
    uint32_t first_exit, exit_count;
    bool has_slack; /* some counted repeat around it is endless or has done the rounds it must */
} gm_regex_place;

typedef struct gm_places {
    gm_context *context;
    GM_VECTOR(gm_regex_place) all;
    gm_numbering exits;
} gm_places;

gm_places gm_places_create(gm_context *context);
/* The start of a term that lies in no repeat. */
uint32_t gm_places_enter(gm_places *places, const gm_regex_node *term, uint32_t next);
/* Makes the exits of a sequence, choice or repeat: the places that it leads to without reading. */
void gm_places_open(gm_places *places, uint32_t place);
/* For two places of one term: `wide` can go on in every way that `narrow` can. */
bool gm_place_covers(const gm_places *places, uint32_t wide, uint32_t narrow);
/* 0 for a place in no repeat with a high count. Others rank by how far into the pattern they are. */
uint64_t gm_place_progress(const gm_places *places, uint32_t place);

#endif
