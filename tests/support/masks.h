/* Checks of the tuned bitmask against the plain reference, and a vocabulary made to strain rows. */
#ifndef GM_TEST_MASKS_H
#define GM_TEST_MASKS_H

#include "support/test.h"

/* The built-in tokens, then `extra` seeded ones: several of them joined and cut anywhere, so that tokens
   cross every boundary of a grammar. Some repeat, some are special and some are too long for any row. */
gm_vocab *awkward_vocab(uint32_t seed, uint32_t extra);

/* An awkward vocabulary, and then each of `bytes` repeated up to `longest` times. Such runs give token
 * classes their leaps. */
gm_vocab *vocab_with_runs(uint32_t seed, uint32_t extra, const char *bytes, size_t longest);

/* Every byte, and many tokens that end inside a character, of more kinds than there are boxes. The last
   is the stop. */
gm_vocab *ragged_vocab(void);

/* The table must pass the checks on load, or it could be saved and never opened. */
void assert_table_verifies(const gm_grammar *grammar);

typedef struct mask_tally {
    uint32_t masks, rowless;
} mask_tally;

/* Takes `steps` seeded steps, starting again where a document ends. At each, the two masks must be equal
   with no budget and with budgets around the cost of finishing. `name` is for the failure's message. */
mask_tally assert_masks_agree(const gm_grammar *grammar, const char *name, uint32_t seed, uint32_t steps);
/* The same before and after each byte of `text`, which the grammar must allow. */
mask_tally assert_masks_agree_along(const gm_grammar *grammar, const char *text);

#endif
