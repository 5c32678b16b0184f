/* Terminals as DFAs. As in Lark, a terminal's pieces are joined into one regex, so that a lookbehind or a
 * lazy repeat in one piece sees the others. Only &, ~ and %regex are worked out on automata. */
#include "automata/nfa.h"
#include "front/lark/lark.h"
#include "front/texts.h"
#include "ir/passages.h"
#include "json/writer.h"

enum { WILDCARD_SIZE = 64 };

gm_lark_definition *gm_lark_definition_of(const gm_lark *lark, const gm_lark_node *name) {
    gm_lark_definition *defined = &lark->definitions.items[name->name];
    if (!defined->body)
        GM_FAIL_AT(&lark->in, name->offset, "%s \"%s\" is not defined",
                   defined->is_terminal ? "terminal" : "rule", defined->rule.name);
    return defined;
}

static const gm_lark_node *body_of(const gm_lark *lark, const gm_lark_node *name, size_t depth) {
    const gm_lark_definition *defined = gm_lark_definition_of(lark, name);
    if (!defined->is_terminal || name->parts.count || name->formula)
        GM_FAIL_AT(&lark->in, name->offset, "rule \"%s\" stands where only a terminal may",
                   defined->rule.name);
    if (depth > lark->in.context->options.max_input_nesting)
        GM_FAIL_AT(
            &lark->in, name->offset,
            "terminal \"%s\" leads back to itself, or nests more than max_input_nesting; make it a rule",
            defined->rule.name);
    return defined->body;
}

/* False where no regex says the same. */
static bool write_pattern(const gm_lark *lark, const gm_lark_node *node, size_t depth, gm_writer *out) {
    gm_context *context = lark->in.context;
    gm_spend(context, 8);
    if (node->kind == GM_LARK_NAME)
        return write_pattern(lark, body_of(lark, node, depth), depth + 1, out);
    if (node->kind == GM_LARK_STRING || node->kind == GM_LARK_PATTERN) {
        const gm_text text = node->kind == GM_LARK_STRING ? gm_lark_quote(context, node->text) : node->text;
        gm_spend(context, text.length);
        gm_write(context, out, text.bytes, text.length);
        return true;
    }
    if (node->kind != GM_LARK_SEQUENCE && node->kind != GM_LARK_CHOICE && node->kind != GM_LARK_REPEAT)
        return false;
    gm_write_literal(context, out, "(?:");
    for (uint32_t i = 0; i < node->parts.count; i++) {
        gm_write_literal(context, out, i > 0 && node->kind == GM_LARK_CHOICE ? "|" : "");
        if (!write_pattern(lark, node->parts.items[i], depth + 1, out))
            return false;
    }
    gm_write_literal(context, out, ")");
    if (node->kind == GM_LARK_REPEAT)
        gm_write_literal(context, out,
                         node->max == GM_UNBOUNDED ? gm_format(context, "{%u,}", node->min)
                                                   : gm_format(context, "{%u,%u}", node->min, node->max));
    return true;
}

typedef struct features {
    bool lazy, looks_around;
} features;

/* A lazy repeat counts only with something after it. */
static features features_of(gm_text pattern) {
    features found = {0};
    bool in_class = false, after_repeat = false, after_lazy = false;
    for (const char *at = pattern.bytes; at < pattern.bytes + pattern.length; at++) {
        found.lazy |= after_lazy && *at != ')';
        after_lazy |= after_repeat && *at == '?';
        after_repeat = !in_class && gm_is_one_of(*at, "*+}");
        if (*at == '\\' && gm_is_one_of(at[1], "pPux") && at[2] == '{') /* these braces hold no count */
            at += strcspn(at, "}");
        else if (*at == '\\')
            found.looks_around |= gm_is_one_of(*++at, "bB") && !in_class;
        else if (*at == '[' || *at == ']')
            in_class = *at == '[';
        else if (!in_class && at[0] == '(' && at[1] == '?')
            found.looks_around |= gm_is_one_of(at[2 + (at[2] == '<')], "=!");
    }
    return found;
}

/* Whether an edge that leaves a match could also be the last of one, as a closing quote could. */
static bool closes_a_match(const gm_dfa *dfa, gm_dfa_edge edge) {
    for (uint32_t state = 0; state < dfa->state_count; state++)
        if (!dfa->labels[state] && gm_dfa_next(dfa, state, edge.low) == edge.target)
            return true;
    return false;
}

/* Where a match could run on through a wildcard it ends instead, but for a tail such as a regex's flags. */
static const gm_dfa *end_at_first_match(gm_context *context, const gm_dfa *dfa) {
    gm_dfa_builder builder = {.context = context};
    for (uint32_t state = 0; state < dfa->state_count; state++) {
        const gm_dfa_edge *first = dfa->edges + dfa->first_edge[state],
                          *end = dfa->edges + dfa->first_edge[state + 1];
        uint32_t onward = 0;
        for (const gm_dfa_edge *edge = first; edge < end; edge++)
            onward += dfa->labels[edge->target] ? 0 : edge->high - edge->low + 1;
        gm_dfa_add_state(&builder, dfa->labels[state]);
        const bool ends = dfa->labels[state] && onward >= WILDCARD_SIZE;
        gm_spend(context, ends ? (uint64_t)(end - first) * dfa->state_count : 1);
        for (const gm_dfa_edge *edge = first; edge < end; edge++)
            if (!ends || (dfa->labels[edge->target] && !closes_a_match(dfa, *edge)))
                gm_dfa_add_edge(&builder, state, edge->low, edge->high, edge->target);
    }
    return dfa->state_count ? gm_dfa_minimize(context, gm_dfa_finish(&builder)) : dfa;
}

