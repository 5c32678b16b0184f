/* JSON Pointers. */
#include "base/json_tree.h"

#include <stdio.h>
#include <string.h>

typedef struct pointer_text {
    char *bytes;
    size_t length, room;
} pointer_text;

/* A piece goes in whole or ends the pointer, so a cut never splits a character or an escape. */
static void append(pointer_text *pointer, const char *bytes, size_t length) {
    if (length > pointer->room) {
        pointer->room = 0;
        return;
    }
    memcpy(pointer->bytes + pointer->length, bytes, length);
    pointer->length += length;
    pointer->room -= length;
}

static void append_key(pointer_text *pointer, gm_text key) {
    for (size_t i = 0, width = 0; i < key.length && pointer->room; i += width) {
        for (width = 1; i + width < key.length && (key.bytes[i + width] & 0xC0) == 0x80;)
            width++;
        if (key.bytes[i] == '~' || key.bytes[i] == '/')
            append(pointer, key.bytes[i] == '~' ? "~0" : "~1", 2);
        else if (key.bytes[i] == '\0')
            append(pointer, "\\u0000", 6);
        else
            append(pointer, key.bytes + i, width);
    }
}

static void append_path(pointer_text *pointer, const gm_json *value) {
    const gm_json *parent = value->parent;
    if (!parent)
        return;
    append_path(pointer, parent);
    append(pointer, "/", 1);
    if (parent->type == GM_JSON_OBJECT) {
        append_key(pointer, value->key);
    } else {
        char digits[24];
        append(pointer, digits, (size_t)snprintf(digits, sizeof digits, "%td", value - parent->items));
    }
}

void gm_json_pointer(const gm_json *value, char *out, size_t capacity) {
    if (capacity == 0)
        return;
    pointer_text pointer = {out, 0, capacity - 1};
    append_path(&pointer, value);
    out[pointer.length] = '\0';
}
