/* Drafts, base URIs and references.
 *
 * Most references are pointers into their own resource, and need only the values above them. The names
 * that identifiers and anchors declare are indexed when a reference first asks for one, and an outside
 * document is parsed when it is first needed.
 *
 * Real schemas scatter `id`s that were never meant as base URIs. So where the specification would leave a
 * reference dangling, and only there, enclosing resources and misplaced identifiers are tried as well. */
#include "schema/resolver.h"

#include "schema/subschemas.h"
#include "schema/uri.h"
#include "json/index.h"

#include <string.h>

typedef struct resource {
    const gm_json *root;
    const struct resource *outer;
    gm_text uri;
} resource;

/* What is known of one JSON value. */
typedef struct note {
    gm_schema_draft draft;
    const resource *resource; /* NULL until asked for */
    const gm_json *target;    /* of a reference, once followed */
    const gm_json *anchored;  /* the anchor through which that reference is dynamic */
} note;

typedef enum name_kind { NAME_URI, NAME_ANCHOR, NAME_DYNAMIC_ANCHOR } name_kind;

typedef struct meaning {
    const gm_json *schema;
    bool proper; /* declared as the specification asks */
    bool shared; /* by more than one schema */
} meaning;

struct gm_resolver {
    gm_context *context;
    const gm_json *root;
    gm_json_index members;
    gm_interner noted;
    GM_VECTOR(note *) notes;
    gm_interner names;
    GM_VECTOR(meaning) meanings;
    bool root_indexed;
    const gm_json **documents; /* for each of the options' documents, NULL until parsed */
};

static const gm_text NO_TEXT = {"", 0};

gm_resolver *gm_resolver_create(gm_context *context, const gm_json *root) {
    gm_resolver *resolver = GM_NEW(context, gm_resolver, 1);
    resolver->context = context;
    resolver->root = root;
    return resolver;
}

static const gm_json *string_member(const gm_json *object, const char *key) {
    const gm_json *member = gm_json_get(object, key);
    return member && member->type == GM_JSON_STRING ? member : NULL;
}

/* ---- Drafts ---- */

static bool skip_prefix(const char **text, const char *prefix) {
    const bool found = strncmp(*text, prefix, strlen(prefix)) == 0;
    *text += found ? strlen(prefix) : 0;
    return found;
}

static gm_schema_draft declared_draft(gm_context *context, const gm_json *declaration) {
    static const char *const PATHS[] = {"draft-04/", "draft-06/", "draft-07/", "draft/2019-09/",
                                        "draft/2020-12/"};
    const char *uri = declaration->text.bytes;
    if ((skip_prefix(&uri, "http://") || skip_prefix(&uri, "https://")) &&
        skip_prefix(&uri, "json-schema.org/")) {
        for (int draft = GM_DRAFT_4; draft <= GM_DRAFT_2020; draft++)
            if (skip_prefix(&uri, PATHS[draft]))
                return (gm_schema_draft)draft;
        if (skip_prefix(&uri, "draft-0") && *uri >= '0' && *uri <= '3') {
            gm_warn(context, GM_WARNING_IGNORED, declaration,
                    "draft %c is read as draft 4, so the keywords that draft 4 dropped have no effect", *uri);
            return GM_DRAFT_4;
        }
    }
    gm_warn(context, GM_WARNING_IGNORED, declaration,
            "this $schema names no known draft, so 2020-12 is read together with the older forms");
    return GM_DRAFT_UNDECLARED;
}

static const gm_json *enclosing(const gm_resolver *resolver, const gm_json *value) {
    return value == resolver->root ? NULL : value->parent;
}

static note *note_of(gm_resolver *resolver, const gm_json *value) {
    gm_context *context = resolver->context;
    const uintptr_t address = (uintptr_t)value;
    const uint32_t known = gm_intern_find(&resolver->noted, &address, sizeof address);
    if (known != GM_ABSENT)
        return resolver->notes.items[known];

    note *fresh = GM_NEW(context, note, 1);
    const gm_json *declaration = string_member(value, "$schema");
    const gm_json *parent = enclosing(resolver, value);
    if (declaration)
        fresh->draft = declared_draft(context, declaration);
    else if (value == resolver->root)
        fresh->draft = GM_DRAFT_UNDECLARED;
    else /* an outside document that declares no draft follows the schema's */
        fresh->draft = note_of(resolver, parent ? parent : resolver->root)->draft;
    gm_intern(context, &resolver->noted, &address, sizeof address, NULL);
    GM_PUSH(context, resolver->notes, fresh);
    return fresh;
}

gm_schema_draft gm_resolver_draft(gm_resolver *resolver, const gm_json *schema) {
    return note_of(resolver, schema)->draft;
}

/* ---- Resources ---- */

