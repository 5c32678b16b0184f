/* Runs each fuzz target on the inputs kept in its folder. */
#include "base/file.h"
#include "fuzz/targets.h"
#include "support/test.h"

#include <glob.h>

#define REPLAY(target)                                                                                       \
    {                                                                                                        \
        .name = #target, .test_func = replay_folder,                                                         \
        .initial_state = &(folder){fuzz_##target, GM_SOURCE_DIR "/tests/fuzz/inputs/" #target "/*", NULL},   \
    }

typedef struct folder {
    fuzz_target *target;
    const char *pattern, *path;
} folder;

static void replay_file(gm_context *context, void *argument) {
    const folder *inputs = argument;
    const gm_text text = gm_read_file(context, inputs->path);
    inputs->target(gm_duplicate(context, text.bytes, text.length, 1), text.length);
}

static void replay_folder(void **state) {
    folder *inputs = *state;
    glob_t found;
    assert_int_equal(glob(inputs->pattern, 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        inputs->path = found.gl_pathv[i];
        print_message("%s\n", inputs->path);
        assert_int_equal(gm_context_run(NULL, replay_file, inputs, NULL), GM_OK);
    }
    globfree(&found);
}

/* Otherwise the table fuzzer would get no further than the vocabulary's fingerprint. */
static void the_table_seeds_load(void **state) {
    (void)state;
    gm_vocab *vocab = NULL;
    glob_t found;
    assert_int_equal(gm_vocab_builtin(&vocab, NULL), GM_OK);
    assert_int_equal(glob(GM_SOURCE_DIR "/tests/fuzz/inputs/table/*.table", 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        gm_grammar *grammar = NULL;
        assert_int_equal(gm_grammar_load(vocab, found.gl_pathv[i], &grammar, NULL), GM_OK);
        gm_grammar_free(grammar);
    }
    globfree(&found);
    gm_vocab_free(vocab);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        REPLAY(schema), REPLAY(request), REPLAY(regex),
        REPLAY(gbnf),   REPLAY(lark),    REPLAY(tag),
        REPLAY(vocab),  REPLAY(table),   cmocka_unit_test(the_table_seeds_load),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
