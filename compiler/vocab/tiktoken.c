/* Reads a tiktoken file: on each line a token in base64, then its ID. It names no special tokens. */
#include "vocab/draft.h"

typedef struct reader {
    gm_context *context;
    gm_text text;
    size_t at;
} reader;

static _Noreturn void fail(const reader *file, const char *expected) {
    gm_fail_at(file->context, file->text, file->at,
               "not a JSON, GGUF or SentencePiece tokenizer, and as a tiktoken file it lacks %s", expected);
}

/* The end of the text reads as the end of a line. */
static uint8_t peek(const reader *file) {
    return file->at < file->text.length ? (uint8_t)file->text.bytes[file->at] : '\n';
}

static bool skip_blanks(reader *file) {
    const size_t start = file->at;
    while (peek(file) == ' ' || peek(file) == '\t')
        file->at++;
    return file->at > start;
}

static bool at_line_end(const reader *file) {
    return peek(file) == '\n' || peek(file) == '\r';
}

static gm_text read_base64(reader *file) {
    const gm_text bytes = gm_decode_base64(file->context, file->text, &file->at);
    if (!bytes.bytes || !skip_blanks(file))
        fail(file, "a token in base64 followed by a space");
    return bytes;
}

static uint64_t read_id(reader *file) {
    const size_t start = file->at;
    uint64_t id = 0;
    for (; peek(file) >= '0' && peek(file) <= '9'; file->at++)
        id = id > GM_MAX_TOKENS ? id : id * 10 + peek(file) - '0';
    skip_blanks(file);
    if (file->at == start || !at_line_end(file))
        fail(file, "a token ID that ends the line");
    return id;
}

void gm_read_tiktoken(gm_context *context, gm_vocab_draft *draft, gm_text text) {
    reader file = {.context = context, .text = text};
    for (; file.at < text.length; file.at++) {
        skip_blanks(&file);
        if (at_line_end(&file))
            continue;
        const size_t line = file.at;
        const gm_text bytes = read_base64(&file);
        const uint64_t id = read_id(&file);
        if (gm_draft_has(draft, id))
            gm_fail_at(context, text, line, "token ID %u is given twice", (uint32_t)id);
        gm_draft_text(context, draft, id, bytes);
    }
}
