/* Escapes for terminals and for JSON. */
#include "print.h"

#include <string.h>
#include <unicode/utf8.h>

size_t cli_character_length(const char *bytes, size_t length) {
    int32_t end = 0;
    UChar32 character = 0;
    U8_NEXT((const uint8_t *)bytes, end, length < U8_MAX_LENGTH ? (int32_t)length : U8_MAX_LENGTH, character);
    return character < 0 ? 0 : (size_t)end;
}

static bool print_short_escape(FILE *out, uint8_t byte) {
    if (byte != '\n' && byte != '\r' && byte != '\t')
        return false;
    fputs(byte == '\n' ? "\\n" : byte == '\r' ? "\\r" : "\\t", out);
    return true;
}

static void print_byte(FILE *out, uint8_t byte) {
    if (byte >= ' ' && byte <= '~')
        fputc(byte, out);
    else if (!print_short_escape(out, byte))
        fprintf(out, "\\x%02X", byte);
}

void cli_print_visible(FILE *out, const char *bytes, size_t length) {
    for (size_t at = 0; at < length;) {
        const size_t size = cli_character_length(bytes + at, length - at);
        const bool c1_control = size == 2 && (uint8_t)bytes[at] == 0xC2 && (uint8_t)bytes[at + 1] < 0xA0;
        if (size > 1 && !c1_control) {
            fwrite(bytes + at, 1, size, out);
            at += size;
        } else {
            print_byte(out, (uint8_t)bytes[at++]);
        }
    }
}

void cli_print_message(FILE *out, const char *message) {
    cli_print_visible(out, message, strlen(message));
}

void cli_print_literal(FILE *out, const char *bytes, size_t length) {
    fputc('`', out);
    cli_print_visible(out, bytes, length);
    fputc('`', out);
}

static bool is_stop(const gm_vocab *vocab, int32_t token) {
    size_t count = 0;
    const int32_t *stops = gm_vocab_stop_tokens(vocab, &count);
    for (size_t i = 0; i < count; i++)
        if (stops[i] == token)
            return true;
    return false;
}

void cli_print_token(FILE *out, const gm_vocab *vocab, int32_t token) {
    size_t length = 0;
    const char *bytes = gm_vocab_token(vocab, token, &length);
    fprintf(out, "%d ", token);
    if (bytes)
        cli_print_literal(out, bytes, length);
    else
        fputs(is_stop(vocab, token) ? "(stop)" : "(special)", out);
}

static void print_member(FILE *out, int byte) {
    if (byte == '\\' || byte == ']' || byte == '-' || byte == '^')
        fputc('\\', out);
    print_byte(out, (uint8_t)byte);
}

void cli_print_byte_set(FILE *out, const bool members[256]) {
    fputc('[', out);
    for (int low = 0; low < 256; low++) {
        if (!members[low])
            continue;
        int high = low;
        while (high < 255 && members[high + 1])
            high++;
        print_member(out, low);
        if (high > low + 1) {
            fputc('-', out);
            print_member(out, high);
            low = high;
        }
    }
    fputc(']', out);
}

void cli_print_json_string(FILE *out, const char *bytes, size_t length) {
    fputc('"', out);
    for (size_t at = 0; at < length;) {
        const size_t size = cli_character_length(bytes + at, length - at);
        const uint8_t first = (uint8_t)bytes[at];
        const bool line_separator = size == 3 && (memcmp(bytes + at, "\xE2\x80\xA8", 3) == 0 ||
                                                  memcmp(bytes + at, "\xE2\x80\xA9", 3) == 0);
        if (size == 0)
            fputs("\\ufffd", out);
        else if (line_separator) /* some readers of JSON Lines split at these, and at U+0085 */
            fputs(bytes[at + 2] == '\xA8' ? "\\u2028" : "\\u2029", out);
        else if (first == 0xC2 && (uint8_t)bytes[at + 1] < 0xA0)
            fprintf(out, "\\u%04x", (uint8_t)bytes[at + 1]);
        else if (first == '"' || first == '\\')
            fprintf(out, "\\%c", first);
        else if (first >= ' ')
            fwrite(bytes + at, 1, size, out);
        else if (!print_short_escape(out, first))
            fprintf(out, "\\u%04x", first);
        at += size ? size : 1;
    }
    fputc('"', out);
}
