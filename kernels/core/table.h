/* The two flat blocks that a mask is made from: a grammar's table, and the tokens that all tables over one
 * vocabulary share. Both hold offsets and no pointers, so they are the same in host memory, in a file and on
 * the device. A block must lie at a multiple of GM_BLOCK_ALIGNMENT. docs/tables.md explains the rows. */
#ifndef GM_TABLE_H
#define GM_TABLE_H

#include "automaton.h"

enum {
    GM_BLOCK_ALIGNMENT = 32,
    GM_LONGEST_LISTED = 128, /* no row lists a token of more bytes; those are walked at every step */
    GM_GUARD_BYTES = 12,
    GM_GUARD_ITEMS = 32,             /* the most in one guard, and */
    GM_SPAN_ITEMS = 256,             /* in one span, so that threads get even shares */
    GM_MAX_PARTS = 80,               /* in one row */
    GM_MOST_TOKEN_CLASSES = 1 << 14, /* in one part */
    GM_LEAP_LENGTH = 8,
    GM_ABSOLUTE_COUNTER = 0x80,
    GM_ANY_LENGTH = 255,
    GM_TOKEN_BITS = 24
};

/* A token with a length in its top byte, which the part that lists it gives a meaning. */
typedef uint32_t gm_item;

GM_INLINE uint32_t gm_item_token(gm_item item) {
    return item & ((1U << GM_TOKEN_BITS) - 1);
}

GM_INLINE int32_t gm_item_length(gm_item item) {
    return (int32_t)(item >> GM_TOKEN_BITS);
}

/* ---- Tokens ---- */

/* A token's characters are its bytes other than UTF-8 continuation bytes. */
enum {
    GM_BITMAP_TEXT,   /* UTF-8, perhaps cut short, with no quote, backslash or control character */
    GM_BITMAP_SPACE,  /* JSON whitespace alone */
    GM_BITMAP_LENGTH, /* plus n: has at most n characters */
    GM_BITMAP_SHORT_SPACE = GM_BITMAP_LENGTH + GM_LONGEST_LISTED, /* plus n: whitespace of at most n bytes */
    GM_BITMAP_BYTES = GM_BITMAP_SHORT_SPACE + GM_LONGEST_LISTED,  /* plus n: has at most n bytes */
    GM_SHARED_BITMAPS = GM_BITMAP_BYTES + GM_LONGEST_LISTED
};

enum { GM_BOX_BYTES = 4, GM_MOST_BOXES = 128 };

/* It holds `count` odd tokens of one length, with each byte from `low` to `high`. Box 0 has those that fit no
   other, and no length. */
typedef struct gm_box {
    uint8_t low[GM_BOX_BYTES], high[GM_BOX_BYTES];
    uint32_t length, count;
} gm_box;

typedef struct gm_token_block {
    uint32_t bytes;       /* of the whole block */
    uint32_t token_count; /* no token from here on has bytes */
    uint32_t word_count;  /* of each bitmap, here and in tables; a multiple of 8 */
    uint32_t sorted_count, long_count, ragged_count, odd_count, box_count;
    uint32_t bitmaps, offsets, sorted, long_tokens, text, boxes, odd_tokens; /* byte offsets */
} gm_token_block;

typedef struct gm_tokens {
    const uint32_t *bitmaps;
    const uint32_t *offsets; /* token t is text[offsets[t]] up to text[offsets[t + 1]] */
    const gm_item *sorted;   /* in byte order, with their characters */
    const uint32_t *long_tokens;
    const uint8_t *text;
    const gm_box *boxes;
    /* First the ragged ones, which start a character but are not whole characters; then ASCII's bytes. They
       are in order of their box, whose number they have as a length. */
    const gm_item *odd_tokens;
    uint32_t token_count, word_count, sorted_count, long_count, ragged_count, odd_count, box_count;
} gm_tokens;

/* `base` is where a copy of the block lies; it is not read, so the host may pass a device address. */
GM_INLINE gm_tokens gm_tokens_open(const gm_token_block *block, const void *base) {
    const uint8_t *bytes = (const uint8_t *)base;
    const gm_tokens tokens = {(const uint32_t *)(bytes + block->bitmaps),
                              (const uint32_t *)(bytes + block->offsets),
                              (const gm_item *)(bytes + block->sorted),
                              (const uint32_t *)(bytes + block->long_tokens),
                              bytes + block->text,
                              (const gm_box *)(bytes + block->boxes),
                              (const gm_item *)(bytes + block->odd_tokens),
                              block->token_count,
                              block->word_count,
                              block->sorted_count,
                              block->long_count,
                              block->ragged_count,
                              block->odd_count,
                              block->box_count};
    return tokens;
}

/* ---- Rows ---- */

enum {
    GM_ROW_PRESENT = 1,   /* without it the state is rowless, and every token is walked */
    GM_ROW_CHAINS = 2,    /* add the row of the state that `otherwise` leads to */
    GM_ROW_INDENTED = 4,  /* whitespace may come first, so the counter may be past the state's limit */
    GM_ROW_OF_NODE = 128, /* its parts are those of the lexicon's node that the counter names */
    GM_ROW_SPARE = 8      /* its last part is only for where the others would need walks */
};

