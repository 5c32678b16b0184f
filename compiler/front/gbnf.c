/* Reads llama.cpp's GBNF. Names may also hold underscores, and a line may continue a rule with a "|". */
#include "base/file.h"
#include "base/utf8.h"
#include "front/front.h"
#include "json/writer.h"

#include <string.h>

enum { END = -1, LONGEST_NAME_SHOWN = 100 };

typedef struct parser {
    gm_context *context;
    gm_ir *ir;
    gm_text text;
    const gm_json *field;
    uint32_t first_rule;
    gm_interner names; /* entry i is rule first_rule + i */
    size_t at;
    size_t open_groups;
    size_t nesting; /* of the groups and stacked repeats in the item just read */
    uint32_t rule;
    const gm_expression *root;
} parser;

#define FAIL_AT(p, offset, ...) gm_fail_at((p)->context, (p)->text, offset, __VA_ARGS__)

static gm_named_rule *current_rule(const parser *p) {
    return &p->ir->rules.items[p->rule];
}

static const char *rule_place(const parser *p) {
    return gm_rule_place(p->context, current_rule(p));
}

static int peek(const parser *p, size_t ahead) {
    return p->at + ahead < p->text.length ? (uint8_t)p->text.bytes[p->at + ahead] : END;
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
    const gm_text text = p->text;
    if (ends_line(peek(p, 0)))
        FAIL_AT(p, p->at, "expected %s before the end of the line", expected);
    uint32_t code = 0;
    gm_utf8_decode(text.bytes + p->at, text.length - p->at, &code);
    if (code > ' ' && code < 0x7F)
        FAIL_AT(p, p->at, "expected %s, not '%c'", expected, (char)code);
    FAIL_AT(p, p->at, "expected %s, not U+%04X", expected, code);
}

