/* The fibre scheduler. ucontext gives each fibre its stack; later switches use the compiler's own jumps,
 * because swapcontext makes system calls. This file is built without sanitizers, and tells
 * AddressSanitizer of each switch. */
#include "fibres.h"

#include "sequence/noise.h"

#include <sanitizer/common_interface_defs.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

#pragma weak __sanitizer_start_switch_fiber
#pragma weak __sanitizer_finish_switch_fiber

enum { MAX_THREADS = 256, WARP = 32, STACK_BYTES = 128 << 10 };

typedef enum fibre_state { READY, EXCHANGING, WAITING, DONE } fibre_state;

typedef struct fibre {
    void *jump[5];
    const void *stack;
    size_t stack_bytes;
    fibre_state state;
} fibre;

dim3 threadIdx, blockIdx, blockDim, gridDim;

static fibre scheduler, fibres[MAX_THREADS];
static void (*running_body)(const void *);
static const void *running_argument;
static int votes, verdict;
static uint32_t offered[MAX_THREADS], exchanged[MAX_THREADS];
static uint64_t draws;

static void leave_for(const fibre *to, void **fake_stack) {
    if (__sanitizer_start_switch_fiber)
        __sanitizer_start_switch_fiber(fake_stack, to->stack, to->stack_bytes);
}

static void arrive_from(fibre *from, void *fake_stack) {
    if (__sanitizer_finish_switch_fiber)
        __sanitizer_finish_switch_fiber(fake_stack, &from->stack, &from->stack_bytes);
}

__attribute__((noinline)) static void jump_to(fibre *to) {
    __builtin_longjmp(to->jump, 1);
}

__attribute__((noinline)) static void switch_fibres(fibre *from, fibre *to) {
    void *fake_stack = NULL;
    leave_for(to, &fake_stack);
    if (__builtin_setjmp(from->jump) == 0)
        jump_to(to);
    arrive_from(to, fake_stack);
}

static void pause_as(fibre_state state) {
    fibres[threadIdx.x].state = state;
    switch_fibres(&fibres[threadIdx.x], &scheduler);
}

static void fibre_main(void) {
    arrive_from(&scheduler, NULL);
    for (;;) {
        pause_as(DONE);
        running_body(running_argument);
    }
}

__attribute__((noinline)) static void create_fibre(fibre *created) {
    static _Alignas(64) char stacks[MAX_THREADS][STACK_BYTES];
    ucontext_t context;
    getcontext(&context);
    created->stack = context.uc_stack.ss_sp = stacks[created - fibres];
    created->stack_bytes = context.uc_stack.ss_size = STACK_BYTES;
    context.uc_link = NULL;
    makecontext(&context, fibre_main, 0);
    void *fake_stack = NULL;
    leave_for(created, &fake_stack);
    if (__builtin_setjmp(scheduler.jump) == 0)
        setcontext(&context);
    arrive_from(created, fake_stack);
}

int fibres_barrier(int predicate) {
    votes |= predicate != 0;
    pause_as(WAITING);
    return verdict;
}

const uint32_t *fibres_exchange(uint32_t value) {
    offered[threadIdx.x] = value;
    pause_as(EXCHANGING);
    return exchanged + threadIdx.x / WARP * WARP;
}

void fibres_yield(void) {
    pause_as(READY);
}

static unsigned draw_below(unsigned bound) {
    return (unsigned)(gm_mix(++draws) % bound);
}

/* Runs every thread to its next barrier or its end, and returns how many are at a barrier. */
static unsigned run_phase(void) {
    unsigned ready[MAX_THREADS];
    unsigned count = blockDim.x;
    unsigned waiting = 0;
    unsigned exchanging[MAX_THREADS / WARP] = {0};
    for (unsigned i = 0; i < count; i++)
        ready[i] = i;
    while (count > 0) {
        const unsigned pick = draw_below(count);
        fibre *chosen = &fibres[threadIdx.x = ready[pick]];
        switch_fibres(&scheduler, chosen);
        waiting += chosen->state == WAITING;
        if (chosen->state != READY)
            ready[pick] = ready[--count];
        const unsigned warp = threadIdx.x / WARP;
        if (chosen->state != EXCHANGING || ++exchanging[warp] < WARP)
            continue;
        exchanging[warp] = 0;
        for (unsigned thread = warp * WARP; thread < (warp + 1) * WARP; thread++)
            exchanged[ready[count++] = thread] = offered[thread];
    }
    for (unsigned warp = 0; warp < MAX_THREADS / WARP; warp++) {
        if (exchanging[warp] != 0) {
            (void)fprintf(stderr, "only %u threads of a warp reached a vote or shuffle\n", exchanging[warp]);
            abort();
        }
    }
    return waiting;
}

static void run_block(void) {
    for (unsigned waiting = run_phase(); waiting > 0; waiting = run_phase()) {
        if (waiting != blockDim.x) {
            (void)fprintf(stderr, "only %u of %u threads reached a barrier\n", waiting, blockDim.x);
            abort();
        }
        verdict = votes;
        votes = 0;
    }
}

void fibres_run_grid(dim3 grid, unsigned threads, void (*body)(const void *), const void *argument) {
    unsigned count = grid.x * grid.y * grid.z;
    unsigned *blocks = calloc(count, sizeof *blocks);
    if (!blocks || threads > MAX_THREADS)
        abort();
    for (threadIdx.x = 0; threadIdx.x < threads; threadIdx.x++)
        if (!fibres[threadIdx.x].stack)
            create_fibre(&fibres[threadIdx.x]);
    gridDim = grid;
    blockDim = (dim3){threads, 1, 1};
    running_body = body;
    running_argument = argument;
    for (unsigned i = 0; i < count; i++)
        blocks[i] = i;
    while (count > 0) {
        const unsigned pick = draw_below(count);
        const unsigned block = blocks[pick];
        blocks[pick] = blocks[--count];
        blockIdx = (dim3){block % grid.x, block / grid.x % grid.y, block / grid.x / grid.y};
        run_block();
    }
    free(blocks);
}
