/* Finishes a vocabulary's list of odd tokens, and sorts it by their boxes. */
#include "base/compare.h"
#include "vocab/index.h"

#include <stdlib.h>
#include <string.h>

enum { ASCII_KINDS = 7 };

/* Bytes are of one kind where neither a JSON string nor a class of characters tells them apart. */
static uint32_t kind_of(const gm_vocab_index *index, uint32_t byte) {
    if (byte < 0x80)
        return (byte >= ' ') + (byte > ' ') + (byte >= '"') + (byte > '"') + (byte >= '\\') + (byte > '\\');
    const gm_sequel sequel = gm_sequel_of(byte);
    return (uint32_t)index->class_of[byte] << 24 | (uint32_t)sequel.count << 16 | (uint32_t)sequel.low << 8 |
           sequel.high;
}

static bool fits_box(const gm_vocab_index *index, const gm_box *box, const uint8_t *text, uint32_t length) {
    bool has = box->length == length;
    for (uint32_t i = 0; has && i < length; i++)
        has = kind_of(index, box->low[i]) == kind_of(index, text[i]);
    return has;
}

/* Widens a box to hold the token, and returns its number. A ragged one gets 0 if it is too long or too
   few boxes are left. */
static uint32_t put_in_box(gm_vocab_index *index, gm_box *boxes, uint32_t token, uint32_t most) {
    const uint8_t *text = index->tokens.text + index->tokens.offsets[token];
    const uint32_t length = index->tokens.offsets[token + 1] - index->tokens.offsets[token];
    uint32_t *count = &index->block->box_count;
    uint32_t number = 1;
    while (number < *count && !fits_box(index, &boxes[number], text, length))
        number++;
    if (length > GM_BOX_BYTES || number == most)
        return 0;
    gm_box *box = &boxes[number];
    if (number == *count) {
        memcpy(box->low, text, length);
        box->length = length;
        ++*count;
    }
    for (uint32_t i = 0; i < length; i++) {
        box->low[i] = text[i] < box->low[i] ? text[i] : box->low[i];
        box->high[i] = text[i] > box->high[i] ? text[i] : box->high[i];
    }
    return number;
}

void gm_finish_odd_tokens(gm_vocab_index *index) {
    gm_token_block *block = index->block;
    gm_item *items = (gm_item *)((uint8_t *)block + block->odd_tokens);
    gm_box *boxes = (gm_box *)((uint8_t *)block + block->boxes);
    block->ragged_count = block->odd_count;
    qsort(items, block->ragged_count, sizeof *items, gm_compare_u32); /* low IDs are of the common kinds */
    const gm_byte_set ascii = {{~0ULL, ~0ULL, 0, 0}};
    GM_EACH_CHILD(child, index, index->nodes, &ascii)
        for (uint32_t rank = index->nodes[child].first; rank < gm_trie_own_end(index, &index->nodes[child]);
             rank++)
            gm_add_odd_token(index, gm_item_token(index->tokens.sorted[rank]));
    block->box_count = 1;
    for (uint32_t i = 0; i < block->odd_count; i++) {
        const uint32_t most = GM_MOST_BOXES - (i < block->ragged_count ? ASCII_KINDS : 0);
        const uint32_t number = put_in_box(index, boxes, items[i], most);
        items[i] |= number << GM_TOKEN_BITS;
        boxes[number].count++;
    }
    qsort(items, block->odd_count, sizeof *items, gm_compare_u32);
}
