/* Exact decimal numbers of any size. */
#ifndef GM_DECIMAL_H
#define GM_DECIMAL_H

#include "base/context.h"

/* digits x 10^exponent, with no leading or trailing zero digit. Zero has no digits, no sign and exponent
   0, so equal values have equal fields. */
typedef struct gm_decimal {
    gm_text digits;
    int64_t exponent;
    bool negative;
} gm_decimal;

/* From a JSON number's spelling. An exponent too large to hold fails with GM_ERROR_LIMIT. */
const gm_decimal *gm_decimal_parse(gm_context *context, gm_text spelling);
int gm_decimal_compare(const gm_decimal *a, const gm_decimal *b);
bool gm_decimal_is_integer(const gm_decimal *value);
bool gm_decimal_is_multiple(gm_context *context, const gm_decimal *value, const gm_decimal *step);
/* A non-negative integer, saturating at UINT32_MAX; false for any other value. */
bool gm_decimal_to_count(const gm_decimal *value, uint32_t *count);

#endif
