/* Finds every breach of the strict rules in one pass, each with its place and its mend. */
#include "front/request/strict.h"

#include "base/utf8.h"
#include "front/request/edit.h"
#include "schema/resolver.h"
#include "schema/subschemas.h"
#include "validate/evaluate.h"
#include "json/index.h"
#include "json/writer.h"

#include <string.h>

enum {
    MAX_PROPERTIES = 5000,
    MAX_LEVELS = 10,
    MAX_ENUM_VALUES = 1000,
    MAX_CHARACTERS = 120000,
    LONG_ENUM = 250,
    MAX_LONG_ENUM_CHARACTERS = 15000,
    MAX_RECURSION = 600
};

/* Of the walk that counts levels through references. */
typedef struct visit {
    uint32_t deepest; /* the level reached from, plus one */
    bool open;
} visit;

typedef struct lint {
    gm_context *context;
    gm_report_draft *draft;
    gm_resolver *resolver;
    bool structure_only; /* leaves out what OpenAI merely lacks, and masks can enforce */
    gm_json_index members;
    size_t properties, enum_values, characters;
    gm_interner visited;
    GM_VECTOR(visit) visits;
} lint;

static const char AFTERWARDS[] = "remove it, and check the rule after generation";

static const char *structural_ban(gm_text keyword) {
    static const char *const CASES = "write each case as a branch of anyOf";
    const char *const bans[][2] = {{"allOf", "merge its branches into one schema"},
                                   {"oneOf", "use anyOf"},
                                   {"not", AFTERWARDS},
                                   {"if", CASES},
                                   {"then", CASES},
                                   {"else", CASES},
                                   {"dependencies", AFTERWARDS},
                                   {"dependentRequired", AFTERWARDS},
                                   {"dependentSchemas", AFTERWARDS}};
    for (size_t i = 0; i < sizeof bans / sizeof *bans; i++)
        if (gm_text_is(keyword, bans[i][0]))
            return bans[i][1];
    return NULL;
}

const char *gm_strict_ban(const gm_json *member) {
    static const char *const UNSUPPORTED[] = {"uniqueItems",   "contains",         "minContains",
                                              "maxContains",   "unevaluatedItems", "propertyNames",
                                              "minProperties", "maxProperties",    "unevaluatedProperties"};
    static const char *const FORMATS[] = {"date-time", "time", "date", "duration", "email",
                                          "hostname",  "ipv4", "ipv6", "uuid"};
    for (size_t i = 0; i < sizeof UNSUPPORTED / sizeof *UNSUPPORTED; i++)
        if (gm_text_is(member->key, UNSUPPORTED[i]))
            return AFTERWARDS;
    if (!gm_text_is(member->key, "format"))
        return structural_ban(member->key);
    for (size_t i = 0; i < sizeof FORMATS / sizeof *FORMATS; i++)
        if (gm_is_string(member, FORMATS[i]))
            return NULL;
    return "use a pattern; the formats are date-time, time, date, duration, email, hostname, ipv4, ipv6 and "
           "uuid";
}

static void breach(const lint *state, const gm_json *where, const char *keyword, const char *message,
                   const char *mend) {
    GM_PUSH(state->context, state->draft->findings,
            (gm_finding){gm_pointer_of(state->context, where), NULL, keyword, message, mend});
}

static size_t characters_in(gm_text text) {
    return gm_utf8_count(text.bytes, text.length);
}

static void check_object(lint *state, const gm_json *schema) {
    gm_context *context = state->context;
    const gm_json *additional = gm_json_get(schema, "additionalProperties");
    if (!additional || additional->type != GM_JSON_FALSE)
        breach(state, additional ? additional : schema, "additionalProperties",
               "the object allows properties that it doesn't declare", "set \"additionalProperties\": false");

    const gm_json *properties = gm_json_get(schema, "properties");
    const gm_json *required = gm_json_get(schema, "required");
    bool *is_required = GM_NEW(context, bool, properties ? properties->count : 0);
    for (uint32_t i = 0; required && i < required->count; i++) {
        const gm_json *name = &required->items[i];
        const gm_json *property = gm_json_find(context, &state->members, properties, name->text);
        if (property)
            is_required[property - properties->items] = true;
        else
            breach(state, name, "required",
                   gm_format(context, "%s is required but not declared", gm_show(context, name)),
                   "declare it in \"properties\", or remove it from \"required\"");
    }
    for (uint32_t i = 0; properties && properties->type == GM_JSON_OBJECT && i < properties->count; i++)
        if (!is_required[i])
            breach(state, &properties->items[i], "required",
                   gm_format(context, "the property %s is not required",
                             gm_show_text(context, properties->items[i].key)),
                   "add it to \"required\", and allow null if it is optional");
}

