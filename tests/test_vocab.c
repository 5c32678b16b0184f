/* Vocabularies: each file format gives the right bytes and stops, and a damaged file a clear error. */
#include "support/test.h"
#include "vocab/vocab.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define assert_token(vocab, id, literal) check_token(vocab, id, literal, sizeof(literal) - 1)
#define assert_stops(vocab, ...)                                                                             \
    check_stops(vocab, (const int32_t[]){__VA_ARGS__}, COUNT(((const int32_t[]){__VA_ARGS__})))

#define NAMING(...)                                                                                          \
    {                                                                                                        \
        .size = sizeof(gm_vocab_options), .special_tokens = (const gm_special_token[]){__VA_ARGS__},         \
        .special_token_count = COUNT(((const gm_special_token[]){__VA_ARGS__}))                              \
    }

static void assert_named(const gm_vocab *vocab, int32_t id, const char *name) {
    size_t length = 0;
    assert_string_equal(gm_vocab_token_name(vocab, id, &length), name);
    assert_int_equal(length, strlen(name));
    assert_int_equal(gm_vocab_find_token(vocab, name, length), id);
    assert_null(gm_vocab_token(vocab, id, NULL));
}

/* An empty text stands for a special token. */
static void check_token(const gm_vocab *vocab, int32_t id, const char *expected, size_t expected_length) {
    size_t length = 1;
    const char *bytes = gm_vocab_token(vocab, id, &length);
    assert_int_equal(length, expected_length);
    if (length)
        assert_memory_equal(bytes, expected, length);
    else
        assert_null(bytes);
}

static void check_stops(const gm_vocab *vocab, const int32_t *expected, size_t expected_count) {
    size_t count = 0;
    const int32_t *stops = gm_vocab_stop_tokens(vocab, &count);
    assert_int_equal(count, expected_count);
    assert_memory_equal(stops, expected, count * sizeof *stops);
}

static const char *write_text(const char *name, const char *text) {
    return scratch_file(name, text, strlen(text));
}

static gm_vocab *load(const char *path, const gm_vocab_options *options) {
    gm_vocab *vocab = NULL;
    gm_error error;
    gm_vocab_load(path, options, &vocab, &error);
    assert_string_equal(error.message, "");
    return vocab;
}

static gm_error assert_refused(const char *path, gm_status status, const char *cause) {
    gm_vocab *vocab = NULL;
    gm_error error;
    const gm_status returned = gm_vocab_load(path, NULL, &vocab, &error);
    assert_contains(error.message, cause);
    assert_int_equal(returned, status);
    assert_null(vocab);
    return error;
}

static void the_builtin_vocabulary_has_every_byte_and_never_changes(void **state) {
    (void)state;
    gm_vocab *vocab = NULL;
    assert_int_equal(gm_vocab_builtin(&vocab, NULL), GM_OK);
    for (int32_t byte = 0; byte < 256; byte++)
        check_token(vocab, byte, &(char){(char)byte}, 1);
    assert_stops(vocab, (int32_t)gm_vocab_size(vocab) - 1);
    assert_int_equal(vocab->fingerprint, 0x5DC34841AD55C575); /* tables saved for it must go on loading */
    gm_vocab_free(vocab);
}

static void raw_tokens_take_stops_and_padding(void **state) {
    (void)state;
    const char *const tokens[] = {"a\0b", NULL, "", "\n", "c"};
    const size_t lengths[] = {3, 9, 0, 1, 1};
    gm_vocab_options options = {
        .size = sizeof options, .stop_tokens = (const int32_t[]){3, 7, 3}, .stop_token_count = 3};
    gm_vocab *vocab = NULL;
    assert_int_equal(gm_vocab_create(tokens, lengths, 5, &options, &vocab, NULL), GM_OK);
    assert_int_equal(gm_vocab_size(vocab), 8);
    assert_stops(vocab, 3, 7);
    assert_token(vocab, 0, "a\0b");
    for (int32_t id = -1; id < 10; id++)
        if (id != 0 && id != 4)
            assert_token(vocab, id, "");

    gm_vocab *padded = NULL;
    options.token_count = 100;
    assert_int_equal(gm_vocab_create(tokens, lengths, 5, &options, &padded, NULL), GM_OK);
    assert_int_equal(gm_vocab_size(padded), 100);
    assert_int_equal(padded->fingerprint, vocab->fingerprint);
    gm_vocab *unstopped = NULL;
    assert_int_equal(gm_vocab_create(tokens, lengths, 5, NULL, &unstopped, NULL), GM_OK);
    assert_int_not_equal(unstopped->fingerprint, vocab->fingerprint);
    gm_vocab_free(vocab);
    gm_vocab_free(padded);
    gm_vocab_free(unstopped);
}

