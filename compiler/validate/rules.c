/* Keywords that only qualify another, such as `then`, are read by that one's check. */
#include "validate/rules.h"

#include <stdlib.h>
#include <string.h>

enum {
    NUMBER = 1 << GM_JSON_NUMBER,
    STRING = 1 << GM_JSON_STRING,
    ARRAY = 1 << GM_JSON_ARRAY,
    OBJECT = 1 << GM_JSON_OBJECT,
    ANY = 0xFF
};

#define SINCE(draft) GM_DRAFT_##draft, GM_DRAFT_2020

/* Sorted by name. */
static const gm_keyword_rule RULES[] = {
    {"$dynamicRef", gm_check_reference, GM_SHAPE_REFERENCE, ANY, SINCE(2020), GM_FOCUS_TAG},
    {"$recursiveRef", gm_check_reference, GM_SHAPE_REFERENCE, ANY, GM_DRAFT_2019, GM_DRAFT_2019,
     GM_FOCUS_TAG},
    {"$ref", gm_check_reference, GM_SHAPE_REFERENCE, ANY, SINCE(4), GM_FOCUS_TAG},
    {"additionalItems", gm_check_additional_items, GM_SHAPE_SCHEMA, ARRAY, SINCE(4), GM_FOCUS_ALL},
    {"additionalProperties", gm_check_additional_properties, GM_SHAPE_SCHEMA, OBJECT, SINCE(4), GM_FOCUS_ALL},
    {"allOf", gm_check_all_of, GM_SHAPE_SCHEMAS, ANY, SINCE(4), GM_FOCUS_TAG},
    {"anyOf", gm_check_any_of, GM_SHAPE_SCHEMAS, ANY, SINCE(4), GM_FOCUS_KIND},
    {"const", gm_check_const, GM_SHAPE_VALUE, ANY, SINCE(6), GM_FOCUS_TAG},
    {"contains", gm_check_contains, GM_SHAPE_SCHEMA, ARRAY, SINCE(6), GM_FOCUS_ALL},
    {"dependencies", gm_check_dependencies, GM_SHAPE_DEPENDENCIES, OBJECT, SINCE(4), GM_FOCUS_ALL},
    {"dependentRequired", gm_check_dependencies, GM_SHAPE_DEPENDENCIES, OBJECT, SINCE(2019), GM_FOCUS_ALL},
    {"dependentSchemas", gm_check_dependencies, GM_SHAPE_DEPENDENCIES, OBJECT, SINCE(2019), GM_FOCUS_ALL},
    {"discriminator", gm_check_discriminator, GM_SHAPE_VALUE, OBJECT, SINCE(4), GM_FOCUS_SHAPE},
    {"else", NULL, GM_SHAPE_SCHEMA, 0, SINCE(7), GM_FOCUS_ALL},
    {"enum", gm_check_enum, GM_SHAPE_VALUES, ANY, SINCE(4), GM_FOCUS_TAG},
    {"exclusiveMaximum", gm_check_bound, GM_SHAPE_BOUND, NUMBER, SINCE(4), GM_FOCUS_ALL},
    {"exclusiveMinimum", gm_check_bound, GM_SHAPE_BOUND, NUMBER, SINCE(4), GM_FOCUS_ALL},
    {"format", gm_check_format, GM_SHAPE_STRING, STRING | NUMBER, SINCE(4), GM_FOCUS_ALL},
    {"gramask:spells", gm_check_spelling, GM_SHAPE_SCHEMA, STRING, SINCE(4), GM_FOCUS_ALL},
    {"if", gm_check_if, GM_SHAPE_SCHEMA, ANY, SINCE(7), GM_FOCUS_ALL},
    {"items", gm_check_items, GM_SHAPE_ITEMS, ARRAY, SINCE(4), GM_FOCUS_ALL},
    {"maxContains", NULL, GM_SHAPE_COUNT, 0, SINCE(2019), GM_FOCUS_ALL},
    {"maxItems", gm_check_size, GM_SHAPE_COUNT, ARRAY, SINCE(4), GM_FOCUS_ALL},
    {"maxLength", gm_check_size, GM_SHAPE_COUNT, STRING, SINCE(4), GM_FOCUS_ALL},
    {"maxProperties", gm_check_size, GM_SHAPE_COUNT, OBJECT, SINCE(4), GM_FOCUS_ALL},
    {"maximum", gm_check_bound, GM_SHAPE_NUMBER, NUMBER, SINCE(4), GM_FOCUS_ALL},
    {"minContains", NULL, GM_SHAPE_COUNT, 0, SINCE(2019), GM_FOCUS_ALL},
    {"minItems", gm_check_size, GM_SHAPE_COUNT, ARRAY, SINCE(4), GM_FOCUS_ALL},
    {"minLength", gm_check_size, GM_SHAPE_COUNT, STRING, SINCE(4), GM_FOCUS_ALL},
    {"minProperties", gm_check_size, GM_SHAPE_COUNT, OBJECT, SINCE(4), GM_FOCUS_ALL},
    {"minimum", gm_check_bound, GM_SHAPE_NUMBER, NUMBER, SINCE(4), GM_FOCUS_ALL},
    {"multipleOf", gm_check_multiple, GM_SHAPE_STEP, NUMBER, SINCE(4), GM_FOCUS_ALL},
    {"not", gm_check_not, GM_SHAPE_SCHEMA, ANY, SINCE(4), GM_FOCUS_ALL},
    {"oneOf", gm_check_one_of, GM_SHAPE_SCHEMAS, ANY, SINCE(4), GM_FOCUS_KIND},
    {"pattern", gm_check_pattern, GM_SHAPE_STRING, STRING, SINCE(4), GM_FOCUS_ALL},
    {"patternProperties", gm_check_pattern_properties, GM_SHAPE_NAMED, OBJECT, SINCE(4), GM_FOCUS_ALL},
    {"prefixItems", gm_check_items, GM_SHAPE_SCHEMAS, ARRAY, SINCE(2020), GM_FOCUS_ALL},
    {"properties", gm_check_properties, GM_SHAPE_NAMED, OBJECT, SINCE(4), GM_FOCUS_KIND},
    {"propertyNames", gm_check_property_names, GM_SHAPE_SCHEMA, OBJECT, SINCE(6), GM_FOCUS_ALL},
    {"required", gm_check_required, GM_SHAPE_NAMES, OBJECT, SINCE(4), GM_FOCUS_SHAPE},
    {"then", NULL, GM_SHAPE_SCHEMA, 0, SINCE(7), GM_FOCUS_ALL},
    {"type", gm_check_type, GM_SHAPE_TYPES, ANY, SINCE(4), GM_FOCUS_KIND},
    {"unevaluatedItems", gm_check_unevaluated, GM_SHAPE_SCHEMA, ARRAY, SINCE(2019), GM_FOCUS_ALL},
    {"unevaluatedProperties", gm_check_unevaluated, GM_SHAPE_SCHEMA, OBJECT, SINCE(2019), GM_FOCUS_ALL},
    {"uniqueItems", gm_check_unique, GM_SHAPE_FLAG, ARRAY, SINCE(4), GM_FOCUS_ALL},
};

static int compare_rule(const void *name, const void *rule) {
    return strcmp(name, ((const gm_keyword_rule *)rule)->name);
}

const gm_keyword_rule *gm_find_rule(gm_text keyword, gm_schema_draft draft) {
    const gm_keyword_rule *rule =
        bsearch(keyword.bytes, RULES, sizeof RULES / sizeof *RULES, sizeof *RULES, compare_rule);
    if (!rule || !gm_text_is(keyword, rule->name))
        return NULL;
    return draft == GM_DRAFT_UNDECLARED || (rule->first <= draft && draft <= rule->last) ? rule : NULL;
}

const gm_json *gm_lone_reference(const gm_json *schema, gm_schema_draft draft) {
    return draft <= GM_DRAFT_7 ? gm_keyword_get(schema, "$ref") : NULL;
}