static uint32_t read_name(parser *p) {
    const size_t start = p->at;
    while (is_in_name(peek(p, 0)))
        p->at++;
    if (p->at == start)
        fail_expecting(p, "the name of a rule");
    const char *name = p->text.bytes + start;
    bool added = false;
    const uint32_t rule = gm_intern(p->context, &p->names, name, p->at - start, &added);
    const int shown = p->at - start < LONGEST_NAME_SHOWN ? (int)(p->at - start) : LONGEST_NAME_SHOWN;
    if (added)
        gm_ir_add_rule(p->ir, gm_format(p->context, "%.*s", shown, name),
                       (gm_location){p->field, p->text, start});
    return p->first_rule + rule;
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
    const gm_text text = p->text;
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

static const gm_expression *read_literal(parser *p, size_t start) {
    gm_writer literal = {0};
    while (!take(p, '"')) {
        const size_t at = p->at;
        const uint32_t code = read_character(p, start);
        if (code >= GM_FIRST_SURROGATE && code <= GM_LAST_SURROGATE)
            FAIL_AT(p, at, "a surrogate is not a character; write the whole code point, as in \\U0001F600");
        char bytes[4];
        gm_write(p->context, &literal, bytes, gm_utf8_encode(code, bytes));
    }
    return gm_ir_literal(p->ir, gm_written(p->context, &literal));
}

static const gm_expression *read_class(parser *p, size_t start) {
    gm_charset class = {0};
    const bool negated = take(p, '^');
    if (peek(p, 0) == ']')
        FAIL_AT(p, start, "the class is empty; write \\] for a bracket");
    bool backwards = false;
    while (!take(p, ']')) {
        const uint32_t low = read_character(p, start);
        const uint32_t high = peek(p, 1) != ']' && take(p, '-') ? read_character(p, start) : low;
        backwards |= low > high;
        if (low <= high)
            gm_charset_add(p->context, &class, low, high);
    }
    /* Grammars that work in llama.cpp have classes such as [a-z_- ]. */
    if (backwards && class.count == 0)
        FAIL_AT(p, start, "the range runs backwards; write \\- for a hyphen");
    if (backwards)
        gm_warn(p->context, GM_WARNING_IGNORED, NULL,
                "%s has a range that runs backwards and so holds nothing; write \\- for a hyphen",
                rule_place(p));
    (negated ? gm_charset_negate : gm_charset_tidy)(p->context, &class);
    return gm_ir_class(p->ir, class);
}

static void check_nesting(const parser *p, size_t nesting) {
    if (nesting > p->context->options.max_input_nesting)
        gm_fail(p->context, GM_ERROR_LIMIT, NULL, "too deep: %s nests more than max_input_nesting (%zu)",
                rule_place(p), p->context->options.max_input_nesting);
}

static const gm_expression *read_choice(parser *p);

static const gm_expression *read_group(parser *p, size_t start) {
    check_nesting(p, ++p->open_groups);
    const gm_expression *group = read_choice(p);
    if (peek(p, 0) == END || (peek(p, 0) == ':' && peek(p, 1) == ':'))
        FAIL_AT(p, start, "this ( is never closed");
    if (!take(p, ')'))
        fail_expecting(p, "an item or ')'");
    p->open_groups--;
    check_nesting(p, ++p->nesting);
    return group;
}

/* The digits of <[1000]>, or -1 for a name. */
static int32_t token_id(gm_text text) {
    if (text.length < strlen("<[0]>") || text.bytes[1] != '[' || text.bytes[text.length - 2] != ']')
        return -1;
    int64_t id = 0;
    for (size_t i = 2; i < text.length - 2; i++) {
        if (!is_digit(text.bytes[i]))
            return -1;
        id = id < INT32_MAX / 10 ? id * 10 + (text.bytes[i] - '0') : INT32_MAX;
    }
    return (int32_t)id;
}

/* <name> or <[ID]> is that token, and with a ! before it any other. */
static const gm_expression *read_token(parser *p) {
    const bool negated = take(p, '!');
    const size_t start = p->at;
    for (; !take(p, '>'); p->at++)
        if (ends_line(peek(p, 0)))
            FAIL_AT(p, start, "this < is never closed");
    const gm_text text = {p->text.bytes + start, p->at - start};
    const gm_vocab *vocab = p->ir->vocab;
    int32_t token = token_id(text);
    if (!vocab && token < 0 && !negated) /* where only text is judged, a token shows as its name */
        return gm_ir_literal(p->ir, text);
    if (vocab && token < 0) {
        token = gm_vocab_find_token(vocab, text.bytes, text.length);
        gm_spend(p->context, token < 0 || gm_vocab_token(vocab, token, NULL) ? gm_vocab_size(vocab) / 8 : 0);
    }
    if (vocab && (size_t)token >= gm_vocab_size(vocab))
        gm_fail(p->context, GM_ERROR_VOCABULARY, NULL, "%s names %.*s, which is no token of the vocabulary",
                rule_place(p), text.length < LONGEST_NAME_SHOWN ? (int)text.length : LONGEST_NAME_SHOWN,
                text.bytes);
    return gm_ir_tokens(p->ir, &token, 1, negated);
}

/* NULL where no item starts. */
static const gm_expression *read_atom(parser *p) {
    const size_t start = p->at;
    p->nesting = 0;
    if (take(p, '"'))
        return read_literal(p, start);
    if (take(p, '['))
        return read_class(p, start);
    if (take(p, '('))
        return read_group(p, start);
    if (peek(p, peek(p, 0) == '!') == '<')
        return read_token(p);
    if (take(p, '.')) {
        gm_charset all = {0};
        gm_charset_negate(p->context, &all);
        return gm_ir_class(p->ir, all);
    }
    return is_in_name(peek(p, 0)) ? gm_ir_rule(p->ir, read_name(p)) : NULL;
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
                    rule_place(p), most);
    }
    skip_space(p, false);
    return (uint32_t)count;
}

