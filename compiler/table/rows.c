/* Classifies and packs each state in turn, for as long as the allowances of work and space last. States whose
 * rows would be too dear get token classes instead. */
#include "table/rows.h"

#include "table/chains.h"
#include "table/dependent.h"
#include "table/families.h"
#include "table/leaps.h"
#include "table/pack.h"
#include "table/token_classes.h"

/* In trie nodes visited. Every state may have a few, so that the cheap ones get rows whatever the others
   take; beyond that they draw on a pool. */
enum { NODES_FOR_EACH = 1 << 12, NODES_IN_POOL = 4 << 20 };
/* Once the pool is dry, a state is left to token classes if so many that look like it all ran out. */
enum { FAILURES_TO_JUDGE = 4, ONE_HAD_A_ROW = UINT8_MAX };

/* In units of work. A family gets token classes once it has taken the first, if at that rate its rows would
   take the second. The attempts of a compile share the third. */
enum { WORK_TO_JUDGE = 300000, WORK_FOR_ROWS = 2000000, WORK_FOR_CLASSES = 30000000 };
/* The trie nodes that the later states of such a family share, and the fewest that are worth a try. */
enum { NODES_FOR_FAMILY = 1 << 20, FEWEST_NODES = 256 };

/* A row with more guards and checked tokens is slower than classes. */
enum { MOST_WALKS = 3000 };

/* A row gets classes as a spare if a budget may leave more of its tokens to a walk, or a quarter of them all.
 */
enum { MOST_DOUBTS = 2500 };

typedef struct job {
    const gm_machine *machine;
    const gm_vocab_index *index;
    const gm_savings *savings;
    size_t most_bytes;
    gm_rows *rows;
    gm_rows kept;              /* as they were after the last whole row */
    gm_error limit;            /* the one that stopped them, if any did */
    uint32_t slow_near_limits; /* states */
} job;

/* With the padding of eight sections. */
static size_t bytes_of(const gm_rows *rows) {
    return rows->parts.count * sizeof(gm_part) + rows->items.count * sizeof(gm_item) +
           rows->spans.count * sizeof(gm_span) + rows->guards.count * sizeof(gm_guard) +
           rows->bitmaps.count * sizeof(uint32_t) + rows->classes.count * sizeof(gm_token_class) +
           rows->class_maps.count * sizeof(uint16_t) + (size_t)8 * GM_BLOCK_ALIGNMENT;
}

typedef struct builder {
    job *work;
    const gm_chaining *chains;
    gm_classifier classifier;
    gm_packer packer;
    int64_t pool;
    int64_t share;        /* the nodes that a state of a family with classes may have, or 0 for any other */
    gm_family **families; /* NULL while the compile is cheap */
    uint64_t first_work, class_work;
    gm_interner looks;
    GM_VECTOR(uint8_t) failures; /* for each of `looks` */
    gm_interner branches;
    GM_VECTOR(gm_row) branch_rows;
} builder;

