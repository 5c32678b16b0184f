/* An input is plain text, as a user would write it. Its length picks the options, and its hash the walk. */
#define _GNU_SOURCE
#include "fuzz/targets.h"
#include "../support/repeats.h"

#include "fuzz/walk.h"
#include "support/test.h"
#include "table/file.h"

#include <gramask/validate.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum { WORK = 1000000 }; /* small, so that the fuzzer gets through many inputs */

static const gm_vocab *builtin(void) {
    static gm_vocab *vocab;
    if (!vocab)
        assert_int_equal(gm_vocab_builtin(&vocab, NULL), GM_OK);
    return vocab;
}

static gm_compile_options options_for(size_t length) {
    static const gm_compile_options choices[] = {
        {.max_whitespace = 2},
        {.whitespace = GM_WHITESPACE_COMPACT, .any_order = true},
        {.whitespace = GM_WHITESPACE_SPACED, .max_depth = 3, .allow_refusal = true},
        {.whitespace = GM_WHITESPACE_COMPACT, .lenient = true}};
    gm_compile_options options = choices[length % COUNT(choices)];
    options.size = sizeof options;
    options.max_work = WORK;
    options.tool_trigger = "<a>";
    options.tool_closer = "</a>";
    return options;
}

static void check_error(gm_status status, const gm_error *error, const void *result) {
    assert_int_equal(error->status, status);
    assert_int_equal(result != NULL, status == GM_OK);
    assert_int_equal(error->message[0] == '\0', status == GM_OK);
}

static bool skips_a_keyword(const gm_grammar *grammar) {
    size_t count = 0;
    const gm_warning *warnings = gm_grammar_warnings(grammar, &count);
    while (count && warnings[count - 1].kind != GM_WARNING_SKIPPED)
        count--;
    return count > 0;
}

/* Returns a document that must be valid, or no bytes. */
static gm_text compile_and_walk(__typeof__(gm_compile_regex) *compile, const char *bytes, size_t length) {
    const gm_compile_options options = options_for(length);
    gm_grammar *grammar = NULL;
    gm_error error;
    const gm_status status = compile(builtin(), bytes, length, &options, &grammar, &error);
    check_error(status, &error, grammar);
    if (!grammar)
        return (gm_text){0};
    const gm_text document = walk_grammar(grammar, WALK_FINISHES, XXH3_64bits(bytes, length));
    const bool enforced = !skips_a_keyword(grammar);
    gm_grammar_free(grammar);
    return enforced ? document : (gm_text){0};
}

/* The validator also gets the schemas that don't compile, as their own instance. */
static void validate(const char *schema, size_t length, gm_text document) {
    const gm_compile_options options = options_for(length);
    const gm_text text = document.bytes ? document : (gm_text){schema, length};
    gm_report *report = NULL;
    gm_error error;
    const gm_status status = gm_validate(schema, length, text.bytes, text.length, &options, &report, &error);
    check_error(status, &error, report);
    size_t count = 0;
    const gm_finding *findings = report ? gm_report_findings(report, &count) : NULL;
    if (document.bytes && count && !only_repeats_bounded_names(report, schema, length))
        fail_msg("the masks allow %.*s, but: %s", (int)text.length, text.bytes, findings->message);
    gm_report_free(report);
}

void fuzz_schema(const char *bytes, size_t length) {
    validate(bytes, length, compile_and_walk(gm_compile_json_schema, bytes, length));
}

void fuzz_request(const char *bytes, size_t length) {
    validate(bytes, length, compile_and_walk(gm_compile_request, bytes, length));
    const gm_compile_options options = options_for(length);
    gm_report *report = NULL;
    gm_error error;
    const gm_status status = gm_strict_rewrite(bytes, length, &options, &report, &error);
    check_error(status, &error, report);
    gm_report_free(report);
}

void fuzz_regex(const char *bytes, size_t length) {
    compile_and_walk(gm_compile_regex, bytes, length);
}

void fuzz_lark(const char *bytes, size_t length) {
    compile_and_walk(gm_compile_lark, bytes, length);
}

void fuzz_gbnf(const char *bytes, size_t length) {
    compile_and_walk(gm_compile_gbnf, bytes, length);
}