static void count_sizes(lint *state, const gm_json *member) {
    const bool is_properties = gm_text_is(member->key, "properties");
    const bool is_enum = gm_text_is(member->key, "enum");
    const bool has_names =
        is_properties || gm_text_is(member->key, "$defs") || gm_text_is(member->key, "definitions");
    size_t characters = gm_text_is(member->key, "const") ? characters_in(member->text) : 0;
    for (uint32_t i = 0; (is_enum || has_names) && i < member->count; i++)
        characters += characters_in(is_enum ? member->items[i].text : member->items[i].key);
    state->characters += characters;
    state->properties += is_properties ? member->count : 0;
    state->enum_values += is_enum ? member->count : 0;
    if (is_enum && member->count > LONG_ENUM && characters > MAX_LONG_ENUM_CHARACTERS)
        breach(state, member, "enum",
               gm_format(state->context, "an enum of over %d values has %zu characters; the most is %d",
                         LONG_ENUM, characters, MAX_LONG_ENUM_CHARACTERS),
               "shorten the values, or use fewer");
}

static void check_schema(lint *state, const gm_json *schema) {
    if (schema->type != GM_JSON_OBJECT)
        return;
    if (gm_describes_objects(schema))
        check_object(state, schema);
    if (!state->structure_only && gm_names_type(schema, "array") && !gm_json_get(schema, "items"))
        breach(state, schema, "items", "the array has no schema for its items", "add \"items\"");
    if (!state->structure_only && schema->count > 1 && gm_json_get(schema, "$ref"))
        breach(state, gm_json_get(schema, "$ref"), "$ref", "$ref can't have other keywords beside it",
               "move them into its target, or make the reference the one branch of an anyOf");
    for (uint32_t i = 0; i < schema->count; i++) {
        const gm_json *member = &schema->items[i];
        gm_spend(state->context, 30);
        count_sizes(state, member);
        const char *mend = state->structure_only ? structural_ban(member->key) : gm_strict_ban(member);
        if (mend)
            breach(state, member, member->key.bytes,
                   gm_format(state->context, "%s%s is not permitted in strict mode",
                             gm_text_is(member->key, "format") ? "this " : "", member->key.bytes),
                   mend);
        /* The branches of allOf and oneOf outlive their mend; the other forbidden keywords' don't. */
        uint32_t count = 0;
        const gm_json *subschemas =
            !mend || member->type == GM_JSON_ARRAY ? gm_subschemas(member, &count) : NULL;
        for (uint32_t j = 0; j < count; j++)
            check_schema(state, &subschemas[j]);
    }
}

/* Objects nest through references too, but recursion is allowed and adds no level. */
static void check_levels(lint *state, const gm_json *schema, uint32_t level, uint32_t recursion) {
    gm_context *context = state->context;
    if (schema->type != GM_JSON_OBJECT)
        return;
    if (recursion > MAX_RECURSION)
        gm_fail(context, GM_ERROR_LIMIT, schema, "too deep: more than %d subschemas lie one inside another",
                MAX_RECURSION);
    bool added = false;
    const uintptr_t address = (uintptr_t)schema;
    const uint32_t number = gm_intern(context, &state->visited, &address, sizeof address, &added);
    if (added)
        GM_PUSH(context, state->visits, (visit){0});
    visit *known = &state->visits.items[number];
    if (known->open || known->deepest > level)
        return;
    known->deepest = level + 1;
    level += gm_describes_objects(schema);
    if (level > MAX_LEVELS) {
        breach(state, schema, "properties",
               gm_format(context, "objects nest more than %d levels deep", MAX_LEVELS),
               "move this object's properties into its parent");
        return;
    }
    known->open = true;
    for (uint32_t i = 0; i < schema->count; i++) {
        const gm_json *member = &schema->items[i];
        gm_spend(context, 20);
        uint32_t count = 0;
        const gm_json *subschemas = gm_subschemas(member, &count);
        if (gm_text_is(member->key, "$ref"))
            check_levels(state, gm_resolver_follow(state->resolver, member), level, recursion + 1);
        else if (!gm_text_is(member->key, "$defs") && !gm_text_is(member->key, "definitions"))
            for (uint32_t j = 0; j < count; j++)
                check_levels(state, &subschemas[j], level, recursion + 1);
    }
    state->visits.items[number].open = false;
}

