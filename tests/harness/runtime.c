/* The mock CUDA runtime's devices and memory: two devices, and as strict as it can cheaply be.
 *
 * Device memory starts as garbage and is poisoned except while work runs, so the host can't touch it. During
 * a capture, allocating or synchronising is an error. */
#include "mock.h"

#include <sanitizer/asan_interface.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_BLOCKS = 256 };

static mock_block blocks[MAX_BLOCKS];
static int current_device, multiprocessors = 1;
static int (*resident_blocks)(const void *kernel, int threads);
static cudaError_t last_error;
static unsigned calls_to_failure;

unsigned mock_fail_call(unsigned nth) {
    const unsigned left = calls_to_failure;
    calls_to_failure = nth;
    return left;
}

unsigned mock_allocation_count(void) {
    unsigned count = 0;
    for (const mock_block *each = blocks; each < blocks + MAX_BLOCKS; each++)
        count += each->memory != NULL;
    return count;
}

cudaError_t mock_outcome(void) {
    if (calls_to_failure == 0 || --calls_to_failure > 0)
        return cudaSuccess;
    return last_error = cudaErrorLaunchFailure;
}

cudaError_t mock_blocking_outcome(void) {
    return mock_is_capturing() ? cudaErrorStreamCaptureUnsupported : mock_outcome();
}

void mock_set_size(int multiprocessor_count, int (*blocks_on_each)(const void *kernel, int threads)) {
    multiprocessors = multiprocessor_count;
    resident_blocks = blocks_on_each;
}

int mock_current_device(void) {
    return current_device;
}

/* ---- Devices ---- */

const char *cudaGetErrorString(cudaError_t error) {
    return error == cudaErrorMemoryAllocation ? "out of memory" : "mock failure";
}

cudaError_t cudaGetLastError(void) {
    const cudaError_t error = last_error;
    last_error = cudaSuccess;
    return error;
}

cudaError_t cudaGetDeviceCount(int *count) {
    *count = MOCK_DEVICES;
    return mock_outcome();
}

cudaError_t cudaGetDevice(int *device) {
    *device = current_device;
    return mock_outcome();
}

cudaError_t cudaSetDevice(int device) {
    if (device < 0 || device >= MOCK_DEVICES)
        return cudaErrorInvalidDevice;
    current_device = device;
    return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device) {
    *value = multiprocessors;
    return attribute == cudaDevAttrMultiProcessorCount && device < MOCK_DEVICES ? mock_outcome()
                                                                                : cudaErrorInvalidValue;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *count, const void *kernel, int threads,
                                                          size_t shared_bytes) {
    *count = resident_blocks ? resident_blocks(kernel, threads) : 4;
    return kernel && threads > 0 && shared_bytes == 0 ? mock_outcome() : cudaErrorInvalidValue;
}

cudaError_t cudaDeviceSynchronize(void) {
    mock_drain_all();
    return mock_is_capturing() ? cudaErrorStreamCaptureUnsupported : cudaSuccess;
}

/* ---- Memory ---- */

mock_block *mock_block_of(const void *address) {
    for (mock_block *each = blocks; each < blocks + MAX_BLOCKS; each++)
        if ((uintptr_t)address - (uintptr_t)each->memory < each->bytes)
            return each;
    return NULL;
}

void mock_expose_device_memory(bool exposed) {
    for (const mock_block *each = blocks; each < blocks + MAX_BLOCKS; each++) {
        if (each->on_device && exposed)
            ASAN_UNPOISON_MEMORY_REGION(each->memory, each->bytes);
        if (each->on_device && !exposed)
            ASAN_POISON_MEMORY_REGION(each->memory, each->bytes);
    }
}

static cudaError_t allocate(void **out, size_t bytes, bool on_device) {
    const cudaError_t error = mock_blocking_outcome();
    if (error != cudaSuccess)
        return error;
    mock_block *unused = blocks;
    while (unused < blocks + MAX_BLOCKS && unused->memory)
        unused++;
    if (unused == blocks + MAX_BLOCKS || bytes > 1U << 30 || posix_memalign(out, 256, bytes) != 0)
        return cudaErrorMemoryAllocation;
    *unused = (mock_block){memset(*out, 0xA5, bytes), bytes, on_device};
    mock_expose_device_memory(false);
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **out, size_t bytes) {
    return allocate(out, bytes, true);
}

cudaError_t cudaMallocHost(void **out, size_t bytes) {
    return allocate(out, bytes, false);
}

cudaError_t cudaFree(void *memory) {
    mock_block *freed = mock_block_of(memory);
    if (!freed)
        return memory ? cudaErrorInvalidValue : cudaSuccess;
    mock_drain_all();
    free(memory);
    *freed = (mock_block){0};
    return cudaSuccess;
}

cudaError_t cudaFreeHost(void *memory) {
    return cudaFree(memory);
}
