/* Shortens the long texts of token classes, which are mostly runs of one byte, for a thread that walks one.
 */
#ifndef GM_LEAPS_H
#define GM_LEAPS_H

#include "table/analysis.h"
#include "table/rows.h"

/* Adds at most `most_bytes` of leaps, and makes the classes use them. A failure changes no class. */
void gm_add_leaps(gm_analysis *analysis, gm_rows *rows, size_t most_bytes);

#endif
