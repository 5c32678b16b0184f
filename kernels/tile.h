/* Cooperating threads build one tile of a position's bitmask, as a rule in shared memory:
 *
 *     gm_tile_begin(&query, &tile);
 *     barrier;
 *     const bool unfinished = gm_tile_add(&query, &tile);   (the same in every thread)
 *     barrier;
 *     if (unfinished) { gm_tile_finish(&query, &tile); barrier; }
 *
 * Any number of threads will do. Words past the vocabulary are cleared, and stop tokens are never set. */
#ifndef GM_TILE_H
#define GM_TILE_H

#include "row.h"

typedef struct gm_tile {
    uint32_t *words; /* words[0] is word `first_word` of the mask */
    uint32_t first_word, word_count;
    uint32_t thread, thread_count;
} gm_tile;

GM_INLINE bool gm_tile_holds(const gm_tile *tile, uint32_t token) {
    return token / 32 - tile->first_word < tile->word_count;
}

/* Off the device, threads are fibres that change only at barriers. */
GM_INLINE void gm_tile_assign(const gm_tile *tile, uint32_t token, bool allowed) {
    uint32_t *word = &tile->words[token / 32 - tile->first_word];
    const uint32_t bit = 1U << token % 32;
#ifdef __CUDA_ARCH__
    if (allowed)
        atomicOr(word, bit);
    else
        atomicAnd(word, ~bit);
#else
    *word = allowed ? *word | bit : *word & ~bit;
#endif
}

/* How many of the tile's words the bitmaps cover. */
GM_INLINE uint32_t gm_tile_known_words(const gm_query *query, const gm_tile *tile) {
    const uint32_t all = query->tokens->word_count;
    const uint32_t left = all > tile->first_word ? all - tile->first_word : 0;
    return left < tile->word_count ? left : tile->word_count;
}

GM_INLINE void gm_tile_copy_layer(const gm_query *query, const gm_tile *tile, const gm_part *part,
                                  const gm_link *link) {
    const int32_t reach = gm_part_reach(part, link);
    const bool slack = gm_part_is_slack(query, part, link);
    if (reach < 0 || (!slack && gm_judge_layer(query, part, link, reach) != GM_VERDICT_ALL))
        return;
    const gm_layer layer = gm_part_layer(query, part, reach);
    const uint32_t *ragged = gm_shared_bitmap(query->tokens, GM_BITMAP_RAGGED);
    const uint32_t known = gm_tile_known_words(query, tile);
    for (uint32_t i = tile->thread; i < known; i += tile->thread_count) {
        const uint32_t word = tile->first_word + i;
        tile->words[i] |= layer.bits[word] & layer.fitting[word] & (slack ? ~0U : ~ragged[word]);
    }
}

/* Each thread writes words of its own: the bitmaps. */
GM_INLINE void gm_tile_begin(const gm_query *query, const gm_tile *tile) {
    for (uint32_t i = tile->thread; i < tile->word_count; i += tile->thread_count)
        tile->words[i] = 0;
    gm_log log;
    gm_link link = gm_link_first(query, &log);
    do {
        for (uint32_t i = 0; i < link.row.part_count; i++) {
            const gm_part part = query->table->parts[link.row.first_part + i];
            if (gm_part_is_bitmap(&part))
                gm_tile_copy_layer(query, tile, &part, &link);
        }
    } while (gm_link_next(query, &link));
}

GM_INLINE void gm_tile_add_items(const gm_tile *tile, const gm_item *items, uint32_t first, uint32_t count,
                                 uint32_t stride, int32_t reach) {
    for (uint32_t i = first; i < count; i += stride) {
        const gm_item item = items[i];
        if (gm_item_length(item) <= reach && gm_tile_holds(tile, gm_item_token(item)))
            gm_tile_assign(tile, gm_item_token(item), true);
    }
}

GM_INLINE void gm_tile_add_guards(const gm_query *query, const gm_tile *tile, const gm_part *part,
                                  const gm_link *link, int32_t reach) {
    for (uint32_t i = tile->thread; i < part->count; i += tile->thread_count) {
        const gm_guard *guard = &query->table->guards[part->first + i];
        gm_cursor cursor = gm_guard_cursor(guard, link);
        if (gm_step_bytes(&query->table->automaton, &cursor, guard->bytes, guard->length) &&
            gm_within_budget(query, &cursor))
            gm_tile_add_items(tile, query->table->items + guard->first_item, 0, guard->item_count, 1, reach);
    }
}

