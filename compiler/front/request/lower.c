/* Turns a request that has been read into an expression. */
#include "core/step.h"
#include "front/front.h"
#include "front/request/request.h"

#include <string.h>

static const gm_expression *value_of_roots(gm_ir *ir, const gm_request_body *request) {
    return gm_ir_json(ir, (gm_json_value){.roots = request->roots.items,
                                          .root_count = request->roots.count,
                                          .may_refuse = ir->context->options.allow_refusal});
}

/* What follows the trigger. A closer that starts with whitespace gets no more before it. */
static const gm_expression *call_and_closer(gm_ir *ir, const gm_request_body *request) {
    const char *closer = ir->context->options.tool_closer ? ir->context->options.tool_closer : "";
    const gm_expression *call = GM_SEQUENCE(ir, gm_ir_space(ir), value_of_roots(ir, request));
    if (closer[0] && !gm_is_space((uint8_t)closer[0]))
        call = GM_SEQUENCE(ir, call, gm_ir_space(ir));
    return GM_SEQUENCE(ir, call, gm_ir_string(ir, closer));
}

static const gm_expression *text_with_calls(gm_ir *ir, const gm_request_body *request) {
    const char *given = ir->context->options.tool_trigger;
    if (!given || !given[0])
        gm_fail(ir->context, GM_ERROR_ARGUMENT, NULL,
                "tool_choice auto needs the tool_trigger option: the text with which the model opens a call, "
                "such as <tool_call>");
    const gm_text trigger = {given, strlen(given)};
    if (request->roots.count == 0)
        return gm_ir_text(ir, &trigger, 1);
    const gm_expression *call = call_and_closer(ir, request);
    return gm_ir_dispatch(
        ir, (gm_dispatch){
                .triggers = &trigger, .tags = &call, .trigger_count = 1, .repeats = !request->one_call});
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
    case GM_CONSTRAINT_FREE_TEXT:
        return gm_ir_text(ir, NULL, 0);
    case GM_CONSTRAINT_REGEX:
        return gm_ir_regex(ir, source->text, source);
    case GM_CONSTRAINT_CHOICES:
        return listed_choices(ir, source);
    case GM_CONSTRAINT_TAG:
        return gm_read_structural_tag(ir, source);
    case GM_CONSTRAINT_GBNF:
        return gm_read_gbnf(ir, source->text, source);
    case GM_CONSTRAINT_JSON:
        break;
    }
    return value_of_roots(ir, request);
}
