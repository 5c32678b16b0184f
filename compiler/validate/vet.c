/* Refuses a malformed schema whatever the output is, so that the keywords' checks can trust what they read.
 */
#include "automata/number/decimal.h"
#include "validate/rules.h"

typedef struct vetting {
    gm_validator *validator;
    gm_context *context;
    GM_VECTOR(const gm_json *) waiting;
} vetting;

static bool is_flag(const gm_json *value) {
    return value->type == GM_JSON_TRUE || value->type == GM_JSON_FALSE;
}

static void expect(const vetting *state, bool holds, const gm_json *value, const char *expected) {
    if (!holds)
        gm_fail(state->context, GM_ERROR_SCHEMA, value, "the schema must have %s here, not %s", expected,
                gm_show(state->context, value));
}

static void add_schema(vetting *state, const gm_json *schema) {
    expect(state, gm_is_schema(schema), schema, "an object, true or false");
    const uintptr_t address = (uintptr_t)schema;
    bool added = false;
    gm_intern(state->context, &state->validator->vetted, &address, sizeof address, &added);
    if (added)
        GM_PUSH(state->context, state->waiting, schema);
}

static void vet_names(const vetting *state, const gm_json *names) {
    expect(state, names->type == GM_JSON_ARRAY, names, "an array of property names");
    for (uint32_t i = 0; i < names->count; i++)
        expect(state, names->items[i].type == GM_JSON_STRING, &names->items[i], "a property name");
}

static void vet_type(const vetting *state, const gm_json *name) {
    static const char *const TYPES[] = {"string", "object", "array", "integer", "number", "boolean", "null"};
    for (size_t i = 0; name->type == GM_JSON_STRING && i < sizeof TYPES / sizeof *TYPES; i++)
        if (gm_text_is(name->text, TYPES[i]))
            return;
    expect(state, false, name, "string, number, integer, boolean, null, array or object");
}

static void vet_number(const vetting *state, const gm_json *value, gm_keyword_shape shape) {
    expect(state, value->type == GM_JSON_NUMBER, value, "a number");
    state->context->where = value;
    const gm_decimal *number = gm_decimal_parse(state->context, value->text);
    state->context->where = NULL;
    expect(state, shape != GM_SHAPE_STEP || gm_decimal_sign(number) > 0, value, "a number above 0");
    expect(state, shape != GM_SHAPE_COUNT || (gm_decimal_is_integer(number) && !number->negative), value,
           "a whole number of 0 or more");
}

static void vet_parts(vetting *state, const gm_json *keyword, gm_keyword_shape shape) {
    for (uint32_t i = 0; i < keyword->count; i++) {
        const gm_json *part = &keyword->items[i];
        if (shape == GM_SHAPE_TYPES)
            vet_type(state, part);
        else if (shape == GM_SHAPE_DEPENDENCIES && part->type == GM_JSON_ARRAY)
            vet_names(state, part);
        else
            add_schema(state, part);
    }
}

static void vet_keyword(vetting *state, const gm_json *keyword, gm_keyword_shape shape) {
    const bool is_array = keyword->type == GM_JSON_ARRAY;
    if (shape == GM_SHAPE_VALUES) {
        expect(state, is_array, keyword, "an array");
    } else if (shape == GM_SHAPE_FLAG || (shape == GM_SHAPE_BOUND && is_flag(keyword))) {
        expect(state, is_flag(keyword), keyword, "true or false");
    } else if (shape >= GM_SHAPE_NUMBER && shape <= GM_SHAPE_STEP) {
        vet_number(state, keyword, shape);
    } else if (shape == GM_SHAPE_STRING) {
        expect(state, keyword->type == GM_JSON_STRING, keyword, "a string");
    } else if (shape == GM_SHAPE_REFERENCE) {
        const gm_json *target = gm_follow_reference(state->validator, keyword, NULL);
        if (target)
            add_schema(state, target);
    } else if (shape == GM_SHAPE_NAMES) {
        vet_names(state, keyword);
    } else if (shape == GM_SHAPE_TYPES && !is_array) {
        vet_type(state, keyword);
    } else if (shape == GM_SHAPE_SCHEMA || (shape == GM_SHAPE_ITEMS && !is_array)) {
        add_schema(state, keyword);
    } else if (shape != GM_SHAPE_VALUE) {
        const bool named = shape == GM_SHAPE_NAMED || shape == GM_SHAPE_DEPENDENCIES;
        expect(state, named ? keyword->type == GM_JSON_OBJECT : is_array, keyword,
               named ? "an object" : "an array");
        vet_parts(state, keyword, shape);
    }
}

void gm_vet_schema(gm_validator *validator, const gm_json *root) {
    vetting state = {.validator = validator, .context = validator->context};
    add_schema(&state, root);
    for (uint32_t next = 0; next < state.waiting.count; next++) {
        const gm_json *schema = state.waiting.items[next];
        const gm_schema_draft draft = gm_resolver_draft(validator->resolver, schema);
        const gm_json *lone = gm_lone_reference(schema, draft);
        for (uint32_t i = 0; i < schema->count; i++) {
            const gm_json *member = &schema->items[i];
            gm_spend(state.context, 8 + member->count);
            const gm_keyword_rule *rule = gm_find_rule(member->key, draft);
            if (rule && (!lone || member == lone) && !gm_keyword_is_unset(schema, member))
                vet_keyword(&state, member, rule->shape);
        }
    }
}
