/* Gives each node of a machine's lexicons its row and its cost in tokens. */
#ifndef GM_LEXICON_ROWS_H
#define GM_LEXICON_ROWS_H

#include "table/rows.h"

/* Also sets the rows of the states that read the nodes. Returns the savings of the lexicons alone. */
gm_savings gm_spell_lexicons(const gm_machine *machine, const gm_vocab_index *index, gm_rows *rows);

#endif
