/* The tuned bitmask: bitmaps by vector copies, lists with no branch, and walks that share prefixes. */
#include "matcher/mask.h"

#include "matcher/doubts.h"

#include <string.h>

/* A walk's cursor after each of its first bytes. Deeper bytes are walked again for each token. */
enum { KEPT_STEPS = 24 };

typedef struct filler {
    gm_query query;
    const gm_vocab_index *index;
    const gm_vector_variant *vector;
    uint32_t *words;
    uint32_t word_count; /* no more than a bitmap has */
    bool whole;          /* they hold every token */
    bool cleared;        /* until then the words hold garbage */
} filler;

static void assign(const filler *fill, uint32_t token, bool allowed) {
    if (token / 32 < fill->word_count)
        fill->words[token / 32] = (fill->words[token / 32] & ~(1U << token % 32)) | (uint32_t)allowed
                                                                                        << token % 32;
}

static void clear(filler *fill) {
    if (!fill->cleared)
        memset(fill->words, 0, fill->word_count * sizeof *fill->words);
    fill->cleared = true;
}

GM_ALSO_AVX2 static void intersect(uint32_t *restrict words, gm_layer layer, uint32_t count, bool keep) {
    const uint32_t *restrict bits = layer.bits;
    const uint32_t *restrict fitting = layer.fitting;
    if (keep)
        for (size_t i = 0; i < count; i++)
            words[i] |= bits[i] & fitting[i];
    else
        for (size_t i = 0; i < count; i++)
            words[i] = bits[i] & fitting[i];
}

static void add_layer(filler *fill, gm_layer layer) {
    if (!fill->cleared && layer.bits == layer.fitting)
        memcpy(fill->words, layer.bits, fill->word_count * sizeof *fill->words);
    else
        intersect(fill->words, layer, fill->word_count, fill->cleared);
    fill->cleared = true;
}

static inline void add_items(const filler *fill, const gm_item *items, uint32_t count, int32_t reach) {
    uint32_t *words = fill->words;
    if (fill->whole && reach == GM_ANY_LENGTH) {
#pragma GCC unroll 4
        for (uint32_t i = 0; i < count; i++)
            words[gm_item_token(items[i]) / 32] |= 1U << items[i] % 32;
        return;
    }
    const uint32_t end = fill->word_count * 32;
    for (uint32_t i = 0; i < count; i++)
        if (gm_item_token(items[i]) < end && gm_item_length(items[i]) <= reach)
            words[gm_item_token(items[i]) / 32] |= 1U << items[i] % 32;
}

/* Walks that come in byte order, each going on from what it has in common with the one before. */
typedef struct trail {
    gm_cursor steps[KEPT_STEPS + 1];
    uint32_t alive; /* steps[0] to steps[alive] are set */
    bool failed;    /* the step after those failed */
} trail;

/* Returns whether the bytes are allowed with no budget. */
static inline bool resume(const gm_query *query, trail *walk, const uint8_t *bytes, uint32_t common,
                          uint32_t length, gm_cursor *end) {
    const gm_automaton *automaton = &query->table->automaton;
    uint32_t depth = common < walk->alive ? common : walk->alive;
    gm_cursor cursor = walk->steps[depth];
    walk->failed = false;
    for (uint32_t i = depth; i < length; i++) {
        if (!gm_step(automaton, &cursor, bytes[i])) {
            walk->alive = depth;
            walk->failed = i == depth;
            return false;
        }
        if (depth < KEPT_STEPS)
            walk->steps[++depth] = cursor;
    }
    walk->alive = depth;
    *end = cursor;
    return true;
}

__attribute__((noinline)) static void check_each(const filler *fill, const gm_item *items, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        assign(fill, gm_item_token(items[i]), gm_allows_token(&fill->query, gm_item_token(items[i])));
}

/* A guard of new names counts their cost high, so where the budget refuses it its tokens may still fit. */
__attribute__((flatten, noinline)) static void add_guards(const filler *fill, const gm_part *part,
                                                          const gm_link *link, int32_t reach) {
    const gm_table *table = fill->query.table;
    trail walk;
    walk.alive = 0;
    walk.failed = true;
    for (const gm_guard *guard = table->guards + part->first, *end = guard + part->count; guard < end;
         guard++) {
        if (walk.failed && guard->common > walk.alive)
            continue;
        if (guard->common == 0)
            walk.steps[0] = gm_guard_cursor(guard, link);
        gm_cursor cursor;
        if (!resume(&fill->query, &walk, guard->bytes, guard->common, guard->length, &cursor))
            continue;
        if (gm_within_budget(&fill->query, &cursor))
            add_items(fill, table->items + guard->first_item, guard->item_count, reach);
        else if (guard->state & GM_GUARD_NEW_NAME)
            check_each(fill, table->items + guard->first_item, guard->item_count);
    }
}

