/* The names of special tokens, and the look-ups between a token and its name. */
#include "vocab/draft.h"

#include <stdlib.h>
#include <string.h>

static int compare_names(const gm_token_name *a, const gm_token_name *b) {
    const int order = memcmp(a->name, b->name, a->length < b->length ? a->length : b->length);
    return order ? order : (a->length > b->length) - (a->length < b->length);
}

static int by_token(const void *left, const void *right) {
    const gm_token_name *a = left;
    const gm_token_name *b = right;
    return (a->token > b->token) - (a->token < b->token);
}

static int by_name(const void *left, const void *right) {
    const int order = compare_names(left, right);
    return order ? order : by_token(left, right);
}

static gm_text name_of(const gm_vocab_draft *draft, uint32_t id) {
    return draft->tokens.items[id].text.length ? (gm_text){0} : draft->tokens.items[id].name;
}

size_t gm_names_size(gm_context *context, const gm_vocab_draft *draft) {
    size_t count = 0;
    size_t bytes = 0;
    for (uint32_t id = 0; id < draft->tokens.count; id++) {
        const size_t length = name_of(draft, id).length;
        if (length > GM_MAX_TOKEN_BYTES)
            gm_fail(context, GM_ERROR_LIMIT, NULL,
                    "too large: the name of token %u has %zu bytes; the most is %d", id, length,
                    GM_MAX_TOKEN_BYTES);
        count += length != 0;
        bytes += length;
    }
    if (bytes > GM_MAX_VOCAB_BYTES)
        gm_fail(context, GM_ERROR_LIMIT, NULL, "too large: the names have %zu bytes in all; the most is %d",
                bytes, GM_MAX_VOCAB_BYTES);
    return count * (2 * sizeof(gm_token_name) + 1) + bytes;
}

void gm_names_pack(gm_vocab *vocab, const gm_vocab_draft *draft, void *room) {
    for (uint32_t id = 0; id < draft->tokens.count; id++)
        vocab->name_count += name_of(draft, id).length != 0;
    gm_token_name *names = room;
    gm_token_name *sorted = names + vocab->name_count;
    char *text = (char *)(sorted + vocab->name_count);
    for (uint32_t id = 0, next = 0; id < draft->tokens.count; id++) {
        const gm_text name = name_of(draft, id);
        if (name.length == 0)
            continue;
        memcpy(text, name.bytes, name.length);
        names[next] = sorted[next] = (gm_token_name){text, (uint32_t)name.length, (int32_t)id};
        text += name.length + 1;
        next++;
    }
    qsort(sorted, vocab->name_count, sizeof *sorted, by_name);
    vocab->names = names;
    vocab->sorted_names = sorted;
}

const char *gm_vocab_token_name(const gm_vocab *vocab, int32_t token, size_t *length) {
    const gm_token_name key = {.token = token};
    const gm_token_name *found =
        vocab ? bsearch(&key, vocab->names, vocab->name_count, sizeof key, by_token) : NULL;
    if (length)
        *length = found ? found->length : 0;
    return found ? found->name : NULL;
}

int32_t gm_vocab_find_token(const gm_vocab *vocab, const char *text, size_t length) {
    if (!vocab || !text || length == 0 || length > GM_MAX_TOKEN_BYTES)
        return -1;
    const gm_token_name key = {text, (uint32_t)length, -1};
    uint32_t low = 0;
    for (uint32_t high = vocab->name_count; low < high;) {
        const uint32_t middle = low + (high - low) / 2;
        if (by_name(&vocab->sorted_names[middle], &key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < vocab->name_count && compare_names(&vocab->sorted_names[low], &key) == 0)
        return vocab->sorted_names[low].token;
    /* From the end, where added tokens are, and ahead of SentencePiece's fallback bytes. */
    for (uint32_t id = vocab->token_count; id--;)
        if (vocab->offsets[id + 1] - vocab->offsets[id] == length &&
            memcmp(vocab->bytes + vocab->offsets[id], text, length) == 0)
            return (int32_t)id;
    return -1;
}
