/* Writing minus infinity over the forbidden columns of a row, from a tile of its mask in shared memory. */
#ifndef GM_STORE_CUH
#define GM_STORE_CUH

#include "../sequence/call.h"
#include "hardware.cuh"
#include "launch.h"

/* How many 16-byte vectors a thread has in flight. */
enum { GM_UNROLL = 4 };

/* The mask of tokens [begin, end). Its words start at begin / 32, and one more may be read. */
struct gm_window {
    uint32_t *words;
    uint32_t begin, end;
};

/* 32 bits of the mask, from `token` on. Those past the tile's end mean nothing. */
GM_DEVICE uint32_t gm_window_bits(const gm_window &tile, uint32_t token) {
    const uint32_t *word = tile.words + (token / 32 - tile.begin / 32);
    return __funnelshift_r(word[0], word[1], token);
}

GM_DEVICE void gm_forbid(char *row, gm_logit_type type, uint32_t column) {
    if (type == GM_FLOAT32)
        reinterpret_cast<uint32_t *>(row)[column] = gm_minus_infinity_bits(type);
    else
        reinterpret_cast<uint16_t *>(row)[column] = static_cast<uint16_t>(gm_minus_infinity_bits(type));
}

/* Word `index` of a vector, with `fill` in the elements whose bit is clear. */
template <uint32_t Bytes>
GM_DEVICE uint32_t gm_blend(uint32_t word, uint32_t fill, uint32_t bits, int index) {
    if (Bytes == 4)
        return bits >> index & 1U ? word : fill;
    const uint32_t pair = bits >> 2 * index;
    const uint32_t keep = ((pair & 1U) | (pair & 2U) << 15) * 0xFFFFU;
    return (word & keep) | (fill & ~keep);
}

/* A wholly allowed vector is not touched, and a wholly forbidden one is not read. */
template <uint32_t Bytes>
GM_DEVICE void gm_store_vectors(uint4 *vectors, uint32_t count, const gm_window &tile, uint32_t first_token,
                                uint32_t fill) {
    constexpr uint32_t elements = 16 / Bytes;
    constexpr uint32_t all = (1U << elements) - 1;
    for (uint32_t first = threadIdx.x; first < count; first += GM_UNROLL * GM_BLOCK_THREADS) {
        uint32_t bits[GM_UNROLL];
        uint4 values[GM_UNROLL];
#pragma unroll
        for (uint32_t i = 0; i < GM_UNROLL; i++) {
            const uint32_t vector = first + i * GM_BLOCK_THREADS;
            bits[i] = vector < count ? gm_window_bits(tile, first_token + vector * elements) & all : all;
            values[i] = uint4{fill, fill, fill, fill};
            if (bits[i] != 0 && bits[i] != all)
                values[i] = __ldcg(vectors + vector);
        }
#pragma unroll
        for (uint32_t i = 0; i < GM_UNROLL; i++) {
            const uint4 blended = {gm_blend<Bytes>(values[i].x, fill, bits[i], 0),
                                   gm_blend<Bytes>(values[i].y, fill, bits[i], 1),
                                   gm_blend<Bytes>(values[i].z, fill, bits[i], 2),
                                   gm_blend<Bytes>(values[i].w, fill, bits[i], 3)};
            if (bits[i] != all)
                __stcg(vectors + first + i * GM_BLOCK_THREADS, blended);
        }
    }
}

/* A tile's logits as aligned vectors, after `head` elements. The elements outside those go singly, one for a
   thread, since the rest of their 16 bytes belongs to another block or another row. */
struct gm_split {
    uint32_t head, vector_count;
    uint32_t single; /* this thread's, if it is inside the tile */
};

/* `columns` points to the logit of the tile's first token. */
GM_DEVICE gm_split gm_split_tile(const char *columns, gm_logit_type type, const gm_window &tile) {
    const uint32_t shift = type == GM_FLOAT32 ? 2 : 1;
    const uint32_t gap = -static_cast<uint32_t>(reinterpret_cast<uintptr_t>(columns)) & 15U;
    const uint32_t head = min(tile.end - tile.begin, gap >> shift);
    const uint32_t vector_count = (tile.end - tile.begin - head) >> (4 - shift);
    return {head, vector_count,
            threadIdx.x < head ? threadIdx.x : threadIdx.x + (vector_count << (4 - shift))};
}

GM_DEVICE void gm_store_tile(char *columns, gm_logit_type type, const gm_window &tile) {
    const gm_split split = gm_split_tile(columns, type, tile);
    uint4 *vectors = reinterpret_cast<uint4 *>(columns + split.head * gm_logit_bytes(type));
    const uint32_t fill = gm_minus_infinity_bits(type);
    if (type == GM_FLOAT32)
        gm_store_vectors<4>(vectors, split.vector_count, tile, tile.begin + split.head, fill);
    else
        gm_store_vectors<2>(vectors, split.vector_count, tile, tile.begin + split.head, fill << 16 | fill);
    if (split.single < tile.end - tile.begin && !(gm_window_bits(tile, tile.begin + split.single) & 1U))
        gm_forbid(columns, type, split.single);
}

#endif
