/* Decides which threads ride.
 *
 * Where some threads open call after call while others read the same text without them, as in  .* list  or
 * with a dangling else, a frame is pushed all the same. The others ride in it, as members that have nothing
 * left to do once they return. When only riders are left, the frame is popped.
 *
 * Threads are dropped here only at the depth limit, or where the text would need two stacks. The lead always
 * stays, and keeps its cost, so the promise of the plan before still holds. */
#include "automata/frontier.h"
#include "ir/pushdown/threads.h"

/* A thread may carry this many calls out of a frame that another has ended. */
enum { MOST_CARRIED = 2, FEWEST_NODES_TO_NARROW = 400 };
enum { BY_LENGTH = 2 * GM_LONGEST_PATH }; /* plus n: the threads whose paths are shorter than n ride */

static const gm_production *block_at(const gm_paths *paths, uint32_t node) {
    const gm_rules *grammar = paths->grammar;
    return &grammar->rules.items[grammar->blocks.items[paths->network->block_of[node]]];
}

static uint32_t calls_of_kind(const gm_paths *paths, uint64_t thread, gm_block_kind kind) {
    const gm_path path = gm_thread_path(paths, thread);
    uint32_t count = 0;
    for (uint32_t i = 1; i < path.length; i++)
        count += block_at(paths, path.nodes[i])->kind == kind;
    return count;
}

static uint32_t length_of(const gm_paths *paths, uint64_t thread) {
    return gm_thread_path(paths, thread).length;
}

/* The first member's cheapest thread. */
static uint64_t lead_of(const gm_paths *paths, const gm_threads *threads, uint32_t room) {
    uint64_t lead = threads->items[0];
    for (uint32_t i = 1; i < threads->count && gm_thread_member(threads->items[i]) == gm_thread_member(lead);
         i++)
        if (gm_thread_cost(paths, threads->items[i], room) < gm_thread_cost(paths, lead, room))
            lead = threads->items[i];
    return lead;
}

/* Its calls of recursion that have no frame. */
static uint32_t carried_calls(const gm_paths *paths, uint64_t thread) {
    return calls_of_kind(paths, thread, GM_BLOCK_ENCLOSED) + calls_of_kind(paths, thread, GM_BLOCK_DANGLING);
}

static bool is_deep(const gm_paths *paths, uint64_t thread) {
    return carried_calls(paths, thread) >= MOST_CARRIED;
}

/* In a small grammar most doubts about a bracket end before the next one opens, and its frame waits. */
static bool takes_riders(const gm_paths *paths, uint64_t thread) {
    return (carried_calls(paths, thread) > 0 && (paths->clashes->rides_early || paths->grammar->is_large)) ||
           calls_of_kind(paths, thread, GM_BLOCK_DANGLING) > 0;
}

typedef bool thread_test(const gm_paths *paths, uint64_t thread);

/* The place of the first thread that passes, or their count. */
static uint32_t find(const gm_paths *paths, const gm_threads *threads, thread_test *test) {
    uint32_t place = 0;
    while (place < threads->count && !test(paths, threads->items[place]))
        place++;
    return place;
}

static bool any(const gm_paths *paths, const gm_threads *threads, thread_test *test) {
    return find(paths, threads, test) < threads->count;
}

static void drop(const gm_paths *paths, gm_threads *threads, thread_test *test) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < threads->count; i++)
        if (!test(paths, threads->items[i]))
            threads->items[kept++] = threads->items[i];
    threads->count = kept;
}

static bool has_ended(const gm_paths *paths, uint64_t thread) {
    return length_of(paths, thread) == 0;
}

static bool reads_free_text(const gm_paths *paths, uint64_t thread) {
    return !has_ended(paths, thread) && gm_is_in_free_text(paths, thread);
}

static void warn(gm_paths *paths, uint64_t dropped, const char *before, const char *after) {
    const gm_named_rule *rule = block_at(paths, gm_thread_node(paths, dropped))->origin;
    if (!paths->has_dropped_reading)
        gm_warn(paths->context, GM_WARNING_NARROWED, rule->place.field, "%s%s%s", before,
                gm_rule_place(paths->context, rule), after);
    paths->has_dropped_reading = true;
}

