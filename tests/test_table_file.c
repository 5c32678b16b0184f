/* Saving and loading tables: round trips, damage of every kind, and the kept file of version 1. */
#define _POSIX_C_SOURCE 200809L
#include "support/masks.h"
#include "support/quotes.h"

#include "matcher/matcher.h"
#include "table/file.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_BYTES = 1 << 17 };

typedef struct file_bytes {
    _Alignas(GM_BLOCK_ALIGNMENT) uint8_t bytes[MOST_BYTES];
    size_t length;
} file_bytes;

static gm_vocab *vocab;
static gm_grammar *original;
static file_bytes saved;

static void read_bytes(const char *path, file_bytes *file) {
    FILE *stream = fopen(path, "rb");
    assert_non_null(stream);
    file->length = fread(file->bytes, 1, MOST_BYTES, stream);
    assert_true(feof(stream));
    assert_int_equal(fclose(stream), 0);
}

/* Made once, by `gramask compile tests/data/version1.schema.json -o tests/data/version1.table`. Never make it
   again: it stands for the files that users have. */
#define KEPT_FILE GM_SOURCE_DIR "/tests/data/version1.table"

static int set_up(void **state) {
    (void)state;
    read_bytes(GM_SOURCE_DIR "/tests/data/version1.schema.json", &saved);
    assert_int_equal(gm_vocab_builtin(&vocab, NULL), GM_OK);
    assert_int_equal(
        gm_compile_json_schema(vocab, (const char *)saved.bytes, saved.length, NULL, &original, NULL), GM_OK);
    for (uint32_t kind = 0; kind < GM_SECTION_TOKEN_EDGES; kind++)
        assert_int_not_equal(original->block->sections[kind].count, 0);
    assert_int_equal(gm_grammar_save(original, scratch_path("original"), NULL), GM_OK);
    read_bytes(scratch_path("original"), &saved);
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    gm_grammar_free(original);
    gm_vocab_free(vocab);
    return 0;
}

/* The built-in vocabulary as a folder, whose config.json makes a stop of one of its text tokens. */
static gm_vocab *builtin_with_implied_stop(int32_t stop) {
    assert_int_equal(mkdir(scratch_path("model"), 0700), 0);
    FILE *file = fopen(scratch_path("model/tekken.json"), "w");
    assert_non_null(file);
    const int32_t count = (int32_t)gm_vocab_size(vocab) - 1;
    (void)fprintf(
        file, "{\"config\":{\"default_num_special_tokens\":0,\"default_vocab_size\":%d},\"vocab\":[", count);
    for (int32_t token = 0; token < count; token++) {
        size_t length = 0;
        const uint8_t *bytes = (const uint8_t *)gm_vocab_token(vocab, token, &length);
        (void)fprintf(file, "%s{\"rank\":%d,\"token_bytes\":\"", token ? "," : "", token);
        for (size_t bit = 0; bit < length * 8; bit += 6) {
            const uint32_t pair = bytes[bit / 8] << 8 | (bit / 8 + 1 < length ? bytes[bit / 8 + 1] : 0);
            (void)fputc(
                "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"[pair >> (10 - bit % 8) &
                                                                                   63],
                file);
        }
        (void)fputs("\"}", file);
    }
    (void)fputs("]}", file);
    assert_int_equal(fclose(file), 0);
    char config[64];
    scratch_file("model/config.json", config,
                 (size_t)snprintf(config, sizeof config, "{\"eos_token_id\":%d}", stop));
    gm_vocab *loaded = NULL;
    assert_int_equal(gm_vocab_load(scratch_path("model"), NULL, &loaded, NULL), GM_OK);
    return loaded;
}

static void a_kept_table_opens_after_a_text_token_is_read_as_a_stop(void **state) {
    (void)state;
    gm_vocab *changed = builtin_with_implied_stop(gm_vocab_find_token(vocab, "\":", 2));
    assert_int_not_equal(changed->fingerprint, vocab->fingerprint);
    gm_grammar *grammar = NULL;
    gm_error error;
    gm_grammar_load(changed, KEPT_FILE, &grammar, &error);
    assert_string_equal(error.message, "");
    for (uint32_t seed = 0; seed < 4; seed++)
        assert_int_equal(assert_masks_agree(grammar, KEPT_FILE, seed, 200).rowless, 0);
    gm_grammar_free(grammar);
    gm_vocab_free(changed);
}

