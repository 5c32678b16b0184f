/* What the engine needs of the processor that runs its steps: cuda.c is for a GPU, and cpu.c does without. */
#ifndef ENGINE_DEVICE_H
#define ENGINE_DEVICE_H

#include <gramask/batch.h>

extern const gm_device device_kind;

/* Returns the stream. */
void *device_open(void);
/* Memory that both the host and the device reach. */
void *device_allocate_shared(size_t bytes);
void device_free_shared(void *memory);
/* In stream order. */
void device_copy(void *to, const void *from, size_t bytes);
/* Records what `step` enqueues, once. */
void device_record(void (*step)(void));
/* Runs the recording, and waits for it. */
void device_replay(void);
void device_close(void);

#endif
