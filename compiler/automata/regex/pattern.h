/* Patterns and formats as languages of text. Failures blame context->where. */
#ifndef GM_PATTERN_H
#define GM_PATTERN_H

#include "automata/dfa.h"

typedef struct gm_runner gm_runner;

/* The texts that `dfa` accepts and that have `min` to `max` code points. Keeping a long repeat in the
   bounds lets a counter serve it instead of states. */
typedef struct gm_language {
    const gm_dfa *dfa;
    uint32_t min, max; /* UINT32_MAX for no bound */
    bool narrowed;     /* they are only some of the pattern's, or in a superset, more */
    gm_runner *runner; /* stands in for a DFA that is NULL */
} gm_language;

/* ECMA-262. Unless `whole`, a match anywhere in the text counts. Fails with GM_ERROR_SYNTAX for a
   malformed pattern and GM_ERROR_UNSUPPORTED for one that is not regular. */
gm_language gm_pattern_language(gm_context *context, gm_text pattern, bool whole);
/* The same, but where counted repeats would multiply the states, the language is narrowed. */
gm_language gm_pattern_subset(gm_context *context, gm_text pattern, bool whole);
/* The same, but widened there. */
gm_language gm_pattern_superset(gm_context *context, gm_text pattern, bool whole);
/* The same for gm_language_holds alone. It is exact, and has no DFA where that would be large. */
gm_language gm_pattern_judge(gm_context *context, gm_text pattern, bool whole);
/* The characters that a whole pattern unrolls to, but for counts that its length serves. */
uint64_t gm_pattern_size(gm_context *context, gm_text pattern);
/* Says how a pattern was narrowed. */
void gm_warn_of_narrowed_pattern(gm_context *context, const gm_json *where);

bool gm_language_holds(gm_language language, gm_text text);

typedef enum gm_format_kind {
    GM_FORMAT_UNKNOWN,
    GM_FORMAT_EXACT,
    GM_FORMAT_APPROXIMATE, /* only in forms that are disputed or obsolete, such as leap seconds */
    GM_FORMAT_NARROWED     /* the subset lacks texts that people write, which deserves a warning */
} gm_format_kind;

/* A format that is not exact gives a subset of its valid texts, or with `superset` a superset. The DFA lasts
   as long as the process. */
gm_format_kind gm_format_language(gm_context *context, gm_text name, bool superset, gm_language *out);
/* Whether no text of the language has the format. False for an unknown format. */
bool gm_format_contradicts(gm_context *context, gm_text name, gm_language language);
/* Judges a finished text by the format's specification. An unknown format accepts every text; regex and the
   two hostname formats also pass some faults that only a parser can find. */
bool gm_format_accepts(gm_context *context, gm_text name, gm_text text);

#endif
