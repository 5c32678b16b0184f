/* Alternatives of strings. A list of values stays a list, so an enum never goes through a DFA product. */
#include "automata/builder.h"
#include "automata/words.h"
#include "schema/alternative.h"
#include "schema/languages.h"

#include <stdlib.h>
#include <string.h>

enum { SMALL_TRIE = 128, VAST_LIST = 110000, SHORTENED_LIST = 30000 /* in bytes */ };

const gm_alternative *gm_make_strings(gm_normal *normal, gm_strings strings) {
    if (strings.min > strings.max)
        return gm_conflict(normal, "a string's least length is above its greatest");
    if (strings.dfa && strings.dfa->state_count == 0)
        return gm_conflict(normal, "no string matches all its patterns and formats");
    const uint64_t address = (uintptr_t)strings.dfa;
    const uint32_t head[] = {GM_JSON_STRING, strings.min, strings.max, (uint32_t)address,
                             (uint32_t)(address >> 32)};
    const size_t value_bytes = strings.value_count * sizeof(gm_name);
    char *key = GM_NEW(normal->context, char, sizeof head + value_bytes);
    memcpy(key, head, sizeof head);
    if (strings.values)
        memcpy(key + sizeof head, strings.values, value_bytes);
    return gm_intern_scalar(normal, &(gm_alternative){.type = GM_JSON_STRING, .strings = strings}, key,
                            sizeof head + value_bytes);
}

const gm_alternative *gm_make_string_list(gm_normal *normal, gm_name *values, uint32_t count) {
    if (count == 0)
        return gm_conflict(normal, "none of its listed strings meets its other keywords");
    gm_spend(normal->context, (uint64_t)count * 8);
    qsort(values, count, sizeof *values, gm_compare_u32);
    uint32_t distinct = 1;
    for (uint32_t i = 1; i < count; i++)
        if (values[i] != values[distinct - 1])
            values[distinct++] = values[i];
    return gm_make_strings(normal, (gm_strings){NULL, values, distinct, 0, GM_UNBOUNDED});
}

bool gm_strings_contain(gm_normal *normal, const gm_strings *strings, gm_name value) {
    gm_spend(normal->context, 2);
    if (strings->values)
        return bsearch(&value, strings->values, strings->value_count, sizeof value, gm_compare_u32) != NULL;
    const gm_text text = gm_name_text(normal, value);
    gm_spend(normal->context, text.length);
    size_t length = 0;
    for (size_t i = 0; i < text.length; i++)
        length += (text.bytes[i] & 0xC0) != 0x80;
    return length >= strings->min && length <= strings->max &&
           (!strings->dfa || gm_dfa_run(gm_without_tail(normal, strings->dfa), text));
}

const gm_alternative *gm_filter_strings(gm_normal *normal, const gm_strings *strings, const gm_strings *other,
                                        bool inside) {
    GM_VECTOR(gm_name) kept = {0};
    for (uint32_t i = 0; i < strings->value_count; i++)
        if (gm_strings_contain(normal, other, strings->values[i]) == inside)
            GM_PUSH(normal->context, kept, strings->values[i]);
    return gm_make_string_list(normal, kept.items, kept.count);
}

static const gm_text *texts_of(gm_normal *normal, const gm_strings *strings) {
    gm_text *texts = GM_NEW(normal->context, gm_text, strings->value_count);
    for (uint32_t i = 0; i < strings->value_count; i++)
        texts[i] = gm_name_text(normal, strings->values[i]);
    return texts;
}

uint64_t gm_unshared_bytes(gm_normal *normal, const gm_strings *strings) {
    const gm_text *texts = gm_sorted_texts(normal->context, texts_of(normal, strings), strings->value_count);
    gm_interner endings = {0};
    uint64_t bytes = 0;
    gm_spend(normal->context, 8 * (uint64_t)strings->value_count);
    for (size_t i = 0, before = 0; i < strings->value_count; i++) {
        const size_t after = i + 1 < strings->value_count ? gm_shared_prefix(texts[i], texts[i + 1]) : 0;
        const size_t shared = before > after ? before : after;
        bool added = false;
        gm_intern(normal->context, &endings, texts[i].bytes + shared, texts[i].length - shared, &added);
        bytes += added ? texts[i].length - shared : 0;
        before = after;
    }
    return bytes;
}

/* How many of the first values fit in so many bytes. */
static uint32_t values_within(const gm_normal *normal, const gm_strings *strings, size_t bytes) {
    uint32_t count = 0;
    for (size_t total = 0; count < strings->value_count; count++) {
        total += gm_name_text(normal, strings->values[count]).length;
        if (total > bytes)
            break;
    }
    return count;
}

