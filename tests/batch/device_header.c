/* The installed device header gives an engine's own kernel the masks of the reference. */
#include "own_kernel.h"
#include "samples.h"

#include <string.h>

static void blocks_of_any_size_get_their_tiles(void **state) {
    (void)state;
    enum { TILES = 7, WORDS = TILES * OWN_TILE_WORDS };
    static const unsigned sizes[] = {1, 7, 32, 100, 256};
    static oracle sequence;
    if (rig.device != GM_DEVICE_CUDA)
        skip();
    const gm_grammar *grammars[SAMPLE_GRAMMARS];
    rig_open(wide_vocab(9001), (gm_batch_options){.arena_bytes = 8 << 20});
    upload_samples(grammars);
    assert_null(gm_batch_get_view(rig.batch, 0));
    for (int round = 0; round < 80; round++) {
        join_both(&sequence, 2, draw_request(draw(10) ? grammars[draw(SAMPLE_GRAMMARS)] : NULL));
        int32_t draft[6] = {0};
        const uint32_t length = draw(COUNT(draft) + 1);
        for (uint32_t i = 0; i < length; i++)
            oracle_accept(&sequence, draft[i] = oracle_draw(&sequence));
        uint32_t words[WORDS] = {0};
        const own_job job = {
            NULL, draw(20) ? 2 : -1, to_device(draft, sizeof draft), length, to_device(words, sizeof words),
            TILES};
        launch_own_kernel(rig.batch, job, sizes[draw(COUNT(sizes))]);
        from_device(words, job.words, sizeof words);
        if (job.slot < 0 || !oracle_masks(&sequence))
            memset(sequence.mask, 0xFF, sizeof sequence.mask);
        assert_memory_equal(words, sequence.mask, sizeof words);
        free_buffers();
    }
}

static void a_failed_slot_can_only_stop(void **state) {
    (void)state;
    if (rig.device != GM_DEVICE_CUDA)
        skip();
    rig_open(NULL, (gm_batch_options){0});
    JOIN(0, .grammar = uploaded("re:a"));
    feed(0, "b");
    uint32_t words[OWN_TILE_WORDS] = {0};
    const own_job job = {NULL, 0, NULL, 0, to_device(words, sizeof words), 1};
    launch_own_kernel(rig.batch, job, 32);
    from_device(words, job.words, sizeof words);
    for (int32_t token = 0; token < OWN_TILE_WORDS * 32; token++)
        assert_int_equal(has_bit(words, (uint32_t)token), token == rig.stop);
}

int run_device_header(void) {
    const struct CMUnitTest tests[] = {RIG_TEST(blocks_of_any_size_get_their_tiles),
                                       RIG_TEST(a_failed_slot_can_only_stop)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
