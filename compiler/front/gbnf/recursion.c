/* Cuts enclosed recursion out into blocks, and checks that what remains is linear.
 *
 * An opener or a closer is any item that is never empty and leads to no call. So a byte is always read
 * between one call or return and the next, which bounds the actions of a single step. */
#include "front/gbnf/rules.h"

/* Rules of the same component count as possibly empty, which only rules out some openers and closers. */
static void describe(const gm_rules *grammar, gm_item *item, uint32_t component) {
    gm_spend(grammar->context, 1);
    uint32_t solid_parts = 0;
    for (uint32_t i = 0; i < item->parts.count; i++) {
        gm_item *part = item->parts.items[i];
        describe(grammar, part, component);
        solid_parts += part->solid;
        item->size = gm_capped_size(item->size + (uint64_t)part->size * gm_item_copies(item));
        item->recursive |= part->recursive;
        item->nested |= part->nested;
    }
    if (item->kind == GM_ITEM_REFERENCE) {
        const gm_rule *rule = &grammar->rules.items[item->rule];
        item->recursive = rule->component == component;
        item->size = rule->size;
        item->solid = rule->solid;
        item->nested = rule->nested;
    } else if (item->kind == GM_ITEM_LITERAL || item->kind == GM_ITEM_CLASS) {
        item->size = item->kind == GM_ITEM_LITERAL ? item->characters.count : 1;
        item->solid = true;
    } else if (item->kind == GM_ITEM_CHOICE) {
        item->solid = solid_parts == item->parts.count;
    } else {
        item->solid = solid_parts > 0 && (item->kind == GM_ITEM_SEQUENCE || item->min > 0);
    }
}

/* One block takes in all of a sequence's enclosed recursion, and no more than it must. */
static void cut_sequence(gm_rules *grammar, uint32_t rule, gm_item *sequence) {
    uint32_t opener = UINT32_MAX, closer = 0;
    bool awaits_closer = false;
    for (uint32_t i = 0; i < sequence->parts.count; i++) {
        const gm_item *part = sequence->parts.items[i];
        if (!gm_item_can_enclose(part)) {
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

static void cut_blocks(gm_rules *grammar, uint32_t rule, gm_item *item) {
    if (!item->recursive)
        return;
    if (item->kind == GM_ITEM_SEQUENCE)
        cut_sequence(grammar, rule, item);
    for (uint32_t i = 0; i < item->parts.count; i++)
        cut_blocks(grammar, rule, item->parts.items[i]);
}

static void cut_component(gm_rules *grammar, const uint32_t *members, uint32_t count) {
    const uint32_t earlier_blocks = grammar->blocks.count;
    uint64_t size = 0;
    bool nested = false;
    for (uint32_t i = 0; i < count; i++) {
        const gm_rule rule = grammar->rules.items[members[i]];
        describe(grammar, rule.body, rule.component);
        cut_blocks(grammar, members[i], rule.body);
        size += rule.body->size;
        nested |= rule.body->nested;
    }
    for (uint32_t i = 0; i < count; i++) {
        gm_rule *rule = &grammar->rules.items[members[i]];
        rule->size = gm_capped_size(size);
        rule->solid = rule->body->solid;
        rule->nested = nested || grammar->blocks.count > earlier_blocks;
    }
}

/* Where an item stands in its rule. */
enum { AT_START = 1, AT_END = 2, AT_BOTH = AT_START | AT_END };

/* The ends of the rule at which all of an item's recursion stands. */
static uint32_t recurring_ends(const gm_rules *grammar, const gm_item *item, uint32_t component,
                               uint32_t ends) {
    if (item->kind == GM_ITEM_REFERENCE && grammar->rules.items[item->rule].component == component)
        return ends;
    if (item->kind == GM_ITEM_REPEAT && item->max > 1)
        ends = 0;
    uint32_t common = AT_BOTH;
    for (uint32_t i = 0; i < item->parts.count; i++) {
        const uint32_t outer = (i == 0 ? AT_START : 0) | (i + 1 == item->parts.count ? AT_END : 0);
        common &= recurring_ends(grammar, item->parts.items[i], component,
                                 item->kind == GM_ITEM_SEQUENCE ? ends & outer : ends);
    }
    return common;
}

static void check_component(gm_rules *grammar, const uint32_t *members, uint32_t count) {
    uint32_t ends = AT_BOTH;
    for (uint32_t i = 0; i < count; i++) {
        const gm_rule *rule = &grammar->rules.items[members[i]];
        ends &= recurring_ends(grammar, rule->body, rule->component, AT_BOTH);
        if (ends == 0)
            gm_fail(grammar->context, GM_ERROR_UNSUPPORTED, NULL,
                    "%s has recursion that can't be enforced: it must come between an opening and a closing "
                    "literal, or always first in its rules, or always last",
                    gm_rule_place(grammar, members[i]));
    }
    for (uint32_t i = 0; i < count; i++)
        grammar->rules.items[members[i]].left_linear = ends == AT_START;
}

static void for_each_component(gm_rules *grammar, void (*pass)(gm_rules *, const uint32_t *, uint32_t)) {
    gm_rules_order(grammar);
    const uint32_t *order = grammar->order.items;
    for (uint32_t first = 0, end = 0; first < grammar->order.count; first = end) {
        const gm_rule *rules = grammar->rules.items;
        while (end < grammar->order.count && rules[order[end]].component == rules[order[first]].component)
            end++;
        pass(grammar, order + first, end - first);
    }
}

void gm_rules_sort_recursion(gm_rules *grammar) {
    for_each_component(grammar, cut_component);
    for_each_component(grammar, check_component);
}