static const gm_expression *read_repeat(parser *p, const gm_expression *repeated) {
    const int sign = peek(p, 0);
    const size_t start = p->at++;
    uint32_t min = sign == '+';
    uint32_t max = sign == '?' ? 1 : UINT32_MAX;
    skip_space(p, false);
    if (sign != '{')
        return gm_ir_repeat(p->ir, repeated, min, max);
    min = max = read_count(p);
    if (take(p, ',')) {
        skip_space(p, false);
        max = is_digit(peek(p, 0)) ? read_count(p) : UINT32_MAX;
    }
    if (!take(p, '}'))
        fail_expecting(p, "'}'");
    if (min > max)
        FAIL_AT(p, start, "the first count is above the second");
    skip_space(p, false);
    return gm_ir_repeat(p->ir, repeated, min, max);
}

static const gm_expression *read_sequence(parser *p) {
    gm_expressions parts = {0};
    size_t deepest = 0;
    for (const gm_expression *item = NULL; (item = read_atom(p));) {
        skip_space(p, false);
        for (bool stacked = false; is_one_of(peek(p, 0), "*+?{"); stacked = true) {
            check_nesting(p, p->nesting += stacked);
            item = read_repeat(p, item);
        }
        deepest = p->nesting > deepest ? p->nesting : deepest;
        if (item->kind != GM_IR_LITERAL || item->literal.length > 0)
            GM_PUSH(p->context, parts, item);
    }
    p->nesting = deepest;
    return gm_ir_sequence(p->ir, parts.items, parts.count);
}

static bool take_bar(parser *p) {
    const size_t before = p->at;
    skip_space(p, true);
    if (take(p, '|'))
        return true;
    p->at = before;
    return false;
}

static const gm_expression *read_choice(parser *p) {
    gm_expressions parts = {0};
    size_t deepest = 0;
    do {
        skip_space(p, true);
        GM_PUSH(p->context, parts, read_sequence(p));
        deepest = p->nesting > deepest ? p->nesting : deepest;
    } while (take_bar(p));
    p->nesting = deepest;
    return gm_ir_choice(p->ir, parts.items, parts.count);
}

static void read_rule(parser *p) {
    const size_t start = p->at;
    p->rule = read_name(p);
    if (current_rule(p)->body)
        gm_warn(p->context, GM_WARNING_IGNORED, NULL, "%s is replaced by a later definition", rule_place(p));
    current_rule(p)->place.offset = start;
    skip_space(p, false);
    if (peek(p, 0) != ':' || peek(p, 1) != ':' || peek(p, 2) != '=')
        fail_expecting(p, "'::='");
    p->at += strlen("::=");
    const gm_expression *body = read_choice(p);
    current_rule(p)->body = body;
    if (peek(p, 0) == ':' && peek(p, 1) == ':')
        FAIL_AT(p, p->at, "%s runs on into the next rule; write \"\" for an empty alternative",
                rule_place(p));
    if (!ends_line(peek(p, 0)))
        fail_expecting(p, "an item or the end of the line");
}

static void read_grammar(gm_context *context, void *argument) {
    parser *p = argument;
    p->text = gm_input_text(context, p->text);
    gm_spend(context, p->text.length / 2);
    const size_t valid = gm_utf8_valid_length(p->text.bytes, p->text.length);
    if (valid < p->text.length)
        FAIL_AT(p, valid, "the grammar is not UTF-8");
    for (skip_space(p, true); peek(p, 0) != END; skip_space(p, true))
        read_rule(p);
    for (p->rule = p->first_rule; p->rule < p->ir->rules.count; p->rule++)
        if (!current_rule(p)->body)
            FAIL_AT(p, current_rule(p)->place.offset, "rule \"%s\" is not defined", current_rule(p)->name);
    const uint32_t root = gm_intern_find(&p->names, "root", strlen("root"));
    if (root == GM_ABSENT)
        FAIL_AT(p, 0, "the grammar has no rule named \"root\"");
    p->root = gm_ir_rule(p->ir, p->first_rule + root);
}

const gm_expression *gm_read_gbnf(gm_ir *ir, gm_text text, const gm_json *field) {
    parser p = {
        .context = ir->context, .ir = ir, .text = text, .field = field, .first_rule = ir->rules.count};
    if (gm_attempt(ir->context, read_grammar, &p) != GM_OK)
        gm_fail_within(ir->context, field);
    return p.root;
}
