/* The fields in which each provider's request constrains the text of the reply. */
#include "front/request/dialect.h"
#include "front/request/edit.h"
#include "front/request/fields.h"

typedef struct reader {
    gm_context *context;
    gm_request_body *request;
    const gm_json *chosen; /* the field that gave the constraint */
    const gm_json *mode;   /* a field that asks only for JSON, and gives way to any other */
    const char *mode_schema;
} reader;

static void choose(reader *state, const gm_json *field, gm_constraint constraint) {
    if (state->chosen) {
        char other[sizeof state->context->error.pointer];
        gm_json_pointer(state->chosen, other, sizeof other);
        gm_fail(state->context, GM_ERROR_SCHEMA, field,
                "the request constrains its output twice: here and at %s", other);
    }
    state->chosen = field;
    state->request->constraint = constraint;
}

static void choose_schema(reader *state, const gm_json *schema) {
    choose(state, schema, GM_CONSTRAINT_JSON);
    GM_PUSH(state->context, state->request->roots, (gm_root){schema, NULL});
}

static void choose_json_schema(reader *state, const gm_json *schema, bool strict) {
    choose_schema(state, gm_note_schema(state->context, state->request, schema, strict));
}

static void ask_for_object(reader *state, const gm_json *field) {
    state->mode = field;
    state->mode_schema = "{\"type\":\"object\"}";
}

/* OpenAI's and Anthropic's {"type": ...}, with the schema beside the type or under `json_schema`. */
static void read_typed_format(reader *state, const gm_json *format, bool may_be_strict) {
    gm_context *context = state->context;
    gm_typed_field(context, format, "", GM_JSON_OBJECT);
    const gm_json *type = gm_typed_field(context, format, "type", GM_JSON_STRING);
    const gm_json *nested = gm_typed_field(context, format, "json_schema", GM_JSON_OBJECT);
    const gm_json *holder = nested ? nested : format;
    const gm_json *schema = gm_field(holder, "schema");
    if (gm_is_string(type, "text"))
        return;
    if (type && !gm_is_string(type, "json_schema") && !gm_is_string(type, "json_object"))
        gm_fail(context, GM_ERROR_UNSUPPORTED, type,
                "the format \"%.100s\" can't be enforced; json_schema and json_object can", type->text.bytes);
    if (schema)
        choose_json_schema(state, schema,
                           may_be_strict && (gm_flag_is(context, holder, "strict", true) ||
                                             gm_flag_is(context, format, "strict", true)));
    else if (gm_is_string(type, "json_object"))
        ask_for_object(state, format);
    else
        gm_fail(context, GM_ERROR_SCHEMA, holder, "this format has no \"schema\"");
}

static void read_openai_format(reader *state, const gm_json *format) {
    read_typed_format(state, format, true);
}

static void read_anthropic_format(reader *state, const gm_json *format) {
    read_typed_format(state, format, false);
}

/* A schema, or a string that holds one. */
static void read_schema(reader *state, const gm_json *field) {
    if (field->type == GM_JSON_STRING && gm_json_unquote(state->context, field) != GM_OK)
        gm_fail_within(state->context, field);
    choose_json_schema(state, field, false);
}

static void read_ollama_format(reader *state, const gm_json *field) {
    if (gm_is_string(field, "json"))
        ask_for_object(state, field);
    else if (!gm_is_string(field, ""))
        read_schema(state, field);
}

static void read_object_flag(reader *state, const gm_json *field) {
    if (gm_flag_is(state->context, field, "", true))
        ask_for_object(state, field);
}

static void read_regex(reader *state, const gm_json *field) {
    choose(state, field, GM_CONSTRAINT_REGEX);
    state->request->source = gm_typed_field(state->context, field, "", GM_JSON_STRING);
}

static void read_gbnf(reader *state, const gm_json *field) {
    choose(state, field, GM_CONSTRAINT_GBNF);
    state->request->source = gm_typed_field(state->context, field, "", GM_JSON_STRING);
}

/* Clients of llama.cpp's server send an empty string for no grammar. */
static void read_llama_grammar(reader *state, const gm_json *field) {
    if (!gm_is_string(field, ""))
        read_gbnf(state, field);
}

static void read_choices(reader *state, const gm_json *field) {
    choose(state, field, GM_CONSTRAINT_CHOICES);
    state->request->source = gm_typed_field(state->context, field, "", GM_JSON_ARRAY);
    for (uint32_t i = 0; i < field->count; i++)
        gm_typed_field(state->context, &field->items[i], "", GM_JSON_STRING);
}

static void refuse_field(reader *state, const gm_json *field) {
    gm_fail(state->context, GM_ERROR_UNSUPPORTED, field, "%s can't be enforced", field->key.bytes);
}

