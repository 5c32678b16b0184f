/* Making, intersecting and complementing alternatives of one type.
 * A function that returns an alternative returns NULL where it can see that there is no such value. */
#ifndef GM_ALTERNATIVE_H
#define GM_ALTERNATIVE_H

#include "schema/normal.h"

const gm_alternative *gm_make_numbers(gm_normal *normal, gm_numbers numbers);
const gm_alternative *gm_make_strings(gm_normal *normal, gm_strings strings);
/* Sorts `values` in place. */
const gm_alternative *gm_make_string_list(gm_normal *normal, gm_name *values, uint32_t count);
const gm_alternative *gm_make_arrays(gm_normal *normal, gm_arrays arrays);
const gm_alternative *gm_make_objects(gm_normal *normal, gm_objects objects);

const gm_alternative *gm_intersect_numbers(gm_normal *normal, const gm_numbers *a, const gm_numbers *b);
const gm_alternative *gm_intersect_strings(gm_normal *normal, const gm_strings *a, const gm_strings *b);
const gm_alternative *gm_intersect_arrays(gm_normal *normal, const gm_arrays *a, const gm_arrays *b);
const gm_alternative *gm_intersect_objects(gm_normal *normal, const gm_objects *a, const gm_objects *b);

/* These add alternatives that together hold the other values of the type. */
void gm_complement_numbers(gm_normal *normal, const gm_numbers *numbers, gm_alternatives *out);
void gm_complement_strings(gm_normal *normal, const gm_strings *strings, gm_alternatives *out);
void gm_complement_arrays(gm_normal *normal, const gm_arrays *arrays, gm_mode mode, gm_alternatives *out);
void gm_complement_objects(gm_normal *normal, const gm_objects *objects, gm_alternatives *out);

bool gm_strings_contain(gm_normal *normal, const gm_strings *strings, gm_name value);
/* The values of the list `strings` that are in `other`, or with `inside` false that are not. */
const gm_alternative *gm_filter_strings(gm_normal *normal, const gm_strings *strings, const gm_strings *other,
                                        bool inside);
/* Leaves the lengths out. */
const gm_dfa *gm_strings_dfa(gm_normal *normal, const gm_strings *strings);

static inline gm_term gm_item_term(const gm_arrays *arrays, uint32_t index) {
    return index < arrays->prefix_count ? arrays->prefix[index] : arrays->rest;
}

bool gm_allows_every_object(const gm_objects *objects);
const gm_key *gm_find_key(const gm_objects *objects, gm_name name);
/* What the value must match, whether the key is declared or not. */
gm_term gm_key_term(gm_normal *normal, const gm_objects *objects, gm_name name);
/* Whether the output rules leave out its undeclared keys. */
bool gm_is_closed_by_default(const gm_context *context, const gm_objects *objects);
/* The objects that break the keys or rules of `broken`. */
const gm_alternative *gm_make_breaking(gm_normal *normal, const gm_objects *broken);
/* All objects, with these keys in their places. */
const gm_alternative *gm_make_key_order(gm_normal *normal, const gm_objects *objects);
/* The complement as alternatives that have only keys. False where rules or counts are involved. */
bool gm_list_misses(gm_normal *normal, const gm_objects *objects, gm_alternatives *out);
/* The objects that meet these keys and have no other. */
const gm_alternative *gm_make_closed(gm_normal *normal, const gm_key *keys, uint32_t count);
/* The objects that meet one key. */
const gm_alternative *gm_make_keyed(gm_normal *normal, gm_key key);

/* A fresh alternative, for the caller to fill in. */
gm_alternative *gm_new_alternative(gm_normal *normal, gm_json_type type);
gm_alternative *gm_copy_alternative(gm_normal *normal, const gm_alternative *original);
/* The one alternative that has this key; `model` is copied at first sight. */
const gm_alternative *gm_intern_scalar(gm_normal *normal, const gm_alternative *model, const void *key,
                                       size_t bytes);
/* Notes why, and returns NULL. */
const gm_alternative *gm_conflict(gm_normal *normal, const char *reason);
/* Skips NULL. */
void gm_add_alternative(gm_normal *normal, gm_alternatives *list, const gm_alternative *alternative);

#endif
