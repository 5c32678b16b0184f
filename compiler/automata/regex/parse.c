/* The upper half of the pattern parser: choices, groups, assertions and quantifiers, by recursive descent.
 * Captures and laziness decide which match is found and not whether there is one, so both are dropped. */
#include "automata/regex/reader.h"
#include "base/utf8.h"

#include <string.h>

enum { MAX_NESTING = 200 };

typedef struct parser {
    gm_pattern_reader reader;
    gm_syntax *syntax;
    uint32_t nesting;
    GM_VECTOR(gm_regex_node *) stack; /* the children of the lists being read */
} parser;

static gm_regex_node *parse_choice(parser *p);

static gm_regex_node *pair(parser *p, gm_regex_kind kind, gm_regex_node *first, gm_regex_node *second) {
    return gm_term_list(p->syntax, kind, (gm_regex_node *[]){first, second}, 2);
}

static uint32_t neighbour(parser *p, uint32_t set, bool behind) {
    return gm_syntax_lookaround(p->syntax, gm_term_set(p->syntax, set), behind);
}

static gm_regex_node *word_boundary(parser *p, bool negated) {
    gm_syntax *syntax = p->syntax;
    const uint32_t word = gm_pattern_word_set(&p->reader);
    const uint32_t before = neighbour(p, word, true);
    const uint32_t after = neighbour(p, word, false);
    gm_regex_node *ways[2];
    for (int starts = 0; starts < 2; starts++) {
        gm_regex_node *left = gm_term_look(syntax, before, starts);
        ways[starts] = pair(p, GM_REGEX_SEQUENCE, left, gm_term_look(syntax, after, starts == negated));
    }
    return gm_term_list(syntax, GM_REGEX_CHOICE, ways, 2);
}

static gm_regex_node *line_anchor(parser *p, gm_regex_kind kind) {
    if (!(p->reader.flags & GM_MULTILINE))
        return gm_term_anchor(p->syntax, kind);
    return gm_term_look(p->syntax, neighbour(p, gm_pattern_line_set(&p->reader), kind == GM_REGEX_START),
                        true);
}

/* Or NULL where none comes next. */
static gm_regex_node *parse_anchor(parser *p) {
    gm_pattern_reader *reader = &p->reader;
    if (gm_pattern_skip(reader, "^"))
        return line_anchor(p, GM_REGEX_START);
    if (gm_pattern_skip(reader, "$"))
        return line_anchor(p, GM_REGEX_END);
    if (gm_pattern_skip(reader, "\\A"))
        return gm_term_anchor(p->syntax, GM_REGEX_START);
    if (gm_pattern_skip(reader, "\\z") || gm_pattern_skip(reader, "\\Z"))
        return gm_term_anchor(p->syntax, GM_REGEX_END);
    if (gm_pattern_skip(reader, "\\b"))
        return word_boundary(p, false);
    return gm_pattern_skip(reader, "\\B") ? word_boundary(p, true) : NULL;
}

/* The i-s of (?i-s) or (?i-s:...). */
static void read_modifiers(gm_pattern_reader *reader) {
    static const char letters[] = "imsxau"; /* in the order of their bits */
    for (bool removing = false;; reader->offset++) {
        const int next = gm_pattern_peek(reader, 0);
        const char *letter = memchr(letters, next, sizeof letters - 1);
        if (letter && removing)
            reader->flags &= ~(1U << (letter - letters));
        else if (letter)
            reader->flags |= 1U << (letter - letters);
        else if (next == '-' && !removing)
            removing = true;
        else
            return;
    }
}

/* Takes a (?i), which holds to the end of the enclosing group. */
static bool skip_flag_setting(gm_pattern_reader *reader) {
    const size_t start = reader->offset;
    const unsigned flags = reader->flags;
    if (!gm_pattern_skip(reader, "(?"))
        return false;
    read_modifiers(reader);
    if (reader->offset > start + 2 && gm_pattern_skip(reader, ")"))
        return true;
    reader->offset = start;
    reader->flags = flags;
    return false;
}

static bool skip_comment(gm_pattern_reader *reader) {
    const size_t start = reader->offset;
    if (!gm_pattern_skip(reader, "(?#"))
        return false;
    for (; !gm_pattern_skip(reader, ")"); reader->offset++)
        if (gm_pattern_peek(reader, 0) < 0)
            gm_pattern_fail(reader, GM_ERROR_SYNTAX, start, "a comment that is never closed");
    return true;
}

