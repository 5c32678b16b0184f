/* Surveys and packs each state in turn, for as long as the allowances of work and space last. */
#include "table/rows.h"

#include "table/chains.h"
#include "table/pack.h"

/* In trie nodes visited. Every state may have a few, so that the cheap ones get rows whatever the others
   take; beyond that they draw on a pool. */
enum { NODES_FOR_EACH = 1 << 10, NODES_IN_POOL = 4 << 20 };

typedef struct job {
    const gm_machine *machine;
    const gm_vocab_index *index;
    size_t most_bytes;
    gm_rows *rows;
    gm_rows kept; /* as they were after the last whole row */
} job;

/* With the padding of five sections. */
static size_t bytes_of(const gm_rows *rows) {
    return rows->parts.count * sizeof(gm_part) + rows->items.count * sizeof(gm_item) +
           rows->spans.count * sizeof(gm_span) + rows->guards.count * sizeof(gm_guard) +
           rows->bitmaps.count * sizeof(uint32_t) + (size_t)5 * GM_BLOCK_ALIGNMENT;
}

typedef struct builder {
    gm_survey survey;
    gm_packer packer;
    int64_t pool;
    gm_interner closers;
    GM_VECTOR(gm_row) closer_rows;
} builder;

/* Not GM_ROW_PRESENT if the allowance runs out. */
static gm_row make_row(builder *build, bool (*run_survey)(gm_survey *survey), gm_row borrowed) {
    gm_survey *survey = &build->survey;
    survey->allowance = NODES_FOR_EACH + build->pool;
    const bool done = run_survey(survey);
    gm_spend(build->packer.context, (uint64_t)(NODES_FOR_EACH + build->pool - survey->allowance));
    if (survey->allowance < build->pool)
        build->pool = survey->allowance > 0 ? survey->allowance : 0;
    return done ? gm_pack_row(&build->packer, survey, borrowed) : (gm_row){0};
}

static gm_row row_of(builder *build, uint32_t state, gm_chaining chaining) {
    gm_survey *survey = &build->survey;
    survey->state = state;
    survey->indented = chaining.indented;
    survey->chains = chaining.links > 1;
    const gm_closer closer = gm_find_closer(survey);
    survey->closer = closer.byte;
    if (closer.byte == GM_NO_CLOSER)
        return make_row(build, gm_survey_state, (gm_row){0});
    bool added = false;
    const uint32_t number = gm_intern(build->packer.context, &build->closers, &closer, sizeof closer, &added);
    if (added)
        GM_PUSH(build->packer.context, build->closer_rows, make_row(build, gm_survey_closer, (gm_row){0}));
    const gm_row borrowed = build->closer_rows.items[number];
    return borrowed.flags & GM_ROW_PRESENT ? make_row(build, gm_survey_state, borrowed) : borrowed;
}

static void build_rows(gm_context *context, void *argument) {
    job *work = argument;
    gm_analysis analysis;
    gm_analysis_start(&analysis, work->machine, work->index);
    const gm_chaining *chains = gm_find_chains(&analysis);
    builder build = {.survey = {.analysis = &analysis},
                     .packer = {.context = context, .index = work->index, .rows = work->rows},
                     .pool = NODES_IN_POOL};
    for (uint32_t state = 1; state < work->machine->states.count; state++) {
        const gm_row row = row_of(&build, state, chains[state]);
        if (bytes_of(work->rows) > work->most_bytes)
            return;
        work->rows->rows[state] = row;
        work->kept = *work->rows;
    }
}

void gm_rows_build(const gm_machine *machine, const gm_vocab_index *index, size_t most_bytes, gm_rows *rows) {
    job work = {machine, index, most_bytes, rows, *rows};
    const gm_status status = gm_attempt(machine->context, build_rows, &work);
    if (status != GM_OK && status != GM_ERROR_LIMIT)
        gm_fail_again(machine->context);
    *rows = work.kept;
}
