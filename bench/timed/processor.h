/* What the decode benchmark needs of a CPU or a GPU besides <gramask/batch.h>. A failure ends the program. */
#ifndef GM_BENCH_PROCESSOR_H
#define GM_BENCH_PROCESSOR_H

#include <gramask/batch.h>

typedef void gm_work(void *argument, void *recording);

typedef struct gm_processor {
    const char *name;
    gm_device device;
    void *stream;
    /* Host memory from which the processor can copy without the host's help. */
    void *(*allocate_pinned)(size_t bytes);
    void (*free_pinned)(void *memory);
    /* These two only enqueue their work. */
    void (*fill)(void *memory, size_t bytes, void *stream);
    void (*copy)(void *to, const void *from, size_t bytes, void *stream);
    void (*wait)(void *stream);
    /* A recording holds what `work` enqueues: on a GPU, as a graph. Its marks start and stop a clock in
       turn, and playing it returns that clock's nanoseconds. */
    void *(*record)(gm_work *work, void *argument, void *stream);
    void (*mark)(void *recording, void *stream);
    uint64_t (*play)(void *recording, void *stream);
    void (*free_recording)(void *recording);

    /* The rest are a GPU's alone, and only enqueue their work. */
    /* Returns a side stream that runs beside `stream` from here until the join. */
    void *(*fork)(void *stream);
    void (*join)(void *stream);
    void (*run_empty_kernel)(void *stream);
    /* Reads memory with the whole device, as a layer of a model reads its weights. */
    void (*sweep)(void *memory, size_t bytes, void *stream);
    /* By a kernel of XGrammar's design, on dense rows of bf16 whose width is a multiple of 8. */
    void (*apply_as_usual)(const gm_bitmask *bitmask, const gm_logits *logits, void *stream);
} gm_processor;

/* Each adds the processor's name to the results' context, and returns false where there is none. */
bool gm_open_cpu(gm_processor *processor);
bool gm_open_gpu(gm_processor *processor);

#endif
