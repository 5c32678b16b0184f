/* Builds expressions. */
#include "ir/ir.h"

#include "base/utf8.h"
#include "vocab/vocab.h"

#include <string.h>

static gm_expression *make(gm_ir *ir, gm_expression_kind kind, const gm_expression *const *parts,
                           size_t count) {
    gm_spend(ir->context, 4 + count);
    gm_expression *made = GM_NEW(ir->context, gm_expression, 1);
    made->kind = kind;
    made->part_count = (uint32_t)count;
    if (count)
        made->parts = (const gm_expression **)gm_duplicate(ir->context, (const void *)parts, count,
                                                           sizeof(gm_expression *));
    return made;
}

static void require_utf8(gm_ir *ir, gm_text text) {
    gm_spend(ir->context, 1 + text.length / 8);
    const size_t valid = gm_utf8_valid_length(text.bytes, text.length);
    if (valid < text.length)
        gm_fail(ir->context, GM_ERROR_SYNTAX, NULL, "a literal or a trigger is not UTF-8 at byte %zu",
                valid + 1);
}

const gm_expression *gm_ir_literal(gm_ir *ir, gm_text text) {
    require_utf8(ir, text);
    gm_expression *made = make(ir, GM_IR_LITERAL, NULL, 0);
    made->literal = text;
    return made;
}

const gm_expression *gm_ir_string(gm_ir *ir, const char *text) {
    return gm_ir_literal(ir, (gm_text){text, strlen(text)});
}

const gm_expression *gm_ir_class(gm_ir *ir, gm_charset class) {
    gm_expression *made = make(ir, GM_IR_CLASS, NULL, 0);
    made->class = class;
    return made;
}

const gm_expression *gm_ir_sequence(gm_ir *ir, const gm_expression *const *parts, size_t count) {
    return count == 1 ? parts[0] : make(ir, GM_IR_SEQUENCE, parts, count);
}

const gm_expression *gm_ir_choice(gm_ir *ir, const gm_expression *const *parts, size_t count) {
    return count == 1 ? parts[0] : make(ir, GM_IR_CHOICE, parts, count);
}

const gm_expression *gm_ir_repeat(gm_ir *ir, const gm_expression *part, uint32_t min, uint32_t max) {
    gm_expression *made = make(ir, GM_IR_REPEAT, &part, 1);
    made->min = min;
    made->max = max;
    return made;
}

const gm_expression *gm_ir_graph(gm_ir *ir, const gm_graph_arc *arcs, size_t count) {
    const gm_expression *empty = gm_ir_sequence(ir, NULL, 0);
    const gm_expression **parts = GM_NEW(ir->context, const gm_expression *, count);
    for (size_t i = 0; i < count; i++)
        parts[i] = arcs[i].part ? arcs[i].part : empty;
    gm_expression *made = make(ir, GM_IR_GRAPH, parts, count);
    made->arcs = count ? gm_duplicate(ir->context, arcs, count, sizeof *arcs) : NULL;
    return made;
}

uint32_t gm_ir_add_rule(gm_ir *ir, const char *name, gm_location place) {
    GM_PUSH(ir->context, ir->rules, (gm_named_rule){.name = name, .place = place});
    return ir->rules.count - 1;
}

const gm_expression *gm_ir_rule(gm_ir *ir, uint32_t number) {
    gm_expression *made = make(ir, GM_IR_RULE, NULL, 0);
    made->rule = number;
    return made;
}

const gm_expression *gm_ir_call(gm_ir *ir, gm_text opener, uint32_t rule) {
    return gm_ir_call_after(ir, gm_ir_literal(ir, opener), rule);
}

const gm_expression *gm_ir_call_after(gm_ir *ir, const gm_expression *opener, uint32_t rule) {
    gm_expression *made = make(ir, GM_IR_CALL, GM_PARTS(opener));
    made->rule = rule;
    return made;
}

const gm_expression *gm_ir_regex(gm_ir *ir, gm_text pattern, const gm_json *field) {
    gm_expression *made = make(ir, GM_IR_REGEX, NULL, 0);
    made->regex = (gm_location){field, pattern, 0};
    return made;
}

const gm_expression *gm_ir_dfa(gm_ir *ir, const gm_dfa *dfa, bool is_free_text) {
    gm_expression *made = make(ir, GM_IR_DFA, NULL, 0);
    made->dfa = dfa;
    made->is_free_text = is_free_text;
    return made;
}

static const gm_text *copy_markers(gm_ir *ir, const gm_text *markers, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        if (markers[i].length == 0)
            gm_fail(ir->context, GM_ERROR_SCHEMA, NULL, "a trigger or an excluded string is empty");
        require_utf8(ir, markers[i]);
    }
    return count ? gm_duplicate(ir->context, markers, count, sizeof *markers) : NULL;
}

const gm_expression *gm_ir_dispatch(gm_ir *ir, gm_dispatch dispatch) {
    gm_expression *made = make(ir, GM_IR_DISPATCH, dispatch.tags, dispatch.tags ? dispatch.trigger_count : 0);
    dispatch.tags = made->parts;
    dispatch.triggers = copy_markers(ir, dispatch.triggers, dispatch.trigger_count);
    dispatch.excludes = copy_markers(ir, dispatch.excludes, dispatch.exclude_count);
    made->dispatch = gm_duplicate(ir->context, &dispatch, 1, sizeof dispatch);
    return made;
}

