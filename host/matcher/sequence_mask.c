/* Puts the rules around a grammar into its mask. */
#include "matcher/sequence_mask.h"

#include "matcher/mask.h"

static bool fill_by_grammar(const gm_vector_variant *vector, const gm_sequence *sequence,
                            const gm_query *query, uint32_t *words, uint32_t word_count) {
    const bool has_rows =
        gm_mask_answer(sequence->terms.grammar->vocab->index, vector, query, words, word_count);
    const uint32_t *blank = gm_gap_tokens(sequence, query);
    for (uint32_t word = 0; blank && word < word_count && word < query->tokens->word_count; word++)
        words[word] |= blank[word];
    return has_rows;
}

static void fill_plainly(const gm_vocab_view *vocab, const gm_sequence *sequence, uint32_t *words,
                         uint32_t word_count) {
    const gm_rule rule = gm_sequence_rule(sequence);
    for (uint32_t word = 0; word < word_count; word++)
        words[word] = gm_plain_word(vocab->size, rule, word);
    gm_overruns search = gm_overruns_start(0, 1);
    for (uint32_t token = 0; rule == GM_RULE_ANY && gm_sequence_is_reasoning(sequence) &&
                             gm_next_overrun(&sequence->terms.marker, &vocab->tokens,
                                             sequence->progress.matched, &search, &token);)
        gm_assign_bit(words, 0, word_count, (int32_t)token, false);
}

bool gm_sequence_fill(const gm_vocab_view *vocab, const gm_vector_variant *vector,
                      const gm_sequence *sequence, const gm_query *query, uint32_t *words,
                      uint32_t word_count) {
    bool has_rows = true;
    if (gm_sequence_rule(sequence) == GM_RULE_GRAMMAR)
        has_rows = fill_by_grammar(vector, sequence, query, words, word_count);
    else
        fill_plainly(vocab, sequence, words, word_count);
    gm_sequence_mark_words(sequence, words, 0, word_count);
    return has_rows;
}
