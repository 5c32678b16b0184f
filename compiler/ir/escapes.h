/* A grammar inside a JSON string. Until its terminals have ended, each character that needs an escape is one
 * symbol from among the surrogates, which no text has. Were it spelled sooner, \n and \t would start alike.
 */
#ifndef GM_ESCAPES_H
#define GM_ESCAPES_H

#include "automata/dfa.h"

/* For gm_ir_dfa: the same texts, as they stand in a JSON string. */
const gm_dfa *gm_mark_escapes(gm_context *context, const gm_dfa *plain);
/* Replaces those symbols by their shortest escapes, and keeps all others. */
const gm_dfa *gm_spell_escapes(gm_context *context, const gm_dfa *marked);

#endif