static void callers_name_special_tokens_and_the_fingerprint_stays(void **state) {
    (void)state;
    const char *const tokens[] = {"a", NULL, "<b>", NULL, "a"};
    const gm_vocab_options options = NAMING({"<b>", 7}, {"<b", 1}, {"<b>>", 5});
    gm_vocab *vocab = NULL;
    gm_vocab *unnamed = NULL;
    assert_int_equal(gm_vocab_create(tokens, NULL, 5, &options, &vocab, NULL), GM_OK);
    assert_int_equal(gm_vocab_create(tokens, NULL, 5, NULL, &unnamed, NULL), GM_OK);
    assert_int_equal(vocab->fingerprint, unnamed->fingerprint);
    assert_int_equal(gm_vocab_size(vocab), 8);
    assert_named(vocab, 7, "<b>");
    assert_named(vocab, 1, "<b");
    assert_named(vocab, 5, "<b>>");
    for (int32_t id = -2; id < 10; id += 2)
        assert_null(gm_vocab_token_name(vocab, id, NULL));
    assert_int_equal(gm_vocab_find_token(unnamed, "<b>", 3), 2);
    assert_int_equal(gm_vocab_find_token(vocab, "a", 1), 4);
    assert_int_equal(gm_vocab_find_token(vocab, "<", 1), -1);
    assert_int_equal(gm_vocab_find_token(vocab, "", 0), -1);
    gm_vocab_free(vocab);
    gm_vocab_free(unnamed);
}

static void wrong_arguments_are_refused(void **state) {
    (void)state;
    const char *const tokens[] = {"a"};
    gm_vocab *vocab = NULL;
    const gm_vocab_options wrong[] = {
        {0},
        {.size = sizeof *wrong, .stop_token_count = 1},
        {.size = sizeof *wrong, .stop_tokens = (const int32_t[]){-1}, .stop_token_count = 1},
        {.size = sizeof *wrong, .special_token_count = 1},
        NAMING({"<a>", -1}),
        NAMING({NULL, 1}),
        NAMING({"", 1}),
        NAMING({"<a>", 1}, {"<b>", 1}),
        NAMING({"<a>", 1}, {"<a>", 2})};
    for (size_t i = 0; i < COUNT(wrong); i++)
        assert_int_equal(gm_vocab_create(tokens, NULL, 1, &wrong[i], &vocab, NULL), GM_ERROR_ARGUMENT);
    const gm_vocab_options huge = {.size = sizeof huge, .token_count = SIZE_MAX};
    assert_int_equal(gm_vocab_create(tokens, NULL, 1, &huge, &vocab, NULL), GM_ERROR_LIMIT);
    assert_int_equal(gm_vocab_create(tokens, NULL, 0, NULL, &vocab, NULL), GM_ERROR_VOCABULARY);
    assert_int_equal(gm_vocab_create(tokens, NULL, 1, NULL, NULL, NULL), GM_ERROR_ARGUMENT);
    assert_int_equal(gm_vocab_load(NULL, NULL, &vocab, NULL), GM_ERROR_ARGUMENT);
}

static void tiktoken_files_read_alike_however_they_are_saved(void **state) {
    (void)state;
    const char *const spellings[] = {"YQ== 0\nAP8= 1\n4oKsIQ== 3\n= 4\n",
                                     "\xEF\xBB\xBFYQ== 0\r\nAP8= 1\r\n\r\n4oKsIQ== 3\r\n= 4\r\n\r\n",
                                     "  4oKsIQ==\t3 \rYQ  0\r= 4\rAP8= 1"};
    for (size_t i = 0; i < COUNT(spellings); i++) {
        gm_vocab *vocab = load(write_text("wörter.tiktoken", spellings[i]), NULL);
        assert_int_equal(gm_vocab_size(vocab), 5);
        assert_token(vocab, 0, "a");
        assert_token(vocab, 1, "\0\xFF");
        assert_token(vocab, 2, "");
        assert_token(vocab, 3, "€!");
        assert_int_equal(vocab->stop_count, 0);
        gm_vocab_free(vocab);
    }
}

#define TEKKEN(size, token)                                                                                  \
    "{\"config\":{\"default_num_special_tokens\":1,\"default_vocab_size\":" size "},\"vocab\":[" token "]}"

