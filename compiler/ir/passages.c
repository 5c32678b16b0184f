/* A passage becomes a call of a rule with a max_length. Its text must not hold its closer, so where the class
 * could spell that, it is narrowed to end at the first. Unrolled, it would take a state for each count and
 * each part of the closer. */
#include "ir/passages.h"

#include "automata/nfa.h"
#include "ir/regular.h"

enum { LONGEST_CLOSER = 64, MOST_UNROLLED = 10000, SHORTEST_PASSAGE = 200 };

/* A first pass only counts what the passages would take. Where that is too much, the second calls them all.
 */
typedef struct rewriter {
    gm_ir *ir;
    gm_named_rule home;
    bool counting;
    uint64_t states;
} rewriter;

const gm_expression *gm_ir_resolved(const gm_ir *ir, const gm_expression *expression) {
    enum { MOST_STEPS = 8 };
    for (uint32_t step = 0; step < MOST_STEPS; step++) {
        const bool lists = expression->kind == GM_IR_SEQUENCE || expression->kind == GM_IR_CHOICE;
        if (expression->kind == GM_IR_RULE && ir->rules.items[expression->rule].body)
            expression = ir->rules.items[expression->rule].body;
        else if (lists && expression->part_count == 1)
            expression = expression->parts[0];
        else
            break;
    }
    return expression;
}

static bool is_one_ascii_character(const gm_expression *part) {
    return part->kind == GM_IR_CLASS && part->class.count == 1 &&
           gm_range_high(part->class.items[0]) < 0x80 &&
           gm_range_low(part->class.items[0]) == gm_range_high(part->class.items[0]);
}

typedef struct closer {
    char text[LONGEST_CLOSER];
    uint32_t length, part_count;
    bool is_literal; /* and so may be a special token's name */
} closer;

/* One ASCII literal, or a run of classes of one such character. */
static closer read_closer(const gm_ir *ir, const gm_expression *const *parts, uint32_t count) {
    closer found = {0};
    const gm_expression *first = gm_ir_resolved(ir, parts[0]);
    if (first->kind == GM_IR_LITERAL && first->literal.length <= LONGEST_CLOSER) {
        found = (closer){.length = (uint32_t)first->literal.length, .part_count = 1, .is_literal = true};
        for (uint32_t i = 0; i < found.length; i++) {
            found.text[i] = first->literal.bytes[i];
            if (found.text[i] & 0x80)
                return (closer){0};
        }
        return found;
    }
    while (found.part_count < count && found.length < LONGEST_CLOSER &&
           is_one_ascii_character(parts[found.part_count]))
        found.text[found.length++] = (char)gm_range_low(parts[found.part_count++]->class.items[0]);
    return found;
}

/* At least `min` characters of the class, and then `end`. */
static const gm_dfa *texts_and(gm_context *context, gm_charset class, uint32_t min, gm_text end) {
    gm_nfa nfa = {.context = context, .state_count = min + 2};
    for (uint32_t state = 0; state <= min; state++)
        for (uint32_t i = 0; i < class.count; i++)
            gm_nfa_add_edge(&nfa, state, gm_range_low(class.items[i]), gm_range_high(class.items[i]),
                            gm_least(state + 1, min));
    gm_nfa_add_dfa(&nfa, min, gm_dfa_texts(context, &end, 1), min + 1);
    return gm_nfa_determinize(&nfa, 0, min + 1);
}

/* The texts after which `end` completes a match, and is the first to. */
static const gm_dfa *before_first_match(gm_context *context, const gm_dfa *dfa, gm_text end, bool *narrowed) {
    gm_dfa_builder builder = {.context = context};
    gm_spend(context, (uint64_t)dfa->state_count * end.length);
    for (uint32_t state = 0; state < dfa->state_count; state++) {
        uint32_t at = state;
        size_t read = 0;
        for (; read < end.length && at != GM_NO_STATE && !dfa->labels[at]; read++)
            at = gm_dfa_next(dfa, at, (uint8_t)end.bytes[read]);
        gm_dfa_add_state(&builder, read == end.length && at != GM_NO_STATE && dfa->labels[at]);
        *narrowed |= dfa->labels[state] && dfa->first_edge[state] < dfa->first_edge[state + 1];
        for (uint32_t i = dfa->first_edge[state]; !dfa->labels[state] && i < dfa->first_edge[state + 1]; i++)
            gm_dfa_add_edge(&builder, state, dfa->edges[i].low, dfa->edges[i].high, dfa->edges[i].target);
    }
    return gm_dfa_finish(&builder);
}

