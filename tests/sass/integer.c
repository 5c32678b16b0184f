/* Moves, integer arithmetic, logic and comparisons. */
#include "machine.h"

/* An input as an adder sees it: a negated one is its complement, and a carry. */
static inline uint64_t addend(const sass_operand *operand, uint32_t raw) {
    return (uint64_t)(raw ^ operand->flip) + operand->increment;
}
#define RAW(index) sass_row(&op->operands[index], step, 0)[lane]
#define ADDEND(index) addend(&op->operands[index], RAW(index))

static void move(const sass_instruction *restrict op, sass_step step) {
    for (unsigned part = 0; part < op->operands[0].width; part++) {
        uint32_t *to = sass_row(&op->operands[0], step, part);
        const uint32_t *from = sass_row(&op->operands[1], step, part);
        EACH_LANE(to[lane] = from[lane])
    }
}

static void choose(const sass_instruction *restrict op, sass_step step) {
    EACH_LANE(const uint32_t first = IN(1), second = IN(2); OUT(0) = IN(3) ? first : second)
}

static void choose_pair(const sass_instruction *restrict op, sass_step step) {
    EACH_LANE(OUT64(0, IN(3) ? IN64(1) : IN64(2)))
}

/* ---- Sums and products ---- */

static void add_two(const sass_instruction *restrict op, sass_step step) {
    EACH_LANE(OUT(0) = IN(1) + IN(2))
}

static void add_three(const sass_instruction *restrict op, sass_step step) {
    EACH_LANE(OUT(0) = IN(1) + IN(2) + IN(3))
}

static void add_carrying(const sass_instruction *restrict op, sass_step step) {
    EACH_LANE(const uint64_t sum = ADDEND(3) + ADDEND(4) + ADDEND(5) + IN(6) + IN(7); OUT(0) = (uint32_t)sum;
              OUT(1) = sum >> 32 > 0; OUT(2) = sum >> 32 > 1)
}

static void add_pairs(const sass_instruction *restrict op, sass_step step) {
    EACH_LANE(OUT64(0, IN64(1) + IN64(2) + (op->operand_count > 3 ? IN64(3) : 0)))
}

static void multiply(const sass_instruction *restrict op, sass_step step) {
    EACH_LANE(OUT(0) = IN(1) * IN(2) + IN(3) + IN(4))
}

static inline void multiply_lane(const sass_instruction *op, sass_step step, unsigned lane) {
    const uint64_t product =
        HAS(SASS_UNSIGNED) ? (uint64_t)IN(2) * IN(3) : (uint64_t)((int64_t)(int32_t)IN(2) * (int32_t)IN(3));
    const uint64_t partial = product + IN64(4);
    const uint64_t sum = partial + IN(5);
    if (HAS(SASS_HIGH))
        OUT(0) = (uint32_t)(sum >> 32);
    else
        OUT64(0, sum);
    OUT(1) = (partial < product) | (sum < partial);
}

static void multiply_wide(const sass_instruction *restrict op, sass_step step) {
    EACH_LANE(multiply_lane(op, step, lane))
}

/* LEA negates its first input after the shift. */
static inline void add_shifted(const sass_instruction *op, sass_step step, unsigned lane, uint32_t shifted,
                               uint32_t carry) {
    const uint64_t sum = addend(&op->operands[2], shifted) + ADDEND(3) + carry;
    OUT(0) = (uint32_t)sum;
    OUT(1) = sum >> 32 > 0;
}

static void scale(const sass_instruction *restrict op, sass_step step) {
    const uint32_t count = LITERAL(4);
    EACH_LANE(add_shifted(op, step, lane, RAW(2) << count, 0))
}

static void scale_high(const sass_instruction *restrict op, sass_step step) {
    const uint32_t count = 32 - LITERAL(5);
    EACH_LANE(add_shifted(op, step, lane, (uint32_t)(((uint64_t)IN(4) << 32 | RAW(2)) >> count), IN(6)))
}

