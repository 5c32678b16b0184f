/* Whether a tight token budget leaves an instance as it is. */
#ifndef GM_BENCH_BUDGET_H
#define GM_BENCH_BUDGET_H

#include "support/encoder.h"

/* Replays the tokens, and a stop token, in a batch slot whose budget is 1.1 times their number plus 2. Where
   `slowest_ns` is not NULL each step makes a mask too, and it is raised to the longest that one took. */
bool gm_fits_budget(const gm_vocab *vocab, const gm_grammar *grammar, gm_encoded tokens,
                    uint64_t *slowest_ns);

#endif
