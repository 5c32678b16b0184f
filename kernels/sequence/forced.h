/* Jump-forward: the text that a grammar forces next, and that text as tokens. */
#ifndef GM_FORCED_H
#define GM_FORCED_H

#include "sequence.h"

enum {
    GM_FORCED_BYTES = 512, /* how far one call looks ahead for tokens */
    GM_SPANNING_TRIES = 128
};

/* Advances a position for as long as just one byte can follow and the text can't end. It stops where a
   token may come by its ID, since a special token must not be spelled out in pieces. */
GM_INLINE uint32_t gm_take_forced_text(const gm_table *table, gm_position *position, char *text,
                                       uint32_t capacity) {
    const gm_query query = {table, NULL, position, GM_NO_BUDGET, NULL};
    uint32_t length = 0;
    for (uint8_t byte = 0; length < capacity; text[length++] = (char)byte) {
        gm_log log;
        gm_cursor cursor = gm_cursor_at(position, &log);
        if (gm_is_complete(&table->automaton, cursor) || gm_next_bytes(&query, 2, &byte) != 1 ||
            gm_allows_a_token_edge(&query) || !gm_step_bytes(&table->automaton, &cursor, &byte, 1))
            break;
        gm_cursor_commit(&cursor, position);
    }
    return length;
}

/* Whether an allowed token may start with all of the text and go on. Such tokens are the next in order after
   the text's rank. Where there are too many to try, it is taken that one does. */
GM_INLINE bool gm_may_span(const gm_query *query, uint32_t rank, const uint8_t *text, uint32_t length) {
    for (uint32_t index = rank; index < query->tokens->sorted_count; index++) {
        const gm_comparison next = gm_compare_sorted(query->tokens, index, text, length);
        if (next.common < length)
            return false;
        if (index - rank == GM_SPANNING_TRIES || gm_allows_token(query, next.token))
            return true;
    }
    return false;
}

/* Spells a sequence's forced text by longest match, advancing it, and returns how many tokens that took. */
GM_INLINE uint32_t gm_take_forced_tokens(const gm_vocab_view *vocab, gm_sequence *sequence,
                                         const uint8_t *text, uint32_t length, int32_t *tokens,
                                         uint32_t capacity) {
    uint32_t count = 0;
    while (count < capacity && length > 0) {
        const gm_query query = gm_sequence_query(vocab, sequence);
        const uint32_t rank = gm_rank_text(&vocab->tokens, vocab->tokens.sorted_count, text, length);
        if (gm_may_span(&query, rank, text, length))
            break;
        const gm_comparison match = gm_longest_token(&vocab->tokens, rank, text, length);
        if (match.length == 0 || !gm_sequence_accept(vocab, sequence, (int32_t)match.token, NULL))
            break;
        tokens[count++] = (int32_t)match.token;
        text += match.length;
        length -= match.length;
    }
    return count;
}

/* Both leave a sequence as it is, and work in `copy`. */
GM_OUTLINE uint32_t gm_look_for_text(const gm_sequence *sequence, gm_sequence *copy, char *text,
                                     uint32_t capacity) {
    if (gm_sequence_rule(sequence) != GM_RULE_GRAMMAR)
        return 0;
    gm_sequence_copy(copy, sequence);
    return gm_take_forced_text(&copy->terms.table, &copy->position, text, capacity);
}

GM_INLINE uint32_t gm_look_for_tokens(const gm_vocab_view *vocab, const gm_sequence *sequence,
                                      gm_sequence *copy, char text[GM_FORCED_BYTES], int32_t *tokens,
                                      uint32_t capacity) {
    const uint32_t length = gm_look_for_text(sequence, copy, text, GM_FORCED_BYTES);
    if (length == 0)
        return 0;
    gm_sequence_copy(copy, sequence);
    return gm_take_forced_tokens(vocab, copy, (const uint8_t *)text, length, tokens, capacity);
}

#endif
