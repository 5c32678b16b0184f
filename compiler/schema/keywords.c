/* The table of keywords: their names, the drafts that have them and the JSON types that they take. */
#include "schema/keywords.h"

#include "schema/idioms.h"
#include "schema/languages.h"
#include "schema/term.h"

#include <string.h>

enum {
    BOOLEAN = 1 << GM_JSON_FALSE | 1 << GM_JSON_TRUE,
    NUMBER = 1 << GM_JSON_NUMBER,
    STRING = 1 << GM_JSON_STRING,
    ARRAY = 1 << GM_JSON_ARRAY,
    OBJECT = 1 << GM_JSON_OBJECT,
    SCHEMA = OBJECT | BOOLEAN,
    ANY = (1 << GM_TYPE_COUNT) - 1
};

typedef struct keyword_entry {
    char name[22];
    uint8_t length, types, first_draft, last_draft;
    const char *expected;
} keyword_entry;

#define BETWEEN(name, types, expected, first, last)                                                          \
    { name, sizeof(name) - 1, types, GM_DRAFT_##first, GM_DRAFT_##last, expected }
#define SINCE(name, types, expected, first) BETWEEN(name, types, expected, first, 2020)

static const keyword_entry KEYWORDS[GM_KEYWORD_COUNT] = {
    [GM_TYPE] = SINCE("type", STRING | ARRAY, "a type name or an array of them", 4),
    [GM_ENUM] = SINCE("enum", ARRAY, "an array", 4),
    [GM_CONST] = SINCE("const", ANY, "a value", 6),
    [GM_REFUSE] = SINCE("gramask:refuse", STRING, "a string", 4),
    [GM_WARN] = SINCE("gramask:warn", STRING, "a string", 4),
    [GM_MINIMUM] = SINCE("minimum", NUMBER, "a number", 4),
    [GM_MAXIMUM] = SINCE("maximum", NUMBER, "a number", 4),
    [GM_EXCLUSIVE_MINIMUM] = SINCE("exclusiveMinimum", NUMBER | BOOLEAN, "a number", 4),
    [GM_EXCLUSIVE_MAXIMUM] = SINCE("exclusiveMaximum", NUMBER | BOOLEAN, "a number", 4),
    [GM_MULTIPLE_OF] = SINCE("multipleOf", NUMBER, "a number", 4),
    [GM_MIN_LENGTH] = SINCE("minLength", NUMBER, "a number", 4),
    [GM_MAX_LENGTH] = SINCE("maxLength", NUMBER, "a number", 4),
    [GM_PATTERN] = SINCE("pattern", STRING, "a string", 4),
    [GM_FORMAT] = SINCE("format", STRING, "a string", 4),
    [GM_SPELLS] = SINCE("gramask:spells", SCHEMA, "a schema", 4),
    [GM_ITEMS] = SINCE("items", SCHEMA | ARRAY, "a schema", 4),
    [GM_PREFIX_ITEMS] = SINCE("prefixItems", ARRAY, "an array of schemas", 2020),
    [GM_ADDITIONAL_ITEMS] = SINCE("additionalItems", SCHEMA, "a schema", 4),
    [GM_MIN_ITEMS] = SINCE("minItems", NUMBER, "a number", 4),
    [GM_MAX_ITEMS] = SINCE("maxItems", NUMBER, "a number", 4),
    [GM_UNIQUE_ITEMS] = SINCE("uniqueItems", BOOLEAN, "true or false", 4),
    [GM_CONTAINS] = SINCE("contains", SCHEMA, "a schema", 6),
    [GM_MIN_CONTAINS] = SINCE("minContains", NUMBER, "a number", 2019),
    [GM_MAX_CONTAINS] = SINCE("maxContains", NUMBER, "a number", 2019),
    [GM_PROPERTIES] = SINCE("properties", OBJECT, "an object of schemas", 4),
    [GM_REQUIRED] = SINCE("required", ARRAY, "an array of names, in the schema of the enclosing object", 4),
    [GM_ADDITIONAL_PROPERTIES] = SINCE("additionalProperties", SCHEMA, "a schema", 4),
    [GM_PATTERN_PROPERTIES] = SINCE("patternProperties", OBJECT, "an object of schemas", 4),
    [GM_PROPERTY_NAMES] = SINCE("propertyNames", SCHEMA, "a schema", 6),
    [GM_MIN_PROPERTIES] = SINCE("minProperties", NUMBER, "a number", 4),
    [GM_MAX_PROPERTIES] = SINCE("maxProperties", NUMBER, "a number", 4),
    [GM_DISCRIMINATOR] = SINCE("discriminator", ANY, "a value", 4),
    [GM_REF] = SINCE("$ref", STRING, "a string", 4),
    [GM_DYNAMIC_REF] = SINCE("$dynamicRef", STRING, "a string", 2020),
    [GM_RECURSIVE_REF] = BETWEEN("$recursiveRef", STRING, "a string", 2019, 2019),
    [GM_ALL_OF] = SINCE("allOf", ARRAY, "an array of schemas", 4),
    [GM_ANY_OF] = SINCE("anyOf", ARRAY, "an array of schemas", 4),
    [GM_ONE_OF] = SINCE("oneOf", ARRAY, "an array of schemas", 4),
    [GM_IF] = SINCE("if", SCHEMA, "a schema", 7),
    [GM_DEPENDENCIES] = SINCE("dependencies", OBJECT, "an object", 4), /* later drafts may keep it */
    [GM_DEPENDENT_REQUIRED] = SINCE("dependentRequired", OBJECT, "an object of arrays", 2019),
    [GM_DEPENDENT_SCHEMAS] = SINCE("dependentSchemas", OBJECT, "an object of schemas", 2019),
    [GM_NOT] = SINCE("not", SCHEMA, "a schema", 4),
    [GM_THEN] = SINCE("then", SCHEMA, "a schema", 7),
    [GM_ELSE] = SINCE("else", SCHEMA, "a schema", 7),
    [GM_UNEVALUATED_ITEMS] = SINCE("unevaluatedItems", SCHEMA, "a schema", 2019),
    [GM_UNEVALUATED_PROPERTIES] = SINCE("unevaluatedProperties", SCHEMA, "a schema", 2019),
};

static const char *const DRAFT_NAMES[] = {"draft 4", "draft 6", "draft 7", "draft 2019-09", "draft 2020-12"};

static const keyword_entry *find_entry(gm_text key) {
    for (const keyword_entry *entry = KEYWORDS; entry < KEYWORDS + GM_KEYWORD_COUNT; entry++)
        if (entry->length == key.length && entry->name[1] == key.bytes[1] &&
            memcmp(entry->name, key.bytes, key.length) == 0)
            return entry;
    return NULL;
}

static void warn_of_orphans(gm_context *context, const gm_json *const *values) {
    static const gm_keyword NEEDS[][2] = {{GM_THEN, GM_IF},
                                          {GM_ELSE, GM_IF},
                                          {GM_MIN_CONTAINS, GM_CONTAINS},
                                          {GM_MAX_CONTAINS, GM_CONTAINS},
                                          {GM_EXCLUSIVE_MINIMUM, GM_MINIMUM},
                                          {GM_EXCLUSIVE_MAXIMUM, GM_MAXIMUM}};
    for (size_t i = 0; i < sizeof NEEDS / sizeof *NEEDS; i++) {
        const gm_json *value = values[NEEDS[i][0]];
        const bool bound = NEEDS[i][1] == GM_MINIMUM || NEEDS[i][1] == GM_MAXIMUM;
        if (value && !values[NEEDS[i][1]] && (!bound || value->type == GM_JSON_TRUE))
            gm_warn(context, GM_WARNING_IGNORED, value, "\"%s\" has no effect without \"%s\"",
                    value->key.bytes, KEYWORDS[NEEDS[i][1]].name);
    }
    const gm_json *rest = values[GM_ADDITIONAL_ITEMS];
    if (rest && rest->type != GM_JSON_TRUE && !(values[GM_ITEMS] && values[GM_ITEMS]->type == GM_JSON_ARRAY))
        gm_warn(context, GM_WARNING_IGNORED, rest,
                "\"additionalItems\" has no effect unless \"items\" is an array");
}

void gm_find_keywords(gm_context *context, gm_resolver *resolver, const gm_json *schema, gm_keywords *out) {
    *out = (gm_keywords){.schema = schema, .resolver = resolver};
    if (!gm_is_schema(schema))
        gm_fail(context, GM_ERROR_SCHEMA, schema, "a schema must be an object, true or false");
    if (schema->type != GM_JSON_OBJECT)
        return;
    gm_spend(context, 10 + (uint64_t)schema->count * 5);
    const gm_schema_draft draft = out->draft = gm_resolver_draft(resolver, schema);
    const gm_json *overriding = draft <= GM_DRAFT_7 ? gm_keyword_get(schema, "$ref") : NULL;
    for (const gm_json *member = schema->items; member < schema->items + schema->count; member++) {
        const keyword_entry *entry = find_entry(member->key);
        if (!entry && member->type == GM_JSON_TRUE && gm_text_is(member->key, "nullable"))
            gm_warn(context, GM_WARNING_IGNORED, member,
                    "\"nullable\" is OpenAPI's and is ignored; to allow null, list \"null\" in \"type\"");
        if (!entry || gm_keyword_is_unset(schema, member))
            continue;
        if (draft != GM_DRAFT_UNDECLARED && (draft < entry->first_draft || draft > entry->last_draft)) {
            gm_warn(context, GM_WARNING_IGNORED, member, "%s has no keyword \"%s\", so it is ignored",
                    DRAFT_NAMES[draft], entry->name);
        } else if (overriding && member != overriding) {
            gm_warn(context, GM_WARNING_IGNORED, member, "%s ignores \"%s\" beside \"$ref\"",
                    DRAFT_NAMES[draft], entry->name);
        } else if (entry->types == SCHEMA ? !gm_is_schema(member) : !(entry->types >> member->type & 1)) {
            gm_fail(context, GM_ERROR_SCHEMA, member, "\"%s\" must be %s", entry->name, entry->expected);
        } else {
            out->values[entry - KEYWORDS] = member;
            out->count++;
        }
    }
    warn_of_orphans(context, out->values);
}

uint32_t gm_read_count(gm_context *context, const gm_json *value, uint32_t fallback) {
    uint32_t count = fallback;
    if (value && !gm_decimal_to_count(gm_decimal_parse(context, value->text), &count))
        gm_fail(context, GM_ERROR_SCHEMA, value, "\"%s\" must be a whole number, 0 or more",
                value->key.bytes);
    return count;
}

gm_term gm_read_subschema(gm_normal *normal, const gm_keywords *keywords, const gm_json *schema) {
    return schema ? gm_term_of_schema(normal, keywords->resolver, schema) : GM_ANYTHING;
}

typedef struct reference {
    gm_resolver *resolver;
    const gm_json *keyword, *target;
} reference;

static void follow(gm_context *context, void *argument) {
    (void)context;
    reference *link = argument;
    link->target = gm_resolver_follow(link->resolver, link->keyword);
}

const gm_json *gm_read_reference(gm_context *context, gm_resolver *resolver, const gm_json *keyword) {
    reference link = {resolver, keyword, NULL};
    gm_enforce(context, keyword, follow, &link);
    return link.target;
}

gm_name gm_read_name(gm_normal *normal, const gm_json *value) {
    if (value->type != GM_JSON_STRING)
        gm_fail(normal->context, GM_ERROR_SCHEMA, value, "a property name must be a string");
    return gm_name_of(normal, value->text);
}
