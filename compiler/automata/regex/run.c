/* Matches a text with no DFA, by stepping the pattern's goals along it. That makes at most one goal for each
 * character, where the DFA may need exponentially many. */
#include "automata/builder.h"
#include "automata/regex/goals.h"
#include "base/utf8.h"

#include <string.h>

struct gm_runner {
    gm_syntax syntax;
    gm_alphabet alphabet;
    gm_goals *goals;
    gm_numbering start;
    gm_numbering symbols; /* of each piece of the alphabet but the last, which no set holds */
    uint32_t *roots;
};

gm_runner *gm_syntax_runner(gm_syntax *syntax) {
    gm_context *context = syntax->context;
    gm_runner *runner = GM_NEW(context, gm_runner, 1);
    runner->syntax = *syntax;
    runner->goals = gm_goals_create(&runner->syntax, &runner->alphabet, &runner->start);
    runner->roots = GM_NEW(context, uint32_t, runner->start.count);
    for (uint32_t symbol = 0; symbol < runner->alphabet.symbol_count; symbol++) {
        const gm_numbering *pieces = &runner->alphabet.pieces[symbol];
        for (uint32_t i = 0; i < pieces->count; i++) {
            while (runner->symbols.count <= pieces->items[i])
                GM_PUSH(context, runner->symbols, 0);
            runner->symbols.items[pieces->items[i]] = symbol;
        }
    }
    return runner;
}

/* The goals have a set of every character, so each one has a symbol. */
bool gm_runner_matches(gm_runner *runner, gm_text text) {
    uint32_t *roots = memcpy(runner->roots, runner->start.items, runner->start.count * sizeof *roots);
    const uint32_t *goal = &roots[runner->start.count - 1];
    for (size_t at = 0, used = 0; at<text.length && * goal> GM_GOAL_MET; at += used) {
        uint32_t code = 0;
        used = gm_utf8_decode(text.bytes + at, text.length - at, &code);
        if (used == 0)
            return false;
        const uint32_t piece = gm_lower_bound(runner->alphabet.cuts, runner->symbols.count, code + 1) - 1;
        gm_goals_step(runner->goals, roots, runner->symbols.items[piece], 0, roots);
    }
    return gm_goal_is_met_at_end(runner->goals, *goal);
}
