/* Reads llama.cpp's GBNF and XGrammar's EBNF as one dialect. A rule runs on until the next one's head. */
#include "base/utf8.h"
#include "front/front.h"
#include "front/gbnf/gbnf.h"
#include "json/writer.h"

static const char *rule_place(const gm_gbnf *p) {
    return gm_rule_place(p->in.context, gm_gbnf_rule(p));
}

void gm_gbnf_skip_space(gm_scanner *in) {
    while (gm_is_one_of(gm_peek(in, 0), " \t#\r\n")) {
        const bool comment = gm_peek(in, 0) == '#';
        do
            in->at++;
        while (comment && !gm_ends_line(gm_peek(in, 0)));
    }
}

bool gm_gbnf_take(gm_gbnf *p, const char *literal) {
    const size_t start = p->in.at;
    gm_gbnf_skip_space(&p->in);
    const bool found = gm_skip(&p->in, literal);
    gm_gbnf_skip_space(&p->in);
    p->in.at = found ? p->in.at : start;
    return found;
}

void gm_gbnf_expect(gm_gbnf *p, const char *literal) {
    if (gm_gbnf_take(p, literal))
        return;
    gm_skip_blanks(&p->in);
    gm_fail_expecting(&p->in, gm_format(p->in.context, "'%s'", literal));
}

/* With any dots in it. */
static gm_text long_word(const gm_scanner *in) {
    gm_text word = {in->text.bytes + in->at, 0};
    while (gm_is_in_name(gm_peek(in, word.length)) || gm_peek(in, word.length) == '.')
        word.length++;
    gm_spend(in->context, word.length / 4);
    return word;
}

/* Whether a name, any options and ::= come next. */
static bool starts_rule(gm_scanner in) {
    const size_t length = long_word(&in).length, start = in.at;
    in.at += length;
    if (gm_skip(&in, "["))
        while (!gm_ends_line(gm_peek(&in, 0)) && !gm_skip(&in, "]"))
            in.at++;
    gm_spend(in.context, (in.at - start) / 4);
    gm_skip_blanks(&in);
    return length > 0 && gm_comes_next(&in, "::=");
}

/* A dot is any character, unless it is part of a name that is defined. */
gm_text gm_gbnf_read_word(gm_gbnf *p) {
    gm_text word = long_word(&p->in);
    const char *dot = memchr(word.bytes, '.', word.length);
    if (dot && gm_intern_find(&p->heads, word.bytes, word.length) == GM_ABSENT)
        word.length = (size_t)(dot - word.bytes);
    p->in.at += word.length;
    return word;
}

uint32_t gm_gbnf_read_name(gm_gbnf *p) {
    const gm_location place = {p->in.field, p->in.text, p->in.at};
    const gm_text name = gm_gbnf_read_word(p);
    if (name.length == 0)
        gm_fail_expecting(&p->in, "the name of a rule");
    bool added = false;
    const uint32_t rule = gm_intern(p->in.context, &p->names, name.bytes, name.length, &added);
    if (added)
        gm_ir_add_rule(p->in.ir, gm_shown_name(p->in.context, name), place);
    return p->first_rule + rule;
}

static uint32_t read_escape(gm_scanner *in) {
    static const char LETTERS[] = "nrtabfve0", MEANINGS[] = "\n\r\t\a\b\f\v\x1B";
    const int letter = gm_peek(in, 0);
    if (gm_is_one_of(letter, "xuU"))
        return gm_scan_hex_escape(in);
    if (!gm_is_one_of(letter, LETTERS) && !gm_is_one_of(letter, "\\\"'[]-^$.*+?(){}|/"))
        GM_FAIL_AT(in, in->at - 1,
                   "unknown escape; GBNF has \\n \\r \\t \\\\ \\\" \\[ \\] \\- \\x \\u and \\U");
    in->at++;
    return gm_is_one_of(letter, LETTERS) ? (uint8_t)MEANINGS[strchr(LETTERS, letter) - LETTERS]
                                         : (uint32_t)letter;
}

/* One character of the literal or class that opens at `start`. */
static uint32_t read_character(gm_scanner *in, size_t start) {
    if (gm_peek(in, 0) == GM_END_OF_TEXT)
        GM_FAIL_AT(in, start, "this %c is never closed", in->text.bytes[start]);
    return gm_skip(in, "\\") ? read_escape(in) : gm_scan_character(in);
}

gm_text gm_gbnf_read_string(gm_gbnf *p) {
    gm_scanner *in = &p->in;
    const size_t start = in->at;
    if (!gm_skip(in, "\""))
        gm_fail_expecting(in, "a string");
    gm_writer literal = {0};
    while (!gm_skip(in, "\"")) {
        const size_t at = in->at;
        const uint32_t code = read_character(in, start);
        if (code >= GM_FIRST_SURROGATE && code <= GM_LAST_SURROGATE)
            GM_FAIL_AT(in, at,
                       "a surrogate is not a character; write the whole code point, as in \\U0001F600");
        char bytes[4];
        gm_write(in->context, &literal, bytes, gm_utf8_encode(code, bytes));
    }
    return gm_written(in->context, &literal);
}

