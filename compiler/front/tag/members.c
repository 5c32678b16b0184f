/* A format's members, each checked where it is read, so that an error points at it. */
#include "front/tag/tag.h"
#include "schema/languages.h"
#include "vocab/vocab.h"

#include <stdlib.h>
#include <string.h>

const gm_json *gm_tag_member(const gm_json *format, const char *name) {
    const gm_json *member = gm_json_get(format, name);
    return member && member->type != GM_JSON_NULL ? member : NULL;
}

const gm_json *gm_tag_required(gm_context *context, const gm_json *format, const char *name) {
    const gm_json *member = gm_tag_member(format, name);
    if (!member)
        gm_fail(context, GM_ERROR_SCHEMA, format, "this needs \"%s\"", name);
    return member;
}

const gm_json *gm_tag_expect(gm_context *context, const gm_json *value, gm_json_type type) {
    if (value->type != type)
        gm_fail(context, GM_ERROR_SCHEMA, value, "this must be %s",
                type == GM_JSON_STRING  ? "a string"
                : type == GM_JSON_ARRAY ? "an array"
                                        : "an object");
    return value;
}

const gm_json *gm_tag_typed(gm_context *context, const gm_json *format, const char *name, gm_json_type type) {
    return gm_tag_expect(context, gm_tag_required(context, format, name), type);
}

bool gm_tag_flag(gm_context *context, const gm_json *format, const char *name, bool absent) {
    const gm_json *flag = gm_tag_member(format, name);
    if (flag && flag->type != GM_JSON_TRUE && flag->type != GM_JSON_FALSE)
        gm_fail(context, GM_ERROR_SCHEMA, flag, "this must be true or false");
    return flag ? flag->type == GM_JSON_TRUE : absent;
}

static int32_t whole_number(gm_context *context, const gm_json *value, int32_t least) {
    char *end = NULL;
    const long long number = value->type == GM_JSON_NUMBER ? strtoll(value->text.bytes, &end, 10) : 0;
    if (!end || (*end && strcmp(end, ".0") != 0) || number < least || number > INT32_MAX)
        gm_fail(context, GM_ERROR_SCHEMA, value, "this must be a whole number from %d to %d", least,
                INT32_MAX);
    return (int32_t)number;
}

uint32_t gm_tag_count(gm_context *context, const gm_json *format, const char *name) {
    const gm_json *count = gm_tag_member(format, name);
    return count ? (uint32_t)whole_number(context, count, -1) : GM_UNBOUNDED;
}

gm_texts gm_tag_markers(gm_context *context, const gm_json *format, const char *name) {
    const gm_json *list = gm_tag_member(format, name);
    gm_texts markers = {0};
    for (uint32_t i = 0; list && i < gm_tag_expect(context, list, GM_JSON_ARRAY)->count; i++) {
        if (gm_tag_expect(context, &list->items[i], GM_JSON_STRING)->text.length == 0)
            gm_fail(context, GM_ERROR_SCHEMA, &list->items[i], "this must not be empty");
        GM_PUSH(context, markers, list->items[i].text);
    }
    return markers;
}

static bool is_listed(gm_text key, const char *names) {
    for (const char *name = names + 1; *name; name += strcspn(name, " ") + 1)
        if (gm_text_equal(key, (gm_text){name, strcspn(name, " ")}))
            return true;
    return gm_text_is(key, "type");
}

static bool is_stranger(const gm_json *member, const char *names) {
    return member->type != GM_JSON_NULL && !is_listed(member->key, names);
}

const gm_json *gm_tag_stranger(const gm_json *format, const char *names) {
    for (uint32_t i = 0; i < format->count; i++)
        if (is_stranger(&format->items[i], names))
            return &format->items[i];
    return NULL;
}

void gm_tag_refuse_strangers(gm_context *context, const gm_json *format, const char *names) {
    gm_spend(context, 16 * (uint64_t)format->count);
    for (uint32_t i = 0; i < format->count; i++)
        if (is_stranger(&format->items[i], names))
            gm_unenforceable(context, &format->items[i],
                             gm_format(context, "this field is unknown; the known ones here are:%.*s",
                                       (int)strlen(names) - 1, names));
}

int32_t gm_tag_token(const gm_tag_reader *reader, const gm_json *token) {
    gm_context *context = reader->context;
    const gm_vocab *vocab = reader->ir->vocab;
    if (!vocab)
        gm_fail(context, GM_ERROR_UNSUPPORTED, token, "the tag names tokens, which text doesn't show");
    if (token->type != GM_JSON_STRING) {
        const int32_t id = whole_number(context, token, 0);
        if ((uint32_t)id >= vocab->token_count)
            gm_fail(context, GM_ERROR_VOCABULARY, token, "token %d is outside the vocabulary's %u IDs", id,
                    vocab->token_count);
        return id;
    }
    const int32_t id = gm_vocab_find_token(vocab, token->text.bytes, token->text.length);
    if (id < 0)
        gm_fail(context, GM_ERROR_VOCABULARY, token, "\"%.100s\" is no token of the vocabulary",
                token->text.bytes);
    gm_spend(context, gm_vocab_token(vocab, id, NULL) ? vocab->token_count / 8 : 8); /* a scan, or a search */
    return id;
}

gm_token_ids gm_tag_tokens(const gm_tag_reader *reader, const gm_json *format, const char *name) {
    const gm_json *list = gm_tag_member(format, name);
    gm_token_ids tokens = {0};
    for (uint32_t i = 0; list && i < gm_tag_expect(reader->context, list, GM_JSON_ARRAY)->count; i++)
        GM_PUSH(reader->context, tokens, gm_tag_token(reader, &list->items[i]));
    return tokens;
}
