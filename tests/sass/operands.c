/* Operands, from text to rows. */
#include "operands.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SIGN 0x80000000U
enum { LITERAL_PLACES = 1 << 14 };

uint32_t sass_rows[SASS_ROWS][SASS_LANES] __attribute__((aligned(64)));

static uint32_t take_rows(unsigned count) {
    static uint32_t used = SASS_LITERALS;
    if (used + count > SASS_ROWS)
        sass_fail("the listings have too many literals");
    return (used += count) - count;
}

/* A value's two halves. Zero is as wide as any operand. */
static uint32_t literal_row(uint64_t value) {
    static struct {
        uint64_t value;
        uint32_t row;
    } known[LITERAL_PLACES];
    size_t place = (value * UINT64_C(0x9E3779B97F4A7C15) >> 32) % LITERAL_PLACES;
    while (known[place].row && known[place].value != value)
        place = (place + 1) % LITERAL_PLACES;
    if (known[place].row)
        return known[place].row;
    const uint32_t row = take_rows(value ? 2 : 4);
    for (unsigned lane = 0; lane < SASS_LANES; lane++) {
        sass_rows[row][lane] = (uint32_t)value;
        sass_rows[row + 1][lane] = (uint32_t)(value >> 32);
    }
    known[place].value = value;
    return known[place].row = row;
}

static uint32_t constant_row(sass_kernel *kernel, struct sass_constant wanted) {
    for (uint32_t i = 0; i < kernel->constant_count; i++) {
        const struct sass_constant *each = &kernel->constants[i];
        if (each->bank == wanted.bank && each->offset == wanted.offset && each->width >= wanted.width)
            return each->row;
    }
    wanted.row = take_rows(wanted.width);
    kernel->constants = sass_resize(kernel->constants, kernel->constant_count + 1, sizeof wanted);
    kernel->constants[kernel->constant_count++] = wanted;
    return wanted.row;
}

static sass_operand literal(uint64_t value, unsigned width) {
    return (sass_operand){.row = literal_row(value), .keep = UINT32_MAX, .width = (uint8_t)width};
}

static sass_operand own(uint32_t row, unsigned width) {
    return (sass_operand){.row = row, .own = UINT32_MAX, .keep = UINT32_MAX, .width = (uint8_t)width};
}

static bool skip(const char **text, const char *prefix) {
    const bool found = **text == *prefix && strncmp(*text, prefix, strlen(prefix)) == 0;
    *text += found ? strlen(prefix) : 0;
    return found;
}

static uint64_t take_number(const char **text) {
    char *end = NULL;
    const uint64_t number = strtoull(*text, &end, 0);
    *text = end;
    return number;
}

/* Reads a name such as R12, whose rows must lie in [first, end). */
static bool take_numbered(const char **text, const char *prefix, uint32_t first, uint32_t end,
                          sass_operand *out) {
    const char *rest = *text;
    if (!skip(&rest, prefix) || !isdigit((unsigned char)*rest))
        return false;
    *out = own(first + (uint32_t)take_number(&rest), out->width);
    *text = rest;
    return out->row + out->width <= end;
}

static bool take_register(const char **text, unsigned width, sass_operand *out) {
    static const struct {
        const char *name;
        uint32_t row;
    } specials[] = {
        {"SR_TID.X", SASS_THREAD},  {"SR_LANEID", SASS_LANE},       {"SR_LTMASK", SASS_LOWER_LANES},
        {"SR_CTAID.X", SASS_BLOCK}, {"SR_CTAID.Y", SASS_BLOCK + 1}, {"SR_CTAID.Z", SASS_BLOCK + 2},
        {"VOTES", SASS_VOTES}};
    *out = literal(0, width);
    if (take_numbered(text, "R", 0, SASS_UR, out) || take_numbered(text, "UR", SASS_UR, SASS_P, out) ||
        take_numbered(text, "B", SASS_B, SASS_THREAD, out))
        return true;
    if (out->own)
        return false;
    for (size_t i = 0; i < sizeof specials / sizeof *specials; i++)
        if (skip(text, specials[i].name))
            *out = own(specials[i].row, 1);
    if (skip(text, "PR"))
        *out = own(SASS_P, SASS_UP - SASS_P);
    if (!skip(text, "SR_SWINHI"))
        return out->own || skip(text, "RZ") || skip(text, "URZ") || skip(text, "SRZ") ||
               skip(text, "SR_CgaCtaId");
    *out = literal(SASS_SHARED_WINDOW >> 32, 1);
    return true;
}

static void make_output(sass_operand *operand) {
    if (!operand->own)
        *operand = own(SASS_SINK, operand->width);
    operand->is_output = true;
}

bool sass_parse_output(const char *text, unsigned width, sass_operand *out) {
    if (!take_register(&text, width, out))
        return false;
    make_output(out);
    return *text == 0;
}

bool sass_parse_predicate(const char *text, bool is_output, sass_operand *out) {
    const bool is_negated = skip(&text, "!");
    *out = literal(1, 1);
    if (!skip(&text, "PT") && !skip(&text, "UPT") && !take_numbered(&text, "P", SASS_P, SASS_UP, out) &&
        !take_numbered(&text, "UP", SASS_UP, SASS_B, out))
        return false;
    out->flip = is_negated;
    if (is_output)
        make_output(out);
    return *text == 0 && !(is_output && is_negated);
}

