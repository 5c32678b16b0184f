/* Free text, alone or with tool calls in it. Each call is a whole front end: it sets machine->start. */
#ifndef GM_TOOL_TEXT_H
#define GM_TOOL_TEXT_H

#include "schema/schema.h"

/* Any bytes, which may end anywhere. */
void gm_emit_free_text(gm_machine *machine);

/* Free text in which each options.tool_trigger must be followed by a value of one of the roots and then by
   options.tool_closer, if there is one. With `one_call` the output ends there. Fails with GM_ERROR_ARGUMENT
   where there is no trigger. */
void gm_emit_text_with_calls(gm_machine *machine, const gm_root *roots, uint32_t count, bool one_call);

#endif
