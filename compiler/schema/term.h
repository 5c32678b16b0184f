/* Terms: names for schemas and their Boolean combinations, expanded to the normal form on demand. */
#ifndef GM_TERM_H
#define GM_TERM_H

#include "schema/normal.h"

gm_term gm_term_of_schema(gm_normal *normal, gm_resolver *resolver, const gm_json *schema);
gm_term gm_term_of_constant(gm_normal *normal, const gm_json *value);
gm_term gm_term_of_form(gm_normal *normal, gm_form form);
gm_term gm_term_of_alternative(gm_normal *normal, const gm_alternative *alternative);
/* The order of `a` and `b` is the order of their keys. */
gm_term gm_term_and(gm_normal *normal, gm_term a, gm_term b);
gm_term gm_term_not(gm_normal *normal, gm_term term);

gm_form gm_expand(gm_normal *normal, gm_term term, gm_mode mode);
/* A superset of the term, unless finding it would mean going round a cycle of expansions. */
bool gm_try_expand(gm_normal *normal, gm_term term, gm_form *form);

/* Whether `lenient` skipped a keyword about the value itself, as opposed to its items or properties. */
bool gm_term_is_loose(gm_normal *normal, gm_term term);
/* A schema to blame, or NULL. */
const gm_json *gm_term_source(const gm_normal *normal, gm_term term);
/* Why the term expanded to no alternative, or NULL. */
const char *gm_term_conflict(const gm_normal *normal, gm_term term);

#endif
