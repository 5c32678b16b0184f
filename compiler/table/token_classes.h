/* Sorts the vocabulary into classes of tokens that act alike in every state of a family. */
#ifndef GM_TOKEN_CLASSES_H
#define GM_TOKEN_CLASSES_H

#include "table/analysis.h"
#include "table/rows.h"

/* Adds the classes and their map to `rows`, and returns the part that stands for them. It has a count of 0 if
   there would be too many, or if finding them takes more than `most_work`. The states come in order. */
gm_part gm_add_token_classes(gm_analysis *analysis, const uint32_t *states, uint32_t count,
                             uint64_t most_work, gm_rows *rows);

#endif
