/* Reads SentencePiece's tokenizer.model: a protocol buffer of the pieces, in the order of their IDs, and then
 * the settings. The field numbers are those of its sentencepiece_model.proto. */
#include "vocab/draft.h"

enum { WIRE_VARINT = 0, WIRE_64_BITS = 1, WIRE_BYTES = 2, WIRE_32_BITS = 5 };
#define TAG(number, wire) ((number) << 3 | (wire))
enum {
    MODEL_PIECE = TAG(1, WIRE_BYTES),
    MODEL_TRAINER = TAG(2, WIRE_BYTES),
    MODEL_NORMALIZER = TAG(3, WIRE_BYTES),
    MODEL_DENORMALIZER = TAG(5, WIRE_BYTES),
    PIECE_TEXT = TAG(1, WIRE_BYTES),
    PIECE_SCORE = TAG(2, WIRE_32_BITS),
    PIECE_TYPE = TAG(3, WIRE_VARINT),
    TRAINER_EOS_PIECE = TAG(47, WIRE_BYTES),
    NORMALIZER_RULES = TAG(2, WIRE_BYTES),
    NORMALIZER_DUMMY_PREFIX = TAG(3, WIRE_VARINT),
    NORMALIZER_TRIMS = TAG(4, WIRE_VARINT)
};

typedef struct wire_message {
    gm_context *context;
    const char *file, *at, *end;
} wire_message;

typedef struct wire_field {
    uint64_t tag, number;
    gm_text bytes;
} wire_field;

static _Noreturn void fail(const wire_message *message, const char *cause) {
    gm_fail(message->context, GM_ERROR_SYNTAX, NULL, "damaged SentencePiece model: %s (at byte %td)", cause,
            message->at - message->file);
}

static gm_text read_bytes(wire_message *message, uint64_t count) {
    if (count > (uint64_t)(message->end - message->at))
        fail(message, "a field is cut short");
    message->at += count;
    return (gm_text){message->at - count, count};
}

static uint64_t read_varint(wire_message *message) {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        const uint8_t byte = (uint8_t)*read_bytes(message, 1).bytes;
        value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return value;
    }
    fail(message, "a number is too long");
}

static bool next_field(wire_message *message, wire_field *field) {
    if (message->at == message->end)
        return false;
    *field = (wire_field){.tag = read_varint(message)};
    const uint64_t wire = field->tag & 7;
    if (wire == WIRE_VARINT)
        field->number = read_varint(message);
    else if (wire == WIRE_BYTES)
        field->bytes = read_bytes(message, read_varint(message));
    else if (wire == WIRE_32_BITS || wire == WIRE_64_BITS)
        read_bytes(message, wire == WIRE_32_BITS ? 4 : 8);
    else
        fail(message, "a field has an unknown type");
    return true;
}

/* The last field with the tag of `fallback` in the message that `outer` holds, or else `fallback`. */
static wire_field member(const wire_message *model, const wire_field *outer, wire_field fallback) {
    wire_message inner = {model->context, model->file, outer->bytes.bytes,
                          outer->bytes.bytes + outer->bytes.length};
    for (wire_field field; next_field(&inner, &field);)
        if (field.tag == fallback.tag)
            fallback = field;
    return fallback;
}

static void read_piece(const wire_message *model, const wire_field *field, gm_vocab_draft *draft) {
    gm_context *context = model->context;
    const gm_text piece = member(model, field, (wire_field){.tag = PIECE_TEXT}).bytes;
    const uint64_t type = member(model, field, (wire_field){PIECE_TYPE, GM_PIECE_NORMAL, {0}}).number;
    gm_text bytes = {0};
    if (piece.length == 0)
        fail(model, "a piece is empty");
    if (type == GM_PIECE_BYTE && !gm_decode_byte_piece(context, piece, &bytes))
        fail(model, "a byte piece is not of the form <0xNN>");
    if (type == GM_PIECE_NORMAL || type == GM_PIECE_USER_DEFINED)
        bytes = gm_decode_spaces(context, piece, GM_SPACE_MARK);
    if (bytes.length)
        gm_draft_piece(context, draft, draft->tokens.count, piece, bytes);
    else
        gm_draft_special(context, draft, draft->tokens.count, piece);
}

/* Text may start with line ends too, but never has the control byte that follows the first piece. */
bool gm_is_sentencepiece(gm_text file) {
    const uint8_t *bytes = (const uint8_t *)file.bytes;
    if (file.length < 4 || bytes[0] != MODEL_PIECE || bytes[2] != PIECE_TEXT || file.length <= 4U + bytes[3])
        return false;
    return bytes[4 + bytes[3]] == PIECE_SCORE || bytes[4 + bytes[3]] == PIECE_TYPE;
}

void gm_read_sentencepiece(gm_context *context, gm_vocab_draft *draft, gm_text file) {
    wire_message model = {context, file.bytes, file.bytes, file.bytes + file.length};
    wire_field eos = {TRAINER_EOS_PIECE, 0, GM_LITERAL("</s>")};
    bool has_settings = false;
    draft->dummy_prefix = true;
    for (wire_field field; next_field(&model, &field);) {
        has_settings |= field.tag == MODEL_TRAINER || field.tag == MODEL_NORMALIZER;
        if (field.tag == MODEL_PIECE)
            read_piece(&model, &field, draft);
        else if (field.tag == MODEL_TRAINER)
            eos = member(&model, &field, eos);
        else if (field.tag == MODEL_NORMALIZER)
            draft->dummy_prefix =
                member(&model, &field, (wire_field){NORMALIZER_DUMMY_PREFIX, 1, {0}}).number ||
                member(&model, &field, (wire_field){NORMALIZER_TRIMS, 1, {0}}).number;
        else if (field.tag == MODEL_DENORMALIZER &&
                 member(&model, &field, (wire_field){.tag = NORMALIZER_RULES}).bytes.length)
            gm_fail(context, GM_ERROR_UNSUPPORTED, NULL,
                    "the SentencePiece model rewrites decoded text, so its tokens have no fixed bytes");
    }
    if (!has_settings)
        fail(&model, "it ends before its settings");
    const uint32_t stop = gm_draft_find(draft, eos.bytes);
    if (stop != GM_ABSENT && draft->tokens.items[stop].text.length == 0 && !draft->stops_given)
        gm_draft_stop(context, draft, stop);
}
