/* Providers add fields all the time, so a list of the harmless ones would refuse ordinary requests. A field
 * that nobody read is instead judged by its name and by the shape of its value. */
#include "front/request/unread.h"

#include "front/request/edit.h"
#include "front/request/fields.h"
#include "schema/subschemas.h"

#include <string.h>

/* Names are compared in lower case and without separators. A list of whole words has a space on both sides of
 * each; a list of parts ends with NULL. */

/* The prompt and the caller's own data, which may quote anything. */
static const char DATA[] =
    " messages message previousinputmessages chathistory input inputs inputextra inputprefix inputsuffix "
    "contents content query history stop negativeprompt prompt suffix system systemprompt systeminstruction "
    "instructions preamble template chattemplate chattemplatekwargs toolprompt toolresults documents "
    "prediction name description examples inputexamples default annotations meta labels tags user logitbias "
    "headers extraheaders mcpservers stricttools automaticfunctioncalling streamfunctioncallarguments ";
static const char *const HARMLESS_PARTS[] = {"metadata", "backend", "version", "stopregex", "stopseq", NULL};
static const char CONSTRAINTS[] = " tools functions choice choices pattern json enum paralleltoolcalls "
                                  "parameterdefinitions responsemodel outputtype ";
static const char *const CONSTRAINT_PARTS[] = {"schema",
                                               "grammar",
                                               "regex",
                                               "bnf",
                                               "lark",
                                               "guided",
                                               "structural",
                                               "structured",
                                               "constrain",
                                               "responseformat",
                                               "outputformat",
                                               "textformat",
                                               "toolchoice",
                                               "functioncall",
                                               "functiondeclaration",
                                               "allowedtool",
                                               "allowedfunction",
                                               "responsemimetype",
                                               "jsonmode",
                                               "jsonobject",
                                               NULL};
static const char FORMAT_TYPES[] = " json json_object json_schema regex grammar structural_tag ";
static const char JSON_TYPES[] =
    " object array string integer number boolean null OBJECT ARRAY STRING INTEGER NUMBER BOOLEAN ";

enum { NAME_BYTES = 64 };

static bool is_among(const char *word, const char *list) {
    const size_t length = strlen(word);
    for (const char *at = list; length && *word != ' ' && (at = strstr(at, word)); at++)
        if (at[-1] == ' ' && at[length] == ' ')
            return strchr(word, ' ') == NULL;
    return false;
}

static bool has_part(const char *name, const char *const *list) {
    while (*list && !strstr(name, *list))
        list++;
    return *list != NULL;
}

static bool is_string_among(const gm_json *value, const char *list) {
    return value && value->type == GM_JSON_STRING && is_among(value->text.bytes, list);
}

static void fold_name(gm_text key, char name[NAME_BYTES]) {
    size_t length = 0;
    for (size_t i = 0; i < key.length && length + 1 < NAME_BYTES; i++) {
        const char letter = (char)(key.bytes[i] | ('a' - 'A'));
        if (letter >= 'a' && letter <= 'z')
            name[length++] = letter;
    }
    name[length] = '\0';
}

bool gm_is_blank(const gm_json *value) {
    for (uint32_t i = 0; i < value->count; i++)
        if (!gm_is_blank(&value->items[i]))
            return false;
    return value->type != GM_JSON_TRUE && value->text.length == 0;
}

static bool is_constraining_keyword(const gm_json *member) {
    const gm_holding holding = gm_keyword_holding(member->key);
    if (gm_text_is(member->key, "type"))
        return is_string_among(member->type == GM_JSON_ARRAY && member->count ? member->items : member,
                               JSON_TYPES);
    if (gm_text_is(member->key, "required"))
        return member->count > 0;
    if (holding == GM_HOLDS_DATA)
        return member->type != GM_JSON_NULL && !gm_text_is(member->key, "format");
    uint32_t count = 0;
    const gm_json *subschemas = gm_subschemas(member, &count);
    for (uint32_t i = 0; i < count; i++)
        if (subschemas[i].type == GM_JSON_FALSE || gm_json_get(&subschemas[i], "format") ||
            gm_looks_like_schema(&subschemas[i]))
            return true;
    return false;
}

bool gm_looks_like_schema(const gm_json *value) {
    for (uint32_t i = 0; value && value->type == GM_JSON_OBJECT && i < value->count; i++)
        if (is_constraining_keyword(&value->items[i]))
            return true;
    return false;
}

static uint32_t find_mark(const gm_request_body *request, const gm_json *value) {
    const uintptr_t address = (uintptr_t)value;
    return gm_intern_find(&request->marked, &address, sizeof address);
}

