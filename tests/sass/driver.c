/* Puts the interpreter behind the mock runtime. Objects that nvcc compiled register their kernels' names
 * here, as they would with CUDA, and a launch runs the kernel of that name from the listings in
 * $GRAMASK_SASS. */
#include "machine.h"
#include "mock.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_KERNELS = 128 };

static struct {
    const void *stub;
    const char *name;
    sass_kernel *kernel;
} registered[MAX_KERNELS];
static size_t registered_count;

/* What <<<...>>> gave. */
static struct {
    dim3 grid, threads;
    size_t shared_bytes;
    cudaStream_t stream;
} configuration;

/* The paths are parted by colons, and a later listing's kernels take precedence. */
static void read_listings(void) {
    static bool is_read;
    if (is_read)
        return;
    is_read = true;
    const char *given = getenv("GRAMASK_SASS");
    char *paths = strdup(given ? given : SASS_DEFAULT_LISTING);
    char *rest = NULL;
    for (char *path = strtok_r(paths, ":", &rest); path; path = strtok_r(NULL, ":", &rest))
        sass_read_listing(path);
    free(paths);
}

sass_kernel *sass_kernel_at(const void *stub) {
    read_listings();
    for (size_t i = 0; i < registered_count; i++)
        if (registered[i].stub == stub)
            return registered[i].kernel ? registered[i].kernel
                                        : (registered[i].kernel = sass_find_kernel(registered[i].name));
    sass_fail("a kernel was launched that nothing registered");
}

cudaError_t mock_bind(mock_launch *launch, void **arguments) {
    static uint8_t parameters[SASS_BANK_BYTES];
    const sass_kernel *kernel = sass_kernel_at(launch->kernel);
    if (kernel->most_threads > 0 && launch->threads > kernel->most_threads)
        return cudaErrorInvalidValue;
    if (kernel->parameter_bytes > 0 && kernel->parameter_count == 0)
        sass_fail("the listing declares the parameters of %s in an unknown way", kernel->name);
    for (uint32_t i = 0; i < kernel->parameter_count; i++)
        memcpy(parameters + kernel->parameters[i].offset, arguments[i], kernel->parameters[i].bytes);
    mock_keep_parameters(launch, parameters, kernel->parameter_bytes);
    return cudaSuccess;
}

void mock_execute(const mock_launch *launch) {
    sass_run_grid(sass_kernel_at(launch->kernel), launch->grid, launch->threads, launch->parameters);
}

/* ---- What nvcc's generated code calls. Arguments past those named here are ignored. ---- */

// NOLINTBEGIN(readability-identifier-naming,bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

void *__cudaRegisterFatBinary(void *binary) {
    return binary;
}

void __cudaRegisterFatBinaryEnd(void) {}

void __cudaUnregisterFatBinary(void) {}

char __cudaInitModule(void) {
    return 0;
}

void __cudaRegisterFunction(void *binary, const void *stub, const char *name) {
    (void)binary;
    if (registered_count == MAX_KERNELS)
        sass_fail("there are too many kernels");
    registered[registered_count].stub = stub;
    registered[registered_count++].name = name;
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 threads, size_t shared_bytes, cudaStream_t stream) {
    configuration.grid = grid;
    configuration.threads = threads;
    configuration.shared_bytes = shared_bytes;
    configuration.stream = stream;
    return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *threads, size_t *shared_bytes,
                                       cudaStream_t *stream) {
    *grid = configuration.grid;
    *threads = configuration.threads;
    *shared_bytes = configuration.shared_bytes;
    *stream = configuration.stream;
    return cudaSuccess;
}

cudaError_t __cudaGetKernel(const void **handle, const void *stub) {
    *handle = stub;
    return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(const void *handle, dim3 grid, dim3 threads, void **arguments,
                               size_t shared_bytes, cudaStream_t stream) {
    return cudaLaunchKernel(handle, grid, threads, arguments, shared_bytes, stream);
}

// NOLINTEND(readability-identifier-naming,bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
