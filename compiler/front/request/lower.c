/* Turns a request that has been read into an expression. */
#include "core/step.h"
#include "front/front.h"
#include "front/request/request.h"

#include <string.h>

static const gm_expression *value_of(gm_ir *ir, const gm_root *roots, uint32_t count) {
    return gm_ir_json(ir, (gm_json_value){.roots = roots,
                                          .root_count = count,
                                          .may_refuse = ir->context->options.allow_refusal});
}

/* The roots that are tools. A first one without a name is the output format. */
static const gm_expression *any_call(gm_ir *ir, const gm_request_body *request) {
    const uint32_t formats = request->roots.items[0].name == NULL;
    return request->custom_tools.count
               ? gm_custom_calls(ir, request)
               : value_of(ir, request->roots.items + formats, request->roots.count - formats);
}

static gm_text trigger_of(gm_context *context) {
    const char *trigger = context->options.tool_trigger;
    if (!trigger[0])
        gm_fail(context, GM_ERROR_ARGUMENT, NULL,
                "the tool_trigger option is empty; give the text with which the model opens a call, such as "
                "<tool_call>");
    return (gm_text){trigger, strlen(trigger)};
}

/* What follows the trigger. A closer that starts with whitespace gets no more before it. */
static const gm_expression *call_and_closer(gm_ir *ir, const gm_request_body *request) {
    const char *closer = ir->context->options.tool_closer ? ir->context->options.tool_closer : "";
    const gm_expression *call = GM_SEQUENCE(ir, gm_ir_space(ir), any_call(ir, request));
    if (closer[0] && !gm_is_space((uint8_t)closer[0]))
        call = GM_SEQUENCE(ir, call, gm_ir_space(ir));
    return GM_SEQUENCE(ir, call, gm_ir_string(ir, closer));
}

static const gm_expression *text_with_calls(gm_ir *ir, const gm_request_body *request) {
    const gm_text trigger = trigger_of(ir->context);
    if (request->roots.count == 0)
        return gm_ir_text(ir, &trigger, 1);
    const gm_expression *call = call_and_closer(ir, request);
    return gm_ir_dispatch(
        ir, (gm_dispatch){
                .triggers = &trigger, .tags = &call, .trigger_count = 1, .repeats = !request->one_call});
}

static const gm_expression *only_calls(gm_ir *ir, const gm_request_body *request) {
    const gm_root *roots = request->roots.items;
    const gm_expression *calls =
        GM_SEQUENCE(ir, gm_ir_literal(ir, trigger_of(ir->context)), call_and_closer(ir, request));
    if (!request->one_call && !request->named)
        calls = gm_ir_repeat(ir, GM_SEQUENCE(ir, calls, gm_ir_space(ir)), 1, GM_UNBOUNDED);
    return roots[0].name ? calls : GM_CHOICE(ir, value_of(ir, roots, 1), calls);
}

static const gm_expression *grammar_of(gm_ir *ir, const gm_request_body *request) {
    const gm_expression *grammar =
        (request->triggers ? gm_read_gbnf : gm_read_grammar)(ir, request->source->text, request->source);
    return request->triggers ? gm_lower_lazy(ir, grammar, request->triggers) : grammar;
}

static const gm_expression *listed_choices(gm_ir *ir, const gm_json *list) {
    gm_text *choices = GM_NEW(ir->context, gm_text, list->count);
    for (uint32_t i = 0; i < list->count; i++)
        choices[i] = list->items[i].text;
    return gm_read_choices(ir, choices, list->count, list);
}

const gm_expression *gm_lower_request(gm_ir *ir, const gm_request_body *request) {
    const gm_json *source = request->source;
    switch (request->constraint) {
    case GM_CONSTRAINT_CALLS:
        return text_with_calls(ir, request);
    case GM_CONSTRAINT_ONLY_CALLS:
        return only_calls(ir, request);
    case GM_CONSTRAINT_FREE_TEXT:
        return gm_ir_text(ir, NULL, 0);
    case GM_CONSTRAINT_REGEX:
        return gm_ir_regex(ir, source->text, source);
    case GM_CONSTRAINT_CHOICES:
        return listed_choices(ir, source);
    case GM_CONSTRAINT_TAG:
        return gm_read_structural_tag(ir, source);
    case GM_CONSTRAINT_INPUT:
        return gm_custom_input(ir, request->custom_tools.items[0].grammar);
    case GM_CONSTRAINT_GRAMMAR:
        return grammar_of(ir, request);
    case GM_CONSTRAINT_JSON:
        break;
    }
    return request->custom_tools.count ? gm_custom_calls(ir, request)
                                       : value_of(ir, request->roots.items, request->roots.count);
}
