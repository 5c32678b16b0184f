/* What to do where some threads open call after call while others read the same text without them, and can't
 * ride: they would need a stack of their own, or the frame holds an object's keys.
 *
 * If the others are free text, as in  .* list , they are ended once a few calls are open. Otherwise the
 * block gives up its closer, and the next attempt counts its levels in states. */
#include "automata/frontier.h"
#include "ir/pushdown/threads.h"

enum { MOST_OF_ASCII = 85, FIRST_PATIENCE = 4, SPARE_STATES = 1500, MOST_CLOSERS = 16 };

static uint32_t rule_at(const gm_paths *paths, uint32_t node) {
    return paths->grammar->blocks.items[paths->network->block_of[node]];
}

static _Noreturn void refuse(const gm_paths *paths, uint32_t node) {
    gm_refuse_recursion(paths->grammar, rule_at(paths, node),
                        "the text that opens or closes it can also be read another way");
}

void gm_give_up_riders(const gm_paths *paths, uint32_t node) {
    paths->clashes->no_riders = true;
    paths->clashes->found = true;
    refuse(paths, node);
}

void gm_fail_undecided(const gm_paths *paths, gm_path outer, gm_path inner) {
    uint32_t blocks[2 * GM_LONGEST_PATH] = {0}, count = 0, commonest = 0, most = 0;
    for (uint32_t i = 1; i < outer.length + inner.length; i++)
        blocks[count++] =
            paths->network->block_of[i < outer.length ? outer.nodes[i] : inner.nodes[i - outer.length]];
    for (uint32_t i = 0; i < count; i++) {
        uint32_t times = 0;
        for (uint32_t j = i; j < count; j++)
            times += blocks[j] == blocks[i];
        commonest = times > most ? blocks[i] : commonest;
        most = gm_most(times, most);
    }
    gm_clashes *clashes = paths->clashes;
    if (gm_has_riders(paths))
        gm_give_up_riders(paths, paths->network->starts[commonest]);
    const bool may_retry = clashes->closers.count < MOST_CLOSERS;
    for (uint32_t i = 0; may_retry && i < paths->grammar->cuts.count; i++) {
        const gm_block_source cut = paths->grammar->cuts.items[i];
        if (cut.block == commonest && cut.source) {
            GM_PUSH(paths->context, clashes->closers, cut.source);
            clashes->found = true;
        }
    }
    refuse(paths, paths->network->starts[commonest]);
}

bool gm_is_in_free_text(const gm_paths *paths, uint64_t thread) {
    const gm_edge_range edges = gm_thread_edges(paths, thread, 0, 0x7F);
    uint32_t printable = 0;
    for (const gm_dfa_edge *edge = edges.first; edge < edges.end; edge++)
        printable += edge->high >= ' ' ? gm_least(edge->high, '~') + 1 - gm_most(edge->low, ' ') : 0;
    return printable >= MOST_OF_ASCII;
}

static uint64_t member_cost(const gm_paths *paths, const gm_threads *threads, uint32_t member,
                            uint32_t room) {
    uint64_t least = GM_UNREACHED;
    for (uint32_t i = 0; i < threads->count; i++) {
        const uint64_t cost = gm_thread_member(threads->items[i]) == member
                                  ? gm_thread_cost(paths, threads->items[i], room)
                                  : GM_UNREACHED;
        least = cost < least ? cost : least;
    }
    return least;
}

/* A plan promises that some byte lowers its cost, so a thread that alone keeps that promise must stay. */
static bool is_needed(const gm_paths *paths, const gm_threads *before, const gm_threads *kept,
                      uint64_t thread) {
    const uint32_t member = gm_thread_member(thread);
    for (uint32_t room = 0, ample = gm_least((uint32_t)paths->network->costs.count + GM_MAX_PENDING_CALLS,
                                             paths->context->options.max_depth);
         room <= ample; room++) {
        const uint64_t cost = gm_thread_cost(paths, thread, room);
        if (cost < member_cost(paths, before, member, room) && cost < member_cost(paths, kept, member, room))
            return true;
    }
    return false;
}

void gm_end_free_text(gm_paths *paths, const gm_threads *before, gm_threads *after) {
    gm_clashes *clashes = paths->clashes;
    const gm_path_lengths lengths = gm_threads_lengths(paths, after);
    if (gm_has_riders(paths) || lengths.shortest == 0 ||
        lengths.longest - lengths.shortest <
            (clashes->patience ? clashes->patience : GM_MAX_PENDING_CALLS - 1))
        return;
    gm_threads kept = {0}, text = {0};
    for (uint32_t i = 0; i < after->count; i++) {
        const uint64_t thread = after->items[i];
        if (gm_thread_path(paths, thread).length == lengths.shortest && gm_is_in_free_text(paths, thread))
            GM_PUSH(paths->context, text, thread);
        else
            GM_PUSH(paths->context, kept, thread);
    }
    if (text.count == 0)
        return;
    const uint32_t node = gm_thread_node(paths, text.items[0]);
    if (!clashes->patience) {
        clashes->patience = FIRST_PATIENCE;
        clashes->found = true;
        refuse(paths, node);
    }
    for (uint32_t i = 0; i < text.count; i++)
        if (is_needed(paths, before, &kept, text.items[i]))
            GM_PUSH(paths->context, kept, text.items[i]);
    gm_threads_tidy(paths, &kept);
    *after = kept;
    const gm_named_rule *rule = paths->grammar->rules.items[rule_at(paths, node)].origin;
    if (!paths->has_ended_text)
        gm_warn(paths->context, GM_WARNING_NARROWED, rule->place.field,
                "free text in %s may run on over a nested value; it ends once that value is %u deep",
                gm_rule_place(paths->context, rule), clashes->patience);
    paths->has_ended_text = true;
}

void gm_check_patience(const gm_paths *paths, uint32_t state_count) {
    gm_clashes *clashes = paths->clashes;
    if (clashes->patience > 1 && state_count > SPARE_STATES + 2 * paths->network->graph.state_count) {
        clashes->patience /= 2;
        clashes->found = true;
        refuse(paths, 0);
    }
}