static void damaged_text_files_name_the_cause(void **state) {
    (void)state;
    const struct {
        const char *text;
        gm_status status;
        const char *cause;
    } faults[] = {
        {"", GM_ERROR_VOCABULARY, "the file is empty"},
        {"\n", GM_ERROR_VOCABULARY, "no text tokens"},
        {"YQ== 0\nY*== 1", GM_ERROR_SYNTAX, "base64 followed by a space (at line 2, column 2)"},
        {"YQ== 0\nYg== x", GM_ERROR_SYNTAX, "token ID that ends the line (at line 2, column 6)"},
        {"YQ== 0\nYg== 0", GM_ERROR_SYNTAX, "token ID 0 is given twice (at line 2"},
        {"YQ== 99999999999999999999999", GM_ERROR_LIMIT, "at most 2097152 token IDs"},
        {"\xFF\xFEY", GM_ERROR_SYNTAX, "UTF-16"},
        {"version https://git-lfs.github.com/spec/v1\n", GM_ERROR_SYNTAX, "Git LFS"},
        {"{\n\"model\": ", GM_ERROR_SYNTAX, "damaged: invalid JSON"},
        {"{\"type\":\"object\"}", GM_ERROR_SYNTAX, "no model.vocab"},
        {TEKKEN("3", "{}"), GM_ERROR_SYNTAX, "don't fit the 1 ranked tokens (at /config)"},
        {TEKKEN("99999999999", "{}"), GM_ERROR_LIMIT, "at most 2097152 token IDs"},
        {TEKKEN("2", "{\"rank\":1}"), GM_ERROR_SYNTAX, "expected rank 0 (at /vocab/0)"},
        {TEKKEN("2", "{\"rank\":0,\"token_bytes\":\"YQ*\"}"), GM_ERROR_SYNTAX, "not base64 (at /vocab/0)"},
        {"{\"model\":{\"vocab\":{\"a\":0}}}", GM_ERROR_UNSUPPORTED, "no decoder"},
        {"{\"model\":{\"vocab\":{}},\"decoder\":{\"type\":\"WordPiece\"}}", GM_ERROR_UNSUPPORTED,
         "WordPiece"},
        {"{\"model\":{\"vocab\":{\"a\":-1}},\"decoder\":{\"type\":\"ByteLevel\"}}", GM_ERROR_SYNTAX,
         "expected a token ID (at /model/vocab/a)"},
    };
    for (size_t i = 0; i < COUNT(faults); i++)
        assert_refused(write_text("damaged", faults[i].text), faults[i].status, faults[i].cause);
    assert_refused(scratch_path("missing"), GM_ERROR_IO, "missing: ");
}

static const char byte_level[] =
    "{\"added_tokens\": [{\"id\": 4, \"content\": \"<|end|>\", \"special\": true},"
    "                    {\"id\": 7, \"content\": \"</think>\", \"special\": false},"
    "                    {\"id\": 3, \"content\": \"  é\", \"special\": false}],"
    " \"decoder\": {\"type\": \"Sequence\", \"decoders\": [{\"type\": \"ByteLevel\"}]},"
    " \"model\": {\"unk_token\": null, \"vocab\":"
    "   {\"ĠcafÃ©Ċ\": 0, \"ĀġłŃ¡¬®ÿ!~\": 1, \"<0x41>\": 2, \"old\": 3, \"<|end|>\": 4, \"</s>\": 5}}}";

static void byte_level_pieces_become_bytes(void **state) {
    (void)state;
    gm_vocab *vocab = load(write_text("byte-level.json", byte_level), NULL);
    assert_int_equal(gm_vocab_size(vocab), 8);
    assert_token(vocab, 0, " café\n");
    assert_token(vocab, 1, "\0\x7F\xA0\xAD\xA1\xAC\xAE\xFF!~");
    assert_token(vocab, 2, "<0x41>");
    assert_token(vocab, 3, "  é");
    assert_named(vocab, 4, "<|end|>");
    assert_token(vocab, 5, "</s>");
    assert_token(vocab, 6, "");
    assert_token(vocab, 7, "</think>");
    assert_int_equal(vocab->stop_count, 0);
    assert_false(vocab->dummy_prefix);
    gm_vocab_free(vocab);
}