/* Not GM_ROW_PRESENT if the allowance runs out. */
static gm_row make_row(builder *build, bool (*run_classifier)(gm_classifier *classifier),
                       const gm_borrowed *borrowed) {
    gm_classifier *classifier = &build->classifier;
    const int64_t allowance = build->share ? build->share : NODES_FOR_EACH + build->pool;
    classifier->allowance = allowance;
    const bool done = run_classifier(classifier);
    gm_spend(build->packer.context, (uint64_t)(allowance - classifier->allowance));
    if (!build->share && classifier->allowance < build->pool)
        build->pool = classifier->allowance > 0 ? classifier->allowance : 0;
    return done && !gm_is_hopeless(classifier) ? gm_pack_row(&build->packer, classifier, borrowed)
                                               : (gm_row){0};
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

static void keep_row(builder *build, uint32_t state, gm_row row) {
    job *work = build->work;
    if (bytes_of(work->rows) > work->most_bytes)
        gm_fail(build->packer.context, GM_ERROR_LIMIT, NULL,
                "the table needs more than max_table_bytes (%zu)",
                (size_t)build->packer.context->options.max_table_bytes);
    work->rows->rows[state] = row;
    work->kept = *work->rows;
}

static bool has_classes(const gm_rows *rows, gm_row row) {
    return row.part_count != 0 &&
           rows->parts.items[row.first_part + row.part_count - 1].kind == GM_PART_CLASSES;
}

static bool is_hashed(const job *work, uint32_t state) {
    return (work->machine->states.items[state].flags & GM_STATE_HASHED) != 0;
}

/* Classes know nothing of whitespace that an earlier row of the chain has let pass, so an indented state must
   do without them. */
static void try_classes(builder *build, gm_family *family) {
    gm_analysis *analysis = build->classifier.analysis;
    gm_rows *rows = build->packer.rows;
    const uint64_t before = analysis->context->work;
    family->tried = true;
    if (family->states.count == 0 || build->class_work >= WORK_FOR_CLASSES)
        return;
    family->classes = gm_add_token_classes(analysis, family->states.items, family->states.count,
                                           WORK_FOR_CLASSES - build->class_work, rows);
    build->class_work += analysis->context->work - before;
    if (family->classes.count == 0)
        return;
    const bool hashed = is_hashed(build->work, family->states.items[0]);
    const gm_row alone = gm_pack_classes(&build->packer, (gm_row){0}, &family->classes, false);
    for (uint32_t i = 0; i < family->states.count; i++) {
        const uint32_t state = family->states.items[i];
        const gm_row row = rows->rows[state];
        if (!build->chains[state].indented && !has_classes(rows, row))
            keep_row(build, state,
                     row.flags ? gm_pack_classes(&build->packer, row, &family->classes, hashed) : alone);
    }
}

/* A large grammar has a copy of a state for each scope, and the copies take the same bytes. */
static uint8_t *failures_like(builder *build, uint32_t state) {
    gm_analysis *analysis = build->classifier.analysis;
    const gm_byte_set look[] = {gm_facts_of(analysis, state)->live, gm_own_bytes(analysis, state)};
    bool added = false;
    const uint32_t number = gm_intern(analysis->context, &build->looks, look, sizeof look, &added);
    if (added)
        GM_PUSH(analysis->context, build->failures, 0);
    return &build->failures.items[number];
}

/* Gives the state a row, and charges that to its family. */
static void serve_state(builder *build, uint32_t state) {
    gm_analysis *analysis = build->classifier.analysis;
    if (!build->families && analysis->context->work - build->first_work > WORK_TO_JUDGE / 2)
        build->families = gm_find_families(analysis);
    gm_family *family = build->families ? build->families[state] : NULL;
    if (family && !family->tried && family->work > WORK_TO_JUDGE &&
        family->work / family->done * family->ranged > WORK_FOR_ROWS)
        try_classes(build, family);
    if (family && family->classes.count != 0 && !build->chains[state].indented) {
        build->share = NODES_FOR_FAMILY / family->states.count;
        const gm_row row =
            build->share < FEWEST_NODES ? (gm_row){0} : row_of(build, state, build->chains[state]);
        if (row.flags)
            keep_row(build, state, gm_pack_classes(&build->packer, row, &family->classes, false));
        build->share = 0;
        return;
    }
    uint8_t *failures = family && build->pool == 0 ? failures_like(build, state) : NULL;
    if (failures && *failures == FAILURES_TO_JUDGE)
        return;
    const uint64_t before = analysis->context->work;
    keep_row(build, state, row_of(build, state, build->chains[state]));
    if (failures && *failures != ONE_HAD_A_ROW)
        *failures = build->packer.rows->rows[state].flags ? ONE_HAD_A_ROW : *failures + 1;
    if (family && gm_takes_a_range(analysis, state)) {
        family->work += analysis->context->work - before;
        family->done++;
    }
}

static bool is_slow(const builder *build, gm_row row) {
    return !has_classes(build->packer.rows, row) &&
           (!(row.flags & GM_ROW_PRESENT) || gm_count_walks(&build->packer, row) > MOST_WALKS);
}

/* Where calls and returns cut a grammar into small families, their slow states may share one set of classes.
 */
static void serve_slow_states(builder *build) {
    gm_family slow = {0};
    for (uint32_t state = 1; state < build->work->machine->states.count; state++)
        if (build->families[state] && !build->chains[state].indented &&
            is_slow(build, build->packer.rows->rows[state]))
            GM_PUSH(build->packer.context, slow.states, state);
    try_classes(build, &slow);
    for (uint32_t i = 0; slow.classes.count == 0 && i < slow.states.count; i++)
        if (!build->families[slow.states.items[i]]->tried)
            try_classes(build, build->families[slow.states.items[i]]);
}

/* Rows that are quick but for a budget share a set of classes, and those of hashed states another. These
   need the row's own checked tokens, so they can't speak for a chain. */
static void serve_near_limits(builder *build) {
    job *work = build->work;
    const uint32_t quarter = work->index->tokens.sorted_count / 4;
    gm_family sets[2] = {0};
    for (uint32_t state = 1; state < work->machine->states.count; state++) {
        const gm_row row = work->rows->rows[state];
        if (has_classes(work->rows, row) ||
            !gm_has_more_doubts(&build->packer, row, quarter < MOST_DOUBTS ? quarter : MOST_DOUBTS))
            continue;
        const bool hashed = is_hashed(work, state);
        if (build->chains[state].indented || (hashed && (row.flags & GM_ROW_CHAINS)))
            work->slow_near_limits += gm_has_more_doubts(&build->packer, row, GM_HOPELESS_WALKS);
        else
            GM_PUSH(build->packer.context, sets[hashed].states, state);
    }
    for (gm_family *set = sets; set < sets + 2; set++) {
        try_classes(build, set);
        const bool is_served = set->classes.count != 0 && set->classes.count <= 2 * MOST_DOUBTS;
        for (uint32_t i = 0; !is_served && i < set->states.count; i++)
            work->slow_near_limits +=
                gm_has_more_doubts(&build->packer, work->rows->rows[set->states.items[i]], GM_HOPELESS_WALKS);
    }
}

static void build_rows(gm_context *context, void *argument) {
    job *work = argument;
    gm_analysis analysis;
    gm_analysis_start(&analysis, work->machine, work->index, work->savings);
    builder build = {.work = work,
                     .chains = gm_find_chains(&analysis),
                     .classifier = {.analysis = &analysis},
                     .packer = {.context = context, .index = work->index, .rows = work->rows},
                     .pool = NODES_IN_POOL,
                     .first_work = context->work};
    for (uint32_t state = 1; state < work->machine->states.count; state++)
        if (!(work->rows->rows[state].flags & GM_ROW_OF_NODE))
            serve_state(&build, state);
    if (build.families)
        serve_slow_states(&build);
    serve_near_limits(&build);
    if (bytes_of(work->rows) > work->most_bytes)
        return;
    gm_add_leaps(&analysis, work->rows, work->most_bytes - bytes_of(work->rows));
    work->kept = *work->rows;
}

static void warn_of_slow_states(gm_context *context, const job *work) {
    uint32_t count = 0;
    uint32_t hashed = 0;
    for (uint32_t state = 1; state < work->machine->states.count; state++) {
        const bool slow = !(work->rows->rows[state].flags & GM_ROW_PRESENT);
        count += slow;
        hashed += slow && is_hashed(work, state);
    }
    if (count != 0)
        gm_warn(context, GM_WARNING_SLOW, NULL, "a step may take milliseconds in %u of %u states: %s", count,
                work->machine->states.count,
                work->limit.status != GM_OK ? work->limit.message
                : hashed > count / 2        ? "keys or unique strings follow a pattern with many states"
                                            : "they take nearly any text, and tell too many tokens apart");
    if (work->slow_near_limits != 0)
        gm_warn(
            context, GM_WARNING_SLOW, NULL,
            "near the end of a token budget, a step may take milliseconds in %u of %u states: their tokens "
            "differ in what finishing then costs, and token classes don't serve them",
            work->slow_near_limits, work->machine->states.count);
}

void gm_rows_build(const gm_machine *machine, const gm_vocab_index *index, const gm_savings *savings,
                   size_t most_bytes, gm_rows *rows) {
    gm_context *context = machine->context;
    job work = {machine, index, savings, most_bytes, rows, *rows, {0}, 0};
    const gm_status status = gm_attempt(context, build_rows, &work);
    if (status != GM_OK && status != GM_ERROR_LIMIT)
        gm_fail_again(context);
    if (status != GM_OK)
        work.limit = context->error;
    *rows = work.kept;
    /* The limits that stopped the rows must not stop the warning. */
    const gm_compile_options options = context->options;
    context->options.max_work = UINT64_MAX / 2;
    context->options.max_memory_bytes = SIZE_MAX / 2;
    warn_of_slow_states(context, &work);
    context->options = options;
}
