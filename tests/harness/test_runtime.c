/* How the library uses the CUDA runtime, seen from the mock: failures, captures and the current device. */
#include "support/test.h"

#include "batch/batch.h"

#include <cuda_runtime_api.h>
#include <gramask/batch.h>
#include <string.h>

static gm_vocab *vocab;
static gm_grammar *grammar;
static gm_error error;
static bool checks_device = true;
static unsigned calls_left; /* until the failure that the last serve did not reach */
static const gm_batch_rows one_row = {.size = sizeof one_row, .count = 1};

static gm_status open_batch(int32_t ordinal, gm_batch **batch) {
    const gm_batch_options options = {sizeof options, GM_DEVICE_CUDA, ordinal, 2, 0, 1 << 14, 2};
    return (checks_device ? gm_batch_create : gm_batch_open)(vocab, &options, batch, &error);
}

/* Makes each kind of runtime call, up to the first that fails. */
static gm_status serve(int32_t ordinal, int32_t *token) {
    static char saved[8192];
    assert_true(gm_saved_sequence_bytes() <= sizeof saved);
    const gm_request request = {.size = sizeof request, .grammar = grammar};
    gm_logits logits = {.size = sizeof logits, .width = 128};
    gm_batch *batch = NULL;
    gm_status status = open_batch(ordinal, &batch);
    status = status ? status : gm_batch_create_buffer(batch, 129 * sizeof(float), &logits.data, &error);
    int32_t *picked = logits.data ? (int32_t *)logits.data + 128 : NULL;
    status = status ? status : gm_batch_upload(batch, grammar, NULL, &error);
    status = status ? status : gm_batch_join(batch, 0, &request, NULL, &error);
    status = status ? status : gm_batch_fork(batch, &one_row, picked, NULL, NULL, &error);
    status = status ? status : gm_batch_save(batch, 0, saved, NULL, &error);
    status = status ? status : gm_batch_sample(batch, &one_row, &logits, picked, NULL, &error);
    status = status ? status : gm_batch_release(batch, grammar, NULL, &error);
    status = status ? status : gm_batch_copy(batch, token, picked, sizeof *token, NULL, &error);
    calls_left = mock_fail_call(0);
    gm_batch_free_buffer(batch, logits.data);
    gm_batch_free(batch);
    return status;
}

/* Returns how many of the failures were reported. */
static unsigned fail_calls(unsigned stride) {
    calls_left = 0;
    int32_t token = 0;
    unsigned reported = 0;
    for (unsigned nth = 1; calls_left == 0; nth += stride) {
        mock_fail_call(nth);
        const gm_status status = serve(0, &token);
        assert_int_equal(cudaGetLastError(), cudaSuccess);
        assert_int_equal(mock_allocation_count(), 0);
        if (status == GM_OK)
            continue; /* the self-check was freeing its memory */
        assert_true(status == GM_ERROR_NO_DEVICE || (nth > 1 && status == GM_ERROR_CUDA));
        assert_contains(error.message, "mock failure");
        reported++;
    }
    assert_int_equal(token, 'q');
    return reported;
}

/* The self-check makes the same calls again, slowly, so only some of its own fail. */
static void each_cuda_error_comes_back_as_a_status(void **state) {
    (void)state;
    checks_device = false;
    assert_true(fail_calls(1) > 50);
    checks_device = true;
    assert_true(fail_calls(11) > 15);
}

static void the_current_device_stays_as_it_was(void **state) {
    (void)state;
    int32_t token = 0;
    int device = -1;
    assert_int_equal(serve(1, &token), GM_OK);
    assert_int_equal(token, 'q');
    assert_int_equal(cudaGetDevice(&device), cudaSuccess);
    assert_int_equal(device, 0);
    assert_int_equal(serve(2, &token), GM_ERROR_NO_DEVICE);
    assert_contains(error.message, "there is no GPU 2");
}

