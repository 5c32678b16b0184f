/* The tree of formats. Its depth is that of its JSON, which max_input_nesting bounds. */
#include "base/file.h"
#include "front/front.h"
#include "front/request/edit.h"
#include "front/tag/tag.h"
#include "ir/regular.h"
#include "schema/languages.h"

#include <string.h>

/* ---- Text and tokens ---- */

static const gm_json *string_member(const gm_tag_reader *reader, const gm_json *format, const char *name) {
    return gm_tag_typed(reader->context, format, name, GM_JSON_STRING);
}

static const gm_expression *read_const_string(gm_tag_reader *reader, const gm_json *format) {
    return gm_ir_literal(reader->ir, string_member(reader, format, "value")->text);
}

static const gm_expression *read_regex(gm_tag_reader *reader, const gm_json *format) {
    const gm_json *pattern = string_member(reader, format, "pattern");
    return gm_ir_regex(reader->ir, pattern->text, pattern);
}

static const gm_expression *read_grammar(gm_tag_reader *reader, const gm_json *format) {
    const gm_json *grammar = string_member(reader, format, "grammar");
    const gm_json *syntax = gm_tag_member(format, "syntax");
    if (syntax && gm_is_string(syntax, "lark"))
        return gm_read_lark(reader->ir, grammar->text, grammar);
    if (syntax && !gm_is_string(syntax, "ebnf"))
        gm_fail(reader->context, GM_ERROR_UNSUPPORTED, syntax, "the syntax must be \"ebnf\" or \"lark\"");
    return gm_read_gbnf(reader->ir, grammar->text, grammar);
}

static const gm_expression *read_json_schema(gm_tag_reader *reader, const gm_json *format) {
    return gm_read_arguments(reader, gm_tag_required(reader->context, format, "json_schema"), format);
}

/* A tag's end as a list. It is empty where the end is a token. */
static const gm_json *end_strings(const gm_json *end, uint32_t *count) {
    *count = !end || end->type == GM_JSON_OBJECT ? 0 : end->type == GM_JSON_ARRAY ? end->count : 1;
    return end && end->type == GM_JSON_ARRAY ? end->items : end;
}

gm_texts gm_excluded_texts(const gm_tag_reader *reader, const gm_json *format) {
    gm_texts excludes = gm_tag_markers(reader->context, format, "excludes");
    uint32_t count = 0;
    const gm_json *ends = end_strings(reader->end, &count);
    gm_spend(reader->context, count);
    for (uint32_t i = 0; i < count; i++)
        if (ends[i].text.length)
            GM_PUSH(reader->context, excludes, ends[i].text);
    return excludes;
}

gm_token_ids gm_excluded_tokens(const gm_tag_reader *reader, const gm_json *format) {
    gm_token_ids excludes = gm_tag_tokens(reader, format, "exclude_tokens");
    if (reader->end && reader->end->type == GM_JSON_OBJECT)
        GM_PUSH(reader->context, excludes, gm_tag_token(reader, gm_tag_member(reader->end, "token")));
    return excludes;
}

static const gm_expression *read_any_text(gm_tag_reader *reader, const gm_json *format) {
    gm_context *context = reader->context;
    const gm_texts excludes = gm_excluded_texts(reader, format);
    const uint32_t max_tokens = gm_tag_count(context, format, "max_tokens");
    const uint32_t max_chars = max_tokens ? gm_tag_count(context, format, "max_chars") : 0;
    if (max_tokens != GM_UNBOUNDED && 4 * (uint64_t)max_chars > max_tokens) /* a token may be one byte */
        gm_unenforceable(context, gm_tag_member(format, "max_tokens"),
                         "tokens can't be counted in a part of the text; use max_chars, or any_tokens");
    if (max_chars == GM_UNBOUNDED)
        return gm_ir_text(reader->ir, excludes.items, excludes.count);
    const gm_dispatch text = {.excludes = excludes.items, .exclude_count = excludes.count};
    return gm_ir_dfa(reader->ir,
                     gm_dfa_intersect(context, gm_dispatch_dfa(context, &text, true, false),
                                      gm_dfa_lengths(context, 0, max_chars)),
                     true);
}

