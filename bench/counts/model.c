/* Each warp issues in order, and waits only where it uses a register that is not ready. The same scoreboard
 * keeps two kinds of time: cycles, and misses that had to follow one another. */
#include "counts/model.h"
#include "counts/profile.h"

#include <cuda_runtime_api.h>
#include <machine.h>
#include <string.h>

enum { MULTIPROCESSORS = 132, SCHEDULERS = 4, REGISTERS = 65536, THREADS = 2048, SHARED_BYTES = 228 << 10 };
/* Cycles. */
enum {
    ISSUE = 2,
    COMPUTE = 5,
    SLOW = 20,
    JUMP = 12,
    BARRIER = 30,
    SHARED = 30,
    L1 = 40,
    L2 = 260,
    DRAM = 600
};
enum {
    SECTOR = 32,
    FETCH = 64,
    CODE_LINE = 128,
    L1_SECTORS = 4096,
    L2_PLACES = 1 << 22,
    CODE_LINES = 1 << 14
};
enum { BLOCKS_TOGETHER = (GM_COUNTED_BATCH + MULTIPROCESSORS - 1) / MULTIPROCESSORS };

typedef struct moment {
    uint64_t cycle;
    uint32_t misses;
} moment;

typedef struct warp_clock {
    moment now, ready[SASS_WARP_ROWS];
    const sass_instruction *previous;
} warp_clock;

static struct {
    gm_row_counts *rows, *row;
    uint64_t run, block; /* serial numbers, which empty the caches */
    warp_clock warps[SASS_MAX_WARPS];
    uint64_t barrier_cycle, issued; /* of the last barrier, and since it */
    struct {
        uint64_t sector, block;
        moment arrival;
    } l1[L1_SECTORS];
    uint64_t l2[L2_PLACES];
    uint64_t code[CODE_LINES];
} model;

static moment later(moment first, moment second) {
    return (moment){first.cycle > second.cycle ? first.cycle : second.cycle,
                    first.misses > second.misses ? first.misses : second.misses};
}

static moment earlier(moment first, moment second) {
    return (moment){first.cycle < second.cycle ? first.cycle : second.cycle,
                    first.misses < second.misses ? first.misses : second.misses};
}

static moment plus(moment start, uint64_t cycles) {
    return (moment){start.cycle + cycles, start.misses};
}

/* ---- Memory ---- */

/* A row finds in L2 only what it brought there itself. */
static moment from_beyond_l1(uint64_t sector, moment now) {
    const uint64_t owner = model.run * GM_COUNTED_BATCH + (uint64_t)(model.row - model.rows);
    const uint64_t tag = sector / (FETCH / SECTOR) + owner * UINT64_C(0x9E3779B97F4A7C15);
    uint64_t *place = &model.l2[tag % L2_PLACES];
    const moment arrival = {now.cycle + (*place == tag ? L2 : DRAM), now.misses + 1};
    *place = tag;
    return arrival;
}

/* Warps are interpreted out of step, so one that finds a sector on its way waits no longer than a miss. */
static moment through_l1(uint64_t sector, moment now) {
    const size_t place = sector % L1_SECTORS;
    if (model.l1[place].sector == sector && model.l1[place].block == model.block)
        return later(plus(now, L1),
                     earlier(model.l1[place].arrival, (moment){now.cycle + DRAM, now.misses + 1}));
    model.l1[place].sector = sector;
    model.l1[place].block = model.block;
    return model.l1[place].arrival = from_beyond_l1(sector, now);
}

/* Returns when the data is there. Each further sector, and each lane of an atomic, takes the warp a cycle. */
static moment access(const sass_instruction *op, sass_step step, moment *now) {
    moment done = plus(*now, SHARED);
    uint64_t previous = 0;
    FOR_LANES(step.mask) {
        const uint64_t address = step.warp->addresses[lane];
        const uint64_t window = address >> 32 << 32;
        const uint64_t sector = address / SECTOR;
        now->cycle += op->kind == SASS_ATOMIC;
        if (window == SASS_SHARED_WINDOW || window == SASS_CONSTANT_WINDOW || sector == previous)
            continue;
        now->cycle += previous != 0;
        previous = sector;
        const bool writes = op->kind == SASS_STORE || op->kind == SASS_ATOMIC;
        if (window == SASS_LOCAL_WINDOW) {
            done = later(done, plus(*now, L1));
            continue;
        }
        done = later(done,
                     writes || HAS(SASS_PAST_L1) ? from_beyond_l1(sector, *now) : through_l1(sector, *now));
        if (writes && now->misses < model.row->store_misses)
            model.row->store_misses = now->misses;
    }
    return done;
}

