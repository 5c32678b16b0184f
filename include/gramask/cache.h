/* Gramask: a cache of compiled grammars, so that equal schemas share one. Any thread may use it at any time.
 *
 * JSON texts are equal when they differ only in whitespace and string escapes; key order counts, since it
 * orders the output. Request bodies are equal when their constraints are, whatever their messages. The
 * options are part of the key, apart from `cancelled` and a tool trigger or closer that nothing uses. */
#ifndef GRAMASK_CACHE_H
#define GRAMASK_CACHE_H

#include <gramask/gramask.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct gm_cache gm_cache;

/* Which gm_compile_ call reads the text. */
typedef enum gm_source {
    GM_SOURCE_JSON_SCHEMA = 0,
    GM_SOURCE_REQUEST = 1,
    GM_SOURCE_REGEX = 2,
    GM_SOURCE_GBNF = 3,
    GM_SOURCE_STRUCTURAL_TAG = 4,
    GM_SOURCE_LARK = 5
} gm_source;

/* Set `size` before the call. */
typedef struct gm_cache_statistics {
    size_t size;
    size_t entries, bytes;
    uint64_t hits, misses, evictions;
} gm_cache_statistics;

/* Holds at most `max_bytes` of tables and keys, and drops the least recently used first. */
GM_API gm_status gm_cache_create(const gm_vocab *vocab, size_t max_bytes, gm_cache **out, gm_error *error);
/* Gives what the gm_compile_ call would, and remembers refusals too. Free the grammar as any other: it
   outlives its eviction and the cache. While another thread compiles an equal text, this call waits for
   that result and polls its own `cancelled`. Unequal texts compile in parallel. */
GM_API gm_status gm_cache_compile(gm_cache *cache, gm_source source, const char *text, size_t length,
                                  const gm_compile_options *options, gm_grammar **out, gm_error *error);
GM_API gm_status gm_cache_get_statistics(gm_cache *cache, gm_cache_statistics *statistics);
/* No other call on the cache may be running. */
GM_API void gm_cache_free(gm_cache *cache);

#ifdef __cplusplus
}
#endif
#endif
