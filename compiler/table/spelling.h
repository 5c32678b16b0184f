/* Fits a finished machine to a vocabulary's way of spelling text. */
#ifndef GM_TABLE_SPELLING_H
#define GM_TABLE_SPELLING_H

#include "ir/machine.h"
#include "vocab/index.h"

/* SentencePiece drops a first space where the output is decoded alone, and keeps it after a prompt. */
void gm_fit_dummy_prefix(gm_machine *machine, bool decoded_alone);

/* Plans finish byte by byte, so each byte that they may use must be a token, or a mask could lead to a dead
   end. Fails with GM_ERROR_VOCABULARY where one is not. */
void gm_require_bytes(const gm_machine *machine, const gm_vocab_index *index);
/* Whether a plan may have to take one of a state's edges, and can't do as well with one of `bytes`. */
bool gm_needs_edge(const gm_automaton *automaton, uint32_t number, const gm_edge *edge,
                   const gm_byte_set *bytes);

#endif
