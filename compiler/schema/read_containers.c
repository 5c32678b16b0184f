/* The keywords of arrays and objects. */
#include "schema/alternative.h"
#include "schema/form.h"
#include "schema/idioms.h"
#include "schema/keywords.h"
#include "schema/languages.h"
#include "schema/term.h"

const gm_alternative *gm_read_array_keywords(gm_normal *normal, const gm_keywords *keywords) {
    gm_context *context = normal->context;
    const gm_json *const *values = keywords->values;
    const bool older_tuple = values[GM_ITEMS] && values[GM_ITEMS]->type == GM_JSON_ARRAY;
    if (older_tuple && values[GM_PREFIX_ITEMS])
        gm_fail(context, GM_ERROR_SCHEMA, values[GM_ITEMS],
                "beside \"prefixItems\", \"items\" must be a schema");
    const gm_json *tuple = values[older_tuple ? GM_ITEMS : GM_PREFIX_ITEMS];
    gm_arrays arrays = {.prefix_count = tuple ? tuple->count : 0,
                        .min = gm_read_count(context, values[GM_MIN_ITEMS], 0),
                        .max = gm_read_count(context, values[GM_MAX_ITEMS], GM_UNBOUNDED)};
    gm_term *prefix = GM_NEW(context, gm_term, arrays.prefix_count);
    for (uint32_t i = 0; i < arrays.prefix_count; i++)
        prefix[i] = gm_read_subschema(normal, keywords, &tuple->items[i]);
    arrays.prefix = prefix;
    arrays.rest = gm_read_subschema(normal, keywords, values[older_tuple ? GM_ADDITIONAL_ITEMS : GM_ITEMS]);
    if (values[GM_UNIQUE_ITEMS] && values[GM_UNIQUE_ITEMS]->type == GM_JSON_TRUE)
        arrays.unique = values[GM_UNIQUE_ITEMS];
    const gm_contains contains = {gm_read_subschema(normal, keywords, values[GM_CONTAINS]), 0,
                                  gm_read_count(context, values[GM_MIN_CONTAINS], 1),
                                  gm_read_count(context, values[GM_MAX_CONTAINS], GM_UNBOUNDED)};
    arrays.contains = &contains;
    arrays.contains_count = values[GM_CONTAINS] != NULL;
    return gm_make_arrays(normal, arrays);
}

bool gm_read_key_pattern(gm_normal *normal, const gm_json *member, gm_mode mode, const gm_dfa **names) {
    gm_strings strings;
    /* Where the subset is exact, it then serves as the superset too. */
    if (!gm_read_pattern_as(normal, member->key, member, GM_NAMES, &strings) ||
        ((mode & GM_SUPERSET) && !gm_read_pattern_as(normal, member->key, member, mode, &strings)))
        return false;
    const bool all = !strings.dfa && strings.min == 0 && strings.max == GM_UNBOUNDED;
    *names = all ? NULL : gm_unrolled(normal, &strings);
    return true;
}

typedef GM_VECTOR(gm_key_rule) rule_list;

static void add_rule(gm_normal *normal, rule_list *rules, const gm_dfa *names, gm_term term) {
    if (term != GM_ANYTHING && (!names || names->state_count > 0))
        GM_PUSH(normal->context, *rules, (gm_key_rule){names, term});
}

/* properties, patternProperties and additionalProperties, which only make sense together. Where a pattern is
   approximated, a name in doubt has both its schema and that of other names, or in a superset neither. */