static bool is_own_text(const gm_paths *paths, uint64_t thread) {
    return length_of(paths, thread) == 1 && reads_free_text(paths, thread);
}

static bool is_in_string(const gm_paths *paths, uint64_t thread) {
    return is_own_text(paths, thread) && paths->network->block_of[gm_thread_node(paths, thread)] != 0;
}

/* A call that is itself in the text, as in a comment, starts none. */
static bool starts_value(const gm_paths *paths, uint64_t thread) {
    return carried_calls(paths, thread) > 0 && !reads_free_text(paths, thread);
}

/* Free text that rides beside a value starts no second value inside a string of the first. Each state of the
   one would meet each state of the other. Ahead of the string's member, a value that may be the lead stays.
 */
static void drop_values_in_strings(gm_paths *paths, gm_threads *threads) {
    uint32_t kept = 0, first_string = UINT32_MAX, last_string = 0;
    for (uint32_t i = 0; i < threads->count; i++)
        if (is_in_string(paths, threads->items[i])) {
            last_string = gm_thread_member(threads->items[i]);
            first_string = gm_least(first_string, last_string);
        }
    for (uint32_t first = 0, end = 0; first < threads->count; first = end) {
        const uint32_t member = gm_thread_member(threads->items[first]);
        end = gm_end_of_member(threads, first);
        const gm_threads own = {threads->items + first, end - first, 0};
        const uint32_t text = find(paths, &own, is_own_text);
        uint64_t least_dropped = GM_UNREACHED;
        if (text < own.count && member > first_string)
            least_dropped = 0;
        else if (text < own.count && member < last_string)
            least_dropped = gm_thread_cost(paths, own.items[text], 0);
        for (uint32_t i = first; i < end; i++) {
            const uint64_t thread = threads->items[i];
            if (least_dropped != GM_UNREACHED && starts_value(paths, thread) &&
                gm_thread_cost(paths, thread, GM_MAX_DEPTH) >= least_dropped)
                warn(paths, thread, "free text starts no second value of ", " inside a string of the first");
            else
                threads->items[kept++] = thread;
        }
    }
    threads->count = kept;
}

/* The place among its calls of the last that a bracket or a quote has opened, or 0. */
static uint32_t calls_before_bracket(const gm_paths *paths, uint64_t thread) {
    const gm_path path = gm_thread_path(paths, thread);
    uint32_t place = path.length - 1;
    while (place > 0 && block_at(paths, path.nodes[place])->kind <= GM_BLOCK_OPEN &&
           paths->network->block_of[path.nodes[place]] < gm_first_interior(paths->grammar))
        place--;
    return place;
}

bool gm_rides(const gm_paths *paths, uint64_t thread, uint32_t farthest) {
    if (farthest >= BY_LENGTH)
        return length_of(paths, thread) < farthest - BY_LENGTH;
    return farthest > 0 && calls_before_bracket(paths, thread) < farthest;
}

static bool have_same_call(const gm_paths *paths, const gm_threads *threads) {
    const uint32_t *block_of = paths->network->block_of;
    for (uint32_t i = 0; i < threads->count; i++) {
        const gm_path path = gm_thread_path(paths, threads->items[i]);
        if (path.length == 1 ||
            block_of[path.nodes[1]] != block_of[gm_thread_path(paths, threads->items[0]).nodes[1]])
            return false;
    }
    return true;
}

static bool stand_in_one_block(const gm_paths *paths, const gm_threads *threads) {
    const uint32_t *block_of = paths->network->block_of;
    for (uint32_t i = 1; i < threads->count; i++)
        if (block_of[gm_thread_node(paths, threads->items[i])] !=
            block_of[gm_thread_node(paths, threads->items[0])])
            return false;
    return true;
}

