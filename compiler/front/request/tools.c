/* A request's tools, and which of them its tool_choice lets the model call. */
#include "front/request/dialect.h"
#include "front/request/edit.h"
#include "front/request/fields.h"
#include "front/request/unread.h"

typedef enum call_mode { CALL_AUTO, CALL_NONE, CALL_REQUIRED } call_mode;

typedef struct tool {
    const gm_json *name;
    const gm_json *schema;  /* NULL for a tool that takes no JSON arguments, such as a provider's own */
    const gm_json *group;   /* the name of its namespace, or NULL */
    const gm_json *grammar; /* of a custom tool's input, or NULL */
    bool chosen;
} tool;

typedef struct toolbox {
    gm_context *context;
    gm_request_body *request;
    gm_interner names;
    GM_VECTOR(tool) tools;
    const gm_json *first; /* the first field that lists tools */
    const gm_json *group; /* the name of the namespace being read */
    bool may_repeat;      /* a conversation may declare a tool again */
    call_mode mode;
    bool named;      /* the choice is one tool, and not a mode */
    bool restricted; /* to the chosen tools */
} toolbox;

static const gm_json *take(const toolbox *box, const gm_json *object, const char *path) {
    return gm_take(box->context, box->request, object, path);
}

static void add_tool(toolbox *box, const gm_json *name, const gm_json *schema, const gm_json *grammar) {
    bool added = false;
    const uint32_t number = gm_intern(box->context, &box->names, name->text.bytes, name->text.length, &added);
    if (added)
        GM_PUSH(box->context, box->tools, (tool){name, schema, box->group, grammar, false});
    else if (box->may_repeat)
        box->tools.items[number] = (tool){name, schema, box->tools.items[number].group, grammar, false};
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
    static const char *const RESULTS[] = {"output_schema", "response", "response_json_schema"};
    for (size_t i = 0; i < sizeof RESULTS / sizeof *RESULTS; i++) /* the tool's result, not the model's */
        take(box, function, RESULTS[i]);
    take(box, name, "");
    const gm_json *schema = gm_field(function, "parameters");
    if (schema && is_gemini) {
        gm_translate_openapi(context, schema);
        gm_mark_schema(context, box->request, schema);
    } else if (schema) {
        gm_note_schema(context, box->request, schema, gm_flag_is(context, function, "strict", true));
    } else {
        /* Anthropic has `strict` too, but without OpenAI's rules. */
        schema = gm_field(function, "parameters_json_schema");
        if (schema)
            gm_apply_property_ordering(context, schema);
        schema = schema ? schema : gm_field(function, "input_schema");
        if (schema)
            gm_note_schema(context, box->request, schema, false);
    }
    add_tool(box, name, arguments_schema(context, schema), NULL);
}

/* In a tool or in a choice of one. A provider's own tool may go by its type alone. */
static const gm_json *name_in(gm_context *context, const gm_json *value) {
    static const char *const PATHS[] = {"function.name", "custom.name", "name", "type"};
    for (size_t i = 0; i < sizeof PATHS / sizeof *PATHS; i++)
        if (gm_field(value, PATHS[i]))
            return gm_typed_field(context, value, PATHS[i], GM_JSON_STRING);
    return value->type == GM_JSON_STRING ? value : NULL;
}

/* Some tools may be called only from code that the model writes. */
static bool is_called_directly(const gm_json *entry) {
    uint32_t count = 0;
    const gm_json *callers = gm_listed(gm_field(entry, "allowed_callers"), &count);
    for (uint32_t i = 0; i < count; i++)
        if (gm_is_string(&callers[i], "direct"))
            return true;
    return count == 0;
}

static bool is_function(const gm_json *entry) {
    const gm_json *type = gm_field(entry, "type");
    if (gm_field(entry, "function") || gm_is_string(type, "function"))
        return true;
    const bool has_schema = gm_field(entry, "input_schema") || gm_field(entry, "parameters");
    return type ? has_schema && gm_field(entry, "name") : has_schema || gm_field(entry, "name");
}

static bool is_custom(const gm_json *entry) {
    return gm_is_string(gm_field(entry, "type"), "custom");
}