static void scale_signed(const sass_instruction *restrict op, sass_step step) {
    const uint32_t count = 32 - LITERAL(4);
    EACH_LANE(add_shifted(op, step, lane, (uint32_t)((int64_t)(int32_t)RAW(2) >> count), IN(5)))
}

static void absolute(const sass_instruction *restrict op, sass_step step) {
    EACH_LANE(OUT(0) = IN(1) >> 31 ? -IN(1) : IN(1))
}

/* ---- Order ---- */

/* Flipping these bits makes an unsigned comparison of the instruction's type. */
static inline uint32_t bias(const sass_instruction *op) {
    return HAS(SASS_UNSIGNED) ? 0 : 1U << 31;
}

static inline uint32_t extreme(const sass_instruction *op, uint32_t first, uint32_t second, uint32_t least) {
    return ((first ^ bias(op)) < (second ^ bias(op))) == least ? first : second;
}

static void extreme_of_two(const sass_instruction *restrict op, sass_step step) {
    EACH_LANE(OUT(0) = extreme(op, IN(1), IN(2), IN(3)))
}

static void extreme_of_three(const sass_instruction *restrict op, sass_step step) {
    EACH_LANE(OUT(0) = extreme(op, extreme(op, IN(1), IN(2), IN(4)), IN(3), IN(4)))
}

static void extreme_of_sum(const sass_instruction *restrict op, sass_step step) {
    EACH_LANE(OUT(0) = extreme(op, IN(1) + IN(2), IN(3), IN(4)))
}

static void extreme_of_halves(const sass_instruction *restrict op, sass_step step) {
    EACH_LANE(OUT(0) = (extreme(op, IN(1), IN(2), IN(3)) & 0xFFFF0000U) |
                       extreme(op, IN(1) << 16, IN(2) << 16, IN(3)) >> 16)
}

static void extreme_of_pairs(const sass_instruction *restrict op, sass_step step) {
    const uint64_t flip = (uint64_t)bias(op) << 32;
    EACH_LANE(OUT64(0, ((IN64(1) ^ flip) < (IN64(2) ^ flip)) == IN(3) ? IN64(1) : IN64(2)))
}

/* An extended comparison of equal words takes the lower words' outcome. */
static void compare(const sass_instruction *restrict op, sass_step step) {
    const uint32_t less = HAS(SASS_LESS);
    const uint32_t greater = HAS(SASS_GREATER);
    const uint32_t extended = HAS(SASS_EXTENDED);
    const uint32_t equal = HAS(SASS_EQUAL) && !extended;
    EACH_LANE(const uint32_t first = IN(2) ^ bias(op), second = IN(3) ^ bias(op),
              tie = equal | (extended & IN(5));
              sass_set_predicates(op, step, lane,
                                  first < second   ? less
                                  : first > second ? greater
                                                   : tie))
}

static void compare_pairs(const sass_instruction *restrict op, sass_step step) {
    const uint64_t flip = (uint64_t)bias(op) << 32;
    EACH_LANE(const uint64_t first = IN64(2) ^ flip, second = IN64(3) ^ flip;
              sass_set_predicates(op, step, lane,
                                  HAS(first < second   ? SASS_LESS
                                      : first > second ? SASS_GREATER
                                                       : SASS_EQUAL)))
}

/* ---- Bits ---- */

static inline uint32_t blend(uint32_t where, uint32_t set, uint32_t clear) {
    return (where & set) | (~where & clear);
}

static inline uint32_t look_up_one(uint32_t table, uint32_t bits) {
    return blend(bits, -(table >> 1 & 1), -(table & 1));
}

static inline uint32_t look_up(uint32_t table, uint32_t first, uint32_t second, uint32_t third) {
    return blend(first, blend(second, look_up_one(table >> 6, third), look_up_one(table >> 4, third)),
                 blend(second, look_up_one(table >> 2, third), look_up_one(table, third)));
}

static void logic(const sass_instruction *restrict op, sass_step step) {
    const uint32_t table = LITERAL(5);
    EACH_LANE(const uint32_t result = look_up(table, IN(2), IN(3), IN(4)); OUT(0) = (result != 0) | IN(6);
              OUT(1) = result)
}

