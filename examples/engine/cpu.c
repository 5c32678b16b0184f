/* The engine's step on the CPU, where each call is done when it returns. */
#include "device.h"

#include <stdlib.h>
#include <string.h>

const gm_device device_kind = GM_DEVICE_CPU;

static void (*recording)(void);

void *device_open(void) {
    return NULL;
}

void *device_allocate_shared(size_t bytes) {
    void *memory = malloc(bytes);
    if (!memory)
        abort();
    return memory;
}

void device_free_shared(void *memory) {
    free(memory);
}

void device_copy(void *to, const void *from, size_t bytes) {
    memcpy(to, from, bytes);
}

void *device_fork(void) {
    return NULL;
}

void device_join(void) {}

void device_record(void (*step)(void)) {
    recording = step;
}

void device_replay(void) {
    recording();
}

void device_close(void) {}
