/* type, enum, const, and the keywords of numbers and strings. */
#include "schema/alternative.h"
#include "schema/form.h"
#include "schema/idioms.h"
#include "schema/keywords.h"
#include "schema/languages.h"
#include "schema/term.h"

#include <string.h>

enum { INTEGER = 1 << GM_TYPE_COUNT };

static unsigned read_type_name(gm_context *context, const gm_json *name) {
    static const struct {
        const char *name, *capitals;
        unsigned types;
    } TYPES[] = {{"string", "STRING", 1 << GM_JSON_STRING},
                 {"object", "OBJECT", 1 << GM_JSON_OBJECT},
                 {"array", "ARRAY", 1 << GM_JSON_ARRAY},
                 {"integer", "INTEGER", INTEGER},
                 {"number", "NUMBER", 1 << GM_JSON_NUMBER},
                 {"boolean", "BOOLEAN", 1 << GM_JSON_FALSE | 1 << GM_JSON_TRUE},
                 {"null", "NULL", 1 << GM_JSON_NULL}};
    for (size_t i = 0; name->type == GM_JSON_STRING && i < sizeof TYPES / sizeof *TYPES; i++) {
        if (gm_text_is(name->text, TYPES[i].name))
            return TYPES[i].types;
        if (gm_text_is(name->text, TYPES[i].capitals))
            gm_fail(context, GM_ERROR_SCHEMA, name,
                    "write \"%s\": only Gemini's responseSchema takes a type in capitals", TYPES[i].name);
    }
    gm_fail(
        context, GM_ERROR_SCHEMA, name,
        "a type must be \"string\", \"number\", \"integer\", \"boolean\", \"null\", \"array\" or \"object\"");
}

static unsigned read_types(gm_context *context, const gm_json *type) {
    if (!type)
        return INTEGER - 1;
    if (type->type != GM_JSON_ARRAY)
        return read_type_name(context, type);
    unsigned types = 0;
    for (uint32_t i = 0; i < type->count; i++)
        types |= read_type_name(context, &type->items[i]);
    return types;
}

static const gm_decimal *read_decimal(gm_context *context, const gm_json *value) {
    if (!value || value->type != GM_JSON_NUMBER)
        return NULL;
    const gm_json *outer = context->where;
    context->where = value;
    const gm_decimal *decimal = gm_decimal_parse(context, value->text);
    context->where = outer;
    return decimal;
}

static bool is_true(const gm_json *value) {
    return value && value->type == GM_JSON_TRUE;
}

static const gm_alternative *read_numbers(gm_normal *normal, const gm_keywords *keywords, bool integer) {
    gm_context *context = normal->context;
    const gm_json *const *values = keywords->values;
    gm_numbers numbers = {
        .low = {read_decimal(context, values[GM_MINIMUM]), is_true(values[GM_EXCLUSIVE_MINIMUM])},
        .high = {read_decimal(context, values[GM_MAXIMUM]), is_true(values[GM_EXCLUSIVE_MAXIMUM])},
        .integrality = integer ? GM_INTEGER : GM_ANY_NUMBER};
    const gm_stride stride = {read_decimal(context, values[GM_MULTIPLE_OF]), false};
    if (stride.size && (stride.size->negative || stride.size->digits.length == 0))
        gm_fail(context, GM_ERROR_SCHEMA, values[GM_MULTIPLE_OF], "\"multipleOf\" must be above 0");
    numbers.strides = &stride;
    numbers.stride_count = stride.size != NULL;
    const gm_numbers exclusive = {.low = {read_decimal(context, values[GM_EXCLUSIVE_MINIMUM]), true},
                                  .high = {read_decimal(context, values[GM_EXCLUSIVE_MAXIMUM]), true}};
    return gm_intersect_numbers(normal, &numbers, &exclusive);
}

/* Other validators take a width as an annotation, so it narrows a subset and leaves a superset whole. */
static const gm_alternative *within_width(gm_normal *normal, const gm_alternative *numbers,
                                          const gm_numbers *width, gm_mode mode) {
    normal->approximated = true;
    return numbers && !(mode & GM_SUPERSET) ? gm_intersect_numbers(normal, &numbers->numbers, width)
                                            : numbers;
}

