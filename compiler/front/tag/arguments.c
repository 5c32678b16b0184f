/* A json_schema format: a schema, its options and the style in which its values are written. */
#include "front/request/edit.h"
#include "front/tag/tag.h"
#include "schema/languages.h"
#include "json/writer.h"

#include <string.h>

static void read_options(gm_context *context, const gm_json *format, gm_compile_options *options) {
    memcpy(options, &context->options, sizeof *options);
    if (gm_tag_flag(context, format, "any_order", false)) {
        options->any_order = true;
        options->schema_order = false;
    }
    const uint32_t spaces = gm_tag_count(context, format, "max_whitespace_cnt");
    if (spaces == 0)
        options->whitespace = GM_WHITESPACE_COMPACT;
    else
        options->max_whitespace = gm_least(options->max_whitespace, spaces);
}

static const gm_expression *build(gm_tag_reader *reader, const gm_json *schema, const gm_json *format) {
    gm_context *context = reader->context;
    gm_compile_options options;
    read_options(context, format, &options);
    const gm_json *style = gm_tag_member(format, "style");
    if ((style && !gm_is_string(style, "json")) ||
        gm_is_string(gm_tag_member(format, "type"), "qwen_xml_parameter") ||
        gm_tag_markers(context, format, "excludes").count)
        gm_fail(context, GM_ERROR_UNSUPPORTED, format,
                "only the json style without excludes can be enforced");
    return gm_ir_json(
        reader->ir, (gm_json_value){.roots = &(gm_root){schema, NULL}, .root_count = 1, .options = &options});
}

const gm_expression *gm_read_arguments(gm_tag_reader *reader, const gm_json *schema, const gm_json *format) {
    gm_context *context = reader->context;
    if (schema->type != GM_JSON_OBJECT && schema->type != GM_JSON_TRUE && schema->type != GM_JSON_FALSE)
        gm_fail(context, GM_ERROR_SCHEMA, schema, "a schema must be an object, true or false");
    gm_writer text = {0};
    gm_write_literal(context, &text, format ? "format" : "schema");
    gm_write_json(context, &text, format ? format : schema, 0);
    bool added = false;
    const uint32_t number = gm_intern(context, &reader->known, text.items, text.count, &added);
    if (added)
        GM_PUSH(context, reader->built, build(reader, schema, format));
    return reader->built.items[number];
}
