/* Cuts enclosed recursion out into blocks, and checks that what remains is linear.
 *
 * An opener or a closer is any element that is never empty and leads to no call. So a byte is always read
 * between one call or return and the next, which bounds the actions of a single step. */
#include "ir/pushdown/rules.h"

/* Rules of the same component count as possibly empty, which only rules out some openers and closers. */
static void describe(const gm_rules *grammar, gm_element *element, uint32_t component) {
    gm_spend(grammar->context, 1);
    uint32_t solid_parts = 0;
    for (uint32_t i = 0; i < element->parts.count; i++) {
        gm_element *part = element->parts.items[i];
        describe(grammar, part, component);
        solid_parts += part->solid;
        element->size = gm_capped_size(element->size + (uint64_t)part->size * gm_element_copies(element));
        element->recursive |= part->recursive;
        element->nested |= part->nested;
    }
    if (element->kind == GM_ELEMENT_REFERENCE) {
        const gm_production *rule = &grammar->rules.items[element->rule];
        element->recursive = rule->component == component;
        element->size = rule->size;
        element->solid = rule->solid;
        element->nested = rule->nested;
    } else if (element->kind == GM_ELEMENT_LITERAL || element->kind == GM_ELEMENT_CLASS) {
        element->size = element->kind == GM_ELEMENT_LITERAL ? element->characters.count : 1;
        element->solid = true;
    } else if (element->kind == GM_ELEMENT_DFA) {
        element->size = gm_capped_size((uint64_t)element->size + element->dfa->state_count);
        element->solid = element->dfa->state_count == 0 || element->dfa->labels[0] == 0;
    } else if (element->kind == GM_ELEMENT_CHOICE) {
        element->solid = solid_parts == element->parts.count;
    } else if (element->kind != GM_ELEMENT_GRAPH) {
        element->solid = solid_parts > 0 && (element->kind == GM_ELEMENT_SEQUENCE || element->min > 0);
    }
}

/* One block takes in all of a sequence's enclosed recursion, and no more than it must. */
static void cut_sequence(gm_rules *grammar, uint32_t rule, gm_element *sequence) {
    uint32_t opener = UINT32_MAX, closer = 0;
    bool awaits_closer = false;
    for (uint32_t i = 0; i < sequence->parts.count; i++) {
        const gm_element *part = sequence->parts.items[i];
        if (!gm_element_can_enclose(part)) {
            awaits_closer |= part->recursive && opener != UINT32_MAX;
        } else if (awaits_closer) {
            closer = i;
            awaits_closer = false;
        } else if (closer == 0) {
            opener = i;
        }
    }
    if (closer == 0)
        return;
    const uint32_t first = sequence->parts.items[opener]->size, last = sequence->parts.items[closer]->size;
    const uint32_t wider = first > last ? first : last;
    grammar->widest_bracket = wider > grammar->widest_bracket ? wider : grammar->widest_bracket;
    gm_rules_cut(grammar, rule, sequence, opener, closer);
}

static void cut_blocks(gm_rules *grammar, uint32_t rule, gm_element *element) {
    if (!element->recursive)
        return;
    if (element->kind == GM_ELEMENT_SEQUENCE)
        cut_sequence(grammar, rule, element);
    for (uint32_t i = 0; i < element->parts.count; i++)
        cut_blocks(grammar, rule, element->parts.items[i]);
}

static void cut_component(gm_rules *grammar, const uint32_t *members, uint32_t count) {
    const uint32_t earlier_blocks = grammar->blocks.count;
    uint64_t size = 0;
    bool nested = false;
    for (uint32_t i = 0; i < count; i++) {
        const gm_production rule = grammar->rules.items[members[i]];
        describe(grammar, rule.body, rule.component);
        cut_blocks(grammar, members[i], rule.body);
        size += rule.body->size;
        nested |= rule.body->nested;
    }
    for (uint32_t i = 0; i < count; i++) {
        gm_production *rule = &grammar->rules.items[members[i]];
        rule->size = gm_capped_size(size);
        rule->solid = rule->body->solid;
        rule->nested = nested || grammar->blocks.count > earlier_blocks;
    }
}

/* Where an element stands in its rule. */
enum { AT_START = 1, AT_END = 2, AT_BOTH = AT_START | AT_END };

/* The ends of the rule at which all of an element's recursion stands. */
static uint32_t recurring_ends(const gm_rules *grammar, const gm_element *element, uint32_t component,
                               uint32_t ends) {
    if (element->kind == GM_ELEMENT_REFERENCE && grammar->rules.items[element->rule].component == component)
        return ends;
    if (element->kind == GM_ELEMENT_GRAPH || (element->kind == GM_ELEMENT_REPEAT && element->max > 1))
        ends = 0;
    if (element->kind == GM_ELEMENT_DFA)
        ends &= AT_END;
    uint32_t common = AT_BOTH;
    for (uint32_t i = 0; i < element->parts.count; i++) {
        const uint32_t outer = (i == 0 ? AT_START : 0) | (i + 1 == element->parts.count ? AT_END : 0);
        common &= recurring_ends(grammar, element->parts.items[i], component,
                                 element->kind == GM_ELEMENT_SEQUENCE ? ends & outer : ends);
    }
    return common;
}

static void check_component(gm_rules *grammar, const uint32_t *members, uint32_t count) {
    uint32_t ends = AT_BOTH;
    for (uint32_t i = 0; i < count; i++) {
        const gm_production *rule = &grammar->rules.items[members[i]];
        ends &= recurring_ends(grammar, rule->body, rule->component, AT_BOTH);
        if (ends == 0)
            gm_fail_in_rule(grammar, members[i], GM_ERROR_UNSUPPORTED, "",
                            " has recursion that can't be enforced: it must come between an opening and a "
                            "closing literal, or always first in its rules, or always last");
    }
    for (uint32_t i = 0; i < count; i++)
        grammar->rules.items[members[i]].left_linear = ends == AT_START;
}

static void for_each_component(gm_rules *grammar, void (*pass)(gm_rules *, const uint32_t *, uint32_t)) {
    gm_rules_order(grammar);
    const uint32_t *order = grammar->order.items;
    for (uint32_t first = 0, end = 0; first < grammar->order.count; first = end) {
        const gm_production *rules = grammar->rules.items;
        while (end < grammar->order.count && rules[order[end]].component == rules[order[first]].component)
            end++;
        pass(grammar, order + first, end - first);
    }
}

void gm_rules_sort_recursion(gm_rules *grammar) {
    for_each_component(grammar, cut_component);
    for_each_component(grammar, check_component);
}
