/* Finds uses of shared memory that nothing wrote.
 *
 * Reading it is no fault: a struct's padding gets copied, and a word may be read for a few of its bits. So it
 * starts as garbage, and whatever is computed from it is computed again as if it had been zero. A value's
 * doubt is the XOR of the two. It is a fault when doubt reaches a branch, an address or an atomic. Doubt is
 * not kept in global or local memory, where the garbage itself spoils the answer. */
#include "machine.h"

#include <string.h>

enum { GARBAGE = 0xA5 };

/* Valid in the lanes that are suspects. */
static uint32_t doubts[SASS_SPARE_BASE][SASS_LANES];

void sass_forget_shared(sass_block *block) {
    memset(block->shared, GARBAGE, block->kernel->shared_bytes);
    memset(block->shared_doubt, GARBAGE, block->kernel->shared_bytes);
    for (sass_warp *warp = block->warps; warp < block->warps + block->warp_count; warp++) {
        if (warp->suspect_count > 0)
            memset(warp->suspects, 0, sizeof warp->suspects);
        warp->suspect_count = 0;
    }
}

static void set_suspects(sass_warp *warp, uint32_t row, uint32_t lanes) {
    lanes = row >= SASS_SINK ? 0 : lanes;
    warp->suspect_count += (uint32_t)((lanes != 0) - (warp->suspects[row] != 0));
    warp->suspects[row] = lanes;
}

uint32_t sass_doubt(const sass_warp *warp, uint32_t row, unsigned lane) {
    return warp->suspects[row] >> lane & 1 ? doubts[warp->base + row][lane] : 0;
}

void sass_set_doubt(sass_warp *warp, uint32_t row, unsigned lane, uint32_t doubt) {
    doubts[warp->base + row][lane] = doubt;
    set_suspects(warp, row, warp->suspects[row] | 1U << lane);
}

static uint32_t suspects_of(const sass_warp *warp, const sass_operand *operand) {
    uint32_t lanes = 0;
    for (unsigned part = 0; operand->own && part < operand->width; part++)
        lanes |= warp->suspects[operand->row + part];
    return lanes;
}

/* Puts the operand's other value into the spare rows. */
static void copy_to_spare(const sass_warp *warp, const sass_operand *operand) {
    for (uint32_t row = operand->row; operand->own && row < operand->row + operand->width; row++) {
        memcpy(sass_rows[SASS_SPARE_BASE + row], sass_rows[warp->base + row], sizeof *sass_rows);
        FOR_LANES(warp->suspects[row]) {
            sass_rows[SASS_SPARE_BASE + row][lane] ^= doubts[warp->base + row][lane];
        }
    }
}

static void compare_with_spare(sass_warp *warp, const sass_operand *operand) {
    for (uint32_t row = operand->row; row < operand->row + operand->width; row++) {
        uint32_t lanes = 0;
        for (unsigned lane = 0; lane < SASS_LANES; lane++) {
            doubts[warp->base + row][lane] =
                sass_rows[warp->base + row][lane] ^ sass_rows[SASS_SPARE_BASE + row][lane];
            lanes |= (uint32_t)(doubts[warp->base + row][lane] != 0) << lane;
        }
        set_suspects(warp, row, lanes);
    }
}

static uint32_t compute_both(const sass_instruction *op, sass_step step) {
    sass_execute(op, (sass_step){step.warp, SASS_SPARE_BASE, step.mask});
    const uint32_t lanes = sass_execute(op, step);
    for (unsigned i = 0; i < op->operand_count && op->operands[i].is_output; i++)
        compare_with_spare(step.warp, &op->operands[i]);
    return lanes;
}

/* A branch may have a second predicate, and then only their conjunction must be sure. */
static bool has_second_guard(const sass_instruction *op) {
    return op->kind == SASS_CONTROL && op->operand_count > 0 && sass_is_predicate(&op->operands[0]);
}

static uint32_t acting_lanes(const sass_instruction *op, sass_step step) {
    step.mask = op->is_guarded ? sass_lanes_where(&op->guard, step) : step.mask;
    return has_second_guard(op) ? sass_lanes_where(&op->operands[0], step) : step.mask;
}

uint32_t sass_execute_suspiciously(const sass_instruction *op, sass_step step) {
    const unsigned count = op->operand_count - (op->kind == SASS_STORE ? 1U : 0); /* a store's data is free */
    uint32_t suspects = suspects_of(step.warp, &op->guard);
    for (unsigned i = 0; i < count; i++)
        suspects |= suspects_of(step.warp, &op->operands[i]);
    if (!(suspects & step.mask))
        return sass_execute(op, step);
    copy_to_spare(step.warp, &op->guard);
    for (unsigned i = 0; i < count; i++)
        copy_to_spare(step.warp, &op->operands[i]);
    if (op->kind <= SASS_SLOW)
        return compute_both(op, step);
    const uint32_t lanes = acting_lanes(op, step);
    uint32_t unsure = lanes ^ acting_lanes(op, (sass_step){step.warp, SASS_SPARE_BASE, step.mask});
    for (unsigned i = has_second_guard(op); i < count; i++)
        unsure |= op->operands[i].is_output ? 0 : suspects_of(step.warp, &op->operands[i]) & lanes;
    if (unsure)
        sass_fault(op, step, sass_first(unsure), "it depends on unwritten shared memory");
    for (const sass_operand *output = op->operands; output->is_output; output++)
        for (uint32_t row = output->row; row < output->row + output->width; row++)
            set_suspects(step.warp, row, step.warp->suspects[row] & ~lanes);
    return sass_execute(op, step);
}
