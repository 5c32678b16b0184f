/* A grammar that is one regex or a list of choices: a DFA's states become the machine's, one for one. */
#include "ir/regular.h"

#include "automata/frontier.h"
#include "base/file.h"
#include "ir/lexicon.h"
#include "vocab/vocab.h"

/* The counter holds the characters begun, and a state's plan is viable while its ending still fits. */
static void define_state(gm_machine *machine, const gm_dfa *spelled, uint32_t state, uint64_t ending,
                         uint32_t most) {
    uint16_t counter = spelled->boundaries[state] ? GM_COUNTER_INCREMENT : GM_COUNTER_KEEP;
    gm_plan plan = gm_plain_plan((uint32_t)ending, 0);
    if (most == GM_UNBOUNDED)
        counter = GM_COUNTER_RESET;
    else
        plan.limit = most - (uint32_t)(ending >> 32);
    gm_edge edges[256];
    gm_state_draft draft = {.flags = spelled->labels[state] ? GM_STATE_ACCEPTS : 0,
                            .edges = edges,
                            .plans = &plan,
                            .plan_count = ending >> 32 <= most};
    for (uint32_t i = spelled->first_edge[state]; i < spelled->first_edge[state + 1]; i++) {
        const gm_dfa_edge edge = spelled->edges[i];
        edges[draft.edge_count++] =
            (gm_edge){(uint8_t)edge.low, (uint8_t)edge.high, counter, machine->start + edge.target};
    }
    gm_machine_define(machine, machine->start + state, &draft);
}

/* False where the DFA has no text of at most `most` characters. */
static bool emit_texts(gm_machine *machine, const gm_dfa *texts, uint32_t most) {
    if (texts->state_count == 0)
        return false;
    const gm_dfa *spelled = gm_dfa_spell(machine->context, texts, GM_SPELL_UTF8);
    const uint64_t *endings = gm_dfa_distances(machine->context, spelled, 1, true);
    machine->start = machine->states.count;
    for (uint32_t state = 0; state < spelled->state_count; state++)
        gm_machine_add_state(machine);
    for (uint32_t state = 0; state < spelled->state_count; state++)
        define_state(machine, spelled, state, endings[state], most);
    return endings[0] >> 32 <= most;
}

typedef struct regex_job {
    gm_text pattern;
    gm_language language;
} regex_job;

static void read_regex(gm_context *context, void *argument) {
    regex_job *job = argument;
    job->language = gm_pattern_subset(context, gm_input_text(context, job->pattern), true);
    if (job->language.min > 0)
        job->language.dfa = gm_dfa_intersect(context, job->language.dfa,
                                             gm_dfa_lengths(context, job->language.min, GM_UNBOUNDED));
    job->language.min = 0;
}

gm_language gm_regex_language(gm_context *context, const gm_location *regex) {
    regex_job job = {.pattern = regex->source};
    if (gm_attempt(context, read_regex, &job) != GM_OK)
        gm_fail_within(context, regex->field);
    if (job.language.narrowed)
        gm_warn_of_narrowed_pattern(context, regex->field);
    return job.language;
}

static bool holds_any(gm_text text, const gm_byte_set *bytes) {
    for (size_t i = 0; i < text.length; i++)
        if (gm_has_byte(bytes, (uint8_t)text.bytes[i]))
            return true;
    return false;
}

/* False for literals that may hold a special token's name. */
static bool emit_choices(gm_ir *ir, gm_machine *machine, const gm_expression *choice) {
    gm_context *context = ir->context;
    gm_text *texts = GM_NEW(context, gm_text, choice->part_count);
    gm_byte_set name_starts = {{0}};
    for (uint32_t i = 0; ir->vocab && i < ir->vocab->name_count; i++)
        gm_add_bytes(&name_starts, (uint8_t)ir->vocab->names[i].name[0],
                     (uint8_t)ir->vocab->names[i].name[0]);
    for (uint32_t i = 0; i < choice->part_count; i++) {
        if (choice->parts[i]->kind != GM_IR_LITERAL || holds_any(choice->parts[i]->literal, &name_starts))
            return false;
        texts[i] = choice->parts[i]->literal;
    }
    gm_lexicon *lexicon = gm_lexicon_of(context, ir->vocab, texts, choice->part_count, false);
    if (lexicon) {
        const gm_entry end = gm_add_plain_state(machine, (gm_state_draft){.flags = GM_STATE_ACCEPTS}, 0, 0);
        machine->start = gm_machine_add_state(machine);
        gm_define_lexicon(machine, lexicon, machine->start, end.target, gm_plain_plan(0, 0));
        return true;
    }
    return emit_texts(machine, gm_dfa_minimize(context, gm_dfa_texts(context, texts, choice->part_count)),
                      GM_UNBOUNDED);
}

bool gm_emit_regular(gm_ir *ir, gm_machine *machine, const gm_expression *root) {
    if (root->kind != GM_IR_REGEX)
        return root->kind == GM_IR_CHOICE && emit_choices(ir, machine, root);
    const gm_language language = gm_regex_language(ir->context, &root->regex);
    if (!emit_texts(machine, language.dfa, language.max))
        gm_fail(ir->context, GM_ERROR_UNSATISFIABLE, root->regex.field,
                "no text matches the regular expression");
    return true;
}
