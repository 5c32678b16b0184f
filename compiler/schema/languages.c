/* A memo in front of the pattern, format and DFA compilers. */
#include "schema/languages.h"

#include "automata/regex/pattern.h"
#include "schema/alternative.h"
#include "schema/idioms.h"

typedef enum recipe { PATTERN, FORMAT, BOTH, NEITHER, LENGTHS } recipe;

typedef struct gm_known_language {
    gm_language language; /* no DFA until it is built */
    gm_format_kind kind;
} gm_known_language;

/* Valid until the next call. */
static gm_known_language *remembered(gm_normal *normal, recipe how, uint64_t first, uint64_t second) {
    const uint64_t key[] = {how, first, second};
    bool added = false;
    const uint32_t index = gm_intern(normal->context, &normal->language_keys, key, sizeof key, &added);
    if (added)
        GM_PUSH(normal->context, normal->languages, (gm_known_language){0});
    return &normal->languages.items[index];
}

void gm_unenforceable(gm_context *context, const gm_json *keyword, const char *reason) {
    if (!context->options.lenient)
        gm_fail(context, GM_ERROR_UNSUPPORTED, keyword, "%s", reason);
    gm_warn(context, GM_WARNING_SKIPPED, keyword, "not enforced: %s", reason);
}

bool gm_enforce(gm_context *context, const gm_json *keyword, gm_task *task, void *argument) {
    const gm_json *outer = context->where;
    context->where = keyword;
    const gm_status status = gm_attempt(context, task, argument);
    context->where = outer;
    if (status == GM_ERROR_UNSUPPORTED && context->options.lenient)
        gm_warn(context, GM_WARNING_SKIPPED, keyword, "not enforced: %s", context->error.message);
    else if (status != GM_OK)
        gm_fail_again(context);
    return status == GM_OK;
}

typedef gm_language pattern_reader(gm_context *context, gm_text pattern, bool whole);

typedef struct pattern_job {
    gm_text pattern;
    gm_language *out;
    pattern_reader *read;
} pattern_job;

static void compile_pattern(gm_context *context, void *argument) {
    const pattern_job *job = argument;
    *job->out = job->read(context, job->pattern, false);
}

static gm_strings strings_of(gm_language language) {
    return (gm_strings){.dfa = gm_dfa_accepts_all(language.dfa) ? NULL : language.dfa,
                        .min = language.min,
                        .max = language.max};
}

static gm_language known_pattern(gm_normal *normal, gm_text pattern, const gm_json *place,
                                 pattern_reader *read) {
    if (read != gm_pattern_subset) {
        const gm_language subset =
            remembered(normal, PATTERN, gm_name_of(normal, pattern), (uintptr_t)gm_pattern_subset)->language;
        if (subset.dfa && !subset.narrowed)
            return subset;
    }
    gm_known_language *known = remembered(normal, PATTERN, gm_name_of(normal, pattern), (uintptr_t)read);
    pattern_job job = {pattern, &known->language, read};
    if (!known->language.dfa && !gm_enforce(normal->context, place, compile_pattern, &job))
        normal->loose = true;
    return known->language;
}

bool gm_read_pattern(gm_normal *normal, gm_text pattern, const gm_json *place, gm_strings *out) {
    const gm_language language = known_pattern(normal, pattern, place, gm_pattern_language);
    if (language.dfa)
        *out = strings_of(language);
    return language.dfa != NULL;
}

bool gm_read_pattern_as(gm_normal *normal, gm_text pattern, const gm_json *place, gm_mode mode,
                        gm_strings *out) {
    const gm_language language =
        known_pattern(normal, pattern, place, mode & GM_SUPERSET ? gm_pattern_superset : gm_pattern_subset);
    normal->approximated |= language.narrowed;
    if (language.narrowed && normal->probes == 0 && (!language.dfa->tail || (mode & GM_NAMES)))
        gm_warn_of_narrowed_pattern(normal->context, place);
    if (language.dfa)
        *out = strings_of(language);
    return language.dfa != NULL;
}

/* A subset can't show that a format contradicts the pattern. */
static gm_language language_of_keyword(void *normal, const gm_json *pattern) {
    const gm_language language = known_pattern(normal, pattern->text, pattern, gm_pattern_subset);
    return language.narrowed ? (gm_language){0} : language;
}

static const gm_known_language *known_format(gm_normal *normal, gm_text name, bool superset) {
    gm_known_language *known = remembered(normal, FORMAT, gm_name_of(normal, name), superset);
    if (!known->language.dfa)
        known->kind = gm_format_language(normal->context, name, superset, &known->language);
    return known;
}

bool gm_read_format(gm_normal *normal, const gm_json *schema, const gm_json *name, gm_mode mode,
                    gm_strings *out) {
    if (gm_format_is_overruled(normal->context, schema, name->text, language_of_keyword, normal)) {
        gm_warn(normal->context, GM_WARNING_IGNORED, name,
                "format \"%s\" is not enforced: no text has it and matches the pattern", name->text.bytes);
        return false;
    }
    const gm_known_language *known = known_format(normal, name->text, false);
    if (known->kind == GM_FORMAT_UNKNOWN) {
        gm_warn(normal->context, GM_WARNING_IGNORED, name, "unknown format \"%.80s\" is not enforced",
                name->text.bytes);
        return false;
    }
    if (known->kind == GM_FORMAT_NARROWED)
        gm_warn(normal->context, GM_WARNING_NARROWED, name, "format \"%s\" leaves out some valid texts",
                name->text.bytes);
    if (known->kind != GM_FORMAT_EXACT) {
        normal->approximated = true;
        known = known_format(normal, name->text, (mode & GM_SUPERSET) != 0);
    }
    *out = strings_of(known->language);
    return true;
}

const gm_dfa *gm_without_tail(gm_normal *normal, const gm_dfa *dfa) {
    if (dfa && dfa->narrowed)
        gm_warn_of_narrowed_pattern(normal->context, normal->context->where);
    return dfa;
}

const gm_dfa *gm_both(gm_normal *normal, const gm_dfa *a, const gm_dfa *b) {
    if (!a || !b || a == b)
        return a ? a : b;
    gm_language *known = &remembered(normal, BOTH, (uintptr_t)a, (uintptr_t)b)->language;
    if (!known->dfa)
        known->dfa =
            gm_dfa_intersect(normal->context, gm_without_tail(normal, a), gm_without_tail(normal, b));
    return known->dfa;
}

const gm_dfa *gm_neither(gm_normal *normal, const gm_dfa *a, const gm_dfa *b) {
    gm_context *context = normal->context;
    gm_language *known = &remembered(normal, NEITHER, (uintptr_t)a, (uintptr_t)b)->language;
    if (!known->dfa && (!a || !b))
        known->dfa = gm_dfa_texts(context, NULL, 0);
    if (!known->dfa)
        known->dfa = gm_dfa_complement(context, a == b ? a : gm_dfa_union(context, a, b));
    return known->dfa;
}

const gm_dfa *gm_unrolled(gm_normal *normal, const gm_strings *strings) {
    const gm_dfa *dfa = gm_strings_dfa(normal, strings);
    if (dfa && strings->min == 0 && strings->max == GM_UNBOUNDED)
        return dfa;
    gm_language *lengths = &remembered(normal, LENGTHS, strings->min, strings->max)->language;
    if (!lengths->dfa)
        lengths->dfa = gm_dfa_lengths(normal->context, strings->min, strings->max);
    return gm_both(normal, dfa, lengths->dfa);
}
