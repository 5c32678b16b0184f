/* OpenAI's custom tools. A call of one is spelled as that of a function whose one argument, "input", is a
 * string, so the tool's grammar is rewritten to JSON's escapes. That keeps its recursion. A JSON value can't
 * hold an expression, so here the calls of all tools are written out around their arguments. */
#include "front/front.h"
#include "front/request/edit.h"
#include "front/request/fields.h"
#include "front/texts.h"
#include "ir/escapes.h"
#include "ir/regular.h"

const gm_expression *gm_custom_input(gm_ir *ir, const gm_json *grammar) {
    const gm_json *definition = gm_field(grammar, "definition");
    return gm_is_string(gm_field(grammar, "syntax"), "lark") ? gm_read_lark(ir, definition->text, definition)
                                                             : gm_ir_regex(ir, definition->text, definition);
}

static const gm_expression *escaped_texts(gm_ir *ir, const gm_dfa *plain) {
    return gm_ir_dfa(ir, gm_mark_escapes(ir->context, plain), false);
}

/* It takes what Lark and a regex give. The bodies of rules are left to the caller. */
static const gm_expression *escaped(gm_ir *ir, const gm_expression *plain, const gm_json *grammar) {
    const gm_expression **parts = GM_NEW(ir->context, const gm_expression *, plain->part_count);
    for (uint32_t i = 0; i < plain->part_count; i++)
        parts[i] = escaped(ir, plain->parts[i], grammar);
    switch (plain->kind) {
    case GM_IR_LITERAL:
        return escaped_texts(ir, gm_dfa_texts(ir->context, &plain->literal, 1));
    case GM_IR_DFA:
        return escaped_texts(ir, plain->dfa);
    case GM_IR_REGEX:
        return escaped_texts(
            ir, gm_texts_of_language(ir->context, gm_regex_language(ir->context, &plain->regex)));
    case GM_IR_SEQUENCE:
        return gm_ir_sequence(ir, parts, plain->part_count);
    case GM_IR_CHOICE:
        return gm_ir_choice(ir, parts, plain->part_count);
    case GM_IR_REPEAT:
        return gm_ir_repeat(ir, parts[0], plain->min, plain->max);
    case GM_IR_RULE:
    case GM_IR_TERMINAL_END:
        return plain;
    default:
        gm_fail(ir->context, GM_ERROR_UNSUPPORTED, grammar,
                "this input stands in a JSON string, so its grammar can't hold %%json or tokens");
    }
}

static const gm_expression *quoted_input(gm_ir *ir, const gm_json *grammar) {
    const uint32_t first_rule = ir->rules.count;
    const gm_expression *input = gm_custom_input(ir, grammar), *quote = gm_ir_string(ir, "\"");
    for (uint32_t rule = first_rule; rule < ir->rules.count; rule++)
        ir->rules.items[rule].body = escaped(ir, ir->rules.items[rule].body, grammar);
    return GM_SEQUENCE(ir, quote, escaped(ir, input, grammar), quote);
}

static const gm_expression *gap(gm_ir *ir) {
    return ir->context->options.whitespace == GM_WHITESPACE_FREE ? gm_ir_space(ir)
                                                                 : gm_ir_sequence(ir, NULL, 0);
}

static const gm_expression *separator(gm_ir *ir, const char *sign) {
    const bool is_spaced = ir->context->options.whitespace == GM_WHITESPACE_SPACED;
    return GM_SEQUENCE(ir, gap(ir), gm_ir_string(ir, sign), is_spaced ? gm_ir_string(ir, " ") : gap(ir));
}

static const gm_expression *member(gm_ir *ir, const char *key, const gm_expression *value) {
    return GM_SEQUENCE(ir, gm_ir_string(ir, gm_format(ir->context, "\"%s\"", key)), separator(ir, ":"),
                       value);
}

static const gm_expression *object(gm_ir *ir, const gm_expression *members) {
    return GM_SEQUENCE(ir, gm_ir_string(ir, "{"), gap(ir), members, gap(ir), gm_ir_string(ir, "}"));
}

static const gm_expression *value_of(gm_ir *ir, const gm_json *schema) {
    return gm_ir_json(ir, (gm_json_value){.roots = &(gm_root){schema, NULL}, .root_count = 1});
}

const gm_json *gm_custom_grammar(const gm_request_body *request, const gm_root *tool) {
    for (uint32_t i = 0; i < request->custom_tools.count; i++)
        if (request->custom_tools.items[i].name == tool->name)
            return request->custom_tools.items[i].grammar;
    return NULL;
}

const gm_expression *gm_custom_calls(gm_ir *ir, const gm_request_body *request) {
    gm_context *context = ir->context;
    const gm_expression *quote = gm_ir_string(ir, "\"");
    gm_expressions calls = {0};
    for (const gm_root *tool = request->roots.items; tool < request->roots.items + request->roots.count;
         tool++) {
        if (!tool->name)
            continue;
        gm_spend(context, request->custom_tools.count);
        const gm_json *grammar = gm_custom_grammar(request, tool);
        const gm_expression *arguments =
            grammar ? object(ir, member(ir, "input", quoted_input(ir, grammar))) : value_of(ir, tool->schema);
        GM_PUSH(context, calls,
                GM_SEQUENCE(ir, quote, gm_ir_literal(ir, gm_spell_text(context, *tool->name)), quote,
                            separator(ir, ","), member(ir, "arguments", arguments)));
    }
    const gm_expression *members = member(ir, "name", gm_ir_choice(ir, calls.items, calls.count));
    if (context->options.allow_refusal)
        members = GM_CHOICE(
            ir, members,
            member(ir, "refusal", value_of(ir, gm_implied_schema(context, "{\"type\":\"string\"}"))));
    return object(ir, members);
}
