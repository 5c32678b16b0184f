/* The fields in which each provider's request constrains the text of the reply. */
#include "automata/regex/pattern.h"
#include "base/file.h"
#include "front/request/dialect.h"
#include "front/request/edit.h"
#include "front/request/fields.h"
#include "front/request/unread.h"

typedef struct reader {
    gm_context *context;
    gm_request_body *request;
    const gm_json *chosen; /* the field that gave the constraint */
    const gm_json *mode;   /* a field that asks only for JSON, which a schema then refines */
    bool wants_object;     /* that field asks for an object */
} reader;

static const gm_json *take(reader *state, const gm_json *object, const char *path) {
    return gm_take(state->context, state->request, object, path);
}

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

static void ask_for_json(reader *state, const gm_json *field, bool object) {
    state->mode = take(state, field, "");
    state->wants_object |= object;
}

static void unquote(reader *state, const gm_json *field) {
    if (field->type == GM_JSON_STRING && gm_json_unquote(state->context, field) != GM_OK)
        gm_fail_within(state->context, field);
}

/* A schema, or a string that holds one. */
static void read_schema(reader *state, const gm_json *field) {
    unquote(state, field);
    choose_json_schema(state, field, false);
}

static void read_ollama_format(reader *state, const gm_json *field) {
    if (gm_is_string(field, "json"))
        ask_for_json(state, field, true);
    else
        read_schema(state, field);
}

static void read_object_flag(reader *state, const gm_json *field) {
    if (gm_flag_is(state->context, field, "", true))
        ask_for_json(state, field, true);
}

static void read_source(reader *state, const gm_json *field, gm_constraint constraint, gm_json_type type) {
    choose(state, take(state, field, ""), constraint);
    state->request->source = gm_typed_field(state->context, field, "", type);
}

static void read_regex(reader *state, const gm_json *field) {
    read_source(state, field, GM_CONSTRAINT_REGEX, GM_JSON_STRING);
}

static void read_grammar_text(reader *state, const gm_json *field) {
    read_source(state, field, GM_CONSTRAINT_GRAMMAR, GM_JSON_STRING);
    const gm_json *lazy = take(state, field->parent, "grammar_lazy");
    const gm_json *triggers = take(state, field->parent, "grammar_triggers");
    if (!gm_flag_is(state->context, lazy, "", true))
        return;
    state->request->triggers = gm_typed_field(state->context, triggers, "", GM_JSON_ARRAY);
    if (!triggers || triggers->count == 0)
        gm_fail(state->context, GM_ERROR_SCHEMA, lazy, "a lazy grammar needs grammar_triggers");
}

static void read_choices(reader *state, const gm_json *field) {
    read_source(state, field, GM_CONSTRAINT_CHOICES, GM_JSON_ARRAY);
    for (uint32_t i = 0; i < field->count; i++)
        gm_typed_field(state->context, &field->items[i], "", GM_JSON_STRING);
}

/* A structural tag, or a string that holds one. */
static void read_tag(reader *state, const gm_json *field) {
    unquote(state, field);
    read_source(state, field, GM_CONSTRAINT_TAG, GM_JSON_OBJECT);
}

/* Takes the freest whitespace that the options and the pattern both allow. */
static void read_whitespace_pattern(reader *state, const gm_json *field) {
    gm_context *context = state->context;
    const gm_json *outer = context->where;
    context->where = gm_typed_field(context, take(state, field, ""), "", GM_JSON_STRING);
    const gm_language gaps = gm_pattern_language(context, field->text, true);
    static const char RUNS[] = "[ \t\n\r]*";
    const gm_dfa *runs = gm_pattern_language(context, (gm_text){RUNS, sizeof RUNS - 1}, true).dfa;
    const bool any = gaps.min == 0 && gaps.max >= context->options.max_whitespace &&
                     gm_dfa_subtract(context, runs, gaps.dfa)->state_count == 0;
    context->where = outer;
    if (!gm_language_holds(gaps, (gm_text){"", 0}))
        gm_refuse_field(context, field,
                        "only a whitespace pattern that allows no whitespace too can be enforced");
    else if (!gm_language_holds(gaps, (gm_text){" ", 1}))
        context->options.whitespace = GM_WHITESPACE_COMPACT;
    else if (!any && context->options.whitespace == GM_WHITESPACE_FREE)
        context->options.whitespace = GM_WHITESPACE_SPACED;
}

