/* Uses the installed headers and library as an engine would. */
#include <gramask/batch.h>
#include <gramask/gramask.h>
#include <stdio.h>
#include <string.h>

int main(void) {
    const char *const tokens[] = {"\"", "a", "1", "true"};
    const char schema[] = "{\"type\": \"string\", \"pattern\": \"^\\\\p{Ll}$\"}";
    gm_vocab *vocab = NULL;
    gm_grammar *grammar = NULL;
    gm_matcher *matcher = NULL;
    gm_error error = {0};
    uint32_t mask = 0;
    if (gm_vocab_create(tokens, NULL, 4, NULL, &vocab, &error) ||
        gm_compile_json_schema(vocab, schema, strlen(schema), NULL, &grammar, &error) ||
        gm_matcher_create(grammar, &matcher) || gm_matcher_accept_token(matcher, 0) ||
        gm_matcher_fill_bitmask(matcher, &mask, 1)) {
        printf("failed: %s\n", error.message);
        return 1;
    }

    /* With a GPU or without one, and whichever way the library was built, this gives a status. */
    const gm_batch_options options = {.size = sizeof options, .device = GM_DEVICE_CUDA};
    gm_batch *batch = NULL;
    const gm_status device = gm_batch_create(vocab, &options, &batch, &error);
    printf("gramask %s: mask %#x; CUDA: %s\n", gm_version(), mask, gm_status_string(device));

    gm_batch_free(batch);
    gm_matcher_free(matcher);
    gm_grammar_free(grammar);
    gm_vocab_free(vocab);
    return mask == 1U << 1 && (device == GM_OK || device == GM_ERROR_NO_DEVICE) ? 0 : 1;
}
