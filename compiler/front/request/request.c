/* Tells a request from a schema, and reads what it asks for. */
#include "front/request/request.h"

#include "front/request/edit.h"
#include "front/request/fields.h"
#include "front/request/unread.h"
#include "schema/subschemas.h"

static bool has_any(const gm_json *root, const char *const *paths) {
    while (*paths && !gm_field(root, *paths))
        paths++;
    return *paths != NULL;
}

static bool has_list(const gm_json *root, const char *name) {
    const gm_json *field = gm_json_get(root, name);
    return field && field->type == GM_JSON_ARRAY;
}

/* Schemas carry all sorts of keys of their own, so a common word makes a request only where the object has
   no real keyword, or together with a second sign. */
static bool is_request(gm_context *context, const gm_json *root) {
    static const char *const SURE[] = {"response_format",
                                       "text.format",
                                       "text_format",
                                       "output_config",
                                       "generation_config",
                                       "response_schema",
                                       "response_json_schema",
                                       "response_mime_type",
                                       "structured_outputs",
                                       "guided_json",
                                       "guided_regex",
                                       "guided_choice",
                                       "guided_grammar",
                                       "sampling_params",
                                       "tool_choice",
                                       "extra_body",
                                       NULL};
    static const char *const PROMPTS[] = {"messages", "input", "inputs", "contents", "prompt", NULL};
    static const char *const CONSTRAINTS[] = {"tools",
                                              "functions",
                                              "output_format",
                                              "json_schema",
                                              "schema",
                                              "grammar",
                                              "regex",
                                              "ebnf",
                                              "structural_tag",
                                              "config.response_schema",
                                              "config.response_json_schema",
                                              "config.response_mime_type",
                                              "config.tools",
                                              NULL};
    if (root->type != GM_JSON_OBJECT)
        return root->type == GM_JSON_ARRAY;
    gm_spend(context, 60 * (uint64_t)root->count);
    const gm_json *type = gm_json_get(root, "type");
    if (has_any(root, SURE) || has_list(root, "messages") || has_list(root, "contents") ||
        gm_is_string(type, "function") || (type && gm_is_bare_format(root)) || gm_is_bare_tag(root))
        return true;
    const gm_json *format = gm_json_get(root, "format");
    const bool has_prompt = has_any(root, PROMPTS);
    const bool has_constraint = has_any(root, CONSTRAINTS) || gm_is_string(format, "json") ||
                                (format && format->type == GM_JSON_OBJECT);
    if (has_prompt + has_constraint + (gm_field(root, "model") != NULL) >= 2)
        return true;
    return !gm_json_get(root, "$schema") && !gm_looks_like_schema(root) &&
           (has_prompt || has_constraint || gm_json_get(root, "messages") || gm_is_bare_tool(root));
}

/* A line of a batch file, which a stray keyword makes look like a schema. */
static void refuse_wrapped_request(gm_context *context, const gm_json *root) {
    static const char *const WRAPPERS[] = {"body", "params", "request", "model_input"};
    for (size_t i = 0; i < sizeof WRAPPERS / sizeof *WRAPPERS; i++) {
        const gm_json *inner = gm_field(root, WRAPPERS[i]);
        const gm_json *model = gm_field(inner, "model");
        if (inner && (has_list(inner, "messages") || has_list(inner, "contents") ||
                      (model && model->type == GM_JSON_STRING && is_request(context, inner))))
            gm_refuse_field(context, inner, "this is a request inside a schema: pass the request by itself");
    }
}

/* A schema without keywords may be a request of some unknown shape. */
static void check_bare_schema(gm_context *context, const gm_request_body *request) {
    const gm_json *root = request->document;
    if (gm_looks_like_schema(root)) {
        refuse_wrapped_request(context, root);
        return;
    }
    if (!gm_json_get(root, "$schema"))
        gm_refuse_unread(context, request);
    const gm_json *unknown = NULL;
    for (uint32_t i = 0; i < root->count; i++) {
        const gm_holding holding = gm_keyword_holding(root->items[i].key);
        if (holding > GM_HOLDS_NOTE)
            return;
        unknown = !unknown && holding == GM_HOLDS_UNKNOWN ? &root->items[i] : unknown;
    }
    if (unknown)
        gm_warn(context, GM_WARNING_IGNORED, unknown,
                "this is neither a keyword nor a request's field, and the schema allows any JSON value");
}

gm_request_body gm_read_request(gm_context *context, gm_text text) {
    if (!text.bytes)
        gm_fail(context, GM_ERROR_ARGUMENT, NULL, "the schema is NULL");
    gm_request_body request = {.document = gm_json_parse(context, text)};
    const gm_json *body = request.document;
    if (!is_request(context, body)) {
        GM_PUSH(context, request.roots, (gm_root){gm_note_schema(context, &request, body, false), NULL});
        check_bare_schema(context, &request);
        return request;
    }
    if (gm_is_bare_tool(body))
        GM_PUSH(context, request.holders, body);
    else
        gm_find_holders(context, &request);
    const gm_json *format = gm_is_bare_tool(body) ? NULL : gm_read_output_format(context, &request);
    const bool has_tools = gm_read_tools(context, &request, format);
    gm_refuse_unread(context, &request);
    if (!has_tools && !format)
        gm_fail(
            context, GM_ERROR_SCHEMA, NULL,
            "this request names no constraint: it needs tools, or a schema in response_format, text.format, "
            "output_config.format, generationConfig or structured_outputs");
    return request;
}
