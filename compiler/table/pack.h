/* Turns a classifier's findings into a row's parts. Equal contents are stored once. */
#ifndef GM_PACK_H
#define GM_PACK_H

#include "table/branch.h"
#include "table/classify.h"
#include "table/rows.h"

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
    gm_interner known_findings; /* many states have the same findings, which need packing once */
    GM_VECTOR(gm_row) found_rows;
    gm_pool part_pool, item_pool, span_pool, guard_pool, bitmap_pool, slice_pool, text_pool;

    /* The row in progress. */
    GM_VECTOR(char) findings;
    GM_VECTOR(gm_found_run) runs;
    GM_VECTOR(gm_part) parts;
    GM_VECTOR(gm_item) items;
    GM_VECTOR(gm_span) spans;
    GM_VECTOR(gm_guard) guards;
} gm_packer;

enum { GM_BRANCH_PARTS = 6 };

/* Rows, of at most that many parts, whose parts another row also gets. */
typedef struct gm_borrowed {
    gm_row rows[GM_MOST_BRANCHES];
} gm_borrowed;

/* Reorders the findings. */
gm_row gm_pack_row(gm_packer *packer, gm_classifier *classifier, const gm_borrowed *borrowed);
/* Of the guards and checked tokens, which every step walks. */
uint32_t gm_count_walks(const gm_packer *packer, gm_row row);
/* Whether a budget may leave more than `most` of the row's other tokens to a walk, the odd ones aside. A
   bitmap with no example counts as the whole vocabulary, which the GPU would go through. */
bool gm_has_more_doubts(const gm_packer *packer, gm_row row, uint32_t most);
/* Gives a row a last part of classes, unless it has few tokens. It is the only part if the row is not
   present, or if the row's own walks would be slower. */
gm_row gm_pack_classes(gm_packer *packer, gm_row row, const gm_part *classes, bool is_hashed);

#endif
