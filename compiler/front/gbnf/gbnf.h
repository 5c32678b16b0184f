/* What the reader of GBNF shares with the readers of XGrammar's additions to it. */
#ifndef GM_GBNF_H
#define GM_GBNF_H

#include "front/scanner.h"

/* A rule whose options narrow its texts. */
typedef struct gm_narrowed_rule {
    uint32_t rule, max_characters;
    bool is_lazy;
} gm_narrowed_rule;

typedef struct gm_gbnf {
    gm_scanner in;
    uint32_t first_rule, rule;
    gm_interner names; /* entry i is rule first_rule + i */
    gm_interner heads; /* the names that some line defines */
    size_t open_groups;
    size_t nesting; /* of the groups and stacked repeats in the item just read */
    GM_VECTOR(gm_narrowed_rule) narrowed;
    const gm_expression *root;
} gm_gbnf;

static inline gm_named_rule *gm_gbnf_rule(const gm_gbnf *p) {
    return &p->in.ir->rules.items[p->rule];
}

/* ---- parse.c ---- */

/* Over lines and comments too. */
void gm_gbnf_skip_space(gm_scanner *in);
/* Steps over the literal, if it comes next, and over the space around it. */
bool gm_gbnf_take(gm_gbnf *p, const char *literal);
void gm_gbnf_expect(gm_gbnf *p, const char *literal);
gm_text gm_gbnf_read_word(gm_gbnf *p);
/* The number of the rule whose name comes next. */
uint32_t gm_gbnf_read_name(gm_gbnf *p);
gm_text gm_gbnf_read_string(gm_gbnf *p);

/* ---- macros.c ---- */

/* NULL where no macro comes next. */
const gm_expression *gm_gbnf_read_macro(gm_gbnf *p);

/* ---- options.c ---- */

/* Those of the current rule, after the [ of  name[lazy] ::= */
void gm_gbnf_read_options(gm_gbnf *p);
/* Once every rule has its body. */
void gm_gbnf_apply_options(gm_gbnf *p);

#endif
