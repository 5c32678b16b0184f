/* Finds texts that show a grammar: an example document, and a way to a given state. */
#ifndef CLI_EXPLORE_H
#define CLI_EXPLORE_H

#include "support.h"

#include <gramask/inspect.h>

/* A document that takes optional parts where it can. Cut short where even the shortest is very long. */
cli_text cli_find_example(const gm_grammar *grammar);
/* A short text that leads to `state`; false where the search finds none. */
bool cli_find_state(const gm_grammar *grammar, uint32_t state, cli_text *text);

/* The arcs that leave a node, in a new array. */
gm_arc *cli_arcs(const gm_grammar *grammar, uint32_t node, size_t *count);

#endif
