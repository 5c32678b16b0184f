/* What the benchmark programs share: a clock, arguments, and failing with a message. */
#include "support/support.h"
#include "matcher/matcher.h"
#include "sequence/noise.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

void gm_die(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)fprintf(stderr, "%s: ", program_invocation_short_name);
    (void)vfprintf(stderr, format, arguments);
    (void)fputc('\n', stderr);
    va_end(arguments);
    exit(2);
}

void gm_insist(gm_status status, const gm_error *error) {
    if (status != GM_OK)
        gm_die("%s", error->message);
}

void *gm_need(void *pointer) {
    if (!pointer)
        gm_die("out of memory");
    return pointer;
}

void *gm_make_room(void *items, size_t count, size_t size) {
    const bool full = (count & (count - 1)) == 0;
    return full ? gm_need(realloc(items, (count ? 2 * count : 1) * size)) : items;
}

uint64_t gm_now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

double gm_uniform(uint32_t seed, uint64_t index) {
    return (double)(gm_mix(gm_mix(seed + 1ULL) + index) >> 11 | 1U) * 0x1p-53;
}

uint32_t gm_parse_number(const char *option, const char *text, uint32_t least, uint32_t most) {
    char *end = NULL;
    const long long value = strtoll(text, &end, 10);
    if (end == text || *end || value < least || value > most)
        gm_die("%s takes a whole number from %u to %u, not '%s'", option, least, most, text);
    return (uint32_t)value;
}

gm_vocab *gm_open_vocab(const char *path) {
    gm_vocab *vocab = NULL;
    gm_error error;
    gm_insist(path ? gm_vocab_load(path, NULL, &vocab, &error) : gm_vocab_builtin(&vocab, &error), &error);
    return vocab;
}

bool gm_grammar_accepts(const gm_grammar *grammar, const char *text) {
    gm_matcher *matcher = NULL;
    (void)gm_matcher_create(grammar, &matcher);
    const size_t length = strlen(text);
    const bool accepted =
        gm_matcher_accept_text(gm_need(matcher), text, length) == length && gm_matcher_is_complete(matcher);
    gm_matcher_free(matcher);
    return accepted;
}

uint64_t gm_rowless_masks(const gm_matcher *matcher) {
    return matcher->rowless_steps;
}

void gm_fill_reference_mask(const gm_matcher *matcher, uint32_t *words, size_t word_count) {
    gm_mask_reference(matcher->grammar, &matcher->sequence.position, GM_NO_BUDGET, words, word_count);
    const gm_vocab *vocab = matcher->grammar->vocab;
    for (uint32_t i = 0; i < vocab->stop_count && gm_matcher_is_complete(matcher); i++)
        words[vocab->stop_tokens[i] / 32] |= 1U << vocab->stop_tokens[i] % 32;
}
