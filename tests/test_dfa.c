/* Operations on DFAs, against running every short text through the operands. */
#include "automata/nfa.h"
#include "base/utf8.h"
#include "support/test.h"
#include "json/json.h"

#include <stdlib.h>
#include <string.h>

enum { LETTERS = 3, LONGEST = 6, TEXTS = 1093, ROUNDS = 150 }; /* TEXTS is 1 + 3 + ... + 3^6 */

/* Shortest first. Lasts until the next call. */
static gm_text nth_text(uint32_t n) {
    static char bytes[LONGEST];
    size_t length = 0;
    for (; n > 0; n = (n - 1) / LETTERS)
        bytes[length++] = (char)('a' + (n - 1) % LETTERS);
    return (gm_text){bytes, length};
}

static uint32_t pick(unsigned *seed, uint32_t count) {
    return (uint32_t)rand_r(seed) % count;
}

static const gm_dfa *random_dfa(gm_context *context, unsigned *seed) {
    gm_dfa_builder builder = {.context = context};
    const uint32_t states = 1 + pick(seed, 6);
    for (uint32_t state = 0; state < states; state++) {
        gm_dfa_add_state(&builder, pick(seed, 2));
        for (uint32_t letter = 'a' + LETTERS; letter-- > 'a';)
            if (pick(seed, 5))
                gm_dfa_add_edge(&builder, state, letter, letter, pick(seed, states));
    }
    return gm_dfa_finish(&builder);
}

static void assert_same_dfa(const gm_dfa *a, const gm_dfa *b) {
    assert_int_equal(a->state_count, b->state_count);
    assert_memory_equal(a->labels, b->labels, a->state_count * sizeof *a->labels);
    assert_memory_equal(a->first_edge, b->first_edge, (a->state_count + 1) * sizeof *a->first_edge);
    assert_memory_equal(a->edges, b->edges, a->first_edge[a->state_count] * sizeof *a->edges);
}

static void check_products(gm_context *context, void *seed) {
    const gm_dfa *const pair[] = {random_dfa(context, seed), random_dfa(context, seed)};
    const gm_dfa *both = gm_dfa_intersect(context, pair[0], pair[1]);
    const gm_dfa *either = gm_dfa_union(context, pair[0], pair[1]);
    const gm_dfa *only_first = gm_dfa_subtract(context, pair[0], pair[1]);
    const gm_dfa *not_first = gm_dfa_complement(context, pair[0]);
    const gm_dfa *classes = gm_dfa_split(context, gm_dfa_split(context, NULL, pair[0]), pair[1]);
    for (uint32_t n = 0; n < TEXTS; n++) {
        const gm_text text = nth_text(n);
        const bool in[] = {gm_dfa_run(pair[0], text), gm_dfa_run(pair[1], text)};
        assert_int_equal(gm_dfa_run(both, text), in[0] && in[1]);
        assert_int_equal(gm_dfa_run(either, text), in[0] || in[1]);
        assert_int_equal(gm_dfa_run(only_first, text), in[0] && !in[1]);
        assert_int_equal(gm_dfa_run(not_first, text), !in[0]);
        assert_int_equal(gm_dfa_run(classes, text), 1 + 2 * in[0] + in[1]);
    }
    /* One language has one minimal DFA, however it was reached. */
    assert_same_dfa(gm_dfa_union(context, both, only_first), gm_dfa_minimize(context, pair[0]));
    assert_true(gm_dfa_accepts_all(gm_dfa_union(context, pair[0], not_first)));
    assert_int_equal(gm_dfa_intersect(context, pair[0], not_first)->state_count, 0);
}

static void check_concatenation(gm_context *context, void *seed) {
    const gm_dfa *head = random_dfa(context, seed);
    const gm_dfa *tail = random_dfa(context, seed);
    gm_nfa nfa = {.context = context};
    for (int i = 0; i < 3; i++)
        gm_nfa_add_state(&nfa);
    gm_nfa_add_dfa(&nfa, 0, head, 1);
    gm_nfa_add_dfa(&nfa, 1, tail, 2);
    const gm_dfa *joined = gm_nfa_determinize(&nfa, 0, 2);
    for (uint32_t n = 0; n < TEXTS; n++) {
        const gm_text text = nth_text(n);
        bool splits = false;
        for (size_t cut = 0; cut <= text.length; cut++)
            splits |= gm_dfa_run(head, (gm_text){text.bytes, cut}) &&
                      gm_dfa_run(tail, (gm_text){text.bytes + cut, text.length - cut});
        assert_int_equal(gm_dfa_run(joined, text), splits);
    }
}

static void check_listing(gm_context *context, void *seed) {
    const uint32_t least = pick(seed, 3);
    const gm_dfa *source = random_dfa(context, seed);
    const gm_dfa *finite = gm_dfa_intersect(context, source, gm_dfa_lengths(context, least, LONGEST));
    uint32_t expected = 0;
    for (uint32_t n = 0; n < TEXTS; n++)
        expected += nth_text(n).length >= least && gm_dfa_run(source, nth_text(n));
    gm_text *texts = NULL;
    uint32_t count = 0;
    assert_false(expected > 0 && gm_dfa_enumerate(context, finite, expected - 1, &texts, &count));
    assert_false(gm_dfa_enumerate(context, gm_dfa_complement(context, finite), UINT32_MAX, &texts, &count));
    assert_true(gm_dfa_enumerate(context, finite, expected, &texts, &count));
    assert_int_equal(count, expected);
    assert_same_dfa(gm_dfa_minimize(context, gm_dfa_texts(context, texts, count)), finite);
}

