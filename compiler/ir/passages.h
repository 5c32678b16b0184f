/* Long counted repeats, which are too costly to unroll. */
#ifndef GM_PASSAGES_H
#define GM_PASSAGES_H

#include "ir/ir.h"

/* Hands each passage, which is a class with a long count between an opener and a closer, to the counter.
   Changes the rules, and returns the new root. */
const gm_expression *gm_count_passages(gm_ir *ir, const gm_expression *root);
/* Whether that would change an expression that leads to no rule. */
bool gm_has_long_passages(gm_ir *ir, const gm_expression *expression);
/* A whole regex as a grammar, where passages or calls would spare it many states; else NULL. */
const gm_expression *gm_regex_as_grammar(gm_ir *ir, gm_text pattern);
/* The same for a terminal that no lexer ends, which may also have a fixed tail. NULL for a faulty pattern
 * too. */
const gm_expression *gm_counted_terminal(gm_ir *ir, gm_text pattern);
/* A flat grammar as a regex, where it ends with a fixed tail or a long count; else the root itself. */
const gm_expression *gm_grammar_as_regex(gm_ir *ir, const gm_expression *root);

/* What a rule stands for, through sequences and choices of one part. */
const gm_expression *gm_ir_resolved(const gm_ir *ir, const gm_expression *expression);

enum { GM_LONG_COUNT = 2000 };

#endif
