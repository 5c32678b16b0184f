/* Pushes and pops the frames of blocks. A frame's members are the distinct sets of threads inside the calls
 * that it stands for. It pops with a result, which is a set of threads, and its site has a target for each.
 */
#include "ir/pushdown/frames.h"
#include "automata/builder.h"

#include <stdlib.h>

/* A caller, with the threads that run inside its call. */
typedef struct call {
    gm_caller caller;
    gm_threads inside;
    uint64_t total_cost;
} call;

typedef struct calls {
    call *items;
    uint32_t count;
} calls;

/* In place of a block in a scope. The member has only riders; the text may end where its open block does. */
enum { ONLY_RIDERS = INT32_MAX, ENDS_TEXT = INT32_MAX - 1 };

/* What a member's callers have in common. */
typedef struct callers {
    bool has_call, may_end;
} callers;

/* As in a scope: member << 32 | block. */
static uint64_t outermost_block(const gm_pushdown *p, uint64_t thread) {
    return (uint64_t)gm_thread_member(thread) << 32 |
           p->paths.network->block_of[gm_thread_path(&p->paths, thread).nodes[0]];
}

static uint32_t scope_of(gm_pushdown *p, const gm_threads *threads, const callers *of_member) {
    p->key.count = 0;
    for (uint32_t i = 0; i < threads->count; i++) {
        const uint64_t member = gm_thread_member(threads->items[i]);
        const uint32_t block = (uint32_t)outermost_block(p, threads->items[i]);
        GM_PUSH(p->context, p->key, member << 32 | block);
        if (!of_member[member].has_call)
            GM_PUSH(p->context, p->key, member << 32 | ONLY_RIDERS);
        if (of_member[member].may_end && gm_block_rule(p->paths.grammar, block)->kind == GM_BLOCK_OPEN)
            GM_PUSH(p->context, p->key, member << 32 | ENDS_TEXT);
    }
    gm_threads_tidy(&p->paths, &p->key);
    bool added = false;
    const uint32_t scope = gm_threads_intern(&p->paths, &p->scopes, &p->key, &added);
    if (added)
        GM_PUSH(p->context, p->results, (gm_interner){0});
    return scope;
}

uint32_t gm_root_scope(gm_pushdown *p, const gm_threads *threads) {
    return scope_of(p, threads, &(callers){.has_call = true});
}

static bool has_trait(const gm_pushdown *p, uint32_t scope, uint32_t member, uint32_t trait) {
    const gm_threads members = gm_interned_threads(&p->scopes, scope);
    const uint64_t key = (uint64_t)member << 32 | trait;
    const uint32_t place = gm_lower_bound(members.items, members.count, key);
    return place < members.count && members.items[place] == key;
}

/* Whether the frame serves none of the threads any more. */
static bool are_all_riders(const gm_pushdown *p, uint32_t scope, const gm_threads *threads) {
    for (uint32_t i = 0; i < threads->count; i++)
        if (!has_trait(p, scope, gm_thread_member(threads->items[i]), ONLY_RIDERS))
            return false;
    return true;
}

static bool have_same_paths(const uint64_t *first, const uint64_t *second, uint32_t count) {
    while (count > 0 && (uint32_t)first[count - 1] == (uint32_t)second[count - 1])
        count--;
    return count == 0;
}

/* Whether a frame pushed now would have fewer members or blocks. Each scope has states of its own, so a large
   grammar replaces such a frame. */
static bool is_stale(gm_pushdown *p, uint32_t scope, const gm_threads *threads) {
    const gm_threads members = gm_interned_threads(&p->scopes, scope);
    if (!p->paths.grammar->is_large || p->paths.grammar->has_latches || members.count == 1)
        return false;
    gm_spend(p->context, (uint64_t)members.count * threads->count);
    for (uint32_t i = 0; i < members.count; i++) {
        bool lives = (uint32_t)members.items[i] >= ENDS_TEXT;
        for (uint32_t j = 0; j < threads->count && !lives; j++)
            lives = members.items[i] == outermost_block(p, threads->items[j]);
        if (!lives)
            return true;
    }
    for (uint32_t first = 0, end = 0; first < threads->count; first = end) {
        end = gm_end_of_member(threads, first);
        for (uint32_t other = end; other < threads->count; other = gm_end_of_member(threads, other))
            if (gm_end_of_member(threads, other) - other == end - first &&
                have_same_paths(threads->items + first, threads->items + other, end - first))
                return true;
    }
    return false;
}

