/* One pass, with no automaton: the text comes from a model, and only its syntax is in question.
 *
 * The pattern compiler can't serve here, since it takes other dialects' habits and refuses what is not
 * regular. Stray brackets and escaped punctuation pass, as they do in JavaScript without the u flag. */
#include "validate/regex_syntax.h"

#include "base/utf8.h"

#include <string.h>

/* What a member of a class stands for, if not a character. */
enum { MALFORMED = -1, MANY = -2 };

static const char DIGITS[] = "0123456789";
static const char HEX_DIGITS[] = "0123456789abcdefABCDEF";

typedef struct scanner {
    const char *at, *end; /* a NUL follows the end */
} scanner;

static bool skip(scanner *scan, const char *literal) {
    const bool found = strncmp(scan->at, literal, strlen(literal)) == 0;
    scan->at += found ? strlen(literal) : 0;
    return found;
}

static bool is_letter(char byte) {
    return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z';
}

static int64_t read_number(scanner *scan, size_t length, int base) {
    int64_t value = 0;
    for (size_t i = 0; i < length; i++, scan->at++)
        if (value < INT32_MAX)
            value = value * base + (*scan->at <= '9' ? *scan->at - '0' : (*scan->at | 0x20) - 'a' + 10);
    return value;
}

static int64_t read_hex(scanner *scan, size_t length) {
    for (size_t i = 0; i < length; i++)
        if (!scan->at[i] || !strchr(HEX_DIGITS, scan->at[i]))
            return MALFORMED;
    return length ? read_number(scan, length, 16) : MALFORMED;
}

static bool skip_name(scanner *scan, const char *closer) {
    const char *start = scan->at;
    while (is_letter(*scan->at) || (*scan->at & 0x80) || (*scan->at && strchr("0123456789_$=", *scan->at)))
        scan->at++;
    return scan->at > start && skip(scan, closer);
}

static int64_t read_character(scanner *scan) {
    uint32_t code_point = 0;
    const size_t used = gm_utf8_decode(scan->at, (size_t)(scan->end - scan->at), &code_point);
    scan->at += used;
    return used ? (int64_t)code_point : MALFORMED;
}

/* After the backslash. */
static int64_t read_escape(scanner *scan) {
    static const char CONTROLS[] = "btnvfr"; /* from U+0008 */
    if (skip(scan, "u{")) {
        const int64_t value = read_hex(scan, strspn(scan->at, HEX_DIGITS));
        return value <= 0x10FFFF && skip(scan, "}") ? value : MALFORMED;
    }
    if (skip(scan, "p{") || skip(scan, "P{"))
        return skip_name(scan, "}") ? MANY : MALFORMED;
    if (skip(scan, "k<"))
        return skip_name(scan, ">") ? MANY : MALFORMED;
    const char letter = *scan->at;
    if (!is_letter(letter))
        return letter >= '0' && letter <= '9' ? read_number(scan, 1, 10) : read_character(scan);
    scan->at++;
    if (letter == 'u' || letter == 'x')
        return read_hex(scan, letter == 'u' ? 4 : 2);
    if (letter == 'c')
        return is_letter(*scan->at) ? *scan->at++ % 32 : MALFORMED;
    if (strchr(CONTROLS, letter))
        return 8 + (strchr(CONTROLS, letter) - CONTROLS);
    return strchr("dDsSwWB", letter) ? MANY : MALFORMED;
}

static int64_t read_member(scanner *scan) {
    return skip(scan, "\\") ? read_escape(scan) : read_character(scan);
}

/* After the opening bracket. */
static bool skip_class(scanner *scan) {
    skip(scan, "^");
    while (!skip(scan, "]")) {
        const int64_t low = read_member(scan);
        if (low == MALFORMED)
            return false;
        const int64_t high = strncmp(scan->at, "-]", 2) != 0 && skip(scan, "-") ? read_member(scan) : MANY;
        if (high == MALFORMED || (high != MANY && high < low))
            return false;
    }
    return true;
}

/* Clears `*ordered` where a count's bounds are the wrong way round. */
static bool skip_quantifier(scanner *scan, bool *ordered) {
    scanner ahead = *scan;
    if (!skip(&ahead, "*") && !skip(&ahead, "+") && !skip(&ahead, "?")) {
        if (!skip(&ahead, "{") || strspn(ahead.at, DIGITS) == 0)
            return false;
        const int64_t least = read_number(&ahead, strspn(ahead.at, DIGITS), 10);
        const size_t digits = skip(&ahead, ",") ? strspn(ahead.at, DIGITS) : 0;
        const int64_t most = digits ? read_number(&ahead, digits, 10) : least;
        if (!skip(&ahead, "}"))
            return false;
        *ordered = least <= most;
    }
    skip(&ahead, "?");
    *scan = ahead;
    return true;
}

/* After "(?". */
static bool skip_group_kind(scanner *scan) {
    if (skip(scan, "=") || skip(scan, "!") || skip(scan, "<=") || skip(scan, "<!"))
        return true;
    if (skip(scan, "<"))
        return skip_name(scan, ">");
    scan->at += strspn(scan->at, "ims-");
    return skip(scan, ":");
}

bool gm_is_regex(gm_context *context, gm_text text) {
    gm_spend(context, 4 * text.length);
    scanner scan = {text.bytes, text.bytes + text.length};
    size_t depth = 0;
    bool repeatable = false;
    bool valid = true;
    while (valid && scan.at < scan.end) {
        if (skip_quantifier(&scan, &valid)) {
            valid &= repeatable;
            repeatable = false;
        } else if (skip(&scan, "(")) {
            valid = !skip(&scan, "?") || skip_group_kind(&scan);
            depth++;
            repeatable = false;
        } else if (skip(&scan, "|") || skip(&scan, "^") || skip(&scan, "$") || skip(&scan, "\\b") ||
                   skip(&scan, "\\B")) {
            repeatable = false;
        } else {
            valid = skip(&scan, ")")   ? depth-- > 0
                    : skip(&scan, "[") ? skip_class(&scan)
                                       : read_member(&scan) != MALFORMED;
            repeatable = true;
        }
    }
    return valid && depth == 0;
}
