/* The CPU backend. Each row's mask is made in one scratch bitmask, which stays in the cache, and handed to a
 * vector variant. */
#include "batch/batch.h"

#include "base/context.h"
#include "batch/prefetch.h"
#include "matcher/mask.h"
#include "sequence/operations.h"

#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 64 };

typedef struct cpu_state {
    const gm_vector_variant *vector;
    gm_lookahead room;
    uint32_t word_count; /* enough for the vocabulary */
    uint32_t words[];
} cpu_state;

/* A mask of tokens. Those past its words are forbidden. */
typedef struct bits {
    const uint32_t *words;
    uint32_t word_count;
} bits;

/* ---- Masks ---- */

static void fill_words(const gm_call *call, const gm_sequence *sequence, uint32_t *words,
                       uint32_t word_count) {
    const gm_vocab_view *vocab = &call->view.vocab;
    const gm_rule rule = gm_sequence_rule(sequence);
    if (rule == GM_RULE_GRAMMAR)
        gm_mask_fill(sequence->terms.grammar, &sequence->position, gm_sequence_query(vocab, sequence).budget,
                     words, word_count);
    else
        for (uint32_t word = 0; word < word_count; word++)
            words[word] = gm_plain_word(vocab->size, rule, word);
    gm_sequence_mark_words(sequence, words, 0, word_count);
}

/* The sequence at a node of its draft, or NULL where it has no mask there. */
static const gm_sequence *reach(cpu_state *state, const gm_call *call, uint32_t index, uint32_t node) {
    gm_slot *slot = gm_call_slot(call, index);
    if (!slot || !gm_sequence_is_live(&slot->sequence))
        return NULL;
    if (call->rows.node_count == 1)
        return &slot->sequence;
    const gm_draft draft = gm_draft_of(&call->rows, index);
    gm_sequence_copy(&state->room.copy, &slot->sequence);
    return gm_reach_node(&call->view, slot, &state->room.copy, &draft, node) ? &state->room.copy : NULL;
}

static uint32_t word_at(bits mask, uint32_t word) {
    return word < mask.word_count ? mask.words[word] : 0;
}

/* The mask of the 32 columns from `column` on; bits past the width mean nothing. */
static uint32_t column_word(const gm_logits *logits, bits mask, uint32_t column) {
    if (!logits->token_map) {
        const uint32_t token = logits->first_token + column;
        return (uint32_t)(((uint64_t)word_at(mask, token / 32 + 1) << 32 | word_at(mask, token / 32)) >>
                          token % 32);
    }
    uint32_t word = 0;
    for (uint32_t i = 0; i < 32 && column + i < logits->width; i++) {
        const uint32_t token = (uint32_t)logits->token_map[column + i];
        word |= (word_at(mask, token / 32) >> token % 32 & 1U) << i;
    }
    return word;
}

/* The first set bit below `count`, or -1. */
static int32_t first_allowed(const uint32_t *words, uint32_t count) {
    for (uint32_t first = 0; first < count; first += 32) {
        if (words[first / 32] == 0)
            continue;
        const uint32_t found = first + gm_lowest_bit(words[first / 32]);
        return found < count ? (int32_t)found : -1;
    }
    return -1;
}

/* Masks a row, and returns whether any column was allowed. The mask's own words serve as far as they line up
   with the columns; the rest are gathered a piece at a time. */
static bool apply(const cpu_state *state, const gm_logits *logits, char *row, bits mask) {
    uint32_t gathered[256];
    bool allowed = false;
    for (uint32_t column = 0, count = 0; column < logits->width; column += count) {
        const uint32_t token = logits->first_token + column;
        const bool lines_up = !logits->token_map && token % 32 == 0 && token / 32 < mask.word_count;
        const uint32_t *words = lines_up ? mask.words + token / 32 : gathered;
        count = lines_up ? mask.word_count * 32 - token : sizeof gathered * 8;
        count = count < logits->width - column ? count : logits->width - column;
        for (uint32_t i = 0; !lines_up && i < count; i += 32)
            gathered[i / 32] = column_word(logits, mask, column + i);
        state->vector->apply(
            (gm_logit_row){row + (size_t)column * gm_logit_bytes(logits->type), count, logits->type}, words);
        allowed = allowed || first_allowed(words, count) >= 0;
    }
    return allowed;
}

static void mask_row(cpu_state *state, const gm_call *call, uint32_t index, uint32_t node) {
    gm_slot *slot = NULL;
    bits mask = {state->words, state->word_count};
    if (call->operation == GM_APPLY_BITMASK) {
        mask = (bits){gm_call_source_row(call, index, node), call->bitmask.word_count};
        if (!mask.words)
            return;
    } else {
        slot = gm_call_slot(call, index);
        const gm_sequence *sequence = reach(state, call, index, node);
        if (!sequence || gm_sequence_is_free(sequence))
            return;
        fill_words(call, sequence, state->words, state->word_count);
    }
    char *row = gm_logits_row(&call->logits, gm_call_row(call, index, node));
    if (!apply(state, &call->logits, row, mask) && !call->logits.is_shard)
        gm_rescue_row(call, slot, index, node);
}

static void fill_row(cpu_state *state, const gm_call *call, uint32_t index, uint32_t node) {
    uint32_t *words = gm_bitmask_row(&call->bitmask, gm_call_row(call, index, node));
    const gm_sequence *sequence = reach(state, call, index, node);
    if (sequence && !gm_sequence_is_free(sequence))
        fill_words(call, sequence, words, call->bitmask.word_count);
    else
        memset(words, 0xFF, call->bitmask.word_count * sizeof *words);
}

