/* The regular kinds of expression as DFAs, and a machine for one that is a whole grammar. */
#ifndef GM_REGULAR_H
#define GM_REGULAR_H

#include "automata/regex/pattern.h"
#include "ir/ir.h"

/* Whether a literal has a byte that a special token's name begins with. */
bool gm_may_hold_a_name(const gm_ir *ir, gm_text literal);

/* For a regex inside a grammar. With no least length. */
gm_language gm_regex_language(gm_context *context, const gm_location *regex);

/* Free text up to a trigger. Label 1 marks where it may end without one, if it `may_end`, and label 2 + i
   where trigger i has just ended, if it `may_trigger`. */
const gm_dfa *gm_dispatch_dfa(gm_context *context, const gm_dispatch *dispatch, bool may_end,
                              bool may_trigger);

/* Emits a regex or a choice of literals, and returns false for anything else. */
bool gm_emit_regular(gm_ir *ir, gm_machine *machine, const gm_expression *root);

#endif
