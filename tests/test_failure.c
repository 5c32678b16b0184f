/* Fails each allocation of a call in turn, and finds GM_ERROR_MEMORY and no leak. The linker sends the
 * library's allocations here, and cJSON and ICU are given the same functions. */
#define _GNU_SOURCE
#include "support/test.h"

#include <cjson/cJSON.h>
#include <errno.h>
#include <gramask/batch.h>
#include <gramask/cache.h>
#include <gramask/validate.h>
#include <string.h>
#include <unicode/uclean.h>

#define INPUTS GM_SOURCE_DIR "/tests/fuzz/inputs/"

static long allocations, doomed = -1, live;

static bool may_allocate(void) {
    return allocations++ != doomed;
}

static void *counted(void *memory) {
    live += memory != NULL;
    return memory;
}

/* NOLINTBEGIN(readability-identifier-naming): the linker's names */
void *__real_malloc(size_t bytes), *__wrap_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t size), *__wrap_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t bytes), *__wrap_realloc(void *memory, size_t bytes);
void *__real_aligned_alloc(size_t alignment, size_t bytes),
    *__wrap_aligned_alloc(size_t alignment, size_t bytes);
int __real_posix_memalign(void **out, size_t alignment, size_t bytes),
    __wrap_posix_memalign(void **out, size_t alignment, size_t bytes);
void __real_free(void *memory), __wrap_free(void *memory);
/* NOLINTEND(readability-identifier-naming) */

void *__wrap_malloc(size_t bytes) {
    return may_allocate() ? counted(__real_malloc(bytes)) : NULL;
}

void *__wrap_calloc(size_t count, size_t size) {
    return may_allocate() ? counted(__real_calloc(count, size)) : NULL;
}

void *__wrap_realloc(void *memory, size_t bytes) {
    if (!memory)
        return __wrap_malloc(bytes);
    return may_allocate() ? __real_realloc(memory, bytes) : NULL;
}

void *__wrap_aligned_alloc(size_t alignment, size_t bytes) {
    return may_allocate() ? counted(__real_aligned_alloc(alignment, bytes)) : NULL;
}

int __wrap_posix_memalign(void **out, size_t alignment, size_t bytes) {
    const int result = may_allocate() ? __real_posix_memalign(out, alignment, bytes) : ENOMEM;
    live += result == 0;
    return result;
}

void __wrap_free(void *memory) {
    live -= memory != NULL;
    __real_free(memory);
}

static void *icu_allocate(const void *context, size_t bytes) {
    (void)context;
    return __wrap_malloc(bytes);
}

static void *icu_reallocate(const void *context, void *memory, size_t bytes) {
    (void)context;
    return __wrap_realloc(memory, bytes);
}

static void icu_free(const void *context, void *memory) {
    (void)context;
    __wrap_free(memory);
}

/* Makes some calls, stops at the first failure and frees all that it made. */
typedef gm_status scenario(const char *input, gm_error *error);

/* Under AddressSanitizer each object of the arena is an allocation, which makes too many to try them all. */
enum { MOST_TRIES = 400 };

static void fail_each_allocation(scenario *run, const char *input) {
    gm_error error = {0};
    for (int round = 0; round < 2; round++) { /* the first fills ICU's caches */
        allocations = 0;
        run(input, &error);
        assert_string_equal(error.message, "");
    }
    const long needed = allocations;
    const long before = live;
    assert_true(needed > 0);
    for (long turn = 0; turn < needed; turn += needed / MOST_TRIES + 1) {
        allocations = 0;
        doomed = turn;
        const gm_status status = run(input, &error);
        doomed = -1;
        assert_int_equal(status, GM_ERROR_MEMORY);
        assert_int_equal(error.status, GM_ERROR_MEMORY);
        assert_non_null(strcasestr(error.message, "memory"));
        assert_int_equal(live, before);
    }
}

static gm_vocab *vocab;

static const char schema[] = "{\"properties\":{\"a\":{\"pattern\":\"^\\\\p{Zs}$\"},\"b\":{\"oneOf\":[{"
                             "\"minimum\":3},{\"enum\":[4,\"x\"]}]},"
                             "\"c\":{\"$ref\":\"#\"},\"d\":{\"format\":\"unheard-of\"}}}";

static gm_status load_vocab(const char *path, gm_error *error) {
    gm_vocab *loaded = NULL;
    const gm_status status =
        path ? gm_vocab_load(path, NULL, &loaded, error) : gm_vocab_builtin(&loaded, error);
    gm_vocab_free(loaded);
    return status;
}

static void vocabularies(void **state) {
    (void)state;
    fail_each_allocation(load_vocab, NULL);
    fail_each_allocation(load_vocab, INPUTS "vocab/plain.tiktoken");
    fail_each_allocation(load_vocab, INPUTS "vocab/byte_fallback.json");
    fail_each_allocation(load_vocab, INPUTS "vocab/llama.gguf");
}

