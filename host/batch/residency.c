/* Uploads grammars, and makes room for them.
 *
 * A grammar enters a slot by a request, or by a fork from another slot. So one that a census has found in no
 * slot stays idle until a request names it, and the next census is needed only when all such are evicted.
 * That makes one wait for each arena's worth of tables in a batch that forks, and none in any other. */
#include "batch/residency.h"

#include "base/context.h"
#include "table/grammar.h"
#include "vocab/index.h"

enum { NO_SLOT = -1 };

gm_status gm_batch_check_vocabulary(const gm_batch *batch, const gm_grammar *grammar, gm_error *error) {
    if (grammar && grammar->vocab->fingerprint != batch->vocab->fingerprint)
        return gm_set_error(error, GM_ERROR_VOCABULARY,
                            "the grammar is for another vocabulary than the batch");
    return GM_OK;
}

static void bind(const gm_batch *batch, const gm_resident *resident, gm_table *table) {
    const bool counts_bytes = !table->savings.plans;
    *table = batch->backend->is_host
                 ? resident->grammar->table
                 : gm_table_open(resident->grammar->block, (char *)batch->device_arena + resident->offset);
    if (counts_bytes)
        table->savings = (gm_savings_view){0};
}

static gm_status send_table(gm_batch *batch, const gm_grammar *grammar, size_t offset, void *stream,
                            gm_error *error) {
    if (batch->backend->is_host)
        return GM_OK;
    return batch->backend->upload(batch, (char *)batch->device_arena + offset, grammar->block,
                                  grammar->block->bytes, stream, error);
}

/* Fails any slot that uses the grammar. */
static gm_status evict(gm_batch *batch, gm_resident *resident, void *stream, gm_error *error) {
    const gm_call call = {.view = batch->view,
                          .operation = GM_EVICT,
                          .rows = {.count = batch->view.slot_count, .node_count = 1},
                          .evicted = resident->grammar};
    const gm_status status = batch->backend->run(batch, &call, stream, error);
    if (status != GM_OK)
        return status;
    for (uint32_t slot = 0; slot < batch->view.slot_count; slot++)
        if (batch->slot_grammars[slot] == resident->grammar)
            batch->slot_grammars[slot] = NULL;
    gm_arena_remove(&batch->arena, resident);
    return GM_OK;
}

gm_status gm_batch_refresh_slot(gm_batch *batch, int32_t slot, void *stream, gm_error *error) {
    if (!batch->has_forked)
        return GM_OK;
    const gm_terms *terms = &gm_slot_at(&batch->view, slot)->sequence.terms;
    return batch->backend->copy(batch, (void *)&batch->slot_grammars[slot], (const void *)&terms->grammar,
                                sizeof *batch->slot_grammars, stream, error);
}

static gm_resident *resident_in(const gm_batch *batch, int32_t slot) {
    const gm_grammar *grammar = batch->slot_grammars[slot];
    return grammar ? gm_arena_find(&batch->arena, grammar) : NULL;
}

static gm_status take_census(gm_batch *batch, void *stream, gm_error *error) {
    const int32_t slot_count = (int32_t)batch->view.slot_count;
    for (int32_t slot = 0; slot < slot_count; slot++) {
        const gm_status status = gm_batch_refresh_slot(batch, slot, stream, error);
        if (status != GM_OK)
            return status;
    }
    for (size_t i = 0; i < batch->arena.count; i++)
        batch->arena.residents[i].may_be_used = false;
    for (int32_t slot = 0; slot < slot_count; slot++) {
        gm_resident *resident = resident_in(batch, slot);
        if (resident) {
            resident->may_be_used = true;
            resident->last_use = ++batch->arena.clock;
        }
    }
    return GM_OK;
}

/* GM_ERROR_LIMIT once no idle grammar is left. */
static gm_status add_by_evicting(gm_batch *batch, const gm_grammar *grammar, gm_resident **out, void *stream,
                                 gm_error *error) {
    for (;;) {
        gm_status status = gm_arena_add(&batch->arena, grammar, out, error);
        gm_resident *idle = status == GM_ERROR_LIMIT ? gm_arena_oldest_idle(&batch->arena) : NULL;
        if (!idle)
            return status;
        status = evict(batch, idle, stream, error);
        if (status != GM_OK)
            return status;
    }
}

static gm_status move(gm_batch *batch, gm_resident *resident, size_t offset, void *stream, gm_error *error) {
    gm_status status = send_table(batch, resident->grammar, offset, stream, error);
    if (status == GM_OK)
        resident->offset = offset;
    for (int32_t slot = 0; slot < (int32_t)batch->view.slot_count && status == GM_OK; slot++) {
        if (batch->slot_grammars[slot] != resident->grammar)
            continue;
        gm_table *stored = &gm_slot_at(&batch->view, slot)->sequence.terms.table;
        gm_table table = {0};
        status = batch->backend->copy(batch, &table, stored, sizeof table, stream, error);
        bind(batch, resident, &table);
        if (status == GM_OK)
            status = batch->backend->copy(batch, stored, &table, sizeof table, stream, error);
    }
    return status;
}