static void assert_refused(const gm_vocab *with, const char *path, gm_status status, const char *cause) {
    gm_grammar *grammar = original;
    gm_error error;
    assert_int_equal(gm_grammar_load(with, path, &grammar, &error), status);
    assert_null(grammar);
    assert_contains(error.message, cause);
    assert_contains(error.message, path);
}

static void assert_holds_original(const char *path) {
    static file_bytes found;
    read_bytes(path, &found);
    assert_int_equal(found.length, saved.length);
    assert_memory_equal(found.bytes, saved.bytes, saved.length);
}

static void a_loaded_table_equals_the_saved_one(void **state) {
    (void)state;
    gm_grammar *loaded = NULL;
    assert_int_equal(gm_grammar_load(vocab, scratch_path("original"), &loaded, NULL), GM_OK);
    assert_int_equal(loaded->block->bytes, original->block->bytes);
    assert_memory_equal(loaded->block, original->block, original->block->bytes);
    assert_int_equal(gm_grammar_save(loaded, scratch_path("again"), NULL), GM_OK);
    assert_holds_original(scratch_path("again"));
    gm_grammar_free(loaded);
}

static void version_1_still_opens(void **state) {
    (void)state;
    /* Each is refused at its last byte. */
    static const char *const refused[] = {"{}",
                                          "{'name':'a'",
                                          "{'name':'abcdefghi",
                                          "{'name':'ab','code':'ab'",
                                          "{'name':'ab','tags':['red','r",
                                          "{'name':'ab','notes':['x','x'",
                                          "{'name':'ab','other':'",
                                          "{'name':'ab','name'"};
    gm_grammar *kept = NULL;
    gm_matcher *matcher = NULL;
    assert_int_equal(gm_grammar_load(vocab, KEPT_FILE, &kept, NULL), GM_OK);
    size_t count = 0;
    const gm_warning *warnings = gm_grammar_warnings(kept, &count);
    assert_true(count > 0);
    assert_string_equal(warnings[0].pointer, "/properties/name/format");
    assert_contains(warnings[0].message, "nickname");

    assert_int_equal(gm_matcher_create(kept, &matcher), GM_OK);
    for (uint32_t i = 0; i < COUNT(refused); i++) {
        const size_t length = strlen(refused[i]);
        assert_int_equal(gm_matcher_accept_text(matcher, with_quotes(refused[i]), length), length - 1);
        gm_matcher_reset(matcher);
    }
    const char *valid = with_quotes("{'name': 'café', 'code': 'abc', 'tags': [1, 'red'], 'notes': ['x', "
                                    "'y'], 'next': {'name': 'ab'}, 'n': 10}");
    assert_int_equal(gm_matcher_accept_text(matcher, valid, strlen(valid)), strlen(valid));
    assert_true(gm_matcher_is_complete(matcher));
    assert_int_equal(assert_masks_agree_along(kept, valid).rowless, 0);
    gm_matcher_free(matcher);
    gm_grammar_free(kept);
}

/* The built-in tokens, padded, perhaps with two of them swapped. */
static gm_vocab *remade_vocab(bool swapped) {
    const char *tokens[1024] = {0};
    size_t lengths[COUNT(tokens)] = {0};
    for (int32_t id = 0; id < (int32_t)COUNT(tokens); id++)
        tokens[id] = gm_vocab_token(vocab, id < 2 ? id ^ swapped : id, &lengths[id]);
    gm_vocab *remade = NULL;
    assert_int_equal(gm_vocab_create(tokens, lengths, COUNT(tokens), NULL, &remade, NULL), GM_OK);
    return remade;
}

static void a_table_names_its_vocabulary(void **state) {
    (void)state;
    gm_vocab *other = remade_vocab(true);
    assert_refused(other, scratch_path("original"), GM_ERROR_VOCABULARY, "another vocabulary");
    gm_vocab_free(other);

    gm_vocab *padded = remade_vocab(false);
    gm_grammar *loaded = NULL;
    assert_int_equal(gm_grammar_load(padded, scratch_path("original"), &loaded, NULL), GM_OK);
    assert_int_equal(assert_masks_agree(loaded, "padded", 0, 20).rowless, 0);
    gm_grammar_free(loaded);
    gm_vocab_free(padded);
}

