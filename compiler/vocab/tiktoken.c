/* Reads a tiktoken file: on each line a token in base64, then its ID. It names no special tokens. */
#include "vocab/draft.h"

typedef struct reader {
    gm_context *context;
    gm_text text;
    size_t at;
    char *pool;          /* for the decoded tokens, which are shorter than the text */
    uint8_t digits[256]; /* a base64 digit's value plus one */
} reader;

static _Noreturn void fail(const reader *file, const char *expected) {
    gm_fail_at(file->context, file->text, file->at,
               "not a tokenizer.json or GGUF file, and as a tiktoken file it lacks %s", expected);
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
    const char *start = file->pool;
    uint32_t bits = 0;
    uint32_t bit_count = 0;
    for (; file->digits[peek(file)]; file->at++) {
        bits = bits << 6 | (file->digits[peek(file)] - 1U);
        bit_count += 6;
        if (bit_count >= 8) {
            bit_count -= 8;
            *file->pool++ = (char)(bits >> bit_count);
        }
    }
    while (peek(file) == '=')
        file->at++;
    if (bit_count == 6 || !skip_blanks(file))
        fail(file, "a token in base64 followed by a space");
    return (gm_text){start, (size_t)(file->pool - start)};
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
    static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    reader file = {.context = context, .text = text, .pool = GM_NEW(context, char, text.length)};
    for (uint8_t value = 0; value < 64; value++)
        file.digits[(uint8_t)alphabet[value]] = value + 1;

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
