/* Moves single threads through the network. */
#include "front/gbnf/threads.h"

#include "front/frontier.h"
#include "ir/machine.h"

gm_path gm_thread_path(const gm_paths *paths, uint64_t thread) {
    const gm_interned *entry = &paths->known.entries.items[(uint32_t)thread];
    return (gm_path){entry->key, entry->bytes / sizeof(uint32_t)};
}

static _Noreturn void fail_undecided(const gm_paths *paths, uint32_t node) {
    const uint32_t rule = paths->grammar->blocks.items[paths->network->block_of[node]];
    gm_fail(paths->context, GM_ERROR_UNSUPPORTED, NULL,
            "%s has recursion that can't be enforced: the text that opens or closes it can also be read "
            "another way, for more than %d levels",
            gm_rule_place(paths->grammar, rule), GM_MAX_PENDING_CALLS);
}

uint64_t gm_thread(gm_paths *paths, uint32_t member, gm_path outer, gm_path inner) {
    uint32_t nodes[GM_MAX_PENDING_CALLS + 1] = {0};
    const uint32_t length = outer.length + inner.length;
    if (length > GM_MAX_PENDING_CALLS + 1)
        fail_undecided(paths, inner.nodes[inner.length - 1]);
    for (uint32_t i = 0; i < length; i++)
        nodes[i] = i < outer.length ? outer.nodes[i] : inner.nodes[i - outer.length];
    gm_spend(paths->context, 4);
    return (uint64_t)member << 32 |
           gm_intern(paths->context, &paths->known, nodes, length * sizeof *nodes, NULL);
}

void gm_thread_advance(gm_paths *paths, uint64_t thread, uint32_t byte, gm_threads *out) {
    const gm_network *network = paths->network;
    const gm_dfa *graph = &network->graph;
    const uint32_t member = gm_thread_member(thread);
    gm_path callers = gm_thread_path(paths, thread);
    const uint32_t node = gm_dfa_next(graph, callers.nodes[--callers.length], byte);
    gm_spend(paths->context, 2);
    if (node == GM_NO_STATE)
        return;
    const bool in_root = network->block_of[node] == 0;
    const uint32_t first = graph->first_edge[node];
    uint32_t end = graph->first_edge[node + 1];
    for (; end > first && graph->edges[end - 1].low >= GM_FIRST_CALL; end--) {
        const gm_dfa_edge call = graph->edges[end - 1];
        const uint32_t opened[] = {call.target, network->starts[call.low - GM_FIRST_CALL]};
        GM_PUSH(paths->context, *out, gm_thread(paths, member, callers, (gm_path){opened, 2}));
    }
    if (end > first || (graph->labels[node] && in_root))
        GM_PUSH(paths->context, *out, gm_thread(paths, member, callers, (gm_path){&node, 1}));
    if (graph->labels[node] && !in_root)
        GM_PUSH(paths->context, *out, gm_thread(paths, member, callers, (gm_path){&node, 0}));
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
