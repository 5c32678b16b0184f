/* Numbers JSON values so that equal ones, and no others, get the same number: 1.0 equals 1, and the order
 * of members doesn't count. A zeroed gm_equality is empty. */
#ifndef GM_EQUALITY_H
#define GM_EQUALITY_H

#include "base/intern.h"
#include "json/json.h"

typedef struct gm_equality {
    gm_interner contents;
    gm_interner addresses;
    GM_VECTOR(uint32_t) numbers; /* for each address */
} gm_equality;

uint32_t gm_value_number(gm_context *context, gm_equality *equality, const gm_json *value);

#endif
