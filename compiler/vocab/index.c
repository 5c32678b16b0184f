/* Lays out a vocabulary's token block and its classes of characters. */
#include "vocab/index.h"

#include "base/context.h"

#include <stdlib.h>
#include <string.h>

void *gm_block_allocate(size_t bytes) {
    return aligned_alloc(GM_BLOCK_ALIGNMENT, gm_block_align(bytes));
}

/* Each of these bytes begins a class. Punctuation stands alone, since formats differ in it; letters are cut
   where hexadecimal ends and around the common ones; UTF-8 is cut around the leads of Unicode's spaces. */
static const char CLASS_STARTS[] = "\t\n\v\r !\"#$%&'()*+,-./0:;<=>?@AG[\\]^_`aegiloprstu{|}~\x7F"
                                   "\xC2\xC3\xE1\xE2\xE3\xE4\xEF\xF0";

static void define_classes(gm_vocab_index *index) {
    uint32_t last = GM_CLASS_INVALID;
    uint32_t control = 0;
    for (uint32_t byte = '\t'; byte <= 0xF4; byte++) {
        last += strchr(CLASS_STARTS, (int)byte) != NULL;
        control = byte == '\v' ? last : control;
        index->class_of[byte] = (uint8_t)(byte < 0x80 || byte >= 0xC2 ? last : GM_CLASS_INVALID);
    }
    for (uint32_t byte = 0; byte < 256; byte++) {
        if (byte < ' ' && byte != '\t' && byte != '\n' && byte != '\r')
            index->class_of[byte] = (uint8_t)control;
        const uint32_t class_index = index->class_of[byte];
        gm_add_bytes(&index->class_bytes[class_index], byte, byte);
        index->control_classes |= (gm_classes)(byte < ' ') << class_index;
        if (byte >= ' ' && byte != '"' && byte != '\\' && class_index != GM_CLASS_INVALID)
            index->text_classes |= 1ULL << class_index;
        if (byte - '0' < 10 || (byte | 0x20) - 'a' < 26)
            index->word_classes |= 1ULL << class_index;
    }
}

_Static_assert(GM_MAX_TOKENS <= 1 << GM_TOKEN_BITS, "an item holds any token");
_Static_assert(sizeof CLASS_STARTS <= GM_CLASS_COUNT, "a class is a bit of a 64-bit word");

static uint32_t token_length(const gm_vocab *vocab, uint32_t token) {
    return vocab->offsets[token + 1] - vocab->offsets[token];
}

static uint32_t place(size_t *end, size_t bytes) {
    const size_t offset = gm_block_align(*end);
    *end = offset + bytes;
    return (uint32_t)offset;
}

/* Padding and stops past the last token with bytes leave no trace, so a table serves whatever they are. */
static size_t measure_block(const gm_vocab *vocab, gm_token_block *block) {
    for (uint32_t token = 0; token < vocab->token_count; token++) {
        const uint32_t length = token_length(vocab, token);
        block->token_count = length ? token + 1 : block->token_count;
        block->long_count += length > GM_LONGEST_LISTED;
        block->sorted_count += length != 0 && length <= GM_LONGEST_LISTED;
    }
    block->word_count = (block->token_count + 255) / 256 * 8;
    size_t end = sizeof *block;
    block->bitmaps = place(&end, (size_t)GM_SHARED_BITMAPS * block->word_count * sizeof(uint32_t));
    block->offsets = place(&end, ((size_t)block->token_count + 1) * sizeof(uint32_t));
    block->sorted = place(&end, block->sorted_count * sizeof(gm_item));
    block->long_tokens = place(&end, block->long_count * sizeof(uint32_t));
    block->text = place(&end, vocab->offsets[block->token_count]);
    block->boxes = place(&end, GM_MOST_BOXES * sizeof(gm_box));
    block->odd_tokens = place(&end, block->sorted_count * sizeof(uint32_t)); /* room for the most */
    return gm_block_align(end);
}

