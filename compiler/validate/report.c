/* A finished report is one allocation: its header, its findings, then their strings. */
#include "validate/report.h"

#include "base/utf8.h"
#include "json/writer.h"

#include <stdlib.h>
#include <string.h>

enum { POINTER_BYTES = 4096, SHOWN_BYTES = 200 };

struct gm_report {
    gm_outcome outcome;
    gm_text text;
    size_t count;
    gm_finding findings[];
};

const char *gm_pointer_of(gm_context *context, const gm_json *value) {
    char pointer[POINTER_BYTES] = "";
    if (value)
        gm_json_pointer(value, pointer, sizeof pointer);
    return gm_duplicate(context, pointer, strlen(pointer) + 1, 1);
}

const char *gm_show(gm_context *context, const gm_json *value) {
    gm_json head = *value;
    if (head.text.length > SHOWN_BYTES)
        head.text.length = SHOWN_BYTES + 1;
    gm_writer writer = {0};
    gm_write_json(context, &writer, &head, 0);
    const gm_text text = gm_written(context, &writer);
    if (text.length <= SHOWN_BYTES)
        return text.bytes;
    return gm_format(context, "%.*s...", (int)gm_utf8_valid_length(text.bytes, SHOWN_BYTES), text.bytes);
}

const char *gm_show_text(gm_context *context, gm_text text) {
    return gm_show(context, &(gm_json){.type = GM_JSON_STRING, .text = text});
}

static size_t bytes_of(const char *string) {
    return (string ? strlen(string) : 0) + 1;
}

static const char *keep(char **pool, const char *string) {
    const char *kept = memcpy(*pool, string ? string : "", bytes_of(string));
    *pool += bytes_of(string);
    return kept;
}

static gm_report *finish(gm_context *context, const gm_report_draft *draft) {
    const gm_finding *findings = draft->findings.items;
    const size_t count = draft->findings.count;
    size_t bytes = sizeof(gm_report) + count * sizeof *findings + draft->text.length + 1;
    for (size_t i = 0; i < count; i++)
        bytes += bytes_of(findings[i].pointer) + bytes_of(findings[i].schema_pointer) +
                 bytes_of(findings[i].keyword) + bytes_of(findings[i].message) + bytes_of(findings[i].mend);
    gm_report *report = calloc(1, bytes);
    if (!report)
        gm_fail(context, GM_ERROR_MEMORY, NULL, "out of memory");

    report->outcome =
        draft->outcome == GM_OUTCOME_VALUE && count ? GM_OUTCOME_SCHEMA_VIOLATION : draft->outcome;
    report->count = count;
    char *pool = (char *)&report->findings[count];
    for (size_t i = 0; i < count; i++) {
        report->findings[i].pointer = keep(&pool, findings[i].pointer);
        report->findings[i].schema_pointer = keep(&pool, findings[i].schema_pointer);
        report->findings[i].keyword = keep(&pool, findings[i].keyword);
        report->findings[i].message = keep(&pool, findings[i].message);
        report->findings[i].mend = keep(&pool, findings[i].mend);
    }
    report->text = (gm_text){memcpy(pool, draft->text.bytes, draft->text.length), draft->text.length};
    return report;
}

typedef struct report_job {
    gm_reporter *reporter;
    const void *input;
    gm_report **out;
} report_job;

static void run_reporter(gm_context *context, void *argument) {
    const report_job *job = argument;
    gm_report_draft draft = {.text = {"", 0}};
    job->reporter(context, job->input, &draft);
    *job->out = finish(context, &draft);
}

gm_status gm_make_report(gm_reporter *reporter, const void *input, const gm_compile_options *options,
                         gm_report **out, gm_error *error) {
    if (!out)
        return gm_set_error(error, GM_ERROR_ARGUMENT, "out is NULL");
    *out = NULL;
    report_job job = {reporter, input, out};
    return gm_context_run(options, run_reporter, &job, error);
}

gm_outcome gm_report_outcome(const gm_report *report) {
    return report ? report->outcome : GM_OUTCOME_PARSE_ERROR;
}

const gm_finding *gm_report_findings(const gm_report *report, size_t *count) {
    if (count)
        *count = report ? report->count : 0;
    return report ? report->findings : NULL;
}

const char *gm_report_text(const gm_report *report, size_t *length) {
    if (length)
        *length = report ? report->text.length : 0;
    return report ? report->text.bytes : "";
}

void gm_report_free(gm_report *report) {
    free(report);
}
