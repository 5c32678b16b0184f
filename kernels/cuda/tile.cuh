/* A thread block builds tiles of a sequence's mask in shared memory.
 *
 * One thread plans: it follows the state's chain of rows. Then all threads fill a tile in up to three passes:
 * bitmaps; lists, guards and classes; and the tokens that must be walked whole. A block may have any size.
 * Words past the vocabulary are cleared. */
#ifndef GM_TILE_CUH
#define GM_TILE_CUH

#include "../core/boxes.h"
#include "../core/class_walk.h"
#include "../core/lengths.h"
#include "../sequence/slot.h"
#include "hardware.cuh"
#include "launch.h"

/* A block's own copy of a sequence, and what its mask is made of. */
struct gm_masker {
    gm_sequence sequence;
    gm_tokens tokens;
    gm_query query;
    gm_query whole_query; /* for walks that have the last word on real tokens */
    gm_link links[GM_MAX_LINKS + 1];
    gm_log log; /* the planner's; a thread that walks brings its own */
    gm_rule rule;
    uint32_t link_count, vocab_size;
    const uint32_t *gap_tokens;
    bool pinched, narrowed;  /* the budget may have taken a token out, or surely has */
    mutable bool dear_names; /* it has refused a guard of new names, which counts their cost high */
};

struct gm_tile {
    uint32_t *words; /* words[0] is word `first_word` of the mask */
    uint32_t first_word, word_count;
};

/* Both are aligned to 16 bytes, and so is the size. */
GM_DEVICE void gm_block_copy(void *to, const void *from, uint32_t bytes) {
#pragma unroll 2
    for (uint32_t i = threadIdx.x; i < bytes / sizeof(uint4); i += blockDim.x)
        static_cast<uint4 *>(to)[i] = static_cast<const uint4 *>(from)[i];
}

/* Whether nothing overrules a token's bytes: no token edge, no gap, and no stop token that has some. */
GM_DEVICE bool gm_walks_decide(const gm_masker &masker) {
    const gm_terms &terms = masker.sequence.terms;
    bool decide = terms.table.automaton.token_edge_count == 0 && !masker.gap_tokens;
#pragma unroll 1
    for (uint32_t i = 0; i < terms.stop_count; i++) {
        const uint32_t stop = static_cast<uint32_t>(terms.stops[i]);
        decide &= stop >= masker.tokens.token_count ||
                  masker.tokens.offsets[stop] == masker.tokens.offsets[stop + 1];
    }
    return decide;
}

/* One thread's work, for a live or failed sequence. */
GM_DEVICE void gm_masker_plan(gm_masker &masker, const gm_vocab_view &vocab) {
    masker.rule = gm_sequence_rule(&masker.sequence);
    masker.vocab_size = vocab.size;
    masker.tokens = vocab.tokens;
    masker.pinched = masker.narrowed = masker.dear_names = false;
    if (masker.rule != GM_RULE_GRAMMAR)
        return;
    masker.query = gm_sequence_query(&vocab, &masker.sequence);
    masker.query.tokens = &masker.tokens;
    masker.query.pinched = &masker.pinched;
    masker.gap_tokens = gm_gap_tokens(&masker.sequence, &masker.query);
    masker.whole_query = masker.query;
    if (masker.query.budget != GM_NO_BUDGET && gm_walks_decide(masker))
        masker.whole_query.pinched = &masker.narrowed;
    gm_link link = gm_link_first(&masker.query, &masker.log);
    /* For sm_90, ptxas turns `links[count++] = link` here into a store after the increment. */
    do {
        masker.links[link.number] = link;
        masker.link_count = link.number + 1;
    } while (gm_link_next(&masker.query, &link));
}

