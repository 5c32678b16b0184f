/* Patterns inside a grammar, substrings and lazy matches, as DFAs. */
#include "front/texts.h"

#include "automata/nfa.h"
#include "base/utf8.h"

typedef struct pattern_job {
    gm_text pattern;
    const gm_dfa *dfa;
} pattern_job;

const gm_dfa *gm_texts_of_language(gm_context *context, gm_language language) {
    if (language.min == 0 && language.max == GM_UNBOUNDED)
        return language.dfa;
    return gm_dfa_intersect(context, language.dfa, gm_dfa_lengths(context, language.min, language.max));
}

static void read_pattern(gm_context *context, void *argument) {
    pattern_job *job = argument;
    job->dfa = gm_texts_of_language(context, gm_pattern_language(context, job->pattern, true));
}

const gm_dfa *gm_texts_of_pattern(const gm_scanner *in, size_t offset, gm_text pattern) {
    gm_context *context = in->context;
    pattern_job job = {.pattern = pattern};
    const gm_status status = gm_attempt(context, read_pattern, &job);
    if (status == GM_OK)
        return job.dfa;
    if (status != GM_ERROR_SYNTAX && status != GM_ERROR_UNSUPPORTED)
        gm_fail_again(context);
    /* The pattern's own offsets are not those of the grammar. */
    const char *message = context->error.message, *place = strstr(message, ", at offset");
    const char *cause = gm_format(context, "in a regex: %.*s",
                                  (int)(place ? (size_t)(place - message) : strlen(message)), message);
    if (status == GM_ERROR_UNSUPPORTED)
        gm_refuse_at(in, offset, false, cause);
    GM_FAIL_AT(in, offset, "%s", cause);
}

const gm_dfa *gm_runs_of_chunks(gm_context *context, const gm_text *chunks, uint32_t count) {
    gm_nfa nfa = {.context = context};
    const uint32_t start = gm_nfa_add_state(&nfa), accept = gm_nfa_add_state(&nfa);
    uint32_t at = gm_nfa_add_state(&nfa);
    gm_nfa_add_epsilon(&nfa, start, accept);
    for (const gm_text *chunk = chunks; chunk < chunks + count; chunk++) {
        gm_nfa_add_epsilon(&nfa, start, at);
        for (size_t used = 0; used < chunk->length; at++) {
            uint32_t code = 0;
            used += gm_utf8_decode(chunk->bytes + used, chunk->length - used, &code);
            gm_nfa_add_edge(&nfa, at, code, code, gm_nfa_add_state(&nfa));
        }
        gm_nfa_add_epsilon(&nfa, at, accept);
    }
    return gm_nfa_determinize(&nfa, start, accept);
}

const gm_dfa *gm_shortest_texts(gm_context *context, const gm_dfa *dfa) {
    gm_dfa_builder builder = {.context = context};
    for (uint32_t state = 0; state < dfa->state_count; state++) {
        gm_dfa_add_state(&builder, dfa->labels[state]);
        for (uint32_t i = dfa->first_edge[state]; !dfa->labels[state] && i < dfa->first_edge[state + 1]; i++)
            gm_dfa_add_edge(&builder, state, dfa->edges[i].low, dfa->edges[i].high, dfa->edges[i].target);
    }
    return dfa->state_count ? gm_dfa_minimize(context, gm_dfa_finish(&builder)) : dfa;
}

/* States are taken once all their edges in have been, so those on or after a loop never are. */
uint32_t gm_most_bytes(gm_context *context, const gm_dfa *dfa) {
    if (dfa->state_count == 0)
        return 0;
    const gm_reversal into = gm_dfa_reverse(context, dfa);
    uint32_t *ready = GM_NEW(context, uint32_t, dfa->state_count),
             *entered = GM_NEW(context, uint32_t, dfa->state_count),
             *bytes = GM_NEW(context, uint32_t, dfa->state_count);
    uint32_t count = into.first[1] == 0, most = 0;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t state = ready[i];
        most = gm_most(most, bytes[state]);
        for (uint32_t j = dfa->first_edge[state]; j < dfa->first_edge[state + 1]; j++) {
            const uint32_t next = dfa->edges[j].target;
            bytes[next] = gm_most(bytes[next], bytes[state] + U8_LENGTH(dfa->edges[j].high));
            if (++entered[next] == into.first[next + 1] - into.first[next])
                ready[count++] = next;
        }
    }
    return count == dfa->state_count ? most : GM_UNBOUNDED;
}
