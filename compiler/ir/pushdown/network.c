/* Spells the blocks in bytes, joins them into one graph, and finds the cost of finishing from each node. */
#include "ir/pushdown/network.h"

#include "automata/builder.h"
#include "automata/frontier.h"
#include "ir/escapes.h"
#include "ir/machine.h"

#include <string.h>

typedef struct draft {
    gm_context *context;
    const gm_values *values;
    GM_VECTOR(uint32_t) first_edge, labels, block_of;
    GM_VECTOR(gm_dfa_edge) edges;
    GM_VECTOR(const gm_byte_set *) exits;
} draft;

static void add_node(draft *graph, uint32_t block, uint32_t label) {
    gm_spend(graph->context, 4);
    GM_PUSH(graph->context, graph->first_edge, graph->edges.count);
    GM_PUSH(graph->context, graph->labels, label);
    GM_PUSH(graph->context, graph->block_of, block);
    GM_PUSH(graph->context, graph->exits, NULL);
}

/* Each symbol from GM_END_OF_TOKENS up gets an edge of its own. */
static void add_symbols(draft *graph, const gm_dfa *text, uint32_t state, uint32_t start) {
    gm_byte_set *exits = NULL;
    for (uint32_t i = text->first_edge[state]; i < text->first_edge[state + 1]; i++) {
        const gm_dfa_edge edge = text->edges[i];
        if (edge.low >= GM_FIRST_EXIT && edge.low <= GM_LAST_EXIT) {
            graph->exits.items[start + state] = exits =
                exits ? exits : GM_NEW(graph->context, gm_byte_set, 1);
            if (edge.low < GM_LAST_EXIT)
                gm_add_bytes(exits, edge.low - GM_FIRST_EXIT,
                             gm_least(edge.high, GM_LAST_EXIT - 1) - GM_FIRST_EXIT);
            continue;
        }
        for (uint32_t low = gm_most(edge.low, GM_FIRST_NAMED), high = 0; low <= edge.high; low = high + 1) {
            const uint32_t end = low < GM_FIRST_TOKEN     ? GM_FIRST_TOKEN
                                 : low < GM_END_OF_TOKENS ? GM_END_OF_TOKENS
                                                          : low + 1;
            high = gm_least(edge.high, end - 1);
            GM_PUSH(graph->context, graph->edges, (gm_dfa_edge){low, high, start + edge.target});
        }
    }
}

/* The brackets and quotes with which a JSON value may start in this state. */
static gm_byte_set value_openers(const draft *graph, const gm_dfa *text, uint32_t state,
                                 const gm_json **schema) {
    gm_byte_set bytes = {{0}};
    for (uint32_t i = text->first_edge[state]; i < text->first_edge[state + 1]; i++)
        for (uint32_t symbol = gm_most(text->edges[i].low, GM_FIRST_VALUE);
             symbol <= text->edges[i].high && symbol < GM_FIRST_ATOM; symbol++) {
            const gm_callee_summary *value = &graph->values->summaries[symbol - GM_FIRST_VALUE];
            gm_join_bytes(&bytes, &value->openers);
            *schema = value->source->roots[0].schema;
        }
    return bytes;
}

/* A callee can't run beside text, so a range of text gives up the bytes that open a JSON value. */
static void add_bytes(draft *graph, gm_dfa_edge edge, const gm_byte_set *openers, const gm_json *schema) {
    const bool is_range = edge.low < edge.high;
    for (uint32_t byte = 0; is_range && (byte = gm_next_byte(openers, edge.low)) <= edge.high;) {
        gm_warn(graph->context, GM_WARNING_NARROWED, schema,
                "text may also stand where this value starts; there a %c always opens the value", (char)byte);
        if (byte > edge.low)
            GM_PUSH(graph->context, graph->edges, (gm_dfa_edge){edge.low, byte - 1, edge.target});
        edge.low = byte + 1;
    }
    if (edge.low <= edge.high)
        GM_PUSH(graph->context, graph->edges, edge);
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
        const gm_json *schema = NULL;
        const gm_byte_set openers =
            state < text->state_count ? value_openers(graph, text, state, &schema) : (gm_byte_set){{0}};
        for (uint32_t i = spelled->first_edge[state]; i < spelled->first_edge[state + 1]; i++) {
            const gm_dfa_edge edge = spelled->edges[i];
            add_bytes(graph, (gm_dfa_edge){edge.low, edge.high, start + edge.target}, &openers, schema);
        }
        if (state < text->state_count)
            add_symbols(graph, text, state, start);
    }
}

