/* The sampler: its picks against a plain search, and its distribution against the masked softmax. */
#include "samples.h"

#include <string.h>

/* Sampling with log probabilities only reads the sequences, and must pick the same tokens. */
static void check_log_probabilities(const tensor *both, const int32_t expected[2], const double shares[2]) {
    float found[2] = {1, 1};
    const gm_picks *picks =
        SIZED(gm_picks, .tokens = INTS(0, 0), .log_probabilities = to_device(found, sizeof found));
    OK(gm_batch_prepare(rig.batch, ROWS(.count = 2), NULL, NULL, &rig.error));
    OK(gm_batch_sample_prepared(rig.batch, ROWS(.count = 2), &both->logits, picks, NULL, &rig.error));
    check_ints(picks->tokens, expected, 2, __FILE__, __LINE__);
    from_device(found, picks->log_probabilities, sizeof found);
    for (int i = 0; i < 2; i++)
        if (shares[i] > 1e-30 && !(fabs(found[i] - log(shares[i])) < 1e-5))
            fail_msg("the log probability is %.9g, not %.9g", found[i], log(shares[i]));
}

static void check_picks(gm_vocab *vocab, int steps, float (*value)(void)) {
    enum { SLOTS = 2 };
    static oracle oracles[SLOTS];
    const gm_grammar *grammars[SAMPLE_GRAMMARS];
    rig_open(vocab, (gm_batch_options){.arena_bytes = 8 << 20});
    upload_samples(grammars);
    memset(oracles, 0, sizeof oracles);
    for (int step = 0; step < steps; step++) {
        const uint32_t width = draw(4) ? rig.size + draw(70) : 1 + draw(rig.size);
        tensor both = make_tensor(
            (gm_logits){.type = (gm_logit_type)draw(3), .width = width, .row_stride = width + draw(9)}, SLOTS,
            draw(16), value);
        int32_t expected[SLOTS];
        double shares[SLOTS];
        double *distribution = test_malloc(width * sizeof *distribution);
        for (int32_t slot = 0; slot < SLOTS; slot++) {
            if (!oracle_is_live(&oracles[slot]) || draw(10) == 0)
                join_both(&oracles[slot], slot,
                          draw_request(draw(5) ? grammars[draw(SAMPLE_GRAMMARS)] : NULL));
            expected[slot] = oracle_pick(&oracles[slot], host_row(&both, slot), both.logits.type, width);
            oracle_distribution(&oracles[slot], host_row(&both, slot), both.logits.type, width, distribution);
            shares[slot] = expected[slot] < 0 ? 1 : distribution[expected[slot]];
            oracle_accept(&oracles[slot], expected[slot]);
        }
        test_free(distribution);
        if (draw(2))
            check_log_probabilities(&both, expected, shares);
        int32_t *tokens = INTS(0, 0);
        OK(gm_batch_sample(rig.batch, ROWS(.count = SLOTS), &both.logits, tokens, NULL, &rig.error));
        compare_and_free(&both);
        check_ints(tokens, expected, SLOTS, __FILE__, __LINE__);
        for (int32_t slot = 0; slot < SLOTS; slot++)
            assert_int_equal(status_of(slot), oracles[slot].status);
        free_buffers();
    }
}

static void picks_equal_a_plain_search(void **state) {
    check_picks(wide_vocab(9001), 120, ordinary_logit);
    rig_close(state);
    check_picks(wide_vocab(70003), 8, ordinary_logit);
}

static void nan_and_infinities_never_pick_a_forbidden_token(void **state) {
    check_picks(NULL, 300, awkward_logit);
    rig_close(state);
    check_picks(wide_vocab(9001), 60, awkward_logit);
}

static void a_row_with_nothing_finite_gives_its_first_allowed_token(void **state) {
    (void)state;
    static float values[4][128];
    rig_open(NULL, (gm_batch_options){0});
    const gm_grammar *grammar = uploaded("re:[p-t]+");
    for (int32_t row = 0; row < 4; row++) {
        JOIN(row, .grammar = grammar, .temperature = (float)(row % 2));
        for (int column = 0; column < 128; column++)
            values[row][column] = column < 'p' || column > 't' ? INFINITY : row < 2 ? NAN : -INFINITY;
    }
    int32_t *tokens = INTS(0, 0, 0, 0);
    OK(gm_batch_sample(rig.batch, ROWS(.count = 4),
                       LOGITS(.data = to_device(values, sizeof values), .width = 128), tokens, NULL,
                       &rig.error));
    ASSERT_INTS(tokens, 'p', 'p', 'p', 'p');
}

