/* What the benchmark programs share: a clock, arguments, and failing with a message. */
#ifndef GM_BENCH_SUPPORT_H
#define GM_BENCH_SUPPORT_H

#include <gramask/gramask.h>

#define GM_LENGTH(array) (sizeof(array) / sizeof *(array))

/* Prints the message and exits with status 2. */
_Noreturn void gm_die(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Dies with the error's message unless the status is GM_OK. */
void gm_insist(gm_status status, const gm_error *error);
/* Returns `pointer`, or dies where it is NULL. */
void *gm_need(void *pointer);
#define GM_ZEROED(type, count) ((type *)gm_need(calloc((size_t)(count) + 1, sizeof(type))))
/* Makes room for item number `count` in an array that has only ever grown by this call. */
void *gm_make_room(void *items, size_t count, size_t size);

uint64_t gm_now_ns(void);
/* Number `index` of the seed's random numbers, strictly between 0 and 1. */
double gm_uniform(uint32_t seed, uint64_t index);
/* Dies, naming `option`, unless `text` is a whole number from `least` to `most`. */
uint32_t gm_parse_number(const char *option, const char *text, uint32_t least, uint32_t most);
/* The built-in vocabulary where `path` is NULL. */
gm_vocab *gm_open_vocab(const char *path);
bool gm_grammar_accepts(const gm_grammar *grammar, const char *text);
/* How many of the matcher's masks so far were made in a state without a row. */
uint64_t gm_rowless_masks(const gm_matcher *matcher);
/* What gm_matcher_fill_bitmask should give, from a walk of every token and no row. */
void gm_fill_reference_mask(const gm_matcher *matcher, uint32_t *words, size_t word_count);

static inline bool gm_mask_allows(const uint32_t *words, int32_t token) {
    return (words[token / 32] >> (token % 32) & 1U) != 0;
}

#endif
