/* Keys that come once, by the frame's marks and its window of undeclared keys.
 *
 * A latch is a symbol that reads nothing, at the end of a key. The byte or token after it tests the frame.
 * The network's costs pass no latch that can refuse, so a node inside such a key has routes instead: each is
 * a latch that it can reach, and becomes a plan with that latch's condition.
 *
 * One frame serves one object. Where two readings would share it there is a clash, and every object is
 * written in its plain form. */
#include "automata/builder.h"
#include "ir/pushdown/pushdown.h"

#include <stdlib.h>

typedef struct gm_route {
    uint32_t latch, after; /* the symbol, and the node that it leads to */
    uint32_t distance, next;
} gm_route;

static void clash(gm_pushdown *p) {
    p->clashes->keys = p->clashes->found = true;
}

/* ---- The network ---- */

typedef GM_VECTOR(uint32_t) node_list;

/* The nodes that reach one of the latches from `low` up to `end` without passing `barrier`. */
static const bool *nodes_before(gm_pushdown *p, const gm_reversal *into, uint32_t low, uint32_t end,
                                uint32_t barrier) {
    const gm_dfa *graph = &p->paths.network->graph;
    bool *found = GM_NEW(p->context, bool, graph->state_count);
    node_list pending = {0};
    gm_spend(p->context, graph->first_edge[graph->state_count]);
    for (uint32_t i = 0; i < graph->first_edge[graph->state_count]; i++)
        if (graph->edges[i].low >= low && graph->edges[i].low < end)
            GM_PUSH(p->context, pending, into->sources[i]);
    while (pending.count > 0) {
        const uint32_t node = pending.items[--pending.count];
        for (uint32_t i = into->first[node]; !found[node] && i < into->first[node + 1]; i++)
            if (graph->edges[into->into[i]].low != barrier)
                GM_PUSH(p->context, pending, into->sources[into->into[i]]);
        found[node] = true;
    }
    return found;
}

static uint64_t route_cost(const gm_network *network, const gm_route *route, uint32_t room) {
    const uint64_t after = gm_network_cost(network, route->after, room);
    return after == GM_UNREACHED ? after : gm_add_costs(after, route->distance);
}

/* Gives the node the route if that can lead there. A node's latest route heads its list. */
static bool offer_route(gm_pushdown *p, uint32_t node, gm_route route) {
    const gm_network *network = p->paths.network;
    gm_spend(p->context, 2);
    gm_route *latest = &p->routes.items[p->first_route[node]];
    if (latest->latch == route.latch && latest->after == route.after) {
        const bool is_nearer = route.distance < latest->distance;
        latest->distance = gm_least(latest->distance, route.distance);
        return is_nearer;
    }
    for (uint32_t room = 0; room < network->costs.count; room++) {
        if (route_cost(network, &route, room) >= gm_network_cost(network, node, room))
            continue;
        route.next = p->first_route[node];
        p->first_route[node] = p->routes.count;
        GM_PUSH(p->context, p->routes, route);
        return true;
    }
    return false;
}

/* Spreads the routes of all the latches that lead to `after`, which are alike, back through their keys. */
static void spread_routes(gm_pushdown *p, const gm_reversal *into, uint32_t latch, uint32_t after) {
    const gm_dfa_edge *edges = p->paths.network->graph.edges;
    p->key.count = 0;
    for (uint32_t i = into->first[after]; i < into->first[after + 1]; i++)
        if (edges[into->into[i]].low == latch &&
            offer_route(p, into->sources[into->into[i]], (gm_route){.latch = latch, .after = after}))
            GM_PUSH(p->context, p->key, into->sources[into->into[i]]);
    for (uint32_t next = 0; next < p->key.count; next++) {
        const uint32_t node = (uint32_t)p->key.items[next];
        for (uint32_t i = into->first[node]; i < into->first[node + 1]; i++) {
            const uint32_t symbol = edges[into->into[i]].low, source = into->sources[into->into[i]];
            gm_route route = p->routes.items[p->first_route[node]];
            route.distance += symbol < GM_FIRST_NAMED;
            if ((symbol < GM_FIRST_NAMED || symbol == GM_NAME_SYMBOL) && offer_route(p, source, route))
                GM_PUSH(p->context, p->key, source);
        }
    }
}