static void check_in_order(const filler *fill, const gm_item *items, uint32_t count) {
    const gm_tokens *tokens = fill->query.tokens;
    gm_log log;
    trail walk;
    walk.steps[0] = gm_cursor_at(fill->query.position, &log);
    walk.alive = 0;
    walk.failed = false;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t token = gm_item_token(items[i]);
        const uint32_t common = (uint32_t)gm_item_length(items[i]);
        const uint32_t *offset = &tokens->offsets[token];
        gm_cursor cursor;
        assign(fill, token,
               !(walk.failed && common > walk.alive) &&
                   resume(&fill->query, &walk, tokens->text + offset[0], common, offset[1] - offset[0],
                          &cursor) &&
                   gm_within_budget(&fill->query, &cursor));
    }
}

/* Walks only the tokens that may repeat an earlier name. Their guards have settled the others. */
static void check_names(const filler *fill, const gm_link *link, const gm_item *items, uint32_t count) {
    const gm_tokens *tokens = fill->query.tokens;
    const gm_registers *registers = &link->cursor.registers;
    const uint64_t *records = fill->query.position->records;
    const uint32_t salt = (uint32_t)gm_key_entry(registers, 0, 0);
    const uint32_t keys = gm_window_size(&registers->top);
    /* For each length that the names have beyond this one, a bit for each of their hashes; both wrap. */
    uint64_t taken[64] = {0};
    for (uint32_t i = 0; i < keys; i++) {
        const uint64_t entry = records[gm_window_index(&registers->top, i)];
        taken[((entry >> 32) - registers->hashed_length) % 64] |= 1ULL << (entry ^ salt) % 64;
    }
    for (uint32_t i = registers->top.link & 0xFFU; i < registers->record_count; i++)
        taken[((records[i] >> 32) - registers->hashed_length) % 64] |= 1ULL << records[i] % 64;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t length = (uint32_t)gm_item_length(items[i]);
        if (taken[length % 64] == 0)
            continue;
        const uint32_t hash = gm_name_hash(tokens, registers->hash, items[i]);
        if (taken[length % 64] >> hash % 64 & 1U)
            check_each(fill, items + i, 1);
    }
}

static void walk_trie(const filler *fill, const gm_trie_node *node, const gm_cursor *cursor) {
    const gm_vocab_index *index = fill->index;
    for (uint32_t number = node->first_child; number < node->first_child + node->child_count; number++) {
        gm_cursor next = *cursor;
        if (!gm_step(&fill->query.table->automaton, &next, index->labels[number]))
            continue;
        const gm_trie_node *child = &index->nodes[number];
        if (child->has_tokens && gm_within_budget(&fill->query, &next))
            add_items(fill, index->tokens.sorted + child->first, gm_trie_own_end(index, child) - child->first,
                      GM_ANY_LENGTH);
        walk_trie(fill, child, &next);
    }
}

/* A step for each class, from its parent's cursor, and then a look-up for each token. */
__attribute__((flatten, noinline)) static void add_classes(const filler *fill, const gm_part *part,
                                                           const gm_link *link) {
    const gm_token_class *classes = fill->query.table->classes + part->first;
    gm_class_verdicts verdicts = {.count = part->count};
    gm_cursor steps[GM_LONGEST_LISTED + 1];
    steps[0] = link->cursor;
    uint32_t alive = 0;
    for (uint32_t i = 1; i < part->count; i++) {
        const uint32_t above = classes[i].depth - 1U;
        if (above > alive)
            continue;
        gm_cursor cursor = steps[alive = above];
        if (!gm_step(&fill->query.table->automaton, &cursor, classes[i].byte))
            continue;
        steps[++alive] = cursor;
        verdicts.allowed[i] = classes[i].has_tokens && gm_within_budget(&fill->query, &cursor);
    }
    fill->vector->look_up(&verdicts, gm_class_map(&fill->query, part), fill->words, fill->word_count);
}

