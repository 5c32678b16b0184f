/* llguidance's parametric rules: the values that follow :: and the conditions that follow %if. Both are
 * functions of the rule's own 64-bit parameter. */
#include "front/lark/lark.h"
#include "json/json.h"

typedef enum operation {
    CONSTANT,
    SET_BITS,
    CLEAR_BITS,
    KEEP_BITS,
    INCREMENT,
    DECREMENT,
    ALL_SET, /* the first of the conditions */
    COMPARE,
    COMPARE_COUNT,
    BOTH,
    EITHER,
    NEGATE
} operation;

enum { LESS = 1, EQUAL = 2, GREATER = 4 };

/* Each argument is b for a bit's index, r for a range of bits, m for a mask, v for a value or c for a
 * condition. */
typedef struct function {
    const char *name, *arguments;
    operation operation;
    unsigned outcomes; /* of a comparison, those that make it true */
} function;

static const function FUNCTIONS[] = {
    {"set_bit", "b", SET_BITS, 0},
    {"bit_or", "m", SET_BITS, 0},
    {"clear_bit", "b", CLEAR_BITS, 0},
    {"bit_and", "m", KEEP_BITS, 0},
    {"incr", "r", INCREMENT, 0},
    {"decr", "r", DECREMENT, 0},
    {"true", "", ALL_SET, 0},
    {"bit_set", "b", ALL_SET, 0},
    {"is_ones", "r", ALL_SET, 0},
    {"bit_clear", "b", COMPARE, EQUAL},
    {"is_zeros", "r", COMPARE, EQUAL},
    {"eq", "rv", COMPARE, EQUAL},
    {"ne", "rv", COMPARE, LESS | GREATER},
    {"lt", "rv", COMPARE, LESS},
    {"le", "rv", COMPARE, LESS | EQUAL},
    {"gt", "rv", COMPARE, GREATER},
    {"ge", "rv", COMPARE, GREATER | EQUAL},
    {"bit_count_eq", "rv", COMPARE_COUNT, EQUAL},
    {"bit_count_ne", "rv", COMPARE_COUNT, LESS | GREATER},
    {"bit_count_lt", "rv", COMPARE_COUNT, LESS},
    {"bit_count_le", "rv", COMPARE_COUNT, LESS | EQUAL},
    {"bit_count_gt", "rv", COMPARE_COUNT, GREATER},
    {"bit_count_ge", "rv", COMPARE_COUNT, GREATER | EQUAL},
    {"and", "cc", BOTH, 0},
    {"or", "cc", EITHER, 0},
    {"not", "c", NEGATE, 0},
};

struct gm_lark_formula {
    operation operation;
    unsigned outcomes;
    uint64_t mask, value;
    const gm_lark_formula *operands[2];
};

static void expect(gm_scanner *in, const char *literal) {
    gm_skip_blanks(in);
    if (!gm_skip(in, literal))
        gm_fail_expecting(in, gm_format(in->context, "'%s'", literal));
}

static uint64_t read_number(gm_scanner *in, uint64_t most) {
    gm_skip_blanks(in);
    const size_t start = in->at;
    const unsigned base = gm_skip(in, "0x") ? 16 : 10;
    if (gm_hex_digit(gm_peek(in, 0)) >= base)
        gm_fail_expecting(in, "a number");
    uint64_t number = 0;
    for (unsigned digit = 0; (digit = gm_hex_digit(gm_peek(in, 0))) < base; in->at++) {
        if (number > (most - digit) / base)
            GM_FAIL_AT(in, start, "this is too large for a parameter of 64 bits");
        number = number * base + digit;
    }
    return number;
}

static uint64_t read_range(gm_scanner *in) {
    gm_skip_blanks(in);
    const size_t start = in->at;
    if (gm_skip(in, "_"))
        return UINT64_MAX;
    expect(in, "[");
    const uint64_t low = read_number(in, 63);
    expect(in, ":");
    const uint64_t end = read_number(in, 64);
    expect(in, "]");
    if (low >= end)
        GM_FAIL_AT(in, start, "the range holds no bit");
    return UINT64_MAX >> (64 - (end - low)) << low;
}