static void read_gemini_fields(reader *state, const gm_json *mime_type, const gm_json *openapi,
                               const gm_json *schema) {
    if (gm_is_string(take(state, mime_type, ""), "text/x.enum")) { /* one value's text, without quotes */
        const gm_json *choices = gm_field(take(state, openapi ? openapi : schema, ""), "enum");
        if (!choices)
            gm_fail(state->context, GM_ERROR_SCHEMA, mime_type, "text/x.enum needs a schema with an enum");
        read_choices(state, choices);
        return;
    }
    if (gm_is_string(mime_type, "application/json") || gm_is_string(mime_type, "APPLICATION_JSON"))
        ask_for_json(state, mime_type, false);
    else if (mime_type && !gm_is_blank(mime_type) && !gm_is_string(mime_type, "text/plain") &&
             !gm_is_string(mime_type, "TEXT_PLAIN") && !gm_is_string(mime_type, "MIME_TYPE_UNSPECIFIED"))
        gm_refuse_field(state->context, mime_type,
                        "this MIME type can't be enforced; application/json and text/x.enum can");
    if (openapi) {
        gm_translate_openapi(state->context, openapi);
        choose_schema(state, gm_mark_schema(state->context, state->request, openapi));
    }
    if (schema) {
        gm_apply_property_ordering(state->context, schema);
        choose_json_schema(state, schema, false);
    }
}

/* ---- Formats that name their type ---- */

/* Each provider has its own name for it. Any second one is left unread, and so refused. */
static const gm_json *payload_of(const gm_json *format) {
    static const char *const NAMES[] = {"json_schema", "schema", "schema_definition", "value", "grammar",
                                        "regex",       "pattern"};
    for (size_t i = 0; i < sizeof NAMES / sizeof *NAMES; i++)
        if (gm_field(format, NAMES[i]))
            return gm_field(format, NAMES[i]);
    return gm_json_get(format, "schema_");
}

/* The schema stands beside the type, or inside a wrapper that also has its name. */
static void read_json_format(reader *state, const gm_json *format, bool may_be_strict) {
    gm_context *context = state->context;
    const gm_json *type = gm_field(format, "type");
    const gm_json *holder = format;
    const gm_json *schema = payload_of(format);
    if (schema)
        unquote(state, schema);
    if (schema && schema->type == GM_JSON_OBJECT && !gm_looks_like_schema(schema) &&
        (schema == gm_field(format, "json_schema") || gm_field(schema, "schema"))) {
        holder = gm_mark(context, state->request, schema, GM_READ_BY_MEMBER);
        schema = payload_of(holder);
    }
    const bool strict_within = gm_flag_is(context, take(state, holder, "strict"), "", true);
    const bool strict = gm_flag_is(context, take(state, format, "strict"), "", true) || strict_within;
    const bool is_mode = gm_is_string(type, "json_object") || gm_is_string(type, "json");
    if (schema && !(is_mode && schema->type == GM_JSON_OBJECT && schema->count == 0))
        choose_json_schema(state, schema, may_be_strict && strict);
    else if (is_mode)
        ask_for_json(state, type, true);
    else
        gm_fail(context, GM_ERROR_SCHEMA, holder, "this format has no \"schema\"");
}

static bool is_other_medium(const gm_json *format) {
    static const char *const MEDIA[] = {"audio", "image", "video"};
    for (size_t i = 0; i < sizeof MEDIA / sizeof *MEDIA; i++)
        if (gm_is_string(gm_field(format, "type"), MEDIA[i]) ||
            (!gm_field(format, "type") && gm_field(format, MEDIA[i])))
            return !gm_field(format, "text");
    return false;
}

static void read_typed_format(reader *state, const gm_json *format, bool may_be_strict) {
    gm_context *context = state->context;
    gm_typed_field(context, format, "", GM_JSON_OBJECT);
    if (is_other_medium(format)) {
        gm_mark(context, state->request, format, GM_READ_PART);
        return;
    }
    const gm_json *type = gm_field(format, "type");
    if (gm_is_string(type, "structural_tag")) {
        read_tag(state, format);
        return;
    }
    if (gm_looks_like_schema(format) && !gm_is_string(type, "regex")) {
        choose_json_schema(state, format, false);
        return;
    }
    const gm_json *text = gm_typed_field(context, format, "text", GM_JSON_OBJECT);
    const gm_json *payload = payload_of(text ? text : format);
    gm_mark(context, state->request, text ? text : format, GM_READ_BY_MEMBER);
    gm_typed_field(context, take(state, type, ""), "", GM_JSON_STRING);
    if (text || gm_is_string(type, "text") || (!type && gm_field(format, "mime_type")))
        read_gemini_fields(state, gm_field(text ? text : format, "mime_type"), NULL, payload);
    else if (payload && gm_is_string(type, "regex"))
        read_regex(state, payload);
    else if (payload && gm_is_string(type, "grammar"))
        read_grammar_text(state, payload);
    else if (!type || gm_is_string(type, "json_schema") || gm_is_string(type, "json_object") ||
             gm_is_string(type, "json"))
        read_json_format(state, format, may_be_strict);
    else
        gm_fail(context, GM_ERROR_UNSUPPORTED, type,
                "the format \"%.100s\" can't be enforced as given; json_schema and json_object can",
                type->text.bytes);
}

/* Gemini takes a list, with a format for each medium. */
static void read_formats(reader *state, const gm_json *field) {
    uint32_t count = 0;
    const gm_json *formats = gm_listed(field, &count);
    for (uint32_t i = 0; i < count; i++)
        read_typed_format(state, &formats[i], true);
}

/* Only OpenAI's `strict` brings in the strict rules. */
static void read_format_without_rules(reader *state, const gm_json *format) {
    read_typed_format(state, format, false);
}

