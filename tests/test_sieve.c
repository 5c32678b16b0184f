/* The sieve's DFA and the boxes of odd tokens, against a walk of each token. */
#include "core/boxes.h"
#include "core/lengths.h"
#include "matcher/matcher.h"
#include "matcher/sieve.h"
#include "support/masks.h"

#include <string.h>

enum { WORDS = 256 };

static uint32_t fate_counts[GM_BOX_MIXED + 1];

static void assert_sifted(const gm_query *query, gm_item_run run, const uint32_t *words) {
    for (const gm_item *item = run.items; item < run.items + run.count; item++)
        if ((words[gm_item_token(*item) / 32] >> *item % 32 & 1U) !=
            gm_allows_token(query, gm_item_token(*item)))
            fail_msg("token %u is wrong with a budget of %u", gm_item_token(*item), query->budget);
}

static void assert_all_agree(const gm_query *query) {
    const gm_tokens *tokens = query->tokens;
    const gm_item_run odd = {tokens->odd_tokens, tokens->odd_count};
    const gm_item_run all = {tokens->sorted, tokens->sorted_count};
    uint32_t words[WORDS];
    gm_sieve sieve;
    gm_sieve_start(&sieve, query);
    memset(words, 0x55, sizeof words);
    gm_sift_odd_tokens(&sieve, odd, (gm_layer){0}, words, WORDS);
    assert_sifted(query, odd, words);
    memset(words, 0xAA, sizeof words);
    gm_sift_items(&sieve, all, (gm_layer){0}, words, WORDS);
    assert_sifted(query, all, words);
    for (const gm_item *item = odd.items + tokens->boxes[0].count; item < odd.items + odd.count; item++) {
        const gm_box_fate verdict = gm_try_box(query, &tokens->boxes[gm_item_length(*item)]);
        fate_counts[verdict]++;
        if (verdict != GM_BOX_MIXED)
            assert_int_equal(verdict == GM_BOX_ALLOWED, gm_allows_token(query, gm_item_token(*item)));
    }
}

static void assert_agree_along(const gm_vocab *vocab, const char *schema, const char *text) {
    gm_grammar *grammar = NULL;
    gm_matcher *matcher = NULL;
    assert_int_equal(gm_compile_json_schema(vocab, schema, strlen(schema), NULL, &grammar, NULL), GM_OK);
    assert_int_equal(gm_matcher_create(grammar, &matcher), GM_OK);
    for (; *text; text++) {
        assert_int_equal(gm_matcher_accept_text(matcher, text, 1), 1);
        gm_query query = gm_sequence_query(&matcher->vocab, &matcher->sequence);
        assert_all_agree(&query);
        gm_log log;
        const uint32_t cost = gm_finish_tokens(query.table, gm_cursor_at(query.position, &log));
        for (query.budget = cost - (cost != 0); query.budget <= cost + 2; query.budget++)
            assert_all_agree(&query);
    }
    gm_matcher_free(matcher);
    gm_grammar_free(grammar);
}

static void every_token_gets_the_verdict_of_its_own_walk(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"{\"type\":\"string\",\"minLength\":3,\"maxLength\":5}", "\"a\\n中é\""},
        {"{\"type\":\"string\",\"pattern\":\"^[^中д]*(中xyz|д.)?$\"}", "\"a 丰中x"},
        {"{\"type\":\"string\",\"pattern\":\"^.+-.{4}$\"}", "\"a-é-中"},
        {"{\"type\":\"object\",\"properties\":{\"b\":{},\"中\":{}},\"additionalProperties\":{}}",
         "{ \"a\":1,\"ab\":[2],\"é\":3,\"a中\":4,\"a"},
        {"{\"propertyNames\":{\"pattern\":\"^[a-zé]{1,2}$\"}}", "{\"a\":1,\"ab\":2,\"aé\":3,\"a"},
        {"{\"uniqueItems\":true,\"items\":{\"type\":[\"string\",\"integer\"]}}", "[\"a\", 12,\"aé\",1,\"a"}};
    gm_vocab *vocab = ragged_vocab();
    const gm_tokens *tokens = &vocab->index->tokens;
    assert_in_range(tokens->word_count, 1, WORDS);
    assert_int_equal(tokens->box_count, GM_MOST_BOXES);
    for (uint32_t i = 0; i < COUNT(cases); i++)
        assert_agree_along(vocab, cases[i][0], cases[i][1]);
    for (uint32_t fate = 0; fate < COUNT(fate_counts); fate++)
        assert_true(fate_counts[fate] > 1000);
    gm_vocab_free(vocab);
}

/* Each byte of a long token leads to a new count. */
static void tokens_are_walked_once_the_places_run_out(void **state) {
    (void)state;
    gm_vocab *vocab = awkward_vocab(3, 2000);
    assert_in_range(vocab->index->tokens.word_count, 1, WORDS);
    assert_agree_along(vocab, "{\"type\":\"string\",\"minLength\":110,\"maxLength\":115}", "\"ab");
    gm_vocab_free(vocab);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_token_gets_the_verdict_of_its_own_walk),
                                       cmocka_unit_test(tokens_are_walked_once_the_places_run_out)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
