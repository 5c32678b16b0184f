/* The vector primitives in AVX-512, where a word of the mask is a mask register. */
#include "vector/vector.h"

#ifdef __x86_64__
#define TARGET __attribute__((target("avx512f,avx512bw,fma")))
#include "vector/loops.h"

#include <immintrin.h>

SPECIALISED uint32_t list_block(const uint32_t *words, uint32_t skip, uint32_t first, uint32_t *list) {
    const __m512i lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    const __m512i groups = _mm512_add_epi32(lanes, _mm512_set1_epi32((int)first));
    const __mmask16 kept = _mm512_cmpneq_epi32_mask(_mm512_loadu_si512(words), _mm512_set1_epi32((int)skip));
    _mm512_storeu_si512(list, _mm512_maskz_compress_epi32(kept, groups));
    return (uint32_t)__builtin_popcount(kept);
}

SPECIALISED void forbid_in_group(void *group, gm_logit_type type, uint32_t forbidden) {
    if (type != GM_FLOAT32) {
        _mm512_mask_storeu_epi16(group, forbidden, _mm512_set1_epi16((short)gm_minus_infinity_bits(type)));
        return;
    }
    for (size_t i = 0; i < 2; i++)
        _mm512_mask_storeu_ps((float *)group + 16 * i, (__mmask16)(forbidden >> 16 * i),
                              _mm512_set1_ps(-INFINITY));
}

SPECIALISED __m512 load_floats(const void *group, gm_logit_type type, size_t index) {
    if (type == GM_FLOAT32)
        return _mm512_loadu_ps((const float *)group + 16 * index);
    const __m256i halves = _mm256_loadu_si256((const __m256i *)group + index);
    return type == GM_FLOAT16 ? _mm512_cvtph_ps(halves)
                              : _mm512_castsi512_ps(_mm512_slli_epi32(_mm512_cvtepu16_epi32(halves), 16));
}

SPECIALISED uint32_t floats_above(__m512 low, __m512 high, float threshold) {
    return _mm512_kunpackw(_mm512_cmp_ps_mask(high, _mm512_set1_ps(threshold), _CMP_GT_OQ),
                           _mm512_cmp_ps_mask(low, _mm512_set1_ps(threshold), _CMP_GT_OQ));
}

SPECIALISED uint32_t values_above(const void *group, gm_logit_type type, uint32_t allowed, uint32_t bits) {
    if (type == GM_FLOAT32)
        return floats_above(load_floats(group, type, 0), load_floats(group, type, 1), gm_bits_float(bits)) &
               allowed;
    const __m512i halves = _mm512_loadu_si512(group);
    const __m512i flips = _mm512_and_si512(_mm512_srai_epi16(halves, 15), _mm512_set1_epi16(INT16_MAX));
    return _mm512_cmpgt_epi16_mask(_mm512_xor_si512(halves, flips), _mm512_set1_epi16(order_key(bits))) &
           allowed;
}

SPECIALISED uint32_t scores_above(const void *group, gm_logit_type type, uint32_t allowed, float scale,
                                  float offset, float score) {
    const __m512 scales = _mm512_set1_ps(scale);
    const __m512 offsets = _mm512_set1_ps(offset);
    return allowed & floats_above(_mm512_fmadd_ps(load_floats(group, type, 0), scales, offsets),
                                  _mm512_fmadd_ps(load_floats(group, type, 1), scales, offsets), score);
}

/* Two registers hold the verdicts of a page of classes, as bits, and a permutation picks 16 for each token.
 */
static TARGET void look_up(const gm_class_verdicts *verdicts, const uint16_t *map, uint32_t *words,
                           uint32_t word_count) {
    enum { PAGE = 1024 };
    const uint32_t end = (verdicts->count + PAGE - 1) / PAGE * PAGE;
    uint64_t bits[GM_MOST_TOKEN_CLASSES / 64];
    for (uint32_t first = 0; first < end; first += 64)
        bits[first / 64] =
            _mm512_test_epi8_mask(_mm512_loadu_si512(verdicts->allowed + first), _mm512_set1_epi8(1));
    for (uint32_t word = 0; word < word_count; word++, map += GROUP) {
        const __m512i classes = _mm512_loadu_si512(map);
        const __m512i places = _mm512_srli_epi16(classes, 4);
        __m512i picked = _mm512_setzero_si512();
        for (uint32_t first = end; first > 0; first -= PAGE) {
            const uint64_t *page = bits + (first - PAGE) / 64;
            picked = _mm512_mask_mov_epi16(
                picked, _mm512_cmplt_epu16_mask(classes, _mm512_set1_epi16((short)first)),
                _mm512_permutex2var_epi16(_mm512_loadu_si512(page), places, _mm512_loadu_si512(page + 8)));
        }
        picked = _mm512_srlv_epi16(picked, _mm512_and_si512(classes, _mm512_set1_epi16(15)));
        words[word] |= _mm512_test_epi16_mask(picked, _mm512_set1_epi16(1));
    }
}

const gm_vector_variant gm_vector_avx512 = {"avx512", apply, argmax, sample, tally, keep, look_up};
#endif
