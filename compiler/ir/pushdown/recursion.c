/* Cuts enclosed recursion out into blocks, and has what remains solved unless it is linear.
 *
 * An opener or a closer is any element that is never empty and leads to no call. So a byte is always read
 * before a block calls itself or returns again, which bounds the actions of a single step. */
#include "ir/pushdown/rules.h"

/* Rules of the same component count as possibly empty, which only rules out some openers and closers. */
static void describe(const gm_rules *grammar, gm_element *element, uint32_t component) {
    gm_spend(grammar->context, 1);
    uint32_t solid_parts = 0;
    element->size = 0;
    element->recursive = false;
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

typedef struct cutter {
    gm_rules *grammar;
    const gm_clashes *clashes;
    gm_interner open_ended;  /* the shapes of the component's sequences that end in recursion */
    uint32_t open_end_count; /* later entries were only looked for */
    bool lays_out_closers;
} cutter;

static void note_open_ends(cutter *c, const gm_element *element) {
    if (!element->recursive)
        return;
    if (element->kind == GM_ELEMENT_SEQUENCE && element->parts.items[element->parts.count - 1]->recursive)
        gm_element_shape(c->grammar->context, &c->open_ended, element, NULL);
    for (uint32_t i = 0; i < element->parts.count; i++)
        note_open_ends(c, element->parts.items[i]);
}

/* Whether all that comes before the closer is a sequence of its own elsewhere, as with a dangling else. */
static bool dangles(cutter *c, const gm_element *sequence, uint32_t closer) {
    gm_element before = *sequence;
    before.parts.count = closer;
    while (!before.parts.items[before.parts.count - 1]->recursive)
        before.parts.count--;
    return gm_element_shape(c->grammar->context, &c->open_ended, &before, NULL) < c->open_end_count;
}

static bool is_word(const gm_rules *grammar, const gm_element *element) {
    while (element->kind == GM_ELEMENT_REFERENCE ||
           (element->kind == GM_ELEMENT_SEQUENCE && element->parts.count)) {
        gm_spend(grammar->context, 1);
        element = element->kind == GM_ELEMENT_REFERENCE ? grammar->rules.items[element->rule].body
                                                        : element->parts.items[element->parts.count - 1];
        if (element->recursive)
            return false;
    }
    return element->kind == GM_ELEMENT_CLASS && element->class.count &&
           gm_range_low(element->class.items[0]) == GM_WORD_END;
}

/* Whitespace beside a real bracket is none itself, or each byte of a run would open or close the block. */
static bool is_beside_bracket(gm_rules *grammar, const gm_element *sequence, uint32_t place,
                              uint32_t neighbour) {
    return neighbour < sequence->parts.count && gm_element_can_enclose(sequence->parts.items[neighbour]) &&
           gm_element_is_blank(grammar, sequence->parts.items[place]);
}

/* One block takes in all of a sequence's enclosed recursion, and no more than it must. */
static void cut_sequence(cutter *c, uint32_t rule, gm_element *sequence) {
    gm_rules *grammar = c->grammar;
    GM_VECTOR(uint32_t) closers = {0};
    uint32_t opener = UINT32_MAX;
    bool awaits_closer = false;
    for (uint32_t i = 0; i < sequence->parts.count; i++) {
        const gm_element *part = sequence->parts.items[i];
        if (!gm_element_can_enclose(part)) {
            awaits_closer |= part->recursive && opener != UINT32_MAX;
        } else if (is_beside_bracket(grammar, sequence, i, awaits_closer ? i + 1 : i - 1)) {
            continue;
        } else if (awaits_closer) {
            GM_PUSH(grammar->context, closers, i);
            awaits_closer = false;
        } else if (closers.count == 0) {
            opener = i;
        }
    }
    if (closers.count > 0 && dangles(c, sequence, closers.items[closers.count - 1]))
        closers.count--;
    closers.count -= gm_least(closers.count, gm_closers_given_up(c->clashes, sequence));
    if (closers.count == 0)
        return;
    const uint32_t closer = closers.items[closers.count - 1];
    if (grammar->spares_words && is_word(grammar, sequence->parts.items[opener]) &&
        is_word(grammar, sequence->parts.items[closer]))
        return;
    grammar->widest_bracket = gm_most(grammar->widest_bracket, gm_most(sequence->parts.items[opener]->size,
                                                                       sequence->parts.items[closer]->size));
    gm_rules_cut(grammar, rule, sequence, opener + 1, closer, GM_BLOCK_ENCLOSED);
}

/* In  "while" expr block  the closer is the brace that opens `block`, so that rule's parts take its place. */
static void lay_out_closer(gm_rules *grammar, gm_element *sequence) {
    const gm_element given = *sequence;
    bool is_open = false, awaits_closer = false;
    for (uint32_t i = 0; i < given.parts.count; i++) {
        gm_element *part = given.parts.items[i];
        const gm_element *next = gm_element_resolve(grammar, part);
        if (awaits_closer && !part->recursive && part->nested && next->kind == GM_ELEMENT_SEQUENCE &&
            next->parts.count > 1 && gm_element_can_enclose(next->parts.items[0])) {
            sequence->parts.count = sequence->parts.capacity = 0;
            sequence->parts.items = NULL;
            for (uint32_t j = 0; j + 1 < given.parts.count + next->parts.count; j++)
                GM_PUSH(grammar->context, sequence->parts,
                        j < i                       ? given.parts.items[j]
                        : j - i < next->parts.count ? next->parts.items[j - i]
                                                    : given.parts.items[j + 1 - next->parts.count]);
            return;
        }
        awaits_closer |= is_open && part->recursive;
        is_open |= gm_element_can_enclose(part);
    }
}

static void cut_blocks(cutter *c, uint32_t rule, gm_element *element) {
    if (!element->recursive)
        return;
    if (element->kind == GM_ELEMENT_SEQUENCE && c->lays_out_closers)
        lay_out_closer(c->grammar, element);
    if (element->kind == GM_ELEMENT_SEQUENCE)
        cut_sequence(c, rule, element);
    for (uint32_t i = 0; i < element->parts.count; i++)
        cut_blocks(c, rule, element->parts.items[i]);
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

/* The ends at which the whole component recurs. Where there is none, `culprit` is the rule that shows it. */
static uint32_t linear_ends(const gm_rules *grammar, const uint32_t *members, uint32_t count,
                            uint32_t *culprit) {
    uint32_t ends = AT_BOTH;
    for (uint32_t i = 0; i < count && ends; i++) {
        const gm_production *rule = &grammar->rules.items[ *culprit = members[i]];
        ends &= recurring_ends(grammar, rule->body, rule->component, AT_BOTH);
    }
    return ends;
}

/* A pass over one component. It returns whether the rules must be ordered and passed over again. */
typedef bool component_pass(gm_rules *grammar, const gm_clashes *clashes, const uint32_t *members,
                            uint32_t count);

static bool cut_component(gm_rules *grammar, const gm_clashes *clashes, const uint32_t *members,
                          uint32_t count) {
    const uint32_t earlier_blocks = grammar->blocks.count;
    cutter c = {.grammar = grammar, .clashes = clashes};
    uint64_t size = 0;
    bool nested = false;
    for (uint32_t i = 0; i < count; i++) {
        const gm_production rule = grammar->rules.items[members[i]];
        describe(grammar, rule.body, rule.component);
        note_open_ends(&c, rule.body);
        size += rule.body->size;
        nested |= rule.body->nested;
    }
    c.open_end_count = c.open_ended.entries.count;
    for (uint32_t i = 0; i < count; i++)
        cut_blocks(&c, members[i], grammar->rules.items[members[i]].body);
    uint32_t culprit = 0; /* what is not linear may yet be cut */
    nested |= grammar->blocks.count > earlier_blocks || !linear_ends(grammar, members, count, &culprit);
    for (uint32_t i = 0; i < count; i++) {
        gm_production *rule = &grammar->rules.items[members[i]];
        rule->size = gm_capped_size(size);
        rule->solid = rule->body->solid;
        rule->nested = nested;
    }
    return false;
}

/* Cuts blocks whose closers start other rules. False if there are none. */
static bool cut_at_openers(gm_rules *grammar, const gm_clashes *clashes, const uint32_t *members,
                           uint32_t count) {
    const uint32_t earlier_cuts = grammar->cuts.count;
    cutter c = {.grammar = grammar, .clashes = clashes, .lays_out_closers = true};
    for (uint32_t i = 0; i < count && !clashes->cuts_plainly; i++)
        if (!grammar->rules.items[members[i]].ends_block)
            cut_blocks(&c, members[i], grammar->rules.items[members[i]].body);
    grammar->clashes->has_bold_cuts |= grammar->cuts.count > earlier_cuts;
    return grammar->cuts.count > earlier_cuts;
}

static bool settle_component(gm_rules *grammar, const gm_clashes *clashes, const uint32_t *members,
                             uint32_t count) {
    uint32_t culprit = 0;
    const uint32_t ends = linear_ends(grammar, members, count, &culprit);
    for (uint32_t i = 0; i < count; i++)
        grammar->rules.items[members[i]].left_linear = ends == AT_START;
    if (ends)
        return false;
    grammar->clashes->culprit = grammar->rules.items[culprit].origin;
    const uint32_t levels =
        gm_least(clashes->levels ? clashes->levels : GM_FEWEST_LEVELS, grammar->context->options.max_depth);
    if (gm_rules_solve(grammar, members, count, 0))
        return true;
    for (uint32_t i = 0; i < count; i++)
        describe(grammar, grammar->rules.items[members[i]].body, grammar->rules.items[members[i]].component);
    const bool may_ride = !clashes->no_riders && !grammar->has_latches;
    if (!(may_ride && gm_rules_cut_dangling(grammar, members, count)) &&
        !gm_rules_cut_tails(grammar, clashes, members, count) &&
        !cut_at_openers(grammar, clashes, members, count) && !gm_rules_solve(grammar, members, count, levels))
        gm_refuse_recursion(grammar, culprit, "the text doesn't show where each level of it ends");
    return true;
}

static bool for_each_component(gm_rules *grammar, const gm_clashes *clashes, component_pass *pass) {
    gm_rules_order(grammar);
    const uint32_t *order = grammar->order.items;
    bool again = false;
    for (uint32_t first = 0, end = 0; first < grammar->order.count; first = end) {
        const gm_production *rules = grammar->rules.items;
        while (end < grammar->order.count && rules[order[end]].component == rules[order[first]].component)
            end++;
        again |= pass(grammar, clashes, order + first, end - first);
    }
    return again;
}

void gm_rules_sort_recursion(gm_rules *grammar, const gm_clashes *clashes) {
    /* A word such as SELECT may also be a name, so it opens a block only if brackets leave its rule
     * recursive. */
    grammar->spares_words = grammar->has_terminals;
    if (grammar->spares_words)
        for_each_component(grammar, clashes, cut_component);
    grammar->spares_words = false;
    for_each_component(grammar, clashes, cut_component);
    while (for_each_component(grammar, clashes, settle_component))
        continue;
}

void gm_refuse_recursion(const gm_rules *grammar, uint32_t rule, const char *cause) {
    gm_fail_in_rule(
        grammar, rule, GM_ERROR_UNSUPPORTED, "",
        gm_format(grammar->context,
                  " has recursion that can't be enforced: %s; put it between an opening and a closing "
                  "literal that nothing else there can read, as in \"(\" x \")\"",
                  cause));
}
