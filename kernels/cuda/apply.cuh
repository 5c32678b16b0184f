/* Writing minus infinity over the forbidden columns of a block's tile. */
#ifndef GM_APPLY_CUH
#define GM_APPLY_CUH

#include "vectors.cuh"

/* `fill` in the elements of a vector whose bit is clear. */
template <uint32_t Bytes> GM_DEVICE uint4 gm_blend(uint4 value, uint32_t fill, uint32_t bits) {
    if (Bytes == 4)
        return {bits & 1U ? value.x : fill, bits & 2U ? value.y : fill, bits & 4U ? value.z : fill,
                bits & 8U ? value.w : fill};
    /* The signs of each product's bytes are four of the bits, in falling order. */
    const uint32_t low = bits * 0x80402010U;
    const uint32_t high = bits * 0x08040201U;
    const uint4 keep = {gm_spread_signs<3>(low), gm_spread_signs<1>(low), gm_spread_signs<3>(high),
                        gm_spread_signs<1>(high)};
    return {(value.x & keep.x) | (fill & ~keep.x), (value.y & keep.y) | (fill & ~keep.y),
            (value.z & keep.z) | (fill & ~keep.z), (value.w & keep.w) | (fill & ~keep.w)};
}

/* Masks `count` vectors, by the bits that bits_of(first, offset) gives vector first + offset. A wholly
   allowed vector is not touched, and a wholly forbidden one is not read. */
template <uint32_t Bytes, typename Bits>
GM_DEVICE void gm_apply_vectors(char *logits, gm_logit_type type, uint32_t count, Bits bits_of) {
    constexpr uint32_t all = (1U << 16 / Bytes) - 1;
    const uint32_t fill = gm_minus_infinity_bits(type) * (Bytes == 4 ? 1 : 0x10001U);
#pragma unroll 1
    for (uint32_t first = threadIdx.x; first < count; first += GM_UNROLL * GM_BLOCK_THREADS) {
        uint4 *vectors = reinterpret_cast<uint4 *>(logits) + first;
        uint32_t bits[GM_UNROLL];
        uint4 values[GM_UNROLL];
#pragma unroll
        for (uint32_t i = 0; i < GM_UNROLL; i++) {
            const uint32_t found = bits_of(first, i * GM_BLOCK_THREADS);
            bits[i] = i == 0 || i * GM_BLOCK_THREADS < count - first ? found : all;
        }
#pragma unroll
        for (uint32_t i = 0; i < GM_UNROLL; i++)
            values[i] = bits[i] - 1 < all - 1 ? __ldcg(vectors + i * GM_BLOCK_THREADS) : uint4{0, 0, 0, 0};
#pragma unroll
        for (uint32_t i = 0; i < GM_UNROLL; i++)
            if (bits[i] != all)
                __stcg(vectors + i * GM_BLOCK_THREADS, gm_blend<Bytes>(values[i], fill, bits[i]));
    }
}

/* For whole vectors that each have a byte of the mask, or half of one. A test before each load would cost
   more than reading on into the slack after a ready mask. */
template <gm_logit_type Type>
GM_DEVICE void gm_apply_aligned(const gm_logits &logits, const gm_masked_row &row,
                                const gm_columns &columns) {
    using vector = gm_vector<Type>;
    constexpr uint32_t share = 8 / vector::elements;
    static_assert(GM_UNROLL * GM_BLOCK_THREADS <= GM_POOL_SLACK_BYTES, "a round may read this far ahead");
    const uint8_t *bytes =
        reinterpret_cast<const uint8_t *>(row.words) + (logits.first_token + columns.begin) / 8;
    const uint32_t shift = threadIdx.x % share * vector::elements;
    const uint32_t valid = row.word_count != 0 ? vector::all : 0;
    gm_apply_vectors<vector::bytes>(row.logits + columns.begin * vector::bytes, Type,
                                    (columns.end - columns.begin) / vector::elements,
                                    [&](uint32_t first, uint32_t offset) {
                                        return __ldg(bytes + first / share + offset / share) >> shift & valid;
                                    });
}

/* The block that has just masked the column to restore sees to it, so no other writes over it. Masking leaves
   the stop tokens' logits as they are, so it doesn't matter how far the other blocks are. */
GM_DEVICE void gm_finish_tile(const gm_call &call, const gm_logits &logits, const gm_masked_row &row,
                              const gm_columns &tile, const gm_ready *ready) {
    const uint32_t first = row.head.first - logits.first_token;
    gm_judge_row(&call, &logits, &row, blockIdx.y, first);
    const uint32_t column = gm_column_to_restore(&logits, &row, first);
    if (column < tile.begin || column >= tile.end)
        return;
    const uint32_t stop = ready->stops[threadIdx.x % GM_MAX_STOP_TOKENS] - logits.first_token;
    if (!__syncthreads_or(column == first && gm_has_logit(&logits, &row, stop)))
        gm_store_logit(row.logits, logits.type, column, 0);
}

/* ---- The rest is for unaligned rows, other libraries' bitmasks and draft heads ---- */

template <uint32_t Bytes>
GM_DEVICE void gm_apply_unaligned(const gm_logits &logits, const gm_masked_row &row,
                                  const gm_columns &columns) {
    const gm_split split = gm_split_columns<Bytes>(row.logits, columns);
    gm_apply_vectors<Bytes>(row.logits + split.first * Bytes, logits.type, split.vector_count,
                            [&](uint32_t first, uint32_t offset) {
                                return gm_mask_bits(row, logits.first_token + split.first +
                                                             (first + offset) * (16 / Bytes)) &
                                       ((1U << 16 / Bytes) - 1);
                            });
    if (split.single < columns.end && !gm_row_allows(&row, logits.first_token + split.single))
        gm_store_logit(row.logits, logits.type, split.single, gm_minus_infinity_bits(logits.type));
}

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
        if (__syncthreads_or(allowed &&
                             (!gm_only_stops(row.head.kind) || gm_has_logit(&logits, &row, column))))
            return;
    }
    const uint32_t column = gm_column_to_restore(&logits, &row, first);
    if (threadIdx.x == 0 && column != GM_NO_TOKEN)
        gm_store_logit(row.logits, logits.type, column, 0);
    gm_judge_row(&call, &logits, &row, blockIdx.y, first);
}

#endif