enum { CROWD = 100, COLUMNS = 128 };

/* Pearson's statistic for the draws of `rounds` steps, each with a crowd of seeds, over the letters a to z
   and the digits. They lie in three groups of noise. `freedom` receives its degrees of freedom. */
static double distance_from_oracle(gm_request request, int rounds, int *freedom) {
    static oracle sequence;
    const float temperature = request.temperature;
    static float values[CROWD][COLUMNS];
    request.grammar = uploaded("re:[a-zA-D0-9]*!");
    for (int column = 0; column < COLUMNS; column++)
        values[0][column] = column == '!' ? -INFINITY : temperature * ordinary_logit() / 4;
    values[0]['#'] = 50; /* forbidden */
    for (int32_t slot = 0; slot < CROWD; slot++) {
        memmove(values[slot], values[0], sizeof values[0]);
        request.seed = (uint64_t)slot;
        join_both(&sequence, slot, request);
    }
    const gm_logits *logits = LOGITS(.data = to_device(values, sizeof values), .width = COLUMNS);
    int32_t drawn[CROWD] = {0};
    int32_t *tokens = to_device(drawn, sizeof drawn);
    double counts[COLUMNS] = {0};
    for (int round = 0; round < rounds; round++) {
        OK(gm_batch_sample(rig.batch, ROWS(.count = CROWD), logits, tokens, NULL, &rig.error));
        from_device(drawn, tokens, sizeof drawn);
        for (int slot = 0; slot < CROWD; slot++) {
            assert_in_range(drawn[slot], 0, COLUMNS - 1);
            counts[drawn[slot]]++;
        }
    }
    double shares[COLUMNS];
    oracle_distribution(&sequence, values[0], GM_FLOAT32, COLUMNS, shares);
    double distance = 0;
    *freedom = -1;
    for (int token = 0; token < COLUMNS; token++) {
        const double expected = shares[token] * CROWD * rounds;
        assert_true(expected > 0 || counts[token] == 0);
        distance += expected > 0 ? pow(counts[token] - expected, 2) / expected : 0;
        *freedom += expected > 0;
    }
    return distance;
}

/* The cube root of the statistic over its degrees of freedom is close to normal, and each bound is passed by
   chance once in a thousand seeds. The kernels make the same picks as the CPU, so they need fewer draws. */
static void draws_follow_the_masked_softmax(void **state) {
    (void)state;
    static const gm_request requests[] = {{.temperature = 1},
                                          {.temperature = 0.7F, .top_k = 30, .top_p = 0.9F, .min_p = 0.05F},
                                          {.temperature = 0.3F},
                                          {.temperature = 1, .top_k = 12},
                                          {.temperature = 1.5F, .top_p = 0.7F},
                                          {.temperature = 0.5F, .min_p = 0.2F}};
    rig_open(NULL, (gm_batch_options){.slot_count = CROWD});
    const bool is_cpu = rig.device == GM_DEVICE_CPU;
    for (size_t i = 0; i < (is_cpu ? COUNT(requests) : 2); i++) {
        int freedom = 0;
        const double distance = distance_from_oracle(requests[i], is_cpu ? 500 : 5, &freedom);
        const double variance = 2.0 / 9 / freedom;
        assert_in_range(freedom, 4, requests[i].top_k || requests[i].top_p || requests[i].min_p ? 30 : 39);
        assert_true(fabs(cbrt(distance / freedom) - 1 + variance) < 3.1 * sqrt(variance));
    }
}

