/* Patterns and formats. Each becomes a DFA once, so matching never backtracks. */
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
    job->language = gm_pattern_language(context, job->pattern, false);
}

bool gm_matches_pattern(const gm_check *check, const gm_json *where, gm_text pattern, gm_text text) {
    gm_context *context = check->context;
    bool added = false;
    gm_validator *validator = check->validator;
    const uint32_t number = gm_intern(context, &validator->patterns, pattern.bytes, pattern.length, &added);
    if (added) {
        pattern_job job = {.where = where, .pattern = pattern};
        gm_run_or_skip(context, build_pattern, &job);
        GM_PUSH(context, validator->languages, job.language);
    }
    gm_spend(context, 2 + text.length);
    const gm_language language = validator->languages.items[number];
    return !language.dfa || gm_language_holds(language, text);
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

bool gm_check_format(const gm_check *check, const gm_json *keyword) {
    return has_format(check, keyword->text, check->value->text) ||
           GM_FAULT(check, keyword, "%s is not a valid %s", gm_show(check->context, check->value),
                    keyword->text.bytes);
}
