/* A batch, and the backends that hold its memory and run its calls. */
#ifndef GM_BATCH_H
#define GM_BATCH_H

#include "batch/arena.h"
#include "sequence/call.h"
#include "vector/vector.h"

typedef struct gm_backend {
    /* Sets batch->state. `close` follows even where it fails. */
    gm_status (*open)(gm_batch *batch, const gm_batch_options *options, gm_error *error);
    void (*close)(gm_batch *batch);
    /* Blocks. `*out` is set, and must be freed, even where only filling it fails. The memory holds `content`,
       or zeros where that is NULL. But its first `scratch_bytes` are written before they are used, so their
       pages may be left untouched. */
    gm_status (*allocate)(gm_batch *batch, size_t bytes, size_t scratch_bytes, const void *content,
                          void **out, gm_error *error);
    void (*deallocate)(gm_batch *batch, void *memory);
    /* Both are in stream order. A copy waits; after an upload the caller may reuse `from` at once. */
    gm_status (*copy)(gm_batch *batch, void *to, const void *from, size_t bytes, void *stream,
                      gm_error *error);
    gm_status (*upload)(gm_batch *batch, void *to, const void *from, size_t bytes, void *stream,
                        gm_error *error);
    gm_status (*run)(gm_batch *batch, const gm_call *call, void *stream, gm_error *error);
    /* It reads vocabularies and tables where they are, so the arena is only an account and there is no
     * `upload`. */
    bool is_host;
} gm_backend;

extern const gm_backend gm_cpu_backend, gm_cuda_backend;

struct gm_batch {
    const gm_backend *backend;
    void *state;
    void *own_stream; /* for what the library does of its own accord */
    gm_vocab *vocab;
    gm_arena arena;
    /* What the host last put in each slot. Forks happen on the device, and a graph repeats them unseen, so
       after the first this is only a hint. */
    const gm_grammar **slot_grammars;
    bool has_forked;
    gm_batch_view view;
    gm_ready_pool prepared, scratch; /* for gm_batch_prepare, and for whole steps */
    void *device_view, *device_vocab, *device_arena;
};

/* gm_batch_create with no self-check. */
gm_status gm_batch_open(const gm_vocab *vocab, const gm_batch_options *options, gm_batch **out,
                        gm_error *error);

/* Makes a CPU batch use this variant, and not the best one. */
void gm_cpu_set_vector(gm_batch *batch, const gm_vector_variant *vector);

#endif
