/* Deterministic automata over ranges of symbols: Unicode scalar values for text, bytes once spelled.
 *
 * A DFA is immutable and lives in the arena. State 0 is the start. Every state is reachable and reaches
 * an accepting one, so the empty language has no states. Text DFAs have no edge on a surrogate. */
#ifndef GM_DFA_H
#define GM_DFA_H

#include "base/context.h"

#define GM_NO_STATE 0xFFFFFFFFU

enum { GM_FIRST_SURROGATE = 0xD800, GM_LAST_SURROGATE = 0xDFFF, GM_LAST_CODE_POINT = 0x10FFFF };

typedef struct gm_dfa_edge {
    uint32_t low, high, target;
} gm_dfa_edge;

typedef struct gm_dfa {
    uint32_t state_count;
    const uint32_t *first_edge; /* state_count + 1 offsets; a state's edges are sorted and disjoint */
    const gm_dfa_edge *edges;
    const uint32_t *labels; /* 0 rejects; 1 accepts, as does any other class from gm_dfa_split */
    const bool *boundaries; /* spelled DFAs only: the state lies between two characters */
    /* Where a pattern's DFA is large or narrowed: a small and exact way to run it. No operation keeps this.
     */
    const struct gm_tail *tail;
    bool narrowed; /* and whether the DFA lacks texts that this has */
} gm_dfa;

/* Every text of `min` to `max` code points; `max` may be UINT32_MAX for no bound. */
const gm_dfa *gm_dfa_lengths(gm_context *context, uint32_t min, uint32_t max);
/* Exactly these UTF-8 texts, as a trie. They may repeat and come in any order. */
const gm_dfa *gm_dfa_texts(gm_context *context, const gm_text *texts, size_t count);

/* A copy of the list, in byte order. */
const gm_text *gm_sorted_texts(gm_context *context, const gm_text *texts, size_t count);
size_t gm_shared_prefix(gm_text a, gm_text b); /* in bytes */

/* These results are minimal. */
const gm_dfa *gm_dfa_intersect(gm_context *context, const gm_dfa *a, const gm_dfa *b);
const gm_dfa *gm_dfa_union(gm_context *context, const gm_dfa *a, const gm_dfa *b);
const gm_dfa *gm_dfa_subtract(gm_context *context, const gm_dfa *a, const gm_dfa *b);
const gm_dfa *gm_dfa_complement(gm_context *context, const gm_dfa *dfa);
/* Keeps labels apart. Takes byte DFAs too, as the first three do, but may drop `boundaries`. */
const gm_dfa *gm_dfa_minimize(gm_context *context, const gm_dfa *dfa);

/* `classes` gives every text a label, or is NULL for one class. Label c becomes 2c where `dfa` accepts the
   text, and 2c - 1 where it doesn't. */
const gm_dfa *gm_dfa_split(gm_context *context, const gm_dfa *classes, const gm_dfa *dfa);

uint32_t gm_dfa_next(const gm_dfa *dfa, uint32_t state, uint32_t symbol); /* or GM_NO_STATE */
/* The label that a text DFA gives to UTF-8 text. */
uint32_t gm_dfa_run(const gm_dfa *dfa, gm_text text);
bool gm_dfa_accepts_all(const gm_dfa *dfa); /* of a minimal text DFA */
/* Lists a text DFA's language as UTF-8 where it has at most `most` texts. */
bool gm_dfa_enumerate(gm_context *context, const gm_dfa *dfa, uint32_t most, gm_text **texts,
                      uint32_t *count);

typedef enum gm_spelling {
    GM_SPELL_UTF8, /* plain UTF-8 */
    /* The inside of a JSON string, one spelling a character: UTF-8, but \" \\ \b \f \n \r \t, and
       \u00xx in lower case for the other controls. */
    GM_SPELL_SHORTEST,
    /* With every JSON escape, surrogates paired. Only for a DFA in which each state treats all characters
       alike, as those of gm_dfa_lengths do. */
    GM_SPELL_ESCAPES
} gm_spelling;

/* A text DFA as a byte DFA. The text states keep their numbers and labels, and are the boundaries. */
const gm_dfa *gm_dfa_spell(gm_context *context, const gm_dfa *dfa, gm_spelling spelling);
/* One text in the shortest spelling, without quotes. */
gm_text gm_spell_text(gm_context *context, gm_text text);

#endif
