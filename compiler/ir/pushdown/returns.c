/* Gives each block's site a target for each result with which its frame may pop, and a plan for each member.
 */
#include "automata/builder.h"
#include "ir/pushdown/frames.h"

static uint32_t block_of_member(const gm_pushdown *p, uint32_t scope, uint32_t member) {
    const gm_threads members = gm_interned_threads(&p->scopes, scope);
    return (uint32_t)members.items[gm_lower_bound(members.items, members.count, (uint64_t)member << 32)];
}

static bool has_ended(const gm_pushdown *p, const gm_threads *result, uint32_t member) {
    for (uint32_t i = 0; i < result->count; i++)
        if (gm_thread_member(result->items[i]) == member &&
            gm_thread_path(&p->paths, result->items[i]).length == 0)
            return true;
    return false;
}

static void warn_of_other_sequels(gm_pushdown *p, const gm_production *block) {
    if (!block->has_other_sequels || p->has_lost_sequel)
        return;
    p->has_lost_sequel = true;
    gm_warn(p->context, GM_WARNING_NARROWED, block->origin->place.field,
            "an optional closer in %s belongs to the nearest opener, though another's may go on differently",
            gm_rule_place(p->context, block->origin));
}

/* An `else` belongs to the nearest `if`: whatever may follow if it closes an outer one may also follow then.
   So a rider that has read a dangling closer gives way to a call of its own, unless it may be the lead. */
static bool gives_way(gm_pushdown *p, const gm_block_site *site, const gm_threads *result,
                      const gm_caller *rider) {
    const uint32_t block = block_of_member(p, site->inner_scope, rider->member);
    const gm_rules *grammar = p->paths.grammar;
    if (grammar->rules.items[grammar->blocks.items[block]].kind != GM_BLOCK_DANGLING)
        return false;
    bool is_behind = false, is_nearer = false;
    for (const gm_caller *other = site->callers; other < site->callers + site->caller_count; other++) {
        if (!has_ended(p, result, other->member))
            continue;
        is_behind |= other < rider && other->member <= rider->member;
        is_nearer |= other->node != GM_NO_STATE && other->outer_member == rider->outer_member &&
                     block_of_member(p, site->inner_scope, other->member) == block;
    }
    if (is_behind && is_nearer)
        warn_of_other_sequels(p, gm_block_rule(grammar, block));
    return is_behind && is_nearer;
}

/* Adds what one thread of a result is to its caller. */
static void add_returned(gm_pushdown *p, const gm_block_site *site, const gm_threads *result,
                         const gm_caller *to, uint64_t thread) {
    const gm_path path = gm_thread_path(&p->paths, thread);
    if (path.length > 0)
        GM_PUSH(p->context, p->moved,
                gm_make_thread(&p->paths, to->outer_member, gm_path_of_caller(to), path));
    else if (to->node != GM_NO_STATE || !gives_way(p, site, result, to))
        gm_thread_return(&p->paths, to->outer_member, gm_path_of_caller(to),
                         gm_unread_byte(&p->paths, thread), &p->moved);
}

static gm_target return_target(gm_pushdown *p, const gm_block_site *from, uint32_t number) {
    const gm_threads result = gm_interned_threads(&p->results.items[from->inner_scope], number);
    gm_spend(p->context, (uint64_t)result.count * from->caller_count / 4);
    p->moved.count = 0;
    for (const gm_caller *next = from->callers; next < from->callers + from->caller_count; next++)
        for (uint32_t i = 0; i < result.count; i++)
            if (gm_thread_member(result.items[i]) == next->member)
                add_returned(p, from, &result, next, result.items[i]);
    gm_threads_tidy(&p->paths, &p->moved);
    gm_drop_covered_threads(&p->paths, &p->moved);
    return gm_target_after_pop(p, from->outer_scope, &p->moved,
                               gm_threads_lengths(&p->paths, &result).shortest == 0);
}

/* Frames of one scope may open with different threads. With several members, a result that can only follow
   one opening would, at another's site, put threads together that no text does, and those sets multiply. So
   each opening is followed through the machine, to the results that it reaches. */
