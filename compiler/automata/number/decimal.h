/* Exact decimal numbers of any size. */
#ifndef GM_DECIMAL_H
#define GM_DECIMAL_H

#include "base/context.h"

/* digits x 10^exponent, with no leading or trailing zero digit. Zero has no digits, no sign and exponent
   0, so equal values have equal fields. */
typedef struct gm_decimal {
    gm_text digits; /* followed by a NUL */
    int64_t exponent;
    bool negative;
} gm_decimal;

extern const gm_decimal gm_decimal_zero, gm_decimal_one;

/* From a JSON number's spelling. An exponent too large to hold fails with GM_ERROR_LIMIT. */
const gm_decimal *gm_decimal_parse(gm_context *context, gm_text spelling);
/* Clamps such an exponent instead. The result compares rightly with any that gm_decimal_parse gives. */
const gm_decimal *gm_decimal_parse_clamped(gm_context *context, gm_text spelling);
int gm_decimal_compare(const gm_decimal *a, const gm_decimal *b);
bool gm_decimal_is_integer(const gm_decimal *value);
bool gm_decimal_is_multiple(gm_context *context, const gm_decimal *value, const gm_decimal *step);
/* A non-negative integer, saturating at UINT32_MAX; false for any other value. */
bool gm_decimal_to_count(const gm_decimal *value, uint32_t *count);

/* How many digits precede the point: 2 for 10, 0 for 0.5, and -1 for 0.05. */
static inline int64_t gm_decimal_order(const gm_decimal *value) {
    return (int64_t)value->digits.length + value->exponent;
}

static inline int gm_decimal_sign(const gm_decimal *value) {
    return value->negative ? -1 : value->digits.length > 0;
}

/* The digit that counts 10^place. */
int gm_decimal_digit(const gm_decimal *value, int64_t place);
const gm_decimal *gm_decimal_from_integer(gm_context *context, int64_t value);
const gm_decimal *gm_decimal_negate(gm_context *context, const gm_decimal *value);
/* These two take time in proportion to the gap between the exponents. */
const gm_decimal *gm_decimal_add(gm_context *context, const gm_decimal *a, const gm_decimal *b);
/* What is left of |value| after the most whole steps that fit. `step` is above zero. */
const gm_decimal *gm_decimal_remainder(gm_context *context, const gm_decimal *value, const gm_decimal *step);

#endif
