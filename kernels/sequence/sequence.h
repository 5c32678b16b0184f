/* One request's sequence: its position in a grammar, with the stop tokens, budget and reasoning around it.
 * The CPU batch and the kernels both run this. A sequence is a plain value that may be copied. */
#ifndef GM_SEQUENCE_H
#define GM_SEQUENCE_H

#include "../core/next_bytes.h"
#include "filter.h"
#include "marker.h"

#include <gramask/batch.h>

typedef struct gm_vocab_view {
    gm_tokens tokens;
    uint32_t size; /* special tokens included */
} gm_vocab_view;

/* Fixed when the request joins. */
typedef struct gm_terms {
    const gm_grammar
        *grammar;   /* the host's object, which the device only compares; NULL for a free sequence */
    gm_table table; /* opened here, to save the kernels a dependent load */
    uint64_t seed;
    float inverse_temperature; /* 0 for greedy */
    gm_filter filter;
    uint32_t max_tokens;        /* 0 for no budget */
    uint32_t reasoning_limit;   /* from this token count on, the marker is forced */
    bool budget_ends_reasoning; /* and the request's own cap would have let it go on */
    uint32_t stop_count;
    int32_t stops[GM_MAX_STOP_TOKENS];
    gm_marker marker;
} gm_terms;

enum { GM_LONGEST_GAP = 8 };

typedef struct gm_progress {
    uint32_t status, token_count;
    uint16_t matched; /* of the marker; reasoning is over once that is all of it */
    uint16_t gap;     /* bytes of whitespace that may still come between the marker and the document */
} gm_progress;

/* The state of a slot's ring of undo entries. */
typedef struct gm_history {
    uint32_t next, count;
    uint32_t ignored; /* tokens given since the sequence ended */
} gm_history;

typedef struct __attribute__((aligned(16))) gm_sequence {
    gm_terms terms;
    gm_progress progress;
    gm_history history;
    gm_position position;
} gm_sequence;

/* What one token overwrote. The registers' logged counts say how much of the log is in use. */
typedef struct __attribute__((aligned(16))) gm_undo {
    gm_progress progress;
    gm_registers registers;
    gm_log log;
} gm_undo;

GM_INLINE void gm_sequence_copy(gm_sequence *to, const gm_sequence *from) {
    to->terms = from->terms;
    to->progress = from->progress;
    gm_position_copy(&to->position, &from->position);
}

GM_INLINE bool gm_sequence_is_live(const gm_sequence *sequence) {
    return sequence->progress.status >= GM_SLOT_RUNNING && sequence->progress.status <= GM_SLOT_MUST_STOP;
}

GM_INLINE bool gm_sequence_is_reasoning(const gm_sequence *sequence) {
    return sequence->progress.matched < sequence->terms.marker.length;
}

/* How many more tokens may come before the stop token. */
GM_INLINE uint32_t gm_sequence_room(const gm_sequence *sequence) {
    const gm_terms *terms = &sequence->terms;
    if (terms->max_tokens == 0)
        return GM_NO_BUDGET;
    return terms->max_tokens - sequence->progress.token_count - (terms->stop_count > 0);
}

/* For a sequence with room for a token. */
GM_INLINE gm_query gm_sequence_query(const gm_vocab_view *vocab, const gm_sequence *sequence) {
    const uint32_t room = gm_sequence_room(sequence);
    const gm_query query = {&sequence->terms.table, &vocab->tokens, &sequence->position,
                            room == GM_NO_BUDGET ? room : room - 1, NULL};
    return query;
}

GM_INLINE gm_noise gm_sequence_noise(const gm_sequence *sequence) {
    return gm_noise_at(sequence->terms.seed, sequence->progress.token_count,
                       sequence->terms.inverse_temperature);
}

GM_INLINE bool gm_is_stop(const gm_terms *terms, int32_t token) {
    bool found = false;
    for (uint32_t i = 0; i < terms->stop_count; i++)
        found |= terms->stops[i] == token;
    return found;
}

/* ---- Masks ---- */

/* Where a sequence's mask comes from, stop tokens aside. */
typedef enum gm_rule { GM_RULE_GRAMMAR, GM_RULE_ANY, GM_RULE_MARKER, GM_RULE_NONE } gm_rule;

GM_INLINE gm_rule gm_sequence_rule(const gm_sequence *sequence) {
    if (sequence->progress.status >= GM_SLOT_MUST_STOP)
        return GM_RULE_NONE;
    if (gm_sequence_is_reasoning(sequence))
        return sequence->progress.token_count < sequence->terms.reasoning_limit ? GM_RULE_ANY
                                                                                : GM_RULE_MARKER;
    return sequence->terms.grammar ? GM_RULE_GRAMMAR : GM_RULE_ANY;
}

