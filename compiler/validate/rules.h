/* The validator's table of keywords: what each must hold, where it counts, and which function checks it. */
#ifndef GM_RULES_H
#define GM_RULES_H

#include "validate/check.h"

typedef enum gm_keyword_shape {
    GM_SHAPE_VALUE,
    GM_SHAPE_VALUES,
    GM_SHAPE_FLAG,
    GM_SHAPE_NUMBER,
    GM_SHAPE_BOUND, /* a number, or draft 4's flag */
    GM_SHAPE_COUNT,
    GM_SHAPE_STEP,
    GM_SHAPE_STRING,
    GM_SHAPE_REFERENCE,
    GM_SHAPE_NAMES,
    GM_SHAPE_TYPES,
    GM_SHAPE_SCHEMA,
    GM_SHAPE_SCHEMAS,
    GM_SHAPE_ITEMS, /* either of the two above */
    GM_SHAPE_NAMED,
    GM_SHAPE_DEPENDENCIES /* an object of schemas and arrays of names */
} gm_keyword_shape;

typedef struct gm_keyword_rule {
    const char *name;
    gm_keyword_check *check;
    gm_keyword_shape shape;
    unsigned types; /* of the values that it speaks of, a bit for each gm_json_type */
    gm_schema_draft first, last;
    gm_focus narrowest;
} gm_keyword_rule;

/* NULL where the draft has no such keyword. */
const gm_keyword_rule *gm_find_rule(gm_text keyword, gm_schema_draft draft);
/* A $ref that makes its siblings void, as it does up to draft 7, or NULL. */
const gm_json *gm_lone_reference(const gm_json *schema, gm_schema_draft draft);

#endif
