/* Works from the leaves up. Two states are equal where their labels and edges are. Most have a child that no
 * other state has, so a state is looked up only where its last child already has a different parent. */
#include "automata/words.h"

#include "automata/builder.h"
#include "base/intern.h"

#include <string.h>

typedef struct sharer {
    gm_context *context;
    const gm_dfa *trie;
    gm_dfa_edge *edges;
    uint32_t *equals;       /* for each state, the one that stands for it */
    uint32_t *first_parent; /* for each such state, the first whose last edge led to it, plus one */
    gm_interner known;      /* the later ones */
    GM_VECTOR(uint32_t) owners;
} sharer;

static bool are_alike(const sharer *self, uint32_t a, uint32_t b) {
    const uint32_t *first = self->trie->first_edge;
    const uint32_t count = first[a + 1] - first[a];
    return self->trie->labels[a] == self->trie->labels[b] && count == first[b + 1] - first[b] &&
           memcmp(self->edges + first[a], self->edges + first[b], count * sizeof(gm_dfa_edge)) == 0;
}

static uint32_t find_equal(sharer *self, uint32_t state) {
    const uint32_t begin = self->trie->first_edge[state];
    const uint32_t count = self->trie->first_edge[state + 1] - begin;
    if (count > 0) {
        uint32_t *parent = &self->first_parent[self->edges[begin + count - 1].target];
        *parent = *parent ? *parent : state + 1;
        if (are_alike(self, *parent - 1, state))
            return *parent - 1;
    }
    const size_t bytes = sizeof(uint32_t) + count * sizeof(gm_dfa_edge);
    uint32_t *key = GM_NEW(self->context, uint32_t, bytes / sizeof(uint32_t));
    key[0] = self->trie->labels[state];
    memcpy(key + 1, self->edges + begin, count * sizeof(gm_dfa_edge));
    const uint32_t number = gm_intern(self->context, &self->known, key, bytes, NULL);
    if (number == self->owners.count)
        GM_PUSH(self->context, self->owners, state);
    return self->owners.items[number];
}

const gm_dfa *gm_share_endings(gm_context *context, const gm_dfa *trie) {
    const uint32_t count = trie->state_count;
    sharer self = {.context = context,
                   .trie = trie,
                   .edges = gm_duplicate(context, trie->edges, trie->first_edge[count], sizeof(gm_dfa_edge)),
                   .equals = GM_NEW(context, uint32_t, count),
                   .first_parent = GM_NEW(context, uint32_t, count)};
    gm_spend(context, count);
    for (uint32_t state = count; state-- > 0;) {
        for (uint32_t i = trie->first_edge[state]; i < trie->first_edge[state + 1]; i++)
            self.edges[i].target = self.equals[self.edges[i].target];
        self.equals[state] = find_equal(&self, state);
    }
    gm_dfa_builder builder = {.context = context};
    for (uint32_t state = 0; state < count; state++) {
        gm_dfa_add_state(&builder, trie->labels[state]);
        for (uint32_t i = trie->first_edge[state];
             self.equals[state] == state && i < trie->first_edge[state + 1]; i++)
            gm_dfa_add_edge(&builder, state, self.edges[i].low, self.edges[i].high, self.edges[i].target);
    }
    return gm_dfa_finish(&builder);
}
