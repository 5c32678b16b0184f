/* Determinises a grammar's network into a machine: subset construction, with a stack.
 *
 * A state is a set of threads. A frame is pushed only once every thread is inside a call, and popped as
 * soon as any thread returns; the other threads then carry that call in their paths again. So a bracket
 * may be plain text to one alternative and open a level for another, as long as they part soon enough.
 *
 * Plans hold each member's least cost for each amount of room, earlier members first. A site's plans can't
 * depend on room, so a push tests the room first, drops the threads that could not finish in it, and ranks
 * the new members by their caller's member and then by cost. That keeps the lead the same across a push
 * and a pop, so its cost falls with every byte along its way. */
#include "automata/builder.h"
#include "base/file.h"
#include "front/front_ends.h"
#include "front/frontier.h"
#include "front/gbnf/threads.h"

#include <stdlib.h>

/* One way to go on when a member returns. */
typedef struct caller {
    uint32_t member, outer_member, node;
    uint32_t cost; /* from the node on, in the room that the push found */
} caller;

/* A scope is the blocks that each member of a frame runs. States belong to one, and so do results. */
typedef struct site {
    uint32_t outer_scope, inner_scope;
    const caller *callers; /* the preferred one first */
    uint32_t caller_count;
    GM_VECTOR(gm_target) returns;
} site;

typedef struct builder {
    gm_context *context;
    gm_machine *machine;
    gm_paths paths;
    gm_interner scopes;
    GM_VECTOR(gm_interner) results; /* for each scope, the sets of threads with which it pops */
    gm_interner states;             /* threads and then scope; entry i is the machine's state i + 1 */
    gm_interner site_keys;          /* entry i is the machine's site i + 1 */
    GM_VECTOR(site) sites;
    GM_VECTOR(uint32_t) unexpanded;
    gm_threads moved, key;
    GM_VECTOR(gm_plan) plans;
} builder;

static gm_threads threads_of(gm_interned entry) {
    return (gm_threads){(uint64_t *)entry.key, entry.bytes / sizeof(uint64_t), 0};
}

static uint32_t intern_threads(builder *b, gm_interner *known, const gm_threads *threads, bool *added) {
    gm_spend(b->context, 4 + threads->count);
    return gm_intern(b->context, known, threads->items, threads->count * sizeof *threads->items, added);
}

static void tidy(builder *b, gm_threads *threads) {
    threads->count = gm_sort_unique(b->context, threads->items, threads->count);
}

typedef struct span {
    uint32_t shortest, longest;
} span;

static span path_lengths(const builder *b, const gm_threads *threads) {
    span lengths = {UINT32_MAX, 0};
    for (uint32_t i = 0; i < threads->count; i++) {
        const uint32_t length = gm_thread_path(&b->paths, threads->items[i]).length;
        lengths.shortest = length < lengths.shortest ? length : lengths.shortest;
        lengths.longest = length > lengths.longest ? length : lengths.longest;
    }
    return lengths;
}

/* More room than this makes no difference to the threads. */
static uint32_t ample_room(const builder *b, const gm_threads *threads) {
    const uint32_t room = b->paths.network->costs.count - 1 + path_lengths(b, threads).longest - 1;
    return room < b->context->options.max_depth ? room : b->context->options.max_depth;
}

static uint64_t least_cost(const builder *b, const gm_threads *threads, uint32_t room) {
    uint64_t least = GM_UNREACHED;
    for (uint32_t i = 0; i < threads->count; i++) {
        const uint64_t cost = gm_thread_cost(&b->paths, threads->items[i], room);
        least = cost < least ? cost : least;
    }
    return least;
}

static uint32_t state_of(builder *b, uint32_t scope, const gm_threads *threads) {
    b->key.count = 0;
    for (uint32_t i = 0; i <= threads->count; i++)
        GM_PUSH(b->context, b->key, i < threads->count ? threads->items[i] : scope);
    bool added = false;
    const uint32_t state = 1 + intern_threads(b, &b->states, &b->key, &added);
    if (added)
        GM_PUSH(b->context, b->unexpanded, gm_machine_add_state(b->machine));
    return state;
}

