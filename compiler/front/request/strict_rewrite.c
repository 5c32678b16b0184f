/* Rewrites a schema in strict form: objects closed, optional properties required but nullable, allOf
 * merged, oneOf made anyOf, and the root an object.
 *
 * A constraint that strict form can't hold moves into the description, where the model still sees it, and
 * becomes a finding. */
#include "front/request/strict.h"

#include "front/request/definitions.h"
#include "front/request/edit.h"
#include "front/request/fields.h"
#include "front/request/overlap.h"
#include "schema/equality.h"
#include "schema/subschemas.h"
#include "json/index.h"
#include "json/writer.h"

enum { MAX_RECURSION = 300, MAX_UNROLLING = 2 };

typedef struct rewriter {
    gm_context *context;
    gm_report_draft *draft;
    const gm_json *original; /* a copy from before the rewrite, from which references are inlined */
    gm_resolver *resolver;
    GM_VECTOR(const gm_json *) inlined; /* the targets copied into this schema and those around it */
    uint32_t enclosing;                 /* how many of them belong to those around it */
    gm_text recursive;                  /* a reference back to one of those, which can't be inlined */
} rewriter;

static const char *spell(gm_context *context, const gm_json *value) {
    gm_writer writer = {0};
    gm_write_json(context, &writer, value, 0);
    return gm_written(context, &writer).bytes;
}

static void note_loss(rewriter *state, const gm_json *schema, const char *keyword, const char *message) {
    GM_PUSH(state->context, state->draft->findings,
            (gm_finding){gm_pointer_of(state->context, schema), NULL, keyword, message,
                         "validate the output against the original schema"});
}

/* `member` is no longer in the schema. */
static void demote(rewriter *state, const gm_json *schema, const gm_json *member) {
    gm_context *context = state->context;
    const gm_json *description = gm_json_get(schema, "description");
    const bool described = description && description->type == GM_JSON_STRING;
    gm_json_set(context, schema, "description",
                gm_new_string(gm_format(context, "%s%s(%s: %s)", described ? description->text.bytes : "",
                                        described ? " " : "", member->key.bytes, spell(context, member))));
    note_loss(
        state, schema, member->key.bytes,
        gm_format(context, "%s is no longer enforced; it moved into the description", member->key.bytes));
}

static gm_json pair_of(gm_context *context, gm_json first, gm_json second) {
    gm_json *pair = GM_NEW(context, gm_json, 1);
    gm_json_replace(pair, gm_new_holder(context, NULL, first));
    gm_json_append(context, pair, second);
    return gm_new_holder(context, "allOf", *pair);
}

static void merge_properties(gm_context *context, const gm_json *into, const gm_json *from) {
    gm_json_index index = {0};
    GM_VECTOR(gm_json) merged = {0};
    for (uint32_t i = 0; i < into->count; i++)
        GM_PUSH(context, merged, into->items[i]);
    for (uint32_t i = 0; i < from->count; i++) {
        const gm_json *both = gm_json_find(context, &index, into, from->items[i].key);
        if (both)
            gm_json_replace(&merged.items[both - into->items], pair_of(context, *both, from->items[i]));
        else
            GM_PUSH(context, merged, from->items[i]);
    }
    gm_json_fill(into, merged.items, merged.count);
}

static void merge_member(rewriter *state, const gm_json *schema, const gm_json *member) {
    gm_context *context = state->context;
    gm_spend(context, 30 + schema->count);
    if (gm_text_is(member->key, "$defs") || gm_text_is(member->key, "definitions"))
        return;
    const gm_json *own = gm_json_get(schema, member->key.bytes);
    const bool alike = own && own->type == member->type;
    gm_equality equality = {0};
    if (!own) {
        gm_json_append(context, schema, *member);
    } else if (alike && own->type == GM_JSON_OBJECT && gm_text_is(own->key, "properties")) {
        merge_properties(context, own, member);
    } else if (alike && own->type == GM_JSON_ARRAY && gm_text_is(own->key, "required")) {
        for (uint32_t i = 0; i < member->count; i++)
            gm_json_append(context, own, member->items[i]);
    } else if (alike && own->type == GM_JSON_OBJECT && gm_text_is(own->key, "items")) {
        gm_json_replace(own, pair_of(context, *own, *member));
    } else if (gm_keyword_holding(own->key) > GM_HOLDS_NOTE &&
               gm_value_number(context, &equality, own) != gm_value_number(context, &equality, member)) {
        demote(state, schema, member);
    }
}

