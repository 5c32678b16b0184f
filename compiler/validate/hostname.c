/* ICU applies UTS 46: Punycode, lengths, hyphens, and the bidirectional and contextual rules. That standard
 * admits symbols and a few marks which IDNA2008 (RFC 5892) does not, so those are checked here. */
#include "validate/hostname.h"

#include "base/utf8.h"

#include <unicode/uchar.h>
#include <unicode/uidna.h>

/* A name has at most 253 characters, and none of them takes more than 4 bytes. */
enum { MAX_NAME = 253, MAX_LABEL = 63, BUFFER_BYTES = 1024 };

typedef struct range {
    uint32_t low, high;
} range;

static bool is_among(uint32_t code_point, const range *ranges, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (ranges[i].low <= code_point && code_point <= ranges[i].high)
            return true;
    return false;
}

static bool is_permitted(uint32_t code_point) {
    static const range PERMITTED[] = {{'-', '.'},       {0x00B7, 0x00B7}, {0x0375, 0x0375},
                                      {0x05F3, 0x05F4}, {0x06FD, 0x06FE}, {0x0F0B, 0x0F0B},
                                      {0x200C, 0x200D}, {0x3007, 0x3007}, {0x30FB, 0x30FB}};
    static const range FORBIDDEN[] = {{0x0640, 0x0640}, {0x07FA, 0x07FA},  {0x1100, 0x11FF}, {0x20D0, 0x20FF},
                                      {0x302E, 0x302F}, {0x3031, 0x3035},  {0x303B, 0x303B}, {0xA960, 0xA97F},
                                      {0xD7B0, 0xD7FF}, {0x1D100, 0x1D24F}};
    const uint32_t letters_and_digits = U_GC_LL_MASK | U_GC_LU_MASK | U_GC_LO_MASK | U_GC_LM_MASK |
                                        U_GC_ND_MASK | U_GC_MN_MASK | U_GC_MC_MASK;
    return is_among(code_point, PERMITTED, sizeof PERMITTED / sizeof *PERMITTED) ||
           ((U_GET_GC_MASK((UChar32)code_point) & letters_and_digits) &&
            !is_among(code_point, FORBIDDEN, sizeof FORBIDDEN / sizeof *FORBIDDEN));
}

static bool is_international_name(gm_context *context, gm_text text) {
    if (text.length >= BUFFER_BYTES)
        return false;
    gm_spend(context, 500);
    char *ascii = GM_NEW(context, char, BUFFER_BYTES);
    char *unicode = GM_NEW(context, char, BUFFER_BYTES);
    UErrorCode status = U_ZERO_ERROR;
    UIDNAInfo encoding = UIDNA_INFO_INITIALIZER;
    UIDNAInfo decoding = UIDNA_INFO_INITIALIZER;
    UIDNA *idna = uidna_openUTS46(UIDNA_USE_STD3_RULES | UIDNA_CHECK_BIDI | UIDNA_CHECK_CONTEXTJ |
                                      UIDNA_CHECK_CONTEXTO | UIDNA_NONTRANSITIONAL_TO_ASCII |
                                      UIDNA_NONTRANSITIONAL_TO_UNICODE,
                                  &status);
    uidna_nameToASCII_UTF8(idna, text.bytes, (int32_t)text.length, ascii, BUFFER_BYTES, &encoding, &status);
    const size_t length = (size_t)uidna_nameToUnicodeUTF8(idna, text.bytes, (int32_t)text.length, unicode,
                                                          BUFFER_BYTES, &decoding, &status);
    uidna_close(idna);
    if (status == U_MEMORY_ALLOCATION_ERROR)
        gm_fail(context, GM_ERROR_MEMORY, NULL, "out of memory");
    if (U_FAILURE(status) || encoding.errors || decoding.errors || length == 0 || unicode[length - 1] == '.')
        return false;
    uint32_t code_point = 0;
    for (size_t at = 0, used = 0; (used = gm_utf8_decode(unicode + at, length - at, &code_point)); at += used)
        if (!is_permitted(code_point))
            return false;
    return true;
}

static bool is_label(gm_context *context, gm_text label) {
    const char *bytes = label.bytes;
    if (label.length == 0 || label.length > MAX_LABEL || bytes[0] == '-' || bytes[label.length - 1] == '-')
        return false;
    for (size_t i = 0; i < label.length; i++) {
        const int lower = bytes[i] | 0x20;
        if ((lower < 'a' || lower > 'z') && (bytes[i] < '0' || bytes[i] > '9') && bytes[i] != '-')
            return false;
    }
    const bool encoded = label.length > 4 && (bytes[0] | 0x20) == 'x' && (bytes[1] | 0x20) == 'n' &&
                         bytes[2] == '-' && bytes[3] == '-';
    return !encoded || is_international_name(context, label);
}

bool gm_is_hostname(gm_context *context, gm_text text, bool international) {
    if (international)
        return is_international_name(context, text);
    if (text.length > MAX_NAME)
        return false;
    gm_spend(context, text.length);
    for (size_t start = 0, end = 0; end <= text.length; end++) {
        if (end < text.length && text.bytes[end] != '.')
            continue;
        if (!is_label(context, (gm_text){text.bytes + start, end - start}))
            return false;
        start = end + 1;
    }
    return true;
}
