/* Moves threads through the network, and measures what is left for them. */
#include "ir/pushdown/threads.h"

#include "automata/builder.h"
#include "automata/frontier.h"
#include "ir/machine.h"

#include <string.h>

gm_path gm_thread_path(const gm_paths *paths, uint64_t thread) {
    const gm_interned *entry = &paths->known.entries.items[(uint32_t)thread];
    return (gm_path){entry->key, entry->bytes / sizeof(uint32_t)};
}

uint64_t gm_make_thread(gm_paths *paths, uint32_t member, gm_path outer, gm_path inner) {
    uint32_t nodes[GM_LONGEST_PATH] = {0};
    const uint32_t length = outer.length + inner.length;
    if (length > (paths->grammar->is_large ? GM_LONGEST_PATH : GM_MAX_PENDING_CALLS + 1))
        gm_fail_undecided(paths, outer, inner);
    for (uint32_t i = 0; i < length; i++)
        nodes[i] = i < outer.length ? outer.nodes[i] : inner.nodes[i - outer.length];
    gm_spend(paths->context, 4);
    return (uint64_t)member << 32 |
           gm_intern(paths->context, &paths->known, nodes, length * sizeof *nodes, NULL);
}

void gm_thread_enter(gm_paths *paths, uint32_t member, gm_path callers, uint32_t node, gm_threads *out) {
    const gm_network *network = paths->network;
    const gm_dfa *graph = &network->graph;
    const bool in_root = network->block_of[node] == 0;
    const uint32_t first = graph->first_edge[node];
    uint32_t end = graph->first_edge[node + 1];
    for (; end > first && graph->edges[end - 1].low >= GM_FIRST_CALL; end--) {
        const gm_dfa_edge call = graph->edges[end - 1];
        const uint32_t opened[] = {call.target, network->starts[call.low - GM_FIRST_CALL]};
        gm_path deeper = gm_thread_path(paths, gm_make_thread(paths, member, callers, (gm_path){opened, 2}));
        deeper.length--;
        gm_thread_enter(paths, member, deeper, opened[1], out);
    }
    const gm_path own = {network->stand_ins ? &network->stand_ins[node] : &node, 1};
    if (end > first || (graph->labels[node] && in_root) || network->exits[node])
        GM_PUSH(paths->context, *out, gm_make_thread(paths, member, callers, own));
    if (graph->labels[node] && !in_root)
        gm_thread_return(paths, member, callers, GM_ABSENT, out);
}

void gm_thread_return(gm_paths *paths, uint32_t member, gm_path callers, uint32_t byte, gm_threads *out) {
    if (callers.length == 0) {
        const uint8_t unread = (uint8_t)byte; /* a key too short for a node */
        GM_PUSH(paths->context, *out,
                (uint64_t)member << 32 |
                    gm_intern(paths->context, &paths->known, &unread, byte != GM_ABSENT, NULL));
        return;
    }
    const uint32_t first = out->count;
    callers.length--;
    gm_thread_enter(paths, member, callers, callers.nodes[callers.length], out);
    if (byte == GM_ABSENT || out->count == first)
        return;
    const uint32_t end = out->count;
    for (uint32_t i = first; i < end; i++)
        gm_thread_advance(paths, out->items[i], byte, out);
    memmove(out->items + first, out->items + end, (out->count - end) * sizeof *out->items);
    out->count -= end - first;
}

uint32_t gm_unread_byte(const gm_paths *paths, uint64_t thread) {
    const gm_interned *entry = &paths->known.entries.items[(uint32_t)thread];
    return entry->bytes ? *(const uint8_t *)entry->key : GM_ABSENT;
}

/* Sets `inside` to the thread as it would be at the start of a run of letters past ASCII, if one may come. */
static bool may_start_run(gm_paths *paths, uint64_t thread, uint64_t *inside) {
    const gm_edge_range runs = gm_thread_edges(paths, thread, GM_FIRST_RUN, GM_OBJECT_SYMBOL);
    if (runs.first == runs.end)
        return false;
    gm_path callers = gm_thread_path(paths, thread);
    const uint32_t block = gm_first_interior(paths->grammar) + runs.first->low - GM_FIRST_RUN;
    const uint32_t opened[] = {runs.first->target, paths->network->starts[block]};
    callers.length--;
    *inside = gm_make_thread(paths, gm_thread_member(thread), callers, (gm_path){opened, 2});
    return true;
}