static const gm_expression *read_token(gm_tag_reader *reader, const gm_json *format) {
    const int32_t token = gm_tag_token(reader, gm_tag_required(reader->context, format, "token"));
    return gm_ir_tokens(reader->ir, &token, 1, false);
}

static const gm_expression *read_exclude_token(gm_tag_reader *reader, const gm_json *format) {
    const gm_token_ids excludes = gm_excluded_tokens(reader, format);
    return gm_ir_tokens(reader->ir, excludes.items, excludes.count, true);
}

static const gm_expression *read_any_tokens(gm_tag_reader *reader, const gm_json *format) {
    return gm_ir_repeat(reader->ir, read_exclude_token(reader, format), 0,
                        gm_tag_count(reader->context, format, "max_tokens"));
}

/* ---- Combinations ---- */

static gm_expressions read_list(gm_tag_reader *reader, const gm_json *format, const char *name,
                                gm_format_reader *read) {
    const gm_json *list = gm_tag_typed(reader->context, format, name, GM_JSON_ARRAY);
    gm_expressions parts = {0};
    for (uint32_t i = 0; i < list->count; i++)
        GM_PUSH(reader->context, parts, read(reader, &list->items[i]));
    return parts;
}

static const gm_expression *read_sequence(gm_tag_reader *reader, const gm_json *format) {
    const gm_expressions parts = read_list(reader, format, "elements", gm_read_tag_format);
    return gm_ir_sequence(reader->ir, parts.items, parts.count);
}

static const gm_expression *read_or(gm_tag_reader *reader, const gm_json *format) {
    const gm_expressions parts = read_list(reader, format, "elements", gm_read_tag_format);
    if (parts.count == 0)
        gm_fail(reader->context, GM_ERROR_UNSATISFIABLE, format, "there is no element to choose");
    return gm_ir_choice(reader->ir, parts.items, parts.count);
}

static const gm_expression *repeat_content(gm_tag_reader *reader, const gm_json *format, uint32_t min,
                                           uint32_t max) {
    return gm_ir_repeat(reader->ir,
                        gm_read_tag_format(reader, gm_tag_required(reader->context, format, "content")), min,
                        max);
}

static const gm_expression *read_optional(gm_tag_reader *reader, const gm_json *format) {
    return repeat_content(reader, format, 0, 1);
}

static const gm_expression *read_plus(gm_tag_reader *reader, const gm_json *format) {
    return repeat_content(reader, format, 1, GM_UNBOUNDED);
}

static const gm_expression *read_star(gm_tag_reader *reader, const gm_json *format) {
    return repeat_content(reader, format, 0, GM_UNBOUNDED);
}

static const gm_expression *read_repeat(gm_tag_reader *reader, const gm_json *format) {
    gm_context *context = reader->context;
    const gm_json *least = gm_tag_required(context, format, "min");
    gm_tag_required(context, format, "max");
    const uint32_t min = gm_tag_count(context, format, "min"), max = gm_tag_count(context, format, "max");
    if (min == GM_UNBOUNDED || min > max)
        gm_fail(context, GM_ERROR_SCHEMA, least, "min must be from 0 to max");
    return repeat_content(reader, format, min, max);
}

/* ---- Tags ---- */

static void check_type(gm_context *context, const gm_json *format, const char *wanted, const char *fields) {
    const gm_json *type = gm_tag_member(gm_tag_expect(context, format, GM_JSON_OBJECT), "type");
    if (type && !gm_is_string(type, wanted))
        gm_fail(context, GM_ERROR_SCHEMA, type, "the type here must be \"%s\"", wanted);
    gm_tag_refuse_strangers(context, format, fields);
}

