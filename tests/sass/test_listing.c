/* What the compiler must have made of the kernels that touch logits. Spills are the build's to report: see
 * cmake/cuda.cmake. */
#include "support/test.h"

#include "cuda/launch.h"
#include "machine.h"

static const sass_kernel *kernel_of(gm_kernel kernel) {
    return sass_kernel_at(gm_kernel_address(kernel));
}

static unsigned wide_accesses(gm_kernel which, sass_kind kind) {
    const sass_kernel *kernel = kernel_of(which);
    unsigned count = 0;
    for (const sass_instruction *op = kernel->code; op < kernel->code + kernel->instruction_count; op++)
        count += op->kind == kind && op->is_global && HAS(SASS_128);
    return count;
}

/* Four vectors are in flight for each size of element. */
static void logits_move_16_bytes_at_a_time(void **state) {
    (void)state;
    for (gm_kernel kernel = GM_KERNEL_APPLY_FP32; kernel <= GM_KERNEL_APPLY_GENERAL; kernel++) {
        assert_in_range(wide_accesses(kernel, SASS_LOAD), 4, UINT32_MAX);
        assert_in_range(wide_accesses(kernel, SASS_STORE), 4, UINT32_MAX);
    }
    assert_in_range(wide_accesses(GM_KERNEL_SAMPLE, SASS_LOAD), 8, UINT32_MAX);
}

/* It starts with a cold instruction cache, on the critical path. */
static void the_apply_kernel_is_small(void **state) {
    (void)state;
    assert_in_range(kernel_of(GM_KERNEL_APPLY_BF16)->instruction_count * SASS_INSTRUCTION_BYTES, 1, 4096);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(logits_move_16_bytes_at_a_time),
                                       cmocka_unit_test(the_apply_kernel_is_small)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
