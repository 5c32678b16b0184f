/* A position's whole bitmask on the host. Both calls write all `word_count` words, which may be more or
 * fewer than the vocabulary needs, and set no stop token. `budget` is as in gm_query. */
#ifndef GM_MASK_H
#define GM_MASK_H

#include "core/row.h"
#include "table/grammar.h"
#include "vector/vector.h"
#include "vocab/index.h"

/* Returns false if the step was rowless, so that the whole trie had to be walked. */
bool gm_mask_fill(const gm_grammar *grammar, const gm_position *position, uint32_t budget, uint32_t *words,
                  size_t word_count);
/* The same for a query and a vector variant of the caller's own. */
bool gm_mask_answer(const gm_vocab_index *index, const gm_vector_variant *vector, const gm_query *query,
                    uint32_t *words, size_t word_count);
/* Walks every token through the byte step, and reads no row. It exists to check the other paths. */
void gm_mask_reference(const gm_grammar *grammar, const gm_position *position, uint32_t budget,
                       uint32_t *words, size_t word_count);

#endif