bool gm_is_vast_list(gm_normal *normal, const gm_strings *strings) {
    /* With any_order, a first try may use up some of the work. */
    const size_t most = normal->context->options.any_order ? VAST_LIST * 3 / 4 : VAST_LIST;
    return values_within(normal, strings, most) < strings->value_count &&
           gm_unshared_bytes(normal, strings) > most;
}

gm_strings gm_shorten_list(gm_normal *normal, const gm_strings *strings) {
    gm_strings first = *strings;
    first.value_count = gm_most(values_within(normal, strings, SHORTENED_LIST), 1);
    return first;
}

/* The texts that are as long as one of the list, and have at each place a character that one has there. All
   characters past ASCII count as one. */
static const gm_dfa *outline_of(gm_normal *normal, const gm_strings *strings) {
    enum { WIDE = 0x80 };
    gm_dfa_builder builder = {.context = normal->context};
    GM_VECTOR(bool *) seen = {0};
    gm_dfa_add_state(&builder, 0);
    for (uint32_t i = 0; i < strings->value_count; i++) {
        const gm_text text = gm_name_text(normal, strings->values[i]);
        uint32_t place = 0;
        gm_spend(normal->context, text.length / 4);
        for (const char *byte = text.bytes; byte < text.bytes + text.length; byte++) {
            if ((*byte & 0xC0) == 0x80)
                continue;
            if (place == seen.count) {
                GM_PUSH(normal->context, seen, GM_NEW(normal->context, bool, WIDE + 1));
                gm_dfa_add_state(&builder, 0);
            }
            seen.items[place++][gm_least((uint8_t)*byte, WIDE)] = true;
        }
        builder.labels.items[place] = 1;
    }
    for (uint32_t place = 0; place < seen.count; place++) {
        for (uint32_t code = 0; code < WIDE; code++)
            if (seen.items[place][code])
                gm_dfa_add_edge(&builder, place, code, code, place + 1);
        if (seen.items[place][WIDE]) {
            gm_dfa_add_edge(&builder, place, WIDE, GM_FIRST_SURROGATE - 1, place + 1);
            gm_dfa_add_edge(&builder, place, GM_LAST_SURROGATE + 1, GM_LAST_CODE_POINT, place + 1);
        }
    }
    return gm_dfa_finish(&builder);
}

const gm_dfa *gm_strings_dfa(gm_normal *normal, const gm_strings *strings) {
    if (!strings->values)
        return gm_without_tail(normal, strings->dfa);
    const gm_dfa *trie = gm_dfa_texts(normal->context, texts_of(normal, strings), strings->value_count);
    return trie->state_count > SMALL_TRIE ? gm_share_endings(normal->context, trie) : trie;
}

const gm_alternative *gm_intersect_strings(gm_normal *normal, const gm_strings *a, const gm_strings *b) {
    if (a->values && (!b->values || a->value_count <= b->value_count))
        return gm_filter_strings(normal, a, b, true);
    if (b->values)
        return gm_filter_strings(normal, b, a, true);
    return gm_make_strings(normal, (gm_strings){.dfa = gm_both(normal, a->dfa, b->dfa),
                                                .min = gm_most(a->min, b->min),
                                                .max = gm_least(a->max, b->max)});
}

void gm_complement_strings(gm_normal *normal, const gm_strings *strings, gm_mode mode, gm_alternatives *out) {
    const bool vast = gm_is_vast_list(normal, strings);
    normal->approximated |= vast;
    if (vast && (mode & GM_SUPERSET)) {
        gm_add_alternative(normal, out, normal->whole[GM_JSON_STRING]);
        return;
    }
    if (vast)
        gm_warn(normal->context, GM_WARNING_NARROWED, normal->context->where,
                "the list that is ruled out here is long, so texts that only look like its values are too");
    if (strings->min > 0)
        gm_add_alternative(normal, out, gm_make_strings(normal, (gm_strings){.max = strings->min - 1}));
    if (strings->max != GM_UNBOUNDED)
        gm_add_alternative(
            normal, out, gm_make_strings(normal, (gm_strings){.min = strings->max + 1, .max = GM_UNBOUNDED}));
    const gm_dfa *dfa = vast ? outline_of(normal, strings) : gm_strings_dfa(normal, strings);
    if (dfa) {
        const gm_strings others = {
            .dfa = gm_neither(normal, dfa, dfa), .min = strings->min, .max = strings->max};
        gm_add_alternative(normal, out, gm_make_strings(normal, others));
    }
}
