/* The vector primitives in AVX2. It has no 16-bit masked store, so masking blends and writes back. */
#include "vector/vector.h"

#ifdef __x86_64__
#define TARGET __attribute__((target("avx2,fma,f16c")))
#include "vector/loops.h"

#include <immintrin.h>

SPECIALISED __m256i load(const void *vectors, size_t index) {
    return _mm256_loadu_si256((const __m256i *)vectors + index);
}

SPECIALISED uint32_t list_block(const uint32_t *words, uint32_t skip, uint32_t first, uint32_t *list) {
    const __m256i skipped = _mm256_set1_epi32((int)skip);
    const __m256i differences =
        _mm256_or_si256(_mm256_xor_si256(load(words, 0), skipped), _mm256_xor_si256(load(words, 1), skipped));
    return _mm256_testz_si256(differences, differences) ? 0 : list_words(words, BLOCK, skip, first, list);
}

/* All ones in each lane whose bit is set, for the group's vector number `index`. */
SPECIALISED __m256i spread_bits(uint32_t bits, gm_logit_type type, size_t index) {
    if (type == GM_FLOAT32) {
        const __m256i lanes =
            _mm256_slli_epi32(_mm256_setr_epi32(1, 2, 4, 8, 16, 32, 64, 128), 8 * (int)index);
        return _mm256_cmpeq_epi32(_mm256_and_si256(_mm256_set1_epi32((int)bits), lanes), lanes);
    }
    const __m256i lanes =
        _mm256_setr_epi16(1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, INT16_MIN);
    return _mm256_cmpeq_epi16(_mm256_and_si256(_mm256_set1_epi16((short)(bits >> 16 * index)), lanes), lanes);
}

SPECIALISED void forbid_in_group(void *group, gm_logit_type type, uint32_t forbidden) {
    const __m256i fill = type == GM_FLOAT32 ? _mm256_set1_epi32((int)gm_minus_infinity_bits(type))
                                            : _mm256_set1_epi16((short)gm_minus_infinity_bits(type));
    for (size_t i = 0; i < GROUP * gm_logit_bytes(type) / sizeof fill; i++)
        _mm256_storeu_si256((__m256i *)group + i,
                            _mm256_blendv_epi8(load(group, i), fill, spread_bits(forbidden, type, i)));
}

SPECIALISED __m256 load_floats(const void *group, gm_logit_type type, size_t index) {
    if (type == GM_FLOAT32)
        return _mm256_castsi256_ps(load(group, index));
    const __m128i halves = _mm_loadu_si128((const __m128i *)group + index);
    return type == GM_FLOAT16 ? _mm256_cvtph_ps(halves)
                              : _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_cvtepu16_epi32(halves), 16));
}

SPECIALISED uint32_t floats_above(__m256 values, float threshold) {
    return (uint32_t)_mm256_movemask_ps(_mm256_cmp_ps(values, _mm256_set1_ps(threshold), _CMP_GT_OQ));
}

SPECIALISED __m256i keys_above(__m256i halves, uint32_t bits) {
    const __m256i keys = _mm256_xor_si256(halves, _mm256_srli_epi16(_mm256_srai_epi16(halves, 15), 1));
    return _mm256_cmpgt_epi16(keys, _mm256_set1_epi16(order_key(bits)));
}

SPECIALISED uint32_t values_above(const void *group, gm_logit_type type, uint32_t allowed, uint32_t bits) {
    if (type != GM_FLOAT32) {
        /* Packing works within each 128-bit half, which the permutation undoes. */
        const __m256i bytes =
            _mm256_packs_epi16(keys_above(load(group, 0), bits), keys_above(load(group, 1), bits));
        return (uint32_t)_mm256_movemask_epi8(_mm256_permute4x64_epi64(bytes, _MM_SHUFFLE(3, 1, 2, 0))) &
               allowed;
    }
    uint32_t above = 0;
    for (size_t i = 0; i < GROUP / 8; i++)
        above |= floats_above(load_floats(group, type, i), gm_bits_float(bits)) << 8 * i;
    return above & allowed;
}

SPECIALISED uint32_t scores_above(const void *group, gm_logit_type type, uint32_t allowed, float scale,
                                  float offset, float score) {
    uint32_t above = 0;
    for (size_t i = 0; i < GROUP / 8; i++) {
        const __m256 bounds =
            _mm256_fmadd_ps(load_floats(group, type, i), _mm256_set1_ps(scale), _mm256_set1_ps(offset));
        above |= floats_above(bounds, score) << 8 * i;
    }
    return above & allowed;
}

/* A shuffle picks 8 verdicts for each token from a page of 128. Past 16 pages, plain loads are as quick. */
static TARGET void look_up(const gm_class_verdicts *verdicts, const uint16_t *map, uint32_t *words,
                           uint32_t word_count) {
    enum { PAGE = 128, MOST_PAGES = 16 };
    const uint32_t pages = (verdicts->count + PAGE - 1) / PAGE;
    if (pages >= MOST_PAGES) {
        gm_vector_portable.look_up(verdicts, map, words, word_count);
        return;
    }
    uint32_t bits[MOST_PAGES * PAGE / 32];
    for (uint32_t i = 0; i < pages * PAGE / 32; i++)
        bits[i] = (uint32_t)_mm256_movemask_epi8(_mm256_slli_epi16(load(verdicts->allowed, i), 7));
    const __m256i seven = _mm256_set1_epi16(7);
    const __m256i powers = _mm256_set1_epi64x((long long)0x8040201008040201ULL);
    for (uint32_t word = 0; word < word_count; word++, map += GROUP) {
        __m256i places =
            _mm256_packus_epi16(_mm256_srli_epi16(load(map, 0), 3), _mm256_srli_epi16(load(map, 1), 3));
        const __m256i own =
            _mm256_shuffle_epi8(powers, _mm256_packus_epi16(_mm256_and_si256(load(map, 0), seven),
                                                            _mm256_and_si256(load(map, 1), seven)));
        __m256i picked = _mm256_setzero_si256();
        for (uint32_t page = 0; page < pages; page++) {
            /* A place on any other page gets its top bit set, and so picks zero. */
            picked = _mm256_or_si256(
                picked, _mm256_shuffle_epi8(
                            _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)bits + page)),
                            _mm256_adds_epu8(places, _mm256_set1_epi8(0x70))));
            places = _mm256_sub_epi8(places, _mm256_set1_epi8(PAGE / 8));
        }
        picked = _mm256_cmpeq_epi8(_mm256_and_si256(picked, own), own);
        words[word] |=
            (uint32_t)_mm256_movemask_epi8(_mm256_permute4x64_epi64(picked, _MM_SHUFFLE(3, 1, 2, 0)));
    }
}

const gm_vector_variant gm_vector_avx2 = {"avx2", apply, argmax, sample, tally, keep, look_up};
#endif
