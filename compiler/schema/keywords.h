/* Reading one schema object: which keywords it has under its draft, and what they come to. */
#ifndef GM_KEYWORDS_H
#define GM_KEYWORDS_H

#include "schema/normal.h"

typedef enum gm_keyword {
    GM_TYPE,
    GM_ENUM,
    GM_CONST,
    GM_REFUSE,
    GM_WARN,

    GM_MINIMUM,
    GM_MAXIMUM,
    GM_EXCLUSIVE_MINIMUM,
    GM_EXCLUSIVE_MAXIMUM,
    GM_MULTIPLE_OF,

    GM_MIN_LENGTH,
    GM_MAX_LENGTH,
    GM_PATTERN,
    GM_FORMAT,
    GM_SPELLS,

    GM_ITEMS,
    GM_PREFIX_ITEMS,
    GM_ADDITIONAL_ITEMS,
    GM_MIN_ITEMS,
    GM_MAX_ITEMS,
    GM_UNIQUE_ITEMS,
    GM_CONTAINS,
    GM_MIN_CONTAINS,
    GM_MAX_CONTAINS,

    GM_PROPERTIES,
    GM_REQUIRED,
    GM_ADDITIONAL_PROPERTIES,
    GM_PATTERN_PROPERTIES,
    GM_PROPERTY_NAMES,
    GM_MIN_PROPERTIES,
    GM_MAX_PROPERTIES,
    GM_DISCRIMINATOR,

    GM_REF,
    GM_DYNAMIC_REF,
    GM_RECURSIVE_REF,
    GM_ALL_OF,
    GM_ANY_OF,
    GM_ONE_OF,
    GM_IF,
    GM_DEPENDENCIES,
    GM_DEPENDENT_REQUIRED,
    GM_DEPENDENT_SCHEMAS,
    GM_NOT,
    GM_THEN,
    GM_ELSE,
    GM_UNEVALUATED_ITEMS,
    GM_UNEVALUATED_PROPERTIES,
    GM_KEYWORD_COUNT
} gm_keyword;

typedef struct gm_keywords {
    const gm_json *schema;
    gm_resolver *resolver;
    gm_schema_draft draft;
    uint32_t count;
    const gm_json *values[GM_KEYWORD_COUNT]; /* each of a JSON type that its keyword takes */
} gm_keywords;

void gm_find_keywords(gm_context *context, gm_resolver *resolver, const gm_json *schema, gm_keywords *out);
uint32_t gm_read_count(gm_context *context, const gm_json *value, uint32_t fallback);
/* GM_ANYTHING for NULL. */
gm_term gm_read_subschema(gm_normal *normal, const gm_keywords *keywords, const gm_json *schema);
/* The target of a reference, or NULL where `lenient` skips it. */
const gm_json *gm_read_reference(gm_context *context, gm_resolver *resolver, const gm_json *keyword);
/* An item of `required` or of a dependency. */
gm_name gm_read_name(gm_normal *normal, const gm_json *value);

gm_form gm_read_schema(gm_normal *normal, gm_resolver *resolver, const gm_json *schema, gm_mode mode);
gm_form gm_read_constants(gm_normal *normal, const gm_json *values, uint32_t count);
/* All the keywords that are not applicators. */
gm_form gm_read_assertions(gm_normal *normal, const gm_keywords *keywords, gm_mode mode);
const gm_alternative *gm_read_array_keywords(gm_normal *normal, const gm_keywords *keywords);
const gm_alternative *gm_read_object_keywords(gm_normal *normal, const gm_keywords *keywords, gm_mode mode);
/* The keys that a patternProperties member covers, or a subset or superset as the mode says; NULL for all.
 * False where `lenient` skips it. */
bool gm_read_key_pattern(gm_normal *normal, const gm_json *member, gm_mode mode, const gm_dfa **names);
/* Drops the matches that evaluate only keys which the schema's own `properties` do, so that conditions on
   those need not be told apart. */
gm_form gm_forget_needless_matches(gm_normal *normal, const gm_keywords *keywords, gm_form form);
/* Applies unevaluatedItems and unevaluatedProperties to a tracked form, and notes that `keywords` matched. */
gm_form gm_read_unevaluated(gm_normal *normal, const gm_keywords *keywords, gm_form form, gm_mode mode);

#endif
