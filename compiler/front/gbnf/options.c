/* The options of a rule in XGrammar's EBNF. A lazy or bounded rule is replaced by the DFA of what it keeps.
 */
#include "front/gbnf/gbnf.h"
#include "front/texts.h"
#include "json/json.h"

static void read_option(gm_gbnf *p, gm_narrowed_rule *narrowed) {
    gm_scanner *in = &p->in;
    const size_t start = in->at;
    const gm_text word = gm_gbnf_read_word(p);
    const char *name = gm_shown_name(in->context, word);
    if (gm_text_is(word, "lazy")) {
        narrowed->is_lazy = true;
    } else if (gm_text_is(word, "max_chars")) {
        gm_gbnf_expect(p, "=");
        narrowed->max_characters = gm_scan_count(in, gm_gbnf_rule(p));
    } else if (strncmp(name, "capture", strlen("capture")) == 0 || gm_text_is(word, "stop_capture")) {
        if (gm_gbnf_take(p, "=") && gm_peek(in, 0) == '"')
            gm_gbnf_read_string(p);
        else if (gm_is_decimal(gm_peek(in, 0)))
            gm_scan_number(in);
    } else {
        gm_gbnf_take(p, "=");
        gm_scan_sampling_option(in, gm_gbnf_rule(p), start, word);
    }
}

void gm_gbnf_read_options(gm_gbnf *p) {
    gm_narrowed_rule narrowed = {p->rule, GM_UNBOUNDED, false};
    do
        read_option(p, &narrowed);
    while (gm_gbnf_take(p, ","));
    gm_gbnf_expect(p, "]");
    if (narrowed.is_lazy || narrowed.max_characters != GM_UNBOUNDED)
        GM_PUSH(p->in.context, p->narrowed, narrowed);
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

static _Noreturn void refuse(const gm_gbnf *p, uint32_t rule) {
    gm_context *context = p->in.context;
    gm_fail(context, GM_ERROR_UNSUPPORTED, NULL,
            "%s is lazy or has max_chars, so it can't nest or name tokens",
            gm_rule_place(context, &p->in.ir->rules.items[rule]));
}

static void narrow(const gm_gbnf *p, gm_narrowed_rule narrowed) {
    gm_context *context = p->in.context;
    const gm_dfa *dfa = gm_rule_texts(p->in.ir, narrowed.rule);
    if (!dfa)
        refuse(p, narrowed.rule);
    if (narrowed.is_lazy)
        dfa = gm_shortest_texts(context, dfa);
    if (narrowed.max_characters != GM_UNBOUNDED)
        dfa = gm_dfa_intersect(context, dfa, gm_dfa_lengths(context, 0, narrowed.max_characters));
    p->in.ir->rules.items[narrowed.rule].body = gm_ir_dfa(p->in.ir, dfa, false);
}

void gm_gbnf_apply_options(gm_gbnf *p) {
    bool *waiting = GM_NEW(p->in.context, bool, p->in.ir->rules.count);
    for (uint32_t i = 0; i < p->narrowed.count; i++)
        waiting[p->narrowed.items[i].rule] = true;
    while (p->narrowed.count > 0) {
        uint32_t left = 0;
        for (uint32_t i = 0; i < p->narrowed.count; i++) {
            const gm_narrowed_rule next = p->narrowed.items[i];
            waiting[next.rule] = must_wait(p->in.ir, waiting, next.rule);
            if (waiting[next.rule])
                p->narrowed.items[left++] = next;
            else
                narrow(p, next);
        }
        if (left == p->narrowed.count)
            refuse(p, p->narrowed.items[0].rule);
        p->narrowed.count = left;
    }
}
