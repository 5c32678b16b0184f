/* A json_schema format: a schema, its options and the style in which its values are written. */
#include "front/request/edit.h"
#include "front/tag/markup.h"
#include "ir/regular.h"
#include "json/writer.h"

#include <string.h>

/* Each byte of a gap is a state, since markup may start with whitespace of its own. */
enum { WIDEST_GAP = 2 };

/* Returns the widest gap in markup. */
static uint32_t read_options(gm_context *context, const gm_json *format, gm_compile_options *options) {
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
    return gm_least(gm_least(spaces, options->max_whitespace), WIDEST_GAP);
}

static const gm_style *read_style(gm_context *context, const gm_json *format) {
    const gm_json qwen = gm_new_string("qwen_xml");
    if (gm_is_string(gm_tag_member(format, "type"), "qwen_xml_parameter"))
        return gm_find_style(context, &qwen);
    return gm_tag_member(format, "style") ? gm_find_style(context, gm_tag_member(format, "style")) : NULL;
}

static const gm_dfa *texts_without(gm_context *context, gm_texts excludes) {
    const gm_dispatch text = {.excludes = excludes.items, .exclude_count = excludes.count};
    return excludes.count ? gm_dispatch_dfa(context, &text, true, false) : NULL;
}

static void set_up(gm_markup *markup, uint32_t gap, gm_texts excludes) {
    gm_context *context = markup->context;
    const gm_style *style = markup->style;
    gm_charset spaces = {0};
    gm_charset_add(context, &spaces, '\t', '\n');
    gm_charset_add(context, &spaces, '\r', '\r');
    gm_charset_add(context, &spaces, ' ', ' ');
    markup->gap = gm_ir_repeat(markup->ir, gm_ir_class(markup->ir, spaces), 0, gap);
    markup->names = texts_without(context, excludes);
    if (style)
        GM_PUSH(context, excludes, (gm_text){style->close, strlen(style->close)});
    if (style && style->forbidden)
        GM_PUSH(context, excludes, (gm_text){style->forbidden, strlen(style->forbidden)});
    markup->strings = texts_without(context, excludes);
}

/* Tools with equal settings share a markup, and so their states. */
static gm_markup *markup_of(gm_tag_reader *reader, const gm_json *format) {
    gm_context *context = reader->context;
    gm_markup markup = {reader->ir, context, .style = read_style(context, format)};
    const uint32_t gap = read_options(context, format, &markup.options);
    const gm_texts excludes = gm_tag_markers(context, format, "excludes");
    const uint64_t head[] = {(uintptr_t)markup.style, gap, markup.options.any_order,
                             markup.options.max_whitespace};
    gm_writer key = {0};
    gm_write(context, &key, (const char *)head, sizeof head);
    for (uint32_t i = 0; i < excludes.count; i++)
        gm_write_json_string(context, &key, excludes.items[i]);
    bool added = false;
    const uint32_t number = gm_intern(context, &reader->settings, key.items, key.count, &added);
    if (added) {
        set_up(&markup, gap, excludes);
        GM_PUSH(context, reader->markups, gm_duplicate(context, &markup, 1, sizeof markup));
    }
    return reader->markups.items[number];
}

static const gm_expression *build(gm_markup *markup, const gm_json *schema) {
    markup->schema = schema;
    if (markup->style)
        return gm_markup_arguments(markup);
    return gm_ir_json(markup->ir, (gm_json_value){.roots = &(gm_root){schema, NULL},
                                                  .root_count = 1,
                                                  .options = &markup->options,
                                                  .quoted = markup->strings});
}

const gm_expression *gm_read_arguments(gm_tag_reader *reader, const gm_json *schema, const gm_json *format) {
    gm_context *context = reader->context;
    if (schema->type != GM_JSON_OBJECT && schema->type != GM_JSON_TRUE && schema->type != GM_JSON_FALSE)
        gm_fail(context, GM_ERROR_SCHEMA, schema, "a schema must be an object, true or false");
    gm_markup *markup = markup_of(reader, format);
    gm_writer key = {0};
    gm_write(context, &key, (const char *)&markup, sizeof(void *));
    gm_write_json(context, &key, schema, 0);
    bool added = false;
    const uint32_t number = gm_intern(context, &reader->known, key.items, key.count, &added);
    if (added)
        GM_PUSH(context, reader->built, build(markup, schema));
    return reader->built.items[number];
}
