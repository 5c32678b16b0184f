/* JSON as Python's json.dumps(value, ensure_ascii=False) spells it. */
#include "support/spell.h"
#include "json/writer.h"

#include <fenv.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The fewest digits that read back as `value`, in printf's %e form. Just above a power of two the doubles
 * are further apart than below it, so digits rounded up may do where the nearest ones don't. */
static const char *shortest_digits(gm_context *context, double value) {
    for (int attempt = 0;; attempt++) {
        (void)fesetround(attempt % 2 ? FE_UPWARD : FE_TONEAREST);
        const char *digits = gm_format(context, "%.*e", attempt / 2, value);
        (void)fesetround(FE_TONEAREST);
        if (strtod(digits, NULL) == value)
            return digits;
    }
}

static void write_float(gm_context *context, gm_writer *out, double value) {
    gm_write_literal(context, out, signbit(value) ? "-" : "");
    if (isinf(value)) {
        gm_write_literal(context, out, "Infinity");
        return;
    }
    const char *digits = shortest_digits(context, fabs(value));
    const char *marker = strchr(digits, 'e');
    const int exponent = (int)strtol(marker + 1, NULL, 10);
    if (exponent < -4 || exponent >= 16) {
        gm_write_literal(context, out, digits);
        return;
    }
    const int count = digits[1] == '.' ? (int)(marker - digits) - 1 : 1;
    const int lowest = exponent - count + 1 < -1 ? exponent - count + 1 : -1;
    for (int place = exponent > 0 ? exponent : 0; place >= lowest; place--) {
        const int index = exponent - place;
        gm_write(context, out, index >= 0 && index < count ? &digits[index + (index > 0)] : "0", 1);
        gm_write_literal(context, out, place == 0 ? "." : "");
    }
}

static void write_value(gm_context *context, gm_writer *out, const gm_json *value) {
    const bool object = value->type == GM_JSON_OBJECT;
    const bool number = value->type == GM_JSON_NUMBER;
    if (object || value->type == GM_JSON_ARRAY) {
        gm_write_literal(context, out, object ? "{" : "[");
        for (uint32_t i = 0; i < value->count; i++) {
            gm_write_literal(context, out, i ? ", " : "");
            if (object) {
                gm_write_json_string(context, out, value->items[i].key);
                gm_write_literal(context, out, ": ");
            }
            write_value(context, out, &value->items[i]);
        }
        gm_write_literal(context, out, object ? "}" : "]");
    } else if (number && strpbrk(value->text.bytes, ".eE")) {
        write_float(context, out, strtod(value->text.bytes, NULL));
    } else if (number && gm_text_is(value->text, "-0")) {
        gm_write_literal(context, out, "0");
    } else {
        gm_write_json(context, out, value, 0);
    }
}

const char *gm_spell_as_python(gm_context *context, const gm_json *value) {
    gm_writer out = {0};
    write_value(context, &out, value);
    return gm_written(context, &out).bytes;
}