/* ---- Sampling ---- */

/* -1 where the node has no allowed token. */
static int32_t pick(cpu_state *state, const gm_call *call, uint32_t index, uint32_t node) {
    const gm_sequence *sequence = reach(state, call, index, node);
    if (!sequence)
        return -1;
    const uint32_t size = call->view.vocab.size;
    const gm_logit_row row = {gm_logits_row(&call->logits, gm_call_row(call, index, node)),
                              call->logits.width < size ? call->logits.width : size, call->logits.type};
    const bool is_free = gm_sequence_is_free(sequence);
    const uint32_t *allowed = is_free ? NULL : state->words;
    if (!is_free)
        fill_words(call, sequence, state->words, state->word_count);
    const gm_noise noise = gm_sequence_noise(sequence);
    const int32_t best = noise.inverse_temperature == 0 ? state->vector->argmax(row, allowed)
                                                        : state->vector->sample(row, allowed, &noise);
    if (best >= 0)
        return best;
    return is_free ? 0 : first_allowed(allowed, row.width);
}

/* Only the nodes that the picks lead to are sampled. */
static void sample(cpu_state *state, const gm_call *call, uint32_t index) {
    const gm_draft draft = gm_draft_of(&call->rows, index);
    unsigned long long picks[GM_MAX_DRAFT_NODES];
    for (int32_t node = 0; node >= 0;) {
        const int32_t token = pick(state, call, index, (uint32_t)node);
        picks[node] = ~(uint32_t)token;
        node = token < 0 ? -1 : gm_draft_find_child(&draft, node, token);
    }
    gm_take_picks(call, index, picks);
}

/* ---- The backend ---- */

static void fork_slots(const gm_call *call) {
    for (uint32_t index = 0; index < call->rows.count; index++)
        if (gm_fork_source(call, index))
            memcpy(gm_fork_staging(call, index), gm_fork_source(call, index), call->view.slot_bytes);
    for (uint32_t index = 0; index < call->rows.count; index++) {
        if (gm_fork_source(call, index))
            memcpy(gm_call_slot(call, index), gm_fork_staging(call, index), call->view.slot_bytes);
        gm_finish_fork(call, index);
    }
}

static void run_sequence(cpu_state *state, const gm_call *call, uint32_t index) {
    if (gm_is_update(call->operation))
        gm_run_update(call, index);
    else if (gm_is_lookahead(call->operation))
        gm_run_lookahead(call, index, &state->room);
    else if (call->operation == GM_SAMPLE)
        sample(state, call, index);
    else
        for (uint32_t node = 0; node < call->rows.node_count; node++)
            (call->operation == GM_FILL_BITMASK ? fill_row : mask_row)(state, call, index, node);
}

/* The sequences advance together, before any of their logits passes through the cache. */
static void run_group(cpu_state *state, const gm_call *call, uint32_t first) {
    const uint32_t end = gm_prefetch_end(call, first);
    if (call->operation == GM_MASK && call->input) {
        gm_prefetch_advance(call, first);
        for (uint32_t index = first; index < end; index++)
            if (gm_call_slot(call, index))
                gm_slot_advance(&call->view, gm_call_slot(call, index), call->input[index]);
    }
    if (call->operation == GM_MASK || call->operation == GM_FILL_BITMASK || call->operation == GM_SAMPLE)
        gm_prefetch_masks(call, first);
    for (uint32_t index = first; index < end; index++)
        run_sequence(state, call, index);
}

static gm_status run(gm_batch *batch, const gm_call *call, void *stream, gm_error *error) {
    (void)stream;
    (void)error;
    if (call->operation == GM_PUT)
        *call->destination = *call->content;
    else if (call->operation == GM_FORK)
        fork_slots(call);
    else
        for (uint32_t first = 0; first < call->rows.count; first = gm_prefetch_end(call, first))
            run_group(batch->state, call, first);
    return GM_OK;
}

static gm_status allocate(gm_batch *batch, size_t bytes, const void *content, void **out, gm_error *error) {
    (void)batch;
    *out = bytes < SIZE_MAX / 2 ? aligned_alloc(ALIGNMENT, (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT)
                                : NULL;
    if (!*out)
        return gm_set_error(error, GM_ERROR_MEMORY, "out of memory");
    if (content)
        memcpy(*out, content, bytes);
    else
        memset(*out, 0, bytes);
    return GM_OK;
}

static void deallocate(gm_batch *batch, void *memory) {
    (void)batch;
    free(memory);
}

static gm_status copy(gm_batch *batch, void *to, const void *from, size_t bytes, bool wait, void *stream,
                      gm_error *error) {
    (void)batch;
    (void)wait;
    (void)stream;
    (void)error;
    if (bytes > 0)
        memmove(to, from, bytes);
    return GM_OK;
}

void gm_cpu_set_vector(gm_batch *batch, const gm_vector_variant *vector) {
    ((cpu_state *)batch->state)->vector = vector;
}

static gm_status open_cpu(gm_batch *batch, const gm_batch_options *options, gm_error *error) {
    (void)options;
    const uint32_t word_count = (batch->vocab->token_count + 31) / 32;
    const gm_status status =
        allocate(batch, sizeof(cpu_state) + word_count * sizeof(uint32_t), NULL, &batch->state, error);
    if (!batch->state)
        return status;
    ((cpu_state *)batch->state)->word_count = word_count;
    gm_cpu_set_vector(batch, gm_vector_best());
    return GM_OK;
}

static void close_cpu(gm_batch *batch) {
    free(batch->state);
}

const gm_backend gm_cpu_backend = {open_cpu, close_cpu, allocate, deallocate, copy, run, true};
