/* Runs a pattern through the passes. */
#include "automata/regex/syntax.h"
#include "base/utf8.h"

gm_language gm_pattern_language(gm_context *context, gm_text pattern, bool whole) {
    gm_syntax syntax = {.context = context};
    syntax.root = gm_syntax_parse(&syntax, pattern);
    if (whole) {
        gm_regex_node *const parts[] = {gm_term_anchor(&syntax, GM_REGEX_START), syntax.root,
                                        gm_term_anchor(&syntax, GM_REGEX_END)};
        syntax.root = gm_term_list(&syntax, GM_REGEX_SEQUENCE, parts, 3);
    }
    gm_language language = {.max = UINT32_MAX};
    gm_syntax_lift_counts(&syntax, &language);
    language.dfa = gm_syntax_determinize(&syntax);
    if (language.min > language.max) /* two lookaheads disagree */
        return (gm_language){gm_dfa_texts(context, NULL, 0), 0, UINT32_MAX};
    return language;
}

bool gm_language_holds(gm_language language, gm_text text) {
    const size_t length = gm_utf8_count(text.bytes, text.length);
    return length >= language.min && length <= language.max && gm_dfa_run(language.dfa, text);
}
