/* Narrows the spellings of numbers to one for each value. */
#include "automata/number/spelling.h"

enum { MOST_DIGITS = 40, MOST_PADDED_PLACES = 6 };

typedef struct plain_rules {
    uint8_t digits; /* on each side of the point */
    bool integers, padded;
} plain_rules;

typedef struct plain_state {
    uint8_t digits;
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
        at->digits = 0;
        at->fraction = true;
        return !own->integers;
    }
    at->after_zero = at->fraction && byte == '0';
    at->negative_zero &= byte == '0';
    return byte >= '0' && byte <= '9' &&
           ++at->digits <= (at->fraction && own->padded ? MOST_PADDED_PLACES : own->digits);
}

static bool ends_plain(const void *rules, const void *state) {
    const plain_state *at = state;
    return !at->negative_zero && at->after_zero == ((const plain_rules *)rules)->padded;
}

const gm_dfa *gm_plain_decimals(gm_context *context, const gm_dfa *dfa, bool integers, bool padded) {
    static const plain_state START = {0};
    const plain_rules rules = {integers ? MOST_DIGITS : MOST_DIGITS / 2, integers, padded};
    const gm_reader reader = {&START, sizeof START, read_plain, ends_plain, &rules};
    return gm_dfa_intersect(context, dfa, gm_reader_dfa(context, &reader));
}