/* Calls visit(part, link, reach) for each part of the chain that can allow a token. */
template <typename Visit> GM_DEVICE void gm_each_part(const gm_masker &masker, Visit visit) {
    for (uint32_t number = 0; number < masker.link_count; number++) {
        const gm_link &link = masker.links[number];
        for (uint32_t i = 0; i < link.row.part_count; i++) {
            const gm_part &part = masker.sequence.terms.table.parts[link.row.first_part + i];
            const int32_t reach = gm_part_reach(&part, &link);
            if (reach >= 0)
                visit(part, link, reach);
        }
    }
}

GM_DEVICE bool gm_tile_holds(const gm_tile &tile, uint32_t token) {
    return token / 32 - tile.first_word < tile.word_count;
}

GM_DEVICE void gm_tile_assign(const gm_tile &tile, uint32_t token, bool allowed) {
    uint32_t *word = &tile.words[token / 32 - tile.first_word];
    if (allowed)
        atomicOr(word, 1U << token % 32);
    else
        atomicAnd(word, ~(1U << token % 32));
}

/* How many of the tile's words the bitmaps cover. */
GM_DEVICE uint32_t gm_tile_known_words(const gm_masker &masker, const gm_tile &tile) {
    return min(tile.word_count, masker.tokens.word_count - min(masker.tokens.word_count, tile.first_word));
}

/* ---- First pass: each thread writes words of its own ---- */

GM_DEVICE void gm_tile_add_layer(const gm_masker &masker, const gm_tile &tile, const gm_layer &layer) {
    const uint32_t known = gm_tile_known_words(masker, tile);
    const uint32_t *bits = layer.bits + tile.first_word;
    const uint32_t *fitting = layer.fitting + tile.first_word;
#pragma unroll 4
    for (uint32_t i = threadIdx.x; i < known; i += blockDim.x)
        tile.words[i] |= __ldg(bits + i) & __ldg(fitting + i);
}

GM_DEVICE void gm_tile_add_bitmaps(const gm_masker &masker, const gm_tile &tile) {
    gm_each_part(masker, [&](const gm_part &part, const gm_link &link, int32_t reach) {
        if (gm_part_is_bitmap(&part) && gm_takes_bitmaps(&link))
            gm_tile_add_layer(masker, tile, gm_part_layer(&masker.query, &part, reach));
    });
}

/* ---- Second pass ---- */

class gm_within_reach {
    int32_t reach;

  public:
    __device__ explicit gm_within_reach(int32_t most) : reach(most) {}
    __device__ bool operator()(gm_item item) const {
        return gm_item_length(item) <= reach;
    }
};

template <typename Fits>
GM_DEVICE void gm_tile_add_items(const gm_tile &tile, const gm_item_run &run, uint32_t first, uint32_t stride,
                                 Fits fits) {
#pragma unroll 4
    for (uint32_t i = first; i < run.count; i += stride) {
        const gm_item item = __ldg(run.items + i);
        if (fits(item) && gm_tile_holds(tile, gm_item_token(item)))
            gm_tile_assign(tile, gm_item_token(item), true);
    }
}

/* The threads form a team for each run, so that the runs' loads overlap. */
template <typename Fits>
GM_DEVICE void gm_tile_add_runs(const gm_masker &masker, const gm_tile &tile, const gm_part &part,
                                Fits fits) {
    const uint32_t count = gm_part_run_count(&part);
    const uint32_t teams = max(1U, min(count, blockDim.x / 8));
    const uint32_t members = blockDim.x / teams;
    const uint32_t team = threadIdx.x / members;
    for (uint32_t run = team; team < teams && run < count; run += teams)
        gm_tile_add_items(tile, gm_part_run(&masker.query, &part, run), threadIdx.x - team * members, members,
                          fits);
}

/* Some work is dealt out to GM_BLOCK_THREADS values of `role`. The library's own blocks have a thread for
   each, which spares their kernels the loop. */
#ifdef GM_FULL_BLOCKS
#define GM_EACH_ROLE for (uint32_t role = threadIdx.x, once = 1; once; once = 0)
#else
#define GM_EACH_ROLE for (uint32_t role = threadIdx.x; role < GM_BLOCK_THREADS; role += blockDim.x)
#endif

