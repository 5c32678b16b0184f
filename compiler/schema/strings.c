/* Alternatives of strings. A list of values stays a list, so an enum never goes through a DFA product. */
#include "automata/words.h"
#include "schema/alternative.h"
#include "schema/languages.h"

#include <stdlib.h>
#include <string.h>

enum { SMALL_TRIE = 128, LONG_LIST = 100000 /* bytes */ };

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

const gm_dfa *gm_strings_dfa(gm_normal *normal, const gm_strings *strings) {
    if (!strings->values)
        return gm_without_tail(normal, strings->dfa);
    gm_text *texts = GM_NEW(normal->context, gm_text, strings->value_count);
    size_t bytes = 0;
    for (uint32_t i = 0; i < strings->value_count; i++) {
        texts[i] = gm_name_text(normal, strings->values[i]);
        bytes += texts[i].length;
    }
    if (bytes > LONG_LIST)
        normal->context->suspect = (gm_suspect){
            normal->context->where, "; here a long list of texts takes a state for each of its bytes"};
    const gm_dfa *trie = gm_dfa_texts(normal->context, texts, strings->value_count);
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

void gm_complement_strings(gm_normal *normal, const gm_strings *strings, gm_alternatives *out) {
    if (strings->min > 0)
        gm_add_alternative(normal, out, gm_make_strings(normal, (gm_strings){.max = strings->min - 1}));
    if (strings->max != GM_UNBOUNDED)
        gm_add_alternative(
            normal, out, gm_make_strings(normal, (gm_strings){.min = strings->max + 1, .max = GM_UNBOUNDED}));
    const gm_dfa *dfa = gm_strings_dfa(normal, strings);
    if (dfa) {
        const gm_strings others = {
            .dfa = gm_neither(normal, dfa, dfa), .min = strings->min, .max = strings->max};
        gm_add_alternative(normal, out, gm_make_strings(normal, others));
    }
}