static void accidents_are_named(void **state) {
    (void)state;
    static file_bytes file;
    assert_refused(vocab, scratch_path("absent"), GM_ERROR_IO, "No such file");
    assert_refused(vocab, scratch_file("empty", "", 0), GM_ERROR_SYNTAX, "not a Gramask table");
    assert_refused(vocab, scratch_file("schema", "{\"type\": 1}", 11), GM_ERROR_SYNTAX,
                   "not a Gramask table");
    for (size_t length = 8; length < saved.length; length += 1 + length / 8)
        assert_refused(vocab, scratch_file("short", saved.bytes, length), GM_ERROR_SYNTAX, "cut short");
    assert_refused(vocab, scratch_file("long", saved.bytes, saved.length + 1), GM_ERROR_SYNTAX, "more bytes");
    for (size_t place = offsetof(gm_file_header, padding); place < saved.length; place += 1 + place / 8) {
        file = saved;
        file.bytes[place] ^= 4;
        assert_refused(vocab, scratch_file("flipped", file.bytes, file.length), GM_ERROR_SYNTAX, "checksum");
    }
    file = saved;
    file.bytes[offsetof(gm_file_header, version)] = 3;
    assert_refused(vocab, scratch_file("newer", file.bytes, file.length), GM_ERROR_UNSUPPORTED, "version 3");
}

/* Writes the saved file with one word of its table changed, under a right checksum. */
static const char *forge(size_t offset, uint32_t value) {
    static file_bytes file;
    file = saved;
    memcpy(file.bytes + sizeof(gm_file_header) + offset, &value, sizeof value);
    const uint64_t checksum = gm_file_checksum(file.bytes, file.length);
    memcpy(file.bytes + offsetof(gm_file_header, checksum), &checksum, sizeof checksum);
    return scratch_file("forged", file.bytes, file.length);
}

static void no_row_may_hold_a_special_token(void **state) {
    (void)state;
    const uint32_t stop = (uint32_t)gm_vocab_stop_tokens(vocab, NULL)[0];
    const gm_section *sections = original->block->sections;
    assert_refused(vocab, forge(sections[GM_SECTION_ITEMS].offset, stop), GM_ERROR_SYNTAX, "item 0");
    assert_refused(vocab,
                   forge(sections[GM_SECTION_BITMAPS].offset + stop / 32 * sizeof stop, 1U << stop % 32),
                   GM_ERROR_SYNTAX, "bitmap word");
}

static void a_failed_save_keeps_the_old_file(void **state) {
    (void)state;
    const char *path = scratch_file("kept", saved.bytes, saved.length);
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &limit), 0);
    assert_true(signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, limit.rlim_max}), 0);
    gm_error error;
    const gm_status status = gm_grammar_save(original, path, &error);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
    assert_int_equal(status, GM_ERROR_IO);
    assert_contains(error.message, "File too large");
    assert_holds_original(path);

    DIR *folder = opendir(scratch_path(""));
    assert_non_null(folder);
    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder))
        assert_null(strstr(entry->d_name, ".gramask"));
    assert_int_equal(closedir(folder), 0);
}

static void saving_respects_what_is_there(void **state) {
    (void)state;
    const char *target = scratch_file("target", "old", 3);
    struct stat found;
    assert_int_equal(chmod(target, 0640), 0);
    assert_int_equal(symlink(target, scratch_path("link")), 0);
    assert_int_equal(gm_grammar_save(original, scratch_path("link"), NULL), GM_OK);
    assert_holds_original(target);
    assert_int_equal(stat(target, &found), 0);
    assert_int_equal(found.st_mode & 0777, 0640);

    gm_error error;
    assert_int_equal(mkfifo(scratch_path("pipe"), 0600), 0);
    assert_int_equal(gm_grammar_save(original, scratch_path("pipe"), &error), GM_ERROR_IO);
    assert_contains(error.message, "not a regular file");
    assert_int_equal(gm_grammar_save(original, scratch_path("absent/table"), &error), GM_ERROR_IO);
    assert_contains(error.message, "absent/table: No such file");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loaded_table_equals_the_saved_one),
        cmocka_unit_test(a_kept_table_opens_after_a_text_token_is_read_as_a_stop),
        cmocka_unit_test(version_1_still_opens),
        cmocka_unit_test(a_table_names_its_vocabulary),
        cmocka_unit_test(accidents_are_named),
        cmocka_unit_test(no_row_may_hold_a_special_token),
        cmocka_unit_test(a_failed_save_keeps_the_old_file),
        cmocka_unit_test(saving_respects_what_is_there)};
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