static void check_total(const lint *state, const gm_json *schema, const char *keyword, size_t total,
                        size_t most, const char *what) {
    if (total > most)
        breach(state, schema, keyword,
               gm_format(state->context, "the schema has %zu %s in all; the most is %zu", total, what, most),
               "share repeated parts through $defs, or split the request");
}

static void find_breaches(gm_context *context, const gm_json *schema, gm_report_draft *draft,
                          bool structure_only) {
    lint state = {context, draft, gm_resolver_create(context, schema), .structure_only = structure_only};
    const gm_json *alternatives = gm_json_get(schema, "anyOf");
    if (alternatives || !gm_is_string(gm_json_get(schema, "type"), "object"))
        breach(&state, schema, alternatives ? "anyOf" : "type",
               alternatives ? "the root must be an object, not anyOf"
                            : "the root must have \"type\": \"object\"",
               "make the root an object, if need be with this schema as its one property");
    check_schema(&state, schema);
    check_levels(&state, schema, 0, 0);
    check_total(&state, schema, "properties", state.properties, MAX_PROPERTIES, "properties");
    check_total(&state, schema, "enum", state.enum_values, MAX_ENUM_VALUES, "enum values");
    check_total(&state, schema, "", state.characters, MAX_CHARACTERS, "characters of names and values");
}

void gm_require_strict(gm_context *context, const gm_request_body *request) {
    gm_report_draft draft = {0};
    for (uint32_t i = 0; i < request->schemas.count; i++)
        if (request->schemas.items[i].strict)
            find_breaches(context, request->schemas.items[i].schema, &draft, true);
    const uint32_t count = draft.findings.count;
    if (count == 0)
        return;
    gm_error *error = &context->error;
    const size_t room = sizeof error->message - sizeof "\nand 4294967295 more";
    const char *message =
        gm_format(context, "%u breach%s of the strict rules", count, count == 1 ? "" : "es");
    uint32_t listed = 0;
    for (; listed < count; listed++) {
        const gm_finding *each = &draft.findings.items[listed];
        const char *longer =
            gm_format(context, "%s\n%s: %s; %s", message, each->pointer, each->message, each->mend);
        if (strlen(longer) > room)
            break;
        message = longer;
    }
    gm_set_error(error, GM_ERROR_STRICT, "%s%s", message,
                 listed < count ? gm_format(context, "\nand %u more", count - listed) : "");
    const char *first = draft.findings.items[0].pointer;
    memcpy(error->pointer, first, gm_utf8_valid_length(first, strnlen(first, sizeof error->pointer - 1)));
    gm_fail_again(context);
}

typedef struct strict_job {
    gm_text text;
    bool rewrites;
} strict_job;

static void report_on_strictness(gm_context *context, const void *input, gm_report_draft *draft) {
    const strict_job *job = input;
    const gm_request_body request = gm_read_request(context, job->text);
    if (request.schemas.count == 0)
        gm_fail(context, GM_ERROR_SCHEMA, NULL,
                "the request holds no JSON Schema for the strict rules to apply to");
    bool any_marked = false;
    for (uint32_t i = 0; i < request.schemas.count; i++)
        any_marked |= request.schemas.items[i].strict;
    for (uint32_t i = 0; i < request.schemas.count; i++) {
        const gm_written_schema *each = &request.schemas.items[i];
        if (any_marked && !each->strict)
            continue;
        gm_validator_create(context, each->schema); /* which refuses a malformed schema */
        if (job->rewrites)
            gm_make_strict(context, each->schema, draft);
        find_breaches(context, each->schema, draft, false);
    }
    if (job->rewrites) {
        gm_writer writer = {0};
        gm_write_json(context, &writer, request.document, 2);
        draft->text = gm_written(context, &writer);
    }
}

gm_status gm_strict_check(const char *schema, size_t length, const gm_compile_options *options,
                          gm_report **out, gm_error *error) {
    return gm_make_report(report_on_strictness, &(strict_job){{schema, length}, false}, options, out, error);
}

gm_status gm_strict_rewrite(const char *schema, size_t length, const gm_compile_options *options,
                            gm_report **out, gm_error *error) {
    return gm_make_report(report_on_strictness, &(strict_job){{schema, length}, true}, options, out, error);
}
