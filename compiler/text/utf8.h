/* Code points to and from UTF-8 that is already known to be well formed. */
#ifndef GM_UTF8_H
#define GM_UTF8_H

#include "base/context.h"

enum { GM_FIRST_SURROGATE = 0xD800, GM_LAST_SURROGATE = 0xDFFF, GM_LAST_CODE_POINT = 0x10FFFF };

/* Reads the character at *offset and steps over it. Never reads past the text. */
static inline uint32_t gm_utf8_next(gm_text text, size_t *offset) {
    const uint32_t lead = (uint8_t)text.bytes[(*offset)++];
    if (lead < 0xC0)
        return lead;
    uint32_t left = 1U + (lead >= 0xE0) + (lead >= 0xF0);
    uint32_t code = lead & (0x3FU >> left);
    for (; left && *offset < text.length; left--)
        code = code << 6 | ((uint8_t)text.bytes[(*offset)++] & 0x3FU);
    return code;
}

/* Writes one to four bytes and returns how many. */
static inline size_t gm_utf8_put(uint32_t code, char *out) {
    static const uint8_t leads[] = {0x00, 0xC0, 0xE0, 0xF0};
    const uint32_t tail = 0U + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    for (uint32_t i = tail; i > 0; i--, code >>= 6)
        out[i] = (char)(0x80 | (code & 0x3F));
    out[0] = (char)(leads[tail] | code);
    return tail + 1;
}

#endif
