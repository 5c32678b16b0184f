/* Takes out of a mask the tokens that its budget refuses, where rows can't tell which those are. */
#ifndef GM_TRIM_H
#define GM_TRIM_H

#include "core/row.h"
#include "vocab/index.h"

/* `words` is the query's mask with no budget. Tokens too long for the trie are left as they are. */
void gm_mask_trim(const gm_vocab_index *index, const gm_query *query, uint32_t *words, uint32_t word_count);

#endif
