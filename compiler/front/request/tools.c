/* A request's tools, and which of them its tool_choice lets the model call. */
#include "front/request/dialect.h"
#include "front/request/edit.h"
#include "front/request/fields.h"

typedef enum call_mode { CALL_AUTO, CALL_NONE, CALL_REQUIRED } call_mode;

typedef struct tool {
    const gm_json *name;
    const gm_json *schema; /* NULL for a tool that takes no JSON arguments, such as a provider's own */
    bool chosen;
} tool;

typedef struct toolbox {
    gm_context *context;
    gm_request_body *request;
    gm_interner names;
    GM_VECTOR(tool) tools;
    call_mode mode;
    bool restricted; /* to the chosen tools */
} toolbox;

static void add_tool(toolbox *box, const gm_json *name, const gm_json *schema) {
    bool added = false;
    gm_intern(box->context, &box->names, name->text.bytes, name->text.length, &added);
    if (added)
        GM_PUSH(box->context, box->tools, (tool){name, schema, false});
    else if (schema)
        gm_fail(box->context, GM_ERROR_SCHEMA, name, "two tools are named \"%.200s\"", name->text.bytes);
}

/* Arguments whose schema names no type are an object; with no schema, an empty one. A reference is left to
   name the type, since older drafts ignore what stands beside it. */
static const gm_json *arguments_schema(gm_context *context, const gm_json *schema) {
    if (!schema)
        return gm_implied_schema(context, "{\"type\":\"object\",\"additionalProperties\":false}");
    if (schema->type == GM_JSON_OBJECT && !gm_json_get(schema, "type") && !gm_json_get(schema, "$ref"))
        gm_json_set(context, schema, "type", gm_new_string("object"));
    return schema;
}

static void read_function(toolbox *box, const gm_json *function, bool is_gemini) {
    gm_context *context = box->context;
    const gm_json *name = gm_typed_field(context, function, "name", GM_JSON_STRING);
    if (!name)
        gm_fail(context, GM_ERROR_SCHEMA, function, "this tool has no name");
    const gm_json *schema = gm_field(function, "parameters");
    if (schema && is_gemini) {
        gm_translate_openapi(context, schema);
    } else if (schema) {
        gm_note_schema(context, box->request, schema, gm_flag_is(context, function, "strict", true));
    } else {
        /* Anthropic has `strict` too, but without OpenAI's rules. */
        schema = gm_field(function, is_gemini ? "parameters_json_schema" : "input_schema");
        if (schema && is_gemini)
            gm_apply_property_ordering(context, schema);
        if (schema)
            gm_note_schema(context, box->request, schema, false);
    }
    add_tool(box, name, arguments_schema(context, schema));
}

/* In a tool or in a choice of one. A provider's own tool may go by its type alone. */
static const gm_json *name_in(gm_context *context, const gm_json *value) {
    static const char *const PATHS[] = {"function.name", "custom.name", "name", "type"};
    for (size_t i = 0; i < sizeof PATHS / sizeof *PATHS; i++)
        if (gm_field(value, PATHS[i]))
            return gm_typed_field(context, value, PATHS[i], GM_JSON_STRING);
    return value->type == GM_JSON_STRING ? value : NULL;
}

static void read_tool(toolbox *box, const gm_json *entry) {
    gm_context *context = box->context;
    gm_spend(context, 50 + 20 * (uint64_t)entry->count);
    gm_typed_field(context, entry, "", GM_JSON_OBJECT);
    const gm_json *type = gm_field(entry, "type");
    const gm_json *function = gm_typed_field(context, entry, "function", GM_JSON_OBJECT);
    uint32_t count = 0;
    const gm_json *declarations = gm_listed(gm_field(entry, "function_declarations"), &count);
    for (uint32_t i = 0; i < count; i++)
        read_function(box, &declarations[i], true);
    if (count)
        return;
    if (function || gm_field(entry, "input_schema") || gm_field(entry, "parameters") ||
        (type ? gm_is_string(type, "function") : gm_field(entry, "name") != NULL)) {
        read_function(box, function ? function : entry, false);
        return;
    }
    gm_warn(context, GM_WARNING_NARROWED, entry,
            "this tool has no schema for its arguments, so it is never called");
    if (name_in(context, entry))
        add_tool(box, name_in(context, entry), NULL);
}

static void restrict_to(toolbox *box, const gm_json *listed) {
    uint32_t count = 0;
    const gm_json *choices = gm_listed(listed, &count);
    for (uint32_t i = 0; i < count; i++) {
        const gm_json *name = name_in(box->context, &choices[i]);
        if (!name)
            gm_fail(box->context, GM_ERROR_SCHEMA, &choices[i], "this choice names no tool");
        const uint32_t number = gm_intern_find(&box->names, name->text.bytes, name->text.length);
        if (number >= box->tools.count)
            gm_fail(box->context, GM_ERROR_SCHEMA, name, "the request has no tool named \"%.200s\"",
                    name->text.bytes);
        box->tools.items[number].chosen = true;
        box->restricted = true;
    }
}

