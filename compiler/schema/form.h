/* Unions of alternatives, and their Boolean algebra. */
#ifndef GM_FORM_H
#define GM_FORM_H

#include "schema/normal.h"

static inline gm_form gm_whole_form(const gm_normal *normal) {
    return (gm_form){normal->whole, GM_TYPE_COUNT};
}

/* Every value of the other types, and these of `type`. NULL alternatives are left out. */
gm_form gm_form_for_type(gm_normal *normal, gm_json_type type, const gm_alternative *const *alternatives,
                         uint32_t count);

void gm_add_form(gm_normal *normal, gm_alternatives *list, gm_form form);
/* Drops repeats and joins lists of strings. */
gm_form gm_form_union(gm_normal *normal, gm_alternatives list);

/* The keys of `a` come first. */
const gm_alternative *gm_intersect(gm_normal *normal, const gm_alternative *a, const gm_alternative *b);
gm_form gm_form_intersect(gm_normal *normal, gm_form a, gm_form b);
/* How many more each of its objects can take. */
uint32_t gm_room_for_obligations(gm_form form);
/* The values of `form` that don't match `term`. */
gm_form gm_form_without(gm_normal *normal, gm_form form, gm_term term, gm_mode mode);

/* Quick, one-sided tests: false means "not known". */
bool gm_surely_empty(gm_normal *normal, gm_term term);
/* Looks at keys and rules only. */
bool gm_surely_disjoint(gm_normal *normal, const gm_objects *a, const gm_objects *b);

#endif