void gm_find_routes(gm_pushdown *p) {
    if (!p->paths.grammar->has_latches)
        return;
    const gm_dfa *graph = &p->paths.network->graph;
    const gm_reversal into = gm_dfa_reverse(p->context, graph);
    p->in_object = nodes_before(p, &into, GM_FIRST_KEY_LATCH, GM_SPACE_SYMBOL, GM_OBJECT_SYMBOL);
    p->in_name = nodes_before(p, &into, GM_FIRST_KEY_LATCH, GM_FIRST_MARK_LATCH, GM_NAME_SYMBOL);
    p->first_route = GM_NEW(p->context, uint32_t, graph->state_count);
    GM_PUSH(p->context, p->routes, (gm_route){0});
    gm_threads latches = {0};
    for (const gm_dfa_edge *edge = graph->edges; edge < graph->edges + graph->first_edge[graph->state_count];
         edge++)
        if (edge->low >= GM_LATER_KEY_LATCH && edge->low < GM_SPACE_SYMBOL)
            GM_PUSH(p->context, latches, (uint64_t)edge->low << 32 | edge->target);
    gm_threads_tidy(&p->paths, &latches);
    for (uint32_t i = 0; i < latches.count; i++)
        spread_routes(p, &into, (uint32_t)(latches.items[i] >> 32), (uint32_t)latches.items[i]);
    p->padding = p->machine->charges.count;
    GM_PUSH(p->context, p->machine->charges, (gm_charge){GM_CHARGE_KEY, GM_PADDING_LATER, 1});
}

/* ---- Threads ---- */

/* Whether any thread's node in the top frame's own block has the property. */
static bool any_is(const gm_pushdown *p, const gm_threads *threads, const bool *property) {
    for (uint32_t i = 0; i < threads->count; i++) {
        const gm_path path = gm_thread_path(&p->paths, threads->items[i]);
        if (path.length > 0 && property[path.nodes[0]])
            return true;
    }
    return false;
}

/* The symbol from `low` up to `end` that the threads can read, or 0. It must be one, in the top frame. */
static uint32_t next_symbol(gm_pushdown *p, const gm_threads *threads, uint32_t low, uint32_t end) {
    uint32_t symbol = 0;
    for (uint32_t i = 0; p->first_route && i < threads->count; i++) {
        for (gm_edge_range edges = gm_thread_edges(&p->paths, threads->items[i], low, end);
             edges.first < edges.end; edges.first++) {
            if ((symbol && symbol != edges.first->low) ||
                gm_thread_path(&p->paths, threads->items[i]).length > 1)
                clash(p);
            symbol = edges.first->low;
        }
    }
    return symbol;
}

/* The threads, and those that follow by a symbol that reads nothing. */
static gm_threads with_symbol(gm_pushdown *p, const gm_threads *threads, uint32_t symbol) {
    gm_threads both = {0};
    for (uint32_t i = 0; i < threads->count; i++) {
        const gm_edge_range edges = gm_thread_edges(&p->paths, threads->items[i], 0, GM_UNBOUNDED);
        const gm_threads one = {threads->items + i, 1, 0};
        if (symbol != GM_OBJECT_SYMBOL || edges.end - edges.first != 1 || edges.first->low != symbol ||
            gm_threads_may_end(p, GM_ROOT_SCOPE, &one))
            GM_PUSH(p->context, both, threads->items[i]);
        gm_thread_advance(&p->paths, threads->items[i], symbol, &both);
    }
    gm_threads_tidy(&p->paths, &both);
    return both;
}

static bool can_read(gm_pushdown *p, const gm_threads *threads, uint32_t symbol) {
    return next_symbol(p, threads, symbol, symbol + 1) != 0;
}

bool gm_begin_keys(gm_pushdown *p, gm_threads *threads) {
    const bool begins_object = can_read(p, threads, GM_OBJECT_SYMBOL);
    if (begins_object) {
        gm_threads inside = {0};
        gm_threads_advance(&p->paths, threads, GM_OBJECT_SYMBOL, &inside);
        if (any_is(p, threads, p->in_object) || can_read(p, &inside, GM_OBJECT_SYMBOL))
            clash(p);
        *threads = with_symbol(p, threads, GM_OBJECT_SYMBOL);
    }
    if (can_read(p, threads, GM_NAME_SYMBOL)) {
        if (any_is(p, threads, p->in_name))
            clash(p);
        *threads = with_symbol(p, threads, GM_NAME_SYMBOL);
    }
    return begins_object;
}

void gm_check_calls_beside_keys(gm_pushdown *p, const gm_threads *threads) {
    for (uint32_t i = 0; p->first_route && i < threads->count; i++)
        if (p->first_route[gm_thread_node(&p->paths, threads->items[i])])
            clash(p);
}

uint8_t gm_key_flags(gm_pushdown *p, const gm_threads *threads) {
    if (!p->first_route || !any_is(p, threads, p->in_name))
        return 0;
    /* Whitespace may lead from one start of a name to another. */
    return can_read(p, threads, GM_NAME_SYMBOL) ? GM_STATE_HASHED | GM_STATE_RANKED : GM_STATE_HASHED;
}

