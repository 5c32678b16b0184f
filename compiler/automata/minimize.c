/* Hopcroft's minimisation, over ranges instead of single symbols.
 *
 * Each block of the partition serves once as a splitter: states stay together only if the same set of
 * symbols takes them into it. When a block splits, its smaller part becomes a new block and so a new
 * splitter, which keeps the whole at O(edges * log states) whatever the size of the alphabet. */
#include "automata/builder.h"

#include <string.h>

typedef struct block {
    uint32_t begin, end; /* in `members` */
} block;

/* The states of one block that enter the splitter on the same symbols. */
typedef struct group {
    uint32_t key, key_length; /* in `keys`: the block, then each range's low and high */
    uint32_t last_state;      /* the rest are chained through `previous` */
} group;

typedef struct minimizer {
    gm_context *context;
    const gm_dfa *dfa;
    gm_reversal reversal;
    uint32_t *members, *places, *block_of;
    block *blocks;
    uint32_t block_count;

    uint64_t *entering; /* indices of the edges into the splitter */
    uint64_t *marks;    /* a bit for each edge; zero between sorts */
    uint32_t *keys, *previous;
    uint32_t *slots; /* a hash table of group numbers plus one */
    group *groups;
    uint32_t group_count;
} minimizer;

static uint32_t table_size(uint32_t entries) {
    return 4U << (31 - __builtin_clz(entries | 1));
}

static void partition_by_label(minimizer *m) {
    const uint32_t count = m->dfa->state_count;
    uint64_t *sorted = GM_NEW(m->context, uint64_t, count);
    uint32_t filled = 0;
    /* Two passes leave a DFA with only labels 0 and 1 already sorted. */
    for (int accepting = 0; accepting < 2; accepting++)
        for (uint32_t state = 0; state < count; state++)
            if ((m->dfa->labels[state] != 0) == accepting)
                sorted[filled++] = (uint64_t)m->dfa->labels[state] << 32 | state;
    gm_sort_unique(m->context, sorted, count);
    for (uint32_t place = 0; place < count; place++) {
        const uint32_t state = (uint32_t)sorted[place];
        if (place == 0 || sorted[place] >> 32 != sorted[place - 1] >> 32)
            m->blocks[m->block_count++].begin = place;
        m->blocks[m->block_count - 1].end = place + 1;
        m->members[place] = state;
        m->places[state] = place;
        m->block_of[state] = m->block_count - 1;
    }
}

/* Many edges are sorted faster by way of a bit for each. */
static void sort_entering(minimizer *m, uint32_t count) {
    const uint32_t word_count = m->dfa->first_edge[m->dfa->state_count] / 64 + 1;
    if (count < 8 + word_count / 32) {
        gm_sort_unique(m->context, m->entering, count);
        return;
    }
    gm_spend(m->context, count + word_count / 16);
    for (uint32_t i = 0; i < count; i++)
        m->marks[m->entering[i] / 64] |= 1ULL << m->entering[i] % 64;
    for (uint32_t word = 0, filled = 0; filled < count; word++)
        for (; m->marks[word]; m->marks[word] &= m->marks[word] - 1)
            m->entering[filled++] = 64 * word + (uint32_t)__builtin_ctzll(m->marks[word]);
}

/* Sorted, so that each source's edges are together and in order. A source alone in its block is left out. */
static uint32_t gather_entering(minimizer *m, block splitter) {
    const gm_reversal *reversal = &m->reversal;
    uint32_t count = 0;
    for (uint32_t place = splitter.begin; place < splitter.end; place++) {
        const uint32_t state = m->members[place];
        gm_spend(m->context, 1 + reversal->first[state + 1] - reversal->first[state]);
        for (uint32_t i = reversal->first[state]; i < reversal->first[state + 1]; i++) {
            const block home = m->blocks[m->block_of[reversal->sources[reversal->into[i]]]];
            if (home.end - home.begin > 1)
                m->entering[count++] = reversal->into[i];
        }
    }
    sort_entering(m, count);
    return count;
}

static void join_group(minimizer *m, uint32_t state, uint32_t key, uint32_t length, uint32_t slot_mask) {
    uint64_t hash = 0;
    for (uint32_t i = 0; i < length; i++)
        hash = (hash + m->keys[key + i]) * 0x9E3779B97F4A7C15U;
    for (uint32_t i = (uint32_t)(hash >> 32);; i++) {
        uint32_t *slot = &m->slots[i & slot_mask];
        gm_spend(m->context, 2);
        if (*slot == 0) {
            m->groups[m->group_count] = (group){key, length, GM_NO_STATE};
            *slot = ++m->group_count;
        }
        group *found = &m->groups[*slot - 1];
        if (found->key_length == length &&
            memcmp(m->keys + found->key, m->keys + key, length * sizeof *m->keys) == 0) {
            m->previous[state] = found->last_state;
            found->last_state = state;
            return;
        }
    }
}