/* A copy of the block's first node, less the barred bytes. */
static void add_entry(draft *graph, gm_rules *grammar, const gm_barred_entry *entry, uint32_t start) {
    add_node(graph, (uint32_t)entry->block, 0);
    for (uint32_t i = graph->first_edge.items[start]; i < graph->first_edge.items[start + 1]; i++) {
        gm_dfa_edge edge = graph->edges.items[i];
        if (edge.low >= GM_FIRST_CALL)
            edge.low = edge.high = gm_barred_call(grammar, edge.low, entry->barred);
        for (uint32_t byte = 0;
             edge.low < 256 && (byte = gm_next_byte(&entry->barred, edge.low)) <= edge.high;) {
            if (byte > edge.low)
                GM_PUSH(graph->context, graph->edges, (gm_dfa_edge){edge.low, byte - 1, edge.target});
            edge.low = byte + 1;
        }
        if (edge.low <= edge.high)
            GM_PUSH(graph->context, graph->edges, edge);
    }
}

/* The fewest bytes that an edge stands for. A name or capped whitespace is never the only way on. */
static uint64_t step_cost(const gm_rules *grammar, const gm_network *network, uint32_t symbol,
                          uint32_t room) {
    if (symbol >= GM_FIRST_CALL)
        return room ? gm_network_cost(network, network->starts[symbol - GM_FIRST_CALL], room - 1)
                    : GM_UNREACHED;
    if (symbol >= GM_FIRST_VALUE) {
        const gm_callee_summary *value = &grammar->values->summaries[symbol - GM_FIRST_VALUE];
        return value->height <= room ? value->cost : GM_UNREACHED;
    }
    if (symbol >= GM_OBJECT_SYMBOL && symbol <= GM_FIRST_KEY_LATCH)
        return 0;
    return symbol < GM_FIRST_NAMED || (symbol >= GM_FIRST_TOKEN && symbol < GM_END_OF_TOKENS) ? 1
                                                                                              : GM_UNREACHED;
}

static bool is_full_exit(const gm_network *network, const gm_follows *follows, uint32_t node) {
    if (!network->exits[node])
        return false;
    const gm_byte_set missing =
        gm_select_bytes(follows->of_block[network->block_of[node]].bytes, network->exits[node], false);
    return gm_count_bytes(&missing) == 0;
}

/* With one more level of room than the network has so far. `rest` is the cost from the edge's target. */
static uint64_t cost_by_edge(const gm_rules *grammar, const gm_network *network, gm_dfa_edge edge,
                             uint64_t rest) {
    const uint64_t step = step_cost(grammar, network, edge.low, network->costs.count);
    if (step == GM_UNREACHED || rest == GM_UNREACHED)
        return GM_UNREACHED;
    if (edge.low >= GM_FIRST_CALL)
        return gm_add_costs(
            step, gm_cost_after_call(grammar, network, network->starts[edge.low - GM_FIRST_CALL], rest));
    const gm_word_kind word = network->words ? network->words[edge.target] : GM_NO_WORD;
    const bool closes = network->graph.labels[edge.target] && network->block_of[edge.target] != 0;
    const bool ends_keyword =
        (word == GM_WORD_KEYWORD || (word == GM_WORD_NAME && closes)) && gm_is_word_character(edge.low);
    return gm_add_costs(step + ends_keyword, rest);
}