static void copy_tokens(const gm_vocab *vocab, gm_vocab_index *index) {
    const gm_token_block *block = index->block;
    uint8_t *base = (uint8_t *)index->block;
    const uint32_t text_bytes = vocab->offsets[block->token_count];
    memcpy(base + block->offsets, vocab->offsets, ((size_t)block->token_count + 1) * sizeof(uint32_t));
    if (text_bytes)
        memcpy(base + block->text, vocab->bytes, text_bytes);
    gm_item *sorted = (gm_item *)(base + block->sorted);
    uint32_t *long_tokens = (uint32_t *)(base + block->long_tokens);
    uint32_t *by_bytes = (uint32_t *)(base + block->bitmaps) + (size_t)GM_BITMAP_BYTES * block->word_count;
    uint32_t singles = 0;
    for (uint32_t token = 0; token < block->token_count; token++) {
        const uint32_t length = token_length(vocab, token);
        if (length > GM_LONGEST_LISTED)
            *long_tokens++ = token;
        else if (length != 0)
            *sorted++ = token;
        if (length != 0 && length < GM_LONGEST_LISTED)
            by_bytes[(size_t)length * block->word_count + token / 32] |= 1U << token % 32;
        if (length == 1) {
            const uint8_t byte = vocab->bytes[vocab->offsets[token]];
            singles += !gm_has_byte(&index->single_bytes, byte);
            gm_add_bytes(&index->single_bytes, byte, byte);
        }
    }
    for (uint32_t i = 0; singles < 256 && i < text_bytes; i++)
        gm_add_bytes(&index->used_bytes, vocab->bytes[i], vocab->bytes[i]);
}

/* Each token is so far in the bitmaps of its exact lengths. */
static void accumulate_lengths(uint32_t *bitmaps, size_t word_count) {
    uint32_t *lengths = bitmaps + GM_BITMAP_LENGTH * word_count;
    uint32_t *short_spaces = bitmaps + GM_BITMAP_SHORT_SPACE * word_count;
    uint32_t *by_bytes = bitmaps + GM_BITMAP_BYTES * word_count;
    const uint32_t *spaces = bitmaps + GM_BITMAP_SPACE * word_count;
    for (size_t start = word_count; start < GM_LONGEST_LISTED * word_count; start += word_count)
        for (size_t word = 0; word < word_count; word++) {
            lengths[start + word] |= lengths[start - word_count + word];
            by_bytes[start + word] |= by_bytes[start - word_count + word];
            short_spaces[start + word] = lengths[start + word] & spaces[word];
        }
}

/* It ends with the odd tokens. */
static void finish_block(gm_vocab_index *index) {
    gm_token_block *block = index->block;
    const size_t end = block->odd_tokens + block->odd_count * sizeof(uint32_t);
    block->bytes = (uint32_t)gm_block_align(end);
    memset((uint8_t *)block + end, 0, block->bytes - end);
    index->tokens = gm_tokens_open(block, block);
}

gm_status gm_vocab_index_create(gm_vocab *vocab, gm_error *error) {
    gm_token_block layout = {0};
    const size_t bytes = measure_block(vocab, &layout);
    gm_vocab_index *index = calloc(1, sizeof *index);
    uint8_t *base = index ? gm_block_allocate(bytes) : NULL;
    if (base) {
        index->block = memset(base, 0, layout.odd_tokens);
        *index->block = layout;
        index->tokens = gm_tokens_open(&layout, base);
        define_classes(index);
        copy_tokens(vocab, index);
        uint32_t *bitmaps = (uint32_t *)(base + layout.bitmaps);
        if (gm_trie_build(index, (gm_item *)(base + layout.sorted), bitmaps)) {
            accumulate_lengths(bitmaps, layout.word_count);
            gm_finish_odd_tokens(index);
            finish_block(index);
            vocab->index = index;
            return GM_OK;
        }
    }
    gm_vocab_index_free(index);
    return gm_set_error(error, GM_ERROR_MEMORY, "out of memory");
}

void gm_vocab_index_free(struct gm_vocab_index *index) {
    if (!index)
        return;
    free(index->block);
    free(index->nodes);
    free(index->labels);
    free(index->later);
    free(index->tailed);
    free(index->indents);
    free(index);
}
