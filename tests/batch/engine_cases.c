/* Faults that have been reported where an engine meets a grammar library. */
#include "samples.h"

#include "sequence/logits.h"

#include <string.h>

#define STRING "{\"type\":\"string\"}"
#define PAIR                                                                                                 \
    "{\"type\":\"array\",\"prefixItems\":[{\"const\":1},{\"const\":2}],\"minItems\":2,\"maxItems\":2}"

static float one(void) {
    return 1;
}

/* Masks a row of ones for each slot, and reads the rows back into the tensor's host copy. */
static tensor masked(gm_logits logits, uint32_t count, const int32_t *slots) {
    tensor both = make_tensor(logits, count, 0, one);
    OK(gm_batch_mask(rig.batch, ROWS(.count = count, .slots = slots), &both.logits, NULL, &rig.error));
    from_device(both.host, both.device, both.bytes);
    return both;
}

static float at(const tensor *both, size_t row, size_t column) {
    return logit_at(host_row(both, row), both->logits.type, column);
}

static void padded_vocab_tail_is_masked(void **state) {
    (void)state;
    rig_open(NULL, (gm_batch_options){0});
    JOIN(0, .grammar = uploaded(STRING));
    feed(0, "\"");
    const uint32_t width = (rig.size / 32 + 3) * 32 + 5;
    tensor both = masked((gm_logits){.type = GM_FLOAT16, .width = width}, 1, NULL);
    assert_true(at(&both, 0, 'a') == 1);
    for (uint32_t column = rig.size; column < width; column++)
        assert_true(at(&both, 0, column) == -INFINITY);
    compare_and_free(&both);
}

static void a_second_stop_token_never_ends_a_string(void **state) {
    (void)state;
    rig_open(NULL, (gm_batch_options){0});
    const int32_t stops[] = {rig.stop, token_of("Ltd")};
    const gm_grammar *grammar = uploaded(STRING);
    JOIN(0, .grammar = grammar, .stop_tokens = stops, .stop_token_count = 2);
    JOIN(1, .grammar = grammar);
    feed(0, "\"a");
    feed(1, "\"a");
    assert_false(allows(0, stops[0]) || allows(0, stops[1]));
    assert_true(allows(1, stops[1])); /* text, for a request that doesn't stop at it */
    feed(0, "\"");
    assert_true(allows(0, stops[0]) && allows(0, stops[1]));
    advance(0, stops[1]);
    assert_int_equal(status_of(0), GM_SLOT_FINISHED);
}

static void open_tokenizer(const char *json) {
    gm_vocab *vocab = NULL;
    OK(gm_vocab_load(scratch_file("tokenizer.json", json, strlen(json)), NULL, &vocab, &rig.error));
    rig_open(vocab, (gm_batch_options){0});
}

static void special_tokens_never_match_as_text(void **state) {
    (void)state;
    open_tokenizer("{\"added_tokens\":[{\"id\":4,\"content\":\"<s>\",\"special\":true}],"
                   "\"decoder\":{\"type\":\"ByteLevel\"},"
                   "\"model\":{\"type\":\"BPE\",\"vocab\":{\"'\":0,\"<\":1,\"s\":2,\">\":3}}}");
    JOIN(0, .grammar = uploaded("re:'[<s>]*'"));
    feed(0, "'");
    assert_false(allows(0, 4));
    feed(0, "<s>");
    assert_int_equal(status_of(0), GM_SLOT_RUNNING);
    advance(0, 4);
    assert_int_equal(status_of(0), GM_SLOT_FAILED);
}

static void sentencepiece_pieces_are_decoded(void **state) {
    (void)state;
    open_tokenizer("{\"decoder\":{\"type\":\"Sequence\",\"decoders\":[{\"type\":\"Replace\",\"pattern\":"
                   "{\"String\":\"▁\"},\"content\":\" \"},{\"type\":\"ByteFallback\"}]},"
                   "\"model\":{\"type\":\"BPE\",\"byte_fallback\":true,"
                   "\"vocab\":{\"a\":0,\"▁b\":1,\"<0x0A>\":2,\"▁\":3,\"b\":4}}}");
    JOIN(0, .grammar = uploaded("re:a b\\n"));
    for (int32_t token = 0; token < 3; token++)
        advance(0, token);
    assert_int_equal(status_of(0), GM_SLOT_FINISHED);
    gm_grammar *grammar = NULL;
    assert_int_equal(gm_compile_regex(rig.vocab, "a c", 3, NULL, &grammar, &rig.error), GM_ERROR_VOCABULARY);
}

