/* Cuts a block out of a sequence. Blocks that are written alike are one, so that the bodies of a language's
 * `if`, `else` and `while` share their states. */
#include "front/gbnf/rules.h"

typedef GM_VECTOR(uint64_t) shape;

static void write_shape(gm_context *context, const gm_item *item, shape *out) {
    gm_spend(context, 4);
    GM_PUSH(context, *out, (uint64_t)item->parts.count << 32 | item->kind);
    if (item->kind == GM_ITEM_LITERAL) {
        GM_PUSH(context, *out, item->characters.count);
        for (uint32_t i = 0; i < item->characters.count; i++)
            GM_PUSH(context, *out, item->characters.items[i]);
    } else if (item->kind == GM_ITEM_CLASS) {
        GM_PUSH(context, *out, item->class.count);
        for (uint32_t i = 0; i < item->class.count; i++)
            GM_PUSH(context, *out, item->class.items[i]);
    } else if (item->kind == GM_ITEM_REFERENCE || item->kind == GM_ITEM_CALL) {
        GM_PUSH(context, *out, item->kind == GM_ITEM_CALL ? item->block : item->rule);
    } else if (item->kind == GM_ITEM_REPEAT) {
        GM_PUSH(context, *out, (uint64_t)item->min << 32 | item->max);
    }
    for (uint32_t i = 0; i < item->parts.count; i++)
        write_shape(context, item->parts.items[i], out);
}

gm_item *gm_rules_cut(gm_rules *grammar, uint32_t rule, gm_item *sequence, uint32_t opener, uint32_t closer) {
    gm_context *context = grammar->context;
    gm_item **parts = sequence->parts.items;
    gm_item *body = GM_NEW(context, gm_item, 1), *call = GM_NEW(context, gm_item, 1);
    body->kind = GM_ITEM_SEQUENCE;
    for (uint32_t i = opener + 1; i <= closer; i++)
        GM_PUSH(context, body->parts, parts[i]);
    shape key = {0};
    write_shape(context, body, &key);
    bool added = false;
    call->kind = GM_ITEM_CALL;
    call->block =
        1 + gm_intern(context, &grammar->block_shapes, key.items, key.count * sizeof *key.items, &added);

    uint32_t count = opener + 1;
    parts[count++] = call;
    for (uint32_t i = closer + 1; i < sequence->parts.count; i++)
        parts[count++] = parts[i];
    sequence->parts.count = count;
    if (!added)
        return NULL;
    const gm_rule *home = &grammar->rules.items[rule];
    GM_PUSH(context, grammar->blocks, grammar->rules.count);
    GM_PUSH(context, grammar->rules, (gm_rule){.name = home->name, .offset = home->offset, .body = body});
    return body;
}
