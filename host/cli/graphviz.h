/* The automaton in Graphviz's DOT language. */
#ifndef CLI_GRAPHVIZ_H
#define CLI_GRAPHVIZ_H

#include "support.h"

#include <stdio.h>

void cli_write_graphviz(FILE *out, const gm_grammar *grammar, const gm_vocab *vocab);

#endif
