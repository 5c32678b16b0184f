/* Each idiom gives way where it would leave the schema with no value. */
#include "schema/idioms.h"

#include "base/intern.h"
#include "schema/keywords.h"

#include <stdlib.h>
#include <string.h>

static bool is_among(gm_text text, const char *const *names) {
    while (*names && !gm_text_is(text, *names))
        names++;
    return *names != NULL;
}

/* In YAML, `type: null` may have been meant as the type, so it is unset only beside what stands for one. */
static bool needs_no_type(const gm_json *schema) {
    static const char *const STAND_INS[] = {"$ref", "allOf", "anyOf", "oneOf", "enum"};
    for (size_t i = 0; i < sizeof STAND_INS / sizeof *STAND_INS; i++) {
        const gm_json *value = gm_json_get(schema, STAND_INS[i]);
        if (value && value->type != GM_JSON_NULL)
            return true;
    }
    return false;
}

bool gm_keyword_is_unset(const gm_json *schema, const gm_json *member) {
    static const char *const MAPS[] = {"properties",        "patternProperties", "dependencies",
                                       "dependentRequired", "dependentSchemas",  NULL};
    static const char *const LISTS[] = {"required", "prefixItems", NULL};
    if (member->type == GM_JSON_NULL)
        return gm_text_is(member->key, "type") ? needs_no_type(schema) : !gm_text_is(member->key, "const");
    return member->type >= GM_JSON_ARRAY && member->count == 0 &&
           is_among(member->key, member->type == GM_JSON_ARRAY ? MAPS : LISTS);
}

const gm_json *gm_keyword_get(const gm_json *schema, const char *name) {
    const gm_json *member = gm_json_get(schema, name);
    return member && !gm_keyword_is_unset(schema, member) ? member : NULL;
}

bool gm_is_schema(const gm_json *value) {
    if (value->type == GM_JSON_ARRAY)
        return value->count == 0 && value->parent;
    return value->type == GM_JSON_OBJECT || value->type == GM_JSON_TRUE || value->type == GM_JSON_FALSE;
}

typedef struct width {
    const char *name;
    unsigned bits; /* 0 where they follow the name */
    bool is_signed;
} width;

/* Names are compared in lower case, without separators or C's _t. A word-sized integer has 64 bits. */
static width width_named(gm_text format) {
    static const width WIDTHS[] = {{"int", 0, true},
                                   {"uint", 0, false},
                                   {"i", 0, true},
                                   {"u", 0, false},
                                   {"sint", 0, true},
                                   {"fixed", 0, false},
                                   {"sfixed", 0, true},
                                   {"byte", 8, false},
                                   {"sbyte", 8, true},
                                   {"ubyte", 8, false},
                                   {"unsignedbyte", 8, false},
                                   {"short", 16, true},
                                   {"smallint", 16, true},
                                   {"ushort", 16, false},
                                   {"unsignedshort", 16, false},
                                   {"unsignedint", 32, false},
                                   {"long", 64, true},
                                   {"ulong", 64, false},
                                   {"unsignedlong", 64, false},
                                   {"int", 64, true},
                                   {"uint", 64, false},
                                   {"isize", 64, true},
                                   {"usize", 64, false}};
    char name[20] = "";
    size_t length = 0;
    if (format.length >= sizeof name || strlen(format.bytes) != format.length)
        return (width){0};
    for (const char *next = format.bytes; *next && strcmp(next, "_t") != 0; next++)
        if (!strchr("-_ ", *next))
            name[length++] = (char)(*next >= 'A' && *next <= 'Z' ? *next | 0x20 : *next);
    char *digits = name + strcspn(name, "123456789");
    char *end = NULL;
    const unsigned long bits = strtoul(digits, &end, 10);
    if (*end || bits % 8 != 0 || bits > 256)
        return (width){0};
    *digits = '\0';
    for (const width *known = WIDTHS; known < WIDTHS + sizeof WIDTHS / sizeof *WIDTHS; known++)
        if ((known->bits == 0) == (bits != 0) && strcmp(known->name, name) == 0)
            return (width){known->name, known->bits + (unsigned)bits, known->is_signed};
    return (width){0};
}

static const gm_decimal *number_in(gm_context *context, const gm_json *value) {
    return value && value->type == GM_JSON_NUMBER ? gm_decimal_parse_clamped(context, value->text) : NULL;
}

/* `side` is 1 for a lower bound of the schema against the width's greatest value, and -1 for the reverse. */
static bool lies_beyond(gm_context *context, const gm_json *schema, const gm_decimal *end, int side) {
    const gm_json *strictness = gm_json_get(schema, side > 0 ? "exclusiveMinimum" : "exclusiveMaximum");
    const gm_decimal *inclusive = number_in(context, gm_json_get(schema, side > 0 ? "minimum" : "maximum"));
    const gm_decimal *exclusive = number_in(context, strictness);
    if (strictness && strictness->type == GM_JSON_TRUE)
        exclusive = inclusive;
    return (inclusive && gm_decimal_compare(inclusive, end) * side > 0) ||
           (exclusive && gm_decimal_compare(exclusive, end) * side >= 0);
}

