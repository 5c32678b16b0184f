#include "support/masks.h"

#include "matcher/matcher.h"
#include "sequence/noise.h"
#include "table/verify.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_TOKEN = 200, LONGEST_WALK = 60 };

static uint32_t draw(uint64_t *state, uint32_t bound) {
    return (uint32_t)(gm_mix(++*state) % bound);
}

static size_t join_tokens(const gm_vocab *base, uint64_t *state, char *text) {
    static const char common[] = "\"\"\"\",,::{}[]  \n\\0123aabcemnt-.@";
    const uint32_t kind = draw(state, 400);
    if (kind < 4) {
        const size_t length = 100 + draw(state, LONGEST_TOKEN - 100);
        memset(text, kind % 2 ? ' ' : 'a', length);
        return length;
    }
    size_t length = 0;
    for (uint32_t pieces = draw(state, kind < 40 ? 12 : 5); pieces > 0; pieces--) {
        size_t bytes = 1;
        const char *piece = &common[draw(state, sizeof common - 1)];
        if (draw(state, 2))
            piece =
                gm_vocab_token(base, (int32_t)(32 + draw(state, (uint32_t)gm_vocab_size(base) - 33)), &bytes);
        memcpy(text + length, piece, bytes);
        length += bytes;
    }
    return length - (length > 1 && kind % 8 == 0);
}

gm_vocab *awkward_vocab(uint32_t seed, uint32_t extra) {
    gm_vocab *base = NULL;
    assert_int_equal(gm_vocab_builtin(&base, NULL), GM_OK);
    const size_t known = gm_vocab_size(base);
    const char **tokens = test_calloc(known + extra, sizeof *tokens);
    size_t *lengths = test_calloc(known + extra, sizeof *lengths);
    char *texts = test_calloc(extra + 1, LONGEST_TOKEN);
    uint64_t state = (uint64_t)seed << 32;
    for (size_t id = 0; id < known; id++)
        tokens[id] = gm_vocab_token(base, (int32_t)id, &lengths[id]);
    for (size_t i = 0; i < extra; i++) {
        tokens[known + i] = texts + i * LONGEST_TOKEN;
        lengths[known + i] = join_tokens(base, &state, texts + i * LONGEST_TOKEN);
    }
    gm_vocab_options options = {.size = sizeof options};
    options.stop_tokens = gm_vocab_stop_tokens(base, &options.stop_token_count);
    gm_vocab *vocab = NULL;
    assert_int_equal(gm_vocab_create(tokens, lengths, known + extra, &options, &vocab, NULL), GM_OK);
    test_free(texts);
    test_free(lengths);
    test_free((void *)tokens);
    gm_vocab_free(base);
    return vocab;
}

gm_vocab *vocab_with_runs(uint32_t seed, uint32_t extra, const char *bytes, size_t longest) {
    const size_t kinds = strlen(bytes);
    char *runs = test_malloc(kinds * longest);
    for (size_t i = 0; i < kinds; i++)
        memset(runs + i * longest, bytes[i], longest);
    gm_vocab *awkward = awkward_vocab(seed, extra);
    const size_t known = gm_vocab_size(awkward), count = known + kinds * longest;
    const char **tokens = test_calloc(count, sizeof *tokens);
    size_t *lengths = test_calloc(count, sizeof *lengths);
    for (size_t i = 0; i < known; i++)
        tokens[i] = gm_vocab_token(awkward, (int32_t)i, &lengths[i]);
    for (size_t i = known; i < count; i++) {
        tokens[i] = runs + i % kinds * longest;
        lengths[i] = (i - known) / kinds + 1;
    }
    gm_vocab *vocab = NULL;
    assert_int_equal(gm_vocab_create(tokens, lengths, count, NULL, &vocab, NULL), GM_OK);
    test_free((void *)tokens);
    test_free(lengths);
    test_free(runs);
    gm_vocab_free(awkward);
    return vocab;
}

gm_vocab *ragged_vocab(void) {
    static const char *const heads[] = {"",  " ", "a",  "b",   "\"", "é",     "!",
                                        "~", "д", "\n", "\\n", "中", "a\":\""};
    static const char *const ends[] = {"\xE4\xB8", "\xE4\xB9", "\xE5\x80", "\xE4",     "\xE5",     "\xC3",
                                       "\xD0",     "\xE2\x80", "\xE2\x82", "\xE0\xA4", "\xE0\x80", "\xED\x95",
                                       "\xED\xA0", "\xE1\xBB", "\xE3\x81", "\xEF\xBC", "\xF0\x9F", "\xC2",
                                       "\xE1",     "\xE2",     "\xE3",     "\xF0",     "\"",       "\":",
                                       "\",",      "\",\"",    "b",        "é",        "中",       "д"};
    enum { JOINED = COUNT(heads) * COUNT(ends), STOP = 256 + JOINED, LONGEST = 16 };
    static char texts[STOP][LONGEST];
    const char *tokens[STOP + 1] = {0};
    size_t lengths[STOP + 1] = {0};
    for (size_t id = 0; id < STOP; id++) {
        tokens[id] = texts[id];
        texts[id][0] = (char)id;
        lengths[id] = id < 256 ? 1
                               : (size_t)snprintf(texts[id], LONGEST, "%s%s", heads[(id - 256) / COUNT(ends)],
                                                  ends[(id - 256) % COUNT(ends)]);
    }
    const gm_vocab_options options = {
        .size = sizeof options, .stop_tokens = &(int32_t){STOP}, .stop_token_count = 1};
    gm_vocab *vocab = NULL;
    assert_int_equal(gm_vocab_create(tokens, lengths, STOP + 1, &options, &vocab, NULL), GM_OK);
    return vocab;
}

