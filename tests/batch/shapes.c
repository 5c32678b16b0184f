/* Masks against the reference, bit for bit, on awkward tensors with guard elements around every row. */
#include "samples.h"

#include "matcher/mask.h"

#include <string.h>

enum { SLOTS = 6, MAX_ROWS = 3 };

static const gm_grammar *grammars[SAMPLE_GRAMMARS];
static oracle oracles[SLOTS];

static void open_with(gm_vocab *vocab) {
    rig_open(vocab, (gm_batch_options){.slot_count = SLOTS, .arena_bytes = 8 << 20});
    upload_samples(grammars);
    memset(oracles, 0, sizeof oracles);
}

/* Distinct slots in any order, some skipped; each has a live sequence. */
static uint32_t draw_slots(int32_t slots[MAX_ROWS]) {
    const uint32_t count = 1 + draw(MAX_ROWS);
    const uint32_t first = draw(SLOTS);
    for (uint32_t i = 0; i < count; i++) {
        const int32_t slot = (int32_t)((first + SLOTS - i) % SLOTS);
        if (!oracle_is_live(&oracles[slot]) || draw(20) == 0)
            join_both(&oracles[slot], slot, draw_request(draw(12) ? grammars[draw(SAMPLE_GRAMMARS)] : NULL));
        slots[i] = draw(10) ? slot : -1;
    }
    return count;
}

/* One step of some sequences, whole or in halves. `map` is the host's copy of logits.token_map. */
static void check_step(gm_logits logits, const int32_t *map) {
    int32_t slots[MAX_ROWS];
    int32_t tokens[MAX_ROWS];
    int32_t statuses[MAX_ROWS];
    const uint32_t count = draw_slots(slots);
    logits.type = (gm_logit_type)draw(3);
    const bool is_aligned = !map && draw(2); /* such rows have kernels of their own */
    if (is_aligned) {
        logits.width = (logits.width + 7) / 8 * 8;
        logits.first_token = logits.first_token / 8 * 8;
    }
    const uint32_t unit = is_aligned ? 8 : 1;
    logits.row_stride = logits.width + (draw(2) ? draw(19) * unit : 0);
    tensor both = make_tensor(logits, count, draw(2) ? draw(32) * unit : 0, NULL);
    for (uint32_t i = 0; i < count; i++) {
        tokens[i] = statuses[i] = 0;
        if (slots[i] < 0)
            continue;
        oracle *sequence = &oracles[slots[i]];
        oracle_accept(sequence, tokens[i] = oracle_draw(sequence));
        if (oracle_masks(sequence) && expect_mask(&both, i, sequence->mask, MAX_WORDS, map) && !map)
            sequence->status = GM_SLOT_FAILED;
        statuses[i] = (int32_t)sequence->status;
    }
    const gm_batch_rows *rows = ROWS(.count = count, .slots = to_device(slots, count * sizeof *slots));
    int32_t *given = to_device(tokens, count * sizeof *tokens);
    if (draw(2)) {
        OK(gm_batch_advance_and_mask(rig.batch, rows, given, &both.logits, NULL, &rig.error));
    } else {
        OK(gm_batch_prepare(rig.batch, rows, given, NULL, &rig.error));
        OK(gm_batch_apply_prepared(rig.batch, rows, &both.logits, NULL, &rig.error));
    }
    compare_and_free(&both);
    OK(gm_batch_get_status(rig.batch, rows, given, NULL, &rig.error));
    check_ints(given, statuses, count, __FILE__, __LINE__);
    free_buffers();
}

/* The vocabulary's, or near it or a boundary of a vector, word or tile. */
static uint32_t draw_width(void) {
    static const uint32_t edges[] = {3, 8, 32, 128, 4096, 8192};
    const uint32_t kind = draw(8);
    if (kind < 3)
        return rig.size;
    if (kind < 6)
        return rig.size - 40 + draw(300);
    return kind == 6 ? edges[draw(COUNT(edges))] - 2 + draw(5) : 1 + draw(rig.size);
}

static void check_steps(gm_vocab *vocab, int steps) {
    open_with(vocab);
    for (int step = 0; step < steps; step++)
        check_step((gm_logits){.width = draw_width()}, NULL);
}

