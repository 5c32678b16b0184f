/* The model-written cases in tests/data, through the masks and the validator. A line has an `id`, a `schema`
 * (or request), perhaps the options `allow_refusal` and `trigger`, and either
 *   error: [status, its pointer, part of its message], of which the last two may be left out, or
 *   accept, reject and unspelled (valid, but not in the form that the masks allow): lists of texts.
 * A long text is a list of parts, where [string, n] stands for n of that string. */
#include "support/test.h"

#include "base/file.h"
#include "json/writer.h"

#include <gramask/validate.h>
#include <stdlib.h>
#include <string.h>

typedef struct case_file {
    const char *path;
    bool rejects_are_invalid; /* and not just spelled in a way that the output rules forbid */
    gm_vocab *vocab;
} case_file;

typedef struct compiled_case {
    const char *id;
    gm_text schema;
    gm_compile_options options;
    const gm_vocab *vocab;
    gm_grammar *grammar;
} compiled_case;

static gm_text expand(gm_context *context, const gm_json *text) {
    gm_writer writer = {0};
    for (const gm_json *part = text->items; text->count && part < text->items + text->count; part++) {
        const gm_text piece = part->count ? part->items[0].text : part->text;
        for (long i = part->count ? strtol(part->items[1].text.bytes, NULL, 10) : 1; i > 0; i--)
            gm_write(context, &writer, piece.bytes, piece.length);
    }
    return text->count ? gm_written(context, &writer) : text->text;
}

static int32_t longest_token(const gm_vocab *vocab, const char *bytes, size_t left, size_t *length) {
    int32_t longest = (uint8_t)*bytes;
    *length = 1;
    for (int32_t token = 256; token < (int32_t)gm_vocab_size(vocab); token++) {
        size_t size = 0;
        const char *piece = gm_vocab_token(vocab, token, &size);
        if (size > *length && size <= left && *piece == *bytes && memcmp(piece, bytes, size) == 0) {
            longest = token;
            *length = size;
        }
    }
    return longest;
}

/* Takes long tokens at the start of a text and single bytes after that, which keeps huge texts quick. */
static bool masks_allow(gm_context *context, const compiled_case *each, gm_text text) {
    const size_t word_count = gm_vocab_size(each->vocab) / 32 + 1;
    uint32_t *words = GM_NEW(context, uint32_t, word_count);
    gm_matcher *matcher = NULL;
    assert_int_equal(gm_matcher_create(each->grammar, &matcher), GM_OK);
    bool allowed = true;
    for (size_t at = 0, length = 1; allowed && at < text.length; at += length) {
        length = 1;
        const int32_t token = at < 500
                                  ? longest_token(each->vocab, text.bytes + at, text.length - at, &length)
                                  : (uint8_t)text.bytes[at];
        assert_int_equal(gm_matcher_fill_bitmask(matcher, words, word_count), GM_OK);
        allowed = (words[token / 32] >> token % 32 & 1U) != 0;
        assert_int_equal(gm_matcher_accept_token(matcher, token) == GM_OK, allowed);
    }
    allowed &= gm_matcher_is_complete(matcher);
    gm_matcher_free(matcher);
    return allowed;
}

static bool validates(const compiled_case *each, gm_text text) {
    gm_report *report = NULL;
    assert_int_equal(gm_validate(each->schema.bytes, each->schema.length, text.bytes, text.length,
                                 &each->options, &report, NULL),
                     GM_OK);
    const gm_outcome outcome = gm_report_outcome(report);
    gm_report_free(report);
    return outcome == GM_OUTCOME_VALUE || outcome == GM_OUTCOME_REFUSAL;
}

/* `valid` is NULL where the validator may say either. */
static void check_texts(gm_context *context, const compiled_case *each, const gm_json *texts, bool allowed,
                        const bool *valid) {
    for (uint32_t i = 0; texts && i < texts->count; i++) {
        const gm_text text = expand(context, &texts->items[i]);
        if (masks_allow(context, each, text) != allowed)
            fail_msg("%s: the masks are wrong about %.200s", each->id, text.bytes);
        if (valid && validates(each, text) != *valid)
            fail_msg("%s: the validator is wrong about %.200s", each->id, text.bytes);
    }
}

static void check_error(const compiled_case *each, const gm_json *expected, const gm_error *error) {
    static const char *const NAMES[] = {[GM_ERROR_SYNTAX] = "SYNTAX",
                                        [GM_ERROR_SCHEMA] = "SCHEMA",
                                        [GM_ERROR_UNSUPPORTED] = "UNSUPPORTED",
                                        [GM_ERROR_UNSATISFIABLE] = "UNSATISFIABLE",
                                        [GM_ERROR_STRICT] = "STRICT"};
    if (!expected || !NAMES[error->status] || !gm_text_is(expected->items[0].text, NAMES[error->status]))
        fail_msg("%s: unexpected status %d: %s", each->id, error->status, error->message);
    else if (expected->count > 1)
        assert_string_equal(error->pointer, expected->items[1].text.bytes);
    if (expected && expected->count > 2)
        assert_contains(error->message, expected->items[2].text.bytes);
}

static void check_case(gm_context *context, const case_file *file, const gm_json *line) {
    gm_writer schema = {0};
    gm_write_json(context, &schema, gm_json_get(line, "schema"), 0);
    const gm_json *trigger = gm_json_get(line, "trigger");
    compiled_case each = {.id = gm_json_get(line, "id")->text.bytes,
                          .schema = gm_written(context, &schema),
                          .options = {.size = sizeof each.options,
                                      .allow_refusal = gm_json_get(line, "allow_refusal") != NULL,
                                      .tool_trigger = trigger ? trigger->text.bytes : NULL},
                          .vocab = file->vocab};
    gm_error error;
    gm_compile_request(each.vocab, each.schema.bytes, each.schema.length, &each.options, &each.grammar,
                       &error);
    if (!each.grammar || gm_json_get(line, "error"))
        check_error(&each, gm_json_get(line, "error"), &error);
    check_texts(context, &each, gm_json_get(line, "accept"), true, &(bool){true});
    check_texts(context, &each, gm_json_get(line, "unspelled"), false, &(bool){true});
    check_texts(context, &each, gm_json_get(line, "reject"), false,
                file->rejects_are_invalid ? &(bool){false} : NULL);
    gm_grammar_free(each.grammar);
}

static void check_file(gm_context *context, void *argument) {
    const case_file *file = argument;
    const gm_text all = gm_read_file(context, file->path);
    assert_true(all.length > 0);
    for (const char *line = all.bytes, *end = NULL; line < all.bytes + all.length; line = end + 1) {
        end = memchr(line, '\n', (size_t)(all.bytes + all.length - line));
        assert_non_null(end);
        check_case(context, file, gm_json_parse(context, (gm_text){line, (size_t)(end - line)}));
    }
}

static void run_file(case_file file) {
    assert_int_equal(gm_vocab_builtin(&file.vocab, NULL), GM_OK);
    assert_int_equal(gm_context_run(NULL, check_file, &file, NULL), GM_OK);
    gm_vocab_free(file.vocab);
}

static void faults_reported_against_other_libraries(void **state) {
    (void)state;
    run_file((case_file){.path = GM_SOURCE_DIR "/tests/data/language.jsonl"});
}

static void provider_requests(void **state) {
    (void)state;
    run_file((case_file){.path = GM_SOURCE_DIR "/tests/data/requests.jsonl", .rejects_are_invalid = true});
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(faults_reported_against_other_libraries),
                                       cmocka_unit_test(provider_requests)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
