/* Finds the bytes that make the longest runs, and each state's leap over such a run by doubling. */
#include "table/leaps.h"

#include "core/step.h"

#include <string.h>

enum { MOST_LEAP_BYTES = 4, SHORTEST_RUN = 3 * GM_LEAP_LENGTH };

/* A leap over one byte. */
static gm_leap first_leap(const gm_automaton *automaton, uint32_t from, uint32_t byte) {
    gm_target target = from;
    const gm_edge *edge = NULL;
    const uint32_t hashing = automaton->states[from].flags & GM_STATE_HASHING;
    for (uint32_t hops = 0; !edge && target != GM_DEAD; hops++) {
        const gm_state *state = &automaton->states[target];
        if ((state->flags & GM_STATE_HASHING) != hashing || hops == GM_MAX_HOPS - 1)
            return GM_NO_LEAP;
        if ((state->flags & GM_STATE_SPACE) && gm_is_space(byte))
            return GM_NO_LEAP;
        edge = gm_find_edge(automaton, state, byte);
        target = edge ? edge->target : state->otherwise;
        if (target & GM_ACTION)
            return GM_NO_LEAP;
    }
    if (target == GM_DEAD)
        return GM_DEAD;
    const gm_state *next = &automaton->states[target];
    if ((next->flags & GM_STATE_GATED) || next->height != 0 || edge->counter == GM_COUNTER_KEEP ||
        (next->flags & GM_STATE_HASHING) != hashing)
        return GM_NO_LEAP;
    return target | (edge->counter == GM_COUNTER_INCREMENT ? GM_LEAP_COUNTS : 0) |
           (hashing == GM_STATE_HASHED ? GM_LEAP_HASHES : 0);
}

/* Only the last state's limit is tested, so it must imply that of the state in the middle. */
static gm_leap double_leap(const gm_automaton *automaton, const gm_leap *leaps, gm_leap first,
                           uint32_t length) {
    if (first == GM_DEAD || first == GM_NO_LEAP)
        return first;
    const uint32_t middle = first & ~GM_LEAP_FLAGS;
    const gm_leap second = leaps[middle];
    if (second == GM_DEAD || second == GM_NO_LEAP)
        return second;
    if ((first ^ second) & GM_LEAP_FLAGS)
        return GM_NO_LEAP;
    const uint32_t limit = automaton->states[second & ~GM_LEAP_FLAGS].limit;
    return !(first & GM_LEAP_COUNTS) || limit <= (uint64_t)automaton->states[middle].limit + length
               ? second
               : GM_NO_LEAP;
}

static void add_leaps_of(gm_analysis *analysis, gm_rows *rows, uint32_t byte, gm_leap *spare) {
    const uint32_t count = analysis->machine->states.count;
    gm_spend(analysis->context, 2 * (uint64_t)count);
    GM_RESERVE(analysis->context, rows->leaps, (size_t)rows->leaps.count + 2 * (size_t)count);
    gm_leap *single = rows->leaps.items + rows->leaps.count;
    gm_leap *leaps = single + count;
    for (uint32_t state = 0; state < count; state++)
        single[state] = leaps[state] = first_leap(&analysis->automaton, state, byte);
    for (uint32_t length = 1; length < GM_LEAP_LENGTH; length *= 2) {
        memcpy(spare, leaps, count * sizeof *leaps);
        for (uint32_t state = 0; state < count; state++)
            leaps[state] = double_leap(&analysis->automaton, spare, spare[state], length);
    }
    rows->leaps.count += 2 * count;
}

/* The length of the run that ends each class's text, and the longest of each byte. */
static uint8_t *measure_runs(gm_context *context, const gm_rows *rows, uint8_t *longest) {
    uint8_t *runs = GM_NEW(context, uint8_t, rows->classes.count);
    for (uint32_t i = 0, first = 0; i < rows->classes.count; i++) {
        const gm_token_class *own = &rows->classes.items[i];
        if (own->depth == 0) {
            first = i;
            continue;
        }
        const uint32_t parent = first + own->parent;
        runs[i] = 1 + (rows->classes.items[parent].byte == own->byte ? runs[parent] : 0);
        longest[own->byte] = runs[i] > longest[own->byte] ? runs[i] : longest[own->byte];
    }
    return runs;
}

void gm_add_leaps(gm_analysis *analysis, gm_rows *rows, size_t most_bytes) {
    const uint32_t states = analysis->machine->states.count;
    if (rows->classes.count == 0)
        return;
    uint8_t longest[256] = {0};
    uint8_t numbers[256] = {0};
    const uint8_t *runs = measure_runs(analysis->context, rows, longest);
    gm_leap *spare = GM_NEW(analysis->context, gm_leap, states);
    for (uint8_t number = 1; number <= MOST_LEAP_BYTES && 2 * sizeof(gm_leap) * number * states <= most_bytes;
         number++) {
        uint32_t best = 0;
        for (uint32_t byte = 1; byte < 256; byte++)
            best = longest[byte] > longest[best] ? byte : best;
        if (longest[best] < SHORTEST_RUN)
            break;
        add_leaps_of(analysis, rows, best, spare);
        numbers[best] = number;
        longest[best] = 0;
    }
    uint16_t above[GM_LONGEST_LISTED + 1] = {
        0}; /* the latest class of each depth, by its number in its part */
    for (uint32_t i = 0, first = 0; i < rows->classes.count; i++) {
        gm_token_class *own = &rows->classes.items[i];
        first = own->depth == 0 ? i : first;
        above[own->depth] = (uint16_t)(i - first);
        own->leaps = numbers[own->byte] ? (uint8_t)(2 * numbers[own->byte] - (runs[i] < GM_LEAP_LENGTH)) : 0;
        if (own->leaps != 0 && runs[i] >= GM_LEAP_LENGTH)
            own->parent = above[own->depth - GM_LEAP_LENGTH];
    }
}
