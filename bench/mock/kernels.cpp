/* The benchmarks' own kernels on the fibres. The linker sends every launch here first, and those of the
 * library's kernels go on to the harness. */
#include "device.h"

#include "timed/kernels.cu" // NOLINT(bugprone-suspicious-include)

extern "C" {
#include "mock.h"

static bool is_ours(const mock_launch *launch) {
    bool found = false;
    for (int kernel = 0; kernel < GM_BENCH_KERNELS; kernel++)
        found |= launch->kernel == gm_bench_kernel_address(static_cast<gm_bench_kernel>(kernel));
    return found;
}

static void run_thread(const void *argument) {
    const auto *launch = static_cast<const mock_launch *>(argument);
    const auto kernel = reinterpret_cast<void (*)(gm_bench_job)>(const_cast<void *>(launch->kernel));
    kernel(*static_cast<const gm_bench_job *>(launch->parameters));
}

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,cert-dcl*): the names are the
// linker's

cudaError_t __real_mock_bind(mock_launch *launch, void **arguments);
void __real_mock_execute(const mock_launch *launch);

cudaError_t __wrap_mock_bind(mock_launch *launch, void **arguments) {
    if (!is_ours(launch))
        return __real_mock_bind(launch, arguments);
    mock_keep_parameters(launch, arguments[0], sizeof(gm_bench_job));
    return cudaSuccess;
}

void __wrap_mock_execute(const mock_launch *launch) {
    if (is_ours(launch))
        fibres_run_grid(launch->grid, launch->threads, run_thread, launch);
    else
        __real_mock_execute(launch);
}

// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,cert-dcl*)
}
