/* Lays a machine and its rows out as one block. */
#include "table/block.h"

#include "table/lexicon_rows.h"

#include <string.h>

const uint8_t gm_section_strides[GM_SECTIONS] = {
    sizeof(gm_state),      sizeof(gm_edge),        sizeof(gm_action), sizeof(gm_site),
    sizeof(gm_target),     sizeof(gm_plan),        sizeof(gm_charge), sizeof(gm_row),
    sizeof(gm_part),       sizeof(gm_item),        sizeof(gm_span),   sizeof(gm_guard),
    sizeof(uint32_t),      sizeof(gm_plan_saving), sizeof(uint32_t),  sizeof(uint32_t),
    sizeof(gm_token_edge), sizeof(gm_token_class), sizeof(uint16_t),  sizeof(gm_lexicon_node),
    sizeof(gm_leap)};

static gm_contents gather(const gm_machine *machine, const gm_savings *savings, const gm_rows *rows) {
    return (gm_contents){{{machine->states.items, machine->states.count},
                          {machine->edges.items, machine->edges.count},
                          {machine->actions.items, machine->actions.count},
                          {machine->sites.items, machine->sites.count},
                          {machine->returns.items, machine->returns.count},
                          {machine->plans.items, machine->plans.count},
                          {machine->charges.items, machine->charges.count},
                          {rows->rows, machine->states.count},
                          {rows->parts.items, rows->parts.count},
                          {rows->items.items, rows->items.count},
                          {rows->spans.items, rows->spans.count},
                          {rows->guards.items, rows->guards.count},
                          {rows->bitmaps.items, rows->bitmaps.count},
                          {savings->plans, machine->plans.count},
                          {savings->charges, machine->charges.count},
                          {savings->closers.items, savings->closers.count},
                          {machine->token_edges.items, machine->token_edges.count},
                          {rows->classes.items, rows->classes.count},
                          {rows->class_maps.items, rows->class_maps.count},
                          {machine->lexicon.items, machine->lexicon_uses.count ? machine->lexicon.count : 0},
                          {rows->leaps.items, rows->leaps.count}}};
}

static size_t measure(const gm_contents *all) {
    size_t bytes = gm_block_align(sizeof(gm_table_block));
    for (uint32_t kind = 0; kind < GM_SECTIONS; kind++)
        bytes += gm_block_align((size_t)all->sections[kind].count * gm_section_strides[kind]);
    return bytes;
}

/* Padding is cleared, so that equal grammars give equal files. */
static size_t append(uint8_t *base, size_t offset, const void *items, size_t bytes) {
    if (bytes)
        memcpy(base + offset, items, bytes);
    memset(base + offset + bytes, 0, gm_block_align(bytes) - bytes);
    return offset + gm_block_align(bytes);
}

gm_table_block *gm_table_assemble(gm_context *context, const gm_contents *all, uint32_t start,
                                  uint32_t max_depth) {
    const size_t bytes = measure(all);
    gm_table_block header = {(uint32_t)bytes, start, max_depth, {{0, 0}}};
    uint8_t *base = bytes <= UINT32_MAX ? gm_block_allocate(bytes) : NULL;
    if (!base)
        gm_fail(context, GM_ERROR_MEMORY, NULL, "out of memory");
    size_t offset = gm_block_align(sizeof header);
    for (uint32_t kind = 0; kind < GM_SECTIONS; kind++) {
        const uint32_t count = all->sections[kind].count;
        header.sections[kind] = (gm_section){(uint32_t)offset, count};
        offset = append(base, offset, all->sections[kind].items, (size_t)count * gm_section_strides[kind]);
    }
    append(base, 0, &header, sizeof header);
    return (gm_table_block *)base;
}

gm_table_block *gm_table_build(const gm_machine *machine, const gm_vocab_index *index) {
    gm_context *context = machine->context;
    const size_t most =
        context->options.max_table_bytes < INT32_MAX ? context->options.max_table_bytes : INT32_MAX;
    gm_rows rows = {.rows = GM_NEW(context, gm_row, machine->states.count)};
    const gm_savings savings = gm_find_savings(machine, index, gm_spell_lexicons(machine, index, &rows));
    gm_contents all = gather(machine, &savings, &rows);
    if (measure(&all) > most)
        gm_fail(context, GM_ERROR_LIMIT, NULL, "too large: the table needs more than max_table_bytes (%zu)",
                most);
    all = gather(machine, &savings, &(gm_rows){0});
    gm_rows_build(machine, index, &savings, most - measure(&all), &rows);
    all = gather(machine, &savings, &rows);
    return gm_table_assemble(context, &all, machine->start, context->options.max_depth);
}
