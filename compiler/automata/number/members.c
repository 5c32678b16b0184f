/* Membership of a set of numbers, and the search that lists its members. */
#include "automata/number/spelling.h"

static bool respects(gm_bound bound, int inward, const gm_decimal *value) {
    return !bound.value || inward * gm_decimal_compare(value, bound.value) >= (bound.exclusive ? 1 : 0);
}

bool gm_numbers_contain(gm_context *context, const gm_numbers *numbers, const gm_decimal *value) {
    if (!respects(numbers->low, 1, value) || !respects(numbers->high, -1, value))
        return false;
    if (numbers->integrality == (gm_decimal_is_integer(value) ? GM_NON_INTEGER : GM_INTEGER))
        return false;
    for (uint32_t i = 0; i < numbers->stride_count; i++)
        if (gm_decimal_is_multiple(context, value, numbers->strides[i].size) == numbers->strides[i].excluded)
            return false;
    return true;
}

static void check_order(gm_context *context, const gm_decimal *value) {
    if (value && (gm_decimal_order(value) > GM_MAX_ORDER || value->exponent < -GM_MAX_ORDER))
        gm_fail(context, GM_ERROR_LIMIT, NULL,
                "too large: a bound, constant or multipleOf has more than %d digits before or after the "
                "point when written out",
                GM_MAX_ORDER);
}

void gm_numbers_check_orders(gm_context *context, const gm_numbers *numbers) {
    check_order(context, numbers->low.value);
    check_order(context, numbers->high.value);
    for (uint32_t i = 0; i < numbers->stride_count; i++)
        check_order(context, numbers->strides[i].size);
}

/* The largest size that all members are multiples of, or NULL. */
static const gm_decimal *longest_stride(const gm_numbers *numbers) {
    const gm_decimal *step = numbers->integrality == GM_INTEGER ? &gm_decimal_one : NULL;
    for (uint32_t i = 0; i < numbers->stride_count; i++)
        if (!numbers->strides[i].excluded &&
            (!step || gm_decimal_compare(numbers->strides[i].size, step) > 0))
            step = numbers->strides[i].size;
    return step;
}

/* One of the two walks away from zero. */
typedef struct walk {
    const gm_decimal *next, *step;
    gm_bound end;
    int inward; /* of `end` */
} walk;

/* Starts at the last multiple that is not past `begin`, or at `first` where that is further out. */
static walk start_walk(gm_context *context, gm_bound begin, gm_bound end, const gm_decimal *first,
                       const gm_decimal *step) {
    const int direction = gm_decimal_sign(step);
    if (begin.value && direction * gm_decimal_compare(begin.value, first) > 0) {
        const gm_decimal *excess = gm_decimal_remainder(
            context, begin.value, direction > 0 ? step : gm_decimal_negate(context, step));
        first =
            gm_decimal_add(context, begin.value, direction > 0 ? gm_decimal_negate(context, excess) : excess);
    }
    return (walk){first, step, end, -direction};
}

static bool is_over(const walk *way) {
    return !respects(way->end, way->inward, way->next);
}

bool gm_numbers_search(gm_context *context, const gm_numbers *numbers, uint32_t most, gm_decimals *found) {
    const gm_bound low = numbers->low, high = numbers->high;
    if (low.value && high.value && gm_decimal_compare(low.value, high.value) >= 0) {
        if (gm_numbers_contain(context, numbers, low.value))
            GM_PUSH(context, *found, low.value);
        return found->count <= most;
    }
    const gm_decimal *step = longest_stride(numbers);
    if (!step)
        return false;
    gm_numbers_check_orders(context, numbers);
    const gm_decimal *back = gm_decimal_negate(context, step);
    walk ways[] = {start_walk(context, low, high, &gm_decimal_zero, step),
                   start_walk(context, high, low, back, back)};
    const uint64_t tries = 16 * (uint64_t)most + 64; /* other strides may thin the multiples out */
    for (uint64_t i = 0; i < tries && found->count <= most; i++) {
        walk *way = is_over(&ways[i % 2]) ? &ways[1 - i % 2] : &ways[i % 2];
        if (is_over(way))
            return true;
        if (gm_numbers_contain(context, numbers, way->next))
            GM_PUSH(context, *found, way->next);
        way->next = gm_decimal_add(context, way->next, way->step);
    }
    return false;
}

bool gm_numbers_enumerate(gm_context *context, const gm_numbers *numbers, uint32_t most,
                          const gm_decimal ***values, uint32_t *count) {
    gm_decimals found = {0};
    if (!numbers->low.value || !numbers->high.value || !gm_numbers_search(context, numbers, most, &found))
        return false;
    *values = found.items;
    *count = found.count;
    return true;
}
