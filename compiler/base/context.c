/* The arena, the work budget and the one place where a failed compile unwinds. */
#include "base/context.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { FIRST_BLOCK = 64 << 10, HUGE_PAGE = 2 << 20, POLL_INTERVAL = 1 << 16, BYTES_PER_UNIT = 32 };

/* An allocation of this many bytes has a block to itself. */
#if defined(__SANITIZE_ADDRESS__) || defined(GM_SEPARATE_ALLOCATIONS)
enum { SEPARATE_BYTES = 0 }; /* so that the sanitizer sees each object's bounds */
#else
enum { SEPARATE_BYTES = HUGE_PAGE };
#endif

struct gm_block {
    struct gm_block *previous, *next;
    size_t size;
    _Alignas(16) char bytes[];
};

enum { MAX_STRUCT_BYTES = 4096 }; /* a larger size was never set, and must not be followed */

gm_status gm_read_struct(void *ours, size_t size, const void *given, const char *name, gm_error *error) {
    const size_t given_size = given ? *(const size_t *)given : 0;
    if (given_size < sizeof given_size || given_size > MAX_STRUCT_BYTES)
        return gm_set_error(error, GM_ERROR_ARGUMENT, "`%s` is NULL, or its size is not set", name);
    for (size_t at = size; at < given_size; at++)
        if (((const char *)given)[at])
            return gm_set_error(
                error, GM_ERROR_ARGUMENT,
                "`%s` sets a field at byte %zu, which this release of the library doesn't know; "
                "upgrade the library, or leave the field zero",
                name, at);
    memcpy(ours, given, given_size < size ? given_size : size);
    return GM_OK;
}

#define DEFAULT(field, value) (options->field = options->field ? options->field : (value))

static void read_options(gm_context *context, const gm_compile_options *given) {
    gm_compile_options *options = &context->options;
    if (given && gm_read_struct(options, sizeof *options, given, "options", &context->error) != GM_OK)
        gm_fail_again(context);
    DEFAULT(max_whitespace, 64);
    DEFAULT(max_depth, 32);
    DEFAULT(max_input_bytes, 16U << 20);
    DEFAULT(max_input_nesting, 256);
    DEFAULT(max_states, 1000000);
    DEFAULT(max_table_bytes, 128U << 20);
    DEFAULT(max_memory_bytes, 768U << 20);
    DEFAULT(max_work, 120000000);
    if (options->max_depth > 64)
        gm_fail(context, GM_ERROR_ARGUMENT, NULL, "max_depth is %u; the most is 64", options->max_depth);
    if (options->any_order && options->schema_order)
        gm_fail(context, GM_ERROR_ARGUMENT, NULL, "any_order and schema_order exclude each other");
    if ((unsigned)options->whitespace > GM_WHITESPACE_SPACED)
        gm_fail(context, GM_ERROR_ARGUMENT, NULL, "options.whitespace is not a gm_whitespace");
}

gm_status gm_attempt(gm_context *context, gm_task *task, void *argument) {
    jmp_buf escape;
    jmp_buf *const outer = context->escape;
    const gm_json *const where = context->where;
    context->escape = &escape;
    if (setjmp(escape) == 0) {
        task(context, argument);
        context->error.status = GM_OK;
    }
    context->escape = outer;
    context->where = where;
    return context->error.status;
}

void gm_fail_again(gm_context *context) {
    longjmp(*context->escape, 1);
}

typedef struct run {
    const gm_compile_options *options;
    gm_task *task;
    void *argument;
} run;

static void start(gm_context *context, void *argument) {
    const run *call = argument;
    read_options(context, call->options);
    gm_poll(context);
    call->task(context, call->argument);
}

static void free_blocks(struct gm_block *last) {
    while (last) {
        struct gm_block *block = last;
        last = block->previous;
        free(block);
    }
}

gm_status gm_context_run(const gm_compile_options *options, gm_task *task, void *argument, gm_error *error) {
    gm_context context = {0};
    run call = {options, task, argument};
    const gm_status status = gm_attempt(&context, start, &call);
    free_blocks(context.blocks);
    free_blocks(context.spares);
    if (error)
        *error = status == GM_OK ? (gm_error){0} : context.error;
    return status;
}

void gm_poll(gm_context *context) {
    const gm_compile_options *options = &context->options;
    if (context->work > options->max_work)
        gm_fail(context, GM_ERROR_LIMIT, context->suspect.where,
                "too complex: the compile needs more than max_work (%llu)%s",
                (unsigned long long)options->max_work, context->suspect.cause ? context->suspect.cause : "");
    if (options->cancelled && options->cancelled(options->cancelled_argument))
        gm_fail(context, GM_ERROR_CANCELLED, NULL, "the compile was cancelled");
    const uint64_t left = options->max_work - context->work;
    context->next_poll = context->work + (left < POLL_INTERVAL ? left + 1 : POLL_INTERVAL);
}

static _Noreturn void fail_memory_limit(gm_context *context) {
    gm_fail(context, GM_ERROR_LIMIT, NULL, "too large: the compile needs more than max_memory_bytes (%zu)",
            context->options.max_memory_bytes);
}