/* Steps over comments, and under (?x) over white space and from # to the end of the line. */
static void skip_layout(gm_pattern_reader *reader) {
    for (bool commented = false;; reader->offset++) {
        while (!commented && skip_comment(reader))
            continue;
        const int next = gm_pattern_peek(reader, 0);
        commented = next == '#' || (commented && next != '\n');
        const bool blank = commented || next == ' ' || (next >= '\t' && next <= '\r');
        if (next < 0 || !blank || !(reader->flags & GM_VERBOSE))
            return;
    }
}

static bool is_name_byte(int byte) {
    return byte >= 0x80 || byte == '_' || byte == '$' || (byte >= '0' && byte <= '9') ||
           ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

/* Whatever follows the ( of a group that is no lookaround. */
static void read_group_prefix(gm_pattern_reader *reader, size_t start) {
    if (gm_pattern_skip(reader, "?<") || gm_pattern_skip(reader, "?P<")) {
        const size_t name = reader->offset;
        while (is_name_byte(gm_pattern_peek(reader, 0)))
            reader->offset++;
        if (reader->offset == name || !gm_pattern_skip(reader, ">"))
            gm_pattern_fail(reader, GM_ERROR_SYNTAX, name, "a malformed group name");
    } else if (gm_pattern_skip(reader, "?>")) {
        gm_pattern_fail(reader, GM_ERROR_UNSUPPORTED, start, "an atomic group is not ECMA-262");
    } else if (gm_pattern_skip(reader, "?")) {
        read_modifiers(reader);
        if (!gm_pattern_skip(reader, ":"))
            gm_pattern_fail(reader, GM_ERROR_SYNTAX, start, "an unknown kind of group or flag");
    }
}

static gm_regex_node *parse_group(parser *p) {
    static const char *const lookarounds[] = {"?=", "?!", "?<=", "?<!"};
    gm_pattern_reader *reader = &p->reader;
    const size_t start = reader->offset++;
    const unsigned flags = reader->flags;
    if (++p->nesting > MAX_NESTING)
        gm_pattern_fail(reader, GM_ERROR_LIMIT, start, "groups nest more than 200 deep");
    int kind = 0;
    while (kind < 4 && !gm_pattern_skip(reader, lookarounds[kind]))
        kind++;
    if (kind == 4)
        read_group_prefix(reader, start);
    gm_regex_node *body = parse_choice(p);
    if (!gm_pattern_skip(reader, ")"))
        gm_pattern_fail(reader, GM_ERROR_SYNTAX, start, "a ( that is never closed");
    p->nesting--;
    reader->flags = flags;
    return kind == 4 ? body
                     : gm_term_look(p->syntax, gm_syntax_lookaround(p->syntax, body, kind >= 2), kind % 2);
}

/* Takes nothing where the brace starts no count, since it is then a literal. {,5} is {0,5}. */
static bool read_counts(gm_pattern_reader *reader, uint32_t *min, uint32_t *max) {
    const size_t start = reader->offset;
    if (!gm_pattern_skip(reader, "{"))
        return false;
    const bool has_min = gm_pattern_read_digits(reader, 10, SIZE_MAX, min);
    const bool has_comma = gm_pattern_skip(reader, ",");
    const bool has_max = gm_pattern_read_digits(reader, 10, SIZE_MAX, max);
    if (!has_max)
        *max = has_comma ? GM_ENDLESS : *min;
    if ((has_min || has_max) && gm_pattern_skip(reader, "}"))
        return true;
    reader->offset = start;
    return false;
}

static bool read_quantifier(gm_pattern_reader *reader, uint32_t *min, uint32_t *max) {
    const size_t start = reader->offset;
    const int next = gm_pattern_peek(reader, 0);
    if (next == '*' || next == '+' || next == '?') {
        reader->offset++;
        *min = next == '+';
        *max = next == '?' ? 1 : GM_ENDLESS;
    } else if (!read_counts(reader, min, max)) {
        return false;
    }
    if (*min > *max)
        gm_pattern_fail(reader, GM_ERROR_SYNTAX, start, "a repeat whose least count exceeds its greatest");
    if (gm_pattern_skip(reader, "+"))
        gm_pattern_fail(reader, GM_ERROR_UNSUPPORTED, start, "a possessive repeat is not ECMA-262");
    gm_pattern_skip(reader, "?");
    return true;
}

static void refuse_back_reference(gm_pattern_reader *reader) {
    const size_t start = reader->offset;
    const int second = gm_pattern_peek(reader, 1);
    if ((gm_pattern_peek(reader, 0) == '\\' && second >= '1' && second <= '9') ||
        gm_pattern_skip(reader, "\\k<") || gm_pattern_skip(reader, "(?P="))
        gm_pattern_fail(reader, GM_ERROR_UNSUPPORTED, start, "a back-reference can't be enforced");
}

static gm_regex_node *parse_term(parser *p) {
    gm_pattern_reader *reader = &p->reader;
    const size_t start = reader->offset;
    uint32_t min = 0;
    uint32_t max = 0;
    if (read_quantifier(reader, &min, &max))
        gm_pattern_fail(reader, GM_ERROR_SYNTAX, start, "nothing to repeat");
    refuse_back_reference(reader);
    gm_regex_node *term = parse_anchor(p);
    if (term)
        return term;
    term = gm_pattern_peek(reader, 0) == '(' ? parse_group(p)
                                             : gm_term_set(p->syntax, gm_pattern_read_set(reader));
    skip_layout(reader);
    return read_quantifier(reader, &min, &max) ? gm_term_repeat(p->syntax, term, min, max) : term;
}

static gm_regex_node *pop_list(parser *p, gm_regex_kind kind, uint32_t base) {
    const uint32_t count = p->stack.count - base;
    p->stack.count = base;
    gm_regex_node *const *terms = count ? p->stack.items + base : NULL;
    return kind == GM_REGEX_CHOICE ? gm_term_choice(p->syntax, terms, count)
                                   : gm_term_list(p->syntax, kind, terms, count);
}

/* Reads ........ as .{8}, whose count may then be lifted. */
static void fold_runs(parser *p, uint32_t base) {
    gm_regex_node **terms = p->stack.items;
    uint32_t kept = base;
    for (uint32_t i = base; i < p->stack.count;) {
        uint32_t end = i + 1;
        while (end < p->stack.count && terms[i]->kind == GM_REGEX_SET && terms[end]->kind == GM_REGEX_SET &&
               terms[end]->index == terms[i]->index)
            end++;
        terms[kept++] = gm_term_repeat(p->syntax, terms[i], end - i, end - i);
        i = end;
    }
    p->stack.count = kept;
}

static gm_regex_node *parse_sequence(parser *p) {
    const uint32_t base = p->stack.count;
    for (;;) {
        skip_layout(&p->reader);
        const int next = gm_pattern_peek(&p->reader, 0);
        if (next < 0 || next == '|' || next == ')')
            break;
        if (!skip_flag_setting(&p->reader))
            GM_PUSH(p->syntax->context, p->stack, parse_term(p));
    }
    fold_runs(p, base);
    return pop_list(p, GM_REGEX_SEQUENCE, base);
}

static gm_regex_node *parse_choice(parser *p) {
    const uint32_t base = p->stack.count;
    do {
        GM_PUSH(p->syntax->context, p->stack, parse_sequence(p));
    } while (gm_pattern_skip(&p->reader, "|"));
    return pop_list(p, GM_REGEX_CHOICE, base);
}

gm_regex_node *gm_syntax_parse(gm_syntax *syntax, gm_text pattern) {
    parser p = {.reader = {.syntax = syntax, .pattern = pattern}, .syntax = syntax};
    gm_spend(syntax->context, pattern.length);
    const size_t valid = gm_utf8_valid_length(pattern.bytes, pattern.length);
    if (valid < pattern.length)
        gm_pattern_fail(&p.reader, GM_ERROR_SYNTAX, valid, "bytes that are not UTF-8");
    gm_regex_node *root = parse_choice(&p);
    if (p.reader.offset < pattern.length)
        gm_pattern_fail(&p.reader, GM_ERROR_SYNTAX, p.reader.offset, "a ) that was never opened");
    return root;
}