/* ---- Instructions ---- */

/* Straight code is prefetched, and a jump to a line that the block has not run goes to L2. */
static uint64_t fetch(const sass_instruction *op, const sass_kernel *kernel, bool has_jumped) {
    uint64_t *line =
        &model.code[(size_t)(op - kernel->code) * SASS_INSTRUCTION_BYTES / CODE_LINE % CODE_LINES];
    const uint64_t cycles = !has_jumped ? 0 : *line == model.block ? JUMP : L2;
    *line = model.block;
    return cycles;
}

static void await(warp_clock *warp, const sass_operand *operand) {
    for (unsigned part = 0; operand->own && !operand->is_output && part < operand->width; part++)
        warp->now = later(warp->now, warp->ready[operand->row + part]);
}

static void count_step(const sass_instruction *op, sass_step step) {
    warp_clock *warp = &model.warps[step.warp->index];
    const sass_kernel *kernel = step.warp->block->kernel;
    const uint64_t before = warp->now.cycle;
    warp->now.cycle += ISSUE + fetch(op, kernel, !warp->previous || op != warp->previous + 1);
    warp->previous = op;
    await(warp, &op->guard);
    for (unsigned i = 0; i < op->operand_count; i++)
        await(warp, &op->operands[i]);
    warp->now.cycle += op->kind == SASS_FENCE && step.mask ? L2 : 0;
    const bool uses_memory = op->kind >= SASS_LOAD && op->kind <= SASS_PREFETCH;
    const moment done =
        uses_memory ? access(op, step, &warp->now) : plus(warp->now, op->kind == SASS_SLOW ? SLOW : COMPUTE);
    for (unsigned i = 0; step.mask && i < op->operand_count && op->operands[i].is_output; i++)
        for (unsigned part = 0; part < op->operands[i].width; part++)
            warp->ready[op->operands[i].row + part] = later(warp->ready[op->operands[i].row + part], done);
    model.issued++;
    gm_profile_step((uint32_t)(op - kernel->code), warp->now.cycle - before);
}

/* ---- Blocks ---- */

static void begin_block(const sass_block *block) {
    const uint32_t code_bytes = block->kernel->instruction_count * SASS_INSTRUCTION_BYTES;
    model.row = &model.rows[block->index.x];
    model.row->code_bytes = code_bytes > model.row->code_bytes ? code_bytes : model.row->code_bytes;
    model.block++;
    model.barrier_cycle = 0;
    memset(model.warps, 0, block->warp_count * sizeof *model.warps);
    gm_profile_begin_block(block->kernel);
}

/* The block goes on when its slowest warp has come, and the schedulers have had time to issue it all. */
static void pass_barrier(const sass_block *block) {
    moment last = {model.barrier_cycle + model.issued * ISSUE * BLOCKS_TOGETHER / SCHEDULERS, 0};
    for (uint32_t i = 0; i < block->warp_count; i++)
        last = later(last, model.warps[i].now);
    for (uint32_t i = 0; i < block->warp_count; i++)
        model.warps[i].now = plus(last, BARRIER);
    model.barrier_cycle = last.cycle + BARRIER;
    model.row->instructions += model.issued;
    model.issued = 0;
}

static void end_block(const sass_block *block) {
    pass_barrier(block);
    model.row->cycles += model.barrier_cycle;
    gm_profile_end_block(model.barrier_cycle / GM_MODEL_MEGAHERTZ);
}

void gm_model_start(gm_row_counts rows[GM_COUNTED_BATCH]) {
    static const sass_observer observer = {begin_block, count_step, pass_barrier, end_block};
    for (unsigned i = 0; i < GM_COUNTED_BATCH; i++)
        rows[i] = (gm_row_counts){.store_misses = GM_NO_STORE};
    model.rows = rows;
    model.run++;
    sass_observe(&observer);
}

void gm_model_stop(void) {
    sass_observe(NULL);
}

/* Registers are handed out in eights. */
static int resident_blocks(const void *stub, int threads) {
    const sass_kernel *kernel = sass_kernel_at(stub);
    const int limits[] = {THREADS / threads,
                          REGISTERS / threads / (int)((kernel->register_count + 7) / 8 * 8),
                          SHARED_BYTES / (int)(kernel->shared_bytes + 1)};
    const int least = limits[0] < limits[1] ? limits[0] : limits[1];
    return least < limits[2] ? least : limits[2];
}

void gm_model_size_device(void) {
    mock_set_size(MULTIPROCESSORS, resident_blocks);
}