/* A state's tokens are the union of its parts. */
typedef struct gm_row {
    uint32_t first_part;
    uint8_t part_count;
    uint8_t relief; /* its bitmaps and guards need this much less room than `height` */
    uint8_t flags;
    uint8_t height; /* with less room, its tokens are only candidates */
    uint32_t
        growth; /* the most tokens that finishing takes after one of its own, beyond what the stack adds */
} gm_row;

typedef enum gm_part_kind {
    GM_PART_SHARED,  /* the vocabulary's bitmap `first`; a token's length is its characters */
    GM_PART_BITMAP,  /* the same with the table's bitmap `first` */
    GM_PART_SPANS,   /* runs of the vocabulary's sorted items */
    GM_PART_LIST,    /* items */
    GM_PART_GUARDS,  /* groups of items, each decided by one short walk */
    GM_PART_CHECKED, /* items that are walked, overruling every other part; the length is the count of
                        leading bytes in common with the item before, but see GM_GUARD_NEW_NAME */
    GM_PART_CLASSES, /* token classes, with the map numbered `example`. It is a row's last part, and says all
                        that the others and the chain do, at any budget and depth. */
    GM_PART_KINDS
} gm_part_kind;

/* What bounds the lengths in a part. */
typedef enum gm_measure {
    GM_MEASURE_COUNTER, /* counter + length <= limit */
    GM_MEASURE_SPACE,   /* the whitespace that may still come, here or earlier in the chain */
    GM_MEASURE_BLIND    /* no bound: classes that know how many bytes were hashed, but not which */
} gm_measure;

typedef struct gm_part {
    uint8_t kind, measure;
    uint8_t example; /* in a bitmap or spans: 0, its first byte if it is spelled, or else a gm_likeness */
    uint8_t longest; /* 0, or a second bound on the lengths, which the counter does not lower */
    uint32_t limit;
    uint32_t first, count;
} gm_part;

/* An example costs, at each length, what the part's tokens do; see lengths.h. That of spans is their first
   token. A bitmap has in place of a count either this plus a token's place in byte order, or the later byte
   of a spelled text above the number of bytes until only its length grows. */
#define GM_EXAMPLE_TOKEN 0x80000000U

GM_INLINE bool gm_example_is_spelled(const gm_part *part) {
    return part->kind != GM_PART_SPANS && !(part->count & GM_EXAMPLE_TOKEN);
}

GM_INLINE uint32_t gm_example_steps(const gm_part *part) {
    return part->count & 0xFFU;
}

GM_INLINE uint8_t gm_example_sequel(const gm_part *part) {
    return (uint8_t)(part->count >> 8);
}

/* Where an example is a token, the others end as it does, but for their length. */
typedef enum gm_likeness {
    GM_ALIKE = 1,
    GM_ALIKE_ADDS = 2,   /* the counter is not reset on the way */
    GM_ALIKE_COUNTS = 4, /* each further character increments it */
    GM_ALIKE_RAGGED = 8  /* some may be ragged, and so are not alike */
} gm_likeness;

typedef struct gm_span {
    uint32_t first, count;
} gm_span;

/* In a guard's `state`: its tokens add text to a hashed string and end it, and the guard speaks for those
   that make it a new name. They are also in a checked part whose `example` is the quote, where the length is
   the bytes of that text. */
#define GM_GUARD_NEW_NAME 0x80000000U
#define GM_NEW_NAME_LENGTH 0x20000000U /* no real name is as long, so none is equal, or costs more */

/* Tokens that reach `state` with no effect but on the counter, and then go on with the same bytes. */
typedef struct gm_guard {
    uint8_t bytes[GM_GUARD_BYTES];
    uint32_t state; /* 0 for the row's own */
    uint32_t first_item;
    uint8_t item_count, length;
    uint8_t common;  /* leading steps in common with the guard before */
    uint8_t counter; /* added to the counter, or with GM_ABSOLUTE_COUNTER put in its place */
} gm_guard;

/* Tokens that act alike, so that a walk of one text decides them all. A part's classes are a tree of such
   texts, in depth-first order. The first is the empty text, and stands for the tokens that are never allowed.
 */
typedef struct gm_token_class {
    uint16_t parent; /* or where it leaps, the class before that */
    uint8_t byte, depth;
    uint8_t has_tokens;
    uint8_t leaps; /* 0, or one more than the number of the set of leaps that ends its text */
} gm_token_class;

/* The state that a run of one byte leads to, where it does nothing but reset the counter, or with
   GM_LEAP_COUNTS increment it. A set of leaps has one for each state. Sets come in pairs: for a byte alone,
   and for GM_LEAP_LENGTH of it. */
typedef uint32_t gm_leap;
#define GM_LEAP_COUNTS 0x80000000U
#define GM_LEAP_HASHES 0x40000000U /* they also add to a hashed text */
#define GM_LEAP_FLAGS (GM_LEAP_COUNTS | GM_LEAP_HASHES)
#define GM_NO_LEAP 0xFFFFFFFFU

