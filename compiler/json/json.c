/* Reads JSON in three passes: json_scan.c checks it, cJSON parses it and decodes its strings, and cJSON's
 * linked lists become arrays in the arena, with the exact numbers and the NULs put back. */
#include "json/json.h"

#include "base/file.h"
#include "base/intern.h"
#include "json/scan.h"

#include <cjson/cJSON.h>
#include <pthread.h>
#include <string.h>

enum {
    FEW_KEYS = 16,                             /* up to here, comparing keys beats hashing them */
    CJSON_BYTES_PER_VALUE = sizeof(cJSON) + 80 /* with its key and string, as malloc rounds them */
};

typedef struct conversion {
    const cJSON *source;
    gm_json *root;
    const gm_text *next_number;
    char *pool; /* for all keys, strings and numbers, which never outgrow the text they came from */
    bool has_nul;
    gm_json_list *repeats;
} conversion;

static gm_text keep(conversion *state, const char *bytes, size_t length) {
    char *kept = memcpy(state->pool, bytes, length);
    kept[length] = '\0';
    state->pool += length + 1;
    return (gm_text){kept, length};
}

static gm_text keep_string(conversion *state, const char *string) {
    if (!state->has_nul)
        return keep(state, string, strlen(string));
    const char *kept = state->pool;
    while (*string) {
        const bool is_nul = (uint8_t)*string == GM_NUL_MARK;
        *state->pool++ = (char)(is_nul ? '\0' : *string);
        string += is_nul ? GM_NUL_MARK_LENGTH : 1;
    }
    *state->pool++ = '\0';
    return (gm_text){kept, (size_t)(state->pool - kept) - 1};
}

/* The place of the member with this key, or `count`. */
static uint32_t find_member(const gm_json *members, uint32_t count, gm_text key) {
    uint32_t place = 0;
    while (place < count && !gm_text_equal(members[place].key, key))
        place++;
    return place;
}

static void convert(gm_context *context, conversion *state, const cJSON *source, gm_json *value);

static void convert_children(gm_context *context, conversion *state, const cJSON *source, gm_json *value) {
    const size_t most = (size_t)cJSON_GetArraySize(source);
    gm_json *items = GM_NEW(context, gm_json, most);
    value->items = items;
    gm_interner keys = {0};
    for (const cJSON *child = source->child; child; child = child->next) {
        gm_text key = {0};
        uint32_t place = value->count;
        if (value->type == GM_JSON_OBJECT) {
            key = keep_string(state, child->string);
            place = most <= FEW_KEYS ? find_member(items, value->count, key)
                                     : gm_intern(context, &keys, key.bytes, key.length, NULL);
        }
        if (place < value->count && state->repeats)
            GM_PUSH(context, *state->repeats, &items[place]);
        value->count += place == value->count;
        items[place] = (gm_json){.parent = value, .key = key};
        convert(context, state, child, &items[place]);
    }
}

static void convert(gm_context *context, conversion *state, const cJSON *source, gm_json *value) {
    switch (source->type) {
    case cJSON_Array:
    case cJSON_Object:
        value->type = source->type == cJSON_Array ? GM_JSON_ARRAY : GM_JSON_OBJECT;
        convert_children(context, state, source, value);
        break;
    case cJSON_String:
        value->type = GM_JSON_STRING;
        value->text = keep_string(state, source->valuestring);
        break;
    case cJSON_Number:
        value->type = GM_JSON_NUMBER;
        value->text = keep(state, state->next_number->bytes, state->next_number->length);
        state->next_number++;
        break;
    case cJSON_True:
        value->type = GM_JSON_TRUE;
        break;
    case cJSON_False:
        value->type = GM_JSON_FALSE;
        break;
    default:
        value->type = GM_JSON_NULL;
    }
}

static void convert_root(gm_context *context, void *argument) {
    conversion *state = argument;
    state->root = GM_NEW(context, gm_json, 1);
    convert(context, state, state->source, state->root);
}

/* Every cJSON parse writes a global error variable, even one that succeeds. */
static cJSON *parse_alone(const char *text, size_t length) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    (void)pthread_mutex_lock(&lock);
    cJSON *tree = cJSON_ParseWithLength(text, length);
    (void)pthread_mutex_unlock(&lock);
    return tree;
}

static const gm_json *parse(gm_context *context, gm_text text, gm_json_list *repeats) {
    const gm_compile_options *options = &context->options;
    text = gm_input_text(context, text);
    const gm_json_scan scan = gm_scan_json(context, text);
    /* cJSON's tree lies outside the arena, and for a while both hold every value. */
    if (scan.value_count * (CJSON_BYTES_PER_VALUE + sizeof(gm_json)) >
        options->max_memory_bytes - context->memory)
        gm_fail(context, GM_ERROR_LIMIT, NULL,
                "too large: %zu JSON values need more than max_memory_bytes (%zu)", scan.value_count,
                options->max_memory_bytes);

    cJSON *tree = parse_alone(scan.copy, text.length + 1);
    if (!tree) /* the scan has ruled out every other cause */
        gm_fail(context, GM_ERROR_MEMORY, NULL, "out of memory");
    conversion state = {.source = tree,
                        .next_number = scan.numbers.items,
                        .pool = scan.copy,
                        .has_nul = scan.has_nul,
                        .repeats = repeats};
    const gm_status status = gm_attempt(context, convert_root, &state);
    cJSON_Delete(tree);
    if (status != GM_OK)
        gm_fail_again(context);
    return state.root;
}

const gm_json *gm_json_parse(gm_context *context, gm_text text) {
    return parse(context, text, NULL);
}

typedef struct parse_job {
    gm_text text;
    gm_json_list *repeats;
    const gm_json *root;
} parse_job;

static void run_parse(gm_context *context, void *argument) {
    parse_job *job = argument;
    job->root = parse(context, job->text, job->repeats);
}

const gm_json *gm_json_try_parse(gm_context *context, gm_text text, gm_json_list *repeats) {
    parse_job job = {text, repeats, NULL};
    return gm_attempt(context, run_parse, &job) == GM_OK ? job.root : NULL;
}

bool gm_text_equal(gm_text a, gm_text b) {
    return a.length == b.length && (a.length == 0 || memcmp(a.bytes, b.bytes, a.length) == 0);
}

bool gm_text_is(gm_text text, const char *literal) {
    return gm_text_equal(text, (gm_text){literal, strlen(literal)});
}

const gm_json *gm_json_get(const gm_json *object, const char *key) {
    if (!object || object->type != GM_JSON_OBJECT)
        return NULL;
    const uint32_t place = find_member(object->items, object->count, (gm_text){key, strlen(key)});
    return place < object->count ? &object->items[place] : NULL;
}
