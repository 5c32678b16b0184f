/* The grammar cache. One lock guards the tree, the list and the counts; no compile runs under it.
 *
 * An entry is in the tree from when a thread starts to compile it, and joins the list of recent entries
 * when it is finished. The tree and each thread that works on it or waits for it hold one reference. */
#define _XOPEN_SOURCE 700
#include "front/front.h"
#include "table/grammar.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <time.h>

enum { POLL_NANOSECONDS = 2000000, NANOSECONDS_PER_SECOND = 1000000000 };

typedef struct cached {
    TAILQ_ENTRY(cached) recent;
    size_t references;
    size_t bytes; /* as counted against the cap */
    bool finished;
    gm_grammar *grammar; /* or, where it is NULL, */
    gm_error error;
    size_t key_length;
    char key[];
} cached;

struct gm_cache {
    gm_vocab *vocab;
    size_t max_bytes;
    pthread_mutex_t lock;
    pthread_cond_t finished;
    void *tree;
    TAILQ_HEAD(, cached) recent; /* the least recently used first */
    gm_cache_statistics statistics;
};

typedef struct query {
    const gm_vocab *vocab;
    gm_source source;
    gm_text text;
    const gm_compile_options *given;
    gm_compile_options options; /* at full size */
    cached *fresh;              /* holds the key, and goes into the tree on a miss */
} query;

static int compare_keys(const void *first, const void *second) {
    const cached *a = first;
    const cached *b = second;
    if (a->key_length != b->key_length)
        return a->key_length < b->key_length ? -1 : 1;
    return memcmp(a->key, b->key, a->key_length);
}

static void release(cached *item) {
    if (--item->references)
        return;
    gm_grammar_free(item->grammar);
    free(item);
}

static void evict(gm_cache *cache, cached *item) {
    TAILQ_REMOVE(&cache->recent, item, recent);
    cache->statistics.entries--;
    cache->statistics.bytes -= item->bytes;
    cache->statistics.evictions++;
    tdelete(item, &cache->tree, compare_keys);
    release(item);
}

/* Another try could end differently. */
static bool is_transient(gm_status status) {
    return status == GM_ERROR_CANCELLED || status == GM_ERROR_MEMORY;
}

static void finish(gm_cache *cache, cached *item) {
    item->finished = true;
    (void)pthread_cond_broadcast(&cache->finished);
    item->bytes =
        sizeof *item + item->key_length + (item->grammar ? gm_grammar_table_bytes(item->grammar) : 0);
    if (is_transient(item->error.status) || item->bytes > cache->max_bytes) {
        tdelete(item, &cache->tree, compare_keys);
        item->references--;
        return;
    }
    while (item->bytes > cache->max_bytes - cache->statistics.bytes)
        evict(cache, TAILQ_FIRST(&cache->recent));
    TAILQ_INSERT_TAIL(&cache->recent, item, recent);
    cache->statistics.entries++;
    cache->statistics.bytes += item->bytes;
}

static gm_status give_result(const cached *item, gm_grammar **out, gm_error *error) {
    *out = item->grammar ? gm_grammar_retain(item->grammar) : NULL;
    *error = item->error;
    return item->error.status;
}

static void compile(gm_cache *cache, const query *wanted) {
    cached *item = wanted->fresh;
    item->references++;
    cache->statistics.misses++;
    (void)pthread_mutex_unlock(&cache->lock);
    gm_compile_source(cache->vocab, wanted->source, wanted->text, wanted->given, &item->grammar,
                      &item->error);
    (void)pthread_mutex_lock(&cache->lock);
    finish(cache, item);
}

/* False where the caller cancels first. Its callback runs outside the lock. */
static bool await(gm_cache *cache, const cached *item, const gm_compile_options *options) {
    while (!item->finished && !options->cancelled)
        (void)pthread_cond_wait(&cache->finished, &cache->lock);
    bool cancelled = false;
    while (!item->finished && !cancelled) {
        struct timespec until;
        clock_gettime(CLOCK_MONOTONIC, &until);
        until.tv_nsec += POLL_NANOSECONDS;
        until.tv_sec += until.tv_nsec / NANOSECONDS_PER_SECOND;
        until.tv_nsec %= NANOSECONDS_PER_SECOND;
        (void)pthread_cond_timedwait(&cache->finished, &cache->lock, &until);
        (void)pthread_mutex_unlock(&cache->lock);
        cancelled = options->cancelled(options->cancelled_argument);
        (void)pthread_mutex_lock(&cache->lock);
    }
    return !cancelled;
}