/* NULL for free text. Here and below, Chat Completions nests what the Responses API has flat. */
static const gm_json *grammar_in(gm_context *context, const gm_json *format) {
    const gm_json *type = gm_typed_field(context, format, "type", GM_JSON_STRING);
    if (!format || gm_is_string(type, "text"))
        return NULL;
    if (!gm_is_string(type, "grammar")) {
        gm_refuse_field(context, type ? type : format,
                        "a custom tool's format must be of the type text or grammar");
        return NULL;
    }
    const gm_json *nested = gm_typed_field(context, format, "grammar", GM_JSON_OBJECT);
    const gm_json *grammar = nested ? nested : format, *syntax = gm_field(grammar, "syntax");
    if (!gm_typed_field(context, grammar, "definition", GM_JSON_STRING))
        gm_fail(context, GM_ERROR_SCHEMA, grammar, "this grammar has no \"definition\"");
    if (!gm_is_string(syntax, "lark") && !gm_is_string(syntax, "regex"))
        gm_fail(context, GM_ERROR_SCHEMA, syntax ? syntax : grammar, "the syntax must be lark or regex");
    return grammar;
}

/* OpenAI's custom tool takes text. As in vLLM, that is the one argument of a function. */
static void read_custom_tool(toolbox *box, const gm_json *entry) {
    gm_context *context = box->context;
    const gm_json *nested = gm_typed_field(context, entry, "custom", GM_JSON_OBJECT),
                  *custom = nested ? nested : entry;
    const gm_json *name = take(box, gm_typed_field(context, custom, "name", GM_JSON_STRING), "");
    if (!name)
        gm_fail(context, GM_ERROR_SCHEMA, custom, "this tool has no name");
    const gm_json *format = gm_typed_field(context, take(box, custom, "format"), "", GM_JSON_OBJECT);
    add_tool(box, name,
             gm_implied_schema(context,
                               "{\"type\":\"object\",\"properties\":{\"input\":{\"type\":\"string\"}},"
                               "\"required\":[\"input\"],\"additionalProperties\":false}"),
             grammar_in(context, format));
}

static void read_tools(toolbox *box, const gm_json *listed);

static void read_tool(toolbox *box, const gm_json *entry) {
    gm_context *context = box->context;
    gm_spend(context, 50 + 40 * (uint64_t)entry->count);
    gm_typed_field(context, entry, "", GM_JSON_OBJECT);
    const gm_json *function = gm_typed_field(context, entry, "function", GM_JSON_OBJECT);
    uint32_t count = 0;
    const gm_json *declarations = gm_listed(gm_field(entry, "function_declarations"), &count);
    for (uint32_t i = 0; i < count; i++)
        read_function(box, &declarations[i], true);
    if (count)
        return;
    if (gm_is_string(gm_field(entry, "type"), "namespace")) {
        box->group = gm_typed_field(context, entry, "name", GM_JSON_STRING);
        read_tools(box, gm_field(entry, "tools"));
        box->group = NULL;
    } else if (is_function(entry) && is_called_directly(entry)) {
        read_function(box, function ? function : entry, false);
    } else if (is_custom(entry) && is_called_directly(entry)) {
        read_custom_tool(box, entry);
    } else {
        gm_warn(context, GM_WARNING_NARROWED, take(box, entry, ""), "this tool %s, so it is never called",
                is_called_directly(entry) ? "has no schema for its arguments" : "allows no direct caller");
        if (name_in(context, entry))
            add_tool(box, name_in(context, entry), NULL, NULL);
    }
}

static void read_tools(toolbox *box, const gm_json *listed) {
    uint32_t count = 0;
    const gm_json *entries = gm_listed(gm_mark(box->context, box->request, listed, GM_READ_PART), &count);
    box->first = count && !box->first ? listed : box->first;
    for (uint32_t i = 0; i < count; i++)
        read_tool(box, &entries[i]);
}

/* OpenAI's input items and SGLang's messages can declare tools, and Anthropic's blocks can change them. */
static void read_conversation(toolbox *box, const gm_json *turns) {
    box->may_repeat = true;
    for (uint32_t i = 0; turns && turns->type == GM_JSON_ARRAY && i < turns->count; i++) {
        const gm_json *turn = &turns->items[i];
        const gm_json *tools = gm_json_get(turn, "tools");
        if (tools && tools->type == GM_JSON_ARRAY &&
            !gm_is_string(gm_field(turn, "type"), "mcp_list_tools")) {
            read_tools(box, tools);
            take(box, turns, "");
        }
        const gm_json *blocks = gm_json_get(turn, "content");
        for (uint32_t j = 0; blocks && j < blocks->count; j++) {
            const gm_json *type = gm_json_get(&blocks->items[j], "type");
            if (gm_is_string(type, "tool_addition") || gm_is_string(type, "tool_removal"))
                gm_refuse_field(box->context, &blocks->items[j],
                                "a change of tools can't be enforced; list the current ones in \"tools\"");
        }
    }
}

