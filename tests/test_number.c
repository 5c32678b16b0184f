/* Decimals and number DFAs, against exact fixed-point arithmetic. */
#include "automata/number/number.h"
#include "support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A number times 10^PLACES. */
typedef __int128 fixed;
enum { PLACES = 12, MOST_DIGITS = 36, TEXT = 96 };

static fixed power(int exponent) {
    fixed value = 1;
    while (exponent-- > 0)
        value *= 10;
    return value;
}

/* False where the number doesn't fit. */
static bool read_fixed(const char *text, fixed *out) {
    const size_t mantissa = strcspn(text, "eE"), point = strcspn(text, ".");
    const long exponent = text[mantissa] ? strtol(text + mantissa + 1, NULL, 10) : 0;
    long place = (long)(point < mantissa ? point : mantissa) - (text[0] == '-') + PLACES;
    fixed sum = 0;
    if (exponent > 1000 || exponent < -1000)
        return false;
    place += exponent;
    for (size_t i = text[0] == '-'; i < mantissa; i++) {
        place -= text[i] != '.';
        if (text[i] == '.' || text[i] == '0')
            continue;
        if (place < 0 || place >= MOST_DIGITS)
            return false;
        sum += (text[i] - '0') * power((int)place);
    }
    *out = text[0] == '-' ? -sum : sum;
    return true;
}

/* The shortest plain spelling. */
static char *write_fixed(fixed value, char out[TEXT]) {
    const fixed size = value < 0 ? -value : value;
    char *end = out;
    if (value < 0)
        *end++ = '-';
    for (int place = MOST_DIGITS; place >= PLACES || (place >= 0 && size % power(place + 1) != 0); place--) {
        if (place == PLACES - 1)
            *end++ = '.';
        if (place <= PLACES || size >= power(place))
            *end++ = (char)('0' + (int)(size / power(place) % 10));
    }
    *end = '\0';
    return out;
}

/* As 1.5e-07, for a value other than zero. Returns the exponent. */
static int write_scientific(fixed value, char out[TEXT]) {
    char plain[TEXT], digits[TEXT] = "";
    int exponent = -PLACES;
    for (fixed rest = value / 10; rest != 0; rest /= 10)
        exponent++;
    size_t count = 0;
    for (const char *at = write_fixed(value, plain); *at; at++)
        if (*at >= '1' || (*at == '0' && count > 0))
            digits[count++] = *at;
    while (digits[count - 1] == '0')
        count--;
    (void)snprintf(out, TEXT, "%s%c%s%.*se%+03d", value < 0 ? "-" : "", digits[0], count > 1 ? "." : "",
                   (int)count - 1, digits + 1, exponent);
    return exponent;
}

static const gm_decimal *parse(gm_context *context, const char *text) {
    return gm_decimal_parse(context, (gm_text){text, strlen(text)});
}

static const gm_decimal *decimal_of(gm_context *context, fixed value) {
    char text[TEXT];
    return parse(context, write_fixed(value, text));
}

static bool takes(const gm_dfa *dfa, const char *text) {
    return dfa->state_count > 0 && gm_dfa_run(dfa, (gm_text){text, strlen(text)}) != 0;
}

static int pick(unsigned *seed, int count) {
    return rand_r(seed) % count;
}

static fixed random_fixed(unsigned *seed) {
    static const int digits[] = {0, 1, 1, 2, 5, 9, 10, 11, 19, 25, 99, 101, 127, 999, 1005, 65535};
    const int exponent = pick(seed, 4) ? pick(seed, 4) - 2 : pick(seed, 28) - 9;
    return (pick(seed, 3) ? 1 : -1) * digits[pick(seed, COUNT(digits))] * power(PLACES + exponent);
}