static const gm_json *identifier_of(gm_resolver *resolver, const gm_json *schema) {
    const gm_schema_draft draft = gm_resolver_draft(resolver, schema);
    if (draft <= GM_DRAFT_7 && enclosing(resolver, schema) && string_member(schema, "$ref"))
        return NULL;
    const gm_json *identifier = string_member(schema, draft == GM_DRAFT_4 ? "id" : "$id");
    return !identifier && draft == GM_DRAFT_UNDECLARED ? string_member(schema, "id") : identifier;
}

static bool is_local(gm_text reference) {
    return reference.length == 0 || reference.bytes[0] == '#';
}

/* `base` is the URI in force outside the value. */
static const resource *open_resource(gm_resolver *resolver, const gm_json *value, const resource *outer,
                                     gm_text base) {
    const gm_json *identifier = identifier_of(resolver, value);
    const bool named = identifier && !is_local(identifier->text);
    const gm_text uri = named ? gm_uri_resolve(resolver->context, base, identifier->text) : base;
    if (outer && (!named || gm_text_equal(uri, base)))
        return outer;
    return gm_duplicate(resolver->context, &(resource){value, outer, uri}, 1, sizeof(resource));
}

static const resource *resource_of(gm_resolver *resolver, const gm_json *value) {
    note *known = note_of(resolver, value);
    if (!known->resource) {
        const gm_json *parent = enclosing(resolver, value);
        const resource *outer = parent ? resource_of(resolver, parent) : NULL;
        known->resource = open_resource(resolver, value, outer, outer ? outer->uri : NO_TEXT);
    }
    return known->resource;
}

const gm_json *gm_resolver_resource(gm_resolver *resolver, const gm_json *schema) {
    return resource_of(resolver, schema)->root;
}

/* ---- Names ---- */

/* An anchor's `owner` is its resource's root. A dynamic anchor is also listed with no owner, which shows
   whether several resources share it. $recursiveAnchor is the dynamic anchor with the empty name. */
static meaning *meaning_of(gm_resolver *resolver, name_kind kind, const gm_json *owner, gm_text name) {
    const uintptr_t head[] = {kind, (uintptr_t)owner};
    char *key = GM_NEW(resolver->context, char, sizeof head + name.length);
    memcpy(key, head, sizeof head);
    memcpy(key + sizeof head, name.bytes, name.length);
    bool added = false;
    const uint32_t number =
        gm_intern(resolver->context, &resolver->names, key, sizeof head + name.length, &added);
    if (added)
        GM_PUSH(resolver->context, resolver->meanings, (meaning){0});
    return &resolver->meanings.items[number];
}

static void declare(meaning *name, const gm_json *schema, bool proper) {
    name->shared |= name->schema && name->schema != schema;
    if (!name->schema || (proper && !name->proper)) {
        name->schema = schema;
        name->proper = proper;
    }
}

static void declare_identifier(gm_resolver *resolver, const gm_json *schema, const gm_json *identifier,
                               bool placed) {
    const resource *home = resource_of(resolver, schema);
    const bool effective = identifier == identifier_of(resolver, schema);
    const gm_text anchor = gm_uri_fragment(resolver->context, identifier->text);
    if (anchor.length)
        declare(meaning_of(resolver, NAME_ANCHOR, home->root, anchor), schema, placed && effective);
    if (effective ? home->root == schema : !is_local(identifier->text)) {
        const gm_text uri =
            effective ? home->uri : gm_uri_resolve(resolver->context, home->uri, identifier->text);
        declare(meaning_of(resolver, NAME_URI, NULL, uri), schema, placed && effective);
    }
}

static void declare_dynamic(gm_resolver *resolver, const gm_json *schema, gm_text name) {
    const gm_json *owner = gm_resolver_resource(resolver, schema);
    declare(meaning_of(resolver, NAME_DYNAMIC_ANCHOR, owner, name), schema, true);
    declare(meaning_of(resolver, NAME_DYNAMIC_ANCHOR, NULL, name), schema, true);
}

static void declare_names(gm_resolver *resolver, const gm_json *schema, const gm_json *member, bool placed) {
    if (member->type == GM_JSON_TRUE && gm_text_is(member->key, "$recursiveAnchor") &&
        gm_resolver_resource(resolver, schema) == schema)
        declare_dynamic(resolver, schema, NO_TEXT);
    if (member->type != GM_JSON_STRING)
        return;
    if (gm_text_is(member->key, "$id") || gm_text_is(member->key, "id"))
        declare_identifier(resolver, schema, member, placed);
    const bool dynamic = gm_text_is(member->key, "$dynamicAnchor");
    if (dynamic)
        declare_dynamic(resolver, schema, member->text);
    if (dynamic || gm_text_is(member->key, "$anchor")) {
        const gm_json *owner = gm_resolver_resource(resolver, schema);
        declare(meaning_of(resolver, NAME_ANCHOR, owner, member->text), schema, placed);
    }
}

