/* Pushes and pops the frames of blocks. A frame's members are the distinct sets of threads inside the calls
 * that it stands for. It pops with a result, which is a set of threads, and its site has a target for each.
 */
#include "ir/pushdown/pushdown.h"

#include <stdlib.h>

/* One way to go on when a member returns. */
typedef struct caller {
    uint32_t member, outer_member, node;
    uint32_t cost; /* from the node on, in the room that the push found */
} caller;

typedef struct gm_block_site {
    uint32_t site, outer_scope, inner_scope;
    const caller *callers; /* the preferred one first */
    uint32_t caller_count;
    GM_VECTOR(gm_target) returns;
} gm_block_site;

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

uint32_t gm_scope_of(gm_pushdown *p, const gm_threads *threads) {
    p->key.count = 0;
    for (uint32_t i = 0; i < threads->count; i++) {
        const uint32_t node = gm_thread_path(&p->paths, threads->items[i]).nodes[0];
        GM_PUSH(p->context, p->key,
                (uint64_t)gm_thread_member(threads->items[i]) << 32 | p->paths.network->block_of[node]);
    }
    gm_threads_tidy(&p->paths, &p->key);
    bool added = false;
    const uint32_t scope = gm_threads_intern(&p->paths, &p->scopes, &p->key, &added);
    if (added)
        GM_PUSH(p->context, p->results, (gm_interner){0});
    return scope;
}

static int compare_calls(const void *first, const void *second) {
    const call *a = first, *b = second;
    if (a->caller.outer_member != b->caller.outer_member)
        return a->caller.outer_member < b->caller.outer_member ? -1 : 1;
    if (a->total_cost != b->total_cost)
        return a->total_cost < b->total_cost ? -1 : 1;
    return a->caller.node < b->caller.node ? -1 : a->caller.node > b->caller.node;
}

/* Groups threads by their outermost call, the preferred one first. */
static calls rank_calls(gm_pushdown *p, const gm_threads *threads, uint32_t room) {
    gm_interner known = {0};
    calls found = {GM_NEW(p->context, call, threads->count), 0};
    for (uint32_t i = 0; i < threads->count; i++) {
        const gm_path path = gm_thread_path(&p->paths, threads->items[i]);
        const caller from = {0, gm_thread_member(threads->items[i]), path.nodes[0],
                             (uint32_t)gm_network_cost(p->paths.network, path.nodes[0], room)};
        const uint32_t index = gm_intern(p->context, &known, &from, sizeof from, NULL);
        if (index == found.count)
            found.items[found.count++].caller = from;
        GM_PUSH(p->context, found.items[index].inside,
                gm_make_thread(&p->paths, 0, (gm_path){0}, (gm_path){path.nodes + 1, path.length - 1}));
    }
    for (call *next = found.items; next < found.items + found.count; next++) {
        gm_threads_tidy(&p->paths, &next->inside);
        next->total_cost = next->caller.cost + gm_threads_cost(&p->paths, &next->inside, room - 1);
    }
    gm_spend(p->context, 16 * (uint64_t)found.count);
    qsort(found.items, found.count, sizeof *found.items, compare_calls);
    return found;
}

static uint32_t site_of(gm_pushdown *p, uint32_t outer_scope, uint32_t inner_scope, const calls *ranked) {
    caller *key = GM_NEW(p->context, caller, ranked->count + 1);
    for (uint32_t i = 0; i < ranked->count; i++)
        key[i] = ranked->items[i].caller;
    key[ranked->count] = (caller){.member = inner_scope, .outer_member = outer_scope};
    bool added = false;
    const uint32_t index =
        gm_intern(p->context, &p->block_site_keys, key, (ranked->count + 1) * sizeof *key, &added);
    if (added)
        GM_PUSH(p->context, p->block_sites,
                (gm_block_site){
                    gm_machine_add_site(p->machine), outer_scope, inner_scope, key, ranked->count, {0}});
    return p->block_sites.items[index].site;
}

