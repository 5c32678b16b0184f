/* A request's terms: what it asks for, checked against the vocabulary and its grammar. */
#ifndef GM_TERMS_H
#define GM_TERMS_H

#include "sequence/sequence.h"

/* Makes a zeroed sequence stand at the start of the request, reading the grammar's table on the host. */
gm_status gm_sequence_begin(const gm_vocab *vocab, gm_request request, gm_sequence *sequence,
                            gm_error *error);

#endif
