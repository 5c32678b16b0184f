#include "schema/constants.h"

#include "schema/alternative.h"

static bool is_listed(const gm_alternative *alternative) {
    const gm_numbers *numbers = &alternative->numbers;
    if (alternative->type == GM_JSON_NUMBER)
        return numbers->low.value && numbers->high.value &&
               gm_decimal_compare(numbers->low.value, numbers->high.value) == 0;
    return alternative->type <= GM_JSON_TRUE ||
           (alternative->type == GM_JSON_STRING && alternative->strings.values);
}

static uint32_t value_count(const gm_alternative *alternative) {
    return alternative->type == GM_JSON_STRING ? alternative->strings.value_count : 1;
}

/* Equal values have equal keys. */
static uint64_t key_of(gm_normal *normal, const gm_alternative *alternative, uint32_t index) {
    gm_spend(normal->context, 8);
    if (alternative->type == GM_JSON_STRING)
        return 1ULL << 32 | alternative->strings.values[index];
    if (alternative->type != GM_JSON_NUMBER)
        return alternative->id;
    return gm_make_numbers(normal,
                           (gm_numbers){.low = alternative->numbers.low, .high = alternative->numbers.high})
        ->id;
}

bool gm_tally_constants(gm_normal *normal, gm_constant_owners *tally, gm_form form, uint32_t branch) {
    for (uint32_t i = 0; i < form.count; i++)
        if (!is_listed(form.items[i]))
            return false;
    for (uint32_t i = 0; i < form.count; i++) {
        for (uint32_t j = 0; j < value_count(form.items[i]); j++) {
            const uint64_t key = key_of(normal, form.items[i], j);
            const uint32_t number = gm_intern(normal->context, &tally->values, &key, sizeof key, NULL);
            if (number == tally->owners.count)
                GM_PUSH(normal->context, tally->owners, branch);
            else if (tally->owners.items[number] != branch)
                tally->owners.items[number] = GM_ABSENT;
        }
    }
    return true;
}

gm_form gm_unshared_constants(gm_normal *normal, const gm_constant_owners *tally, gm_form form,
                              uint32_t branch) {
    gm_alternatives list = {0};
    for (uint32_t i = 0; i < form.count; i++) {
        const gm_alternative *alternative = form.items[i];
        GM_VECTOR(gm_name) names = {0};
        for (uint32_t j = 0; j < value_count(alternative); j++) {
            const uint64_t key = key_of(normal, alternative, j);
            if (tally->owners.items[gm_intern_find(&tally->values, &key, sizeof key)] != branch)
                normal->conflict = "every value that it allows is also ruled out by a not, oneOf or if";
            else if (alternative->type == GM_JSON_STRING)
                GM_PUSH(normal->context, names, alternative->strings.values[j]);
            else
                gm_add_alternative(normal, &list, alternative);
        }
        if (names.count > 0)
            gm_add_alternative(normal, &list, gm_make_string_list(normal, names.items, names.count));
    }
    return (gm_form){list.items, list.count};
}
