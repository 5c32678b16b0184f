/* The shape of one sequence's draft: a chain, or a tree of child and sibling links. Links point to later
 * nodes, so a path from the root is a set of nodes taken in order, and fits in 64 bits. */
#ifndef GM_DRAFT_H
#define GM_DRAFT_H

#include "../core/portable.h"

#include <gramask/batch.h>

typedef struct gm_draft {
    uint32_t node_count;
    const int32_t *tokens;
    const int32_t *first_child, *next_sibling; /* NULL for a chain */
} gm_draft;

GM_INLINE gm_draft gm_draft_of(const gm_batch_rows *rows, uint32_t index) {
    gm_draft draft = {rows->node_count, NULL, NULL, NULL};
    const size_t first = (size_t)index * rows->node_count;
    if (rows->node_count > 1 && rows->draft_tokens)
        draft.tokens = rows->draft_tokens + first;
    if (rows->node_count > 1 && rows->first_child) {
        draft.first_child = rows->first_child + first;
        draft.next_sibling = rows->next_sibling + first;
    }
    return draft;
}

GM_INLINE int32_t gm_draft_token(const gm_draft *draft, uint32_t node) {
    return draft->tokens ? draft->tokens[node] : -1;
}

GM_INLINE int32_t gm_draft_child(const gm_draft *draft, int32_t node) {
    if (draft->first_child)
        return draft->first_child[node];
    return node + 1 < (int32_t)draft->node_count ? node + 1 : -1;
}

GM_INLINE int32_t gm_draft_sibling(const gm_draft *draft, int32_t node) {
    return draft->next_sibling ? draft->next_sibling[node] : -1;
}

GM_INLINE bool gm_draft_link(const gm_draft *draft, int32_t from, int32_t to, uint64_t *linked) {
    if (to == -1)
        return true;
    if (to <= from || to >= (int32_t)draft->node_count || (*linked >> to & 1U))
        return false;
    *linked |= 1ULL << to;
    return true;
}

/* Every link points forward and in range, no node has two links to it, and the root has no sibling. */
GM_INLINE bool gm_draft_is_valid(const gm_draft *draft) {
    if (!draft->first_child)
        return true;
    uint64_t linked = 0;
    bool valid = draft->next_sibling[0] == -1;
    for (int32_t node = 0; node < (int32_t)draft->node_count; node++) {
        valid &= gm_draft_link(draft, node, draft->first_child[node], &linked);
        valid &= gm_draft_link(draft, node, draft->next_sibling[node], &linked);
    }
    return valid;
}

/* The nodes from the root to `node`, both included; 0 where the root does not lead there. */
GM_INLINE uint64_t gm_draft_path(const gm_draft *draft, int32_t node) {
    if (node < 0 || node >= (int32_t)draft->node_count)
        return 0;
    if (!draft->first_child)
        return (2ULL << node) - 1;
    uint64_t path = 1ULL << node;
    for (int32_t earlier = node - 1; earlier >= 0; earlier--) {
        if (draft->first_child[earlier] == node)
            path |= 1ULL << earlier;
        if (draft->first_child[earlier] == node || draft->next_sibling[earlier] == node)
            node = earlier;
    }
    return node == 0 ? path : 0;
}

/* The first child of `node` that holds `token`, or -1. */
GM_INLINE int32_t gm_draft_find_child(const gm_draft *draft, int32_t node, int32_t token) {
    int32_t child = gm_draft_child(draft, node);
    while (child >= 0 && gm_draft_token(draft, (uint32_t)child) != token)
        child = gm_draft_sibling(draft, child);
    return child;
}

#endif
