/* Wrong input. On the device it fails one slot and touches nothing else; on the host it is an error that
 * names the argument. */
#include "samples.h"

#include <string.h>

enum { RUNNING = GM_SLOT_RUNNING, FAILED = GM_SLOT_FAILED };

static const int32_t wild[] = {-2, 1 << 16, 1 << 24, INT32_MAX, INT32_MIN};

static void open_three(void) {
    if (!rig.batch) {
        rig_open(NULL, (gm_batch_options){.slot_count = 3});
        uploaded("re:a+b");
    }
    free_buffers();
    for (int32_t slot = 0; slot < 3; slot++)
        JOIN(slot, .grammar = rig.grammars[0]);
}

static void assert_the_middle_one_failed(void) {
    int32_t *statuses = INTS(0, 0, 0);
    OK(gm_batch_get_status(rig.batch, ROWS(.count = 3), statuses, NULL, &rig.error));
    ASSERT_INTS(statuses, RUNNING, FAILED, RUNNING);
    assert_true(allows(0, 'a') && !allows(0, 'c') && allows(2, 'a') && !allows(2, 'c'));
    assert_true(allowed_count(1) == 1 && allows(1, rig.stop));
}

static void values_out_of_range_fail_their_slot_alone(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT(wild); i++) {
        open_three();
        OK(gm_batch_advance(rig.batch, ROWS(.count = 3), INTS('a', wild[i], -1), NULL, &rig.error));
        assert_the_middle_one_failed();
        open_three();
        JOIN(1, .grammar = NULL);
        tensor both = make_tensor((gm_logits){.width = rig.size}, 1, 0, NULL);
        OK(gm_batch_advance_and_mask(rig.batch, ROWS(.count = 1, .slots = INTS(1)), INTS(wild[i]),
                                     &both.logits, NULL, &rig.error));
        expect_mask(&both, 0, mask_of(1), MAX_WORDS, NULL);
        compare_and_free(&both);
        assert_the_middle_one_failed();
        open_three();
        OK(gm_batch_rollback(rig.batch, ROWS(.count = 3), INTS(0, wild[i], 0), NULL, &rig.error));
        assert_the_middle_one_failed();
        open_three();
        OK(gm_batch_fork(rig.batch, ROWS(.count = 3), INTS(2, wild[i], 1), NULL, NULL, &rig.error));
        assert_the_middle_one_failed();
        open_three();
        OK(gm_batch_commit_draft(
            rig.batch, ROWS(.count = 3, .node_count = 2, .draft_tokens = INTS(0, 'a', 0, 'a', 0, 'a')),
            INTS(1, wild[i], 0), NULL, &rig.error));
        assert_the_middle_one_failed();
    }
}

static void slots_out_of_range_touch_nothing(void **state) {
    (void)state;
    open_three();
    const gm_batch_rows *rows = ROWS(.count = 3, .slots = INTS(3, INT32_MIN, INT32_MAX));
    tensor both = make_tensor((gm_logits){.width = rig.size}, 3, 0, NULL);
    int32_t *results = INTS(9, 9, 9);
    OK(gm_batch_advance_and_mask(rig.batch, rows, INTS('c', 'c', 'c'), &both.logits, NULL, &rig.error));
    OK(gm_batch_rollback(rig.batch, rows, INTS(1, 1, 1), NULL, &rig.error));
    OK(gm_batch_fork(rig.batch, rows, INTS(0, 1, 2), NULL, NULL, &rig.error));
    OK(gm_batch_sample(rig.batch, rows, &both.logits, results, NULL, &rig.error));
    ASSERT_INTS(results, -1, -1, -1);
    OK(gm_batch_check_draft(rig.batch, rows, results, NULL, &rig.error));
    ASSERT_INTS(results, 0, 0, 0);
    OK(gm_batch_get_status(rig.batch, rows, results, NULL, &rig.error));
    ASSERT_INTS(results, FAILED, FAILED, FAILED);
    compare_and_free(&both);
    OK(gm_batch_get_status(rig.batch, ROWS(.count = 3), results, NULL, &rig.error));
    ASSERT_INTS(results, RUNNING, RUNNING, RUNNING);
}

