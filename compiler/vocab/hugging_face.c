/* Reads a Hugging Face tokenizer.json. A token's bytes are what the file's own decoder makes of it. */
#include "vocab/draft.h"
#include "vocab/fields.h"

typedef struct decoding {
    bool byte_level, byte_fallback, dummy_prefix;
    gm_text space_mark; /* what stands for a space in SentencePiece */
} decoding;

static void read_replace(gm_context *context, const gm_json *decoder, decoding *rules) {
    const gm_json *mark = optional(optional(decoder, "pattern"), "String");
    if (!has_type(mark, GM_JSON_STRING) || !gm_text_is(required_text(context, decoder, "content"), " "))
        gm_fail(context, GM_ERROR_UNSUPPORTED, decoder,
                "a Replace decoder may only turn a mark into a space");
    rules->space_mark = mark->text;
}

static void read_strip(gm_context *context, const gm_json *decoder, decoding *rules) {
    const uint64_t start = id_of(context, required(context, decoder, "start"));
    if (start > 1 || id_of(context, required(context, decoder, "stop")) != 0 ||
        !gm_text_is(required_text(context, decoder, "content"), " "))
        gm_fail(context, GM_ERROR_UNSUPPORTED, decoder, "a Strip decoder may only drop one leading space");
    rules->dummy_prefix = start == 1;
}

static void read_metaspace(gm_context *context, const gm_json *decoder, decoding *rules) {
    const gm_json *scheme = optional(decoder, "prepend_scheme");
    rules->space_mark = required_text(context, decoder, "replacement");
    rules->dummy_prefix = !has_type(optional(decoder, "add_prefix_space"), GM_JSON_FALSE) &&
                          !(scheme && gm_text_is(scheme->text, "never"));
}

static void read_decoder(gm_context *context, const gm_json *decoder, decoding *rules) {
    const gm_text type = required_text(context, decoder, "type");
    if (gm_text_is(type, "Sequence")) {
        const gm_json *parts = expect(context, required(context, decoder, "decoders"), GM_JSON_ARRAY);
        for (uint32_t i = 0; i < parts->count; i++)
            read_decoder(context, &parts->items[i], rules);
    } else if (gm_text_is(type, "ByteLevel")) {
        rules->byte_level = true;
    } else if (gm_text_is(type, "ByteFallback")) {
        rules->byte_fallback = true;
    } else if (gm_text_is(type, "Replace")) {
        read_replace(context, decoder, rules);
    } else if (gm_text_is(type, "Strip")) {
        read_strip(context, decoder, rules);
    } else if (gm_text_is(type, "Metaspace")) {
        read_metaspace(context, decoder, rules);
    } else if (!gm_text_is(type, "Fuse")) {
        gm_fail(context, GM_ERROR_UNSUPPORTED, decoder,
                "the decoder \"%s\" can't be read; only byte-level and SentencePiece tokenizers can",
                type.bytes);
    }
}

static gm_text decode(gm_context *context, const decoding *rules, gm_text piece) {
    gm_text bytes = piece;
    if (rules->byte_fallback && gm_decode_byte_piece(context, piece, &bytes))
        return bytes;
    if (rules->space_mark.length)
        bytes = gm_decode_spaces(context, bytes, rules->space_mark);
    return rules->byte_level ? gm_decode_byte_level(context, bytes) : bytes;
}

typedef struct entry {
    gm_text piece;
    uint64_t id;
} entry;

/* BPE maps each piece to its ID. Unigram lists [piece, score] in the order of the IDs. */
static entry model_entry(gm_context *context, const gm_json *pieces, uint32_t index) {
    const gm_json *item = &pieces->items[index];
    if (pieces->type == GM_JSON_OBJECT)
        return (entry){item->key, id_of(context, item)};
    if (expect(context, item, GM_JSON_ARRAY)->count == 0)
        gm_fail(context, GM_ERROR_SYNTAX, item, "expected a piece and its score");
    return (entry){expect(context, item->items, GM_JSON_STRING)->text, index};
}

static entry added_entry(gm_context *context, const gm_json *added) {
    return (entry){required_text(context, added, "content"), id_of(context, required(context, added, "id"))};
}

static const gm_json *model_pieces(gm_context *context, const gm_json *tokenizer) {
    const gm_json *pieces = optional(optional(tokenizer, "model"), "vocab");
    if (!pieces)
        gm_fail(context, GM_ERROR_SYNTAX, NULL,
                "JSON, but not a tokenizer.json or tekken.json: it has no model.vocab");
    return pieces->type == GM_JSON_ARRAY ? pieces : expect(context, pieces, GM_JSON_OBJECT);
}

static void read_model(gm_context *context, gm_vocab_draft *draft, const gm_json *pieces,
                       const decoding *rules) {
    const gm_json *unknown = optional(pieces->parent, "unk_token");
    for (uint32_t i = 0; i < pieces->count; i++) {
        const entry next = model_entry(context, pieces, i);
        if (gm_draft_has(draft, next.id))
            gm_fail(context, GM_ERROR_SYNTAX, &pieces->items[i], "token ID %u is given twice",
                    (uint32_t)next.id);
        if (unknown && gm_text_equal(unknown->text, next.piece))
            gm_draft_special(context, draft, next.id, next.piece);
        else
            gm_draft_piece(context, draft, next.id, next.piece, decode(context, rules, next.piece));
    }
    const gm_json *unknown_id = optional(pieces->parent, "unk_id");
    if (unknown_id)
        gm_draft_special(context, draft, id_of(context, unknown_id), (gm_text){0});
}

void gm_read_tokenizer_json(gm_context *context, gm_vocab_draft *draft, const gm_json *tokenizer) {
    const gm_json *pieces = model_pieces(context, tokenizer);
    const gm_json *decoder = optional(tokenizer, "decoder");
    if (!decoder)
        gm_fail(context, GM_ERROR_UNSUPPORTED, NULL,
                "the tokenizer has no decoder to give its tokens' bytes");
    decoding rules = {0};
    read_decoder(context, decoder, &rules);
    draft->dummy_prefix = rules.dummy_prefix;
    read_model(context, draft, pieces, &rules);

    const gm_json *added = optional(tokenizer, "added_tokens");
    for (uint32_t i = 0; added && i < expect(context, added, GM_JSON_ARRAY)->count; i++) {
        const entry next = added_entry(context, &added->items[i]);
        if (has_type(optional(&added->items[i], "special"), GM_JSON_TRUE))
            gm_draft_special(context, draft, next.id, next.piece);
        else
            gm_draft_piece(context, draft, next.id, next.piece, decode(context, &rules, next.piece));
    }
}
