/* Reads the tokenizer from a GGUF file's metadata, and never touches the tensors that follow it.
 *
 * The layout, little-endian: "GGUF", a u32 version, u64 counts of tensors and of entries, then each entry's
 * key, u32 type and value. A string is a u64 length and its bytes; an array is a u32 type, a u64 count and
 * its values. */
#include "vocab/draft.h"

enum { TYPE_STRING = 8, TYPE_ARRAY = 9, TYPE_COUNT = 13, MAX_NESTING = 8 };

typedef struct reader {
    gm_context *context;
    gm_file *file;
    size_t at;

    gm_text model, pre_tokenizer;
    GM_VECTOR(gm_text) pieces;
    GM_VECTOR(uint64_t) kinds, stops, implied_stops, specials;
    bool no_space_prefix;
} reader;

static _Noreturn void fail(const reader *gguf, const char *cause) {
    gm_fail(gguf->context, GM_ERROR_SYNTAX, NULL, "damaged GGUF file: %s (at byte %zu)", cause, gguf->at);
}

static gm_text read_bytes(reader *gguf, uint64_t count) {
    if (count > gguf->context->options.max_input_bytes)
        fail(gguf, "a length is out of range");
    const gm_text start = gm_file_start(gguf->context, gguf->file, gguf->at + count);
    if (start.length < gguf->at + count)
        fail(gguf, "it ends inside its metadata");
    gguf->at += count;
    return (gm_text){start.bytes + gguf->at - count, count};
}

static uint64_t read_unsigned(reader *gguf, size_t width) {
    const gm_text bytes = read_bytes(gguf, width);
    uint64_t value = 0;
    while (width--)
        value = value << 8 | (uint8_t)bytes.bytes[width];
    return value;
}

/* For a number of any type. */
static uint64_t read_scalar(reader *gguf, uint64_t type) {
    static const uint8_t widths[TYPE_COUNT] = {1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};
    if (type >= TYPE_COUNT || widths[type] == 0)
        fail(gguf, "expected a number");
    return read_unsigned(gguf, widths[type]);
}

static gm_text read_string(reader *gguf, uint64_t type) {
    if (type != TYPE_STRING)
        fail(gguf, "expected a string");
    return read_bytes(gguf, read_unsigned(gguf, 8));
}

/* Returns the count, and replaces `type` by that of the items. */
static uint64_t open_array(reader *gguf, uint64_t *type) {
    if (*type != TYPE_ARRAY)
        fail(gguf, "expected an array");
    *type = read_unsigned(gguf, 4);
    return read_unsigned(gguf, 8);
}

static void skip_value(reader *gguf, uint64_t type, int nesting) {
    if (nesting > MAX_NESTING)
        fail(gguf, "arrays nest too deeply");
    if (type == TYPE_ARRAY)
        for (uint64_t left = open_array(gguf, &type); left; left--)
            skip_value(gguf, type, nesting + 1);
    else if (type == TYPE_STRING)
        read_string(gguf, type);
    else
        read_scalar(gguf, type);
}

static void read_entry(reader *gguf) {
    gm_context *context = gguf->context;
    const gm_text key = read_string(gguf, TYPE_STRING);
    uint64_t type = read_unsigned(gguf, 4);
    if (gm_text_is(key, "tokenizer.ggml.model")) {
        gguf->model = read_string(gguf, type);
    } else if (gm_text_is(key, "tokenizer.ggml.pre")) {
        gguf->pre_tokenizer = read_string(gguf, type);
    } else if (gm_text_is(key, "tokenizer.ggml.eos_token_ids")) {
        for (uint64_t left = open_array(gguf, &type); left; left--)
            GM_PUSH(context, gguf->implied_stops, read_scalar(gguf, type));
    } else if (gm_text_is(key, "tokenizer.ggml.tokens")) {
        for (uint64_t left = open_array(gguf, &type); left; left--)
            GM_PUSH(context, gguf->pieces, read_string(gguf, type));
    } else if (gm_text_is(key, "tokenizer.ggml.token_type")) {
        for (uint64_t left = open_array(gguf, &type); left; left--)
            GM_PUSH(context, gguf->kinds, read_scalar(gguf, type));
    } else if (gm_text_is(key, "tokenizer.ggml.eos_token_id") ||
               gm_text_is(key, "tokenizer.ggml.eot_token_id") ||
               gm_text_is(key, "tokenizer.ggml.eom_token_id")) {
        GM_PUSH(context, gguf->stops, read_scalar(gguf, type));
    } else if (gm_text_is(key, "tokenizer.ggml.fim_pad_token_id") ||
               gm_text_is(key, "tokenizer.ggml.fim_rep_token_id") ||
               gm_text_is(key, "tokenizer.ggml.fim_sep_token_id")) {
        GM_PUSH(context, gguf->implied_stops, read_scalar(gguf, type));
    } else if (gm_text_is(key, "tokenizer.ggml.bos_token_id") ||
               gm_text_is(key, "tokenizer.ggml.unknown_token_id")) {
        GM_PUSH(context, gguf->specials, read_scalar(gguf, type));
    } else if (gm_text_is(key, "tokenizer.ggml.add_space_prefix")) {
        gguf->no_space_prefix = read_scalar(gguf, type) == 0;
    } else {
        skip_value(gguf, type, 0);
    }
}