static const gm_expression *read_class(gm_gbnf *p, size_t start) {
    gm_scanner *in = &p->in;
    gm_charset class = {0};
    const bool negated = gm_skip(in, "^");
    bool backwards = false;
    while (!gm_skip(in, "]")) {
        const uint32_t low = read_character(in, start);
        const uint32_t high = gm_peek(in, 1) != ']' && gm_skip(in, "-") ? read_character(in, start) : low;
        backwards |= low > high;
        if (low <= high)
            gm_charset_add(in->context, &class, low, high);
    }
    /* Grammars that work in llama.cpp have classes such as [a-z_- ]. */
    if (backwards && class.count == 0)
        GM_FAIL_AT(in, start, "the range runs backwards; write \\- for a hyphen");
    if (backwards)
        gm_warn(in->context, GM_WARNING_IGNORED, NULL,
                "%s has a range that runs backwards and so holds nothing; write \\- for a hyphen",
                rule_place(p));
    (negated ? gm_charset_negate : gm_charset_tidy)(in->context, &class);
    return gm_ir_class(in->ir, class);
}

static const gm_expression *read_choice(gm_gbnf *p);

static const gm_expression *read_group(gm_gbnf *p, size_t start) {
    gm_scanner *in = &p->in;
    gm_check_nesting(in, gm_gbnf_rule(p), ++p->open_groups);
    const gm_expression *group = read_choice(p);
    if (gm_peek(in, 0) == GM_END_OF_TEXT || starts_rule(*in))
        GM_FAIL_AT(in, start, "this ( is never closed");
    if (!gm_skip(in, ")"))
        gm_fail_expecting(in, "an item or ')'");
    p->open_groups--;
    gm_check_nesting(in, gm_gbnf_rule(p), ++p->nesting);
    return group;
}

/* NULL where no item starts. */
static const gm_expression *read_atom(gm_gbnf *p) {
    gm_scanner *in = &p->in;
    const size_t start = in->at;
    p->nesting = 0;
    if (gm_peek(in, 0) == '"')
        return gm_ir_literal(in->ir, gm_gbnf_read_string(p));
    if (gm_skip(in, "["))
        return read_class(p, start);
    if (gm_comes_next(in, "(=") || starts_rule(*in))
        return NULL;
    if (gm_skip(in, "("))
        return read_group(p, start);
    if (gm_peek(in, gm_peek(in, 0) == '!') == '<')
        return gm_scan_token(in, gm_gbnf_rule(p), gm_skip(in, "!"));
    if (gm_skip(in, ".")) {
        gm_charset all = {0};
        gm_charset_negate(in->context, &all);
        return gm_ir_class(in->ir, all);
    }
    if (!gm_is_in_name(gm_peek(in, 0)))
        return NULL;
    const gm_expression *macro = gm_gbnf_read_macro(p);
    return macro ? macro : gm_ir_rule(in->ir, gm_gbnf_read_name(p));
}

static const gm_expression *read_repeat(gm_gbnf *p, const gm_expression *repeated) {
    gm_scanner *in = &p->in;
    const int sign = gm_peek(in, 0);
    const size_t start = in->at++;
    uint32_t min = sign == '+';
    uint32_t max = sign == '?' ? 1 : UINT32_MAX;
    gm_gbnf_skip_space(in);
    if (sign != '{')
        return gm_ir_repeat(in->ir, repeated, min, max);
    min = max = gm_scan_count(in, gm_gbnf_rule(p));
    if (gm_gbnf_take(p, ","))
        max = !gm_skip(in, "-1") && gm_is_decimal(gm_peek(in, 0)) ? gm_scan_count(in, gm_gbnf_rule(p))
                                                                  : UINT32_MAX;
    gm_gbnf_expect(p, "}");
    if (min > max)
        GM_FAIL_AT(in, start, "the first count is above the second");
    return gm_ir_repeat(in->ir, repeated, min, max);
}

static const gm_expression *read_sequence(gm_gbnf *p) {
    gm_scanner *in = &p->in;
    gm_expressions parts = {0};
    size_t deepest = 0;
    for (const gm_expression *item = NULL; (item = read_atom(p));) {
        gm_gbnf_skip_space(in);
        for (bool stacked = false; gm_is_one_of(gm_peek(in, 0), "*+?{"); stacked = true) {
            gm_check_nesting(in, gm_gbnf_rule(p), p->nesting += stacked);
            item = read_repeat(p, item);
        }
        deepest = p->nesting > deepest ? p->nesting : deepest;
        if (item->kind == GM_IR_SEQUENCE) /* so that a bracket in a group can pair with one outside it */
            for (uint32_t i = 0; i < item->part_count; i++)
                GM_PUSH(in->context, parts, item->parts[i]);
        else if (item->kind != GM_IR_LITERAL || item->literal.length > 0)
            GM_PUSH(in->context, parts, item);
    }
    p->nesting = deepest;
    return gm_ir_sequence(in->ir, parts.items, parts.count);
}

