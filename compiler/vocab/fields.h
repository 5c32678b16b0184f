/* Members of the JSON files that describe a tokenizer. A wrong one fails with its pointer. */
#ifndef GM_VOCAB_FIELDS_H
#define GM_VOCAB_FIELDS_H

#include "json/json.h"

#include <stdlib.h>
#include <string.h>

static inline const gm_json *expect(gm_context *context, const gm_json *value, gm_json_type type) {
    static const char *const names[] = {[GM_JSON_NUMBER] = "a number",
                                        [GM_JSON_STRING] = "a string",
                                        [GM_JSON_ARRAY] = "an array",
                                        [GM_JSON_OBJECT] = "an object"};
    if (value->type != type)
        gm_fail(context, GM_ERROR_SYNTAX, value, "expected %s", names[type]);
    return value;
}

/* NULL where the member is missing or null. */
static inline const gm_json *optional(const gm_json *object, const char *key) {
    const gm_json *member = gm_json_get(object, key);
    return member && member->type != GM_JSON_NULL ? member : NULL;
}

static inline const gm_json *required(gm_context *context, const gm_json *object, const char *key) {
    const gm_json *member = optional(object, key);
    if (!member)
        gm_fail(context, GM_ERROR_SYNTAX, object, "\"%s\" is missing", key);
    return member;
}

static inline gm_text required_text(gm_context *context, const gm_json *object, const char *key) {
    return expect(context, required(context, object, key), GM_JSON_STRING)->text;
}

static inline bool has_type(const gm_json *value, gm_json_type type) {
    return value && value->type == type;
}

static inline uint64_t id_in(gm_context *context, const gm_json *where, gm_text digits) {
    if (digits.length == 0 || strspn(digits.bytes, "0123456789") != digits.length)
        gm_fail(context, GM_ERROR_SYNTAX, where, "expected a token ID");
    return strtoull(digits.bytes, NULL, 10);
}

static inline uint64_t id_of(gm_context *context, const gm_json *value) {
    return id_in(context, value, expect(context, value, GM_JSON_NUMBER)->text);
}

#endif
