/* Tells a request from a schema, and compiles what it asks for. */
#include "front/request/request.h"

#include "front/compile.h"
#include "front/front_ends.h"
#include "front/request/edit.h"
#include "front/request/fields.h"
#include "front/request/strict.h"
#include "front/tool_text.h"
#include "schema/subschemas.h"

/* Read as a schema, each of these would allow anything. */
static bool has_request_field(const gm_json *root) {
    static const char *const PATHS[] = {"prompt",
                                        "tools",
                                        "functions",
                                        "response_format",
                                        "text.format",
                                        "output_config",
                                        "output_format",
                                        "generation_config",
                                        "response_schema",
                                        "response_json_schema",
                                        "response_mime_type",
                                        "structured_outputs",
                                        "guided_json",
                                        "guided_regex",
                                        "guided_choice",
                                        "guided_grammar",
                                        "json_schema",
                                        "schema",
                                        "extra_body"};
    for (size_t i = 0; i < sizeof PATHS / sizeof *PATHS; i++)
        if (gm_field(root, PATHS[i]))
            return true;
    return gm_json_get(root, "messages") || gm_json_get(root, "input") || gm_json_get(root, "contents") ||
           gm_is_bare_tool(root);
}

static bool is_request(gm_context *context, const gm_json *root) {
    if (root->type != GM_JSON_OBJECT)
        return root->type == GM_JSON_ARRAY;
    const gm_json *type = gm_json_get(root, "type");
    if (gm_is_string(type, "json_schema") || gm_is_string(type, "json_object") ||
        gm_is_string(type, "function"))
        return true;
    const gm_json *unknown = NULL;
    for (const gm_json *member = root->items; root->count && member < root->items + root->count; member++) {
        const gm_holding holding = gm_keyword_holding(member->key);
        gm_spend(context, 40);
        if (holding > GM_HOLDS_NOTE && !gm_text_is(member->key, "format"))
            return false;
        if (holding == GM_HOLDS_UNKNOWN && !unknown)
            unknown = member;
    }
    if (!gm_json_get(root, "$schema") && has_request_field(root))
        return true;
    if (unknown && !gm_json_get(root, "format"))
        gm_warn(context, GM_WARNING_IGNORED, unknown,
                "this is neither a keyword nor a request's field, and the schema allows any JSON value");
    return false;
}

gm_request_body gm_read_request(gm_context *context, gm_text text) {
    if (!text.bytes)
        gm_fail(context, GM_ERROR_ARGUMENT, NULL, "the schema is NULL");
    gm_request_body request = {.document = gm_json_parse(context, text)};
    if (!is_request(context, request.document)) {
        GM_PUSH(context, request.roots,
                (gm_root){gm_note_schema(context, &request, request.document, false), NULL});
        return request;
    }
    const gm_json *format = gm_read_output_format(context, &request);
    if (!gm_read_tools(context, &request, format) && !format)
        gm_fail(
            context, GM_ERROR_SCHEMA, NULL,
            "this request names no constraint: it needs tools, or a schema in response_format, text.format, "
            "output_config.format, generationConfig or structured_outputs");
    return request;
}

typedef struct emission {
    gm_machine *machine;
    const gm_request_body *request;
} emission;

static void emit_source(gm_context *context, void *argument) {
    const emission *job = argument;
    const gm_json *source = job->request->source;
    if (job->request->constraint == GM_CONSTRAINT_REGEX) {
        gm_emit_regex(job->machine, source->text);
    } else if (job->request->constraint == GM_CONSTRAINT_GBNF) {
        gm_emit_gbnf(job->machine, source->text);
    } else {
        gm_text *choices = GM_NEW(context, gm_text, source->count);
        for (uint32_t i = 0; i < source->count; i++)
            choices[i] = source->items[i].text;
        gm_emit_choices(job->machine, choices, source->count);
    }
}

void gm_emit_request(gm_machine *machine, const gm_request_body *request) {
    if (request->constraint == GM_CONSTRAINT_JSON)
        gm_emit_json_document(machine, request->roots.items, request->roots.count);
    else if (request->constraint == GM_CONSTRAINT_CALLS)
        gm_emit_text_with_calls(machine, request->roots.items, request->roots.count, request->one_call);
    else if (request->constraint == GM_CONSTRAINT_FREE_TEXT)
        gm_emit_free_text(machine);
    else if (gm_attempt(machine->context, emit_source, &(emission){machine, request}) != GM_OK)
        gm_fail_within(machine->context, request->source);
}

static void request_front_end(gm_machine *machine, const void *input) {
    const gm_request_body request = gm_read_request(machine->context, *(const gm_text *)input);
    gm_require_strict(machine->context, &request);
    gm_emit_request(machine, &request);
}

gm_status gm_compile_request(const gm_vocab *vocab, const char *json, size_t length,
                             const gm_compile_options *options, gm_grammar **out, gm_error *error) {
    return gm_compile(vocab, request_front_end, &(gm_text){json, length}, options, out, error);
}