static void too_large_an_arena_is_out_of_memory(void **state) {
    (void)state;
    const gm_batch_options options = {
        .size = sizeof options, .device = GM_DEVICE_CUDA, .arena_bytes = SIZE_MAX};
    gm_batch *batch = NULL;
    assert_int_equal(gm_batch_create(vocab, &options, &batch, &error), GM_ERROR_MEMORY);
    assert_int_equal(mock_allocation_count(), 0);
}

/* So no test that passes on the harness hands a GPU an address that it can't reach. */
static void pageable_memory_is_out_of_a_kernels_reach(void **state) {
    (void)state;
    gm_batch *batch = NULL;
    int32_t status = 0;
    assert_int_equal(open_batch(0, &batch), GM_OK);
    assert_int_equal(gm_batch_get_status(batch, &one_row, &status, NULL, &error), GM_ERROR_CUDA);
    gm_batch_free(batch);
}

/* The mock refuses allocations, waits and pageable copies during a capture. */
static void capture_every_step_call(gm_batch *batch, int32_t *memory, cudaStream_t stream) {
    const gm_logits logits = {.size = sizeof logits, .data = memory + 64, .width = 128};
    const gm_bitmask bitmask = {sizeof bitmask, (uint32_t *)memory + 8, 1, 4, 0};
    const int32_t *zero = memory + 2;
    const int32_t *none = memory + 3;
    int32_t *ignored = memory + 4;
    const gm_status statuses[] = {
        gm_batch_advance(batch, &one_row, none, stream, &error),
        gm_batch_mask(batch, &one_row, &logits, stream, &error),
        gm_batch_advance_and_mask(batch, &one_row, none, &logits, stream, &error),
        gm_batch_advance_spans(batch, &one_row, &(gm_token_spans){sizeof(gm_token_spans), none, .length = 1},
                               stream, &error),
        gm_batch_prepare(batch, &one_row, none, stream, &error),
        gm_batch_apply_prepared(batch, &one_row, &logits, stream, &error),
        gm_batch_sample_prepared(batch, &one_row, &logits, &(gm_picks){sizeof(gm_picks), ignored, NULL},
                                 stream, &error),
        gm_batch_fill_bitmask(batch, &one_row, &bitmask, stream, &error),
        gm_batch_apply_bitmask(batch, &one_row, &bitmask, &logits, stream, &error),
        gm_batch_check_draft(batch, &one_row, ignored, stream, &error),
        gm_batch_commit_draft(batch, &one_row, zero, stream, &error),
        gm_batch_rollback(batch, &one_row, zero, stream, &error),
        gm_batch_fork(batch, &one_row, none, NULL, stream, &error),
        gm_batch_get_forced_text(batch, &one_row, (char *)(ignored + 1), 4, ignored, stream, &error),
        gm_batch_get_forced_tokens(batch, &one_row, ignored, NULL, stream, &error)};
    for (size_t i = 0; i < COUNT(statuses); i++)
        assert_int_equal(statuses[i], GM_OK);
    assert_int_equal(gm_batch_sample(batch, &one_row, &logits, memory, stream, &error), GM_OK);
    assert_int_equal(gm_batch_get_status(batch, &one_row, memory + 1, stream, &error), GM_OK);
}

