/* Sets of bytes, and the 64 classes of characters by which whole subtrees of the token trie are judged. */
#ifndef GM_CLASSES_H
#define GM_CLASSES_H

#include <stdbool.h>
#include <stdint.h>

typedef struct gm_byte_set {
    uint64_t words[4];
} gm_byte_set;

static inline bool gm_has_byte(const gm_byte_set *set, uint32_t byte) {
    return (set->words[byte / 64] >> byte % 64 & 1U) != 0;
}

/* Of the 64 bytes from `base` on, those below `end`. */
static inline uint64_t gm_bytes_below(uint32_t base, uint32_t end) {
    return (((uint64_t)(end / 64 == base / 64) << end % 64) - (end >= base));
}

/* With no branch and no computed index, so that a set can stay in registers. */
static inline void gm_add_bytes(gm_byte_set *set, uint32_t low, uint32_t high) {
    for (uint32_t word = 0; word < 4; word++)
        set->words[word] |= gm_bytes_below(word * 64, high + 1) & ~gm_bytes_below(word * 64, low);
}

static inline void gm_join_bytes(gm_byte_set *set, const gm_byte_set *other) {
    for (uint32_t word = 0; word < 4; word++)
        set->words[word] |= other->words[word];
}

static inline bool gm_bytes_meet(const gm_byte_set *a, const gm_byte_set *b) {
    return ((a->words[0] & b->words[0]) | (a->words[1] & b->words[1]) | (a->words[2] & b->words[2]) |
            (a->words[3] & b->words[3])) != 0;
}

/* The members of `set` that are, or are not, in `other`. */
static inline gm_byte_set gm_select_bytes(gm_byte_set set, const gm_byte_set *other, bool in_other) {
    for (uint32_t word = 0; word < 4; word++)
        set.words[word] &= in_other ? other->words[word] : ~other->words[word];
    return set;
}

static inline uint32_t gm_count_bytes(const gm_byte_set *set) {
    uint32_t count = 0;
    for (uint32_t word = 0; word < 4; word++)
        count += (uint32_t)__builtin_popcountll(set->words[word]);
    return count;
}

/* JSON's whitespace. */
#define GM_SPACE_BYTES ((gm_byte_set){{0x100002600ULL, 0, 0, 0}})

/* The least member from `byte` on, or 256. */
static inline uint32_t gm_next_byte(const gm_byte_set *set, uint32_t byte) {
    for (; byte < 256; byte = (byte | 63U) + 1) {
        const uint64_t rest = set->words[byte / 64] >> byte % 64;
        if (rest)
            return byte + (uint32_t)__builtin_ctzll(rest);
    }
    return 256;
}

/* A bit for each class. A character's class is that of its first byte. */
typedef uint64_t gm_classes;

/* The class of every byte from the first that is not well-formed UTF-8. */
enum { GM_CLASS_INVALID = 0, GM_CLASS_COUNT = 64 };

static inline bool gm_is_continuation(uint32_t byte) {
    return (byte & 0xC0U) == 0x80;
}

/* What must follow a byte in well-formed UTF-8: `count` bytes, the first from `low` to `high`. */
typedef struct gm_sequel {
    uint8_t count, low, high;
} gm_sequel;

static inline gm_sequel gm_sequel_of(uint32_t lead) {
    return (gm_sequel){(uint8_t)((lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0)),
                       lead == 0xE0   ? 0xA0
                       : lead == 0xF0 ? 0x90
                                      : 0x80,
                       lead == 0xED   ? 0x9F
                       : lead == 0xF4 ? 0x8F
                                      : 0xBF};
}

#endif