static void ignore_field(reader *state, const gm_json *field) {
    gm_warn(state->context, GM_WARNING_IGNORED, field,
            "%s has no effect; the compile options set the whitespace", field->key.bytes);
}

static bool is_json_mime_type(const gm_json *type) {
    return gm_is_string(type, "application/json") || gm_is_string(type, "APPLICATION_JSON");
}

static void read_gemini_fields(reader *state, const gm_json *mime_type, const gm_json *openapi,
                               const gm_json *schema) {
    if (gm_is_string(mime_type, "text/x.enum")) { /* the bare text of one value, without quotes */
        const gm_json *choices = gm_field(openapi ? openapi : schema, "enum");
        if (!choices)
            gm_fail(state->context, GM_ERROR_SCHEMA, mime_type, "text/x.enum needs a schema with an enum");
        read_choices(state, choices);
        return;
    }
    if (is_json_mime_type(mime_type)) {
        state->mode = mime_type;
        state->mode_schema = "{}";
    }
    if (openapi) {
        gm_translate_openapi(state->context, openapi);
        choose_schema(state, openapi);
    }
    if (schema) {
        gm_apply_property_ordering(state->context, schema);
        choose_json_schema(state, schema, false);
    }
}

static void read_gemini_config(reader *state, const gm_json *config) {
    read_gemini_fields(state, gm_field(config, "response_mime_type"), gm_field(config, "response_schema"),
                       gm_field(config, "response_json_schema"));
    uint32_t count = 0;
    const gm_json *formats = gm_listed(gm_field(config, "response_format"), &count);
    for (uint32_t i = 0; i < count; i++)
        read_gemini_fields(state, gm_field(&formats[i], "text.mime_type"), NULL,
                           gm_field(&formats[i], "text.schema"));
}

static const struct {
    const char *path;
    void (*read)(reader *state, const gm_json *field);
} FIELDS[] = {
    {"response_format", read_openai_format},
    {"text.format", read_openai_format},
    {"output_config.format", read_anthropic_format},
    {"output_format", read_anthropic_format},
    {"generation_config", read_gemini_config},
    {"config", read_gemini_config},
    {"", read_gemini_config}, /* saved by itself */
    {"structured_outputs.json", read_schema},
    {"structured_outputs.json_object", read_object_flag},
    {"structured_outputs.regex", read_regex},
    {"structured_outputs.choice", read_choices},
    {"structured_outputs.grammar", read_gbnf},
    {"structured_outputs.structural_tag", refuse_field},
    {"structured_outputs.whitespace_pattern", ignore_field},
    {"guided_json", read_schema},
    {"guided_regex", read_regex},
    {"guided_choice", read_choices},
    {"guided_grammar", read_gbnf},
    {"guided_whitespace_pattern", ignore_field},
    {"structural_tag", refuse_field},
    {"json_schema", read_schema}, /* llama.cpp's server */
    {"grammar", read_llama_grammar},
    {"format", read_ollama_format},
};

static void apply_vllm_switches(gm_context *context, const gm_request_body *request) {
    const gm_json *switches = gm_body_field(request->document, "structured_outputs");
    if (gm_flag_is(context, switches, "disable_any_whitespace", true) &&
        context->options.whitespace == GM_WHITESPACE_FREE)
        context->options.whitespace = GM_WHITESPACE_SPACED;
    if (gm_flag_is(context, switches, "disable_additional_properties", true) && request->roots.count)
        gm_close_objects(context, request->roots.items[0].schema);
}

/* The value of a response_format, or of its json_schema, saved by itself. */
static bool is_bare_format(const gm_json *body) {
    const gm_json *type = gm_field(body, "type");
    return gm_is_string(type, "json_schema") || gm_is_string(type, "json_object") ||
           (!type && gm_field(body, "schema"));
}

const gm_json *gm_read_output_format(gm_context *context, gm_request_body *request) {
    reader state = {.context = context, .request = request};
    const gm_json *body = request->document;
    if (is_bare_format(body)) {
        read_openai_format(&state, body);
    } else {
        for (size_t i = 0; i < sizeof FIELDS / sizeof *FIELDS; i++) {
            const gm_json *field = gm_field(body, FIELDS[i].path);
            field = field ? field : gm_field(gm_field(body, "extra_body"), FIELDS[i].path);
            if (field)
                FIELDS[i].read(&state, field);
        }
    }
    if (state.mode && !state.chosen) {
        choose_schema(&state, gm_implied_schema(context, state.mode_schema));
        state.chosen = state.mode;
    }
    apply_vllm_switches(context, request);
    return state.chosen;
}