static void a_graph_outlives_requests_and_grammars(void **state) {
    (void)state;
    gm_batch *batch = NULL;
    cudaStream_t stream = NULL;
    cudaGraph_t graph = NULL;
    cudaGraphExec_t replay = NULL;
    int32_t *memory = NULL;
    assert_int_equal(open_batch(0, &batch), GM_OK);
    assert_int_equal(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
    assert_int_equal(cudaMallocHost((void **)&memory, 192 * sizeof *memory), cudaSuccess);
    memory[2] = 0;
    memory[3] = -1;
    assert_int_equal(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
    capture_every_step_call(batch, memory, stream);
    assert_int_equal(gm_batch_upload(batch, grammar, stream, &error), GM_ERROR_ARGUMENT);
    assert_int_equal(gm_batch_leave(batch, 0, stream, &error), GM_ERROR_ARGUMENT);
    assert_contains(error.message, "captured");
    assert_int_equal(cudaStreamEndCapture(stream, &graph), cudaSuccess);
    assert_int_equal(cudaGraphInstantiateWithFlags(&replay, graph, 0), cudaSuccess);
    for (const char *letters = "abc"; *letters; letters++) {
        const char letter = *letters;
        gm_grammar *own = NULL;
        assert_int_equal(gm_compile_regex(vocab, &letter, 1, NULL, &own, &error), GM_OK);
        const gm_request request = {.size = sizeof request, .grammar = own};
        assert_int_equal(gm_batch_upload(batch, own, stream, &error), GM_OK);
        assert_int_equal(gm_batch_join(batch, 0, &request, stream, &error), GM_OK);
        assert_int_equal(cudaGraphLaunch(replay, stream), cudaSuccess);
        assert_int_equal(gm_batch_release(batch, own, stream, &error), GM_OK);
        gm_grammar_free(own);
        assert_int_not_equal(memory[0], letter); /* none of that waited */
        assert_int_equal(cudaStreamSynchronize(stream), cudaSuccess);
        assert_int_equal(memory[0], letter);
        assert_int_equal(memory[1], GM_SLOT_MUST_STOP);
    }
    cudaGraphExecDestroy(replay);
    cudaGraphDestroy(graph);
    cudaFreeHost(memory);
    cudaStreamDestroy(stream);
    gm_batch_free(batch);
}

/* Uploads go round the pinned stages many times, and each table must arrive whole. */
static void uploads_wait_only_for_their_own_stage(void **state) {
    (void)state;
    enum { ROUNDS = 60 };
    gm_batch *batch = NULL;
    int32_t *memory = NULL;
    assert_int_equal(open_batch(0, &batch), GM_OK);
    assert_int_equal(cudaMallocHost((void **)&memory, (ROUNDS + 128) * sizeof *memory), cudaSuccess);
    memset(memory, 0, (ROUNDS + 128) * sizeof *memory);
    const gm_logits logits = {.size = sizeof logits, .data = memory + ROUNDS, .width = 128};
    for (int round = 0; round < ROUNDS; round++) {
        char regex[] = "?[a-z]{20}";
        regex[0] = (char)('A' + round % 26);
        gm_grammar *own = NULL;
        assert_int_equal(gm_compile_regex(vocab, regex, strlen(regex), NULL, &own, &error), GM_OK);
        assert_int_equal(gm_batch_upload(batch, own, NULL, &error), GM_OK);
        assert_true(round > 1 || memory[0] == 0);
        assert_int_equal(
            gm_batch_join(batch, 0, &(gm_request){.size = sizeof(gm_request), .grammar = own}, NULL, &error),
            GM_OK);
        assert_int_equal(gm_batch_sample(batch, &one_row, &logits, memory + round, NULL, &error), GM_OK);
        assert_int_equal(gm_batch_release(batch, own, NULL, &error), GM_OK);
        gm_grammar_free(own);
    }
    assert_int_equal(memory[0], 'A');
    assert_int_equal(cudaDeviceSynchronize(), cudaSuccess);
    for (int round = 0; round < ROUNDS; round++)
        assert_int_equal(memory[round], 'A' + round % 26);
    cudaFreeHost(memory);
    gm_batch_free(batch);
}

int main(void) {
    if (gm_vocab_builtin(&vocab, &error) != GM_OK ||
        gm_compile_regex(vocab, "q", 1, NULL, &grammar, &error) != GM_OK)
        return 1;
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_cuda_error_comes_back_as_a_status),
                                       cmocka_unit_test(the_current_device_stays_as_it_was),
                                       cmocka_unit_test(too_large_an_arena_is_out_of_memory),
                                       cmocka_unit_test(pageable_memory_is_out_of_a_kernels_reach),
                                       cmocka_unit_test(uploads_wait_only_for_their_own_stage),
                                       cmocka_unit_test(a_graph_outlives_requests_and_grammars)};
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    gm_grammar_free(grammar);
    gm_vocab_free(vocab);
    return failed;
}
