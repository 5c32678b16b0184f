/* Logits one at a time: the portable variant's whole method, and the others' for the end of a row. */
#ifndef GM_VECTOR_ELEMENTS_H
#define GM_VECTOR_ELEMENTS_H

#include "sequence/logits.h"
#include "vector/vector.h"

/* A group is the elements that one word of a mask stands for. */
enum { GROUP = 32 };

static inline float element_value(uint32_t bits, gm_logit_type type) {
    if (type != GM_FLOAT16)
        return gm_bits_float(type == GM_FLOAT32 ? bits : bits << 16);
    const uint32_t sign = (bits & 0x8000U) << 16;
    const uint32_t magnitude = bits & 0x7FFFU;
    if (magnitude < 0x400U)
        return gm_bits_float(sign | gm_float_bits((float)magnitude * 0x1p-24F));
    const uint32_t rebias = magnitude < 0x7C00U ? 127 - 15 : 255 - 31;
    return gm_bits_float(sign | ((magnitude << 13) + (rebias << 23)));
}

static inline float element_at(gm_logit_row row, uint32_t index) {
    return element_value(gm_load_logit(row.values, row.type, index), row.type);
}

static inline void forbid_elements(void *group, gm_logit_type type, uint32_t forbidden) {
    for (; forbidden; forbidden &= forbidden - 1)
        gm_store_logit(group, type, (uint32_t)__builtin_ctz(forbidden), gm_minus_infinity_bits(type));
}

/* Writes first + i for each of `count` words[i] that is not `skip`, and returns how many. */
static inline uint32_t list_words(const uint32_t *words, uint32_t count, uint32_t skip, uint32_t first,
                                  uint32_t *list) {
    uint32_t listed = 0;
    for (uint32_t i = 0; i < count; i++) {
        list[listed] = first + i;
        listed += words[i] != skip;
    }
    return listed;
}

/* A 16-bit float as a signed integer of the same order. NaNs lie beyond the infinities. */
static inline int16_t order_key(uint32_t bits) {
    return (int16_t)(bits & 0x8000U ? bits ^ 0x7FFFU : bits);
}

#endif
