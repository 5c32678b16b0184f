/* Threads: the readings of the text so far that are still alive inside the machine's top frame.
 *
 * A thread is member << 32 | path. The member says which of the frame's callers it would return to. The
 * path lists the nodes that it will return to, outermost first, for those of its calls that have no frame
 * yet, and then the node where it stands. An empty path has ended the frame's block. If that was open, the
 * thread also holds the byte that ended it, which its callers have yet to read. */
#ifndef GM_THREADS_H
#define GM_THREADS_H

#include "core/position.h"
#include "ir/pushdown/network.h"

/* One byte may have to push a frame for each call of recursion that a path holds. Those of shared rules can
   wait. */
enum { GM_MAX_PENDING_CALLS = GM_LOG_FRAMES, GM_LONGEST_PATH = 2 * GM_MAX_PENDING_CALLS + 1 };

typedef struct gm_path {
    const uint32_t *nodes;
    uint32_t length;
} gm_path;

typedef GM_VECTOR(uint64_t) gm_threads;

typedef struct gm_paths {
    gm_context *context;
    const gm_rules *grammar;
    const gm_network *network;
    gm_clashes *clashes;
    gm_interner known;
    gm_interner pairs; /* of nodes that subsume.c has compared */
    GM_VECTOR(uint32_t) verdicts;
    uint32_t searches;
    bool has_ended_text, has_dropped_reading; /* and warned of it */
} gm_paths;

static inline uint32_t gm_thread_member(uint64_t thread) {
    return (uint32_t)(thread >> 32);
}

/* In a tidy set, the place after the last thread of the member at `first`. */
static inline uint32_t gm_end_of_member(const gm_threads *threads, uint32_t first) {
    uint32_t end = first;
    while (end < threads->count &&
           gm_thread_member(threads->items[end]) == gm_thread_member(threads->items[first]))
        end++;
    return end;
}

gm_path gm_thread_path(const gm_paths *paths, uint64_t thread);
/* The thread whose path is `outer` and then `inner`. Ends the attempt if that has too many calls. */
uint64_t gm_make_thread(gm_paths *paths, uint32_t member, gm_path outer, gm_path inner);
/* Adds the threads that stand at `node` inside those calls, or at the calls and returns that come straight
   after it. */
void gm_thread_enter(gm_paths *paths, uint32_t member, gm_path callers, uint32_t node, gm_threads *out);
/* Adds the threads that follow from reading `symbol`. */
void gm_thread_advance(gm_paths *paths, uint64_t thread, uint32_t symbol, gm_threads *out);
/* Adds the threads that follow from the end of the innermost call, or of the frame's block if there is none.
   `byte` is the one before which an open block ended, or GM_ABSENT. */
void gm_thread_return(gm_paths *paths, uint32_t member, gm_path callers, uint32_t byte, gm_threads *out);
/* That byte, of a thread that has ended. */
uint32_t gm_unread_byte(const gm_paths *paths, uint64_t thread);
/* Whether the whole text may end here, given whether it may once the frame's block has. */
bool gm_path_may_end(const gm_paths *paths, gm_path path, bool frame_may_end);
/* The fewest bytes that end the frame's block with `room` levels to spare, or GM_UNREACHED. */
uint64_t gm_thread_cost(const gm_paths *paths, uint64_t thread, uint32_t room);

static inline uint32_t gm_thread_node(const gm_paths *paths, uint64_t thread) {
    const gm_path path = gm_thread_path(paths, thread);
    return path.nodes[path.length - 1];
}

typedef struct gm_edge_range {
    const gm_dfa_edge *first, *end;
} gm_edge_range;

/* Its node's edges on the symbols from `low` up to `end`. */
gm_edge_range gm_thread_edges(const gm_paths *paths, uint64_t thread, uint32_t low, uint32_t end);

/* ---- riders.c ---- */

