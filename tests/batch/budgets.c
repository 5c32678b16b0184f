/* Budgets that count tokens, stop tokens that have bytes, and the step from reasoning to the document. */
#include "oracle.h"
#include "support/masks.h"

#include <string.h>

#define PERSON                                                                                               \
    "{\"type\":\"object\",\"properties\":{\"name\":{\"type\":\"string\"},\"city\":{\"type\":\"string\"}},"   \
    "\"required\":[\"name\",\"city\"],\"additionalProperties\":false}"
#define MARKER(text) .marker_text = (text), .marker_text_length = sizeof(text) - 1

/* Gives a slot the tokens between the bars, each of which its mask must allow. */
static void write_tokens(int32_t slot, const char *tokens) {
    for (size_t length = 0; *tokens; tokens += length + (tokens[length] == '|')) {
        char text[32] = "";
        length = strcspn(tokens, "|");
        memcpy(text, tokens, length);
        if (!allows(slot, token_of(text)))
            fail_msg("<%s> is not allowed", text);
        advance(slot, token_of(text));
    }
}

static bool is_narrowed(int32_t slot) {
    int32_t narrowed = -1;
    int32_t *output = INTS(-1);
    OK(gm_batch_get_narrowed(rig.batch, ROWS(.count = 1, .slots = INTS(slot)), output, NULL, &rig.error));
    from_device(&narrowed, output, sizeof narrowed);
    free_buffers();
    return narrowed;
}

static void a_budget_counts_tokens_that_span_keys_and_values(void **state) {
    (void)state;
    rig_open(NULL, (gm_batch_options){0});
    const gm_grammar *grammar = uploaded(PERSON);
    assert_in_range(least_budget((gm_request){.grammar = grammar}), 1, 10); /* of 21 bytes, and a stop */
    JOIN(0, .grammar = grammar, .max_tokens = 11);
    write_tokens(0, "{\"|name|\":\"|River|\",\"|city|\":\"|North|\"}");
    assert_int_equal(status_of(0), GM_SLOT_MUST_STOP);
}

static void a_least_length_is_paid_in_long_tokens(void **state) {
    (void)state;
    rig_open(NULL, (gm_batch_options){0});
    const gm_grammar *grammar = uploaded("{\"type\":\"string\",\"minLength\":40}");
    /* Two quotes and a stop, and runs of up to four spaces. */
    assert_int_equal(least_budget((gm_request){.grammar = grammar}), 13);
}

static void a_stop_that_the_ending_counts_on_makes_it_count_bytes(void **state) {
    (void)state;
    rig_open(NULL, (gm_batch_options){0});
    const gm_grammar *grammar = uploaded("re:(x|yy)customer");
    JOIN(0, .grammar = grammar, .max_tokens = 3, .stop_tokens = (int32_t[]){token_of("\n\n")},
         .stop_token_count = 1);
    gm_request *request = SIZED(gm_request, .grammar = grammar, .max_tokens = 9,
                                .stop_tokens = (int32_t[]){token_of("customer")}, .stop_token_count = 1);
    REFUSED(gm_batch_join(rig.batch, 0, request, NULL, &rig.error), GM_ERROR_LIMIT, "in 10 or more");
    request->max_tokens = 10;
    OK(gm_batch_join(rig.batch, 0, request, NULL, &rig.error));
    assert_false(allows(0, 'y'));
    write_tokens(0, "x|c|u|s|t|o|m|e|r");
    assert_int_equal(status_of(0), GM_SLOT_MUST_STOP);
}

static void a_stop_that_would_be_a_dead_end_is_refused(void **state) {
    (void)state;
    rig_open(NULL, (gm_batch_options){0});
    for (uint32_t budget = 0; budget <= 50; budget += 50) {
        gm_request *request = SIZED(gm_request, .grammar = uploaded("re:a;b"), .max_tokens = budget,
                                    .stop_tokens = (int32_t[]){';'}, .stop_token_count = 1);
        REFUSED(gm_batch_join(rig.batch, 0, request, NULL, &rig.error), GM_ERROR_ARGUMENT, "0x3B");
        request->grammar = uploaded("re:a+;?");
        OK(gm_batch_join(rig.batch, 0, request, NULL, &rig.error));
        write_tokens(0, "a|;");
        assert_int_equal(status_of(0), GM_SLOT_FINISHED);
    }
}

