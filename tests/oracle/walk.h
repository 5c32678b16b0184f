/* Walks through a matcher's masks. The grammar must be for the built-in vocabulary, where token b is byte b.
 */
#ifndef GM_TEST_WALK_H
#define GM_TEST_WALK_H

#include "base/context.h"

#include <gramask/batch.h>

typedef struct walk {
    gm_text text;      /* cut back to whole characters where there is a fault */
    const char *fault; /* the promise that was broken, or NULL */
} walk;

/* Follows the masks at random to a whole document, checking at each step that it can be finished.
   With a CPU batch that holds the grammar, it walks there instead, under a tight token budget. */
walk random_walk(gm_context *context, gm_matcher *matcher, gm_batch *batch, uint64_t *seed);
/* Whether the masks allow each byte in turn, and the text is then complete. */
bool masks_allow(gm_context *context, gm_matcher *matcher, gm_text text);

#endif
