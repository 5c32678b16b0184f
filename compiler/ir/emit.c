/* Chooses the way from an expression to a machine, and starts again where an attempt shows that it must. */
#include "ir/passages.h"
#include "ir/pushdown/pushdown.h"
#include "ir/regular.h"

#include <string.h>

typedef struct emission {
    gm_ir *ir;
    const gm_expression *root;
    const gm_named_rule *rule; /* that the root stands for, or NULL */
    gm_machine *machine;
    gm_values values;
    gm_clashes clashes;
    gm_ir given;         /* as the front end left it, */
    gm_checkpoint start; /* and the arena then */
    bool sparing, undeclared_last, has_cut_plainly;
} emission;

/* The commonest grammar needs no network. */
static void emit_lone_value(gm_values *values, const gm_json_value *source) {
    gm_machine *machine = values->machine;
    const uint32_t value = gm_add_value(values, source, false);
    gm_measure_values(values);
    const gm_entry end = gm_add_plain_state(machine, (gm_state_draft){.flags = GM_STATE_ACCEPTS}, 0, 0);
    const uint32_t site = gm_machine_add_site(machine);
    const gm_plan plan = gm_plain_plan(0, 0);
    gm_machine_define_site(machine, site, &end.target, 1, &plan, 1);
    const gm_target entry = gm_call_values(values, &value, 1).entry;
    gm_emit_called_values(values);
    gm_finish_values(values);
    const gm_state_draft start = {.otherwise = gm_machine_action(machine, GM_OP_CALL, site, entry, GM_DEAD)};
    machine->start = gm_add_plain_state(machine, start, values->summaries[value].cost, 0).target;
    if (gm_searches_keys(values))
        gm_machine_fall_back(machine, true);
}

static void emit_once(gm_context *context, void *argument) {
    emission *job = argument;
    *job->machine = *gm_machine_create(context);
    job->values = (gm_values){.ir = job->ir,
                              .machine = job->machine,
                              .sparing = job->sparing,
                              .undeclared_last = job->undeclared_last};
    if (job->root->kind == GM_IR_JSON)
        emit_lone_value(&job->values, job->root->json);
    else if (!gm_emit_regular(job->ir, job->machine, job->root))
        gm_emit_pushdown(job->ir, job->root, &job->values, &job->clashes);
}

/* Runs a task with one part in `share` of what is left of the limits. */
static gm_status attempt_share(gm_context *context, uint32_t share, gm_task *task, void *argument) {
    const gm_compile_options options = context->options;
    gm_poll(context);
    context->options.max_work = context->work + (options.max_work - context->work) / share;
    context->options.max_memory_bytes =
        context->memory + (options.max_memory_bytes - context->memory) / share;
    const gm_status status = gm_attempt(context, task, argument);
    context->options = options;
    return status;
}

static _Noreturn void fail_in_rule(gm_context *context, const gm_clashes *clashes) {
    if (clashes->culprit && !strstr(context->error.message, "max_depth"))
        gm_blame_limit(
            context, clashes->culprit,
            clashes->is_ambiguous
                ? "whose text can be read in many ways; start its alternatives with different literals, and "
                  "put whitespace between words"
                : "which takes too many states; lower its counts, or end each repeat with text that the "
                  "repeat can't read");
    gm_fail_again(context);
}

/* After a limit: unrolls less, or else calls rules, reserves keywords, unrolls joins or calls fewer rules. */
static void shrink(gm_clashes *clashes) {
    if (clashes->levels > GM_FEWEST_LEVELS)
        clashes->levels = gm_most(clashes->levels / 2, GM_FEWEST_LEVELS);
    else if (clashes->is_limited && !clashes->spares_work && !clashes->is_large)
        clashes->is_large = true;
    else if (!clashes->reserves_keywords)
        gm_reserve_keywords(clashes);
    else if (clashes->has_infix && !clashes->unrolls_infix)
        clashes->unrolls_infix = true;
    else
        clashes->calls_few = true;
    clashes->found = true;
}

/* After recursion is refused. A large grammar unrolls less, since that is one corner of its language. And a
   bracket that stayed in doubt may be a keyword that was also read as a name. */
static bool may_avoid_refusal(emission *job) {
    gm_clashes *clashes = &job->clashes;
    const bool has_keywords =
        job->ir->has_keywords || (job->rule && clashes->has_words && clashes->has_names);
    if (clashes->is_large && clashes->levels > GM_FEWEST_LEVELS)
        shrink(clashes);
    else if (clashes->no_riders && has_keywords && !clashes->reserves_keywords)
        gm_reserve_keywords(clashes);
    return clashes->found;
}

static void emit(gm_context *context, void *argument);

/* A bold cut ends a block at one of several optional closers, or at another rule's opener. That can put a
   bracket in doubt where states alone could have counted the levels. So before texts are lost, there is one
   try with plain cuts only. True if that lost none. */
static bool try_plain_cuts(emission *job, uint32_t warning_count) {
    enum { SHARE = 8 };
    gm_context *context = job->ir->context;
    const gm_clashes bold = job->clashes;
    const bool is_in_doubt = bold.no_riders || context->warnings.count > warning_count;
    if (!is_in_doubt || !bold.has_bold_cuts || bold.is_large || job->has_cut_plainly ||
        job->values.sources.count || context->work > context->options.max_work / SHARE)
        return false;
    job->has_cut_plainly = true;
    job->clashes = (gm_clashes){.cuts_plainly = true};
    context->warnings.count = warning_count;
    const gm_status status = attempt_share(context, SHARE, emit, job);
    if (status == GM_ERROR_CANCELLED || status == GM_ERROR_MEMORY)
        gm_fail_again(context);
    if (status == GM_OK && context->warnings.count == warning_count && !job->clashes.is_large)
        return true;
    job->clashes = bold;
    job->clashes.found = true;
    return false;
}