/* Walks that part ways in one warp take turns, and so do a warp's parts. So few guards are spread thinly, and
   each part starts at the warp after `*warps_used`. */
GM_DEVICE void gm_tile_add_guards(const gm_masker &masker, const gm_tile &tile, const gm_part &part,
                                  const gm_link &link, int32_t reach, uint32_t *warps_used) {
    constexpr uint32_t warps = GM_BLOCK_THREADS / GM_WARP_THREADS;
    const gm_table &table = masker.sequence.terms.table;
    const uint32_t lanes = part.count <= 32 ? 8 : part.count <= 128 ? 16 : GM_WARP_THREADS;
    const uint32_t used = *warps_used;
    *warps_used += (part.count - 1) / lanes + 1;
    GM_EACH_ROLE {
        const uint32_t lane = role % GM_WARP_THREADS;
        const uint32_t first = (role / GM_WARP_THREADS - used) % warps * lanes + lane;
        for (uint32_t i = first; lane < lanes && i < part.count; i += GM_BLOCK_THREADS) {
            const gm_guard &guard = table.guards[part.first + i];
            gm_log log;
            gm_cursor cursor = gm_guard_cursor(&guard, &link);
            cursor.log = &log;
            if (!gm_step_bytes(&table.automaton, &cursor, guard.bytes, guard.length))
                continue;
            if (gm_within_budget(&masker.query, &cursor))
                gm_tile_add_items(tile, gm_item_run{table.items + guard.first_item, guard.item_count}, 0, 1,
                                  gm_within_reach{reach});
            else if (guard.state & GM_GUARD_NEW_NAME)
                masker.dear_names = true;
        }
    }
}

/* A thread for each word, whose 32 classes are four loads. */
template <typename Verdict>
GM_DEVICE void gm_tile_look_up(const gm_masker &masker, const gm_tile &tile, const gm_part &part,
                               Verdict verdict) {
    const uint4 *map =
        reinterpret_cast<const uint4 *>(gm_class_map(&masker.query, &part)) + 4 * tile.first_word;
    const uint32_t count = gm_tile_known_words(masker, tile);
    const auto pair = [&](uint32_t bits, uint32_t both) {
        return (bits * 2 + verdict(both >> 16)) * 2 + verdict(both & 0xFFFFU);
    };
#pragma unroll 2
    for (uint32_t i = threadIdx.x; i < count; i += blockDim.x) {
        uint32_t bits = 0;
#pragma unroll
        for (uint32_t quarter = 4; quarter-- > 0;) {
            const uint4 eight = __ldg(map + 4 * i + quarter);
            bits = pair(pair(pair(pair(bits, eight.w), eight.z), eight.y), eight.x);
        }
        tile.words[i] |= bits;
    }
}

/* A thread for each few classes, and then one for each word. The whole block calls it. A verdict has a byte
   to itself, unless there are more classes than shared memory has room for; then two share one. */
