/* A grammar that is one regex or a list of choices: a DFA's states become the machine's, one for one. */
#include "ir/regular.h"

#include "automata/frontier.h"
#include "automata/regex/tail.h"
#include "base/file.h"
#include "ir/lexicon.h"
#include "vocab/vocab.h"

typedef struct regular_texts {
    const gm_dfa *spelled;
    const gm_tail *tail;
    uint32_t most;
    gm_target end; /* where an earlier marker of the tail leads */
} regular_texts;

static gm_target enter_state(gm_machine *machine, const gm_tail *tail, uint32_t state) {
    const uint32_t shift = gm_place_in_tail(tail, state).shift;
    return shift ? gm_machine_action(machine, GM_OP_SHIFT_MARKERS, shift, machine->start + state, GM_DEAD)
                 : machine->start + state;
}

/* The counter holds the characters begun, and a state's plan is viable while its ending still fits. */
static void define_state(gm_machine *machine, const regular_texts *texts, uint32_t state, uint64_t ending) {
    const gm_dfa *spelled = texts->spelled;
    const uint32_t most = texts->most, window = gm_place_in_tail(texts->tail, state).window;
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
    draft.flags |= texts->tail ? GM_STATE_HASHED | GM_STATE_RANKED : 0;
    if (window)
        draft.otherwise = gm_machine_action(machine, GM_OP_IF_MARKER, window, texts->end, GM_DEAD);
    uint32_t byte = 0; /* only the end of the text takes `otherwise`, so dead edges fill the gaps */
    for (uint32_t i = spelled->first_edge[state]; i < spelled->first_edge[state + 1]; i++) {
        const gm_dfa_edge edge = spelled->edges[i];
        if (window && byte < edge.low)
            edges[draft.edge_count++] = (gm_edge){(uint8_t)byte, (uint8_t)(edge.low - 1), counter, GM_DEAD};
        edges[draft.edge_count++] = (gm_edge){(uint8_t)edge.low, (uint8_t)edge.high, counter,
                                              enter_state(machine, texts->tail, edge.target)};
        byte = edge.high + 1;
    }
    if (window)
        edges[draft.edge_count++] = (gm_edge){(uint8_t)byte, UINT8_MAX, counter, GM_DEAD};
    gm_machine_define(machine, machine->start + state, &draft);
}

/* False where the DFA has no text of at most `most` characters. */
static bool emit_texts(gm_machine *machine, const gm_dfa *texts, uint32_t most) {
    if (texts->state_count == 0)
        return false;
    const gm_tail *tail = most == GM_UNBOUNDED || texts->narrowed ? texts->tail : NULL;
    const gm_dfa *spelled = gm_dfa_spell(machine->context, tail ? tail->dfa : texts, GM_SPELL_UTF8);
    regular_texts all = {spelled, tail, most, GM_DEAD};
    if (tail)
        all.end = gm_add_plain_state(machine, (gm_state_draft){.flags = GM_STATE_ACCEPTS}, 0, 0).target;
    const uint64_t *endings = gm_dfa_distances(machine->context, spelled, 1, true);
    machine->start = machine->states.count;
    for (uint32_t state = 0; state < spelled->state_count; state++)
        gm_machine_add_state(machine);
    for (uint32_t state = 0; state < spelled->state_count; state++)
        define_state(machine, &all, state, endings[state]);
    return endings[0] >> 32 <= most;
}

typedef struct regex_job {
    gm_text pattern;
    gm_language language;
} regex_job;

static void read_regex(gm_context *context, void *argument) {
    regex_job *job = argument;
    job->language = gm_pattern_subset(context, gm_input_text(context, job->pattern), true);
    const gm_tail *tail = job->language.dfa->tail;
    if (job->language.min > (tail ? tail->shortest : 0))
        job->language.dfa = gm_dfa_intersect(context, job->language.dfa,
                                             gm_dfa_lengths(context, job->language.min, GM_UNBOUNDED));
    job->language.min = 0;
}

static gm_language language_of(gm_context *context, const gm_location *regex, bool whole) {
    regex_job job = {.pattern = regex->source};
    if (gm_attempt(context, read_regex, &job) != GM_OK)
        gm_fail_within(context, regex->field);
    if (job.language.narrowed && !(whole && job.language.dfa->tail && job.language.max == GM_UNBOUNDED))
        gm_warn_of_narrowed_pattern(context, regex->field);
    return job.language;
}

gm_language gm_regex_language(gm_context *context, const gm_location *regex) {
    return language_of(context, regex, false);
}

static bool holds_any(gm_text text, const gm_byte_set *bytes) {
    for (size_t i = 0; i < text.length; i++)
        if (gm_has_byte(bytes, (uint8_t)text.bytes[i]))
            return true;
    return false;
}

static gm_byte_set first_bytes_of_names(const gm_ir *ir) {
    gm_byte_set bytes = {{0}};
    for (uint32_t i = 0; ir->vocab && i < ir->vocab->name_count; i++)
        gm_add_bytes(&bytes, (uint8_t)ir->vocab->names[i].name[0], (uint8_t)ir->vocab->names[i].name[0]);
    return bytes;
}

bool gm_may_hold_a_name(const gm_ir *ir, gm_text literal) {
    const gm_byte_set name_starts = first_bytes_of_names(ir);
    return holds_any(literal, &name_starts);
}

/* False for literals that may hold a special token's name. */
static bool emit_choices(gm_ir *ir, gm_machine *machine, const gm_expression *choice) {
    gm_context *context = ir->context;
    gm_text *texts = GM_NEW(context, gm_text, choice->part_count);
    const gm_byte_set name_starts = first_bytes_of_names(ir);
    for (uint32_t i = 0; i < choice->part_count; i++) {
        if (choice->parts[i]->kind != GM_IR_LITERAL || holds_any(choice->parts[i]->literal, &name_starts))
            return false;
        texts[i] = choice->parts[i]->literal;
    }
    gm_lexicon *lexicon = gm_lexicon_of(context, ir->vocab, texts, choice->part_count, false);
    if (lexicon) {
        const gm_entry end = gm_add_plain_state(machine, (gm_state_draft){.flags = GM_STATE_ACCEPTS}, 0, 0);
        machine->start = gm_machine_add_state(machine);
        const uint32_t reader = gm_machine_add_state(machine);
        gm_define_lexicon_reader(machine, lexicon, reader, end.target, gm_plain_plan(0, 0));
        gm_define_lexicon_entry(machine, lexicon, 0, machine->start, reader, gm_plain_plan(0, 0));
        return true;
    }
    return emit_texts(machine, gm_dfa_minimize(context, gm_dfa_texts(context, texts, choice->part_count)),
                      GM_UNBOUNDED);
}

bool gm_emit_regular(gm_ir *ir, gm_machine *machine, const gm_expression *root) {
    if (root->kind != GM_IR_REGEX)
        return root->kind == GM_IR_CHOICE && emit_choices(ir, machine, root);
    const gm_language language = language_of(ir->context, &root->regex, true);
    if (!emit_texts(machine, language.dfa, language.max))
        gm_fail(ir->context, GM_ERROR_UNSATISFIABLE, root->regex.field,
                "no text matches the regular expression");
    return true;
}
