/* The argument structs that matchers and batches both take. */
#ifndef GM_ARGUMENTS_H
#define GM_ARGUMENTS_H

#include <gramask/batch.h>

/* This keeps token arithmetic well inside 32 bits. */
enum { GM_MAX_COLUMNS = 1 << 24 };

/* Each reads a caller's struct into a zeroed one of ours. Both `length` and `token_count` are then set. */
gm_status gm_read_spans(gm_token_spans *spans, const gm_token_spans *given, uint32_t count, gm_error *error);
gm_status gm_read_bitmask(gm_bitmask *bitmask, const gm_bitmask *given, gm_error *error);

#endif
