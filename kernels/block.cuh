/* What a thread block does with one sequence: bring it into shared memory, and build tiles of its mask. */
#ifndef GM_BLOCK_CUH
#define GM_BLOCK_CUH

#include "hardware.cuh"
#include "slot.h"
#include "tile.h"

/* Both are aligned to 16 bytes, and so is the size. */
GM_DEVICE void gm_block_copy(void *to, const void *from, uint32_t bytes, uint32_t thread_count) {
#pragma unroll 2
    for (uint32_t i = threadIdx.x; i < bytes / sizeof(uint4); i += thread_count)
        static_cast<uint4 *>(to)[i] = static_cast<const uint4 *>(from)[i];
}

/* Builds words of a live sequence's mask. The whole block calls it, and it ends with a barrier. */
GM_DEVICE void gm_block_build(const gm_vocab_view &vocab, const gm_sequence &sequence, const gm_tile &tile) {
    const gm_rule rule = gm_sequence_rule(&sequence);
    if (rule == GM_RULE_GRAMMAR) {
        const gm_query query = gm_sequence_query(&vocab, &sequence);
        gm_tile_begin(&query, &tile);
        __syncthreads(); /* bits are added to other threads' words */
        if (gm_tile_add(&query, &tile)) {
            __syncthreads(); /* walks overrule what was added */
            gm_tile_finish(&query, &tile);
        }
    } else {
        for (uint32_t i = tile.thread; i < tile.word_count; i += tile.thread_count)
            tile.words[i] = gm_plain_word(&vocab, rule, tile.first_word + i);
    }
    __syncthreads(); /* stop tokens overrule the grammar */
    if (tile.thread == 0)
        gm_sequence_mark_words(&sequence, tile.words, tile.first_word, tile.word_count);
    __syncthreads();
}

#endif
