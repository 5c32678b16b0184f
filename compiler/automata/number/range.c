/* Reads the spellings of the numbers between two bounds.
 *
 * After the sign, the bounds are magnitudes. A number is compared with one in two independent ways: by its
 * order (the digits before the point, the zeros after it, or the exponent) and by its significant digits.
 * Digits that fall on the wrong side just demand one order more or less. So plain and scientific spellings
 * share one comparison, and an exponent is again a number between two bounds.
 *
 * A side with no bound stops at the greatest double. Only an exponent can get that far, since a number's
 * length is capped, so that comparison ignores orders and just picks the greatest exponent. */
#include "automata/number/spelling.h"

enum {
    FAR = 1 << 30,             /* an order that no digit changes */
    LEAST_SAFE_EXPONENT = -308 /* further down, doubles turn into zero */
};

static const char GREATEST_DOUBLE[] = "17976931348623157";
enum { GREATEST_EXPONENT = 308 };

/* How the digits so far stand against the greatest double's. EQUAL plus n: the first n are the same. */
typedef enum ceiling { NO_CEILING, BELOW, ABOVE, SEVERAL_WHOLE_DIGITS, EQUAL } ceiling;

typedef enum phase {
    START,
    SIGN,
    ZERO,
    ZERO_POINT,
    ZEROS,
    WHOLE,
    POINT,
    FRACTION,
    EXPONENT_MARK,
    EXPONENT_SIGN,
    EXPONENT_ZEROS,
    EXPONENT_DIGITS
} phase;

/* How the text so far stands against a bound. */
typedef struct fence {
    const char *digits; /* the bound's digits still to compare; NULL once they have differed */
    int32_t places;     /* the orders by which the text is short of the bound */
    int32_t exclusive;
} fence;

typedef struct reading {
    fence low, high;
    uint16_t phase;
    uint16_t ceiling;
    uint16_t floating;  /* an exponent may still change the order */
    uint8_t takes_zero; /* zero is in range, and no other digit has come */
    uint8_t normal;     /* the first digit may start a scientific spelling */
} reading;

typedef struct range {
    gm_context *context;
    gm_notation notation;
    reading positive, negative; /* after the sign */
    int32_t least_exponent, most_exponent;
} range;

static const fence no_low = {NULL, -FAR, false}, no_high = {NULL, FAR, false};

static void move(fence *bound, int32_t orders) {
    if (bound->places != FAR && bound->places != -FAR)
        bound->places += orders;
}

/* `inward` is 1 for a low bound and -1 for a high one; `order` compares the text with the bound. */
static void decide(fence *bound, int inward, int order) {
    if (order * inward < 0 || (order == 0 && bound->exclusive))
        move(bound, inward);
    bound->digits = NULL;
    bound->exclusive = false;
}

static void compare_digit(fence *bound, int inward, char digit) {
    if (!bound->digits)
        return;
    const int expected = *bound->digits ? *bound->digits++ : '0';
    if (digit != expected)
        decide(bound, inward, digit - expected);
}

static void end_digits(reading *state) {
    if (state->low.digits)
        decide(&state->low, 1, *state->low.digits ? -1 : 0);
    if (state->high.digits)
        decide(&state->high, -1, *state->high.digits ? -1 : 0);
}

/* Forgets a bound that holds whatever follows, given that the order can't move toward it. */
static void release(fence *bound, int inward) {
    if (bound->places * inward < 0 || (bound->places == 0 && !bound->digits))
        *bound = inward > 0 ? no_low : no_high;
}

static bool is_in_range(reading state) {
    end_digits(&state);
    return state.low.places <= 0 && state.high.places >= 0;
}

static bool read_whole_digit(reading *state, char digit) {
    compare_digit(&state->low, 1, digit);
    compare_digit(&state->high, -1, digit);
    move(&state->low, -1);
    move(&state->high, -1);
    state->floating = state->normal;
    state->normal = state->takes_zero = false;
    if (state->floating)
        return true;
    release(&state->low, 1);
    return state->high.places >= 0;
}