static bool lists_only_others(gm_context *context, const gm_json *schema, const gm_numbers *range) {
    const gm_json *constant = gm_json_get(schema, "const");
    const gm_json *choices = gm_json_get(schema, "enum");
    const uint32_t count = constant ? 1 : choices ? choices->count : 0;
    for (uint32_t i = 0; i < count; i++) {
        gm_spend(context, 8);
        const gm_decimal *value = number_in(context, constant ? constant : &choices->items[i]);
        if (value && gm_numbers_contain(context, range, value))
            return false;
    }
    return count > 0;
}

bool gm_format_width(gm_context *context, const gm_json *schema, gm_text format, gm_numbers *out) {
    const width named = width_named(format);
    if (!named.name)
        return false;
    const unsigned bits = named.bits - named.is_signed;
    const gm_decimal *power = gm_decimal_from_integer(context, INT64_C(1) << (bits < 62 ? bits : 62));
    for (unsigned i = 62; i < bits; i++)
        power = gm_decimal_add(context, power, power);
    *out =
        (gm_numbers){.low = {named.is_signed ? gm_decimal_negate(context, power) : &gm_decimal_zero, false},
                     .high = {gm_decimal_add(context, power, gm_decimal_from_integer(context, -1)), false}};
    return !lies_beyond(context, schema, out->high.value, 1) &&
           !lies_beyond(context, schema, out->low.value, -1) && !lists_only_others(context, schema, out);
}

bool gm_format_is_overruled(gm_context *context, const gm_json *schema, gm_text format,
                            gm_pattern_source *language_of, void *owner) {
    const gm_json *branches = gm_json_get(schema, "allOf");
    for (uint32_t i = 0; i <= (branches ? branches->count : 0); i++) {
        const gm_json *pattern = gm_json_get(i ? &branches->items[i - 1] : schema, "pattern");
        if (!pattern || pattern->type != GM_JSON_STRING)
            continue;
        const gm_language language = language_of(owner, pattern);
        if (language.dfa && gm_format_contradicts(context, format, language))
            return true;
    }
    return false;
}

static bool forbids_other_keys(const gm_json *schema) {
    const gm_json *additional = gm_json_get(schema, "additionalProperties");
    const gm_json *unevaluated = gm_json_get(schema, "unevaluatedProperties");
    return (additional && additional->type == GM_JSON_FALSE) ||
           (unevaluated && unevaluated->type == GM_JSON_FALSE);
}

/* Looks through the schema, its branches and their references. Sets `closed` if one forbids other keys. */
static bool declares(gm_context *context, gm_resolver *resolver, const gm_json *root, const char *key,
                     bool *closed) {
    static const char *const BRANCHING[] = {"allOf", "anyOf", "oneOf"};
    GM_VECTOR(const gm_json *) waiting = {0};
    gm_interner seen = {0};
    GM_PUSH(context, waiting, root);
    for (uint32_t next = 0; next < waiting.count; next++) {
        const gm_json *schema = waiting.items[next];
        const uintptr_t address = (uintptr_t)schema;
        bool added = false;
        gm_intern(context, &seen, &address, sizeof address, &added);
        if (!schema || !added)
            continue;
        const gm_json *properties = gm_json_get(schema, "properties");
        gm_spend(context, 8 + (uint64_t)schema->count + (properties ? properties->count : 0));
        if (gm_json_get(properties, key))
            return true;
        *closed |= forbids_other_keys(schema);
        const gm_json *reference = gm_keyword_get(schema, "$ref");
        const gm_json *target = reference ? gm_read_reference(context, resolver, reference) : NULL;
        GM_PUSH(context, waiting, target);
        for (size_t i = 0; i < sizeof BRANCHING / sizeof *BRANCHING; i++) {
            const gm_json *branches = gm_json_get(schema, BRANCHING[i]);
            for (uint32_t j = 0; branches && j < branches->count; j++)
                GM_PUSH(context, waiting, &branches->items[j]);
        }
    }
    return false;
}

/* OpenAPI 3 writes an object, whose defaultMapping makes the key optional. Swagger 2 writes the bare name of
   a declared key. */
const gm_json *gm_discriminator_key(gm_context *context, gm_resolver *resolver, const gm_json *schema,
                                    const gm_json *discriminator) {
    const bool bare = discriminator->type == GM_JSON_STRING;
    const gm_json *name = bare ? discriminator : gm_json_get(discriminator, "propertyName");
    if (!name || name->type != GM_JSON_STRING || gm_keyword_get(discriminator, "defaultMapping"))
        return NULL;
    bool closed = false;
    return declares(context, resolver, schema, name->text.bytes, &closed) || !(bare || closed) ? name : NULL;
}
