/* Drops each thread whose texts are all another's too. An ambiguous grammar would otherwise get a state for
 * each set of readings, though most of those sets allow the same texts. */
#include "ir/pushdown/threads.h"

enum { MOST_THREADS = 48, MOST_PAIRS = 1 << 13 };
enum { UNKNOWN, HOLDS, FAILS }; /* or, while a search runs, FAILS plus its number */

typedef struct step {
    uint32_t pair, parent; /* `parent` is the place of the step that led here */
} step;

typedef GM_VECTOR(step) steps;

static uint32_t pair_of(gm_paths *paths, uint32_t lesser, uint32_t greater) {
    const uint32_t key[] = {lesser, greater},
                   pair = gm_intern(paths->context, &paths->pairs, key, sizeof key, NULL);
    gm_spend(paths->context, 2);
    if (pair == paths->verdicts.count)
        GM_PUSH(paths->context, paths->verdicts, UNKNOWN);
    return pair;
}

static bool ends_as_often(const gm_network *network, uint32_t lesser, uint32_t greater) {
    if (!network->exits[lesser] || !network->exits[greater])
        return !network->exits[lesser] && network->graph.labels[lesser] <= network->graph.labels[greater];
    const gm_byte_set more = gm_select_bytes(*network->exits[lesser], network->exits[greater], false);
    return gm_count_bytes(&more) == 0;
}

/* Lists the pairs that one symbol leads to. False where the lesser node reads one that the greater doesn't.
 */
static bool expand(gm_paths *paths, steps *queue, uint32_t place) {
    const gm_dfa *graph = &paths->network->graph;
    const uint32_t *nodes = paths->pairs.entries.items[queue->items[place].pair].key;
    for (uint32_t i = graph->first_edge[nodes[0]]; i < graph->first_edge[nodes[0] + 1]; i++) {
        gm_dfa_edge own = graph->edges[i];
        for (uint32_t j = graph->first_edge[nodes[1]];
             j < graph->first_edge[nodes[1] + 1] && own.low <= own.high; j++) {
            const gm_dfa_edge other = graph->edges[j];
            if (own.low < other.low || own.low > other.high)
                continue;
            own.low = other.high + 1;
            if (own.target == other.target)
                continue;
            const uint32_t pair = pair_of(paths, own.target, other.target);
            uint32_t *verdict = &paths->verdicts.items[pair];
            if (*verdict == FAILS)
                return false;
            if (*verdict != HOLDS && *verdict != FAILS + paths->searches) {
                *verdict = FAILS + paths->searches;
                GM_PUSH(paths->context, *queue, (step){pair, place});
            }
        }
        gm_spend(paths->context, 2);
        if (own.low <= own.high)
            return false;
    }
    return ends_as_often(paths->network, nodes[0], nodes[1]);
}

static bool is_within(gm_paths *paths, uint32_t lesser, uint32_t greater) {
    if (lesser == greater || paths->network->block_of[lesser] != paths->network->block_of[greater])
        return lesser == greater;
    const uint32_t pair = pair_of(paths, lesser, greater), verdict = paths->verdicts.items[pair];
    if (verdict == HOLDS || verdict == FAILS)
        return verdict == HOLDS;
    steps queue = {0};
    GM_PUSH(paths->context, queue, (step){pair, 0});
    paths->searches++;
    uint32_t place = 0;
    while (place < queue.count && place < MOST_PAIRS && expand(paths, &queue, place))
        place++;
    const bool holds = place == queue.count;
    for (uint32_t i = 0; holds && i < queue.count; i++)
        paths->verdicts.items[queue.items[i].pair] = HOLDS;
    for (; !holds && paths->verdicts.items[pair] != FAILS; place = queue.items[place].parent)
        paths->verdicts.items[queue.items[place].pair] = FAILS;
    return holds;
}

static bool is_covered(gm_paths *paths, uint64_t lesser, uint64_t greater) {
    const gm_path own = gm_thread_path(paths, lesser), other = gm_thread_path(paths, greater);
    bool covered =
        gm_thread_member(lesser) == gm_thread_member(greater) && own.length == other.length && own.length;
    for (uint32_t i = 0; covered && i < own.length; i++)
        covered = paths->network->block_of[own.nodes[i]] == paths->network->block_of[other.nodes[i]];
    for (uint32_t i = own.length; covered && i-- > 0;)
        covered = is_within(paths, own.nodes[i], other.nodes[i]);
    return covered;
}

void gm_drop_covered_threads(gm_paths *paths, gm_threads *threads) {
    if (threads->count > MOST_THREADS || !gm_has_riders(paths))
        return;
    gm_spend(paths->context, threads->count * threads->count / 4);
    for (uint32_t i = threads->count; i-- > 0;)
        for (uint32_t j = 0; j < threads->count; j++)
            if (j != i && is_covered(paths, threads->items[i], threads->items[j])) {
                threads->count--;
                for (uint32_t k = i; k < threads->count; k++)
                    threads->items[k] = threads->items[k + 1];
                break;
            }
}