static const uint64_t *own_costs(const gm_rules *grammar, const gm_network *network,
                                 const gm_follows *follows, const uint64_t *costs) {
    const gm_dfa *graph = &network->graph;
    if (grammar->blocks.count == 1)
        return costs;
    uint64_t *own = gm_duplicate(grammar->context, costs, graph->state_count, sizeof *costs);
    for (uint32_t node = 0; node < graph->state_count; node++) {
        const uint32_t first = graph->first_edge[node], end = graph->first_edge[node + 1];
        if (graph->labels[node] ? network->block_of[node] == 0
                                : first == end || graph->edges[end - 1].low < GM_FIRST_CALL)
            continue;
        own[node] = is_full_exit(network, follows, node) ? 1 : GM_UNREACHED;
        gm_spend(grammar->context, end - first);
        for (const gm_dfa_edge *edge = graph->edges + first;
             edge < graph->edges + end && edge->low < GM_FIRST_CALL; edge++) {
            const uint64_t cost = cost_by_edge(grammar, network, *edge, costs[edge->target]);
            own[node] = cost < own[node] ? cost : own[node];
        }
    }
    return own;
}

/* The costs with one more level of room than the network has so far. */
static const uint64_t *next_costs(const gm_rules *grammar, const gm_network *network,
                                  const gm_follows *follows, const gm_reversal *into) {
    const gm_dfa *graph = &network->graph;
    gm_frontier frontier = gm_frontier_create(grammar->context, graph->state_count);
    for (uint32_t node = 0; node < graph->state_count; node++)
        if (graph->labels[node] || is_full_exit(network, follows, node))
            gm_frontier_offer(&frontier, node, !graph->labels[node]);
    for (uint32_t node = 0; gm_frontier_take(&frontier, &node);)
        for (uint32_t i = into->first[node]; i < into->first[node + 1]; i++) {
            const uint64_t cost =
                cost_by_edge(grammar, network, graph->edges[into->into[i]], frontier.distances[node]);
            if (cost != GM_UNREACHED)
                gm_frontier_offer(&frontier, into->sources[into->into[i]], cost);
        }
    return frontier.distances;
}

/* False if more room than max_depth might still lower some cost. */
static bool find_costs(const gm_rules *grammar, gm_network *network, const gm_follows *follows) {
    gm_context *context = grammar->context;
    uint32_t tallest = 0;
    for (uint32_t i = 0; i < grammar->values->sources.count; i++)
        tallest = gm_most(tallest, grammar->values->summaries[i].height);
    const gm_reversal into = gm_dfa_reverse(context, &network->graph);
    for (uint32_t room = 0; room <= context->options.max_depth; room++) {
        const uint64_t *costs = next_costs(grammar, network, follows, &into);
        if (room > tallest &&
            memcmp(costs, network->costs.items[room - 1], network->graph.state_count * sizeof *costs) == 0)
            return true;
        GM_PUSH(context, network->own_costs, own_costs(grammar, network, follows, costs));
        GM_PUSH(context, network->costs, costs);
    }
    return false;
}

/* Bytes past ASCII may start runs, so they stay apart. */
static void find_likes(gm_context *context, gm_network *network) {
    const gm_dfa *graph = &network->graph;
    for (uint32_t byte = 0x80; byte < 256; byte++)
        network->likes[byte] = (uint8_t)byte;
    gm_spend(context, 40 * (uint64_t)graph->state_count);
    for (uint32_t node = 0; node < graph->state_count; node++) {
        uint32_t keys[0x80];
        uint8_t next[0x80] = {0}; /* the next byte that stands for a part of the same group, or 0 */
        for (uint32_t byte = 0; byte < 0x80; byte++)
            keys[byte] = network->exits[node] && gm_has_byte(network->exits[node], byte);
        for (uint32_t i = graph->first_edge[node]; i < graph->first_edge[node + 1]; i++)
            for (uint32_t byte = graph->edges[i].low; byte <= gm_least(graph->edges[i].high, 0x7F); byte++)
                keys[byte] += 2 * (graph->edges[i].target + 1);
        for (uint32_t byte = 0; byte < 0x80; byte++) {
            uint8_t like = network->likes[byte];
            while (keys[like] != keys[byte] && next[like] != 0)
                like = next[like];
            network->likes[byte] = keys[like] == keys[byte] ? like : (next[like] = (uint8_t)byte);
        }
    }
}