/* The rule for a repeat and its closer, or GM_ABSENT. */
static uint32_t add_passage(rewriter *self, const gm_expression *repeat, const closer *end) {
    gm_ir *ir = self->ir;
    const gm_named_rule home = self->home;
    gm_context *context = ir->context;
    const gm_charset class = gm_ir_resolved(ir, repeat->parts[0])->class;
    const gm_text text = {gm_duplicate(context, end->text, end->length, 1), end->length};
    bool narrowed = false;
    const gm_dfa *dfa =
        before_first_match(context, texts_and(context, class, repeat->min, text), text, &narrowed);
    dfa = gm_dfa_intersect(context, dfa, texts_and(context, class, repeat->min, (gm_text){"", 0}));
    if (self->counting && (narrowed || repeat->max > GM_LONG_COUNT))
        self->states += narrowed ? (uint64_t)repeat->max * (end->length + 1) : MOST_UNROLLED + 1;
    if (self->counting || dfa->state_count == 0)
        return GM_ABSENT;
    if (narrowed)
        gm_warn(context, GM_WARNING_NARROWED, home.place.field,
                "a passage of up to %u characters ends where the text that follows it first comes",
                repeat->max);
    const uint32_t rule = gm_ir_add_rule(ir, home.name, home.place);
    const gm_expression *body = GM_SEQUENCE(
        ir, gm_ir_dfa(ir, dfa, false),
        end->is_literal ? gm_ir_literal(ir, text) : gm_ir_dfa(ir, gm_dfa_texts(context, &text, 1), false));
    ir->rules.items[rule].body = body;
    ir->rules.items[rule].max_length = repeat->max;
    return rule;
}

static bool is_long_repeat(const gm_ir *ir, const gm_expression *part) {
    part = gm_ir_resolved(ir, part);
    return part->kind == GM_IR_REPEAT && part->max >= SHORTEST_PASSAGE && part->max <= INT32_MAX &&
           part->min <= part->max / 2 && gm_ir_resolved(ir, part->parts[0])->kind == GM_IR_CLASS;
}

/* The call that stands for the opener, which is in the first part's place, and `used` more, or NULL. A closer
   leaves its last character to open a passage that follows, and if it is a literal, `rest` is that. Inlined,
   it would swell each frame of a deep recursion. */
__attribute__((noinline)) static const gm_expression *
call_passage(rewriter *self, const gm_expression *opener, const gm_expression *const *parts, uint32_t count,
             uint32_t *used, const gm_expression **rest) {
    gm_ir *ir = self->ir;
    const gm_expression *repeat = gm_ir_resolved(ir, parts[1]);
    opener = gm_ir_resolved(ir, opener);
    if (!is_long_repeat(ir, repeat) ||
        !(opener->kind == GM_IR_CLASS || (opener->kind == GM_IR_LITERAL && opener->literal.length > 0)))
        return NULL;
    closer end = read_closer(ir, parts + 2, count - 2);
    const uint32_t next = 2 + end.part_count;
    const bool lends = end.length > 1 && next < count && is_long_repeat(ir, parts[next]) &&
                       !(end.is_literal && gm_may_hold_a_name(ir, (gm_text){end.text, end.length}));
    end.length -= lends;
    const uint32_t rule = end.length ? add_passage(self, repeat, &end) : GM_ABSENT;
    if (rule == GM_ABSENT)
        return NULL;
    *used = 1 + end.part_count - lends;
    if (lends && end.is_literal)
        *rest = gm_ir_literal(ir, (gm_text){gm_duplicate(ir->context, end.text + end.length, 1, 1), 1});
    return gm_ir_call_after(ir, opener, rule);
}

static const gm_expression *rewrite(rewriter *self, const gm_expression *expression) {
    gm_ir *ir = self->ir;
    if (expression->kind != GM_IR_SEQUENCE && expression->kind != GM_IR_CHOICE &&
        expression->kind != GM_IR_REPEAT)
        return expression;
    gm_expressions parts = {0};
    gm_spend(ir->context, expression->part_count);
    const gm_expression *rest = NULL;
    for (uint32_t i = 0, used = 0; i < expression->part_count; i += 1 + used) {
        const uint32_t left = expression->part_count - i;
        const gm_expression *first = rest ? rest : expression->parts[i], *part = NULL;
        used = 0;
        rest = NULL;
        if (expression->kind == GM_IR_SEQUENCE && left > 2)
            part = call_passage(self, first, expression->parts + i, left, &used, &rest);
        part = part ? part : rewrite(self, first);
        if (parts.count == 0 && part == expression->parts[i])
            continue;
        for (uint32_t j = parts.count ? i : 0; j < i; j++)
            GM_PUSH(ir->context, parts, expression->parts[j]);
        GM_PUSH(ir->context, parts, part);
    }
    if (parts.count == 0)
        return expression;
    if (expression->kind == GM_IR_REPEAT)
        return gm_ir_repeat(ir, parts.items[0], expression->min, expression->max);
    return (expression->kind == GM_IR_CHOICE ? gm_ir_choice : gm_ir_sequence)(ir, parts.items, parts.count);
}

static const gm_expression *rewrite_all(rewriter *self, const gm_expression *root) {
    for (uint32_t rule = self->ir->rules.count; rule-- > 0;) {
        self->home = self->ir->rules.items[rule];
        const gm_expression *body = self->home.body ? rewrite(self, self->home.body) : NULL;
        self->ir->rules.items[rule].body = body;
    }
    self->home = (gm_named_rule){.name = "the regex"};
    return rewrite(self, root);
}

bool gm_has_long_passages(gm_ir *ir, const gm_expression *expression) {
    rewriter self = {.ir = ir, .counting = true};
    rewrite(&self, expression);
    return self.states > MOST_UNROLLED;
}

const gm_expression *gm_count_passages(gm_ir *ir, const gm_expression *root) {
    rewriter self = {.ir = ir, .counting = true};
    rewrite_all(&self, root);
    self.counting = false;
    return self.states > MOST_UNROLLED ? rewrite_all(&self, root) : root;
}
