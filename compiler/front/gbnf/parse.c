/* Reads llama.cpp's GBNF. Names may also hold underscores, and a line may continue a rule with a "|". */
#include "base/utf8.h"
#include "front/gbnf/rules.h"

#include <string.h>

enum { END = -1, LONGEST_NAME_SHOWN = 100 };

typedef struct parser {
    gm_context *context;
    gm_rules grammar;
    gm_interner names;
    size_t at;
    size_t open_groups;
    size_t nesting; /* of the groups and stacked repeats in the item just read */
    uint32_t rule;
} parser;

#define FAIL_AT(p, offset, ...) gm_fail_at((p)->context, (p)->grammar.text, offset, __VA_ARGS__)

const char *gm_rule_place(const gm_rules *grammar, uint32_t rule) {
    const gm_rule *named = &grammar->rules.items[rule];
    size_t line = 1;
    gm_spend(grammar->context, named->offset / 8);
    for (size_t i = 0; i < named->offset; i++)
        line += grammar->text.bytes[i] == '\n';
    return gm_format(grammar->context, "rule \"%s\" (line %zu)", named->name, line);
}

static int peek(const parser *p, size_t ahead) {
    return p->at + ahead < p->grammar.text.length ? (uint8_t)p->grammar.text.bytes[p->at + ahead] : END;
}

static bool is_one_of(int byte, const char *bytes) {
    return byte > 0 && strchr(bytes, byte);
}

static bool is_digit(int byte) {
    return byte >= '0' && byte <= '9';
}

static bool is_in_name(int byte) {
    return is_digit(byte) || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') || is_one_of(byte, "-_");
}

static bool ends_line(int byte) {
    return byte == END || is_one_of(byte, "\r\n");
}

static bool take(parser *p, int byte) {
    const bool found = peek(p, 0) == byte;
    p->at += found;
    return found;
}

/* Inside parentheses, a rule always runs on over lines. */
static void skip_space(parser *p, bool over_lines) {
    const char *const skipped = over_lines || p->open_groups ? " \t#\r\n" : " \t#";
    while (is_one_of(peek(p, 0), skipped)) {
        const bool comment = peek(p, 0) == '#';
        do
            p->at++;
        while (comment && !ends_line(peek(p, 0)));
    }
}

static _Noreturn void fail_expecting(const parser *p, const char *expected) {
    const gm_text text = p->grammar.text;
    if (ends_line(peek(p, 0)))
        FAIL_AT(p, p->at, "expected %s before the end of the line", expected);
    uint32_t code = 0;
    gm_utf8_decode(text.bytes + p->at, text.length - p->at, &code);
    if (code > ' ' && code < 0x7F)
        FAIL_AT(p, p->at, "expected %s, not '%c'", expected, (char)code);
    FAIL_AT(p, p->at, "expected %s, not U+%04X", expected, code);
}

static gm_item *new_item(const parser *p, gm_item_kind kind) {
    gm_item *item = GM_NEW(p->context, gm_item, 1);
    gm_spend(p->context, 8);
    item->kind = kind;
    return item;
}

static uint32_t read_name(parser *p) {
    const size_t start = p->at;
    while (is_in_name(peek(p, 0)))
        p->at++;
    if (p->at == start)
        fail_expecting(p, "the name of a rule");
    const char *name = p->grammar.text.bytes + start;
    bool added = false;
    const uint32_t rule = gm_intern(p->context, &p->names, name, p->at - start, &added);
    const int shown = p->at - start < LONGEST_NAME_SHOWN ? (int)(p->at - start) : LONGEST_NAME_SHOWN;
    if (added)
        GM_PUSH(p->context, p->grammar.rules,
                (gm_rule){.name = gm_format(p->context, "%.*s", shown, name), .offset = start});
    return rule;
}

static uint32_t read_escape(parser *p) {
    const size_t start = p->at - 1;
    const int letter = peek(p, 0);
    p->at++;
    if (is_one_of(letter, "\\\"[]-"))
        return (uint32_t)letter;
    if (is_one_of(letter, "nrt"))
        return letter == 'n' ? '\n' : letter == 'r' ? '\r' : '\t';
    if (!is_one_of(letter, "xuU"))
        FAIL_AT(p, start, "unknown escape; GBNF has \\n \\r \\t \\\\ \\\" \\[ \\] \\- \\x \\u and \\U");
    const int digits = letter == 'x' ? 2 : letter == 'u' ? 4 : 8;
    uint32_t code = 0;
    for (int i = 0; i < digits; i++, p->at++) {
        const int digit = peek(p, 0);
        if (!is_one_of(digit, "0123456789abcdefABCDEF"))
            FAIL_AT(p, start, "\\%c needs %d hexadecimal digits", letter, digits);
        code = code << 4 | (uint32_t)(is_digit(digit) ? digit - '0' : (digit | 0x20) - 'a' + 10);
    }
    if (code > GM_LAST_CODE_POINT)
        FAIL_AT(p, start, "the escape is past U+10FFFF, the last character");
    return code;
}

