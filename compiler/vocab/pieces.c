/* Turns the printable pieces in tokenizer files back into the bytes that they stand for. */
#include "base/utf8.h"
#include "vocab/draft.h"

#include <stdlib.h>
#include <string.h>

/* Printable Latin-1 stands for itself, and the other 68 bytes are numbered in order from U+0100. */
static int byte_for(uint32_t code_point) {
    if (code_point < 0x100)
        return (code_point > 32 && code_point < 127) || (code_point > 160 && code_point != 173)
                   ? (int)code_point
                   : -1;
    const int number = (int)code_point - 0x100;
    if (number <= 32)
        return number;
    if (number <= 66)
        return number - 33 + 127;
    return number == 67 ? 173 : -1;
}

/* A piece with any other character is plain text, as it is to Hugging Face's decoder. */
gm_text gm_decode_byte_level(gm_context *context, gm_text piece) {
    char *bytes = GM_NEW(context, char, piece.length);
    size_t length = 0;
    for (size_t at = 0, used = 0; at < piece.length; at += used) {
        uint32_t code_point = 0;
        used = gm_utf8_decode(piece.bytes + at, piece.length - at, &code_point);
        const int byte = used ? byte_for(code_point) : -1;
        if (byte < 0)
            return piece;
        bytes[length++] = (char)byte;
    }
    return (gm_text){bytes, length};
}

gm_text gm_decode_spaces(gm_context *context, gm_text piece, gm_text space_mark) {
    char *bytes = GM_NEW(context, char, piece.length);
    size_t length = 0;
    for (size_t at = 0; at < piece.length;) {
        const bool is_space = piece.length - at >= space_mark.length &&
                              memcmp(piece.bytes + at, space_mark.bytes, space_mark.length) == 0;
        bytes[length++] = (char)(is_space ? ' ' : piece.bytes[at]);
        at += is_space ? space_mark.length : 1;
    }
    return (gm_text){bytes, length};
}

static int base64_digit(char digit) {
    static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const char *found = digit ? strchr(alphabet, digit) : NULL;
    return found ? (int)(found - alphabet) : -1;
}

gm_text gm_decode_base64(gm_context *context, gm_text text, size_t *at) {
    size_t end = *at;
    while (end < text.length && base64_digit(text.bytes[end]) >= 0)
        end++;
    char *bytes = GM_NEW(context, char, end - *at);
    size_t length = 0;
    uint32_t bits = 0;
    uint32_t bit_count = 0;
    for (; *at < end; ++*at) {
        bits = bits << 6 | (uint32_t)base64_digit(text.bytes[*at]);
        bit_count += 6;
        if (bit_count >= 8) {
            bit_count -= 8;
            bytes[length++] = (char)(bits >> bit_count);
        }
    }
    while (*at < text.length && text.bytes[*at] == '=')
        ++*at;
    return bit_count == 6 ? (gm_text){0} : (gm_text){bytes, length};
}

bool gm_decode_byte_piece(gm_context *context, gm_text piece, gm_text *byte) {
    if (piece.length != 6 || memcmp(piece.bytes, "<0x", 3) != 0 || piece.bytes[5] != '>' ||
        strspn(piece.bytes + 3, "0123456789abcdefABCDEF") != 2)
        return false;
    const char value = (char)strtoul(piece.bytes + 3, NULL, 16);
    *byte = (gm_text){gm_duplicate(context, &value, 1, 1), 1};
    return true;
}
