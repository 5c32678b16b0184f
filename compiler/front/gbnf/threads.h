/* Threads: the readings of the text so far that are still alive inside the machine's top frame.
 *
 * A thread is member << 32 | path. The member says which of the frame's callers it would return to. The
 * path lists the nodes that it will return to, outermost first, for those of its calls that have no frame
 * yet, and then the node where it stands. An empty path has ended the frame's block. */
#ifndef GM_THREADS_H
#define GM_THREADS_H

#include "core/position.h"
#include "front/gbnf/network.h"

/* One byte may have to push a frame for each call that a path holds. */
enum { GM_MAX_PENDING_CALLS = GM_LOG_FRAMES };

typedef struct gm_path {
    const uint32_t *nodes;
    uint32_t length;
} gm_path;

typedef GM_VECTOR(uint64_t) gm_threads;

typedef struct gm_paths {
    gm_context *context;
    const gm_rules *grammar;
    const gm_network *network;
    gm_interner known;
} gm_paths;

static inline uint32_t gm_thread_member(uint64_t thread) {
    return (uint32_t)(thread >> 32);
}

gm_path gm_thread_path(const gm_paths *paths, uint64_t thread);
/* The thread whose path is `outer` and then `inner`. Refuses the grammar if that has too many calls. */
uint64_t gm_thread(gm_paths *paths, uint32_t member, gm_path outer, gm_path inner);
/* Adds the threads that follow from reading `byte`, with the calls and returns that come straight after. */
void gm_thread_advance(gm_paths *paths, uint64_t thread, uint32_t byte, gm_threads *out);
/* The fewest bytes that end the frame's block with `room` levels to spare, or GM_UNREACHED. */
uint64_t gm_thread_cost(const gm_paths *paths, uint64_t thread, uint32_t room);

#endif