/* Pushes a frame for each call that all threads are in. Each thread can finish in `room`. */
static gm_target push_frames(gm_pushdown *p, uint32_t scope, const gm_threads *threads, uint32_t room) {
    if (gm_threads_lengths(&p->paths, threads).shortest == 1)
        return gm_pushdown_state(p, scope, threads);
    const calls ranked = rank_calls(p, threads, room);
    gm_interner members = {0}; /* calls with the same threads inside are one member */
    gm_threads inside = {0};
    for (call *next = ranked.items; next < ranked.items + ranked.count; next++) {
        bool added = false;
        next->caller.member = gm_threads_intern(&p->paths, &members, &next->inside, &added);
        for (uint32_t i = 0; added && i < next->inside.count; i++)
            GM_PUSH(p->context, inside, (uint64_t)next->caller.member << 32 | next->inside.items[i]);
    }
    const uint32_t inner_scope = gm_scope_of(p, &inside);
    const uint32_t site = site_of(p, scope, inner_scope, &ranked);
    const gm_target start = push_frames(p, inner_scope, &inside, room - 1);
    return gm_machine_action(p->machine, GM_OP_CALL, site,
                             gm_machine_action(p->machine, GM_OP_PUSH, 0, start, GM_DEAD), GM_DEAD);
}

static gm_target push_in_room(gm_pushdown *p, uint32_t scope, const gm_threads *threads, uint32_t room) {
    gm_threads viable = {0};
    for (uint32_t i = 0; i < threads->count; i++)
        if (gm_thread_cost(&p->paths, threads->items[i], room) != GM_UNREACHED)
            GM_PUSH(p->context, viable, threads->items[i]);
    return viable.count ? push_frames(p, scope, &viable, room) : GM_DEAD;
}

gm_target gm_pushdown_target(gm_pushdown *p, uint32_t scope, const gm_threads *threads) {
    if (threads->count == 0)
        return GM_DEAD;
    const gm_path_lengths lengths = gm_threads_lengths(&p->paths, threads);
    if (lengths.shortest > 0 && lengths.longest > 1)
        gm_check_calls_beside_keys(p, threads);
    if (lengths.shortest > 0)
        return lengths.longest == 1 ? gm_pushdown_state(p, scope, threads)
                                    : gm_branch_on_room(p, scope, threads, push_in_room);
    const uint32_t result = gm_threads_intern(&p->paths, &p->results.items[scope], threads, NULL);
    return gm_machine_action(p->machine, GM_OP_POP, 0,
                             gm_machine_action(p->machine, GM_OP_RETURN, result, GM_DEAD, GM_DEAD), GM_DEAD);
}

/* Gives a site a target for the first result that has none. False if there is no such result. */
static bool add_return(gm_pushdown *p, uint32_t index) {
    const gm_block_site from = p->block_sites.items[index];
    const gm_interner *results = &p->results.items[from.inner_scope];
    gm_spend(p->context, 1);
    if (from.returns.count == results->entries.count)
        return false;
    const gm_threads result = gm_interned_threads(results, from.returns.count);
    gm_spend(p->context, (uint64_t)result.count * from.caller_count / 4);
    p->moved.count = 0;
    for (const caller *next = from.callers; next < from.callers + from.caller_count; next++)
        for (uint32_t i = 0; i < result.count; i++)
            if (gm_thread_member(result.items[i]) == next->member)
                GM_PUSH(p->context, p->moved,
                        gm_make_thread(&p->paths, next->outer_member, (gm_path){&next->node, 1},
                                       gm_thread_path(&p->paths, result.items[i])));
    gm_threads_tidy(&p->paths, &p->moved);
    GM_PUSH(p->context, p->block_sites.items[index].returns,
            gm_pushdown_target(p, from.outer_scope, &p->moved));
    return true;
}

bool gm_fill_block_sites(gm_pushdown *p) {
    bool any = false;
    for (uint32_t index = 0; index < p->block_sites.count; index++)
        while (add_return(p, index))
            any = true;
    return any;
}

/* Members are numbered in the order of their preferred callers. */
void gm_define_block_sites(gm_pushdown *p) {
    for (uint32_t index = 0; index < p->block_sites.count; index++) {
        const gm_block_site *from = &p->block_sites.items[index];
        p->plans.count = 0;
        for (const caller *next = from->callers; next < from->callers + from->caller_count; next++) {
            gm_plan plan = gm_plain_plan(next->cost, 0);
            plan.member = next->outer_member;
            if (next->member == p->plans.count)
                GM_PUSH(p->context, p->plans, plan);
        }
        gm_machine_define_site(p->machine, from->site, from->returns.items, from->returns.count,
                               p->plans.items, p->plans.count);
    }
}