/* False where the word is not a mode. */
static bool read_mode(toolbox *box, const gm_json *word) {
    static const struct {
        const char *word;
        call_mode mode;
    } MODES[] = {{"auto", CALL_AUTO},         {"AUTO", CALL_AUTO},
                 {"VALIDATED", CALL_AUTO},    {"MODE_UNSPECIFIED", CALL_AUTO},
                 {"none", CALL_NONE},         {"NONE", CALL_NONE},
                 {"required", CALL_REQUIRED}, {"any", CALL_REQUIRED},
                 {"ANY", CALL_REQUIRED}};
    for (size_t i = 0; i < sizeof MODES / sizeof *MODES; i++) {
        if (gm_is_string(word, MODES[i].word)) {
            box->mode = MODES[i].mode;
            return true;
        }
    }
    return false;
}

/* A mode beside a list of the tools that it covers. */
static void read_allowed(toolbox *box, const gm_json *holder, const char *list) {
    const gm_json *mode = gm_field(holder, "mode");
    if (mode && !read_mode(box, mode))
        gm_fail(box->context, GM_ERROR_SCHEMA, mode, "the mode must be auto, none, required or any");
    restrict_to(box, gm_field(holder, list));
}

static void read_choice(toolbox *box, const gm_json *choice) {
    const gm_json *type = gm_field(choice, "type");
    if (gm_is_string(type, "allowed_tools")) {
        const gm_json *nested = gm_field(choice, "allowed_tools");
        read_allowed(box, nested ? nested : choice, "tools");
    } else if (!read_mode(box, type ? type : choice)) {
        box->mode = CALL_REQUIRED;
        restrict_to(box, choice);
    }
}

static uint32_t add_roots(const toolbox *box) {
    uint32_t added = 0;
    for (uint32_t i = 0; i < box->tools.count; i++) {
        const tool *each = &box->tools.items[i];
        if (each->schema && (each->chosen || !box->restricted)) {
            GM_PUSH(box->context, box->request->roots, (gm_root){each->schema, &each->name->text});
            added++;
        }
    }
    return added;
}

static void use_default_trigger(gm_context *context, const gm_json *tools) {
    gm_compile_options *options = &context->options;
    options->tool_trigger = "<tool_call>";
    options->tool_closer = options->tool_closer ? options->tool_closer : "</tool_call>";
    gm_warn(context, GM_WARNING_IGNORED, tools,
            "no tool trigger was given, so only calls that open with <tool_call> are constrained");
}

static void combine(const toolbox *box, const gm_json *tools, const gm_json *format) {
    gm_context *context = box->context;
    gm_request_body *request = box->request;
    if (box->mode == CALL_NONE) {
        request->constraint = format ? request->constraint : GM_CONSTRAINT_FREE_TEXT;
        return;
    }
    if (box->mode == CALL_REQUIRED) {
        if (format)
            gm_warn(context, GM_WARNING_IGNORED, format,
                    "a tool must be called, so this format has no effect");
        request->roots.count = 0;
        request->constraint = GM_CONSTRAINT_JSON;
    }
    const uint32_t callable = add_roots(box);
    if (request->roots.count == 0 && (!format || box->mode == CALL_REQUIRED))
        gm_fail(context, GM_ERROR_UNSUPPORTED, tools,
                "no tool that may be called has a schema for its arguments");
    if (callable && request->constraint != GM_CONSTRAINT_JSON)
        gm_fail(context, GM_ERROR_UNSUPPORTED, format, "optional tool calls combine only with a JSON format");
    if (box->mode == CALL_AUTO && !format) {
        request->constraint = GM_CONSTRAINT_CALLS;
        if (!context->options.tool_trigger)
            use_default_trigger(context, tools);
    }
}

bool gm_is_bare_tool(const gm_json *body) {
    return gm_is_string(gm_field(body, "type"), "function") || gm_field(body, "function_declarations") ||
           (gm_field(body, "name") && (gm_field(body, "parameters") || gm_field(body, "input_schema")));
}

bool gm_read_tools(gm_context *context, gm_request_body *request, const gm_json *format) {
    const gm_json *body = request->document;
    const bool is_bare = body->type == GM_JSON_ARRAY || gm_is_bare_tool(body);
    toolbox box = {context, request, .mode = is_bare ? CALL_REQUIRED : CALL_AUTO};
    const gm_json *tools = is_bare ? body : gm_body_field(body, "tools");
    tools = tools ? tools : gm_body_field(body, "functions");
    uint32_t count = 0;
    const gm_json *entries = gm_listed(tools, &count);
    for (uint32_t i = 0; i < count; i++)
        read_tool(&box, &entries[i]);

    const gm_json *choice = gm_body_field(body, "tool_choice");
    choice = choice ? choice : gm_body_field(body, "function_call");
    if (choice)
        read_choice(&box, choice);
    read_allowed(&box, gm_body_field(body, "tool_config.function_calling_config"), "allowed_function_names");
    request->one_call = gm_flag_is(context, gm_body_field(body, "parallel_tool_calls"), "", false) ||
                        gm_flag_is(context, choice, "disable_parallel_tool_use", true);
    if (count == 0 && box.mode == CALL_REQUIRED)
        gm_fail(context, GM_ERROR_SCHEMA, choice, "a tool must be called, but the request has none");
    if (count)
        combine(&box, tools, format);
    return count > 0;
}
