/* Matchers' masks, in the caller's words. */
#include "matcher/matcher.h"

#include "base/context.h"
#include "matcher/arguments.h"
#include "matcher/sequence_mask.h"
#include "sequence/call.h"

#include <string.h>

bool gm_matcher_fill(const gm_matcher *matcher, const gm_sequence *sequence, uint32_t *words,
                     uint32_t word_count) {
    const gm_query query = gm_sequence_query(&matcher->vocab, sequence);
    const bool has_rows =
        gm_sequence_fill(&matcher->vocab, gm_vector_best(), sequence, &query, words, word_count);
    for (size_t i = 0; i < matcher->more_stop_count; i++)
        gm_assign_bit(words, 0, word_count, matcher->more_stops[i],
                      gm_sequence_allows_stop(sequence, matcher->more_stops[i]));
    return has_rows;
}

gm_status gm_matcher_fill_bitmask(gm_matcher *matcher, uint32_t *words, size_t word_count) {
    if (!matcher || !words || word_count < ((size_t)matcher->vocab.size + 31) / 32 || word_count > UINT32_MAX)
        return GM_ERROR_ARGUMENT;
    matcher->rowless_steps += !gm_matcher_fill(matcher, &matcher->sequence, words, (uint32_t)word_count);
    return GM_OK;
}

static void fill_rows(const gm_matcher *matcher, const gm_bitmask *bitmask, size_t row, const int32_t *draft,
                      uint32_t length) {
    uint32_t filled = 0;
    if (matcher)
        gm_matcher_fill(matcher, &matcher->sequence, gm_bitmask_row(bitmask, row + filled++),
                        bitmask->word_count);
    if (matcher && length > 0) {
        gm_sequence copy;
        gm_undo undo;
        gm_sequence_copy(&copy, &matcher->sequence);
        while (filled <= length && gm_matcher_step(matcher, &copy, draft[filled - 1], &undo))
            gm_matcher_fill(matcher, &copy, gm_bitmask_row(bitmask, row + filled++), bitmask->word_count);
    }
    for (; filled <= length; filled++)
        memset(gm_bitmask_row(bitmask, row + filled), 0xFF, bitmask->word_count * sizeof *bitmask->words);
}

gm_status gm_matchers_fill_bitmask(const gm_matcher *const *matchers, size_t count, const int32_t *rows,
                                   const gm_token_spans *drafts, const gm_bitmask *bitmask, gm_error *error) {
    gm_bitmask out = {0};
    gm_token_spans spans = {0};
    if ((!matchers && count > 0) || count > INT32_MAX)
        return gm_set_error(error, GM_ERROR_ARGUMENT, "`matchers` is NULL, or `count` is 2^31 or more");
    gm_status status = gm_read_bitmask(&out, bitmask, error);
    if (status == GM_OK && drafts)
        status = gm_read_spans(&spans, drafts, (uint32_t)count, error);
    size_t next = 0;
    for (uint32_t i = 0; i < count && status == GM_OK; i++) {
        const gm_share draft = gm_share_of(spans.starts, i, spans.length, spans.token_count);
        const int64_t row = rows ? rows[i] : (int64_t)next;
        if (draft.is_faulty)
            return gm_set_error(error, GM_ERROR_ARGUMENT,
                                "drafts.starts is out of order or range at matcher %u", i);
        if (row < 0 || row + draft.count >= out.row_count)
            return gm_set_error(error, GM_ERROR_ARGUMENT,
                                "matcher %u needs row %lld, but the bitmask has %u rows", i,
                                (long long)(row < 0 ? row : row + draft.count), out.row_count);
        fill_rows(matchers[i], &out, (size_t)row, draft.count ? spans.tokens + draft.first : NULL,
                  draft.count);
        next += 1 + draft.count;
    }
    return status;
}