/* llama.cpp's is GBNF, and TGI's names its type. */
static void read_grammar(reader *state, const gm_json *field) {
    (field->type == GM_JSON_OBJECT ? read_format_without_rules : read_grammar_text)(state, field);
}

/* ---- The fields ---- */

static const struct {
    const char *path;
    void (*read)(reader *state, const gm_json *field);
    bool empty_is_absent; /* clients send "" for none */
} FIELDS[] = {
    {"response_format", read_formats, false},
    {"text.format", read_formats, false},
    {"text_format", read_formats, false},
    {"output_config.format", read_format_without_rules, false},
    {"output_format", read_format_without_rules, false},
    {"structured_outputs.json", read_schema, false},
    {"structured_outputs.json_object", read_object_flag, false},
    {"structured_outputs.regex", read_regex, false},
    {"structured_outputs.choice", read_choices, false},
    {"structured_outputs.grammar", read_grammar_text, false},
    {"structured_outputs.structural_tag", read_tag, false},
    {"structured_outputs.whitespace_pattern", read_whitespace_pattern, false},
    {"guided_json", read_schema, false},
    {"guided_regex", read_regex, false},
    {"guided_choice", read_choices, false},
    {"guided_grammar", read_grammar_text, false},
    {"guided_whitespace_pattern", read_whitespace_pattern, false},
    {"json_schema", read_schema, true}, /* llama.cpp and SGLang */
    {"grammar", read_grammar, true},
    {"regex", read_regex, true}, /* SGLang */
    {"ebnf", read_grammar_text, true},
    {"structural_tag", read_tag, true},
    {"format", read_ollama_format, true},
};

static void read_holder(reader *state, const gm_json *holder) {
    gm_context *context = state->context;
    gm_request_body *request = state->request;
    for (size_t i = 0; i < sizeof FIELDS / sizeof *FIELDS; i++) {
        const gm_json *field = gm_held_field(context, request, holder, FIELDS[i].path);
        if (field && !(FIELDS[i].empty_is_absent && gm_is_string(field, "")))
            FIELDS[i].read(state, field);
    }
    const gm_json *mime_type = gm_held_field(context, request, holder, "response_mime_type");
    const gm_json *openapi = gm_held_field(context, request, holder, "response_schema");
    read_gemini_fields(state, mime_type, openapi,
                       gm_held_field(context, request, holder, "response_json_schema"));
}

static void apply_vllm_switches(reader *state) {
    gm_context *context = state->context;
    gm_request_body *request = state->request;
    const gm_json *switches =
        gm_mark(context, request, gm_body_field(context, request, "structured_outputs"), GM_READ_BY_MEMBER);
    gm_typed_field(context, switches, "", GM_JSON_OBJECT);
    if (gm_flag_is(context, take(state, switches, "disable_any_whitespace"), "", true) &&
        context->options.whitespace == GM_WHITESPACE_FREE)
        context->options.whitespace = GM_WHITESPACE_COMPACT;
    if (gm_flag_is(context, take(state, switches, "disable_additional_properties"), "", true) &&
        request->roots.count)
        gm_close_objects(context, request->roots.items[0].schema);
}

/* JSON mode stands alone, or beside a schema that keeps to it. */
static void settle_json_mode(reader *state) {
    const gm_json *schema = state->request->roots.count ? state->request->roots.items[0].schema : NULL;
    if (!state->chosen) {
        choose_schema(
            state, gm_implied_schema(state->context, state->wants_object ? "{\"type\":\"object\"}" : "{}"));
        state->chosen = state->mode;
    } else if (!schema ||
               (state->wants_object && gm_json_get(schema, "type") && !gm_names_type(schema, "object"))) {
        gm_refuse_field(state->context, state->mode,
                        "JSON mode can't be combined with the request's other constraint");
    }
}

bool gm_is_bare_tag(const gm_json *body) {
    return gm_is_string(gm_field(body, "type"), "structural_tag") ||
           (gm_field(body, "structures") && gm_field(body, "triggers") && !gm_looks_like_schema(body));
}

bool gm_is_bare_format(const gm_json *body) {
    const gm_json *type = gm_field(body, "type");
    if (gm_field(body, "messages") || gm_field(body, "model"))
        return false;
    return gm_is_string(type, "json_schema") || gm_is_string(type, "json_object") ||
           ((gm_is_string(type, "json") || gm_is_string(type, "regex")) && gm_field(body, "value")) ||
           ((!type || gm_is_string(type, "text")) && gm_field(body, "schema"));
}

const gm_json *gm_read_output_format(gm_context *context, gm_request_body *request) {
    reader state = {.context = context, .request = request};
    if (gm_is_bare_tag(request->document))
        read_tag(&state, request->document);
    else if (gm_is_bare_format(request->document))
        read_formats(&state, request->document);
    else
        for (uint32_t i = 0; i < request->holders.count; i++)
            read_holder(&state, request->holders.items[i]);
    if (state.mode)
        settle_json_mode(&state);
    apply_vllm_switches(&state);
    return state.chosen;
}
