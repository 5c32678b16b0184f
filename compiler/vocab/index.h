/* What is derived once from a vocabulary for all its grammars: the token block, and a trie over the tokens
 * that rows may list. A subtree's tokens are a run of `tokens.sorted`, the node's own coming first. */
#ifndef GM_INDEX_H
#define GM_INDEX_H

#include "core/table.h"
#include "vocab/classes.h"
#include "vocab/vocab.h"

typedef struct gm_trie_node {
    gm_classes below;     /* of every byte under the node */
    uint32_t first_child; /* children are neighbours, in byte order */
    uint32_t first, end;  /* in `tokens.sorted` */
    uint16_t child_count : 15;
    uint16_t has_twins : 1;  /* several tokens of its own */
    uint8_t height;          /* the most characters that begin under the node */
    uint8_t class_index : 6; /* of the node's own byte */
    uint8_t ragged : 1;      /* the node is inside a character */
    uint8_t has_tokens : 1;
} gm_trie_node;

/* A node of whitespace alone, the root included, with a child that is something else. */
typedef struct gm_indent {
    uint32_t node, length;
} gm_indent;

typedef struct gm_vocab_index {
    gm_token_block *block;
    gm_tokens tokens; /* points into the block */

    gm_trie_node *nodes; /* the root is 0 */
    uint8_t *labels;     /* each node's own byte */
    gm_classes *later;   /* for each of `tokens.sorted`, the classes of its bytes after the first */
    /* A second trie holds each token that starts as plain text but is not plain text, under its tail: the
       bytes from its first character that isn't. Its nodes' runs lie in `tailed`. */
    uint32_t tail_root;
    gm_item *tailed;
    gm_byte_set tail_starts; /* the first bytes of the tokens that are neither plain text nor in it */
    gm_indent *indents;
    uint32_t indent_count;

    uint8_t class_of[256];
    gm_byte_set class_bytes[GM_CLASS_COUNT];
    gm_classes text_classes; /* what GM_BITMAP_TEXT is made of */
    gm_classes word_classes; /* the ASCII letters and digits */
    gm_classes control_classes;
    /* A break is a quote or a backslash. These are the bytes that follow a token's first quote, after any
       whitespace, where they or later ones break; and whether a token that starts inside a character does. */
    gm_byte_set breaks_after_quote;
    bool breaks_after_continuation;
    gm_byte_set single_bytes; /* those that are a token */
    gm_byte_set used_bytes;   /* those in any token; filled only if some byte is not a token */
    bool splits_characters;   /* some token ends inside a character, or is not UTF-8 */
} gm_vocab_index;

/* Aligned for a block, and rounded up to the alignment; not cleared. Freed with free. */
void *gm_block_allocate(size_t bytes);

static inline size_t gm_block_align(size_t bytes) {
    return (bytes + GM_BLOCK_ALIGNMENT - 1) / GM_BLOCK_ALIGNMENT * GM_BLOCK_ALIGNMENT;
}

/* Sorts `sorted`, which comes in order of ID, and builds the trie. False if memory runs out. */
bool gm_trie_build(gm_vocab_index *index, gm_item *sorted, uint32_t *bitmaps);

static inline void gm_add_odd_token(gm_vocab_index *index, uint32_t token) {
    ((uint32_t *)((uint8_t *)index->block + index->block->odd_tokens))[index->block->odd_count++] = token;
}

/* Follows the trie, which lists the ragged ones. */
void gm_finish_odd_tokens(gm_vocab_index *index);

/* Where the node's own tokens end. */
static inline uint32_t gm_trie_own_end(const gm_vocab_index *index, const gm_trie_node *node) {
    if (!node->has_twins)
        return node->first + node->has_tokens;
    return node->child_count ? index->nodes[node->first_child].first : node->end;
}

/* 0 where the node has no child for the byte. */
static inline uint32_t gm_trie_child(const gm_vocab_index *index, const gm_trie_node *node, uint32_t byte) {
    uint32_t child = node->first_child;
    uint32_t count = node->child_count;
    if (count == 256)
        return child + byte;
    while (count > 1) {
        const uint32_t half = count / 2;
        child += index->labels[child + half] <= byte ? half : 0;
        count -= half;
    }
    return count != 0 && index->labels[child] == byte ? child : 0;
}

/* The first node from `child` up to `end` whose byte is in the set, or `end`. */
static inline uint32_t gm_trie_next(const gm_vocab_index *index, uint32_t child, uint32_t end,
                                    const gm_byte_set *bytes) {
    const uint8_t *labels = index->labels;
    while (child < end && !gm_has_byte(bytes, labels[child])) {
        const uint32_t wanted = gm_next_byte(bytes, labels[child]);
        if (wanted > labels[end - 1])
            return end;
        /* Labels rise by one at least, which bounds the search; in a full node it ends at once. */
        uint32_t count = wanted - labels[child] < end - 1 - child ? wanted - labels[child] : end - 1 - child;
        if (labels[child + count] == wanted)
            return child + count;
        while (count > 1) {
            const uint32_t half = count / 2;
            child += labels[child + half] < wanted ? half : 0;
            count -= half;
        }
        child++;
    }
    return child;
}

/* Runs the next statement with `child` as each child of the node whose byte is in the set. */
#define GM_EACH_CHILD(child, index, node, bytes)                                                             \
    for (uint32_t end_ = (node)->first_child + (node)->child_count, (child) = (node)->first_child;           \
         ((child) = gm_trie_next(index, child, end_, bytes)) < end_; (child)++)

#endif
