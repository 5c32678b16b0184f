/* Cuts blocks whose closers are optional, in either way of writing them:
 *
 *     s ::= "if" s ("else" s)?        s ::= "if" s | "if" s "else" s
 *
 * Both become  "if" s | "if" CALL s , where the block is  s "else" . The first alternative is a loop with no
 * call, and rides in the frame of the second. With  ("elif" s)*  before the `else` there is a third. */
#include "ir/pushdown/rules.h"

typedef struct dangler {
    gm_context *context;
    gm_rules *grammar;
    uint32_t rule;
    gm_interner ends; /* the shapes of those that have optional parts */
    GM_VECTOR(uint32_t) rules_of_ends;
    bool found;
} dangler;

enum { MOST_DETOURS = 8 }; /* references and groups that are looked through */
enum { MOST_ENDS = 3 };    /* that one end leads to in turn */

gm_element *gm_element_resolve(const gm_rules *grammar, gm_element *element) {
    for (uint32_t detours = 0; detours < MOST_DETOURS; detours++) {
        const bool is_group = element->kind == GM_ELEMENT_SEQUENCE || element->kind == GM_ELEMENT_CHOICE;
        if (element->kind == GM_ELEMENT_REFERENCE)
            element = grammar->rules.items[element->rule].body;
        else if (is_group && element->parts.count == 1)
            element = element->parts.items[0];
    }
    return element;
}

typedef GM_VECTOR(gm_element *) elements;

static bool is_empty(const gm_element *element) {
    return element->kind == GM_ELEMENT_SEQUENCE && element->parts.count == 0;
}

static bool is_loop(const gm_element *element) {
    return element->kind == GM_ELEMENT_REPEAT && element->max == UINT32_MAX;
}

/* The x and y of (x | y)? or of (x | y | ""), and of (x | y)* where that recurs. None for anything else. */
static elements optional_ways(const dangler *d, gm_element *element) {
    elements ways = {0};
    const bool recurs = element->recursive, is_plain = !recurs && !element->nested;
    element = gm_element_resolve(d->grammar, element);
    bool is_optional =
        element->kind == GM_ELEMENT_REPEAT && element->min == 0 &&
        (element->max == 1 || (recurs && is_loop(element) && !d->grammar->clashes->cuts_plainly));
    gm_element *lone = is_optional ? element->parts.items[0] : NULL;
    element = lone && !is_plain ? gm_element_resolve(d->grammar, lone) : element;
    for (uint32_t i = 0; element->kind == GM_ELEMENT_CHOICE && i < element->parts.count; i++) {
        is_optional |= is_empty(element->parts.items[i]);
        if (!is_empty(element->parts.items[i]))
            GM_PUSH(d->context, ways, element->parts.items[i]);
    }
    if (lone && element->kind != GM_ELEMENT_CHOICE)
        GM_PUSH(d->context, ways, lone);
    return is_optional ? ways : (elements){0};
}

static bool is_blank(const dangler *d, gm_element *element, uint32_t detours) {
    element = gm_element_resolve(d->grammar, element);
    gm_spend(d->context, MOST_DETOURS);
    bool blank = element->kind != GM_ELEMENT_DFA && detours < MOST_DETOURS;
    for (uint32_t i = 0; element->kind == GM_ELEMENT_LITERAL && i < element->characters.count; i++)
        blank &= element->characters.items[i] <= ' ';
    for (uint32_t i = 0; element->kind == GM_ELEMENT_CLASS && i < element->class.count; i++)
        blank &= gm_range_high(element->class.items[i]) <= ' ';
    for (uint32_t i = 0; blank && i < element->parts.count; i++)
        blank = is_blank(d, element->parts.items[i], detours + 1);
    return blank;
}

bool gm_element_is_blank(gm_rules *grammar, gm_element *element) {
    return is_blank(&(dangler){.context = grammar->context, .grammar = grammar}, element, 0);
}

/* The part that closes the recursion at `inner`, or 0. Whitespace tells little, so it is the last resort. */
static uint32_t find_closer(const dangler *d, const gm_element *sequence, uint32_t inner) {
    uint32_t closer = 0;
    for (uint32_t i = inner + 1; i < sequence->parts.count; i++) {
        gm_element *part = sequence->parts.items[i];
        if (part->recursive || part->nested)
            break;
        if (part->solid && !is_blank(d, part, 0))
            return i;
        closer = !closer && part->solid ? i : closer;
    }
    return closer;
}

/* Some text must come first, or the block could call itself before it has read a byte. A join's doesn't
   count where its levels are to be unrolled. */
