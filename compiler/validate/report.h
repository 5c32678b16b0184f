/* A report as it grows in the arena, and the frame of every call that returns one. */
#ifndef GM_VALIDATE_REPORT_H
#define GM_VALIDATE_REPORT_H

#include "json/json.h"

#include <gramask/validate.h>

typedef struct gm_report_draft {
    gm_outcome outcome; /* a value with findings becomes a schema violation */
    GM_VECTOR(gm_finding) findings;
    gm_text text;
} gm_report_draft;

typedef void gm_reporter(gm_context *context, const void *input, gm_report_draft *draft);

gm_status gm_make_report(gm_reporter *reporter, const void *input, const gm_compile_options *options,
                         gm_report **out, gm_error *error);

/* The value's JSON Pointer; empty for NULL. */
const char *gm_pointer_of(gm_context *context, const gm_json *value);
/* For a message: as JSON, and cut short where it is long. */
const char *gm_show(gm_context *context, const gm_json *value);
const char *gm_show_text(gm_context *context, gm_text text);

#endif
