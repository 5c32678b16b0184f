/* Parsing, comparison and schoolbook arithmetic on strings of decimal digits. */
#include "automata/number/decimal.h"

#include <stdlib.h>
#include <string.h>

#define MAX_EXPONENT 999999999999999LL /* so that sums of exponents and lengths never overflow */

const gm_decimal gm_decimal_zero = {{"", 0}, 0, false}, gm_decimal_one = {{"1", 1}, 0, false};

/* Trims the zeros from `digits`, which has room for a NUL after its `length`. */
static const gm_decimal *normalize(gm_context *context, char *digits, size_t length, int64_t exponent,
                                   bool negative) {
    for (; length > 0 && digits[length - 1] == '0'; length--)
        exponent++;
    for (; length > 0 && digits[0] == '0'; length--)
        digits++;
    digits[length] = '\0';
    gm_decimal *value = GM_NEW(context, gm_decimal, 1);
    *value = (gm_decimal){{digits, length}, length ? exponent : 0, length && negative};
    return value;
}

/* Reads what follows the `e`. One past MAX_EXPONENT becomes far past it, whatever digits come before. */
static int64_t parse_exponent(const char *at, const char *end) {
    const bool negative = at < end && *at == '-';
    int64_t exponent = 0;
    for (; at < end && exponent <= MAX_EXPONENT; at++)
        if (*at != '+' && *at != '-')
            exponent = exponent * 10 + (*at - '0');
    exponent = exponent > MAX_EXPONENT ? 4 * MAX_EXPONENT : exponent;
    return negative ? -exponent : exponent;
}

const gm_decimal *gm_decimal_parse_clamped(gm_context *context, gm_text spelling) {
    gm_spend(context, 2 + spelling.length / 8);
    const char *at = spelling.bytes, *const end = at + spelling.length;
    const bool negative = at < end && *at == '-';
    char *digits = GM_NEW(context, char, spelling.length + 1);
    size_t length = 0;
    int64_t places = 0;
    bool in_fraction = false;
    for (at += negative; at < end && *at != 'e' && *at != 'E'; at++) {
        if (*at == '.') {
            in_fraction = true;
        } else {
            digits[length++] = *at;
            places += in_fraction;
        }
    }
    const int64_t exponent = at < end ? parse_exponent(at + 1, end) : 0;
    return normalize(context, digits, length, exponent - places, negative);
}

const gm_decimal *gm_decimal_parse(gm_context *context, gm_text spelling) {
    const gm_decimal *value = gm_decimal_parse_clamped(context, spelling);
    if (llabs(value->exponent) > 2 * MAX_EXPONENT)
        gm_fail(context, GM_ERROR_LIMIT, NULL, "a number's exponent has more than 15 digits");
    return value;
}

const gm_decimal *gm_decimal_from_integer(gm_context *context, int64_t value) {
    enum { WIDTH = 19 };
    char *digits = GM_NEW(context, char, WIDTH + 1);
    size_t length = 0;
    for (int64_t rest = value; rest != 0; rest /= 10)
        digits[WIDTH - ++length] = (char)('0' + (value < 0 ? -(rest % 10) : rest % 10));
    return normalize(context, digits + WIDTH - length, length, 0, value < 0);
}

static int compare_magnitudes(const gm_decimal *a, const gm_decimal *b) {
    if (a->digits.length == 0 || b->digits.length == 0)
        return (a->digits.length > 0) - (b->digits.length > 0);
    if (gm_decimal_order(a) != gm_decimal_order(b))
        return gm_decimal_order(a) < gm_decimal_order(b) ? -1 : 1;
    const int order = strcmp(a->digits.bytes, b->digits.bytes);
    return (order > 0) - (order < 0);
}

int gm_decimal_compare(const gm_decimal *a, const gm_decimal *b) {
    if (a->negative != b->negative)
        return a->negative ? -1 : 1;
    return a->negative ? compare_magnitudes(b, a) : compare_magnitudes(a, b);
}

bool gm_decimal_is_integer(const gm_decimal *value) {
    return value->exponent >= 0;
}

