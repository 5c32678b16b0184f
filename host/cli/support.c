/* Fatal errors, memory and input files. */
#include "support.h"

#include "print.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TEXT_BYTES = 256 << 20, MAX_MESSAGE_BYTES = 8192 };

__attribute__((format(printf, 1, 0))) static void print_notice(const char *format, va_list arguments) {
    char message[MAX_MESSAGE_BYTES];
    (void)vsnprintf(message, sizeof message, format, arguments);
    (void)fflush(stdout);
    (void)fputs("gramask: ", stderr);
    cli_print_message(stderr, message);
    (void)fputc('\n', stderr);
}

void cli_notice(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_notice(format, arguments);
    va_end(arguments);
}

void cli_fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_notice(format, arguments);
    va_end(arguments);
    /* Not exit(): a leak checker would report whatever the failed command still held. */
    _Exit(EXIT_BAD_INPUT);
}

void cli_require(gm_status status) {
    if (status != GM_OK)
        cli_fail("%s", gm_status_string(status));
}

void *cli_allocate(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        cli_fail("out of memory");
    return memory;
}

void cli_append(cli_text *text, const char *bytes, size_t length) {
    if (!text->bytes || text->length + length > text->capacity) {
        text->capacity = 2 * (text->length + length) + 1;
        char *grown = realloc(text->bytes, text->capacity);
        if (!grown)
            cli_fail("out of memory");
        text->bytes = grown;
    }
    if (length > 0)
        memcpy(text->bytes + text->length, bytes, length);
    text->length += length;
}

bool cli_is_stdin(const char *path) {
    return strcmp(path, "-") == 0;
}

const char *cli_file_name(const char *path) {
    return cli_is_stdin(path) ? "<stdin>" : path;
}

cli_text cli_read_file(const char *path, size_t limit) {
    FILE *file = cli_is_stdin(path) ? stdin : fopen(path, "rb");
    if (!file)
        cli_fail("can't read %s: %s", path, strerror(errno));
    cli_text text = {0};
    do {
        char chunk[1 << 16];
        const size_t length = fread(chunk, 1, sizeof chunk, file);
        if (ferror(file))
            cli_fail("can't read %s: %s", cli_file_name(path), strerror(errno));
        cli_append(&text, chunk, length);
        if (text.length > limit)
            cli_fail("%s is larger than the limit of %zu bytes", cli_file_name(path), limit);
    } while (!feof(file));
    if (file != stdin)
        (void)fclose(file);
    return text;
}

static bool starts_with(const cli_text *text, const char *prefix) {
    return text->length >= strlen(prefix) && memcmp(text->bytes, prefix, strlen(prefix)) == 0;
}

bool cli_contains(cli_text text, const char *part) {
    for (size_t at = 0; at + strlen(part) <= text.length; at++)
        if (memcmp(text.bytes + at, part, strlen(part)) == 0)
            return true;
    return false;
}

/* Without a byte order mark, they show in the NULs beside their first two ASCII characters. */
static bool is_utf16_or_32(const cli_text *text) {
    if (starts_with(text, "\xFF\xFE") || starts_with(text, "\xFE\xFF"))
        return true;
    const char *bytes = text->bytes;
    return text->length >= 4 && (bytes[0] || bytes[1] || bytes[3]) &&
           ((!bytes[1] && !bytes[3]) || (!bytes[0] && !bytes[2]) || memcmp(bytes, "\0\0\xFE\xFF", 4) == 0);
}

cli_text cli_read_text(const char *path) {
    static const char bom[] = "\xEF\xBB\xBF";
    cli_text text = cli_read_file(path, MAX_TEXT_BYTES);
    if (is_utf16_or_32(&text))
        cli_fail("%s is UTF-16 or UTF-32; save it as UTF-8", cli_file_name(path));
    if (starts_with(&text, bom)) {
        text.length -= strlen(bom);
        memmove(text.bytes, text.bytes + strlen(bom), text.length);
    }
    if (text.length > 0 && text.bytes[text.length - 1] == '\n') {
        text.length--;
        text.length -= text.length > 0 && text.bytes[text.length - 1] == '\r';
    }
    return text;
}

uint64_t cli_random(uint64_t *state) {
    uint64_t bits = *state += 0x9E3779B97F4A7C15U;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
    return bits ^ bits >> 31;
}