static gm_json copy_of_target(rewriter *state, gm_json reference) {
    reference.parent = state->original;
    const gm_json *keyword = gm_duplicate(state->context, &reference, 1, sizeof reference);
    const gm_json *target = gm_resolver_follow(state->resolver, keyword);
    uint32_t copies = 0;
    gm_spend(state->context, state->enclosing);
    for (uint32_t i = 0; i < state->enclosing; i++)
        copies += state->inlined.items[i] == target;
    if (copies >= MAX_UNROLLING) {
        state->recursive = reference.text;
        return (gm_json){.type = GM_JSON_TRUE};
    }
    GM_PUSH(state->context, state->inlined, target);
    return gm_json_copy(state->context, target);
}

static void check_recursion(rewriter *state, const gm_json *schema, uint32_t recursion) {
    if (recursion > MAX_RECURSION)
        gm_fail(state->context, GM_ERROR_LIMIT, schema,
                "too deep: merging allOf nests more than %d subschemas, or never ends", MAX_RECURSION);
}

static void merge(rewriter *state, const gm_json *schema, gm_json branch, uint32_t recursion) {
    check_recursion(state, schema, recursion);
    if (branch.type == GM_JSON_FALSE)
        demote(state, schema, &(gm_json){.type = GM_JSON_TRUE, .key = {"not", 3}});
    for (uint32_t i = 0; branch.type == GM_JSON_OBJECT && i < branch.count; i++) {
        const gm_json *member = &branch.items[i];
        if (gm_text_is(member->key, "$ref"))
            merge(state, schema, copy_of_target(state, *member), recursion + 1);
        else if (gm_text_is(member->key, "allOf"))
            for (uint32_t j = 0; j < member->count; j++)
                merge(state, schema, member->items[j], recursion + 1);
        else
            merge_member(state, schema, member);
    }
}

/* Closed objects can't be combined, so properties beside anyOf go into each of its branches. */
static void distribute_properties(rewriter *state, const gm_json *schema) {
    static const char *const SHARED[] = {"type", "properties", "required", "additionalProperties"};
    gm_context *context = state->context;
    const gm_json *branches = gm_json_get(schema, "anyOf");
    if (!branches || !gm_describes_objects(schema))
        return;
    bool adds_properties = false;
    for (uint32_t i = 0; i < branches->count; i++)
        adds_properties |= gm_json_get(&branches->items[i], "properties") ||
                           gm_json_get(&branches->items[i], "$ref") ||
                           gm_json_get(&branches->items[i], "allOf");
    gm_json member;
    if (!adds_properties) {
        gm_json_remove(schema, "anyOf", &member);
        demote(state, schema, &member);
        return;
    }
    gm_json *shared = GM_NEW(context, gm_json, 1);
    shared->type = GM_JSON_OBJECT;
    for (size_t i = 0; i < sizeof SHARED / sizeof *SHARED; i++)
        if (gm_json_remove(schema, SHARED[i], &member))
            gm_json_append(context, shared, member);
    branches = gm_json_get(schema, "anyOf");
    for (uint32_t i = 0; shared->count > 1 && i < branches->count; i++)
        gm_json_replace(&branches->items[i],
                        pair_of(context, gm_json_copy(context, shared), branches->items[i]));
}

/* The reference in an allOf that serves only to give it a description, or NULL. */
static const gm_json *lone_reference(const gm_json *schema, const gm_json *branches) {
    if (branches->count != 1 || branches->items->count != 1 || gm_json_get(schema, "$ref"))
        return NULL;
    return gm_json_get(branches->items, "$ref");
}

