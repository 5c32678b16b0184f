/* Floating point, on the host's IEEE arithmetic. The reciprocal is rounded exactly, where a GPU's may be off
 * in its last bit; the compiler's sequences for division allow either. */
#include "machine.h"

#include <fenv.h>
#include <math.h>
#include <string.h>

#define QUIET_NAN 0x7FFFFFFFU

static inline uint32_t flushed(const sass_instruction *op, uint32_t bits) {
    return HAS(SASS_FLUSH) && (bits & 0x7F800000U) == 0 ? bits & 0x80000000U : bits;
}

static inline float value_of(const sass_instruction *op, uint32_t bits) {
    float value = 0;
    bits = flushed(op, bits);
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint32_t bits_of(const sass_instruction *op, float value) {
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return isnan(value) ? QUIET_NAN : flushed(op, bits);
}

#define FLOAT(index) value_of(op, IN(index))

static void set_rounding(const sass_instruction *op, bool is_set) {
    if (HAS(SASS_TO_ZERO | SASS_UPWARD | SASS_DOWNWARD))
        (void)fesetround(!is_set             ? FE_TONEAREST
                         : HAS(SASS_TO_ZERO) ? FE_TOWARDZERO
                         : HAS(SASS_UPWARD)  ? FE_UPWARD
                                             : FE_DOWNWARD);
}

/* Writes a float to the first operand, rounded as the instruction asks. */
#define EACH_RESULT(value)                                                                                   \
    set_rounding(op, true);                                                                                  \
    EACH_LANE(OUT(0) = bits_of(op, value))                                                                   \
    set_rounding(op, false)

static void add(const sass_instruction *restrict op, sass_step step) {
    EACH_RESULT(FLOAT(1) + FLOAT(2));
}

static void multiply(const sass_instruction *restrict op, sass_step step) {
    EACH_RESULT(FLOAT(1) * FLOAT(2));
}

static void multiply_add(const sass_instruction *restrict op, sass_step step) {
    EACH_RESULT(fmaf(FLOAT(1), FLOAT(2), FLOAT(3)));
}

static void reciprocal(const sass_instruction *restrict op, sass_step step) {
    EACH_RESULT(1 / FLOAT(1));
}

/* ---- Order ---- */

/* A NaN gives way to a number, and -0 is less than 0. */
static inline float extreme(float first, float second, bool least) {
    const bool is_less = first < second || (first == second && signbit(first));
    return isnan(second) || (!isnan(first) && is_less == least) ? first : second;
}

static void extreme_of_two(const sass_instruction *restrict op, sass_step step) {
    EACH_RESULT(extreme(FLOAT(1), FLOAT(2), IN(3)));
}

static void extreme_of_three(const sass_instruction *restrict op, sass_step step) {
    EACH_RESULT(extreme(extreme(FLOAT(1), FLOAT(2), IN(4)), FLOAT(3), IN(4)));
}

static inline uint32_t relation(float first, float second) {
    return first < second    ? SASS_LESS
           : first > second  ? SASS_GREATER
           : first == second ? SASS_EQUAL
                             : SASS_UNORDERED;
}

static void compare(const sass_instruction *restrict op, sass_step step) {
    EACH_LANE(sass_set_predicates(op, step, lane, HAS(relation(FLOAT(2), FLOAT(3)))))
}

/* ---- Conversions ---- */

static inline float rounded(const sass_instruction *op, float value) {
    return HAS(SASS_TO_ZERO)    ? truncf(value)
           : HAS(SASS_UPWARD)   ? ceilf(value)
           : HAS(SASS_DOWNWARD) ? floorf(value)
                                : rintf(value);
}

static inline float from_integer(const sass_instruction *op, sass_step step, unsigned lane) {
    if (HAS(SASS_64))
        return HAS(SASS_UNSIGNED) ? (float)IN64(1) : (float)(int64_t)IN64(1);
    const uint32_t unused = HAS(SASS_8) ? 24 : HAS(SASS_16) ? 16 : 0;
    const uint32_t raised = IN(1) >> op->operands[1].shift << unused;
    return HAS(SASS_UNSIGNED) ? (float)(raised >> unused) : (float)((int32_t)raised >> unused);
}

static void convert_integer(const sass_instruction *restrict op, sass_step step) {
    EACH_RESULT(from_integer(op, step, lane));
}

/* It saturates. NaN gives 0 in 32 bits, and the top bit alone in 64. */
static inline uint64_t to_integer(const sass_instruction *op, float value) {
    const uint64_t most = UINT64_MAX >> (HAS(SASS_64) ? 0 : 32) >> (HAS(SASS_UNSIGNED) ? 0 : 1);
    if (isnan(value))
        return UINT64_C(1) << 63;
    if (value >= (float)most)
        return most;
    if (value >= 0)
        return (uint64_t)value;
    return HAS(SASS_UNSIGNED) ? 0 : -value >= (float)most ? ~most : (uint64_t)(int64_t)value;
}

static void convert_float(const sass_instruction *restrict op, sass_step step) {
    FOR_LANES(step.mask) {
        const uint64_t result = to_integer(op, rounded(op, FLOAT(1)));
        if (HAS(SASS_64))
            OUT64(0, result);
        else
            OUT(0) = (uint32_t)result;
    }
}

/* ---- Halves ---- */

static inline float half_value(const sass_instruction *op, uint32_t bits) {
    if (HAS(SASS_BFLOAT))
        return value_of(op, bits << 16);
    const uint32_t wide = (bits & 0x8000U) << 16 | (bits & 0x7FFFU) << 13;
    return (bits & 0x7C00U) == 0x7C00U ? value_of(op, wide | 0x7F800000U) : value_of(op, wide) * 0x1p112F;
}

#define HALF(index) half_value(op, IN(index) >> op->operands[index].shift)

static void add_halves(const sass_instruction *restrict op, sass_step step) {
    EACH_RESULT(HALF(1) + HALF(2));
}

/* The compiler loads a literal as -0 * 0 plus two halves. */
static void load_halves(const sass_instruction *restrict op, sass_step step) {
    if (op->operands[1].own || op->operands[2].own)
        sass_fault(op, step, sass_first(step.mask), "only the form that loads a literal is known");
    EACH_LANE(OUT(0) = IN(3) << 16 | IN(4))
}

#define ROUNDINGS "FTZ RZ RP RM "

const sass_opcode sass_float_opcodes[] = {
    {"FADD", ROUNDINGS, "dff", add, SASS_COMPUTE},
    {"FMUL", ROUNDINGS, "dff", multiply, SASS_COMPUTE},
    {"FFMA", ROUNDINGS, "dfff", multiply_add, SASS_COMPUTE},
    {"MUFU.RCP", "", "df", reciprocal, SASS_SLOW},
    {"FMNMX", "FTZ", "dffp", extreme_of_two, SASS_COMPUTE},
    {"FMNMX3", "FTZ", "dfffp", extreme_of_three, SASS_COMPUTE},
    {"FSETP", "LT EQ GT LE GE NE LTU EQU GTU LEU GEU NEU NUM NAN FTZ AND OR XOR", "qqffp", compare,
     SASS_COMPUTE},
    {"I2F", ROUNDINGS "U32 U64 S64", "ds", convert_integer, SASS_SLOW},
    {"I2F", ROUNDINGS "U8 S8 U16 S16", "db", convert_integer, SASS_SLOW},
    {"I2FP.F32", "RZ U32 S32", "da", convert_integer, SASS_COMPUTE},
    {"F2I", "FTZ TRUNC CEIL FLOOR NTZ U32 U64 S64", "vf", convert_float, SASS_SLOW},
    {"HADD2.F32", "", "dhh", add_halves, SASS_COMPUTE},
    {"HFMA2", "MMA", "dhhhh", load_halves, SASS_COMPUTE},
    {0}};