/* The strings that hold a number or a Boolean of the schema. They lack some spellings, so they serve only
   as a subset. */
static gm_strings read_spellings(gm_normal *normal, const gm_keywords *keywords) {
    static const gm_text WORDS[] = {[GM_JSON_FALSE] = {"false", 5}, [GM_JSON_TRUE] = {"true", 4}};
    gm_context *context = normal->context;
    const gm_form form =
        gm_expand(normal, gm_read_subschema(normal, keywords, keywords->values[GM_SPELLS]), 0);
    gm_strings all = {.dfa = gm_dfa_texts(context, NULL, 0), .max = GM_UNBOUNDED};
    for (uint32_t i = 0; i < form.count; i++) {
        const gm_alternative *each = form.items[i];
        if (each->type == GM_JSON_NUMBER) {
            all.dfa = gm_dfa_union(context, all.dfa, gm_numbers_dfa(context, &each->numbers));
            all.max = gm_least(all.max, gm_numbers_length(&each->numbers));
        } else if (each->type == GM_JSON_FALSE || each->type == GM_JSON_TRUE) {
            all.dfa = gm_dfa_union(context, all.dfa, gm_dfa_texts(context, &WORDS[each->type], 1));
        }
    }
    return all;
}

static const gm_alternative *read_strings(gm_normal *normal, const gm_keywords *keywords, gm_mode mode) {
    const gm_json *const *values = keywords->values;
    const gm_alternative *strings = gm_make_strings(
        normal, (gm_strings){.min = gm_read_count(normal->context, values[GM_MIN_LENGTH], 0),
                             .max = gm_read_count(normal->context, values[GM_MAX_LENGTH], GM_UNBOUNDED)});
    gm_strings more;
    if (strings && values[GM_PATTERN] &&
        gm_read_pattern_as(normal, values[GM_PATTERN]->text, values[GM_PATTERN], mode, &more))
        strings = gm_intersect_strings(normal, &strings->strings, &more);
    if (strings && values[GM_FORMAT] &&
        gm_read_format(normal, keywords->schema, values[GM_FORMAT], mode, &more))
        strings = gm_intersect_strings(normal, &strings->strings, &more);
    normal->approximated |= values[GM_SPELLS] != NULL;
    if (strings && values[GM_SPELLS] && !(mode & GM_SUPERSET)) {
        more = read_spellings(normal, keywords);
        strings = gm_intersect_strings(normal, &strings->strings, &more);
    }
    return strings;
}

static const gm_alternative *read_constant_container(gm_normal *normal, const gm_json *value) {
    const uint32_t count = value->count;
    const bool array = value->type == GM_JSON_ARRAY;
    gm_term *terms = GM_NEW(normal->context, gm_term, count);
    gm_key *keys = GM_NEW(normal->context, gm_key, array ? 0 : count);
    for (uint32_t i = 0; i < count; i++) {
        terms[i] = gm_term_of_constant(normal, &value->items[i]);
        if (!array)
            keys[i] = (gm_key){gm_name_of(normal, value->items[i].key), terms[i], true, GM_TESTED};
    }
    const gm_arrays arrays = {.prefix = terms, .prefix_count = count, .min = count, .max = count};
    gm_alternative *constant = gm_copy_alternative(normal, array ? gm_make_arrays(normal, arrays)
                                                                 : gm_make_closed(normal, keys, count));
    constant->constant = value;
    return constant;
}

/* A constant that the schema spells as an integer is spelled as one in the output. */
static const gm_alternative *read_constant_number(gm_normal *normal, const gm_json *value) {
    const gm_bound point = {read_decimal(normal->context, value), false};
    const bool integer = strpbrk(value->text.bytes, ".eE") == NULL;
    return gm_make_numbers(
        normal,
        (gm_numbers){.low = point, .high = point, .integrality = integer ? GM_INTEGER : GM_ANY_NUMBER});
}

