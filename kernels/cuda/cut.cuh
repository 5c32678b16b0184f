/* A block runs a cut of filter.h over a whole row. */
#ifndef GM_CUT_CUH
#define GM_CUT_CUH

#include "vectors.cuh"

/* Fewer vectors in flight than elsewhere, so that the kernel's usual path decides its registers. */
enum { GM_TALLY_UNROLL = 2 };

/* In halves, since a 64-bit atomic in shared memory is a retry loop. */
GM_DEVICE void gm_tally_value(gm_tally &tally, const gm_cut &cut, float value) {
    if (!gm_cut_holds(&cut, value))
        return;
    uint32_t *halves = reinterpret_cast<uint32_t *>(&tally.buckets[gm_cut_bucket(&cut, value)]);
    const uint64_t weight = gm_cut_weight(&cut, value);
    const uint32_t low = static_cast<uint32_t>(weight);
    const uint32_t high = static_cast<uint32_t>(weight >> 32) + (atomicAdd(halves, low) > ~low);
    if (high != 0)
        atomicAdd(halves + 1, high);
}

template <gm_logit_type Type>
GM_DEVICE void gm_tally_row(gm_tally &tally, const gm_cut &cut, const gm_masked_row &row, uint32_t width) {
    using vector = gm_vector<Type>;
    const gm_split split = gm_split_columns<vector::bytes>(row.logits, gm_columns{0, width});
    const uint4 *vectors = reinterpret_cast<const uint4 *>(row.logits + split.first * vector::bytes);
    for (uint32_t first = threadIdx.x; first < split.vector_count;
         first += GM_TALLY_UNROLL * GM_BLOCK_THREADS) {
        uint32_t bits = 0; /* a byte for each vector */
        uint4 values[GM_TALLY_UNROLL];
#pragma unroll
        for (uint32_t i = 0; i < GM_TALLY_UNROLL; i++) {
            const uint32_t index = first + i * GM_BLOCK_THREADS;
            const uint32_t allowed = gm_mask_bits(row, split.first + index * vector::elements);
            const uint32_t own = index < split.vector_count ? allowed & vector::all : 0;
            values[i] = own != 0 ? __ldg(vectors + index) : uint4{0, 0, 0, 0};
            bits |= own << 8 * i;
        }
#pragma unroll 1
        for (; bits != 0; bits >>= 8) {
            if (gm_raise_peak<Type>(-INFINITY, values[0], bits) >= cut.low) {
#pragma unroll
                for (uint32_t i = 0; i < vector::elements; i++)
                    gm_tally_value(tally, cut, bits >> i & 1U ? gm_element<Type>(values[0], i) : NAN);
            }
#pragma unroll
            for (uint32_t i = 1; i < GM_TALLY_UNROLL; i++)
                values[i - 1] = values[i];
        }
    }
    if (split.single < width && gm_row_allows(&row, split.single))
        gm_tally_value(tally, cut, gm_logit_at(row.logits, Type, split.single));
}

/* The whole block calls it, once `cut` is started and visible. It ends with a barrier. */
GM_DEVICE void gm_run_cut(gm_cut &cut, const gm_masked_row &row, const gm_logits &logits) {
    __shared__ gm_tally tally;
    while (cut.stage != GM_CUT_DONE) {
        for (uint32_t i = threadIdx.x; i < GM_CUT_BUCKETS; i += GM_BLOCK_THREADS)
            tally.buckets[i] = 0;
        __syncthreads();
        const gm_cut range = cut; /* in registers */
        if (logits.type == GM_FLOAT32)
            gm_tally_row<GM_FLOAT32>(tally, range, row, logits.width);
        else if (logits.type == GM_FLOAT16)
            gm_tally_row<GM_FLOAT16>(tally, range, row, logits.width);
        else
            gm_tally_row<GM_BFLOAT16>(tally, range, row, logits.width);
        __syncthreads();
        if (threadIdx.x < GM_CUT_GROUP) {
            uint64_t sum = 0;
            GM_SELDOM_RUN
            for (uint32_t i = 0; i < GM_CUT_GROUP; i++) /* each thread starts in another bank */
                sum += tally.buckets[threadIdx.x * GM_CUT_GROUP + (threadIdx.x + i) % GM_CUT_GROUP];
            tally.groups[threadIdx.x] = sum;
        }
        __syncthreads();
        if (threadIdx.x == 0)
            gm_cut_narrow(&cut, &tally);
        __syncthreads();
    }
}

#endif
