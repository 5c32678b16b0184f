/* Loads, stores and atomics. Each must be aligned and lie inside an allocation of the mock runtime, the
 * kernel's shared memory, the thread's stack or a constant bank. Memory ordering is not modelled. */
#include "machine.h"
#include "mock.h"

#include <inttypes.h>
#include <string.h>

/* A stretch of addresses, and where its bytes lie. */
typedef struct region {
    uint64_t first, size;
    uint8_t *bytes;
    size_t lane_stride;
    uint8_t *doubt; /* of shared memory */
} region;

uint32_t sass_access_bytes(const sass_instruction *op) {
    return HAS(SASS_8) ? 1 : HAS(SASS_16) ? 2 : HAS(SASS_64) ? 8 : HAS(SASS_128) ? 16 : 4;
}

/* Shared, local and constant addresses have 32 bits, and wrap. */
static void find_addresses(const sass_instruction *restrict op, sass_step step, unsigned index) {
    uint64_t *addresses = step.warp->addresses;
    const unsigned first = sass_first(step.mask);
    const sass_operand *base = &op->operands[index + 1];
    const uint64_t offset =
        op->offset + (base->width == 2 ? sass_read_pair(base, step, first) : sass_read(base, step, first));
    if (op->operands[index].width == 2) {
        EACH_LANE(addresses[lane] = offset + IN64(index))
    } else if (op->window) {
        EACH_LANE(addresses[lane] =
                      op->window | (uint32_t)(offset + (IN(index) << op->operands[index].shift)))
    } else {
        EACH_LANE(addresses[lane] = offset + IN(index))
    }
}

static region region_of(const sass_instruction *op, sass_warp *warp, uint64_t address) {
    static const mock_block *recent;
    sass_block *block = warp->block;
    const sass_kernel *kernel = block->kernel;
    const uint64_t window = address >> 32 << 32;
    const uint32_t bank = (uint32_t)address / SASS_BANK_BYTES;
    if (window == SASS_SHARED_WINDOW && !op->is_global && kernel->shared_bytes > block->first_shared)
        return (region){window + block->first_shared, kernel->shared_bytes - block->first_shared,
                        block->shared + block->first_shared, 0, block->shared_doubt + block->first_shared};
    if (window == SASS_LOCAL_WINDOW && !op->is_global)
        return (region){window, kernel->stack_bytes,
                        block->local + (size_t)warp->index * SASS_LANES * kernel->stack_bytes,
                        kernel->stack_bytes, NULL};
    if (window == SASS_CONSTANT_WINDOW && op->kind == SASS_LOAD && bank < SASS_BANKS)
        return (region){address - address % SASS_BANK_BYTES, kernel->banks[bank].size,
                        kernel->banks[bank].bytes, 0, NULL};
    if (!recent || address - (uintptr_t)recent->memory >= recent->bytes)
        recent = mock_block_of((const void *)address); // NOLINT(performance-no-int-to-ptr)
    return recent ? (region){(uintptr_t)recent->memory, recent->bytes, (uint8_t *)recent->memory, 0, NULL}
                  : (region){0};
}

static _Noreturn void refuse(const sass_instruction *op, sass_step step, unsigned lane, const char *why) {
    const uint64_t address = step.warp->addresses[lane];
    const uint64_t window = address >> 32 << 32;
    const char *space = window == SASS_SHARED_WINDOW     ? "shared"
                        : window == SASS_LOCAL_WINDOW    ? "local"
                        : window == SASS_CONSTANT_WINDOW ? "constant"
                                                         : NULL;
    sass_fault(op, step, lane, "the %s address %#" PRIx64 " is %s", space ? space : "global",
               space ? address - window : address, why);
}

/* The offset of a lane's access in `place`, which is looked up only when the last lane's will not do. */
static inline size_t locate(const sass_instruction *op, sass_step step, unsigned lane, uint32_t bytes,
                            region *place) {
    const uint64_t address = step.warp->addresses[lane];
    if (address - place->first >= place->size)
        *place = region_of(op, step.warp, address);
    const uint64_t offset = address - place->first;
    if (offset >= place->size || offset + bytes > place->size)
        refuse(op, step, lane, "out of bounds");
    if (address & (bytes - 1))
        refuse(op, step, lane, "misaligned");
    return offset + lane * place->lane_stride;
}