static void predicate_logic(const sass_instruction *restrict op, sass_step step) {
    const uint32_t table = LITERAL(4);
    EACH_LANE(OUT(0) = table >> (IN(1) << 2 | IN(2) << 1 | IN(3)) & 1)
}

static inline uint32_t shifted(const sass_instruction *op, uint64_t pair, uint32_t count) {
    const uint32_t most = HAS(SASS_64) ? 64 : 32;
    count = HAS(SASS_WRAP) ? count & (most - 1) : count < most ? count : most;
    const uint64_t sign = HAS(SASS_SIGNED) && !HAS(SASS_LEFT) ? (uint64_t)((int64_t)pair >> 63) : 0;
    const uint64_t moved = HAS(SASS_LEFT) ? pair << (count & 63) : ((pair ^ sign) >> (count & 63)) ^ sign;
    return (uint32_t)((count == 64 ? sign : moved) >> (HAS(SASS_HIGH) ? 32 : 0));
}

static void funnel_shift(const sass_instruction *restrict op, sass_step step) {
    EACH_LANE(OUT(0) = shifted(op, (uint64_t)IN(3) << 32 | IN(1), IN(2)))
}

/* A selector's fourth bit spreads the byte's sign. */
static inline uint32_t picked_byte(uint32_t low, uint32_t selector, uint32_t high) {
    const uint32_t byte = (selector & 4 ? high : low) >> 8 * (selector & 3) & 0xFF;
    return selector & 8 ? (byte >> 7) * 0xFF : byte;
}

static void permute(const sass_instruction *restrict op, sass_step step) {
    EACH_LANE(const uint32_t low = IN(1), selectors = IN(2), high = IN(3);
              OUT(0) = picked_byte(low, selectors, high) | picked_byte(low, selectors >> 4, high) << 8 |
                       picked_byte(low, selectors >> 8, high) << 16 |
                       picked_byte(low, selectors >> 12, high) << 24)
}

static void count_bits(const sass_instruction *restrict op, sass_step step) {
    EACH_LANE(OUT(0) = (uint32_t)__builtin_popcount(IN(1)))
}

static void find_leading(const sass_instruction *restrict op, sass_step step) {
    EACH_LANE(OUT(0) = IN(1) == 0 ? UINT32_MAX : (uint32_t)__builtin_clz(IN(1)) ^ (HAS(SASS_LEFT) ? 0 : 31))
}

static inline uint32_t reversed(uint32_t bits) {
    bits = blend(0x55555555, bits >> 1, bits << 1);
    bits = blend(0x33333333, bits >> 2, bits << 2);
    return __builtin_bswap32(blend(0x0F0F0F0F, bits >> 4, bits << 4));
}

static void reverse(const sass_instruction *restrict op, sass_step step) {
    EACH_LANE(OUT(0) = reversed(IN(1)))
}

static inline uint32_t low_bits(uint32_t count) {
    return count < 32 ? (1U << count) - 1 : UINT32_MAX;
}

static void make_mask(const sass_instruction *restrict op, sass_step step) {
    EACH_LANE(OUT(0) = IN(1) < 32 ? low_bits(IN(2)) << IN(1) : 0)
}

static void extend(const sass_instruction *restrict op, sass_step step) {
    EACH_LANE(const uint32_t kept = low_bits(IN(2)), sign = HAS(SASS_UNSIGNED) ? 0 : kept & ~(kept >> 1);
              OUT(0) = ((IN(1) & kept) ^ sign) - sign)
}

static void pack_predicates(const sass_instruction *restrict op, sass_step step) {
    FOR_LANES(step.mask) {
        uint32_t bits = 0;
        for (unsigned i = 0; i < op->operands[1].width; i++)
            bits |= sass_row(&op->operands[1], step, i)[lane] << i;
        OUT(0) = blend(IN(3), bits, IN(2));
    }
}