static void tokens_that_end_inside_a_character_fit_as_their_own_walks_do(void **state) {
    (void)state;
    static const char *const cases[][2] = {{"{\"type\":\"string\",\"maxLength\":4}", "\"abc"},
                                           {"{\"type\":\"object\"}", "{\"ab\":1,\"a"}};
    static oracle sequence;
    rig_open(ragged_vocab(), (gm_batch_options){0});
    for (uint32_t i = 0; i < COUNT(cases); i++) {
        gm_request request = {.size = sizeof request, .grammar = uploaded(cases[i][0])};
        for (uint32_t spare = 0; spare < 4; spare++) {
            request.max_tokens = (uint32_t)strlen(cases[i][1]) + 3 + 2 * i + spare;
            join_both(&sequence, 0, request);
            for (const char *next = cases[i][1]; *next; next++)
                oracle_accept(&sequence, *next);
            feed(0, cases[i][1]);
            assert_true(oracle_is_live(&sequence));
            assert_memory_equal(mask_of(0), sequence.mask, (size_t)rig.stop / 8);
        }
    }
}

static void narrowed_is_set_by_the_first_mask_that_differs(void **state) {
    (void)state;
    static const char text[] = "{\"name\": \"Zoë\", \"city\": \"x\"}";
    rig_open(NULL, (gm_batch_options){0});
    const gm_grammar *grammar = uploaded(PERSON);
    uint32_t outcomes[2] = {0};
    for (uint32_t budget = 20; budget < 44; budget += 4) {
        JOIN(0, .grammar = grammar);
        JOIN(1, .grammar = grammar, .max_tokens = budget);
        bool differed = false;
        for (const char *next = text; *next && !differed; next++) {
            differed = allowed_count(1) != allowed_count(0);
            assert_int_equal(is_narrowed(1), differed);
            advance(0, (uint8_t)*next);
            advance(1, (uint8_t)*next);
        }
        outcomes[differed]++;
        roll_back(1, 1);
        assert_int_equal(is_narrowed(1), differed);
        assert_false(is_narrowed(0));
    }
    assert_true(outcomes[false] > 0 && outcomes[true] > 0);
}

static void narrowed_is_set_where_the_budget_ends_the_text_or_the_reasoning(void **state) {
    (void)state;
    rig_open(NULL, (gm_batch_options){0});
    JOIN(0, .grammar = uploaded("re:a+"), .max_tokens = 3);
    feed(0, "aa");
    assert_true(is_narrowed(0));
    JOIN(0, .grammar = uploaded("re:aa"), .max_tokens = 3);
    write_tokens(0, "a|a");
    assert_false(is_narrowed(0));
    for (uint32_t cap = 2; cap <= 4; cap += 2) {
        JOIN(0, .grammar = uploaded("re:a"), .max_tokens = 9, .max_reasoning_tokens = cap, MARKER("§"),
             .min_answer_tokens = 3);
        feed(0, cap == 2 ? "xx" : "xxx");
        assert_int_equal(allowed_count(0), 1);
        assert_int_equal(is_narrowed(0), cap == 4);
    }
}

static void whitespace_may_follow_the_marker(void **state) {
    (void)state;
    rig_open(NULL, (gm_batch_options){0});
    JOIN(0, .grammar = uploaded("{\"enum\":[null,7]}"), .marker_tokens = (int32_t[]){'>'},
         .marker_token_count = 1);
    write_tokens(0, "x|>|\n\n|    |\n");
    assert_true(allows(0, '\n') && !allows(0, token_of("\n\n")));
    write_tokens(0, "n");
    assert_false(allows(0, '\n'));
    roll_back(0, 2);
    write_tokens(0, "\n\n");
    assert_false(allows(0, ' '));
    write_tokens(0, "7");
    assert_int_equal(status_of(0), GM_SLOT_MUST_STOP);
}

