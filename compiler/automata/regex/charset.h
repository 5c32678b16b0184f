/* Sets of code points, with Unicode's properties and case folding from ICU. */
#ifndef GM_CHARSET_H
#define GM_CHARSET_H

#include "automata/dfa.h"

/* Each range is low << 32 | high. They may overlap and come in any order until the set is tidied. */
typedef GM_VECTOR(uint64_t) gm_charset;

static inline uint32_t gm_range_low(uint64_t range) {
    return (uint32_t)(range >> 32);
}

static inline uint32_t gm_range_high(uint64_t range) {
    return (uint32_t)range;
}

/* Leaves out the surrogates, which no text holds. */
void gm_charset_add(gm_context *context, gm_charset *set, uint32_t low, uint32_t high);
/* Sorts the ranges and joins those that touch. */
void gm_charset_tidy(gm_context *context, gm_charset *set);
void gm_charset_negate(gm_context *context, gm_charset *set);
/* Adds the characters of \p{name} or \p{name=value}, or returns false. `value` may be NULL. */
bool gm_charset_add_property(gm_context *context, gm_charset *set, const char *name, const char *value);

/* Simple case folding. Starts zeroed and is filled on first use. */
typedef struct gm_foldings {
    GM_VECTOR(uint64_t) forwards, backwards; /* code << 32 | folded, and the reverse, each sorted */
} gm_foldings;

void gm_charset_ignore_ascii_case(gm_context *context, gm_charset *set);
/* Adds every character that folds as some member does. */
void gm_charset_ignore_case(gm_context *context, gm_charset *set, gm_foldings *foldings);

#endif
