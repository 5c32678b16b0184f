/* Moves threads through the network, and measures what is left for them. */
#include "ir/pushdown/threads.h"

#include "automata/builder.h"
#include "automata/frontier.h"
#include "ir/machine.h"

gm_path gm_thread_path(const gm_paths *paths, uint64_t thread) {
    const gm_interned *entry = &paths->known.entries.items[(uint32_t)thread];
    return (gm_path){entry->key, entry->bytes / sizeof(uint32_t)};
}

uint64_t gm_make_thread(gm_paths *paths, uint32_t member, gm_path outer, gm_path inner) {
    uint32_t nodes[GM_MAX_PENDING_CALLS + 1] = {0};
    const uint32_t length = outer.length + inner.length;
    if (length > GM_MAX_PENDING_CALLS + 1)
        gm_fail_undecided(paths, outer, inner);
    for (uint32_t i = 0; i < length; i++)
        nodes[i] = i < outer.length ? outer.nodes[i] : inner.nodes[i - outer.length];
    gm_spend(paths->context, 4);
    return (uint64_t)member << 32 |
           gm_intern(paths->context, &paths->known, nodes, length * sizeof *nodes, NULL);
}

void gm_thread_advance(gm_paths *paths, uint64_t thread, uint32_t symbol, gm_threads *out) {
    const gm_network *network = paths->network;
    const gm_dfa *graph = &network->graph;
    const uint32_t member = gm_thread_member(thread);
    gm_path callers = gm_thread_path(paths, thread);
    const uint32_t node = gm_dfa_next(graph, callers.nodes[--callers.length], symbol);
    gm_spend(paths->context, 2);
    if (node == GM_NO_STATE)
        return;
    const bool in_root = network->block_of[node] == 0;
    const uint32_t first = graph->first_edge[node];
    uint32_t end = graph->first_edge[node + 1];
    for (; end > first && graph->edges[end - 1].low >= GM_FIRST_CALL; end--) {
        const gm_dfa_edge call = graph->edges[end - 1];
        const uint32_t opened[] = {call.target, network->starts[call.low - GM_FIRST_CALL]};
        GM_PUSH(paths->context, *out, gm_make_thread(paths, member, callers, (gm_path){opened, 2}));
    }
    if (end > first || (graph->labels[node] && in_root))
        GM_PUSH(paths->context, *out, gm_make_thread(paths, member, callers, (gm_path){&node, 1}));
    if (graph->labels[node] && !in_root)
        GM_PUSH(paths->context, *out, gm_make_thread(paths, member, callers, (gm_path){&node, 0}));
}

uint64_t gm_thread_cost(const gm_paths *paths, uint64_t thread, uint32_t room) {
    const gm_path path = gm_thread_path(paths, thread);
    uint64_t sum = 0;
    gm_spend(paths->context, path.length);
    for (uint32_t level = 0; level < path.length; level++) {
        const uint64_t cost =
            level > room ? GM_UNREACHED : gm_network_cost(paths->network, path.nodes[level], room - level);
        if (cost == GM_UNREACHED)
            return cost;
        sum = gm_add_costs(sum, cost);
    }
    return sum;
}

void gm_threads_advance(gm_paths *paths, const gm_threads *threads, uint32_t symbol, gm_threads *out) {
    out->count = 0;
    for (uint32_t i = 0; i < threads->count; i++)
        if (gm_thread_path(paths, threads->items[i]).length > 0)
            gm_thread_advance(paths, threads->items[i], symbol, out);
    gm_threads_tidy(paths, out);
    if (out->count > 1)
        gm_end_free_text(paths, threads, out);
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

bool gm_threads_may_end(const gm_paths *paths, const gm_threads *threads) {
    for (uint32_t i = 0; i < threads->count; i++) {
        const gm_path path = gm_thread_path(paths, threads->items[i]);
        if (path.length == 1 && paths->network->graph.labels[path.nodes[0]] &&
            paths->network->block_of[path.nodes[0]] == 0)
            return true;
    }
    return false;
}

uint64_t gm_threads_cost(const gm_paths *paths, const gm_threads *threads, uint32_t room) {
    uint64_t least = GM_UNREACHED;
    for (uint32_t i = 0; i < threads->count; i++) {
        const uint64_t cost = gm_thread_cost(paths, threads->items[i], room);
        least = cost < least ? cost : least;
    }
    return least;
}

uint32_t gm_threads_ample_room(const gm_paths *paths, const gm_threads *threads) {
    const uint32_t room = paths->network->costs.count - 1 + gm_threads_lengths(paths, threads).longest - 1;
    return gm_least(room, paths->context->options.max_depth);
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
    cuts->count = 0;
    for (uint32_t i = 0; i < threads->count; i++) {
        const gm_edge_range edges = gm_thread_edges(paths, threads->items[i], low, end);
        for (const gm_dfa_edge *edge = edges.first; edge < edges.end; edge++) {
            GM_PUSH(paths->context, *cuts, edge->low);
            GM_PUSH(paths->context, *cuts, edge->high + 1);
        }
    }
    gm_threads_tidy(paths, cuts);
}
