/* The keywords about the items of an array and the members of an object. */
#include "validate/check.h"

/* Applies a schema to one item or member, which then counts as evaluated. */
static bool apply_to_part(const gm_check *check, const gm_json *schema, uint32_t index) {
    if (check->evaluated)
        check->evaluated[index] = true;
    const gm_manner manner = {check->manner.quiet,
                              check->manner.focus == GM_FOCUS_ALL ? GM_FOCUS_ALL : GM_FOCUS_TAG};
    return gm_apply(check, schema, &check->value->items[index], manner);
}

static const gm_json *find(const gm_check *check, const gm_json *object, gm_text key) {
    return gm_json_find(check->context, &check->validator->members, object, key);
}

static bool apply_to_rest(const gm_check *check, const gm_json *schema, uint32_t first) {
    bool valid = true;
    for (uint32_t i = first; i < check->value->count && gm_goes_on(check, valid); i++)
        valid &= apply_to_part(check, schema, i);
    return valid;
}

/* Serves prefixItems too, which is the newer name of an array of `items`. */
bool gm_check_items(const gm_check *check, const gm_json *keyword) {
    const gm_json *prefix = check->draft >= GM_DRAFT_2020 ? gm_json_get(check->schema, "prefixItems") : NULL;
    if (keyword->type != GM_JSON_ARRAY)
        return apply_to_rest(check, keyword, prefix ? prefix->count : 0);
    bool valid = true;
    for (uint32_t i = 0; i < keyword->count && i < check->value->count && gm_goes_on(check, valid); i++)
        valid &= apply_to_part(check, &keyword->items[i], i);
    return valid;
}

bool gm_check_additional_items(const gm_check *check, const gm_json *keyword) {
    const gm_json *items = gm_json_get(check->schema, "items");
    return !items || items->type != GM_JSON_ARRAY || apply_to_rest(check, keyword, items->count);
}

bool gm_check_contains(const gm_check *check, const gm_json *keyword) {
    uint32_t matches = 0;
    for (uint32_t i = 0; i < check->value->count; i++) {
        const bool matched = gm_apply(check, keyword, &check->value->items[i], gm_quietly(check));
        matches += matched;
        if (matched && check->evaluated && check->draft >= GM_DRAFT_2020)
            check->evaluated[i] = true;
    }
    const gm_json *least =
        check->draft >= GM_DRAFT_2019 ? gm_keyword_get(check->schema, "minContains") : NULL;
    const gm_json *most = check->draft >= GM_DRAFT_2019 ? gm_keyword_get(check->schema, "maxContains") : NULL;
    const bool too_few = matches < (least ? gm_count_in(check, least) : 1);
    if (!too_few && (!most || matches <= gm_count_in(check, most)))
        return true;
    const gm_json *bound = too_few ? least : most;
    return GM_FAULT(check, bound ? bound : keyword,
                    "at %s %s of the items must match the schema %s, but %u do", too_few ? "least" : "most",
                    bound ? gm_show(check->context, bound) : "1", gm_show(check->context, keyword), matches);
}

bool gm_check_unique(const gm_check *check, const gm_json *keyword) {
    gm_interner seen = {0};
    for (uint32_t i = 0; keyword->type == GM_JSON_TRUE && i < check->value->count; i++) {
        const uint32_t number =
            gm_value_number(check->context, &check->validator->equality, &check->value->items[i]);
        const uint32_t first = gm_intern(check->context, &seen, &number, sizeof number, NULL);
        if (first != i)
            return GM_FAULT(check, keyword, "the items must all differ, but those at %u and %u are equal",
                            first, i);
    }
    return true;
}

bool gm_check_properties(const gm_check *check, const gm_json *keyword) {
    bool valid = true;
    for (uint32_t i = 0; i < check->value->count && gm_goes_on(check, valid); i++) {
        const gm_json *schema = find(check, keyword, check->value->items[i].key);
        valid &= !schema || apply_to_part(check, schema, i);
    }
    return valid;
}