static void a_character_may_be_split_across_tokens(void **state) {
    (void)state;
    rig_open(NULL, (gm_batch_options){0});
    JOIN(0, .grammar = uploaded(STRING));
    JOIN(1, .grammar = uploaded("re:😀+"));
    feed(0, "\"");
    advance(0, token_of("\xF0\x9F\x98"));
    assert_true(allows(0, 0x80) && allows(0, 0xBF));
    assert_false(allows(0, '"') || allows(0, 'a') || allows(0, 0xC3) || allows(0, rig.stop));
    feed(1, "😀");
    advance(1, token_of("\xF0\x9F"));
    assert_int_equal(allowed_count(1), 2);
    advance(1, token_of("\x98\x80"));
    assert_int_equal(status_of(1), GM_SLOT_MAY_STOP);
}

static void a_row_with_no_legal_token_stays_finite(void **state) {
    (void)state;
    rig_open(NULL, (gm_batch_options){0});
    JOIN(0, .grammar = uploaded("re:z"));
    JOIN(1, .grammar = uploaded("re:[0-9]"));
    tensor both = masked((gm_logits){.width = 'a'}, 2, NULL); /* too narrow to hold a "z" */
    assert_true(at(&both, 0, 0) == 0 && at(&both, 0, 1) == -INFINITY);
    assert_true(at(&both, 1, 0) == -INFINITY && at(&both, 1, '7') == 1);
    assert_int_equal(status_of(0), GM_SLOT_FAILED);
    assert_int_equal(status_of(1), GM_SLOT_RUNNING);
    compare_and_free(&both);
}

static void the_status_says_when_only_stops_remain(void **state) {
    (void)state;
    rig_open(NULL, (gm_batch_options){0});
    JOIN(0, .grammar = uploaded("{\"type\":\"integer\",\"minimum\":1,\"maximum\":99}"));
    assert_int_equal(status_of(0), GM_SLOT_RUNNING);
    feed(0, "4");
    assert_int_equal(status_of(0), GM_SLOT_MAY_STOP);
    feed(0, "2");
    assert_int_equal(status_of(0), GM_SLOT_MUST_STOP);
    assert_true(allows(0, rig.stop));
    assert_int_equal(allowed_count(0), 1);
}

static void draft_tokens_may_follow_the_stop(void **state) {
    (void)state;
    rig_open(NULL, (gm_batch_options){0});
    JOIN(0, .grammar = uploaded(PAIR));
    feed(0, "[1,2");
    uint32_t before[32];
    memcpy(before, mask_of(0), sizeof before);
    const gm_batch_rows *rows =
        ROWS(.count = 1, .node_count = 5, .draft_tokens = INTS(0, ']', rig.stop, 'x', '['));
    int32_t *nodes = INTS(0);
    OK(gm_batch_check_draft(rig.batch, rows, nodes, NULL, &rig.error));
    ASSERT_INTS(nodes, 2);
    OK(gm_batch_commit_draft(rig.batch, rows, INTS(4), NULL, &rig.error));
    assert_int_equal(status_of(0), GM_SLOT_FINISHED);
    assert_int_equal(allowed_count(0), rig.size);
    roll_back(0, 3);
    assert_int_equal(status_of(0), GM_SLOT_MUST_STOP);
    roll_back(0, 1);
    assert_memory_equal(mask_of(0), before, sizeof before);
}

static void free_rows_of_a_mixed_batch_are_untouched(void **state) {
    (void)state;
    static oracle guided;
    rig_open(NULL, (gm_batch_options){0});
    join_both(&guided, 5, (gm_request){.grammar = uploaded(PAIR)});
    JOIN(2, .grammar = NULL);
    tensor both = make_tensor((gm_logits){.type = GM_BFLOAT16, .width = rig.size + 7}, 4, 0, NULL);
    expect_mask(&both, 2, guided.mask, MAX_WORDS, NULL);
    OK(gm_batch_mask(rig.batch, ROWS(.count = 4, .slots = INTS(2, -1, 5, 0)), &both.logits, NULL,
                     &rig.error));
    compare_and_free(&both);
}

