/* From a finished machine to a table block. */
#ifndef GM_BLOCK_H
#define GM_BLOCK_H

#include "ir/machine.h"
#include "vocab/index.h"

/* The size of an element of each section. */
extern const uint8_t gm_section_strides[GM_SECTIONS];

typedef struct gm_contents {
    struct {
        const void *items;
        uint32_t count;
    } sections[GM_SECTIONS];
} gm_contents;

/* Neither block is in the arena: the caller frees it. */
gm_table_block *gm_table_assemble(gm_context *context, const gm_contents *all, uint32_t start,
                                  uint32_t max_depth);
gm_table_block *gm_table_build(const gm_machine *machine, const gm_vocab_index *index);

static inline const uint32_t *gm_table_closers(const gm_table_block *block) {
    return (const uint32_t *)((const char *)block + block->sections[GM_SECTION_CLOSERS].offset);
}

#endif
