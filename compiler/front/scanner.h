/* A cursor in a grammar's text, and what the readers of all dialects take from it alike. */
#ifndef GM_SCANNER_H
#define GM_SCANNER_H

#include "ir/ir.h"

#include <string.h>

enum { GM_END_OF_TEXT = -1, GM_LONGEST_NAME_SHOWN = 100 };

typedef struct gm_scanner {
    gm_context *context;
    gm_ir *ir;
    gm_text text;
    const gm_json *field; /* the JSON value that holds the text, or NULL */
    size_t at;
} gm_scanner;

#define GM_FAIL_AT(scanner, offset, ...) gm_fail_at((scanner)->context, (scanner)->text, offset, __VA_ARGS__)

static inline int gm_peek(const gm_scanner *in, size_t ahead) {
    return in->at + ahead < in->text.length ? (uint8_t)in->text.bytes[in->at + ahead] : GM_END_OF_TEXT;
}

static inline bool gm_comes_next(const gm_scanner *in, const char *literal) {
    return strlen(literal) <= in->text.length - in->at &&
           memcmp(in->text.bytes + in->at, literal, strlen(literal)) == 0;
}

/* Steps over the literal if it comes next. */
static inline bool gm_skip(gm_scanner *in, const char *literal) {
    const bool found = gm_comes_next(in, literal);
    in->at += found ? strlen(literal) : 0;
    return found;
}

static inline bool gm_is_one_of(int byte, const char *bytes) {
    return byte > 0 && strchr(bytes, byte);
}

static inline bool gm_is_decimal(int byte) {
    return byte >= '0' && byte <= '9';
}

/* 16 or more for any other byte. */
static inline unsigned gm_hex_digit(int byte) {
    const int lower = byte | 0x20;
    return (unsigned)(gm_is_decimal(byte) ? byte - '0' : lower >= 'a' ? lower - 'a' + 10 : 16);
}

static inline bool gm_is_in_name(int byte) {
    return gm_is_decimal(byte) || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') || gm_is_one_of(byte, "-_");
}

static inline bool gm_ends_line(int byte) {
    return byte == GM_END_OF_TEXT || gm_is_one_of(byte, "\r\n");
}

static inline void gm_skip_blanks(gm_scanner *in) {
    while (gm_is_one_of(gm_peek(in, 0), " \t"))
        in->at++;
}

/* Drops a BOM, and refuses text that is too long or is not UTF-8. */
void gm_scan_start(gm_scanner *in);
/* Runs a dialect's reader. Its failure gets the scanner's field, and a limit the rule that reached it. */
void gm_scan_grammar(const gm_scanner *in, gm_task *read, void *argument);
_Noreturn void gm_fail_expecting(const gm_scanner *in, const char *expected);
/* Valid syntax that can't be enforced. With `may_skip` and the option `lenient` it only warns. */
void gm_refuse_at(const gm_scanner *in, size_t offset, bool may_skip, const char *reason);
/* A name or the like, cut short for a message. */
const char *gm_shown_name(gm_context *context, gm_text name);

/* One character as it stands. CRLF reads as LF. */
uint32_t gm_scan_character(gm_scanner *in);
/* At the letter of \x, \u or \U. */
uint32_t gm_scan_hex_escape(gm_scanner *in);
/* It saturates at INT32_MAX. */
uint32_t gm_scan_number(gm_scanner *in);
/* The count of a repeat, which max_states limits. */
uint32_t gm_scan_count(gm_scanner *in, const gm_named_rule *rule);
/* At its <: a token by its name, or a list of IDs such as <[7]>, <[1-9,12]>, <[^7]> or <[*]>. */
const gm_expression *gm_scan_token(gm_scanner *in, const gm_named_rule *rule, bool negated);
/* Fails past max_input_nesting. */
void gm_check_nesting(const gm_scanner *in, const gm_named_rule *rule, size_t nesting);

#endif
