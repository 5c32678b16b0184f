/* What the mock runtime knows of the library's kernels on the fibres. Each takes a gm_call, and one a gm_slot
 * too. */
#include "mock.h"

#include "cuda/launch.h"
#include "sequence/call.h"

/* A pageable address would work here, and end the process's use of a real GPU. */
static bool is_reachable(const gm_call *call, const gm_slot *content) {
    const gm_terms *terms = content && content->sequence.terms.grammar ? &content->sequence.terms : NULL;
    const void *const addresses[] = {call->view.slots,
                                     call->view.vocab.tokens.offsets,
                                     call->rows.slots,
                                     call->rows.draft_tokens,
                                     call->rows.first_child,
                                     call->rows.next_sibling,
                                     call->logits.data,
                                     call->logits.token_map,
                                     call->bitmask.words,
                                     call->input,
                                     call->output,
                                     call->picks.tokens,
                                     call->picks.log_probabilities,
                                     call->spans.tokens,
                                     call->spans.starts,
                                     call->rows.row_starts,
                                     call->pool.rows,
                                     call->seeds,
                                     call->text,
                                     call->destination,
                                     terms ? terms->table.automaton.states : NULL};
    bool reachable = true;
    for (size_t i = 0; i < sizeof addresses / sizeof *addresses; i++)
        reachable &= !addresses[i] || mock_block_of(addresses[i]);
    return reachable;
}

typedef struct parameters {
    gm_call call;
    gm_slot content;
} parameters;

static bool takes_content(const void *kernel) {
    return kernel == gm_kernel_address(GM_KERNEL_PUT);
}

cudaError_t mock_bind(mock_launch *launch, void **arguments) {
    parameters given = {.call = *(const gm_call *)arguments[0]};
    if (takes_content(launch->kernel))
        given.content = *(const gm_slot *)arguments[1];
    if (!is_reachable(&given.call, &given.content))
        return cudaErrorIllegalAddress;
    mock_keep_parameters(launch, &given, sizeof given);
    return cudaSuccess;
}

static void run_thread(const void *argument) {
    const mock_launch *launch = argument;
    const parameters *given = launch->parameters;
    if (takes_content(launch->kernel))
        ((void (*)(gm_call, gm_slot))launch->kernel)(given->call, given->content);
    else
        ((void (*)(gm_call))launch->kernel)(given->call);
}

void mock_execute(const mock_launch *launch) {
    fibres_run_grid(launch->grid, launch->threads, run_thread, launch);
}

void mock_run_now(dim3 grid, unsigned threads, void (*body)(const void *), const void *argument) {
    mock_drain_all();
    mock_expose_device_memory(true);
    fibres_run_grid(grid, threads, body, argument);
    mock_expose_device_memory(false);
}