/* `placed` is false below a member that is no keyword, such as OpenAPI's `components`. */
static void index_names(gm_resolver *resolver, const gm_json *schema, bool placed) {
    for (uint32_t i = 0; i < schema->count; i++) {
        const gm_json *member = &schema->items[i];
        gm_spend(resolver->context, 8);
        if (member->count == 0) {
            if (schema->type == GM_JSON_OBJECT)
                declare_names(resolver, schema, member, placed);
        } else if (schema->type == GM_JSON_ARRAY || gm_keyword_holding(member->key) == GM_HOLDS_UNKNOWN) {
            index_names(resolver, member, false);
        } else {
            uint32_t count = 0;
            const gm_json *subschemas = gm_subschemas(member, &count);
            for (uint32_t j = 0; j < count; j++)
                index_names(resolver, &subschemas[j], placed);
        }
    }
}

static const gm_json *look_up(gm_resolver *resolver, name_kind kind, const gm_json *owner, gm_text name) {
    if (!resolver->root_indexed)
        index_names(resolver, resolver->root, true);
    resolver->root_indexed = true;
    return meaning_of(resolver, kind, owner, name)->schema;
}

/* ---- Outside documents ---- */

static gm_text document_uri(gm_context *context, size_t number) {
    const gm_document *document = context->options.documents ? &context->options.documents[number] : NULL;
    if (!document || !document->uri || !document->json)
        gm_fail(context, GM_ERROR_ARGUMENT, NULL, "options.documents[%zu] has no URI or no text", number);
    return gm_uri_resolve(context, NO_TEXT, (gm_text){document->uri, strlen(document->uri)});
}

static void load_document(gm_resolver *resolver, size_t number, gm_text uri) {
    gm_context *context = resolver->context;
    const gm_document *document = &context->options.documents[number];
    const gm_json *root = gm_json_try_parse(context, (gm_text){document->json, document->length}, NULL);
    if (!root) {
        const gm_error cause = context->error;
        gm_set_error(&context->error, cause.status, "in the document %.200s: %.500s", uri.bytes,
                     cause.message);
        context->error.line = cause.line;
        context->error.column = cause.column;
        gm_fail_again(context);
    }
    resolver->documents[number] = root;
    note_of(resolver, root)->resource = open_resource(resolver, root, NULL, uri);
    declare(meaning_of(resolver, NAME_URI, NULL, uri), root, true);
    index_names(resolver, root, true);
}

/* Those supplied under `wanted`, or all where it is NULL. */
static void load_documents(gm_resolver *resolver, const gm_text *wanted) {
    gm_context *context = resolver->context;
    if (!resolver->documents)
        resolver->documents = GM_NEW(context, const gm_json *, context->options.document_count);
    for (size_t i = 0; i < context->options.document_count; i++) {
        if (resolver->documents[i])
            continue;
        const gm_text uri = document_uri(context, i);
        if (!wanted || gm_text_equal(uri, *wanted))
            load_document(resolver, i, uri);
    }
}

/* ---- References ---- */

static const gm_json *find_by_uri(gm_resolver *resolver, const resource *home, gm_text reference) {
    const gm_text uri = gm_uri_resolve(resolver->context, home->uri, reference);
    for (const resource *outer = home; outer; outer = outer->outer)
        if (gm_text_equal(outer->uri, uri))
            return outer->root;
    if (!look_up(resolver, NAME_URI, NULL, uri))
        load_documents(resolver, &uri);
    if (!look_up(resolver, NAME_URI, NULL, uri))
        load_documents(resolver, NULL);
    return look_up(resolver, NAME_URI, NULL, uri);
}

static const gm_json *item_at(const gm_json *array, gm_text token) {
    uint64_t index = 0;
    for (size_t i = 0; i < token.length; i++) {
        if (token.bytes[i] < '0' || token.bytes[i] > '9' || index >= array->count)
            return NULL;
        index = index * 10 + (uint64_t)(token.bytes[i] - '0');
    }
    return token.length && index < array->count ? &array->items[index] : NULL;
}

static const gm_json *walk_pointer(gm_resolver *resolver, const gm_json *value, gm_text pointer) {
    char *unescaped = GM_NEW(resolver->context, char, pointer.length);
    for (size_t at = 0; value && at < pointer.length;) {
        gm_text token = {unescaped, 0};
        for (at++; at < pointer.length && pointer.bytes[at] != '/'; at++) {
            char byte = pointer.bytes[at];
            if (byte == '~' && (pointer.bytes[at + 1] == '0' || pointer.bytes[at + 1] == '1'))
                byte = pointer.bytes[++at] == '0' ? '~' : '/';
            unescaped[token.length++] = byte;
        }
        value = value->type == GM_JSON_ARRAY
                    ? item_at(value, token)
                    : gm_json_find(resolver->context, &resolver->members, value, token);
    }
    return value;
}

