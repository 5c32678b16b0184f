/* Makes terms, and works out their lengths and anchoring from their children's. */
#include "automata/regex/syntax.h"

uint32_t gm_syntax_set(gm_syntax *syntax, gm_charset *set) {
    gm_charset_tidy(syntax->context, set);
    return gm_intern(syntax->context, &syntax->sets, set->items, set->count * sizeof *set->items, NULL);
}

uint32_t gm_syntax_any_set(gm_syntax *syntax) {
    gm_charset set = {0};
    gm_charset_add(syntax->context, &set, 0, GM_LAST_CODE_POINT);
    return gm_syntax_set(syntax, &set);
}

uint32_t gm_syntax_lookaround(gm_syntax *syntax, gm_regex_node *body, bool behind) {
    GM_PUSH(syntax->context, syntax->lookarounds, (gm_lookaround){body, behind});
    return syntax->lookarounds.count - 1;
}

static gm_regex_node *add_term(gm_syntax *syntax, gm_regex_node term) {
    gm_spend(syntax->context, 12);
    term.number = syntax->term_count++;
    return gm_duplicate(syntax->context, &term, 1, sizeof term);
}

static uint32_t saturate(uint64_t length) {
    return length < GM_ENDLESS ? (uint32_t)length : GM_ENDLESS;
}

gm_regex_node *gm_term_set(gm_syntax *syntax, uint32_t set) {
    return add_term(syntax, (gm_regex_node){.kind = GM_REGEX_SET, .index = set, .shortest = 1, .longest = 1});
}

gm_regex_node *gm_term_anchor(gm_syntax *syntax, gm_regex_kind kind) {
    return add_term(
        syntax,
        (gm_regex_node){.kind = kind, .at_start = kind == GM_REGEX_START, .at_end = kind == GM_REGEX_END});
}

gm_regex_node *gm_term_look(gm_syntax *syntax, uint32_t lookaround, bool negated) {
    const gm_lookaround look = syntax->lookarounds.items[lookaround];
    return add_term(syntax, (gm_regex_node){.kind = GM_REGEX_LOOK,
                                            .index = lookaround,
                                            .at_start = !negated && !look.behind && look.body->at_start,
                                            .negated = negated});
}

gm_regex_node *gm_term_repeat(gm_syntax *syntax, gm_regex_node *body, uint32_t min, uint32_t max) {
    if (body->longest == 0) { /* going round again on the spot changes nothing */
        min = min > 0;
        max = max > 0;
    }
    if (min == 1 && max == 1)
        return body;
    return add_term(
        syntax, (gm_regex_node){.kind = GM_REGEX_REPEAT,
                                .min = min,
                                .max = max,
                                .child_count = 1,
                                .children = gm_duplicate(syntax->context, &body, 1, sizeof(gm_regex_node *)),
                                .shortest = saturate((uint64_t)min * body->shortest),
                                .longest = saturate((uint64_t)max * body->longest),
                                .at_start = min > 0 && body->at_start,
                                .at_end = min > 0 && body->at_end});
}

static void append(gm_regex_node *sequence, const gm_regex_node *child) {
    sequence->shortest = saturate((uint64_t)sequence->shortest + child->shortest);
    sequence->longest = saturate((uint64_t)sequence->longest + child->longest);
    sequence->at_start |= child->at_start;
    sequence->at_end |= child->at_end;
}

static void offer(gm_regex_node *choice, const gm_regex_node *child) {
    choice->shortest = child->shortest < choice->shortest ? child->shortest : choice->shortest;
    choice->longest = child->longest > choice->longest ? child->longest : choice->longest;
    choice->at_start &= child->at_start;
    choice->at_end &= child->at_end;
}

gm_regex_node *gm_term_list(gm_syntax *syntax, gm_regex_kind kind, gm_regex_node *const *children,
                            uint32_t count) {
    if (count == 1)
        return children[0];
    gm_regex_node list = {.kind = kind,
                          .child_count = count,
                          .children =
                              gm_duplicate(syntax->context, children, count, sizeof(gm_regex_node *))};
    for (uint32_t i = 0; i < count; i++)
        (kind == GM_REGEX_CHOICE && i > 0 ? offer : append)(&list, children[i]);
    return add_term(syntax, list);
}

void gm_term_flatten(gm_syntax *syntax, gm_regex_node *term, gm_regex_nodes *out) {
    if (term->kind != GM_REGEX_SEQUENCE)
        GM_PUSH(syntax->context, *out, term);
    for (uint32_t i = 0; term->kind == GM_REGEX_SEQUENCE && i < term->child_count; i++)
        gm_term_flatten(syntax, term->children[i], out);
}
