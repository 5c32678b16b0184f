/* Lifts the counts of long repeats into bounds on the text's length, which cost no states.
 *
 * In ^ab.{0,5000}c$ the length of the text decides how often the dot repeats, so the pattern means the same
 * as ^ab.*c$ on texts of 3 to 5003 characters. Each step below keeps this invariant: a term matches just
 * what its loosened form matches within the term's old `shortest` and `longest`, which stay as they were. */
#include "automata/regex/syntax.h"

enum { LEAST_STATES_SAVED = 8, SHORT_SUFFIX = 6 };
enum { LOWER = 1, UPPER = 2 }; /* which of a term's bounds the text's length will enforce */

static bool is_fixed(const gm_regex_node *term) {
    return term->shortest == term->longest && term->longest != GM_ENDLESS;
}

static bool loosen(gm_regex_node *term, unsigned bounds, uint64_t suffix);

/* `suffix` is how many characters follow the term. */
static bool loosen_repeat(gm_regex_node *repeat, unsigned bounds, uint64_t suffix) {
    gm_regex_node *body = repeat->children[0];
    if (repeat->max == 1)
        return loosen(body, bounds & UPPER, suffix);
    const bool lower = bounds & LOWER && repeat->min > 0;
    const bool upper = bounds & UPPER && repeat->longest != GM_ENDLESS;
    const uint32_t saved = (upper ? repeat->longest : repeat->shortest) - (lower ? 0 : repeat->shortest);
    if (!is_fixed(body) || repeat->max < 3 || saved < LEAST_STATES_SAVED)
        return false;
    /* .{20}a.{15} is small, but .*a.{15} has to remember fifteen characters. */
    if (upper && suffix > SHORT_SUFFIX && suffix >= repeat->longest - repeat->shortest)
        return false;
    repeat->min = lower && repeat->min > 1 ? 0 : repeat->min;
    repeat->max = upper ? GM_ENDLESS : repeat->max;
    return true;
}

/* The one child whose length varies, or failing any, one that makes up half the sequence. */
static bool loosen_sequence(gm_regex_node *sequence, unsigned bounds, uint64_t suffix) {
    gm_regex_node *chosen = NULL;
    uint64_t after = 0;
    for (uint32_t i = 0; i < sequence->child_count; i++) {
        gm_regex_node *child = sequence->children[i];
        after += child->longest;
        if (is_fixed(sequence) ? 2 * (uint64_t)child->longest < sequence->longest : is_fixed(child))
            continue;
        if (chosen && !is_fixed(chosen))
            return false;
        chosen = child;
        after = 0;
    }
    return chosen && loosen(chosen, bounds, suffix + after);
}

static bool loosen(gm_regex_node *term, unsigned bounds, uint64_t suffix) {
    if (term->kind == GM_REGEX_REPEAT)
        return loosen_repeat(term, bounds, suffix);
    if (term->kind == GM_REGEX_SEQUENCE)
        return loosen_sequence(term, bounds, suffix);
    bool loosened = false;
    for (uint32_t i = 0; i < term->child_count; i++) {
        gm_regex_node *branch = term->children[i];
        const unsigned shared =
            (branch->shortest == term->shortest ? LOWER : 0) | (branch->longest == term->longest ? UPPER : 0);
        loosened |= loosen(branch, bounds & shared, suffix);
    }
    return loosened;
}

/* `term` spans the whole of every text that the pattern accepts. */
static void lift(gm_regex_node *term, gm_language *bounds) {
    if (term->shortest == GM_ENDLESS || !loosen(term, LOWER | UPPER, 0))
        return;
    bounds->min = term->shortest > bounds->min ? term->shortest : bounds->min;
    bounds->max = term->longest < bounds->max ? term->longest : bounds->max;
}

/* Finds the likes of ^(?=.{1,255}$) among the terms that every match passes through. */
static void lift_lookaheads(const gm_syntax *syntax, const gm_regex_node *term, bool at_start,
                            gm_language *bounds) {
    if (term->kind == GM_REGEX_LOOK && !term->negated) {
        const gm_lookaround look = syntax->lookarounds.items[term->index];
        if (!look.behind && look.body->at_end && (at_start || look.body->at_start))
            lift(look.body, bounds);
    }
    at_start |= term->at_start;
    for (uint32_t i = 0; term->kind == GM_REGEX_SEQUENCE && i < term->child_count; i++) {
        lift_lookaheads(syntax, term->children[i], at_start, bounds);
        at_start &= term->children[i]->longest == 0;
    }
}

/* A text of at most `longest` characters has no room for a 128th round of (.{1,63}\.){1,127}. */
static void drop_unreachable_counts(gm_regex_node *term, uint32_t longest) {
    if (term->kind == GM_REGEX_REPEAT && term->max >= LEAST_STATES_SAVED &&
        ((uint64_t)term->max + 1) * term->children[0]->shortest > longest)
        term->max = GM_ENDLESS;
    for (uint32_t i = 0; i < term->child_count; i++)
        drop_unreachable_counts(term->children[i], longest);
}

void gm_syntax_lift_counts(gm_syntax *syntax, gm_language *bounds) {
    lift_lookaheads(syntax, syntax->root, false, bounds);
    if (syntax->root->at_start && syntax->root->at_end)
        lift(syntax->root, bounds);
    if (bounds->max != GM_ENDLESS)
        drop_unreachable_counts(syntax->root, bounds->max);
}

uint64_t gm_term_size(const gm_regex_node *term) {
    uint64_t size = term->kind == GM_REGEX_SET;
    for (uint32_t i = 0; i < term->child_count; i++)
        size += gm_term_size(term->children[i]);
    size = size < GM_ENDLESS ? size : GM_ENDLESS;
    if (term->kind == GM_REGEX_REPEAT)
        size *= term->max != GM_ENDLESS ? term->max : term->min + (term->min == 0);
    return size < GM_ENDLESS ? size : GM_ENDLESS;
}

/* Takes an eighth off the rounds that each repeat has to spare. */
static bool lower_counts(gm_regex_node *term) {
    bool lowered =
        term->kind == GM_REGEX_REPEAT && term->max != GM_ENDLESS && term->max - term->min > GM_HIGH_COUNT;
    if (lowered)
        term->max -= (term->max - term->min) / 8;
    for (uint32_t i = 0; i < term->child_count; i++)
        lowered |= lower_counts(term->children[i]);
    return lowered;
}

bool gm_syntax_lower_counts(gm_syntax *syntax, uint64_t most) {
    bool lowered = false;
    while (gm_term_size(syntax->root) > most && lower_counts(syntax->root)) {
        gm_spend(syntax->context, syntax->term_count);
        lowered = true;
    }
    return lowered;
}

static void free_counts(gm_regex_node *term) {
    if (term->kind == GM_REGEX_REPEAT && (term->max == GM_ENDLESS ? term->min : term->max) >= GM_HIGH_COUNT) {
        term->min = term->min > 0;
        term->max = GM_ENDLESS;
    }
    for (uint32_t i = 0; i < term->child_count; i++)
        free_counts(term->children[i]);
}

void gm_syntax_free_counts(gm_syntax *syntax, gm_language *bounds) {
    const gm_regex_node *root = syntax->root;
    if (root->shortest != GM_ENDLESS && root->shortest > bounds->min)
        bounds->min = root->shortest;
    if (root->at_start && root->at_end && root->longest < bounds->max)
        bounds->max = root->longest;
    free_counts(syntax->root);
}