static void a_malformed_tree_fails_its_slot_alone(void **state) {
    (void)state;
    /* Children, then siblings: a loop, a link back, one out of range, a node with two links, a second root.
     */
    static const int32_t trees[][6] = {{1, 1, -1, -1, -1, -1},  {1, 2, 0, -1, -1, -1},
                                       {3, -1, -1, -1, -1, -1}, {1, INT32_MIN, -1, -1, 2, -1},
                                       {1, 2, -1, -1, 2, -1},   {1, -1, -1, 2, -1, -1}};
    for (size_t i = 0; i < COUNT(trees) * 4; i++) {
        open_three();
        const int32_t *bad = trees[i / 4];
        const gm_batch_rows *rows =
            ROWS(.count = 3, .node_count = 3, .draft_tokens = INTS(0, 'a', 'a', 0, 'a', 'a', 0, 'a', 'a'),
                 .first_child = INTS(1, 2, -1, bad[0], bad[1], bad[2], 1, -1, -1),
                 .next_sibling = INTS(-1, -1, -1, bad[3], bad[4], bad[5], -1, 2, -1));
        static const float zeros[9]['b'];
        const gm_logits *logits = LOGITS(.data = to_device(zeros, sizeof zeros), .width = 'b');
        int32_t *results = INTS(1, 1, 1, 0, 0, 0, 0, 0, 0);
        OK(i % 4 == 0   ? gm_batch_mask(rig.batch, rows, logits, NULL, &rig.error)
           : i % 4 == 1 ? gm_batch_sample(rig.batch, rows, logits, results, NULL, &rig.error)
           : i % 4 == 2 ? gm_batch_check_draft(rig.batch, rows, results, NULL, &rig.error)
                        : gm_batch_commit_draft(rig.batch, rows, results, NULL, &rig.error));
        assert_the_middle_one_failed();
    }
}

static void a_fault_found_by_masking_lasts_until_a_rollback(void **state) {
    (void)state;
    open_three();
    const gm_logits *narrow = LOGITS(.data = INTS(0, 0), .width = 2);
    OK(gm_batch_mask(rig.batch, ROWS(.count = 1, .slots = INTS(1)), narrow, NULL, &rig.error));
    feed(1, "ab");
    assert_the_middle_one_failed();
    roll_back(1, 1);
    assert_int_equal(status_of(1), RUNNING);
}

static void a_slot_named_twice_fails(void **state) {
    (void)state;
    for (int call = 0; call < 6; call++) {
        static const float zeros[3]['c'];
        open_three();
        const gm_batch_rows *rows = ROWS(.count = 3, .slots = INTS(1, 2, 1));
        const gm_logits *logits = LOGITS(.data = to_device(zeros, sizeof zeros), .width = 'c');
        int32_t *values = call < 2 ? INTS('a', 'a', 'a') : INTS(0, 0, 0);
        OK(call == 0   ? gm_batch_advance(rig.batch, rows, values, NULL, &rig.error)
           : call == 1 ? gm_batch_prepare(rig.batch, rows, values, NULL, &rig.error)
           : call == 2 ? gm_batch_commit_draft(rig.batch, rows, values, NULL, &rig.error)
           : call == 3 ? gm_batch_rollback(rig.batch, rows, values, NULL, &rig.error)
           : call == 4 ? gm_batch_fork(rig.batch, rows, values, NULL, NULL, &rig.error)
                       : gm_batch_sample(rig.batch, rows, logits, values, NULL, &rig.error));
        assert_the_middle_one_failed();
    }
    open_three();
    OK(gm_batch_prepare(rig.batch, ROWS(.count = 2, .slots = INTS(1, 1)), NULL, NULL, &rig.error));
    assert_int_equal(status_of(1), RUNNING); /* it was only read */
}