/* One character of the literal or class that opens at `start`. */
static uint32_t read_character(parser *p, size_t start) {
    const gm_text text = p->grammar.text;
    gm_spend(p->context, 2);
    if (peek(p, 0) == END)
        FAIL_AT(p, start, "this %c is never closed", text.bytes[start]);
    if (take(p, '\\'))
        return read_escape(p);
    p->at += peek(p, 0) == '\r' && peek(p, 1) == '\n';
    uint32_t code = 0;
    p->at += gm_utf8_decode(text.bytes + p->at, text.length - p->at, &code);
    return code;
}

static gm_item *read_literal(parser *p, size_t start) {
    gm_item *literal = new_item(p, GM_ITEM_LITERAL);
    while (!take(p, '"')) {
        const size_t at = p->at;
        const uint32_t code = read_character(p, start);
        if (code >= GM_FIRST_SURROGATE && code <= GM_LAST_SURROGATE)
            FAIL_AT(p, at, "a surrogate is not a character; write the whole code point, as in \\U0001F600");
        GM_PUSH(p->context, literal->characters, code);
    }
    return literal;
}

static gm_item *read_class(parser *p, size_t start) {
    gm_item *class = new_item(p, GM_ITEM_CLASS);
    const bool negated = take(p, '^');
    if (peek(p, 0) == ']')
        FAIL_AT(p, start, "the class is empty; write \\] for a bracket");
    bool backwards = false;
    while (!take(p, ']')) {
        const uint32_t low = read_character(p, start);
        const uint32_t high = peek(p, 1) != ']' && take(p, '-') ? read_character(p, start) : low;
        backwards |= low > high;
        if (low <= high)
            gm_charset_add(p->context, &class->class, low, high);
    }
    /* Grammars that work in llama.cpp have classes such as [a-z_- ]. */
    if (backwards && class->class.count == 0)
        FAIL_AT(p, start, "the range runs backwards; write \\- for a hyphen");
    if (backwards)
        gm_warn(p->context, GM_WARNING_IGNORED, NULL,
                "%s has a range that runs backwards and so holds nothing; write \\- for a hyphen",
                gm_rule_place(&p->grammar, p->rule));
    (negated ? gm_charset_negate : gm_charset_tidy)(p->context, &class->class);
    return class;
}

static void check_nesting(const parser *p, size_t nesting) {
    if (nesting > p->context->options.max_input_nesting)
        gm_fail(p->context, GM_ERROR_LIMIT, NULL, "too deep: %s nests more than max_input_nesting (%zu)",
                gm_rule_place(&p->grammar, p->rule), p->context->options.max_input_nesting);
}

static gm_item *read_choice(parser *p);

static gm_item *read_group(parser *p, size_t start) {
    check_nesting(p, ++p->open_groups);
    gm_item *group = read_choice(p);
    if (peek(p, 0) == END || (peek(p, 0) == ':' && peek(p, 1) == ':'))
        FAIL_AT(p, start, "this ( is never closed");
    if (!take(p, ')'))
        fail_expecting(p, "an item or ')'");
    p->open_groups--;
    check_nesting(p, ++p->nesting);
    return group;
}

/* NULL where no item starts. */
static gm_item *read_atom(parser *p) {
    const size_t start = p->at;
    p->nesting = 0;
    if (take(p, '"'))
        return read_literal(p, start);
    if (take(p, '['))
        return read_class(p, start);
    if (take(p, '('))
        return read_group(p, start);
    if (peek(p, peek(p, 0) == '!') == '<')
        gm_fail(p->context, GM_ERROR_UNSUPPORTED, NULL,
                "%s names a token with <...>, but grammars match text; put the text in quotes",
                gm_rule_place(&p->grammar, p->rule));
    gm_item *atom = NULL;
    if (take(p, '.')) {
        atom = new_item(p, GM_ITEM_CLASS);
        gm_charset_negate(p->context, &atom->class);
    } else if (is_in_name(peek(p, 0))) {
        atom = new_item(p, GM_ITEM_REFERENCE);
        atom->rule = read_name(p);
    }
    return atom;
}