/* Removes the forbidden keywords from one schema. A reference is inlined only where it has to be. */
static void flatten(rewriter *state, const gm_json *schema, bool is_root) {
    gm_context *context = state->context;
    gm_json member;
    state->enclosing = state->inlined.count;
    state->recursive.bytes = NULL;
    if (gm_json_remove(schema, "allOf", &member)) {
        if (lone_reference(schema, &member))
            gm_json_append(context, schema, *lone_reference(schema, &member));
        else
            merge(state, schema, gm_new_holder(context, "allOf", member), 0);
    }
    if ((is_root || gm_json_get(schema, "properties")) && gm_json_remove(schema, "$ref", &member))
        merge(state, schema, copy_of_target(state, member), 0);
    if (state->recursive.bytes) {
        gm_json_replace(schema, gm_new_holder(context, "$ref", gm_new_string(state->recursive.bytes)));
        note_loss(state, schema, "$ref", "a recursive reference can't be merged, so it now stands alone");
    }
    if (gm_json_get(schema, "$ref") && gm_describes_objects(schema))
        gm_json_remove(schema, "type", NULL); /* closing this object would shut out the target's properties */
    if (gm_json_get(schema, "oneOf") && !gm_json_get(schema, "anyOf")) {
        if (gm_branches_may_overlap(context, state->resolver, state->original, schema))
            note_loss(state, schema, "oneOf",
                      "oneOf became anyOf, so a value may now match several branches");
        gm_json_rename(gm_json_get(schema, "oneOf"), "anyOf");
    }
    distribute_properties(state, schema);
    for (uint32_t i = 0; i < schema->count;) {
        if (gm_strict_ban(&schema->items[i]) && gm_json_remove(schema, schema->items[i].key.bytes, &member))
            demote(state, schema, &member);
        else
            i++;
    }
    if (gm_describes_objects(schema) && !gm_json_get(schema, "type"))
        gm_json_set(context, schema, "type", gm_new_string("object"));
}

/* Where nothing else says what the items are, they become scalars: strict form has no "any value". */
static void give_items(rewriter *state, const gm_json *schema) {
    const bool described = gm_json_get(schema, "anyOf") || gm_json_get(schema, "$ref") ||
                           gm_json_get(schema, "enum") || gm_json_get(schema, "const");
    const char *items = described ? "{}" : "{\"type\":[\"string\",\"number\",\"boolean\",\"null\"]}";
    gm_json_set(state->context, schema, "items", *gm_implied_schema(state->context, items));
    if (!described)
        note_loss(state, schema, "items", "items that had no schema can no longer be arrays or objects");
}

/* A reference must stand alone, as it does in a branch of its own. */
static void isolate_reference(rewriter *state, const gm_json *schema) {
    gm_context *context = state->context;
    gm_json member;
    if (gm_json_remove(schema, "anyOf", &member))
        demote(state, schema, &member);
    gm_json_remove(schema, "$ref", &member);
    gm_json_set(context, schema, "anyOf",
                gm_new_holder(context, NULL, gm_new_holder(context, "$ref", member)));
}

static void close_object(rewriter *state, const gm_json *schema) {
    gm_context *context = state->context;
    const gm_json *additional = gm_json_get(schema, "additionalProperties");
    const bool is_map = additional ? additional->type != GM_JSON_FALSE : !gm_json_get(schema, "properties");
    if (is_map)
        note_loss(state, schema, "additionalProperties",
                  "the object can no longer hold keys of the model's choosing");
    if (!gm_json_get(schema, "properties"))
        gm_json_set(context, schema, "properties", (gm_json){.type = GM_JSON_OBJECT});
    gm_json_set(context, schema, "additionalProperties", (gm_json){.type = GM_JSON_FALSE});
}

