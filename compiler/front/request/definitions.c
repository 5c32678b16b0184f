/* All references are resolved before any is changed, since the resolver reads the tree as it was written. */
#include "front/request/definitions.h"

#include "base/intern.h"
#include "front/request/edit.h"
#include "schema/resolver.h"
#include "schema/subschemas.h"

#include <string.h>

typedef struct reference {
    const gm_json *keyword;
    const char *pointer;
} reference;

typedef struct gathering {
    gm_context *context;
    const gm_json *root;
    bool root_stays;
    gm_resolver *resolver;
    GM_VECTOR(reference) references;
    gm_interner names;          /* in use in $defs */
    gm_interner addresses;      /* of the targets to copy, */
    GM_VECTOR(gm_json) targets; /* and each of them under its new name */
} gathering;

static bool is_plain_name(gm_text name) {
    static const char PLAIN[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-.";
    return name.length && strspn(name.bytes, PLAIN) == name.length;
}

static gm_text unused_name(gathering *state, const gm_json *target) {
    const bool named = target != state->root && is_plain_name(target->key);
    const char *stem = named ? target->key.bytes : target == state->root ? "root" : "schema";
    const char *name = stem;
    bool added = false;
    for (uint32_t suffix = 2;; suffix++) {
        gm_intern(state->context, &state->names, name, strlen(name), &added);
        if (added)
            return (gm_text){name, strlen(name)};
        name = gm_format(state->context, "%s_%u", stem, suffix);
    }
}

static const char *pointer_to(gathering *state, const gm_json *target) {
    gm_context *context = state->context;
    if (target == state->root && state->root_stays)
        return "#";
    const gm_json *holder = target->parent;
    if (holder && holder->parent == state->root && is_plain_name(target->key) &&
        (gm_text_is(holder->key, "$defs") || gm_text_is(holder->key, "definitions")))
        return gm_format(context, "#/%s/%s", holder->key.bytes, target->key.bytes);
    bool added = false;
    const uintptr_t address = (uintptr_t)target;
    const uint32_t number = gm_intern(context, &state->addresses, &address, sizeof address, &added);
    if (added) {
        gm_json named = *target;
        named.key = unused_name(state, target);
        GM_PUSH(context, state->targets, named);
    }
    return gm_format(context, "#/$defs/%s", state->targets.items[number].key.bytes);
}

static void find_references(gathering *state, const gm_json *schema) {
    for (uint32_t i = 0; schema->type == GM_JSON_OBJECT && i < schema->count; i++) {
        const gm_json *member = &schema->items[i];
        gm_spend(state->context, 20);
        if (gm_text_is(member->key, "$ref"))
            GM_PUSH(state->context, state->references,
                    (reference){member, pointer_to(state, gm_resolver_follow(state->resolver, member))});
        uint32_t count = 0;
        const gm_json *subschemas = gm_subschemas(member, &count);
        for (uint32_t j = 0; j < count; j++)
            find_references(state, &subschemas[j]);
    }
}

/* Below the root, an identifier would change what the new pointers mean, and definitions serve nothing. */
static void forget_identifiers(gm_context *context, const gm_json *schema, bool is_root) {
    static const char *const KEYWORDS[] = {"$id", "id", "$anchor", "$defs", "definitions"};
    for (size_t i = 0; !is_root && i < sizeof KEYWORDS / sizeof *KEYWORDS; i++)
        gm_json_remove(schema, KEYWORDS[i], NULL);
    for (uint32_t i = 0; schema->type == GM_JSON_OBJECT && i < schema->count; i++) {
        gm_spend(context, 20);
        uint32_t count = 0;
        const gm_json *subschemas = gm_subschemas(&schema->items[i], &count);
        for (uint32_t j = 0; j < count; j++)
            forget_identifiers(context, &subschemas[j], false);
    }
}

void gm_gather_definitions(gm_context *context, const gm_json *root, bool root_stays) {
    gathering state = {context, root, root_stays, .resolver = gm_resolver_create(context, root)};
    const gm_json *definitions = gm_json_get(root, "$defs");
    if (definitions && definitions->type != GM_JSON_OBJECT)
        gm_fail(context, GM_ERROR_SCHEMA, definitions, "$defs must be an object");
    GM_VECTOR(gm_json) gathered = {0};
    for (uint32_t i = 0; definitions && i < definitions->count; i++)
        gm_intern(context, &state.names, definitions->items[i].key.bytes, definitions->items[i].key.length,
                  NULL);
    find_references(&state, root);
    for (uint32_t i = 0; i < state.targets.count; i++) {
        const gm_json target = state.targets.items[i];
        find_references(&state, &target);
    }
    for (uint32_t i = 0; i < state.references.count; i++)
        gm_json_replace(state.references.items[i].keyword, gm_new_string(state.references.items[i].pointer));

    for (uint32_t i = 0; definitions && i < definitions->count; i++)
        GM_PUSH(context, gathered, definitions->items[i]);
    for (uint32_t i = 0; i < state.targets.count; i++)
        GM_PUSH(context, gathered, gm_json_copy(context, &state.targets.items[i]));
    if (state.targets.count)
        gm_json_fill(gm_json_set(context, root, "$defs", (gm_json){.type = GM_JSON_OBJECT}), gathered.items,
                     gathered.count);
    forget_identifiers(context, root, true);
}