gm_form gm_read_constants(gm_normal *normal, const gm_json *values, uint32_t count) {
    gm_alternatives list = {0};
    GM_VECTOR(gm_name) strings = {0};
    for (const gm_json *value = values; value < values + count; value++) {
        if (value->type == GM_JSON_STRING)
            GM_PUSH(normal->context, strings, gm_name_of(normal, value->text));
        else if (value->type == GM_JSON_NUMBER)
            gm_add_alternative(normal, &list, read_constant_number(normal, value));
        else if (value->type >= GM_JSON_ARRAY)
            gm_add_alternative(normal, &list, read_constant_container(normal, value));
        else
            gm_add_alternative(normal, &list, normal->whole[value->type]);
    }
    gm_add_alternative(normal, &list, gm_make_string_list(normal, strings.items, strings.count));
    normal->conflict = "its enum is empty";
    return gm_form_union(normal, list);
}

static void warn_of_lost_null(gm_context *context, const gm_json *values) {
    for (uint32_t i = 0; i < values->count; i++)
        if (values->items[i].type == GM_JSON_NULL)
            return;
    gm_warn(context, GM_WARNING_IGNORED, values,
            "\"type\" allows null but \"enum\" does not list it, so null is forbidden; add null to the enum");
}

/* A schema's author may say that it stands for a constraint which it does not express. */
static void read_omissions(gm_normal *normal, const gm_json *const *values) {
    if (values[GM_WARN])
        gm_warn(normal->context, GM_WARNING_SKIPPED, values[GM_WARN], "%s", values[GM_WARN]->text.bytes);
    if (values[GM_REFUSE]) {
        gm_unenforceable(normal->context, values[GM_REFUSE], values[GM_REFUSE]->text.bytes);
        normal->loose = true;
    }
}

gm_form gm_read_assertions(gm_normal *normal, const gm_keywords *keywords, gm_mode mode) {
    const gm_json *const *values = keywords->values;
    read_omissions(normal, values);
    const unsigned types = read_types(normal->context, values[GM_TYPE]);
    gm_alternatives list = {0};
    normal->conflict = "its list of types is empty";
    for (gm_json_type type = GM_JSON_NULL; type <= GM_JSON_TRUE; type++)
        gm_add_alternative(normal, &list, types >> type & 1U ? normal->whole[type] : NULL);
    gm_numbers width;
    bool sized = false;
    if (types & (INTEGER | 1U << GM_JSON_NUMBER)) {
        const gm_alternative *numbers = read_numbers(normal, keywords, !(types >> GM_JSON_NUMBER & 1U));
        sized = values[GM_FORMAT] &&
                gm_format_width(normal->context, keywords->schema, values[GM_FORMAT]->text, &width);
        gm_add_alternative(normal, &list, sized ? within_width(normal, numbers, &width, mode) : numbers);
    }
    if (types >> GM_JSON_STRING & 1U)
        gm_add_alternative(normal, &list, read_strings(normal, keywords, mode));
    else if (values[GM_FORMAT] && !sized)
        gm_warn(normal->context, GM_WARNING_IGNORED, values[GM_FORMAT],
                "format \"%.80s\" is not enforced: it is no integer width that the schema's values can have",
                values[GM_FORMAT]->text.bytes);
    if ((types >> GM_JSON_ARRAY & 1U) && !(mode & GM_NAMES))
        gm_add_alternative(normal, &list, gm_read_array_keywords(normal, keywords));
    if ((types >> GM_JSON_OBJECT & 1U) && !(mode & GM_NAMES))
        gm_add_alternative(normal, &list, gm_read_object_keywords(normal, keywords, mode));

    gm_form form = {list.items, list.count};
    if (values[GM_ENUM] && values[GM_TYPE] && (types >> GM_JSON_NULL & 1U))
        warn_of_lost_null(normal->context, values[GM_ENUM]);
    if (values[GM_ENUM] && form.count)
        form = gm_form_intersect(normal, form,
                                 gm_read_constants(normal, values[GM_ENUM]->items, values[GM_ENUM]->count));
    if (values[GM_CONST] && form.count)
        form = gm_form_intersect(normal, form, gm_read_constants(normal, values[GM_CONST], 1));
    return form;
}
