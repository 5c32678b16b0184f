/* The values of some alternatives as a byte DFA in which each has one spelling, so that equal values are
 * equal texts. Keys come in schema order, and numbers are plain decimals.
 *
 * An accepting state has no edge. Three bytes that JSON never holds raw stand for other things. */
#ifndef GM_CANONICAL_H
#define GM_CANONICAL_H

#include "ir/json/shapes.h"

enum {
    GM_NUMBER_ENDS = 0,        /* reads nothing */
    GM_PADDED_NUMBER_ENDS = 1, /* likewise, after zeros that add nothing to a fraction */
    GM_SPACE_MAY_COME = '\t'   /* a loop */
};

typedef struct gm_stem {
    gm_text text;  /* as it is spelled */
    uint32_t read; /* bytes of it */
} gm_stem;

typedef struct gm_canonical {
    const gm_dfa *dfa; /* NULL where there is no value */
    uint32_t max;      /* the length of strings, which the DFA leaves to the counter, or GM_UNBOUNDED */
    uint32_t height;
    bool shortened; /* long strings are left out */
    /* Of a lexicon, the DFA reads only as much as tells a text from the others. Its accepting state with the
       label n + 2 then leaves the rest of stem n to this shape. */
    const gm_shape *listed;
    const gm_stem *stems;
} gm_canonical;

static inline const gm_stem *gm_stem_at(const gm_canonical *texts, uint32_t state) {
    return texts->dfa->labels[state] > 1 ? &texts->stems[texts->dfa->labels[state] - 2] : NULL;
}

/* Whether it is a list whose DFA would take all of max_work. */
bool gm_is_vast_list(gm_normal *normal, const gm_strings *strings);
/* Whether the alternative is a container of a few scalars. Undeclared keys are not counted, or spelled. */
bool gm_is_small(gm_shapes *shapes, const gm_alternative *alternative);
/* Containers must be small. `counter`: it may be left to bound a string. */
gm_canonical gm_spell_once(gm_shapes *shapes, gm_form form, bool counter);

#endif
