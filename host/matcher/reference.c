/* The plain reference: every token's bytes go through the byte step. */
#include "matcher/mask.h"

#include <string.h>

void gm_mask_reference(const gm_grammar *grammar, const gm_position *position, uint32_t budget,
                       uint32_t *words, size_t word_count) {
    const gm_query query = {&grammar->table, &grammar->vocab->index->tokens, position, budget, NULL};
    memset(words, 0, word_count * sizeof *words);
    for (uint32_t token = 0; token < grammar->vocab->token_count && token / 32 < word_count; token++)
        if (gm_allows_token(&query, token))
            words[token / 32] |= 1U << token % 32;
}
