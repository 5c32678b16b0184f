/* Alternatives of numbers: a range, integrality and multiples. */
#include "schema/alternative.h"

static bool is_point(const gm_numbers *numbers) {
    return numbers->low.value && numbers->high.value &&
           gm_decimal_compare(numbers->low.value, numbers->high.value) == 0;
}

typedef GM_VECTOR(uint32_t) words;

static void add_decimal(gm_normal *normal, words *key, const gm_decimal *value, bool flag) {
    GM_PUSH(normal->context, *key, value ? 1U | (unsigned)flag << 1 | (unsigned)value->negative << 2 : 0U);
    if (!value)
        return;
    GM_PUSH(normal->context, *key, gm_name_of(normal, value->digits));
    GM_PUSH(normal->context, *key, (uint32_t)value->exponent);
    GM_PUSH(normal->context, *key, (uint32_t)((uint64_t)value->exponent >> 32));
}

const gm_alternative *gm_make_numbers(gm_normal *normal, gm_numbers numbers) {
    if (numbers.low.value && numbers.high.value) {
        const int order = gm_decimal_compare(numbers.low.value, numbers.high.value);
        if (order > 0 || (order == 0 && !gm_numbers_contain(normal->context, &numbers, numbers.low.value)))
            return gm_conflict(normal, "no number meets all its bounds and values");
        if (order == 0)
            numbers.stride_count = 0;
    }
    words key = {0};
    GM_RESERVE(normal->context, key, 10);
    GM_PUSH(normal->context, key, GM_JSON_NUMBER);
    GM_PUSH(normal->context, key, numbers.integrality);
    add_decimal(normal, &key, numbers.low.value, numbers.low.exclusive);
    add_decimal(normal, &key, numbers.high.value, numbers.high.exclusive);
    for (uint32_t i = 0; i < numbers.stride_count; i++)
        add_decimal(normal, &key, numbers.strides[i].size, numbers.strides[i].excluded);
    return gm_intern_scalar(normal, &(gm_alternative){.type = GM_JSON_NUMBER, .numbers = numbers}, key.items,
                            key.count * sizeof *key.items);
}

/* `direction` is 1 for lower bounds and -1 for upper ones. */
static gm_bound tighter(gm_bound a, gm_bound b, int direction) {
    if (!a.value || !b.value)
        return a.value ? a : b;
    const int order = gm_decimal_compare(a.value, b.value) * direction;
    return order > 0 || (order == 0 && a.exclusive) ? a : b;
}

const gm_alternative *gm_intersect_numbers(gm_normal *normal, const gm_numbers *a, const gm_numbers *b) {
    if (a->integrality && b->integrality && a->integrality != b->integrality)
        return gm_conflict(normal, "a number must both be an integer and not be one");
    GM_VECTOR(gm_stride) strides = {0};
    for (uint32_t i = 0; i < a->stride_count + b->stride_count; i++) {
        const gm_stride stride = i < a->stride_count ? a->strides[i] : b->strides[i - a->stride_count];
        uint32_t same = 0;
        gm_spend(normal->context, strides.count);
        while (same < strides.count && gm_decimal_compare(strides.items[same].size, stride.size) != 0)
            same++;
        if (same == strides.count)
            GM_PUSH(normal->context, strides, stride);
        else if (strides.items[same].excluded != stride.excluded)
            return gm_conflict(normal, "a number must both be a multiple and not be one");
    }
    return gm_make_numbers(normal, (gm_numbers){tighter(a->low, b->low, 1), tighter(a->high, b->high, -1),
                                                a->integrality ? a->integrality : b->integrality,
                                                strides.count, strides.items});
}

void gm_complement_numbers(gm_normal *normal, const gm_numbers *numbers, gm_alternatives *out) {
    const gm_bound below = {numbers->low.value, !numbers->low.exclusive};
    const gm_bound above = {numbers->high.value, !numbers->high.exclusive};
    if (below.value)
        gm_add_alternative(normal, out, gm_make_numbers(normal, (gm_numbers){.high = below}));
    if (above.value)
        gm_add_alternative(normal, out, gm_make_numbers(normal, (gm_numbers){.low = above}));
    if (is_point(numbers))
        return;
    /* The rest stay inside the range, so that repeated subtraction doesn't multiply overlapping pieces. */
    gm_numbers inside = {.low = numbers->low, .high = numbers->high};
    if (numbers->integrality) {
        inside.integrality = numbers->integrality == GM_INTEGER ? GM_NON_INTEGER : GM_INTEGER;
        gm_add_alternative(normal, out, gm_make_numbers(normal, inside));
    }
    inside.integrality = GM_ANY_NUMBER;
    for (uint32_t i = 0; i < numbers->stride_count; i++) {
        const gm_stride flipped = {numbers->strides[i].size, !numbers->strides[i].excluded};
        inside.strides = gm_duplicate(normal->context, &flipped, 1, sizeof flipped);
        inside.stride_count = 1;
        gm_add_alternative(normal, out, gm_make_numbers(normal, inside));
    }
}
