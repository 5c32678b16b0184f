/* A called rule with a max_length keeps the characters that it has begun in the counter, as a JSON string
 * does.
 *
 * The text and its closer share states, so both are counted, and a state's limit leaves room for its shortest
 * ending. One counter serves one reading: a state with another beside it is a clash, and the rule is
 * unrolled. */
#include "ir/pushdown/pushdown.h"
#include "vocab/classes.h"

static const gm_production *rule_of(const gm_pushdown *p, uint32_t node) {
    const gm_rules *grammar = p->paths.grammar;
    return &grammar->rules.items[grammar->blocks.items[p->paths.network->block_of[node]]];
}

/* The bytes that would finish the character. */
static uint32_t bytes_due(const gm_dfa *graph, uint32_t node) {
    uint32_t count = 0;
    for (; graph->first_edge[node] < graph->first_edge[node + 1]; count++) {
        const gm_dfa_edge edge = graph->edges[graph->first_edge[node]];
        if (edge.low > 0xFF || !gm_is_continuation(edge.low))
            break;
        node = edge.target;
    }
    return count;
}

gm_counting gm_counting_of(gm_pushdown *p, const gm_threads *threads) {
    const gm_network *network = p->paths.network;
    gm_counting counting = {.limit = GM_UNBOUNDED};
    bool alike = true;
    for (uint32_t i = 1; i < threads->count; i++)
        alike &= gm_thread_node(&p->paths, threads->items[i]) == gm_thread_node(&p->paths, threads->items[0]);
    for (uint32_t i = 0; i < threads->count; i++) {
        const uint32_t node = gm_thread_node(&p->paths, threads->items[i]);
        const gm_production *rule = rule_of(p, node);
        if (rule->max_length == 0)
            continue;
        const uint32_t due = bytes_due(&network->graph, node);
        const uint64_t ending = gm_network_cost(network, node, 0) - due;
        const gm_expression *closer = rule->origin->body->parts[1];
        const uint64_t total = rule->max_length + (closer->kind == GM_IR_DFA ? closer->dfa->state_count - 1
                                                                             : closer->literal.length);
        if (alike && ending <= total)
            return (gm_counting){(uint32_t)(total - ending), rule->max_length,
                                 due ? GM_COUNTER_KEEP : GM_COUNTER_INCREMENT};
        gm_intern(p->context, &p->clashes->lengths, (const void *)&rule->origin, sizeof(void *), NULL);
        p->clashes->found = true;
    }
    return counting;
}
