/* Calls a large sequence where inlining would copy it many times.
 *
 * Grammars made from schemas have counts within counts, such as 100 items with names of 100 characters.
 * Inlined, the sizes multiply; with the element as a block, they add. Openers and closers must lead to no
 * call, so only what is larger than any of them is cut. */
#include "ir/pushdown/rules.h"

enum { WIDEST_NEW_BRACKET = 32, LEAST_SAVING = 4096 };

typedef struct sharer {
    gm_rules *grammar;
    uint32_t *copies; /* of each rule */
    uint32_t rule;
} sharer;

static void visit(sharer *s, gm_element *element, uint32_t copies);

static void share_sequence(sharer *s, gm_element *sequence, uint32_t copies) {
    uint32_t opener = UINT32_MAX, closer = 0;
    uint64_t passed = 0, inside = 0;
    for (uint32_t i = 0; i < sequence->parts.count; i++) {
        const gm_element *part = sequence->parts.items[i];
        passed += opener != UINT32_MAX ? part->size : 0;
        if (!gm_element_can_enclose(part) || part->size > WIDEST_NEW_BRACKET)
            continue;
        opener = opener == UINT32_MAX ? i : opener;
        closer = i;
        inside = gm_capped_size(passed);
    }
    gm_element *body = NULL;
    if (inside > WIDEST_NEW_BRACKET && inside > s->grammar->widest_bracket &&
        inside * (copies - 1) > LEAST_SAVING)
        body = gm_rules_cut(s->grammar, s->rule, sequence, opener + 1, closer, GM_BLOCK_SHARED);
    if (body)
        visit(s, body, 1);
}

static void visit(sharer *s, gm_element *element, uint32_t copies) {
    gm_spend(s->grammar->context, 2);
    if (element->kind == GM_ELEMENT_REFERENCE)
        s->copies[element->rule] = gm_capped_size((uint64_t)s->copies[element->rule] + copies);
    if (element->kind == GM_ELEMENT_SEQUENCE && !element->recursive && copies > 1 &&
        !s->grammar->rules.items[s->rule].ends_block)
        share_sequence(s, element, copies);
    for (uint32_t i = 0; i < element->parts.count; i++)
        visit(s, element->parts.items[i], gm_capped_size((uint64_t)copies * gm_element_copies(element)));
}

void gm_rules_share(gm_rules *grammar) {
    sharer s = {grammar, GM_NEW(grammar->context, uint32_t, grammar->rules.count), 0};
    for (uint32_t block = 0; block < grammar->blocks.count; block++)
        s.copies[grammar->blocks.items[block]] = 1;
    for (uint32_t i = grammar->order.count; i-- > 0;) {
        s.rule = grammar->order.items[i];
        visit(&s, grammar->rules.items[s.rule].body, s.copies[s.rule]);
    }
    gm_rules_order(grammar);
}
