/* A value's number stands for its type, two details, and the number of its bytes or of its parts. */
#include "schema/equality.h"

#include "automata/number/decimal.h"
#include "base/compare.h"

#include <stdlib.h>

static gm_text list_parts(gm_context *context, gm_equality *equality, const gm_json *value) {
    uint64_t *parts = GM_NEW(context, uint64_t, value->count);
    for (uint32_t i = 0; i < value->count; i++) {
        const gm_json *part = &value->items[i];
        if (value->type == GM_JSON_OBJECT)
            parts[i] = gm_intern(context, &equality->contents, part->key.bytes, part->key.length, NULL);
        parts[i] = parts[i] << 32 | gm_value_number(context, equality, part);
    }
    if (value->type == GM_JSON_OBJECT)
        qsort(parts, value->count, sizeof *parts, gm_compare_u64);
    return (gm_text){(const char *)parts, value->count * sizeof *parts};
}

uint32_t gm_value_number(gm_context *context, gm_equality *equality, const gm_json *value) {
    const uintptr_t address = (uintptr_t)value;
    const uint32_t known = gm_intern_find(&equality->addresses, &address, sizeof address);
    gm_spend(context, 2);
    if (known != GM_ABSENT)
        return equality->numbers.items[known];

    int64_t summary[4] = {value->type};
    gm_text content = {"", 0};
    if (value->type == GM_JSON_NUMBER) {
        const gm_decimal *decimal = gm_decimal_parse_clamped(context, value->text);
        summary[1] = decimal->negative;
        summary[2] = decimal->exponent;
        content = decimal->digits.length ? decimal->digits : content;
    } else if (value->type == GM_JSON_STRING) {
        content = value->text;
    } else if (value->count) {
        content = list_parts(context, equality, value);
    }
    summary[3] = gm_intern(context, &equality->contents, content.bytes, content.length, NULL);
    const uint32_t number = gm_intern(context, &equality->contents, summary, sizeof summary, NULL);
    gm_intern(context, &equality->addresses, &address, sizeof address, NULL);
    GM_PUSH(context, equality->numbers, number);
    return number;
}
