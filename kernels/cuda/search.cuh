/* Finding the best allowed token of some columns: the greatest logit, or the greatest score of noise.h.
 *
 * Each thread takes a group of 32 tokens, which has one word of the mask and one bound on its noise. Few
 * groups can beat the block's best so far. The warp scores each of those together, a token for each thread.
 */
#ifndef GM_SEARCH_CUH
#define GM_SEARCH_CUH

#include "vectors.cuh"

/* A float as an unsigned number of the same order, and back. */
GM_DEVICE uint32_t gm_order(float value) {
    const uint32_t bits = gm_float_bits(value);
    return bits >> 31 ? ~bits : bits | 0x80000000U;
}

GM_DEVICE float gm_unorder(uint32_t order) {
    return gm_bits_float(order >> 31 ? order & 0x7FFFFFFFU : ~order);
}

/* A greater pick has a greater score, or the same score and an earlier token. 0 is no pick, of token -1. */
typedef unsigned long long gm_pick;

GM_DEVICE gm_pick gm_pick_of(float score, uint32_t token) {
    return static_cast<gm_pick>(gm_order(score)) << 32 | ~token;
}

GM_DEVICE float gm_pick_score(gm_pick pick) {
    return gm_unorder(static_cast<uint32_t>(pick >> 32));
}

GM_DEVICE int32_t gm_pick_token(gm_pick pick) {
    return static_cast<int32_t>(~static_cast<uint32_t>(pick));
}

struct gm_search {
    gm_masked_row row;
    gm_logit_type type;
    uint32_t width;
    gm_noise noise; /* greedy where its inverse temperature is 0 */
    float least;    /* lower logits are left out; above minus infinity */
};

/* At least the greatest allowed logit of a group. In an unaligned row the group lies in one vector more. */
template <gm_logit_type Type>
GM_DEVICE float gm_group_peak(const gm_search &search, uint32_t group, uint32_t word) {
    using vector = gm_vector<Type>;
    constexpr uint32_t count = 32 / vector::elements;
    const uint32_t skew =
        static_cast<uint32_t>(reinterpret_cast<uintptr_t>(search.row.logits)) % 16 / vector::bytes;
    const uint32_t first = 32 * group - skew;
    if (first > search.width || first + 32 + (skew != 0 ? vector::elements : 0) > search.width)
        return INFINITY; /* its vectors would leave the row */
    const uint4 *vectors = reinterpret_cast<const uint4 *>(search.row.logits + first * vector::bytes);
    const uint32_t bits = word << skew;
    uint4 values[count];
#pragma unroll
    for (uint32_t i = 0; i < count; i++)
        values[i] = __ldg(vectors + i);
    float peak = -INFINITY;
    if (skew != 0)
        peak = gm_raise_peak<Type>(peak, __ldg(vectors + count), word >> (32 - skew));
#pragma unroll
    for (uint32_t i = 0; i < count; i++)
        peak = gm_raise_peak<Type>(peak, values[i], bits >> i * vector::elements);
    return peak;
}

/* No token of the group scores more. NaN where none is in the search, since that fails every comparison. */
GM_DEVICE float gm_group_bound(const gm_search &search, uint32_t group, uint32_t word) {
    if (word == 0)
        return NAN;
    const float peak = search.type == GM_FLOAT32   ? gm_group_peak<GM_FLOAT32>(search, group, word)
                       : search.type == GM_FLOAT16 ? gm_group_peak<GM_FLOAT16>(search, group, word)
                                                   : gm_group_peak<GM_BFLOAT16>(search, group, word);
    if (peak < search.least)
        return NAN;
    return search.noise.inverse_temperature == 0 ? peak : gm_score_bound(&search.noise, group, peak);
}

/* So that the memory works on a thread's next group while it looks at this one. */
GM_DEVICE void gm_prefetch_group(const gm_search &search, uint32_t group) {
    const uint32_t bytes = search.type == GM_FLOAT32 ? 128 : 64;
    const char *logits = search.row.logits + group * bytes;
    if (32 * group + 32 <= search.width) {
        gm_prefetch(logits);
        gm_prefetch(logits + bytes / 2);
    }
}

/* The whole block calls it, and every thread gets the result. `columns` begins at a multiple of 32. */
GM_DEVICE gm_pick gm_search_columns(const gm_search &search, const gm_columns &columns) {
    __shared__ gm_pick best;
    __shared__ uint32_t
        bar; /* the order of the best score so far. It only spares work, so races are harmless. */
    const auto read_bar = [] { return gm_unorder(*static_cast<volatile uint32_t *>(&bar)); };
    __syncthreads(); /* the last search's result may still be in use */
    if (threadIdx.x == 0) {
        best = 0;
        bar = gm_order(-FLT_MAX);
    }
    __syncthreads();
    const uint32_t lane = threadIdx.x % GM_WARP_THREADS;
    const uint32_t end = (columns.end + 31) / 32;
    const auto word_of = [&](uint32_t group) { return group < end ? gm_mask_word(search.row, group) : 0; };
    gm_pick own = 0;
    uint32_t first = columns.begin / 32 + threadIdx.x - lane;
    uint32_t next = word_of(first + lane);
    for (uint32_t later = word_of(first + lane + GM_BLOCK_THREADS); first < end; first += GM_BLOCK_THREADS) {
        const uint32_t word = next;
        next = later;
        later = word_of(first + lane + 2 * GM_BLOCK_THREADS);
        if (next != 0)
            gm_prefetch_group(search, first + lane + GM_BLOCK_THREADS);
        float bound = gm_group_bound(search, first + lane, word);
        while (const uint32_t hopefuls = __ballot_sync(~0U, bound >= read_bar())) {
            const uint32_t chosen = static_cast<uint32_t>(__ffs(static_cast<int>(hopefuls))) - 1;
            const uint32_t token = 32 * (first + chosen) + lane;
            const bool allowed = __shfl_sync(~0U, word, static_cast<int>(chosen)) >> lane & 1U;
            bound = lane == chosen ? NAN : bound;
            const float logit =
                allowed && token < columns.end ? gm_logit_at(search.row.logits, search.type, token) : NAN;
            const bool is_greedy = search.noise.inverse_temperature == 0;
            if (!(logit >= search.least) ||
                (!is_greedy && gm_token_bound(&search.noise, token, logit) < read_bar()))
                continue;
            /* Adding 0 makes the two zeros one. */
            const float score = (is_greedy ? logit : gm_score(&search.noise, token, logit)) + 0.0F;
            if (score >= read_bar()) {
                atomicMax(&bar, gm_order(score));
                own = max(own, gm_pick_of(score, token));
            }
        }
    }
    /* A 64-bit atomic in shared memory is a retry loop, so only the threads that can still win try. */
    if (own >> 32 >= *static_cast<volatile uint32_t *>(&bar))
        atomicMax(&best, own);
    __syncthreads();
    return best;
}

#endif