/* A live sequence that may take any token at all; its logits are not touched. */
GM_INLINE bool gm_sequence_is_free(const gm_sequence *sequence) {
    return !sequence->terms.grammar && sequence->progress.status == GM_SLOT_MAY_STOP;
}

/* A word of the mask under a rule other than the grammar, before gm_sequence_mark_words. */
GM_INLINE uint32_t gm_plain_word(uint32_t vocab_size, gm_rule rule, uint32_t word) {
    if (rule != GM_RULE_ANY || word > vocab_size / 32)
        return 0;
    return word < vocab_size / 32 ? ~0U : (1U << vocab_size % 32) - 1;
}

GM_INLINE void gm_assign_bit(uint32_t *words, uint32_t first_word, uint32_t word_count, int32_t token,
                             bool allowed) {
    const uint32_t word = (uint32_t)token / 32 - first_word;
    const uint32_t bit = 1U << (uint32_t)token % 32;
    if (word < word_count)
        words[word] = allowed ? words[word] | bit : words[word] & ~bit;
}

GM_INLINE bool gm_sequence_allows_stop(const gm_sequence *sequence, int32_t stop) {
    return sequence->progress.status != GM_SLOT_RUNNING ||
           (!gm_sequence_is_reasoning(sequence) &&
            gm_ends_with_token(&sequence->terms.table.automaton, &sequence->position, (uint32_t)stop));
}

/* Completes some words of a sequence's mask with its stop tokens and its forced marker. */
GM_INLINE void gm_sequence_mark_words(const gm_sequence *sequence, uint32_t *words, uint32_t first_word,
                                      uint32_t word_count) {
    const gm_terms *terms = &sequence->terms;
    for (uint32_t i = 0; i < terms->stop_count; i++)
        gm_assign_bit(words, first_word, word_count, terms->stops[i],
                      gm_sequence_allows_stop(sequence, terms->stops[i]));
    if (gm_sequence_rule(sequence) == GM_RULE_MARKER)
        gm_assign_bit(words, first_word, word_count, terms->marker.tokens[sequence->progress.matched], true);
}

/* The whitespace tokens that may come before the document, beside those of its grammar, or NULL. */
GM_INLINE const uint32_t *gm_gap_tokens(const gm_sequence *sequence, const gm_query *query) {
    gm_log log;
    const gm_cursor start = gm_cursor_at(&sequence->position, &log);
    if (sequence->progress.gap == 0 || !gm_within_budget(query, &start))
        return NULL;
    return gm_shared_bitmap(query->tokens, GM_BITMAP_SHORT_SPACE + (uint32_t)sequence->progress.gap);
}

/* Whether it is the budget that forces the marker, or the end. A budget narrows a grammar's own mask too,
   which only making that mask can tell. */
GM_INLINE bool gm_sequence_is_cut(const gm_sequence *sequence) {
    const gm_terms *terms = &sequence->terms;
    const uint32_t status = sequence->progress.status;
    if (terms->max_tokens == 0)
        return false;
    if (status == GM_SLOT_RUNNING)
        return terms->budget_ends_reasoning && gm_sequence_rule(sequence) == GM_RULE_MARKER;
    if (status != (terms->stop_count > 0 ? GM_SLOT_MUST_STOP : GM_SLOT_FINISHED))
        return false;
    const gm_query unbounded = {&terms->table, NULL, &sequence->position, GM_NO_BUDGET, NULL};
    uint8_t byte = 0;
    return terms->grammar ? gm_next_bytes(&unbounded, 1, &byte) > 0 || gm_allows_a_token_edge(&unbounded)
                          : gm_sequence_room(sequence) == 0;
}

/* ---- Tokens ---- */

/* The status of a sequence that has not stopped or failed. */
GM_INLINE gm_slot_status gm_sequence_settle(const gm_vocab_view *vocab, const gm_sequence *sequence) {
    const gm_terms *terms = &sequence->terms;
    gm_log log;
    if (gm_sequence_is_reasoning(sequence) ||
        (terms->grammar && !gm_is_complete(&terms->table.automaton, gm_cursor_at(&sequence->position, &log))))
        return GM_SLOT_RUNNING;
    const gm_query query = gm_sequence_query(vocab, sequence);
    uint8_t byte = 0;
    if (gm_sequence_room(sequence) > 0 &&
        (!terms->grammar || gm_next_bytes(&query, 1, &byte) > 0 || gm_allows_a_token_edge(&query)))
        return GM_SLOT_MAY_STOP;
    return terms->stop_count > 0 ? GM_SLOT_MUST_STOP : GM_SLOT_FINISHED;
}

