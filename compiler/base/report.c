/* Errors and warnings, each with its place. */
#include "base/json_tree.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MAX_WARNINGS = 256, CAUSE_BYTES = 480 };

gm_status gm_set_error(gm_error *error, gm_status status, const char *format, ...) {
    if (!error)
        return status;
    *error = (gm_error){.status = status};
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    return status;
}

void gm_fail(gm_context *context, gm_status status, const gm_json *where, const char *format, ...) {
    char cause[CAUSE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);

    gm_error *error = &context->error;
    where = where ? where : context->where;
    char pointer[sizeof error->pointer] = "";
    if (where) {
        gm_json_pointer(where, pointer, sizeof pointer);
        gm_set_error(error, status, "%s (at %s)", cause, pointer[0] ? pointer : "the root");
    } else {
        gm_set_error(error, status, "%s", cause);
    }
    memcpy(error->pointer, pointer, sizeof pointer);
    gm_fail_again(context);
}

void gm_fail_at(gm_context *context, gm_text text, size_t offset, const char *format, ...) {
    char cause[CAUSE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);

    uint32_t line = 1;
    uint32_t column = 1;
    for (size_t i = 0; i < offset && i < text.length; i++) {
        const bool ends_line = text.bytes[i] == '\n' || text.bytes[i] == '\r';
        line += ends_line && !(i > 0 && memcmp(text.bytes + i - 1, "\r\n", 2) == 0);
        column = ends_line ? 1 : column + ((text.bytes[i] & 0xC0) != 0x80);
    }
    gm_set_error(&context->error, GM_ERROR_SYNTAX, "%s (at line %u, column %u)", cause, line, column);
    context->error.line = line;
    context->error.column = column;
    gm_fail_again(context);
}

void gm_warn(gm_context *context, gm_warning_kind kind, const gm_json *where, const char *format, ...) {
    char message[CAUSE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    char pointer[sizeof context->error.pointer] = "";
    where = where ? where : context->where;
    if (where)
        gm_json_pointer(where, pointer, sizeof pointer);
    uint32_t of_kind = 0;
    gm_spend(context, context->warnings.count);
    for (uint32_t i = 0; i < context->warnings.count; i++) {
        const gm_warning *earlier = &context->warnings.items[i];
        if (strcmp(earlier->pointer, pointer) == 0 && strcmp(earlier->message, message) == 0)
            return;
        of_kind += earlier->kind == kind;
    }
    /* Every skipped keyword is listed; the other kinds have a cap, which the last one announces. */
    if (kind != GM_WARNING_SKIPPED && of_kind > MAX_WARNINGS)
        return;
    const bool last = kind != GM_WARNING_SKIPPED && of_kind == MAX_WARNINGS;
    GM_PUSH(
        context, context->warnings,
        (gm_warning){kind, gm_format(context, "%s", pointer),
                     last ? "more warnings of this kind are left out" : gm_format(context, "%s", message)});
}

char *gm_format(gm_context *context, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = GM_NEW(context, char, (size_t)length + 1);
    va_start(arguments, format);
    (void)vsnprintf(text, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return text;
}