/* Logits at the k-th place, and at the edge of the nucleus, stay or go together. */
static void filters_keep_ties_and_ignore_forbidden_tokens(void **state) {
    (void)state;
    static float values[4][COLUMNS];
    rig_open(NULL, (gm_batch_options){0});
    const gm_grammar *grammar = uploaded("re:[a-d]");
    JOIN(0, .grammar = grammar, .temperature = 1, .top_k = 2);
    JOIN(1, .grammar = grammar, .temperature = 1, .top_p = 0.5F);
    JOIN(2, .grammar = grammar, .temperature = 1, .min_p = 1);
    JOIN(3, .grammar = grammar, .top_k = 1);
    for (int row = 0; row < 4; row++) {
        memcpy(values[row] + 'a', (float[]){logf(2), 0.0F, -0.0F, logf(0.5F), 50}, 5 * sizeof(float));
        values[row]['#'] = INFINITY;
    }
    int32_t tokens[4] = {0};
    float found[4] = {0};
    const gm_picks *picks = SIZED(gm_picks, .tokens = to_device(tokens, sizeof tokens),
                                  .log_probabilities = to_device(found, sizeof found));
    OK(gm_batch_prepare(rig.batch, ROWS(.count = 4), NULL, NULL, &rig.error));
    OK(gm_batch_sample_prepared(rig.batch, ROWS(.count = 4),
                                LOGITS(.data = to_device(values, sizeof values), .width = COLUMNS), picks,
                                NULL, &rig.error));
    from_device(tokens, picks->tokens, sizeof tokens);
    from_device(found, picks->log_probabilities, sizeof found);
    const float totals[] = {4, 4, 2, 4.5F};
    for (int row = 0; row < 4; row++) {
        assert_in_range(tokens[row], 'a', row < 2 ? 'c' : 'a');
        assert_float_equal(found[row], values[row][tokens[row]] - logf(totals[row]), 1e-6);
    }
}

/* A model whose logits depend on the position alone is decoded one token at a time, and with drafts. */
static void speculation_gives_the_same_tokens(void **state) {
    (void)state;
    enum { LENGTH = 24, NODES = 4 };
    rig_open(NULL, (gm_batch_options){0});
    const gm_grammar *grammar = uploaded("re:[a-z ]+!!!");
    tensor model = make_tensor((gm_logits){.width = rig.size}, LENGTH + NODES, 0, ordinary_logit);
    gm_logits logits = model.logits;
    int32_t plain[LENGTH + NODES] = {0};
    int32_t *tokens = to_device(plain, sizeof plain);
    JOIN(0, .grammar = grammar, .temperature = 1, .seed = 5);
    for (size_t i = 0; i < COUNT(plain); i++) {
        logits.data = (float *)model.logits.data + i * rig.size;
        OK(gm_batch_sample(rig.batch, ROWS(.count = 1), &logits, tokens + i, NULL, &rig.error));
    }
    from_device(plain, tokens, sizeof plain);
    JOIN(0, .grammar = grammar, .temperature = 1, .seed = 5);
    for (uint32_t done = 0; done < LENGTH;) {
        const uint32_t right = draw(NODES);
        int32_t draft[NODES] = {0, plain[done], plain[done + 1], plain[done + 2]};
        int32_t expected[NODES];
        for (uint32_t node = 0; node < NODES; node++) {
            draft[node] ^= node == right + 1;
            expected[node] = node <= right ? plain[done + node] : -1;
        }
        logits.data = (float *)model.logits.data + done * rig.size;
        OK(gm_batch_sample(
            rig.batch, ROWS(.count = 1, .node_count = NODES, .draft_tokens = to_device(draft, sizeof draft)),
            &logits, tokens, NULL, &rig.error));
        check_ints(tokens, expected, NODES, __FILE__, __LINE__);
        done += right + 1;
    }
    assert_int_equal(status_of(0), GM_SLOT_RUNNING);
    compare_and_free(&model);
}

int run_sampling(void) {
    const struct CMUnitTest tests[] = {RIG_TEST(picks_equal_a_plain_search),
                                       RIG_TEST(nan_and_infinities_never_pick_a_forbidden_token),
                                       RIG_TEST(a_row_with_nothing_finite_gives_its_first_allowed_token),
                                       RIG_TEST(draws_follow_the_masked_softmax),
                                       RIG_TEST(filters_keep_ties_and_ignore_forbidden_tokens),
                                       RIG_TEST(speculation_gives_the_same_tokens)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
