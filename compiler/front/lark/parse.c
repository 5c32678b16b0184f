/* Reads Lark's definitions and directives, with llguidance's extensions, by recursive descent. What only
 * shapes a parse tree is dropped: aliases, inlining marks, priorities and captures. */
#include "front/lark/lark.h"
#include "json/json.h"

typedef struct parser {
    gm_lark *lark;
    gm_scanner *in;
    gm_named_rule rule; /* being read */
    bool is_parametric; /* that rule */
    size_t open_groups, nesting;
} parser;

static void skip_space(parser *p, bool over_lines) {
    gm_scanner *in = p->in;
    for (;;) {
        if (gm_peek(in, 0) == '#' || gm_comes_next(in, "//"))
            while (!gm_ends_line(gm_peek(in, 0)))
                in->at++;
        if (gm_is_one_of(gm_peek(in, 0), over_lines || p->open_groups ? " \t\r\n" : " \t"))
            in->at++;
        else if (!gm_skip(in, "\\\n") && !gm_skip(in, "\\\r\n"))
            return;
    }
}

static bool take(parser *p, const char *literal) {
    skip_space(p, false);
    const bool found = gm_skip(p->in, literal);
    skip_space(p, false);
    return found;
}

static void expect(parser *p, const char *literal) {
    if (!take(p, literal))
        gm_fail_expecting(p->in, gm_format(p->in->context, "'%s'", literal));
}

static bool starts_name(int byte) {
    return gm_is_in_name(byte) && byte != '-' && !gm_is_decimal(byte);
}

static gm_text read_word(parser *p) {
    const size_t start = p->in->at;
    if (!starts_name(gm_peek(p->in, 0)))
        gm_fail_expecting(p->in, "a name");
    while (gm_is_in_name(gm_peek(p->in, 0)) && !gm_comes_next(p->in, "->"))
        p->in->at++;
    return (gm_text){p->in->text.bytes + start, p->in->at - start};
}

static uint32_t number_of(parser *p, gm_text name) {
    const gm_scanner *in = p->in;
    bool added = false;
    const uint32_t number = gm_intern(in->context, &p->lark->names, name.bytes, name.length, &added);
    if (!added)
        return number;
    const char *shown = gm_shown_name(in->context, name), *first = shown + strspn(shown, "_");
    const gm_location place = {in->field, in->text, (size_t)(name.bytes - in->text.bytes)};
    GM_PUSH(in->context, p->lark->definitions,
            (gm_lark_definition){.rule = {.name = shown, .place = place},
                                 .options = GM_NO_RULE_OPTIONS,
                                 .is_terminal = *first >= 'A' && *first <= 'Z'});
    return number;
}

static gm_lark_definition *definition(const parser *p, uint32_t name) {
    return &p->lark->definitions.items[name];
}

/* ---- Expressions ---- */

static gm_lark_node *wrap(parser *p, gm_lark_kind kind, const gm_lark_node *part) {
    gm_lark_node *node = gm_lark_node_at(p->lark, kind, part->offset);
    GM_PUSH(p->in->context, node->parts, part);
    return node;
}

static const gm_lark_node *repeated(parser *p, const gm_lark_node *part, uint32_t min, uint32_t max) {
    gm_lark_node *node = wrap(p, GM_LARK_REPEAT, part);
    if (min > max)
        GM_FAIL_AT(p->in, part->offset, "the first count is above the second");
    node->min = min;
    node->max = max;
    return node;
}

static const gm_lark_node *read_choice(parser *p);

static const gm_lark_node *read_group(parser *p, const char *closer) {
    const size_t start = p->in->at++;
    p->open_groups++;
    const gm_lark_node *group = read_choice(p);
    if (gm_peek(p->in, 0) == GM_END_OF_TEXT || gm_peek(p->in, 0) == ':')
        GM_FAIL_AT(p->in, start, "this %c is never closed", p->in->text.bytes[start]);
    p->open_groups--;
    expect(p, closer);
    return group;
}

static const gm_lark_node *opaque(const parser *p, size_t offset, const gm_expression *expression) {
    gm_lark_node *node = gm_lark_node_at(p->lark, GM_LARK_OPAQUE, offset);
    node->expression = expression;
    return node;
}