/* Of the nodes that differ only in their calls, the first. */
static const uint32_t *find_stand_ins(gm_context *context, const gm_network *network) {
    const gm_dfa *graph = &network->graph;
    uint32_t *stand_ins = GM_NEW(context, uint32_t, graph->state_count);
    gm_interner known = {0};
    uint32_t *firsts = GM_NEW(context, uint32_t, graph->state_count);
    GM_VECTOR(gm_dfa_edge) key = {0};
    for (uint32_t node = 0; node < graph->state_count; node++) {
        stand_ins[node] = node;
        if (network->exits[node])
            continue;
        key.count = 0;
        GM_PUSH(context, key,
                (gm_dfa_edge){network->block_of[node], graph->labels[node],
                              network->words ? network->words[node] : 0});
        for (uint32_t i = graph->first_edge[node];
             i < graph->first_edge[node + 1] && graph->edges[i].low < GM_FIRST_CALL; i++)
            GM_PUSH(context, key, graph->edges[i]);
        bool added = false;
        const uint32_t number = gm_intern(context, &known, key.items, key.count * sizeof *key.items, &added);
        stand_ins[node] = firsts[number] = added ? node : firsts[number];
    }
    return stand_ins;
}

/* An exit that only some callers can take must lead on to one that all can. */
static void check_exits(const gm_rules *grammar, const gm_network *network) {
    for (uint32_t node = 0; grammar->is_large && node < network->graph.state_count; node++)
        if (network->exits[node] && gm_network_cost(network, node, UINT32_MAX) == GM_UNREACHED)
            gm_keep_inlined(grammar, network->block_of[node]);
    if (grammar->clashes->found)
        gm_fail(grammar->context, GM_ERROR_UNSUPPORTED, NULL, "a rule can't be called");
}

gm_network gm_network_build(gm_rules *grammar) {
    gm_context *context = grammar->context;
    gm_follows *follows = NULL;
    const gm_dfa **texts = gm_rules_inline(grammar, &follows);
    GM_VECTOR(uint32_t) starts = {0};
    draft graph = {.context = context, .values = grammar->values};
    for (uint32_t block = 0; block < grammar->blocks.count; block++) {
        GM_PUSH(context, starts, graph.labels.count);
        add_block(&graph, block, gm_spell_escapes(context, texts[block]));
    }
    for (uint32_t i = 0; i < grammar->entries.entries.count; i++) {
        const gm_barred_entry *entry = grammar->entries.entries.items[i].key;
        GM_PUSH(context, starts, graph.labels.count);
        add_entry(&graph, grammar, entry, starts.items[entry->block]);
    }
    GM_PUSH(context, graph.first_edge, graph.edges.count);
    gm_network network = {.graph = {.state_count = graph.labels.count,
                                    .first_edge = graph.first_edge.items,
                                    .edges = graph.edges.items,
                                    .labels = graph.labels.items},
                          .starts = starts.items,
                          .block_of = graph.block_of.items,
                          .exits = graph.exits.items};
    if (grammar->is_large)
        find_likes(context, &network);
    network.words = grammar->reserves_keywords ? gm_find_words(grammar, &network) : NULL;
    if (grammar->cuts.count > 0 && !grammar->has_latches)
        network.stand_ins = find_stand_ins(context, &network);
    const bool settled = find_costs(grammar, &network, follows);
    check_exits(grammar, &network);
    if (gm_network_cost(&network, 0, context->options.max_depth) != GM_UNREACHED)
        return network;
    const uint32_t root = grammar->blocks.items[0];
    if (settled)
        gm_fail_in_rule(grammar, root, GM_ERROR_UNSATISFIABLE, "no text matches ", ": it has no way to end");
    gm_fail_in_rule(grammar, root, GM_ERROR_LIMIT, "too deep: no text matches ",
                    gm_format(context, " within max_depth (%u)", context->options.max_depth));
}
