/* What the reader of GBNF shares with the readers of XGrammar's additions to it. */
#ifndef GM_GBNF_H
#define GM_GBNF_H

#include "front/rule_options.h"

typedef struct gm_gbnf {
    gm_scanner in;
    uint32_t first_rule, rule;
    gm_interner names; /* entry i is rule first_rule + i */
    gm_interner heads; /* the names that some line defines */
    size_t open_groups;
    size_t nesting; /* of the groups and stacked repeats in the item just read */
    gm_bounded_rules bounded;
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

#endif
