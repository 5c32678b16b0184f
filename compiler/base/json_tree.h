/* A value in a tree of JSON. It knows its place, which errors and warnings quote. */
#ifndef GM_JSON_TREE_H
#define GM_JSON_TREE_H

#include "base/context.h"

typedef enum gm_json_type {
    GM_JSON_NULL,
    GM_JSON_FALSE,
    GM_JSON_TRUE,
    GM_JSON_NUMBER,
    GM_JSON_STRING,
    GM_JSON_ARRAY,
    GM_JSON_OBJECT
} gm_json_type;

struct gm_json {
    gm_json_type type;
    uint32_t count;        /* of items or members */
    const gm_json *items;  /* in document order; of a repeated key, the last value at the first place */
    const gm_json *parent; /* NULL at a root */
    gm_text key;           /* in an object: decoded UTF-8, followed by a NUL */
    gm_text text;          /* a decoded string or a number's spelling, followed by a NUL */
};

/* Writes the value's JSON Pointer, cut to fit. Allocates nothing. */
void gm_json_pointer(const gm_json *value, char *out, size_t capacity);

#endif
