/* Branches and barriers. A warp runs one path until that must wait, and then takes up another.
 *
 * Each lane has its own copy of a convergence barrier: the mask of the lanes that it will wait for. */
#include "machine.h"

/* Sets lanes of the running path aside. Those that wait at one place become one path. */
static void park(sass_warp *warp, sass_path path) {
    warp->active &= ~path.lanes;
    sass_path *same = warp->paths;
    while (same < warp->paths + warp->path_count && (same->next != path.next || same->state != path.state))
        same++;
    if (same == warp->paths + warp->path_count)
        warp->paths[warp->path_count++] = path;
    else
        same->lanes |= path.lanes;
}

/* The first operand of the instruction that a path waits at names the lanes that must come. */
static bool has_company(sass_warp *warp, const sass_instruction *op, uint32_t lanes) {
    const sass_step step = {warp, warp->base, lanes};
    const uint32_t awaited =
        op->operand_count ? sass_read(&op->operands[0], step, sass_first(lanes)) : SASS_ALL;
    return (awaited & warp->alive & ~lanes) == 0;
}

bool sass_resume(sass_warp *warp) {
    for (uint32_t i = warp->path_count; i-- > 0;) {
        const sass_path path = warp->paths[i];
        if (path.state == SASS_AT_BLOCK_BARRIER ||
            (path.state == SASS_AT_WARP_BARRIER &&
             !has_company(warp, &warp->block->kernel->code[path.next - 1], path.lanes)))
            continue;
        for (warp->path_count--; i < warp->path_count; i++)
            warp->paths[i] = warp->paths[i + 1];
        warp->active = path.lanes;
        warp->next = path.next;
        return true;
    }
    return false;
}

/* ---- Branches ---- */

static void jump(const sass_instruction *op, sass_step step, uint32_t target) {
    if (step.mask && target >= step.warp->block->kernel->instruction_count)
        sass_fault(op, step, sass_first(step.mask), "it jumps out of the kernel");
    if (step.mask == step.warp->active)
        step.warp->next = target;
    else if (step.mask)
        park(step.warp, (sass_path){step.mask, target, SASS_READY});
}

/* Some instructions have a second predicate, besides their guard. */
static sass_step narrowed(const sass_instruction *op, sass_step step) {
    if (op->operands[0].own || op->operands[0].flip)
        step.mask = sass_lanes_where(&op->operands[0], step);
    return step;
}

static void branch(const sass_instruction *restrict op, sass_step step) {
    jump(op, narrowed(op, step), op->target);
}

static void branch_together(const sass_instruction *restrict op, sass_step step) {
    if (narrowed(op, step).mask == step.warp->active)
        jump(op, step, op->target);
}

static void branch_if_apart(const sass_instruction *restrict op, sass_step step) {
    if (!has_company(step.warp, op, step.warp->active))
        jump(op, step, op->target);
}

static void branch_if_together(const sass_instruction *restrict op, sass_step step) {
    if (has_company(step.warp, op, step.warp->active))
        jump(op, step, op->target);
}

/* Each lane goes to its register's count of bytes past `origin`. */
static void scatter(const sass_instruction *op, sass_step step, uint32_t origin) {
    const uint32_t *offsets = sass_row(&op->operands[0], step, 0);
    while (step.mask) {
        const uint32_t offset = offsets[sass_first(step.mask)];
        uint32_t same = 0;
        EACH_LANE(same |= (uint32_t)(offsets[lane] == offset) << lane)
        jump(op, (sass_step){step.warp, step.base, same}, (origin + offset) / SASS_INSTRUCTION_BYTES);
        step.mask &= ~same;
    }
}

static void branch_indirect(const sass_instruction *restrict op, sass_step step) {
    scatter(op, step, step.warp->next * SASS_INSTRUCTION_BYTES + LITERAL(1));
}

static void return_to(const sass_instruction *restrict op, sass_step step) {
    scatter(op, step, op->target * SASS_INSTRUCTION_BYTES);
}

static void finish(const sass_instruction *restrict op, sass_step step) {
    const uint32_t lanes = narrowed(op, step).mask;
    step.warp->alive &= ~lanes;
    step.warp->active &= ~lanes;
}

/* ---- Barriers ---- */

static void expect_lanes(const sass_instruction *restrict op, sass_step step) {
    EACH_LANE(OUT(0) = step.mask)
}

static void leave_barrier(const sass_instruction *restrict op, sass_step step) {
    const uint32_t leaving = narrowed(op, step).mask;
    for (unsigned lane = 0; lane < SASS_LANES; lane++)
        OUT(1) &= ~leaving;
}

