/* Makes a schema's references independent of its layout, so that a rewrite may move its parts. */
#ifndef GM_DEFINITIONS_H
#define GM_DEFINITIONS_H

#include "json/json.h"

/* Afterwards each $ref within the schema is a pointer to one of the root's definitions, or with
   `root_stays` to the root. Other targets, outside documents among them, are copied into $defs. */
void gm_gather_definitions(gm_context *context, const gm_json *root, bool root_stays);

#endif
