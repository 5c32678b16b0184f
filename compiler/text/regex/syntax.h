/* A pattern as a tree, and the passes that take it to a DFA. Flags, \b and the line anchors are gone by
 * now: the parser writes them out as sets and lookarounds. */
#ifndef GM_SYNTAX_H
#define GM_SYNTAX_H

#include "base/intern.h"
#include "text/pattern.h"
#include "text/regex/charset.h"

#define GM_ENDLESS UINT32_MAX

typedef enum gm_term_kind {
    GM_TERM_SET,
    GM_TERM_SEQUENCE,
    GM_TERM_CHOICE,
    GM_TERM_REPEAT,
    GM_TERM_START,
    GM_TERM_END,
    GM_TERM_LOOK
} gm_term_kind;

typedef struct gm_term {
    gm_term_kind kind;
    uint32_t number;   /* from 0, of all the pattern's terms */
    uint32_t index;    /* of the set or the lookaround */
    uint32_t min, max; /* of a repeat */
    uint32_t child_count;
    struct gm_term **children;
    uint32_t shortest, longest; /* bounds on a match, in code points; they saturate at GM_ENDLESS */
    bool at_start, at_end;      /* every match starts or ends where the text does */
    bool negated;               /* of a lookaround */
} gm_term;

typedef struct gm_lookaround {
    gm_term *body;
    bool behind;
} gm_lookaround;

typedef struct gm_syntax {
    gm_context *context;
    gm_term *root;
    uint32_t term_count;
    gm_interner sets;                     /* the ranges of tidy charsets */
    GM_VECTOR(gm_lookaround) lookarounds; /* each comes after those inside it */
} gm_syntax;

/* Numbers a set, which it tidies. */
uint32_t gm_syntax_set(gm_syntax *syntax, gm_charset *set);
uint32_t gm_syntax_any_set(gm_syntax *syntax);
uint32_t gm_syntax_lookaround(gm_syntax *syntax, gm_term *body, bool behind);

gm_term *gm_term_set(gm_syntax *syntax, uint32_t set);
gm_term *gm_term_anchor(gm_syntax *syntax, gm_term_kind kind);
gm_term *gm_term_look(gm_syntax *syntax, uint32_t lookaround, bool negated);
gm_term *gm_term_repeat(gm_syntax *syntax, gm_term *body, uint32_t min, uint32_t max);
/* A sequence or a choice. Copies the array. */
gm_term *gm_term_list(gm_syntax *syntax, gm_term_kind kind, gm_term *const *children, uint32_t count);
/* A choice that means the same as the plain one, and is quicker to search for when it is long. */
gm_term *gm_term_choice(gm_syntax *syntax, gm_term *const *branches, uint32_t count);

/* The passes, in order. */
gm_term *gm_syntax_parse(gm_syntax *syntax, gm_text pattern);
/* Frees long repeats of their counts where bounds on the whole text's length say the same. */
void gm_syntax_lift_counts(gm_syntax *syntax, gm_language *bounds);
/* The minimal DFA of the texts in which the root matches somewhere. */
const gm_dfa *gm_syntax_determinize(gm_syntax *syntax);

#endif
