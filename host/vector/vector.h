/* The CPU's work on one row of logits or one mask, in a variant for each instruction set. All variants give
 * the same answers, and none touches a byte outside the row. */
#ifndef GM_VECTOR_H
#define GM_VECTOR_H

#include "core/table.h"
#include "sequence/filter.h"

#include <gramask/batch.h>

/* For a plain loop that the compiler vectorises. The loader picks the copy. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__SANITIZE_THREAD__) && !defined(__clang__)
#define GM_ALSO_AVX2 __attribute__((target_clones("avx2", "default")))
#else
#define GM_ALSO_AVX2
#endif

/* `values` needs only the alignment of one element. */
typedef struct gm_logit_row {
    void *values;
    uint32_t width;
    gm_logit_type type;
} gm_logit_row;

/* 1 for each token class that is allowed. It is 0 for the others, and from `count` on. */
typedef struct gm_class_verdicts {
    uint8_t allowed[GM_MOST_TOKEN_CLASSES];
    uint32_t count;
} gm_class_verdicts;

/* Bit (i % 32) of allowed[i / 32] stands for element i. There are (width + 31) / 32 words, and the bits past
 * the width are ignored. */
typedef struct gm_vector_variant {
    const char *name;
    /* Forbidden elements become minus infinity; the others keep their bits. */
    void (*apply)(gm_logit_row row, const uint32_t *allowed);
    /* The first allowed element that holds the greatest value, with the two zeros equal. NaN counts as minus
     * infinity, which never wins: -1 where nothing greater is allowed. NULL allows every element. */
    int32_t (*argmax)(gm_logit_row row, const uint32_t *allowed);
    /* Likewise for the greatest gm_score. */
    int32_t (*sample)(gm_logit_row row, const uint32_t *allowed, const gm_noise *noise);
    /* Adds the allowed values in the cut's range to the tally's buckets. */
    void (*tally)(gm_logit_row row, const uint32_t *allowed, const gm_cut *cut, gm_tally *tally);
    /* Writes to `kept` the allowed elements of `least` or more. */
    void (*keep)(gm_logit_row row, const uint32_t *allowed, float least, uint32_t *kept);
    /* Sets the bit of each token whose class is allowed. `map` has 32 classes for each word. */
    void (*look_up)(const gm_class_verdicts *verdicts, const uint16_t *map, uint32_t *words,
                    uint32_t word_count);
} gm_vector_variant;

typedef enum gm_vector_level {
    GM_VECTOR_PORTABLE,
    GM_VECTOR_AVX2,
    GM_VECTOR_AVX512,
    GM_VECTOR_LEVELS
} gm_vector_level;

/* For the dispatcher, which checks that the processor can run them. */
extern const gm_vector_variant gm_vector_portable, gm_vector_avx2, gm_vector_avx512;

/* NULL where this processor lacks the instructions. */
const gm_vector_variant *gm_vector_at(gm_vector_level level);
const gm_vector_variant *gm_vector_best(void);

#endif
