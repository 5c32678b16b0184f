/* The shape of one sequence's draft: a chain, or a tree of child and sibling links. Links point to later
 * nodes, so a path from the root is a set of nodes taken in order, and fits in 64 bits. */
#ifndef GM_DRAFT_H
#define GM_DRAFT_H

#include "../core/portable.h"

#include <gramask/batch.h>

/* One sequence's part of an array. A faulty one is empty. */
typedef struct gm_share {
    uint32_t first, count;
    bool is_faulty;
} gm_share;

/* Shares have `most` entries each, or up to that many where `starts` divides `total` among them. */
GM_INLINE gm_share gm_share_of(const int32_t *starts, uint32_t index, uint32_t most, uint32_t total) {
    const uint32_t first = starts ? (uint32_t)starts[index] : index * most;
    const uint32_t end = starts ? (uint32_t)starts[index + 1] : first + most;
    const bool is_faulty = first > end || end - first > most || end > total;
    const gm_share share = {first, is_faulty ? 0 : end - first, is_faulty};
    return share;
}

GM_INLINE gm_share gm_rows_of(const gm_batch_rows *rows, uint32_t index) {
    return gm_share_of(rows->row_starts, index, rows->node_count, rows->row_count);
}

typedef struct gm_draft {
    uint32_t first_row, node_count;
    bool is_misplaced;
    const int32_t *tokens;
    const int32_t *first_child, *next_sibling; /* NULL for a chain */
} gm_draft;

GM_INLINE gm_draft gm_draft_of(const gm_batch_rows *rows, uint32_t index) {
    const gm_share share = gm_rows_of(rows, index);
    gm_draft draft = {share.first, share.count, share.is_faulty, NULL, NULL, NULL};
    if (share.count > 1 && rows->draft_tokens)
        draft.tokens = rows->draft_tokens + share.first;
    if (share.count > 1 && rows->first_child) {
        draft.first_child = rows->first_child + share.first;
        draft.next_sibling = rows->next_sibling + share.first;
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
        return !draft->is_misplaced;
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

/* The first child of `node` that holds `token`, or -1. It stays in range, and ends, even where the draft has
   changed since it was found valid. */
GM_INLINE int32_t gm_draft_follow(const gm_draft *draft, int32_t node, int32_t token) {
    int32_t child = token == -1 ? -1 : gm_draft_child(draft, node);
    while (child > node && child < (int32_t)draft->node_count) {
        if (gm_draft_token(draft, (uint32_t)child) == token)
            return child;
        node = child;
        child = gm_draft_sibling(draft, child);
    }
    return -1;
}

#endif
