/* Writing minus infinity over the forbidden columns of a block's tile. */
#ifndef GM_APPLY_CUH
#define GM_APPLY_CUH

#include "vectors.cuh"

/* `fill` in the elements of a vector whose bit is clear. */
template <uint32_t Bytes> GM_DEVICE uint4 gm_blend(uint4 value, uint32_t fill, uint32_t bits) {
    if (Bytes == 4)
        return {bits & 1U ? value.x : fill, bits & 2U ? value.y : fill, bits & 4U ? value.z : fill,
                bits & 8U ? value.w : fill};
    /* The products have four bits as the signs of their four bytes. */
    const uint32_t low = (bits & 15U) * 0x10204080U;
    const uint32_t high = (bits & 240U) * 0x01020408U;
    const uint4 keep = {gm_spread_signs<0>(low), gm_spread_signs<2>(low), gm_spread_signs<0>(high),
                        gm_spread_signs<2>(high)};
    return {(value.x & keep.x) | (fill & ~keep.x), (value.y & keep.y) | (fill & ~keep.y),
            (value.z & keep.z) | (fill & ~keep.z), (value.w & keep.w) | (fill & ~keep.w)};
}

/* A wholly allowed vector is not touched, and a wholly forbidden one is not read. */
template <uint32_t Bytes>
GM_DEVICE void gm_apply_columns(const gm_logits &logits, const gm_masked_row &row,
                                const gm_columns &columns) {
    constexpr uint32_t elements = 16 / Bytes, all = (1U << elements) - 1;
    constexpr uint32_t word_step = GM_BLOCK_THREADS * elements / 32;
    const gm_logit_type type = Bytes == 4 ? GM_FLOAT32 : logits.type == GM_FLOAT16 ? GM_FLOAT16 : GM_BFLOAT16;
    const uint32_t fill = gm_minus_infinity_bits(type) * (Bytes == 4 ? 1 : 0x10001U);
    const gm_split split = gm_split_columns<Bytes>(row.logits, columns);
    const uint32_t token = logits.first_token + split.first + threadIdx.x * elements;
    uint4 *vectors = reinterpret_cast<uint4 *>(row.logits + split.first * Bytes) + threadIdx.x;
    const uint32_t *words = row.words + token / 32;
    int32_t words_left = static_cast<int32_t>(row.word_count - token / 32);
#pragma unroll 1
    for (int32_t left = static_cast<int32_t>(split.vector_count - threadIdx.x); left > 0;
         left -= GM_UNROLL * GM_BLOCK_THREADS) {
        uint32_t bits[GM_UNROLL];
        uint4 values[GM_UNROLL];
#pragma unroll
        for (int32_t i = 0; i < GM_UNROLL; i++) {
            const int32_t word = i * static_cast<int32_t>(word_step);
            const uint32_t low = word < words_left ? __ldg(words + word) : 0;
            const uint32_t high = word + 1 < words_left ? __ldg(words + word + 1) : 0;
            bits[i] = i * GM_BLOCK_THREADS < left ? __funnelshift_r(low, high, token) & all : all;
        }
#pragma unroll
        for (uint32_t i = 0; i < GM_UNROLL; i++)
            values[i] = bits[i] - 1 < all - 1 ? __ldcg(vectors + i * GM_BLOCK_THREADS) : uint4{0, 0, 0, 0};
#pragma unroll
        for (uint32_t i = 0; i < GM_UNROLL; i++)
            if (bits[i] != all)
                __stcg(vectors + i * GM_BLOCK_THREADS, gm_blend<Bytes>(values[i], fill, bits[i]));
        vectors += GM_UNROLL * GM_BLOCK_THREADS;
        words += GM_UNROLL * word_step;
        words_left -= GM_UNROLL * word_step;
    }
    if (split.single < columns.end && !gm_row_allows(&row, logits.first_token + split.single))
        gm_store_logit(row.logits, type, split.single, fill);
}

/* The block that has just masked the column to restore sees to it, so no other writes over it. Masking leaves
   the stop tokens' logits as they are, so it doesn't matter how far the other blocks are. */
GM_DEVICE void gm_keep_a_logit(const gm_call &call, const gm_masked_row &row, const gm_columns &tile,
                               const gm_ready *ready) {
    const uint32_t first = row.head.first - call.logits.first_token;
    const uint32_t column = gm_column_to_restore(&call.logits, &row, first);
    if (column < tile.begin || column >= tile.end)
        return;
    const bool has_stop =
        threadIdx.x < row.head.stop_count &&
        gm_has_logit(&call.logits, &row, ready->stops[threadIdx.x] - call.logits.first_token);
    if (!__syncthreads_or(has_stop) && threadIdx.x == 0)
        gm_restore_column(&call, &row, blockIdx.y, first);
}

/* ---- The rest is for other libraries' bitmasks and for draft heads ---- */

/* Whether the row allows any token below the width. The first words nearly always show one. */
GM_DEVICE bool gm_allows_any(const gm_masked_row &row, uint32_t width) {
    for (uint32_t first = 0; first < width; first += 32 * GM_BLOCK_THREADS) {
        const uint32_t token = first + 32 * threadIdx.x;
        const uint32_t bits = token < width ? gm_mask_word(row, token / 32) : 0;
        if (__syncthreads_or(bits != 0 &&
                             token + static_cast<uint32_t>(__ffs(static_cast<int>(bits))) <= width))
            return true;
    }
    return false;
}

/* The first block also searches the whole map, as far as a column that keeps a logit. It masks the row's
   first column itself, and no block writes to an allowed one. */
GM_DEVICE void gm_apply_mapped(const gm_call &call, const gm_masked_row &row, const gm_columns &tile) {
    __shared__ uint32_t first;
    const gm_logits &logits = call.logits;
#pragma unroll 4
    for (uint32_t column = tile.begin + threadIdx.x; column < tile.end; column += GM_BLOCK_THREADS)
        if (!gm_row_allows(&row, static_cast<uint32_t>(__ldg(logits.token_map + column))))
            gm_store_logit(row.logits, logits.type, column, gm_minus_infinity_bits(logits.type));
    if (blockIdx.z != 0)
        return;
    if (threadIdx.x == 0)
        first = GM_NO_TOKEN;
    __syncthreads();
    for (uint32_t begin = 0; begin < logits.width; begin += GM_BLOCK_THREADS) {
        const uint32_t column = begin + threadIdx.x;
        const bool allowed =
            column < logits.width && gm_row_allows(&row, static_cast<uint32_t>(logits.token_map[column]));
        if (allowed)
            atomicMin(&first, column);
        if (__syncthreads_or(allowed && (row.head.stop_count == 0 || gm_has_logit(&logits, &row, column))))
            return;
    }
    if (threadIdx.x == 0 && gm_column_to_restore(&logits, &row, first) != GM_NO_TOKEN)
        gm_restore_column(&call, &row, blockIdx.y, first);
}

#endif
