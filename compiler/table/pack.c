/* Chooses each part's form by its size: a list, spans of the sorted tokens, or a bitmap. */
#include "table/pack.h"

#include "core/row.h"

#include <stdlib.h>
#include <string.h>

enum {
    SHORTEST_SPAN = 6,
    FEWEST_ALIKE = 512, /* tokens; fewer are soon walked, and not worth a part of their own */
    MOST_BITMAPS = 64,
    MOST_TEXT_BITMAPS = 4,
    MOST_LIMITS = (GM_MAX_PARTS - 7 - GM_MOST_BRANCHES * GM_BRANCH_PARTS - GM_MOST_SLICES) /
                  2 /* in one row; tokens under further limits are rare, and checked */
};

/* Finds the content, or notes that it is about to be stored at `end`. */
static bool is_new(gm_context *context, gm_pool *pool, const void *content, size_t bytes, uint32_t *place) {
    bool added = false;
    const uint32_t number = gm_intern(context, &pool->contents, content, bytes, &added);
    if (added)
        GM_PUSH(context, pool->places, *place);
    *place = pool->places.items[number];
    return added;
}

/* Sets `place` to where the packer's vector `name` lies in the section of that name. */
#define STORE(packer, pool, name, place)                                                                     \
    do {                                                                                                     \
        const size_t bytes_ = (packer)->name.count * sizeof *(packer)->name.items;                           \
        (place) = (packer)->rows->name.count;                                                                \
        if (is_new((packer)->context, &(packer)->pool, (packer)->name.items, bytes_, &(place))) {            \
            GM_RESERVE((packer)->context, (packer)->rows->name, (size_t)(place) + (packer)->name.count);     \
            memcpy((packer)->rows->name.items + (place), (packer)->name.items, bytes_);                      \
            (packer)->rows->name.count += (packer)->name.count;                                              \
        }                                                                                                    \
    } while (0)

static void append_items(gm_packer *packer, const gm_item *items, uint32_t count) {
    GM_RESERVE(packer->context, packer->items, (size_t)packer->items.count + count);
    const uint32_t first = packer->items.count;
    packer->items.count += count;
    for (uint32_t i = 0; i < count; i++)
        packer->items.items[first + i] = items[i];
}

static uint32_t store_items(gm_packer *packer) {
    uint32_t first = 0;
    STORE(packer, item_pool, items, first);
    packer->items.count = 0;
    return first;
}

/* Makes a part of the items in progress, if there are any. */
static void add_list(gm_packer *packer, gm_part_kind kind, gm_measure measure, uint32_t limit) {
    const uint32_t count = packer->items.count;
    if (count != 0)
        GM_PUSH(packer->context, packer->parts,
                (gm_part){(uint8_t)kind, (uint8_t)measure, 0, 0, limit, store_items(packer), count});
}

static bool is_sorted_run(const gm_packer *packer, const gm_found_run *run) {
    const gm_tokens *tokens = &packer->index->tokens;
    return (uintptr_t)run->items - (uintptr_t)tokens->sorted < tokens->sorted_count * sizeof(gm_item);
}

/* Sets `number` to the bitmap of this key. Returns its words, cleared, where they are yet to be filled. */
static uint32_t *find_bitmap(gm_packer *packer, gm_pool *pool, const void *key, size_t bytes,
                             uint32_t *number) {
    const uint32_t word_count = packer->index->tokens.word_count;
    gm_rows *rows = packer->rows;
    *number = rows->bitmaps.count / word_count;
    if (!is_new(packer->context, pool, key, bytes, number))
        return NULL;
    gm_spend(packer->context, 4 * word_count);
    GM_RESERVE(packer->context, rows->bitmaps, (size_t)rows->bitmaps.count + word_count);
    rows->bitmaps.count += word_count;
    return memset(rows->bitmaps.items + rows->bitmaps.count - word_count, 0, word_count * sizeof(uint32_t));
}

