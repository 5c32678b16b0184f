/* Where a schema keeps its subschemas, in any draft. */
#ifndef GM_SUBSCHEMAS_H
#define GM_SUBSCHEMAS_H

#include "json/json.h"

typedef enum gm_holding {
    GM_HOLDS_UNKNOWN, /* not a keyword */
    GM_HOLDS_NOTE,    /* an annotation or identifier */
    GM_HOLDS_DATA,    /* any other keyword without subschemas */
    GM_HOLDS_SCHEMAS, /* a schema, or an array of them */
    GM_HOLDS_NAMED    /* an object whose members are schemas */
} gm_holding;

gm_holding gm_keyword_holding(gm_text keyword);
/* The subschemas in one member of a schema. Malformed input can put values of any type among them. */
const gm_json *gm_subschemas(const gm_json *member, uint32_t *count);

#endif