static bool has_opener(const dangler *d, const gm_element *sequence, uint32_t inner) {
    if (sequence->parts.items[0]->recursive && d->grammar->clashes->unrolls_infix)
        return false;
    for (uint32_t i = 0; i < inner; i++)
        if (sequence->parts.items[i]->solid || sequence->parts.items[i]->kind == GM_ELEMENT_CALL)
            return true;
    return false;
}

static void append(const dangler *d, gm_element *to, const gm_element *from, uint32_t first, uint32_t end) {
    for (uint32_t i = first; i < end; i++)
        GM_PUSH(d->context, to->parts, from->parts.items[i]);
}

static gm_element *slice(const dangler *d, const gm_element *sequence, uint32_t first, uint32_t end) {
    gm_element *copy = GM_NEW(d->context, gm_element, 1);
    *copy = (gm_element){.kind = GM_ELEMENT_SEQUENCE, .nested = true};
    append(d, copy, sequence, first, end);
    return copy;
}

/* A copy of another rule's parts gets a rule of its own, since one may hold the place that it takes. */
static uint32_t add_rule(const dangler *d, gm_element *body, bool solid) {
    const gm_production home = d->grammar->rules.items[d->rule];
    GM_PUSH(d->context, d->grammar->rules,
            (gm_production){.origin = home.origin,
                            .body = body,
                            .component = home.component,
                            .size = home.size,
                            .solid = solid,
                            .nested = true});
    return d->grammar->rules.count - 1;
}

static gm_element *reference_to(const dangler *d, uint32_t rule) {
    gm_element *reference = GM_NEW(d->context, gm_element, 1);
    *reference = (gm_element){.kind = GM_ELEMENT_REFERENCE, .rule = rule, .nested = true};
    return reference;
}

static bool cut(dangler *d, gm_element *sequence, uint32_t inner) {
    gm_rules *grammar = d->grammar;
    const uint32_t closer = find_closer(d, sequence, inner);
    if (closer == 0)
        return false;
    grammar->widest_bracket = gm_most(grammar->widest_bracket, sequence->parts.items[closer]->size);
    gm_rules_cut(grammar, d->rule, sequence, inner, closer, GM_BLOCK_DANGLING);
    const uint32_t sequel = 1 + gm_element_shape(d->context, &grammar->sequels,
                                                 slice(d, sequence, inner + 1, sequence->parts.count), NULL);
    gm_production *block = &grammar->rules.items[grammar->blocks.items[sequence->parts.items[inner]->block]];
    block->sequel = block->sequel ? block->sequel : sequel;
    block->has_other_sequels |= sequel != block->sequel;
    return d->found = grammar->has_dangling = true;
}

/* The parts from `inner` on, with each way for each optional one, from `first` on, to come first. None if one
   of those has no closer. */
static elements closed_ways(const dangler *d, const gm_element *sequence, uint32_t inner, uint32_t first) {
    elements all = {0};
    for (uint32_t place = first; place < sequence->parts.count; place++) {
        const elements ways = optional_ways(d, sequence->parts.items[place]);
        const bool repeats = is_loop(gm_element_resolve(d->grammar, sequence->parts.items[place]));
        for (uint32_t i = 0; i < ways.count; i++) {
            gm_element *closed = slice(d, sequence, inner, first), *way = ways.items[i];
            const gm_element *ending = gm_element_resolve(d->grammar, way);
            if (ending->kind == GM_ELEMENT_SEQUENCE && (way->recursive || way->nested))
                append(d, closed, ending, 0, ending->parts.count);
            else
                GM_PUSH(d->context, closed->parts, way);
            if (find_closer(d, closed, 0) == 0)
                return (elements){0};
            append(d, closed, sequence, place + !repeats, sequence->parts.count);
            gm_spend(d->context, closed->parts.count);
            GM_PUSH(d->context, all, closed);
        }
    }
    return all;
}

static void cut_optional_end(dangler *d, gm_element *sequence, uint32_t detours);

/* A rule for the parts from `inner` on, or GM_ABSENT. Equal ends have one rule, since an `elif` leads to the
   same end again. */
