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

static void build(gm_context *context, void *argument) {
    job *work = argument;
    gm_analysis analysis;
    gm_analysis_start(&analysis, work->machine, work->index);
    const gm_chaining *chains = gm_find_chains(&analysis);
    gm_survey survey = {.analysis = &analysis};
    gm_packer packer = {.context = context, .index = work->index, .rows = work->rows};
    int64_t pool = NODES_IN_POOL;
    for (uint32_t state = 1; state < work->machine->states.count; state++) {
        survey.state = state;
        survey.indented = chains[state].indented;
        survey.chains = chains[state].links > 1;
        survey.allowance = NODES_FOR_EACH + pool;
        const bool done = gm_survey_state(&survey);
        gm_spend(context, (uint64_t)(NODES_FOR_EACH + pool - survey.allowance));
        pool = survey.allowance < pool ? survey.allowance : pool;
        pool = pool < 0 ? 0 : pool;
        if (!done)
            continue;
        const gm_row row = gm_pack_row(&packer, &survey);
        if (bytes_of(work->rows) > work->most_bytes)
            return;
        work->rows->rows[state] = row;
        work->kept = *work->rows;
    }
}

void gm_rows_build(const gm_machine *machine, const gm_vocab_index *index, size_t most_bytes, gm_rows *rows) {
    job work = {machine, index, most_bytes, rows, *rows};
    const gm_status status = gm_attempt(machine->context, build, &work);
    if (status != GM_OK && status != GM_ERROR_LIMIT)
        gm_fail_again(machine->context);
    *rows = work.kept;
}
