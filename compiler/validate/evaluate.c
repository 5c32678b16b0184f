/* Applies one schema to one value: which keywords count in which draft, and in what order. */
#include "validate/check.h"

#include "number/decimal.h"
#include "schema/subschemas.h"

#include <stdlib.h>
#include <string.h>

/* Enough for the deepest input with four subschemas a level, and small enough for a 512 KiB stack. */
enum { MAX_DEPTH = 1100 };

enum {
    NUMBER = 1 << GM_JSON_NUMBER,
    STRING = 1 << GM_JSON_STRING,
    ARRAY = 1 << GM_JSON_ARRAY,
    OBJECT = 1 << GM_JSON_OBJECT,
    ANY = 0xFF
};

typedef struct rule {
    const char *name;
    gm_keyword_check *check;
    unsigned types;
    gm_draft first, last;
    gm_focus narrowest;
} rule;

#define SINCE(draft) GM_DRAFT_##draft, GM_DRAFT_2020

/* Sorted by name. Keywords that only qualify another, such as `then`, are read by that one's check. */
static const rule RULES[] = {
    {"$dynamicRef", gm_check_reference, ANY, SINCE(2020), GM_FOCUS_TAG},
    {"$recursiveRef", gm_check_reference, ANY, GM_DRAFT_2019, GM_DRAFT_2019, GM_FOCUS_TAG},
    {"$ref", gm_check_reference, ANY, SINCE(4), GM_FOCUS_TAG},
    {"additionalItems", gm_check_additional_items, ARRAY, SINCE(4), GM_FOCUS_ALL},
    {"additionalProperties", gm_check_additional_properties, OBJECT, SINCE(4), GM_FOCUS_ALL},
    {"allOf", gm_check_all_of, ANY, SINCE(4), GM_FOCUS_TAG},
    {"anyOf", gm_check_any_of, ANY, SINCE(4), GM_FOCUS_KIND},
    {"const", gm_check_const, ANY, SINCE(6), GM_FOCUS_TAG},
    {"contains", gm_check_contains, ARRAY, SINCE(6), GM_FOCUS_ALL},
    {"dependencies", gm_check_dependencies, OBJECT, SINCE(4), GM_FOCUS_ALL},
    {"dependentRequired", gm_check_dependencies, OBJECT, SINCE(2019), GM_FOCUS_ALL},
    {"dependentSchemas", gm_check_dependencies, OBJECT, SINCE(2019), GM_FOCUS_ALL},
    {"enum", gm_check_enum, ANY, SINCE(4), GM_FOCUS_TAG},
    {"exclusiveMaximum", gm_check_bound, NUMBER, SINCE(4), GM_FOCUS_ALL},
    {"exclusiveMinimum", gm_check_bound, NUMBER, SINCE(4), GM_FOCUS_ALL},
    {"format", gm_check_format, STRING, SINCE(4), GM_FOCUS_ALL},
    {"if", gm_check_if, ANY, SINCE(7), GM_FOCUS_ALL},
    {"items", gm_check_items, ARRAY, SINCE(4), GM_FOCUS_ALL},
    {"maxItems", gm_check_size, ARRAY, SINCE(4), GM_FOCUS_ALL},
    {"maxLength", gm_check_size, STRING, SINCE(4), GM_FOCUS_ALL},
    {"maxProperties", gm_check_size, OBJECT, SINCE(4), GM_FOCUS_ALL},
    {"maximum", gm_check_bound, NUMBER, SINCE(4), GM_FOCUS_ALL},
    {"minItems", gm_check_size, ARRAY, SINCE(4), GM_FOCUS_ALL},
    {"minLength", gm_check_size, STRING, SINCE(4), GM_FOCUS_ALL},
    {"minProperties", gm_check_size, OBJECT, SINCE(4), GM_FOCUS_ALL},
    {"minimum", gm_check_bound, NUMBER, SINCE(4), GM_FOCUS_ALL},
    {"multipleOf", gm_check_multiple, NUMBER, SINCE(4), GM_FOCUS_ALL},
    {"not", gm_check_not, ANY, SINCE(4), GM_FOCUS_ALL},
    {"oneOf", gm_check_one_of, ANY, SINCE(4), GM_FOCUS_KIND},
    {"pattern", gm_check_pattern, STRING, SINCE(4), GM_FOCUS_ALL},
    {"patternProperties", gm_check_pattern_properties, OBJECT, SINCE(4), GM_FOCUS_ALL},
    {"prefixItems", gm_check_items, ARRAY, SINCE(2020), GM_FOCUS_ALL},
    {"properties", gm_check_properties, OBJECT, SINCE(4), GM_FOCUS_KIND},
    {"propertyNames", gm_check_property_names, OBJECT, SINCE(6), GM_FOCUS_ALL},
    {"required", gm_check_required, OBJECT, SINCE(4), GM_FOCUS_SHAPE},
    {"type", gm_check_type, ANY, SINCE(4), GM_FOCUS_KIND},
    {"unevaluatedItems", gm_check_unevaluated, ARRAY, SINCE(2019), GM_FOCUS_ALL},
    {"unevaluatedProperties", gm_check_unevaluated, OBJECT, SINCE(2019), GM_FOCUS_ALL},
    {"uniqueItems", gm_check_unique, ARRAY, SINCE(4), GM_FOCUS_ALL},
};

