/* Many threads on one vocabulary and one cache. `make sanitize` runs this under ThreadSanitizer.
 * cmocka's assertions belong to the main thread, so the others only record what they saw. */
#define _GNU_SOURCE
#include "support/test.h"

#include <gramask/cache.h>
#include <gramask/validate.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>

enum { THREADS = 8, ROUNDS = 24, WORDS = 64 };

static const struct {
    gm_source source;
    const char *text, *document;
} samples[] = {
    {GM_SOURCE_JSON_SCHEMA, "{\"properties\":{\"on\":{\"format\":\"date\"}}}", "{\"on\":\"2024-02-29\"}"},
    {GM_SOURCE_JSON_SCHEMA, "{\"items\":{\"pattern\":\"^\\\\p{Lu}\\\\p{Script=Greek}$\"}}", "[\"Aλ\"]"},
    {GM_SOURCE_JSON_SCHEMA, "{\"oneOf\":[{\"multipleOf\":3},{\"minimum\":10}]}", "11"},
    {GM_SOURCE_JSON_SCHEMA, "{\"format\":\"email\"}", "\"a@example.com\""},
    {GM_SOURCE_REQUEST, "{\"messages\":[],\"response_format\":{\"type\":\"json_object\"}}", "{\"a\":[1]}"},
    {GM_SOURCE_REGEX, "[a-z]+\\d{2}", "abc12"},
    {GM_SOURCE_GBNF, "root ::= \"(\" root* \")\"", "(()())"},
};

typedef struct worker {
    pthread_t thread;
    gm_cache *cache;
    size_t first_sample;
    gm_compile_options options;
    unsigned passed;
    gm_status status;
} worker;

static bool masks_allow(const gm_grammar *grammar, const char *document) {
    gm_matcher *matcher = NULL;
    bool allowed = gm_matcher_create(grammar, &matcher) == GM_OK;
    for (const uint8_t *byte = (const uint8_t *)document; allowed && *byte; byte++) {
        uint32_t words[WORDS];
        allowed = gm_matcher_fill_bitmask(matcher, words, WORDS) == GM_OK &&
                  words[*byte / 32] >> *byte % 32 & 1 && gm_matcher_accept_token(matcher, *byte) == GM_OK;
    }
    allowed = allowed && gm_matcher_is_complete(matcher);
    gm_matcher_free(matcher);
    return allowed;
}

static bool validates(const char *schema, const char *document) {
    gm_report *report = NULL;
    const bool valid =
        gm_validate(schema, strlen(schema), document, strlen(document), NULL, &report, NULL) == GM_OK &&
        gm_report_outcome(report) == GM_OUTCOME_VALUE;
    gm_report_free(report);
    return valid;
}

static void *use_samples(void *argument) {
    worker *self = argument;
    for (size_t round = 0; round < ROUNDS; round++) {
        const size_t i = (self->first_sample + round) % COUNT(samples);
        gm_grammar *grammar = NULL;
        gm_cache_compile(self->cache, samples[i].source, samples[i].text, strlen(samples[i].text), NULL,
                         &grammar, NULL);
        self->passed +=
            masks_allow(grammar, samples[i].document) &&
            (samples[i].source != GM_SOURCE_JSON_SCHEMA || validates(samples[i].text, samples[i].document));
        gm_grammar_free(grammar);
    }
    return NULL;
}

/* The cache keeps its vocabulary alive. */
static gm_cache *create_cache(size_t max_bytes) {
    gm_vocab *vocab = NULL;
    gm_cache *cache = NULL;
    assert_int_equal(gm_vocab_builtin(&vocab, NULL), GM_OK);
    assert_int_equal(gm_cache_create(vocab, max_bytes, &cache, NULL), GM_OK);
    gm_vocab_free(vocab);
    return cache;
}

static gm_cache_statistics free_cache(gm_cache *cache) {
    gm_cache_statistics statistics = {.size = sizeof statistics};
    assert_int_equal(gm_cache_get_statistics(cache, &statistics), GM_OK);
    gm_cache_free(cache);
    return statistics;
}

