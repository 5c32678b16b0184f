/* Kernels as the interpreter holds them, decoded once from nvdisasm's listing.
 *
 * Every operand is a row of 32 lanes: registers, predicates (0 or 1), convergence barriers, and also uniform
 * registers and literals, whose lanes are all alike. So one handler serves all forms of an opcode. */
#ifndef SASS_PROGRAM_H
#define SASS_PROGRAM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SASS_LANES = 32, SASS_MAX_WARPS = 32, SASS_INSTRUCTION_BYTES = 16, SASS_MAX_OPERANDS = 8 };

/* A warp's own rows. */
enum {
    SASS_UR = 256,
    SASS_P = SASS_UR + 80,
    SASS_UP = SASS_P + 7,
    SASS_B = SASS_UP + 7,
    SASS_THREAD = SASS_B + 16,
    SASS_LANE,
    SASS_LOWER_LANES,
    SASS_BLOCK,                  /* x, y and z */
    SASS_VOTES = SASS_BLOCK + 3, /* the result of the last block barrier */
    SASS_SINK,                   /* takes what is written to RZ and PT */
    SASS_WARP_ROWS = SASS_SINK + 4
};

/* All rows: those of each warp, a spare set, and the literals. */
enum {
    SASS_SPARE_BASE = SASS_MAX_WARPS * SASS_WARP_ROWS,
    SASS_LITERALS = SASS_SPARE_BASE + SASS_WARP_ROWS,
    SASS_ROWS = SASS_LITERALS + (1 << 15)
};
extern uint32_t sass_rows[SASS_ROWS][SASS_LANES];

/* Its value is ((row & keep) ^ flip) + increment, which covers -x, ~x, !p and |x|. */
typedef struct sass_operand {
    uint32_t row;
    uint32_t own; /* all ones where the row counts from the warp's first */
    uint32_t keep, flip, increment;
    uint8_t width; /* in rows */
    uint8_t shift; /* of an address's index, or to a register's upper half or byte */
    bool is_output;
} sass_operand;

static inline bool sass_is_predicate(const sass_operand *operand) {
    return operand->row >= SASS_P && operand->row < SASS_B;
}

/* The modifiers that change a result. */
enum {
    SASS_LESS = 1 << 0,
    SASS_EQUAL = 1 << 1,
    SASS_GREATER = 1 << 2,
    SASS_UNORDERED = 1 << 3,
    SASS_UNSIGNED = 1 << 4,
    SASS_SIGNED = 1 << 5,
    SASS_8 = 1 << 6,
    SASS_16 = 1 << 7,
    SASS_64 = 1 << 8,
    SASS_128 = 1 << 9,
    SASS_HIGH = 1 << 10,
    SASS_LEFT = 1 << 11,
    SASS_WRAP = 1 << 12,
    SASS_AND = 1 << 13,
    SASS_OR = 1 << 14,
    SASS_XOR = 1 << 15,
    SASS_ADD = 1 << 16,
    SASS_MIN = 1 << 17,
    SASS_MAX = 1 << 18,
    SASS_INCREMENT = 1 << 19,
    SASS_COUNT = 1 << 20,
    SASS_TO_ZERO = 1 << 21,
    SASS_UPWARD = 1 << 22,
    SASS_DOWNWARD = 1 << 23,
    SASS_FLUSH = 1 << 24,
    SASS_BFLOAT = 1 << 25,
    SASS_EXTENDED = 1 << 26,
    SASS_PAST_L1 = 1 << 27
};

typedef enum sass_kind {
    SASS_COMPUTE, /* these two read and write nothing but their operands */
    SASS_SLOW,
    SASS_LOAD,
    SASS_STORE,
    SASS_ATOMIC,
    SASS_PREFETCH,
    SASS_FENCE,
    SASS_CONTROL
} sass_kind;

/* Generic addresses of shared, local and constant memory. No host pointer looks like these. */
#define SASS_SHARED_WINDOW (UINT64_C(0x5A5A0001) << 32)
#define SASS_LOCAL_WINDOW (UINT64_C(0x5A5A0002) << 32)
#define SASS_CONSTANT_WINDOW (UINT64_C(0x5A5A0003) << 32)
enum { SASS_BANKS = 5, SASS_BANK_BYTES = 1 << 16 };

struct sass_instruction;

/* A warp, its first row, and the lanes that execute. */
typedef struct sass_step {
    struct sass_warp *warp;
    uint32_t base, mask;
} sass_step;

typedef void sass_handler(const struct sass_instruction *restrict op, sass_step step);

/* One form of an opcode. decode.c explains the signature's letters. */
typedef struct sass_opcode {
    const char *name;      /* with the modifiers that this form must have */
    const char *modifiers; /* the others that it may have */
    const char *signature;
    sass_handler *run;
    sass_kind kind;
} sass_opcode;

typedef struct sass_instruction {
    sass_handler *run;
    uint32_t modifiers;
    bool is_guarded, is_uniform, is_global;
    uint8_t operand_count;
    sass_operand guard, operands[SASS_MAX_OPERANDS];
    uint64_t window, offset; /* an address's space, where the opcode names one, and its constant part */
    uint32_t target;         /* of a branch, as an index */
    sass_kind kind;
    const char *text;
    const char *place; /* its lines of source as the listing gives them, or NULL */
} sass_instruction;

enum { SASS_MAX_PARAMETERS = 32 };

typedef struct sass_kernel {
    const char *name;
    unsigned architecture;
    sass_instruction *code;
    uint32_t instruction_count;
    uint32_t shared_bytes, stack_bytes, register_count, most_threads;
    struct {
        uint32_t offset, bytes;
    } parameters[SASS_MAX_PARAMETERS];
    uint32_t parameter_count, first_parameter, parameter_bytes;
    struct {
        uint8_t *bytes;
        uint32_t size;
    } banks[SASS_BANKS];
    /* The literals that stand for words of a bank, which each launch fills. */
    struct sass_constant {
        uint32_t row, width, bank, offset;
    } * constants;
    uint32_t constant_count;
    struct sass_kernel *next;
} sass_kernel;

/* Where the driver puts what a kernel needs in bank 0. */
typedef struct sass_abi {
    uint32_t block_size, grid_size, shared_window, local_window, stack_top, descriptor;
    uint32_t own_address;  /* the generic address of the bank's start, or from sm_90 of the parameters */
    uint32_t first_shared; /* shared memory below this is the driver's */
} sass_abi;

/* Prints the message, and ends the program with status 3. */
_Noreturn void sass_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Resizes an array, or fails. */
void *sass_resize(void *items, size_t count, size_t size);

/* Reads a listing, whose kernels take the place of any with the same names. */
void sass_read_listing(const char *path);
/* Fails where no listing has it. */
sass_kernel *sass_find_kernel(const char *name);
sass_abi sass_abi_of(const sass_kernel *kernel);

/* Fills in an instruction from its text; false where it is no form that we know. Labels are in hsearch's
   table. */
bool sass_decode(sass_kernel *kernel, sass_instruction *op);

/* Each ends with an empty entry. The first form that fits is taken. */
extern const sass_opcode sass_integer_opcodes[], sass_float_opcodes[], sass_memory_opcodes[],
    sass_lane_opcodes[], sass_control_opcodes[];

#endif
