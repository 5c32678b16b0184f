/* What a request can ask for: room in the arena, a budget, reasoning, forced text, and moving house. */
#include "samples.h"

#include <gramask/validate.h>
#include <stdio.h>
#include <string.h>

#define ORDER                                                                                                \
    "{\"type\":\"object\",\"properties\":{\"customer\":{\"type\":\"string\",\"minLength\":3},\"items\":"     \
    "{\"type\":\"array\",\"minItems\":2,\"items\":{\"type\":\"array\",\"items\":{\"type\":\"number\"}}}},"   \
    "\"required\":[\"customer\",\"items\"],\"additionalProperties\":false}"
#define SHORTEST_ORDER "{\"customer\":\"abc\",\"items\":[[],[]]}"

static void a_full_arena_disturbs_no_sequence(void **state) {
    (void)state;
    rig_open(NULL, (gm_batch_options){.arena_bytes = 4096});
    const gm_grammar *first = uploaded("re:ab+");
    JOIN(0, .grammar = first);
    feed(0, "a");
    const gm_grammar *last = first;
    gm_status status = GM_OK;
    while (status == GM_OK)
        status = gm_batch_upload(rig.batch, last = compiled("re:xy+", NULL), NULL, &rig.error);
    REFUSED(status, GM_ERROR_LIMIT, "arena_bytes (4096)");
    REFUSED(gm_batch_join(rig.batch, 0, SIZED(gm_request, .grammar = last), NULL, &rig.error), GM_ERROR_LIMIT,
            "arena_bytes (4096)");
    feed(0, "bb");
    assert_int_equal(status_of(0), GM_SLOT_MAY_STOP);
    OK(gm_batch_release(rig.batch, rig.grammars[1], NULL, &rig.error));
    OK(gm_batch_upload(rig.batch, last, NULL, &rig.error));
    JOIN(1, .grammar = last);
    feed(1, "xy");
    feed(0, "b");
    assert_int_equal(status_of(0), GM_SLOT_MAY_STOP);
    assert_int_equal(status_of(1), GM_SLOT_MAY_STOP);
}

static void uploads_are_counted_and_keep_the_grammar(void **state) {
    (void)state;
    rig_open(NULL, (gm_batch_options){0});
    const gm_grammar *grammar = uploaded("re:ab+");
    OK(gm_batch_upload(rig.batch, grammar, NULL, &rig.error));
    gm_grammar_free(rig.grammars[--rig.grammar_count]);
    JOIN(0, .grammar = grammar);
    OK(gm_batch_release(rig.batch, grammar, NULL, &rig.error));
    assert_true(allows(0, 'a') && !allows(0, 'b'));
    OK(gm_batch_release(rig.batch, grammar, NULL, &rig.error));
    assert_int_equal(status_of(0), GM_SLOT_FAILED);
}

static void a_budget_too_small_is_refused_with_the_least(void **state) {
    (void)state;
    rig_open(NULL, (gm_batch_options){0});
    const gm_grammar *grammar = uploaded(ORDER);
    const uint32_t least = least_budget((gm_request){.grammar = grammar});
    assert_true(least < strlen(SHORTEST_ORDER));
    char bound[32];
    (void)snprintf(bound, sizeof bound, "in %u or more", least);
    gm_request *request = SIZED(gm_request, .grammar = grammar, .max_tokens = least - 1);
    REFUSED(gm_batch_join(rig.batch, 0, request, NULL, &rig.error), GM_ERROR_LIMIT, bound);
    assert_int_equal(status_of(0), GM_SLOT_EMPTY);
    request->max_tokens = least;
    OK(gm_batch_join(rig.batch, 0, request, NULL, &rig.error));
    request->marker_tokens = (int32_t[]){'>'};
    request->marker_token_count = 1;
    REFUSED(gm_batch_join(rig.batch, 1, request, NULL, &rig.error), GM_ERROR_LIMIT, "or more");
    for (uint32_t taken = 1; taken < least && status_of(0) == GM_SLOT_RUNNING; taken++) {
        int32_t token = 0;
        for (const uint32_t *mask = mask_of(0); !has_bit(mask, (uint32_t)token);)
            token++;
        advance(0, token);
    }
    assert_int_equal(status_of(0), GM_SLOT_MUST_STOP);
}