/* `lenient` must not take a failed allocation for a keyword that it may skip. */
static gm_status compile_through_a_cache(const char *request, gm_error *error) {
    const gm_compile_options options = {
        .size = sizeof options, .lenient = true, .tool_trigger = "<", .tool_closer = ">"};
    gm_cache *cache = NULL;
    gm_grammar *grammar = NULL;
    gm_status status = gm_cache_create(vocab, SIZE_MAX, &cache, error);
    if (status == GM_OK)
        status =
            gm_cache_compile(cache, GM_SOURCE_REQUEST, request, strlen(request), &options, &grammar, error);
    gm_grammar_free(grammar);
    gm_cache_free(cache);
    return status;
}

static void every_front_end(void **state) {
    (void)state;
    const char *const requests[] = {
        schema, "{\"messages\":[],\"guided_regex\":\"(?=.*a)[a-c]{2,4}\"}",
        "{\"messages\":[],\"guided_choice\":[\"yes\",\"no\"]}",
        "{\"messages\":[],\"guided_grammar\":\"root ::= \\\"(\\\" root* \\\")\\\"\"}",
        "{\"messages\":[],\"tools\":[{\"name\":\"f\",\"input_schema\":{}}]}"};
    for (size_t i = 0; i < COUNT(requests); i++)
        fail_each_allocation(compile_through_a_cache, requests[i]);
}

static gm_status validate_and_rewrite(const char *text, gm_error *error) {
    gm_report *reports[3] = {NULL};
    gm_status status = gm_validate(schema, strlen(schema), text, strlen(text), NULL, &reports[0], error);
    if (status == GM_OK)
        status = gm_strict_check(schema, strlen(schema), NULL, &reports[1], error);
    if (status == GM_OK)
        status = gm_strict_rewrite(schema, strlen(schema), NULL, &reports[2], error);
    for (size_t i = 0; i < COUNT(reports); i++)
        gm_report_free(reports[i]);
    return status;
}

static void reports(void **state) {
    (void)state;
    fail_each_allocation(validate_and_rewrite, "{\"a\":\"x\",\"c\":{\"b\":4}}");
    fail_each_allocation(validate_and_rewrite, "{\"a\":");
}

static gm_grammar *grammar;

static gm_status save_and_load(const char *path, gm_error *error) {
    gm_grammar *loaded = NULL;
    gm_status status = gm_grammar_save(grammar, path, error);
    if (status == GM_OK)
        status = gm_grammar_load(vocab, path, &loaded, error);
    gm_grammar_free(loaded);
    return status;
}

static gm_status make_matchers(const char *unused, gm_error *error) {
    (void)unused;
    gm_matcher *matchers[2] = {NULL};
    gm_status status = gm_matcher_create(grammar, &matchers[0]);
    if (status == GM_OK)
        status = gm_matcher_clone(matchers[0], &matchers[1]);
    gm_matcher_free(matchers[0]);
    gm_matcher_free(matchers[1]);
    *error = status == GM_OK ? (gm_error){0} : (gm_error){.status = status, .message = "memory"};
    return status;
}

static gm_status make_a_batch(const char *unused, gm_error *error) {
    (void)unused;
    const gm_batch_options options = {.size = sizeof options, .slot_count = 2, .arena_bytes = 1 << 20};
    gm_batch *batch = NULL;
    void *buffer = NULL;
    gm_status status = gm_batch_create(vocab, &options, &batch, error);
    if (status == GM_OK)
        status = gm_batch_upload(batch, grammar, NULL, error);
    if (status == GM_OK)
        status = gm_batch_create_buffer(batch, 64, &buffer, error);
    gm_batch_free_buffer(batch, buffer);
    gm_batch_free(batch);
    return status;
}

static void files_matchers_and_batches(void **state) {
    (void)state;
    assert_int_equal(gm_compile_json_schema(vocab, schema, strlen(schema), NULL, &grammar, NULL), GM_OK);
    fail_each_allocation(save_and_load, scratch_path("table"));
    fail_each_allocation(make_matchers, NULL);
    fail_each_allocation(make_a_batch, NULL);
    gm_grammar_free(grammar);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(vocabularies),
        cmocka_unit_test(every_front_end),
        cmocka_unit_test(reports),
        cmocka_unit_test(files_matchers_and_batches),
    };
    UErrorCode status = U_ZERO_ERROR;
    u_setMemoryFunctions(NULL, icu_allocate, icu_reallocate, icu_free, &status);
    cJSON_InitHooks(&(cJSON_Hooks){__wrap_malloc, __wrap_free});
    assert_int_equal(gm_vocab_builtin(&vocab, NULL), GM_OK);
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    gm_vocab_free(vocab);
    return failed;
}
