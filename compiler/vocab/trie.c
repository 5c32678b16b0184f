/* Builds the token trie by a stable radix sort from the first byte on, and files each token in the shared
 * bitmaps as its node is reached. Table files refer to the sorted order, so it must never change. */
#include "base/context.h"
#include "core/step.h"
#include "vocab/index.h"

#include <stdlib.h>
#include <string.h>

enum { INSERTION_SORT_MOST = 24, KEYS = 257, WINDOW = 11 };

/* A token that is being sorted. It carries its next bytes along, since the text is in another order and each
   look at it would miss the cache. */
typedef struct entry {
    uint8_t window[WINDOW];
    uint8_t length; /* from its tail on */
    gm_item item;   /* with the count of bytes before its tail, which is 0 in the first trie */
} entry;

typedef struct trie_builder {
    gm_vocab_index *index;
    uint32_t *bitmaps; /* NULL for the trie of tails */
    gm_item *sorted;
    entry *entries, *spare;
    uint32_t node_count, tailed_count;
} trie_builder;

/* The bytes from the root to a node. */
typedef struct path {
    gm_classes classes, later; /* of them all, and of those after the first */
    uint32_t depth, characters;
    uint32_t plain; /* leading bytes that are whole characters of plain text */
    gm_sequel sequel;
    uint8_t class_index;
    bool blank;
} path;

static path extend(const gm_vocab_index *index, path at, uint32_t byte) {
    const bool broken = at.depth != 0 && at.class_index == GM_CLASS_INVALID;
    if (broken || (at.sequel.count != 0 && (byte < at.sequel.low || byte > at.sequel.high))) {
        at.class_index = GM_CLASS_INVALID;
    } else if (at.sequel.count != 0) {
        at.sequel = (gm_sequel){(uint8_t)(at.sequel.count - 1), 0x80, 0xBF};
    } else {
        at.class_index = index->class_of[byte];
        at.sequel = gm_sequel_of(byte);
    }
    at.classes |= 1ULL << at.class_index;
    at.later |= (gm_classes)(at.depth != 0) << at.class_index;
    at.depth++;
    if (at.sequel.count == 0 && (at.classes & ~index->text_classes) == 0)
        at.plain = at.depth;
    at.characters += !gm_is_continuation(byte);
    at.blank = at.blank && gm_is_space(byte);
    return at;
}

static bool is_ragged(const path *at) {
    return at->sequel.count != 0 || (at->classes & 1ULL << GM_CLASS_INVALID);
}

/* 0 where the token ends, else its next byte plus one. */
static uint32_t key_of(const entry *token, uint32_t depth) {
    return (token->window[depth % WINDOW] + 1U) * (depth < token->length);
}

static void sort_by_key(entry *entries, entry *spare, uint32_t count, uint32_t depth) {
    if (count <= INSERTION_SORT_MOST) {
        for (uint32_t i = 1; i < count; i++) {
            const entry moved = entries[i];
            const uint32_t key = key_of(&entries[i], depth);
            uint32_t to = i;
            for (; to > 0 && key_of(&entries[to - 1], depth) > key; to--)
                entries[to] = entries[to - 1];
            entries[to] = moved;
        }
        return;
    }
    uint32_t starts[KEYS + 1] = {0};
    for (uint32_t i = 0; i < count; i++)
        starts[key_of(&entries[i], depth) + 1]++;
    for (uint32_t key = 1; key < KEYS; key++)
        starts[key] += starts[key - 1];
    for (uint32_t i = 0; i < count; i++)
        spare[starts[key_of(&entries[i], depth)]++] = entries[i];
    memcpy(entries, spare, count * sizeof *entries);
}

static void slide_window(const gm_tokens *tokens, entry *token, uint32_t depth) {
    const uint8_t *tail =
        tokens->text + tokens->offsets[gm_item_token(token->item)] + gm_item_length(token->item);
    for (uint32_t i = 0; i < WINDOW && depth + i < token->length; i++)
        token->window[i] = tail[depth + i];
}

static void set_bit(const trie_builder *builder, uint32_t bitmap, uint32_t token, bool value) {
    if (value)
        builder->bitmaps[(size_t)bitmap * builder->index->tokens.word_count + token / 32] |= 1U << token % 32;
}

static void note_breaks(gm_vocab_index *index, uint32_t token) {
    const uint8_t *text = index->tokens.text + index->tokens.offsets[token];
    const uint8_t *end = index->tokens.text + index->tokens.offsets[token + 1];
    const uint8_t *last = end - 1;
    while (last > text && *last != '"' && *last != '\\')
        last--;
    index->breaks_after_continuation |= gm_is_continuation(*text) && last > text;
    while (text < last && gm_is_space(*text))
        text++;
    if (text < last && *text == '"')
        gm_add_bytes(&index->breaks_after_quote, text[1], text[1]);
}