GM_DEVICE void gm_tile_add_classes(const gm_masker &masker, const gm_tile &tile, const gm_part &part,
                                   const gm_link &link) {
    constexpr uint32_t room = GM_MOST_TOKEN_CLASSES / 2;
    __shared__ uint32_t allowed[room / 4];
    const gm_token_class *classes = masker.sequence.terms.table.classes + part.first;
    const bool is_final = masker.link_count == 1 && link.row.part_count == 1 && tile.first_word == 0 &&
                          gm_tile_holds(tile, masker.tokens.token_count - 1) &&
                          part.measure != GM_MEASURE_BLIND;
#pragma unroll 1
    for (uint32_t i = threadIdx.x; i < room / 4; i += blockDim.x)
        allowed[i] = 0;
        /* A walk starts by following its class's parents, which would be a chain of misses. */
#pragma unroll 1
    for (uint32_t i = threadIdx.x * 4; i < part.count; i += blockDim.x * 4)
        gm_prefetch(classes + i);
    __syncthreads();
    const uint32_t share = (part.count + GM_BLOCK_THREADS - 1) / GM_BLOCK_THREADS;
    GM_EACH_ROLE {
        const uint32_t first = role * share;
        uint64_t verdicts = gm_allowed_classes(is_final ? &masker.whole_query : &masker.query, &link.cursor,
                                               classes, first, min(first + share, part.count));
#pragma unroll 1
        for (uint32_t i = first; verdicts != 0; i++, verdicts >>= 1)
            if (verdicts & 1U)
                atomicOr(&allowed[i % room / 4], 1U << (i % 4 * 8 + i / room));
    }
    __syncthreads();
    const uint8_t *bytes = reinterpret_cast<const uint8_t *>(allowed);
    if (part.count <= room)
        gm_tile_look_up(masker, tile, part, [&](uint32_t number) { return bytes[number % room]; });
    else
        gm_tile_look_up(masker, tile, part,
                        [&](uint32_t number) { return bytes[number % room] >> number / room & 1U; });
    __syncthreads(); /* the next part may be of classes too */
}

/* Returns, alike to every thread, whether some tokens must be walked whole. */
GM_DEVICE bool gm_tile_add_lists(const gm_masker &masker, const gm_tile &tile) {
    uint32_t warps_used = 0;
    bool unfinished =
        masker.tokens.long_count != 0 || !(masker.links[masker.link_count - 1].row.flags & GM_ROW_PRESENT);
    gm_each_part(masker, [&](const gm_part &part, const gm_link &link, int32_t reach) {
        if (gm_part_needs_walks(&part, &link))
            unfinished = true;
        else if (part.kind == GM_PART_GUARDS)
            gm_tile_add_guards(masker, tile, part, link, reach, &warps_used);
        else if (part.kind == GM_PART_CLASSES)
            gm_tile_add_classes(masker, tile, part, link);
        else if (!gm_part_is_bitmap(&part))
            gm_tile_add_runs(masker, tile, part, gm_within_reach{reach});
    });
    return unfinished;
}

/* ---- Third pass. Each walk gives the truth, so threads that meet on a token agree. ---- */

/* What is known of some items before they are walked. */
struct gm_shortcuts {
    gm_layer layer;         /* if it has bits, only its tokens are in doubt */
    const uint8_t *fates;   /* for odd tokens, those of their boxes */
    const gm_cursor *names; /* for names, where they go on from; only repeats are in doubt */
};

GM_DEVICE void gm_tile_settle(const gm_masker &masker, const gm_tile &tile, const gm_shortcuts &known,
                              gm_item item) {
    const uint32_t token = gm_item_token(item);
    if (!gm_tile_holds(tile, token) || (known.layer.bits && !gm_layer_holds(known.layer, token)) ||
        (known.names && !gm_repeats_name(&masker.tokens, known.names, item)))
        return;
    const uint32_t fate = known.fates ? known.fates[gm_item_length(item)] : uint8_t{GM_BOX_MIXED};
    gm_tile_assign(tile, token,
                   fate == GM_BOX_MIXED ? gm_allows_token(&masker.whole_query, token)
                                        : fate == GM_BOX_ALLOWED);
}

/* Settles the items of `count` runs. The threads take turns, and `turn` is how many items come before this
   thread's next, so that short runs and short parts fill one round together. */
template <typename Runs>
GM_DEVICE void gm_tile_walk_runs(const gm_masker &masker, const gm_tile &tile, uint32_t count, Runs run_of,
                                 const gm_shortcuts &known, uint32_t &turn) {
    gm_item_run run = {nullptr, 0};
    for (uint32_t next = 0;; turn += blockDim.x) {
        for (; turn >= run.count && next < count; run = run_of(next++))
            turn -= run.count;
        if (turn >= run.count)
            break;
        gm_tile_settle(masker, tile, known, run.items[turn]);
    }
    turn -= run.count;
}