const gm_expression *gm_ir_text(gm_ir *ir, const gm_text *excludes, uint32_t count) {
    return gm_ir_dispatch(ir, (gm_dispatch){.excludes = excludes, .exclude_count = count});
}

const gm_expression *gm_ir_tokens(gm_ir *ir, const int32_t *tokens, size_t count, bool negated) {
    gm_context *context = ir->context;
    const gm_vocab *vocab = ir->vocab;
    if (!vocab)
        gm_fail(context, GM_ERROR_UNSUPPORTED, NULL, "the grammar names tokens, which text doesn't show");
    gm_charset listed = {0};
    for (size_t i = 0; i < count + (negated ? vocab->stop_count : 0); i++) {
        const int32_t token = i < count ? tokens[i] : vocab->stop_tokens[i - count];
        if ((uint32_t)token >= vocab->token_count)
            gm_fail(context, GM_ERROR_VOCABULARY, NULL, "token %d is outside the vocabulary's %u IDs", token,
                    vocab->token_count);
        GM_PUSH(context, listed, (uint64_t)token << 32 | (uint32_t)token);
    }
    gm_charset_tidy(context, &listed);
    gm_expression *made = make(ir, GM_IR_TOKENS, NULL, 0);
    if (!negated) {
        made->class = listed;
        return made;
    }
    /* Padding is no token, so the set ends with the last that has bytes or a name. */
    uint32_t end = vocab->token_count;
    const uint32_t named_end =
        vocab->name_count ? (uint32_t)vocab->names[vocab->name_count - 1].token + 1 : 0;
    while (end > named_end && vocab->offsets[end - 1] == vocab->offsets[end])
        end--;
    for (uint32_t i = 0, low = 0; i <= listed.count; i++) {
        const uint32_t gap_end = i < listed.count ? gm_least(gm_range_low(listed.items[i]), end) : end;
        if (low < gap_end)
            GM_PUSH(context, made->class, (uint64_t)low << 32 | (gap_end - 1));
        low = i < listed.count ? gm_range_high(listed.items[i]) + 1 : low;
    }
    return made;
}

const gm_expression *gm_ir_space(gm_ir *ir) {
    return make(ir, GM_IR_SPACE, NULL, 0);
}

const gm_expression *gm_ir_terminal_end(gm_ir *ir, gm_terminal_kind kind) {
    gm_expression *made = make(ir, GM_IR_TERMINAL_END, NULL, 0);
    made->terminal = kind;
    ir->has_keywords |= kind == GM_TERMINAL_KEYWORD || kind == GM_TERMINAL_WORD;
    return made;
}

const gm_expression *gm_ir_object(gm_ir *ir, const gm_expression *body, const gm_expression *plain) {
    return make(ir, GM_IR_OBJECT, GM_PARTS(body, plain));
}

const gm_expression *gm_ir_once(gm_ir *ir, const gm_expression *key, uint32_t mark) {
    gm_expression *made = make(ir, GM_IR_ONCE, GM_PARTS(key));
    made->mark = mark;
    return made;
}

const gm_expression *gm_ir_json(gm_ir *ir, gm_json_value value) {
    gm_expression *made = make(ir, GM_IR_JSON, NULL, 0);
    value.roots = gm_duplicate(ir->context, value.roots, value.root_count, sizeof *value.roots);
    if (value.options)
        value.options = gm_duplicate(ir->context, value.options, 1, sizeof *value.options);
    const gm_compile_options *options = value.options ? value.options : &ir->context->options;
    ir->has_any_order |= options->any_order;
    ir->has_loose_keys |= !options->schema_order;
    made->json = gm_duplicate(ir->context, &value, 1, sizeof value);
    return made;
}

gm_normal *gm_ir_normal(gm_ir *ir) {
    if (!ir->normal)
        ir->normal = gm_normal_create(ir->context);
    return ir->normal;
}

const char *gm_rule_place(gm_context *context, const gm_named_rule *rule) {
    if (!rule->name)
        return "the grammar";
    if (!rule->place.source.bytes)
        return gm_format(context, "rule \"%s\"", rule->name);
    size_t line = 1;
    gm_spend(context, rule->place.offset / 8);
    for (size_t i = 0; i < rule->place.offset; i++)
        line += rule->place.source.bytes[i] == '\n';
    return gm_format(context, "rule \"%s\" (line %zu)", rule->name, line);
}

void gm_blame_limit(gm_context *context, const gm_named_rule *rule, const char *advice) {
    const gm_error limit = context->error;
    if (limit.status != GM_ERROR_LIMIT || !rule->name || !rule->place.source.bytes)
        return;
    const char *place = strstr(limit.message, " (at ");
    const int length = place ? (int)(place - limit.message) : (int)strlen(limit.message);
    /* The limit must not stop its own message. */
    const gm_compile_options options = context->options;
    context->options.max_work = UINT64_MAX / 2;
    context->options.max_memory_bytes = SIZE_MAX / 2;
    const char *name = gm_rule_place(context, rule);
    context->options = options;
    gm_fail(context, GM_ERROR_LIMIT, rule->place.field, "%.*s in %s, %s", length, limit.message, name,
            advice);
}