static int compare_rule(const void *name, const void *entry) {
    return strcmp(name, ((const rule *)entry)->name);
}

/* NULL where the member has no bearing on this check. */
static gm_keyword_check *check_for(const gm_check *check, const gm_json *member) {
    gm_spend(check->context, 4);
    const rule *found =
        bsearch(member->key.bytes, RULES, sizeof RULES / sizeof *RULES, sizeof *RULES, compare_rule);
    if (!found || !gm_text_is(member->key, found->name))
        return NULL;
    const bool in_draft =
        check->draft == GM_DRAFT_UNDECLARED || (found->first <= check->draft && check->draft <= found->last);
    const bool applies = (found->types >> check->value->type & 1U) && check->manner.focus <= found->narrowest;
    return in_draft && applies ? found->check : NULL;
}

void gm_add_fault(const gm_check *check, const gm_json *keyword, const char *message) {
    /* A `false` schema is named after the keyword that holds it. */
    const gm_json *named = keyword;
    if (keyword == check->schema && keyword != check->validator->root && keyword->parent &&
        (keyword->parent->type == GM_JSON_ARRAY || gm_keyword_holding(keyword->key) != GM_HOLDS_SCHEMAS))
        named = keyword->parent;
    GM_PUSH(check->context, check->validator->draft->findings,
            (gm_finding){.pointer = gm_pointer_of(check->context, check->value),
                         .schema_pointer = gm_pointer_of(check->context, keyword),
                         .keyword = named == check->validator->root ? "" : named->key.bytes,
                         .message = message});
}

void gm_expect_type(const gm_check *check, const gm_json *keyword, gm_json_type type) {
    static const char *const NAMES[] = {[GM_JSON_NUMBER] = "a number",
                                        [GM_JSON_STRING] = "a string",
                                        [GM_JSON_ARRAY] = "an array",
                                        [GM_JSON_OBJECT] = "an object"};
    if (keyword->type != type)
        gm_fail(check->context, GM_ERROR_SCHEMA, keyword, "the schema must have %s here", NAMES[type]);
}

uint32_t gm_expect_count(const gm_check *check, const gm_json *keyword) {
    gm_expect_type(check, keyword, GM_JSON_NUMBER);
    uint32_t count = 0;
    if (!gm_decimal_to_count(gm_decimal_parse(check->context, keyword->text), &count))
        gm_fail(check->context, GM_ERROR_SCHEMA, keyword, "%s must be an integer of 0 or more",
                keyword->key.bytes);
    return count;
}

