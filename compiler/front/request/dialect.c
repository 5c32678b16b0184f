/* Each translation is one change, made to every subschema from the top down. What it doesn't recognise it
 * leaves for the compiler or the validator to judge. */
#include "front/request/dialect.h"

#include "front/request/edit.h"
#include "schema/subschemas.h"
#include "json/index.h"

#include <string.h>

typedef void change(gm_context *context, const gm_json *schema);

static void change_all(gm_context *context, const gm_json *schema, change *apply) {
    if (schema->type != GM_JSON_OBJECT)
        return;
    gm_spend(context, 20 * (uint64_t)schema->count);
    apply(context, schema);
    for (uint32_t i = 0; i < schema->count; i++) {
        const gm_json *member = &schema->items[i];
        uint32_t count = member->count;
        const gm_json *subschemas =
            gm_text_is(member->key, "defs") ? member->items : gm_subschemas(member, &count);
        for (uint32_t j = 0; j < count; j++)
            change_all(context, &subschemas[j], apply);
    }
}

static void order_properties(gm_context *context, const gm_json *schema) {
    const gm_json *ordering = gm_json_get(schema, "propertyOrdering");
    const gm_json *properties = gm_json_get(schema, "properties");
    if (!ordering || !properties || properties->type != GM_JSON_OBJECT)
        return;
    if (ordering->type != GM_JSON_ARRAY)
        gm_fail(context, GM_ERROR_SCHEMA, ordering, "propertyOrdering must be an array of property names");
    gm_json_index index = {0};
    gm_json *ordered = GM_NEW(context, gm_json, properties->count);
    bool *placed = GM_NEW(context, bool, properties->count);
    uint32_t count = 0;
    for (uint32_t i = 0; i < ordering->count; i++) {
        const gm_json *property = gm_json_find(context, &index, properties, ordering->items[i].text);
        if (!property) {
            gm_warn(context, GM_WARNING_IGNORED, &ordering->items[i], "this names no declared property");
        } else if (!placed[property - properties->items]) {
            placed[property - properties->items] = true;
            ordered[count++] = *property;
        }
    }
    for (uint32_t i = 0; i < properties->count; i++)
        if (!placed[i])
            ordered[count++] = properties->items[i];
    gm_json_fill(properties, ordered, count);
}

/* Protocol buffers take either spelling of a field, and null for one that is not set. */
static void normalize_fields(gm_context *context, const gm_json *schema) {
    static const char *const NAMES[][2] = {{"any_of", "anyOf"},
                                           {"min_items", "minItems"},
                                           {"max_items", "maxItems"},
                                           {"min_length", "minLength"},
                                           {"max_length", "maxLength"},
                                           {"min_properties", "minProperties"},
                                           {"max_properties", "maxProperties"},
                                           {"additional_properties", "additionalProperties"},
                                           {"property_ordering", "propertyOrdering"},
                                           {"ref", "$ref"}};
    gm_json *kept = GM_NEW(context, gm_json, schema->count);
    uint32_t count = 0;
    for (uint32_t i = 0; i < schema->count; i++)
        if (schema->items[i].type != GM_JSON_NULL || gm_text_is(schema->items[i].key, "const"))
            kept[count++] = schema->items[i];
    gm_json_fill(schema, kept, count);
    for (size_t i = 0; i < sizeof NAMES / sizeof *NAMES; i++) {
        const gm_json *field = gm_json_get(schema, NAMES[i][0]);
        if (field && gm_json_get(schema, NAMES[i][1]))
            gm_fail(context, GM_ERROR_SCHEMA, field, "%s and %s are the same field", NAMES[i][0],
                    NAMES[i][1]);
        if (field)
            gm_json_rename(field, NAMES[i][1]);
    }
}

static void lower_case(gm_context *context, const gm_json *name) {
    if (name->type != GM_JSON_STRING)
        return;
    char *lower = gm_duplicate(context, name->text.bytes, name->text.length + 1, 1);
    for (char *letter = lower; *letter; letter++)
        if (*letter >= 'A' && *letter <= 'Z')
            *letter += 'a' - 'A';
    gm_json_replace(name, (gm_json){.type = GM_JSON_STRING, .text = {lower, name->text.length}});
}

/* 64-bit counts and all enum values travel as strings. */
static void unquote(gm_context *context, const gm_json *value) {
    if (!value || value->type != GM_JSON_STRING)
        return;
    const gm_status status = gm_json_unquote(context, value);
    if (status == GM_ERROR_SYNTAX)
        gm_fail(context, GM_ERROR_SCHEMA, value, "\"%.100s\" does not spell a value of the right type",
                value->text.bytes);
    if (status != GM_OK)
        gm_fail_again(context);
}

static void translate(gm_context *context, const gm_json *schema) {
    static const char *const COUNTS[] = {"minItems",  "maxItems",      "minLength",
                                         "maxLength", "minProperties", "maxProperties"};
    normalize_fields(context, schema);
    const gm_json *type = gm_json_get(schema, "type");
    if (type)
        lower_case(context, type);
    for (uint32_t i = 0; type && i < type->count; i++)
        lower_case(context, &type->items[i]);
    const bool quoted =
        gm_is_string(type, "integer") || gm_is_string(type, "number") || gm_is_string(type, "boolean");
    const gm_json *choices = gm_json_get(schema, "enum");
    for (uint32_t i = 0; quoted && choices && i < choices->count; i++)
        unquote(context, &choices->items[i]);
    for (size_t i = 0; i < sizeof COUNTS / sizeof *COUNTS; i++)
        unquote(context, gm_json_get(schema, COUNTS[i]));
    if (gm_is_string(type, "type_unspecified"))
        gm_json_remove(schema, "type", NULL);
    if (gm_is_string(gm_json_get(schema, "format"), "enum"))
        gm_json_remove(schema, "format", NULL);
    order_properties(context, schema);
    gm_json nullable;
    if (gm_json_remove(schema, "nullable", &nullable) && nullable.type == GM_JSON_TRUE)
        gm_allow_null(context, schema);
}

static void close_object(gm_context *context, const gm_json *schema) {
    if (gm_json_get(schema, "properties") && !gm_json_get(schema, "additionalProperties"))
        gm_json_set(context, schema, "additionalProperties", (gm_json){.type = GM_JSON_FALSE});
}

void gm_translate_openapi(gm_context *context, const gm_json *schema) {
    change_all(context, schema, translate);
}

void gm_apply_property_ordering(gm_context *context, const gm_json *schema) {
    change_all(context, schema, order_properties);
}

void gm_close_objects(gm_context *context, const gm_json *schema) {
    change_all(context, schema, close_object);
}