static void stops_come_from_the_files_beside_the_tokenizer(void **state) {
    (void)state;
    const char *folder = scratch_path("model");
    assert_int_equal(mkdir(folder, 0700), 0);
    const char *path = write_text("model/tokenizer.json", byte_level);
    write_text("model/tokenizer_config.json", "{\"eos_token\": {\"content\": \"</s>\"}}");
    write_text("model/generation_config.json", "\xEF\xBB\xBF{\"eos_token_id\": [4, 5, 9]}\r\n");
    gm_vocab *vocab = load(folder, NULL);
    assert_stops(vocab, 5, 4, 9);
    assert_named(vocab, 5, "</s>");
    gm_vocab_free(vocab);

    vocab = load(path, &(gm_vocab_options){.size = sizeof(gm_vocab_options),
                                           .stop_tokens = (const int32_t[]){6},
                                           .stop_token_count = 1});
    assert_stops(vocab, 6);
    gm_vocab_free(vocab);

    write_text("model/generation_config.json", "{\"eos_token_id\": 4,}");
    assert_int_equal(assert_refused(path, GM_ERROR_SYNTAX, "generation_config.json: ").column, 19);
    write_text("model/tokenizer_config.json", "{\"eos_token\": \"<stop>\"}");
    assert_refused(path, GM_ERROR_VOCABULARY, "no token \"<stop>\"");
}

static void config_json_gives_stops_but_no_stale_default(void **state) {
    (void)state;
    const char *folder = scratch_path("configured");
    assert_int_equal(mkdir(folder, 0700), 0);
    assert_refused(folder, GM_ERROR_IO, "no tokenizer.json, tekken.json or tokenizer.model");
    write_text("configured/tokenizer.json", byte_level);
    write_text("configured/config.json",
               "{\"limit\": [NaN, -Infinity], \"note\": \"\\\"\", \"top\": Infinity,"
               " \"eos_token_id\": null, \"text_config\": {\"eos_token_id\": [2, 4]}}");
    gm_vocab *vocab = load(folder, NULL);
    assert_stops(vocab, 2, 4);
    gm_vocab_free(vocab);

    write_text("configured/generation_config.json", "{\"eos_token_id\": 5}");
    vocab = load(folder, NULL);
    assert_stops(vocab, 5, 4);
    gm_vocab_free(vocab);
}

static void tekken_ranks_follow_the_special_tokens(void **state) {
    (void)state;
    gm_vocab *vocab = load(GM_SOURCE_DIR "/tests/fuzz/inputs/vocab/tekken.json", NULL);
    assert_int_equal(gm_vocab_size(vocab), 6);
    assert_stops(vocab, 1);
    assert_named(vocab, 2, "[THINK]");
    assert_named(vocab, 3, "<SPECIAL_3>");
    assert_token(vocab, 4, "\"");
    assert_token(vocab, 5, " \xC3");
    gm_vocab_free(vocab);
}

static size_t read_input(const char *path, char *bytes, size_t capacity) {
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    const size_t length = fread(bytes, 1, capacity, file);
    assert_int_equal(fclose(file), 0);
    return length;
}

static void a_sentencepiece_model_is_read_whole_or_refused(void **state) {
    (void)state;
    char bytes[1024];
    const size_t length =
        read_input(GM_SOURCE_DIR "/tests/fuzz/inputs/vocab/sentencepiece.model", bytes, sizeof bytes);
    const char *folder = scratch_path("pieces");
    assert_int_equal(mkdir(folder, 0700), 0);
    for (size_t cut = 10; cut < length; cut++)
        assert_refused(scratch_file("pieces/tokenizer.model", bytes, cut), GM_ERROR_SYNTAX,
                       "damaged SentencePiece model");

    scratch_file("pieces/tokenizer.model", bytes, length);
    write_text("pieces/tokenizer_config.json",
               "{\"eos_token\": \"<|end|>\", \"added_tokens_decoder\": {"
               "\"7\": {\"content\": \"<|end|>\", \"special\": true}, \"8\": {\"content\": \"<b>\"}}}");
    gm_vocab *vocab = load(folder, NULL);
    assert_stops(vocab, 1, 7);
    assert_named(vocab, 0, "<unk>");
    assert_named(vocab, 1, "<eos>");
    assert_token(vocab, 2, "\"");
    assert_token(vocab, 3, " é");
    assert_token(vocab, 4, "  ");
    assert_named(vocab, 7, "<|end|>");
    assert_token(vocab, 8, "<b>");
    assert_true(vocab->dummy_prefix);
    gm_vocab_free(vocab);
}

