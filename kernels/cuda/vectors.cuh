/* Reading a row of logits as aligned vectors of 16 bytes, each with its bits of the mask. */
#ifndef GM_VECTORS_CUH
#define GM_VECTORS_CUH

#include "../sequence/logit_row.h"
#include "hardware.cuh"
#include "launch.h"

/* How many vectors a thread has in flight. */
enum { GM_UNROLL = 4 };

/* Columns of a row. */
struct gm_columns {
    uint32_t begin, end;
};

GM_DEVICE gm_columns gm_own_tile(const gm_call &call) {
    const uint32_t begin = blockIdx.z * call.tile_tokens;
    return {begin, min(call.logits.width, begin + call.tile_tokens)};
}

GM_DEVICE uint32_t gm_mask_word(const gm_masked_row &row, uint32_t word) {
    return word < row.word_count ? __ldg(row.words + word) : 0;
}

/* 32 bits of the mask, from `token` on. */
GM_DEVICE uint32_t gm_mask_bits(const gm_masked_row &row, uint32_t token) {
    return __funnelshift_r(gm_mask_word(row, token / 32), gm_mask_word(row, token / 32 + 1), token);
}

/* Whole vectors start at column `first`. The elements around them go singly, one for a thread, since the rest
   of their 16 bytes belongs to another block or another row. */
struct gm_split {
    uint32_t first, vector_count;
    uint32_t single; /* this thread's column, if it is before the end */
};

template <uint32_t Bytes> GM_DEVICE gm_split gm_split_columns(const char *logits, const gm_columns &columns) {
    constexpr uint32_t elements = 16 / Bytes;
    const uint32_t address = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(logits));
    const uint32_t head = min(columns.end - columns.begin, (0U - address / Bytes - columns.begin) % elements);
    const uint32_t vector_count = (columns.end - columns.begin - head) / elements;
    return {columns.begin + head, vector_count,
            columns.begin + threadIdx.x + (threadIdx.x < head ? 0 : vector_count * elements)};
}

GM_DEVICE float gm_widen(gm_logit_type type, uint32_t bits) {
    if (type == GM_FLOAT16)
        return gm_half_to_float(static_cast<uint16_t>(bits));
    return gm_bits_float(type == GM_FLOAT32 ? bits : bits << 16);
}

GM_DEVICE float gm_logit_at(const char *logits, gm_logit_type type, uint32_t column) {
    return gm_widen(type, type == GM_FLOAT32 ? __ldg(reinterpret_cast<const uint32_t *>(logits) + column)
                                             : __ldg(reinterpret_cast<const uint16_t *>(logits) + column));
}

template <gm_logit_type Type> struct gm_vector {
    static constexpr uint32_t bytes = Type == GM_FLOAT32 ? 4 : 2, elements = 16 / bytes;
    static constexpr uint32_t all = (1U << elements) - 1;
};

template <gm_logit_type Type> GM_DEVICE float gm_element(const uint4 &vector, uint32_t index) {
    const uint32_t words[] = {vector.x, vector.y, vector.z, vector.w};
    return gm_widen(Type, Type == GM_FLOAT32 ? words[index] : words[index / 2] >> index % 2 * 16);
}

/* The greatest of `peak` and the elements whose bit is set. NaN never is. */
template <gm_logit_type Type> GM_DEVICE float gm_raise_peak(float peak, const uint4 &vector, uint32_t bits) {
#pragma unroll
    for (uint32_t i = 0; i < gm_vector<Type>::elements; i++)
        peak = bits >> i & 1U ? fmaxf(peak, gm_element<Type>(vector, i)) : peak;
    return peak;
}

#endif