static void a_verbatim_document_starts_right_after_the_marker(void **state) {
    (void)state;
    rig_open(NULL, (gm_batch_options){0});
    JOIN(0, .grammar = uploaded("re:7"), MARKER("<end}"));
    write_tokens(0, "<|en|d");
    assert_true(allows(0, '}') && !allows(0, token_of("}\n")));
    write_tokens(0, "}");
    assert_int_equal(allowed_count(0), 1);
}

static void a_marker_may_be_text_in_any_tokens(void **state) {
    (void)state;
    static const char *const spellings[] = {"a|<|<|e|n|d|}", "<|en|d|}\n", "<|e|<|e|nd|}"};
    rig_open(NULL, (gm_batch_options){0});
    const gm_grammar *grammar = uploaded("{\"const\":7}");
    for (uint32_t i = 0; i < COUNT(spellings); i++) {
        JOIN(0, .grammar = grammar, MARKER("<end}"));
        write_tokens(0, spellings[i]);
        assert_true(allows(0, '7') && allows(0, '\n') && !allows(0, 'x'));
    }
    JOIN(0, .grammar = grammar, MARKER("<end}"));
    assert_true(allows(0, token_of("},")));
    write_tokens(0, "<|en|d");
    assert_true(allows(0, 'x') && !allows(0, token_of("},")) && !allows(0, token_of("}]}")));
    advance(0, token_of("},"));
    assert_int_equal(status_of(0), GM_SLOT_FAILED);

    REFUSED(gm_batch_join(rig.batch, 0, SIZED(gm_request, MARKER("ust")), NULL, &rig.error),
            GM_ERROR_ARGUMENT, "inside a longer token");
    REFUSED(gm_batch_join(rig.batch, 0, SIZED(gm_request, MARKER("123456789012345678901234567890123")), NULL,
                          &rig.error),
            GM_ERROR_LIMIT, "at most 32 bytes");
}

static void reasoning_leaves_room_for_an_answer(void **state) {
    (void)state;
    rig_open(NULL, (gm_batch_options){0});
    const gm_grammar *grammar = uploaded("re:[0-9]+");
    /* The marker takes three tokens, and the shortest answer and the stop one each. */
    static const uint32_t asked[] = {0, 5, 1, 99};
    static const uint32_t thought[] = {10, 16, 20, 0};
    for (uint32_t i = 0; i < COUNT(asked); i++) {
        JOIN(0, .grammar = grammar, .max_tokens = 25, .min_answer_tokens = asked[i], MARKER("<the>"));
        uint32_t count = 0;
        for (; allows(0, 'x'); count++)
            advance(0, 'x');
        assert_int_equal(count, thought[i]);
        write_tokens(0, "<|the|>");
        for (count += 3; allows(0, '7'); count++)
            advance(0, '7');
        assert_int_equal(count, 24);
    }
}

int run_budgets(void) {
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_budget_counts_tokens_that_span_keys_and_values),
        RIG_TEST(a_least_length_is_paid_in_long_tokens),
        RIG_TEST(a_stop_that_the_ending_counts_on_makes_it_count_bytes),
        RIG_TEST(a_stop_that_would_be_a_dead_end_is_refused),
        RIG_TEST(tokens_that_end_inside_a_character_fit_as_their_own_walks_do),
        RIG_TEST(narrowed_is_set_by_the_first_mask_that_differs),
        RIG_TEST(narrowed_is_set_where_the_budget_ends_the_text_or_the_reasoning),
        RIG_TEST(whitespace_may_follow_the_marker),
        RIG_TEST(a_verbatim_document_starts_right_after_the_marker),
        RIG_TEST(a_marker_may_be_text_in_any_tokens),
        RIG_TEST(reasoning_leaves_room_for_an_answer)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
