/* Cuts blocks from grammars that are written with continuations, where the closer stands in another rule:
 *
 *     list ::= "[" rest        rest ::= "]" | list rest
 *
 * All that follows the opener becomes the block. It must end with a byte of its own and not with a call, so
 * the rules in which it may end are marked, and no later cut is made in them. */
#include "ir/pushdown/rules.h"

typedef struct tail_finder {
    gm_rules *grammar;
    const gm_clashes *clashes;
    const gm_element *sequence; /* being tried */
    uint32_t *stamps, stamp;
    GM_VECTOR(uint32_t) endings; /* the rules in which it may end */
    uint32_t widest_closer;
} tail_finder;

typedef enum ending { ANYHOW, WITH_BYTE, WITH_BYTE_OR_EMPTY } ending;

static ending ending_of(tail_finder *f, const gm_element *element);

static ending ending_of_parts(tail_finder *f, const gm_element *sequence, uint32_t first) {
    ending found = WITH_BYTE_OR_EMPTY;
    for (uint32_t i = sequence->parts.count; i-- > first && found == WITH_BYTE_OR_EMPTY;)
        found = ending_of(f, sequence->parts.items[i]);
    return found;
}

/* A rule is taken to end with a byte, and is listed to be checked. */
static ending ending_of(tail_finder *f, const gm_element *element) {
    gm_spend(f->grammar->context, 2);
    if (element == f->sequence || element->kind == GM_ELEMENT_CALL)
        return ANYHOW;
    if (!element->recursive && !element->nested) {
        f->widest_closer = gm_most(f->widest_closer, element->size);
        return element->solid ? WITH_BYTE : WITH_BYTE_OR_EMPTY;
    }
    if (element->kind == GM_ELEMENT_REFERENCE) {
        if (f->stamps[element->rule] != f->stamp)
            GM_PUSH(f->grammar->context, f->endings, element->rule);
        f->stamps[element->rule] = f->stamp;
        return WITH_BYTE;
    }
    if (element->kind == GM_ELEMENT_SEQUENCE)
        return ending_of_parts(f, element, 0);
    if (element->kind != GM_ELEMENT_CHOICE && element->kind != GM_ELEMENT_REPEAT)
        return ANYHOW;
    ending all = element->kind == GM_ELEMENT_REPEAT && element->min == 0 ? WITH_BYTE_OR_EMPTY : WITH_BYTE;
    for (uint32_t i = 0; i < element->parts.count && all != ANYHOW; i++) {
        const ending own = ending_of(f, element->parts.items[i]);
        all = own == WITH_BYTE ? all : own;
    }
    return all;
}

static bool cut_tail(tail_finder *f, uint32_t rule, gm_element *sequence) {
    gm_rules *grammar = f->grammar;
    uint32_t opener = UINT32_MAX;
    for (uint32_t i = 0; i < sequence->parts.count && !sequence->parts.items[i]->recursive; i++)
        opener = gm_element_can_enclose(sequence->parts.items[i]) ? i : opener;
    f->sequence = sequence;
    f->stamp++;
    f->endings.count = f->widest_closer = 0;
    if (opener == UINT32_MAX || gm_closers_given_up(f->clashes, sequence) > 0 ||
        ending_of_parts(f, sequence, opener + 1) != WITH_BYTE)
        return false;
    for (uint32_t i = 0; i < f->endings.count; i++)
        if (ending_of(f, grammar->rules.items[f->endings.items[i]].body) != WITH_BYTE)
            return false;
    for (uint32_t i = 0; i < f->endings.count; i++)
        grammar->rules.items[f->endings.items[i]].ends_block = true;
    grammar->widest_bracket =
        gm_most(grammar->widest_bracket, gm_most(f->widest_closer, sequence->parts.items[opener]->size));
    if (gm_rules_cut(grammar, rule, sequence, opener + 1, sequence->parts.count - 1, GM_BLOCK_ENCLOSED))
        grammar->rules.items[grammar->rules.count - 1].ends_block = true;
    return true;
}

static bool cut_tails(tail_finder *f, uint32_t rule, gm_element *element) {
    if (!element->recursive || f->grammar->rules.items[rule].ends_block)
        return false;
    if (element->kind == GM_ELEMENT_SEQUENCE && cut_tail(f, rule, element))
        return true;
    bool any = false;
    for (uint32_t i = 0; i < element->parts.count; i++)
        any |= cut_tails(f, rule, element->parts.items[i]);
    return any;
}

bool gm_rules_cut_tails(gm_rules *grammar, const gm_clashes *clashes, const uint32_t *members,
                        uint32_t count) {
    tail_finder f = {.grammar = grammar,
                     .clashes = clashes,
                     .stamps = GM_NEW(grammar->context, uint32_t, grammar->rules.count)};
    gm_spend(grammar->context, grammar->rules.count / 8);
    bool any = false;
    /* The last member is the one by which the component was entered, so outer brackets come first. */
    for (uint32_t i = count; i-- > 0;)
        any |= cut_tails(&f, members[i], grammar->rules.items[members[i]].body);
    return any;
}