/* Drops the bounds that the final order settles. */
static bool fix_order(reading *state) {
    if (state->floating)
        return true;
    release(&state->low, 1);
    release(&state->high, -1);
    return state->low.places <= 0 && state->high.places >= 0;
}

static bool read_fraction_digit(reading *state, char digit) {
    state->phase = FRACTION;
    state->normal = state->takes_zero = false;
    compare_digit(&state->low, 1, digit);
    compare_digit(&state->high, -1, digit);
    return fix_order(state);
}

static bool read_leading_zero(reading *state) {
    state->phase = ZEROS;
    move(&state->low, 1);
    move(&state->high, 1);
    release(&state->high, -1);
    return state->low.places <= 0;
}

static fence fence_at(const gm_decimal *magnitude, bool exclusive) {
    return (fence){magnitude->digits.bytes, (int32_t)gm_decimal_order(magnitude), exclusive};
}

/* The magnitudes of those numbers between the bounds that have the sign of `direction`. */
static reading after_sign(gm_bound low, gm_bound high, int direction) {
    const gm_bound inner = direction > 0 ? low : high, outer = direction > 0 ? high : low;
    const int inner_sign = inner.value ? direction * gm_decimal_sign(inner.value) : -1;
    const int outer_sign = outer.value ? direction * gm_decimal_sign(outer.value) : 1;
    reading state = {no_low, no_high, .phase = SIGN};
    state.takes_zero = (inner_sign < 0 || (inner_sign == 0 && !inner.exclusive)) &&
                       (outer_sign > 0 || (outer_sign == 0 && !outer.exclusive));
    if (inner_sign > 0)
        state.low = fence_at(inner.value, inner.exclusive);
    if (outer_sign <= 0)
        state.high.places = -FAR;
    else if (outer.value)
        state.high = fence_at(outer.value, outer.exclusive);
    return state;
}

static void compare_with_ceiling(reading *state, char digit) {
    if (state->ceiling != NO_CEILING && state->phase == WHOLE) {
        state->ceiling = SEVERAL_WHOLE_DIGITS;
    } else if (state->ceiling >= EQUAL) {
        const char *expected = GREATEST_DOUBLE + (state->ceiling - EQUAL);
        if (digit == *expected && expected[1])
            state->ceiling++;
        else
            state->ceiling = digit > *expected ? ABOVE : BELOW;
    }
}

static int32_t greatest_finite_exponent(const reading *state) {
    if (state->ceiling == NO_CEILING)
        return FAR;
    return GREATEST_EXPONENT -
           (state->ceiling == SEVERAL_WHOLE_DIGITS ? GM_NUMBER_BYTES : state->ceiling == ABOVE);
}

/* Leaves the least and the most exponent in `places`. */
static bool read_exponent_mark(const range *rules, reading *state) {
    int32_t least = -FAR, most = FAR;
    if (rules->notation != GM_NOTATION_EVERY) {
        end_digits(state);
        least = state->low.places;
        most = state->high.places < rules->most_exponent ? state->high.places : rules->most_exponent;
    }
    if (most > greatest_finite_exponent(state))
        most = greatest_finite_exponent(state);
    if (least < rules->least_exponent)
        least = rules->least_exponent;
    *state = (reading){{NULL, least, false}, {NULL, most, false}, .phase = EXPONENT_MARK};
    return least <= most;
}

static gm_bound exponent_bound(gm_context *context, int32_t exponent) {
    return (gm_bound){exponent == FAR || exponent == -FAR ? NULL : gm_decimal_from_integer(context, exponent),
                      false};
}

static bool read_exponent_sign(const range *rules, reading *state, int direction) {
    if (direction < 0 ? state->low.places >= 0 : state->high.places < 0)
        return false;
    *state = after_sign(exponent_bound(rules->context, state->low.places),
                        exponent_bound(rules->context, state->high.places), direction);
    state->phase = EXPONENT_SIGN;
    return true;
}

static bool read_exponent_digit(reading *state, char digit) {
    const bool leading = digit == '0' && state->phase != EXPONENT_DIGITS;
    state->phase = leading ? EXPONENT_ZEROS : EXPONENT_DIGITS;
    return leading || read_whole_digit(state, digit);
}