/* Walks the tokens that are in both bitmaps, or all of them where there are none. */
GM_DEVICE void gm_tile_walk_layer(const gm_masker &masker, const gm_tile &tile, const gm_layer &layer) {
    const uint32_t end = (tile.first_word + gm_tile_known_words(masker, tile)) * 32;
    for (uint32_t token = tile.first_word * 32 + threadIdx.x; token < end; token += blockDim.x)
        if (!layer.bits || gm_layer_holds(layer, token))
            gm_tile_assign(tile, token, gm_allows_token(&masker.whole_query, token));
}

/* A thread for each length and for each box of odd tokens, and then the bands of the allowed lengths. The
 * whole block calls it. */
GM_DEVICE void gm_tile_add_by_length(const gm_masker &masker, const gm_tile &tile, const gm_part &part,
                                     const gm_link &link, int32_t reach, uint8_t *fates) {
    __shared__ uint32_t lengths[GM_LENGTH_WORDS];
    __syncthreads(); /* the part before may have used them */
    for (uint32_t i = threadIdx.x; i < GM_LENGTH_WORDS; i += blockDim.x)
        lengths[i] = 0;
    __syncthreads();
#pragma unroll 1
    for (uint32_t i = threadIdx.x; i < GM_LONGEST_LISTED; i += blockDim.x) {
        gm_log log;
        gm_cursor cursor = link.cursor;
        cursor.log = &log;
        if (gm_take_example(&masker.query, &part, &link, static_cast<uint32_t>(reach), &cursor, 0, i + 1) &&
            gm_within_budget(&masker.query, &cursor))
            atomicOr(&lengths[i / 32], 1U << i % 32);
    }
    const bool in_bytes = gm_counts_bytes(&masker.query, &link);
    const uint32_t boxes = gm_odd_tokens(&masker.tokens, &part, in_bytes).count ? masker.tokens.box_count : 0;
    /* From the last thread down, since the first have the lengths. */
#pragma unroll 1
    for (uint32_t i = blockDim.x - 1 - threadIdx.x; i < boxes; i += blockDim.x)
        fates[i] = i == 0 ? GM_BOX_MIXED : gm_try_box(&masker.query, &masker.tokens.boxes[i]);
    __syncthreads();
    if (!gm_part_is_bitmap(&part)) {
        gm_tile_add_runs(masker, tile, part, [&](gm_item item) {
            return gm_length_allows(&masker.tokens, lengths, in_bytes, item, reach);
        });
        return;
    }
    const gm_layer layer = gm_part_layer(&masker.query, &part, reach);
    const uint32_t end = tile.first_word + gm_tile_known_words(masker, tile);
    gm_band band;
    for (uint32_t passed = 0; gm_next_band(&masker.tokens, lengths, in_bytes, layer, &passed, &band);) {
#pragma unroll 8
        for (uint32_t i = tile.first_word + threadIdx.x; i < end; i += blockDim.x)
            tile.words[i - tile.first_word] |= __ldg(layer.bits + i) & __ldg(layer.fitting + i) &
                                               __ldg(band.upto + i) & ~__ldg(band.below + i);
    }
}

