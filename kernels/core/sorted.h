/* Searches for text among the tokens in byte order. */
#ifndef GM_SORTED_H
#define GM_SORTED_H

#include "table.h"

/* How a token of the sorted list stands to some text. */
typedef struct gm_comparison {
    uint32_t token, length, common;
    bool is_after;
} gm_comparison;

GM_INLINE gm_comparison gm_compare_sorted(const gm_tokens *tokens, uint32_t index, const uint8_t *text,
                                          uint32_t length) {
    const uint32_t token = gm_item_token(tokens->sorted[index]);
    const uint8_t *bytes = tokens->text + tokens->offsets[token];
    gm_comparison result = {token, tokens->offsets[token + 1] - tokens->offsets[token], 0, false};
    while (result.common < result.length && result.common < length &&
           bytes[result.common] == text[result.common])
        result.common++;
    result.is_after = result.common < result.length &&
                      (result.common == length || bytes[result.common] > text[result.common]);
    return result;
}

/* How many of the first `count` sorted tokens are not after the text. */
GM_INLINE uint32_t gm_rank_text(const gm_tokens *tokens, uint32_t count, const uint8_t *text,
                                uint32_t length) {
    uint32_t low = 0;
    while (low < count) {
        const uint32_t middle = low + (count - low) / 2;
        if (gm_compare_sorted(tokens, middle, text, length).is_after)
            count = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* The longest token that starts the text, with a length of 0 where there is none. It is the token just before
   the text's rank, or else starts what that token has in common with the text. */
GM_INLINE gm_comparison gm_longest_token(const gm_tokens *tokens, uint32_t rank, const uint8_t *text,
                                         uint32_t length) {
    while (rank > 0) {
        const gm_comparison before = gm_compare_sorted(tokens, rank - 1, text, length);
        if (before.common == before.length)
            return before;
        length = before.common;
        rank = gm_rank_text(tokens, rank - 1, text, length);
    }
    const gm_comparison none = {0, 0, 0, false};
    return none;
}

#endif
