/* Sequences entering and leaving slots. Each is made whole on the host and copied in, in stream order. */
#include "batch/residency.h"

#include "base/context.h"
#include "matcher/terms.h"
#include "table/grammar.h"
#include "vocab/index.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static gm_status check_slot(const gm_batch *batch, int32_t slot, gm_error *error) {
    if (!batch)
        return gm_set_error(error, GM_ERROR_ARGUMENT, "`batch` is NULL");
    if (!gm_slot_at(&batch->view, slot))
        return gm_set_error(error, GM_ERROR_ARGUMENT, "there is no slot %d: the batch has %u", slot,
                            batch->view.slot_count);
    return GM_OK;
}

gm_status gm_batch_join(gm_batch *batch, int32_t slot, const gm_request *request, void *stream,
                        gm_error *error) {
    gm_request given = {0};
    gm_slot content = {0};
    gm_status status = check_slot(batch, slot, error);
    if (status == GM_OK)
        status = gm_read_struct(&given, sizeof given, request, "request", error);
    if (status == GM_OK)
        status = gm_batch_check_vocabulary(batch, given.grammar, error);
    if (status == GM_OK)
        status = gm_sequence_begin(batch->vocab, given, &content.sequence, error);
    return status == GM_OK ? gm_batch_store(batch, slot, &content, stream, error) : status;
}

gm_status gm_batch_leave(gm_batch *batch, int32_t slot, void *stream, gm_error *error) {
    const gm_status status = check_slot(batch, slot, error);
    return status == GM_OK ? gm_batch_store(batch, slot, &(gm_slot){0}, stream, error) : status;
}

/* ---- Preemption ---- */

typedef struct saved_sequence {
    gm_slot content;
    uint64_t seal;
} saved_sequence;

/* Ties the bytes to a table and a vocabulary, so that no other is ever walked from this position. */
static uint64_t seal(const gm_batch *batch, const gm_grammar *grammar, const gm_slot *content) {
    uint64_t hash = batch->vocab->fingerprint + batch->vocab->token_count;
    if (grammar)
        hash = XXH3_64bits_withSeed(grammar->block, grammar->block->bytes, hash);
    return XXH3_64bits_withSeed(content, sizeof *content, hash);
}

size_t gm_saved_sequence_bytes(void) {
    return sizeof(saved_sequence);
}

gm_status gm_batch_save(gm_batch *batch, int32_t slot, void *saved, void *stream, gm_error *error) {
    saved_sequence copy = {0};
    gm_status status = check_slot(batch, slot, error);
    if (status != GM_OK || !saved)
        return status != GM_OK ? status : gm_set_error(error, GM_ERROR_ARGUMENT, "`saved` is NULL");
    status = gm_batch_copy(batch, &copy.content, gm_slot_at(&batch->view, slot), sizeof copy.content, stream,
                           error);
    if (status != GM_OK)
        return status;
    const gm_resident *resident = gm_arena_find(&batch->arena, copy.content.sequence.terms.grammar);
    copy.content.sequence.history = (gm_history){0};
    copy.seal = seal(batch, resident ? resident->grammar : NULL, &copy.content);
    memcpy(saved, &copy, sizeof copy);
    return GM_OK;
}

gm_status gm_batch_get_grammar(gm_batch *batch, int32_t slot, gm_grammar **out, void *stream,
                               gm_error *error) {
    if (!out)
        return gm_set_error(error, GM_ERROR_ARGUMENT, "`out` is NULL");
    *out = NULL;
    gm_status status = check_slot(batch, slot, error);
    if (status == GM_OK)
        status = gm_batch_refresh_slot(batch, slot, stream, error);
    if (status == GM_OK && batch->slot_grammars[slot])
        *out = gm_grammar_retain(batch->slot_grammars[slot]);
    return status;
}

gm_status gm_batch_restore(gm_batch *batch, int32_t slot, const gm_grammar *grammar, const void *saved,
                           void *stream, gm_error *error) {
    const gm_status status = check_slot(batch, slot, error);
    if (status != GM_OK || !saved)
        return status != GM_OK ? status : gm_set_error(error, GM_ERROR_ARGUMENT, "`saved` is NULL");
    saved_sequence copy;
    memcpy(&copy, saved, sizeof copy);
    gm_terms *terms = &copy.content.sequence.terms;
    /* An ended sequence may have lost its grammar to a release. */
    if (!terms->grammar && !gm_sequence_is_live(&copy.content.sequence))
        grammar = NULL;
    if (copy.seal != seal(batch, grammar, &copy.content))
        return gm_set_error(error, GM_ERROR_ARGUMENT,
                            "the saved sequence is damaged, or is for another grammar or vocabulary");
    terms->grammar = grammar;
    return gm_batch_store(batch, slot, &copy.content, stream, error);
}
