/* The batch under test, on whichever device the program was asked for, and short ways to call it. */
#ifndef GM_RIG_H
#define GM_RIG_H

#include "support/test.h"
#include "vector/vector.h"

#include <gramask/batch.h>

enum { RIG_GRAMMARS = 32, RIG_BUFFERS = 128, MAX_WORDS = 4096 };

typedef struct test_rig {
    gm_device device;
    const gm_vector_variant *vector; /* on the CPU */
    gm_vocab *vocab;
    gm_batch *batch;
    uint32_t size; /* of the vocabulary */
    int32_t stop;  /* its first stop token */
    gm_error error;
    uint64_t draws;
    gm_grammar *grammars[RIG_GRAMMARS];
    void *buffers[RIG_BUFFERS];
    size_t grammar_count, buffer_count;
} test_rig;

extern test_rig rig;

/* Takes the vocabulary; NULL means the built-in one. Options left at 0 are small. */
void rig_open(gm_vocab *vocab, gm_batch_options options);
int rig_close(void **state);
#define RIG_TEST(test) cmocka_unit_test_teardown(test, rig_close)

#define OK(call) check_ok(call, __FILE__, __LINE__)
void check_ok(gm_status status, const char *file, int line);
/* The call must have been given &rig.error. */
#define REFUSED(call, status, part)                                                                          \
    do {                                                                                                     \
        assert_int_equal(call, status);                                                                      \
        assert_contains(rig.error.message, part);                                                            \
    } while (0)

#define SIZED(type, ...) (&(type){.size = sizeof(type), __VA_ARGS__})
#define ROWS(...) SIZED(gm_batch_rows, __VA_ARGS__)
#define LOGITS(...) SIZED(gm_logits, __VA_ARGS__)
#define JOIN(slot, ...) OK(gm_batch_join(rig.batch, slot, SIZED(gm_request, __VA_ARGS__), NULL, &rig.error))

/* Seeded afresh for each test. */
uint32_t draw(uint32_t bound);

/* A schema, GBNF, or a regex after "re:". The rig frees it; `uploaded` also uploads it. */
const gm_grammar *compiled(const char *source, const gm_compile_options *options);
const gm_grammar *uploaded(const char *source);
int32_t token_of(const char *text);

/* A copy of exactly that size, so that an overrun is caught. It lasts until free_buffers or the test's end.
 */
void *to_device(const void *from, size_t bytes);
#define INTS(...) ((int32_t *)to_device((int32_t[]){__VA_ARGS__}, sizeof((int32_t[]){__VA_ARGS__})))
void from_device(void *to, const void *from, size_t bytes);
void free_buffers(void);
#define ASSERT_INTS(device, ...)                                                                             \
    check_ints(device, (int32_t[]){__VA_ARGS__}, sizeof((int32_t[]){__VA_ARGS__}) / 4, __FILE__, __LINE__)
void check_ints(const int32_t *device, const int32_t *expected, size_t count, const char *file, int line);

/* ---- One slot at a time ---- */

void advance(int32_t slot, int32_t token);
/* A token for each byte. */
void feed(int32_t slot, const char *text);
void roll_back(int32_t slot, int32_t count);
gm_slot_status status_of(int32_t slot);
/* The result lasts until the next call. */
const uint32_t *mask_of(int32_t slot);
bool allows(int32_t slot, int32_t token);
uint32_t allowed_count(int32_t slot);

static inline bool has_bit(const uint32_t *words, uint32_t bit) {
    return (words[bit / 32] >> bit % 32 & 1U) != 0;
}

/* ---- The groups of tests, each in the file of its name ---- */

int run_engine_cases(void);
int run_shapes(void);
int run_operations(void);
int run_sampling(void);
int run_requests(void);
int run_budgets(void);
int run_eviction(void);
int run_faults(void);
int run_device_header(void);
int run_replay(void);
int run_corpus(void); /* in replay.c */

#endif
