/* Classifies and packs each state in turn, for as long as the allowances of work and space last. */
#include "table/rows.h"

#include "table/chains.h"
#include "table/pack.h"

/* In trie nodes visited. Every state may have a few, so that the cheap ones get rows whatever the others
   take; beyond that they draw on a pool. */
enum { NODES_FOR_EACH = 1 << 12, NODES_IN_POOL = 4 << 20 };

typedef struct job {
    const gm_machine *machine;
    const gm_vocab_index *index;
    const gm_savings *savings;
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
    gm_classifier classifier;
    gm_packer packer;
    int64_t pool;
    gm_interner branches;
    GM_VECTOR(gm_row) branch_rows;
} builder;

/* Not GM_ROW_PRESENT if the allowance runs out. */
static gm_row make_row(builder *build, bool (*run_classifier)(gm_classifier *classifier),
                       const gm_borrowed *borrowed) {
    gm_classifier *classifier = &build->classifier;
    classifier->allowance = NODES_FOR_EACH + build->pool;
    const bool done = run_classifier(classifier);
    gm_spend(build->packer.context, (uint64_t)(NODES_FOR_EACH + build->pool - classifier->allowance));
    if (classifier->allowance < build->pool)
        build->pool = classifier->allowance > 0 ? classifier->allowance : 0;
    return done ? gm_pack_row(&build->packer, classifier, borrowed) : (gm_row){0};
}

static gm_row branch_row(builder *build, const gm_branch *branch) {
    gm_context *context = build->packer.context;
    bool added = false;
    const uint32_t number = gm_intern(context, &build->branches, &branch->key, sizeof branch->key, &added);
    if (added) {
        build->classifier.branched = (gm_byte_set){{0}};
        gm_add_bytes(&build->classifier.branched, branch->key.low, branch->key.high);
        GM_PUSH(context, build->branch_rows, make_row(build, gm_classify_branch, &(gm_borrowed){0}));
    }
    gm_row row = build->branch_rows.items[number];
    row.growth = branch->growth > row.growth ? branch->growth : row.growth;
    row.height = branch->height > row.height ? (uint8_t)branch->height : row.height;
    row.relief = branch->height != 0 ? 0 : row.relief;
    return row;
}

static gm_row row_of(builder *build, uint32_t state, gm_chaining chaining) {
    gm_classifier *classifier = &build->classifier;
    classifier->state = state;
    classifier->indented = chaining.indented;
    classifier->chains = chaining.links > 1;
    gm_branch branches[GM_MOST_BRANCHES];
    const uint32_t count = gm_find_branches(classifier->analysis, state, chaining.indented, branches);
    gm_borrowed borrowed = {0};
    gm_byte_set branched = {{0}};
    for (uint32_t i = 0; i < count; i++) {
        const gm_row row = branch_row(build, &branches[i]);
        if ((row.flags & GM_ROW_PRESENT) && row.part_count <= GM_BRANCH_PARTS) {
            borrowed.rows[i] = row;
            gm_add_bytes(&branched, branches[i].key.low, branches[i].key.high);
        }
    }
    classifier->branched = branched;
    return make_row(build, gm_classify_state, &borrowed);
}

static void build_rows(gm_context *context, void *argument) {
    job *work = argument;
    gm_analysis analysis;
    gm_analysis_start(&analysis, work->machine, work->index, work->savings);
    const gm_chaining *chains = gm_find_chains(&analysis);
    builder build = {.classifier = {.analysis = &analysis},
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

void gm_rows_build(const gm_machine *machine, const gm_vocab_index *index, const gm_savings *savings,
                   size_t most_bytes, gm_rows *rows) {
    job work = {machine, index, savings, most_bytes, rows, *rows};
    const gm_status status = gm_attempt(machine->context, build_rows, &work);
    if (status != GM_OK && status != GM_ERROR_LIMIT)
        gm_fail_again(machine->context);
    *rows = work.kept;
}
