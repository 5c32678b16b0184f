/* From a finished machine to a table block. */
#ifndef GM_BLOCK_H
#define GM_BLOCK_H

#include "ir/machine.h"
#include "vocab/index.h"

/* The size of an element of each section. */
extern const uint8_t gm_section_strides[GM_SECTIONS];

/* The block is not in the arena: the caller frees it. */
gm_table_block *gm_table_build(const gm_machine *machine, const gm_vocab_index *index);

#endif
