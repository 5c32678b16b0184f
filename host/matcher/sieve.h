/* Decides many tokens at one position, and remembers what their walks have in common. */
#ifndef GM_SIEVE_H
#define GM_SIEVE_H

#include "core/row.h"

enum { GM_SIEVE_PLACES = 96, GM_SIEVE_ENDINGS = 64 };

/* Where some bytes lead from the position, with nothing logged. */
typedef struct gm_sieve_place {
    gm_registers registers;
    bool is_blind; /* it stands for texts that differ in their hash, which is left at 0 */
} gm_sieve_place;

typedef struct gm_sieve {
    const gm_query *query;

    uint32_t place_count;
    uint8_t buckets[256]; /* the last place with each digest */
    uint8_t verdicts[GM_SIEVE_PLACES];
    gm_sieve_place places[GM_SIEVE_PLACES];
    uint8_t moves[GM_SIEVE_PLACES][256];

    uint64_t known, affordable; /* a bit for each ending */
    gm_registers endings[GM_SIEVE_ENDINGS];

    /* The last token that was walked, but for its last byte, and the cursor after that. Its state is dead if
       that is refused. */
    const uint8_t *stem;
    uint32_t stem_length;
    gm_cursor after_stem;
    gm_log log;
} gm_sieve;

/* It costs next to nothing until a token is sifted. */
static inline void gm_sieve_start(gm_sieve *sieve, const gm_query *query) {
    sieve->query = query;
    sieve->place_count = 0;
}

/* Sets or clears the bit of each of the run's tokens, or of those in the layer if it has any bits. */
void gm_sift_items(gm_sieve *sieve, gm_item_run run, gm_layer layer, uint32_t *words, uint32_t word_count);
/* The same for a run from gm_odd_tokens, a box at a time. */
void gm_sift_odd_tokens(gm_sieve *sieve, gm_item_run run, gm_layer layer, uint32_t *words,
                        uint32_t word_count);

#endif
