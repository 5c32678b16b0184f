/* Checks spans and bitmasks, and fills in their defaults. */
#include "matcher/arguments.h"

#include "base/context.h"

gm_status gm_read_spans(gm_token_spans *spans, const gm_token_spans *given, uint32_t count, gm_error *error) {
    const gm_status status = gm_read_struct(spans, sizeof *spans, given, "spans", error);
    if (status != GM_OK)
        return status;
    const uint64_t total = spans->starts ? spans->token_count : (uint64_t)spans->length * count;
    if (total > INT32_MAX)
        return gm_set_error(error, GM_ERROR_ARGUMENT, "the spans must have under 2^31 tokens in all");
    if (!spans->starts && spans->length == 0)
        return gm_set_error(error, GM_ERROR_ARGUMENT, "spans.length is 0, and spans.starts is NULL");
    if (total > 0 && !spans->tokens)
        return gm_set_error(error, GM_ERROR_ARGUMENT, "spans.tokens is NULL");
    spans->token_count = (uint32_t)total;
    if (spans->starts)
        spans->length = spans->token_count;
    return GM_OK;
}

gm_status gm_read_bitmask(gm_bitmask *bitmask, const gm_bitmask *given, gm_error *error) {
    const gm_status status = gm_read_struct(bitmask, sizeof *bitmask, given, "bitmask", error);
    if (status != GM_OK)
        return status;
    if (bitmask->row_stride == 0)
        bitmask->row_stride = bitmask->word_count;
    if (!bitmask->words || (uintptr_t)bitmask->words % sizeof *bitmask->words != 0)
        return gm_set_error(error, GM_ERROR_ARGUMENT, "bitmask.words is NULL, or not aligned to one word");
    if (bitmask->word_count == 0 || bitmask->word_count > GM_MAX_COLUMNS / 32)
        return gm_set_error(error, GM_ERROR_ARGUMENT, "bitmask.word_count must be from 1 to %d",
                            GM_MAX_COLUMNS / 32);
    if (bitmask->row_stride < bitmask->word_count || bitmask->row_stride > UINT32_MAX)
        return gm_set_error(error, GM_ERROR_ARGUMENT,
                            "bitmask.row_stride must be at least word_count, and under 2^32");
    return GM_OK;
}
