/* Formats as languages. Each DFA is built on first use and then serves every compile of the process: it is
 * immutable, and published by one atomic exchange. No compile's budget pays for it, so whether a schema fits
 * its limits never depends on what was compiled before. */
#include "automata/regex/format_patterns.h"
#include "automata/regex/pattern.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

typedef enum reading { SUBSET, STANDARD, SUPERSET, READING_COUNT } reading;

typedef struct kept_language {
    gm_language language;
    gm_dfa dfa;
    gm_dfa_edge edges[]; /* then the DFA's offsets and labels */
} kept_language;

typedef struct job {
    const char *pattern;
    kept_language *result;
} job;

static void build(gm_context *context, void *argument) {
    job *task = argument;
    const gm_language language =
        gm_pattern_language(context, (gm_text){task->pattern, strlen(task->pattern)}, true);
    const gm_dfa *dfa = language.dfa;
    const size_t states = dfa->state_count;
    const size_t edges = dfa->first_edge[states];
    kept_language *kept =
        malloc(sizeof *kept + edges * sizeof(gm_dfa_edge) + (2 * states + 1) * sizeof(uint32_t));
    if (!kept)
        gm_fail(context, GM_ERROR_MEMORY, NULL, "out of memory");
    uint32_t *words = (uint32_t *)(kept->edges + edges);
    kept->dfa = (gm_dfa){.state_count = dfa->state_count,
                         .first_edge = memcpy(words, dfa->first_edge, (states + 1) * sizeof *words),
                         .edges = memcpy(kept->edges, dfa->edges, edges * sizeof(gm_dfa_edge)),
                         .labels = memcpy(words + states + 1, dfa->labels, states * sizeof *words)};
    kept->language = (gm_language){.dfa = &kept->dfa, .min = language.min, .max = language.max};
    task->result = kept;
}

static gm_language language_of(gm_context *context, const gm_format_patterns *format, reading wanted) {
    static _Atomic(kept_language *) built[GM_FORMAT_COUNT][READING_COUNT];
    const char *const patterns[] = {format->subset, format->standard, format->superset};
    wanted = patterns[wanted] ? wanted : STANDARD;
    _Atomic(kept_language *) *slot = &built[format - gm_formats][wanted];
    if (!atomic_load(slot)) {
        job task = {.pattern = patterns[wanted]};
        gm_error error;
        if (gm_context_run(NULL, build, &task, &error) != GM_OK)
            gm_fail(context, error.status, NULL, "%s", error.message);
        kept_language *none = NULL;
        if (!atomic_compare_exchange_strong(slot, &none, task.result))
            free(task.result); /* another thread was first */
    }
    return atomic_load(slot)->language;
}

static const gm_format_patterns *find(gm_text name) {
    for (const gm_format_patterns *format = gm_formats; format < gm_formats + GM_FORMAT_COUNT; format++)
        if (strlen(format->name) == name.length && memcmp(format->name, name.bytes, name.length) == 0)
            return format;
    return NULL;
}

gm_format_kind gm_format_language(gm_context *context, gm_text name, bool superset, gm_language *out) {
    const gm_format_patterns *format = find(name);
    if (!format)
        return GM_FORMAT_UNKNOWN;
    *out = language_of(context, format, superset ? SUPERSET : SUBSET);
    if (format->narrowed)
        return GM_FORMAT_NARROWED;
    return format->subset || format->superset ? GM_FORMAT_APPROXIMATE : GM_FORMAT_EXACT;
}

bool gm_format_contradicts(gm_context *context, gm_text name, gm_language language) {
    enum { MOST_UNROLLED = 64 }; /* a longer bound is loosened, which can only keep the format */
    const gm_format_patterns *format = find(name);
    if (!format)
        return false;
    const gm_dfa *both = gm_dfa_intersect(context, language_of(context, format, STANDARD).dfa, language.dfa);
    const uint32_t min = language.min < MOST_UNROLLED ? language.min : MOST_UNROLLED;
    const uint32_t max = language.max <= MOST_UNROLLED ? language.max : UINT32_MAX;
    if (min > 0 || max < UINT32_MAX)
        both = gm_dfa_intersect(context, both, gm_dfa_lengths(context, min, max));
    return both->state_count == 0;
}

static int minutes_at(const char *hh_mm) {
    return ((hh_mm[0] - '0') * 10 + hh_mm[1] - '0') * 60 + (hh_mm[3] - '0') * 10 + hh_mm[4] - '0';
}

/* In a well-formed time, a leap second belongs to the last minute of the day in UTC. */
static bool has_real_second(gm_text text) {
    const char *time = (const char *)memchr(text.bytes, ':', text.length) - strlen("hh");
    if (time[strlen("hh:mm:")] != '6')
        return true;
    const char *zone = text.bytes + text.length - strlen("+hh:mm");
    const int sign = (*zone == '+') - (*zone == '-');
    return (minutes_at(time) - (sign ? sign * minutes_at(zone + 1) : 0) + 1) % (24 * 60) == 0;
}

bool gm_format_accepts(gm_context *context, gm_text name, gm_text text) {
    const gm_format_patterns *format = find(name);
    gm_spend(context, text.length);
    return !format || (gm_language_holds(language_of(context, format, STANDARD), text) &&
                       (!format->has_time || has_real_second(text)));
}
