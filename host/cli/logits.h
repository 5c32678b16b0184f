/* A stand-in for a model. Its logits depend on a seed, the step and the text so far, never on a mask.
 * They carry Gumbel noise, so that taking the largest is sampling. */
#ifndef CLI_LOGITS_H
#define CLI_LOGITS_H

#include "support.h"

typedef struct cli_model cli_model;

/* `trigger` is the tool trigger that was given, or NULL. */
cli_model *cli_model_create(const gm_vocab *vocab, const gm_grammar *grammar, const char *trigger);
/* Writes a logit for each ID of the vocabulary. */
void cli_model_logits(const cli_model *model, uint64_t seed, uint32_t step, cli_text text, float *logits);
void cli_model_free(cli_model *model);

#endif