static void choose_tool(toolbox *box, const gm_json *choice) {
    const gm_json *name = name_in(box->context, choice);
    if (!name)
        gm_fail(box->context, GM_ERROR_SCHEMA, choice, "this choice names no tool");
    const bool is_group = gm_is_string(gm_field(choice, "type"), "namespace");
    uint32_t found = is_group ? UINT32_MAX : gm_intern_find(&box->names, name->text.bytes, name->text.length);
    gm_spend(box->context, is_group ? box->tools.count : 1);
    for (uint32_t i = 0; is_group && i < box->tools.count; i++) {
        const gm_json *group = box->tools.items[i].group;
        if (group && gm_text_equal(group->text, name->text)) {
            box->tools.items[i].chosen = true;
            found = i;
        }
    }
    if (found >= box->tools.count)
        gm_fail(box->context, GM_ERROR_SCHEMA, name, "the request has no tool named \"%.200s\"",
                name->text.bytes);
    box->tools.items[found].chosen = true;
    if (gm_field(choice, "tools"))
        gm_refuse_field(box->context, gm_field(choice, "tools"), "list each tool as a choice of its own");
}

/* An empty list allows no tool. */
static void restrict_to(toolbox *box, const gm_json *listed) {
    uint32_t count = 0;
    const gm_json *choices = gm_listed(take(box, listed, ""), &count);
    for (uint32_t i = 0; i < count; i++)
        choose_tool(box, &choices[i]);
    box->restricted = listed != NULL;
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
                 {"ANY", CALL_REQUIRED},      {"REQUIRED", CALL_REQUIRED},
                 {"validated", CALL_AUTO}};
    for (size_t i = 0; i < sizeof MODES / sizeof *MODES; i++) {
        if (gm_is_string(word, MODES[i].word)) {
            box->mode = MODES[i].mode;
            return true;
        }
    }
    return false;
}

/* A mode beside a list of the tools that it covers. */
static void read_allowed(toolbox *box, const gm_json *holder, const gm_json *list) {
    gm_typed_field(box->context, gm_mark(box->context, box->request, holder, GM_READ_BY_MEMBER), "",
                   GM_JSON_OBJECT);
    const gm_json *mode = take(box, holder, "mode");
    if (mode && !read_mode(box, mode))
        gm_fail(box->context, GM_ERROR_SCHEMA, mode, "the mode must be auto, none, required or any");
    restrict_to(box, list);
}

static void read_choice(toolbox *box, const gm_json *choice) {
    gm_mark(box->context, box->request, choice, GM_READ_BY_MEMBER);
    const gm_json *type = take(box, choice, "type");
    const gm_json *nested = gm_field(choice, "allowed_tools");
    box->request->one_call |=
        gm_flag_is(box->context, take(box, choice, "disable_parallel_tool_use"), "", true);
    if (nested || gm_is_string(type, "allowed_tools")) {
        read_allowed(box, nested ? nested : choice, gm_field(nested ? nested : choice, "tools"));
    } else if (!read_mode(box, type ? type : choice)) {
        box->mode = CALL_REQUIRED;
        box->named = true;
        restrict_to(box, choice);
    }
}

/* Returns the field that it read. A second one is left unread, and so refused. */
static const gm_json *read_any_choice(toolbox *box) {
    const gm_json *choice = gm_body_field(box->context, box->request, "tool_choice");
    choice = choice ? choice : gm_body_field(box->context, box->request, "function_call");
    if (choice) {
        read_choice(box, choice);
        return choice;
    }
    choice = gm_body_field(box->context, box->request, "tool_config.function_calling_config");
    /* In protocol buffers an empty list is one that is not set. */
    const gm_json *names = gm_field(choice, "allowed_function_names");
    read_allowed(box, choice, names && !gm_is_blank(names) ? names : NULL);
    return choice;
}

static uint32_t add_roots(const toolbox *box) {
    uint32_t added = 0;
    for (uint32_t i = 0; i < box->tools.count; i++) {
        const tool *each = &box->tools.items[i];
        if (each->schema && (each->chosen || !box->restricted)) {
            GM_PUSH(box->context, box->request->roots, (gm_root){each->schema, &each->name->text});
            if (each->grammar)
                GM_PUSH(box->context, box->request->custom_tools,
                        (gm_custom_tool){&each->name->text, each->grammar});
            added++;
        }
    }
    return added;
}

