/* Says why no document matches a schema. */
#ifndef GM_UNSATISFIABLE_H
#define GM_UNSATISFIABLE_H

#include "ir/json/shapes.h"

/* Fails unless the measured value has a completion that fits, `depth` levels down. */
void gm_require_satisfiable(gm_shapes *shapes, const gm_value *value, const gm_json *schema, uint32_t depth);

#endif
