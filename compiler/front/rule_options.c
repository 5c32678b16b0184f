/* A lazy or bounded rule is replaced by the DFA of what it keeps. A table can't count tokens, so max_tokens
 * is enforced only where the rule's bytes already ensure it. */
#include "front/rule_options.h"

#include "front/texts.h"
#include "json/json.h"

void gm_scan_rule_option(gm_scanner *in, const gm_named_rule *rule, gm_text word, gm_rule_options *options) {
    const size_t start = (size_t)(word.bytes - in->text.bytes);
    if (gm_text_is(word, "lazy")) {
        options->is_lazy = true;
        return;
    }
    if (!gm_text_is(word, "max_chars") && !gm_text_is(word, "max_tokens") && !gm_text_is(word, "temperature"))
        GM_FAIL_AT(in, start, "\"%s\" is no option of a rule", gm_shown_name(in->context, word));
    gm_skip_blanks(in);
    if (!gm_skip(in, "="))
        gm_fail_expecting(in, "'='");
    gm_skip_blanks(in);
    if (gm_text_is(word, "max_chars")) {
        options->max_characters = gm_scan_count(in, rule);
    } else if (gm_text_is(word, "max_tokens")) {
        options->max_tokens = gm_scan_number(in);
        options->tokens_offset = start;
    } else {
        gm_scan_number(in);
        while (gm_is_one_of(gm_peek(in, 0), "0123456789.eE+-"))
            in->at++;
        gm_warn(in->context, GM_WARNING_IGNORED, in->field, "the temperature of %s has no effect on a mask",
                gm_rule_place(in->context, rule));
    }
}

/* `texts` is NULL where they are no DFA. A token has at least one byte. */
static void check_tokens(const gm_scanner *in, const gm_dfa *texts, const gm_rule_options *options) {
    if (options->max_tokens != GM_UNBOUNDED &&
        (!texts || gm_most_bytes(in->context, texts) > options->max_tokens))
        gm_refuse_at(in, options->tokens_offset, true,
                     "a rule's max_tokens can't be counted; bound its characters instead");
}

const gm_dfa *gm_texts_under_options(const gm_scanner *in, const gm_dfa *texts,
                                     const gm_rule_options *options) {
    gm_context *context = in->context;
    if (options->is_lazy)
        texts = gm_shortest_texts(context, texts);
    if (options->max_characters != GM_UNBOUNDED)
        texts = gm_dfa_intersect(context, texts, gm_dfa_lengths(context, 0, options->max_characters));
    check_tokens(in, texts, options);
    return texts;
}

/* Whether the rule leads to another that is still to be narrowed. */
static bool must_wait(const gm_ir *ir, const bool *waiting, uint32_t rule) {
    bool *seen = GM_NEW(ir->context, bool, ir->rules.count);
    gm_expressions pending = {0};
    gm_spend(ir->context, ir->rules.count / 8);
    seen[rule] = true;
    GM_PUSH(ir->context, pending, ir->rules.items[rule].body);
    while (pending.count > 0) {
        const gm_expression *next = pending.items[--pending.count];
        gm_spend(ir->context, 2);
        for (uint32_t i = 0; i < next->part_count; i++)
            GM_PUSH(ir->context, pending, next->parts[i]);
        if (next->kind != GM_IR_RULE || seen[next->rule])
            continue;
        if (waiting[next->rule])
            return true;
        seen[next->rule] = true;
        GM_PUSH(ir->context, pending, ir->rules.items[next->rule].body);
    }
    return false;
}

static _Noreturn void refuse(const gm_ir *ir, uint32_t rule) {
    gm_fail(ir->context, GM_ERROR_UNSUPPORTED, NULL,
            "%s is lazy or has max_chars, so it can't nest or name tokens",
            gm_rule_place(ir->context, &ir->rules.items[rule]));
}

static const gm_dfa *texts_of(gm_ir *ir, uint32_t rule) {
    ir->reading = ir->rules.items[rule];
    return gm_rule_texts(ir, rule);
}

static void narrow(const gm_scanner *in, const gm_rule_options *options) {
    const gm_dfa *texts = texts_of(in->ir, options->rule);
    if (!texts)
        refuse(in->ir, options->rule);
    const gm_expression *body = gm_ir_dfa(in->ir, gm_texts_under_options(in, texts, options), false);
    in->ir->rules.items[options->rule].body = body;
}

/* Inner rules come first. */
static void narrow_all(const gm_scanner *in, gm_bounded_rules rules) {
    bool *waiting = GM_NEW(in->context, bool, in->ir->rules.count);
    for (uint32_t i = 0; i < rules.count; i++)
        waiting[rules.items[i].rule] = true;
    while (rules.count > 0) {
        uint32_t left = 0;
        for (uint32_t i = 0; i < rules.count; i++) {
            const gm_rule_options next = rules.items[i];
            waiting[next.rule] = must_wait(in->ir, waiting, next.rule);
            if (waiting[next.rule])
                rules.items[left++] = next;
            else
                narrow(in, &next);
        }
        if (left == rules.count)
            refuse(in->ir, rules.items[0].rule);
        rules.count = left;
    }
}

void gm_apply_rule_options(const gm_scanner *in, gm_bounded_rules rules) {
    gm_bounded_rules narrowed = {0};
    for (uint32_t i = 0; i < rules.count; i++)
        if (gm_options_narrow(&rules.items[i]))
            GM_PUSH(in->context, narrowed, rules.items[i]);
    if (narrowed.count)
        narrow_all(in, narrowed);
    for (uint32_t i = 0; i < rules.count; i++)
        if (!gm_options_narrow(&rules.items[i]) && rules.items[i].max_tokens != GM_UNBOUNDED)
            check_tokens(in, texts_of(in->ir, rules.items[i].rule), &rules.items[i]);
}