static bool may_end(const gm_pushdown *p, uint32_t scope, uint32_t member, gm_path path) {
    return gm_path_may_end(&p->paths, path,
                           p->paths.grammar->is_large && has_trait(p, scope, member, ENDS_TEXT));
}

bool gm_threads_may_end(const gm_pushdown *p, uint32_t scope, const gm_threads *threads) {
    for (uint32_t i = 0; i < threads->count; i++)
        if (may_end(p, scope, gm_thread_member(threads->items[i]),
                    gm_thread_path(&p->paths, threads->items[i])))
            return true;
    return false;
}

static int compare_calls(const void *first, const void *second) {
    const call *a = first, *b = second;
    if (a->caller.outer_member != b->caller.outer_member)
        return a->caller.outer_member < b->caller.outer_member ? -1 : 1;
    if (a->total_cost != b->total_cost)
        return a->total_cost < b->total_cost ? -1 : 1;
    if (a->caller.cost != b->caller.cost)
        return a->caller.cost < b->caller.cost ? -1 : 1;
    return a->caller.node < b->caller.node ? -1 : a->caller.node > b->caller.node;
}

/* Groups threads by their outermost call, the preferred one first. */
static calls rank_calls(gm_pushdown *p, const gm_threads *threads, uint32_t room, uint32_t farthest) {
    gm_interner known = {0};
    calls found = {GM_NEW(p->context, call, threads->count), 0};
    for (uint32_t i = 0; i < threads->count; i++) {
        const gm_path path = gm_thread_path(&p->paths, threads->items[i]);
        const uint32_t called = !gm_rides(&p->paths, threads->items[i], farthest);
        const gm_caller from = {
            0, gm_thread_member(threads->items[i]), called ? path.nodes[0] : GM_NO_STATE,
            called ? (uint32_t)gm_cost_after_call(p->paths.grammar, p->paths.network, path.nodes[1],
                                                  gm_network_cost(p->paths.network, path.nodes[0], room))
                   : 0};
        const uint32_t index = gm_intern(p->context, &known, &from, sizeof from, NULL);
        if (index == found.count)
            found.items[found.count++].caller = from;
        GM_PUSH(
            p->context, found.items[index].inside,
            gm_make_thread(&p->paths, 0, (gm_path){0}, (gm_path){path.nodes + called, path.length - called}));
    }
    for (call *next = found.items; next < found.items + found.count; next++) {
        gm_threads_tidy(&p->paths, &next->inside);
        next->total_cost = next->caller.cost + gm_threads_cost(&p->paths, &next->inside, room - 1);
    }
    gm_spend(p->context, 16 * (uint64_t)found.count);
    qsort(found.items, found.count, sizeof *found.items, compare_calls);
    return found;
}

static uint32_t site_of(gm_pushdown *p, gm_block_site site, const calls *ranked) {
    gm_caller *key = GM_NEW(p->context, gm_caller, ranked->count + 1);
    for (uint32_t i = 0; i < ranked->count; i++)
        key[i] = ranked->items[i].caller;
    key[ranked->count] = (gm_caller){site.inner_scope, site.outer_scope, site.opening, 0};
    bool added = false;
    const uint32_t index =
        gm_intern(p->context, &p->block_site_keys, key, (ranked->count + 1) * sizeof *key, &added);
    if (added) {
        site.site = gm_machine_add_site(p->machine);
        while (p->machine->site_scopes.count <= site.site)
            GM_PUSH(p->context, p->machine->site_scopes, 0);
        p->machine->site_scopes.items[site.site] = site.inner_scope;
        site.callers = key;
        site.caller_count = ranked->count;
        GM_PUSH(p->context, p->block_sites, site);
    }
    return p->block_sites.items[index].site;
}

