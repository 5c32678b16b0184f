#include "support/expressions.h"

#include "front/front.h"

#include <stdlib.h>
#include <string.h>

static uint32_t number(const gm_json *value) {
    return (uint32_t)strtol(value->text.bytes, NULL, 10);
}

static gm_text *texts(gm_ir *ir, const gm_json *values, uint32_t count, uint32_t stride) {
    gm_text *list = GM_NEW(ir->context, gm_text, count);
    for (uint32_t i = 0; i < count; i++)
        list[i] = values[(size_t)i * stride].text;
    return list;
}

static const gm_expression *build(gm_ir *ir, const gm_json *node);

static const gm_expression **build_all(gm_ir *ir, const gm_json *nodes, uint32_t count, uint32_t stride) {
    const gm_expression **parts = GM_NEW(ir->context, const gm_expression *, count);
    for (uint32_t i = 0; i < count; i++)
        parts[i] = build(ir, &nodes[(size_t)i * stride]);
    return parts;
}

static const gm_expression *value(gm_ir *ir, const gm_json *schema, const gm_compile_options *options) {
    return gm_ir_json(
        ir, (gm_json_value){.roots = &(gm_root){schema, NULL}, .root_count = 1, .options = options});
}

static const gm_expression *dispatch(gm_ir *ir, const gm_json *rest, uint32_t count) {
    const uint32_t triggers = (count - 2) / 2;
    return gm_ir_dispatch(ir, (gm_dispatch){.triggers = texts(ir, rest + 2, triggers, 2),
                                            .tags = build_all(ir, rest + 3, triggers, 2),
                                            .trigger_count = triggers,
                                            .excludes = texts(ir, rest[1].items, rest[1].count, 1),
                                            .exclude_count = rest[1].count,
                                            .required = strchr(rest->text.bytes, 'r') != NULL,
                                            .repeats = strchr(rest->text.bytes, 'e') != NULL});
}

static const gm_expression *build(gm_ir *ir, const gm_json *node) {
    if (node->type != GM_JSON_ARRAY)
        return node->type == GM_JSON_STRING ? gm_ir_literal(ir, node->text) : value(ir, node, NULL);
    const gm_text kind = node->items[0].text;
    const gm_json *rest = node->items + 1;
    const uint32_t count = node->count - 1;
    if (gm_text_is(kind, "seq") || gm_text_is(kind, "or"))
        return (gm_text_is(kind, "seq") ? gm_ir_sequence : gm_ir_choice)(ir, build_all(ir, rest, count, 1),
                                                                         count);
    if (gm_text_is(kind, "repeat"))
        return gm_ir_repeat(ir, build(ir, rest + 2), number(rest), number(rest + 1));
    if (gm_text_is(kind, "regex"))
        return gm_ir_regex(ir, rest->text, rest);
    if (gm_text_is(kind, "text"))
        return gm_ir_text(ir, texts(ir, rest, count, 1), count);
    if (gm_text_is(kind, "dispatch"))
        return dispatch(ir, rest, count);
    if (gm_text_is(kind, "compact")) {
        gm_compile_options options = ir->context->options;
        options.whitespace = GM_WHITESPACE_COMPACT;
        return value(ir, rest, &options);
    }
    if (count == 0 && !gm_text_is(kind, "not"))
        return gm_text_is(kind, "space") ? gm_ir_space(ir) : gm_ir_rule(ir, 0);
    int32_t *tokens = GM_NEW(ir->context, int32_t, count);
    for (uint32_t i = 0; i < count; i++)
        tokens[i] = (int32_t)number(rest + i);
    return gm_ir_tokens(ir, tokens, count, gm_text_is(kind, "not"));
}

static const gm_expression *read_expression(gm_ir *ir, const void *input) {
    const gm_text *given = input;
    char *json = gm_duplicate(ir->context, given->bytes, given->length, 1);
    for (char *quote = json; (quote = memchr(quote, '\'', given->length - (size_t)(quote - json)));)
        *quote = '"';
    const gm_json *root = gm_json_parse(ir->context, (gm_text){json, given->length});
    const uint32_t self = gm_ir_add_rule(ir, "self", (gm_location){.field = root});
    ir->rules.items[self].body = build(ir, root);
    return gm_ir_rule(ir, self);
}

gm_status compile_expression(const gm_vocab *vocab, const char *text, size_t length,
                             const gm_compile_options *options, gm_grammar **out, gm_error *error) {
    return gm_compile_expression(vocab, read_expression, &(gm_text){text, length}, options, out, error);
}
