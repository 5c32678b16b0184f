/* Sets of numbers, and the byte DFA of their JSON spellings. */
#ifndef GM_NUMBER_H
#define GM_NUMBER_H

#include "automata/dfa.h"
#include "automata/number/decimal.h"

typedef struct gm_bound {
    const gm_decimal *value; /* NULL for none */
    bool exclusive;
} gm_bound;

/* The value is a multiple of `size`, which is above zero, or with `excluded` is not. */
typedef struct gm_stride {
    const gm_decimal *size;
    bool excluded;
} gm_stride;

typedef enum gm_integrality { GM_ANY_NUMBER, GM_INTEGER, GM_NON_INTEGER } gm_integrality;

typedef struct gm_numbers {
    gm_bound low, high;
    gm_integrality integrality; /* GM_INTEGER is also spelled with no fraction or exponent */
    uint32_t stride_count;
    const gm_stride *strides;
} gm_numbers;

bool gm_numbers_contain(gm_context *context, const gm_numbers *numbers, const gm_decimal *value);
/* Minimal, and with no states if the set is empty. Accepts only spellings of members, and at least one
   spelling of each, with three exceptions: an unbounded side stops at the greatest double, an unbounded set
   of non-integers stops at 10^15, where doubles run out of fractions, and strides too long for a DFA keep the
   members nearest zero, with a warning. */
const gm_dfa *gm_numbers_dfa(gm_context *context, const gm_numbers *numbers);
/* Only the spellings whose positive exponent has at most two digits, if there are any. That takes far fewer
   states than stopping exactly at the greatest double. */
const gm_dfa *gm_with_short_exponents(gm_context *context, const gm_dfa *dfa);
/* Only the plain decimals of at most 15 significant digits, with no negative zero; integers with a bound of
   more digits may have 40. With `padded` they are those whose short fraction ends in a zero, and otherwise
   those that have no such zero, so that each value has one. */
const gm_dfa *gm_plain_decimals(gm_context *context, const gm_numbers *numbers, const gm_dfa *dfa,
                                bool padded);
/* The most bytes that the output may spend on one of these numbers, or UINT32_MAX where the DFA sees to that.
   It is more than usual where the bounds or strides have more digits. */
uint32_t gm_numbers_length(const gm_numbers *numbers);
/* Lists the members, nearest zero first, where a short search shows that there are at most `most`. */
bool gm_numbers_enumerate(gm_context *context, const gm_numbers *numbers, uint32_t most,
                          const gm_decimal ***values, uint32_t *count);

#endif