static void a_budget_needs_its_bytes_not_to_be_stops(void **state) {
    (void)state;
    rig_open(NULL, (gm_batch_options){0});
    REFUSED(gm_batch_join(rig.batch, 0,
                          SIZED(gm_request, .grammar = uploaded(ORDER), .max_tokens = 99,
                                .stop_tokens = (int32_t[]){'}'}, .stop_token_count = 1),
                          NULL, &rig.error),
            GM_ERROR_ARGUMENT, "0x7D");
    JOIN(0, .grammar = uploaded("re:[a-z]+"), .max_tokens = 9, .stop_tokens = (int32_t[]){'a'},
         .stop_token_count = 1);
}

static void a_slack_budget_changes_no_mask(void **state) {
    (void)state;
    rig_open(NULL, (gm_batch_options){0});
    const gm_grammar *grammar = uploaded(ORDER);
    JOIN(0, .grammar = grammar);
    JOIN(1, .grammar = grammar, .max_tokens = 120);
    for (const char *next = "{\"customer\": \"é\\n.\",\"items\":[[1e5, 2],[]]}"; *next; next++) {
        uint32_t unbounded[32];
        advance(0, (uint8_t)*next);
        advance(1, (uint8_t)*next);
        memcpy(unbounded, mask_of(0), sizeof unbounded);
        assert_memory_equal(mask_of(1), unbounded, sizeof unbounded);
    }
}

/* The model would rather do anything than close or stop. */
static void documents_close_within_any_budget(void **state) {
    (void)state;
    enum { SLOTS = 24, MOST = 70 };
    static char texts[SLOTS][MOST * 32];
    size_t lengths[SLOTS] = {0};
    rig_open(NULL, (gm_batch_options){.slot_count = SLOTS});
    const gm_grammar *grammar = uploaded(ORDER);
    tensor model = make_tensor((gm_logits){.width = rig.size}, SLOTS, 0, ordinary_logit);
    for (int32_t slot = 0; slot < SLOTS; slot++) {
        JOIN(slot, .grammar = grammar, .max_tokens = MOST - slot, .temperature = 2, .seed = (uint64_t)slot,
             .marker_tokens = (int32_t[]){1, 2}, .marker_token_count = slot % 4 == 0 ? 2 : 0);
        for (int32_t token = 0; token < (int32_t)rig.size; token++) {
            size_t length = 0;
            const char *text = gm_vocab_token(rig.vocab, token, &length);
            if (!text || token < 3 || memchr(text, ']', length) || (slot % 2 && memchr(text, '"', length)))
                ((float *)host_row(&model, slot))[token] = -100;
        }
    }
    OK(gm_batch_copy(rig.batch, model.device, model.host, model.bytes, NULL, &rig.error));
    int32_t drawn[SLOTS] = {0};
    int32_t *tokens = to_device(drawn, sizeof drawn);
    for (int32_t step = 0; step < MOST; step++) {
        OK(gm_batch_sample(rig.batch, ROWS(.count = SLOTS), &model.logits, tokens, NULL, &rig.error));
        from_device(drawn, tokens, sizeof drawn);
        for (int32_t slot = 0; slot < SLOTS; slot++) {
            size_t length = 0;
            const char *text = gm_vocab_token(rig.vocab, drawn[slot], &length);
            assert_true(drawn[slot] == -1 || step < MOST - slot);
            memcpy(texts[slot] + lengths[slot], text ? text : "", length);
            lengths[slot] = drawn[slot] == 2 ? 0 : lengths[slot] + length;
        }
    }
    for (int32_t slot = 0; slot < SLOTS; slot++) {
        gm_report *report = NULL;
        assert_int_equal(status_of(slot), GM_SLOT_FINISHED);
        OK(gm_validate(ORDER, strlen(ORDER), texts[slot], lengths[slot], NULL, &report, &rig.error));
        assert_int_equal(gm_report_outcome(report), GM_OUTCOME_VALUE);
        gm_report_free(report);
    }
    compare_and_free(&model);
}