/* The grammar that would be idle with this slot gone, or NULL. */
static gm_resident *held_only_by(const gm_batch *batch, int32_t slot) {
    gm_resident *resident = resident_in(batch, slot);
    if (!resident || resident->uploads > 0)
        return NULL;
    for (int32_t other = 0; other < (int32_t)batch->view.slot_count; other++)
        if (other != slot && batch->slot_grammars[other] == resident->grammar)
            return NULL;
    return resident;
}

/* The last resort, just after a census: takes the room of the sequence that is being replaced, and closes the
   gaps. It does neither unless that is enough. */
static gm_status add_by_packing(gm_batch *batch, const gm_grammar *grammar, int32_t slot, gm_resident **out,
                                void *stream, gm_error *error) {
    gm_arena *arena = &batch->arena;
    gm_resident *replaced = held_only_by(batch, slot);
    size_t used = 0;
    for (size_t i = 0; i < arena->count; i++)
        used += &arena->residents[i] == replaced ? 0 : arena->residents[i].bytes;
    if (gm_block_align(grammar->block->bytes) > arena->bytes - used)
        return gm_set_error(error, GM_ERROR_LIMIT,
                            "the arena is full: the table needs %zu bytes, and those in use take %zu of "
                            "arena_bytes (%zu)",
                            gm_grammar_table_bytes(grammar), used, arena->bytes);
    gm_status status = replaced ? evict(batch, replaced, stream, error) : GM_OK;
    if (status == GM_OK)
        status = gm_arena_add(arena, grammar, out, error);
    if (status != GM_ERROR_LIMIT)
        return status;
    for (size_t i = 0, offset = 0; i < arena->count; offset += arena->residents[i++].bytes) {
        gm_resident *resident = &arena->residents[i];
        status = resident->offset == offset ? GM_OK : move(batch, resident, offset, stream, error);
        if (status != GM_OK)
            return status;
    }
    return gm_arena_add(arena, grammar, out, error);
}

static bool has_only_uploads(const gm_arena *arena) {
    for (size_t i = 0; i < arena->count; i++)
        if (arena->residents[i].uploads == 0)
            return false;
    return true;
}

/* `slot` is the one that is about to get the grammar, or NO_SLOT. */
static gm_status bring_in(gm_batch *batch, const gm_grammar *grammar, int32_t slot, gm_resident **out,
                          void *stream, gm_error *error) {
    *out = gm_arena_find(&batch->arena, grammar);
    if (*out)
        return GM_OK;
    gm_status status = add_by_evicting(batch, grammar, out, stream, error);
    if (status == GM_ERROR_LIMIT && (slot != NO_SLOT || !has_only_uploads(&batch->arena))) {
        status = take_census(batch, stream, error);
        if (status == GM_OK)
            status = add_by_evicting(batch, grammar, out, stream, error);
    }
    if (status == GM_ERROR_LIMIT && slot != NO_SLOT)
        status = add_by_packing(batch, grammar, slot, out, stream, error);
    if (status != GM_OK)
        return status;
    status = send_table(batch, grammar, (*out)->offset, stream, error);
    if (status != GM_OK)
        gm_arena_remove(&batch->arena, *out);
    return status;
}

gm_status gm_batch_store(gm_batch *batch, int32_t slot, gm_slot *content, void *stream, gm_error *error) {
    gm_terms *terms = &content->sequence.terms;
    gm_resident *resident = resident_in(batch, slot);
    if (resident)
        resident->last_use = ++batch->arena.clock;
    if (terms->grammar) {
        const gm_status status = bring_in(batch, terms->grammar, slot, &resident, stream, error);
        if (status != GM_OK)
            return status;
        resident->may_be_used = true;
        resident->last_use = ++batch->arena.clock;
        bind(batch, resident, &terms->table);
    }
    const gm_call call = {
        .operation = GM_PUT, .destination = gm_slot_at(&batch->view, slot), .content = content};
    const gm_status status = batch->backend->run(batch, &call, stream, error);
    if (status == GM_OK)
        batch->slot_grammars[slot] = terms->grammar;
    return status;
}

gm_status gm_batch_upload(gm_batch *batch, const gm_grammar *grammar, void *stream, gm_error *error) {
    if (!batch || !grammar)
        return gm_set_error(error, GM_ERROR_ARGUMENT, "`batch` or `grammar` is NULL");
    gm_resident *resident = NULL;
    gm_status status = gm_batch_check_vocabulary(batch, grammar, error);
    if (status != GM_OK)
        return status;
    status = bring_in(batch, grammar, NO_SLOT, &resident, stream, error);
    if (status == GM_OK)
        resident->uploads++;
    return status;
}

gm_status gm_batch_release(gm_batch *batch, const gm_grammar *grammar, void *stream, gm_error *error) {
    gm_resident *resident = batch ? gm_arena_find(&batch->arena, grammar) : NULL;
    if (!resident)
        return gm_set_error(error, GM_ERROR_ARGUMENT, "the grammar is not uploaded to this batch");
    if (resident->uploads <= 1)
        return evict(batch, resident, stream, error);
    resident->uploads--;
    return GM_OK;
}