static void add_slice(gm_packer *packer, const gm_slice *slice) {
    const uint8_t longest = slice->longest < GM_LONGEST_LISTED ? (uint8_t)slice->longest : 0;
    gm_part part = {GM_PART_SHARED, GM_MEASURE_COUNTER, slice->example,     longest,
                    slice->limit,   GM_BITMAP_TEXT,     slice->example_rest};
    if (!gm_slice_is_text(packer->index, &slice->form)) {
        part.kind = GM_PART_BITMAP;
        uint32_t *words =
            find_bitmap(packer, &packer->slice_pool, &slice->form, sizeof slice->form, &part.first);
        if (words)
            gm_slice_fill(packer->index, &slice->form, words);
    }
    GM_PUSH(packer->context, packer->parts, part);
}

/* Most steps of a reply are in free text, whose state has one slice and a long list. The first few such
   states get one bitmap for both. The list stays as a spare, since the slice's example doesn't speak for it.
 */
static void add_free_text(gm_packer *packer, gm_classifier *classifier, gm_part *spare) {
    const gm_slice *slice = classifier->slices.items;
    if (classifier->slices.count != 1 || packer->text_pool.places.count == MOST_TEXT_BITMAPS ||
        !(slice->form.later & packer->index->control_classes) || slice->longest < GM_LONGEST_LISTED ||
        slice->limit != GM_UNBOUNDED ||
        gm_stretch_of(classifier->analysis, classifier->state)->target != classifier->state)
        return;
    gm_part part = {GM_PART_BITMAP,     GM_MEASURE_COUNTER, slice->example, 0, GM_UNBOUNDED, 0,
                    slice->example_rest};
    uint32_t *words =
        find_bitmap(packer, &packer->text_pool, &classifier->state, sizeof classifier->state, &part.first);
    gm_slice_fill(packer->index, &slice->form, words);
    gm_found_run *runs = classifier->runs.items;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < classifier->runs.count; i++) {
        if (runs[i].limit != GM_UNBOUNDED) {
            runs[kept++] = runs[i];
            continue;
        }
        append_items(packer, runs[i].items, runs[i].count);
        for (const gm_item *item = runs[i].items; item < runs[i].items + runs[i].count; item++)
            words[gm_item_token(*item) / 32] |= 1U << *item % 32;
    }
    const uint32_t listed = packer->items.count;
    if (listed != 0)
        *spare = (gm_part){GM_PART_LIST, GM_MEASURE_COUNTER, 0, 0, GM_UNBOUNDED, store_items(packer), listed};
    classifier->runs.count = kept;
    classifier->likeness = 0;
    classifier->slices.count = 0;
    GM_PUSH(packer->context, packer->parts, part);
}

/* A bitmap is known by the spans that it was made from. False if the table has its fill of them. */
static bool add_bitmap(gm_packer *packer, uint32_t limit, uint8_t likeness) {
    const gm_tokens *tokens = &packer->index->tokens;
    const size_t bytes = packer->spans.count * sizeof(gm_span);
    if (packer->bitmap_pool.places.count == MOST_BITMAPS &&
        gm_intern_find(&packer->bitmap_pool.contents, packer->spans.items, bytes) == GM_ABSENT)
        return false;
    uint32_t number = 0;
    uint32_t *words = find_bitmap(packer, &packer->bitmap_pool, packer->spans.items, bytes, &number);
    if (words) {
        for (const gm_span *span = packer->spans.items; span < packer->spans.items + packer->spans.count;
             span++)
            for (uint32_t rank = span->first; rank < span->first + span->count; rank++)
                words[gm_item_token(tokens->sorted[rank]) / 32] |= 1U << tokens->sorted[rank] % 32;
    }
    GM_PUSH(packer->context, packer->parts,
            (gm_part){GM_PART_BITMAP, GM_MEASURE_COUNTER, likeness, 0, limit, number,
                      likeness ? GM_EXAMPLE_TOKEN | packer->spans.items[0].first : 1});
    return true;
}