static gm_cache_statistics run_workers(size_t max_bytes) {
    gm_cache *cache = create_cache(max_bytes);
    worker workers[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        workers[i] = (worker){.cache = cache, .first_sample = i / 2};
        assert_int_equal(pthread_create(&workers[i].thread, NULL, use_samples, &workers[i]), 0);
    }
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_join(workers[i].thread, NULL), 0);
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(workers[i].passed, ROUNDS);
    const gm_cache_statistics statistics = free_cache(cache);
    assert_int_equal(statistics.hits + statistics.misses, THREADS * ROUNDS);
    assert_in_range(statistics.bytes, 0, max_bytes);
    return statistics;
}

static void each_text_is_compiled_once_while_there_is_room(void **state) {
    (void)state;
    const gm_cache_statistics roomy = run_workers(SIZE_MAX);
    assert_int_equal(roomy.misses, COUNT(samples));
    assert_true(run_workers(roomy.bytes - 1).evictions > 0);
    assert_int_equal(run_workers(0).entries, 0);
}

/* A compile that a test holds still inside its callback, and then cancels. */
typedef struct gate {
    unsigned free_polls;
    sem_t reached, opened;
} gate;

static bool cancel_at_gate(void *argument) {
    gate *held = argument;
    if (held->free_polls-- > 0)
        return false;
    sem_post(&held->reached);
    sem_wait(&held->opened);
    return true;
}

static bool signal_at_gate(void *argument) {
    gate *held = argument;
    if (held->free_polls-- == 0)
        sem_post(&held->reached);
    return false;
}

static void *compile_one_text(void *argument) {
    worker *self = argument;
    gm_grammar *grammar = NULL;
    self->status = gm_cache_compile(self->cache, GM_SOURCE_REGEX, "a+", 2, &self->options, &grammar, NULL);
    gm_grammar_free(grammar);
    return NULL;
}

/* The first poll comes while the key is made; by the second, the thread is compiling or waiting. */
static void start_until_gate(worker *self, gm_cache *cache, bool (*callback)(void *), gate *held) {
    held->free_polls = 1;
    assert_int_equal(sem_init(&held->reached, 0, 0), 0);
    assert_int_equal(sem_init(&held->opened, 0, 0), 0);
    *self = (worker){
        .cache = cache,
        .options = {.size = sizeof self->options, .cancelled = callback, .cancelled_argument = held}};
    assert_int_equal(pthread_create(&self->thread, NULL, compile_one_text, self), 0);
    assert_int_equal(sem_wait(&held->reached), 0);
}

static gm_status open_gate(worker *self, gate *held) {
    assert_int_equal(sem_post(&held->opened), 0);
    assert_int_equal(pthread_join(self->thread, NULL), 0);
    return self->status;
}

static void a_cancellation_ends_only_its_own_call(void **state) {
    (void)state;
    gm_cache *cache = create_cache(SIZE_MAX);
    enum { COMPILER, IMPATIENT, PATIENT, ROLES };
    worker workers[ROLES];
    gate gates[ROLES];
    for (int role = 0; role < ROLES; role++)
        start_until_gate(&workers[role], cache, role == PATIENT ? signal_at_gate : cancel_at_gate,
                         &gates[role]);
    assert_int_equal(open_gate(&workers[IMPATIENT], &gates[IMPATIENT]), GM_ERROR_CANCELLED);
    assert_int_equal(open_gate(&workers[COMPILER], &gates[COMPILER]), GM_ERROR_CANCELLED);
    assert_int_equal(open_gate(&workers[PATIENT], &gates[PATIENT]), GM_OK);
    const gm_cache_statistics statistics = free_cache(cache);
    assert_int_equal(statistics.misses, 2);
    assert_int_equal(statistics.entries, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_text_is_compiled_once_while_there_is_room),
        cmocka_unit_test(a_cancellation_ends_only_its_own_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
