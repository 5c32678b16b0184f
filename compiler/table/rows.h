/* Gives a machine's states their rows. */
#ifndef GM_ROWS_H
#define GM_ROWS_H

#include "table/savings.h"

/* The sections that rows add to a machine's own. */
typedef struct gm_rows {
    gm_row *rows;
    GM_VECTOR(gm_part) parts;
    GM_VECTOR(gm_item) items;
    GM_VECTOR(gm_span) spans;
    GM_VECTOR(gm_guard) guards;
    GM_VECTOR(uint32_t) bitmaps;
    GM_VECTOR(gm_token_class) classes;
    GM_VECTOR(uint16_t) class_maps;
    GM_VECTOR(gm_leap) leaps;
} gm_rows;

/* Fills rows->rows, and adds at most `most_bytes` to the other sections. A state is left rowless where its
   row would take too much work or space, so rows never put a compile past max_work or max_table_bytes. */
void gm_rows_build(const gm_machine *machine, const gm_vocab_index *index, const gm_savings *savings,
                   size_t most_bytes, gm_rows *rows);

#endif