/* Moves the runs of at least `shortest` sorted tokens to spans, and the others to items. */
static void split_runs(gm_packer *packer, const gm_found_run *run, const gm_found_run *end, uint32_t shortest,
                       uint32_t longest) {
    packer->spans.count = packer->items.count = 0;
    for (const gm_found_run *first_run = run; run < end; run++) {
        const bool has_example = run == first_run && run->alike;
        if ((run->count < shortest && !has_example) || !is_sorted_run(packer, run)) {
            append_items(packer, run->items, run->count);
            continue;
        }
        const uint32_t first = (uint32_t)(run->items - packer->index->tokens.sorted);
        for (uint32_t done = 0; done < run->count; done += longest)
            GM_PUSH(packer->context, packer->spans,
                    (gm_span){first + done, run->count - done < longest ? run->count - done : longest});
    }
}

/* Runs with one limit, and all alike or none. */
static void add_runs(gm_packer *packer, const gm_found_run *runs, const gm_found_run *end, uint8_t likeness) {
    uint32_t total = 0;
    for (const gm_found_run *run = runs; run < end; run++)
        total += is_sorted_run(packer, run) ? run->count : 0;
    /* A bitmap is the quicker to apply, and is taken unless the spans are far smaller and cover little. */
    const gm_tokens *tokens = &packer->index->tokens;
    const bool dense = total > tokens->word_count / 2 + GM_SPAN_ITEMS &&
                       (total > tokens->sorted_count / 4 || (uint32_t)(end - runs) > tokens->word_count / 4);
    if (dense)
        split_runs(packer, runs, end, 1, GM_MAX_TOKENS);
    if (!dense || !add_bitmap(packer, runs->limit, likeness)) {
        split_runs(packer, runs, end, SHORTEST_SPAN, GM_SPAN_ITEMS);
        gm_part part = {GM_PART_SPANS, GM_MEASURE_COUNTER, likeness, 0, runs->limit, 0, packer->spans.count};
        if (part.count != 0) {
            STORE(packer, span_pool, spans, part.first);
            GM_PUSH(packer->context, packer->parts, part);
        }
    }
    add_list(packer, GM_PART_LIST, GM_MEASURE_COUNTER, runs->limit);
}

/* Only the runs with the example's limit stay alike, and only if they hold many tokens. */
static void settle_likeness(gm_classifier *classifier) {
    gm_found_run *runs = classifier->runs.items;
    const gm_found_run *example = NULL;
    uint32_t total = 0;
    for (uint32_t i = 0; i < classifier->runs.count; i++) {
        example = !example && runs[i].alike ? &runs[i] : example;
        runs[i].alike = example && runs[i].alike && runs[i].limit == example->limit;
        total += runs[i].alike ? runs[i].count : 0;
    }
    /* Where some may be ragged, all the vocabulary's ragged tokens are walked in their place. */
    const uint32_t fewest =
        FEWEST_ALIKE +
        (classifier->likeness & GM_ALIKE_RAGGED ? classifier->analysis->index->tokens.ragged_count : 0);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < classifier->runs.count; i++) {
        gm_found_run *last = &runs[kept - (kept != 0)];
        runs[i].alike &= total >= fewest;
        if (kept != 0 && gm_run_goes_on(last, &runs[i]))
            last->count += runs[i].count;
        else
            runs[kept++] = runs[i];
    }
    classifier->runs.count = kept;
}

/* Takes the runs one limit at a time, in order of first sight. */
static void add_all_runs(gm_packer *packer, gm_classifier *classifier) {
    if (classifier->likeness != 0)
        settle_likeness(classifier);
    gm_found_run *runs = classifier->runs.items;
    uint32_t left = classifier->runs.count;
    for (uint32_t limits = 0; left != 0 && limits < MOST_LIMITS; limits++) {
        const uint32_t limit = runs[0].limit;
        const bool alike = runs[0].alike;
        const uint32_t count = left;
        packer->runs.count = left = 0;
        GM_RESERVE(packer->context, packer->runs, count);
        for (uint32_t i = 0; i < count; i++)
            if (runs[i].limit == limit && runs[i].alike == alike)
                packer->runs.items[packer->runs.count++] = runs[i];
            else
                runs[left++] = runs[i];
        add_runs(packer, packer->runs.items, packer->runs.items + packer->runs.count,
                 alike ? classifier->likeness : 0);
    }
    for (uint32_t i = 0; i < left; i++)
        for (uint32_t j = 0; j < runs[i].count; j++)
            GM_PUSH(packer->context, classifier->checked, gm_item_token(runs[i].items[j]));
}