/* ---- Edges ---- */

gm_latch gm_latch_of(gm_pushdown *p, const gm_threads *threads) {
    gm_latch latch = {
        next_symbol(p, threads, GM_LATER_KEY_LATCH, GM_SPACE_SYMBOL), *threads, *threads, *threads, {0}};
    for (uint32_t i = 0; i < threads->count && p->first_route; i++)
        for (gm_edge_range edges =
                 gm_thread_edges(&p->paths, threads->items[i], GM_FIRST_KEY_LATCH, GM_SPACE_SYMBOL);
             edges.first < edges.end; edges.first++)
            gm_thread_advance(&p->paths, threads->items[i], edges.first->low, &latch.after);
    if (can_read(p, threads, GM_FIRST_KEY_LATCH)) {
        if (latch.symbol >= GM_FIRST_MARK_LATCH)
            clash(p);
        latch.passing = with_symbol(p, threads, GM_FIRST_KEY_LATCH);
        latch.refused = latch.passing;
        latch.symbol = latch.symbol ? latch.symbol : GM_FIRST_KEY_LATCH;
    }
    if (latch.symbol > GM_FIRST_KEY_LATCH)
        latch.passing = with_symbol(p, &latch.passing, latch.symbol);
    return latch;
}

bool gm_is_latched(gm_pushdown *p, const gm_latch *latch, uint32_t symbol) {
    for (uint32_t i = 0; i < latch->after.count; i++)
        if (gm_dfa_next(&p->paths.network->graph, gm_thread_node(&p->paths, latch->after.items[i]), symbol) !=
            GM_NO_STATE)
            return true;
    return false;
}

gm_target gm_latched_target(gm_pushdown *p, uint32_t scope, uint32_t latch, const gm_threads *passing,
                            const gm_threads *refused) {
    gm_machine *machine = p->machine;
    const gm_target on = gm_pushdown_target(p, scope, passing);
    const gm_target repeat = gm_pushdown_target(p, scope, refused);
    if (latch >= GM_FIRST_MARK_LATCH) {
        const uint32_t mark = latch - GM_FIRST_MARK_LATCH;
        if (any_is(p, refused, p->in_object))
            clash(p);
        return gm_machine_action(machine, GM_OP_IF_MARKED, mark, repeat,
                                 gm_machine_action(machine, GM_OP_MARK, mark, on, GM_DEAD));
    }
    const gm_target fresh = gm_machine_action(machine, GM_OP_REMEMBER_KEY, 0, on, GM_DEAD);
    return latch == GM_FIRST_KEY_LATCH ? fresh
                                       : gm_machine_action(machine, GM_OP_IF_KEY_SEEN, 0, repeat, fresh);
}

/* ---- Plans ---- */

/* Of equal costs, one that may be charged for padding comes last. */
static int compare_plans(const void *first, const void *second) {
    const gm_plan *a = first, *b = second;
    if (a->member != b->member)
        return a->member < b->member ? -1 : 1;
    if (a->cost != b->cost)
        return a->cost < b->cost ? -1 : 1;
    if (a->charge_count != b->charge_count)
        return a->charge_count < b->charge_count ? -1 : 1;
    if (a->mark != b->mark)
        return a->mark + 1 < b->mark + 1 ? -1 : 1;
    return (int)a->height - (int)b->height;
}

static void add_route_plans(gm_pushdown *p, const gm_route *route, uint32_t member) {
    const gm_network *network = p->paths.network;
    uint64_t with_less = GM_UNREACHED;
    for (uint32_t room = 0; room < network->costs.count; room++) {
        const uint64_t cost = route_cost(network, route, room);
        if (cost >= with_less)
            continue;
        with_less = cost;
        gm_plan plan = gm_plain_plan((uint32_t)cost, room);
        plan.member = member;
        if (route->latch == GM_LATER_KEY_LATCH) {
            plan.first_charge = p->padding;
            plan.charge_count = 1;
        } else {
            plan.mark = route->latch - GM_FIRST_MARK_LATCH;
        }
        GM_PUSH(p->context, p->plans, plan);
    }
}

void gm_add_latched_plans(gm_pushdown *p, const gm_threads *threads) {
    const uint32_t before = p->plans.count;
    for (uint32_t i = 0; p->first_route && i < threads->count; i++)
        for (uint32_t route = p->first_route[gm_thread_node(&p->paths, threads->items[i])]; route;
             route = p->routes.items[route].next)
            add_route_plans(p, &p->routes.items[route], gm_thread_member(threads->items[i]));
    if (p->plans.count == before)
        return;
    gm_spend(p->context, 8 * (uint64_t)p->plans.count);
    qsort(p->plans.items, p->plans.count, sizeof *p->plans.items, compare_plans);
}
