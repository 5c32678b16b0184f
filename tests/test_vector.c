/* Every variant of the vector primitives that this processor has, against plain loops. Rows and masks are
 * allocated to their exact size, so AddressSanitizer sees any access past their end. */
#include "support/test.h"
#include "vector/vector.h"

#include <stdlib.h>

enum { GUARD = 64, GUARD_BYTE = 0xA5, MASK_KINDS = 6, VALUE_KINDS = 6 };

typedef struct format {
    size_t bytes;
    int fraction_bits, exponent_bits;
} format;

static const format formats[] = {
    [GM_FLOAT32] = {4, 23, 8}, [GM_FLOAT16] = {2, 10, 5}, [GM_BFLOAT16] = {2, 7, 8}};
static const uint32_t widths[] = {0, 1, 31, 32, 33, 95, 511, 512, 545, 1000, 1024, 131623};

static uint32_t next_random(uint64_t *state) {
    return (uint32_t)gm_mix(*state += 0x9E3779B97F4A7C15ULL);
}

static uint32_t sign_bit(format layout) {
    return 1U << (layout.fraction_bits + layout.exponent_bits);
}

static uint32_t infinity_bits(format layout) {
    return sign_bit(layout) - (1U << layout.fraction_bits);
}

static uint32_t bits_at(gm_logit_row row, uint32_t index) {
    uint32_t bits = 0;
    memcpy(&bits, (const char *)row.values + index * formats[row.type].bytes, formats[row.type].bytes);
    return bits;
}

static void set_bits(gm_logit_row row, uint32_t index, uint32_t bits) {
    memcpy((char *)row.values + index * formats[row.type].bytes, &bits, formats[row.type].bytes);
}

static float value_of(uint32_t bits, format layout) {
    const uint32_t magnitude = bits & (sign_bit(layout) - 1);
    const float sign = bits & sign_bit(layout) ? -1.0F : 1.0F;
    if (magnitude >= infinity_bits(layout))
        return magnitude == infinity_bits(layout) ? sign * INFINITY : NAN;
    const int exponent = (int)(magnitude >> layout.fraction_bits);
    const uint32_t fraction = magnitude & ((1U << layout.fraction_bits) - 1);
    const int scale =
        (exponent ? exponent : 1) - (1 << (layout.exponent_bits - 1)) + 1 - layout.fraction_bits;
    return sign * ldexpf((float)(fraction + (exponent ? 1U << layout.fraction_bits : 0)), scale);
}

static uint32_t make_bits(format layout, int kind, uint32_t index, uint32_t random) {
    const uint32_t sign = random & sign_bit(layout);
    const uint32_t two = sign_bit(layout) >> 1;
    switch (kind) {
    case 0: /* like logits: magnitudes from 2 to 8 */
        return sign | (two + random % (2U << layout.fraction_bits));
    case 1:
        return random & (2 * sign_bit(layout) - 1);
    case 2:
        return sign_bit(layout) | (random & (sign_bit(layout) - 1));
    case 3: /* both zeros, and subnormals below them */
        return sign ? sign | random % 3 : 0;
    case 4: /* NaNs and minus infinity alone */
        return random % 2 ? sign_bit(layout) | infinity_bits(layout) : sign | (infinity_bits(layout) + 1);
    default: /* rising, so that every element takes the lead */
        return index % infinity_bits(layout);
    }
}

static uint32_t make_word(int kind, uint64_t *state) {
    const uint32_t random = next_random(state);
    const uint32_t rare = random % 8 ? 0 : 1U << (random >> 27);
    const uint32_t words[MASK_KINDS - 1] = {0, UINT32_MAX, random, rare, ~rare};
    return words[kind < MASK_KINDS - 1 ? (uint32_t)kind : next_random(state) % COUNT(words)];
}

static bool allows(const uint32_t *words, uint32_t index) {
    return !words || (words[index / 32] >> index % 32 & 1U);
}

static int32_t plain_search(gm_logit_row row, const uint32_t *words, const gm_noise *noise) {
    int32_t winner = -1;
    float best = -INFINITY;
    for (uint32_t i = 0; i < row.width; i++) {
        if (!allows(words, i))
            continue;
        const float value = value_of(bits_at(row, i), formats[row.type]);
        const float score = noise ? gm_score(noise, i, value) : value;
        if (score > best) {
            best = score;
            winner = (int32_t)i;
        }
    }
    return winner;
}

static void check_searches(const gm_vector_variant *variant, gm_logit_row row, const uint32_t *words,
                           uint64_t *state) {
    static const float inverse_temperatures[] = {1.0F, 0.01F, 1.4F, 50.0F, 1e30F, 1e-30F};
    const uint32_t random = next_random(state);
    const gm_noise noise = gm_noise_at(random, 3, inverse_temperatures[random % COUNT(inverse_temperatures)]);
    assert_int_equal(variant->argmax(row, words), plain_search(row, words, NULL));
    assert_int_equal(variant->sample(row, words, &noise), plain_search(row, words, &noise));
}