static uint32_t common_bytes(const uint8_t *a, uint32_t a_length, const uint8_t *b, uint32_t b_length) {
    uint32_t common = 0;
    while (common < a_length && common < b_length && a[common] == b[common])
        common++;
    return common;
}

static inline int compare_walks(const gm_guard *a, const gm_guard *b) {
    if (a->state != b->state)
        return a->state < b->state ? -1 : 1;
    if (a->counter != b->counter)
        return a->counter - b->counter;
    for (uint32_t i = 0; i < a->length || i < b->length; i++)
        if (a->bytes[i] != b->bytes[i])
            return a->bytes[i] - b->bytes[i];
    return a->length - b->length;
}

/* A stable merge sort, since they come in long sorted stretches and qsort takes several times as long. */
static void sort_guards(gm_guard *guards, gm_guard *spare, uint32_t count) {
    if (count < 2)
        return;
    const uint32_t half = count / 2;
    sort_guards(guards, spare, half);
    sort_guards(guards + half, spare, count - half);
    if (compare_walks(&guards[half - 1], &guards[half]) <= 0)
        return;
    memcpy(spare, guards, half * sizeof *guards);
    for (uint32_t left = 0, right = half, to = 0; left < half; to++)
        guards[to] = right < count && compare_walks(&guards[right], &spare[left]) < 0 ? guards[right++]
                                                                                      : spare[left++];
}

/* Sorted, so that equal walks merge and the others share their first steps. */
static void add_guards(gm_packer *packer, gm_classifier *classifier) {
    if (classifier->guards.count == 0)
        return;
    GM_RESERVE(packer->context, packer->guards, classifier->guards.count);
    sort_guards(classifier->guards.items, packer->guards.items, classifier->guards.count);
    packer->guards.count = 0;
    gm_guard *last = NULL;
    for (uint32_t i = 0; i < classifier->guards.count; i++) {
        gm_guard guard = classifier->guards.items[i];
        append_items(packer, classifier->guarded.items + guard.first_item, guard.item_count);
        if (last && compare_walks(last, &guard) == 0 &&
            last->item_count + guard.item_count <= GM_GUARD_ITEMS) {
            last->item_count += guard.item_count;
            continue;
        }
        if (last && last->state == guard.state && last->counter == guard.counter)
            guard.common = (uint8_t)common_bytes(last->bytes, last->length, guard.bytes, guard.length);
        guard.first_item = packer->items.count - guard.item_count;
        last = &packer->guards.items[packer->guards.count++];
        *last = guard;
    }
    const uint32_t first_item = store_items(packer);
    for (uint32_t i = 0; i < packer->guards.count; i++)
        packer->guards.items[i].first_item += first_item;
    gm_part part = {GM_PART_GUARDS, GM_MEASURE_SPACE, 0, 0, GM_UNBOUNDED, 0, packer->guards.count};
    if (!classifier->indented) {
        part.measure = GM_MEASURE_COUNTER;
        part.limit = classifier->analysis->automaton.states[classifier->state].limit;
    }
    STORE(packer, guard_pool, guards, part.first);
    GM_PUSH(packer->context, packer->parts, part);
}

static void add_checked(gm_packer *packer, const gm_classifier *classifier) {
    const gm_tokens *tokens = &packer->index->tokens;
    append_items(packer, classifier->checked.items, classifier->checked.count);
    for (uint32_t i = 1; i < packer->items.count; i++) {
        const uint32_t *before = &tokens->offsets[classifier->checked.items[i - 1]];
        const uint32_t *own = &tokens->offsets[classifier->checked.items[i]];
        packer->items.items[i] |= common_bytes(tokens->text + before[0], before[1] - before[0],
                                               tokens->text + own[0], own[1] - own[0])
                                  << GM_TOKEN_BITS;
    }
    add_list(packer, GM_PART_CHECKED, GM_MEASURE_COUNTER, GM_UNBOUNDED);
    if (classifier->names.count == 0)
        return;
    append_items(packer, classifier->names.items, classifier->names.count);
    add_list(packer, GM_PART_CHECKED, GM_MEASURE_COUNTER, GM_UNBOUNDED);
    packer->parts.items[packer->parts.count - 1].example = '"';
}