static void check_arithmetic(gm_context *context, void *argument) {
    for (int i = 0; i < 3000; i++) {
        const fixed a = random_fixed(argument), b = random_fixed(argument);
        const gm_decimal *x = decimal_of(context, a), *y = decimal_of(context, b);
        assert_int_equal(gm_decimal_compare(x, y), (a > b) - (a < b));
        assert_int_equal(gm_decimal_is_integer(x), a % power(PLACES) == 0);
        assert_int_equal(gm_decimal_compare(gm_decimal_add(context, x, y), decimal_of(context, a + b)), 0);
        if (b <= 0)
            continue;
        assert_int_equal(gm_decimal_is_multiple(context, x, y), a % b == 0);
        const gm_decimal *remainder = decimal_of(context, (a < 0 ? -a : a) % b);
        assert_int_equal(gm_decimal_compare(gm_decimal_remainder(context, x, y), remainder), 0);
    }
    assert_int_equal(gm_decimal_compare(parse(context, "-0.0e99999999999999999999"), &gm_decimal_zero), 0);
    assert_int_equal(gm_decimal_compare(parse(context, "0.00100E+3"), &gm_decimal_one), 0);
    assert_true(gm_decimal_is_multiple(context, parse(context, "3e999999999999"), parse(context, "0.0768")));
    assert_false(gm_decimal_is_multiple(context, parse(context, "1e999999999999"), parse(context, "3")));
    uint32_t count = 0;
    assert_true(gm_decimal_to_count(parse(context, "2.50e1"), &count) && count == 25);
    assert_true(gm_decimal_to_count(parse(context, "1e999999999999"), &count) && count == UINT32_MAX);
    assert_false(gm_decimal_to_count(parse(context, "-1"), &count));
    assert_false(gm_decimal_to_count(parse(context, "1.5"), &count));
}

static void decimals_agree_with_fixed_point(void **state) {
    (void)state;
    unsigned seed = 1;
    assert_int_equal(gm_context_run(NULL, check_arithmetic, &seed, NULL), GM_OK);
}

typedef struct sample {
    gm_numbers numbers;
    gm_stride strides[2];
    fixed low, high, sizes[2];
} sample;

static bool is_member(const sample *set, fixed value) {
    const gm_numbers *numbers = &set->numbers;
    bool member = (!numbers->low.value || value >= set->low + numbers->low.exclusive) &&
                  (!numbers->high.value || value <= set->high - numbers->high.exclusive) &&
                  numbers->integrality != (value % power(PLACES) == 0 ? GM_NON_INTEGER : GM_INTEGER);
    for (uint32_t i = 0; i < numbers->stride_count; i++)
        member &= (value % set->sizes[i] == 0) != set->strides[i].excluded;
    return member;
}

static void draw_sample(gm_context *context, unsigned *seed, sample *set) {
    static const int sizes[] = {1, 2, 3, 5, 7, 12, 25};
    const fixed a = random_fixed(seed), b = pick(seed, 8) ? random_fixed(seed) : a;
    const bool ordered = (a < b) == (pick(seed, 10) != 0);
    *set = (sample){.low = ordered ? a : b, .high = ordered ? b : a};
    set->numbers = (gm_numbers){{pick(seed, 4) ? decimal_of(context, set->low) : NULL, pick(seed, 3) == 0},
                                {pick(seed, 4) ? decimal_of(context, set->high) : NULL, pick(seed, 3) == 0},
                                pick(seed, 2) ? GM_ANY_NUMBER : (gm_integrality)pick(seed, 3),
                                pick(seed, 2) ? 0 : (uint32_t)pick(seed, 3),
                                set->strides};
    for (int i = 0; i < 2; i++) {
        set->sizes[i] = sizes[pick(seed, COUNT(sizes))] * power(PLACES + pick(seed, 5) - 2);
        set->strides[i] = (gm_stride){decimal_of(context, set->sizes[i]), pick(seed, 3) == 0};
    }
}

static void check_value(gm_context *context, const sample *set, const gm_dfa *dfa, fixed value) {
    const gm_numbers *numbers = &set->numbers;
    const bool member = is_member(set, value);
    assert_int_equal(gm_numbers_contain(context, numbers, decimal_of(context, value)), member);
    if (member && numbers->integrality == GM_NON_INTEGER && value / power(PLACES + 15) != 0)
        return;
    char text[TEXT], padded[TEXT + 4];
    assert_int_equal(takes(dfa, write_fixed(value, text)), member);
    (void)snprintf(padded, sizeof padded, "%s%s", text, strchr(text, '.') ? "00" : ".0");
    assert_int_equal(takes(dfa, padded), member && numbers->integrality != GM_INTEGER);
    if (value == 0)
        return;
    const int exponent = write_scientific(value, text);
    if (!member || numbers->integrality == GM_INTEGER)
        assert_false(takes(dfa, text));
    else if (numbers->stride_count == 0 && (exponent < -4 || exponent >= 16))
        assert_true(takes(dfa, text));
}

