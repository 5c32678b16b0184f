/* The validator: it applies a schema's keywords to a parsed value, one by one, as the specification words
 * them. It shares no logic with the normal form, so each can check the other. */
#ifndef GM_EVALUATE_H
#define GM_EVALUATE_H

#include "schema/resolver.h"
#include "validate/report.h"

enum { GM_MAX_FINDINGS = 100 };

/* Adds to the draft's findings until it has GM_MAX_FINDINGS; with no draft, only answers. */
typedef struct gm_validator gm_validator;
gm_validator *gm_validator_create(gm_context *context, const gm_json *schema);
bool gm_validator_run(gm_validator *validator, const gm_json *value, gm_report_draft *draft);

#endif