void gm_thread_advance(gm_paths *paths, uint64_t thread, uint32_t symbol, gm_threads *out) {
    gm_path callers = gm_thread_path(paths, thread);
    const uint32_t from = callers.nodes[--callers.length],
                   node = gm_dfa_next(&paths->network->graph, from, symbol);
    gm_spend(paths->context, 2);
    if (node != GM_NO_STATE)
        gm_thread_enter(paths, gm_thread_member(thread), callers, node, out);
    if (paths->network->exits[from] && symbol < 256 && gm_has_byte(paths->network->exits[from], symbol))
        gm_thread_return(paths, gm_thread_member(thread), callers, paths->network->likes[symbol], out);
    if (symbol >= 0xC0 && symbol < 256 && paths->grammar->is_large && may_start_run(paths, thread, &thread))
        gm_thread_advance(paths, thread, symbol, out);
}

uint64_t gm_thread_cost(const gm_paths *paths, uint64_t thread, uint32_t room) {
    const gm_path path = gm_thread_path(paths, thread);
    uint64_t sum = 0;
    gm_spend(paths->context, path.length);
    for (uint32_t level = 0; level < path.length; level++) {
        if (level > room)
            return GM_UNREACHED;
        const uint64_t cost = (level + 1 < path.length ? gm_network_cost : gm_own_cost)(
            paths->network, path.nodes[level], room - level);
        if (cost == GM_UNREACHED)
            return cost;
        sum = gm_add_costs(sum, level + 1 < path.length ? gm_cost_after_call(paths->grammar, paths->network,
                                                                             path.nodes[level + 1], cost)
                                                        : cost);
    }
    return sum;
}

void gm_threads_advance(gm_paths *paths, const gm_threads *threads, uint32_t symbol, gm_threads *out) {
    out->count = 0;
    const bool is_done = symbol < 0x80 && gm_has_keyword_and_name(paths, threads);
    if (is_done)
        gm_advance_past_keyword(paths, threads, symbol, out);
    for (uint32_t i = 0; i < threads->count && !is_done; i++)
        if (gm_thread_path(paths, threads->items[i]).length > 0)
            gm_thread_advance(paths, threads->items[i], symbol, out);
    gm_threads_tidy(paths, out);
    if (out->count > 1) {
        gm_drop_covered_threads(paths, out);
        gm_end_free_text(paths, threads, out);
    }
}

void gm_threads_tidy(const gm_paths *paths, gm_threads *threads) {
    threads->count = gm_sort_unique(paths->context, threads->items, threads->count);
}

uint32_t gm_threads_intern(const gm_paths *paths, gm_interner *known, const gm_threads *threads,
                           bool *added) {
    gm_spend(paths->context, 4 + threads->count);
    return gm_intern(paths->context, known, threads->items, threads->count * sizeof *threads->items, added);
}

gm_path_lengths gm_threads_lengths(const gm_paths *paths, const gm_threads *threads) {
    gm_path_lengths lengths = {UINT32_MAX, 0};
    for (uint32_t i = 0; i < threads->count; i++) {
        const uint32_t length = gm_thread_path(paths, threads->items[i]).length;
        lengths.shortest = gm_least(length, lengths.shortest);
        lengths.longest = gm_most(length, lengths.longest);
    }
    return lengths;
}

bool gm_path_may_end(const gm_paths *paths, gm_path path, bool frame_may_end) {
    const gm_network *network = paths->network;
    while (path.length > 0 && network->exits[path.nodes[path.length - 1]])
        path.length--;
    if (path.length == 0)
        return frame_may_end;
    return path.length == 1 && network->graph.labels[path.nodes[0]] && network->block_of[path.nodes[0]] == 0;
}

