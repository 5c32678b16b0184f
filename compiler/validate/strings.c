/* Patterns and formats. Each becomes a DFA once, so matching never backtracks. */
#include "validate/check.h"

#include "base/utf8.h"
#include "validate/hostname.h"
#include "validate/regex_syntax.h"

static bool contains(gm_context *context, const gm_language *language, gm_text text) {
    if (!language->dfa)
        return true;
    gm_spend(context, 2 + text.length);
    const size_t length = gm_utf8_count(text.bytes, text.length);
    return length >= language->min && length <= language->max && gm_dfa_run(language->dfa, text) != 0;
}

static gm_language *entry_for(gm_context *context, gm_languages *known, gm_text text, bool *added) {
    const uint32_t number = gm_intern(context, &known->texts, text.bytes, text.length, added);
    if (*added)
        GM_PUSH(context, known->entries, (gm_language){0});
    return &known->entries.items[number];
}

typedef struct pattern_job {
    const gm_json *where;
    gm_text pattern;
    gm_language *language;
} pattern_job;

static void build_pattern(gm_context *context, void *argument) {
    const pattern_job *job = argument;
    context->where = job->where;
    *job->language = gm_pattern_language(context, job->pattern, false);
}

bool gm_matches_pattern(const gm_check *check, const gm_json *where, gm_text pattern, gm_text text) {
    gm_context *context = check->context;
    bool added = false;
    gm_language *entry = entry_for(context, &check->validator->patterns, pattern, &added);
    if (added) {
        const gm_status status = gm_attempt(context, build_pattern, &(pattern_job){where, pattern, entry});
        const bool skipped = status == GM_ERROR_UNSUPPORTED && context->options.lenient;
        if (status != GM_OK && !skipped)
            gm_fail_again(context);
    }
    return contains(context, entry, text);
}

bool gm_check_pattern(const gm_check *check, const gm_json *keyword) {
    gm_expect_type(check, keyword, GM_JSON_STRING);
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

    bool added = false;
    gm_language *entry = entry_for(context, &check->validator->formats, name, &added);
    if (added && gm_format_language(context, name, true, entry) == GM_FORMAT_UNKNOWN)
        entry->dfa = NULL;
    return contains(context, entry, text);
}

bool gm_check_format(const gm_check *check, const gm_json *keyword) {
    gm_expect_type(check, keyword, GM_JSON_STRING);
    return has_format(check, keyword->text, check->value->text) ||
           GM_FAULT(check, keyword, "%s is not a valid %s", gm_show(check->context, check->value),
                    keyword->text.bytes);
}
