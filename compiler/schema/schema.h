/* The JSON Schema front end, as the rest of the compiler sees it. */
#ifndef GM_SCHEMA_H
#define GM_SCHEMA_H

#include "ir/machine.h"
#include "json/json.h"

/* One allowed form of the output: the schema's values, or with `name` a tool call,
   {"name": <name>, "arguments": <the schema's values>}. Each schema is the root of its own references. */
typedef struct gm_root {
    const gm_json *schema;
    const gm_text *name;
} gm_root;

/* Adds states that read one JSON value matching any root, or a refusal where the options allow one, and
   then go to the state `after`. The result's target serves as the `otherwise` of a state at depth 0. */
gm_entry gm_emit_json(gm_machine *machine, const gm_root *roots, uint32_t count, gm_entry after);
/* A whole front end: that value and nothing else. */
void gm_emit_json_document(gm_machine *machine, const gm_root *roots, uint32_t count);

#endif
