/* The inspection API: places agree with the matcher, and the graph with the language. */
#include "support/test.h"

#include <gramask/inspect.h>
#include <string.h>

static gm_grammar *compile(const char *source, bool is_regex) {
    gm_vocab *vocab = NULL;
    gm_grammar *grammar = NULL;
    assert_int_equal(gm_vocab_builtin(&vocab, NULL), GM_OK);
    assert_int_equal((is_regex ? gm_compile_regex : gm_compile_json_schema)(vocab, source, strlen(source),
                                                                            NULL, &grammar, NULL),
                     GM_OK);
    gm_vocab_free(vocab);
    return grammar;
}

static gm_matcher *matcher_after(const char *source, bool is_regex, const char *text) {
    gm_grammar *grammar = compile(source, is_regex);
    gm_matcher *matcher = NULL;
    assert_int_equal(gm_matcher_create(grammar, &matcher), GM_OK);
    gm_grammar_free(grammar);
    assert_int_equal(gm_matcher_accept_text(matcher, text, strlen(text)), strlen(text));
    return matcher;
}

static const char lists[] = "{\"type\":\"array\",\"items\":{\"type\":\"string\",\"minLength\":3}}";

static void next_places_are_where_each_byte_leads(void **state) {
    (void)state;
    const char *const prefixes[] = {"", "[", "[ ", "[\"a", "[\"abc", "[\"abc\"", "[]"};
    for (size_t i = 0; i < COUNT(prefixes); i++) {
        gm_matcher *matcher = matcher_after(lists, false, prefixes[i]);
        gm_place next[256];
        gm_matcher_next_places(matcher, next);
        for (int byte = 0; byte < 256; byte++) {
            gm_matcher *follower = NULL;
            assert_int_equal(gm_matcher_clone(matcher, &follower), GM_OK);
            const char character = (char)byte;
            const bool accepted = gm_matcher_accept_text(follower, &character, 1) == 1;
            const gm_place reached = accepted ? gm_matcher_place(follower) : (gm_place){0};
            assert_int_equal(next[byte].state, reached.state);
            assert_int_equal(next[byte].finish_cost, reached.finish_cost);
            gm_matcher_free(follower);
        }
        gm_matcher_free(matcher);
    }
}

static void a_place_tells_depth_cost_scalars_and_gaps(void **state) {
    (void)state;
    const struct {
        const char *text;
        uint32_t depth, finish_cost;
        bool in_scalar, in_gap;
    } cases[] = {{"[", 1, 1, false, false},
                 {"[ ", 1, 1, false, true},
                 {"[\" ", 1, 4, true, false},
                 {"[\"abc\"", 1, 1, false, false},
                 {"[]", 0, 0, false, false}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        gm_matcher *matcher = matcher_after(lists, false, cases[i].text);
        const gm_place place = gm_matcher_place(matcher);
        assert_int_equal(place.depth, cases[i].depth);
        assert_int_equal(place.finish_cost, cases[i].finish_cost);
        assert_int_equal(place.in_scalar, cases[i].in_scalar);
        assert_int_equal(place.in_gap, cases[i].in_gap);
        gm_matcher_free(matcher);
    }
}

static void the_graph_spells_a_regex(void **state) {
    (void)state;
    gm_grammar *grammar = compile("[a-f]x", true);
    gm_matcher *matcher = NULL;
    assert_int_equal(gm_matcher_create(grammar, &matcher), GM_OK);
    gm_arc arc = {.target = gm_matcher_place(matcher).state};
    for (const char *range = "afxx"; *range != '\0'; range += 2) {
        assert_false(gm_grammar_node(grammar, arc.target).accepts);
        assert_int_equal(gm_grammar_arcs(grammar, arc.target, &arc, 1), 1);
        assert_int_equal(arc.kind, GM_ARC_BYTES);
        assert_int_equal(arc.low, range[0]);
        assert_int_equal(arc.high, range[1]);
    }
    assert_true(gm_grammar_node(grammar, arc.target).accepts);
    assert_int_equal(gm_grammar_arcs(grammar, arc.target, NULL, 0), 0);
    gm_matcher_free(matcher);
    gm_grammar_free(grammar);
}

static void actions_have_labels_and_arcs_stay_in_range(void **state) {
    (void)state;
    gm_grammar *grammar = compile(lists, false);
    const uint32_t node_count = (uint32_t)gm_grammar_node_count(grammar);
    size_t resumes = 0;
    for (uint32_t node = 0; node < node_count; node++) {
        assert_int_equal(gm_grammar_node(grammar, node).label[0] != '\0',
                         node >= gm_grammar_state_count(grammar));
        gm_arc arcs[258];
        for (size_t i = gm_grammar_arcs(grammar, node, arcs, COUNT(arcs)); i-- > 0;) {
            assert_true(arcs[i].target < node_count);
            resumes += arcs[i].kind == GM_ARC_RESUME;
        }
    }
    assert_true(resumes > 0);
    assert_int_equal(gm_grammar_arcs(grammar, node_count, NULL, 0), 0);
    assert_string_equal(gm_grammar_node(grammar, UINT32_MAX).label, "");
    assert_int_equal(gm_grammar_node_count(NULL), 0);
    gm_grammar_free(grammar);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(next_places_are_where_each_byte_leads),
                                       cmocka_unit_test(a_place_tells_depth_cost_scalars_and_gaps),
                                       cmocka_unit_test(the_graph_spells_a_regex),
                                       cmocka_unit_test(actions_have_labels_and_arcs_stay_in_range)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