void fuzz_tag(const char *bytes, size_t length) {
    compile_and_walk(gm_compile_structural_tag, bytes, length);
}

/* Overwriting a file would wait for the disk. */
static const char *input_file(const char *name, const char *bytes, size_t length) {
    (void)remove(scratch_path(name));
    return scratch_file(name, bytes, length);
}

/* The checksum is put right, as for a table. */
static gm_status deserialize_forged(const char *bytes, size_t length, gm_vocab **vocab, gm_error *error) {
    enum { FLAGS_AT = 12, CHECKSUM_AT = 24, HEADER_BYTES = 32 };
    char *forged = memcpy(malloc(length), bytes, length);
    if (length >= HEADER_BYTES) {
        uint32_t flags = 0;
        memcpy(&flags, forged + FLAGS_AT, sizeof flags);
        const uint64_t checksum = XXH3_64bits_withSeed(forged + HEADER_BYTES, length - HEADER_BYTES, flags);
        memcpy(forged + CHECKSUM_AT, &checksum, sizeof checksum);
    }
    const gm_status status = gm_vocab_deserialize(forged, length, vocab, error);
    free(forged);
    return status;
}

static void check_round_trip(const gm_vocab *vocab) {
    const size_t length = gm_vocab_serialize(vocab, NULL, 0);
    char *both = malloc(2 * length);
    gm_vocab *copy = NULL;
    assert_int_equal(gm_vocab_deserialize(both, gm_vocab_serialize(vocab, both, length), &copy, NULL), GM_OK);
    assert_int_equal(gm_vocab_serialize(copy, both + length, length), length);
    assert_memory_equal(both, both + length, length);
    gm_vocab_free(copy);
    free(both);
}

/* What follows a line of dashes stands in for the files beside a tokenizer. */
void fuzz_vocab(const char *bytes, size_t length) {
    static const char divider[] = "\n---\n";
    static const char schema[] =
        "{\"anyOf\":[{\"type\":\"string\",\"maxLength\":9},{\"items\":{\"pattern\":\"^[a-é]+$\"}}]}";
    const char *end = memmem(bytes, length, divider, strlen(divider));
    const size_t first = end ? (size_t)(end - bytes) : length;
    const gm_text config =
        end ? (gm_text){end + strlen(divider), length - first - strlen(divider)} : (gm_text){"{}", 2};
    input_file("tokenizer_config.json", config.bytes, config.length);
    input_file("generation_config.json", config.bytes, config.length);
    input_file("config.json", config.bytes, config.length);

    gm_vocab *vocab = NULL;
    gm_grammar *grammar = NULL;
    gm_error error;
    gm_status status = length >= 8 && memcmp(bytes, "\x89GMVOCAB", 8) == 0
                           ? deserialize_forged(bytes, length, &vocab, &error)
                           : gm_vocab_load(input_file("tokenizer.json", bytes, first), NULL, &vocab, &error);
    check_error(status, &error, vocab);
    if (!vocab)
        return;
    check_round_trip(vocab);
    status = gm_compile_json_schema(vocab, schema, strlen(schema), NULL, &grammar, &error);
    check_error(status, &error, grammar);
    if (grammar)
        walk_grammar(grammar, WALK_AGREES, XXH3_64bits(bytes, length));
    gm_grammar_free(grammar);
    gm_vocab_free(vocab);
}

/* The checksum is put right, as a forger would, so that the checks behind it are reached. */
static const char *forge(const char *bytes, size_t length) {
    char *file = malloc(length + 1);
    assert_non_null(file);
    memcpy(file, bytes, length);
    if (length >= sizeof(gm_file_header)) {
        const uint64_t checksum = gm_file_checksum(file, length);
        memcpy(file + offsetof(gm_file_header, checksum), &checksum, sizeof checksum);
    }
    const char *path = input_file("table", file, length);
    free(file);
    return path;
}

void fuzz_table(const char *bytes, size_t length) {
    gm_grammar *grammar = NULL;
    gm_error error;
    const gm_status status = gm_grammar_load(builtin(), forge(bytes, length), &grammar, &error);
    check_error(status, &error, grammar);
    if (grammar)
        walk_grammar(grammar, WALK_SURVIVES, XXH3_64bits(bytes, length));
    gm_grammar_free(grammar);
}
