/* Changes to a parsed tree, in place, for the code that owns it: dialects and the strict rewrite.
 *
 * A value keeps its address and its JSON Pointer while its contents change. Adding or removing a member or
 * item moves its siblings, so pointers to those don't survive. A value given to these calls is consumed. */
#ifndef GM_EDIT_H
#define GM_EDIT_H

#include "json/json.h"

gm_json gm_new_string(const char *string);
/* An object of one member, or with no key an array of one item. */
gm_json gm_new_holder(gm_context *context, const char *key, gm_json value);
gm_json gm_json_copy(gm_context *context, const gm_json *value);

void gm_json_replace(const gm_json *place, gm_json value);
void gm_json_rename(const gm_json *member, const char *key);
/* Replaces a string by the JSON that it holds. A failure is returned, as by gm_attempt. */
gm_status gm_json_unquote(gm_context *context, const gm_json *string);
/* `items` lie in the arena, and in an object have distinct keys. */
void gm_json_fill(const gm_json *container, gm_json *items, uint32_t count);
/* In an object, `value` carries a key that is not yet there. Both return the value's place. */
const gm_json *gm_json_append(gm_context *context, const gm_json *container, gm_json value);
const gm_json *gm_json_set(gm_context *context, const gm_json *object, const char *key, gm_json value);
/* The member may be absent. `taken`, which may be NULL, receives it. */
bool gm_json_remove(const gm_json *object, const char *key, gm_json *taken);

bool gm_is_string(const gm_json *value, const char *string);
/* Whether a schema's `type` is, or lists, this one. */
bool gm_names_type(const gm_json *schema, const char *type);
/* It names the type `object`, or names none and declares properties. */
bool gm_describes_objects(const gm_json *schema);
/* Makes a schema accept null as well. */
void gm_allow_null(gm_context *context, const gm_json *schema);

#endif
