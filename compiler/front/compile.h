/* The frame of every compile: a front end fills a machine, which becomes a grammar. */
#ifndef GM_COMPILE_H
#define GM_COMPILE_H

#include "ir/machine.h"

/* Defines states and sets machine->start. */
typedef void gm_front_end(gm_machine *machine, const void *input);

gm_status gm_compile(const gm_vocab *vocab, gm_front_end *front_end, const void *input,
                     const gm_compile_options *options, gm_grammar **out, gm_error *error);

#endif
