/* Patterns, formats and combinations of their DFAs, each built once in a compile. Equal requests give the
 * same DFA, which lets equal alternatives share their states. */
#ifndef GM_LANGUAGES_H
#define GM_LANGUAGES_H

#include "schema/normal.h"

/* These return false where the keyword is to have no effect. `place` is blamed. */
bool gm_read_pattern(gm_normal *normal, gm_text pattern, const gm_json *place, gm_strings *out);
/* The same for a pattern that may be narrowed, or widened where the mode asks for a superset. */
bool gm_read_pattern_as(gm_normal *normal, gm_text pattern, const gm_json *place, gm_mode mode,
                        gm_strings *out);
bool gm_read_format(gm_normal *normal, const gm_json *schema, const gm_json *name, gm_mode mode,
                    gm_strings *out);

/* NULL stands for all texts. */
const gm_dfa *gm_both(gm_normal *normal, const gm_dfa *a, const gm_dfa *b);
const gm_dfa *gm_neither(gm_normal *normal, const gm_dfa *a, const gm_dfa *b);
/* The strings with their lengths unrolled into states. Never NULL. */
const gm_dfa *gm_unrolled(gm_normal *normal, const gm_strings *strings);

/* Refuses the keyword, or under `lenient` lists it as skipped. */
void gm_unenforceable(gm_context *context, const gm_json *keyword, const char *reason);
/* Runs the task; under `lenient`, a refusal skips the keyword and returns false. */
bool gm_enforce(gm_context *context, const gm_json *keyword, gm_task *task, void *argument);

/* The DFA itself, with a warning where it lacks texts that its fixed tail has. It may be NULL. */
const gm_dfa *gm_without_tail(gm_normal *normal, const gm_dfa *dfa);

#endif
