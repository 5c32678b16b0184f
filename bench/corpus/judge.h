/* One schema of a corpus: compiled, its instances replayed token by token, and a verdict given. */
#ifndef GM_BENCH_JUDGE_H
#define GM_BENCH_JUDGE_H

#include "support/encoder.h"

/* A schema gets the last of these that applies. From GM_VERDICT_ACCEPTED_INVALID on, a promise is broken. */
typedef enum gm_verdict {
    GM_VERDICT_PASS,
    GM_VERDICT_UNREADABLE,
    GM_VERDICT_REFUSED_SCHEMA,
    GM_VERDICT_REFUSED_VALID,
    GM_VERDICT_ACCEPTED_INVALID,
    GM_VERDICT_WRONG_MASK, /* the bitmask and gm_matcher_accept_token disagree */
    GM_VERDICT_CRASH,
    GM_VERDICT_HANG,
    GM_VERDICTS
} gm_verdict;

typedef struct gm_judge {
    const gm_vocab *vocab;
    const gm_encoder *encoder;
    gm_compile_options options;
    bool quick; /* verdicts alone: no masks and no step times */
} gm_judge;

/* Flat, so that it can cross a pipe. */
typedef struct gm_judgement {
    gm_verdict verdict;
    char cause[256];   /* the same for every schema that fails in the same way */
    char message[768]; /* the compiler's error, or the text around the refused token */
    int32_t instance;  /* the one that decided the verdict, or -1 */
    int32_t byte;      /* where its refused token starts, or -1 */
    uint32_t warnings, narrowing_warnings;
    char warning[768]; /* the first that narrows, or else the first */
    uint64_t compile_ns, states, table_bytes;
    uint32_t steps, rowless_steps;    /* of the valid instances */
    uint32_t budgeted, cut_by_budget; /* instances that were replayed under a tight budget */
    uint64_t budget_mask_ns;          /* the slowest mask of those replays */
} gm_judgement;

/* Returns the time of each step in nanoseconds, for the caller to free. */
float *gm_judge_file(const gm_judge *judge, const char *path, gm_judgement *outcome);

#endif