GM_INLINE void gm_note_place(const gm_sequence *sequence, gm_undo *undo) {
    undo->progress = sequence->progress;
    undo->registers = sequence->position.registers;
}

GM_INLINE void gm_note_overwritten(const gm_cursor *cursor, gm_undo *undo) {
    undo->registers.logged_frames = cursor->registers.logged_frames;
    undo->registers.logged_records = cursor->registers.logged_records;
    for (uint32_t i = 0; i < cursor->registers.logged_frames; i++) {
        undo->log.frame_index[i] = cursor->log->frame_index[i];
        undo->log.frames[i] = cursor->base->frames[cursor->log->frame_index[i]];
    }
    for (uint32_t i = 0; i < cursor->registers.logged_records; i++) {
        undo->log.record_index[i] = cursor->log->record_index[i];
        undo->log.records[i] = cursor->base->records[cursor->log->record_index[i]];
    }
}

/* Takes the sequence to where a cursor from its position has got. `undo` has the place before, or is NULL. */
GM_INLINE void gm_sequence_move(gm_sequence *sequence, const gm_cursor *cursor, gm_undo *undo) {
    sequence->progress.gap = 0;
    if (undo)
        gm_note_overwritten(cursor, undo);
    gm_cursor_commit(cursor, &sequence->position);
}

/* A token that the grammar refuses, before the document has begun. */
GM_INLINE bool gm_sequence_take_gap(const gm_query *query, gm_sequence *sequence, uint32_t token) {
    const uint32_t *blank = gm_gap_tokens(sequence, query);
    if (!blank || token >= query->tokens->token_count || !(blank[token / 32] >> token % 32 & 1U))
        return false;
    sequence->progress.gap -= (uint16_t)(query->tokens->offsets[token + 1] - query->tokens->offsets[token]);
    return true;
}

GM_INLINE bool gm_sequence_reason(const gm_vocab_view *vocab, gm_sequence *sequence, uint32_t token) {
    gm_progress *progress = &sequence->progress;
    const uint32_t matched =
        gm_marker_after(&sequence->terms.marker, &vocab->tokens, progress->matched, token);
    if (matched == GM_OVERRUN)
        return false;
    progress->matched = (uint16_t)matched;
    const bool has_gap = sequence->terms.grammar && !sequence->terms.marker.is_tight;
    progress->gap = has_gap && !gm_sequence_is_reasoning(sequence) ? GM_LONGEST_GAP : 0;
    return true;
}

/* A token other than a stop. A refusal changes nothing. */
GM_INLINE bool gm_sequence_take(const gm_vocab_view *vocab, gm_sequence *sequence, int32_t token,
                                gm_undo *undo) {
    const gm_rule rule = gm_sequence_rule(sequence);
    gm_progress *progress = &sequence->progress;
    if (rule == GM_RULE_GRAMMAR) {
        const gm_query query = gm_sequence_query(vocab, sequence);
        gm_log log;
        gm_cursor cursor = gm_cursor_at(&sequence->position, &log);
        if (!gm_step_token(&query.table->automaton, query.tokens, &cursor, (uint32_t)token) ||
            !gm_within_budget(&query, &cursor))
            return gm_sequence_take_gap(&query, sequence, (uint32_t)token);
        gm_sequence_move(sequence, &cursor, undo);
        return true;
    }
    if (rule == GM_RULE_NONE || (uint32_t)token >= vocab->size ||
        (rule == GM_RULE_MARKER && token != sequence->terms.marker.tokens[progress->matched]))
        return false;
    return !gm_sequence_is_reasoning(sequence) || gm_sequence_reason(vocab, sequence, (uint32_t)token);
}

/* Gives a live sequence a token, and fails it unless its mask allows that. `undo` may be NULL. */
GM_OUTLINE bool gm_sequence_accept(const gm_vocab_view *vocab, gm_sequence *sequence, int32_t token,
                                   gm_undo *undo) {
    gm_progress *progress = &sequence->progress;
    if (undo)
        gm_note_place(sequence, undo);
    const bool stops = gm_is_stop(&sequence->terms, token);
    if (stops ? !gm_sequence_allows_stop(sequence, token) : !gm_sequence_take(vocab, sequence, token, undo)) {
        progress->status = GM_SLOT_FAILED;
        return false;
    }
    progress->token_count++;
    progress->status = stops ? GM_SLOT_FINISHED : gm_sequence_settle(vocab, sequence);
    return true;
}

GM_INLINE void gm_sequence_undo(gm_sequence *sequence, gm_undo *undo) {
    const gm_cursor earlier = {undo->registers, &sequence->position, &undo->log};
    gm_cursor_commit(&earlier, &sequence->position);
    sequence->progress = undo->progress;
}

#endif
