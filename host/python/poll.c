/* The `cancelled` callback of the Python package. Asking Python takes the GIL, which a busy thread keeps for
 * milliseconds, and a compile polls far more often than that. So it is asked only a small share of the time.
 */
#define _POSIX_C_SOURCE 200809L
#include <gramask/gramask.h>
#include <time.h>

/* The work between two questions takes at least this many times as long as the last one did. */
#define WORK_PER_WAIT 20
#define LONGEST_PAUSE_SECONDS 0.1

typedef struct gm_python_poller {
    bool (*ask)(void);
    double next_time;
} gm_python_poller;

GM_API bool gm_python_poll(void *argument);

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

bool gm_python_poll(void *argument) {
    gm_python_poller *poller = argument;
    const double start = now();
    if (start < poller->next_time)
        return false;
    if (poller->ask())
        return true;
    const double end = now();
    const double pause = WORK_PER_WAIT * (end - start);
    poller->next_time = end + (pause < LONGEST_PAUSE_SECONDS ? pause : LONGEST_PAUSE_SECONDS);
    return false;
}