static uint32_t scope_of(builder *b, const gm_threads *threads) {
    b->key.count = 0;
    for (uint32_t i = 0; i < threads->count; i++) {
        const uint32_t node = gm_thread_path(&b->paths, threads->items[i]).nodes[0];
        GM_PUSH(b->context, b->key,
                (uint64_t)gm_thread_member(threads->items[i]) << 32 | b->paths.network->block_of[node]);
    }
    tidy(b, &b->key);
    bool added = false;
    const uint32_t scope = intern_threads(b, &b->scopes, &b->key, &added);
    if (added)
        GM_PUSH(b->context, b->results, (gm_interner){0});
    return scope;
}

/* A caller, with the threads that run inside its call. */
typedef struct call {
    caller caller;
    gm_threads inside;
    uint64_t total_cost;
} call;

typedef struct calls {
    call *items;
    uint32_t count;
} calls;

static int compare_calls(const void *first, const void *second) {
    const call *a = first, *b = second;
    if (a->caller.outer_member != b->caller.outer_member)
        return a->caller.outer_member < b->caller.outer_member ? -1 : 1;
    if (a->total_cost != b->total_cost)
        return a->total_cost < b->total_cost ? -1 : 1;
    return a->caller.node < b->caller.node ? -1 : a->caller.node > b->caller.node;
}

/* Groups threads by their outermost call, the preferred one first. */
static calls rank_calls(builder *b, const gm_threads *threads, uint32_t room) {
    gm_interner known = {0};
    calls found = {GM_NEW(b->context, call, threads->count), 0};
    for (uint32_t i = 0; i < threads->count; i++) {
        const gm_path path = gm_thread_path(&b->paths, threads->items[i]);
        const caller from = {0, gm_thread_member(threads->items[i]), path.nodes[0],
                             (uint32_t)gm_network_cost(b->paths.network, path.nodes[0], room)};
        const uint32_t index = gm_intern(b->context, &known, &from, sizeof from, NULL);
        if (index == found.count)
            found.items[found.count++].caller = from;
        GM_PUSH(b->context, found.items[index].inside,
                gm_thread(&b->paths, 0, (gm_path){0}, (gm_path){path.nodes + 1, path.length - 1}));
    }
    for (call *next = found.items; next < found.items + found.count; next++) {
        tidy(b, &next->inside);
        next->total_cost = next->caller.cost + least_cost(b, &next->inside, room - 1);
    }
    gm_spend(b->context, 16 * (uint64_t)found.count);
    qsort(found.items, found.count, sizeof *found.items, compare_calls);
    return found;
}

static uint32_t site_of(builder *b, uint32_t outer_scope, uint32_t inner_scope, const calls *ranked) {
    caller *key = GM_NEW(b->context, caller, ranked->count + 1);
    for (uint32_t i = 0; i < ranked->count; i++)
        key[i] = ranked->items[i].caller;
    key[ranked->count] = (caller){.member = inner_scope, .outer_member = outer_scope};
    bool added = false;
    const uint32_t index =
        gm_intern(b->context, &b->site_keys, key, (ranked->count + 1) * sizeof *key, &added);
    if (added) {
        gm_machine_add_site(b->machine);
        GM_PUSH(b->context, b->sites, (site){outer_scope, inner_scope, key, ranked->count, {0}});
    }
    return index + 1;
}

