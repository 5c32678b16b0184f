/* All that a matcher's steps have overwritten. Most steps leave the frames and the record alone, so an entry
 * has a log only where it needs one. */
#ifndef GM_HISTORY_H
#define GM_HISTORY_H

#include "sequence/sequence.h"

typedef struct gm_undo_stack {
    char *bytes;
    size_t used, capacity;
    size_t step_count;
} gm_undo_stack;

/* A step may have several entries. Where memory runs out, the stack forgets all until the next step begins.
 */
void gm_history_push(gm_undo_stack *stack, const gm_undo *undo, bool begins_step);
void gm_history_undo_step(gm_undo_stack *stack, gm_sequence *sequence);
/* `to` is overwritten. Returns false where memory runs out, and `to` is then empty. */
bool gm_history_copy(gm_undo_stack *to, const gm_undo_stack *from);

#endif