static void verify(gm_context *context, void *argument) {
    const gm_grammar *grammar = argument;
    gm_table_verify(context, grammar->block, grammar->block->bytes, &grammar->vocab->index->tokens);
}

void assert_table_verifies(const gm_grammar *grammar) {
    gm_error error;
    if (gm_context_run(NULL, verify, (void *)grammar, &error) != GM_OK)
        fail_msg("%s", error.message);
}

typedef struct walk {
    gm_matcher *matcher;
    const char *name;
    uint32_t *tuned, *plain;
    size_t word_count;
    uint64_t state;
    mask_tally tally;
} walk;

static walk start_walk(const gm_grammar *grammar, const char *name, uint32_t seed) {
    assert_table_verifies(grammar);
    const size_t words = (gm_vocab_size(grammar->vocab) + 31) / 32;
    walk trip = {.name = name,
                 .tuned = test_malloc(words * sizeof(uint32_t)),
                 .plain = test_malloc(words * sizeof(uint32_t)),
                 .word_count = words,
                 .state = (uint64_t)seed << 32};
    assert_int_equal(gm_matcher_create(grammar, &trip.matcher), GM_OK);
    return trip;
}

static mask_tally end_walk(walk *trip) {
    gm_matcher_free(trip->matcher);
    test_free(trip->tuned);
    test_free(trip->plain);
    return trip->tally;
}

static void compare_masks(walk *trip, uint32_t budget) {
    const gm_grammar *grammar = trip->matcher->grammar;
    const gm_position *position = &trip->matcher->sequence.position;
    memset(trip->tuned, 0xA5, trip->word_count * sizeof *trip->tuned);
    trip->tally.masks++;
    trip->tally.rowless += !gm_mask_fill(grammar, position, budget, trip->tuned, trip->word_count);
    gm_mask_reference(grammar, position, budget, trip->plain, trip->word_count);
    for (uint32_t word = 0; word < trip->word_count; word++) {
        const uint32_t wrong = trip->tuned[word] ^ trip->plain[word];
        if (wrong == 0)
            continue;
        const int bit = __builtin_ctz(wrong);
        size_t length = 0;
        const char *text = gm_vocab_token(grammar->vocab, (int32_t)word * 32 + bit, &length);
        fail_msg("%s: the rows of state %u %s token <%.*s> at counter %u, depth %u and budget %d", trip->name,
                 position->registers.state, trip->tuned[word] >> bit & 1U ? "allow" : "lack", (int)length,
                 text, position->registers.counter, position->registers.depth, (int)budget);
    }
}

/* Leaves the mask with no budget. */
static void check_position(walk *trip) {
    gm_log log = {0};
    const uint32_t cost = gm_finish_tokens(&trip->matcher->grammar->table,
                                           gm_cursor_at(&trip->matcher->sequence.position, &log));
    const uint32_t spare = draw(&trip->state, 1U << draw(&trip->state, 8));
    compare_masks(trip, cost + spare - (cost > 0));
    compare_masks(trip, GM_NO_BUDGET);
}

/* Half the time a token with punctuation, or strings would seldom end. -1 where none is allowed. */
static int32_t choose_token(walk *trip) {
    const gm_vocab *vocab = trip->matcher->grammar->vocab;
    const bool closing = draw(&trip->state, 2);
    int32_t chosen = -1;
    uint32_t total = 0;
    for (uint32_t word = 0; word < trip->word_count; word++)
        for (uint32_t left = trip->plain[word]; left; left &= left - 1) {
            const uint32_t token = word * 32 + (uint32_t)__builtin_ctz(left);
            const uint8_t last = gm_vocab_token(vocab, (int32_t)token, NULL)
                                     ? vocab->bytes[vocab->offsets[token + 1] - 1]
                                     : '@';
            const uint32_t weight = gm_is_space(last) ? 1 : closing && strchr("\",:[]{}@", last) ? 2000 : 20;
            total += weight;
            chosen = draw(&trip->state, total) < weight ? (int32_t)token : chosen;
        }
    return chosen;
}

mask_tally assert_masks_agree(const gm_grammar *grammar, const char *name, uint32_t seed, uint32_t steps) {
    walk trip = start_walk(grammar, name, seed);
    for (uint32_t taken = 0; steps > 0; steps--) {
        check_position(&trip);
        const int32_t token = choose_token(&trip);
        if (token >= 0 && !gm_matcher_has_ended(trip.matcher) && ++taken < LONGEST_WALK) {
            assert_int_equal(gm_matcher_accept_token(trip.matcher, token), GM_OK);
        } else {
            gm_matcher_reset(trip.matcher);
            taken = 0;
        }
    }
    return end_walk(&trip);
}

mask_tally assert_masks_agree_along(const gm_grammar *grammar, const char *text) {
    walk trip = start_walk(grammar, text, 0);
    check_position(&trip);
    for (; *text; text++) {
        assert_int_equal(gm_matcher_accept_text(trip.matcher, text, 1), 1);
        check_position(&trip);
    }
    return end_walk(&trip);
}