static const function *read_function(gm_scanner *in, bool is_condition) {
    gm_text name = {in->text.bytes + in->at, 0};
    while (gm_is_in_name(gm_peek(in, name.length)))
        name.length++;
    for (const function *each = FUNCTIONS; each < FUNCTIONS + sizeof FUNCTIONS / sizeof *FUNCTIONS; each++) {
        if (gm_text_is(name, each->name) && (each->operation >= ALL_SET) == is_condition) {
            in->at += name.length;
            return each;
        }
    }
    gm_fail_expecting(in, is_condition ? "a condition such as bit_set(0)"
                                       : "a number, _ or a function such as set_bit(0)");
}

static const gm_lark_formula *read_call(gm_scanner *in, const gm_named_rule *rule, bool is_condition,
                                        size_t nesting) {
    gm_check_nesting(in, rule, nesting);
    gm_spend(in->context, 40);
    gm_skip_blanks(in);
    const function *called = read_function(in, is_condition);
    gm_lark_formula *formula = GM_NEW(in->context, gm_lark_formula, 1);
    *formula = (gm_lark_formula){.operation = called->operation, .outcomes = called->outcomes};
    if (!called->arguments[0] && gm_peek(in, 0) != '(')
        return formula;
    expect(in, "(");
    for (uint32_t i = 0; called->arguments[i]; i++) {
        const char kind = called->arguments[i];
        expect(in, i ? "," : "");
        if (kind == 'c')
            formula->operands[i] = read_call(in, rule, true, nesting + 1);
        else if (kind == 'v')
            formula->value = read_number(in, UINT64_MAX);
        else if (kind == 'b')
            formula->mask = (uint64_t)1 << (read_number(in, 63) & 63);
        else
            formula->mask = kind == 'r' ? read_range(in) : read_number(in, UINT64_MAX);
    }
    expect(in, ")");
    return formula;
}

const gm_lark_formula *gm_lark_read_condition(gm_scanner *in, const gm_named_rule *rule) {
    return read_call(in, rule, true, 0);
}

const gm_lark_formula *gm_lark_read_value(gm_scanner *in, const gm_named_rule *rule) {
    static const gm_lark_formula SAME = {.operation = SET_BITS};
    if (gm_skip(in, "_"))
        return &SAME;
    if (!gm_is_decimal(gm_peek(in, 0)))
        return read_call(in, rule, false, 0);
    const gm_lark_formula constant = {.operation = CONSTANT, .value = read_number(in, UINT64_MAX)};
    return gm_duplicate(in->context, &constant, 1, sizeof constant);
}

static bool compares(const gm_lark_formula *formula, uint64_t number) {
    return formula->outcomes & (number < formula->value ? LESS : number > formula->value ? GREATER : EQUAL);
}

uint64_t gm_lark_evaluate(gm_context *context, const gm_lark_formula *formula, uint64_t parameter) {
    const uint64_t mask = formula->mask, bits = parameter & mask, unit = mask & (~mask + 1);
    gm_spend(context, 2);
    switch (formula->operation) {
    case CONSTANT:
        return formula->value;
    case SET_BITS:
        return parameter | mask;
    case CLEAR_BITS:
        return parameter & ~mask;
    case KEEP_BITS:
        return bits;
    case INCREMENT:
        return bits == mask ? parameter : parameter + unit;
    case DECREMENT:
        return bits == 0 ? parameter : parameter - unit;
    case ALL_SET:
        return bits == mask;
    case COMPARE:
        return compares(formula, bits ? bits / unit : 0);
    case COMPARE_COUNT:
        return compares(formula, (uint64_t)__builtin_popcountll(bits));
    default:
        break;
    }
    const bool first = gm_lark_evaluate(context, formula->operands[0], parameter);
    if (formula->operation == NEGATE)
        return !first;
    return first == (formula->operation == EITHER)
               ? first
               : gm_lark_evaluate(context, formula->operands[1], parameter);
}
