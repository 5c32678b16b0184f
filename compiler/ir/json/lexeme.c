#include "ir/json/lexeme.h"

#include "automata/builder.h"
#include "automata/regex/tail.h"
#include "ir/lexicon.h"
#include "schema/alternative.h"
#include "schema/languages.h"

#include <string.h>

enum { SPELLING, LIMITED_ESCAPES, DISTANCES, CHARACTER_DISTANCES };

/* Valid until the next call. */
static const void **remembered(gm_shapes *shapes, uint32_t what, const gm_dfa *dfa, uint32_t detail) {
    const uint64_t key[] = {(uintptr_t)dfa, (uint64_t)what << 32 | detail};
    bool added = false;
    const uint32_t index = gm_intern(shapes->context, &shapes->derived_keys, key, sizeof key, &added);
    if (added)
        GM_PUSH(shapes->context, shapes->derived, NULL);
    return &shapes->derived.items[index];
}

const gm_dfa *gm_spelled(gm_shapes *shapes, const gm_dfa *texts, gm_spelling spelling) {
    gm_context *context = shapes->context;
    const void **known = remembered(shapes, SPELLING, texts, spelling);
    if (!*known)
        *known = gm_dfa_spell(context, texts ? texts : gm_dfa_lengths(context, 0, GM_UNBOUNDED), spelling);
    return *known;
}

const uint64_t *gm_distances(gm_shapes *shapes, const gm_dfa *dfa, uint32_t label, bool characters) {
    const void **known = remembered(shapes, characters ? CHARACTER_DISTANCES : DISTANCES, dfa, label);
    if (!*known)
        *known = gm_dfa_distances(shapes->context, dfa, label, characters);
    return *known;
}

bool gm_is_extendable(gm_context *context, const gm_dfa *dfa, uint32_t label) {
    gm_spend(context, dfa->state_count);
    for (uint32_t state = 0; state < dfa->state_count; state++) {
        bool settled = dfa->labels[state] != label;
        for (uint32_t i = dfa->first_edge[state]; !settled && i < dfa->first_edge[state + 1]; i++)
            settled = dfa->labels[dfa->edges[i].target] == label;
        if (!settled)
            return false;
    }
    return true;
}

static gm_lexeme bounded(gm_shapes *shapes, const gm_dfa *dfa, uint32_t min, uint32_t max) {
    if (dfa->state_count == 0)
        return (gm_lexeme){0};
    return (gm_lexeme){dfa, gm_distances(shapes, dfa, 1, min > 0 || max != GM_UNBOUNDED), min, max, NULL,
                       NULL};
}

void gm_limit_strings(gm_shapes *shapes, const gm_dfa *quoted) {
    gm_context *context = shapes->context;
    gm_dfa_builder builder = {.context = context};
    for (uint32_t state = 0; state < quoted->state_count; state++) {
        gm_dfa_add_state(&builder, quoted->labels[state]);
        for (uint32_t code = 0; code <= '\\'; code++) { /* no later character has an escape */
            const gm_text spelling = gm_spell_text(context, (gm_text){&(char){(char)code}, 1});
            uint32_t target = state;
            for (size_t i = 0; i < spelling.length && target != GM_NO_STATE; i++)
                target = gm_dfa_next(quoted, target, (uint8_t)spelling.bytes[i]);
            if (target != GM_NO_STATE)
                gm_dfa_add_edge(&builder, state, code, code, target);
        }
        for (uint32_t i = quoted->first_edge[state]; i < quoted->first_edge[state + 1]; i++) {
            const gm_dfa_edge edge = quoted->edges[i];
            if (edge.high > '\\')
                gm_dfa_add_edge(&builder, state, gm_most(edge.low, '\\' + 1), edge.high, edge.target);
        }
    }
    shapes->quotable = gm_dfa_finish(&builder);
    shapes->quoted = gm_dfa_spell(context, quoted, GM_SPELL_UTF8);
}

/* A plain string, with every escape. It may end between any two characters, and nowhere else. */
static const gm_dfa *plain_string(gm_shapes *shapes) {
    const gm_dfa *all = gm_spelled(shapes, NULL, GM_SPELL_ESCAPES);
    if (!shapes->quoted)
        return all;
    const void **known = remembered(shapes, LIMITED_ESCAPES, NULL, 0);
    if (*known)
        return *known;
    gm_dfa limited = *gm_dfa_intersect(shapes->context, all, shapes->quoted);
    bool *boundaries = GM_NEW(shapes->context, bool, limited.state_count);
    for (uint32_t state = 0; state < limited.state_count; state++)
        boundaries[state] = limited.labels[state];
    limited.boundaries = boundaries;
    return *known = gm_duplicate(shapes->context, &limited, 1, sizeof limited);
}

/* It has no DFA unless the strings can run as a fixed tail, and lose no more by that than they would anyway.
 */
static gm_lexeme tail_lexeme(gm_shapes *shapes, const gm_strings *strings) {
    const gm_tail *tail = strings->dfa && !shapes->quotable ? strings->dfa->tail : NULL;
    if (!tail || tail->shortest < strings->min || (strings->max != GM_UNBOUNDED && !strings->dfa->narrowed))
        return (gm_lexeme){0};
    gm_lexeme lexeme = bounded(shapes, gm_spelled(shapes, tail->dfa, GM_SPELL_SHORTEST), 0, strings->max);
    if (strings->max != GM_UNBOUNDED)
        gm_warn(shapes->context, GM_WARNING_NARROWED, shapes->context->where,
                "a marker of this pattern must leave room for the whole tail, within the greatest length");
    lexeme.tail = tail;
    return lexeme;
}

