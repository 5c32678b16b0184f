/* One forward pass reads the last token and the draft. The chain then samples at each place, and goes on for
 * as long as it picks the draft's token. So the model still chooses how the forced text is split in tokens.
 */
#include "decode.h"

#include "sampler.h"

#include <ctype.h>
#include <string.h>

/* llama.cpp hands a pass to BLAS from this many tokens on. */
enum { BLAS_TOKENS = 32, LEAST_WORTH_PADDING = 12 };
_Static_assert((int)BLAS_TOKENS == 1 + MAX_DRAFT, "a step has room for its padding");

bool lacks_vector_kernels(void) {
    const char *features = llama_print_system_info();
    return !ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_GPU) && strstr(features, "SSE3") &&
           !strstr(features, "AVX");
}

static bool forward(struct llama_context *context, struct llama_batch batch, const llama_token *tokens,
                    int32_t count, llama_pos start, bool wants_logits) {
    batch.n_tokens = count;
    for (int32_t i = 0; i < count; i++) {
        batch.token[i] = tokens[i];
        batch.pos[i] = start + i;
        batch.n_seq_id[i] = 1;
        batch.seq_id[i][0] = 0;
        batch.logits[i] = (int8_t)wants_logits;
    }
    return count == 0 || llama_decode(context, batch) == 0;
}

/* Models split punctuation such as {" in many ways, and a first token that is turned down wastes the draft.
 */
static bool is_doubtful(const struct llama_vocab *vocab, llama_token token) {
    char piece[8];
    const int32_t length = llama_token_to_piece(vocab, token, piece, sizeof piece, 0, false);
    return length > 0 && ispunct((unsigned char)piece[length - 1]);
}

static decode_ending run_steps(const decode_job *job, struct llama_batch batch, decode_result *result) {
    const struct llama_model *model = llama_get_model(job->context);
    const struct llama_vocab *vocab = llama_model_get_vocab(model);
    /* A recurrent state can't forget a draft that was turned down. */
    const int32_t max_draft =
        llama_model_is_recurrent(model) || llama_model_is_hybrid(model) ? 0 : job->max_draft;
    /* Such a build pays in full for each token of a small pass, so a padded one is cheaper. */
    const bool pads = lacks_vector_kernels() && ggml_backend_reg_by_name("BLAS");
    llama_token step[1 + MAX_DRAFT] = {job->prompt[job->prompt_length - 1]};
    llama_pos position = job->prompt_length - 1;
    while (result->tokens < job->max_tokens) {
        const int32_t left = job->max_tokens - result->tokens - 1;
        const size_t room = (size_t)(left < max_draft ? left : max_draft);
        int32_t count = 1 + (int32_t)gramask_sampler_draft(job->constraint, step + 1, room);
        if (pads && count > 1 && is_doubtful(vocab, step[1]))
            count = 1;
        const int32_t padded = pads && count >= LEAST_WORTH_PADDING ? BLAS_TOKENS : count;
        if (!forward(job->context, batch, step, padded, position, true))
            return DECODE_ERROR;
        result->passes++;
        int32_t kept = 0;
        do {
            step[0] = job->output[result->tokens++] = llama_sampler_sample(job->chain, job->context, kept++);
            if (gramask_sampler_failed(job->constraint))
                return DECODE_ERROR;
            if (job->constraint && llama_vocab_is_eog(vocab, step[0]))
                return DECODE_STOP;
        } while (kept < count && step[0] == step[kept]);
        position += kept;
        if (kept < padded && !llama_memory_seq_rm(llama_get_memory(job->context), 0, position, -1))
            return DECODE_ERROR;
    }
    return DECODE_LENGTH;
}

decode_result decode(const decode_job *job) {
    decode_result result = {.ending = DECODE_ERROR};
    const struct llama_batch batch = llama_batch_init(job->prompt_length + MAX_DRAFT, 0, 1);
    llama_memory_clear(llama_get_memory(job->context), false);
    llama_sampler_reset(job->chain);
    if (forward(job->context, batch, job->prompt, job->prompt_length - 1, 0, false)) {
        llama_synchronize(job->context);
        const int64_t start = llama_time_us();
        result.ending = run_steps(job, batch, &result);
        result.seconds = (double)(llama_time_us() - start) / 1e6;
    }
    llama_batch_free(batch);
    return result;
}
