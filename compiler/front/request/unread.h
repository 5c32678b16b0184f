/* The account of what a request's readers understood, so that a constraint among the rest is refused. */
#ifndef GM_UNREAD_H
#define GM_UNREAD_H

#include "front/request/request.h"

typedef enum gm_reading {
    GM_READ_PART,      /* members that were not read count where they look like constraints */
    GM_READ_KEYWORDS,  /* the same, of a schema: its keywords are read */
    GM_READ_BY_MEMBER, /* it exists to constrain, so every member that was not read counts */
    GM_READ_WHOLE      /* enforced, or known to constrain nothing */
} gm_reading;

/* Returns `value`, which may be NULL. What holds it is thereby read in part. */
const gm_json *gm_mark(gm_context *context, gm_request_body *request, const gm_json *value,
                       gm_reading reading);
/* Finds a field as gm_field does, and marks it as read whole. */
const gm_json *gm_take(gm_context *context, gm_request_body *request, const gm_json *object,
                       const char *path);
/* Fails with GM_ERROR_UNSUPPORTED, or under the `lenient` option warns. */
void gm_refuse_field(gm_context *context, const gm_json *field, const char *reason);
/* Refuses each constraint that no reader has marked. */
void gm_refuse_unread(gm_context *context, const gm_request_body *request);

/* It asks for nothing: null, false, "", or a container of only those. */
bool gm_is_blank(const gm_json *value);
/* An object with a keyword that constrains, in a form that a field of the same name would hardly have. */
bool gm_looks_like_schema(const gm_json *value);

#endif