static const gm_lark_node *read_reference(parser *p) {
    gm_lark_node *node = gm_lark_node_at(p->lark, GM_LARK_NAME, p->in->at);
    node->name = number_of(p, read_word(p));
    if (!gm_comes_next(p->in, "::=") && gm_skip(p->in, "::")) {
        if (!p->is_parametric && !gm_is_decimal(gm_peek(p->in, 0)))
            gm_fail_expecting(p->in, "a number, in a rule with no parameter");
        node->formula = gm_lark_read_value(p->in, &p->rule);
    }
    const size_t end = p->in->at;
    if (!take(p, "{") || gm_is_one_of(gm_peek(p->in, 0), "0123456789,")) {
        p->in->at = end;
        return node;
    }
    do
        GM_PUSH(p->in->context, node->parts, read_choice(p));
    while (take(p, ","));
    expect(p, "}");
    return node;
}

/* After %lark */
static const gm_expression *read_nested(parser *p) {
    skip_space(p, true);
    const size_t start = p->in->at;
    expect(p, "{");
    const gm_expression *grammar = gm_lark_read(p->in, p->nesting);
    if (!gm_skip(p->in, "}"))
        GM_FAIL_AT(p->in, start, "this { is never closed");
    return grammar;
}

/* NULL where no item starts. */
static const gm_lark_node *read_atom(parser *p) {
    gm_scanner *in = p->in;
    const size_t start = in->at;
    switch (gm_peek(in, 0)) {
    case '(':
        return read_group(p, ")");
    case '[':
        return repeated(p, read_group(p, "]"), 0, 1);
    case '"':
        return gm_lark_read_string(p->lark);
    case '/':
        return gm_lark_read_regex(p->lark);
    case '<':
        return opaque(p, start, gm_scan_token(in, &p->rule, false));
    default:
        break;
    }
    if (gm_skip(in, "%regex"))
        return gm_lark_read_substrings(p->lark);
    if (gm_skip(in, "%json"))
        return opaque(p, start, gm_lark_read_schema(p->lark));
    if (gm_skip(in, "%lark"))
        return opaque(p, start, read_nested(p));
    if (gm_is_one_of(gm_peek(in, 0), "%@") && !gm_comes_next(in, "%if"))
        gm_refuse_at(in, start, false,
                     "of the items that start with % or @, only %json, %lark and %regex are supported");
    return starts_name(gm_peek(in, 0)) ? read_reference(p) : NULL;
}

static const gm_lark_node *read_counts(parser *p, const gm_lark_node *item) {
    gm_scanner *in = p->in;
    const size_t start = in->at;
    if (take(p, "~") && gm_is_decimal(gm_peek(in, 0))) {
        const uint32_t min = gm_scan_count(in, &p->rule);
        return repeated(p, item, min, take(p, "..") ? gm_scan_count(in, &p->rule) : min);
    }
    in->at = start;
    if (!take(p, "{"))
        return item;
    const uint32_t min = gm_peek(in, 0) == ',' ? 0 : gm_scan_count(in, &p->rule);
    uint32_t max = min;
    if (take(p, ","))
        max = gm_peek(in, 0) == '}' ? GM_UNBOUNDED : gm_scan_count(in, &p->rule);
    expect(p, "}");
    return repeated(p, item, min, max);
}

static const gm_lark_node *read_item(parser *p) {
    const bool negated = take(p, "~");
    const gm_lark_node *item = read_atom(p);
    if (negated && !item)
        gm_fail_expecting(p->in, "a count or an item");
    if (!item)
        return NULL;
    item = negated ? wrap(p, GM_LARK_NOT, item) : item;
    if (take(p, "?"))
        return repeated(p, item, 0, 1);
    if (take(p, "*"))
        return repeated(p, item, 0, GM_UNBOUNDED);
    return take(p, "+") ? repeated(p, item, 1, GM_UNBOUNDED) : read_counts(p, item);
}

static const gm_lark_node *simplest(const gm_lark_node *list) {
    return list->parts.count == 1 ? list->parts.items[0] : list;
}

