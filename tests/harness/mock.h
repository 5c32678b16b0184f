/* What the parts of the mock runtime share. */
#ifndef GM_MOCK_H
#define GM_MOCK_H

#include "cuda_runtime_api.h"

#include <stdbool.h>

enum { MOCK_DEVICES = 2 };

typedef struct mock_block {
    char *memory;
    size_t bytes;
    bool on_device;
} mock_block;

typedef struct mock_launch {
    const void *kernel;
    dim3 grid;
    unsigned threads;
    void *parameters;
    size_t parameter_bytes;
} mock_launch;

/* ---- runtime.c ---- */

/* The allocation that holds an address; NULL for pageable memory. */
mock_block *mock_block_of(const void *address);
void mock_expose_device_memory(bool exposed);
int mock_current_device(void);
/* Success, unless mock_fail_call chose this call. */
cudaError_t mock_outcome(void);
/* The same, for the calls that a capture forbids. */
cudaError_t mock_blocking_outcome(void);

/* ---- streams.c ---- */

void mock_drain_all(void);
bool mock_is_capturing(void);
void mock_keep_parameters(mock_launch *launch, const void *parameters, size_t bytes);

/* ---- What runs the kernels: arguments.c on the fibres, or the interpreter in tests/sass ---- */

/* Checks the arguments, and gives them to mock_keep_parameters. */
cudaError_t mock_bind(mock_launch *launch, void **arguments);
void mock_execute(const mock_launch *launch);

#endif
