/* A check of the kernels, as this machine's compiler and driver have made them, against the CPU. */
#ifndef GM_SELF_CHECK_H
#define GM_SELF_CHECK_H

#include <gramask/batch.h>

/* It runs every kernel, so it also takes the first launch of each, which may load it and enlarge the threads'
   stacks. Either can synchronise. */
gm_status gm_check_device(int32_t cuda_ordinal, gm_error *error);

/* A sequence of the check, over the built-in vocabulary. Its draft is the last byte of its text. */
typedef struct gm_check_case {
    uint32_t grammar;
    const char *text;
    gm_request request;
} gm_check_case;

enum { GM_CHECK_GRAMMARS = 5, GM_CHECK_CASES = 15, GM_NO_GRAMMAR = GM_CHECK_GRAMMARS };

/* For the test that the cases hold each kind of row. */
extern const gm_check_case gm_check_cases[GM_CHECK_CASES];
gm_status gm_compile_check_grammar(const gm_vocab *vocab, uint32_t index, gm_grammar **out, gm_error *error);

#endif
