/* Most of the tokens that a pattern's state allows have a simple description: one of some first bytes, then
 * characters of some classes, up to a length. Such a bulk is a bitmap made without walking the trie, and the
 * states along a counted repeat share it. */
#ifndef GM_BULK_H
#define GM_BULK_H

#include "table/analysis.h"

enum { GM_MOST_BULKS = 4 };

typedef struct gm_bulk_form {
    gm_byte_set first;
    gm_classes later;
} gm_bulk_form;

typedef struct gm_bulk {
    gm_bulk_form form;
    uint32_t longest; /* in characters, or GM_LONGEST_LISTED for any */
    uint32_t limit;   /* on counter + characters */
    uint32_t weight;  /* how many tokens have one of the first bytes */
} gm_bulk;

typedef struct gm_bulks {
    gm_bulk items[GM_MOST_BULKS];
    uint32_t count;
    gm_byte_set first;         /* of them all */
    gm_stretch stretches[256]; /* for each of those bytes */
} gm_bulks;

/* Finds the state's bulks that are large enough to be worth a bitmap. */
void gm_find_bulks(gm_analysis *analysis, uint32_t state, gm_bulks *bulks);
/* Whether the form is that of GM_BITMAP_TEXT. */
bool gm_bulk_is_text(const gm_vocab_index *index, const gm_bulk_form *form);
/* Adds the form's tokens, of any length, to a bitmap. */
void gm_bulk_fill(const gm_vocab_index *index, const gm_bulk_form *form, uint32_t *words);

#endif
