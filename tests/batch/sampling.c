/* The fused sampler: its picks against a plain search, and its distribution against the masked softmax. */
#include "samples.h"

#include <string.h>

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
        for (int32_t slot = 0; slot < SLOTS; slot++) {
            if (!oracle_is_live(&oracles[slot]) || draw(10) == 0)
                join_both(&oracles[slot], slot,
                          draw_request(draw(5) ? grammars[draw(SAMPLE_GRAMMARS)] : NULL));
            expected[slot] = oracle_pick(&oracles[slot], host_row(&both, slot), both.logits.type, width);
            oracle_accept(&oracles[slot], expected[slot]);
        }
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
   and the digits. They lie in three groups of noise. */
static double distance_from_softmax(float temperature, int rounds) {
    static float values[CROWD][COLUMNS];
    const gm_grammar *grammar = uploaded("re:[a-zA-D0-9]*!");
    for (int column = 0; column < COLUMNS; column++)
        values[0][column] = column == '!' ? -INFINITY : temperature * ordinary_logit() / 4;
    values[0]['#'] = 50; /* forbidden */
    for (int32_t slot = 0; slot < CROWD; slot++) {
        memmove(values[slot], values[0], sizeof values[0]);
        JOIN(slot, .grammar = grammar, .temperature = temperature, .seed = (uint64_t)slot);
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
    const uint32_t *mask = mask_of(0);
    double weights[COLUMNS];
    double total = 0;
    for (uint32_t token = 0; token < COLUMNS; token++)
        total += weights[token] = has_bit(mask, token) ? exp((double)values[0][token] / temperature) : 0;
    double distance = 0;
    for (int token = 0; token < COLUMNS; token++) {
        const double expected = weights[token] / total * CROWD * rounds;
        assert_true(expected > 0 || counts[token] == 0);
        distance += expected > 0 ? pow(counts[token] - expected, 2) / expected : 0;
    }
    return distance;
}

/* With 39 degrees of freedom, each bound is passed by chance once in a thousand seeds. The kernels make the
   same picks as the CPU, so they need fewer draws. */
static void draws_follow_the_masked_softmax(void **state) {
    (void)state;
    rig_open(NULL, (gm_batch_options){.slot_count = CROWD});
    const int rounds = rig.device == GM_DEVICE_CPU ? 2000 : 20;
    assert_in_range((uint64_t)distance_from_softmax(1, rounds), 17, 72);
    assert_in_range((uint64_t)distance_from_softmax(0.3F, rounds), 17, 72);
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
    const struct CMUnitTest tests[] = {
        RIG_TEST(picks_equal_a_plain_search), RIG_TEST(nan_and_infinities_never_pick_a_forbidden_token),
        RIG_TEST(a_row_with_nothing_finite_gives_its_first_allowed_token),
        RIG_TEST(draws_follow_the_masked_softmax), RIG_TEST(speculation_gives_the_same_tokens)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