/* Pushes a frame for each call that all threads are in, or ride in. Each thread can finish in `room`. */
static gm_target push_frames(gm_pushdown *p, uint32_t scope, gm_threads *threads, uint32_t room,
                             uint32_t pushed) {
    uint32_t farthest = pushed == GM_LOG_FRAMES ? GM_ABSENT : gm_frame_due(&p->paths, threads);
    while (farthest != GM_ABSENT && farthest > 0 && !gm_seat_riders(&p->paths, threads, farthest, room))
        farthest = gm_frame_due(&p->paths, threads);
    if (farthest == GM_ABSENT)
        return gm_pushdown_state(p, scope, threads);
    const calls ranked = rank_calls(p, threads, room, farthest);
    gm_interner members = {0}; /* calls with the same threads inside are one member */
    gm_threads inside = {0};
    callers *of_member = GM_NEW(p->context, callers, ranked.count);
    for (call *next = ranked.items; next < ranked.items + ranked.count; next++) {
        bool added = false;
        next->caller.member = gm_threads_intern(&p->paths, &members, &next->inside, &added);
        of_member[next->caller.member].has_call |= next->caller.node != GM_NO_STATE;
        of_member[next->caller.member].may_end |=
            may_end(p, scope, next->caller.outer_member, gm_path_of_caller(&next->caller));
        for (uint32_t i = 0; added && i < next->inside.count; i++)
            GM_PUSH(p->context, inside, (uint64_t)next->caller.member << 32 | next->inside.items[i]);
    }
    const uint32_t inner_scope = scope_of(p, &inside, of_member);
    const gm_target start = push_frames(p, inner_scope, &inside, room - 1, pushed + 1);
    const uint32_t opening =
        members.entries.count > 1 && gm_has_riders(&p->paths) ? gm_add_opening(p, start) : GM_ABSENT;
    const uint32_t site = site_of(
        p, (gm_block_site){.outer_scope = scope, .inner_scope = inner_scope, .opening = opening}, &ranked);
    return gm_machine_action(p->machine, GM_OP_CALL, site,
                             gm_machine_action(p->machine, GM_OP_PUSH, 0, start, GM_DEAD), GM_DEAD);
}

static gm_threads copy_of(gm_pushdown *p, const gm_threads *threads) {
    return (gm_threads){gm_duplicate(p->context, threads->items, threads->count, sizeof *threads->items),
                        threads->count, threads->count};
}

static gm_threads viable_threads(gm_pushdown *p, const gm_threads *threads, uint32_t room) {
    gm_threads viable = copy_of(p, threads);
    gm_keep_viable(&p->paths, &viable, room);
    return viable;
}

static gm_target pop_frame(gm_pushdown *p, uint32_t scope, const gm_threads *threads) {
    const uint32_t result = gm_threads_intern(&p->paths, &p->results.items[scope], threads, NULL);
    return gm_machine_action(p->machine, GM_OP_POP, scope,
                             gm_machine_action(p->machine, GM_OP_RETURN, result, GM_DEAD, GM_DEAD), GM_DEAD);
}

/* Where lack of room leaves the lead alone, its frame is replaced at once. Otherwise it would get a state in
   each scope, and a result for each byte after that. */
static gm_target push_in_room(gm_pushdown *p, uint32_t scope, const gm_threads *threads, uint32_t room) {
    gm_threads viable = viable_threads(p, threads, room);
    if (viable.count == 1 && threads->count > 1 && gm_thread_path(&p->paths, viable.items[0]).length <= 2 &&
        is_stale(p, scope, &viable))
        return pop_frame(p, scope, &viable);
    return viable.count ? push_frames(p, scope, &viable, room, 0) : GM_DEAD;
}