/* A string, or a token format. */
static const gm_expression *read_marker(gm_tag_reader *reader, const gm_json *marker) {
    if (marker->type != GM_JSON_OBJECT)
        return gm_ir_literal(reader->ir, gm_tag_expect(reader->context, marker, GM_JSON_STRING)->text);
    check_type(reader->context, marker, "token", " token ");
    return read_token(reader, marker);
}

static const gm_expression *read_end(gm_tag_reader *reader, const gm_json *end) {
    if (end->type != GM_JSON_ARRAY)
        return read_marker(reader, end);
    if (end->count == 0)
        gm_fail(reader->context, GM_ERROR_SCHEMA, end, "a tag needs at least one end");
    gm_expressions ends = {0};
    for (uint32_t i = 0; i < end->count; i++)
        GM_PUSH(reader->context, ends,
                read_marker(reader, gm_tag_expect(reader->context, &end->items[i], GM_JSON_STRING)));
    return gm_ir_choice(reader->ir, ends.items, ends.count);
}

/* Servers' own classes give the schema other names, and let it be a string or be left out. */
static const gm_expression *read_structure(gm_tag_reader *reader, const gm_json *structure) {
    static const char *const NAMES[] = {"schema", "schema_", "structural_tag_schema"};
    static const gm_json ANYTHING = {.type = GM_JSON_TRUE};
    const gm_json *schema = NULL;
    for (size_t i = 0; i < sizeof NAMES / sizeof *NAMES; i++) {
        const gm_json *given = gm_tag_member(structure, NAMES[i]);
        if (given && schema)
            gm_fail(reader->context, GM_ERROR_SCHEMA, given, "this structure has two schemas");
        schema = given ? given : schema;
    }
    if (schema && schema->type == GM_JSON_STRING && gm_json_unquote(reader->context, schema) != GM_OK)
        gm_fail_within(reader->context, schema);
    return gm_read_arguments(reader, schema ? schema : &ANYTHING, NULL);
}

gm_tag gm_read_tag(gm_tag_reader *reader, const gm_json *tag) {
    gm_context *context = reader->context;
    const bool is_structure = tag->parent && gm_text_is(tag->parent->key, "structures");
    check_type(context, tag, "tag",
               is_structure ? " begin schema schema_ structural_tag_schema end " : " begin content end ");
    const gm_json *begin = gm_tag_required(context, tag, "begin"), *outer_end = reader->end;
    if (begin->type == GM_JSON_OBJECT)
        check_type(context, begin, "token", " token ");
    reader->end = gm_tag_required(context, tag, "end");
    const gm_expression *end = read_end(reader, reader->end);
    const gm_expression *content = is_structure
                                       ? read_structure(reader, tag)
                                       : gm_read_tag_format(reader, gm_tag_required(context, tag, "content"));
    reader->end = outer_end;
    return (gm_tag){begin, GM_SEQUENCE(reader->ir, content, end)};
}

static const gm_expression *read_whole_tag(gm_tag_reader *reader, const gm_json *format) {
    const gm_tag tag = gm_read_tag(reader, format);
    return GM_SEQUENCE(reader->ir, read_marker(reader, tag.begin), tag.rest);
}

static const gm_expression *read_tags_with_separator(gm_tag_reader *reader, const gm_json *format) {
    enum { BEFORE = GM_GRAPH_FIRST_FREE, AFTER };
    gm_ir *ir = reader->ir;
    const gm_expressions tags = read_list(reader, format, "tags", read_whole_tag);
    const gm_expression *separator = gm_ir_literal(ir, string_member(reader, format, "separator")->text);
    gm_graph_arc arcs[5] = {{GM_GRAPH_START, BEFORE, NULL},
                            {BEFORE, AFTER, gm_ir_choice(ir, tags.items, tags.count)},
                            {AFTER, GM_GRAPH_END, NULL}};
    size_t count = 3;
    if (!gm_tag_flag(reader->context, format, "at_least_one", false))
        arcs[count++] = (gm_graph_arc){GM_GRAPH_START, GM_GRAPH_END, NULL};
    if (!gm_tag_flag(reader->context, format, "stop_after_first", false))
        arcs[count++] = (gm_graph_arc){AFTER, BEFORE, separator};
    return gm_ir_graph(ir, arcs, count);
}

