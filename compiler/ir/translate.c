/* Turns a regex into a grammar, or the reverse, where the other's emitter has a better way with its counts. A
 * grammar has calls and passages; a regex has the counter for its whole length, and fixed tails. */
#include "automata/regex/syntax.h"
#include "automata/regex/tail.h"
#include "base/file.h"
#include "base/utf8.h"
#include "ir/passages.h"
#include "ir/regular.h"
#include "json/writer.h"

#include <string.h>

enum { LEAST_PRODUCT = 8000, MOST_FLAT_PARTS = 64 };

typedef struct translation {
    gm_ir *ir;
    gm_syntax syntax;
    bool has_anchor, has_call;
} translation;

static gm_charset set_of(const translation *t, const gm_regex_node *term) {
    const gm_interned set = t->syntax.sets.entries.items[term->index];
    const uint32_t count = (uint32_t)(set.bytes / sizeof(uint64_t));
    return (gm_charset){gm_duplicate(t->ir->context, set.key, count, sizeof(uint64_t)), count, count};
}

/* Whether a call can stand for each round, and spares many copies. */
static bool is_worth_a_call(translation *t, gm_regex_node *repeat) {
    gm_regex_nodes terms = {0};
    gm_term_flatten(&t->syntax, repeat->children[0], &terms);
    return terms.count > 2 && terms.items[0]->kind == GM_REGEX_SET &&
           terms.items[terms.count - 1]->kind == GM_REGEX_SET && gm_term_size(repeat) > LEAST_PRODUCT;
}

static const gm_expression *translate(translation *t, gm_regex_node *term, bool whole) {
    if (term->kind == GM_REGEX_SET)
        return gm_ir_class(t->ir, set_of(t, term));
    if (term->kind == GM_REGEX_REPEAT) {
        t->has_call |= is_worth_a_call(t, term);
        return gm_ir_repeat(t->ir, translate(t, term->children[0], false), term->min, term->max);
    }
    t->has_anchor |= term->kind >= GM_REGEX_START;
    gm_regex_nodes terms = {term->children, term->child_count, 0};
    if (term->kind == GM_REGEX_SEQUENCE) {
        terms = (gm_regex_nodes){0};
        gm_term_flatten(&t->syntax, term, &terms);
    }
    gm_expressions parts = {0};
    for (uint32_t i = 0; i < terms.count; i++) {
        const gm_regex_kind kind = terms.items[i]->kind;
        const bool needless =
            (i == 0 && kind == GM_REGEX_START) || (i + 1 == terms.count && kind == GM_REGEX_END);
        if (!whole || term->kind != GM_REGEX_SEQUENCE || !needless)
            GM_PUSH(t->ir->context, parts, translate(t, terms.items[i], false));
    }
    return (term->kind == GM_REGEX_CHOICE ? gm_ir_choice : gm_ir_sequence)(t->ir, parts.items, parts.count);
}

const gm_expression *gm_regex_as_grammar(gm_ir *ir, gm_text pattern) {
    pattern = gm_input_text(ir->context, pattern);
    if (gm_pattern_size(ir->context, pattern) < GM_LONG_COUNT / 4)
        return NULL;
    translation t = {.ir = ir, .syntax = {.context = ir->context}};
    const gm_expression *grammar = translate(&t, gm_syntax_parse(&t.syntax, pattern), true);
    return !t.has_anchor && (t.has_call || gm_has_long_passages(ir, grammar)) ? grammar : NULL;
}

typedef struct terminal_job {
    gm_ir *ir;
    gm_text pattern;
    const gm_expression *result;
} terminal_job;

static void read_terminal(gm_context *context, void *argument) {
    terminal_job *job = argument;
    translation t = {.ir = job->ir, .syntax = {.context = context}};
    gm_regex_node *term = gm_syntax_parse(&t.syntax, job->pattern);
    if (gm_term_size(term) < GM_HIGH_COUNT)
        return;
    const gm_expression *grammar = translate(&t, term, true);
    if (t.has_anchor)
        return;
    const gm_expression *flat = gm_grammar_as_regex(job->ir, grammar);
    if (flat != grammar && gm_term_size(term) <= GM_LONG_COUNT) /* it has a fixed tail */
        job->result = flat;
    else if (flat != grammar || t.has_call || gm_has_long_passages(job->ir, grammar))
        job->result = grammar;
}

