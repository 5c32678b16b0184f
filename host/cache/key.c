/* A key is a series of fields, each of which shows its own end, so different series never run together. */
#include "cache/key.h"

#include "front/request/request.h"
#include "json/writer.h"

#include <string.h>

_Static_assert(sizeof(gm_compile_options) == 128, "a new option belongs in add_options");

static void add_number(gm_context *context, gm_writer *key, uint64_t number) {
    gm_write(context, key, (const char *)&number, sizeof number);
}

static void add_text(gm_context *context, gm_writer *key, gm_text text) {
    add_number(context, key, text.bytes ? text.length : UINT64_MAX);
    gm_write(context, key, text.bytes, text.bytes ? text.length : 0);
}

static void add_string(gm_context *context, gm_writer *key, const char *string) {
    add_text(context, key, (gm_text){string, string ? strlen(string) : 0});
}

/* With its place, which warnings and errors quote. */
static void add_json(gm_context *context, gm_writer *key, const gm_json *value) {
    char pointer[sizeof context->error.pointer] = "";
    if (value) {
        gm_json_pointer(value, pointer, sizeof pointer);
        gm_write_json(context, key, value, 0);
    }
    gm_write(context, key, "", 1);
    add_string(context, key, pointer);
}

static void add_options(gm_context *context, gm_writer *key) {
    const gm_compile_options *options = &context->options;
    const uint64_t numbers[] = {
        options->whitespace,        options->max_whitespace, options->max_depth,
        options->any_order,         options->lenient,        options->allow_refusal,
        options->max_input_bytes,   options->max_states,     options->max_table_bytes,
        options->max_input_nesting, options->max_work,       options->max_memory_bytes,
        options->document_count,    options->schema_order,   options->open_objects};
    gm_write(context, key, (const char *)numbers, sizeof numbers);
    add_string(context, key, options->tool_trigger);
    add_string(context, key, options->tool_closer);
    for (size_t i = 0; options->documents && i < options->document_count; i++) {
        const gm_document *document = &options->documents[i];
        add_string(context, key, document->uri);
        add_text(context, key, (gm_text){document->json, document->length});
    }
}

static void add_request(gm_context *context, gm_writer *key, const gm_request_body *request) {
    add_number(context, key, request->constraint);
    add_number(context, key, request->one_call);
    add_json(context, key, request->source);
    add_number(context, key, request->roots.count);
    for (uint32_t i = 0; i < request->roots.count; i++) {
        const gm_root *root = &request->roots.items[i];
        add_text(context, key, root->name ? *root->name : (gm_text){0});
        add_json(context, key, root->schema);
    }
    add_number(context, key, request->schemas.count);
    for (uint32_t i = 0; i < request->schemas.count; i++) /* a strict one is checked even if not chosen */
        add_json(context, key, request->schemas.items[i].strict ? request->schemas.items[i].schema : NULL);
    add_number(context, key, context->warnings.count);
    for (uint32_t i = 0; i < context->warnings.count; i++) {
        add_string(context, key, context->warnings.items[i].pointer);
        add_string(context, key, context->warnings.items[i].message);
    }
}

gm_text gm_cache_key(gm_context *context, gm_source source, gm_text text) {
    gm_writer key = {0};
    add_number(context, &key, source);
    if (source == GM_SOURCE_JSON_SCHEMA) {
        add_json(context, &key, gm_json_parse(context, text));
    } else if (source == GM_SOURCE_REQUEST) {
        const gm_request_body request = gm_read_request(context, text);
        add_request(context, &key, &request);
    } else {
        add_text(context, &key, text);
    }
    add_options(context, &key); /* last, since reading a request may set some */
    return gm_written(context, &key);
}
