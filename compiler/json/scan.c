/* Checks a text against RFC 8259, with surrogates paired. It reads a copy that ends in a NUL, which no
 * rule accepts, so nothing else checks for the end. */
#include "json/scan.h"

#include "base/utf8.h"
#include "json/json.h"

#include <cjson/cJSON.h>
#include <stdlib.h>
#include <string.h>

enum { WORK_PER_VALUE = 16, BYTES_PER_UNIT = 4 }; /* for this pass and the two after it */

static const char END_OF_TEXT[] = "the end of the text";

typedef struct scanner {
    gm_context *context;
    gm_text text;
    gm_json_scan result;
    size_t max_nesting;
} scanner;

static size_t offset_of(const scanner *scan, const char *at) {
    return (size_t)(at - scan->result.copy);
}

static _Noreturn void fail(const scanner *scan, const char *at, const char *cause) {
    gm_fail_at(scan->context, scan->text, offset_of(scan, at), "invalid JSON: %s", cause);
}

static _Noreturn void fail_expecting(const scanner *scan, const char *at, const char *expected) {
    gm_context *context = scan->context;
    const size_t left = scan->text.length - offset_of(scan, at);
    uint32_t code_point = 0;
    const char *found = NULL;
    if (left == 0)
        found = END_OF_TEXT;
    else if (!gm_utf8_decode(at, left, &code_point))
        found = gm_format(context, "the byte 0x%02X, which is not UTF-8", (uint8_t)*at);
    else if (code_point < ' ' || code_point > '~')
        found = gm_format(context, "U+%04X", code_point);
    else
        found = gm_format(context, "'%c'", *at);
    fail(scan, at, gm_format(context, "expected %s, found %s", expected, found));
}

