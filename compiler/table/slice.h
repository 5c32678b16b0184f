/* Most of the tokens that a pattern's state allows have a simple description: one of some first bytes, then
 * characters of some classes, up to a length. Such a slice is a bitmap made without walking the trie, and the
 * states along a counted repeat share it. */
#ifndef GM_SLICE_H
#define GM_SLICE_H

#include "table/analysis.h"

enum { GM_MOST_SLICES = 4 };

typedef struct gm_slice_form {
    gm_byte_set first;
    gm_classes later;
} gm_slice_form;

typedef struct gm_slice {
    gm_slice_form form;
    uint32_t longest;           /* in characters, or GM_LONGEST_LISTED for any */
    uint32_t limit;             /* on counter + characters */
    uint32_t weight;            /* how many tokens have one of the first bytes */
    uint32_t peer, head, steps; /* as in a stretch, where those of all its first bytes agree */
    uint8_t example;            /* as in a part, */
    uint16_t example_rest;      /* and its count */
    bool counts;
} gm_slice;

typedef struct gm_slices {
    gm_slice items[GM_MOST_SLICES];
    uint32_t count;
    gm_byte_set first;         /* of them all */
    gm_stretch stretches[256]; /* for each of those bytes */
} gm_slices;

/* Finds the state's slices that are large enough to be worth a bitmap. */
void gm_find_slices(gm_analysis *analysis, uint32_t state, gm_slices *slices);
/* Whether a text in the state may cost by its characters and by its bytes too, which no example can follow.
 */
bool gm_has_two_lengths(const gm_analysis *analysis, uint32_t state);
/* Whether the form is that of GM_BITMAP_TEXT. */
bool gm_slice_is_text(const gm_vocab_index *index, const gm_slice_form *form);
/* Adds the form's tokens, of any length, to a bitmap. */
void gm_slice_fill(const gm_vocab_index *index, const gm_slice_form *form, uint32_t *words);

#endif
