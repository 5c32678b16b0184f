/* Member lookup that stays cheap in objects of any size. A zeroed index is empty. */
#ifndef GM_JSON_INDEX_H
#define GM_JSON_INDEX_H

#include "base/intern.h"
#include "json/json.h"

typedef struct gm_json_index {
    gm_interner objects;
    GM_VECTOR(gm_interner) keys; /* for each large object met so far, its keys in order */
} gm_json_index;

/* NULL where `object` is NULL, is no object or lacks the key. */
const gm_json *gm_json_find(gm_context *context, gm_json_index *index, const gm_json *object, gm_text key);
#endif
