/* Vocabularies that drop a first space, or lack tokens for some bytes. */
#include "support/masks.h"

#include <string.h>

static gm_status compile(const gm_vocab *vocab, const char *regex, gm_grammar **out, gm_error *error) {
    return gm_compile_regex(vocab, regex, strlen(regex), NULL, out, error);
}

static bool accepts(const gm_grammar *grammar, const char *text) {
    gm_matcher *matcher = NULL;
    assert_int_equal(gm_matcher_create(grammar, &matcher), GM_OK);
    const bool whole = gm_matcher_accept_text(matcher, text, strlen(text)) == strlen(text) &&
                       gm_matcher_is_complete(matcher);
    gm_matcher_free(matcher);
    return whole;
}

static gm_vocab *sentencepiece_vocab(bool decoded_alone) {
    static const char json[] =
        "{\"decoder\": {\"type\": \"Metaspace\", \"replacement\": \"▁\", \"prepend_scheme\": \"first\"},"
        " \"model\": {\"type\": \"BPE\", \"vocab\": {\"▁\": 0, \"a\": 1, \"b\": 2, \"▁a\": 3, \"▁▁\": 4,"
        " \"▁▁a\": 5, \"ab\": 6, \"▁ab\": 7, \"▁aba\": 8, \"é\": 9}}}";
    gm_vocab *vocab = NULL;
    const gm_vocab_options options = {.size = sizeof options, .decoded_alone = decoded_alone};
    assert_int_equal(
        gm_vocab_load(scratch_file("tokenizer.json", json, strlen(json)), &options, &vocab, NULL), GM_OK);
    return vocab;
}

static void a_first_space_is_text_unless_the_output_is_decoded_alone(void **state) {
    (void)state;
    static const struct {
        bool decoded_alone;
        const char *regex, *allowed[2], *refused[2];
    } cases[] = {
        {true, "ab", {"ab", " ab"}, {"  ab", "a b"}},        {true, " a", {"  a", "  a"}, {" a", "   a"}},
        {true, "[ ab]{0,2}", {"", " ab"}, {"aba", "  ab"}},  {false, "ab|b", {"ab", "b"}, {" ab", " b"}},
        {false, " a|b", {" a", "b"}, {"  a", "a"}},          {false, "[ ab]*", {" a", ""}, {"é", " é"}},
        {false, "[ ab]{3}", {"a b", "ab "}, {" ab", " aba"}}};
    for (uint32_t i = 0; i < COUNT(cases); i++) {
        gm_vocab *vocab = sentencepiece_vocab(cases[i].decoded_alone);
        gm_grammar *grammar = NULL;
        assert_int_equal(compile(vocab, cases[i].regex, &grammar, NULL), GM_OK);
        for (uint32_t j = 0; j < 2; j++) {
            assert_true(accepts(grammar, cases[i].allowed[j]));
            assert_false(accepts(grammar, cases[i].refused[j]));
        }
        assert_int_equal(assert_masks_agree(grammar, cases[i].regex, i, 40).rowless, 0);
        gm_grammar_free(grammar);
        gm_vocab_free(vocab);
    }
}

/* Printable ASCII without the bytes of `missing`, and one more token. */
static gm_vocab *ascii_vocab(const char *missing, const char *extra) {
    char bytes[128][2] = {0};
    const char *tokens[128] = {extra};
    for (int byte = ' '; byte <= '~'; byte++) {
        bytes[byte][0] = (char)byte;
        tokens[byte] = strchr(missing, byte) ? NULL : bytes[byte];
    }
    gm_vocab *vocab = NULL;
    assert_int_equal(gm_vocab_create(tokens, NULL, COUNT(tokens), NULL, &vocab, NULL), GM_OK);
    return vocab;
}

static void a_needed_byte_is_named(void **state) {
    (void)state;
    static const struct {
        const char *regex, *missing, *extra, *named;
    } cases[] = {{"a=b", "=", NULL, "0x3D '='"},  {"a=b", "=", "a=", "0x3D '='"},
                 {"café", "", NULL, "0xC3,"},     {"a|bc", "c", NULL, "0x63 'c'"},
                 {"(é1)*", "1", "é", "0x31 '1'"}, {".*", "", "\xC3", "0x80,"},
                 {".*", "", "é", NULL},           {"[a-c]x|[e]x", "abc", NULL, NULL},
                 {"a(=b)?", "=b", NULL, NULL},    {"-?\\d+", "-123", NULL, NULL}};
    for (uint32_t i = 0; i < COUNT(cases); i++) {
        gm_vocab *vocab = ascii_vocab(cases[i].missing, cases[i].extra);
        gm_grammar *grammar = NULL;
        gm_error error;
        assert_int_equal(compile(vocab, cases[i].regex, &grammar, &error),
                         cases[i].named ? GM_ERROR_VOCABULARY : GM_OK);
        if (cases[i].named)
            assert_contains(error.message, cases[i].named);
        else
            assert_masks_agree(grammar, cases[i].regex, i, 10);
        gm_grammar_free(grammar);
        gm_vocab_free(vocab);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_first_space_is_text_unless_the_output_is_decoded_alone),
        cmocka_unit_test(a_needed_byte_is_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
