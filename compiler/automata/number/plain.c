/* Narrows the spellings of numbers to one for each value, and to values that differ as doubles too. */
#include "automata/number/spelling.h"

/* A double tells apart any two decimals of 15 significant digits. */
enum { MOST_DIGITS = 40, MOST_PLACES = 20, MOST_PADDED_PLACES = 6, DOUBLE_DIGITS = 15 };

typedef struct plain_rules {
    uint8_t significant;
    bool integers, padded;
} plain_rules;

typedef struct plain_state {
    uint8_t digits; /* from the first that is not 0 */
    uint8_t places; /* after the point, while they can matter */
    bool fraction;
    bool after_zero;    /* in the fraction */
    bool negative_zero; /* so far */
} plain_state;

static bool read_plain(const void *rules, void *state, char byte) {
    const plain_rules *own = rules;
    plain_state *at = state;
    if (byte == '-') {
        at->negative_zero = true;
        return true;
    }
    if (byte == '.') {
        at->fraction = true;
        return !own->integers;
    }
    at->after_zero = at->fraction && byte == '0';
    at->negative_zero &= byte == '0';
    at->digits += at->digits > 0 || byte != '0';
    at->places = at->fraction && (own->padded || at->digits == 0) ? at->places + 1 : 0;
    return byte >= '0' && byte <= '9' && at->places <= (own->padded ? MOST_PADDED_PLACES : MOST_PLACES) &&
           at->digits <= (own->significant == MOST_DIGITS ? MOST_DIGITS : MOST_PLACES) &&
           (byte == '0' || at->digits <= own->significant);
}

static bool ends_plain(const void *rules, const void *state) {
    const plain_state *at = state;
    return !at->negative_zero && at->after_zero == ((const plain_rules *)rules)->padded;
}

static bool has_long_bound(const gm_numbers *numbers) {
    const gm_decimal *low = numbers->low.value, *high = numbers->high.value;
    return (low && gm_decimal_order(low) > DOUBLE_DIGITS) || (high && gm_decimal_order(high) > DOUBLE_DIGITS);
}

const gm_dfa *gm_plain_decimals(gm_context *context, const gm_numbers *numbers, const gm_dfa *dfa,
                                bool padded) {
    static const plain_state START = {0};
    const bool integers = numbers->integrality == GM_INTEGER;
    const plain_rules rules = {integers && has_long_bound(numbers) ? MOST_DIGITS : DOUBLE_DIGITS, integers,
                               padded};
    const gm_reader reader = {&START, sizeof START, read_plain, ends_plain, &rules};
    return gm_dfa_intersect(context, dfa, gm_reader_dfa(context, &reader));
}
