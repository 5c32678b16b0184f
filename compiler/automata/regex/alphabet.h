/* Sorts the code points into the few symbols that a pattern's sets can tell apart, so that \p{L} costs no
 * more than a single letter until the DFA is minimal. */
#ifndef GM_ALPHABET_H
#define GM_ALPHABET_H

#include "automata/regex/syntax.h"

typedef GM_VECTOR(uint32_t) gm_numbering;

/* Splits items into groups by which of some lists hold them. Group 0 is the items that none has held. */
typedef struct gm_refinement {
    uint32_t *group_of;
    gm_numbering successors; /* for each group, where its members went when last listed */
} gm_refinement;

void gm_refinement_restart(gm_context *context, gm_refinement *refinement); /* the caller zeroes group_of */
void gm_refine(gm_context *context, gm_refinement *refinement, const gm_numbering *list);

typedef struct gm_alphabet {
    uint32_t symbol_count;
    gm_numbering *symbols; /* of each set, in order */
    gm_numbering *pieces;  /* of each symbol; piece p runs from cuts[p] to just before cuts[p + 1] */
    const uint64_t *cuts;
} gm_alphabet;

gm_alphabet gm_alphabet_of(const gm_syntax *syntax);
/* Turns a DFA over symbols into one over code points. */
const gm_dfa *gm_alphabet_expand(gm_context *context, const gm_alphabet *alphabet, const gm_dfa *dfa);

#endif
