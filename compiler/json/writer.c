/* Writes text and JSON. Numbers keep their spelling. */
#include "json/writer.h"

#include <stdio.h>
#include <string.h>

void gm_write(gm_context *context, gm_writer *writer, const char *bytes, size_t length) {
    if (length == 0)
        return;
    gm_spend(context, 1 + length / 16);
    GM_RESERVE(context, *writer, writer->count + length);
    memcpy(writer->items + writer->count, bytes, length);
    writer->count += (uint32_t)length;
}

void gm_write_literal(gm_context *context, gm_writer *writer, const char *literal) {
    gm_write(context, writer, literal, strlen(literal));
}

gm_text gm_written(gm_context *context, gm_writer *writer) {
    gm_write(context, writer, "", 1);
    return (gm_text){writer->items, --writer->count};
}

static void write_escape(gm_context *context, gm_writer *writer, uint8_t byte) {
    static const char letters['\\' + 1] = {
        ['"'] = '"', ['\\'] = '\\', ['\b'] = 'b', ['\f'] = 'f', ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't'};
    char escape[8] = {'\\', letters[byte]};
    if (!letters[byte])
        (void)snprintf(escape, sizeof escape, "\\u%04x", byte);
    gm_write_literal(context, writer, escape);
}

void gm_write_json_string(gm_context *context, gm_writer *writer, gm_text string) {
    gm_write_literal(context, writer, "\"");
    size_t written = 0;
    for (size_t i = 0; i < string.length; i++) {
        const uint8_t byte = (uint8_t)string.bytes[i];
        if (byte >= ' ' && byte != '"' && byte != '\\')
            continue;
        gm_write(context, writer, string.bytes + written, i - written);
        write_escape(context, writer, byte);
        written = i + 1;
    }
    if (written < string.length)
        gm_write(context, writer, string.bytes + written, string.length - written);
    gm_write_literal(context, writer, "\"");
}

static void start_line(gm_context *context, gm_writer *writer, uint32_t indent, uint32_t level) {
    if (indent == 0)
        return;
    gm_write_literal(context, writer, "\n");
    for (uint32_t i = 0; i < indent * level; i++)
        gm_write_literal(context, writer, " ");
}

static void write_value(gm_context *context, gm_writer *writer, const gm_json *value, uint32_t indent,
                        uint32_t level);

static void write_container(gm_context *context, gm_writer *writer, const gm_json *value, uint32_t indent,
                            uint32_t level) {
    const bool is_object = value->type == GM_JSON_OBJECT;
    gm_write_literal(context, writer, is_object ? "{" : "[");
    for (uint32_t i = 0; i < value->count; i++) {
        gm_write_literal(context, writer, i ? "," : "");
        start_line(context, writer, indent, level + 1);
        if (is_object) {
            gm_write_json_string(context, writer, value->items[i].key);
            gm_write_literal(context, writer, indent ? ": " : ":");
        }
        write_value(context, writer, &value->items[i], indent, level + 1);
    }
    if (value->count)
        start_line(context, writer, indent, level);
    gm_write_literal(context, writer, is_object ? "}" : "]");
}

static void write_value(gm_context *context, gm_writer *writer, const gm_json *value, uint32_t indent,
                        uint32_t level) {
    static const char *const words[] = {
        [GM_JSON_NULL] = "null", [GM_JSON_FALSE] = "false", [GM_JSON_TRUE] = "true"};
    if (value->type == GM_JSON_ARRAY || value->type == GM_JSON_OBJECT)
        write_container(context, writer, value, indent, level);
    else if (value->type == GM_JSON_STRING)
        gm_write_json_string(context, writer, value->text);
    else if (value->type == GM_JSON_NUMBER)
        gm_write(context, writer, value->text.bytes, value->text.length);
    else
        gm_write_literal(context, writer, words[value->type]);
}

void gm_write_json(gm_context *context, gm_writer *writer, const gm_json *value, uint32_t indent) {
    write_value(context, writer, value, indent, 0);
}
