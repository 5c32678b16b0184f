/* What the rest of a text must do for a pattern to match, and how reading a symbol changes that.
 *
 * A goal is met if any of its threads is. A thread is a place in the pattern with conditions, all of which
 * must hold; a condition is the goal of a lookaround that the thread passed and that is still undecided, or
 * its negation. Goals and conditions are interned, and nest only as deep as lookarounds do, so there are
 * finitely many. Without lookarounds this is the usual subset construction. */
#ifndef GM_GOALS_H
#define GM_GOALS_H

#include "automata/regex/places.h"

enum { GM_GOAL_LOST, GM_GOAL_MET };

typedef struct gm_goals gm_goals;

/* The engine's `roots`, which make up a DFA state, are the goal of each lookbehind's search, in order, and
   last the goal of the pattern itself. Returns those at the start of the text. */
gm_goals *gm_goals_create(gm_syntax *syntax, gm_alphabet *alphabet, gm_numbering *roots);
/* Unless `most_counts` is 0, the pattern's own goal keeps only that many counts of long repeats, those that
   are furthest on. Returns whether it dropped any, and so may now refuse a text that matches. */
bool gm_goals_step(gm_goals *goals, const uint32_t *roots, uint32_t symbol, uint32_t most_counts,
                   uint32_t *next_roots);
bool gm_goal_is_met_at_end(const gm_goals *goals, uint32_t goal);
/* Lists, once each, the sets that the next step from `roots` will test. On a symbol in none, it is lost. */
void gm_goals_list_sets(gm_goals *goals, const uint32_t *roots, gm_numbering *sets);

#endif
