/* Brzozowski derivatives: the derivative by a symbol is what may follow that symbol at the start. A rule's
 * derivative is a new rule, so recursion keeps its form. */
#include "base/utf8.h"
#include "ir/ir.h"

typedef GM_VECTOR(bool) rule_facts;

typedef struct deriver {
    gm_ir *ir;
    gm_expression_kind alphabet; /* GM_IR_CLASS for a character, or GM_IR_TOKENS */
    uint32_t symbol;
    rule_facts may_be_empty;
    gm_interner derived; /* by this symbol; entry i is the source of rule first_derived + i */
    uint32_t first_derived;
} deriver;

/* Whether the expression has the empty text, or with `any` some text, given which rules do. */
static bool has_text(gm_context *context, const gm_expression *expression, const bool *rules, bool any) {
    gm_spend(context, 1);
    uint32_t count = 0;
    for (uint32_t i = 0; i < expression->part_count; i++)
        count += has_text(context, expression->parts[i], rules, any);
    switch (expression->kind) {
    case GM_IR_LITERAL:
        return any || expression->literal.length == 0;
    case GM_IR_CLASS:
    case GM_IR_TOKENS:
        return any && expression->class.count > 0;
    case GM_IR_SEQUENCE:
        return count == expression->part_count;
    case GM_IR_CHOICE:
        return count > 0;
    case GM_IR_REPEAT:
        return count > 0 || expression->min == 0;
    case GM_IR_RULE:
        return rules[expression->rule];
    default:
        gm_fail(context, GM_ERROR_UNSUPPORTED, NULL,
                "only a grammar of literals, classes and tokens can be lazy");
    }
}

/* Extends the facts to the rules that are new. */
static void learn(const gm_ir *ir, rule_facts *facts, bool any) {
    const uint32_t known = facts->count;
    GM_RESERVE(ir->context, *facts, (size_t)ir->rules.count + 1);
    while (facts->count < ir->rules.count)
        GM_PUSH(ir->context, *facts, false);
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t rule = ir->rules.count; rule-- > known;)
            if (!facts->items[rule] && has_text(ir->context, ir->rules.items[rule].body, facts->items, any))
                changed = facts->items[rule] = true;
    }
}

static bool holds(gm_charset set, uint32_t symbol) {
    for (uint32_t i = 0; i < set.count; i++)
        if (gm_range_low(set.items[i]) <= symbol && symbol <= gm_range_high(set.items[i]))
            return true;
    return false;
}

static const gm_expression *derive_literal(const deriver *d, gm_text text) {
    uint32_t first = 0;
    const size_t width = gm_utf8_decode(text.bytes, text.length, &first);
    if (d->alphabet != GM_IR_CLASS || width == 0 || first != d->symbol)
        return NULL;
    return gm_ir_literal(d->ir, (gm_text){text.bytes + width, text.length - width});
}

static const gm_expression *derive_rule(deriver *d, uint32_t rule) {
    const gm_named_rule source = d->ir->rules.items[rule];
    if (source.body->kind == GM_IR_CHOICE && source.body->part_count == 0)
        return NULL;
    bool added = false;
    const uint32_t number = gm_intern(d->ir->context, &d->derived, &rule, sizeof rule, &added);
    if (added)
        gm_ir_add_rule(d->ir, source.name, source.place);
    return gm_ir_rule(d->ir, d->first_derived + number);
}

/* NULL where nothing starts with the symbol. */
static const gm_expression *derive(deriver *d, const gm_expression *expression);

static const gm_expression *derive_parts(deriver *d, const gm_expression *whole) {
    gm_ir *ir = d->ir;
    gm_expressions ways = {0};
    for (uint32_t i = 0; i < whole->part_count; i++) {
        const gm_expression *way = derive(d, whole->parts[i]);
        if (way && whole->kind == GM_IR_SEQUENCE && i + 1 < whole->part_count)
            way = GM_SEQUENCE(ir, way, gm_ir_sequence(ir, whole->parts + i + 1, whole->part_count - i - 1));
        if (way)
            GM_PUSH(ir->context, ways, way);
        if (whole->kind == GM_IR_SEQUENCE &&
            !has_text(ir->context, whole->parts[i], d->may_be_empty.items, false))
            break;
    }
    return ways.count ? gm_ir_choice(ir, ways.items, ways.count) : NULL;
}

static const gm_expression *derive_repeat(deriver *d, const gm_expression *repeat) {
    const gm_expression *first = repeat->max ? derive(d, repeat->parts[0]) : NULL;
    if (!first || repeat->max == 1)
        return first;
    return GM_SEQUENCE(d->ir, first,
                       gm_ir_repeat(d->ir, repeat->parts[0], repeat->min - (repeat->min > 0),
                                    repeat->max - (repeat->max != GM_UNBOUNDED)));
}

static const gm_expression *derive(deriver *d, const gm_expression *expression) {
    gm_spend(d->ir->context, 4);
    switch (expression->kind) {
    case GM_IR_LITERAL:
        return derive_literal(d, expression->literal);
    case GM_IR_SEQUENCE:
    case GM_IR_CHOICE:
        return derive_parts(d, expression);
    case GM_IR_REPEAT:
        return derive_repeat(d, expression);
    case GM_IR_RULE:
        return derive_rule(d, expression->rule);
    default:
        return expression->kind == d->alphabet && holds(expression->class, d->symbol)
                   ? gm_ir_sequence(d->ir, NULL, 0)
                   : NULL;
    }
}

static const gm_expression *or_nothing(gm_ir *ir, const gm_expression *expression) {
    return expression ? expression : gm_ir_choice(ir, NULL, 0);
}

static const gm_expression *step(deriver *d, const gm_expression *whole, gm_expression_kind alphabet,
                                 uint32_t symbol) {
    gm_ir *ir = d->ir;
    learn(ir, &d->may_be_empty, false);
    *d = (deriver){ir, alphabet, symbol, d->may_be_empty, .first_derived = ir->rules.count};
    const gm_expression *rest = derive(d, whole);
    for (uint32_t i = 0; i < d->derived.entries.count; i++) {
        const uint32_t source = *(const uint32_t *)d->derived.entries.items[i].key;
        const gm_expression *body = or_nothing(ir, derive(d, ir->rules.items[source].body));
        ir->rules.items[d->first_derived + i].body = body;
    }
    return or_nothing(ir, rest);
}

const gm_expression *gm_ir_after(gm_ir *ir, uint32_t rule, gm_text prefix, int32_t token) {
    deriver d = {.ir = ir};
    const gm_expression *whole = gm_ir_rule(ir, rule), *rest = whole;
    for (size_t used = 0; used < prefix.length;) {
        uint32_t code = 0;
        used += gm_utf8_decode(prefix.bytes + used, prefix.length - used, &code);
        rest = step(&d, rest, GM_IR_CLASS, code);
    }
    if (token >= 0)
        rest = GM_CHOICE(ir, rest, step(&d, whole, GM_IR_TOKENS, (uint32_t)token));
    rule_facts has_any = {0};
    learn(ir, &has_any, true);
    return has_text(ir->context, rest, has_any.items, true) ? rest : NULL;
}
