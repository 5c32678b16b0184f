/* Grammars, vocabularies and logits for the tests that compare a batch with its oracles. */
#ifndef GM_SAMPLES_H
#define GM_SAMPLES_H

#include "oracle.h"

enum { SAMPLE_GRAMMARS = 15 };

/* Compiles and uploads them all. Between them they have stacks, counters, records and every kind of part. */
void upload_samples(const gm_grammar *grammars[SAMPLE_GRAMMARS]);
/* With any mix of reasoning, budget, stop tokens and ways to sample. */
gm_request draw_request(const gm_grammar *grammar);
/* The tokens of an awkward_vocab, scattered so that every tile has some of each kind. The last is the stop.
 */
gm_vocab *wide_vocab(uint32_t size);

/* A tensor on both the host and the device, with guard elements before, between and after its rows. */
typedef struct tensor {
    gm_logits logits; /* points to the device's copy */
    char *host, *device;
    size_t bytes, offset;
} tensor;

/* `logits` needs no size and no data. The first row starts `shift` elements past a 64-byte boundary.
   `value` gives each element; NULL means any bits at all. */
tensor make_tensor(gm_logits logits, uint32_t row_count, uint32_t shift, float (*value)(void));
char *host_row(const tensor *both, size_t row);
/* Masks a row of the host's copy by `words`, past which all is forbidden. Returns whether the row had to be
   given a finite logit. */
bool expect_mask(tensor *both, size_t row, const uint32_t *words, uint32_t word_count, const int32_t *map);
/* The two copies must be the same in every bit. Frees the host's. */
void compare_and_free(tensor *both);

float ordinary_logit(void);
/* Ties, both zeros, NaN and the infinities. */
float awkward_logit(void);

#endif
