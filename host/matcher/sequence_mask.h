/* A sequence's whole mask on the host, for matchers and the CPU's batches alike. */
#ifndef GM_SEQUENCE_MASK_H
#define GM_SEQUENCE_MASK_H

#include "sequence/sequence.h"
#include "vector/vector.h"

/* `query` is the sequence's own, perhaps with another budget. Returns false if the step was rowless. */
bool gm_sequence_fill(const gm_vocab_view *vocab, const gm_vector_variant *vector,
                      const gm_sequence *sequence, const gm_query *query, uint32_t *words,
                      uint32_t word_count);

#endif