static void a_cap_on_reasoning_forces_the_marker(void **state) {
    (void)state;
    rig_open(NULL, (gm_batch_options){0});
    JOIN(0, .grammar = uploaded("re:yes"), .marker_tokens = (int32_t[]){'<', '<', '>'},
         .marker_token_count = 3, .max_reasoning_tokens = 4);
    feed(0, "hm<");
    assert_int_equal(allowed_count(0), rig.size - 1);
    feed(0, ".");
    for (const char *next = "<<>"; *next; next++) {
        assert_int_equal(allowed_count(0), 1);
        advance(0, *next);
    }
    assert_true(allows(0, 'y') && !allows(0, '<'));
}

static void reasoning_may_end_inside_a_draft(void **state) {
    (void)state;
    rig_open(NULL, (gm_batch_options){0});
    JOIN(0, .grammar = uploaded("re:yes"), .marker_tokens = (int32_t[]){'<', '<', '>'},
         .marker_token_count = 3);
    feed(0, "<<");
    int32_t *nodes = INTS(0);
    const gm_batch_rows *rows =
        ROWS(.count = 1, .node_count = 5, .draft_tokens = INTS(0, '<', '>', 'y', 'x'));
    OK(gm_batch_check_draft(rig.batch, rows, nodes, NULL, &rig.error));
    ASSERT_INTS(nodes, 3);
    OK(gm_batch_commit_draft(rig.batch, rows, nodes, NULL, &rig.error));
    assert_false(allows(0, 'x'));
    roll_back(0, 2);
    assert_true(allows(0, 'x'));
}

static void check_forced_text(int32_t slot, uint32_t capacity, const char *expected) {
    char text[64] = {0};
    char *device = to_device(text, capacity);
    int32_t *length = INTS(-1);
    OK(gm_batch_get_forced_text(rig.batch, ROWS(.count = 1, .slots = INTS(slot)), device, capacity, length,
                                NULL, &rig.error));
    ASSERT_INTS(length, (int32_t)strlen(expected));
    from_device(text, device, capacity);
    assert_string_equal(text, expected);
}

static void forced_text_runs_to_the_next_choice(void **state) {
    (void)state;
    rig_open(NULL, (gm_batch_options){0});
    const gm_grammar *spaced = compiled(ORDER, SIZED(gm_compile_options, .whitespace = GM_WHITESPACE_SPACED));
    OK(gm_batch_upload(rig.batch, spaced, NULL, &rig.error));
    JOIN(0, .grammar = spaced);
    JOIN(1, .grammar = uploaded("re:ab(cd)?"));
    JOIN(2, .grammar = spaced, .marker_tokens = (int32_t[]){'>'}, .marker_token_count = 1);
    check_forced_text(0, 60, "{\"customer\": \"");
    check_forced_text(0, 5, "{\"cus");
    feed(0, "{\"customer\": \"abc");
    check_forced_text(0, 60, "");
    feed(0, "\"");
    check_forced_text(0, 60, ", \"items\": [[");
    check_forced_text(1, 60, "ab");
    check_forced_text(2, 60, "");
    check_forced_text(-1, 60, "");
}

static void forced_tokens_leave_the_boundary_to_the_model(void **state) {
    (void)state;
    rig_open(NULL, (gm_batch_options){0});
    JOIN(0, .grammar = uploaded("re:total price: item(s|z)")); /* " items" spans the end of the text */
    JOIN(1, .grammar = uploaded("re:total price: item(y|z)"));
    int32_t *tokens = INTS(7, 0, 0, 0, 0, 0, 0, 7, 0, 0, 0, 0, 0, 0);
    int32_t *counts = INTS(0, 0);
    OK(gm_batch_get_forced_tokens(rig.batch, ROWS(.count = 2, .node_count = 7), tokens, counts, NULL,
                                  &rig.error));
    const int32_t total = token_of("total");
    const int32_t price = token_of(" price");
    ASSERT_INTS(tokens, 7, total, price, token_of(": "), -1, -1, -1, 7, total, price, token_of(": "),
                token_of("item"), -1, -1);
    ASSERT_INTS(counts, 3, 4);
    assert_true(allows(0, total)); /* nothing advanced */
}

