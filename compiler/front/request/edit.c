/* Whenever a value moves, its children are told their parent's new address. */
#include "front/request/edit.h"

#include <string.h>

static gm_text text_of(const char *string) {
    return (gm_text){string, strlen(string)};
}

gm_json gm_new_string(const char *string) {
    return (gm_json){.type = GM_JSON_STRING, .text = text_of(string)};
}

gm_json gm_new_holder(gm_context *context, const char *key, gm_json value) {
    gm_json *item = GM_NEW(context, gm_json, 1);
    item->key = text_of(key ? key : "");
    gm_json_replace(item, value);
    return (gm_json){.type = key ? GM_JSON_OBJECT : GM_JSON_ARRAY, .items = item, .count = 1};
}

gm_json gm_json_copy(gm_context *context, const gm_json *value) {
    gm_json copy = *value;
    gm_json *items = gm_duplicate(context, value->items, value->count, sizeof *items);
    for (uint32_t i = 0; i < value->count; i++)
        gm_json_replace(&items[i], gm_json_copy(context, &value->items[i]));
    copy.items = items;
    return copy;
}

static void claim_children(const gm_json *value) {
    for (uint32_t i = 0; i < value->count; i++)
        ((gm_json *)value->items)[i].parent = value;
}

void gm_json_replace(const gm_json *place, gm_json value) {
    value.parent = place->parent;
    value.key = place->key;
    *(gm_json *)place = value;
    claim_children(place);
}

void gm_json_rename(const gm_json *member, const char *key) {
    ((gm_json *)member)->key = text_of(key);
}

gm_status gm_json_unquote(gm_context *context, const gm_json *string) {
    const gm_json *held = gm_json_try_parse(context, string->text, NULL);
    if (!held)
        return context->error.status;
    gm_json_replace(string, *held);
    return GM_OK;
}

void gm_json_fill(const gm_json *container, gm_json *items, uint32_t count) {
    gm_json_replace(container, (gm_json){.type = container->type, .items = items, .count = count});
    for (uint32_t i = 0; i < count; i++)
        claim_children(&items[i]);
}

const gm_json *gm_json_append(gm_context *context, const gm_json *container, gm_json value) {
    const uint32_t count = container->count;
    gm_json *items = GM_NEW(context, gm_json, (size_t)count + 1);
    for (uint32_t i = 0; i < count; i++) {
        gm_spend(context, 1 + container->items[i].count / 4);
        items[i] = container->items[i];
    }
    items[count] = value;
    gm_json_fill(container, items, count + 1);
    return &items[count];
}

const gm_json *gm_json_set(gm_context *context, const gm_json *object, const char *key, gm_json value) {
    const gm_json *member = gm_json_get(object, key);
    value.key = text_of(key);
    if (!member)
        return gm_json_append(context, object, value);
    gm_json_replace(member, value);
    return member;
}

bool gm_json_remove(const gm_json *object, const char *key, gm_json *taken) {
    gm_json *member = (gm_json *)gm_json_get(object, key);
    if (!member)
        return false;
    if (taken)
        *taken = *member;
    memmove(member, member + 1, (size_t)(object->items + object->count - member - 1) * sizeof *member);
    gm_json_fill(object, (gm_json *)object->items, object->count - 1);
    return true;
}

bool gm_is_string(const gm_json *value, const char *string) {
    return value && value->type == GM_JSON_STRING && gm_text_is(value->text, string);
}

bool gm_names_type(const gm_json *schema, const char *type) {
    const gm_json *types = gm_json_get(schema, "type");
    for (uint32_t i = 0; types && i < types->count; i++)
        if (gm_is_string(&types->items[i], type))
            return true;
    return gm_is_string(types, type);
}

bool gm_describes_objects(const gm_json *schema) {
    return gm_json_get(schema, "type") ? gm_names_type(schema, "object")
                                       : gm_json_get(schema, "properties") != NULL;
}

/* Keywords that have no way to list null become one alternative, and null the other. */
static void set_aside_for_null(gm_context *context, const gm_json *schema) {
    static const char *const KEYWORDS[] = {"$ref", "const", "oneOf", "allOf", "not",
                                           "if",   "then",  "else",  "anyOf"};
    gm_json *branch = GM_NEW(context, gm_json, 1);
    branch->type = GM_JSON_OBJECT;
    for (size_t i = 0; i < sizeof KEYWORDS / sizeof *KEYWORDS; i++) {
        gm_json member;
        if ((branch->count || strcmp(KEYWORDS[i], "anyOf") != 0) &&
            gm_json_remove(schema, KEYWORDS[i], &member))
            gm_json_append(context, branch, member);
    }
    if (branch->count)
        gm_json_set(context, schema, "anyOf", gm_new_holder(context, NULL, *branch));
}

/* Adds `null` to a list, unless an item already stands for null. */
static void list_null(gm_context *context, const gm_json *list, gm_json null) {
    if (!list || list->type != GM_JSON_ARRAY)
        return;
    for (uint32_t i = 0; i < list->count; i++) {
        const gm_json *item = &list->items[i];
        const gm_json *type = null.type == GM_JSON_OBJECT ? gm_json_get(item, "type") : item;
        if (null.type == GM_JSON_NULL ? item->type == GM_JSON_NULL : gm_is_string(type, "null"))
            return;
    }
    gm_json_append(context, list, null);
}

void gm_allow_null(gm_context *context, const gm_json *schema) {
    const gm_json null_schema = gm_new_holder(context, "type", gm_new_string("null"));
    if (schema->type == GM_JSON_FALSE)
        gm_json_replace(schema, null_schema);
    set_aside_for_null(context, schema);
    const gm_json *type = gm_json_get(schema, "type");
    if (type && type->type == GM_JSON_STRING && !gm_is_string(type, "null"))
        gm_json_replace(type, gm_new_holder(context, NULL, *type));
    list_null(context, type, gm_new_string("null"));
    list_null(context, gm_json_get(schema, "enum"), (gm_json){.type = GM_JSON_NULL});
    list_null(context, gm_json_get(schema, "anyOf"), null_schema);
}