static char *skip_space(char *at) {
    while (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t')
        at++;
    return at;
}

static bool is_digit(char byte) {
    return byte >= '0' && byte <= '9';
}

static char *scan_digits(const scanner *scan, char *at) {
    if (!is_digit(*at))
        fail_expecting(scan, at, "a digit");
    while (is_digit(*at))
        at++;
    return at;
}

static char *scan_number(scanner *scan, char *start) {
    char *at = start + (*start == '-');
    if (at[0] == '0' && is_digit(at[1]))
        fail(scan, at, "a number has a leading zero");
    at = scan_digits(scan, at);
    if (*at == '.')
        at = scan_digits(scan, at + 1);
    if (*at == 'e' || *at == 'E')
        at = scan_digits(scan, at + 1 + (at[1] == '+' || at[1] == '-'));

    const size_t length = (size_t)(at - start);
    GM_PUSH(scan->context, scan->result.numbers,
            (gm_text){scan->text.bytes + offset_of(scan, start), length});
    memset(start, ' ', length);
    *start = '0';
    return at;
}

/* `at` is the backslash of \uXXXX. */
static uint32_t scan_code_unit(const scanner *scan, const char *at) {
    char digits[5] = "";
    for (int i = 0; i < 4; i++) {
        digits[i] = at[2 + i];
        if (!digits[i] || !strchr("0123456789abcdefABCDEF", digits[i]))
            fail_expecting(scan, at + 2 + i, "a hexadecimal digit");
    }
    return (uint32_t)strtoul(digits, NULL, 16);
}

static char *scan_escape(scanner *scan, char *at) {
    if (at[1] && strchr("\"\\/bfnrt", at[1]))
        return at + 2;
    if (at[1] != 'u')
        fail_expecting(scan, at + 1, "one of \" \\ / b f n r t u after the backslash");
    const uint32_t unit = scan_code_unit(scan, at);
    if (unit == 0) {
        memset(at, GM_NUL_MARK, GM_NUL_MARK_LENGTH);
        scan->result.has_nul = true;
    }
    char *next = at + 6;
    if (!U_IS_SURROGATE(unit))
        return next;
    if (U_IS_LEAD(unit) && next[0] == '\\' && next[1] == 'u' && U_IS_TRAIL(scan_code_unit(scan, next)))
        return next + 6;
    if (U_IS_LEAD(unit) && offset_of(scan, next + (next[0] == '\\')) == scan->text.length)
        fail_expecting(scan, next + (next[0] == '\\'), "the second half of a surrogate pair");
    fail(scan, at, gm_format(scan->context, "\\u%04X is half of a surrogate pair", unit));
}

static char *scan_string(scanner *scan, char *at) {
    for (at++; *at != '"';) {
        const uint8_t byte = (uint8_t)*at;
        if (byte == '\\') {
            at = scan_escape(scan, at);
        } else if (byte >= ' ' && byte < 0x80) {
            at++;
        } else {
            const size_t left = scan->text.length - offset_of(scan, at);
            uint32_t code_point = 0;
            const size_t used = gm_utf8_decode(at, left, &code_point);
            if (used == 0)
                fail_expecting(scan, at, "more of the string or its closing quote");
            if (code_point < ' ')
                fail(scan, at,
                     gm_format(scan->context, "the control character U+%04X must be escaped", byte));
            at += used;
        }
    }
    return at + 1;
}

static char *scan_word(const scanner *scan, char *at, const char *word) {
    for (const char *letter = word; *letter; letter++, at++)
        if (*at != *letter)
            fail_expecting(scan, at, gm_format(scan->context, "the rest of '%s'", word));
    return at;
}

static char *scan_key(scanner *scan, char *at) {
    if (*at != '"')
        fail_expecting(scan, at, "a key in double quotes");
    at = skip_space(scan_string(scan, at));
    if (*at != ':')
        fail_expecting(scan, at, "':'");
    return skip_space(at + 1);
}

static char *scan_value(scanner *scan, char *at, size_t nesting);

static char *scan_container(scanner *scan, char *at, size_t nesting) {
    if (nesting > scan->max_nesting)
        gm_fail(scan->context, GM_ERROR_LIMIT, NULL, "too deep: the JSON nests past max_input_nesting (%zu)",
                scan->max_nesting);
    const bool is_object = *at == '{';
    const char closer = is_object ? '}' : ']';
    at = skip_space(at + 1);
    while (*at != closer) {
        at = skip_space(scan_value(scan, is_object ? scan_key(scan, at) : at, nesting));
        if (*at == closer)
            break;
        if (*at != ',')
            fail_expecting(scan, at, is_object ? "',' or '}'" : "',' or ']'");
        const char *comma = at;
        at = skip_space(at + 1);
        if (*at == closer)
            fail(scan, comma, "a trailing comma");
    }
    return at + 1;
}

static char *scan_value(scanner *scan, char *at, size_t nesting) {
    gm_spend(scan->context, WORK_PER_VALUE);
    scan->result.value_count++;
    switch (*at) {
    case '"':
        return scan_string(scan, at);
    case '{':
    case '[':
        return scan_container(scan, at, nesting + 1);
    case 't':
        return scan_word(scan, at, "true");
    case 'f':
        return scan_word(scan, at, "false");
    case 'n':
        return scan_word(scan, at, "null");
    default:
        if (*at != '-' && !is_digit(*at))
            fail_expecting(scan, at, "a value");
        return scan_number(scan, at);
    }
}

gm_json_scan gm_scan_json(gm_context *context, gm_text text) {
    gm_spend(context, text.length / BYTES_PER_UNIT);
    const size_t nesting = context->options.max_input_nesting;
    scanner scan = {.context = context,
                    .text = text,
                    .result.copy = GM_NEW(context, char, text.length + 1),
                    .max_nesting = nesting < CJSON_NESTING_LIMIT ? nesting : CJSON_NESTING_LIMIT};
    if (text.length)
        memcpy(scan.result.copy, text.bytes, text.length);
    const char *end = skip_space(scan_value(&scan, skip_space(scan.result.copy), 0));
    if (offset_of(&scan, end) != text.length)
        fail_expecting(&scan, end, "nothing after the value");
    return scan.result;
}

bool gm_json_ended_early(const gm_error *error) {
    return strstr(error->message, END_OF_TEXT) != NULL;
}
