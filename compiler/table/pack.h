/* Turns a survey's findings into a row's parts. Equal contents are stored once. */
#ifndef GM_PACK_H
#define GM_PACK_H

#include "table/rows.h"
#include "table/survey.h"

/* Where each distinct content of one section lies. */
typedef struct gm_pool {
    gm_interner contents;
    GM_VECTOR(uint32_t) places;
} gm_pool;

/* Zeroed but for the first three fields. */
typedef struct gm_packer {
    gm_context *context;
    const gm_vocab_index *index;
    gm_rows *rows;
    gm_pool part_pool, item_pool, span_pool, guard_pool, bitmap_pool, bulk_pool;

    /* The row in progress. */
    GM_VECTOR(gm_found_run) runs;
    GM_VECTOR(gm_part) parts;
    GM_VECTOR(gm_item) items;
    GM_VECTOR(gm_span) spans;
    GM_VECTOR(gm_guard) guards;
} gm_packer;

/* Reorders the findings. The row also gets the parts of `borrowed`. */
gm_row gm_pack_row(gm_packer *packer, gm_survey *survey, gm_row borrowed);

#endif
