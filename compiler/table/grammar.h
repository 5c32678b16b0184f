/* A compiled grammar: its table, its warnings and the vocabulary that it is for. */
#ifndef GM_GRAMMAR_H
#define GM_GRAMMAR_H

#include "core/table.h"
#include "vocab/vocab.h"

struct gm_grammar {
    atomic_size_t references;
    gm_vocab *vocab;
    gm_table_block *block;
    gm_table table; /* points into the block */
    gm_warning *warnings;
    size_t warning_count;
};

/* Takes `block`, which comes from gm_block_allocate, also when it fails. Copies the warnings. */
gm_status gm_grammar_create(const gm_vocab *vocab, gm_table_block *block, const gm_warning *warnings,
                            size_t warning_count, gm_grammar **out, gm_error *error);
gm_grammar *gm_grammar_retain(const gm_grammar *grammar);

#endif
