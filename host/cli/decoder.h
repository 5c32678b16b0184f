/* A small engine over gm_batch: mask the logits in place, take the largest, and advance by it. */
#ifndef CLI_DECODER_H
#define CLI_DECODER_H

#include "source.h"

#include <gramask/batch.h>

/* The caller fills `slots` and `logits` for each step, and reads `tokens`, `statuses` and `logits` after. */
typedef struct cli_decoder {
    gm_device device;
    uint32_t slot_count, width;
    int32_t *slots, *tokens, *statuses; /* one a row */
    float *logits;

    gm_batch *batch;
    gm_request request; /* what each sequence joins with */
    int32_t *device_slots, *device_tokens, *device_statuses;
    float *device_logits;
} cli_decoder;

/* `max_tokens` is the budget that the masks steer by. */
cli_decoder cli_decoder_create(const cli_source *source, uint32_t slot_count, uint32_t max_tokens);
/* Starts a sequence, and returns its status. */
gm_slot_status cli_decoder_join(const cli_decoder *decoder, int32_t slot);
void cli_decoder_step(const cli_decoder *decoder, uint32_t row_count);
/* Brings the last step's masked logits back into `logits`. */
void cli_decoder_fetch_logits(const cli_decoder *decoder, uint32_t row_count);
/* How many of the first `count` sequences the budget has narrowed. It overwrites `statuses`. */
uint32_t cli_decoder_count_narrowed(const cli_decoder *decoder, uint32_t count);
void cli_decoder_free(cli_decoder *decoder);

#endif
