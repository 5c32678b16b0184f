/* The vector primitives in plain C, in loops that a compiler can vectorise for any processor. */
#define TARGET
#include "vector/loops.h"

SPECIALISED uint32_t list_block(const uint32_t *words, uint32_t skip, uint32_t first, uint32_t *list) {
    return list_words(words, BLOCK, skip, first, list);
}

SPECIALISED void forbid_in_group(void *group, gm_logit_type type, uint32_t forbidden) {
    if (forbidden != UINT32_MAX) {
        forbid_elements(group, type, forbidden);
        return;
    }
    for (uint32_t i = 0; i < GROUP; i++)
        gm_store_logit(group, type, i, gm_minus_infinity_bits(type));
}

SPECIALISED uint32_t values_above(const void *group, gm_logit_type type, uint32_t allowed, uint32_t bits) {
    int any = 0;
    for (uint32_t i = 0; i < GROUP; i++)
        any |= type == GM_FLOAT32 ? ((const float *)group)[i] > gm_bits_float(bits)
                                  : order_key(gm_load_logit(group, type, i)) > order_key(bits);
    return any ? allowed : 0;
}

SPECIALISED uint32_t scores_above(const void *group, gm_logit_type type, uint32_t allowed, float scale,
                                  float offset, float score) {
    uint32_t above = 0;
    for (uint32_t i = 0; i < GROUP; i++)
        above |= (uint32_t)(fmaf(element_value(gm_load_logit(group, type, i), type), scale, offset) > score)
                 << i;
    return above & allowed;
}

static void look_up(const gm_class_verdicts *verdicts, const uint16_t *map, uint32_t *words,
                    uint32_t word_count) {
    for (uint32_t word = 0; word < word_count; word++, map += GROUP) {
        uint32_t bits = 0;
#pragma GCC unroll 32
        for (uint32_t bit = 0; bit < GROUP; bit++)
            bits = bits * 2 + verdicts->allowed[map[GROUP - 1 - bit]];
        words[word] |= bits;
    }
}

const gm_vector_variant gm_vector_portable = {"portable", apply, argmax, sample, tally, keep, look_up};
