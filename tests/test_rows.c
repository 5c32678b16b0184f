/* Rows against the plain reference, bit for bit. */
#include "support/masks.h"

#include <string.h>

static const char *const REGEXES[] = {"[a-z]+",
                                      "[a-z]{3,9}",
                                      "[a-z0-9-]{1,300}",
                                      ".{0,12}",
                                      "[^\"]*\"",
                                      "[\\s\\S]{2,140}",
                                      "(\\w+ )*\\w+\\.",
                                      "\\d{4}-\\d\\d-\\d\\d",
                                      "[a-z.]+@[a-z]+\\.(com|org)",
                                      "\\p{L}{1,20}",
                                      "(a|bbb|é|😀){2,7}",
                                      "[A-Z][a-z]{0,5}( [A-Z][a-z]{0,5}){1,2}",
                                      ".*ab.*",
                                      "\\s*\\S+"};

static void check_regexes(const gm_vocab *vocab, uint32_t steps) {
    for (uint32_t i = 0; i < COUNT(REGEXES); i++) {
        gm_grammar *grammar = NULL;
        assert_int_equal(gm_compile_regex(vocab, REGEXES[i], strlen(REGEXES[i]), NULL, &grammar, NULL),
                         GM_OK);
        assert_int_equal(assert_masks_agree(grammar, REGEXES[i], i, steps).rowless, 0);
        gm_grammar_free(grammar);
    }
}

static void awkward_vocabularies(void **state) {
    (void)state;
    for (uint32_t seed = 0; seed < 3; seed++) {
        gm_vocab *vocab = awkward_vocab(seed, seed * 3000);
        check_regexes(vocab, 60);
        gm_vocab_free(vocab);
    }
}

static void real_vocabularies(void **state) {
    (void)state;
    static const char *const names[] = {"tokenizers/llama3.tiktoken", "tokenizers/qwen.tiktoken"};
    for (uint32_t i = 0; i < COUNT(names); i++) {
        gm_vocab *vocab = NULL;
        assert_int_equal(gm_vocab_load(shared_path(names[i]), NULL, &vocab, NULL), GM_OK);
        check_regexes(vocab, 4);
        gm_vocab_free(vocab);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(awkward_vocabularies),
                                       cmocka_unit_test(real_vocabularies)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
