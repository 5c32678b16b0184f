/* Runs a pattern through the passes. */
#include "automata/regex/syntax.h"
#include "automata/regex/tail.h"
#include "base/utf8.h"

/* In states before minimizing. A pattern is exact up to the first. Narrowed to one count it may have the
   second, and it gets more counts for as long as it stays within the third. */
enum { EXACT_STATES = 25000, NARROWED_STATES = 100000, WIDENED_STATES = 10000, MOST_COUNTS = 8 };
/* Past the first a fixed tail is worth running at run time. Counts are lowered to the third past the second.
 */
enum { PLAIN_STATES = 300, MOST_UNROLLED = 30000, LOWERED_UNROLLED = 6000 };

static gm_language read_pattern(gm_syntax *syntax, gm_text pattern, bool whole) {
    syntax->root = gm_syntax_parse(syntax, pattern);
    if (whole) {
        gm_regex_node *const parts[] = {gm_term_anchor(syntax, GM_REGEX_START), syntax->root,
                                        gm_term_anchor(syntax, GM_REGEX_END)};
        syntax->root = gm_term_list(syntax, GM_REGEX_SEQUENCE, parts, 3);
    }
    gm_language language = {.max = UINT32_MAX};
    gm_syntax_lift_counts(syntax, &language);
    if (language.min > language.max) /* two lookaheads disagree */
        return (gm_language){.dfa = gm_dfa_texts(syntax->context, NULL, 0), .max = UINT32_MAX};
    return language;
}

/* Unless the language has its DFA by now. */
static void try_exactly(gm_syntax *syntax, gm_language *language, uint32_t most_states) {
    if (!language->dfa)
        language->dfa = gm_syntax_determinize(syntax, most_states, 0, &language->narrowed);
}

gm_language gm_pattern_language(gm_context *context, gm_text pattern, bool whole) {
    gm_syntax syntax = {.context = context};
    gm_language language = read_pattern(&syntax, pattern, whole);
    try_exactly(&syntax, &language, UINT32_MAX);
    return language;
}

/* Each count multiplies the states by about as much as the one before. */
static void narrow(gm_syntax *syntax, gm_language *language) {
    const gm_dfa *dfa = gm_syntax_determinize(syntax, NARROWED_STATES, 1, &language->narrowed);
    for (uint64_t counts = 2, before = 1; dfa && dfa->state_count != 0; counts++) {
        language->dfa = dfa;
        const uint64_t states = dfa->state_count;
        if (!language->narrowed || counts > MOST_COUNTS || states * states / before / 2 > WIDENED_STATES)
            return;
        before = states;
        dfa = gm_syntax_determinize(syntax, WIDENED_STATES, (uint32_t)counts, &language->narrowed);
    }
}

gm_language gm_pattern_subset(gm_context *context, gm_text pattern, bool whole) {
    gm_syntax syntax = {.context = context};
    gm_language language = read_pattern(&syntax, pattern, whole);
    try_exactly(&syntax, &language, EXACT_STATES);
    const bool is_plain = language.dfa && language.dfa->state_count <= PLAIN_STATES;
    const gm_tail *tail = is_plain ? NULL : gm_syntax_tail(&syntax);
    bool lowered = !language.dfa && gm_syntax_lower_counts(&syntax, MOST_UNROLLED);
    if (lowered)
        gm_syntax_lower_counts(&syntax, LOWERED_UNROLLED);
    if (!language.dfa)
        narrow(&syntax, &language);
    if (!language.dfa && gm_syntax_lower_counts(&syntax, LOWERED_UNROLLED / 4)) {
        lowered = true;
        narrow(&syntax, &language);
    }
    try_exactly(&syntax, &language, UINT32_MAX);
    language.narrowed |= lowered;
    if (tail && language.dfa->state_count > 0 && tail->dfa->state_count < language.dfa->state_count) {
        gm_dfa *noted = gm_duplicate(context, language.dfa, 1, sizeof *noted);
        noted->tail = tail;
        noted->narrowed = language.narrowed;
        language.dfa = noted;
    }
    return language;
}

gm_language gm_pattern_superset(gm_context *context, gm_text pattern, bool whole) {
    gm_syntax syntax = {.context = context};
    gm_language language = read_pattern(&syntax, pattern, whole);
    try_exactly(&syntax, &language, EXACT_STATES);
    if (language.dfa)
        return language;
    gm_syntax_free_counts(&syntax, &language);
    try_exactly(&syntax, &language, UINT32_MAX);
    language.narrowed = true;
    return language;
}

gm_language gm_pattern_judge(gm_context *context, gm_text pattern, bool whole) {
    gm_syntax syntax = {.context = context};
    gm_language language = read_pattern(&syntax, pattern, whole);
    try_exactly(&syntax, &language, EXACT_STATES);
    if (!language.dfa)
        language.runner = gm_syntax_runner(&syntax);
    return language;
}

uint64_t gm_pattern_size(gm_context *context, gm_text pattern) {
    gm_syntax syntax = {.context = context};
    read_pattern(&syntax, pattern, true);
    return gm_term_size(syntax.root);
}

void gm_warn_of_narrowed_pattern(gm_context *context, const gm_json *where) {
    gm_warn(context, GM_WARNING_NARROWED, where,
            "the pattern's counted repeats combine in too many ways, so some valid texts are left out");
}

bool gm_language_holds(gm_language language, gm_text text) {
    const size_t length = gm_utf8_count(text.bytes, text.length);
    return length >= language.min && length <= language.max &&
           (language.dfa ? gm_dfa_run(language.dfa, text) != 0 : gm_runner_matches(language.runner, text));
}