uint32_t gm_frame_due(gm_paths *paths, gm_threads *threads) {
    if (gm_has_riders(paths))
        drop_values_in_strings(paths, threads);
    if (have_same_call(paths, threads))
        return 0;
    /* Readings that got to one rule by more calls or fewer meet in its own frame, and share its states. */
    const gm_path_lengths lengths = gm_threads_lengths(paths, threads);
    if (paths->grammar->is_large && gm_has_riders(paths) && lengths.shortest < lengths.longest &&
        stand_in_one_block(paths, threads))
        return BY_LENGTH + lengths.longest;
    uint32_t nearest = UINT32_MAX, farthest = 0;
    for (uint32_t i = 0; gm_has_riders(paths) && i < threads->count; i++) {
        nearest = gm_least(nearest, calls_before_bracket(paths, threads->items[i]));
        farthest = gm_most(farthest, calls_before_bracket(paths, threads->items[i]));
    }
    if (nearest >= farthest)
        return lengths.shortest > 1 ? 0 : GM_ABSENT;
    if (nearest > 0 || any(paths, threads, takes_riders))
        return farthest;
    if (any(paths, threads, is_deep)) {
        paths->clashes->rides_early = paths->clashes->found = true;
        gm_fail(paths->context, GM_ERROR_UNSUPPORTED, NULL, "a bracket is in doubt");
    }
    return GM_ABSENT;
}

/* Each set of threads that only a lack of room makes would get states of its own, so a large grammar keeps
   just the lead there. */
void gm_keep_viable(const gm_paths *paths, gm_threads *threads, uint32_t room) {
    uint32_t kept = 0;
    bool lacks_room = false;
    for (uint32_t i = 0; i < threads->count; i++) {
        const uint64_t thread = threads->items[i];
        if (gm_thread_cost(paths, thread, room) != GM_UNREACHED)
            threads->items[kept++] = thread;
        else
            lacks_room |= gm_thread_cost(paths, thread, GM_MAX_DEPTH) != GM_UNREACHED;
    }
    threads->count = kept;
    if (kept > 1 && lacks_room && paths->grammar->is_large) {
        threads->items[0] = lead_of(paths, threads, room);
        threads->count = 1;
    }
}

bool gm_seat_riders(const gm_paths *paths, gm_threads *threads, uint32_t farthest, uint32_t room) {
    const uint64_t lead = lead_of(paths, threads, room);
    const bool may_ride = room + GM_DEEPEST_RIDE > paths->context->options.max_depth;
    const bool pushes =
        !gm_rides(paths, lead, farthest) ||
        (may_ride && gm_thread_cost(paths, lead, room - 1) == gm_thread_cost(paths, lead, room));
    uint32_t kept = 0;
    for (uint32_t i = 0; i < threads->count; i++) {
        const uint64_t thread = threads->items[i];
        if (gm_rides(paths, thread, farthest)
                ? !pushes || (may_ride && gm_thread_cost(paths, thread, room - 1) != GM_UNREACHED)
                : pushes)
            threads->items[kept++] = thread;
    }
    const bool has_all = kept == threads->count;
    threads->count = kept;
    if (!has_all && paths->grammar->is_large) {
        threads->items[0] = lead;
        threads->count = 1;
    }
    return has_all;
}

void gm_limit_carried_calls(gm_paths *paths, gm_threads *threads, uint32_t room) {
    const uint32_t deep = find(paths, threads, is_deep);
    if (deep == threads->count || !any(paths, threads, has_ended))
        return;
    /* A small grammar does better to count its levels in states. */
    if (paths->network->graph.state_count < FEWEST_NODES_TO_NARROW && !any(paths, threads, reads_free_text))
        gm_give_up_riders(paths, gm_thread_node(paths, threads->items[deep]));
    warn(paths, threads->items[deep], "text may end ",
         " or stay inside it; of two readings that get 3 levels apart, one is dropped");
    drop(paths, threads, is_deep(paths, lead_of(paths, threads, room)) ? has_ended : is_deep);
}