/* Returns whether some of the part's tokens are left to walk. */
static bool add_part(const filler *fill, const gm_part *part, const gm_link *link) {
    const int32_t reach = gm_part_reach(part, link);
    if (reach < 0)
        return false;
    if (gm_part_needs_walks(part, link)) {
        gm_add_by_length(&fill->query, part, link, fill->words, fill->word_count);
        return true;
    }
    if (part->kind == GM_PART_GUARDS) {
        add_guards(fill, part, link, reach);
    } else if (part->kind == GM_PART_CLASSES) {
        add_classes(fill, part, link);
    } else if (!gm_part_is_bitmap(part)) {
        for (uint32_t i = 0; i < gm_part_run_count(part); i++) {
            const gm_item_run run = gm_part_run(&fill->query, part, i);
            add_items(fill, run.items, run.count, reach);
        }
    }
    return false;
}

static void check_part(const filler *fill, gm_sieve *sieve, const gm_part *part, const gm_link *link) {
    const gm_query *query = &fill->query;
    const int32_t reach = gm_part_reach(part, link);
    if (reach < 0)
        return;
    if (part->kind == GM_PART_CHECKED && part->example != 0) {
        check_names(fill, link, query->table->items + part->first, part->count);
    } else if (part->kind == GM_PART_CHECKED) {
        check_in_order(fill, query->table->items + part->first, part->count);
    } else {
        gm_walk_doubts(sieve, part, link, fill->words, fill->word_count);
    }
}

__attribute__((noinline)) static void check_rows(const filler *fill, const gm_link *links,
                                                 const gm_link *end) {
    const gm_part *parts = fill->query.table->parts;
    gm_sieve sieve;
    gm_sieve_start(&sieve, &fill->query);
    for (const gm_link *link = links; link < end; link++)
        for (uint32_t i = 0; i < link->row.part_count; i++)
            if (gm_part_needs_walks(&parts[link->row.first_part + i], link))
                check_part(fill, &sieve, &parts[link->row.first_part + i], link);
}

/* Bitmaps come first, since the first of them saves clearing the words. Walks overrule, so they come last. */
static void add_rows(filler *fill, const gm_link *links, const gm_link *end) {
    const gm_part *parts = fill->query.table->parts;
    for (const gm_link *link = links; link < end; link++)
        for (uint32_t i = 0; i < link->row.part_count && gm_takes_bitmaps(link); i++) {
            const gm_part *part = &parts[link->row.first_part + i];
            if (gm_part_is_bitmap(part) && gm_part_reach(part, link) >= 0)
                add_layer(fill, gm_part_layer(&fill->query, part, gm_part_reach(part, link)));
        }
    clear(fill);
    bool unfinished = false;
    for (const gm_link *link = links; link < end; link++)
        for (uint32_t i = 0; i < link->row.part_count; i++)
            unfinished |= add_part(fill, &parts[link->row.first_part + i], link);
    if (unfinished)
        check_rows(fill, links, end);
}

bool gm_mask_answer(const gm_vocab_index *index, const gm_vector_variant *vector, const gm_query *query,
                    uint32_t *words, size_t word_count) {
    const uint32_t known =
        word_count < index->tokens.word_count ? (uint32_t)word_count : index->tokens.word_count;
    filler fill = {*query, index, vector, words, known, known * 32 >= index->tokens.token_count, false};
    memset(words + known, 0, (word_count - known) * sizeof *words);

    gm_log log;
    gm_link links[GM_MAX_LINKS + 1];
    uint32_t link_count = 0;
    gm_link link = gm_link_first(&fill.query, &log);
    do
        links[link_count++] = link;
    while (gm_link_next(&fill.query, &link));

    const bool has_rows = (link.row.flags & GM_ROW_PRESENT) != 0;
    if (has_rows) {
        add_rows(&fill, links, links + link_count);
    } else {
        clear(&fill);
        walk_trie(&fill, &index->nodes[0], &links[0].cursor);
    }
    check_each(&fill, index->tokens.long_tokens, index->tokens.long_count);
    if (query->table->automaton.token_edge_count != 0)
        gm_apply_token_edges(&fill.query, words, 0,
                             (uint32_t)(word_count < UINT32_MAX ? word_count : UINT32_MAX));
    return has_rows;
}

bool gm_mask_fill(const gm_grammar *grammar, const gm_position *position, uint32_t budget, uint32_t *words,
                  size_t word_count) {
    const gm_vocab_index *index = grammar->vocab->index;
    return gm_mask_answer(index, gm_vector_best(),
                          &(gm_query){&grammar->table, &index->tokens, position, budget, NULL}, words,
                          word_count);
}