int gm_decimal_digit(const gm_decimal *value, int64_t place) {
    const int64_t index = gm_decimal_order(value) - 1 - place;
    return index >= 0 && place >= value->exponent ? value->digits.bytes[index] - '0' : 0;
}

bool gm_decimal_to_count(const gm_decimal *value, uint32_t *count) {
    if (value->negative || !gm_decimal_is_integer(value))
        return false;
    uint64_t sum = 0;
    for (int64_t place = gm_decimal_order(value) - 1; place >= 0 && sum < UINT32_MAX; place--)
        sum = sum * 10 + (uint64_t)gm_decimal_digit(value, place);
    *count = sum < UINT32_MAX ? (uint32_t)sum : UINT32_MAX;
    return true;
}

const gm_decimal *gm_decimal_negate(gm_context *context, const gm_decimal *value) {
    gm_decimal *negated = gm_duplicate(context, value, 1, sizeof *value);
    negated->negative = gm_decimal_sign(value) > 0;
    return negated;
}

static int64_t lowest_place(const gm_decimal *a, const gm_decimal *b) {
    return a->exponent < b->exponent ? a->exponent : b->exponent;
}

const gm_decimal *gm_decimal_add(gm_context *context, const gm_decimal *a, const gm_decimal *b) {
    const gm_decimal *larger = compare_magnitudes(a, b) < 0 ? b : a, *smaller = larger == a ? b : a;
    if (gm_decimal_sign(smaller) == 0)
        return larger;
    const int64_t lowest = lowest_place(a, b);
    const size_t length = (size_t)(gm_decimal_order(larger) + 1 - lowest);
    gm_spend(context, 4 + length / 2);
    char *digits = GM_NEW(context, char, length + 1);
    const int direction = a->negative == b->negative ? 1 : -1;
    int carry = 0;
    for (size_t i = 0; i < length; i++) {
        const int64_t place = lowest + (int64_t)i;
        const int sum =
            10 + gm_decimal_digit(larger, place) + direction * gm_decimal_digit(smaller, place) + carry;
        digits[length - 1 - i] = (char)('0' + sum % 10);
        carry = sum / 10 - 1;
    }
    return normalize(context, digits, length, lowest, larger->negative);
}

static void subtract_digits(char *from, const char *amount, size_t length) {
    int borrow = 0;
    for (size_t i = length; i-- > 0;) {
        const int difference = from[i] - amount[i] - borrow;
        borrow = difference < 0;
        from[i] = (char)('0' + difference + 10 * borrow);
    }
}

const gm_decimal *gm_decimal_remainder(gm_context *context, const gm_decimal *value, const gm_decimal *step) {
    const int64_t lowest = lowest_place(value, step);
    const size_t width = (size_t)(gm_decimal_order(step) + 1 - lowest);
    char *divisor = GM_NEW(context, char, width), *rest = GM_NEW(context, char, width + 1);
    for (size_t i = 0; i < width; i++) {
        divisor[width - 1 - i] = (char)('0' + gm_decimal_digit(step, lowest + (int64_t)i));
        rest[i] = '0';
    }
    for (int64_t place = gm_decimal_order(value) - 1; place >= lowest; place--) {
        gm_spend(context, 2 + width);
        memmove(rest, rest + 1, width - 1);
        rest[width - 1] = (char)('0' + gm_decimal_digit(value, place));
        while (memcmp(rest, divisor, width) >= 0)
            subtract_digits(rest, divisor, width);
    }
    return normalize(context, rest, width, lowest, false);
}

bool gm_decimal_is_multiple(gm_context *context, const gm_decimal *value, const gm_decimal *step) {
    if (gm_decimal_sign(value) == 0)
        return true;
    if (value->exponent < step->exponent || gm_decimal_sign(step) == 0)
        return false;
    /* A step of n digits has fewer than 4n factors of 2 or 5, so zeros past that many change nothing. */
    const int64_t gap = value->exponent - step->exponent, enough = 4 * (int64_t)step->digits.length;
    const gm_decimal shifted = {value->digits, gap < enough ? gap : enough, false};
    const gm_decimal whole_step = {step->digits, 0, false};
    return gm_decimal_sign(gm_decimal_remainder(context, &shifted, &whole_step)) == 0;
}
