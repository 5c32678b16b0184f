/* One schema of a corpus: compiled, its instances replayed token by token, and a verdict given. */
#include "corpus/judge.h"
#include "corpus/budget.h"
#include "support/corpus.h"
#include "support/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct trial {
    const gm_judge *judge;
    gm_judgement *outcome;
    gm_grammar *grammar;
    gm_matcher *matcher;
    uint32_t *mask;
    size_t mask_words;
    float *step_ns;
} trial;

typedef struct replay {
    uint32_t byte; /* where the first refused token starts, or the text's length */
    bool accepted, wrong_mask;
} replay;

/* The compiler's message without its place. */
static void refuse_schema(gm_judgement *outcome, gm_verdict verdict, const gm_error *error) {
    const char *place = strstr(error->message, " (at ");
    const size_t length = place ? (size_t)(place - error->message) : strlen(error->message);
    const char *status = gm_status_string(error->status);
    outcome->verdict = verdict;
    const bool named = strncmp(error->message, status, strlen(status)) == 0;
    (void)snprintf(outcome->cause, sizeof outcome->cause, "%s%s%.*s", named ? "" : status, named ? "" : ": ",
                   (int)length, error->message);
    (void)snprintf(outcome->message, sizeof outcome->message, "%s", error->message);
}

static void note_grammar(gm_judgement *outcome, const gm_grammar *grammar) {
    size_t count = 0;
    const gm_warning *warnings = gm_grammar_warnings(grammar, &count);
    for (size_t i = 0; i < count; i++) {
        const bool narrows = warnings[i].kind == GM_WARNING_NARROWED;
        if (i == 0 || (narrows && outcome->narrowing_warnings == 0))
            (void)snprintf(outcome->warning, sizeof outcome->warning, "%s (at %s)", warnings[i].message,
                           warnings[i].pointer);
        outcome->narrowing_warnings += narrows;
    }
    outcome->warnings = (uint32_t)count;
    outcome->states = gm_grammar_state_count(grammar);
    outcome->table_bytes = gm_grammar_table_bytes(grammar);
}

/* From the schema's text to the first mask. */
static bool compile(trial *run, const char *schema) {
    const gm_judge *judge = run->judge;
    const size_t length = strlen(schema);
    gm_error error;
    const uint64_t start = gm_now_ns();
    const gm_status status =
        gm_compile_json_schema(judge->vocab, schema, length, &judge->options, &run->grammar, &error);
    if (status == GM_OK && (gm_matcher_create(run->grammar, &run->matcher) != GM_OK ||
                            gm_matcher_fill_bitmask(run->matcher, run->mask, run->mask_words) != GM_OK))
        gm_die("can't make the first mask");
    run->outcome->compile_ns = gm_now_ns() - start;
    if (status == GM_OK)
        note_grammar(run->outcome, run->grammar);
    else
        refuse_schema(run->outcome, GM_VERDICT_REFUSED_SCHEMA, &error);
    return status == GM_OK;
}

static bool take_step(trial *run, int32_t token, bool timed, replay *result) {
    if (run->judge->quick)
        return gm_matcher_accept_token(run->matcher, token) == GM_OK;
    const uint64_t rowless = gm_rowless_masks(run->matcher);
    const uint64_t start = gm_now_ns();
    const gm_status filled = gm_matcher_fill_bitmask(run->matcher, run->mask, run->mask_words);
    const bool accepted = gm_matcher_accept_token(run->matcher, token) == GM_OK;
    const uint64_t elapsed = gm_now_ns() - start;
    if (timed) {
        run->step_ns = gm_make_room(run->step_ns, run->outcome->steps, sizeof *run->step_ns);
        run->step_ns[run->outcome->steps++] = (float)elapsed;
        run->outcome->rowless_steps += gm_rowless_masks(run->matcher) != rowless;
    }
    result->wrong_mask = filled != GM_OK || gm_mask_allows(run->mask, token) != accepted;
    return accepted && !result->wrong_mask;
}

static replay replay_instance(trial *run, const gm_instance *instance) {
    const gm_encoded tokens = gm_encode(run->judge->encoder, instance->text);
    replay result = {0};
    gm_matcher_reset(run->matcher);
    uint32_t taken = 0;
    for (; taken < tokens.count && take_step(run, tokens.items[taken], instance->valid, &result); taken++) {
        size_t length = 0;
        gm_vocab_token(run->judge->vocab, tokens.items[taken], &length);
        result.byte += (uint32_t)length;
    }
    result.accepted = taken == tokens.count && gm_matcher_is_complete(run->matcher);
    if (result.accepted && instance->valid) {
        gm_judgement *outcome = run->outcome;
        outcome->budgeted++;
        outcome->cut_by_budget += !gm_fits_budget(run->judge->vocab, run->grammar, tokens,
                                                  run->judge->quick ? NULL : &outcome->budget_mask_ns);
    }
    free(tokens.items);
    return result;
}

