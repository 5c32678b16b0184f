/* Gramask as a llama.cpp sampler. Put it first in a chain, so that the others see only allowed tokens. */
#ifndef GRAMASK_LLAMA_SAMPLER_H
#define GRAMASK_LLAMA_SAMPLER_H

#include <gramask/cache.h>
#include <llama.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The vocabulary of the model's file, with the tokens that end generation in llama.cpp as its stops. */
gm_status gramask_load_vocab(const char *gguf_path, const struct llama_vocab *engine_vocab, gm_vocab **out,
                             gm_error *error);

typedef struct gramask_constraint {
    gm_source source;
    const char *text;
    const gm_compile_options *options; /* or NULL */
    /* What llama.cpp's own sampler gets if Gramask refuses the text, such as its conversion of the schema.
       Where it is NULL, a GBNF text stands for itself, and any other fails its request. */
    const char *fallback_gbnf;
    /* Steers the document to close within this many tokens. With 0, the engine's limit cuts it off. */
    uint32_t max_tokens;
} gramask_constraint;

/* `cache` is for the vocabulary above. A fallback is logged on stderr. On NULL, fail the request. */
struct llama_sampler *gramask_sampler_init(gm_cache *cache, const struct llama_vocab *engine_vocab,
                                           const gramask_constraint *constraint, gm_error *error);

/* The tokens that must come next, to verify as a draft. A fallback has none. */
size_t gramask_sampler_draft(const struct llama_sampler *sampler, llama_token *tokens, size_t capacity);
/* It was given a token that it forbids. Until a reset, it allows only the end of generation. */
bool gramask_sampler_failed(const struct llama_sampler *sampler);

#ifdef __cplusplus
}
#endif
#endif
