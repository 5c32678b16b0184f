/* Calls JSON values. All those that a state's threads wait for are the members of one callee, which the
 * state's `otherwise` calls, and the result says which of them the text matched.
 *
 * A callee runs alone, and a number goes on for as long as it can. So a value clashes with text that may
 * start as it does, and a number with text that might be more of it. */
#include "ir/pushdown/pushdown.h"

#include <stdlib.h>

/* A thread that waits for a value. */
typedef struct waiter {
    uint64_t thread;
    uint32_t value, member;
    uint64_t cost_after; /* in the room that the call found */
    uint64_t total_cost;
} waiter;

typedef struct gm_value_site {
    uint32_t site, scope;
    gm_value_call call;
    const waiter *waiters; /* the preferred one first */
    uint32_t waiter_count;
    GM_VECTOR(gm_target) returns;
} gm_value_site;

static gm_edge_range value_edges(const gm_pushdown *p, uint64_t thread) {
    return gm_thread_edges(&p->paths, thread, GM_FIRST_VALUE, GM_FIRST_CALL);
}

void gm_add_first_bytes(const gm_pushdown *p, const gm_threads *threads, gm_byte_set *text,
                        gm_byte_set *values) {
    for (uint32_t i = 0; i < threads->count; i++) {
        gm_edge_range edges = gm_thread_edges(&p->paths, threads->items[i], 0, GM_FIRST_NAMED);
        for (; edges.first < edges.end; edges.first++)
            gm_add_bytes(text, edges.first->low, edges.first->high);
        const gm_byte_set *exits = p->paths.network->exits[gm_thread_node(&p->paths, threads->items[i])];
        if (exits)
            gm_join_bytes(text, exits);
        for (edges = value_edges(p, threads->items[i]); edges.first < edges.end; edges.first++) {
            const gm_callee_summary *value = &p->values->summaries[edges.first->low - GM_FIRST_VALUE];
            gm_join_bytes(values, &value->openers);
            gm_join_bytes(values, &value->bare_starts);
        }
    }
}

static void spell_out(gm_pushdown *p, uint32_t value) {
    gm_spend(p->context, p->values->sources.count);
    for (uint32_t i = 0; i < p->values->sources.count; i++) {
        const gm_callee_summary *equal = &p->values->summaries[i];
        if (equal->first_equal == value)
            gm_intern(p->context, &p->clashes->values, (const void *)&equal->source, sizeof(void *), NULL);
    }
    p->clashes->found = true;
}

/* Notes or refuses a clash at the start of any of the values. False where the threads wait for none. */
static bool check_starts(gm_pushdown *p, const gm_threads *threads) {
    gm_byte_set text = {{0}}, values = {{0}};
    bool any = false;
    for (uint32_t i = 0; i < threads->count; i++) {
        for (gm_edge_range edges = value_edges(p, threads->items[i]); edges.first < edges.end;
             edges.first++) {
            const gm_callee_summary *value = &p->values->summaries[edges.first->low - GM_FIRST_VALUE];
            if (!any)
                gm_add_first_bytes(p, threads, &text, &values);
            any = true;
            if (gm_bytes_meet(&text, &value->bare_starts))
                spell_out(p, value->first_equal);
            const gm_byte_set both = gm_select_bytes(text, &value->openers, true);
            if (gm_count_bytes(&both) > 0)
                gm_fail(p->context, GM_ERROR_UNSUPPORTED, value->source->roots[0].schema,
                        "the %c that opens this value can also be read as text; make both alternatives JSON, "
                        "or let different text come before them",
                        (char)gm_next_byte(&both, 0));
        }
    }
    return any;
}

static int compare_waiters(const void *first, const void *second) {
    const waiter *a = first, *b = second;
    if (gm_thread_member(a->thread) != gm_thread_member(b->thread))
        return a->thread < b->thread ? -1 : 1;
    if (a->total_cost != b->total_cost)
        return a->total_cost < b->total_cost ? -1 : 1;
    if (a->value != b->value)
        return a->value < b->value ? -1 : 1;
    return a->thread < b->thread ? -1 : a->thread > b->thread;
}

typedef GM_VECTOR(waiter) waiters;

/* Those that can finish in `room`, the preferred one first. */
static waiters rank_waiters(gm_pushdown *p, const gm_threads *threads, uint32_t room) {
    waiters found = {0};
    for (uint32_t i = 0; i < threads->count; i++) {
        const uint64_t thread = threads->items[i];
        const uint32_t pending = gm_thread_path(&p->paths, thread).length - 1;
        for (gm_edge_range edges = value_edges(p, thread); edges.first < edges.end; edges.first++) {
            const uint32_t number = edges.first->low - GM_FIRST_VALUE;
            const gm_callee_summary *value = &p->values->summaries[number];
            gm_threads_advance(&p->paths, &(gm_threads){threads->items + i, 1, 0}, edges.first->low,
                               &p->moved);
            const uint64_t after = gm_threads_cost(&p->paths, &p->moved, room);
            if (after != GM_UNREACHED && pending + value->height <= room)
                GM_PUSH(p->context, found, (waiter){thread, number, 0, after, after + value->cost});
        }
    }
    gm_spend(p->context, 16 * (uint64_t)found.count);
    if (found.count > 1)
        qsort(found.items, found.count, sizeof *found.items, compare_waiters);
    return found;
}

