/* The groups of benchmarks in gramask-bench, and the settings that they share. */
#ifndef GM_BENCH_SUITES_H
#define GM_BENCH_SUITES_H

#include "support/corpus.h"

typedef struct gm_settings {
    gm_corpus corpus;
    const char *schema;     /* where given, the corpus is bare documents of this schema */
    const char *tokenizer;  /* NULL for the built-in vocabulary */
    const gm_vocab *vocab;  /* loaded from it */
    const char *llguidance; /* a shared library, or NULL */
    uint32_t cores, seed, max_batch, pool, logit_mib, layer_kib;
    bool full;
} gm_settings;

/* The settings must last until the benchmarks have run. */
typedef struct gm_decode_suite gm_decode_suite;
gm_decode_suite *gm_add_decode_benchmarks(const gm_settings *settings);
void gm_decode_suite_free(gm_decode_suite *suite);
/* Only where there is a GPU. */
void gm_add_self_check_benchmark(void);
void gm_add_growth_benchmarks(const gm_settings *settings);
void gm_add_load_benchmarks(const gm_settings *settings);

#endif