/* Not aligned_alloc: glibc can't fit such a block into the hole that an equal one left, so its heap grows
   with each compile. */
void *gm_allocate_pages(size_t bytes) {
    char *block = malloc(bytes ? bytes : 1);
    if (block && bytes >= HUGE_PAGE) {
        const size_t before = (uintptr_t)block % (size_t)sysconf(_SC_PAGESIZE);
        madvise(block - before, before + bytes, MADV_HUGEPAGE);
    }
    return block;
}

static struct gm_block *link_block(gm_context *context, struct gm_block *block) {
    block->previous = context->blocks;
    block->next = NULL;
    if (block->previous)
        block->previous->next = block;
    return context->blocks = block;
}

/* A spare block of at least `least` bytes if there is one, since its pages are in place; else a new one. */
static struct gm_block *add_block(gm_context *context, size_t least, size_t bytes) {
    struct gm_block **best = NULL;
    for (struct gm_block **spare = &context->spares; *spare; spare = &(*spare)->previous)
        if ((*spare)->size >= least && (!best || (*spare)->size < (*best)->size))
            best = spare;
    if (best && least != 0) {
        struct gm_block *block = *best;
        *best = block->previous;
        return link_block(context, block);
    }
    if (bytes > context->options.max_memory_bytes - context->memory)
        fail_memory_limit(context);
    gm_spend(context, bytes / BYTES_PER_UNIT);
    struct gm_block *block = gm_allocate_pages(sizeof *block + bytes);
    if (!block)
        gm_fail(context, GM_ERROR_MEMORY, NULL, "out of memory");
    block->size = bytes;
    context->memory += bytes;
    return link_block(context, block);
}

/* A small block is not worth keeping, and a sanitizer must see each one freed. */
static void retire_block(gm_context *context, struct gm_block *block) {
    *(block->next ? &block->next->previous : &context->blocks) = block->previous;
    if (block->previous)
        block->previous->next = block->next;
    if (SEPARATE_BYTES == 0 || block->size < HUGE_PAGE) {
        context->memory -= block->size;
        free(block);
        return;
    }
    block->previous = context->spares;
    context->spares = block;
}

static void *take(gm_context *context, size_t count, size_t size) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
        fail_memory_limit(context);
    if (bytes + 1 > SEPARATE_BYTES)
        return add_block(context, bytes, bytes)->bytes;
    bytes = bytes ? (bytes + 15) & ~(size_t)15 : 16;
    if (bytes > (size_t)(context->free_end - context->free_begin)) {
        const size_t wanted = FIRST_BLOCK + context->memory / 2;
        const size_t large = 2 * (size_t)HUGE_PAGE - sizeof(struct gm_block);
        const bool roomy = large <= (context->options.max_memory_bytes - context->memory) / 2;
        const size_t block = wanted < HUGE_PAGE / 4 ? wanted & ~(size_t)15 : roomy ? large : HUGE_PAGE / 4;
        if (bytes > block / 2)
            return add_block(context, bytes, bytes)->bytes;
        struct gm_block *added = add_block(context, bytes, block);
        context->free_begin = added->bytes;
        context->free_end = added->bytes + added->size;
    }
    context->free_begin += bytes;
    return context->free_begin - bytes;
}

void *gm_allocate(gm_context *context, size_t count, size_t size) {
    void *items = take(context, count, size);
    return memset(items, 0, count * size);
}

void *gm_duplicate(gm_context *context, const void *items, size_t count, size_t size) {
    void *copy = take(context, count, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

void *gm_grow(gm_context *context, void *items, uint32_t *capacity, size_t needed, size_t size) {
    if (needed > INT32_MAX)
        fail_memory_limit(context);
    size_t larger = *capacity ? (size_t)*capacity * 2 : 4;
    larger = larger < needed ? needed : larger;
    void *grown = take(context, larger, size);
    if (*capacity)
        memcpy(grown, items, *capacity * size);
    *capacity = (uint32_t)larger;
    return grown;
}

void gm_release(gm_context *context, void *items, size_t bytes) {
    if (items && bytes + 1 > SEPARATE_BYTES)
        retire_block(context, (struct gm_block *)((char *)items - offsetof(struct gm_block, bytes)));
}

void *gm_relocate(gm_context *context, void *items, uint32_t *capacity, size_t needed, size_t size) {
    const size_t bytes = *capacity * size;
    void *grown = gm_grow(context, items, capacity, needed, size);
    gm_release(context, items, bytes);
    return grown;
}

/* It has an empty block of its own, since any other might be released. */
gm_checkpoint gm_checkpoint_here(gm_context *context) {
    add_block(context, 0, 0);
    return (gm_checkpoint){context->blocks, context->free_begin, context->free_end, context->warnings,
                           context->suspect};
}

void gm_rewind(gm_context *context, const gm_checkpoint *checkpoint) {
    for (struct gm_block *block = context->blocks, *previous = NULL; block != checkpoint->block;
         block = previous) {
        previous = block->previous;
        retire_block(context, block);
    }
    context->free_begin = checkpoint->free_begin;
    context->free_end = checkpoint->free_end;
    context->warnings = checkpoint->warnings;
    context->suspect = checkpoint->suspect;
}
