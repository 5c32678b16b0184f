/* One walk with a matcher, and one with a CPU batch that samples under a token budget. */
#include "fuzz/walk.h"

#include "matcher/matcher.h"
#include "support/masks.h"

#include <gramask/batch.h>
#include <stdlib.h>
#include <string.h>

enum {
    MATCHER_STEPS = 24,
    MOST_TOKENS = 4096,
    WORDS = MOST_TOKENS / 32,
    FIRST_BUDGET = 24,
    LAST_BUDGET = 384
};

static uint32_t next_random(uint64_t *seed) {
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*seed >> 33);
}

static bool is_set(const uint32_t *words, uint32_t token) {
    return words[token / 32] >> token % 32 & 1;
}

/* The first from a random place on, which favours those that stand alone, such as a closing quote. */
static int32_t pick(const uint32_t *words, uint32_t count, bool allowed, uint64_t *seed) {
    const uint32_t start = next_random(seed);
    for (uint32_t i = 0; i < count; i++)
        if (is_set(words, (start + i) % count) == allowed)
            return (int32_t)((start + i) % count);
    return -1;
}

static void check_mask(gm_matcher *matcher, const uint32_t *words, uint32_t count, uint64_t *seed) {
    const gm_vocab *vocab = matcher->grammar->vocab;
    uint32_t expected[WORDS];
    gm_mask_reference(matcher->grammar, &matcher->sequence.position, GM_NO_BUDGET, expected, WORDS);
    for (uint32_t i = 0; i < vocab->stop_count && gm_matcher_is_complete(matcher); i++)
        expected[vocab->stop_tokens[i] / 32] |= 1U << vocab->stop_tokens[i] % 32;
    assert_memory_equal(words, expected, sizeof expected);
    const int32_t forbidden = pick(words, count, false, seed);
    if (forbidden >= 0)
        assert_int_equal(gm_matcher_accept_token(matcher, forbidden), GM_ERROR_REFUSED);
}

static void walk_with_a_matcher(const gm_grammar *grammar, walk_trust trust, uint64_t seed) {
    const uint32_t count = grammar->vocab->token_count;
    gm_matcher *matcher = NULL;
    assert_int_equal(gm_matcher_create(grammar, &matcher), GM_OK);
    for (int step = 0; step < MATCHER_STEPS && !gm_matcher_has_ended(matcher); step++) {
        uint32_t words[WORDS];
        assert_int_equal(gm_matcher_fill_bitmask(matcher, words, WORDS), GM_OK);
        if (trust >= WALK_AGREES)
            check_mask(matcher, words, count, &seed);
        const int32_t token = pick(words, count, true, &seed);
        assert_true(token >= 0 || trust < WALK_FINISHES);
        if (token < 0)
            break;
        const gm_status status = gm_matcher_accept_token(matcher, token);
        assert_true(status == GM_OK || trust < WALK_AGREES);
    }
    gm_matcher_free(matcher);
}

/* Returns the most tokens that the sequence may take, or 0 where it needs more than a walk has time for. */
static uint32_t join(gm_batch *batch, const gm_grammar *grammar, uint64_t seed) {
    gm_request request = {.size = sizeof request, .grammar = grammar, .seed = seed, .temperature = 1};
    for (request.max_tokens = FIRST_BUDGET; request.max_tokens <= LAST_BUDGET; request.max_tokens *= 2)
        if (gm_batch_join(batch, 0, &request, NULL, NULL) == GM_OK)
            return request.max_tokens;
    return 0;
}

static gm_text sample(gm_batch *batch, const gm_vocab *vocab, uint32_t budget, walk_trust trust,
                      uint64_t seed) {
    static char text[LAST_BUDGET * GM_MAX_TOKEN_BYTES];
    static float scores[MOST_TOKENS];
    for (uint32_t token = 0; token < vocab->token_count; token++)
        scores[token] = (float)(next_random(&seed) % 8);
    const gm_logits logits = {.size = sizeof logits, .data = scores, .width = vocab->token_count};
    const gm_batch_rows rows = {.size = sizeof rows, .count = 1};
    const gm_batch_rows draft = {.size = sizeof draft, .count = 1, .node_count = 3};
    size_t length = 0;
    int32_t status = GM_SLOT_RUNNING;
    for (uint32_t step = 0; step < budget && status < GM_SLOT_FINISHED; step++) {
        int32_t tokens[3];
        if (step % 8 == 0)
            assert_int_equal(gm_batch_get_forced_tokens(batch, &draft, tokens, NULL, NULL, NULL), GM_OK);
        assert_int_equal(gm_batch_sample(batch, &rows, &logits, tokens, NULL, NULL), GM_OK);
        assert_int_equal(gm_batch_get_status(batch, &rows, &status, NULL, NULL), GM_OK);
        size_t added = 0;
        const char *bytes = gm_vocab_token(vocab, tokens[0], &added);
        if (added)
            memcpy(text + length, bytes, added);
        length += added;
    }
    assert_true(status == GM_SLOT_FINISHED || trust < WALK_FINISHES || budget == 0);
    return status == GM_SLOT_FINISHED ? (gm_text){text, length} : (gm_text){0};
}

static gm_text walk_with_a_batch(const gm_grammar *grammar, walk_trust trust, uint64_t seed) {
    const gm_batch_options options = {.size = sizeof options,
                                      .slot_count = 1,
                                      .max_rollback = 1,
                                      .arena_bytes = gm_grammar_table_bytes(grammar) + 4096};
    gm_batch *batch = NULL;
    assert_int_equal(gm_batch_create(grammar->vocab, &options, &batch, NULL), GM_OK);
    assert_int_equal(gm_batch_upload(batch, grammar, NULL, NULL), GM_OK);
    const gm_text text = sample(batch, grammar->vocab, join(batch, grammar, seed), trust, seed);
    gm_batch_free(batch);
    return text;
}

gm_text walk_grammar(const gm_grammar *grammar, walk_trust trust, uint64_t seed) {
    assert_table_verifies(grammar);
    if (grammar->vocab->token_count > MOST_TOKENS)
        return (gm_text){0};
    walk_with_a_matcher(grammar, trust, seed);
    return walk_with_a_batch(grammar, trust, seed);
}
