/* Rewrites a union of objects as one alternative with obligations.
 *
 * Independent conditions, such as a list of `if`s about different keys, double a union at each step. As
 * obligations they only add up, and each is forgotten once its keys have passed. */
#ifndef GM_FOLD_H
#define GM_FOLD_H

#include "schema/normal.h"

/* Leaves the form's values as they are. Returns false, and changes nothing, where its objects are not
   described by their declared keys alone or would take more than `room` obligations. */
bool gm_fold_objects(gm_normal *normal, gm_form *form, uint32_t room);
/* Folds only the objects that ask for one key and nothing else, where they are many. The branches are
   about to be joined with `beside`. */
gm_form gm_fold_required_keys(gm_normal *normal, gm_form form, gm_form beside);

#endif
