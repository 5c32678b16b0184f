/* Regular expressions and lists of choices: a DFA's states become the machine's, one for one. */
#include "automata/regex/pattern.h"
#include "base/file.h"
#include "base/utf8.h"
#include "front/front_ends.h"
#include "front/frontier.h"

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

void gm_emit_regex(gm_machine *machine, gm_text regex) {
    gm_context *context = machine->context;
    gm_language language = gm_pattern_language(context, gm_input_text(context, regex), true);
    if (language.min > 0)
        language.dfa =
            gm_dfa_intersect(context, language.dfa, gm_dfa_lengths(context, language.min, GM_UNBOUNDED));
    if (!emit_texts(machine, language.dfa, language.max))
        gm_fail(context, GM_ERROR_UNSATISFIABLE, NULL, "no text matches the regular expression");
}

void gm_emit_choices(gm_machine *machine, const gm_text *choices, size_t count) {
    gm_context *context = machine->context;
    size_t room = context->options.max_input_bytes;
    for (size_t i = 0; i < count; i++) {
        if (choices[i].length > room)
            gm_fail(context, GM_ERROR_LIMIT, NULL, "too large: the choices exceed max_input_bytes (%zu)",
                    context->options.max_input_bytes);
        room -= choices[i].length;
        gm_spend(context, 1 + choices[i].length / 8);
        const size_t valid = gm_utf8_valid_length(choices[i].bytes, choices[i].length);
        if (valid < choices[i].length)
            gm_fail(context, GM_ERROR_SYNTAX, NULL, "choice %zu is not UTF-8 at byte %zu", i + 1, valid + 1);
    }
    if (!emit_texts(machine, gm_dfa_minimize(context, gm_dfa_texts(context, choices, count)), GM_UNBOUNDED))
        gm_fail(context, GM_ERROR_UNSATISFIABLE, NULL, "the list of choices is empty");
}