static void file_token(trie_builder *builder, uint32_t rank, const path *at) {
    gm_vocab_index *index = builder->index;
    const gm_item item = builder->entries[rank].item;
    const uint32_t token = gm_item_token(item);
    uint32_t characters = at->characters;
    for (int32_t i = 0; i < gm_item_length(item); i++)
        characters += !gm_is_continuation(index->tokens.text[index->tokens.offsets[token] + i]);
    builder->sorted[rank] = token | characters << GM_TOKEN_BITS;
    if (!builder->bitmaps)
        return;
    index->later[rank] = at->later;
    const bool is_text = (at->classes & ~index->text_classes) == 0;
    if (!is_text && at->plain != 0)
        index->tailed[builder->tailed_count++] = token | at->plain << GM_TOKEN_BITS;
    if (!is_text && at->plain == 0) {
        const uint8_t first_byte = index->tokens.text[index->tokens.offsets[token]];
        gm_add_bytes(&index->tail_starts, first_byte, first_byte);
    }
    if (!is_text)
        note_breaks(index, token);
    index->splits_characters |= is_ragged(at);
    set_bit(builder, GM_BITMAP_TEXT, token, is_text);
    set_bit(builder, GM_BITMAP_SPACE, token, at->blank);
    if (is_ragged(at) &&
        index->class_of[index->tokens.text[index->tokens.offsets[token]]] != GM_CLASS_INVALID)
        gm_add_odd_token(index, token);
}

/* In a loop of its own, where the cache misses overlap. */
static void file_lengths(const trie_builder *builder) {
    for (uint32_t rank = 0; rank < builder->index->tokens.sorted_count; rank++) {
        const uint32_t characters = (uint32_t)gm_item_length(builder->sorted[rank]);
        set_bit(builder, GM_BITMAP_LENGTH + characters, gm_item_token(builder->sorted[rank]),
                characters < GM_LONGEST_LISTED);
    }
}

static void add_children(trie_builder *builder, gm_trie_node *node, const path *at) {
    gm_vocab_index *index = builder->index;
    entry *entries = builder->entries;
    for (uint32_t rank = node->first; at->depth % WINDOW == 0 && rank < node->end; rank++)
        if (entries[rank].length > at->depth)
            slide_window(&index->tokens, &entries[rank], at->depth);
    if (node->end - node->first > 1)
        sort_by_key(entries + node->first, builder->spare, node->end - node->first, at->depth);
    uint32_t rank = node->first;
    for (; rank < node->end && entries[rank].length == at->depth; rank++)
        file_token(builder, rank, at);
    node->has_tokens = rank != node->first;
    node->has_twins = rank > node->first + 1;
    node->first_child = builder->node_count;
    while (rank < node->end) {
        const uint32_t first = rank;
        const uint8_t byte = entries[first].window[at->depth % WINDOW];
        while (rank < node->end && entries[rank].window[at->depth % WINDOW] == byte)
            rank++;
        index->labels[builder->node_count] = byte;
        index->nodes[builder->node_count++] = (gm_trie_node){.first = first, .end = rank};
    }
    node->child_count = (builder->node_count - node->first_child) & 0x1FFU;
}

static void build_subtree(trie_builder *builder, uint32_t number, const path *at) {
    gm_vocab_index *index = builder->index;
    gm_trie_node *node = &index->nodes[number];
    node->class_index = at->class_index & (GM_CLASS_COUNT - 1U);
    node->ragged = is_ragged(at);
    add_children(builder, node, at);
    bool indents = false;
    for (uint32_t child = node->first_child; child < node->first_child + node->child_count; child++) {
        const path next = extend(index, *at, index->labels[child]);
        build_subtree(builder, child, &next);
        const uint32_t height = index->nodes[child].height + next.characters - at->characters;
        node->height = height > node->height ? (uint8_t)height : node->height;
        node->below |= index->nodes[child].below | 1ULL << next.class_index;
        indents |= at->blank && !next.blank;
    }
    if (indents)
        index->indents[index->indent_count++] = (gm_indent){number, at->depth};
}

/* Over the first `count` tokens of builder->sorted. Returns the root. */
static uint32_t build_trie(trie_builder *builder, uint32_t count, bool blank) {
    for (uint32_t rank = 0; rank < count; rank++) {
        const gm_item item = builder->sorted[rank];
        const uint32_t *offset = &builder->index->tokens.offsets[gm_item_token(item)];
        builder->entries[rank] =
            (entry){.length = (uint8_t)(offset[1] - offset[0] - gm_item_length(item)), .item = item};
    }
    const uint32_t root = builder->node_count++;
    builder->index->nodes[root] = (gm_trie_node){.end = count};
    builder->index->labels[root] = 0;
    build_subtree(builder, root, &(path){.blank = blank});
    return root;
}

bool gm_trie_build(gm_vocab_index *index, gm_item *sorted, uint32_t *bitmaps) {
    /* The arrays are sized for the worst case, but pages that are never touched cost nothing. */
    const size_t count = (size_t)index->tokens.sorted_count + 1;
    const size_t most_nodes = 2 * ((size_t)index->tokens.offsets[index->tokens.token_count] + 1);
    index->nodes = gm_allocate_pages(most_nodes * sizeof *index->nodes);
    index->labels = malloc(most_nodes);
    index->later = malloc(count * sizeof *index->later);
    index->tailed = malloc(count * sizeof *index->tailed);
    index->indents = malloc(count * sizeof *index->indents);
    entry *entries = calloc(2 * count, sizeof *entries);
    const bool allocated =
        index->nodes && index->labels && index->later && index->tailed && index->indents && entries;
    if (allocated) {
        trie_builder builder = {.index = index, .entries = entries, .spare = entries + count};
        builder.bitmaps = bitmaps;
        builder.sorted = sorted;
        build_trie(&builder, index->tokens.sorted_count, true);
        file_lengths(&builder);
        builder.bitmaps = NULL;
        builder.sorted = index->tailed;
        index->tail_root = build_trie(&builder, builder.tailed_count, false);
    }
    free(entries);
    return allocated;
}
