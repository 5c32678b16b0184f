/* Spells a text DFA in bytes. The states inside a character are interned by their edges, so all the
 * characters that end alike share them. */
#include "automata/dfa.h"
#include "base/intern.h"

#include <string.h>

/* The edges of one byte state, added in order. */
typedef struct row {
    uint32_t count;
    gm_dfa_edge edges[256];
} row;

typedef struct speller {
    gm_context *context;
    const gm_dfa *dfa;
    gm_interner inner;             /* rows of the states inside characters, numbered after the text states */
    const gm_dfa_edge *edge, *end; /* the text state's edges that are yet to be spelled */
} speller;

static const char hex_digits[] = "0123456789abcdef";

/* The characters with a one-letter escape, in the order of their letters. */
static const char escaped[] = "\"\\\b\f\n\r\t";
static const char escape_letters[] = "\"\\bfnrt";

static bool needs_escape(uint32_t code) {
    return code < 0x20 || code == '"' || code == '\\';
}

/* Or 0 where the character has none. */
static char escape_letter(uint32_t code) {
    const char *found = memchr(escaped, (int)code, sizeof escaped - 1);
    return (char)(found ? escape_letters[found - escaped] : 0);
}

static void add(row *out, uint32_t low, uint32_t high, uint32_t target) {
    if (target == GM_NO_STATE || low > high)
        return;
    gm_dfa_edge *last = &out->edges[out->count ? out->count - 1 : 0];
    if (out->count && last->target == target && last->high + 1 == low)
        last->high = high;
    else
        out->edges[out->count++] = (gm_dfa_edge){low, high, target};
}

static uint32_t inner_state(speller *s, const gm_dfa_edge *edges, uint32_t count) {
    if (count == 0)
        return GM_NO_STATE;
    gm_spend(s->context, 8 + 4 * count);
    return s->dfa->state_count + gm_intern(s->context, &s->inner, edges, count * sizeof *edges, NULL);
}

static uint32_t one_edge(speller *s, uint32_t low, uint32_t high, uint32_t target) {
    return inner_state(s, &(gm_dfa_edge){low, high, target}, target != GM_NO_STATE);
}

static uint32_t least(uint32_t a, uint32_t b) {
    return a < b ? a : b;
}

/* Adds the bytes that carry the bits from `shift` up of the characters from `code` to `last`. */
static void spell_bits(speller *s, row *out, uint32_t code, uint32_t last, uint32_t shift, uint32_t prefix) {
    const uint32_t low_bits = (1U << shift) - 1;
    while (code <= last) {
        while (s->edge != s->end && s->edge->high < code)
            s->edge++;
        if (s->edge == s->end || s->edge->low > last)
            return;
        code = code < s->edge->low ? s->edge->low : code;
        const uint32_t top = least(s->edge->high, last);
        const uint32_t byte = prefix | (code >> shift & 0x3F);
        const uint32_t whole_blocks = code & low_bits ? 0 : (top + 1 - code) >> shift;
        if (whole_blocks) {
            uint32_t target = s->edge->target;
            for (uint32_t bits = shift; bits; bits -= 6)
                target = one_edge(s, 0x80, 0xBF, target);
            add(out, byte, byte + whole_blocks - 1, target);
            code += whole_blocks << shift;
        } else {
            row rest;
            rest.count = 0;
            spell_bits(s, &rest, code, least(code | low_bits, last), shift - 6, 0x80);
            add(out, byte, byte, inner_state(s, rest.edges, rest.count));
            code = (code | low_bits) + 1;
        }
    }
}

static void spell_ascii(speller *s, row *out, uint32_t low, uint32_t high) {
    for (; s->edge != s->end && s->edge->low <= high; s->edge++) {
        add(out, s->edge->low < low ? low : s->edge->low, least(s->edge->high, high), s->edge->target);
        if (s->edge->high > high)
            return;
    }
}

/* The state after "\u". */
static uint32_t control_escapes(speller *s, uint32_t state) {
    if (s->dfa->edges[s->dfa->first_edge[state]].low >= 0x20)
        return GM_NO_STATE;
    row sixteens;
    row units;
    sixteens.count = 0;
    for (uint32_t high = 0; high < 2; high++) {
        units.count = 0;
        for (uint32_t low = 0; low < 16; low++)
            if (!escape_letter(16 * high + low))
                add(&units, (uint8_t)hex_digits[low], (uint8_t)hex_digits[low],
                    gm_dfa_next(s->dfa, state, 16 * high + low));
        add(&sixteens, '0' + high, '0' + high, inner_state(s, units.edges, units.count));
    }
    return one_edge(s, '0', '0', one_edge(s, '0', '0', inner_state(s, sixteens.edges, sixteens.count)));
}

/* The state after a backslash. */
static uint32_t shortest_escapes(speller *s, uint32_t state) {
    row letters;
    letters.count = 0;
    for (size_t i = 0; escaped[i]; i++)
        add(&letters, (uint8_t)escape_letters[i], (uint8_t)escape_letters[i],
            gm_dfa_next(s->dfa, state, (uint8_t)escaped[i]));
    add(&letters, 'u', 'u', control_escapes(s, state));
    return inner_state(s, letters.edges, letters.count);
}

/* A hex digit in either case: those from `low` to `high` lead to `inside`, and others to `outside`, but
   none above `most`. */
static uint32_t hex_digit(speller *s, uint32_t low, uint32_t high, uint32_t most, uint32_t inside,
                          uint32_t outside) {
    static const char digits[] = "0123456789ABCDEFabcdef";
    row out;
    out.count = 0;
    for (uint32_t i = 0; digits[i]; i++) {
        const uint32_t value = i < 16 ? i : i - 6;
        if (value <= most)
            add(&out, (uint8_t)digits[i], (uint8_t)digits[i],
                low <= value && value <= high ? inside : outside);
    }
    return inner_state(s, out.edges, out.count);
}