/* The counter can serve a least length only where any text can be padded to it. */
static gm_lexeme string_lexeme(gm_shapes *shapes, const gm_strings *strings, bool one_spelling) {
    const gm_lexeme tailed = one_spelling ? (gm_lexeme){0} : tail_lexeme(shapes, strings);
    if (tailed.dfa)
        return tailed;
    const gm_dfa *texts = gm_strings_dfa(shapes->normal, strings);
    const bool is_plain = !texts && !one_spelling;
    texts = gm_both(shapes->normal, texts, shapes->quotable);
    if (texts && texts->state_count == 0)
        return (gm_lexeme){0};
    const gm_dfa *dfa = is_plain ? plain_string(shapes) : gm_spelled(shapes, texts, GM_SPELL_SHORTEST);
    if (strings->min == 0 || gm_distances(shapes, dfa, 1, true)[0] >> 32 >= strings->min)
        return bounded(shapes, dfa, 0, strings->max);
    if (gm_is_extendable(shapes->context, dfa, 1))
        return bounded(shapes, dfa, strings->min, strings->max);
    const gm_strings long_enough = {.dfa = texts, .min = strings->min, .max = GM_UNBOUNDED};
    texts = gm_unrolled(shapes->normal, &long_enough);
    return texts->state_count ? bounded(shapes, gm_spelled(shapes, texts, GM_SPELL_SHORTEST), 0, strings->max)
                              : (gm_lexeme){0};
}

/* The counter caps a number's bytes, after the first. */
static gm_lexeme number_lexeme(gm_shapes *shapes, const gm_numbers *numbers) {
    const gm_dfa *dfa = gm_numbers_dfa(shapes->context, numbers);
    /* Overlapping objects in any order repeat a number's states so often that they have to be few. */
    if (shapes->sparing && shapes->context->options.any_order)
        dfa = gm_with_short_exponents(shapes->context, dfa);
    const uint32_t length = gm_numbers_length(numbers);
    if (length == GM_UNBOUNDED || dfa->state_count == 0)
        return bounded(shapes, dfa, 0, GM_UNBOUNDED);
    bool *boundaries = GM_NEW(shapes->context, bool, dfa->state_count);
    memset(boundaries, true, dfa->state_count);
    gm_dfa *counted = gm_duplicate(shapes->context, dfa, 1, sizeof *dfa);
    counted->boundaries = boundaries;
    const uint64_t *distances = gm_distances(shapes, counted, 1, true);
    return (gm_lexeme){counted, distances, 0, gm_most(length - 1, (uint32_t)distances[0]), NULL, NULL};
}

static gm_lexeme bare_lexeme(gm_shapes *shapes, const gm_alternative *alternative) {
    static const char *const WORDS[] = {"null", "false", "true"};
    if (alternative->type == GM_JSON_NUMBER)
        return number_lexeme(shapes, &alternative->numbers);
    const char *word = WORDS[alternative->type];
    return bounded(shapes, gm_dfa_texts(shapes->context, &(gm_text){word, strlen(word)}, 1), 0, GM_UNBOUNDED);
}

static gm_lexicon *lexicon_of(gm_shapes *shapes, const gm_strings *strings) {
    if (!strings->values)
        return NULL;
    gm_text *texts = GM_NEW(shapes->context, gm_text, strings->value_count);
    uint32_t count = 0;
    for (uint32_t i = 0; i < strings->value_count; i++) {
        const gm_text text = gm_name_text(shapes->normal, strings->values[i]);
        gm_spend(shapes->context, shapes->quotable ? text.length : 0);
        if (!shapes->quotable || gm_dfa_run(shapes->quotable, text))
            texts[count++] = gm_spell_text(shapes->context, text);
    }
    return gm_lexicon_of(shapes->context, shapes->vocab, texts, count, true);
}

void gm_make_lexeme(gm_shapes *shapes, gm_shape *shape, bool one_spelling) {
    const gm_alternative *alternative = shape->alternative;
    const bool quoted = alternative->type == GM_JSON_STRING;
    gm_lexicon *lexicon = quoted ? lexicon_of(shapes, &alternative->strings) : NULL;
    if (lexicon) {
        shape->lexeme = (gm_lexeme){.max = GM_UNBOUNDED, .lexicon = lexicon};
        shape->measure = (gm_completion){0, lexicon->shortest + 2};
        return;
    }
    const gm_lexeme lexeme = quoted ? string_lexeme(shapes, &alternative->strings, one_spelling)
                                    : bare_lexeme(shapes, alternative);
    shape->lexeme = lexeme;
    if (!lexeme.dfa || lexeme.distances[0] >> 32 > lexeme.max)
        return;
    const uint32_t characters = (uint32_t)(lexeme.distances[0] >> 32);
    const uint64_t padding = lexeme.min > characters ? lexeme.min - characters : 0;
    shape->measure =
        (gm_completion){0, gm_add_costs((uint32_t)lexeme.distances[0], padding + (quoted ? 2 : 0))};
}