uint64_t gm_threads_cost(const gm_paths *paths, const gm_threads *threads, uint32_t room) {
    uint64_t least = GM_UNREACHED;
    for (uint32_t i = 0; i < threads->count; i++) {
        const uint64_t cost = gm_thread_cost(paths, threads->items[i], room);
        least = cost < least ? cost : least;
    }
    return least;
}

/* The least room in which the node's cost is what it is in any. */
static uint32_t ample_room_at(const gm_network *network, uint32_t node) {
    uint32_t room = 0;
    while (gm_network_cost(network, node, room) != gm_network_cost(network, node, UINT32_MAX) ||
           gm_own_cost(network, node, room) != gm_own_cost(network, node, UINT32_MAX))
        room++;
    return room;
}

uint32_t gm_threads_ample_room(const gm_paths *paths, const gm_threads *threads) {
    const uint32_t max_depth = paths->context->options.max_depth;
    const gm_path_lengths lengths = gm_threads_lengths(paths, threads);
    const bool may_ride = gm_has_riders(paths) && lengths.longest > 1 && threads->count > 1;
    uint32_t room =
        may_ride && max_depth > GM_DEEPEST_RIDE ? max_depth - GM_DEEPEST_RIDE + lengths.longest - 1 : 0;
    if (paths->grammar->values->sources.count || paths->grammar->has_latches) /* they look ahead */
        room = gm_most(room, paths->network->costs.count - 1 + gm_most(lengths.longest, 1) - 1);
    for (uint32_t i = 0; i < threads->count; i++) {
        const gm_path path = gm_thread_path(paths, threads->items[i]);
        /* Each frame that is pushed for another may put this one a level deeper. */
        const uint32_t ridden = may_ride ? lengths.longest - 1 : 0;
        for (uint32_t level = 0; level < path.length; level++)
            room = gm_most(room, level + ridden + ample_room_at(paths->network, path.nodes[level]));
    }
    return gm_least(room, max_depth);
}

gm_edge_range gm_thread_edges(const gm_paths *paths, uint64_t thread, uint32_t low, uint32_t end) {
    const gm_dfa *graph = &paths->network->graph;
    const uint32_t node = gm_thread_node(paths, thread);
    gm_edge_range range = {graph->edges + graph->first_edge[node],
                           graph->edges + graph->first_edge[node + 1]};
    while (range.first < range.end && range.end[-1].low >= end)
        range.end--;
    while (range.first < range.end && range.first->low < low)
        range.first++;
    return range;
}

void gm_threads_cuts(const gm_paths *paths, const gm_threads *threads, uint32_t low, uint32_t end,
                     gm_threads *cuts) {
    const bool has_words = low == 0 && gm_has_keyword_and_name(paths, threads);
    cuts->count = 0;
    for (uint32_t byte = 0; has_words && byte <= 0x80; byte++)
        GM_PUSH(paths->context, *cuts, byte);
    for (uint32_t i = 0; i < threads->count; i++) {
        const gm_edge_range edges = gm_thread_edges(paths, threads->items[i], low, end);
        for (const gm_dfa_edge *edge = edges.first; edge < edges.end; edge++) {
            GM_PUSH(paths->context, *cuts, edge->low);
            GM_PUSH(paths->context, *cuts, edge->high + 1);
        }
        const gm_edge_range runs = gm_thread_edges(paths, threads->items[i], GM_FIRST_RUN, GM_OBJECT_SYMBOL);
        for (uint32_t byte = 0xC2; low == 0 && runs.first < runs.end && byte <= 0xF5; byte++)
            GM_PUSH(paths->context, *cuts, byte);
        const gm_byte_set *exits =
            low ? NULL : paths->network->exits[gm_thread_node(paths, threads->items[i])];
        for (uint32_t byte = 0; exits && (byte = gm_next_byte(exits, byte)) < 256; byte++) {
            GM_PUSH(paths->context, *cuts, byte);
            GM_PUSH(paths->context, *cuts, byte + 1);
        }
    }
    gm_threads_tidy(paths, cuts);
}