static const gm_lark_node *read_alternative(parser *p) {
    gm_lark_node *all = gm_lark_node_at(p->lark, GM_LARK_AND, p->in->at);
    do {
        gm_lark_node *sequence = gm_lark_node_at(p->lark, GM_LARK_SEQUENCE, p->in->at);
        for (const gm_lark_node *item = NULL; (item = read_item(p));)
            GM_PUSH(p->in->context, sequence->parts, item);
        GM_PUSH(p->in->context, all->parts, simplest(sequence));
    } while (take(p, "&"));
    if (take(p, "->"))
        read_word(p);
    if (!take(p, "%if"))
        return simplest(all);
    if (!p->is_parametric)
        GM_FAIL_AT(p->in, p->in->at, "a condition needs a rule with a parameter, as in name::_");
    gm_lark_node *guarded = wrap(p, GM_LARK_IF, simplest(all));
    guarded->formula = gm_lark_read_condition(p->in, &p->rule);
    return guarded;
}

static const gm_lark_node *read_choice(parser *p) {
    gm_lark_node *choice = gm_lark_node_at(p->lark, GM_LARK_CHOICE, p->in->at);
    gm_check_nesting(p->in, &p->rule, p->nesting++);
    size_t end = 0;
    do {
        GM_PUSH(p->in->context, choice->parts, read_alternative(p));
        skip_space(p, false);
        end = p->in->at;
        skip_space(p, true);
    } while (gm_skip(p->in, "|"));
    p->in->at = end;
    p->nesting--;
    return simplest(choice);
}

/* ---- Definitions ---- */

static void read_attribute(parser *p, uint32_t name) {
    gm_scanner *in = p->in;
    const gm_text word = read_word(p);
    if (gm_text_is(word, "capture") || gm_text_is(word, "stop_capture")) {
        if (take(p, "="))
            gm_lark_read_string(p->lark);
    } else if (gm_text_is(word, "stop") || gm_text_is(word, "suffix")) {
        expect(p, "=");
        const gm_lark_node *ending = read_choice(p);
        gm_lark_definition *defined = definition(p, name);
        defined->ending = ending->kind == GM_LARK_STRING && ending->text.length == 0 ? NULL : ending;
        defined->options.is_lazy |= defined->ending != NULL;
        defined->is_stopped = gm_text_is(word, "stop");
    } else {
        gm_scan_rule_option(in, &p->rule, word, &definition(p, name)->options);
    }
}

static void read_head(parser *p, uint32_t name) {
    const size_t start = p->in->at;
    p->is_parametric = definition(p, name)->is_parametric = take(p, "::_");
    const bool has_options = take(p, "[");
    if (definition(p, name)->is_terminal && (has_options || p->is_parametric))
        GM_FAIL_AT(p->in, start, "a terminal takes no options and no parameter; name it in lower case");
    if (has_options) {
        do
            read_attribute(p, name);
        while (take(p, ","));
        expect(p, "]");
    }
    if (take(p, "{")) {
        definition(p, name)->parameters.count = 0;
        do {
            const uint32_t parameter = number_of(p, read_word(p));
            GM_PUSH(p->in->context, definition(p, name)->parameters, parameter);
        } while (take(p, ","));
        expect(p, "}");
    }
    if (take(p, ".")) {
        p->in->at += gm_is_one_of(gm_peek(p->in, 0), "+-");
        gm_scan_number(p->in);
    }
    skip_space(p, false);
    if (gm_comes_next(p->in, "::="))
        GM_FAIL_AT(p->in, p->in->at, "::= belongs to GBNF; Lark has a colon");
    expect(p, ":");
}

typedef enum manner { DEFINE, OVERRIDE, EXTEND } manner;

