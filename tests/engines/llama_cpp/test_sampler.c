/* The sampler through llama.cpp's own calls, on the vocabulary of the GGUF file that is named. */
#include "sampler.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

static const struct llama_vocab *engine_vocab;
static gm_vocab *vocab;
static gm_cache *cache;

static struct llama_sampler *sampler_for(gm_source source, const char *text) {
    return gramask_sampler_init(cache, engine_vocab, &(gramask_constraint){.source = source, .text = text},
                                NULL);
}

static llama_token token(char letter) {
    return gm_vocab_find_token(vocab, &letter, 1);
}

/* One candidate, as llama.cpp's server tries first. */
static bool allows(struct llama_sampler *sampler, llama_token id) {
    llama_token_data candidate = {id, 1, 0};
    llama_sampler_apply(sampler, &(llama_token_data_array){&candidate, 1, -1, true});
    assert_true(candidate.logit == 1 || candidate.logit == -INFINITY);
    return candidate.logit == 1;
}

static void a_clone_and_a_reset_go_their_own_ways(void **state) {
    (void)state;
    struct llama_sampler *sampler = sampler_for(GM_SOURCE_REGEX, "xy");
    llama_sampler_accept(sampler, token('x'));
    struct llama_sampler *twin = llama_sampler_clone(sampler);
    assert_false(allows(sampler, token('x')));
    llama_sampler_reset(sampler);
    assert_true(allows(sampler, token('x')));
    llama_sampler_free(sampler);
    assert_true(allows(twin, token('y')));
    assert_false(allows(twin, llama_vocab_eos(engine_vocab)));
    llama_sampler_accept(twin, token('y'));
    assert_true(allows(twin, llama_vocab_eos(engine_vocab)));
    assert_false(allows(twin, -1) || allows(twin, INT32_MAX));
    llama_sampler_free(twin);
}

static void after_a_forbidden_token_it_can_only_stop(void **state) {
    (void)state;
    struct llama_sampler *sampler = sampler_for(GM_SOURCE_REGEX, "x and more");
    llama_sampler_accept(sampler, token('y'));
    assert_true(gramask_sampler_failed(sampler));
    for (llama_token id = 0; id < llama_vocab_n_tokens(engine_vocab); id++)
        assert_int_equal(allows(sampler, id), llama_vocab_is_eog(engine_vocab, id));
    llama_token draft[4];
    assert_int_equal(gramask_sampler_draft(sampler, draft, 4), 0);
    llama_sampler_reset(sampler);
    assert_false(gramask_sampler_failed(sampler));
    assert_int_not_equal(gramask_sampler_draft(sampler, draft, 4), 0);
    llama_sampler_free(sampler);
}

static void what_neither_can_enforce_has_no_sampler(void **state) {
    (void)state;
    assert_null(sampler_for(GM_SOURCE_GBNF, ""));
    assert_null(sampler_for(GM_SOURCE_GBNF, "root ::= missing"));
    assert_null(sampler_for(GM_SOURCE_JSON_SCHEMA, "{\"type\":"));
}

int main(int count, char **arguments) {
    struct llama_model_params parameters = llama_model_default_params();
    parameters.vocab_only = true;
    struct llama_model *model = count == 2 ? llama_model_load_from_file(arguments[1], parameters) : NULL;
    if (!model)
        return EXIT_FAILURE;
    engine_vocab = llama_model_get_vocab(model);
    if (gramask_load_vocab(arguments[1], engine_vocab, &vocab, NULL) != GM_OK ||
        gm_cache_create(vocab, 1 << 20, &cache, NULL) != GM_OK)
        return EXIT_FAILURE;
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_clone_and_a_reset_go_their_own_ways),
                                       cmocka_unit_test(after_a_forbidden_token_it_can_only_stop),
                                       cmocka_unit_test(what_neither_can_enforce_has_no_sampler)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