static uint32_t rule_of_end(dangler *d, const gm_element *sequence, uint32_t inner, uint32_t first,
                            uint32_t detours) {
    const elements ways = closed_ways(d, sequence, inner, first);
    if (ways.count == 0)
        return GM_ABSENT;
    const uint32_t end =
        gm_element_shape(d->context, &d->ends, slice(d, sequence, inner, sequence->parts.count), NULL);
    if (end < d->rules_of_ends.count)
        return d->rules_of_ends.items[end];
    gm_element *either = GM_NEW(d->context, gm_element, 1);
    *either = (gm_element){.kind = GM_ELEMENT_CHOICE, .nested = true};
    GM_PUSH(d->context, d->rules_of_ends, add_rule(d, either, sequence->parts.items[inner]->solid));
    GM_PUSH(d->context, either->parts, slice(d, sequence, inner, first));
    for (uint32_t i = 0; i < ways.count; i++) {
        cut(d, ways.items[i], 0);
        cut_optional_end(d, ways.items[i], detours + 1);
        GM_PUSH(d->context, either->parts, ways.items[i]);
    }
    return d->rules_of_ends.items[end];
}

static void cut_optional_end(dangler *d, gm_element *sequence, uint32_t detours) {
    gm_clashes *clashes = d->grammar->clashes;
    uint32_t first = sequence->parts.count;
    while (first > 1 &&
           sequence->parts.count - first < (clashes->cuts_plainly ? detours == 0 : MOST_DETOURS) &&
           optional_ways(d, sequence->parts.items[first - 1]).count)
        first--;
    for (; first < sequence->parts.count && detours < MOST_ENDS; first++) {
        uint32_t inner = first;
        while (inner > 0 && !sequence->parts.items[--inner]->recursive)
            continue;
        const uint32_t rule = sequence->parts.items[inner]->recursive && has_opener(d, sequence, inner)
                                  ? rule_of_end(d, sequence, inner, first, detours)
                                  : GM_ABSENT;
        if (rule == GM_ABSENT)
            continue;
        clashes->has_infix |= sequence->parts.items[0]->recursive;
        clashes->has_bold_cuts |= detours > 0 || first + 1 < sequence->parts.count;
        sequence->parts.items[inner] = reference_to(d, rule);
        sequence->parts.count = inner + 1;
    }
}

static void list_alternatives(const dangler *d, gm_element *element, gm_interner *shapes, uint32_t detours) {
    element = gm_element_resolve(d->grammar, element);
    gm_spend(d->context, MOST_DETOURS);
    if (element->kind == GM_ELEMENT_SEQUENCE && element->recursive)
        gm_element_shape(d->context, shapes, element, NULL);
    for (uint32_t i = 0; element->kind == GM_ELEMENT_CHOICE && detours < 2 && i < element->parts.count; i++)
        list_alternatives(d, element->parts.items[i], shapes, detours + 1);
}

/* The cut is made in a copy, since another use of that sequence may lack the shorter alternative. */
static void cut_longer_alternatives(dangler *d, gm_element *choice) {
    gm_interner shapes = {0};
    list_alternatives(d, choice, &shapes, 0);
    const uint32_t shape_count = shapes.entries.count;
    for (uint32_t i = 0; shape_count > 1 && i < choice->parts.count; i++) {
        const gm_element *longer = gm_element_resolve(d->grammar, choice->parts.items[i]);
        for (uint32_t inner = 1; longer->kind == GM_ELEMENT_SEQUENCE && inner + 1 < longer->parts.count;
             inner++) {
            gm_element shorter = *longer;
            shorter.parts.count = inner + 1;
            if (!longer->parts.items[inner]->recursive || !has_opener(d, longer, inner) ||
                gm_element_shape(d->context, &shapes, &shorter, NULL) >= shape_count)
                continue;
            d->grammar->clashes->has_infix |= longer->parts.items[0]->recursive;
            gm_element *copy = slice(d, longer, 0, longer->parts.count);
            if (cut(d, copy, inner))
                choice->parts.items[i] = reference_to(d, add_rule(d, copy, true));
            break;
        }
    }
}

static void visit(dangler *d, gm_element *element) {
    if (!element->recursive)
        return;
    if (element->kind == GM_ELEMENT_CHOICE)
        cut_longer_alternatives(d, element);
    if (element->kind == GM_ELEMENT_SEQUENCE)
        cut_optional_end(d, element, 0);
    for (uint32_t i = 0; i < element->parts.count; i++)
        visit(d, element->parts.items[i]);
}

bool gm_rules_cut_dangling(gm_rules *grammar, const uint32_t *members, uint32_t count) {
    dangler d = {.context = grammar->context, .grammar = grammar};
    for (uint32_t i = 0; i < count; i++) {
        d.rule = members[i];
        if (!grammar->rules.items[d.rule].ends_block)
            visit(&d, grammar->rules.items[d.rule].body);
    }
    return d.found;
}