static uint32_t any_hex_digit(speller *s, uint32_t target) {
    return hex_digit(s, 0x0, 0xF, 0xF, target, GM_NO_STATE);
}

/* The state after a backslash, where every character leads to `target`. */
static uint32_t all_escapes(speller *s, uint32_t target) {
    const uint32_t two_left = any_hex_digit(s, any_hex_digit(s, target));
    const uint32_t trail =
        hex_digit(s, 0xD, 0xD, 0xF, hex_digit(s, 0xC, 0xF, 0xF, two_left, GM_NO_STATE), GM_NO_STATE);
    const uint32_t between = one_edge(s, '\\', '\\', one_edge(s, 'u', 'u', trail));
    const uint32_t after_d =
        hex_digit(s, 0x8, 0xB, 0xB, any_hex_digit(s, any_hex_digit(s, between)), two_left);
    row letters;
    letters.count = 0;
    for (const char *letter = "\"/\\bfnrt"; *letter; letter++)
        add(&letters, (uint8_t)*letter, (uint8_t)*letter, target);
    add(&letters, 'u', 'u', hex_digit(s, 0xD, 0xD, 0xF, after_d, any_hex_digit(s, two_left)));
    return inner_state(s, letters.edges, letters.count);
}

static void spell_state(speller *s, row *out, uint32_t state, gm_spelling spelling) {
    s->edge = s->dfa->edges + s->dfa->first_edge[state];
    s->end = s->dfa->edges + s->dfa->first_edge[state + 1];
    gm_spend(s->context, 8 + 6 * (uint64_t)(s->end - s->edge));
    out->count = 0;
    if (s->edge == s->end)
        return;
    if (spelling == GM_SPELL_UTF8) {
        spell_ascii(s, out, 0, 0x7F);
    } else {
        const uint32_t backslash =
            spelling == GM_SPELL_SHORTEST ? shortest_escapes(s, state) : all_escapes(s, s->edge->target);
        spell_ascii(s, out, ' ', '"' - 1);
        spell_ascii(s, out, '"' + 1, '\\' - 1);
        add(out, '\\', '\\', backslash);
        spell_ascii(s, out, '\\' + 1, 0x7F);
    }
    spell_bits(s, out, 0x80, 0x7FF, 6, 0xC0);
    spell_bits(s, out, 0x800, 0xFFFF, 12, 0xE0);
    spell_bits(s, out, 0x10000, GM_LAST_CODE_POINT, 18, 0xF0);
}

typedef struct byte_dfa {
    GM_VECTOR(uint32_t) first_edge;
    GM_VECTOR(gm_dfa_edge) edges;
} byte_dfa;

static void append_state(gm_context *context, byte_dfa *out, const gm_dfa_edge *edges, size_t count) {
    GM_RESERVE(context, out->edges, out->edges.count + count + 1);
    memcpy(out->edges.items + out->edges.count, edges, count * sizeof *edges);
    out->edges.count += (uint32_t)count;
    GM_PUSH(context, out->first_edge, out->edges.count);
}

const gm_dfa *gm_dfa_spell(gm_context *context, const gm_dfa *dfa, gm_spelling spelling) {
    speller s = {.context = context, .dfa = dfa};
    byte_dfa out = {0};
    GM_RESERVE(context, out.first_edge, (size_t)dfa->state_count + 1);
    GM_RESERVE(context, out.edges, (size_t)dfa->first_edge[dfa->state_count] + 1);
    GM_PUSH(context, out.first_edge, 0);
    for (uint32_t state = 0; state < dfa->state_count; state++) {
        row edges;
        spell_state(&s, &edges, state, spelling);
        append_state(context, &out, edges.edges, edges.count);
    }
    for (uint32_t i = 0; i < s.inner.entries.count; i++)
        append_state(context, &out, s.inner.entries.items[i].key,
                     s.inner.entries.items[i].bytes / sizeof(gm_dfa_edge));

    const uint32_t count = dfa->state_count + s.inner.entries.count;
    uint32_t *labels = GM_NEW(context, uint32_t, count);
    bool *boundaries = GM_NEW(context, bool, count);
    for (uint32_t state = 0; state < dfa->state_count; state++) {
        labels[state] = dfa->labels[state];
        boundaries[state] = true;
    }
    const gm_dfa spelled = {count, out.first_edge.items, out.edges.items, labels, boundaries, NULL, false};
    return gm_duplicate(context, &spelled, 1, sizeof spelled);
}

gm_text gm_spell_text(gm_context *context, gm_text text) {
    size_t escapes = 0;
    gm_spend(context, 1 + text.length / 4);
    for (size_t i = 0; i < text.length; i++)
        escapes += needs_escape((uint8_t)text.bytes[i]);
    if (escapes == 0)
        return text;
    char *bytes = GM_NEW(context, char, text.length + 5 * escapes + 1);
    char *end = bytes;
    for (size_t i = 0; i < text.length; i++) {
        const uint8_t byte = (uint8_t)text.bytes[i];
        if (!needs_escape(byte)) {
            *end++ = text.bytes[i];
        } else if (escape_letter(byte)) {
            *end++ = '\\';
            *end++ = escape_letter(byte);
        } else {
            const char escape[] = {'\\', 'u', '0', '0', hex_digits[byte >> 4], hex_digits[byte & 15]};
            end = (char *)memcpy(end, escape, sizeof escape) + sizeof escape;
        }
    }
    return (gm_text){bytes, (size_t)(end - bytes)};
}
