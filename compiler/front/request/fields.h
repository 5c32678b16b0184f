/* What the readers of a request's output format and of its tools share. */
#ifndef GM_FIELDS_H
#define GM_FIELDS_H

#include "front/request/request.h"

/* Follows a dotted path of names, each given in snake_case and found in that or camelCase. A field that is
   null counts as absent. `object` may be NULL. */
const gm_json *gm_field(const gm_json *object, const char *path);
/* The same, but a field of another type fails. */
const gm_json *gm_typed_field(gm_context *context, const gm_json *object, const char *path,
                              gm_json_type type);
/* Whether the field is there with this value. One that is neither true nor false fails. */
bool gm_flag_is(gm_context *context, const gm_json *object, const char *path, bool value);
/* An array's items, or any other value as a list of one; none for NULL. */
const gm_json *gm_listed(const gm_json *value, uint32_t *count);

/* Marks a schema as read, and returns it. */
const gm_json *gm_mark_schema(gm_context *context, gm_request_body *request, const gm_json *schema);
/* The same for a JSON Schema, which it also lists. */
const gm_json *gm_note_schema(gm_context *context, gm_request_body *request, const gm_json *schema,
                              bool strict);
/* A schema of the project's own, for one that a request implies. */
const gm_json *gm_implied_schema(gm_context *context, const char *text);

/* Lists the request's holders. */
void gm_find_holders(gm_context *context, gm_request_body *request);
/* A field of one holder. As in the SDKs, a member of `extra_body` replaces the body's own of that name. */
const gm_json *gm_held_field(gm_context *context, gm_request_body *request, const gm_json *holder,
                             const char *path);
/* The field, in the first holder that has it. */
const gm_json *gm_body_field(gm_context *context, gm_request_body *request, const char *path);

/* The value of a response_format, or of its json_schema, saved by itself. */
bool gm_is_bare_format(const gm_json *body);
/* A structural tag, saved by itself. */
bool gm_is_bare_tag(const gm_json *body);
/* Returns the field that gave the request its constraint, or NULL. */
const gm_json *gm_read_output_format(gm_context *context, gm_request_body *request);
/* One tool, saved by itself. */
bool gm_is_bare_tool(const gm_json *body);
/* Combines the tools with that field's constraint. False where there are no tools. */
bool gm_read_tools(gm_context *context, gm_request_body *request, const gm_json *format);

#endif