static const gm_alternative *read_members(gm_normal *normal, const gm_keywords *keywords, gm_mode mode) {
    gm_context *context = normal->context;
    const gm_json *properties = keywords->values[GM_PROPERTIES];
    const gm_json *patterns = keywords->values[GM_PATTERN_PROPERTIES];
    const gm_term additional =
        gm_read_subschema(normal, keywords, keywords->values[GM_ADDITIONAL_PROPERTIES]);
    rule_list rules = {0};
    const gm_dfa *unmatched = NULL;
    for (uint32_t i = 0; patterns && i < patterns->count; i++) {
        const gm_dfa *names = NULL;
        if (gm_read_key_pattern(normal, &patterns->items[i], mode ^ GM_SUPERSET, &names))
            add_rule(normal, &rules, names, gm_read_subschema(normal, keywords, &patterns->items[i]));
        if (additional == GM_ANYTHING)
            continue;
        gm_read_key_pattern(normal, &patterns->items[i], mode, &names);
        unmatched = gm_both(normal, unmatched, gm_neither(normal, names, names));
    }

    const gm_objects by_pattern = {.rules = rules.items, .rule_count = rules.count};
    const uint32_t key_count = properties ? properties->count : 0;
    gm_key *keys = GM_NEW(context, gm_key, key_count);
    for (uint32_t i = 0; i < key_count; i++) {
        const gm_name name = gm_name_of(normal, properties->items[i].key);
        const gm_term own = gm_read_subschema(normal, keywords, &properties->items[i]);
        keys[i] = (gm_key){name, gm_term_and(normal, own, gm_key_term(normal, &by_pattern, name)), false,
                           GM_PROPERTY};
    }
    add_rule(normal, &rules, unmatched, additional);
    const gm_json *const *values = keywords->values;
    const bool names_others = (patterns && patterns->count > 0) || values[GM_ADDITIONAL_PROPERTIES] ||
                              values[GM_PROPERTY_NAMES] || values[GM_UNEVALUATED_PROPERTIES];
    return gm_make_objects(normal,
                           (gm_objects){.keys = keys,
                                        .key_count = key_count,
                                        .rules = rules.items,
                                        .rule_count = rules.count,
                                        .max = GM_UNBOUNDED,
                                        .names_others = names_others && !context->options.open_objects});
}

static const gm_alternative *read_required_and_counts(gm_normal *normal, const gm_keywords *keywords) {
    gm_context *context = normal->context;
    const gm_json *required = keywords->values[GM_REQUIRED];
    GM_VECTOR(gm_key) keys = {0};
    gm_interner listed = {0};
    for (uint32_t i = 0; required && i < required->count; i++) {
        const gm_name name = gm_read_name(normal, &required->items[i]);
        if (gm_intern(context, &listed, &name, sizeof name, NULL) == keys.count)
            GM_PUSH(context, keys, (gm_key){name, GM_ANYTHING, true, GM_LISTED_REQUIRED});
    }
    return gm_make_objects(
        normal,
        (gm_objects){.keys = keys.items,
                     .key_count = keys.count,
                     .min = gm_read_count(context, keywords->values[GM_MIN_PROPERTIES], 0),
                     .max = gm_read_count(context, keywords->values[GM_MAX_PROPERTIES], GM_UNBOUNDED)});
}

static const gm_alternative *read_property_names(gm_normal *normal, const gm_keywords *keywords,
                                                 gm_mode mode) {
    const gm_term term = gm_read_subschema(normal, keywords, keywords->values[GM_PROPERTY_NAMES]);
    const gm_form form = gm_expand(normal, term, (mode & GM_SUPERSET) | GM_NAMES);
    const gm_dfa *forbidden = NULL;
    for (uint32_t i = 0; i < form.count; i++) {
        if (form.items[i] == normal->whole[GM_JSON_STRING])
            return normal->whole[GM_JSON_OBJECT];
        if (form.items[i]->type != GM_JSON_STRING)
            continue;
        const gm_dfa *names = gm_unrolled(normal, &form.items[i]->strings);
        forbidden = gm_both(normal, forbidden, gm_neither(normal, names, names));
    }
    rule_list rules = {0};
    add_rule(normal, &rules, forbidden, GM_NOTHING);
    return gm_make_objects(
        normal, (gm_objects){.rules = rules.items, .rule_count = rules.count, .max = GM_UNBOUNDED});
}

/* Other validators take a discriminator as an annotation, so it leaves a superset whole. */
static const gm_alternative *with_discriminator(gm_normal *normal, const gm_keywords *keywords,
                                                const gm_alternative *objects, gm_mode mode) {
    const gm_json *name = gm_discriminator_key(normal->context, keywords->resolver, keywords->schema,
                                               keywords->values[GM_DISCRIMINATOR]);
    normal->approximated |= name != NULL;
    if (!name || (mode & GM_SUPERSET))
        return objects;
    const gm_key key = {gm_read_name(normal, name), GM_ANYTHING, true, GM_LISTED_REQUIRED};
    return gm_intersect(normal, objects, gm_make_keyed(normal, key));
}

const gm_alternative *gm_read_object_keywords(gm_normal *normal, const gm_keywords *keywords, gm_mode mode) {
    const gm_alternative *members = read_members(normal, keywords, mode);
    const gm_alternative *names = read_property_names(normal, keywords, mode);
    const gm_alternative *required = read_required_and_counts(normal, keywords);
    if (required && keywords->values[GM_DISCRIMINATOR])
        required = with_discriminator(normal, keywords, required, mode);
    return required ? gm_intersect(normal, gm_intersect(normal, members, names), required) : NULL;
}