static void a_sequence_moves_between_host_and_device(void **state) {
    (void)state;
    rig_open(NULL, (gm_batch_options){0});
    const gm_grammar *grammar = uploaded(ORDER);
    JOIN(3, .grammar = grammar, .max_tokens = sizeof SHORTEST_ORDER);
    feed(3, "{\"customer\":\"abc\",\"items\":[");
    gm_batch *host = NULL;
    char *saved = test_malloc(gm_saved_sequence_bytes());
    OK(gm_batch_create(rig.vocab, NULL, &host, &rig.error));
    OK(gm_batch_upload(host, grammar, NULL, &rig.error));
    OK(gm_batch_save(rig.batch, 3, saved, NULL, &rig.error));
    OK(gm_batch_restore(host, 0, grammar, saved, NULL, &rig.error));
    OK(gm_batch_advance(host, ROWS(.count = 1), (int32_t[]){'['}, NULL, &rig.error));
    OK(gm_batch_save(host, 0, saved, NULL, &rig.error));
    gm_batch_free(host);
    REFUSED(gm_batch_restore(rig.batch, 1, uploaded("re:a"), saved, NULL, &rig.error), GM_ERROR_ARGUMENT,
            "another grammar");
    OK(gm_batch_restore(rig.batch, 1, grammar, saved, NULL, &rig.error));
    saved[300] ^= 1;
    REFUSED(gm_batch_restore(rig.batch, 1, grammar, saved, NULL, &rig.error), GM_ERROR_ARGUMENT, "damaged");
    test_free(saved);
    advance(3, '[');
    uint32_t stayed[32];
    memcpy(stayed, mask_of(3), sizeof stayed);
    assert_memory_equal(mask_of(1), stayed, sizeof stayed);
    for (uint32_t digits = 0; digits < sizeof "],[]]}" && allows(1, '1'); digits++)
        advance(1, '1');
    assert_false(allows(1, '1')); /* the budget came along */
}

static void beams_swap_in_one_fork(void **state) {
    (void)state;
    rig_open(NULL, (gm_batch_options){0});
    const gm_grammar *grammar = uploaded("re:a1|b2|c3");
    for (int32_t slot = 0; slot < 3; slot++) {
        JOIN(slot, .grammar = grammar);
        advance(slot, 'a' + slot);
    }
    OK(gm_batch_fork(rig.batch, ROWS(.count = 4), INTS(1, 0, -1, 0), NULL, NULL, &rig.error));
    assert_true(allows(0, '2') && allows(1, '1') && allows(2, '3') && allows(3, '1'));
    roll_back(3, 1);
    assert_true(allows(3, 'c') && !allows(1, 'c'));
}

int run_requests(void) {
    const struct CMUnitTest tests[] = {RIG_TEST(a_full_arena_disturbs_no_sequence),
                                       RIG_TEST(uploads_are_counted_and_keep_the_grammar),
                                       RIG_TEST(a_budget_too_small_is_refused_with_the_least),
                                       RIG_TEST(a_budget_needs_its_bytes_not_to_be_stops),
                                       RIG_TEST(a_slack_budget_changes_no_mask),
                                       RIG_TEST(documents_close_within_any_budget),
                                       RIG_TEST(a_cap_on_reasoning_forces_the_marker),
                                       RIG_TEST(reasoning_may_end_inside_a_draft),
                                       RIG_TEST(forced_text_runs_to_the_next_choice),
                                       RIG_TEST(forced_tokens_leave_the_boundary_to_the_model),
                                       RIG_TEST(a_sequence_moves_between_host_and_device),
                                       RIG_TEST(beams_swap_in_one_fork)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
