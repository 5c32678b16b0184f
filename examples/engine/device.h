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
/* Returns a side stream, whose work comes after what the stream holds now and runs beside what it gets next.
 */
void *device_fork(void);
/* The stream's later work comes after the side stream's. */
void device_join(void);
/* Records what `step` enqueues, once. */
void device_record(void (*step)(void));
/* Runs the recording, and waits for it. */
void device_replay(void);
void device_close(void);

#endif
