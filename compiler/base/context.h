/* One compile's arena, work budget, warnings and error. Everything is allocated from the arena, so a
 * failure anywhere jumps straight back to gm_context_run, which frees it all. */
#ifndef GM_CONTEXT_H
#define GM_CONTEXT_H

#include <gramask/gramask.h>
#include <setjmp.h>

typedef struct gm_json gm_json;

/* Bytes that may hold NUL. */
typedef struct gm_text {
    const char *bytes;
    size_t length;
} gm_text;

#define GM_VECTOR(type)                                                                                      \
    struct {                                                                                                 \
        type *items;                                                                                         \
        uint32_t count, capacity;                                                                            \
    }

typedef GM_VECTOR(gm_warning) gm_warnings;

/* What is likely to use up max_work, though perhaps in a later pass. */
typedef struct gm_suspect {
    const gm_json *where;
    const char *cause; /* static, and added to the message; NULL where nothing is suspected */
} gm_suspect;

typedef struct gm_context {
    gm_compile_options options; /* with the defaults filled in */
    const gm_json *where;       /* blamed by a failure that names no place of its own */
    gm_suspect suspect;
    gm_warnings warnings;

    uint64_t work, next_poll;
    char *free_begin, *free_end;
    struct gm_block *blocks, *spares;
    size_t memory;
    gm_error error;
    jmp_buf *escape;
} gm_context;

typedef void gm_task(gm_context *context, void *argument);

gm_status gm_context_run(const gm_compile_options *options, gm_task *task, void *argument, gm_error *error);
/* Runs a task inside a compile and returns its failure, which stays in context->error. */
gm_status gm_attempt(gm_context *context, gm_task *task, void *argument);
_Noreturn void gm_fail_again(gm_context *context);

/* `where` may be NULL. Its JSON Pointer is added to the message. */
_Noreturn void gm_fail(gm_context *context, gm_status status, const gm_json *where, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
/* A syntax error at a byte of `text`, reported with its line and column. */
_Noreturn void gm_fail_at(gm_context *context, gm_text text, size_t offset, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
/* A repeat of an earlier warning is dropped. */
void gm_warn(gm_context *context, gm_warning_kind kind, const gm_json *where, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
/* For code outside a compile. Returns `status`; `error` may be NULL. */
gm_status gm_set_error(gm_error *error, gm_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Copies a caller's sized struct into a zeroed one of ours. A field that is set past our end is refused. */
gm_status gm_read_struct(void *ours, size_t size, const void *given, const char *name, gm_error *error);

/* Charges the work budget and polls for cancellation. A unit is about 10 ns. */
void gm_poll(gm_context *context);
static inline void gm_spend(gm_context *context, uint64_t units) {
    context->work += units;
    if (context->work >= context->next_poll)
        gm_poll(context);
}

/* As malloc, but on huge pages where it is large, which spares page faults and misses of the TLB. */
void *gm_allocate_pages(size_t bytes);

/* Zeroed and 16-byte aligned; never NULL. */
void *gm_allocate(gm_context *context, size_t count, size_t size);
void *gm_duplicate(gm_context *context, const void *items, size_t count, size_t size);
char *gm_format(gm_context *context, const char *format, ...) __attribute__((format(printf, 2, 3)));
void *gm_grow(gm_context *context, void *items, uint32_t *capacity, size_t needed, size_t size);
/* Gives back one allocation, whole, that is not used again. Only a large one can serve again. */
void gm_release(gm_context *context, void *items, size_t bytes);
void *gm_relocate(gm_context *context, void *items, uint32_t *capacity, size_t needed, size_t size);

/* A rewind gives back all that was allocated since the checkpoint, and drops the warnings and suspect since.
 */
typedef struct gm_checkpoint {
    struct gm_block *block;
    char *free_begin, *free_end;
    gm_warnings warnings;
    gm_suspect suspect;
} gm_checkpoint;
gm_checkpoint gm_checkpoint_here(gm_context *context);
void gm_rewind(gm_context *context, const gm_checkpoint *checkpoint);

#define GM_NEW(context, type, count) ((type *)gm_allocate(context, count, sizeof(type)))
#define GM_RESERVE(context, vector, needed)                                                                  \
    ((needed) > (vector).capacity                                                                            \
         ? (void)((vector).items =                                                                           \
                      gm_grow(context, (vector).items, &(vector).capacity, needed, sizeof *(vector).items))  \
         : (void)0)
/* A vector that grows leaves its old items readable. This releases them, for one that nothing points into. */
#define GM_RESERVE_BY_MOVING(context, vector, needed)                                                        \
    ((needed) > (vector).capacity                                                                            \
         ? (void)((vector).items = gm_relocate(context, (vector).items, &(vector).capacity, needed,          \
                                               sizeof *(vector).items))                                      \
         : (void)0)
#define GM_RELEASE(context, vector)                                                                          \
    gm_release(context, (vector).items, (vector).capacity * sizeof *(vector).items)
/* The value is computed first, so it may itself push to the vector. */
#define GM_PUSH(context, vector, ...)                                                                        \
    do {                                                                                                     \
        __typeof__(*(vector).items) pushed_ = (__VA_ARGS__);                                                 \
        GM_RESERVE(context, vector, (size_t)(vector).count + 1);                                             \
        (vector).items[(vector).count++] = pushed_;                                                          \
    } while (0)

#endif
