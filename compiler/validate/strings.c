/* Patterns and formats. Each is compiled once, and matching never backtracks. */
#include "validate/check.h"

#include "validate/hostname.h"
#include "validate/regex_syntax.h"

typedef struct pattern_job {
    const gm_json *where;
    gm_text pattern;
    gm_language language;
} pattern_job;

static void build_pattern(gm_context *context, void *argument) {
    pattern_job *job = argument;
    context->where = job->where;
    job->language = gm_pattern_judge(context, job->pattern, false);
}

static gm_language language_of(gm_validator *validator, const gm_json *where, gm_text pattern) {
    gm_context *context = validator->context;
    bool added = false;
    const uint32_t number = gm_intern(context, &validator->patterns, pattern.bytes, pattern.length, &added);
    if (added) {
        pattern_job job = {.where = where, .pattern = pattern};
        gm_run_or_skip(context, build_pattern, &job);
        GM_PUSH(context, validator->languages, job.language);
    }
    return validator->languages.items[number];
}

bool gm_matches_pattern(const gm_check *check, const gm_json *where, gm_text pattern, gm_text text) {
    gm_spend(check->context, 2 + text.length);
    const gm_language language = language_of(check->validator, where, pattern);
    return (!language.dfa && !language.runner) || gm_language_holds(language, text);
}

bool gm_check_pattern(const gm_check *check, const gm_json *keyword) {
    return gm_matches_pattern(check, keyword, keyword->text, check->value->text) ||
           GM_FAULT(check, keyword, "%s must match the pattern %s", gm_show(check->context, check->value),
                    gm_show(check->context, keyword));
}

static bool has_format(const gm_check *check, gm_text name, gm_text text) {
    gm_context *context = check->context;
    /* No DFA can decide these three. */
    if (gm_text_is(name, "regex"))
        return gm_is_regex(context, text);
    if (gm_text_is(name, "hostname") || gm_text_is(name, "idn-hostname"))
        return gm_is_hostname(context, text, gm_text_is(name, "idn-hostname"));
    return gm_format_accepts(context, name, text);
}

static gm_language language_of_keyword(void *validator, const gm_json *pattern) {
    return language_of(validator, pattern, pattern->text);
}

static gm_format_effect effect_of(const gm_check *check, const gm_json *format) {
    gm_context *context = check->context;
    gm_validator *validator = check->validator;
    const uintptr_t use[] = {(uintptr_t)format, check->value->type};
    bool added = false;
    const uint32_t number = gm_intern(context, &validator->formats, use, sizeof use, &added);
    if (added) {
        gm_format_effect effect = {0};
        effect.applies = check->value->type == GM_JSON_NUMBER
                             ? gm_format_width(context, check->schema, format->text, &effect.width)
                             : !gm_format_is_overruled(context, check->schema, format->text,
                                                       language_of_keyword, validator);
        GM_PUSH(context, validator->effects, effect);
    }
    return validator->effects.items[number];
}

bool gm_check_format(const gm_check *check, const gm_json *keyword) {
    gm_context *context = check->context;
    const gm_json *value = check->value;
    if (value->type == GM_JSON_STRING)
        return has_format(check, keyword->text, value->text) || !effect_of(check, keyword).applies ||
               GM_FAULT(check, keyword, "%s is not a valid %s", gm_show(context, value), keyword->text.bytes);
    const gm_format_effect effect = effect_of(check, keyword);
    return !effect.applies ||
           gm_numbers_contain(context, &effect.width, gm_decimal_parse_clamped(context, value->text)) ||
           GM_FAULT(check, keyword, "%s is outside the range of %s", gm_show(context, value),
                    keyword->text.bytes);
}

bool gm_check_spelling(const gm_check *check, const gm_json *keyword) {
    static const char SCALAR[] = "^(true|false|-?(0|[1-9]\\d*)(\\.\\d+)?([eE][+-]?\\d+)?)$";
    const gm_text text = check->value->text;
    const bool scalar = gm_matches_pattern(check, keyword, (gm_text){SCALAR, sizeof SCALAR - 1}, text);
    return (scalar && gm_apply(check, keyword, gm_json_parse(check->context, text), gm_quietly(check))) ||
           GM_FAULT(check, keyword, "%s must spell a value of the schema %s",
                    gm_show(check->context, check->value), gm_show(check->context, keyword));
}