static void wait_for_lanes(const sass_instruction *restrict op, sass_step step) {
    if (!has_company(step.warp, op, step.mask))
        park(step.warp, (sass_path){step.mask, step.warp->next, SASS_AT_WARP_BARRIER});
}

static void wait_for_block(const sass_instruction *restrict op, sass_step step) {
    sass_block *block = step.warp->block;
    if (LITERAL(0) != 0)
        sass_fault(op, step, sass_first(step.mask), "only barrier 0 is known");
    block->arrivals += (uint32_t)__builtin_popcount(step.mask);
    block->votes += (uint32_t)__builtin_popcount(sass_lanes_where(&op->operands[1], step));
    block->vote_kind = op->modifiers;
    park(step.warp, (sass_path){step.mask, step.warp->next, SASS_AT_BLOCK_BARRIER});
}

bool sass_pass_barrier(sass_block *block) {
    const bool has_threads = block->arrivals > 0;
    const uint32_t result = block->vote_kind & SASS_AND ? block->votes == block->arrivals : block->votes;
    block->arrivals = block->votes = 0;
    for (sass_warp *warp = block->warps; warp < block->warps + block->warp_count; warp++) {
        for (sass_path *path = warp->paths; path < warp->paths + warp->path_count; path++) {
            if (path->state != SASS_AT_BLOCK_BARRIER)
                sass_fault(&block->kernel->code[path->next - 1], (sass_step){warp, warp->base, path->lanes},
                           sass_first(path->lanes), "it waits for lanes that never come");
            path->state = SASS_READY;
        }
        for (unsigned lane = 0; lane < SASS_LANES; lane++)
            sass_rows[warp->base + SASS_VOTES][lane] = result;
    }
    return has_threads;
}

static void do_nothing(const sass_instruction *restrict op, sass_step step) {
    (void)op;
    (void)step;
}

const sass_opcode sass_control_opcodes[] = {
    {"BRA", "", "pl", branch, SASS_CONTROL},
    {"BRA.U", "", "pl", branch_together, SASS_CONTROL},
    {"BRA.DIV", "", "al", branch_if_apart, SASS_CONTROL},
    {"BRA.DIV", "", "l", branch_if_apart, SASS_CONTROL},
    {"BRA.CONV", "", "al", branch_if_together, SASS_CONTROL},
    {"BRA.CONV", "", "l", branch_if_together, SASS_CONTROL},
    {"BRX", "", "ai", branch_indirect, SASS_CONTROL},
    {"BRXU", "", "ai", branch_indirect, SASS_CONTROL},
    {"CALL.REL.NOINC", "", "pl", branch, SASS_CONTROL},
    {"RET.REL.NODEC", "", "al", return_to, SASS_CONTROL},
    {"EXIT", "", "p", finish, SASS_CONTROL},
    {"BSSY", "RECONVERGENT RELIABLE", "dl", expect_lanes, SASS_COMPUTE},
    {"BREAK", "RELIABLE", "pa", leave_barrier, SASS_CONTROL},
    {"BSYNC", "RECONVERGENT RELIABLE", "a", wait_for_lanes, SASS_CONTROL},
    {"WARPSYNC", "", "a", wait_for_lanes, SASS_CONTROL},
    {"WARPSYNC.ALL", "", "", wait_for_lanes, SASS_CONTROL},
    {"WARPSYNC.COLLECTIVE", "", "al", wait_for_lanes, SASS_CONTROL},
    {"WARPSYNC.COLLECTIVE.ALL", "", "l", wait_for_lanes, SASS_CONTROL},
    {"BAR.SYNC", "DEFER_BLOCKING", "ip", wait_for_block, SASS_CONTROL},
    {"BAR.RED", "AND OR POPC DEFER_BLOCKING", "ip", wait_for_block, SASS_CONTROL},
    {"MEMBAR", "ALL SC CTA GPU SYS", "", do_nothing, SASS_FENCE},
    {"CCTL.IVALL", "", "", do_nothing, SASS_FENCE},
    {"DEPBAR.LE", "", "*", do_nothing, SASS_COMPUTE},
    {"ERRBAR", "", "", do_nothing, SASS_COMPUTE},
    {"CGAERRBAR", "", "", do_nothing, SASS_COMPUTE},
    {"ENDCOLLECTIVE", "", "", do_nothing, SASS_COMPUTE},
    {"YIELD", "", "", do_nothing, SASS_COMPUTE},
    {"NOP", "", "", do_nothing, SASS_COMPUTE},
    {0}};
