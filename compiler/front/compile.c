/* Runs a front end, fits its machine to the vocabulary and builds the table. */
#include "compile.h"

#include "table/block.h"
#include "table/grammar.h"
#include "table/spelling.h"

typedef struct compilation {
    const gm_vocab *vocab;
    gm_front_end *front_end;
    const void *input;
    gm_grammar **out;
} compilation;

static void compile(gm_context *context, void *argument) {
    const compilation *job = argument;
    gm_machine *machine = gm_machine_create(context);
    job->front_end(machine, job->input);
    context->where = NULL;
    if (job->vocab->dummy_prefix)
        gm_fit_dummy_prefix(machine, job->vocab->decoded_alone);
    gm_require_bytes(machine, job->vocab->index);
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