/* As a pointer or an anchor; some generators write identifiers that look like pointers. */
static const gm_json *find_fragment(gm_resolver *resolver, const gm_json *root, gm_text fragment) {
    const bool is_pointer = fragment.length == 0 || fragment.bytes[0] == '/';
    const gm_json *target = is_pointer ? walk_pointer(resolver, root, fragment) : NULL;
    return target ? target : look_up(resolver, NAME_ANCHOR, root, fragment);
}

static const gm_json *find_target(gm_resolver *resolver, const gm_json *keyword, gm_text fragment) {
    const resource *home = resource_of(resolver, keyword->parent);
    const gm_text home_uri = home->uri;
    bool found_resource = false;
    for (const resource *base = home; base; base = base->outer) {
        const gm_json *root =
            is_local(keyword->text) ? base->root : find_by_uri(resolver, base, keyword->text);
        const gm_json *target = root ? find_fragment(resolver, root, fragment) : NULL;
        if (target)
            return target;
        found_resource |= root != NULL;
    }
    if (found_resource)
        gm_fail(resolver->context, GM_ERROR_SCHEMA, keyword, "the reference \"%.300s\" leads nowhere",
                keyword->text.bytes);
    gm_fail(resolver->context, GM_ERROR_UNSUPPORTED, keyword,
            "the reference needs the document \"%.300s\", which was not supplied; nothing is ever fetched",
            gm_uri_resolve(resolver->context, home_uri, keyword->text).bytes);
}

/* The anchor member by which `target` hands a dynamic reference on to the dynamic scope, or NULL. */
static const gm_json *dynamic_anchor(const gm_json *keyword, const gm_json *target, gm_text fragment) {
    if (gm_text_is(keyword->key, "$recursiveRef")) {
        const gm_json *anchor = gm_json_get(target, "$recursiveAnchor");
        return anchor && anchor->type == GM_JSON_TRUE ? anchor : NULL;
    }
    const gm_json *anchor =
        gm_text_is(keyword->key, "$dynamicRef") ? string_member(target, "$dynamicAnchor") : NULL;
    return anchor && gm_text_equal(anchor->text, fragment) ? anchor : NULL;
}

static const note *follow_statically(gm_resolver *resolver, const gm_json *keyword) {
    note *known = note_of(resolver, keyword);
    if (known->target)
        return known;
    if (keyword->type != GM_JSON_STRING)
        gm_fail(resolver->context, GM_ERROR_SCHEMA, keyword, "%s must be a string", keyword->key.bytes);
    const gm_text fragment = gm_uri_fragment(resolver->context, keyword->text);
    const gm_json *target = find_target(resolver, keyword, fragment);
    if (target->type != GM_JSON_OBJECT && target->type != GM_JSON_TRUE && target->type != GM_JSON_FALSE)
        gm_fail(resolver->context, GM_ERROR_SCHEMA, keyword,
                "the reference \"%.300s\" leads to a value that is not a schema", keyword->text.bytes);
    known->anchored = dynamic_anchor(keyword, target, fragment);
    known->target = target;
    return known;
}

static gm_text anchor_name(const gm_json *anchor) {
    return anchor->type == GM_JSON_STRING ? anchor->text : NO_TEXT;
}

const gm_json *gm_resolver_follow(gm_resolver *resolver, const gm_json *keyword) {
    const note *reference = follow_statically(resolver, keyword);
    if (!reference->anchored)
        return reference->target;
    /* The outermost resource wins, and every evaluation starts in the root's. */
    const gm_text name = anchor_name(reference->anchored);
    const gm_json *outermost = look_up(resolver, NAME_DYNAMIC_ANCHOR, resolver->root, name);
    if (outermost)
        return outermost;
    load_documents(resolver, NULL);
    if (meaning_of(resolver, NAME_DYNAMIC_ANCHOR, NULL, name)->shared)
        gm_fail(resolver->context, GM_ERROR_UNSUPPORTED, keyword,
                "the target of this %s depends on the path that reaches it", keyword->key.bytes);
    return reference->target;
}

const gm_json *gm_resolver_follow_in(gm_resolver *resolver, const gm_json *keyword,
                                     const gm_dynamic_scope *scope) {
    const note *reference = follow_statically(resolver, keyword);
    const gm_json *target = reference->target;
    for (; reference->anchored && scope; scope = scope->outer) {
        const gm_json *outer =
            look_up(resolver, NAME_DYNAMIC_ANCHOR, scope->resource, anchor_name(reference->anchored));
        target = outer ? outer : target;
    }
    return target;
}
