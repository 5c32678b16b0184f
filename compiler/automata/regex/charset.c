/* Sets of code points. This is the only file that reads ICU's character data. */
#include "automata/regex/charset.h"

#include "automata/builder.h"

#include <string.h>
#include <unicode/uchar.h>
#include <unicode/uset.h>

enum { PROPERTY_COST = 20000 };

void gm_charset_add(gm_context *context, gm_charset *set, uint32_t low, uint32_t high) {
    gm_spend(context, 4);
    if (low < GM_FIRST_SURROGATE)
        GM_PUSH(context, *set,
                (uint64_t)low << 32 | (high < GM_FIRST_SURROGATE ? high : GM_FIRST_SURROGATE - 1));
    if (high > GM_LAST_SURROGATE)
        GM_PUSH(context, *set,
                (uint64_t)(low > GM_LAST_SURROGATE ? low : GM_LAST_SURROGATE + 1) << 32 | high);
}

void gm_charset_tidy(gm_context *context, gm_charset *set) {
    const uint32_t count = gm_sort_unique(context, set->items, set->count);
    set->count = 0;
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t range = set->items[i];
        uint64_t *last = &set->items[set->count ? set->count - 1 : 0];
        if (!set->count || gm_range_low(range) > gm_range_high(*last) + 1)
            set->items[set->count++] = range;
        else if (gm_range_high(range) > gm_range_high(*last))
            *last += gm_range_high(range) - gm_range_high(*last);
    }
}

void gm_charset_negate(gm_context *context, gm_charset *set) {
    gm_charset_tidy(context, set);
    gm_charset gaps = {0};
    uint32_t next = 0;
    for (uint32_t i = 0; i < set->count; i++) {
        if (gm_range_low(set->items[i]) > next)
            gm_charset_add(context, &gaps, next, gm_range_low(set->items[i]) - 1);
        next = gm_range_high(set->items[i]) + 1;
    }
    if (next <= GM_LAST_CODE_POINT)
        gm_charset_add(context, &gaps, next, GM_LAST_CODE_POINT);
    *set = gaps;
}

static _Noreturn void fail_icu(gm_context *context, UErrorCode status) {
    gm_fail(context, GM_ERROR_MEMORY, NULL, "ICU could not load Unicode data: %s", u_errorName(status));
}

typedef struct copy {
    const USet *from;
    gm_charset *to;
} copy;

static void copy_ranges(gm_context *context, void *argument) {
    const copy *task = argument;
    for (int32_t i = 0; i < uset_getItemCount(task->from); i++) {
        UChar32 low = 0;
        UChar32 high = 0;
        UErrorCode status = U_ZERO_ERROR;
        if (uset_getItem(task->from, i, &low, &high, NULL, 0, &status) == 0) /* a range, not a string */
            gm_charset_add(context, task->to, (uint32_t)low, (uint32_t)high);
    }
}

static void add_having(gm_context *context, gm_charset *set, UProperty property, int32_t value) {
    gm_spend(context, PROPERTY_COST);
    UErrorCode status = U_ZERO_ERROR;
    USet *members = uset_openEmpty();
    if (!members)
        fail_icu(context, U_MEMORY_ALLOCATION_ERROR);
    uset_applyIntPropertyValue(members, property, value, &status);
    const gm_status copied = gm_attempt(context, copy_ranges, &(copy){members, set});
    uset_close(members);
    if (copied != GM_OK)
        gm_fail_again(context);
    if (U_FAILURE(status))
        fail_icu(context, status);
}

static bool add_named(gm_context *context, gm_charset *set, UProperty property, const char *name) {
    const int32_t value =
        u_getPropertyValueEnum(property == UCHAR_SCRIPT_EXTENSIONS ? UCHAR_SCRIPT : property, name);
    if (value != UCHAR_INVALID_CODE)
        add_having(context, set, property, value);
    return value != UCHAR_INVALID_CODE;
}

/* POSIX's classes mean ASCII in some dialects, and properties of strings are no sets of characters. */
static bool is_binary(UProperty property) {
    return property >= UCHAR_BINARY_START && property <= UCHAR_EXTENDED_PICTOGRAPHIC &&
           (property < UCHAR_POSIX_ALNUM || property > UCHAR_POSIX_XDIGIT);
}

bool gm_charset_add_property(gm_context *context, gm_charset *set, const char *name, const char *value) {
    const UProperty property = u_getPropertyEnum(name);
    if (value && property == UCHAR_GENERAL_CATEGORY)
        return add_named(context, set, UCHAR_GENERAL_CATEGORY_MASK, value);
    if (value)
        return (property == UCHAR_SCRIPT || property == UCHAR_SCRIPT_EXTENSIONS) &&
               add_named(context, set, property, value);
    if (strcmp(name, "Any") == 0)
        gm_charset_add(context, set, 0, GM_LAST_CODE_POINT);
    else if (strcmp(name, "ASCII") == 0)
        gm_charset_add(context, set, 0, 0x7F);
    else if (strcmp(name, "Assigned") == 0)
        add_having(context, set, UCHAR_GENERAL_CATEGORY_MASK, (int32_t)~U_GC_CN_MASK);
    else if (is_binary(property))
        add_having(context, set, property, 1);
    else
        return add_named(context, set, UCHAR_GENERAL_CATEGORY_MASK, name) ||
               add_named(context, set, UCHAR_SCRIPT, name);
    return true;
}

static void list_foldings(gm_context *context, gm_foldings *foldings) {
    gm_charset cased = {0};
    add_having(context, &cased, UCHAR_CASE_SENSITIVE, 1);
    for (uint32_t i = 0; i < cased.count; i++)
        for (uint32_t code = gm_range_low(cased.items[i]); code <= gm_range_high(cased.items[i]); code++) {
            const uint32_t folded = (uint32_t)u_foldCase((UChar32)code, U_FOLD_CASE_DEFAULT);
            if (folded == code)
                continue;
            GM_PUSH(context, foldings->forwards, (uint64_t)code << 32 | folded);
            GM_PUSH(context, foldings->backwards, (uint64_t)folded << 32 | code);
        }
    gm_sort_unique(context, foldings->backwards.items, foldings->backwards.count);
}

/* Adds the second half of each pair whose first half is a member. */
static void add_partners(gm_context *context, gm_charset *set, const uint64_t *pairs, uint32_t pair_count) {
    gm_charset_tidy(context, set);
    for (uint32_t i = 0, count = set->count; i < count; i++) {
        const uint64_t range = set->items[i];
        gm_spend(context, 4);
        for (uint32_t j = gm_lower_bound(pairs, pair_count, (uint64_t)gm_range_low(range) << 32);
             j < pair_count && pairs[j] >> 32 <= gm_range_high(range); j++)
            gm_charset_add(context, set, (uint32_t)pairs[j], (uint32_t)pairs[j]);
    }
}

void gm_charset_ignore_case(gm_context *context, gm_charset *set, gm_foldings *foldings) {
    if (!foldings->forwards.count)
        list_foldings(context, foldings);
    add_partners(context, set, foldings->forwards.items, foldings->forwards.count);
    add_partners(context, set, foldings->backwards.items, foldings->backwards.count);
}

void gm_charset_ignore_ascii_case(gm_context *context, gm_charset *set) {
    uint64_t pairs[2 * 26];
    for (uint64_t i = 0; i < 26; i++) {
        pairs[i] = ('A' + i) << 32 | ('a' + i);
        pairs[26 + i] = ('a' + i) << 32 | ('A' + i);
    }
    add_partners(context, set, pairs, sizeof pairs / sizeof *pairs);
}