static void unpack_predicates(const sass_instruction *restrict op, sass_step step) {
    for (unsigned i = 0; i < op->operands[0].width; i++) {
        uint32_t *predicate = sass_row(&op->operands[0], step, i);
        if (LITERAL(2) >> i & 1) {
            EACH_LANE(predicate[lane] = IN(1) >> (op->operands[1].shift + i) & 1)
        }
    }
}

#define ORDERS "LT EQ GT LE GE NE AND OR XOR "

const sass_opcode sass_integer_opcodes[] = {
    {"MOV", "64", "vs", move, SASS_COMPUTE},
    {"BMOV.32", "CLEAR", "da", move, SASS_COMPUTE},
    {"S2R", "", "da", move, SASS_SLOW},
    {"S2UR", "", "da", move, SASS_SLOW},
    {"CS2R", "", "DA", move, SASS_COMPUTE},
    {"LDC", "64 128", "vs", move, SASS_COMPUTE},
    {"LDCU", "64 128", "vs", move, SASS_COMPUTE},
    {"SEL", "", "daap", choose, SASS_COMPUTE},
    {"SEL.64", "", "DAAp", choose_pair, SASS_COMPUTE},
    {"FSEL", "", "dffp", choose, SASS_COMPUTE},
    {"IADD", "", "daa", add_two, SASS_COMPUTE},
    {"VIADD", "", "daa", add_two, SASS_COMPUTE},
    {"IADD3", "", "d__aaa", add_three, SASS_COMPUTE},
    {"IADD3", "X", "dqqaaann", add_carrying, SASS_COMPUTE},
    {"IADD.64", "", "DAA", add_pairs, SASS_COMPUTE},
    {"IADD3.64", "", "D__AAA", add_pairs, SASS_COMPUTE},
    {"IMAD", "MOV IADD SHL U32 X", "daaan", multiply, SASS_COMPUTE},
    {"IMAD.WIDE", "U32 X", "DqaaAn", multiply_wide, SASS_COMPUTE},
    {"IMAD.HI", "U32 X", "dqaaAn", multiply_wide, SASS_COMPUTE},
    {"LEA", "", "dqaai", scale, SASS_COMPUTE},
    {"LEA.HI", "X", "dqaaain", scale_high, SASS_COMPUTE},
    {"LEA.HI.SX32", "X", "dqaain", scale_signed, SASS_COMPUTE},
    {"IABS", "", "da", absolute, SASS_COMPUTE},
    {"IMNMX", "U32", "daap", extreme_of_two, SASS_COMPUTE},
    {"IMNMX", "U64 S64", "__DAApn", extreme_of_pairs, SASS_COMPUTE},
    {"VIMNMX", "U32 S32", "d__aap", extreme_of_two, SASS_COMPUTE},
    {"VIMNMX", "U16x2 S16x2", "d__aap", extreme_of_halves, SASS_COMPUTE},
    {"VIMNMX3", "U32", "daaap", extreme_of_three, SASS_COMPUTE},
    {"VIADDMNMX", "U32", "daaap", extreme_of_sum, SASS_COMPUTE},
    {"ISETP", ORDERS "U32 EX", "qqaapn", compare, SASS_COMPUTE},
    {"ISETP", ORDERS "U64 S64", "qqAAp", compare_pairs, SASS_COMPUTE},
    {"LOP3.LUT", "", "qdaaain", logic, SASS_COMPUTE},
    {"PLOP3.LUT", "", "q_pppii", predicate_logic, SASS_COMPUTE},
    {"SHF", "L R W U32 S32 U64 S64 HI", "daaa", funnel_shift, SASS_COMPUTE},
    {"PRMT", "", "daaa", permute, SASS_COMPUTE},
    {"POPC", "", "da", count_bits, SASS_SLOW},
    {"FLO.U32", "SH", "da", find_leading, SASS_SLOW},
    {"BREV", "", "da", reverse, SASS_SLOW},
    {"BMSK", "", "daa", make_mask, SASS_COMPUTE},
    {"SGXT", "U32", "daa", extend, SASS_COMPUTE},
    {"P2R", "", "daai", pack_predicates, SASS_COMPUTE},
    {"R2P", "", "dbi", unpack_predicates, SASS_COMPUTE},
    {0}};