static bool spells(const gm_dfa *spelled, gm_text bytes) {
    uint32_t state = 0;
    for (size_t i = 0; i < bytes.length; i++)
        state = gm_dfa_next(spelled, state, (uint8_t)bytes.bytes[i]);
    return state != GM_NO_STATE && spelled->labels[state];
}

/* Ranges that start and end around the places where UTF-8 or JSON changes its form. */
static void check_spelling(gm_context *context, void *seed) {
    static const uint32_t seams[] = {2,      '\n',   ' ',    '\\',    0x80,    0x800,
                                     0x1000, 0xD7FD, 0xE002, 0x10000, 0x10FFFD};
    gm_dfa_builder builder = {.context = context};
    gm_dfa_add_state(&builder, 0);
    gm_dfa_add_state(&builder, 1);
    for (size_t i = 0, low = 0; i < COUNT(seams); i++) {
        const uint32_t high = seams[i] - 2 + pick(seed, 5);
        if (pick(seed, 2) && (high < GM_FIRST_SURROGATE || low > GM_LAST_SURROGATE))
            gm_dfa_add_edge(&builder, 0, (uint32_t)low, high, 1);
        low = high + 1;
    }
    const gm_dfa *dfa = gm_dfa_finish(&builder);
    const gm_dfa *plain = gm_dfa_spell(context, dfa, GM_SPELL_UTF8);
    const gm_dfa *shortest = gm_dfa_spell(context, dfa, GM_SPELL_SHORTEST);
    for (size_t i = 0; i < COUNT(seams); i++)
        for (uint32_t code = seams[i] - 2; code <= seams[i] + 2; code++) {
            char bytes[4];
            const gm_text text = {bytes, gm_utf8_encode(code, bytes)};
            const gm_text escaped = gm_spell_text(context, text);
            const bool member = gm_dfa_run(dfa, text);
            assert_int_equal(spells(plain, text), member);
            assert_int_equal(spells(shortest, escaped), member);
            assert_int_equal(spells(shortest, text), member && gm_text_equal(text, escaped));
        }
}

static void check_escapes(gm_context *context, void *argument) {
    (void)argument;
    static const struct {
        const char *bytes;
        bool shortest, any;
    } cases[] = {{"é", 1, 1},
                 {"\\n", 1, 1},
                 {"\\u001f", 1, 1},
                 {"\\u001F", 0, 1},
                 {"\\u000a", 0, 1},
                 {"\\/", 0, 1},
                 {"\\uD7FF", 0, 1},
                 {"\\ud83d\\uDE00", 0, 1},
                 {"\\ud83d", 0, 0},
                 {"\\ude00", 0, 0},
                 {"\\ud83d\\u0041", 0, 0},
                 {"\\x41", 0, 0},
                 {"\"", 0, 0},
                 {"\n", 0, 0},
                 {"\xC0\x80", 0, 0},
                 {"\xE0\x9F\xBF", 0, 0},
                 {"\xED\xA0\x80", 0, 0},
                 {"\xF4\x90\x80\x80", 0, 0}};
    const gm_dfa *one = gm_dfa_lengths(context, 1, 1);
    for (size_t i = 0; i < COUNT(cases); i++) {
        const gm_text bytes = {cases[i].bytes, strlen(cases[i].bytes)};
        assert_int_equal(spells(gm_dfa_spell(context, one, GM_SPELL_SHORTEST), bytes), cases[i].shortest);
        assert_int_equal(spells(gm_dfa_spell(context, one, GM_SPELL_ESCAPES), bytes), cases[i].any);
    }
}

static void repeat(gm_task *check, int rounds) {
    unsigned seed = 1;
    while (rounds-- > 0)
        assert_int_equal(gm_context_run(NULL, check, &seed, NULL), GM_OK);
}

static void products_are_exact_and_minimal(void **state) {
    (void)state;
    repeat(check_products, ROUNDS);
}

static void subset_construction_concatenates(void **state) {
    (void)state;
    repeat(check_concatenation, ROUNDS);
}

static void finite_languages_are_listed_and_rebuilt(void **state) {
    (void)state;
    repeat(check_listing, ROUNDS);
}

static void spelling_keeps_the_characters(void **state) {
    (void)state;
    repeat(check_spelling, ROUNDS);
}

static void only_well_formed_characters_are_spelled(void **state) {
    (void)state;
    repeat(check_escapes, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(products_are_exact_and_minimal),
        cmocka_unit_test(subset_construction_concatenates),
        cmocka_unit_test(finite_languages_are_listed_and_rebuilt),
        cmocka_unit_test(spelling_keeps_the_characters),
        cmocka_unit_test(only_well_formed_characters_are_spelled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
