/* Finding the best allowed token of a tile: the greatest logit, or the greatest score of noise.h. */
#ifndef GM_PICK_CUH
#define GM_PICK_CUH

#include "../sequence/noise.h"
#include "mask.cuh"

/* A float as an unsigned number of the same order, and back. */
GM_DEVICE uint32_t gm_order(float value) {
    const uint32_t bits = gm_float_bits(value);
    return bits >> 31 ? ~bits : bits | 0x80000000U;
}

GM_DEVICE float gm_unorder(uint32_t order) {
    return gm_bits_float(order >> 31 ? order & 0x7FFFFFFFU : ~order);
}

/* A greater pick has a greater score, or the same score and an earlier token. */
GM_DEVICE unsigned long long gm_pick(float score, uint32_t token) {
    return static_cast<unsigned long long>(gm_order(score)) << 32 | ~token;
}

/* One thread's search. `bar` is the order of the best score in the whole block so far: it only spares work,
   so whatever value a thread happens to read gives the same result. */
struct gm_search {
    const char *row;
    gm_logit_type type;
    gm_noise noise; /* greedy where its inverse temperature is 0 */
    uint32_t *bar;
    unsigned long long best;
};

GM_DEVICE float gm_search_bar(const gm_search &search) {
    return gm_unorder(*static_cast<volatile uint32_t *>(search.bar));
}

GM_DEVICE float gm_widen(gm_logit_type type, uint32_t bits) {
    return type == GM_FLOAT16 ? gm_half_to_float(static_cast<uint16_t>(bits)) : gm_bits_float(bits << 16);
}

GM_DEVICE float gm_search_bound(const gm_search &search, uint32_t token, float logit) {
    return search.noise.inverse_temperature == 0 ? logit : gm_score_bound(&search.noise, token / 32, logit);
}

/* Scores, one by one, the tokens first + i for each set bit i. NaN fails every comparison here. */
GM_DEVICE void gm_consider(gm_search &search, uint32_t first, uint32_t bits) {
    for (; bits != 0; bits &= bits - 1) {
        const uint32_t token = first + static_cast<uint32_t>(__ffs(static_cast<int>(bits))) - 1;
        const float logit =
            search.type == GM_FLOAT32
                ? __ldg(reinterpret_cast<const float *>(search.row) + token)
                : gm_widen(search.type, __ldg(reinterpret_cast<const uint16_t *>(search.row) + token));
        if (!(gm_search_bound(search, token, logit) >= gm_search_bar(search)))
            continue;
        /* Adding 0 makes the two zeros one. */
        const float score =
            (search.noise.inverse_temperature == 0 ? logit : gm_score(&search.noise, token, logit)) + 0.0F;
        if (score >= gm_search_bar(search) && score > -INFINITY) {
            atomicMax(search.bar, gm_order(score));
            search.best = max(search.best, gm_pick(score, token));
        }
    }
}

template <gm_logit_type Type> GM_DEVICE float gm_word_peak(uint32_t word) {
    return Type == GM_FLOAT32 ? gm_bits_float(word) : fmaxf(gm_widen(Type, word), gm_widen(Type, word >> 16));
}

/* A vector is read only if it holds an allowed token, and scored only if its greatest logit could win. An
   unaligned row's vectors may straddle two groups of noise, and then both bounds count. */
template <gm_logit_type Type>
GM_DEVICE void gm_search_vectors(gm_search &search, const gm_window &tile, uint32_t first_token,
                                 uint32_t count) {
    constexpr uint32_t elements = Type == GM_FLOAT32 ? 4 : 8;
    constexpr uint32_t all = (1U << elements) - 1;
    const uint4 *vectors = reinterpret_cast<const uint4 *>(search.row + first_token * (16 / elements));
    for (uint32_t first = threadIdx.x; first < count; first += GM_UNROLL * GM_BLOCK_THREADS) {
        uint32_t candidates = 0; /* a byte for each vector */
        uint4 values[GM_UNROLL];
#pragma unroll
        for (uint32_t i = 0; i < GM_UNROLL; i++) {
            const uint32_t vector = first + i * GM_BLOCK_THREADS;
            const uint32_t bits =
                vector < count ? gm_window_bits(tile, first_token + vector * elements) & all : 0;
            values[i] = bits != 0 ? __ldg(vectors + vector) : uint4{0, 0, 0, 0};
            candidates |= bits << 8 * i;
        }
        float bounds[GM_UNROLL];
#pragma unroll
        for (uint32_t i = 0; i < GM_UNROLL; i++) {
            const uint32_t token = first_token + (first + i * GM_BLOCK_THREADS) * elements;
            const float peak = fmaxf(fmaxf(gm_word_peak<Type>(values[i].x), gm_word_peak<Type>(values[i].y)),
                                     fmaxf(gm_word_peak<Type>(values[i].z), gm_word_peak<Type>(values[i].w)));
            bounds[i] = gm_search_bound(search, token, peak);
            if (first_token % elements != 0)
                bounds[i] = fmaxf(bounds[i], gm_search_bound(search, token + elements - 1, peak));
        }
        /* The bar rises as candidates are scored, so it is read again for each vector. */
        for (uint32_t vector = first; candidates != 0; candidates >>= 8, vector += GM_BLOCK_THREADS) {
            if (bounds[0] >= gm_search_bar(search))
                gm_consider(search, first_token + vector * elements, candidates & all);
#pragma unroll
            for (uint32_t i = 1; i < GM_UNROLL; i++)
                bounds[i - 1] = bounds[i];
        }
    }
}

/* Leaves this thread's best in search.best. Where no score is above minus infinity, the least allowed token
   stands in. */
GM_DEVICE void gm_search_tile(gm_search &search, const gm_window &tile) {
    const uint32_t shift = search.type == GM_FLOAT32 ? 2 : 1;
    const gm_split split = gm_split_tile(search.row + (tile.begin << shift), search.type, tile);
    if (search.type == GM_FLOAT32)
        gm_search_vectors<GM_FLOAT32>(search, tile, tile.begin + split.head, split.vector_count);
    else if (search.type == GM_FLOAT16)
        gm_search_vectors<GM_FLOAT16>(search, tile, tile.begin + split.head, split.vector_count);
    else
        gm_search_vectors<GM_BFLOAT16>(search, tile, tile.begin + split.head, split.vector_count);
    if (split.single < tile.end - tile.begin)
        gm_consider(search, tile.begin + split.single, gm_window_bits(tile, tile.begin + split.single) & 1U);
    const uint32_t fallback = gm_first_allowed(tile);
    if (fallback != UINT32_MAX)
        search.best = max(search.best, gm_pick(-INFINITY, fallback));
}

#endif