/* The listing prints halves exactly, so nothing is rounded. */
static uint32_t half_bits(float value) {
    const float scaled = fabsf(value) * 0x1p-112F;
    uint32_t bits = 0;
    memcpy(&bits, &scaled, sizeof bits);
    return (signbit(value) ? 0x8000U : 0) | (isinf(value) ? 0x7C00U : bits >> 13);
}

static bool parse_number(const char *text, sass_type type, unsigned width, sass_operand *out) {
    char *end = NULL;
    uint64_t bits = 0;
    if (type == SASS_INTEGER) {
        bits = strtoull(text, &end, 16);
    } else {
        /* The listing doesn't give a NaN's payload. */
        const float value =
            strtof(*text && strcmp(text + 1, "QNAN") == 0 ? (*text == '-' ? "-NAN" : "NAN") : text, &end);
        memcpy(&bits, &value, sizeof value);
        bits = type == SASS_HALF ? half_bits(value) : bits;
    }
    if (end == text || *end != 0 || (strstr(text, "0x") != NULL) != (type == SASS_INTEGER))
        return false;
    *out = literal(bits, width);
    return width <= 2;
}

/* Of bank 0, only the words that run.c fills. */
static bool is_filled(const sass_kernel *kernel, uint32_t bank, uint32_t offset) {
    const sass_abi abi = sass_abi_of(kernel);
    return bank < SASS_BANKS && offset < kernel->banks[bank].size &&
           (bank > 0 || offset >= kernel->first_parameter || offset - abi.block_size < 12 ||
            offset - abi.grid_size < 12 || offset - abi.shared_window < 8 || offset - abi.local_window < 8 ||
            offset == abi.stack_top || offset - abi.descriptor < 8 || offset - abi.own_address < 8);
}

static bool take_constant(sass_kernel *kernel, const char **text, unsigned width, sass_operand *out) {
    struct sass_constant constant = {.width = width, .bank = (uint32_t)take_number(text)};
    if (!skip(text, "]["))
        return false;
    constant.offset = skip(text, "RZ") || skip(text, "URZ") ? 0 : (uint32_t)take_number(text);
    if (!skip(text, "]") || constant.offset % 4 != 0 || !is_filled(kernel, constant.bank, constant.offset))
        return false;
    *out = (sass_operand){.row = constant_row(kernel, constant), .keep = UINT32_MAX, .width = (uint8_t)width};
    return true;
}

bool sass_parse_input(sass_kernel *kernel, const char *text, sass_type type, unsigned width,
                      sass_operand *out) {
    if (parse_number(text, type, width, out))
        return true;
    const bool is_negated = skip(&text, "-");
    const bool is_inverted = skip(&text, "~");
    const bool is_absolute = type == SASS_FLOAT && skip(&text, "|");
    if (skip(&text, "c[") ? !take_constant(kernel, &text, width, out) : !take_register(&text, width, out))
        return false;
    if (is_absolute && skip(&text, "|"))
        out->keep = ~SIGN;
    if (is_negated || is_inverted)
        out->flip = type == SASS_INTEGER ? UINT32_MAX : type == SASS_FLOAT ? SIGN : SIGN | SIGN >> 16;
    out->increment = is_negated && type == SASS_INTEGER;
    skip(&text, ".reuse");
    if (type == SASS_HALF && !skip(&text, ".H0_H0") && skip(&text, ".H1_H1"))
        out->shift = 16;
    if (type == SASS_BYTE && skip(&text, ".B"))
        out->shift = (uint8_t)(8 * take_number(&text));
    if (type == SASS_BYTE && skip(&text, ".H1"))
        out->shift = 16;
    return *text == 0;
}

static bool take_address_term(const char **text, bool is_wide, sass_operand out[2], uint64_t *offset) {
    sass_operand *term = &out[**text == 'U'];
    if (**text != 'U' && **text != 'R') {
        *offset += take_number(text);
        return true;
    }
    if (!take_register(text, is_wide ? 2 : 1, term))
        return false;
    skip(text, ".reuse");
    term->width = skip(text, ".U32") ? 1 : term->width;
    term->shift = skip(text, ".X4") ? 2 : skip(text, ".X8") ? 3 : skip(text, ".X16") ? 4 : 0;
    return !skip(text, ".64") || is_wide;
}

bool sass_parse_address(const char *text, bool is_wide, sass_operand out[2], uint64_t *offset) {
    out[0] = out[1] = literal(0, 1);
    if (skip(&text, "c[")) {
        *offset += take_number(&text) * SASS_BANK_BYTES;
        skip(&text, "]");
    } else if (skip(&text, "desc[") && strchr(text, ']')) {
        text = strchr(text, ']') + 1; /* it holds only a cache policy */
    }
    bool is_known = skip(&text, "[");
    do
        is_known = is_known && take_address_term(&text, is_wide, out, offset);
    while (is_known && skip(&text, "+"));
    return is_known && strcmp(text, "]") == 0;
}
