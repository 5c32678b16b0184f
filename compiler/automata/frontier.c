/* A binary heap in which a bettered offer stays until it comes to the top. */
#include "automata/frontier.h"

#include "automata/builder.h"

#include <string.h>

gm_frontier gm_frontier_create(gm_context *context, uint32_t state_count) {
    uint64_t *distances = GM_NEW(context, uint64_t, state_count);
    memset(distances, 0xFF, state_count * sizeof *distances);
    return (gm_frontier){.context = context, .distances = distances};
}

void gm_frontier_offer(gm_frontier *frontier, uint32_t state, uint64_t distance) {
    gm_spend(frontier->context, 1);
    if (distance >= frontier->distances[state])
        return;
    gm_spend(frontier->context, 8);
    frontier->distances[state] = distance;
    GM_PUSH(frontier->context, frontier->heap, (gm_offer){0});
    gm_offer *heap = frontier->heap.items;
    uint32_t place = frontier->heap.count - 1;
    for (; place > 0 && heap[(place - 1) / 2].distance > distance; place = (place - 1) / 2)
        heap[place] = heap[(place - 1) / 2];
    heap[place] = (gm_offer){distance, state};
}

static gm_offer remove_top(gm_frontier *frontier) {
    gm_offer *heap = frontier->heap.items;
    const uint32_t count = --frontier->heap.count;
    const gm_offer top = heap[0], last = heap[count];
    uint32_t place = 0;
    for (uint32_t child = 1; child < count; child = 2 * place + 1) {
        child += child + 1 < count && heap[child + 1].distance < heap[child].distance;
        if (heap[child].distance >= last.distance)
            break;
        heap[place] = heap[child];
        place = child;
    }
    heap[place] = last;
    return top;
}

bool gm_frontier_take(gm_frontier *frontier, uint32_t *state) {
    while (frontier->heap.count > 0) {
        const gm_offer offer = remove_top(frontier);
        *state = offer.state;
        if (offer.distance == frontier->distances[offer.state])
            return true;
    }
    return false;
}

const uint64_t *gm_dfa_distances(gm_context *context, const gm_dfa *dfa, uint32_t label, bool characters) {
    gm_frontier frontier = gm_frontier_create(context, dfa->state_count);
    const gm_checkpoint checkpoint = gm_checkpoint_here(context);
    const gm_reversal reversal = gm_dfa_reverse(context, dfa);
    for (uint32_t state = 0; state < dfa->state_count; state++)
        if (dfa->labels[state] == label)
            gm_frontier_offer(&frontier, state, 0);
    for (uint32_t state = 0; gm_frontier_take(&frontier, &state);)
        for (uint32_t i = reversal.first[state]; i < reversal.first[state + 1]; i++) {
            const uint32_t source = reversal.sources[reversal.into[i]];
            const uint64_t begun = characters && dfa->boundaries[source];
            gm_frontier_offer(&frontier, source, frontier.distances[state] + (begun << 32) + 1);
        }
    gm_rewind(context, &checkpoint);
    return frontier.distances;
}