/* An attempt that a smaller one can follow has a share of the limits. */
static void emit(gm_context *context, void *argument) {
    emission *job = argument;
    gm_clashes *clashes = &job->clashes;
    const uint32_t warning_count = context->warnings.count;
    do {
        context->warnings.count = warning_count;
        job->ir->schemas.count = job->given.schemas.count;
        clashes->found = clashes->is_limited = clashes->spares_work = clashes->is_ambiguous = false;
        clashes->culprit = job->rule;
        const bool may_shrink =
            clashes->levels > GM_FEWEST_LEVELS || (job->ir->has_keywords && !clashes->reserves_keywords);
        const gm_status status = attempt_share(context, may_shrink ? 6 : 1, emit_once, job);
        if (status == GM_ERROR_LIMIT && (may_shrink || clashes->is_limited))
            shrink(clashes);
        else if (status != GM_OK &&
                 (status != GM_ERROR_UNSUPPORTED || !(clashes->found || may_avoid_refusal(job))))
            fail_in_rule(context, clashes);
    } while (!try_plain_cuts(job, warning_count) && clashes->found);
    if (clashes->reserves_keywords)
        gm_warn(context, GM_WARNING_NARROWED, NULL,
                "the grammar is large, so a word that may be a keyword where it stands is no name");
}

/* A lone value with a normal form of its own leaves nothing behind, so the next try may have its memory. */
static void forget_try(emission *job) {
    gm_context *context = job->ir->context;
    context->warnings.count = job->start.warnings.count;
    if (job->root->kind != GM_IR_JSON || job->given.normal)
        return;
    *job->ir = job->given;
    gm_rewind(context, &job->start);
}

/* Overlapping objects with loose keys can take a state for each set of them. The first try has a share of the
   limits, and what it leaves is for a second that keeps such objects in schema order. */
static bool try_every_order(emission *job) {
    const uint32_t share =
        job->ir->has_any_order ? 6 : 1; /* in the default order, the emitter gives up early */
    gm_context *context = job->ir->context;
    const gm_status status = attempt_share(context, share, emit, job);
    if (status == GM_ERROR_LIMIT && context->work <= context->options.max_work) /* or no work is left */
        forget_try(job);
    else if (status != GM_OK)
        gm_fail_again(context);
    return status == GM_OK;
}

/* This try gives up between two states, where the normal form is whole, so another can always follow. */
static void emit_sparingly(emission *job) {
    gm_context *context = job->ir->context;
    job->sparing = true;
    if (gm_attempt(context, emit, job) == GM_OK)
        return;
    if (!gm_needs_undeclared_last(&job->values))
        gm_fail_again(context);
    forget_try(job);
    job->undeclared_last = true;
    emit(context, job);
    gm_warn(context, GM_WARNING_NARROWED, NULL,
            "the schema is large, so where an object's keys stay in schema order, undeclared ones come after "
            "every key that the schema names for it");
}

static void emit_as_grammar(gm_context *context, void *argument) {
    emission *job = argument;
    job->root = gm_regex_as_grammar(job->ir, job->root->regex.source);
    if (!job->root)
        return;
    job->root = gm_count_passages(job->ir, job->root);
    job->given = *job->ir;
    job->start = gm_checkpoint_here(context);
    emit(context, job);
}

/* Whatever goes wrong here, the regex is still to be read as one. */
static bool try_as_grammar(emission job) {
    enum { SHARE = 10 };
    gm_context *context = job.ir->context;
    const uint32_t warning_count = context->warnings.count;
    const gm_status status = attempt_share(context, SHARE, emit_as_grammar, &job);
    if (status == GM_ERROR_CANCELLED || status == GM_ERROR_MEMORY)
        gm_fail_again(context);
    if (status == GM_OK && job.root)
        return true;
    context->warnings.count = warning_count;
    return false;
}

void gm_emit(gm_ir *ir, const gm_expression *root, gm_machine *machine) {
    if (root->kind == GM_IR_REGEX && try_as_grammar((emission){.ir = ir, .root = root, .machine = machine}))
        return;
    const gm_named_rule *rule = root->kind == GM_IR_RULE ? &ir->rules.items[root->rule] : NULL;
    root = gm_count_passages(ir, gm_grammar_as_regex(ir, root));
    emission job = {.ir = ir,
                    .root = root,
                    .rule = rule,
                    .machine = machine,
                    .given = *ir,
                    .start = gm_checkpoint_here(ir->context)};
    /* A failed try may leave a front end's normal form half expanded. */
    const bool may_retry = ir->has_loose_keys && !ir->normal;
    if (!may_retry || !try_every_order(&job))
        emit_sparingly(&job);
}

const gm_dfa *gm_rule_texts(gm_ir *ir, uint32_t rule) {
    gm_values values = {.ir = ir, .machine = gm_machine_create(ir->context)};
    gm_clashes clashes = {.no_riders = true};
    gm_rules grammar = gm_rules_lower(ir, gm_ir_rule(ir, rule), &values, &clashes);
    grammar.vocab = NULL;
    gm_spend(ir->context, 4 * (uint64_t)ir->rules.count);
    gm_rules_sort_recursion(&grammar, &clashes);
    const gm_dfa *dfa = grammar.unrolled ? NULL : gm_rules_inline(&grammar, NULL)[0];
    for (uint32_t i = 0; dfa && dfa->state_count && i < dfa->first_edge[dfa->state_count]; i++)
        dfa = dfa->edges[i].high > GM_LAST_CODE_POINT ? NULL : dfa;
    return dfa;
}
