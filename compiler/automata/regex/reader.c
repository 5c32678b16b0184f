/* Reads literals, escapes and classes. Unicode mode gives the meaning. A form that it refuses is taken from
 * Annex B or another dialect where what its writer meant is plain. */
#include "automata/regex/reader.h"

#include "base/utf8.h"

#include <string.h>

/* In place of a code point, for an escape such as \d that has already been added to the set. */
#define MANY UINT32_MAX

void gm_pattern_fail(const gm_pattern_reader *reader, gm_status status, size_t offset, const char *cause) {
    gm_context *context = reader->syntax->context;
    const char *message = gm_format(context, "%s, at offset %zu of the pattern", cause,
                                    gm_utf8_count(reader->pattern.bytes, offset));
    if (status == GM_ERROR_SYNTAX && !context->where)
        gm_fail_at(context, reader->pattern, offset, "%s", message);
    gm_fail(context, status, NULL, "%s", message);
}

static bool is_letter(int byte) {
    return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z';
}

static uint32_t digit_value(int byte) {
    if (byte >= '0' && byte <= '9')
        return (uint32_t)(byte - '0');
    return is_letter(byte) ? (uint32_t)((byte | 0x20) - 'a' + 10) : UINT32_MAX;
}

size_t gm_pattern_read_digits(gm_pattern_reader *reader, uint32_t base, size_t most, uint32_t *value) {
    size_t count = 0;
    *value = 0;
    for (; count < most && digit_value(gm_pattern_peek(reader, 0)) < base; count++, reader->offset++) {
        const uint64_t larger = (uint64_t)*value * base + digit_value(gm_pattern_peek(reader, 0));
        *value = larger < GM_ENDLESS ? (uint32_t)larger : GM_ENDLESS;
    }
    return count;
}

static uint32_t read_literal(gm_pattern_reader *reader) {
    uint32_t code = 0;
    reader->offset += gm_utf8_decode(reader->pattern.bytes + reader->offset,
                                     reader->pattern.length - reader->offset, &code);
    return code;
}

static void apply_case(gm_pattern_reader *reader, gm_charset *set) {
    if (!(reader->flags & GM_IGNORE_CASE))
        return;
    if (reader->flags & GM_ASCII)
        gm_charset_ignore_ascii_case(reader->syntax->context, set);
    else
        gm_charset_ignore_case(reader->syntax->context, set, &reader->foldings);
}

/* `ends` holds each range's low and high, and then a zero. */
static gm_charset listed(gm_context *context, const uint32_t *ends) {
    gm_charset set = {0};
    for (; *ends; ends += 2)
        gm_charset_add(context, &set, ends[0], ends[1]);
    return set;
}

static bool knows_unicode(const gm_pattern_reader *reader) {
    return (reader->flags & (GM_UNICODE | GM_ASCII)) == GM_UNICODE;
}

static gm_charset word_characters(gm_pattern_reader *reader) {
    static const uint32_t word[] = {'0', '9', 'A', 'Z', '_', '_', 'a', 'z', 0};
    gm_charset set = listed(reader->syntax->context, word);
    if (knows_unicode(reader)) {
        gm_charset_add_property(reader->syntax->context, &set, "L", NULL);
        gm_charset_add_property(reader->syntax->context, &set, "N", NULL);
    }
    apply_case(reader, &set);
    return set;
}

uint32_t gm_pattern_word_set(gm_pattern_reader *reader) {
    gm_charset set = word_characters(reader);
    return gm_syntax_set(reader->syntax, &set);
}

uint32_t gm_pattern_line_set(gm_pattern_reader *reader) {
    static const uint32_t newline[] = {'\n', '\n', 0};
    static const uint32_t terminators[] = {'\n', '\n', '\r', '\r', 0x2028, 0x2029, 0};
    gm_charset set = listed(reader->syntax->context, reader->flags & GM_UNICODE ? newline : terminators);
    gm_charset_negate(reader->syntax->context, &set);
    return gm_syntax_set(reader->syntax, &set);
}

/* After \p: {Name}, {Name=Value} or a single letter. */
static gm_charset read_property(gm_pattern_reader *reader, size_t start) {
    char name[96] = "";
    size_t length = 0;
    const bool braced = gm_pattern_skip(reader, "{");
    while (length < (braced ? sizeof name - 1 : 1) && gm_pattern_peek(reader, 0) > 0 &&
           gm_pattern_peek(reader, 0) != '}')
        name[length++] = reader->pattern.bytes[reader->offset++];
    char *value = strchr(name, '=');
    if (value)
        *value++ = '\0';
    gm_charset set = {0};
    if ((braced && !gm_pattern_skip(reader, "}")) ||
        !gm_charset_add_property(reader->syntax->context, &set, name, value))
        gm_pattern_fail(reader, GM_ERROR_SYNTAX, start, "unknown Unicode property");
    return set;
}

