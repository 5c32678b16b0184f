/* Cuts a block out of a sequence. Blocks that are written alike are one, so that the bodies of a language's
 * `if`, `else` and `while` share their states. */
#include "ir/pushdown/rules.h"

typedef GM_VECTOR(uint64_t) shape;

static void write_shape(gm_context *context, const gm_element *element, shape *out) {
    gm_spend(context, 4);
    GM_PUSH(context, *out, (uint64_t)element->parts.count << 32 | element->kind);
    if (element->kind == GM_ELEMENT_LITERAL) {
        GM_PUSH(context, *out, element->characters.count);
        for (uint32_t i = 0; i < element->characters.count; i++)
            GM_PUSH(context, *out, element->characters.items[i]);
    } else if (element->kind == GM_ELEMENT_CLASS) {
        GM_PUSH(context, *out, element->class.count);
        for (uint32_t i = 0; i < element->class.count; i++)
            GM_PUSH(context, *out, element->class.items[i]);
    } else if (element->kind == GM_ELEMENT_REFERENCE || element->kind == GM_ELEMENT_CALL) {
        GM_PUSH(context, *out, element->kind == GM_ELEMENT_CALL ? element->block : element->rule);
    } else if (element->kind == GM_ELEMENT_DFA) {
        GM_PUSH(context, *out, (uintptr_t)element->dfa | element->free_text);
    } else if (element->kind == GM_ELEMENT_GRAPH) {
        GM_PUSH(context, *out, (uintptr_t)element->arcs);
    } else if (element->kind == GM_ELEMENT_REPEAT) {
        GM_PUSH(context, *out, (uint64_t)element->min << 32 | element->max);
    }
    for (uint32_t i = 0; i < element->parts.count; i++)
        write_shape(context, element->parts.items[i], out);
}

uint32_t gm_element_shape(gm_context *context, gm_interner *known, const gm_element *element, bool *added) {
    shape key = {0};
    write_shape(context, element, &key);
    return gm_intern(context, known, key.items, key.count * sizeof *key.items, added);
}

gm_element *gm_rules_cut(gm_rules *grammar, uint32_t rule, gm_element *sequence, uint32_t first,
                         uint32_t closer, gm_block_kind kind) {
    gm_context *context = grammar->context;
    gm_element **parts = sequence->parts.items;
    gm_element *body = GM_NEW(context, gm_element, 1), *call = GM_NEW(context, gm_element, 1);
    body->kind = GM_ELEMENT_SEQUENCE;
    for (uint32_t i = first; i <= closer; i++)
        GM_PUSH(context, body->parts, parts[i]);
    shape key = {0};
    write_shape(context, body, &key);
    GM_PUSH(context, key, kind == GM_BLOCK_DANGLING);
    bool added = false;
    call->kind = GM_ELEMENT_CALL;
    call->nested = true;
    call->block =
        1 + gm_intern(context, &grammar->block_shapes, key.items, key.count * sizeof *key.items, &added);
    GM_PUSH(context, grammar->cuts, (gm_block_source){call->block, sequence->source});

    uint32_t count = first;
    parts[count++] = call;
    for (uint32_t i = closer + 1; i < sequence->parts.count; i++)
        parts[count++] = parts[i];
    sequence->parts.count = count;
    if (!added)
        return NULL;
    const gm_production *home = &grammar->rules.items[rule];
    GM_PUSH(context, grammar->blocks, grammar->rules.count);
    GM_PUSH(context, grammar->rules, (gm_production){.origin = home->origin, .body = body, .kind = kind});
    return body;
}
