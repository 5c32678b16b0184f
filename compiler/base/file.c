/* Reads files into the arena, no further than the caller asks or max_input_bytes allows. */
#define _POSIX_C_SOURCE 200809L
#include "base/file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { FIRST_READ = 64 << 10, PATH_SHOWN = 400 };

struct gm_file {
    const char *path;
    FILE *stream;
    size_t size; /* 0 where it is unknown, as for a pipe */
    GM_VECTOR(char) bytes;
    gm_file_user *use;
    void *argument;
};

static void check_length(gm_context *context, size_t length) {
    if (length > context->options.max_input_bytes)
        gm_fail(context, GM_ERROR_LIMIT, NULL, "too large: the input is longer than max_input_bytes (%zu)",
                context->options.max_input_bytes);
}

static bool starts_with(gm_text text, const char *start, size_t length) {
    return text.length >= length && memcmp(text.bytes, start, length) == 0;
}

gm_text gm_input_text(gm_context *context, gm_text text) {
    check_length(context, text.length);
    if (starts_with(text, "\xEF\xBB\xBF", 3))
        return (gm_text){text.bytes + 3, text.length - 3};
    if (starts_with(text, "\xFF\xFE\0\0", 4) || starts_with(text, "\0\0\xFE\xFF", 4))
        gm_fail_at(context, text, 0, "the text is UTF-32; save it as UTF-8");
    /* Without a BOM, the first two characters of any of our formats give UTF-16 away by their NULs. */
    const char *bytes = text.bytes;
    const bool unmarked =
        text.length >= 4 && !bytes[0] != !bytes[1] && !bytes[0] == !bytes[2] && !bytes[1] == !bytes[3];
    if (unmarked || starts_with(text, "\xFF\xFE", 2) || starts_with(text, "\xFE\xFF", 2))
        gm_fail_at(context, text, 0, "the text is UTF-16; save it as UTF-8");
    return text;
}

static _Noreturn void fail_reading(gm_context *context) {
    const int cause = errno;
    char reason[128] = "";
    (void)strerror_r(cause, reason, sizeof reason);
    gm_fail(context, cause == ENOMEM ? GM_ERROR_MEMORY : GM_ERROR_IO, NULL, "%s", reason);
}

gm_text gm_file_start(gm_context *context, gm_file *file, size_t wanted) {
    const size_t expected = wanted < file->size ? wanted : file->size;
    check_length(context, expected);
    while (file->bytes.count < wanted && !feof(file->stream)) {
        const size_t known = expected > file->bytes.count ? expected : file->bytes.count;
        GM_RESERVE(context, file->bytes, known + FIRST_READ);
        file->bytes.count += (uint32_t)fread(file->bytes.items + file->bytes.count, 1,
                                             file->bytes.capacity - file->bytes.count, file->stream);
        if (ferror(file->stream))
            fail_reading(context);
        check_length(context, file->bytes.count < wanted ? file->bytes.count : wanted);
    }
    return (gm_text){file->bytes.items, file->bytes.count};
}

static void open_and_use(gm_context *context, void *argument) {
    gm_file *file = argument;
    file->stream = fopen(file->path, "rbe");
    if (!file->stream)
        fail_reading(context);
    struct stat status;
    if (fstat(fileno(file->stream), &status) == 0 && S_ISREG(status.st_mode))
        file->size = (size_t)status.st_size;
    file->use(context, file, file->argument);
}

/* Of a long path only the end is shown, which leaves room for the cause. */
static void name_file(gm_error *error, const char *path) {
    const size_t length = strlen(path);
    const gm_error cause = *error;
    gm_set_error(error, cause.status, "%s: %s", path + (length > PATH_SHOWN ? length - PATH_SHOWN : 0),
                 cause.message);
    error->line = cause.line;
    error->column = cause.column;
    memcpy(error->pointer, cause.pointer, sizeof cause.pointer);
}

void gm_use_file(gm_context *context, const char *path, gm_file_user *use, void *argument) {
    gm_file file = {.path = path, .use = use, .argument = argument};
    const gm_status status = gm_attempt(context, open_and_use, &file);
    if (file.stream)
        (void)fclose(file.stream);
    if (status != GM_OK) {
        name_file(&context->error, path);
        gm_fail_again(context);
    }
}

static void read_all(gm_context *context, gm_file *file, void *text) {
    *(gm_text *)text = gm_file_start(context, file, SIZE_MAX);
}

gm_text gm_read_file(gm_context *context, const char *path) {
    gm_text text = {0};
    gm_use_file(context, path, read_all, &text);
    return text;
}

void gm_fail_within(gm_context *context, const gm_json *string) {
    const gm_error *error = &context->error;
    if (!string || error->pointer[0] || error->status == GM_ERROR_MEMORY ||
        error->status == GM_ERROR_CANCELLED)
        gm_fail_again(context);
    gm_fail(context, error->status, string, "in this string: %s", error->message);
}