static uint32_t read_count(parser *p) {
    const size_t most = p->context->options.max_states;
    if (!is_digit(peek(p, 0)))
        fail_expecting(p, "a count");
    uint64_t count = 0;
    for (; is_digit(peek(p, 0)); p->at++) {
        count = count * 10 + (uint64_t)(peek(p, 0) - '0');
        if (count > most || count > INT32_MAX)
            gm_fail(p->context, GM_ERROR_LIMIT, NULL, "too large: a count in %s exceeds max_states (%zu)",
                    gm_rule_place(&p->grammar, p->rule), most);
    }
    skip_space(p, false);
    return (uint32_t)count;
}

static gm_item *read_repeat(parser *p, gm_item *repeated) {
    gm_item *repeat = new_item(p, GM_ITEM_REPEAT);
    GM_PUSH(p->context, repeat->parts, repeated);
    const int sign = peek(p, 0);
    const size_t start = p->at++;
    repeat->min = sign == '+';
    repeat->max = sign == '?' ? 1 : UINT32_MAX;
    skip_space(p, false);
    if (sign != '{')
        return repeat;
    repeat->min = repeat->max = read_count(p);
    if (take(p, ',')) {
        skip_space(p, false);
        repeat->max = is_digit(peek(p, 0)) ? read_count(p) : UINT32_MAX;
    }
    if (!take(p, '}'))
        fail_expecting(p, "'}'");
    if (repeat->min > repeat->max)
        FAIL_AT(p, start, "the first count is above the second");
    skip_space(p, false);
    return repeat;
}

static gm_item *read_sequence(parser *p) {
    gm_item *sequence = new_item(p, GM_ITEM_SEQUENCE);
    size_t deepest = 0;
    for (gm_item *item = NULL; (item = read_atom(p));) {
        skip_space(p, false);
        for (bool stacked = false; is_one_of(peek(p, 0), "*+?{"); stacked = true) {
            check_nesting(p, p->nesting += stacked);
            item = read_repeat(p, item);
        }
        deepest = p->nesting > deepest ? p->nesting : deepest;
        if (item->kind != GM_ITEM_LITERAL || item->characters.count > 0)
            GM_PUSH(p->context, sequence->parts, item);
    }
    p->nesting = deepest;
    return sequence->parts.count == 1 ? sequence->parts.items[0] : sequence;
}

static bool take_bar(parser *p) {
    const size_t before = p->at;
    skip_space(p, true);
    if (take(p, '|'))
        return true;
    p->at = before;
    return false;
}

static gm_item *read_choice(parser *p) {
    gm_item *choice = new_item(p, GM_ITEM_CHOICE);
    size_t deepest = 0;
    do {
        skip_space(p, true);
        GM_PUSH(p->context, choice->parts, read_sequence(p));
        deepest = p->nesting > deepest ? p->nesting : deepest;
    } while (take_bar(p));
    p->nesting = deepest;
    return choice->parts.count == 1 ? choice->parts.items[0] : choice;
}

static void read_rule(parser *p) {
    const size_t start = p->at;
    p->rule = read_name(p);
    if (p->grammar.rules.items[p->rule].body)
        gm_warn(p->context, GM_WARNING_IGNORED, NULL, "%s is replaced by a later definition",
                gm_rule_place(&p->grammar, p->rule));
    p->grammar.rules.items[p->rule].offset = start;
    skip_space(p, false);
    if (peek(p, 0) != ':' || peek(p, 1) != ':' || peek(p, 2) != '=')
        fail_expecting(p, "'::='");
    p->at += strlen("::=");
    gm_item *body = read_choice(p);
    p->grammar.rules.items[p->rule].body = body;
    if (peek(p, 0) == ':' && peek(p, 1) == ':')
        FAIL_AT(p, p->at, "%s runs on into the next rule; write \"\" for an empty alternative",
                gm_rule_place(&p->grammar, p->rule));
    if (!ends_line(peek(p, 0)))
        fail_expecting(p, "an item or the end of the line");
}

gm_rules gm_rules_parse(gm_context *context, gm_text text) {
    parser p = {.context = context, .grammar = {.context = context, .text = text}};
    gm_spend(context, text.length / 2);
    const size_t valid = gm_utf8_valid_length(text.bytes, text.length);
    if (valid < text.length)
        FAIL_AT(&p, valid, "the grammar is not UTF-8");
    for (skip_space(&p, true); peek(&p, 0) != END; skip_space(&p, true))
        read_rule(&p);
    for (uint32_t i = 0; i < p.grammar.rules.count; i++)
        if (!p.grammar.rules.items[i].body)
            FAIL_AT(&p, p.grammar.rules.items[i].offset, "rule \"%s\" is not defined",
                    p.grammar.rules.items[i].name);
    const uint32_t root = gm_intern_find(&p.names, "root", strlen("root"));
    if (root == GM_ABSENT)
        FAIL_AT(&p, 0, "the grammar has no rule named \"root\"");
    GM_PUSH(context, p.grammar.blocks, root);
    return p.grammar;
}
