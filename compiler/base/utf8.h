/* UTF-8, one code point at a time. Well-formed means shortest form, no surrogates, at most U+10FFFF. */
#ifndef GM_UTF8_H
#define GM_UTF8_H

#include <stddef.h>
#include <stdint.h>
#include <unicode/utf8.h>

/* Returns how many bytes the first code point takes, or 0 where they are missing or ill-formed. */
static inline size_t gm_utf8_decode(const char *bytes, size_t length, uint32_t *code_point) {
    if (length == 0)
        return 0;
    const uint8_t *units = (const uint8_t *)bytes;
    size_t used = 0;
    UChar32 value = 0;
    U8_NEXT(units, used, length, value);
    *code_point = (uint32_t)value;
    return value < 0 ? 0 : used;
}

/* Returns how many bytes it wrote, or 0 for a surrogate or a value past U+10FFFF. */
static inline size_t gm_utf8_encode(uint32_t code_point, char out[4]) {
    if (code_point > 0x10FFFF || U_IS_SURROGATE(code_point))
        return 0;
    uint8_t *units = (uint8_t *)out;
    size_t used = 0;
    U8_APPEND_UNSAFE(units, used, code_point);
    return used;
}

/* The length of the longest well-formed prefix, which is `length` where all is well. */
static inline size_t gm_utf8_valid_length(const char *bytes, size_t length) {
    size_t valid = 0;
    uint32_t code_point = 0;
    for (size_t used = 0; (used = gm_utf8_decode(bytes + valid, length - valid, &code_point));)
        valid += used;
    return valid;
}

/* The code points in well-formed text. */
static inline size_t gm_utf8_count(const char *bytes, size_t length) {
    size_t count = 0;
    for (size_t i = 0; i < length; i++)
        count += (bytes[i] & 0xC0) != 0x80;
    return count;
}

#endif