/* Only a resource's first entry matters to a dynamic reference. Equal scopes share one address. */
static const gm_dynamic_scope *enter_scope(const gm_check *outer, const gm_json *schema) {
    gm_validator *validator = outer->validator;
    const gm_dynamic_scope entered = {gm_resolver_resource(validator->resolver, schema), outer->scope};
    for (const gm_dynamic_scope *scope = outer->scope; scope; scope = scope->outer) {
        gm_spend(outer->context, 1);
        if (scope->resource == entered.resource)
            return outer->scope;
    }
    const uint32_t number = gm_intern(outer->context, &validator->scopes, &entered, sizeof entered, NULL);
    return validator->scopes.entries.items[number].key;
}

static bool refuse(const gm_check *check) {
    const gm_json *parent = check->value->parent;
    if (parent && parent->type == GM_JSON_OBJECT)
        return GM_FAULT(check, check->schema, "the property %s is not allowed",
                        gm_show_text(check->context, check->value->key));
    return GM_FAULT(check, check->schema, "no %s is allowed here", parent ? "item" : "value");
}

/* The one keyword that must come last, since it reads what the others evaluated. */
static const gm_json *unevaluated_keyword(const gm_check *check) {
    const gm_json *keyword = gm_json_get(
        check->schema, check->value->type == GM_JSON_ARRAY ? "unevaluatedItems" : "unevaluatedProperties");
    return keyword && check_for(check, keyword) ? keyword : NULL;
}

static bool apply_keywords(const gm_check *check) {
    const gm_json *lone = check->draft <= GM_DRAFT_7 ? gm_json_get(check->schema, "$ref") : NULL;
    if (lone)
        return gm_check_reference(check, lone);
    bool valid = true;
    for (uint32_t i = 0; i < check->schema->count && gm_goes_on(check, valid); i++) {
        const gm_json *member = &check->schema->items[i];
        gm_keyword_check *keyword_check = check_for(check, member);
        if (keyword_check && keyword_check != gm_check_unevaluated)
            valid &= keyword_check(check, member);
    }
    return valid;
}

bool gm_apply(const gm_check *outer, const gm_json *schema, const gm_json *value, gm_manner manner) {
    gm_validator *validator = outer->validator;
    gm_context *context = outer->context;
    gm_check check = {validator, context, schema, value, .manner = manner};
    gm_spend(context, 8);
    if (schema->type == GM_JSON_TRUE || schema->type == GM_JSON_FALSE)
        return schema->type == GM_JSON_TRUE || refuse(&check);
    if (schema->type != GM_JSON_OBJECT)
        gm_fail(context, GM_ERROR_SCHEMA, schema, "a schema must be an object or a boolean");
    if (++validator->depth > MAX_DEPTH)
        gm_fail(context, GM_ERROR_LIMIT, schema, "too deep: more than %d subschemas apply one inside another",
                MAX_DEPTH);

    check.draft = gm_resolver_draft(validator->resolver, schema);
    check.scope = enter_scope(outer, schema);
    const gm_json *unevaluated = unevaluated_keyword(&check);
    const bool passes_on = outer->evaluated && value == outer->value;
    if (unevaluated || passes_on)
        check.evaluated = GM_NEW(context, bool, value->count);
    bool valid = apply_keywords(&check);
    if (unevaluated && gm_goes_on(&check, valid))
        valid &= gm_check_unevaluated(&check, unevaluated);
    /* A failure that is reported fails the outer schema too, which then needn't call its parts strays. */
    for (uint32_t i = 0; passes_on && (valid || !manner.quiet) && i < value->count; i++)
        outer->evaluated[i] |= check.evaluated[i];
    validator->depth--;
    return valid;
}

gm_validator *gm_validator_create(gm_context *context, const gm_json *schema) {
    gm_validator *validator = GM_NEW(context, gm_validator, 1);
    validator->context = context;
    validator->root = schema;
    validator->resolver = gm_resolver_create(context, schema);
    return validator;
}

bool gm_validator_run(gm_validator *validator, const gm_json *value, gm_report_draft *draft) {
    validator->draft = draft;
    const gm_check outside = {.validator = validator, .context = validator->context};
    return gm_apply(&outside, validator->root, value, (gm_manner){.quiet = draft == NULL});
}