static void a_small_vocabulary(void **state) {
    (void)state;
    check_steps(NULL, 600);
}

static void a_vocabulary_of_several_tiles(void **state) {
    (void)state;
    check_steps(wide_vocab(9001), 150);
}

static void a_vocabulary_past_16_bits(void **state) {
    (void)state;
    check_steps(wide_vocab(70003), 12);
}

/* A block builds such a mask in two tiles. */
static void a_vocabulary_past_the_largest_tile(void **state) {
    (void)state;
    enum { SIZE = 262144 + 999, WORDS = (SIZE + 31) / 32 };
    static uint32_t expected[WORDS];
    static uint32_t found[WORDS];
    rig_open(wide_vocab(SIZE),
             (gm_batch_options){.slot_count = 1, .arena_bytes = 8 << 20, .max_prepared_rows = 1});
    oracle *sequence = &oracles[0];
    const gm_grammar *grammar = uploaded("{\"type\":\"array\",\"items\":{\"type\":\"string\"}}");
    JOIN(0, .grammar = grammar);
    feed(0, "[\"");
    gm_log log;
    gm_position_start(&grammar->table.automaton, &sequence->position);
    gm_cursor cursor = gm_cursor_at(&sequence->position, &log);
    assert_true(gm_step_bytes(&grammar->table.automaton, &cursor, (const uint8_t *)"[\"", 2));
    gm_cursor_commit(&cursor, &sequence->position);
    gm_mask_reference(grammar, &sequence->position, GM_NO_BUDGET, expected, WORDS);
    const gm_bitmask *bitmask =
        SIZED(gm_bitmask, .words = to_device(found, sizeof found), .row_count = 1, .word_count = WORDS);
    OK(gm_batch_fill_bitmask(rig.batch, ROWS(.count = 1), bitmask, NULL, &rig.error));
    from_device(found, bitmask->words, sizeof found);
    assert_memory_equal(found, expected, sizeof found);
}

static void llama_3(void **state) {
    (void)state;
    static const int32_t stops[] = {128001, 128008, 128009};
    gm_vocab *vocab = NULL;
    OK(gm_vocab_load(
        shared_path("tokenizers/llama3.tiktoken"),
        SIZED(gm_vocab_options, .stop_tokens = stops, .stop_token_count = 3, .token_count = 128256), &vocab,
        &rig.error));
    open_with(vocab);
    for (int step = 0; step < 30; step++)
        check_step((gm_logits){.width = rig.size}, NULL);
}

static void shards_start_anywhere(void **state) {
    (void)state;
    open_with(wide_vocab(9001));
    for (int step = 0; step < 100; step++) {
        const uint32_t first = draw(rig.size + 100) & (draw(2) ? ~31U : ~0U);
        check_step((gm_logits){.width = draw_width(), .is_shard = true, .first_token = first}, NULL);
    }
}

/* Sorted or not, with a few entries that are no token. */
static const int32_t *draw_map(uint32_t width) {
    static int32_t map[10000];
    const bool is_sorted = draw(2);
    for (uint32_t i = 0; i < width; i++) {
        map[i] = (int32_t)(is_sorted ? (uint64_t)i * rig.size / width : draw(rig.size));
        map[i] = draw(100) ? map[i] : (int32_t)draw(UINT32_MAX);
    }
    return map;
}

static void check_maps(gm_vocab *vocab, int steps) {
    open_with(vocab);
    for (int step = 0; step < steps; step++) {
        const uint32_t width = 1 + draw(draw(3) ? 6000 : 9);
        const int32_t *map = draw_map(width);
        check_step((gm_logits){.width = width,
                               .is_shard = draw(4) == 0,
                               .token_map = to_device(map, width * sizeof *map)},
                   map);
    }
}

static void a_draft_head_maps_its_columns(void **state) {
    check_maps(wide_vocab(9001), 60);
    rig_close(state);
    check_maps(wide_vocab(70003), 6);
}

static uint32_t draw_word(uint32_t density) {
    const uint32_t bits = draw(UINT32_MAX);
    const uint32_t rare = draw(40) ? 0 : 1U << draw(32);
    return density == 0 ? 0 : density == 1 ? rare : density == 2 ? bits : ~rare;
}