/* Tokens to walk one by one: `count` items, or else the tile's tokens that are in both bitmaps. */
typedef struct gm_candidates {
    const gm_item *items;
    uint32_t count;
    gm_layer layer; /* all NULL for every token */
} gm_candidates;

GM_INLINE void gm_tile_walk(const gm_query *query, const gm_tile *tile, const gm_candidates *candidates) {
    const gm_layer *layer = &candidates->layer;
    const uint32_t count = candidates->items ? candidates->count : gm_tile_known_words(query, tile) * 32;
    for (uint32_t i = tile->thread; i < count; i += tile->thread_count) {
        const uint32_t token =
            candidates->items ? gm_item_token(candidates->items[i]) : tile->first_word * 32 + i;
        if (gm_tile_holds(tile, token) &&
            (!layer->bits || ((layer->bits[token / 32] & layer->fitting[token / 32]) >> token % 32 & 1U)))
            gm_tile_assign(tile, token, gm_allows_token(query, token));
    }
}

/* Sets what needs no walk of a whole token. Returns whether something does. */
GM_INLINE bool gm_tile_add(const gm_query *query, const gm_tile *tile) {
    const gm_table *table = query->table;
    bool unfinished = query->tokens->long_count != 0;
    gm_log log;
    gm_link link = gm_link_first(query, &log);
    do {
        unfinished |= !(link.row.flags & GM_ROW_PRESENT);
        for (uint32_t i = 0; i < link.row.part_count; i++) {
            const gm_part part = table->parts[link.row.first_part + i];
            const int32_t reach = gm_part_reach(&part, &link);
            if (gm_part_needs_walks(query, &part, &link))
                unfinished = true;
            else if (part.kind == GM_PART_GUARDS)
                gm_tile_add_guards(query, tile, &part, &link, reach);
            else if (!gm_part_is_bitmap(&part))
                for (uint32_t run = 0; run < gm_part_run_count(&part); run++) {
                    const gm_item_run items = gm_part_run(query, &part, run);
                    gm_tile_add_items(tile, items.items, tile->thread, items.count, tile->thread_count,
                                      reach);
                }
        }
    } while (gm_link_next(query, &link));
    return unfinished;
}

GM_INLINE void gm_tile_walk_part(const gm_query *query, const gm_tile *tile, const gm_part *part,
                                 const gm_link *link) {
    const int32_t reach = gm_part_reach(part, link);
    if (reach < 0)
        return;
    gm_candidates candidates = {NULL, 0, {NULL, NULL}};
    if (gm_part_is_bitmap(part)) {
        candidates.layer = gm_part_layer(query, part, reach);
        if (gm_judge_layer(query, part, link, reach) != GM_VERDICT_SOME)
            candidates.layer.fitting = gm_shared_bitmap(query->tokens, GM_BITMAP_RAGGED);
    }
    for (uint32_t run = 0; run < gm_part_run_count(part); run++) {
        if (!gm_part_is_bitmap(part)) {
            const gm_item_run items = gm_part_run(query, part, run);
            candidates.items = items.items;
            candidates.count = items.count;
        }
        gm_tile_walk(query, tile, &candidates);
    }
}

/* Walks whole tokens. Each walk gives the truth, so threads that meet on a token agree. */
GM_INLINE void gm_tile_finish(const gm_query *query, const gm_tile *tile) {
    gm_log log;
    gm_link link = gm_link_first(query, &log);
    do {
        for (uint32_t i = 0; i < link.row.part_count; i++) {
            const gm_part part = query->table->parts[link.row.first_part + i];
            if (gm_part_needs_walks(query, &part, &link))
                gm_tile_walk_part(query, tile, &part, &link);
        }
    } while (gm_link_next(query, &link));
    const bool rowless = !(link.row.flags & GM_ROW_PRESENT);
    const gm_candidates rest = {
        rowless ? NULL : query->tokens->long_tokens, query->tokens->long_count, {NULL, NULL}};
    gm_tile_walk(query, tile, &rest);
}

#endif
