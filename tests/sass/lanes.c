/* Instructions whose lanes see each other's values. */
#include "machine.h"

/* A uniform register or predicate is written in all lanes. */
static void broadcast(const sass_operand *to, sass_step step, uint32_t value) {
    uint32_t *row = sass_row(to, step, 0);
    if ((to->row >= SASS_UR && to->row < SASS_P) || (to->row >= SASS_UP && to->row < SASS_B))
        step.mask = SASS_ALL;
    EACH_LANE(row[lane] = value)
}

static void make_uniform(const sass_instruction *restrict op, sass_step step) {
    const unsigned lane = sass_first(step.mask);
    broadcast(&op->operands[0], step, IN(1));
}

/* The ballot's register may be left out. */
static void vote(const sass_instruction *restrict op, sass_step step) {
    const sass_operand *last = &op->operands[op->operand_count - 1];
    const uint32_t ballot = sass_lanes_where(last, step);
    if (op->operand_count == 3)
        broadcast(&op->operands[0], step, ballot);
    broadcast(last - 1, step, HAS(SASS_AND) ? ballot == step.mask : ballot != 0);
}

static void reduce(const sass_instruction *restrict op, sass_step step) {
    unsigned first = sass_first(step.mask);
    uint32_t result = sass_read(&op->operands[1], step, first);
    FOR_LANES(step.mask & (step.mask - 1)) {
        result = (uint32_t)sass_combine(op, result, IN(1));
    }
    broadcast(&op->operands[0], step, result);
}

/* As PTX's shfl.sync: the last input holds a bound on the lane, and a mask of the segment's bits. */
static void shuffle(const sass_instruction *restrict op, sass_step step) {
    uint32_t values[SASS_LANES];
    for (unsigned lane = 0; lane < SASS_LANES; lane++)
        values[lane] = step.mask >> lane & 1 ? IN(2) : 0xA5A5A5A5;
    FOR_LANES(step.mask) {
        const uint32_t amount = IN(3) & 31;
        const uint32_t segment = IN(4) >> 8 & 31;
        const int32_t bound = (int32_t)((lane & segment) | (IN(4) & 31 & ~segment));
        const int32_t source = (int32_t)(HAS(SASS_UPWARD)     ? lane - amount
                                         : HAS(SASS_DOWNWARD) ? lane + amount
                                         : HAS(SASS_XOR)      ? lane ^ amount
                                                              : (lane & segment) | (amount & ~segment));
        const bool is_inside = HAS(SASS_UPWARD) ? source >= bound : source <= bound;
        OUT(0) = is_inside;
        OUT(1) = values[is_inside ? (uint32_t)source : lane];
    }
}

static void read_votes(const sass_instruction *restrict op, sass_step step) {
    EACH_LANE(OUT(0) = IN(2); OUT(1) = IN(2) != 0)
}

const sass_opcode sass_lane_opcodes[] = {{"R2UR", "", "_da", make_uniform, SASS_SLOW},
                                         {"VOTE", "ANY ALL", "dqp", vote, SASS_COMPUTE},
                                         {"VOTE", "ANY ALL", "qp", vote, SASS_COMPUTE},
                                         {"VOTEU", "ANY ALL", "dqp", vote, SASS_COMPUTE},
                                         {"VOTEU", "ANY ALL", "qp", vote, SASS_COMPUTE},
                                         {"REDUX", "OR XOR SUM MIN MAX S32", "da", reduce, SASS_SLOW},
                                         {"CREDUX", "MIN MAX S32", "da", reduce, SASS_SLOW},
                                         {"SHFL", "IDX UP DOWN BFLY", "qdaaa", shuffle, SASS_SLOW},
                                         {"B2R.RESULT", "", "dqw", read_votes, SASS_SLOW},
                                         {0}};
