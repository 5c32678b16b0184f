/* Free text is a state for each prefix of the trigger, as in Knuth-Morris-Pratt search. The trigger's last
 * byte leads on to whitespace, a JSON value, whitespace and the closer, and from there back to free text. */
#include "front/tool_text.h"

#include "core/step.h"

#include <string.h>

static void define_text(gm_machine *machine, uint32_t state, const gm_edge *edges, uint32_t edge_count) {
    const gm_plan done = gm_plain_plan(0, 0);
    gm_machine_define(machine, state,
                      &(gm_state_draft){GM_STATE_ACCEPTS, GM_DEAD, edges, edge_count, &done, 1});
}

void gm_emit_free_text(gm_machine *machine) {
    machine->start = gm_machine_add_state(machine);
    define_text(machine, machine->start, &(gm_edge){0, 0xFF, GM_COUNTER_RESET, machine->start}, 1);
}

/* A closer that starts with whitespace gets no more before it, or the two could not be told apart. */
static gm_entry add_closer(gm_machine *machine, const char *closer, uint32_t after) {
    gm_entry rest = {after, 0, 0};
    for (size_t i = strlen(closer); i-- > 0;) {
        const uint8_t byte = (uint8_t)closer[i];
        const gm_state_draft draft = {.flags = i == 0 && !gm_is_space(byte) ? GM_STATE_SPACE : 0,
                                      .edges = &(gm_edge){byte, byte, GM_COUNTER_RESET, rest.target},
                                      .edge_count = 1};
        rest = gm_add_plain_state(machine, draft, rest.cost + 1, 0);
    }
    return rest;
}

/* The state after `byte`, from a state of free text that is already defined. */
static uint32_t follow_text(const gm_machine *machine, uint32_t state, uint32_t byte) {
    const gm_automaton automaton = gm_machine_view(machine);
    return gm_find_edge(&automaton, &automaton.states[state], byte)->target;
}

/* State `text + i` has just read the trigger's first i bytes. */
static void define_search(gm_machine *machine, gm_text trigger, uint32_t text, uint32_t call) {
    uint32_t border = text; /* where the same bytes would have led without the first */
    for (uint32_t i = 0; i < trigger.length; i++) {
        gm_edge edges[256];
        for (uint32_t byte = 0; byte < 256; byte++)
            edges[byte] = (gm_edge){(uint8_t)byte, (uint8_t)byte, GM_COUNTER_RESET,
                                    i == 0 ? text : follow_text(machine, border, byte)};
        gm_edge *onward = &edges[(uint8_t)trigger.bytes[i]];
        border = onward->target;
        onward->target = i + 1 < trigger.length ? text + i + 1 : call;
        define_text(machine, text + i, edges, 256);
    }
}

void gm_emit_text_with_calls(gm_machine *machine, const gm_root *roots, uint32_t count, bool one_call) {
    const gm_compile_options *options = &machine->context->options;
    if (!options->tool_trigger || !options->tool_trigger[0])
        gm_fail(machine->context, GM_ERROR_ARGUMENT, NULL,
                "tool_choice auto needs the tool_trigger option: the text with which the model opens a call, "
                "such as <tool_call>");
    const gm_text trigger = {options->tool_trigger, strlen(options->tool_trigger)};
    const uint32_t text = machine->states.count;
    for (size_t i = 0; i < trigger.length; i++)
        gm_machine_add_state(machine);
    machine->start = text;
    if (count == 0) { /* no tool may be called, so the trigger is never finished */
        define_search(machine, trigger, text, GM_DEAD);
        return;
    }
    const uint32_t after =
        one_call ? gm_add_plain_state(machine, (gm_state_draft){.flags = GM_STATE_ACCEPTS}, 0, 0).target
                 : text;
    const gm_entry closer = add_closer(machine, options->tool_closer ? options->tool_closer : "", after);
    const gm_entry value = gm_emit_json(machine, roots, count, closer);
    const gm_state_draft opening = {.flags = GM_STATE_SPACE, .otherwise = value.target};
    define_search(machine, trigger, text,
                  gm_add_plain_state(machine, opening, value.cost, value.height).target);
}
