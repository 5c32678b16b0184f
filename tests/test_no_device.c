/* With no GPU, or no CUDA in the build, asking for one gives a clear status and the CPU still works. */
#define _GNU_SOURCE
#include "support/test.h"

#include <gramask/batch.h>
#include <stdlib.h>

static void a_cuda_batch_is_refused_with_the_reason(void **state) {
    (void)state;
    gm_vocab *vocab = NULL;
    gm_batch *batch = NULL;
    gm_error error;
    gm_batch_options options = {.size = sizeof options, .device = GM_DEVICE_CUDA};
    assert_int_equal(setenv("CUDA_VISIBLE_DEVICES", "", 1), 0);
    assert_int_equal(gm_vocab_builtin(&vocab, &error), GM_OK);
    assert_int_equal(gm_batch_create(vocab, &options, &batch, &error), GM_ERROR_NO_DEVICE);
    assert_contains(error.message, "no usable GPU: ");
    assert_null(batch);
    options.device = GM_DEVICE_CPU;
    assert_int_equal(gm_batch_create(vocab, &options, &batch, &error), GM_OK);
    gm_batch_free(batch);
    gm_vocab_free(vocab);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_cuda_batch_is_refused_with_the_reason)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
