/* Spells the blocks in bytes, joins them into one graph, and finds the cost of finishing from each node. */
#include "front/gbnf/network.h"

#include "automata/builder.h"
#include "front/frontier.h"
#include "ir/machine.h"

#include <string.h>

typedef struct draft {
    gm_context *context;
    GM_VECTOR(uint32_t) first_edge, labels, block_of;
    GM_VECTOR(gm_dfa_edge) edges;
} draft;

static void add_node(draft *graph, uint32_t block, uint32_t label) {
    gm_spend(graph->context, 4);
    GM_PUSH(graph->context, graph->first_edge, graph->edges.count);
    GM_PUSH(graph->context, graph->labels, label);
    GM_PUSH(graph->context, graph->block_of, block);
}

/* Each call gets an edge of its own. */
static void add_calls(draft *graph, const gm_dfa *text, uint32_t state, uint32_t start) {
    for (uint32_t i = text->first_edge[state]; i < text->first_edge[state + 1]; i++) {
        const gm_dfa_edge edge = text->edges[i];
        for (uint32_t call = edge.low < GM_FIRST_CALL ? GM_FIRST_CALL : edge.low; call <= edge.high; call++)
            GM_PUSH(graph->context, graph->edges, (gm_dfa_edge){call, call, start + edge.target});
    }
}

static void add_block(draft *graph, uint32_t block, const gm_dfa *text) {
    const uint32_t start = graph->labels.count;
    if (text->state_count == 0) {
        add_node(graph, block, 0);
        return;
    }
    const gm_dfa *spelled = gm_dfa_spell(graph->context, text, GM_SPELL_UTF8);
    for (uint32_t state = 0; state < spelled->state_count; state++) {
        add_node(graph, block, spelled->labels[state]);
        for (uint32_t i = spelled->first_edge[state]; i < spelled->first_edge[state + 1]; i++) {
            const gm_dfa_edge edge = spelled->edges[i];
            GM_PUSH(graph->context, graph->edges, (gm_dfa_edge){edge.low, edge.high, start + edge.target});
        }
        if (state < text->state_count)
            add_calls(graph, text, state, start);
    }
}

/* The costs with one more level of room than the network has so far. */
static const uint64_t *next_costs(gm_context *context, const gm_network *network, const gm_reversal *into) {
    const gm_dfa *graph = &network->graph;
    const uint32_t room = network->costs.count;
    gm_frontier frontier = gm_frontier_create(context, graph->state_count);
    for (uint32_t node = 0; node < graph->state_count; node++)
        if (graph->labels[node])
            gm_frontier_offer(&frontier, node, 0);
    for (uint32_t node = 0; gm_frontier_take(&frontier, &node);)
        for (uint32_t i = into->first[node]; i < into->first[node + 1]; i++) {
            const uint32_t symbol = graph->edges[into->into[i]].low;
            uint64_t step = symbol < GM_FIRST_CALL ? 1 : GM_UNREACHED;
            if (symbol >= GM_FIRST_CALL && room > 0)
                step = gm_network_cost(network, network->starts[symbol - GM_FIRST_CALL], room - 1);
            if (step != GM_UNREACHED)
                gm_frontier_offer(&frontier, into->sources[into->into[i]],
                                  gm_add_costs(frontier.distances[node], step));
        }
    return frontier.distances;
}

/* False if more room than max_depth might still lower some cost. */
static bool find_costs(gm_context *context, gm_network *network) {
    const gm_reversal into = gm_dfa_reverse(context, &network->graph);
    for (uint32_t room = 0; room <= context->options.max_depth; room++) {
        const uint64_t *costs = next_costs(context, network, &into);
        if (room > 0 &&
            memcmp(costs, network->costs.items[room - 1], network->graph.state_count * sizeof *costs) == 0)
            return true;
        GM_PUSH(context, network->costs, costs);
    }
    return false;
}

gm_network gm_network_build(const gm_rules *grammar) {
    gm_context *context = grammar->context;
    const gm_dfa **texts = gm_rules_inline(grammar);
    uint32_t *starts = GM_NEW(context, uint32_t, grammar->blocks.count);
    draft graph = {.context = context};
    for (uint32_t block = 0; block < grammar->blocks.count; block++) {
        starts[block] = graph.labels.count;
        add_block(&graph, block, texts[block]);
    }
    GM_PUSH(context, graph.first_edge, graph.edges.count);
    gm_network network = {
        .graph = {graph.labels.count, graph.first_edge.items, graph.edges.items, graph.labels.items, NULL},
        .starts = starts,
        .block_of = graph.block_of.items};
    const bool settled = find_costs(context, &network);
    if (gm_network_cost(&network, 0, context->options.max_depth) != GM_UNREACHED)
        return network;
    const char *root = gm_rule_place(grammar, grammar->blocks.items[0]);
    if (settled)
        gm_fail(context, GM_ERROR_UNSATISFIABLE, NULL, "no text matches %s: it has no way to end", root);
    gm_fail(context, GM_ERROR_LIMIT, NULL, "too deep: no text matches %s within max_depth (%u)", root,
            context->options.max_depth);
}
