/* Reads the files that Transformers keeps beside a tokenizer, for their stop tokens and added tokens. */
#include "vocab/draft.h"
#include "vocab/fields.h"

/* Python writes Infinity and NaN into these files. Each becomes a zero, and no position moves. */
const gm_json *gm_parse_config(gm_context *context, gm_text text) {
    static const char *const words[] = {"Infinity", "NaN"};
    char *bytes = gm_duplicate(context, text.bytes, text.length, 1);
    bool quoted = false;
    for (size_t at = 0; at < text.length; at++) {
        quoted ^= bytes[at] == '"';
        if (quoted) {
            at += bytes[at] == '\\';
            continue;
        }
        for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
            const size_t length = strlen(words[i]);
            if (text.length - at >= length && memcmp(bytes + at, words[i], length) == 0) {
                memset(bytes + at, ' ', length);
                bytes[at] = '0';
            }
        }
    }
    return gm_json_parse(context, (gm_text){bytes, text.length});
}

void gm_read_added_tokens(gm_context *context, gm_vocab_draft *draft, const gm_json *config) {
    const gm_json *by_id = optional(config, "added_tokens_decoder");
    for (uint32_t i = 0; by_id && i < expect(context, by_id, GM_JSON_OBJECT)->count; i++) {
        const gm_json *added = &by_id->items[i];
        const uint64_t id = id_in(context, added, added->key);
        const gm_text piece = required_text(context, added, "content");
        if (has_type(optional(added, "special"), GM_JSON_TRUE))
            gm_draft_special(context, draft, id, piece);
        else if (!gm_draft_has(draft, id))
            gm_draft_piece(context, draft, id, piece, gm_decode_spaces(context, piece, GM_SPACE_MARK));
    }
}

static uint64_t find_piece(gm_context *context, const gm_vocab_draft *draft, const gm_json *config,
                           const gm_json *name) {
    const uint32_t id = gm_draft_find(draft, name->text);
    if (id != GM_ABSENT)
        return id;
    const gm_json *by_id = optional(config, "added_tokens_decoder");
    for (uint32_t i = 0; by_id && i < expect(context, by_id, GM_JSON_OBJECT)->count; i++)
        if (gm_text_equal(required_text(context, &by_id->items[i], "content"), name->text))
            return id_in(context, &by_id->items[i], by_id->items[i].key);
    gm_fail(context, GM_ERROR_VOCABULARY, name, "the tokenizer has no token \"%s\"", name->text.bytes);
}

void gm_read_eos_token(gm_context *context, gm_vocab_draft *draft, const gm_json *config) {
    const gm_json *name = optional(config, "eos_token");
    if (has_type(name, GM_JSON_OBJECT))
        name = required(context, name, "content");
    if (!name || expect(context, name, GM_JSON_STRING)->text.length == 0)
        return;
    const uint64_t id = find_piece(context, draft, config, name);
    gm_draft_special(context, draft, id, name->text);
    gm_draft_stop(context, draft, id);
}

/* The items of `eos_token_id`, which is one ID or a list. A lone -1 stands for none. */
static const gm_json *stop_ids(const gm_json *config, uint32_t *count) {
    const gm_json *stops = optional(config, "eos_token_id");
    if (!stops)
        stops = optional(optional(config, "text_config"), "eos_token_id");
    if (!stops || (stops->type == GM_JSON_NUMBER && gm_text_is(stops->text, "-1"))) {
        *count = 0;
        return NULL;
    }
    *count = stops->type == GM_JSON_ARRAY ? stops->count : 1;
    return stops->type == GM_JSON_ARRAY ? stops->items : stops;
}

bool gm_read_generation_config(gm_context *context, gm_vocab_draft *draft, const gm_json *config) {
    uint32_t count = 0;
    const gm_json *stops = stop_ids(config, &count);
    for (uint32_t i = 0; i < count; i++)
        gm_draft_stop(context, draft, id_of(context, &stops[i]));
    return count != 0;
}

void gm_read_model_config(gm_context *context, gm_vocab_draft *draft, const gm_json *config, bool overruled) {
    uint32_t count = 0;
    const gm_json *stops = stop_ids(config, &count);
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t id = id_of(context, &stops[i]);
        if (!overruled || (gm_draft_has(draft, id) && draft->tokens.items[id].text.length == 0))
            gm_draft_implied_stop(context, draft, id);
    }
}