static void require_all(rewriter *state, const gm_json *schema) {
    gm_context *context = state->context;
    const gm_json *properties = gm_json_get(schema, "properties");
    const gm_json *required = gm_json_get(schema, "required");
    if (properties->type != GM_JSON_OBJECT)
        gm_fail(context, GM_ERROR_SCHEMA, properties, "properties must be an object");
    gm_interner names = {0};
    for (uint32_t i = 0; i < properties->count; i++)
        gm_intern(context, &names, properties->items[i].key.bytes, properties->items[i].key.length, NULL);
    bool *was_required = GM_NEW(context, bool, properties->count + (required ? required->count : 0));
    for (uint32_t i = 0; required && i < required->count; i++) {
        const gm_json *name = &required->items[i];
        if (name->type != GM_JSON_STRING)
            gm_fail(context, GM_ERROR_SCHEMA, name, "required must list strings");
        bool added = false;
        was_required[gm_intern(context, &names, name->text.bytes, name->text.length, &added)] = true;
        if (added)
            gm_json_append(context, properties, (gm_json){.type = GM_JSON_OBJECT, .key = name->text});
    }
    const uint32_t count = properties->count;
    gm_json *all = GM_NEW(context, gm_json, count);
    for (uint32_t i = 0; i < count; i++) {
        all[i] = (gm_json){.type = GM_JSON_STRING, .text = properties->items[i].key};
        if (!was_required[i])
            gm_allow_null(context, &properties->items[i]);
    }
    gm_json_fill(gm_json_set(context, schema, "required", (gm_json){.type = GM_JSON_ARRAY}), all, count);
}

static void rewrite(rewriter *state, const gm_json *schema, uint32_t recursion) {
    if (schema->type != GM_JSON_OBJECT)
        return;
    check_recursion(state, schema, recursion);
    gm_spend(state->context, 40 * (uint64_t)schema->count);
    const uint32_t outer = state->inlined.count;
    flatten(state, schema, false);
    if (gm_names_type(schema, "array") && !gm_json_get(schema, "items"))
        give_items(state, schema);
    if (schema->count > 1 && gm_json_get(schema, "$ref"))
        isolate_reference(state, schema);
    const bool is_object = gm_describes_objects(schema);
    if (is_object)
        close_object(state, schema);
    for (uint32_t i = 0; i < schema->count; i++) {
        uint32_t count = 0;
        const gm_json *subschemas = gm_subschemas(&schema->items[i], &count);
        for (uint32_t j = 0; j < count; j++)
            rewrite(state, &subschemas[j], recursion + 1);
    }
    if (is_object)
        require_all(state, schema);
    state->inlined.count = outer;
}

static void wrap_root(gm_context *context, const gm_json *root) {
    static const char *const KEPT[] = {"$schema", "$id", "id", "$defs", "definitions"};
    const gm_json *wrapper =
        gm_implied_schema(context, "{\"type\":\"object\",\"properties\":{},\"required\":[\"value\"]}");
    for (size_t i = 0; i < sizeof KEPT / sizeof *KEPT; i++) {
        gm_json member;
        if (gm_json_remove(root, KEPT[i], &member))
            gm_json_append(context, wrapper, member);
    }
    gm_json_set(context, gm_json_get(wrapper, "properties"), "value", *root);
    gm_json_replace(root, *wrapper);
}

static bool is_plain_object(const gm_json *schema) {
    return gm_is_string(gm_json_get(schema, "type"), "object") && !gm_json_get(schema, "anyOf") &&
           !gm_json_get(schema, "oneOf") && !gm_json_get(schema, "allOf") && !gm_json_get(schema, "$ref");
}

void gm_make_strict(gm_context *context, const gm_json *schema, gm_report_draft *draft) {
    gm_gather_definitions(context, schema, is_plain_object(schema));
    gm_json *original = GM_NEW(context, gm_json, 1);
    gm_json_replace(original, gm_json_copy(context, schema));
    rewriter state = {context, draft, original, .resolver = gm_resolver_create(context, original)};
    if (schema->type == GM_JSON_OBJECT)
        flatten(&state, schema, true);
    if (!is_plain_object(schema))
        wrap_root(context, schema);
    rewrite(&state, schema, 0);
}
