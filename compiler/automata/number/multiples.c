/* Reads the multiples of a size m x 10^e by keeping a remainder modulo m.
 *
 * Where e > 0 the last e zeros are held back from the remainder, since a multiple must end with them.
 * Where e < 0 the first -e digits of the fraction count like whole ones, and the rest must be zeros. */
#include "automata/number/spelling.h"

typedef struct stride {
    uint64_t modulus;
    int32_t zeros, places; /* e and -e, whichever is positive */
} stride;

typedef struct progress {
    uint32_t remainder;
    int32_t held_zeros;
    int32_t places_left;
    uint32_t in_fraction;
} progress;

static uint32_t shift(const stride *rules, uint64_t remainder, int32_t places) {
    for (int32_t i = 0; i < places && remainder != 0; i++)
        remainder = remainder * 10 % rules->modulus;
    return (uint32_t)remainder;
}

static bool accepts(const void *opaque_rules, const void *opaque_state) {
    const stride *rules = opaque_rules;
    const progress *state = opaque_state;
    return state->held_zeros == rules->zeros && shift(rules, state->remainder, state->places_left) == 0;
}

/* Keeps only the part of the remainder that the places still to come won't multiply away. False where
   those places are too few to reach a multiple. */
static bool settle(const stride *rules, progress *state) {
    const uint64_t factor = shift(rules, 1, state->places_left);
    state->remainder %= (uint32_t)(rules->modulus / gm_common_divisor(factor, rules->modulus));
    uint64_t gap = (rules->modulus - state->remainder * factor % rules->modulus) % rules->modulus;
    for (int32_t i = 0; i < state->places_left && gap != 0; i++)
        gap /= 10;
    return gap == 0 || !state->in_fraction;
}

static bool advance(const void *opaque_rules, void *opaque_state, char byte) {
    const stride *rules = opaque_rules;
    progress *state = opaque_state;
    if (byte == '-' || byte == '.') {
        state->in_fraction |= byte == '.';
        return true;
    }
    if (byte < '0' || byte > '9')
        return false;
    if (state->in_fraction && state->places_left == 0)
        return byte == '0';
    state->places_left -= (int32_t)state->in_fraction;
    if (byte == '0' && state->held_zeros < rules->zeros) {
        state->held_zeros++;
    } else if (byte == '0') {
        state->remainder = shift(rules, state->remainder, 1);
    } else {
        const uint64_t shifted = shift(rules, state->remainder, state->held_zeros + 1);
        state->remainder = (uint32_t)((shifted + (uint64_t)(byte - '0')) % rules->modulus);
        state->held_zeros = 0;
    }
    return rules->places == 0 || settle(rules, state);
}

uint32_t gm_stride_modulus(const gm_decimal *size) {
    uint32_t modulus = 0;
    gm_decimal_to_count(&(gm_decimal){.digits = size->digits}, &modulus);
    return modulus;
}

const gm_dfa *gm_multiples_dfa(gm_context *context, const gm_decimal *size) {
    const int32_t exponent = (int32_t)size->exponent;
    const stride rules = {gm_stride_modulus(size), exponent > 0 ? exponent : 0, exponent < 0 ? -exponent : 0};
    /* shift() makes each of the modulus x exponent states cost as much as the exponent again. */
    gm_spend(context, rules.modulus * (uint64_t)(size->exponent * size->exponent));
    const progress start = {0, rules.zeros, rules.places, false};
    return gm_reader_dfa(context, &(gm_reader){&start, sizeof start, advance, accepts, &rules});
}