/* Pushes a frame for each call that all threads are in. Each thread can finish in `room`. */
static gm_target enter(builder *b, uint32_t scope, const gm_threads *threads, uint32_t room) {
    if (path_lengths(b, threads).shortest == 1)
        return state_of(b, scope, threads);
    const calls ranked = rank_calls(b, threads, room);
    gm_interner members = {0}; /* calls with the same threads inside are one member */
    gm_threads inside = {0};
    for (call *next = ranked.items; next < ranked.items + ranked.count; next++) {
        bool added = false;
        next->caller.member = intern_threads(b, &members, &next->inside, &added);
        for (uint32_t i = 0; added && i < next->inside.count; i++)
            GM_PUSH(b->context, inside, (uint64_t)next->caller.member << 32 | next->inside.items[i]);
    }
    const uint32_t inner_scope = scope_of(b, &inside);
    const uint32_t number = site_of(b, scope, inner_scope, &ranked);
    const gm_target start = enter(b, inner_scope, &inside, room - 1);
    return gm_machine_action(b->machine, GM_OP_CALL, number,
                             gm_machine_action(b->machine, GM_OP_PUSH, 0, start, GM_DEAD), GM_DEAD);
}

static gm_target branch_on_room(builder *b, uint32_t scope, const gm_threads *threads) {
    gm_target target = GM_DEAD, with_less = GM_DEAD;
    gm_threads viable = {0};
    for (uint32_t room = 0, ample = ample_room(b, threads); room <= ample; room++) {
        viable.count = 0;
        for (uint32_t i = 0; i < threads->count; i++)
            if (gm_thread_cost(&b->paths, threads->items[i], room) != GM_UNREACHED)
                GM_PUSH(b->context, viable, threads->items[i]);
        const gm_target here = viable.count ? enter(b, scope, &viable, room) : GM_DEAD;
        if (here != with_less)
            target = room ? gm_machine_action(b->machine, GM_OP_IF_ROOM, room, here, target) : here;
        with_less = here;
    }
    return target;
}

static gm_target target_of(builder *b, uint32_t scope, gm_threads *threads) {
    if (threads->count == 0)
        return GM_DEAD;
    tidy(b, threads);
    const span lengths = path_lengths(b, threads);
    if (lengths.shortest > 0)
        return lengths.longest == 1 ? state_of(b, scope, threads) : branch_on_room(b, scope, threads);
    const uint32_t result = intern_threads(b, &b->results.items[scope], threads, NULL);
    return gm_machine_action(b->machine, GM_OP_POP, 0,
                             gm_machine_action(b->machine, GM_OP_RETURN, result, GM_DEAD, GM_DEAD), GM_DEAD);
}

static void list_plans(builder *b, const gm_threads *threads) {
    b->plans.count = 0;
    for (uint32_t first = 0, end = 0; first < threads->count; first = end) {
        const uint32_t member = gm_thread_member(threads->items[first]);
        while (end < threads->count && gm_thread_member(threads->items[end]) == member)
            end++;
        const gm_threads own = {threads->items + first, end - first, 0};
        uint32_t room = ample_room(b, &own);
        for (uint64_t cost = least_cost(b, &own, room); cost != GM_UNREACHED; room--) {
            const uint64_t with_less = room ? least_cost(b, &own, room - 1) : GM_UNREACHED;
            gm_plan plan = gm_plain_plan((uint32_t)cost, room);
            plan.member = member;
            if (with_less > cost)
                GM_PUSH(b->context, b->plans, plan);
            cost = with_less;
        }
    }
}

