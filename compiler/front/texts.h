/* Regular languages that both Lark and XGrammar's EBNF can name. */
#ifndef GM_TEXTS_H
#define GM_TEXTS_H

#include "automata/regex/pattern.h"
#include "front/scanner.h"

/* With its lengths unrolled into states. */
const gm_dfa *gm_texts_of_language(gm_context *context, gm_language language);
/* The texts that a pattern matches whole. Its faults are reported at `offset`. */
const gm_dfa *gm_texts_of_pattern(const gm_scanner *in, size_t offset, gm_text pattern);
/* Every run of neighbouring chunks, the empty one included. */
const gm_dfa *gm_runs_of_chunks(gm_context *context, const gm_text *chunks, uint32_t count);
/* Those texts of which no shorter prefix is one. */
const gm_dfa *gm_shortest_texts(gm_context *context, const gm_dfa *dfa);
/* Of the longest text in UTF-8, or GM_UNBOUNDED. */
uint32_t gm_most_bytes(gm_context *context, const gm_dfa *dfa);

#endif