static void form_groups(minimizer *m, uint32_t count) {
    const uint32_t slot_count = table_size(count < m->dfa->state_count ? count : m->dfa->state_count);
    memset(m->slots, 0, slot_count * sizeof *m->slots);
    m->group_count = 0;
    for (uint32_t i = 0, end = 0; i < count;) {
        const uint32_t source = m->reversal.sources[m->entering[i]];
        const uint32_t key = end;
        m->keys[end++] = m->block_of[source];
        for (; i < count && m->reversal.sources[m->entering[i]] == source; i++) {
            const gm_dfa_edge edge = m->dfa->edges[m->entering[i]];
            if (end == key + 1 || m->keys[end - 1] + 1 != edge.low) {
                m->keys[end] = edge.low;
                end += 2;
            }
            m->keys[end - 1] = edge.high;
        }
        join_group(m, source, key, end - key, slot_count - 1);
    }
}

/* Parts a group from the rest of its block. */
static void split(minimizer *m, uint32_t last_state) {
    block *old = &m->blocks[m->block_of[last_state]];
    uint32_t middle = old->begin;
    for (uint32_t state = last_state; state != GM_NO_STATE; state = m->previous[state], middle++) {
        const uint32_t displaced = m->members[middle];
        m->places[displaced] = m->places[state];
        m->members[m->places[state]] = displaced;
        m->places[state] = middle;
        m->members[middle] = state;
    }
    if (middle == old->end)
        return;
    const block front = {old->begin, middle};
    const block back = {middle, old->end};
    const bool front_is_smaller = middle - old->begin <= old->end - middle;
    const block smaller = front_is_smaller ? front : back;
    *old = front_is_smaller ? back : front;
    for (uint32_t place = smaller.begin; place < smaller.end; place++)
        m->block_of[m->members[place]] = m->block_count;
    m->blocks[m->block_count++] = smaller;
}

static const gm_dfa *quotient(const minimizer *m) {
    const gm_dfa *dfa = m->dfa;
    gm_dfa_builder builder = {.context = m->context};
    uint32_t *numbers = GM_NEW(m->context, uint32_t, m->block_count);
    uint32_t *delegates = GM_NEW(m->context, uint32_t, m->block_count);
    memset(numbers, 0xFF, m->block_count * sizeof *numbers);
    for (uint32_t state = 0; state < dfa->state_count; state++)
        if (numbers[m->block_of[state]] == GM_NO_STATE) {
            delegates[builder.labels.count] = state;
            numbers[m->block_of[state]] = gm_dfa_add_state(&builder, dfa->labels[state]);
        }
    for (uint32_t state = 0; state < m->block_count; state++)
        for (uint32_t i = dfa->first_edge[delegates[state]]; i < dfa->first_edge[delegates[state] + 1]; i++) {
            const gm_dfa_edge edge = dfa->edges[i];
            gm_dfa_add_edge(&builder, state, edge.low, edge.high, numbers[m->block_of[edge.target]]);
        }
    return gm_dfa_finish(&builder);
}

const gm_dfa *gm_dfa_minimize(gm_context *context, const gm_dfa *dfa) {
    const uint32_t states = dfa->state_count;
    if (states < 2)
        return dfa;
    const size_t edges = dfa->first_edge[states];
    gm_spend(context, 8 * (size_t)states + 2 * edges);
    minimizer m = {.context = context,
                   .dfa = dfa,
                   .reversal = gm_dfa_reverse(context, dfa),
                   .members = GM_NEW(context, uint32_t, states),
                   .places = GM_NEW(context, uint32_t, states),
                   .block_of = GM_NEW(context, uint32_t, states),
                   .blocks = GM_NEW(context, block, states),
                   .entering = GM_NEW(context, uint64_t, edges),
                   .marks = GM_NEW(context, uint64_t, edges / 64 + 1),
                   .keys = GM_NEW(context, uint32_t, states + 2 * edges),
                   .previous = GM_NEW(context, uint32_t, states),
                   .slots = GM_NEW(context, uint32_t, table_size(states)),
                   .groups = GM_NEW(context, group, states)};
    partition_by_label(&m);
    for (uint32_t splitter = 0; splitter < m.block_count && m.block_count < states; splitter++) {
        form_groups(&m, gather_entering(&m, m.blocks[splitter]));
        for (uint32_t i = 0; i < m.group_count; i++)
            split(&m, m.groups[i].last_state);
    }
    return m.block_count == states ? dfa : quotient(&m);
}
