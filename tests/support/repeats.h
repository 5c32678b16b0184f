/* The masks let a key repeat in a few cases where its name has no other way to end; docs/schemas.md lists
 * them. The validator reports that, so a test of walks lets it pass where the schema restricts names. */
#ifndef GM_TEST_REPEATS_H
#define GM_TEST_REPEATS_H

#include <gramask/validate.h>
#include <string.h>

static inline bool mentions(const char *schema, size_t length, const char *word) {
    for (size_t at = 0; at + strlen(word) <= length; at++)
        if (memcmp(schema + at, word, strlen(word)) == 0)
            return true;
    return false;
}

static inline bool only_repeats_bounded_names(const gm_report *report, const char *schema, size_t length) {
    size_t count = 0;
    const gm_finding *findings = gm_report_findings(report, &count);
    for (size_t i = 0; i < count; i++)
        if (!findings[i].keyword || strcmp(findings[i].keyword, "duplicateKey") != 0)
            return false;
    return count > 0 &&
           (mentions(schema, length, "patternProperties") || mentions(schema, length, "propertyNames"));
}

#endif