static void add_class_escape(gm_pattern_reader *reader, uint32_t letter, size_t start) {
    static const uint32_t digits[] = {'0', '9', 0};
    static const uint32_t ascii_spaces[] = {'\t', '\r', ' ', ' ', 0};
    static const uint32_t spaces[] = {'\t',   '\r',   ' ',    ' ',    0xA0,   0xA0,   0x1680,
                                      0x1680, 0x2000, 0x200A, 0x2028, 0x2029, 0x202F, 0x202F,
                                      0x205F, 0x205F, 0x3000, 0x3000, 0xFEFF, 0xFEFF, 0};
    gm_context *context = reader->syntax->context;
    const uint32_t lower = letter | 0x20;
    gm_charset set = {0};
    if (lower == 'p')
        set = read_property(reader, start);
    else if (lower == 'w')
        set = word_characters(reader);
    else if (knows_unicode(reader))
        gm_charset_add_property(context, &set, lower == 'd' ? "Nd" : "White_Space", NULL);
    else if (lower == 'd')
        set = listed(context, digits);
    else
        set = listed(context, reader->flags & GM_ASCII ? ascii_spaces : spaces);
    if (letter != lower)
        gm_charset_negate(context, &set);
    for (uint32_t i = 0; i < set.count; i++)
        GM_PUSH(context, reader->scratch, set.items[i]);
}

/* After \u: {hex}, four digits, or two such escapes that make a surrogate pair. */
static uint32_t read_unicode_escape(gm_pattern_reader *reader, size_t start) {
    uint32_t code = 0;
    if (gm_pattern_skip(reader, "{")) {
        if (!gm_pattern_read_digits(reader, 16, SIZE_MAX, &code) || code > GM_LAST_CODE_POINT ||
            !gm_pattern_skip(reader, "}"))
            gm_pattern_fail(reader, GM_ERROR_SYNTAX, start, "these braces need a code point in hex");
        return code;
    }
    if (gm_pattern_read_digits(reader, 16, 4, &code) != 4)
        gm_pattern_fail(reader, GM_ERROR_SYNTAX, start, "\\u needs four hex digits");
    const size_t after = reader->offset;
    uint32_t trail = 0;
    if (U16_IS_LEAD(code) && gm_pattern_skip(reader, "\\u") &&
        gm_pattern_read_digits(reader, 16, 4, &trail) == 4 && U16_IS_TRAIL(trail))
        return (uint32_t)U16_GET_SUPPLEMENTARY(code, trail);
    reader->offset = after;
    return code;
}

static uint32_t read_letter_escape(gm_pattern_reader *reader, uint32_t letter, size_t start) {
    static const char controls[] = "btnvfr"; /* from U+0008 up */
    uint32_t code = 0;
    if (strchr(controls, (int)letter))
        return '\b' + (uint32_t)(strchr(controls, (int)letter) - controls);
    if (strchr("dDsSwWpP", (int)letter)) {
        add_class_escape(reader, letter, start);
        return MANY;
    }
    if (letter == 'u' || (letter == 'x' && gm_pattern_peek(reader, 0) == '{'))
        return read_unicode_escape(reader, start);
    if (letter == 'c' && is_letter(gm_pattern_peek(reader, 0)))
        return read_literal(reader) % 32;
    if (letter == 'U' && gm_pattern_read_digits(reader, 16, 8, &code) == 8 && code <= GM_LAST_CODE_POINT)
        return code;
    if (letter == 'x' && gm_pattern_read_digits(reader, 16, 2, &code) == 2)
        return code;
    gm_pattern_fail(reader, GM_ERROR_SYNTAX, start, "unknown or incomplete escape");
}

/* A code point, or MANY. The parser has already taken \b and back-references outside classes. */
static uint32_t read_character(gm_pattern_reader *reader) {
    const size_t start = reader->offset;
    if (!gm_pattern_skip(reader, "\\"))
        return read_literal(reader);
    const int next = gm_pattern_peek(reader, 0);
    if (next < 0)
        gm_pattern_fail(reader, GM_ERROR_SYNTAX, start, "a backslash with nothing after it");
    uint32_t code = 0;
    if (gm_pattern_read_digits(reader, 8, next <= '3' ? 3 : 2, &code))
        return code;
    code = read_literal(reader);
    return is_letter(next) ? read_letter_escape(reader, code, start) : code;
}