static const gm_expression *read_choice(gm_gbnf *p) {
    gm_expressions parts = {0};
    size_t deepest = 0;
    do {
        gm_gbnf_skip_space(&p->in);
        GM_PUSH(p->in.context, parts, read_sequence(p));
        deepest = p->nesting > deepest ? p->nesting : deepest;
    } while (gm_skip(&p->in, "|"));
    p->nesting = deepest;
    return gm_ir_choice(p->in.ir, parts.items, parts.count);
}

static bool is_first_on_line(const gm_scanner *in) {
    size_t at = in->at;
    while (at > 0 && gm_is_one_of(in->text.bytes[at - 1], " \t"))
        at--;
    return at == 0 || gm_is_one_of(in->text.bytes[at - 1], "\r\n");
}

/* After the [ of  name[lazy] ::=  Captures change no text. */
static void read_options(gm_gbnf *p) {
    gm_scanner *in = &p->in;
    gm_rule_options options = GM_NO_RULE_OPTIONS;
    options.rule = p->rule;
    do {
        gm_skip_blanks(in);
        const bool is_capture = gm_comes_next(in, "capture") || gm_comes_next(in, "stop_capture");
        const gm_text word = gm_gbnf_read_word(p);
        if (!is_capture)
            gm_scan_rule_option(in, gm_gbnf_rule(p), word, &options);
        else if (gm_gbnf_take(p, "=") && gm_peek(in, 0) == '"')
            gm_gbnf_read_string(p);
        else if (gm_is_decimal(gm_peek(in, 0)))
            gm_scan_number(in);
    } while (gm_gbnf_take(p, ","));
    gm_gbnf_expect(p, "]");
    GM_PUSH(in->context, p->bounded, options);
}

/* A rule's options go with its body. */
static void forget_definition(gm_gbnf *p) {
    gm_warn(p->in.context, GM_WARNING_IGNORED, NULL, "%s is replaced by a later definition", rule_place(p));
    gm_spend(p->in.context, p->bounded.count);
    for (uint32_t i = 0; i < p->bounded.count; i++)
        if (p->bounded.items[i].rule == p->rule)
            p->bounded.items[i] = GM_NO_RULE_OPTIONS;
}

static void read_rule(gm_gbnf *p) {
    gm_scanner *in = &p->in;
    const size_t start = in->at;
    p->rule = gm_gbnf_read_name(p);
    if (gm_gbnf_rule(p)->body)
        forget_definition(p);
    gm_gbnf_rule(p)->place.offset = start;
    in->ir->reading = *gm_gbnf_rule(p);
    if (gm_skip(in, "["))
        read_options(p);
    gm_gbnf_expect(p, "::=");
    const gm_expression *body = read_choice(p);
    gm_gbnf_rule(p)->body = body;
    /* A lookahead assertion tells XGrammar what follows the rule anyway, and doesn't change its texts. */
    if (gm_skip(in, "(="))
        read_group(p, in->at - strlen("(="));
    gm_gbnf_skip_space(in);
    if (gm_peek(in, 0) != GM_END_OF_TEXT && !starts_rule(*in))
        gm_fail_expecting(in, "an item or the end of the line");
    if (gm_peek(in, 0) != GM_END_OF_TEXT && !is_first_on_line(in))
        GM_FAIL_AT(in, in->at, "%s runs on into the next rule, which must start a line", rule_place(p));
}

static void find_heads(gm_gbnf *p) {
    gm_scanner in = p->in;
    for (gm_gbnf_skip_space(&in); gm_peek(&in, 0) != GM_END_OF_TEXT; gm_gbnf_skip_space(&in)) {
        const gm_text name = long_word(&in);
        if (starts_rule(in))
            gm_intern(in.context, &p->heads, name.bytes, name.length, NULL);
        while (!gm_ends_line(gm_peek(&in, 0)))
            in.at++;
    }
}

static void read_grammar(gm_context *context, void *argument) {
    gm_gbnf *p = argument;
    (void)context;
    gm_scan_start(&p->in);
    find_heads(p);
    for (gm_gbnf_skip_space(&p->in); gm_peek(&p->in, 0) != GM_END_OF_TEXT;)
        read_rule(p);
    for (p->rule = p->first_rule; p->rule < p->in.ir->rules.count; p->rule++)
        if (!gm_gbnf_rule(p)->body)
            GM_FAIL_AT(&p->in, gm_gbnf_rule(p)->place.offset, "rule \"%s\" is not defined",
                       gm_gbnf_rule(p)->name);
    const uint32_t root = gm_intern_find(&p->names, "root", strlen("root"));
    if (root == GM_ABSENT)
        GM_FAIL_AT(&p->in, 0, "the grammar has no rule named \"root\"");
    gm_apply_rule_options(&p->in, p->bounded);
    p->root = gm_ir_rule(p->in.ir, p->first_rule + root);
}

const gm_expression *gm_read_gbnf(gm_ir *ir, gm_text text, const gm_json *field) {
    gm_gbnf p = {.in = {ir->context, ir, text, field, 0}, .first_rule = ir->rules.count};
    gm_scan_grammar(&p.in, read_grammar, &p);
    return p.root;
}