static void blame_instance(gm_judgement *outcome, gm_verdict verdict, uint32_t index, const char *text,
                           replay result) {
    static const char *const causes[] = {[GM_VERDICT_REFUSED_VALID] = "a valid instance is refused",
                                         [GM_VERDICT_ACCEPTED_INVALID] = "an invalid instance is accepted",
                                         [GM_VERDICT_WRONG_MASK] = "the mask and the matcher disagree"};
    enum { BEFORE = 80, AFTER = 60 };
    outcome->verdict = verdict;
    outcome->instance = (int32_t)index;
    outcome->byte = result.accepted ? -1 : (int32_t)result.byte;
    (void)snprintf(outcome->cause, sizeof outcome->cause, "%s", causes[verdict]);
    const uint32_t before = result.byte < BEFORE ? result.byte : BEFORE;
    if (result.accepted)
        (void)snprintf(outcome->message, sizeof outcome->message, "%s", text);
    else
        (void)snprintf(outcome->message, sizeof outcome->message, "%.*s<HERE>%.*s", (int)before,
                       text + result.byte - before, AFTER, text + result.byte);
}

static void replay_entry(trial *run, const gm_entry *entry) {
    for (uint32_t i = 0; i < entry->instance_count; i++) {
        const gm_instance *instance = &entry->instances[i];
        const replay result = replay_instance(run, instance);
        gm_verdict verdict = GM_VERDICT_PASS;
        if (result.wrong_mask)
            verdict = GM_VERDICT_WRONG_MASK;
        else if (result.accepted != instance->valid)
            verdict = instance->valid ? GM_VERDICT_REFUSED_VALID : GM_VERDICT_ACCEPTED_INVALID;
        if (verdict > run->outcome->verdict)
            blame_instance(run->outcome, verdict, i, instance->text, result);
    }
}

static float *judge_entry(const gm_judge *judge, const gm_entry *entry, gm_judgement *outcome) {
    trial run = {.judge = judge, .outcome = outcome, .mask_words = (gm_vocab_size(judge->vocab) + 31) / 32};
    run.mask = GM_ZEROED(uint32_t, run.mask_words);
    if (compile(&run, entry->schema))
        replay_entry(&run, entry);
    gm_matcher_free(run.matcher);
    gm_grammar_free(run.grammar);
    free(run.mask);
    return run.step_ns;
}

static bool passes_with(gm_judge judge, const gm_entry *entry, bool any_order, bool open_objects) {
    judge.options.any_order = any_order;
    judge.options.schema_order &= !any_order;
    judge.options.open_objects = open_objects;
    judge.quick = true;
    gm_judgement outcome = {0};
    free(judge_entry(&judge, entry, &outcome));
    return outcome.verdict == GM_VERDICT_PASS;
}

/* The output rule that refuses a valid instance, or NULL if the whole language does too. */
static const char *rule_to_blame(const gm_judge *judge, const gm_entry *entry) {
    const gm_compile_options *options = &judge->options;
    if (!options->open_objects && passes_with(*judge, entry, options->any_order, true))
        return "a valid instance has undeclared keys";
    if (options->any_order || !passes_with(*judge, entry, true, true))
        return NULL;
    return options->open_objects || passes_with(*judge, entry, true, false)
               ? "a valid instance has keys out of schema order"
               : "a valid instance has undeclared keys, and keys out of schema order";
}

float *gm_judge_file(const gm_judge *judge, const char *path, gm_judgement *outcome) {
    *outcome = (gm_judgement){.instance = -1, .byte = -1};
    gm_entry entry;
    gm_error error;
    if (gm_entry_read(path, &entry, &error) != GM_OK) {
        refuse_schema(outcome, GM_VERDICT_UNREADABLE, &error);
        return NULL;
    }
    float *step_ns = judge_entry(judge, &entry, outcome);
    const char *rule = outcome->verdict == GM_VERDICT_REFUSED_VALID ? rule_to_blame(judge, &entry) : NULL;
    if (rule)
        (void)snprintf(outcome->cause, sizeof outcome->cause, "%s", rule);
    gm_entry_free(&entry);
    return step_ns;
}