const gm_json *gm_mark(gm_context *context, gm_request_body *request, const gm_json *value,
                       gm_reading reading) {
    for (const gm_json *at = value; at; at = at->parent) {
        const uintptr_t address = (uintptr_t)at;
        bool added = false;
        const uint32_t number = gm_intern(context, &request->marked, &address, sizeof address, &added);
        if (added)
            GM_PUSH(context, request->readings, GM_READ_PART);
        if (at == value && reading > request->readings.items[number])
            request->readings.items[number] = (uint8_t)reading;
        if (!added)
            break;
    }
    return value;
}

const gm_json *gm_take(gm_context *context, gm_request_body *request, const gm_json *object,
                       const char *path) {
    return gm_mark(context, request, gm_field(object, path), GM_READ_WHOLE);
}

void gm_refuse_field(gm_context *context, const gm_json *field, const char *reason) {
    if (!context->options.lenient)
        gm_fail(context, GM_ERROR_UNSUPPORTED, field, "%s", reason);
    gm_warn(context, GM_WARNING_SKIPPED, field, "not enforced: %s", reason);
}

/* A schema or a GBNF grammar, sent as a string. */
static bool quotes_constraint(gm_context *context, const gm_json *string) {
    const char *text = string->text.bytes + strspn(string->text.bytes, " \t\r\n");
    if (*text != '{')
        return strstr(text, "root ::=") != NULL;
    gm_json parsed = *string;
    const gm_status status = gm_json_unquote(context, &parsed);
    if (status != GM_OK && status != GM_ERROR_SYNTAX)
        gm_fail_again(context);
    return status == GM_OK && gm_looks_like_schema(&parsed);
}

static bool has_constraint_shape(gm_context *context, const gm_json *value) {
    if (value->type == GM_JSON_STRING)
        return quotes_constraint(context, value) ||
               (gm_text_is(value->key, "format") && is_string_among(value, FORMAT_TYPES));
    const gm_json *type = gm_json_get(value, "type");
    /* A lone bound or `required` is as likely a setting as a keyword. */
    static const char *const TELLING[] = {"type",  "properties", "items", "anyOf",
                                          "oneOf", "allOf",      "$ref",  "const"};
    for (size_t i = 0; i < sizeof TELLING / sizeof *TELLING; i++)
        if (gm_json_get(value, TELLING[i]) && is_constraining_keyword(gm_json_get(value, TELLING[i])))
            return true;
    return is_string_among(type, FORMAT_TYPES);
}

/* `text` is SGLang's prompt, and OpenAI's settings. */
static bool is_data(const char *name, const gm_json *value) {
    return is_among(name, DATA) || has_part(name, HARMLESS_PARTS) ||
           (strcmp(name, "text") == 0 && value->type != GM_JSON_OBJECT);
}

static gm_reading reading_of(const gm_request_body *request, uint32_t number) {
    return number < request->readings.count ? (gm_reading)request->readings.items[number] : GM_READ_PART;
}

static void sweep(gm_context *context, const gm_request_body *request, const gm_json *holder,
                  gm_reading reading, bool by_shape) {
    for (uint32_t i = 0; reading != GM_READ_WHOLE && i < holder->count; i++) {
        const gm_json *value = &holder->items[i];
        if (value->type == GM_JSON_NUMBER && reading != GM_READ_BY_MEMBER)
            continue;
        gm_spend(context, 100 + 20 * (uint64_t)value->count);
        const uint32_t number = find_mark(request, value);
        if (number != GM_ABSENT) {
            sweep(context, request, value, reading_of(request, number), by_shape);
            continue;
        }
        char name[NAME_BYTES];
        fold_name(value->key, name);
        if (is_data(name, value) || gm_is_blank(value) ||
            (reading == GM_READ_KEYWORDS && value->key.length &&
             gm_keyword_holding(value->key) != GM_HOLDS_UNKNOWN))
            continue;
        const bool named =
            reading == GM_READ_BY_MEMBER || is_among(name, CONSTRAINTS) || has_part(name, CONSTRAINT_PARTS);
        if (!named && !has_constraint_shape(context, value))
            sweep(context, request, value, GM_READ_PART, by_shape);
        else if (named || by_shape)
            gm_refuse_field(context, value,
                            "this field looks like a constraint, but is not one that can be enforced here");
    }
}

void gm_refuse_unread(gm_context *context, const gm_request_body *request) {
    const gm_json *root = request->document;
    /* A bare schema has no holders, and may keep subschemas under names of its own. */
    sweep(context, request, root, reading_of(request, find_mark(request, root)), request->holders.count > 0);
}