static void expand(builder *b, uint32_t state) {
    const gm_network *network = b->paths.network;
    const gm_dfa *graph = &network->graph;
    gm_threads threads = threads_of(b->states.entries.items[state - 1]);
    const uint32_t scope = (uint32_t)threads.items[--threads.count];
    gm_edge edges[256];
    gm_state_draft draft = {.edges = edges};
    gm_threads *changes = &b->key; /* the bytes at which some thread's edge starts or has ended */
    changes->count = 0;
    for (uint32_t i = 0; i < threads.count; i++) {
        const gm_path path = gm_thread_path(&b->paths, threads.items[i]);
        const uint32_t node = path.nodes[path.length - 1];
        if (graph->labels[node] && network->block_of[node] == 0)
            draft.flags = GM_STATE_ACCEPTS;
        for (uint32_t j = graph->first_edge[node];
             j < graph->first_edge[node + 1] && graph->edges[j].low < GM_FIRST_CALL; j++) {
            GM_PUSH(b->context, *changes, graph->edges[j].low);
            GM_PUSH(b->context, *changes, graph->edges[j].high + 1);
        }
    }
    tidy(b, changes);
    for (uint32_t i = 1; i < changes->count; i++)
        edges[draft.edge_count++] =
            (gm_edge){.low = (uint8_t)changes->items[i - 1], .high = (uint8_t)(changes->items[i] - 1)};
    for (gm_edge *edge = edges; edge < edges + draft.edge_count; edge++) {
        b->moved.count = 0;
        for (uint32_t i = 0; i < threads.count; i++)
            gm_thread_advance(&b->paths, threads.items[i], edge->low, &b->moved);
        edge->target = target_of(b, scope, &b->moved);
    }
    list_plans(b, &threads);
    draft.plans = b->plans.items;
    draft.plan_count = b->plans.count;
    gm_machine_define(b->machine, state, &draft);
}

/* Gives a site a target for the first result that has none. False if there is no such result. */
static bool add_return(builder *b, uint32_t index) {
    const site from = b->sites.items[index];
    const gm_interner *results = &b->results.items[from.inner_scope];
    gm_spend(b->context, 1);
    if (from.returns.count == results->entries.count)
        return false;
    const gm_threads result = threads_of(results->entries.items[from.returns.count]);
    gm_spend(b->context, (uint64_t)result.count * from.caller_count / 4);
    b->moved.count = 0;
    for (const caller *next = from.callers; next < from.callers + from.caller_count; next++)
        for (uint32_t i = 0; i < result.count; i++)
            if (gm_thread_member(result.items[i]) == next->member)
                GM_PUSH(b->context, b->moved,
                        gm_thread(&b->paths, next->outer_member, (gm_path){&next->node, 1},
                                  gm_thread_path(&b->paths, result.items[i])));
    GM_PUSH(b->context, b->sites.items[index].returns, target_of(b, from.outer_scope, &b->moved));
    return true;
}

/* Members are numbered in the order of their preferred callers. */
static void define_site(builder *b, uint32_t index) {
    const site *from = &b->sites.items[index];
    b->plans.count = 0;
    for (const caller *next = from->callers; next < from->callers + from->caller_count; next++) {
        gm_plan plan = gm_plain_plan(next->cost, 0);
        plan.member = next->outer_member;
        if (next->member == b->plans.count)
            GM_PUSH(b->context, b->plans, plan);
    }
    gm_machine_define_site(b->machine, index + 1, from->returns.items, from->returns.count, b->plans.items,
                           b->plans.count);
}

void gm_emit_gbnf(gm_machine *machine, gm_text gbnf) {
    gm_context *context = machine->context;
    gm_rules grammar = gm_rules_parse(context, gm_input_text(context, gbnf));
    gm_rules_sort_recursion(&grammar);
    gm_rules_share(&grammar);
    const gm_network network = gm_network_build(&grammar);
    builder b = {.context = context, .machine = machine, .paths = {context, &grammar, .network = &network}};
    GM_PUSH(context, b.moved, gm_thread(&b.paths, 0, (gm_path){0}, (gm_path){network.starts, 1}));
    machine->start = state_of(&b, scope_of(&b, &b.moved), &b.moved);
    for (bool growing = true; growing;) {
        /* Depth first, to meet undecided recursion before the sets that lead to it multiply. */
        while (b.unexpanded.count > 0)
            expand(&b, b.unexpanded.items[--b.unexpanded.count]);
        growing = false;
        for (uint32_t index = 0; index < b.sites.count; index++)
            while (add_return(&b, index))
                growing = true;
    }
    for (uint32_t index = 0; index < b.sites.count; index++)
        define_site(&b, index);
}
