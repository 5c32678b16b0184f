/* Finding fields in a request, however its client spells them. */
#include "front/request/fields.h"

#include "front/request/unread.h"

#include <string.h>

static bool is_camel_case_of(gm_text key, gm_text name) {
    size_t at = 0;
    for (size_t i = 0; i < name.length; i++, at++) {
        const int expected = name.bytes[i] == '_' ? name.bytes[++i] - 'a' + 'A' : name.bytes[i];
        if (at == key.length || key.bytes[at] != expected)
            return false;
    }
    return at == key.length;
}

static const gm_json *member_named(const gm_json *object, gm_text name) {
    for (uint32_t i = 0; object->type == GM_JSON_OBJECT && i < object->count; i++) {
        const gm_json *member = &object->items[i];
        if (member->type != GM_JSON_NULL &&
            (gm_text_equal(member->key, name) || is_camel_case_of(member->key, name)))
            return member;
    }
    return NULL;
}

const gm_json *gm_field(const gm_json *object, const char *path) {
    while (object && *path) {
        const size_t length = strcspn(path, ".");
        object = member_named(object, (gm_text){path, length});
        path += length + (path[length] == '.');
    }
    return object;
}

const gm_json *gm_held_field(gm_context *context, gm_request_body *request, const gm_json *holder,
                             const char *path) {
    gm_spend(context, 4 + holder->count);
    const gm_json *extra = holder == request->document ? gm_field(holder, "extra_body") : NULL;
    const gm_json *own = gm_field(holder, path);
    const gm_text first = {path, strcspn(path, ".")};
    for (uint32_t i = 0; extra && extra->type == GM_JSON_OBJECT && i < extra->count; i++) {
        if (!gm_text_equal(extra->items[i].key, first) && !is_camel_case_of(extra->items[i].key, first))
            continue;
        if (own)
            gm_warn(context, GM_WARNING_IGNORED,
                    gm_mark(context, request, member_named(holder, first), GM_READ_WHOLE),
                    "extra_body replaces this field");
        return gm_field(extra, path);
    }
    return own;
}

void gm_find_holders(gm_context *context, gm_request_body *request) {
    static const char *const NAMES[] = {
        "generation_config", /* Gemini */
        "config",            /* Gemini's SDK */
        "sampling_params",   /* SGLang's own endpoint */
        "parameters",        /* TGI's own endpoint */
        "completion_args",   /* Mistral's conversations */
    };
    GM_PUSH(context, request->holders, request->document);
    for (size_t i = 0; i < sizeof NAMES / sizeof *NAMES; i++) {
        const gm_json *holder = gm_held_field(context, request, request->document, NAMES[i]);
        if (holder && holder->type == GM_JSON_OBJECT && !gm_looks_like_schema(holder))
            GM_PUSH(context, request->holders, holder);
    }
}

const gm_json *gm_body_field(gm_context *context, gm_request_body *request, const char *path) {
    const gm_json *field = NULL;
    for (uint32_t i = 0; !field && i < request->holders.count; i++)
        field = gm_held_field(context, request, request->holders.items[i], path);
    return field;
}

const gm_json *gm_typed_field(gm_context *context, const gm_json *object, const char *path,
                              gm_json_type type) {
    const gm_json *field = gm_field(object, path);
    if (field && field->type != type)
        gm_fail(context, GM_ERROR_SCHEMA, field, "the request must have %s here",
                type == GM_JSON_STRING  ? "a string"
                : type == GM_JSON_ARRAY ? "an array"
                                        : "an object");
    return field;
}

bool gm_flag_is(gm_context *context, const gm_json *object, const char *path, bool value) {
    const gm_json *field = gm_field(object, path);
    if (field && field->type != GM_JSON_TRUE && field->type != GM_JSON_FALSE)
        gm_fail(context, GM_ERROR_SCHEMA, field, "the request must have true or false here");
    return field && (field->type == GM_JSON_TRUE) == value;
}

const gm_json *gm_listed(const gm_json *value, uint32_t *count) {
    const bool is_array = value && value->type == GM_JSON_ARRAY;
    *count = is_array ? value->count : value != NULL;
    return is_array ? value->items : value;
}

const gm_json *gm_note_schema(gm_context *context, gm_request_body *request, const gm_json *schema,
                              bool strict) {
    GM_PUSH(context, request->schemas, (gm_written_schema){schema, strict});
    return gm_mark_schema(context, request, schema);
}

const gm_json *gm_mark_schema(gm_context *context, gm_request_body *request, const gm_json *schema) {
    /* One that allows anything may be a wrapper around the real schema. */
    return gm_mark(context, request, schema, gm_looks_like_schema(schema) ? GM_READ_WHOLE : GM_READ_KEYWORDS);
}

const gm_json *gm_implied_schema(gm_context *context, const char *text) {
    return gm_json_parse(context, (gm_text){text, strlen(text)});
}
