/* Strict JSON as an immutable tree in the arena: numbers keep their exact text, strings may hold NUL,
 * and every value knows its place. */
#ifndef GM_JSON_H
#define GM_JSON_H

#include "base/json_tree.h"

/* Skips a BOM. Enforces max_input_bytes and max_input_nesting. */
const gm_json *gm_json_parse(gm_context *context, gm_text text);
typedef GM_VECTOR(const gm_json *) gm_json_list;
/* As gm_attempt: NULL where the parse fails, with the failure in context->error.
   `repeats`, which may be NULL, lists a member each time that its key comes again. */
const gm_json *gm_json_try_parse(gm_context *context, gm_text text, gm_json_list *repeats);
/* Whether a parse's syntax error says only that the text stops too soon. */
bool gm_json_ended_early(const gm_error *error);
/* NULL where `object` is NULL, is no object or lacks the key. Linear in the members. */
const gm_json *gm_json_get(const gm_json *object, const char *key);
bool gm_text_equal(gm_text a, gm_text b);
bool gm_text_is(gm_text text, const char *literal);

#endif
