/* Chooses how a set of numbers is spelled, and joins its range and its strides into one DFA. */
#include "automata/number/spelling.h"

enum {
    MAX_STRIDE_STATES = 20000, /* strides that need more have their members listed, */
    MAX_LISTED = 1024          /* up to about this many */
};

static const gm_decimal first_without_fractions = {{"1", 1}, 15, false};

static gm_notation choose_notation(const gm_numbers *numbers) {
    if (numbers->integrality == GM_INTEGER)
        return GM_NOTATION_INTEGER;
    if (numbers->stride_count > 0)
        return GM_NOTATION_PLAIN;
    if (numbers->integrality == GM_NON_INTEGER)
        return GM_NOTATION_TINY;
    const gm_decimal *low = numbers->low.value, *high = numbers->high.value;
    return (low && gm_decimal_sign(low)) || (high && gm_decimal_sign(high)) ? GM_NOTATION_NORMAL
                                                                            : GM_NOTATION_EVERY;
}

/* Writes a number of a plain order, and returns the length. */
static uint32_t spell_plainly(const gm_decimal *value, char *out) {
    const int64_t order = gm_decimal_order(value);
    uint32_t length = 0;
    if (value->negative)
        out[length++] = '-';
    for (int64_t place = order > 0 ? order - 1 : 0; place >= 0 || place >= value->exponent; place--) {
        if (place == -1)
            out[length++] = '.';
        out[length++] = (char)('0' + gm_decimal_digit(value, place));
    }
    return length;
}

/* A chain of states, built directly because an enum asks for thousands. */
static const gm_dfa *constant_dfa(gm_context *context, const gm_decimal *value, gm_notation notation) {
    const int64_t order = gm_decimal_order(value);
    if (order < GM_LEAST_PLAIN_ORDER || order > GM_MOST_PLAIN_ORDER)
        return gm_range_dfa(context, (gm_bound){value, false}, (gm_bound){value, false},
                            notation == GM_NOTATION_INTEGER ? notation : GM_NOTATION_NORMAL);
    char *text = GM_NEW(context, char, value->digits.length + GM_MOST_PLAIN_ORDER + sizeof "-.0");
    const uint32_t shortest = spell_plainly(value, text);
    const bool padded = notation != GM_NOTATION_INTEGER;
    uint32_t length = shortest;
    if (padded && gm_decimal_is_integer(value))
        text[length++] = '.', text[length++] = '0';
    uint32_t *first_edge = GM_NEW(context, uint32_t, length + 2),
             *labels = GM_NEW(context, uint32_t, length + 1);
    gm_dfa_edge *edges = GM_NEW(context, gm_dfa_edge, length + 1);
    for (uint32_t i = 0; i < length; i++) {
        edges[i] = (gm_dfa_edge){(uint8_t)text[i], (uint8_t)text[i], i + 1};
        first_edge[i + 1] = i + 1;
    }
    edges[length] = (gm_dfa_edge){'0', '0', length};
    first_edge[length + 1] = length + padded;
    labels[shortest] = labels[length] = 1;
    const gm_dfa chain = {length + 1, first_edge, edges, labels, NULL, NULL, false};
    return gm_duplicate(context, &chain, 1, sizeof chain);
}

static const gm_dfa *list_dfa(gm_context *context, const gm_decimal *const *values, uint32_t count,
                              gm_notation notation) {
    if (count <= 1)
        return count ? constant_dfa(context, values[0], notation) : gm_dfa_texts(context, NULL, 0);
    return gm_dfa_union(context, list_dfa(context, values, count / 2, notation),
                        list_dfa(context, values + count / 2, count - count / 2, notation));
}

static uint64_t least_common_multiple(uint64_t a, uint64_t b) {
    return a / gm_common_divisor(a, b) * b;
}

static bool strides_fit(const gm_numbers *numbers) {
    uint64_t modulus = 1, places = 0;
    for (uint32_t i = 0; i < numbers->stride_count; i++) {
        const gm_decimal *size = numbers->strides[i].size;
        const uint64_t exponent = (uint64_t)(size->exponent < 0 ? -size->exponent : size->exponent);
        modulus = least_common_multiple(modulus, gm_stride_modulus(size));
        places = exponent > places ? exponent : places;
        if (modulus * (places + 1) > MAX_STRIDE_STATES)
            return false;
    }
    return true;
}

