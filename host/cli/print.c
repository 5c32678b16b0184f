/* Escapes for terminals and for JSON. */
#include "print.h"

#include <string.h>
#include <unicode/uchar.h>
#include <unicode/utf16.h>
#include <unicode/utf8.h>
#include <unistd.h>

size_t cli_character_length(const char *bytes, size_t length) {
    int32_t end = 0;
    UChar32 character = 0;
    U8_NEXT((const uint8_t *)bytes, end, length < U8_MAX_LENGTH ? (int32_t)length : U8_MAX_LENGTH, character);
    return character < 0 ? 0 : (size_t)end;
}

/* Controls, line separators and invisible marks, such as those that reverse the text after them. The two
   joiners are part of ordinary words and emoji. */
static bool is_hidden(UChar32 character) {
    const uint32_t kinds = U_GC_CC_MASK | U_GC_CF_MASK | U_GC_ZL_MASK | U_GC_ZP_MASK;
    return (U_GET_GC_MASK(character) & kinds) && character != 0x200C && character != 0x200D;
}

/* One whole character; a hidden one is escaped as in JSON. */
static void print_character(FILE *out, const char *bytes, size_t size) {
    int32_t end = 0;
    UChar32 character = 0;
    U8_NEXT_UNSAFE((const uint8_t *)bytes, end, character);
    if (!is_hidden(character))
        fwrite(bytes, 1, size, out);
    else if (U_IS_BMP(character))
        fprintf(out, "\\u%04x", (unsigned)character);
    else
        fprintf(out, "\\u%04x\\u%04x", U16_LEAD(character), U16_TRAIL(character));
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
            print_character(out, bytes + at, size);
            at += size;
        } else {
            print_byte(out, (uint8_t)bytes[at++]);
        }
    }
}

void cli_print_document(FILE *out, const char *bytes, size_t length) {
    if (!isatty(fileno(out))) {
        fwrite(bytes, 1, length, out);
        return;
    }
    for (size_t at = 0; at < length;) {
        const size_t size = cli_character_length(bytes + at, length - at);
        if (bytes[at] == '\n' || bytes[at] == '\t')
            fputc(bytes[at], out);
        else if (size == 0 || bytes[at] == '\r')
            print_byte(out, (uint8_t)bytes[at]);
        else
            print_character(out, bytes + at, size);
        at += size ? size : 1;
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

bool cli_is_stop(const gm_vocab *vocab, int32_t token) {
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
    if (!bytes && !cli_is_stop(vocab, token))
        bytes = gm_vocab_token_name(vocab, token, &length);
    fprintf(out, "%d ", token);
    if (bytes)
        cli_print_literal(out, bytes, length);
    else
        fputs(cli_is_stop(vocab, token) ? "(stop)" : "(special)", out);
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
        if (size == 0)
            fputs("\\ufffd", out);
        else if (first == '"' || first == '\\')
            fprintf(out, "\\%c", first);
        else if (!print_short_escape(out, first))
            print_character(out, bytes + at, size);
        at += size ? size : 1;
    }
    fputc('"', out);
}
