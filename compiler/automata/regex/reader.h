/* The lower half of the pattern parser: the cursor, and everything that stands for one character. */
#ifndef GM_REGEX_READER_H
#define GM_REGEX_READER_H

#include "automata/regex/syntax.h"

enum { GM_IGNORE_CASE = 1, GM_MULTILINE = 2, GM_DOT_ALL = 4, GM_VERBOSE = 8, GM_ASCII = 16, GM_UNICODE = 32 };

typedef struct gm_pattern_reader {
    gm_syntax *syntax;
    gm_text pattern; /* well-formed UTF-8 */
    size_t offset;
    unsigned flags;
    gm_charset scratch;
    gm_foldings foldings;
} gm_pattern_reader;

/* The byte `ahead` of the cursor, or -1 past the end. */
static inline int gm_pattern_peek(const gm_pattern_reader *reader, size_t ahead) {
    const size_t offset = reader->offset + ahead;
    return offset < reader->pattern.length ? (uint8_t)reader->pattern.bytes[offset] : -1;
}

/* Steps over `literal` if it comes next. */
static inline bool gm_pattern_skip(gm_pattern_reader *reader, const char *literal) {
    size_t length = 0;
    for (; literal[length]; length++)
        if (gm_pattern_peek(reader, length) != literal[length])
            return false;
    reader->offset += length;
    return true;
}

_Noreturn void gm_pattern_fail(const gm_pattern_reader *reader, gm_status status, size_t offset,
                               const char *cause);
/* Reads up to `most` digits and returns how many. The value saturates at GM_ENDLESS. */
size_t gm_pattern_read_digits(gm_pattern_reader *reader, uint32_t base, size_t most, uint32_t *value);

/* These return the number of a set. */
uint32_t gm_pattern_read_set(gm_pattern_reader *reader); /* a literal, an escape, a class or a dot */
uint32_t gm_pattern_word_set(gm_pattern_reader *reader);
uint32_t gm_pattern_line_set(gm_pattern_reader *reader); /* all but the line terminators */

#endif
