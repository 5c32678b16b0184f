/* A pattern as a tree, and the passes that take it to a DFA. Flags, \b and the line anchors are gone by
 * now: the parser writes them out as sets and lookarounds. */
#ifndef GM_SYNTAX_H
#define GM_SYNTAX_H

#include "automata/regex/charset.h"
#include "automata/regex/pattern.h"
#include "base/intern.h"

#define GM_ENDLESS UINT32_MAX

enum { GM_HIGH_COUNT = 12 }; /* from here on, a count may be given up to keep a DFA small */

typedef enum gm_regex_kind {
    GM_REGEX_SET,
    GM_REGEX_SEQUENCE,
    GM_REGEX_CHOICE,
    GM_REGEX_REPEAT,
    GM_REGEX_START,
    GM_REGEX_END,
    GM_REGEX_LOOK
} gm_regex_kind;

typedef struct gm_regex_node {
    gm_regex_kind kind;
    uint32_t number;   /* from 0, of all the pattern's terms */
    uint32_t index;    /* of the set or the lookaround */
    uint32_t min, max; /* of a repeat */
    uint32_t child_count;
    struct gm_regex_node **children;
    uint32_t shortest, longest; /* bounds on a match, in code points; they saturate at GM_ENDLESS */
    bool at_start, at_end;      /* every match starts or ends where the text does */
    bool negated;               /* of a lookaround */
} gm_regex_node;

typedef GM_VECTOR(gm_regex_node *) gm_regex_nodes;

typedef struct gm_lookaround {
    gm_regex_node *body;
    bool behind;
} gm_lookaround;

typedef struct gm_syntax {
    gm_context *context;
    gm_regex_node *root;
    uint32_t term_count;
    gm_interner sets;                     /* the ranges of tidy charsets */
    GM_VECTOR(gm_lookaround) lookarounds; /* each comes after those inside it */
} gm_syntax;

/* Numbers a set, which it tidies. */
uint32_t gm_syntax_set(gm_syntax *syntax, gm_charset *set);
uint32_t gm_syntax_any_set(gm_syntax *syntax);
uint32_t gm_syntax_lookaround(gm_syntax *syntax, gm_regex_node *body, bool behind);

gm_regex_node *gm_term_set(gm_syntax *syntax, uint32_t set);
gm_regex_node *gm_term_anchor(gm_syntax *syntax, gm_regex_kind kind);
gm_regex_node *gm_term_look(gm_syntax *syntax, uint32_t lookaround, bool negated);
gm_regex_node *gm_term_repeat(gm_syntax *syntax, gm_regex_node *body, uint32_t min, uint32_t max);
/* A sequence or a choice. Copies the array. */
gm_regex_node *gm_term_list(gm_syntax *syntax, gm_regex_kind kind, gm_regex_node *const *children,
                            uint32_t count);
/* A choice that means the same as the plain one, and is quicker to search for when it is long. */
gm_regex_node *gm_term_choice(gm_syntax *syntax, gm_regex_node *const *branches, uint32_t count);

/* Adds the terms that follow each other in `term`. */
void gm_term_flatten(gm_syntax *syntax, gm_regex_node *term, gm_regex_nodes *out);

/* The characters that it unrolls to, up to GM_ENDLESS. */
uint64_t gm_term_size(const gm_regex_node *term);

/* The passes, in order. */
gm_regex_node *gm_syntax_parse(gm_syntax *syntax, gm_text pattern);
/* Frees long repeats of their counts where bounds on the whole text's length say the same. */
void gm_syntax_lift_counts(gm_syntax *syntax, gm_language *bounds);
/* Lowers the high counts until the root unrolls to at most `most` characters. False if it lowered none. */
bool gm_syntax_lower_counts(gm_syntax *syntax, uint64_t most);
/* Frees the high counts, so that the root matches more. */
void gm_syntax_free_counts(gm_syntax *syntax, gm_language *bounds);
/* NULL unless the root ends with a fixed tail. */
const struct gm_tail *gm_syntax_tail(gm_syntax *syntax);
/* The minimal DFA of the texts in which the root matches somewhere, or NULL if it takes more than
   `most_states` to find. See gm_goals_step for `most_counts`; where it drops any, `narrowed` is set. */
const gm_dfa *gm_syntax_determinize(gm_syntax *syntax, uint32_t most_states, uint32_t most_counts,
                                    bool *narrowed);
/* Instead of that. */
gm_runner *gm_syntax_runner(gm_syntax *syntax);
bool gm_runner_matches(gm_runner *runner, gm_text text);

#endif