static inline uint32_t word_at(const uint8_t *from, uint32_t bytes, bool is_signed) {
    uint32_t word = 0;
    memcpy(&word, from, bytes < 4 ? bytes : 4);
    return !is_signed || bytes >= 4 ? word : (uint32_t)(bytes == 1 ? (int8_t)word : (int16_t)word);
}

static inline __attribute__((always_inline)) void load_sized(const sass_instruction *op, sass_step step,
                                                             uint32_t bytes) {
    const bool is_signed = HAS(SASS_SIGNED);
    uint32_t *rows = sass_row(&op->operands[0], step, 0);
    region place = {0};
    FOR_LANES(step.mask) {
        const size_t offset = locate(op, step, lane, bytes, &place);
        for (size_t part = 0; part * 4 < bytes; part++) {
            rows[part * SASS_LANES + lane] = word_at(place.bytes + offset + part * 4, bytes, is_signed);
            const uint32_t doubt =
                place.doubt ? word_at(place.doubt + offset + part * 4, bytes, is_signed) : 0;
            if (doubt)
                sass_set_doubt(step.warp, op->operands[0].row + (uint32_t)part, lane, doubt);
        }
    }
}

static inline __attribute__((always_inline)) void store_sized(const sass_instruction *op, sass_step step,
                                                              uint32_t bytes) {
    const sass_operand *data = &op->operands[2];
    const bool may_doubt = data->own && step.warp->suspect_count > 0;
    region place = {0};
    FOR_LANES(step.mask) {
        const size_t offset = locate(op, step, lane, bytes, &place);
        for (uint32_t part = 0; part * 4 < bytes; part++) {
            memcpy(place.bytes + offset + part * sizeof part, &sass_row(data, step, part)[lane],
                   bytes < 4 ? bytes : 4);
            if (!place.doubt)
                continue;
            const uint32_t doubt = may_doubt ? sass_doubt(step.warp, data->row + part, lane) : 0;
            memcpy(place.doubt + offset + part * sizeof part, &doubt, bytes < 4 ? bytes : 4);
        }
    }
}

/* Each size gets a loop of its own. */
#define WITH_SIZE(access)                                                                                    \
    (HAS(SASS_8)     ? access(op, step, 1)                                                                   \
     : HAS(SASS_16)  ? access(op, step, 2)                                                                   \
     : HAS(SASS_64)  ? access(op, step, 8)                                                                   \
     : HAS(SASS_128) ? access(op, step, 16)                                                                  \
                     : access(op, step, 4))

static void load(const sass_instruction *restrict op, sass_step step) {
    find_addresses(op, step, 1);
    WITH_SIZE(load_sized);
}

static void store(const sass_instruction *restrict op, sass_step step) {
    find_addresses(op, step, 0);
    WITH_SIZE(store_sized);
}

/* It can't fault, but the counts want its addresses. */
static void prefetch(const sass_instruction *restrict op, sass_step step) {
    find_addresses(op, step, 0);
}

/* ---- Atomics ---- */

uint64_t sass_combine(const sass_instruction *op, uint64_t old, uint64_t value) {
    const uint64_t bias = !HAS(SASS_SIGNED) ? 0 : UINT64_C(1) << (HAS(SASS_64) ? 63 : 31);
    if (HAS(SASS_MIN | SASS_MAX))
        return ((old ^ bias) < (value ^ bias)) == HAS(SASS_MIN) ? old : value;
    if (HAS(SASS_COUNT))
        return old + 1;
    if (HAS(SASS_INCREMENT))
        return old >= value ? 0 : old + 1;
    return HAS(SASS_ADD)   ? old + value
           : HAS(SASS_OR)  ? old | value
           : HAS(SASS_XOR) ? old ^ value
                           : old & value;
}

typedef enum update { COMBINE, EXCHANGE, SWAP, TRY_SWAP } update;