static const gm_dfa *listed_dfa(gm_context *context, const gm_numbers *numbers, gm_notation notation) {
    gm_decimals found = {0};
    if (!gm_numbers_search(context, numbers, MAX_LISTED, &found)) {
        if (found.count == 0)
            gm_fail(context, GM_ERROR_UNSUPPORTED, NULL,
                    "multipleOf has too many digits to be enforced here");
        gm_warn(context, GM_WARNING_NARROWED, NULL,
                "multipleOf has too many digits to be enforced exactly, so only the %u values nearest zero "
                "are allowed",
                found.count);
    }
    return list_dfa(context, found.items, found.count, notation);
}

/* Closes an open end before doubles lose their fractions, unless the other end is that far out too. */
static gm_bound bound_fractions(gm_bound open, gm_bound other, const gm_decimal *end) {
    if (open.value || (other.value && gm_decimal_order(other.value) >= gm_decimal_order(end) - 1))
        return open;
    return (gm_bound){end, true};
}

const gm_dfa *gm_numbers_dfa(gm_context *context, const gm_numbers *numbers) {
    gm_numbers_check_orders(context, numbers);
    const gm_notation notation = choose_notation(numbers);
    gm_bound low = numbers->low, high = numbers->high;
    if ((low.value && high.value && gm_decimal_compare(low.value, high.value) >= 0) || !strides_fit(numbers))
        return listed_dfa(context, numbers, notation);
    const bool fractional = numbers->integrality == GM_NON_INTEGER;
    if (fractional) {
        low = bound_fractions(low, numbers->high, gm_decimal_negate(context, &first_without_fractions));
        high = bound_fractions(high, numbers->low, &first_without_fractions);
    }
    const gm_dfa *dfa = gm_range_dfa(context, low, high, notation);
    if (fractional)
        dfa = gm_dfa_subtract(context, dfa, gm_multiples_dfa(context, &gm_decimal_one));
    for (uint32_t i = 0; i < numbers->stride_count; i++) {
        const gm_dfa *multiples = gm_multiples_dfa(context, numbers->strides[i].size);
        dfa = (numbers->strides[i].excluded ? gm_dfa_subtract : gm_dfa_intersect)(context, dfa, multiples);
    }
    return dfa;
}

typedef struct width {
    int64_t whole, fraction;
} width;

/* Bounds at the far ends of a double only state its range, and ask for no digits. */
static void widen(width *digits, const gm_decimal *value) {
    enum { FAR_ORDER = 300 };
    const int64_t order = value ? gm_decimal_order(value) : 0;
    if (!value || order > FAR_ORDER || order < -FAR_ORDER)
        return;
    digits->whole = order > digits->whole ? order : digits->whole;
    digits->fraction = -value->exponent > digits->fraction ? -value->exponent : digits->fraction;
}

uint32_t gm_numbers_length(const gm_numbers *numbers) {
    enum { SPARE_BYTES = 4 };
    const gm_decimal *low = numbers->low.value, *high = numbers->high.value;
    if (numbers->integrality == GM_INTEGER && low && high && gm_decimal_order(low) < GM_NUMBER_BYTES &&
        gm_decimal_order(high) < GM_NUMBER_BYTES)
        return UINT32_MAX;
    width digits = {1, 0};
    widen(&digits, low);
    widen(&digits, high);
    for (uint32_t i = 0; i < numbers->stride_count; i++)
        widen(&digits, numbers->strides[i].size);
    const int64_t asked = digits.whole + digits.fraction + SPARE_BYTES;
    return asked > GM_NUMBER_BYTES ? (uint32_t)asked : GM_NUMBER_BYTES;
}

typedef enum exponent_part {
    BEFORE_EXPONENT,
    NEGATIVE_EXPONENT,
    NO_DIGIT,
    ONE_DIGIT,
    TWO_DIGITS
} exponent_part;

static bool read_short_exponent(const void *rules, void *state, char byte) {
    (void)rules;
    uint32_t *part = state;
    if (byte == 'e' || byte == 'E')
        *part = NO_DIGIT;
    else if (*part == NO_DIGIT && byte == '-')
        *part = NEGATIVE_EXPONENT;
    else if (*part >= NO_DIGIT && byte != '+')
        ++*part;
    return *part <= TWO_DIGITS;
}

static bool ends_anywhere(const void *rules, const void *state) {
    (void)rules;
    (void)state;
    return true;
}

const gm_dfa *gm_with_short_exponents(gm_context *context, const gm_dfa *dfa) {
    static const uint32_t START = BEFORE_EXPONENT;
    const gm_reader reader = {&START, sizeof START, read_short_exponent, ends_anywhere, NULL};
    const gm_dfa *narrowed = gm_dfa_intersect(context, dfa, gm_reader_dfa(context, &reader));
    return narrowed->state_count ? narrowed : dfa;
}
