/* Runs a front end, fits its machine to the vocabulary and builds the table. */
#include "compile.h"

#include "cost.h"
#include "grammar.h"
#include "table/block.h"

typedef struct compilation {
    const gm_vocab *vocab;
    gm_front_end *front_end;
    const void *input;
    gm_grammar **out;
} compilation;

/* Decoding drops a first space, so it is never the grammar's own, and one of those costs a byte more. */
static void allow_dummy_prefix(gm_machine *machine) {
    const gm_automaton automaton = gm_machine_view(machine);
    gm_position position;
    gm_log log;
    gm_position_start(&automaton, &position);
    gm_cursor cursor = gm_cursor_at(&position, &log);
    const uint32_t cost = gm_finish_cost(&automaton, cursor);
    const bool space_helps = gm_step(&automaton, &cursor, ' ') && gm_finish_cost(&automaton, cursor) < cost;

    const gm_plan plan = gm_plain_plan(gm_add_costs(cost, space_helps), 0);
    const gm_edge space = {' ', ' ', GM_COUNTER_RESET, machine->start};
    const gm_state_draft draft = {0, machine->start, &space, 1, &plan, 1};
    machine->start = gm_machine_add_state(machine);
    gm_machine_define(machine, machine->start, &draft);
}

static void compile(gm_context *context, void *argument) {
    const compilation *job = argument;
    gm_machine *machine = gm_machine_create(context);
    job->front_end(machine, job->input);
    context->where = NULL;
    if (job->vocab->dummy_prefix)
        allow_dummy_prefix(machine);
    gm_table_block *block = gm_table_build(machine, job->vocab->index);
    if (gm_grammar_create(job->vocab, block, context->warnings.items, context->warnings.count, job->out,
                          &context->error) != GM_OK)
        gm_fail_again(context);
}

gm_status gm_compile(const gm_vocab *vocab, gm_front_end *front_end, const void *input,
                     const gm_compile_options *options, gm_grammar **out, gm_error *error) {
    if (out)
        *out = NULL;
    if (!vocab || !out)
        return gm_set_error(error, GM_ERROR_ARGUMENT,
                            "a compile needs a vocabulary and a place for the grammar");
    compilation job = {vocab, front_end, input, out};
    return gm_context_run(options, compile, &job, error);
}