/* A terminal is compiled apart from its neighbours, so they must make no difference to it. */
static void refuse_outward_looks(const gm_lark *lark, size_t offset, gm_text pattern, const gm_dfa *dfa) {
    gm_context *context = lark->in.context;
    for (uint32_t margin = 1; margin <= 4; margin++) {
        const char *any = gm_format(context, "[^]{%u}", margin);
        gm_writer wider = {0};
        gm_write_literal(context, &wider, any);
        gm_write(context, &wider, pattern.bytes, pattern.length);
        gm_write_literal(context, &wider, any);
        gm_nfa nfa = {.context = context, .state_count = 4};
        for (uint32_t i = 0; i < 3; i++)
            gm_nfa_add_dfa(&nfa, i, i == 1 ? dfa : gm_dfa_lengths(context, margin, margin), i + 1);
        const gm_dfa *matched = gm_texts_of_pattern(&lark->in, offset, gm_written(context, &wider));
        if (gm_dfa_subtract(context, gm_nfa_determinize(&nfa, 0, 3), matched)->state_count)
            gm_refuse_at(&lark->in, offset, false,
                         "a lookaround or \\b that sees beyond its terminal can't be enforced");
    }
}

static const gm_dfa *dfa_of(gm_lark *lark, const gm_lark_node *node, size_t depth);

static const gm_dfa *joined(gm_lark *lark, const gm_lark_node *node, size_t depth) {
    gm_nfa nfa = {.context = lark->in.context, .state_count = 2};
    const bool repeats = node->kind == GM_LARK_REPEAT, loops = repeats && node->max == GM_UNBOUNDED;
    const uint32_t count = !repeats ? node->parts.count : loops ? node->min + 1 : node->max;
    const gm_dfa *part = NULL;
    uint32_t at = 0;
    for (uint32_t i = 0; i < count; i++) {
        part = repeats && part ? part : dfa_of(lark, node->parts.items[i], depth + 1);
        if (repeats && i >= node->min)
            gm_nfa_add_epsilon(&nfa, at, 1);
        const uint32_t next = loops && i == node->min ? at : gm_nfa_add_state(&nfa);
        gm_nfa_add_dfa(&nfa, at, part, next);
        at = next;
    }
    gm_nfa_add_epsilon(&nfa, at, 1);
    return gm_nfa_determinize(&nfa, 0, 1);
}

static const gm_dfa *combined(gm_lark *lark, const gm_lark_node *node, size_t depth) {
    gm_context *context = lark->in.context;
    if (node->kind == GM_LARK_OPAQUE || node->kind == GM_LARK_IF)
        GM_FAIL_AT(&lark->in, node->offset,
                   "%%json, %%lark, %%if and tokens may stand only in a rule, not in a terminal");
    if (node->kind == GM_LARK_DFA)
        return node->dfa;
    if (node->kind == GM_LARK_SEQUENCE || node->kind == GM_LARK_REPEAT)
        return joined(lark, node, depth);
    const gm_dfa *dfa = dfa_of(lark, node->parts.items[0], depth + 1);
    for (uint32_t i = 1; i < node->parts.count; i++)
        dfa = (node->kind == GM_LARK_AND ? gm_dfa_intersect : gm_dfa_union)(
            context, dfa, dfa_of(lark, node->parts.items[i], depth + 1));
    return node->kind == GM_LARK_NOT ? gm_dfa_complement(context, dfa) : dfa;
}

static const gm_dfa *dfa_of(gm_lark *lark, const gm_lark_node *node, size_t depth) {
    gm_context *context = lark->in.context;
    if (node->kind == GM_LARK_NAME) {
        gm_lark_definition *defined = gm_lark_definition_of(lark, node);
        if (!defined->dfa)
            defined->dfa = dfa_of(lark, body_of(lark, node, depth), depth + 1);
        return defined->dfa;
    }
    gm_writer written = {0};
    if (!write_pattern(lark, node, depth, &written))
        return combined(lark, node, depth);
    const gm_text pattern = gm_written(context, &written);
    const gm_dfa *dfa = gm_texts_of_pattern(&lark->in, node->offset, pattern);
    const features found = features_of(pattern);
    dfa = found.lazy ? end_at_first_match(context, dfa) : dfa;
    if (found.looks_around)
        refuse_outward_looks(lark, node->offset, pattern, dfa);
    return dfa;
}

const gm_dfa *gm_lark_terminal(gm_lark *lark, const gm_lark_node *node) {
    return dfa_of(lark, node, 0);
}

const gm_expression *gm_lark_counted_terminal(gm_lark *lark, const gm_lark_node *node) {
    gm_writer written = {0};
    if (!write_pattern(lark, node, 0, &written))
        return NULL;
    const gm_text pattern = gm_written(lark->in.context, &written);
    return features_of(pattern).lazy ? NULL : gm_counted_terminal(lark->in.ir, pattern);
}
