/* The keywords about a value as a whole: its type, its identity, its magnitude and its size. */
#include "validate/check.h"

#include "automata/number/decimal.h"
#include "base/utf8.h"
#include "json/writer.h"

#include <string.h>

enum { MOST_CHOICES_SHOWN = 30 };

static const char *const TYPE_NAMES[] = {"null", "boolean", "boolean", "number", "string", "array", "object"};

static const char *show_value(const gm_check *check) {
    if (check->value->type == GM_JSON_ARRAY || check->value->type == GM_JSON_OBJECT)
        return check->value->type == GM_JSON_ARRAY ? "an array" : "an object";
    return gm_show(check->context, check->value);
}

static const char *show_choices(gm_context *context, const gm_json *choices, uint32_t count, bool quoted) {
    gm_writer list = {0};
    for (uint32_t i = 0; i < count && i < MOST_CHOICES_SHOWN; i++) {
        gm_write_literal(context, &list, i == 0 ? "" : i + 1 == count ? " or " : ", ");
        gm_write_literal(context, &list, quoted ? gm_show(context, &choices[i]) : choices[i].text.bytes);
    }
    if (count > MOST_CHOICES_SHOWN)
        gm_write_literal(context, &list,
                         gm_format(context, " or one of %u more", count - MOST_CHOICES_SHOWN));
    return count ? gm_written(context, &list).bytes : "no value at all";
}

static const gm_decimal *decimal_of(const gm_check *check, const gm_json *number) {
    gm_spend(check->context, 4 + number->text.length / 8);
    return gm_decimal_parse_clamped(check->context, number->text);
}

uint32_t gm_count_in(const gm_check *check, const gm_json *keyword) {
    uint32_t count = 0;
    gm_decimal_to_count(decimal_of(check, keyword), &count);
    return count;
}

static bool has_type(const gm_check *check, const gm_json *name) {
    gm_spend(check->context, 2);
    const gm_json *value = check->value;
    if (gm_text_is(name->text, "integer")) {
        if (value->type != GM_JSON_NUMBER)
            return false;
        /* Draft 4 goes by the spelling. */
        return gm_decimal_is_integer(decimal_of(check, value)) &&
               (check->draft != GM_DRAFT_4 || !strpbrk(value->text.bytes, ".eE"));
    }
    return gm_text_is(name->text, TYPE_NAMES[value->type]);
}

bool gm_check_type(const gm_check *check, const gm_json *keyword) {
    const gm_json *names = keyword->type == GM_JSON_ARRAY ? keyword->items : keyword;
    const uint32_t count = keyword->type == GM_JSON_ARRAY ? keyword->count : 1;
    for (uint32_t i = 0; i < count; i++)
        if (has_type(check, &names[i]))
            return true;
    return GM_FAULT(check, keyword, "expected %s, found %s",
                    show_choices(check->context, names, count, false), show_value(check));
}

static uint32_t number_of(const gm_check *check, const gm_json *value) {
    return gm_value_number(check->context, &check->validator->equality, value);
}

bool gm_check_const(const gm_check *check, const gm_json *keyword) {
    return (keyword->type == check->value->type &&
            number_of(check, keyword) == number_of(check, check->value)) ||
           GM_FAULT(check, keyword, "expected %s, found %s", gm_show(check->context, keyword),
                    show_value(check));
}

/* The set holds (keyword, number) for each member, and (keyword, GM_ABSENT) once they are all in. */
bool gm_check_enum(const gm_check *check, const gm_json *keyword) {
    gm_interner *members = &check->validator->enum_members;
    uintptr_t entry[] = {(uintptr_t)keyword, GM_ABSENT};
    bool added = false;
    gm_intern(check->context, members, entry, sizeof entry, &added);
    for (uint32_t i = 0; added && i < keyword->count; i++) {
        entry[1] = number_of(check, &keyword->items[i]);
        gm_intern(check->context, members, entry, sizeof entry, NULL);
    }
    entry[1] = number_of(check, check->value);
    return gm_intern_find(members, entry, sizeof entry) != GM_ABSENT ||
           GM_FAULT(check, keyword, "expected %s, found %s",
                    show_choices(check->context, keyword->items, keyword->count, true), show_value(check));
}

bool gm_check_bound(const gm_check *check, const gm_json *keyword) {
    static const char *const RELATIONS[2][2] = {{"at most", "less than"}, {"at least", "greater than"}};
    const bool lower = strstr(keyword->key.bytes, "inimum") != NULL;
    const gm_json *strictness = gm_json_get(check->schema, lower ? "exclusiveMinimum" : "exclusiveMaximum");
    if (keyword == strictness && (keyword->type == GM_JSON_TRUE || keyword->type == GM_JSON_FALSE))
        return true; /* draft 4's form, which qualifies its neighbour */
    const bool exclusive = keyword == strictness || (strictness && strictness->type == GM_JSON_TRUE);
    const int order = gm_decimal_compare(decimal_of(check, check->value), decimal_of(check, keyword));
    return (order == 0 ? !exclusive : (order > 0) == lower) ||
           GM_FAULT(check, keyword, "must be %s %s, but is %s", RELATIONS[lower][exclusive],
                    gm_show(check->context, keyword), show_value(check));
}

bool gm_check_multiple(const gm_check *check, const gm_json *keyword) {
    const gm_decimal *step = decimal_of(check, keyword);
    return gm_decimal_is_multiple(check->context, decimal_of(check, check->value), step) ||
           GM_FAULT(check, keyword, "must be a multiple of %s, but is %s", gm_show(check->context, keyword),
                    show_value(check));
}

bool gm_check_size(const gm_check *check, const gm_json *keyword) {
    static const char *const UNITS[][2] = {[GM_JSON_STRING] = {"characters", "character"},
                                           [GM_JSON_ARRAY] = {"items", "item"},
                                           [GM_JSON_OBJECT] = {"properties", "property"}};
    const gm_json *value = check->value;
    const bool lower = strncmp(keyword->key.bytes, "min", 3) == 0;
    const uint32_t bound = gm_count_in(check, keyword);
    gm_spend(check->context, value->text.length / 16);
    const size_t size =
        value->type == GM_JSON_STRING ? gm_utf8_count(value->text.bytes, value->text.length) : value->count;
    return (lower ? size >= bound : size <= bound) ||
           GM_FAULT(check, keyword, "must have at %s %s %s, but has %zu", lower ? "least" : "most",
                    gm_show(check->context, keyword), UNITS[value->type][bound == 1], size);
}
