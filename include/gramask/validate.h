/* Gramask: checks that need no vocabulary. Output against a schema or request, and schemas against
 * OpenAI's strict rules.
 *
 * Each call takes a bare schema or a provider's request body, as gm_compile_request does. Its status says
 * whether the check could be made; what the check found is in the report. */
#ifndef GRAMASK_VALIDATE_H
#define GRAMASK_VALIDATE_H

#include <gramask/gramask.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct gm_report gm_report;

typedef enum gm_outcome {
    GM_OUTCOME_VALUE = 0,            /* valid */
    GM_OUTCOME_REFUSAL = 1,          /* {"refusal": "<reason>"}, where options.allow_refusal is set */
    GM_OUTCOME_PARSE_ERROR = 2,      /* not JSON */
    GM_OUTCOME_SCHEMA_VIOLATION = 3, /* well-formed, but it breaks the constraint */
    GM_OUTCOME_TRUNCATED = 4         /* well-formed so far, but it ends early */
} gm_outcome;

/* No field is NULL; one that doesn't apply is empty. */
typedef struct gm_finding {
    const char *pointer;        /* JSON Pointer into what was checked */
    const char *schema_pointer; /* for output: JSON Pointer to the keyword, in the schema or request */
    const char *keyword;
    const char *message; /* what is wrong there, fit to send back to a model */
    const char *mend;    /* for a strict rule: what to change */
} gm_finding;

/* Checks `text`, in any key order or spelling, with formats asserted. The output rules of a grammar
   (whitespace, depth, key order) don't apply. A report lists the first 100 findings. */
GM_API gm_status gm_validate(const char *schema, size_t schema_length, const char *text, size_t text_length,
                             const gm_compile_options *options, gm_report **out, gm_error *error);

/* Checks the tool calls that a provider returns apart from the text, as a JSON array of objects with `name`
   and `arguments`. Each must be of a tool that the request lets the model call. A bare schema declares no
   tools, and is GM_ERROR_ARGUMENT. */
GM_API gm_status gm_validate_calls(const char *request, size_t request_length, const char *calls,
                                   size_t calls_length, const gm_compile_options *options, gm_report **out,
                                   gm_error *error);

/* Lists every breach of OpenAI's strict rules. Of a request it checks the schemas marked `strict: true`,
   or all of them where none is marked. */
GM_API gm_status gm_strict_check(const char *schema, size_t length, const gm_compile_options *options,
                                 gm_report **out, gm_error *error);
/* Rewrites the same schemas in strict form. The report's text is the whole input with them rewritten, and
   its findings are what the rewrite lost or could not mend, with pointers into that text. */
GM_API gm_status gm_strict_rewrite(const char *schema, size_t length, const gm_compile_options *options,
                                   gm_report **out, gm_error *error);

/* After a strict call: GM_OUTCOME_SCHEMA_VIOLATION where there are findings, else GM_OUTCOME_VALUE.
   A NULL report gives GM_OUTCOME_PARSE_ERROR, so that a check which failed never reads as valid. */
GM_API gm_outcome gm_report_outcome(const gm_report *report);
/* The array lives as long as the report. */
GM_API const gm_finding *gm_report_findings(const gm_report *report, size_t *count);
/* A refusal's reason or a rewritten schema, followed by a NUL; otherwise empty. */
GM_API const char *gm_report_text(const gm_report *report, size_t *length);
GM_API void gm_report_free(gm_report *report);

#ifdef __cplusplus
}
#endif
#endif