typedef struct gm_opening {
    GM_VECTOR(uint32_t) results;
} gm_opening;

typedef struct gm_watched_site {
    GM_VECTOR(gm_target) targets;
    GM_VECTOR(uint32_t) watchers; /* the openings from which it is reached */
} gm_watched_site;

static void reach(gm_pushdown *p, uint32_t opening, gm_target target) {
    const uint32_t key[] = {opening, target};
    gm_spend(p->context, 2);
    if (target != GM_DEAD)
        gm_intern(p->context, &p->reached, key, sizeof key, NULL);
}

uint32_t gm_add_opening(gm_pushdown *p, gm_target start) {
    const uint32_t opening = gm_intern(p->context, &p->opening_keys, &start, sizeof start, NULL);
    if (opening == p->openings.count)
        GM_PUSH(p->context, p->openings, (gm_opening){0});
    reach(p, opening, start);
    return opening;
}

static gm_watched_site *watched_site(gm_pushdown *p, uint32_t site) {
    while (p->watched.count <= site)
        GM_PUSH(p->context, p->watched, (gm_watched_site){0});
    return &p->watched.items[site];
}

void gm_note_return(gm_pushdown *p, uint32_t site, gm_target target) {
    if (!gm_has_riders(&p->paths))
        return;
    gm_watched_site *own = watched_site(p, site);
    GM_PUSH(p->context, own->targets, target);
    for (uint32_t i = 0; i < own->watchers.count; i++)
        reach(p, own->watchers.items[i], target);
}

static void follow_action(gm_pushdown *p, uint32_t opening, gm_action action) {
    if (action.op == GM_OP_RETURN) {
        GM_PUSH(p->context, p->openings.items[opening].results, action.argument);
    } else if (action.op == GM_OP_CALL) {
        gm_watched_site *site = watched_site(p, action.argument);
        GM_PUSH(p->context, site->watchers, opening);
        for (uint32_t i = 0; i < site->targets.count; i++)
            reach(p, opening, site->targets.items[i]);
    } else {
        reach(p, opening, action.next);
        reach(p, opening, action.other);
    }
}

/* Every state must be defined. */
static void follow_openings(gm_pushdown *p) {
    const gm_machine *machine = p->machine;
    for (; p->followed < p->reached.entries.count; p->followed++) {
        const uint32_t *key = p->reached.entries.items[p->followed].key;
        if (key[1] & GM_ACTION) {
            follow_action(p, key[0], machine->actions.items[key[1] & ~GM_ACTION]);
            continue;
        }
        const gm_threads targets = p->successors.items[key[1]];
        for (uint32_t i = 0; i < targets.count; i++)
            reach(p, key[0], (gm_target)targets.items[i]);
    }
}

/* Gives a site a target for the first of its results that has none. False if there is no such result. */
static bool add_return(gm_pushdown *p, uint32_t index) {
    const gm_block_site from = p->block_sites.items[index];
    const gm_opening *opening = from.opening == GM_ABSENT ? NULL : &p->openings.items[from.opening];
    gm_spend(p->context, 1);
    if (from.filled == (opening ? opening->results.count : p->results.items[from.inner_scope].entries.count))
        return false;
    const uint32_t result = opening ? opening->results.items[from.filled] : from.filled;
    const gm_target target = return_target(p, &from, result);
    gm_block_site *site = &p->block_sites.items[index];
    site->filled++;
    if (target == GM_DEAD)
        return true;
    while (site->returns.count <= result)
        GM_PUSH(p->context, site->returns, GM_DEAD);
    site->returns.items[result] = target;
    gm_note_return(p, site->site, target);
    return true;
}

bool gm_fill_block_sites(gm_pushdown *p) {
    bool any = false;
    follow_openings(p);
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
        for (const gm_caller *next = from->callers; next < from->callers + from->caller_count; next++) {
            gm_plan plan = gm_plain_plan(next->cost, 0);
            plan.member = next->outer_member;
            if (next->member == p->plans.count)
                GM_PUSH(p->context, p->plans, plan);
        }
        gm_machine_define_site(p->machine, from->site, from->returns.items, from->returns.count,
                               p->plans.items, p->plans.count);
    }
}