static gm_row pack_parts(gm_packer *packer, gm_classifier *classifier, const gm_borrowed *borrowed) {
    packer->parts.count = 0;
    if (classifier->spaces)
        GM_PUSH(packer->context, packer->parts,
                (gm_part){GM_PART_SHARED, GM_MEASURE_SPACE, ' ', 0, GM_UNBOUNDED, GM_BITMAP_SPACE, 1});
    if (classifier->text.count != 0)
        GM_PUSH(packer->context, packer->parts, classifier->text);
    gm_part spare = {0};
    add_free_text(packer, classifier, &spare);
    for (uint32_t i = 0; i < classifier->slices.count; i++)
        add_slice(packer, &classifier->slices.items[i]);
    add_all_runs(packer, classifier);
    append_items(packer, classifier->after_space.items, classifier->after_space.count);
    add_list(packer, GM_PART_LIST, GM_MEASURE_SPACE, GM_UNBOUNDED);
    add_guards(packer, classifier);
    add_checked(packer, classifier);
    for (const gm_row *row = borrowed->rows; row < borrowed->rows + GM_MOST_BRANCHES; row++)
        for (uint32_t i = 0; i < row->part_count; i++)
            GM_PUSH(packer->context, packer->parts, packer->rows->parts.items[row->first_part + i]);
    if (spare.count != 0)
        GM_PUSH(packer->context, packer->parts, spare);

    gm_row row = {.part_count = (uint8_t)packer->parts.count, .flags = spare.count != 0 ? GM_ROW_SPARE : 0};
    if (row.part_count != 0)
        STORE(packer, part_pool, parts, row.first_part);
    return row;
}

static void append_finding(gm_packer *packer, const void *items, size_t bytes) {
    if (bytes == 0)
        return;
    GM_RESERVE(packer->context, packer->findings, packer->findings.count + bytes);
    memcpy(packer->findings.items + packer->findings.count, items, bytes);
    packer->findings.count += (uint32_t)bytes;
}

#define APPEND_FINDINGS(packer, vector)                                                                      \
    append_finding(packer, (vector).items, (vector).count * sizeof *(vector).items)

/* For a row with no bitmap: all that its parts depend on, as one key. */
static void join_findings(gm_packer *packer, const gm_classifier *classifier, const gm_borrowed *borrowed) {
    const uint32_t head[] = {classifier->spaces | (uint32_t)classifier->indented << 1 |
                                 (uint32_t)classifier->likeness << 2,
                             classifier->analysis->automaton.states[classifier->state].limit,
                             borrowed->rows[0].first_part,
                             borrowed->rows[0].part_count,
                             borrowed->rows[1].first_part,
                             borrowed->rows[1].part_count,
                             classifier->runs.count,
                             classifier->after_space.count,
                             classifier->guards.count,
                             classifier->checked.count};
    packer->findings.count = 0;
    append_finding(packer, head, sizeof head);
    APPEND_FINDINGS(packer, classifier->runs);
    APPEND_FINDINGS(packer, classifier->after_space);
    APPEND_FINDINGS(packer, classifier->guards);
    APPEND_FINDINGS(packer, classifier->guarded);
    APPEND_FINDINGS(packer, classifier->checked);
}

static gm_row pack_once(gm_packer *packer, gm_classifier *classifier, const gm_borrowed *borrowed) {
    join_findings(packer, classifier, borrowed);
    bool added = false;
    const uint32_t number = gm_intern(packer->context, &packer->known_findings, packer->findings.items,
                                      packer->findings.count, &added);
    if (added)
        GM_PUSH(packer->context, packer->found_rows, pack_parts(packer, classifier, borrowed));
    return packer->found_rows.items[number];
}