/* ---- Savings: how many fewer tokens than bytes it takes to finish ---- */

/* The bytes saved on a plan's cost, with the width of its filler in the top byte. Where that is not 0, runs
   of one byte up to that long are tokens, and pay the plan's charges for length and for the record. */
typedef uint32_t gm_plan_saving;

enum { GM_SAVING_BITS = 24 };

GM_INLINE uint32_t gm_bytes_saved(gm_plan_saving saving) {
    return saving & ((1U << GM_SAVING_BITS) - 1);
}

GM_INLINE uint32_t gm_filler_width(gm_plan_saving saving) {
    return saving >> GM_SAVING_BITS;
}

/* Both are NULL for a sequence that must do without some closer, and so counts a token for each byte. */
typedef struct gm_savings_view {
    const gm_plan_saving *plans;
    const uint32_t *charges; /* saved on each unit */
} gm_savings_view;

/* ---- Tables ---- */

typedef enum gm_section_kind {
    GM_SECTION_STATES,
    GM_SECTION_EDGES,
    GM_SECTION_ACTIONS,
    GM_SECTION_SITES,
    GM_SECTION_RETURNS,
    GM_SECTION_PLANS,
    GM_SECTION_CHARGES,
    GM_SECTION_ROWS, /* one for each state */
    GM_SECTION_PARTS,
    GM_SECTION_ITEMS,
    GM_SECTION_SPANS,
    GM_SECTION_GUARDS,
    GM_SECTION_BITMAPS, /* counted in words */
    GM_SECTION_PLAN_SAVINGS,
    GM_SECTION_CHARGE_SAVINGS,
    GM_SECTION_CLOSERS, /* the tokens that the savings count on, by their place among the sorted tokens */
    GM_SECTION_TOKEN_EDGES,
    GM_SECTION_CLASSES,
    GM_SECTION_CLASS_MAPS, /* each has a class for every bit of a bitmap */
    GM_SECTION_LEXICON,
    GM_SECTION_LEAPS,
    GM_SECTIONS
} gm_section_kind;

typedef struct gm_section {
    uint32_t offset, count;
} gm_section;

typedef struct gm_table_block {
    uint32_t bytes; /* of the whole block */
    uint32_t start, max_depth;
    gm_section sections[GM_SECTIONS];
} gm_table_block;

typedef struct gm_table {
    gm_automaton automaton;
    const gm_row *rows;
    const gm_part *parts;
    const gm_item *items;
    const gm_span *spans;
    const gm_guard *guards;
    const uint32_t *bitmaps;
    gm_savings_view savings;
    const gm_token_class *classes;
    const uint16_t *class_maps;
    const gm_leap *leaps;
    uint32_t state_count;
} gm_table;

/* `base` is where a copy of the block lies; it is not read, so the host may pass a device address. */
GM_INLINE gm_table gm_table_open(const gm_table_block *block, const void *base) {
    const uint8_t *bytes = (const uint8_t *)base;
    const gm_section *sections = block->sections;
    const gm_table table = {{(const gm_state *)(bytes + sections[GM_SECTION_STATES].offset),
                             (const gm_edge *)(bytes + sections[GM_SECTION_EDGES].offset),
                             (const gm_action *)(bytes + sections[GM_SECTION_ACTIONS].offset),
                             (const gm_site *)(bytes + sections[GM_SECTION_SITES].offset),
                             (const gm_target *)(bytes + sections[GM_SECTION_RETURNS].offset),
                             (const gm_plan *)(bytes + sections[GM_SECTION_PLANS].offset),
                             (const gm_charge *)(bytes + sections[GM_SECTION_CHARGES].offset),
                             (const gm_token_edge *)(bytes + sections[GM_SECTION_TOKEN_EDGES].offset),
                             sections[GM_SECTION_TOKEN_EDGES].count, block->start, block->max_depth,
                             sections[GM_SECTION_LEXICON].count,
                             (const gm_lexicon_node *)(bytes + sections[GM_SECTION_LEXICON].offset)},
                            (const gm_row *)(bytes + sections[GM_SECTION_ROWS].offset),
                            (const gm_part *)(bytes + sections[GM_SECTION_PARTS].offset),
                            (const gm_item *)(bytes + sections[GM_SECTION_ITEMS].offset),
                            (const gm_span *)(bytes + sections[GM_SECTION_SPANS].offset),
                            (const gm_guard *)(bytes + sections[GM_SECTION_GUARDS].offset),
                            (const uint32_t *)(bytes + sections[GM_SECTION_BITMAPS].offset),
                            {(const gm_plan_saving *)(bytes + sections[GM_SECTION_PLAN_SAVINGS].offset),
                             (const uint32_t *)(bytes + sections[GM_SECTION_CHARGE_SAVINGS].offset)},
                            (const gm_token_class *)(bytes + sections[GM_SECTION_CLASSES].offset),
                            (const uint16_t *)(bytes + sections[GM_SECTION_CLASS_MAPS].offset),
                            (const gm_leap *)(bytes + sections[GM_SECTION_LEAPS].offset),
                            sections[GM_SECTION_STATES].count};
    return table;
}

#endif
