/* Alternatives of arrays: a prefix, the rest, counts, and obligations that some items match. */
#include "schema/alternative.h"
#include "schema/form.h"
#include "schema/term.h"

#include <string.h>

static bool is_idle(const gm_contains *contains) {
    return contains->min == 0 && (contains->max == GM_UNBOUNDED || contains->term == GM_NOTHING);
}

const gm_alternative *gm_make_arrays(gm_normal *normal, gm_arrays arrays) {
    for (uint32_t i = 0; i <= arrays.prefix_count && i < arrays.max; i++)
        if (gm_item_term(&arrays, i) == GM_NOTHING)
            arrays.max = i;
    if (arrays.max <= arrays.prefix_count) {
        arrays.prefix_count = arrays.max;
        arrays.rest = GM_NOTHING;
    }
    GM_VECTOR(gm_contains) obligations = {0};
    for (uint32_t i = 0; i < arrays.contains_count; i++) {
        const gm_contains *contains = &arrays.contains[i];
        if (is_idle(contains))
            continue;
        if (contains->min > contains->max || contains->term == GM_NOTHING ||
            (contains->min > 0 && (uint64_t)contains->from + contains->min > arrays.max))
            return gm_conflict(normal, "no array can contain the items that it must");
        uint32_t same = 0;
        gm_spend(normal->context, obligations.count);
        while (same < obligations.count && memcmp(&obligations.items[same], contains, sizeof *contains) != 0)
            same++;
        if (same == obligations.count)
            GM_PUSH(normal->context, obligations, *contains);
    }
    arrays.contains = obligations.items;
    arrays.contains_count = obligations.count;
    if (arrays.min > arrays.max)
        return gm_conflict(normal, "an array needs more items than it may have");
    if (arrays.max <= 1)
        arrays.unique = NULL;
    const bool whole = arrays.prefix_count == 0 && arrays.contains_count == 0 && arrays.min == 0 &&
                       arrays.max == GM_UNBOUNDED && arrays.rest == GM_ANYTHING && !arrays.unique;
    if (whole && normal->whole[GM_JSON_ARRAY])
        return normal->whole[GM_JSON_ARRAY];
    gm_alternative *alternative = gm_new_alternative(normal, GM_JSON_ARRAY);
    alternative->arrays = arrays;
    return alternative;
}

/* Whether the obligation counts every item from its start on, and so only asks for a length. */
static bool is_length(gm_normal *normal, const gm_arrays *arrays, const gm_contains *some) {
    return some->max == GM_UNBOUNDED && arrays->prefix_count <= some->from &&
           gm_surely_empty(normal, gm_term_and(normal, arrays->rest, gm_term_not(normal, some->term)));
}

const gm_alternative *gm_intersect_arrays(gm_normal *normal, const gm_arrays *a, const gm_arrays *b) {
    const uint32_t prefix_count = gm_most(a->prefix_count, b->prefix_count);
    gm_term *prefix = GM_NEW(normal->context, gm_term, prefix_count);
    gm_spend(normal->context, prefix_count);
    for (uint32_t i = 0; i < prefix_count; i++)
        prefix[i] = gm_term_and(normal, gm_item_term(a, i), gm_item_term(b, i));
    const uint32_t contains_count = a->contains_count + b->contains_count;
    gm_contains *contains = GM_NEW(normal->context, gm_contains, contains_count);
    gm_arrays both = {.prefix = prefix,
                      .contains = contains,
                      .prefix_count = prefix_count,
                      .min = gm_most(a->min, b->min),
                      .max = gm_least(a->max, b->max),
                      .rest = gm_term_and(normal, a->rest, b->rest),
                      .unique = a->unique ? a->unique : b->unique};
    for (uint32_t i = 0; i < contains_count; i++) {
        const gm_contains some = i < a->contains_count ? a->contains[i] : b->contains[i - a->contains_count];
        /* Few unique items can be enforced beside an obligation, so there it pays to look. */
        if (both.unique && is_length(normal, &both, &some))
            both.min = gm_most(both.min, some.from + gm_least(some.min, GM_UNBOUNDED - some.from));
        else
            contains[both.contains_count++] = some;
    }
    return gm_make_arrays(normal, both);
}

static void add_counted(gm_normal *normal, gm_alternatives *out, uint32_t min, uint32_t max) {
    gm_add_alternative(normal, out, gm_make_arrays(normal, (gm_arrays){.min = min, .max = max}));
}

static void add_containing(gm_normal *normal, gm_alternatives *out, gm_contains contains) {
    const gm_arrays arrays = {.contains = &contains, .contains_count = 1, .max = GM_UNBOUNDED};
    gm_add_alternative(normal, out, gm_make_arrays(normal, arrays));
}

void gm_complement_arrays(gm_normal *normal, const gm_arrays *arrays, gm_mode mode, gm_alternatives *out) {
    if (arrays->min > 0)
        add_counted(normal, out, 0, arrays->min - 1);
    if (arrays->max != GM_UNBOUNDED)
        add_counted(normal, out, arrays->max + 1, GM_UNBOUNDED);
    for (uint32_t i = 0; i < arrays->prefix_count; i++) {
        if (arrays->prefix[i] == GM_ANYTHING)
            continue;
        gm_term *prefix = GM_NEW(normal->context, gm_term, (size_t)i + 1);
        prefix[i] = gm_term_not(normal, arrays->prefix[i]);
        const gm_arrays broken = {.prefix = prefix, .prefix_count = i + 1, .min = i + 1, .max = GM_UNBOUNDED};
        gm_add_alternative(normal, out, gm_make_arrays(normal, broken));
    }
    if (arrays->rest != GM_NOTHING)
        add_containing(
            normal, out,
            (gm_contains){gm_term_not(normal, arrays->rest), arrays->prefix_count, 1, GM_UNBOUNDED});
    for (uint32_t i = 0; i < arrays->contains_count; i++) {
        const gm_contains *some = &arrays->contains[i];
        if (some->min > 0)
            add_containing(normal, out, (gm_contains){some->term, some->from, 0, some->min - 1});
        if (some->max != GM_UNBOUNDED)
            add_containing(normal, out, (gm_contains){some->term, some->from, some->max + 1, GM_UNBOUNDED});
    }
    if (arrays->unique) {
        normal->approximated = true;
        gm_warn(normal->context, GM_WARNING_NARROWED, arrays->unique,
                "arrays that are valid only because they repeat an item are not allowed");
        if (mode & GM_SUPERSET)
            add_counted(normal, out, 2, GM_UNBOUNDED);
    }
}