static void read_definition(parser *p, manner how) {
    const size_t start = p->in->at;
    while (gm_is_one_of(gm_peek(p->in, 0), "!?"))
        p->in->at++;
    const uint32_t name = number_of(p, read_word(p));
    const gm_lark_node *earlier = definition(p, name)->body;
    definition(p, name)->rule.place.offset = start;
    p->rule = definition(p, name)->rule;
    if ((earlier != NULL) == (how == DEFINE))
        GM_FAIL_AT(p->in, start, earlier ? "\"%s\" is defined twice" : "\"%s\" is not defined yet",
                   p->rule.name);
    if (how == OVERRIDE)
        *definition(p, name) = (gm_lark_definition){
            .rule = p->rule, .options = GM_NO_RULE_OPTIONS, .is_terminal = definition(p, name)->is_terminal};
    read_head(p, name);
    const gm_lark_node *body = read_choice(p);
    if (how == EXTEND) {
        gm_lark_node *both = wrap(p, GM_LARK_CHOICE, body);
        const bool is_choice = earlier->kind == GM_LARK_CHOICE;
        gm_spend(p->in->context, earlier->parts.count);
        for (uint32_t i = 0; i < (is_choice ? earlier->parts.count : 1); i++)
            GM_PUSH(p->in->context, both->parts, is_choice ? earlier->parts.items[i] : earlier);
        body = both;
    }
    definition(p, name)->body = body;
}

static void import_terminal(parser *p, gm_text module) {
    gm_context *context = p->in->context;
    gm_lark_node *node = gm_lark_node_at(p->lark, GM_LARK_PATTERN, p->in->at);
    const gm_text word = read_word(p);
    const char *pattern = gm_lark_imported(module, word);
    if (!pattern)
        gm_refuse_at(p->in, node->offset, false,
                     gm_format(context, "%s.%s can't be imported; only the terminals of \"common\" can",
                               gm_shown_name(context, module), gm_shown_name(context, word)));
    pattern = gm_format(context, "(?u:%s)", pattern);
    node->text = (gm_text){pattern, strlen(pattern)};
    gm_lark_definition *defined = definition(p, number_of(p, take(p, "->") ? read_word(p) : word));
    if (defined->body && !defined->is_imported)
        GM_FAIL_AT(p->in, node->offset, "\"%s\" is defined twice", defined->rule.name);
    defined->body = node;
    defined->is_imported = true;
}

static void read_import(parser *p) {
    take(p, ".");
    const gm_text module = read_word(p);
    if (take(p, ".")) {
        import_terminal(p, module);
        return;
    }
    p->open_groups++;
    expect(p, "(");
    do
        import_terminal(p, module);
    while (take(p, ","));
    p->open_groups--;
    expect(p, ")");
}

static void read_settings(parser *p) {
    const size_t start = p->in->at;
    const gm_json *settings = gm_lark_read_json(p->lark), *once = gm_json_get(settings, "ignore_once"),
                  *bytes = gm_json_get(settings, "allow_invalid_utf8");
    p->lark->ignores_once |= once && once->type == GM_JSON_TRUE;
    if (bytes && bytes->type == GM_JSON_TRUE)
        gm_refuse_at(p->in, start, false, "allow_invalid_utf8 is not supported: the output is always UTF-8");
}

static bool is_at_end(const parser *p) {
    return gm_peek(p->in, 0) == GM_END_OF_TEXT || (p->lark->nesting && gm_peek(p->in, 0) == '}');
}

static void read_statement(parser *p) {
    p->rule = (gm_named_rule){0};
    p->is_parametric = false;
    if (take(p, "%ignore")) {
        GM_PUSH(p->in->context, p->lark->ignored, read_choice(p));
    } else if (take(p, "%import")) {
        read_import(p);
    } else if (take(p, "%declare")) { /* such terminals have no text, so a use of one fails */
        for (; starts_name(gm_peek(p->in, 0)); skip_space(p, false))
            read_word(p);
    } else if (take(p, "%llguidance") || take(p, "%grammar_options")) {
        read_settings(p);
    } else {
        read_definition(p, take(p, "%override") ? OVERRIDE : take(p, "%extend") ? EXTEND : DEFINE);
    }
    skip_space(p, false);
    if (!gm_ends_line(gm_peek(p->in, 0)) && !is_at_end(p))
        gm_fail_expecting(p->in, "an item or the end of the line");
}

void gm_lark_parse(gm_lark *lark) {
    parser p = {.lark = lark, .in = &lark->in, .nesting = lark->nesting};
    for (skip_space(&p, true); !is_at_end(&p); skip_space(&p, true))
        read_statement(&p);
}
