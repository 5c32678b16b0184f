/* Scalars and key names as byte DFAs, with the distance from each state to an end. */
#ifndef GM_LEXEME_H
#define GM_LEXEME_H

#include "automata/frontier.h"
#include "ir/json/shapes.h"

/* Sets a scalar shape's lexeme and measure. A string's DFA leaves out the quotes. */
void gm_make_lexeme(gm_shapes *shapes, gm_shape *shape, bool one_spelling);

/* Allows only these texts between quotes. Comes before any shape. */
void gm_limit_strings(gm_shapes *shapes, const gm_dfa *quoted);

/* A text DFA (NULL for all texts) as the inside of a JSON string. */
const gm_dfa *gm_spelled(gm_shapes *shapes, const gm_dfa *texts, gm_spelling spelling);
/* gm_dfa_distances, remembered. */
const uint64_t *gm_distances(gm_shapes *shapes, const gm_dfa *dfa, uint32_t label, bool characters);
/* Whether, in a byte DFA, one more byte leads from each state with this label to another. */
bool gm_is_extendable(gm_context *context, const gm_dfa *dfa, uint32_t label);

#endif