GM_DEVICE void gm_tile_walk_rest(const gm_masker &masker, const gm_tile &tile) {
    __shared__ uint8_t fates[GM_MOST_BOXES];
    gm_each_part(masker, [&](const gm_part &part, const gm_link &link, int32_t reach) {
        if (gm_part_needs_walks(&part, &link) && gm_goes_by_length(&part, &link) && reach > 0)
            gm_tile_add_by_length(masker, tile, part, link, reach, fates);
    });
    __syncthreads(); /* walks overrule lengths, and what the second pass added */
    /* By fours, the turns go round the warps, since walks that part ways in one warp don't overlap. */
    uint32_t turn = threadIdx.x % 4 + threadIdx.x / GM_WARP_THREADS * 4 +
                    threadIdx.x % GM_WARP_THREADS / 4 * (GM_BLOCK_THREADS / 8);
#ifndef GM_FULL_BLOCKS
    turn = threadIdx.x;
#endif
    gm_each_part(masker, [&](const gm_part &part, const gm_link &link, int32_t reach) {
        if (!gm_part_needs_walks(&part, &link))
            return;
        const bool is_bitmap = gm_part_is_bitmap(&part);
        const bool by_length = gm_goes_by_length(&part, &link);
        const gm_layer layer =
            is_bitmap ? gm_part_layer(&masker.query, &part, reach) : gm_layer{nullptr, nullptr};
        const auto run_of = [&](uint32_t run) {
            return by_length ? gm_odd_tokens(&masker.tokens, &part, gm_counts_bytes(&masker.query, &link))
                             : gm_part_run(&masker.query, &part, run);
        };
        const bool has_names = part.kind == GM_PART_CHECKED && part.example != 0 && !masker.dear_names;
        const gm_shortcuts known = {layer, by_length && reach > 0 ? fates : nullptr,
                                    has_names ? &link.cursor : nullptr};
        if (is_bitmap && !by_length)
            gm_tile_walk_layer(masker, tile, layer);
        else
            gm_tile_walk_runs(masker, tile, by_length ? 1 : gm_part_run_count(&part), run_of, known, turn);
    });
    const auto long_tokens = [&](uint32_t) {
        return gm_item_run{masker.tokens.long_tokens, masker.tokens.long_count};
    };
    if (masker.links[masker.link_count - 1].row.flags & GM_ROW_PRESENT)
        gm_tile_walk_runs(masker, tile, 1, long_tokens, gm_shortcuts{}, turn);
    else
        gm_tile_walk_layer(masker, tile, gm_layer{nullptr, nullptr});
}

/* What reasoning adds to a mask or takes from it. It follows a barrier. */
GM_DEVICE void gm_tile_fit_marker(const gm_masker &masker, const gm_tile &tile) {
    const gm_sequence &sequence = masker.sequence;
    if (masker.rule == GM_RULE_GRAMMAR) {
        gm_tile_add_layer(masker, tile, gm_layer{masker.gap_tokens, masker.gap_tokens});
        return;
    }
    gm_overruns search = gm_overruns_start(threadIdx.x, blockDim.x);
    for (uint32_t token = 0;
         gm_next_overrun(&sequence.terms.marker, &masker.tokens, sequence.progress.matched, &search, &token);)
        if (gm_tile_holds(tile, token))
            gm_tile_assign(tile, token, false);
}

/* The whole block calls it once the plan is visible, and it ends with a barrier. */
GM_DEVICE void gm_masker_fill(const gm_masker &masker, const gm_tile &tile) {
    for (uint32_t i = threadIdx.x; i < tile.word_count; i += blockDim.x)
        tile.words[i] = gm_plain_word(masker.vocab_size, masker.rule, tile.first_word + i);
    if (masker.rule == GM_RULE_GRAMMAR) {
        gm_tile_add_bitmaps(masker, tile);
        __syncthreads(); /* bits are added to other threads' words */
        if (gm_tile_add_lists(masker, tile))
            gm_tile_walk_rest(masker, tile);
    }
    __syncthreads(); /* token edges overrule rows, and stop tokens the grammar */
    if (threadIdx.x == 0 && masker.rule == GM_RULE_GRAMMAR &&
        masker.query.table->automaton.token_edge_count != 0)
        gm_apply_token_edges(&masker.query, tile.words, tile.first_word, tile.word_count);
    if (masker.rule == GM_RULE_GRAMMAR
            ? masker.gap_tokens != nullptr
            : masker.rule == GM_RULE_ANY && gm_sequence_is_reasoning(&masker.sequence)) {
        __syncthreads();
        gm_tile_fit_marker(masker, tile);
        __syncthreads();
    }
    if (threadIdx.x == 0)
        gm_sequence_mark_words(&masker.sequence, tile.words, tile.first_word, tile.word_count);
    __syncthreads();
}

#endif