static void sentencepiece_pieces_become_bytes(void **state) {
    (void)state;
    gm_vocab *vocab = load(GM_SOURCE_DIR "/tests/fuzz/inputs/vocab/byte_fallback.json", NULL);
    assert_token(vocab, 0, "");
    assert_token(vocab, 1, "");
    assert_token(vocab, 2, "\n");
    assert_token(vocab, 3, "\xFF");
    assert_token(vocab, 4, " é  ");
    assert_token(vocab, 5, "<0xZZ>");
    assert_true(vocab->dummy_prefix);
    gm_vocab_free(vocab);

    vocab = load(GM_SOURCE_DIR "/tests/fuzz/inputs/vocab/unigram.json", NULL);
    assert_token(vocab, 0, " a");
    assert_token(vocab, 1, "");
    assert_token(vocab, 2, "<0x41>");
    assert_false(vocab->dummy_prefix);
    gm_vocab_free(vocab);
}

/* Both files were written by the gguf package. */
static void gguf_files_give_tokens_and_stops(void **state) {
    (void)state;
    gm_vocab *vocab = load(GM_SOURCE_DIR "/tests/fuzz/inputs/vocab/llama.gguf", NULL);
    assert_int_equal(gm_vocab_size(vocab), 8);
    assert_stops(vocab, 2, 7);
    assert_named(vocab, 0, "<unk>");
    assert_named(vocab, 1, "<s>");
    assert_token(vocab, 3, "\n");
    assert_token(vocab, 4, " é");
    assert_token(vocab, 5, "<tool>");
    assert_token(vocab, 6, "");
    assert_true(vocab->dummy_prefix);
    gm_vocab_free(vocab);

    vocab = load(GM_SOURCE_DIR "/tests/fuzz/inputs/vocab/gpt2.gguf", NULL);
    assert_stops(vocab, 3);
    assert_token(vocab, 0, " café\n");
    assert_token(vocab, 1, "<0x41>");
    assert_token(vocab, 2, "é");
    assert_false(vocab->dummy_prefix);
    gm_vocab_free(vocab);
}

static void a_gguf_file_is_read_no_further_than_its_metadata(void **state) {
    (void)state;
    char bytes[1024];
    const size_t length = read_input(GM_SOURCE_DIR "/tests/fuzz/inputs/vocab/gpt2.gguf", bytes, sizeof bytes);
    for (size_t cut = 8; cut < length; cut++)
        assert_refused(scratch_file("cut.gguf", bytes, cut), GM_ERROR_SYNTAX, "ends inside its metadata");

    const char *path = scratch_file("large.gguf", bytes, length);
    assert_int_equal(truncate(path, (off_t)8 << 30), 0);
    gm_vocab *vocab = load(path, NULL);
    assert_int_equal(gm_vocab_size(vocab), 4);
    gm_vocab_free(vocab);
}

static void llama_3_loads(void **state) {
    (void)state;
    const gm_vocab_options options = {.size = sizeof options,
                                      .stop_tokens = (const int32_t[]){128001, 128008, 128009},
                                      .stop_token_count = 3,
                                      .token_count = 128256};
    gm_vocab *vocab = load(shared_path("tokenizers/llama3.tiktoken"), &options);
    assert_int_equal(gm_vocab_size(vocab), 128256);
    assert_stops(vocab, 128001, 128008, 128009);
    assert_token(vocab, 0, "!");
    assert_token(vocab, 188, "\0");
    assert_token(vocab, 1917, " world");
    assert_token(vocab, 128000, "");
    gm_vocab_free(vocab);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_builtin_vocabulary_has_every_byte_and_never_changes),
        cmocka_unit_test(raw_tokens_take_stops_and_padding),
        cmocka_unit_test(callers_name_special_tokens_and_the_fingerprint_stays),
        cmocka_unit_test(wrong_arguments_are_refused),
        cmocka_unit_test(tiktoken_files_read_alike_however_they_are_saved),
        cmocka_unit_test(damaged_text_files_name_the_cause),
        cmocka_unit_test(byte_level_pieces_become_bytes),
        cmocka_unit_test(stops_come_from_the_files_beside_the_tokenizer),
        cmocka_unit_test(config_json_gives_stops_but_no_stale_default),
        cmocka_unit_test(tekken_ranks_follow_the_special_tokens),
        cmocka_unit_test(a_sentencepiece_model_is_read_whole_or_refused),
        cmocka_unit_test(sentencepiece_pieces_become_bytes),
        cmocka_unit_test(gguf_files_give_tokens_and_stops),
        cmocka_unit_test(a_gguf_file_is_read_no_further_than_its_metadata),
        cmocka_unit_test(llama_3_loads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