static void add_character(gm_pattern_reader *reader, uint32_t code) {
    if (code != MANY)
        gm_charset_add(reader->syntax->context, &reader->scratch, code, code);
}

/* The [:alpha:] of [[:alpha:]_]. Unicode mode would end the class early, and then refuse the last ]. */
static bool read_posix_class(gm_pattern_reader *reader) {
    static const struct {
        const char *name, *ends;
    } classes[] = {{"[:alnum:]", "09AZaz"}, {"[:alpha:]", "AZaz"},     {"[:blank:]", "\t\t  "},
                   {"[:digit:]", "09"},     {"[:graph:]", "!~"},       {"[:lower:]", "az"},
                   {"[:print:]", " ~"},     {"[:punct:]", "!/:@[`{~"}, {"[:space:]", "\t\r  "},
                   {"[:upper:]", "AZ"},     {"[:word:]", "09AZ__az"},  {"[:xdigit:]", "09AFaf"}};
    for (size_t i = 0; i < sizeof classes / sizeof *classes; i++) {
        if (!gm_pattern_skip(reader, classes[i].name))
            continue;
        for (const char *ends = classes[i].ends; *ends; ends += 2)
            gm_charset_add(reader->syntax->context, &reader->scratch, (uint8_t)ends[0], (uint8_t)ends[1]);
        return true;
    }
    return false;
}

static void read_class_member(gm_pattern_reader *reader) {
    const size_t start = reader->offset;
    const uint32_t low = read_character(reader);
    if (gm_pattern_peek(reader, 1) == ']' || gm_pattern_peek(reader, 1) < 0 ||
        !gm_pattern_skip(reader, "-")) {
        add_character(reader, low);
        return;
    }
    const uint32_t high = read_character(reader);
    if (low == MANY || high == MANY) { /* [\w-.] has a plain hyphen */
        add_character(reader, low);
        add_character(reader, '-');
        add_character(reader, high);
    } else if (low <= high) {
        gm_charset_add(reader->syntax->context, &reader->scratch, low, high);
    } else {
        gm_pattern_fail(reader, GM_ERROR_SYNTAX, start, "a range that runs backwards");
    }
}

/* At the ] of [] or [^]. ECMA-262 ends the class there, while Python, Rust and PCRE take it as a member.
   They are meant where ECMA-262 would go on to a stray ], as in [^]]+, or to a [ in a pattern that can then
   match nothing, as in [][{}] and [^][]. */
static bool is_leading_bracket_a_member(const gm_pattern_reader *reader, bool negated) {
    if (gm_pattern_peek(reader, 1) == '[' && (!negated || gm_pattern_peek(reader, 2) == ']'))
        return true;
    for (size_t ahead = 1;; ahead++) {
        const int next = gm_pattern_peek(reader, ahead);
        if (next < 0 || next == ']' || (next == '[' && gm_pattern_peek(reader, ahead + 1) != ':'))
            return next == ']';
        if (next == '[') /* a POSIX class */
            for (ahead += 2; is_letter(gm_pattern_peek(reader, ahead));)
                ahead++;
        if (next == '[' &&
            (gm_pattern_peek(reader, ahead) != ':' || gm_pattern_peek(reader, ahead + 1) != ']'))
            return false;
        ahead += next == '\\' || next == '[';
    }
}

/* Returns whether the class is negated. */
static bool read_class(gm_pattern_reader *reader) {
    const size_t start = reader->offset++;
    const bool negated = gm_pattern_skip(reader, "^");
    if (gm_pattern_peek(reader, 0) == ']' && is_leading_bracket_a_member(reader, negated))
        read_class_member(reader);
    while (!gm_pattern_skip(reader, "]")) {
        if (gm_pattern_peek(reader, 0) < 0)
            gm_pattern_fail(reader, GM_ERROR_SYNTAX, start, "a [ that is never closed");
        if (gm_pattern_peek(reader, 0) != '[' || !read_posix_class(reader))
            read_class_member(reader);
    }
    return negated;
}

uint32_t gm_pattern_read_set(gm_pattern_reader *reader) {
    if (gm_pattern_skip(reader, "."))
        return reader->flags & GM_DOT_ALL ? gm_syntax_any_set(reader->syntax) : gm_pattern_line_set(reader);
    reader->scratch.count = 0;
    bool negated = false;
    if (gm_pattern_peek(reader, 0) == '[')
        negated = read_class(reader);
    else
        add_character(reader, read_character(reader));
    apply_case(reader, &reader->scratch);
    if (negated)
        gm_charset_negate(reader->syntax->context, &reader->scratch);
    return gm_syntax_set(reader->syntax, &reader->scratch);
}