static void faulty_starts_fail_their_slot_alone(void **state) {
    (void)state;
    for (int call = 0; call < 4; call++) {
        open_three();
        const int32_t *starts = INTS(0, 1, 0, 1); /* the middle one runs backwards */
        const int32_t *tokens = INTS('a', 'a', 'a', 'a', 'a');
        const gm_batch_rows *rows = ROWS(.count = 3, .node_count = 2, .draft_tokens = tokens, .row_count = 5,
                                         .row_starts = call == 1 ? INTS(0, 1, 4, 5) : starts);
        OK(call < 2    ? gm_batch_prepare(rig.batch, rows, NULL, NULL, &rig.error)
           : call == 2 ? gm_batch_commit_draft(rig.batch, rows, INTS(0, 0, 0), NULL, &rig.error)
                       : gm_batch_advance_spans(
                             rig.batch, ROWS(.count = 3),
                             SIZED(gm_token_spans, .tokens = tokens, .starts = starts, .token_count = 5),
                             NULL, &rig.error));
        assert_the_middle_one_failed();
    }
    for (size_t i = 0; i < COUNT(wild); i++) {
        open_three();
        tensor both = make_tensor((gm_logits){.width = rig.size}, 1, 0, NULL);
        const gm_batch_rows *rows = ROWS(.count = 1, .slots = INTS(1), .node_count = 1, .row_count = 1,
                                         .row_starts = INTS(wild[i], (int32_t)((uint32_t)wild[i] + 1)));
        OK(gm_batch_mask(rig.batch, rows, &both.logits, NULL, &rig.error));
        compare_and_free(&both);
        assert_the_middle_one_failed();
    }
}

static void a_row_that_was_prepared_for_another_fails(void **state) {
    (void)state;
    open_three();
    tensor both = make_tensor((gm_logits){.width = rig.size}, 3, 0, NULL);
    expect_mask(&both, 0, mask_of(0), MAX_WORDS, NULL);
    expect_mask(&both, 1, NULL, 0, NULL);
    OK(gm_batch_prepare(rig.batch, ROWS(.count = 3, .slots = INTS(0, 2, 1)), NULL, NULL, &rig.error));
    const gm_batch_rows *rows = ROWS(.count = 3, .slots = INTS(0, 1, -1));
    OK(gm_batch_apply_prepared(rig.batch, rows, &both.logits, NULL, &rig.error));
    assert_the_middle_one_failed();
    JOIN(1, .grammar = rig.grammars[0]);
    int32_t *tokens = INTS(0, 0, 0);
    OK(gm_batch_sample_prepared(rig.batch, rows, &both.logits, SIZED(gm_picks, .tokens = tokens), NULL,
                                &rig.error));
    ASSERT_INTS(tokens + 1, -1, -1);
    assert_the_middle_one_failed();
    compare_and_free(&both);
}