static bool accepts(const void *rules, const void *opaque) {
    (void)rules;
    const reading *state = opaque;
    if (state->phase == ZERO || state->phase == ZEROS || state->phase == EXPONENT_ZEROS)
        return state->takes_zero;
    return (state->phase == WHOLE || state->phase == FRACTION || state->phase == EXPONENT_DIGITS) &&
           is_in_range(*state);
}

static bool read_digit(const range *rules, reading *state, char digit) {
    compare_with_ceiling(state, digit);
    switch ((phase)state->phase) {
    case START:
        *state = rules->positive;
        return read_digit(rules, state, digit);
    case SIGN:
        state->phase = digit == '0' ? ZERO : WHOLE;
        return digit == '0' || read_whole_digit(state, digit);
    case ZERO:
        return false;
    case ZERO_POINT:
    case ZEROS:
        return digit == '0' ? read_leading_zero(state) : read_fraction_digit(state, digit);
    case WHOLE:
        return read_whole_digit(state, digit);
    case POINT:
    case FRACTION:
        return read_fraction_digit(state, digit);
    case EXPONENT_MARK:
        return read_exponent_sign(rules, state, 1) && read_exponent_digit(state, digit);
    default:
        return read_exponent_digit(state, digit);
    }
}

static bool advance(const void *opaque_rules, void *opaque_state, char byte) {
    const range *rules = opaque_rules;
    reading *state = opaque_state;
    const phase before = state->phase;
    if (byte >= '0' && byte <= '9')
        return read_digit(rules, state, byte);
    if (byte == '.') {
        state->phase = before == ZERO ? ZERO_POINT : POINT;
        return rules->notation != GM_NOTATION_INTEGER &&
               (before == ZERO || (before == WHOLE && fix_order(state)));
    }
    if (byte == 'e' || byte == 'E') {
        const bool allowed =
            rules->notation == GM_NOTATION_EVERY ? accepts(rules, state) : state->floating && before != POINT;
        return allowed && before < EXPONENT_MARK && read_exponent_mark(rules, state);
    }
    if (before == EXPONENT_MARK)
        return read_exponent_sign(rules, state, byte == '-' ? -1 : 1);
    *state = rules->negative;
    return before == START && byte == '-';
}

static bool holds_nonzero(const reading *side) {
    return side->high.places != -FAR;
}

/* Opens the exponents that common writers of JSON would use for this side's numbers. */
static void allow_exponents(range *rules, reading *side) {
    if (!holds_nonzero(side))
        return;
    if (rules->notation >= GM_NOTATION_TINY && side->low.places < GM_LEAST_PLAIN_ORDER) {
        const bool underflow_matters =
            !side->low.digits && (!side->takes_zero || rules->notation == GM_NOTATION_TINY);
        rules->least_exponent = underflow_matters ? LEAST_SAFE_EXPONENT : -FAR;
        side->normal = rules->notation != GM_NOTATION_EVERY;
    }
    if (rules->notation == GM_NOTATION_NORMAL && side->high.places > GM_MOST_PLAIN_ORDER) {
        rules->most_exponent = FAR;
        side->normal = true;
    }
    if (rules->notation >= GM_NOTATION_NORMAL && side->high.places == FAR &&
        side->low.places <= GREATEST_EXPONENT)
        side->ceiling = EQUAL;
}

const gm_dfa *gm_range_dfa(gm_context *context, gm_bound low, gm_bound high, gm_notation notation) {
    range rules = {context, notation, after_sign(low, high, 1), after_sign(low, high, -1), 0, -1};
    /* Elsewhere a minus sign would only lead a model into a zero that it didn't mean. */
    rules.negative.takes_zero &= notation == GM_NOTATION_EVERY || holds_nonzero(&rules.negative);
    allow_exponents(&rules, &rules.positive);
    allow_exponents(&rules, &rules.negative);
    const reading start = {.phase = START};
    _Static_assert(sizeof start <= GM_MAX_READER_STATE, "a reading must fit a reader's state");
    return gm_reader_dfa(context, &(gm_reader){&start, sizeof start, advance, accepts, &rules});
}
