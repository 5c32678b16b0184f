/* OpenAI's rules for a schema marked `strict: true`. */
#ifndef GM_STRICT_H
#define GM_STRICT_H

#include "front/request/request.h"
#include "validate/report.h"

/* How to do without a schema's member that the rules forbid; NULL for any other. */
const char *gm_strict_ban(const gm_json *member);
/* Rewrites the schema in place, and adds a finding for each constraint that is lost on the way. */
void gm_make_strict(gm_context *context, const gm_json *schema, gm_report_draft *draft);
/* Fails with GM_ERROR_STRICT where a schema that the request marks breaks the rules of structure. */
void gm_require_strict(gm_context *context, const gm_request_body *request);

#endif