static void wrong_logits_and_rows_are_named(void **state) {
    (void)state;
    open_three();
    char *data = to_device((char[64]){0}, 64);
    const struct {
        gm_batch_rows rows;
        gm_logits logits;
        const char *named;
    } cases[] = {{{0}, {.width = 4}, "logits.data"},
                 {{0}, {.data = data + 2, .width = 4}, "aligned"},
                 {{0}, {.data = data}, "logits.width"},
                 {{0}, {.data = data, .width = UINT32_MAX}, "logits.width"},
                 {{0}, {.data = data, .width = 4, .type = (gm_logit_type)3}, "logits.type"},
                 {{0}, {.data = data, .width = 4, .first_token = 8}, "is_shard"},
                 {{0}, {.data = data, .width = 4, .is_shard = true}, "no shard"},
                 {{.node_count = 2}, {.data = data, .width = 4}, "rows.draft_tokens"},
                 {{.node_count = GM_MAX_DRAFT_NODES + 1}, {.data = data, .width = 4}, "rows.node_count"},
                 {{.row_starts = (int32_t *)data}, {.data = data, .width = 4}, "rows.node_count"},
                 {{.first_child = (int32_t *)data}, {.data = data, .width = 4}, "rows.next_sibling"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        gm_batch_rows rows = cases[i].rows;
        gm_logits logits = cases[i].logits;
        rows.size = sizeof rows;
        rows.count = 1;
        logits.size = sizeof logits;
        assert_int_not_equal(gm_batch_sample(rig.batch, &rows, &logits, (int32_t *)data, NULL, &rig.error),
                             GM_OK);
        assert_contains(rig.error.message, cases[i].named);
    }
    REFUSED(gm_batch_advance(rig.batch, ROWS(.count = 1), NULL, NULL, &rig.error), GM_ERROR_ARGUMENT,
            "`tokens`");
    REFUSED(gm_batch_advance(NULL, ROWS(.count = 1), INTS(0), NULL, &rig.error), GM_ERROR_ARGUMENT,
            "`batch`");
    REFUSED(gm_batch_advance(rig.batch, &(gm_batch_rows){.count = 1}, INTS(0), NULL, &rig.error),
            GM_ERROR_ARGUMENT, "size is not set");
    REFUSED(gm_batch_advance_spans(rig.batch, ROWS(.count = 1), SIZED(gm_token_spans, .tokens = INTS(0)),
                                   NULL, &rig.error),
            GM_ERROR_ARGUMENT, "spans.length");
    REFUSED(gm_batch_prepare(rig.batch, ROWS(.count = 2000), INTS('c'), NULL, &rig.error), GM_ERROR_LIMIT,
            "max_prepared_rows is 1024");
    OK(gm_batch_advance(rig.batch, ROWS(.count = 0), INTS(0), NULL, &rig.error));
    assert_int_equal(status_of(0), RUNNING);
}

static void wrong_requests_are_named(void **state) {
    (void)state;
    open_three();
    const int32_t nine[9] = {0};
    const struct {
        gm_request request;
        const char *named;
    } cases[] = {{{.stop_tokens = nine, .stop_token_count = 9}, "at most 8 stop tokens"},
                 {{.stop_tokens = wild, .stop_token_count = 1}, "stop token -2"},
                 {{.marker_token_count = 1}, "request.marker_tokens"},
                 {{.marker_tokens = &rig.stop, .marker_token_count = 1}, "also a stop token"},
                 {{.top_p = 1.5F}, "request.top_p"},
                 {{.min_p = NAN}, "request.min_p"},
                 {{.temperature = -1}, "request.temperature"},
                 {{.temperature = NAN}, "request.temperature"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        gm_request request = cases[i].request;
        request.size = sizeof request;
        assert_int_not_equal(gm_batch_join(rig.batch, 0, &request, NULL, &rig.error), GM_OK);
        assert_contains(rig.error.message, cases[i].named);
    }
    assert_int_equal(status_of(0), RUNNING);
    REFUSED(gm_batch_leave(rig.batch, 3, NULL, &rig.error), GM_ERROR_ARGUMENT, "no slot 3");
    REFUSED(gm_batch_release(rig.batch, compiled("re:b", NULL), NULL, &rig.error), GM_ERROR_ARGUMENT,
            "not uploaded");
    gm_vocab *other = wide_vocab(2000);
    OK(gm_compile_regex(other, "a", 1, NULL, &rig.grammars[rig.grammar_count++], &rig.error));
    gm_vocab_free(other);
    REFUSED(gm_batch_upload(rig.batch, rig.grammars[rig.grammar_count - 1], NULL, &rig.error),
            GM_ERROR_VOCABULARY, "another vocabulary");
}

int run_faults(void) {
    const struct CMUnitTest tests[] = {RIG_TEST(values_out_of_range_fail_their_slot_alone),
                                       RIG_TEST(slots_out_of_range_touch_nothing),
                                       RIG_TEST(a_malformed_tree_fails_its_slot_alone),
                                       RIG_TEST(a_fault_found_by_masking_lasts_until_a_rollback),
                                       RIG_TEST(a_slot_named_twice_fails),
                                       RIG_TEST(faulty_starts_fail_their_slot_alone),
                                       RIG_TEST(a_row_that_was_prepared_for_another_fails),
                                       RIG_TEST(wrong_logits_and_rows_are_named),
                                       RIG_TEST(wrong_requests_are_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
