/* The checks that come before any timing. A large pool is checked at evenly spaced sequences. */
#include "sequence/noise.h"
#include "support/support.h"
#include "timed/operations.h"

#include <stdlib.h>

enum { CHECKED_SEQUENCES = 128 };
#define TOLERANCE 1e-3

static bool is_checked(const gm_stage *stage, uint32_t row) {
    /* An odd spacing reaches every place in a batch. */
    return row / stage->node_count % (stage->sequence_count / CHECKED_SEQUENCES | 1U) == 0;
}

static const uint32_t *mask_of(const gm_stage *stage, const uint32_t *masks, uint32_t row) {
    return masks + (size_t)row * stage->mask_words;
}

/* The place in its document of the token that follows the row. */
static uint32_t place_of(const gm_stage *stage, uint32_t row) {
    return stage->sequences[row / stage->node_count].position + 1 + row % stage->node_count;
}

static void fill_expected_mask(const gm_stage *stage, uint32_t row, uint32_t *words) {
    const gm_replay *replay = stage->sequences[row / stage->node_count].replay;
    gm_matcher *matcher = NULL;
    gm_status status = gm_matcher_create(replay->grammar, &matcher);
    for (uint32_t i = 0; status == GM_OK && i < place_of(stage, row); i++)
        status = gm_matcher_accept_token(matcher, replay->tokens.items[i]);
    if (status != GM_OK)
        gm_die("the matcher can't replay the document of row %u", row);
    gm_fill_reference_mask(matcher, words, stage->mask_words);
    gm_matcher_free(matcher);
}

static uint32_t count_allowed(const gm_stage *stage, const uint32_t *words) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < stage->mask_words; i++)
        count += (uint32_t)__builtin_popcount(words[i]);
    return count;
}

/* Returns whether a budget narrows the mask. */
static bool check_mask(const gm_stage *stage, uint32_t row) {
    uint32_t *expected = GM_ZEROED(uint32_t, stage->mask_words);
    const uint32_t *actual = mask_of(stage, stage->host_masks, row);
    fill_expected_mask(stage, row, expected);
    uint32_t added = 0;
    uint32_t removed = 0;
    for (uint32_t i = 0; i < stage->mask_words; i++) {
        added |= actual[i] & ~expected[i];
        removed |= expected[i] & ~actual[i];
    }
    free(expected);
    if (added || (removed && stage->shape->mode != GM_STEP_NEAR_BUDGET) || count_allowed(stage, actual) == 0)
        gm_die("the batch and the reference disagree on the mask of row %u", row);
    return removed != 0;
}

gm_mask_mix gm_check_masks(const gm_stage *stage) {
    const uint32_t rows = stage->sequence_count * stage->node_count;
    uint32_t checked = 0;
    uint32_t sparse = 0;
    uint32_t narrowed = 0;
    for (uint32_t row = 0; row < rows; row++) {
        sparse += count_allowed(stage, mask_of(stage, stage->host_masks, row)) < stage->shape->width / 50;
        checked += is_checked(stage, row);
        narrowed += is_checked(stage, row) && check_mask(stage, row);
    }
    return (gm_mask_mix){(double)sparse / rows, (double)narrowed / checked};
}

/* As a float's bits. */
static uint32_t logit_bits(const gm_stage *stage, const void *logits, uint32_t column) {
    return stage->shape->type == GM_FLOAT32 ? gm_float_bits(((const float *)logits)[column])
                                            : (uint32_t)((const uint16_t *)logits)[column] << 16;
}

