/* The parts of a row that a budget or the depth limit leaves in doubt. Both calls change only the first
 * `word_count` words of a mask, which are no more than a bitmap has. */
#ifndef GM_DOUBTS_H
#define GM_DOUBTS_H

#include "matcher/sieve.h"

/* Adds the tokens that their length allows, where the part has an example. */
void gm_add_by_length(const gm_query *query, const gm_part *part, const gm_link *link, uint32_t *words,
                      uint32_t word_count);
/* Sets or clears each of a part's tokens that only a walk can settle. It overrules the call above. */
void gm_walk_doubts(gm_sieve *sieve, const gm_part *part, const gm_link *link, uint32_t *words,
                    uint32_t word_count);

#endif
