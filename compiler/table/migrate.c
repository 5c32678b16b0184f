/* Version 1 has the sections up to the bitmaps, and no savings: its budgets count a token for each byte. */
#include "table/migrate.h"

#include "table/block.h"
#include "table/spelling.h"

#include <string.h>

enum { OLD_SECTIONS = 13 };

typedef struct old_block {
    uint32_t bytes, start, max_depth;
    gm_section sections[OLD_SECTIONS];
} old_block;

/* These are the file's, so they must not follow a change to the structs. */
static const uint8_t OLD_STRIDES[OLD_SECTIONS] = {24, 8, 16, 16, 4, 24, 12, 12, 16, 4, 8, 24, 4};

_Static_assert(sizeof(gm_state) == 24 && sizeof(gm_edge) == 8 && sizeof(gm_action) == 16 &&
                   sizeof(gm_site) == 16 && sizeof(gm_plan) == 24 && sizeof(gm_charge) == 12 &&
                   sizeof(gm_row) == 12 && sizeof(gm_part) == 16 && sizeof(gm_guard) == 24,
               "a section whose elements have changed must be converted here");

static _Noreturn void fail_layout(gm_context *context) {
    gm_fail(context, GM_ERROR_SYNTAX, NULL, "the table is damaged: its sections don't fit together");
}

gm_table_block *gm_migrate_version_1(gm_context *context, gm_text table) {
    old_block old;
    if (table.length < sizeof old)
        fail_layout(context);
    memcpy(&old, table.bytes, sizeof old);
    gm_contents all = {0};
    size_t offset = gm_block_align(sizeof old);
    for (uint32_t kind = 0; kind < OLD_SECTIONS; kind++) {
        if (old.sections[kind].offset != offset || offset > table.length)
            fail_layout(context);
        all.sections[kind].items = table.bytes + offset;
        all.sections[kind].count = old.sections[kind].count;
        offset += gm_block_align((size_t)old.sections[kind].count * OLD_STRIDES[kind]);
    }
    if (offset != table.length || old.bytes != table.length)
        fail_layout(context);
    const uint32_t plans = old.sections[GM_SECTION_PLANS].count;
    const uint32_t charges = old.sections[GM_SECTION_CHARGES].count;
    all.sections[GM_SECTION_PLAN_SAVINGS].items = GM_NEW(context, gm_plan_saving, plans);
    all.sections[GM_SECTION_PLAN_SAVINGS].count = plans;
    all.sections[GM_SECTION_CHARGE_SAVINGS].items = GM_NEW(context, uint32_t, charges);
    all.sections[GM_SECTION_CHARGE_SAVINGS].count = charges;
    return gm_table_assemble(context, &all, old.start, old.max_depth);
}

static void *section(const gm_table_block *block, gm_section_kind kind) {
    return (char *)block + block->sections[kind].offset;
}

gm_table_block *gm_migrate_drop_rows(gm_context *context, const gm_table_block *block) {
    gm_contents all = {0};
    for (uint32_t kind = 0; kind < GM_SECTIONS; kind++) {
        const uint32_t count = block->sections[kind].count;
        if (kind < GM_SECTION_ROWS)
            all.sections[kind].items = section(block, kind);
        else if (kind == GM_SECTION_ROWS || kind == GM_SECTION_PLAN_SAVINGS ||
                 kind == GM_SECTION_CHARGE_SAVINGS)
            all.sections[kind].items = gm_allocate(context, count, gm_section_strides[kind]);
        all.sections[kind].count = all.sections[kind].items ? count : 0;
    }
    return gm_table_assemble(context, &all, block->start, block->max_depth);
}

gm_table_block *gm_migrate_build_rows(gm_context *context, const gm_table_block *block,
                                      const gm_vocab_index *index) {
#define VECTOR(kind)                                                                                         \
    { section(block, kind), block->sections[kind].count, block->sections[kind].count }
    const gm_machine machine = {.context = context,
                                .states = VECTOR(GM_SECTION_STATES),
                                .edges = VECTOR(GM_SECTION_EDGES),
                                .actions = VECTOR(GM_SECTION_ACTIONS),
                                .sites = VECTOR(GM_SECTION_SITES),
                                .returns = VECTOR(GM_SECTION_RETURNS),
                                .plans = VECTOR(GM_SECTION_PLANS),
                                .charges = VECTOR(GM_SECTION_CHARGES),
                                .start = block->start};
#undef VECTOR
    context->options.max_depth = block->max_depth;
    gm_require_bytes(&machine, index);
    return gm_table_build(&machine, index);
}