static void strides_hold_for_logits_and_bitmasks(void **state) {
    (void)state;
    static oracle sequences[2];
    static const uint32_t zeros[2 * 50];
    rig_open(NULL, (gm_batch_options){0});
    join_both(&sequences[0], 0, (gm_request){.grammar = uploaded(PAIR)});
    join_both(&sequences[1], 1, (gm_request){.grammar = uploaded(STRING)});
    tensor both = make_tensor((gm_logits){.width = rig.size, .row_stride = 2 * rig.size + 1}, 2, 1, NULL);
    for (size_t row = 0; row < 2; row++)
        expect_mask(&both, row, sequences[row].mask, MAX_WORDS, NULL);
    gm_bitmask *bitmask = SIZED(gm_bitmask, .words = to_device(zeros, sizeof zeros), .row_count = 2,
                                .word_count = (rig.size + 31) / 32, .row_stride = 50);
    OK(gm_batch_fill_bitmask(rig.batch, ROWS(.count = 2), bitmask, NULL, &rig.error));
    OK(gm_batch_apply_bitmask(rig.batch, ROWS(.count = 2), bitmask, &both.logits, NULL, &rig.error));
    bitmask->row_stride = 3;
    REFUSED(gm_batch_fill_bitmask(rig.batch, ROWS(.count = 2), bitmask, NULL, &rig.error), GM_ERROR_ARGUMENT,
            "bitmask.row_stride");
    gm_logits overlapping = both.logits;
    overlapping.row_stride = rig.size - 1;
    REFUSED(gm_batch_mask(rig.batch, ROWS(.count = 2), &overlapping, NULL, &rig.error), GM_ERROR_ARGUMENT,
            "logits.row_stride");
    compare_and_free(&both);
}

static void each_request_chooses_whether_it_reasons(void **state) {
    (void)state;
    rig_open(NULL, (gm_batch_options){0});
    const gm_grammar *grammar = uploaded(PAIR);
    JOIN(0, .grammar = grammar);
    JOIN(1, .grammar = grammar, .marker_tokens = (int32_t[]){'/', '>'}, .marker_token_count = 2);
    assert_false(allows(0, 'x'));
    feed(1, "a > b/c /");
    assert_int_equal(allowed_count(1), rig.size - 1);
    assert_false(allows(1, rig.stop));
    feed(1, ">");
    assert_false(allows(1, 'x'));
    feed(1, "\n{");
    feed(0, "{");
    assert_int_equal(allowed_count(1), allowed_count(0));
}

static void shards_join_to_the_whole_row(void **state) {
    (void)state;
    rig_open(NULL, (gm_batch_options){0});
    JOIN(0, .grammar = uploaded("re:[0-9]+"));
    tensor whole = masked((gm_logits){.width = rig.size}, 1, NULL);
    const uint32_t cuts[] = {0, 45, 53, 300, rig.size}; /* the first shard holds no digit */
    for (size_t i = 0; i + 1 < COUNT(cuts); i++) {
        const uint32_t width = cuts[i + 1] - cuts[i];
        tensor shard = masked((gm_logits){.width = width, .is_shard = true, .first_token = cuts[i]}, 1, NULL);
        assert_memory_equal(host_row(&shard, 0), host_row(&whole, 0) + cuts[i] * sizeof(float),
                            width * sizeof(float));
        compare_and_free(&shard);
    }
    assert_int_equal(status_of(0), GM_SLOT_RUNNING);
    compare_and_free(&whole);
}

static void only_a_request_with_no_budget_is_cut_short(void **state) {
    (void)state;
    enum { STEPS = 6 };
    static float values[2][1024];
    rig_open(NULL, (gm_batch_options){0});
    const gm_grammar *grammar = uploaded(STRING);
    JOIN(0, .grammar = grammar);
    JOIN(1, .grammar = grammar, .max_tokens = STEPS);
    for (int row = 0; row < 2; row++) { /* a model that never wants to stop */
        values[row]['a'] = 2;
        values[row]['"'] = 1;
    }
    const gm_logits *logits = LOGITS(.data = to_device(values, sizeof values), .width = 1024);
    const int32_t expected[STEPS] = {'"', 'a', 'a', 'a', '"', rig.stop};
    int32_t *tokens = INTS(0, 0);
    for (int step = 0; step < STEPS; step++) {
        OK(gm_batch_sample(rig.batch, ROWS(.count = 2), logits, tokens, NULL, &rig.error));
        ASSERT_INTS(tokens, step == 0 ? '"' : 'a', expected[step]);
    }
    assert_int_equal(status_of(0), GM_SLOT_RUNNING);
    assert_int_equal(status_of(1), GM_SLOT_FINISHED);
}

/* The stops lie in different tiles. `spared` is one that min_tokens has not removed, or -1. */
static void check_stop_comes_back(gm_logits logits, int32_t slot, int32_t spared, int32_t restored) {
    static int32_t map[9001];
    for (int32_t column = 0; column < 9001; column++)
        map[column] = column;
    logits.token_map = logits.token_map ? to_device(map, sizeof map) : NULL;
    tensor both = make_tensor(logits, 1, logits.width % 8, ordinary_logit);
    for (int32_t stop = 8300; stop > 0; stop -= 8000)
        if (stop != spared && (uint32_t)stop >= logits.first_token)
            gm_store_logit(host_row(&both, 0), logits.type, stop - logits.first_token,
                           gm_minus_infinity_bits(logits.type));
    OK(gm_batch_copy(rig.batch, both.device, both.host, both.bytes, NULL, &rig.error));
    expect_mask(&both, 0, mask_of(slot), MAX_WORDS, NULL);
    if (restored >= 0)
        gm_store_logit(host_row(&both, 0), logits.type, restored - logits.first_token, 0);
    OK(gm_batch_mask(rig.batch, ROWS(.count = 1, .slots = INTS(slot)), &both.logits, NULL, &rig.error));
    compare_and_free(&both);
    free_buffers();
}

