/* A thread block as it runs, and what handlers are written with. */
#ifndef SASS_MACHINE_H
#define SASS_MACHINE_H

#include "fibres.h"
#include "program.h"

#define SASS_ALL UINT32_MAX

/* Lanes of a warp that are at one instruction, and not running now. */
typedef struct sass_path {
    uint32_t lanes, next;
    enum { SASS_READY, SASS_AT_WARP_BARRIER, SASS_AT_BLOCK_BARRIER } state;
} sass_path;

typedef struct sass_warp {
    struct sass_block *block;
    uint32_t index, base;
    uint32_t next, active; /* the running path; no lanes where all wait */
    uint32_t alive;
    sass_path paths[SASS_LANES];
    uint32_t path_count;
    uint64_t addresses[SASS_LANES]; /* of the last access */
    /* For each row, the lanes that depend on unwritten shared memory, and how many rows have any. */
    uint32_t suspects[SASS_WARP_ROWS], suspect_count;
} sass_warp;

enum { SASS_MAX_SHARED = 49 << 10, SASS_MAX_STACK = 8 << 10 };

typedef struct sass_block {
    const sass_kernel *kernel;
    dim3 grid, index;
    uint32_t threads, warp_count, first_shared;
    uint32_t arrivals, votes, vote_kind; /* at the block barrier */
    sass_warp warps[SASS_MAX_WARPS];
    uint8_t shared[SASS_MAX_SHARED];
    uint8_t shared_doubt[SASS_MAX_SHARED]; /* see unwritten.c */
    uint8_t local[SASS_MAX_WARPS * SASS_LANES * SASS_MAX_STACK];
} sass_block;

/* For counting. `step` follows each instruction, even one whose guard leaves no lanes. */
typedef struct sass_observer {
    void (*begin_block)(const sass_block *block);
    void (*step)(const sass_instruction *op, sass_step step);
    void (*pass_barrier)(const sass_block *block);
    void (*end_block)(const sass_block *block);
} sass_observer;

/* ---- driver.c ---- */

/* The kernel that a host function stands for. */
sass_kernel *sass_kernel_at(const void *stub);

/* ---- run.c ---- */

void sass_run_grid(sass_kernel *kernel, dim3 grid, unsigned threads, const void *parameters);
/* NULL for none. */
void sass_observe(const sass_observer *observer);
/* Fails, naming the instruction and the thread. */
_Noreturn void sass_fault(const sass_instruction *op, sass_step step, unsigned lane, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* ---- control.c ---- */

/* Makes a path that can go on the warp's running one. False where there is none. */
bool sass_resume(sass_warp *warp);
/* Once no warp can go on: lets the block pass its barrier. False where all threads have ended. */
bool sass_pass_barrier(sass_block *block);

/* ---- memory.c ---- */

uint32_t sass_access_bytes(const sass_instruction *op);
/* What an atomic or a reduction makes of two values. With no modifier it is their AND. */
uint64_t sass_combine(const sass_instruction *op, uint64_t old, uint64_t value);

/* ---- unwritten.c ---- */

void sass_forget_shared(sass_block *block);
/* sass_execute, for a warp that has suspects. */
uint32_t sass_execute_suspiciously(const sass_instruction *op, sass_step step);
uint32_t sass_doubt(const sass_warp *warp, uint32_t row, unsigned lane);
void sass_set_doubt(sass_warp *warp, uint32_t row, unsigned lane, uint32_t doubt);

/* ---- For handlers, which name their parameters `op` and `step` ---- */

static inline uint32_t *sass_row(const sass_operand *operand, sass_step step, unsigned part) {
    return sass_rows[operand->row + (operand->own & step.base) + part];
}

static inline uint32_t sass_read(const sass_operand *operand, sass_step step, unsigned lane) {
    return ((sass_row(operand, step, 0)[lane] & operand->keep) ^ operand->flip) + operand->increment;
}

static inline uint64_t sass_read_pair(const sass_operand *operand, sass_step step, unsigned lane) {
    const uint64_t pair = (uint64_t)sass_row(operand, step, 1)[lane] << 32 | sass_row(operand, step, 0)[lane];
    return (pair ^ (uint64_t)(int32_t)operand->flip) + operand->increment;
}

static inline void sass_write_pair(const sass_operand *operand, sass_step step, unsigned lane,
                                   uint64_t value) {
    sass_row(operand, step, 0)[lane] = (uint32_t)value;
    sass_row(operand, step, 1)[lane] = (uint32_t)(value >> 32);
}

static inline unsigned sass_first(uint32_t lanes) {
    return (unsigned)__builtin_ctz(lanes);
}

#define IN(index) sass_read(&op->operands[index], step, lane)
#define IN64(index) sass_read_pair(&op->operands[index], step, lane)
#define OUT(index) sass_row(&op->operands[index], step, 0)[lane]
#define OUT64(index, value) sass_write_pair(&op->operands[index], step, lane, value)
#define LITERAL(index) sass_rows[op->operands[index].row][0]
#define HAS(modifier) ((op->modifiers & (modifier)) != 0)

#define FOR_LANES(lanes)                                                                                     \
    for (uint32_t left = (lanes), lane; left && (lane = sass_first(left), true); left &= left - 1)

#ifdef __clang__
#define SASS_INDEPENDENT
#else
#define SASS_INDEPENDENT _Pragma("GCC ivdep")
#endif

/* Runs statements for each executing `lane`. A whole warp gets a loop that the compiler can vectorise. */
#define EACH_LANE(...)                                                                                       \
    if (step.mask == SASS_ALL) {                                                                             \
        SASS_INDEPENDENT for (unsigned lane = 0; lane < SASS_LANES; lane++) {                                \
            __VA_ARGS__;                                                                                     \
        }                                                                                                    \
    } else                                                                                                   \
        FOR_LANES(step.mask) {                                                                               \
            __VA_ARGS__;                                                                                     \
        }

/* The executing lanes where a predicate holds. */
static inline uint32_t sass_lanes_where(const sass_operand *predicate, sass_step step) {
    const uint32_t *row = sass_row(predicate, step, 0);
    uint32_t lanes = 0;
    EACH_LANE(lanes |= row[lane] << lane)
    return (lanes ^ -predicate->flip) & step.mask;
}

/* Executes an instruction for those of the step's lanes that its guard lets by, and returns them. */
static inline uint32_t sass_execute(const sass_instruction *op, sass_step step) {
    const uint32_t lanes = op->is_guarded ? sass_lanes_where(&op->guard, step) : step.mask;
    step.mask = op->is_uniform ? SASS_ALL : lanes;
    if (lanes)
        op->run(op, step);
    return lanes;
}

/* A comparison's two results, from its outcome and the predicate that it is combined with. */
static inline void sass_set_predicates(const sass_instruction *op, sass_step step, unsigned lane,
                                       uint32_t outcome) {
    const uint32_t other = IN(4);
    const uint32_t set = HAS(SASS_AND) ? other : HAS(SASS_OR) ? ~other : 1;
    const uint32_t flip = HAS(SASS_AND) ? 0 : other;
    OUT(0) = (outcome & set) ^ flip;
    OUT(1) = ((outcome ^ 1) & set) ^ flip;
}

#endif