/* A rider gains room by the pop. One that had too little is dropped, or it might take over the lead. */
static gm_target pop_in_room(gm_pushdown *p, uint32_t scope, const gm_threads *threads, uint32_t room) {
    gm_threads viable = viable_threads(p, threads, room);
    if (viable.count == 0)
        return GM_DEAD;
    const bool returns = gm_threads_lengths(&p->paths, &viable).shortest == 0;
    gm_limit_carried_calls(&p->paths, &viable, room);
    return !returns || gm_threads_lengths(&p->paths, &viable).shortest == 0
               ? pop_frame(p, scope, &viable)
               : push_frames(p, scope, &viable, room, 0);
}

/* How soon a frame that no thread has ended is popped. */
typedef enum tidying { ONLY_BEFORE_CALLS, IF_ONLY_RIDERS, IF_STALE } tidying;

static gm_target find_target(gm_pushdown *p, uint32_t scope, const gm_threads *threads, tidying when) {
    const gm_path_lengths lengths = gm_threads_lengths(&p->paths, threads);
    if (lengths.shortest == 0 || (when == IF_STALE && is_stale(p, scope, threads)) ||
        (gm_has_riders(&p->paths) && (when != ONLY_BEFORE_CALLS || lengths.longest > 1) &&
         are_all_riders(p, scope, threads)))
        return gm_has_riders(&p->paths) ? gm_branch_on_room(p, scope, threads, pop_in_room, false)
                                        : pop_frame(p, scope, threads);
    if (lengths.longest == 1)
        return gm_pushdown_state(p, scope, threads);
    gm_check_calls_beside_keys(p, threads);
    gm_threads viable = viable_threads(p, threads, GM_MAX_DEPTH);
    if (viable.count == 0)
        return GM_DEAD;
    /* Where nothing is pushed the plans test the room, but without riders a thread that lacks it may never
     * end. */
    if (gm_has_riders(&p->paths) && gm_frame_due(&p->paths, &viable) == GM_ABSENT)
        return gm_pushdown_state(p, scope, &viable);
    return gm_branch_on_room(p, scope, &viable, push_in_room, true);
}

static gm_target target_of(gm_pushdown *p, uint32_t scope, const gm_threads *threads, tidying when) {
    if (threads->count == 0)
        return GM_DEAD;
    if (!p->paths.grammar->is_large)
        return find_target(p, scope, threads, when);
    const uint32_t key[] = {gm_threads_intern(&p->paths, &p->walked, threads, NULL), scope, when};
    const uint32_t number = gm_intern(p->context, &p->target_keys, key, sizeof key, NULL);
    if (number == p->targets.count)
        GM_PUSH(p->context, p->targets, find_target(p, scope, threads, when));
    return p->targets.items[number];
}

gm_target gm_target_after_pop(gm_pushdown *p, uint32_t scope, const gm_threads *threads, bool has_returned) {
    /* Each further pop may add a call to a path, so none is made for threads that carry one already. */
    const bool may_replace = has_returned || gm_threads_lengths(&p->paths, threads).longest == 1;
    return target_of(p, scope, threads, may_replace ? IF_STALE : IF_ONLY_RIDERS);
}

gm_target gm_pushdown_target(gm_pushdown *p, uint32_t scope, const gm_threads *threads) {
    return target_of(p, scope, threads, IF_ONLY_RIDERS);
}

/* A token that pops must be walked at each step, and most tokens are words, after a space or not, or text.
   But a large grammar can't afford the states of those words in each scope. */
gm_target gm_target_after_byte(gm_pushdown *p, uint32_t scope, const gm_threads *threads, uint32_t byte) {
    if (p->paths.grammar->is_large)
        return target_of(p, scope, threads, IF_STALE);
    bool waits = scope == GM_ROOT_SCOPE || byte >= 0x80 || byte == ' ' || gm_is_word_character(byte);
    for (uint32_t i = 0; i < threads->count && !waits; i++)
        waits = gm_thread_path(&p->paths, threads->items[i]).length == 1 &&
                gm_is_in_free_text(&p->paths, threads->items[i]);
    return target_of(p, scope, threads, waits ? ONLY_BEFORE_CALLS : IF_ONLY_RIDERS);
}
