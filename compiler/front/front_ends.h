/* The front ends besides JSON Schema. Each fills a machine and sets machine->start. */
#ifndef GM_FRONT_ENDS_H
#define GM_FRONT_ENDS_H

#include "ir/machine.h"

void gm_emit_regex(gm_machine *machine, gm_text regex);
void gm_emit_choices(gm_machine *machine, const gm_text *choices, size_t count);
void gm_emit_gbnf(gm_machine *machine, gm_text gbnf);

#endif