/* Masked stores are unseen by the sanitizer, so this row has guard bytes at both ends. */
static void check_apply(const gm_vector_variant *variant, gm_logit_row source, const uint32_t *words,
                        size_t offset) {
    const format layout = formats[source.type];
    const size_t size = offset + source.width * layout.bytes + GUARD;
    char *actual = memset(malloc(size), GUARD_BYTE, size);
    char *expected = memset(malloc(size), GUARD_BYTE, size);
    for (uint32_t i = 0; i < source.width; i++)
        set_bits((gm_logit_row){expected + offset, source.width, source.type}, i,
                 allows(words, i) ? bits_at(source, i) : sign_bit(layout) | infinity_bits(layout));
    memcpy(actual + offset, source.values, source.width * layout.bytes);
    variant->apply((gm_logit_row){actual + offset, source.width, source.type}, words);
    assert_memory_equal(actual, expected, size);
    free(actual);
    free(expected);
}

static void check_shape(const gm_vector_variant *variant, gm_logit_type type, uint32_t width, int value_kind,
                        uint64_t *state) {
    const size_t offset = GUARD + next_random(state) % 32 * formats[type].bytes;
    char *buffer = malloc(offset + width * formats[type].bytes);
    const gm_logit_row row = {buffer + offset, width, type};
    for (uint32_t i = 0; i < width; i++)
        set_bits(row, i, make_bits(formats[type], value_kind, i, next_random(state)));
    check_searches(variant, row, NULL, state);

    const uint32_t word_count = (width + 31) / 32;
    uint32_t *words = malloc(word_count ? word_count * sizeof *words : 1);
    for (int mask_kind = 0; mask_kind < MASK_KINDS; mask_kind++) {
        for (uint32_t i = 0; i < word_count; i++)
            words[i] = make_word(mask_kind, state);
        check_searches(variant, row, words, state);
        check_apply(variant, row, words, offset);
    }
    free(words);
    free(buffer);
}

/* A damaged table may name classes past the count. */
static void check_look_up(const gm_vector_variant *variant, uint32_t count, uint64_t *state) {
    enum { WORDS = 200 };
    gm_class_verdicts verdicts = {.count = count};
    for (uint32_t i = 0; i < count; i++)
        verdicts.allowed[i] = next_random(state) % 2;
    uint16_t map[WORDS * 32];
    uint32_t words[WORDS];
    uint32_t wanted[WORDS];
    for (uint32_t i = 0; i < WORDS; i++)
        wanted[i] = words[i] = 1U << i % 32;
    for (uint32_t token = 0; token < COUNT(map); token++) {
        map[token] = (uint16_t)(next_random(state) % (token % 7 ? count : GM_MOST_TOKEN_CLASSES));
        wanted[token / 32] |= (uint32_t)verdicts.allowed[map[token]] << token % 32;
    }
    variant->look_up(&verdicts, map, words, WORDS);
    assert_memory_equal(words, wanted, sizeof words);
}

static void check_level(gm_vector_level level) {
    const gm_vector_variant *variant = gm_vector_at(level);
    if (!variant) {
        skip();
        return;
    }
    static const uint32_t class_counts[] = {1,    128,  129,  742,  1024,
                                            1025, 1920, 2048, 5000, GM_MOST_TOKEN_CLASSES};
    uint64_t state = 1;
    for (size_t i = 0; i < COUNT(class_counts); i++)
        check_look_up(variant, class_counts[i], &state);
    for (gm_logit_type type = GM_FLOAT32; type <= GM_BFLOAT16; type++)
        for (size_t i = 0; i < COUNT(widths); i++)
            for (int value_kind = 0; value_kind < VALUE_KINDS; value_kind++)
                check_shape(variant, type, widths[i], value_kind, &state);
}

static void portable_agrees_with_plain_loops(void **state) {
    (void)state;
    check_level(GM_VECTOR_PORTABLE);
}

static void avx2_agrees_with_plain_loops(void **state) {
    (void)state;
    check_level(GM_VECTOR_AVX2);
}

static void avx512_agrees_with_plain_loops(void **state) {
    (void)state;
    check_level(GM_VECTOR_AVX512);
}

static void the_best_variant_is_the_widest_that_runs(void **state) {
    (void)state;
    const gm_vector_variant *widest = NULL;
    for (gm_vector_level level = GM_VECTOR_PORTABLE; level < GM_VECTOR_LEVELS; level++)
        widest = gm_vector_at(level) ? gm_vector_at(level) : widest;
    assert_non_null(widest);
    assert_ptr_equal(gm_vector_best(), widest);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(portable_agrees_with_plain_loops),
        cmocka_unit_test(avx2_agrees_with_plain_loops),
        cmocka_unit_test(avx512_agrees_with_plain_loops),
        cmocka_unit_test(the_best_variant_is_the_widest_that_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