/* With no trigger, the output is a custom tool's input where that tool alone may be called, and must be. */
static void call_custom_tool(const toolbox *box, const gm_json *format) {
    gm_request_body *request = box->request;
    if (box->mode != CALL_REQUIRED)
        gm_fail(
            box->context, GM_ERROR_UNSUPPORTED, format,
            "beside a custom tool's grammar, a format needs the tool_trigger option to tell it from a call");
    if (request->roots.count == 1) {
        request->constraint = GM_CONSTRAINT_INPUT;
        request->source = gm_field(request->custom_tools.items[0].grammar, "definition");
    }
}

static void use_default_trigger(gm_context *context, const gm_json *tools) {
    gm_compile_options *options = &context->options;
    options->tool_trigger = "<tool_call>";
    options->tool_closer = options->tool_closer ? options->tool_closer : "</tool_call>";
    gm_warn(context, GM_WARNING_IGNORED, tools,
            "no tool trigger was given, so only calls that open with <tool_call> are constrained");
}

static void combine(const toolbox *box, const gm_json *tools, const gm_json *format, const gm_json *choice) {
    gm_context *context = box->context;
    gm_request_body *request = box->request;
    if (request->constraint == GM_CONSTRAINT_TAG) {
        gm_warn(context, GM_WARNING_IGNORED, tools, "the structural tag alone says which calls are allowed");
        return;
    }
    if (box->mode == CALL_NONE) {
        request->constraint = format ? request->constraint : GM_CONSTRAINT_FREE_TEXT;
        return;
    }
    if (box->mode == CALL_REQUIRED) {
        if (format && request->constraint != GM_CONSTRAINT_JSON)
            gm_refuse_field(context, format, "a tool must be called, so this can't be enforced as well");
        else if (format)
            gm_warn(context, GM_WARNING_IGNORED, format,
                    "a tool must be called, so this format has no effect");
        request->roots.count = 0;
        request->source = NULL;
        request->constraint = GM_CONSTRAINT_JSON;
    }
    const uint32_t callable = add_roots(box);
    if (box->mode == CALL_REQUIRED ? callable == 0 : request->roots.count == 0 && !format && !box->restricted)
        gm_fail(context, GM_ERROR_UNSUPPORTED, box->restricted ? choice : tools,
                "the request allows no tool that has a schema for its arguments");
    if (callable && request->constraint != GM_CONSTRAINT_JSON)
        gm_fail(context, GM_ERROR_UNSUPPORTED, format, "optional tool calls combine only with a JSON format");
    if (box->mode == CALL_AUTO && !format) {
        request->constraint = GM_CONSTRAINT_CALLS;
        if (!context->options.tool_trigger)
            use_default_trigger(context, tools);
    } else if (callable && context->options.tool_trigger) {
        request->constraint = GM_CONSTRAINT_ONLY_CALLS;
        request->named = box->named;
    } else if (request->custom_tools.count) {
        call_custom_tool(box, format);
    }
}

bool gm_is_bare_tool(const gm_json *body) {
    if (gm_field(body, "messages") || gm_field(body, "inputs") || gm_field(body, "tools"))
        return false;
    return gm_is_string(gm_field(body, "type"), "function") || gm_field(body, "function_declarations") ||
           (gm_field(body, "name") && (gm_field(body, "parameters") || gm_field(body, "input_schema") ||
                                       gm_field(body, "parameters_json_schema")));
}

bool gm_read_tools(gm_context *context, gm_request_body *request, const gm_json *format) {
    const gm_json *body = request->document;
    const bool is_bare = body->type == GM_JSON_ARRAY || gm_is_bare_tool(body);
    toolbox box = {context, request, .mode = is_bare ? CALL_REQUIRED : CALL_AUTO};
    read_tools(&box, is_bare ? body : gm_body_field(context, request, "tools"));
    read_tools(&box, gm_body_field(context, request, "functions"));
    read_conversation(&box, gm_field(body, "messages"));
    read_conversation(&box, gm_field(body, "input"));
    const gm_json *choice = read_any_choice(&box);
    request->one_call |= gm_flag_is(
        context, take(&box, gm_body_field(context, request, "parallel_tool_calls"), ""), "", false);
    if (!box.first && box.mode == CALL_REQUIRED)
        gm_fail(context, GM_ERROR_SCHEMA, choice, "a tool must be called, but the request has none");
    if (box.first)
        combine(&box, box.first, format, choice);
    return box.first != NULL;
}