const gm_expression *gm_counted_terminal(gm_ir *ir, gm_text pattern) {
    terminal_job job = {ir, pattern, NULL};
    const gm_status status =
        memchr(pattern.bytes, '{', pattern.length) ? gm_attempt(ir->context, read_terminal, &job) : GM_OK;
    if (status != GM_OK && status != GM_ERROR_SYNTAX && status != GM_ERROR_UNSUPPORTED)
        gm_fail_again(ir->context);
    return job.result;
}

/* False unless they are literals, classes and repeats of classes. */
static bool list_flat_parts(gm_ir *ir, const gm_expression *expression, gm_expressions *parts,
                            uint32_t *steps) {
    expression = gm_ir_resolved(ir, expression);
    if (++*steps > MOST_FLAT_PARTS)
        return false;
    for (uint32_t i = 0; expression->kind == GM_IR_SEQUENCE && i < expression->part_count; i++)
        if (!list_flat_parts(ir, expression->parts[i], parts, steps))
            return false;
    if (expression->kind == GM_IR_SEQUENCE)
        return true;
    GM_PUSH(ir->context, *parts, expression);
    if (expression->kind == GM_IR_LITERAL)
        return !gm_may_hold_a_name(ir, expression->literal);
    return (expression->kind == GM_IR_REPEAT ? gm_ir_resolved(ir, expression->parts[0]) : expression)->kind ==
           GM_IR_CLASS;
}

static void write_part(gm_ir *ir, const gm_expression *part, gm_writer *out) {
    gm_context *context = ir->context;
    if (part->kind == GM_IR_REPEAT) {
        write_part(ir, gm_ir_resolved(ir, part->parts[0]), out);
        gm_write_literal(context, out,
                         part->max == GM_UNBOUNDED ? gm_format(context, "{%u,}", part->min)
                                                   : gm_format(context, "{%u,%u}", part->min, part->max));
    } else if (part->kind == GM_IR_CLASS) {
        gm_write_literal(context, out, "(?:[");
        for (uint32_t i = 0; i < part->class.count; i++)
            gm_write_literal(context, out,
                             gm_format(context, "\\u{%X}-\\u{%X}", gm_range_low(part->class.items[i]),
                                       gm_range_high(part->class.items[i])));
        gm_write_literal(context, out, "])");
    }
    for (size_t used = 0; part->kind == GM_IR_LITERAL && used < part->literal.length;) {
        uint32_t code = 0;
        used += gm_utf8_decode(part->literal.bytes + used, part->literal.length - used, &code);
        gm_write_literal(context, out, gm_format(context, "\\u{%X}", code));
    }
}

const gm_expression *gm_grammar_as_regex(gm_ir *ir, const gm_expression *root) {
    gm_expressions parts = {0};
    if (gm_ir_resolved(ir, root)->kind == GM_IR_REGEX)
        return gm_ir_resolved(ir, root);
    if (!list_flat_parts(ir, root, &parts, &(uint32_t){0}) || parts.count == 0)
        return root;
    const gm_expression *last = parts.items[parts.count - 1];
    uint32_t varying = 0;
    for (uint32_t i = 0; i + 1 < parts.count; i++)
        varying += parts.items[i]->kind == GM_IR_REPEAT && parts.items[i]->min != parts.items[i]->max;
    if (last->kind != GM_IR_REPEAT || last->max == GM_UNBOUNDED ||
        (varying ? last->min < GM_HIGH_COUNT || last->max > GM_LONGEST_FIXED_TAIL
                 : last->max <= GM_LONG_COUNT))
        return root;
    gm_writer out = {0};
    for (uint32_t i = 0; i < parts.count; i++) {
        const gm_expression *part = parts.items[i];
        const gm_expression *class = part->kind == GM_IR_REPEAT ? gm_ir_resolved(ir, part->parts[0]) : part;
        if (class->kind == GM_IR_CLASS && class->class.count == 0)
            return root;
        write_part(ir, part, &out);
    }
    return gm_ir_regex(ir, gm_written(ir->context, &out), NULL);
}