static void check_random_walk(gm_context *context, unsigned *seed, const sample *set, const gm_dfa *dfa) {
    char text[TEXT] = "";
    for (uint32_t state = 0, length = 0; length < 40; length++) {
        fixed value = 0;
        if (dfa->labels[state] && read_fixed(text, &value))
            assert_true(is_member(set, value));
        else if (dfa->labels[state] && strlen(text + strcspn(text, "eE")) < 12)
            assert_true(gm_numbers_contain(context, &set->numbers, parse(context, text)));
        const int choices = (int)(dfa->first_edge[state + 1] - dfa->first_edge[state]);
        if (choices == 0)
            return;
        const gm_dfa_edge edge = dfa->edges[dfa->first_edge[state] + (uint32_t)pick(seed, choices)];
        text[length] = (char)((int)edge.low + pick(seed, (int)(edge.high - edge.low + 1)));
        state = edge.target;
    }
}

static void check_listing(gm_context *context, const sample *set, const gm_dfa *dfa) {
    const gm_decimal **values = NULL;
    uint32_t count = 0;
    if (!gm_numbers_enumerate(context, &set->numbers, 40, &values, &count))
        return;
    assert_int_equal(count == 0, dfa->state_count == 0);
    for (uint32_t i = 0; i < count; i++)
        assert_true(gm_numbers_contain(context, &set->numbers, values[i]));
    gm_text *texts = NULL;
    uint32_t spellings = 0;
    if (set->numbers.integrality == GM_INTEGER) {
        assert_true(gm_dfa_enumerate(context, dfa, 41, &texts, &spellings));
        assert_int_equal(count, spellings - takes(dfa, "-0"));
    }
}

static void check_random_set(gm_context *context, void *seed) {
    sample set;
    draw_sample(context, seed, &set);
    const gm_dfa *dfa = gm_numbers_dfa(context, &set.numbers);
    for (int i = 0; i < 12; i++) {
        const fixed anchors[] = {0, set.low, set.high, random_fixed(seed)};
        const fixed offsets[] = {0, 1, power(PLACES), power(pick(seed, 30)), set.sizes[0] * pick(seed, 30)};
        const fixed offset = offsets[pick(seed, COUNT(offsets))];
        check_value(context, &set, dfa, anchors[i % 4] + (pick(seed, 2) ? offset : -offset));
        if (dfa->state_count > 0)
            check_random_walk(context, seed, &set, dfa);
    }
    check_listing(context, &set, dfa);
}

static void random_sets_spell_exactly_their_members(void **state) {
    (void)state;
    unsigned seed = 2;
    for (int i = 0; i < 1000; i++)
        assert_int_equal(gm_context_run(NULL, check_random_set, &seed, NULL), GM_OK);
}

/* A bound that starts with ! is exclusive. Spellings are separated by spaces. */
typedef struct example {
    gm_integrality integrality;
    uint32_t states; /* 0 leaves the count unchecked */
    const char *low, *high, *stride, *allowed, *refused;
    gm_status status;
    bool narrowed;
} example;

static gm_bound bound_of(gm_context *context, const char *text) {
    return text ? (gm_bound){parse(context, text + (*text == '!')), *text == '!'} : (gm_bound){0};
}

static void check_spellings(gm_context *context, const gm_dfa *dfa, const char *list, bool allowed) {
    char *rest = gm_format(context, "%s", list);
    for (const char *text = NULL; (text = strtok_r(rest, " ", &rest));)
        if (takes(dfa, text) != allowed)
            fail_msg("%s is %s", text, allowed ? "refused" : "allowed");
}

static void check_example(gm_context *context, void *argument) {
    const example *given = argument;
    const gm_stride stride = {bound_of(context, given->stride).value, false};
    const gm_numbers numbers = {bound_of(context, given->low), bound_of(context, given->high),
                                given->integrality, given->stride != NULL, &stride};
    const gm_dfa *dfa = gm_numbers_dfa(context, &numbers);
    if (given->states)
        assert_int_equal(dfa->state_count, given->states);
    assert_int_equal(context->warnings.count, given->narrowed);
    check_spellings(context, dfa, given->allowed, true);
    check_spellings(context, dfa, given->refused, false);
    check_spellings(context, dfa, "- + . 01 -01 1. .5 1e 1e+ 1.e5 +1 --1 1e5e5 1e5.0 1e+-5 1-1", false);
}