static bool logits_are_right(const gm_operation *operation, const gm_stage *stage, uint32_t row) {
    const uint32_t *masks =
        operation->effect == GM_EFFECT_PEER_MASKED ? stage->peer_masks : stage->host_masks;
    const uint32_t *mask = mask_of(stage, masks, row);
    const char *fresh = gm_stage_fresh_logits(stage, row);
    char *actual = GM_ZEROED(char, stage->row_bytes);
    gm_stage_copy(stage, actual, gm_stage_logits(stage, row), stage->row_bytes);
    bool right = true;
    for (uint32_t i = 0; i < stage->shape->width; i++) {
        const uint32_t bits = logit_bits(stage, actual, i);
        if (operation->effect == GM_EFFECT_FILLED)
            right &= bits >= 0xFFFF0000U;
        else
            right &= bits == (gm_mask_allows(mask, (int32_t)i) ? logit_bits(stage, fresh, i)
                                                               : gm_float_bits(-INFINITY));
    }
    free(actual);
    /* llguidance's masks differ from ours in spelling rules, but must allow the document. */
    const gm_encoded tokens = stage->sequences[row / stage->node_count].replay->tokens;
    if (operation->effect == GM_EFFECT_PEER_MASKED && place_of(stage, row) < tokens.count)
        right &= gm_mask_allows(mask, tokens.items[place_of(stage, row)]);
    return right;
}

static bool token_is_right(const gm_operation *operation, const gm_stage *stage, uint32_t row) {
    const uint32_t *mask = operation->seating.free ? NULL : mask_of(stage, stage->host_masks, row);
    const char *logits = gm_stage_fresh_logits(stage, row);
    int32_t token = -1;
    gm_stage_copy(stage, &token, stage->scratch + row, sizeof token);
    if ((uint32_t)token >= stage->shape->width || (mask && !gm_mask_allows(mask, token)))
        return false;
    const float chosen = gm_bits_float(logit_bits(stage, logits, (uint32_t)token));
    uint32_t rank = 0;
    double above = 0; /* weights at temperature 1, where the token's is 1 */
    double total = 0;
    for (uint32_t i = 0; i < stage->shape->width; i++) {
        if (mask && !gm_mask_allows(mask, (int32_t)i))
            continue;
        const double gap = (double)gm_bits_float(logit_bits(stage, logits, i)) - chosen;
        rank += gap > 0;
        above += gap > 0 ? exp(gap) : 0;
        total += exp(gap);
    }
    const gm_seating seating = operation->seating;
    const uint32_t top_k = seating.temperature == 0 ? 1 : seating.top_k;
    if ((top_k && rank >= top_k) || (seating.top_p > 0 && above / total > seating.top_p + TOLERANCE))
        return false;
    if (operation->effect != GM_EFFECT_PICKS)
        return true;
    float logarithm = 0;
    gm_stage_copy(stage, &logarithm, stage->log_probabilities + row, sizeof logarithm);
    return fabs(logarithm + log(total)) < TOLERANCE;
}

static void check_step(const gm_operation *operation, const gm_stage *stage, uint32_t first) {
    const uint32_t begin = first * stage->node_count;
    const uint32_t end = begin + stage->shape->batch * stage->node_count;
    for (uint32_t row = begin; row < end; row++)
        if (is_checked(stage, row))
            gm_stage_refill(stage, row);
    if (operation->before)
        operation->before(stage, first);
    operation->step(stage, first);
    if (operation->effect == GM_EFFECT_PREPARED)
        gm_apply_prepared(stage, first);
    const bool picks = operation->effect == GM_EFFECT_TOKENS || operation->effect == GM_EFFECT_PICKS;
    for (uint32_t row = begin; row < end; row++)
        if (is_checked(stage, row) && !(picks ? token_is_right : logits_are_right)(operation, stage, row))
            gm_die("%s gives a wrong result in row %u", operation->name, row);
}

void gm_check_operation(const gm_operation *operation, const gm_stage *stage) {
    if (operation->effect == GM_EFFECT_NONE)
        return;
    for (uint32_t first = 0; first < stage->sequence_count; first += stage->shape->batch)
        check_step(operation, stage, first);
    if (operation->undo)
        operation->undo(stage, 0, stage->sequence_count);
}
