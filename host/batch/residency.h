/* Which grammars a batch holds, and which slots use them. */
#ifndef GM_RESIDENCY_H
#define GM_RESIDENCY_H

#include "batch/batch.h"

/* `grammar` may be NULL. */
gm_status gm_batch_check_vocabulary(const gm_batch *batch, const gm_grammar *grammar, gm_error *error);
/* Brings the sequence's grammar into the arena, points the sequence at that copy, and puts it in a slot. */
gm_status gm_batch_store(gm_batch *batch, int32_t slot, gm_slot *content, void *stream, gm_error *error);
/* Makes slot_grammars[slot] true. It waits only in a batch that has forked. */
gm_status gm_batch_refresh_slot(gm_batch *batch, int32_t slot, void *stream, gm_error *error);

#endif