/* Riders are limited to this depth, since one byte may have to pop every frame that they are in. */
enum { GM_DEEPEST_RIDE = 32 };

static inline bool gm_has_riders(const gm_paths *paths) {
    return !paths->clashes->no_riders && !paths->grammar->has_latches && paths->grammar->cuts.count > 0;
}

/* GM_ABSENT where no frame is due. Otherwise a number that tells gm_rides who rides in it. May drop threads.
 */
uint32_t gm_frame_due(gm_paths *paths, gm_threads *threads);
bool gm_rides(const gm_paths *paths, uint64_t thread, uint32_t farthest);
/* Drops the threads that can't finish in `room`. */
void gm_keep_viable(const gm_paths *paths, gm_threads *threads, uint32_t room);
/* For threads that can. False where the riders lack room, so that some threads had to be dropped. */
bool gm_seat_riders(const gm_paths *paths, gm_threads *threads, uint32_t farthest, uint32_t room);
/* Before a pop. Drops threads, or ends the attempt, where some return while others are in many calls. */
void gm_limit_carried_calls(gm_paths *paths, gm_threads *threads, uint32_t room);

/* ---- keywords.c ---- */

bool gm_has_keyword_and_name(const gm_paths *paths, const gm_threads *threads);
/* For such threads: adds those that follow from an ASCII byte. */
void gm_advance_past_keyword(gm_paths *paths, const gm_threads *threads, uint32_t byte, gm_threads *out);
/* The least cost of some of them. */
uint64_t gm_cost_beside_keywords(gm_paths *paths, const gm_threads *threads, uint32_t room);

/* ---- undecided.c ---- */

/* Ends the attempt, and has the next one do without riders. `node` is to blame. */
_Noreturn void gm_give_up_riders(const gm_paths *paths, uint32_t node);
bool gm_is_in_free_text(const gm_paths *paths, uint64_t thread);

/* For a path with too many calls. Fails, after noting a clash if another attempt may do better. */
_Noreturn void gm_fail_undecided(const gm_paths *paths, gm_path outer, gm_path inner);
/* Drops from `after` the free text that has run beside nested calls for too long, or notes a clash. */
void gm_end_free_text(gm_paths *paths, const gm_threads *before, gm_threads *after);
/* Ends the attempt where free text beside calls has taken too many states. */
void gm_check_patience(const gm_paths *paths, uint32_t state_count);

/* ---- Sets of threads ---- */

typedef struct gm_path_lengths {
    uint32_t shortest, longest;
} gm_path_lengths;

/* Sorts them and drops repeats. */
void gm_threads_tidy(const gm_paths *paths, gm_threads *threads);
/* In subsume.c. */
void gm_drop_covered_threads(gm_paths *paths, gm_threads *threads);
/* Replaces `out` by a tidy set. A thread that has ended the frame's block reads nothing more. */
void gm_threads_advance(gm_paths *paths, const gm_threads *threads, uint32_t symbol, gm_threads *out);
uint32_t gm_threads_intern(const gm_paths *paths, gm_interner *known, const gm_threads *threads, bool *added);
gm_path_lengths gm_threads_lengths(const gm_paths *paths, const gm_threads *threads);
/* The least of their costs. */
uint64_t gm_threads_cost(const gm_paths *paths, const gm_threads *threads, uint32_t room);
/* More room than this makes no difference to them. */
uint32_t gm_threads_ample_room(const gm_paths *paths, const gm_threads *threads);
/* The symbols from `low` up to `end` at which some thread's edge starts or has ended, in order. */
void gm_threads_cuts(const gm_paths *paths, const gm_threads *threads, uint32_t low, uint32_t end,
                     gm_threads *cuts);

static inline gm_threads gm_interned_threads(const gm_interner *known, uint32_t number) {
    const gm_interned entry = known->entries.items[number];
    return (gm_threads){(uint64_t *)entry.key, entry.bytes / sizeof(uint64_t), 0};
}

#endif
