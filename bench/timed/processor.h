/* What the decode benchmark needs of a CPU or a GPU besides <gramask/batch.h>. A failure ends the program. */
#ifndef GM_BENCH_PROCESSOR_H
#define GM_BENCH_PROCESSOR_H

#include <gramask/batch.h>

typedef void gm_work(void *argument);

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
    /* A recording holds what `work` enqueues: on a GPU, as a graph. Playing it returns the nanoseconds. */
    void *(*record)(gm_work *work, void *argument, void *stream);
    uint64_t (*play)(void *recording, void *stream);
    void (*free_recording)(void *recording);
} gm_processor;

/* Each adds the processor's name to the results' context, and returns false where there is none. */
bool gm_open_cpu(gm_processor *processor);
bool gm_open_gpu(gm_processor *processor);

#endif
