/* Finds the repeats among a oneOf's scalar constants by look-up, where comparing each pair would take too
 * long. */
#ifndef GM_CONSTANTS_H
#define GM_CONSTANTS_H

#include "schema/normal.h"

/* Start from {0}. */
typedef struct gm_constant_owners {
    gm_interner values;
    GM_VECTOR(uint32_t) owners; /* the one branch that lists each value, or GM_ABSENT */
} gm_constant_owners;

/* Returns false, and adds nothing, unless the form only lists scalars. */
bool gm_tally_constants(gm_normal *normal, gm_constant_owners *tally, gm_form form, uint32_t branch);
/* Of a form that lists scalars which were tallied for `branch`, those that no other branch has. */
gm_form gm_unshared_constants(gm_normal *normal, const gm_constant_owners *tally, gm_form form,
                              uint32_t branch);

#endif