/* ---- The types ---- */

typedef struct format_type {
    const char *name, *fields;
    gm_format_reader *read;
} format_type;

static const format_type TYPES[] = {
    {"const_string", " value ", read_const_string},
    {"json_schema", " json_schema style any_order max_whitespace_cnt excludes ", read_json_schema},
    {"qwen_xml_parameter", " json_schema any_order max_whitespace_cnt excludes ", read_json_schema},
    {"any_text", " excludes max_tokens max_chars ", read_any_text},
    {"regex", " pattern ", read_regex},
    {"grammar", " grammar syntax ", read_grammar},
    {"token", " token ", read_token},
    {"exclude_token", " exclude_tokens ", read_exclude_token},
    {"any_tokens", " exclude_tokens max_tokens ", read_any_tokens},
    {"sequence", " elements ", read_sequence},
    {"or", " elements ", read_or},
    {"optional", " content ", read_optional},
    {"plus", " content ", read_plus},
    {"star", " content ", read_star},
    {"repeat", " content min max ", read_repeat},
    {"tag", " begin content end ", read_whole_tag},
    {"triggered_tags", " triggers tags at_least_one stop_after_first excludes ", gm_read_triggered_tags},
    {"tags_with_separator", " tags separator at_least_one stop_after_first ", read_tags_with_separator},
    {"token_triggered_tags", " trigger_tokens tags at_least_one stop_after_first exclude_tokens ",
     gm_read_token_triggered_tags},
    {"dispatch", " rules loop excludes ", gm_read_dispatch},
    {"token_dispatch", " rules loop exclude_tokens ", gm_read_token_dispatch},
};

/* With no name, it is the first type that has all the format's fields. */
static const format_type *type_of(gm_context *context, const gm_json *format) {
    const gm_json *name = gm_tag_member(gm_tag_expect(context, format, GM_JSON_OBJECT), "type");
    gm_spend(context, name ? 40 : 100 * (uint64_t)format->count);
    for (const format_type *type = TYPES; type < TYPES + sizeof TYPES / sizeof *TYPES; type++)
        if (name ? gm_is_string(name, type->name) : format->count && !gm_tag_stranger(format, type->fields))
            return type;
    if (!name)
        gm_fail(context, GM_ERROR_SCHEMA, format, "this needs \"type\"");
    gm_fail(context, GM_ERROR_UNSUPPORTED, name, "\"%.100s\" is no type of format",
            gm_tag_expect(context, name, GM_JSON_STRING)->text.bytes);
}

const gm_expression *gm_read_tag_format(gm_tag_reader *reader, const gm_json *format) {
    gm_context *context = reader->context;
    const format_type *type = type_of(context, format);
    gm_tag_refuse_strangers(context, format, type->fields);
    const gm_json *outer = context->where;
    context->where = format;
    const gm_expression *expression = type->read(reader, format);
    context->where = outer;
    return expression;
}

const gm_expression *gm_read_structural_tag(gm_ir *ir, const gm_json *tag) {
    gm_context *context = ir->context;
    gm_tag_reader reader = {.ir = ir, .context = context};
    const bool is_older = gm_tag_member(tag, "structures") && !gm_tag_member(tag, "format");
    check_type(context, tag, "structural_tag", is_older ? " structures triggers at_least_one " : " format ");
    const gm_json *format = is_older ? tag : gm_tag_required(context, tag, "format");
    const gm_expression *body = (is_older ? gm_read_triggered_tags : gm_read_tag_format)(&reader, format);
    const uint32_t root = gm_ir_add_rule(ir, NULL, (gm_location){.field = format});
    ir->rules.items[root].body = body;
    return gm_ir_rule(ir, root);
}