static void a_foreign_bitmask_is_applied(void **state) {
    (void)state;
    static uint32_t words[MAX_ROWS * 400];
    rig_open(wide_vocab(9001), (gm_batch_options){.slot_count = 1});
    for (int step = 0; step < 100; step++) {
        const uint32_t word_count = (draw_width() + 31) / 32;
        const uint32_t stride = word_count + draw(3);
        const uint32_t density = draw(4);
        for (uint32_t i = 0; i < MAX_ROWS * stride; i++)
            words[i] = draw_word(density);
        const int32_t sources[] = {(int32_t)draw(MAX_ROWS), draw(2) ? -1 : MAX_ROWS, (int32_t)draw(MAX_ROWS)};
        const bool is_shard = draw(3) == 0;
        const uint32_t width = draw_width();
        const int32_t *map = draw(4) == 0 ? draw_map(width) : NULL;
        tensor both = make_tensor((gm_logits){.type = (gm_logit_type)draw(3),
                                              .width = width,
                                              .row_stride = width + draw(9),
                                              .is_shard = is_shard,
                                              .first_token = is_shard && !map ? draw(5000) : 0,
                                              .token_map = map ? to_device(map, width * sizeof *map) : NULL},
                                  3, draw(32), NULL);
        expect_mask(&both, 0, words + sources[0] * stride, word_count, map);
        expect_mask(&both, 2, words + sources[2] * stride, word_count, map);
        const gm_bitmask *bitmask = SIZED(
            gm_bitmask, .words = to_device(words, ((MAX_ROWS - 1) * stride + word_count) * sizeof *words),
            .row_count = MAX_ROWS, .word_count = word_count, .row_stride = stride);
        OK(gm_batch_apply_bitmask(rig.batch, ROWS(.count = 3, .slots = to_device(sources, sizeof sources)),
                                  bitmask, &both.logits, NULL, &rig.error));
        compare_and_free(&both);
        free_buffers();
    }
}

static void bitmasks_have_any_length_and_stride(void **state) {
    (void)state;
    static uint32_t expected[MAX_ROWS * 400];
    static uint32_t found[COUNT(expected)];
    open_with(wide_vocab(9001));
    for (int step = 0; step < 80; step++) {
        int32_t slots[MAX_ROWS];
        const uint32_t count = draw_slots(slots);
        const uint32_t word_count = (draw_width() + 31) / 32;
        const uint32_t stride = word_count + draw(3);
        memset(expected, 0x5A, sizeof expected);
        uint32_t *words = to_device(expected, sizeof expected);
        for (uint32_t i = 0; i < count; i++) {
            oracle *sequence = slots[i] < 0 ? NULL : &oracles[slots[i]];
            const int32_t token = sequence ? oracle_draw(sequence) : 0;
            advance(slots[i], token);
            if (sequence)
                oracle_accept(sequence, token);
            for (uint32_t word = 0; word < word_count; word++)
                expected[1 + i * stride + word] =
                    sequence && oracle_masks(sequence) ? sequence->mask[word] : ~0U;
        }
        OK(gm_batch_fill_bitmask(rig.batch, ROWS(.count = count, .slots = to_device(slots, sizeof slots)),
                                 SIZED(gm_bitmask, .words = words + 1, .row_count = count,
                                       .word_count = word_count, .row_stride = stride),
                                 NULL, &rig.error));
        from_device(found, words, sizeof found);
        assert_memory_equal(found, expected, sizeof found);
        free_buffers();
    }
}

int run_shapes(void) {
    const struct CMUnitTest tests[] = {RIG_TEST(a_small_vocabulary),
                                       RIG_TEST(a_vocabulary_of_several_tiles),
                                       RIG_TEST(a_vocabulary_past_16_bits),
                                       RIG_TEST(a_vocabulary_past_the_largest_tile),
                                       RIG_TEST(llama_3),
                                       RIG_TEST(shards_start_anywhere),
                                       RIG_TEST(a_draft_head_maps_its_columns),
                                       RIG_TEST(a_foreign_bitmask_is_applied),
                                       RIG_TEST(bitmasks_have_any_length_and_stride)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