static bool key_matches(const gm_check *check, const gm_json *pattern, uint32_t member) {
    return gm_matches_pattern(check, pattern, pattern->key, check->value->items[member].key);
}

bool gm_check_pattern_properties(const gm_check *check, const gm_json *keyword) {
    bool valid = true;
    for (uint32_t i = 0; i < check->value->count; i++)
        for (uint32_t j = 0; j < keyword->count && gm_goes_on(check, valid); j++)
            valid &=
                !key_matches(check, &keyword->items[j], i) || apply_to_part(check, &keyword->items[j], i);
    return valid;
}

bool gm_check_additional_properties(const gm_check *check, const gm_json *keyword) {
    const gm_json *properties = gm_json_get(check->schema, "properties");
    const gm_json *patterns = gm_json_get(check->schema, "patternProperties");
    bool valid = true;
    for (uint32_t i = 0; i < check->value->count && gm_goes_on(check, valid); i++) {
        bool declared = find(check, properties, check->value->items[i].key) != NULL;
        for (uint32_t j = 0; patterns && j < patterns->count && !declared; j++)
            declared = key_matches(check, &patterns->items[j], i);
        valid &= declared || apply_to_part(check, keyword, i);
    }
    return valid;
}

bool gm_check_unevaluated(const gm_check *check, const gm_json *keyword) {
    bool valid = true;
    for (uint32_t i = 0; i < check->value->count && gm_goes_on(check, valid); i++)
        valid &= check->evaluated[i] || apply_to_part(check, keyword, i);
    return valid;
}

bool gm_check_property_names(const gm_check *check, const gm_json *keyword) {
    /* In the arena, because values are remembered by their address. */
    gm_json *names = GM_NEW(check->context, gm_json, check->value->count);
    bool valid = true;
    for (uint32_t i = 0; i < check->value->count && gm_goes_on(check, valid); i++) {
        names[i] = (gm_json){.type = GM_JSON_STRING, .text = check->value->items[i].key};
        valid &= gm_apply(check, keyword, &names[i], gm_quietly(check)) ||
                 GM_FAULT(check, keyword, "the property name %s must match the schema %s",
                          gm_show(check->context, &names[i]), gm_show(check->context, keyword));
    }
    return valid;
}

/* `cause` is the member of a dependency that asks for the names, or NULL. */
static bool has_properties(const gm_check *check, const gm_json *keyword, const gm_json *names,
                           const gm_json *cause) {
    gm_context *context = check->context;
    bool valid = true;
    for (uint32_t i = 0; i < names->count && gm_goes_on(check, valid); i++) {
        const gm_json *name = &names->items[i];
        if (find(check, check->value, name->text))
            continue;
        valid = cause
                    ? GM_FAULT(check, keyword, "the property %s is missing, which %s requires",
                               gm_show(context, name), gm_show_text(context, cause->key))
                    : GM_FAULT(check, keyword, "the required property %s is missing", gm_show(context, name));
    }
    return valid;
}

bool gm_check_required(const gm_check *check, const gm_json *keyword) {
    return has_properties(check, keyword, keyword, NULL);
}

bool gm_check_discriminator(const gm_check *check, const gm_json *keyword) {
    const gm_json *written = keyword->type == GM_JSON_STRING ? keyword : gm_json_get(keyword, "propertyName");
    if (!written || written->type != GM_JSON_STRING || find(check, check->value, written->text))
        return true;
    return !gm_discriminator_key(check->context, check->validator->resolver, check->schema, keyword) ||
           GM_FAULT(check, keyword, "the property %s is missing, which tells the alternatives apart",
                    gm_show(check->context, written));
}

bool gm_check_dependencies(const gm_check *check, const gm_json *keyword) {
    bool valid = true;
    for (uint32_t i = 0; i < keyword->count && gm_goes_on(check, valid); i++) {
        const gm_json *dependency = &keyword->items[i];
        if (find(check, check->value, dependency->key))
            valid &= dependency->type == GM_JSON_ARRAY
                         ? has_properties(check, keyword, dependency, dependency)
                         : gm_apply(check, dependency, check->value, check->manner);
    }
    return valid;
}
