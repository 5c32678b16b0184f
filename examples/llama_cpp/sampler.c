/* A llama_sampler_i over one matcher. */
#include "sampler.h"

#include <gramask/matcher.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct sampler_state {
    const struct llama_vocab *engine_vocab;
    gm_matcher *matcher;
    bool failed;
    bool is_filled; /* llama.cpp may apply a sampler twice for one token */
    size_t word_count;
    uint32_t words[];
} sampler_state;

static struct llama_sampler *wrap(const struct llama_vocab *engine_vocab, gm_matcher *matcher, bool failed);

static const char *name(const struct llama_sampler *sampler) {
    (void)sampler;
    return "gramask";
}

static void accept(struct llama_sampler *sampler, llama_token token) {
    sampler_state *state = sampler->ctx;
    state->failed = state->failed || gm_matcher_accept_token(state->matcher, token) != GM_OK;
    state->is_filled = false;
}

static bool allows(const sampler_state *state, llama_token token) {
    if (state->failed)
        return llama_vocab_is_eog(state->engine_vocab, token);
    const uint32_t bit = (uint32_t)token;
    return bit / 32 < state->word_count && (state->words[bit / 32] >> bit % 32 & 1U);
}

static void apply(struct llama_sampler *sampler, llama_token_data_array *candidates) {
    sampler_state *state = sampler->ctx;
    if (!state->failed && !state->is_filled)
        state->failed = gm_matcher_fill_bitmask(state->matcher, state->words, state->word_count) != GM_OK;
    state->is_filled = true;
    for (size_t i = 0; i < candidates->size; i++)
        if (!allows(state, candidates->data[i].id))
            candidates->data[i].logit = -INFINITY;
    candidates->sorted = false;
}

static void reset(struct llama_sampler *sampler) {
    sampler_state *state = sampler->ctx;
    gm_matcher_reset(state->matcher);
    state->failed = state->is_filled = false;
}

static struct llama_sampler *clone(const struct llama_sampler *sampler) {
    const sampler_state *state = sampler->ctx;
    gm_matcher *twin = NULL;
    return gm_matcher_clone(state->matcher, &twin) == GM_OK ? wrap(state->engine_vocab, twin, state->failed)
                                                            : NULL;
}

static void free_state(struct llama_sampler *sampler) {
    sampler_state *state = sampler->ctx;
    gm_matcher_free(state->matcher);
    free(state);
}

static struct llama_sampler_i methods = {
    .name = name, .accept = accept, .apply = apply, .reset = reset, .clone = clone, .free = free_state};

/* Takes the matcher, also where it fails. */
static struct llama_sampler *wrap(const struct llama_vocab *engine_vocab, gm_matcher *matcher, bool failed) {
    const size_t word_count = ((size_t)llama_vocab_n_tokens(engine_vocab) + 31) / 32;
    sampler_state *state = malloc(sizeof *state + word_count * sizeof *state->words);
    if (!state) {
        gm_matcher_free(matcher);
        return NULL;
    }
    *state = (sampler_state){engine_vocab, matcher, failed, false, word_count};
    return llama_sampler_init(&methods, state);
}

static gm_status out_of_memory(gm_error *error) {
    if (error)
        *error = (gm_error){.status = GM_ERROR_MEMORY, .message = "out of memory"};
    return GM_ERROR_MEMORY;
}

/* Returns how many it wrote. The end of a turn comes first, since a request has room for only a few. */
static size_t find_stops(const struct llama_vocab *engine_vocab, int32_t *stops, size_t capacity) {
    const llama_token turn_end = llama_vocab_eot(engine_vocab);
    size_t count = 0;
    if (llama_vocab_is_eog(engine_vocab, turn_end))
        stops[count++] = turn_end;
    for (llama_token token = 0; token < llama_vocab_n_tokens(engine_vocab) && count < capacity; token++)
        if (token != turn_end && llama_vocab_is_eog(engine_vocab, token))
            stops[count++] = token;
    return count;
}

gm_status gramask_load_vocab(const char *gguf_path, const struct llama_vocab *engine_vocab, gm_vocab **out,
                             gm_error *error) {
    const size_t token_count = (size_t)llama_vocab_n_tokens(engine_vocab);
    int32_t *stops = calloc(token_count, sizeof *stops);
    *out = NULL;
    if (!stops)
        return out_of_memory(error);
    const gm_vocab_options options = {.size = sizeof options,
                                      .stop_tokens = stops,
                                      .stop_token_count = find_stops(engine_vocab, stops, token_count),
                                      .token_count = token_count};
    const gm_status status = gm_vocab_load(gguf_path, &options, out, error);
    free(stops);
    return status;
}

static struct llama_sampler *fall_back(const struct llama_vocab *engine_vocab,
                                       const gramask_constraint *constraint, const gm_error *refusal) {
    const char *gbnf = constraint->fallback_gbnf;
    if (!gbnf && constraint->source == GM_SOURCE_GBNF)
        gbnf = constraint->text;
    /* To llama.cpp an empty grammar means no constraint. */
    if (!gbnf || !*gbnf || refusal->status == GM_ERROR_CANCELLED)
        return NULL;
    struct llama_sampler *sampler = llama_sampler_init_grammar(engine_vocab, gbnf, "root");
    if (sampler)
        (void)fprintf(stderr, "gramask: using llama.cpp's grammar sampler%s: %s\n",
                      constraint->max_tokens ? ", which doesn't steer" : "", refusal->message);
    return sampler;
}

struct llama_sampler *gramask_sampler_init(gm_cache *cache, const struct llama_vocab *engine_vocab,
                                           const gramask_constraint *constraint, gm_error *error) {
    gm_error unwanted;
    error = error ? error : &unwanted;
    gm_grammar *grammar = NULL;
    if (gm_cache_compile(cache, constraint->source, constraint->text, strlen(constraint->text),
                         constraint->options, &grammar, error) != GM_OK)
        return fall_back(engine_vocab, constraint, error);

    int32_t stops[GM_MAX_STOP_TOKENS];
    const gm_request request = {.size = sizeof request,
                                .grammar = grammar,
                                .stop_tokens = stops,
                                .stop_token_count = find_stops(engine_vocab, stops, GM_MAX_STOP_TOKENS),
                                .max_tokens = constraint->max_tokens};
    gm_matcher *matcher = NULL;
    const gm_status status = gm_matcher_create_for_request(&request, &matcher, error);
    gm_grammar_free(grammar);
    if (status != GM_OK)
        return NULL;
    struct llama_sampler *sampler = wrap(engine_vocab, matcher, false);
    if (!sampler)
        out_of_memory(error);
    return sampler;
}

size_t gramask_sampler_draft(const struct llama_sampler *sampler, llama_token *tokens, size_t capacity) {
    if (!sampler || sampler->iface != &methods || gramask_sampler_failed(sampler))
        return 0;
    return gm_matcher_get_forced_tokens(((const sampler_state *)sampler->ctx)->matcher, tokens, capacity);
}

bool gramask_sampler_failed(const struct llama_sampler *sampler) {
    return sampler && sampler->iface == &methods && ((const sampler_state *)sampler->ctx)->failed;
}
