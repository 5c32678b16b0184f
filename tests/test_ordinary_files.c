/* Input as editors really save it, in any locale, gives the very table that a clean copy does. */
#define _GNU_SOURCE
#include "support/test.h"
#include "table/grammar.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef __typeof__(gm_compile_json_schema) compiler;

static const struct {
    compiler *compile;
    const char *text;
} samples[] = {
    {gm_compile_json_schema, "{\n \"properties\": {\n  \"größe\": {\"minimum\": 0.5, \"multipleOf\": 0.25},\n"
                             "  \"天気\": {\"enum\": [1.5E1, \"İı\"]},\n"
                             "  \"ID\": {\"pattern\": \"^\\\\w\\\\p{Script=Cyrillic}$\"}\n }\n}\n"},
    {gm_compile_request,
     "{\n \"contents\": [],\n \"generationConfig\": {\n"
     "  \"responseSchema\": {\"type\": \"ARRAY\", \"items\": {\"type\": \"STRING\"}}\n }\n}\n"},
    {gm_compile_gbnf, "# Größe\nroot ::= ID (\n \",\" ID # more\n)*\n\nID ::= [I-é]+ |\n \"天\"\n"},
};

static const char tokenizer[] = "{\n \"decoder\": {\"type\": \"ByteLevel\"},\n"
                                " \"model\": {\n  \"vocab\": {\"ĠÃ©\": 0,\n  \"I\": 1}\n }\n}\n";

typedef struct style {
    const char *start, *newline, *indent, *end;
} style;

static const style styles[] = {{"", "\n", " ", ""},
                               {"\xEF\xBB\xBF", "\r\n", "    ", ""},
                               {"\n\n", " \n", "\t", "\n \n"},
                               {"", "\r", "", ""}};

static char *restyle(const char *text, const style *wanted) {
    char *saved = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&saved, &length);
    (void)fputs(wanted->start, stream);
    for (bool indenting = false; *text; text++) {
        indenting = *text == '\n' || (indenting && *text == ' ');
        (void)(indenting ? fputs(*text == '\n' ? wanted->newline : wanted->indent, stream)
                         : fputc(*text, stream));
    }
    (void)fputs(wanted->end, stream);
    assert_int_equal(fclose(stream), 0);
    return saved;
}

static gm_vocab *vocab;

static gm_grammar *compile_sample(size_t sample, const style *wanted) {
    char *text = restyle(samples[sample].text, wanted);
    gm_grammar *grammar = NULL;
    gm_error error;
    samples[sample].compile(vocab, text, strlen(text), NULL, &grammar, &error);
    assert_string_equal(error.message, "");
    free(text);
    return grammar;
}

static void check_every_style(const char *locale) {
    for (size_t sample = 0; sample < COUNT(samples); sample++) {
        assert_non_null(setlocale(LC_ALL, "C"));
        gm_grammar *clean = compile_sample(sample, &styles[0]);
        assert_non_null(setlocale(LC_ALL, locale));
        for (size_t i = 0; i < COUNT(styles); i++) {
            gm_grammar *grammar = compile_sample(sample, &styles[i]);
            assert_memory_equal(grammar->block, clean->block, gm_grammar_table_bytes(clean));
            gm_grammar_free(grammar);
        }
        gm_grammar_free(clean);
    }
    for (size_t i = 0; i < COUNT(styles); i++) {
        char *text = restyle(tokenizer, &styles[i]);
        gm_vocab *loaded = NULL;
        assert_int_equal(
            gm_vocab_load(scratch_file("sözlük 語.json", text, strlen(text)), NULL, &loaded, NULL), GM_OK);
        assert_int_equal(gm_vocab_size(loaded), 2);
        assert_memory_equal(gm_vocab_token(loaded, 0, NULL), " é", 3);
        gm_vocab_free(loaded);
        free(text);
    }
}

static void the_way_a_file_is_saved_does_not_matter(void **state) {
    (void)state;
    check_every_style("C");
}

/* Turkish has a decimal comma and a dotless i, and in this encoding bytes past ASCII are letters. */
static void the_locale_does_not_matter(void **state) {
    (void)state;
    if (!setlocale(LC_ALL, "tr_TR.ISO-8859-9")) {
        print_message("skipped: the locale tr_TR.ISO-8859-9 is missing\n");
        skip();
    }
    assert_string_equal(localeconv()->decimal_point, ",");
    check_every_style("tr_TR.ISO-8859-9");
}

static void broken_json_gets_the_same_line_however_it_is_saved(void **state) {
    (void)state;
    const uint32_t lines[COUNT(styles)] = {3, 3, 5, 3};
    for (size_t i = 0; i < COUNT(styles); i++) {
        char *text = restyle("{\n \"type\": \"object\",\n\"é\" {}\n}", &styles[i]);
        gm_grammar *grammar = NULL;
        gm_error error;
        assert_int_equal(gm_compile_request(vocab, text, strlen(text), NULL, &grammar, &error),
                         GM_ERROR_SYNTAX);
        assert_int_equal(error.line, lines[i]);
        assert_int_equal(error.column, 5);
        free(text);
    }
}

static void utf16_is_named(void **state) {
    (void)state;
    for (size_t sample = 0; sample < COUNT(samples); sample++)
        for (size_t form = 0; form < 4; form++) {
            const size_t big_endian = form % 2;
            const size_t skipped = form & 2; /* the BOM */
            char text[] = {big_endian ? '\xFE' : '\xFF', big_endian ? '\xFF' : '\xFE', 0, 0, 0, 0};
            text[2 + big_endian] = samples[sample].text[0];
            text[4 + big_endian] = samples[sample].text[1];
            gm_grammar *grammar = NULL;
            gm_error error;
            samples[sample].compile(vocab, text + skipped, sizeof text - skipped, NULL, &grammar, &error);
            assert_contains(error.message, "UTF-16; save it as UTF-8");
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_way_a_file_is_saved_does_not_matter),
        cmocka_unit_test(the_locale_does_not_matter),
        cmocka_unit_test(broken_json_gets_the_same_line_however_it_is_saved),
        cmocka_unit_test(utf16_is_named),
    };
    assert_int_equal(gm_vocab_builtin(&vocab, NULL), GM_OK);
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    gm_vocab_free(vocab);
    return failed;
}
