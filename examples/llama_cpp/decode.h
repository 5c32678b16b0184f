/* A decode loop that verifies forced tokens as drafts. */
#ifndef GRAMASK_LLAMA_DECODE_H
#define GRAMASK_LLAMA_DECODE_H

#include <llama.h>

enum { MAX_DRAFT = 31 };

typedef struct decode_job {
    struct llama_context *context; /* with room for the prompt, max_tokens and MAX_DRAFT */
    const llama_token *prompt;
    int32_t prompt_length;
    struct llama_sampler *chain;
    const struct llama_sampler *constraint; /* the chain's first; NULL for free text, which ignores stops */
    int32_t max_draft;
    int32_t max_tokens;
    llama_token *output; /* room for max_tokens */
} decode_job;

typedef enum decode_ending { DECODE_STOP, DECODE_LENGTH, DECODE_ERROR } decode_ending;

typedef struct decode_result {
    decode_ending ending;
    int32_t tokens, passes;
    double seconds; /* after the prompt */
} decode_result;

/* llama.cpp runs on an x86 processor and was built without AVX, as conda-forge's is. */
bool lacks_vector_kernels(void);

/* Starts from an empty context and a reset chain. */
decode_result decode(const decode_job *job);

#endif
