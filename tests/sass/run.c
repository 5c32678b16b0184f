/* Runs a grid. Blocks go one after another, and a block's warps take turns of varying length, both in an
 * order that changes but is the same in every run. So a missing barrier gives a wrong answer. */
#include "machine.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_TURN = 1024, MOST_THREADS = SASS_MAX_WARPS * SASS_LANES };

static sass_block block;
static const sass_observer *watcher;

void sass_observe(const sass_observer *observer) {
    watcher = observer;
}

void sass_fault(const sass_instruction *op, sass_step step, unsigned lane, const char *format, ...) {
    char message[256];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    sass_fail("%s\n  in sm_%u's %s at %#tx, block (%u, %u, %u), thread %u:\n  %s\n  %s", message,
              block.kernel->architecture, block.kernel->name,
              (op - block.kernel->code) * SASS_INSTRUCTION_BYTES, block.index.x, block.index.y, block.index.z,
              step.warp->index * SASS_LANES + lane, op->text, op->place ? op->place : "");
}

static uint32_t draw(uint32_t bound) {
    static uint64_t state;
    state = state * UINT64_C(6364136223846793005) + 1;
    return (uint32_t)((state >> 32) * bound >> 32);
}

/* Returns whether the warp can go on. */
static bool take_turn(sass_warp *warp, uint32_t length) {
    const sass_instruction *code = block.kernel->code;
    for (; length > 0; length--) {
        if (!warp->active && !sass_resume(warp))
            return false;
        const sass_instruction *op = &code[warp->next++];
        sass_step step = {warp, warp->base, warp->active};
        step.mask = warp->suspect_count ? sass_execute_suspiciously(op, step) : sass_execute(op, step);
        if (watcher)
            watcher->step(op, step);
    }
    return true;
}

static void run_to_barrier(void) {
    sass_warp *running[SASS_MAX_WARPS];
    uint32_t count = block.warp_count;
    for (uint32_t i = 0; i < count; i++)
        running[i] = &block.warps[i];
    while (count > 0) {
        const uint32_t chosen = draw(count);
        if (!take_turn(running[chosen], 1 + draw(LONGEST_TURN)))
            running[chosen] = running[--count];
    }
}

static void start_warp(sass_warp *warp, uint32_t index) {
    const uint32_t threads = block.threads - index * SASS_LANES;
    warp->block = &block;
    warp->index = index;
    warp->base = index * SASS_WARP_ROWS;
    warp->next = warp->path_count = 0;
    warp->active = warp->alive = threads < SASS_LANES ? (1U << threads) - 1 : SASS_ALL;
    uint32_t(*rows)[SASS_LANES] = sass_rows + warp->base;
    for (uint32_t lane = 0; lane < SASS_LANES; lane++) {
        rows[SASS_THREAD][lane] = index * SASS_LANES + lane;
        rows[SASS_LANE][lane] = lane;
        rows[SASS_LOWER_LANES][lane] = (1U << lane) - 1;
        rows[SASS_BLOCK][lane] = block.index.x;
        rows[SASS_BLOCK + 1][lane] = block.index.y;
        rows[SASS_BLOCK + 2][lane] = block.index.z;
    }
}

static void run_block(void) {
    for (uint32_t i = 0; i < block.warp_count; i++)
        start_warp(&block.warps[i], i);
    sass_forget_shared(&block);
    if (watcher)
        watcher->begin_block(&block);
    for (run_to_barrier(); sass_pass_barrier(&block); run_to_barrier())
        if (watcher)
            watcher->pass_barrier(&block);
    if (watcher)
        watcher->end_block(&block);
}

static void fill_constants(const sass_kernel *kernel, const void *parameters) {
    const sass_abi abi = sass_abi_of(kernel);
    uint8_t *bank = kernel->banks[0].bytes;
    const uint64_t own_address =
        SASS_CONSTANT_WINDOW + (kernel->architecture < 90 ? 0 : kernel->first_parameter);
    memcpy(bank + abi.block_size, &(dim3){block.threads, 1, 1}, sizeof(dim3));
    memcpy(bank + abi.grid_size, &block.grid, sizeof block.grid);
    memcpy(bank + abi.shared_window, &(uint64_t){SASS_SHARED_WINDOW}, sizeof(uint64_t));
    memcpy(bank + abi.local_window, &(uint64_t){SASS_LOCAL_WINDOW}, sizeof(uint64_t));
    memcpy(bank + abi.stack_top, &kernel->stack_bytes, sizeof kernel->stack_bytes);
    memcpy(bank + abi.own_address, &own_address, sizeof own_address);
    memcpy(bank + kernel->first_parameter, parameters, kernel->parameter_bytes);
    for (const struct sass_constant *each = kernel->constants;
         each < kernel->constants + kernel->constant_count; each++) {
        for (uint32_t part = 0;
             part < each->width && each->offset + 4 * part < kernel->banks[each->bank].size; part++) {
            uint32_t word = 0;
            memcpy(&word, kernel->banks[each->bank].bytes + each->offset + part * sizeof word, sizeof word);
            for (unsigned lane = 0; lane < SASS_LANES; lane++)
                sass_rows[each->row + part][lane] = word;
        }
    }
}

void sass_run_grid(sass_kernel *kernel, dim3 grid, unsigned threads, const void *parameters) {
    if (threads > MOST_THREADS || kernel->shared_bytes > SASS_MAX_SHARED ||
        kernel->stack_bytes > SASS_MAX_STACK)
        sass_fail("%s needs more threads, shared memory or stack than the interpreter has", kernel->name);
    block.kernel = kernel;
    block.grid = grid;
    block.threads = threads;
    block.warp_count = (threads + SASS_LANES - 1) / SASS_LANES;
    block.first_shared = sass_abi_of(kernel).first_shared;
    fill_constants(kernel, parameters);
    const uint64_t count = (uint64_t)grid.x * grid.y * grid.z;
    const uint64_t first = draw((uint32_t)count);
    const bool descends = draw(2);
    for (uint64_t i = 0; i < count; i++) {
        const uint64_t number = (first + (descends ? count - i : i)) % count;
        block.index = (dim3){(unsigned)(number % grid.x), (unsigned)(number / grid.x % grid.y),
                             (unsigned)(number / grid.x / grid.y)};
        run_block();
    }
}