static gm_status look_up(gm_cache *cache, const query *wanted, gm_grammar **out, gm_error *error) {
    for (;;) {
        cached *const *node = tsearch(wanted->fresh, &cache->tree, compare_keys);
        if (!node)
            return gm_set_error(error, GM_ERROR_MEMORY, "out of memory");
        cached *item = *node;
        if (item == wanted->fresh) {
            compile(cache, wanted);
            return give_result(item, out, error);
        }
        if (item->finished) {
            TAILQ_REMOVE(&cache->recent, item, recent);
            TAILQ_INSERT_TAIL(&cache->recent, item, recent);
        }
        item->references++;
        const bool cancelled = !await(cache, item, &wanted->options);
        const gm_status status = cancelled ? GM_ERROR_CANCELLED : give_result(item, out, error);
        release(item);
        if (cancelled)
            return gm_set_error(error, status, "the compile was cancelled");
        if (!is_transient(status)) {
            cache->statistics.hits++;
            return status;
        }
    }
}

static void prepare(gm_context *context, void *argument) {
    query *wanted = argument;
    gm_ir ir = {.context = context, .vocab = wanted->vocab};
    const gm_text key = gm_ir_key(&ir, gm_read_source(&ir, wanted->source, wanted->text));
    wanted->options = context->options;
    wanted->fresh = malloc(sizeof(cached) + key.length);
    if (!wanted->fresh)
        gm_fail(context, GM_ERROR_MEMORY, NULL, "out of memory");
    *wanted->fresh = (cached){.references = 1, .key_length = key.length};
    memcpy(wanted->fresh->key, key.bytes, key.length);
}

gm_status gm_cache_compile(gm_cache *cache, gm_source source, const char *text, size_t length,
                           const gm_compile_options *options, gm_grammar **out, gm_error *error) {
    if (out)
        *out = NULL;
    if (!cache || !out || (!text && length))
        return gm_set_error(error, GM_ERROR_ARGUMENT, "cache, text or out is NULL");
    query wanted = {
        .vocab = cache->vocab, .source = source, .text = {text ? text : "", length}, .given = options};
    gm_status status = gm_context_run(options, prepare, &wanted, error);
    if (status != GM_OK)
        return status;

    gm_error unwanted;
    (void)pthread_mutex_lock(&cache->lock);
    status = look_up(cache, &wanted, out, error ? error : &unwanted);
    release(wanted.fresh);
    (void)pthread_mutex_unlock(&cache->lock);
    return status;
}

gm_status gm_cache_create(const gm_vocab *vocab, size_t max_bytes, gm_cache **out, gm_error *error) {
    if (out)
        *out = NULL;
    if (!vocab || !out)
        return gm_set_error(error, GM_ERROR_ARGUMENT, "vocab or out is NULL");
    gm_cache *cache = malloc(sizeof *cache);
    if (!cache)
        return gm_set_error(error, GM_ERROR_MEMORY, "out of memory");
    *cache = (gm_cache){.vocab = gm_vocab_retain(vocab), .max_bytes = max_bytes};
    TAILQ_INIT(&cache->recent);
    (void)pthread_mutex_init(&cache->lock, NULL);
    pthread_condattr_t attributes;
    (void)pthread_condattr_init(&attributes);
    (void)pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    (void)pthread_cond_init(&cache->finished, &attributes);
    (void)pthread_condattr_destroy(&attributes);
    *out = cache;
    return gm_set_error(error, GM_OK, "%s", "");
}

gm_status gm_cache_get_statistics(gm_cache *cache, gm_cache_statistics *statistics) {
    if (!cache || !statistics || statistics->size < sizeof statistics->size)
        return GM_ERROR_ARGUMENT;
    (void)pthread_mutex_lock(&cache->lock);
    gm_cache_statistics now = cache->statistics;
    (void)pthread_mutex_unlock(&cache->lock);
    now.size = statistics->size;
    memcpy(statistics, &now, now.size < sizeof now ? now.size : sizeof now);
    return GM_OK;
}

void gm_cache_free(gm_cache *cache) {
    if (!cache)
        return;
    while (!TAILQ_EMPTY(&cache->recent))
        evict(cache, TAILQ_FIRST(&cache->recent));
    (void)pthread_cond_destroy(&cache->finished);
    (void)pthread_mutex_destroy(&cache->lock);
    gm_vocab_free(cache->vocab);
    free(cache);
}