/* The operands are a predicate and a register, if it returns anything, then the address and the inputs. */
static void update_lane(const sass_instruction *op, sass_step step, unsigned lane, update how,
                        region *place) {
    const uint32_t bytes = sass_access_bytes(op);
    const size_t offset = locate(op, step, lane, bytes, place);
    const unsigned last = op->operand_count - 1U;
    const uint64_t value = bytes == 8 ? IN64(last) : IN(last);
    if (place->doubt && memcmp(place->doubt + offset, &(uint64_t){0}, bytes) != 0)
        sass_fault(op, step, lane, "it updates unwritten shared memory");
    uint64_t old = 0;
    memcpy(&old, place->bytes + offset, bytes);
    const bool succeeds = how < SWAP || old == (bytes == 8 ? IN64(last - 1) : IN(last - 1));
    const uint64_t updated = how == COMBINE ? sass_combine(op, old, value) : succeeds ? value : old;
    memcpy(place->bytes + offset, &updated, bytes);
    for (const sass_operand *output = op->operands; output->is_output; output++) {
        const uint64_t result = sass_is_predicate(output) || how == TRY_SWAP ? succeeds : old;
        for (unsigned part = 0; part < output->width; part++)
            sass_row(output, step, part)[lane] = (uint32_t)(result >> 32 * part);
    }
}

static void update_lanes(const sass_instruction *op, sass_step step, update how) {
    unsigned address = 0;
    while (op->operands[address].is_output)
        address++;
    find_addresses(op, step, address);
    region place = {0};
    FOR_LANES(step.mask) {
        update_lane(op, step, lane, how, &place);
    }
}

static void combine(const sass_instruction *restrict op, sass_step step) {
    update_lanes(op, step, COMBINE);
}

static void exchange(const sass_instruction *restrict op, sass_step step) {
    update_lanes(op, step, EXCHANGE);
}

static void swap(const sass_instruction *restrict op, sass_step step) {
    update_lanes(op, step, SWAP);
}

/* It returns whether it succeeded. */
static void try_swap(const sass_instruction *restrict op, sass_step step) {
    update_lanes(op, step, TRY_SWAP);
}

#define SIZES "U8 S8 U16 S16 64 128 "
#define POLICIES "E STRONG CTA SM GPU SYS CONSTANT EF EL LU NA LTC64B LTC128B LTC256B "
#define UPDATES "ADD MIN MAX INC AND OR XOR S32 S64 64 "

const sass_opcode sass_memory_opcodes[] = {{"LD", SIZES POLICIES, "vm", load, SASS_LOAD},
                                           {"LDG", SIZES POLICIES, "vm", load, SASS_LOAD},
                                           {"LDS", SIZES "U", "vm", load, SASS_LOAD},
                                           {"LDL", SIZES "LU", "vm", load, SASS_LOAD},
                                           {"LDC", SIZES, "vm", load, SASS_LOAD},
                                           {"LDCU", SIZES, "vm", load, SASS_LOAD},
                                           {"ST", SIZES POLICIES, "ms", store, SASS_STORE},
                                           {"STG", SIZES POLICIES, "ms", store, SASS_STORE},
                                           {"STS", SIZES, "ms", store, SASS_STORE},
                                           {"STL", SIZES, "ms", store, SASS_STORE},
                                           {"CCTL.E", "PF1 PF2", "m", prefetch, SASS_PREFETCH},
                                           {"ATOM", UPDATES POLICIES, "_vms", combine, SASS_ATOMIC},
                                           {"ATOMG", UPDATES POLICIES, "_vms", combine, SASS_ATOMIC},
                                           {"ATOMS", UPDATES, "vms", combine, SASS_ATOMIC},
                                           {"ATOMS.POPC.INC.32", "", "vm", combine, SASS_ATOMIC},
                                           {"RED", UPDATES POLICIES, "ms", combine, SASS_ATOMIC},
                                           {"REDG", UPDATES POLICIES, "ms", combine, SASS_ATOMIC},
                                           {"ATOMG.EXCH", "64 " POLICIES, "_vms", exchange, SASS_ATOMIC},
                                           {"ATOMS.EXCH", "64", "vms", exchange, SASS_ATOMIC},
                                           {"ATOMG.CAS", "64 " POLICIES, "_vmss", swap, SASS_ATOMIC},
                                           {"ATOMS.CAS", "64", "vmss", swap, SASS_ATOMIC},
                                           {"ATOMS.CAST.SPIN", "64", "vmss", try_swap, SASS_ATOMIC},
                                           {"ATOMS.CAST.SPIN", "64", "qmss", try_swap, SASS_ATOMIC},
                                           {0}};