static void examples_keep_their_spellings_and_sizes(void **state) {
    (void)state;
    static const example examples[] = {
        {GM_ANY_NUMBER, 0,
         .allowed = "0 -0 -0.0 12.50E+007 0e0 1e-999 1e308 9.9e307 -1.7976931348623157e308 0.9e308",
         .refused = "1e309 2e308 -1.8E+308 1.7976931348623159e308 1e0999 99999e305"},
        {GM_ANY_NUMBER, 0, "5", .allowed = "5 1.7976931348623157e+308", .refused = "1e309 2e308"},
        {GM_ANY_NUMBER, 0, "1e400", .allowed = "1e400 2e999", .refused = "1e308"},
        {GM_INTEGER, 4, .allowed = "0 -0 -12 123456789012345678901234567890", .refused = "1.0 1e2"},
        {GM_INTEGER, 3, "0", .allowed = "0 10", .refused = "-0 -1"},
        {GM_ANY_NUMBER, 0, "0", .allowed = "-0 -0.00 -0e5 15e-1 0.5E3 1e-999", .refused = "-1e-999 -0.01"},
        {GM_ANY_NUMBER, 0, "!0", .allowed = "1e-308 0.1e5 25e-3", .refused = "1e999 0 0.0 0e5 -0 1e-999"},
        {GM_ANY_NUMBER, 0, NULL, "!0", .allowed = "-1e-5 -20E2", .refused = "-0 -0.0e1 0 1"},
        {GM_ANY_NUMBER, 0, "1", .allowed = "1 1.00 1e5 1.5e+20", .refused = "0.999 1e-1"},
        {GM_ANY_NUMBER, 0, "0", "1", .allowed = "0 1.0 1e-07 9.9e-1", .refused = "1.0000000000000000001 -0"},
        {GM_ANY_NUMBER, 4, "1", "1", .allowed = "1 1.0 1.000", .refused = "10 1.01"},
        {GM_ANY_NUMBER, 5, "-1.5", "-1.5", .allowed = "-1.5 -1.50", .refused = "1.5 -1.55"},
        {GM_ANY_NUMBER, 0, "1e-7", "1e-7", .allowed = "1e-07 1e-7 0.0000001", .refused = "1e-8 1.1e-7"},
        {GM_ANY_NUMBER, 0, "5e-324", .allowed = "5e-324 1e-300", .refused = "4.9e-324 0"},
        {GM_ANY_NUMBER, 0, "-1.7976931348623157e308", "1.7976931348623157e308",
         .allowed = "1.7976931348623157e+308 -1e+308 9.9e307 1e-07 123456789012345678901234567890",
         .refused = "1.7976931348623158e+308 -2e308 1e309"},
        {GM_INTEGER, 0, "-9223372036854775808", "9223372036854775807",
         .allowed = "9223372036854775807 -9223372036854775808", .refused = "9223372036854775808"},
        {GM_NON_INTEGER, .allowed = "0.5 -1.50 1e-07", .refused = "1.0 1.5e1 10e-1 12345678901234567.5"},
        {GM_NON_INTEGER, 0, "1e20", .allowed = "100000000000000000000.5", .refused = "0.5"},
        {GM_ANY_NUMBER, .stride = "0.01", .allowed = "19.99 0.070 5", .refused = "0.001 1e-3"},
        {GM_INTEGER, 13, .stride = "1e9", .allowed = "0 -3000000000", .refused = "100000000"},
        {GM_INTEGER, 0, "1", "1073741824", "1048576", "1048576 1073741824", .refused = "0 1048577"},
        {GM_ANY_NUMBER, .stride = "0.123456789", .allowed = "0 -0.246913578", .refused = "1",
         .narrowed = true},
        {GM_INTEGER, 0, "1", .stride = "0.123456789", .status = GM_ERROR_UNSUPPORTED},
        {GM_INTEGER, .high = "1e999999999", .status = GM_ERROR_LIMIT},
        {GM_ANY_NUMBER, .stride = "1e-999999999", .status = GM_ERROR_LIMIT},
        {GM_ANY_NUMBER, .low = "1e99999999999999999999", .status = GM_ERROR_LIMIT},
    };
    for (size_t i = 0; i < COUNT(examples); i++)
        assert_int_equal(gm_context_run(NULL, check_example, (void *)&examples[i], NULL), examples[i].status);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(decimals_agree_with_fixed_point),
        cmocka_unit_test(random_sets_spell_exactly_their_members),
        cmocka_unit_test(examples_keep_their_spellings_and_sizes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