/* Whether tokens that were found one by one were so many that they became a bitmap. */
static bool has_listed_bitmap(const gm_packer *packer, const gm_classifier *classifier, gm_row row) {
    uint32_t count = 0;
    for (uint32_t i = row.first_part; i < row.first_part + row.part_count; i++)
        count += packer->rows->parts.items[i].kind <= GM_PART_BITMAP;
    return count > classifier->spaces + classifier->text.count + classifier->slices.count;
}

gm_row gm_pack_row(gm_packer *packer, gm_classifier *classifier, const gm_borrowed *borrowed) {
    const bool small =
        classifier->text.count == 0 && classifier->slices.count == 0 &&
        classifier->runs.count + classifier->guarded.count + classifier->checked.count < GM_SPAN_ITEMS;
    gm_row row = small ? pack_once(packer, classifier, borrowed) : pack_parts(packer, classifier, borrowed);
    row.flags |= GM_ROW_PRESENT | (classifier->chains ? GM_ROW_CHAINS : 0) |
                 (classifier->indented ? GM_ROW_INDENTED : 0);
    row.height = (uint8_t)classifier->height;
    row.growth = classifier->growth;
    uint32_t text_height = has_listed_bitmap(packer, classifier, row) ? row.height : classifier->text_height;
    for (const gm_row *lent = borrowed->rows; lent < borrowed->rows + GM_MOST_BRANCHES; lent++) {
        row.height = lent->height > row.height ? lent->height : row.height;
        row.growth = lent->growth > row.growth ? lent->growth : row.growth;
        const uint32_t lent_height = (uint32_t)lent->height - lent->relief;
        text_height = lent_height > text_height ? lent_height : text_height;
    }
    row.relief = (uint8_t)(text_height < row.height ? row.height - text_height : 0);
    return row;
}

uint32_t gm_count_walks(const gm_packer *packer, gm_row row) {
    uint32_t walks = 0;
    for (const gm_part *part = packer->rows->parts.items + row.first_part, *end = part + row.part_count;
         part < end; part++)
        walks += part->kind == GM_PART_GUARDS || part->kind == GM_PART_CHECKED ? part->count : 0;
    return walks;
}

bool gm_has_more_doubts(const gm_packer *packer, gm_row row, uint32_t most) {
    const gm_rows *rows = packer->rows;
    uint32_t count = 0;
    for (uint32_t i = row.first_part; i < row.first_part + row.part_count && count <= most; i++) {
        const gm_part *part = &rows->parts.items[i];
        if (gm_part_is_bitmap(part))
            count += part->example ? 0 : packer->index->tokens.sorted_count;
        else if (part->kind == GM_PART_LIST)
            count += part->count;
        for (uint32_t j = 0; part->kind == GM_PART_SPANS && !part->example && j < part->count; j++)
            count += rows->spans.items[part->first + j].count;
    }
    return count > most;
}

gm_row gm_pack_classes(gm_packer *packer, gm_row row, const gm_part *classes, bool is_hashed) {
    const uint32_t walks = gm_count_walks(packer, row);
    if (!is_hashed && walks > 2 * classes->count)
        row = (gm_row){0};
    if ((row.flags & GM_ROW_PRESENT) && !gm_has_more_doubts(packer, row, classes->count / 2))
        return row;
    row.part_count -= (row.flags & GM_ROW_SPARE) != 0;
    packer->parts.count = 0;
    /* Those that a hashed state keeps beside its classes come last. */
    for (uint32_t kept = 0; kept < 2; kept++)
        for (uint32_t i = row.first_part; i < row.first_part + row.part_count; i++)
            if ((packer->rows->parts.items[i].kind >= GM_PART_GUARDS) == kept)
                GM_PUSH(packer->context, packer->parts, packer->rows->parts.items[i]);
    GM_PUSH(packer->context, packer->parts, *classes);
    STORE(packer, part_pool, parts, row.first_part);
    row.part_count++;
    row.flags |= row.flags & GM_ROW_PRESENT ? GM_ROW_SPARE : GM_ROW_PRESENT;
    return row;
}