static gm_target call_in_room(gm_pushdown *p, uint32_t scope, const gm_threads *threads, uint32_t room) {
    waiters ranked = rank_waiters(p, threads, room);
    const uint32_t count = ranked.count;
    if (count == 0)
        return GM_DEAD;
    gm_interner known = {0};
    uint32_t *members = GM_NEW(p->context, uint32_t, count);
    for (waiter *next = ranked.items; next < ranked.items + count; next++) {
        next->member = gm_intern(p->context, &known, &next->value, sizeof next->value, NULL);
        members[next->member] = next->value;
    }
    GM_PUSH(p->context, ranked, (waiter){.value = scope});
    bool added = false;
    const uint32_t index =
        gm_intern(p->context, &p->value_site_keys, ranked.items, ranked.count * sizeof *ranked.items, &added);
    if (added) {
        const gm_value_call call = gm_call_values(p->values, members, known.entries.count);
        GM_PUSH(p->context, p->value_sites,
                (gm_value_site){gm_machine_add_site(p->machine), scope, call, ranked.items, count, {0}});
    }
    const gm_value_site *site = &p->value_sites.items[index];
    return gm_machine_action(p->machine, GM_OP_CALL, site->site, site->call.entry, GM_DEAD);
}

gm_target gm_call_waiting_values(gm_pushdown *p, uint32_t scope, const gm_threads *threads) {
    return check_starts(p, threads) ? gm_branch_on_room(p, scope, threads, call_in_room, false) : GM_DEAD;
}

/* Notes a clash between the end of a number and what the threads read after it. */
static void check_ends(gm_pushdown *p, const gm_value_site *site, const gm_threads *after) {
    gm_byte_set next = {{0}};
    gm_add_first_bytes(p, after, &next, &next);
    for (uint32_t i = 0; i < after->count; i++) {
        const gm_edge_range sets =
            gm_thread_edges(&p->paths, after->items[i], GM_FIRST_TOKEN, GM_END_OF_TOKENS);
        if (sets.first < sets.end)
            gm_add_bytes(&next, 0, 0xFF);
    }
    for (const waiter *each = site->waiters; each < site->waiters + site->waiter_count; each++)
        if (gm_bytes_meet(&next, &p->values->summaries[each->value].continuations))
            spell_out(p, each->value);
}

static gm_target return_target(gm_pushdown *p, const gm_value_site *site, uint32_t result) {
    const gm_interned *members = site->call.results ? &site->call.results->entries.items[result] : NULL;
    p->moved.count = 0;
    gm_spend(p->context, site->waiter_count);
    for (const waiter *each = site->waiters; each < site->waiters + site->waiter_count; each++)
        if (!members || bsearch(&each->member, members->key, members->bytes / sizeof(uint32_t),
                                sizeof(uint32_t), gm_compare_u32))
            gm_thread_advance(&p->paths, each->thread, GM_FIRST_VALUE + each->value, &p->moved);
    gm_threads_tidy(&p->paths, &p->moved);
    check_ends(p, site, &p->moved);
    return gm_pushdown_target(p, site->scope, &p->moved);
}

bool gm_fill_value_sites(gm_pushdown *p) {
    bool any = false;
    gm_spend(p->context, p->value_sites.count);
    for (uint32_t index = 0; index < p->value_sites.count; index++) {
        gm_value_site *site = &p->value_sites.items[index];
        while (site->returns.count < (site->call.results ? site->call.results->entries.count : 1)) {
            GM_PUSH(p->context, site->returns, return_target(p, site, site->returns.count));
            gm_note_return(p, site->site, site->returns.items[site->returns.count - 1]);
            any = true;
        }
    }
    return any;
}

/* Members are numbered in the order of their preferred waiters. */
void gm_define_value_sites(gm_pushdown *p) {
    for (uint32_t index = 0; index < p->value_sites.count; index++) {
        const gm_value_site *site = &p->value_sites.items[index];
        p->plans.count = 0;
        for (const waiter *each = site->waiters; each < site->waiters + site->waiter_count; each++) {
            gm_plan plan = gm_plain_plan((uint32_t)each->cost_after, 0);
            plan.member = gm_thread_member(each->thread);
            if (each->member == p->plans.count)
                GM_PUSH(p->context, p->plans, plan);
        }
        gm_machine_define_site(p->machine, site->site, site->returns.items, site->returns.count,
                               p->plans.items, p->plans.count);
    }
}