static void read_metadata(reader *gguf) {
    read_bytes(gguf, 4);
    const uint64_t version = read_unsigned(gguf, 4);
    if (version != 2 && version != 3)
        gm_fail(gguf->context, GM_ERROR_UNSUPPORTED, NULL,
                "only little-endian GGUF files of version 2 or 3 can be read");
    read_unsigned(gguf, 8);
    for (uint64_t left = read_unsigned(gguf, 8); left; left--)
        read_entry(gguf);
    if (!gguf->model.bytes || gguf->pieces.count == 0)
        gm_fail(gguf->context, GM_ERROR_VOCABULARY, NULL,
                "the GGUF file holds no tokenizer; of a split model, give the first file");
    if (gguf->kinds.count && gguf->kinds.count != gguf->pieces.count)
        fail(gguf, "it has different numbers of tokens and token types");
}

static gm_text decode(gm_context *context, gm_text piece, uint64_t kind, bool sentencepiece) {
    gm_text byte = {0};
    if (kind == GM_PIECE_USER_DEFINED)
        return piece;
    if ((sentencepiece || kind == GM_PIECE_BYTE) && gm_decode_byte_piece(context, piece, &byte))
        return byte;
    return sentencepiece ? gm_decode_spaces(context, piece, GM_SPACE_MARK)
                         : gm_decode_byte_level(context, piece);
}

/* Whether pieces are plain UTF-8 with a mark for the space. Some byte-pair models say so only by name. */
static bool marks_spaces(const reader *gguf) {
    if (gm_text_is(gguf->model, "llama") || gm_text_is(gguf->model, "gemma4"))
        return true;
    if (!gm_text_is(gguf->model, "gpt2"))
        gm_fail(gguf->context, GM_ERROR_UNSUPPORTED, NULL,
                "the GGUF tokenizer model is \"%.*s\"; only \"gpt2\", \"llama\" and \"gemma4\" can be read",
                (int)gguf->model.length, gguf->model.bytes);
    return gm_text_is(gguf->pre_tokenizer, "gemma4") || gm_text_is(gguf->pre_tokenizer, "sarvam-moe");
}

void gm_read_gguf(gm_context *context, gm_vocab_draft *draft, gm_file *file) {
    reader gguf = {.context = context, .file = file};
    read_metadata(&gguf);
    const bool sentencepiece = marks_spaces(&gguf);
    draft->dummy_prefix = gm_text_is(gguf.model, "llama") && !gguf.no_space_prefix;

    for (uint32_t id = 0; id < gguf.pieces.count; id++) {
        const uint64_t kind = gguf.kinds.count ? gguf.kinds.items[id] : GM_PIECE_NORMAL;
        if (kind == GM_PIECE_NORMAL || kind == GM_PIECE_USER_DEFINED || kind == GM_PIECE_BYTE)
            gm_draft_piece(context, draft, id, gguf.pieces.items[id],
                           decode(context, gguf.pieces.items[id], kind, sentencepiece));
        else
            gm_draft_special(context, draft, id, gguf.pieces.items[id]);
    }
    /* Converters write -1 for a token that the model lacks. */
    for (uint32_t i = 0; i < gguf.specials.count; i++)
        if (gguf.specials.items[i] < gguf.pieces.count)
            gm_draft_special(context, draft, gguf.specials.items[i], (gm_text){0});
    for (uint32_t i = 0; i < gguf.stops.count && !draft->stops_given; i++)
        if (gguf.stops.items[i] < gguf.pieces.count)
            gm_draft_stop(context, draft, gguf.stops.items[i]);
    for (uint32_t i = 0; i < gguf.implied_stops.count && !draft->stops_given; i++)
        if (gguf.implied_stops.items[i] < gguf.pieces.count)
            gm_draft_implied_stop(context, draft, gguf.implied_stops.items[i]);
    if (!draft->stops_given)
        gm_stop_at_turn_ends(context, draft, gguf.pre_tokenizer);
}
