/* The parts from which a set's DFA is put together. All of these DFAs read bytes and are minimal. */
#ifndef GM_SPELLING_H
#define GM_SPELLING_H

#include "automata/number/number.h"

/* Python and JavaScript write numbers of these orders without an exponent. */
enum { GM_LEAST_PLAIN_ORDER = -3, GM_MOST_PLAIN_ORDER = 16 };

/* Room for 40 digits with a sign, a point and a short exponent. */
enum { GM_NUMBER_BYTES = 44 };

/* Written out, a number may have this many digits on each side of its point. */
enum { GM_MAX_ORDER = 10000 };
void gm_numbers_check_orders(gm_context *context, const gm_numbers *numbers);

/* Adds members to an empty list, working away from zero, until it has more than `most` or they grow too
   sparse. True if those are all the members, and no more than `most`. */
typedef GM_VECTOR(const gm_decimal *) gm_decimals;
bool gm_numbers_search(gm_context *context, const gm_numbers *numbers, uint32_t most, gm_decimals *found);

typedef enum gm_notation {
    GM_NOTATION_INTEGER,
    GM_NOTATION_PLAIN,  /* adds fractions */
    GM_NOTATION_TINY,   /* adds 1.5e-07, if the range holds orders below the plain ones */
    GM_NOTATION_NORMAL, /* adds 1.5e+20, if it holds orders above them */
    GM_NOTATION_EVERY   /* all of JSON's spellings; only for bounds that are zero */
} gm_notation;

const gm_dfa *gm_range_dfa(gm_context *context, gm_bound low, gm_bound high, gm_notation notation);

/* The plain spellings of a size's multiples, among other texts, none of which spells another number. */
const gm_dfa *gm_multiples_dfa(gm_context *context, const gm_decimal *size);
/* The digits of `size` as an integer, saturating at UINT32_MAX. */
uint32_t gm_stride_modulus(const gm_decimal *size);

/* The greatest; `b` is above zero. */
static inline uint64_t gm_common_divisor(uint64_t a, uint64_t b) {
    return a % b ? gm_common_divisor(b, a % b) : b;
}

/* A deterministic reader of numbers. Its states are compared as bytes, so they must have no padding. */
enum { GM_MAX_READER_STATE = 64 };
typedef struct gm_reader {
    const void *start;
    size_t state_size;
    bool (*advance)(const void *rules, void *state, char byte); /* false refuses the byte */
    bool (*accepts)(const void *rules, const void *state);
    const void *rules;
} gm_reader;

const gm_dfa *gm_reader_dfa(gm_context *context, const gm_reader *reader);

#endif
