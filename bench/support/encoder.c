/* Text to tokens as tiktoken makes them. */
#include "support/encoder.h"
#include "support/support.h"

#include <stdlib.h>
#include <string.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

static const char split_pattern[] = "(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\\r\\n\\p{L}\\p{N}]?\\p{L}+|\\p{N}{1,3}"
                                    "| ?[^\\s\\p{L}\\p{N}]+[\\r\\n]*|\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+";

enum { NO_TOKEN = INT32_MAX };

struct gm_encoder {
    const gm_vocab *vocab;
    int32_t *buckets; /* open addressing, by the token's bytes */
    size_t bucket_count;
    pcre2_code *split;
};

/* A run of bytes, and the token that would join it to the next run. */
typedef struct part {
    size_t begin;
    int32_t joined;
} part;

static int32_t *bucket_of(const gm_encoder *encoder, const char *bytes, size_t length) {
    for (size_t i = XXH3_64bits(bytes, length) % encoder->bucket_count;;
         i = (i + 1) % encoder->bucket_count) {
        size_t held_length = 0;
        const char *held = gm_vocab_token(encoder->vocab, encoder->buckets[i], &held_length);
        if (!held || (held_length == length && memcmp(held, bytes, length) == 0))
            return &encoder->buckets[i];
    }
}

gm_encoder *gm_encoder_create(const gm_vocab *vocab) {
    gm_encoder *encoder = GM_ZEROED(gm_encoder, 1);
    encoder->vocab = vocab;
    encoder->bucket_count = 2 * gm_vocab_size(vocab) + 1;
    encoder->buckets = GM_ZEROED(int32_t, encoder->bucket_count);
    for (size_t i = 0; i < encoder->bucket_count; i++)
        encoder->buckets[i] = NO_TOKEN;
    for (int32_t token = (int32_t)gm_vocab_size(vocab); token-- > 0;) {
        size_t length = 0;
        const char *bytes = gm_vocab_token(vocab, token, &length);
        if (bytes)
            *bucket_of(encoder, bytes, length) = token;
    }
    int failure = 0;
    size_t offset = 0;
    encoder->split = gm_need(pcre2_compile((PCRE2_SPTR)split_pattern, PCRE2_ZERO_TERMINATED,
                                           PCRE2_UTF | PCRE2_UCP | PCRE2_ANCHORED, &failure, &offset, NULL));
    return encoder;
}

void gm_encoder_free(gm_encoder *encoder) {
    pcre2_code_free(encoder->split);
    free(encoder->buckets);
    free(encoder);
}

/* The token that spells parts `first` to `last`, of the `count` that there are. */
static int32_t token_of(const gm_encoder *encoder, const char *piece, const part *parts, size_t count,
                        size_t first, size_t last) {
    if (last >= count)
        return NO_TOKEN;
    return *bucket_of(encoder, piece + parts[first].begin, parts[last + 1].begin - parts[first].begin);
}

/* Joins neighbours, the lowest token first, until none can be joined. Returns how many parts remain. */
static size_t merge_parts(const gm_encoder *encoder, const char *piece, part *parts, size_t count) {
    for (size_t i = 0; i < count; i++)
        parts[i].joined = token_of(encoder, piece, parts, count, i, i + 1);
    for (;;) {
        size_t best = 0;
        for (size_t i = 1; i < count; i++)
            best = parts[i].joined < parts[best].joined ? i : best;
        if (parts[best].joined == NO_TOKEN)
            return count;
        count--;
        memmove(&parts[best + 1], &parts[best + 2], (count - best) * sizeof *parts);
        for (size_t i = best ? best - 1 : 0; i <= best; i++)
            parts[i].joined = token_of(encoder, piece, parts, count, i, i + 1);
    }
}

static void encode_piece(const gm_encoder *encoder, const char *piece, size_t length, part *parts,
                         gm_encoded *tokens) {
    const int32_t whole = *bucket_of(encoder, piece, length);
    if (whole != NO_TOKEN) {
        tokens->items[tokens->count++] = whole;
        return;
    }
    for (size_t i = 0; i <= length; i++)
        parts[i].begin = i;
    const size_t count = merge_parts(encoder, piece, parts, length);
    for (size_t i = 0; i < count; i++) {
        const int32_t token = token_of(encoder, piece, parts, count, i, i);
        if (token == NO_TOKEN)
            gm_die("the vocabulary has no token for the byte 0x%02x", (uint8_t)piece[parts[i].begin]);
        tokens->items[tokens->count++] = token;
    }
}

gm_encoded gm_encode(const gm_encoder *encoder, const char *text) {
    const size_t length = strlen(text);
    gm_encoded tokens = {GM_ZEROED(int32_t, length), 0};
    part *parts = GM_ZEROED(part, length + 1);
    pcre2_match_data *match = gm_need(pcre2_match_data_create(1, NULL));
    for (size_t begin = 0; begin < length;) {
        if (pcre2_match(encoder->split, (PCRE2_SPTR)text, length, begin, PCRE2_NO_UTF_CHECK, match, NULL) < 0)
            gm_die("can't split the text at byte %zu", begin);
        const size_t end = pcre2_get_ovector_pointer(match)[1];
        encode_piece(encoder, text + begin, end - begin, parts, &tokens);
        begin = end;
    }
    pcre2_match_data_free(match);
    free(parts);
    return tokens;
}