static void a_row_that_must_stop_gets_its_stop_token_back(void **state) {
    (void)state;
    static const int32_t stops[] = {8300, 300};
    rig_open(wide_vocab(9001), (gm_batch_options){0});
    for (int32_t slot = 0; slot < 2; slot++)
        JOIN(slot, .grammar = uploaded("re:a"), .stop_tokens = stops, .stop_token_count = 2);
    feed(0, "a");
    feed(1, "b");
    for (int32_t round = 0; round < 6; round++) {
        const gm_logit_type type = (gm_logit_type)(round % 3);
        const gm_logits whole = {
            .type = type, .width = 9000 + (uint32_t)round / 3, .token_map = round < 4 ? NULL : stops};
        check_stop_comes_back(whole, round % 2, -1, 300);
        check_stop_comes_back(whole, round % 2, 8300, -1);
        gm_logits shard = {
            .type = type, .width = 8496 + (uint32_t)round % 2, .is_shard = true, .first_token = 8};
        check_stop_comes_back(shard, round % 2, -1, 300);
        shard.first_token = 304;
        check_stop_comes_back(shard, round % 2, -1, -1);
    }
    assert_int_equal(status_of(0), GM_SLOT_MUST_STOP);
    assert_int_equal(status_of(1), GM_SLOT_FAILED);
}

/* One slot has room for 64 masks, so these rows take three rounds. */
static void a_whole_step_has_any_size_and_spares_prepared_masks(void **state) {
    (void)state;
    enum { SEQUENCES = 5, NODES = 22 };
    int32_t draft[SEQUENCES][NODES];
    rig_open(NULL, (gm_batch_options){.slot_count = 1});
    JOIN(0, .grammar = uploaded("re:ab?"));
    tensor early = make_tensor((gm_logits){.width = rig.size}, 1, 0, NULL);
    tensor both =
        make_tensor((gm_logits){.type = GM_BFLOAT16, .width = 200}, SEQUENCES * NODES, 0, ordinary_logit);
    expect_mask(&early, 0, mask_of(0), MAX_WORDS, NULL);
    OK(gm_batch_prepare(rig.batch, ROWS(.count = 1), NULL, NULL, &rig.error));
    feed(0, "a");
    memset(draft, 0xFF, sizeof draft);
    for (size_t i = 0; i < SEQUENCES; i += 2)
        expect_mask(&both, i * NODES, mask_of(0), MAX_WORDS, NULL);
    OK(gm_batch_mask(rig.batch,
                     ROWS(.count = SEQUENCES, .slots = INTS(0, -1, 0, -1, 0), .node_count = NODES,
                          .draft_tokens = to_device(draft, sizeof draft)),
                     &both.logits, NULL, &rig.error));
    OK(gm_batch_apply_prepared(rig.batch, ROWS(.count = 1), &early.logits, NULL, &rig.error));
    compare_and_free(&both);
    compare_and_free(&early);
}

int run_engine_cases(void) {
    const struct CMUnitTest tests[] = {RIG_TEST(padded_vocab_tail_is_masked),
                                       RIG_TEST(a_second_stop_token_never_ends_a_string),
                                       RIG_TEST(special_tokens_never_match_as_text),
                                       RIG_TEST(sentencepiece_pieces_are_decoded),
                                       RIG_TEST(a_character_may_be_split_across_tokens),
                                       RIG_TEST(a_row_with_no_legal_token_stays_finite),
                                       RIG_TEST(the_status_says_when_only_stops_remain),
                                       RIG_TEST(a_row_that_must_stop_gets_its_stop_token_back),
                                       RIG_TEST(a_whole_step_has_any_size_and_spares_prepared_masks),
                                       RIG_TEST(draft_tokens_may_follow_the_stop),
                                       RIG_TEST(free_rows_of_a_mixed_batch_are_untouched),
                                       RIG_TEST(strides_hold_for_logits_and_bitmasks),
                                       RIG_TEST(each_request_chooses_whether_it_reasons),
                                       RIG_TEST(shards_join_to_the_whole_row),
                                       RIG_TEST(only_a_request_with_no_budget_is_cut_short)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
