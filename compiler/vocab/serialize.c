/* A vocabulary as bytes, for another process. After the header come the stops as int32, a uint16 length for
 * each token, and then each token's bytes. A length with NAMED set is that of a special token's name. */
#include "vocab/draft.h"

#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#define MAGIC "\x89GMVOCAB"

enum { VERSION = 1, NAMED = 0x8000, DUMMY_PREFIX = 1, DECODED_ALONE = 2 };

typedef struct vocab_header {
    char magic[8];
    uint32_t version, flags, token_count, stop_count;
    uint64_t checksum; /* of all that follows the header, seeded by the flags */
} vocab_header;

static uint64_t checksum(const vocab_header *header, const char *bytes, size_t length) {
    return XXH3_64bits_withSeed(bytes + sizeof *header, length - sizeof *header, header->flags);
}

size_t gm_vocab_serialize(const gm_vocab *vocab, void *bytes, size_t capacity) {
    if (!vocab)
        return 0;
    const size_t stop_bytes = vocab->stop_count * sizeof(int32_t);
    const size_t fixed = sizeof(vocab_header) + stop_bytes + vocab->token_count * sizeof(uint16_t);
    size_t length = fixed + vocab->offsets[vocab->token_count];
    for (uint32_t i = 0; i < vocab->name_count; i++)
        length += vocab->names[i].length;
    if (!bytes || capacity < length)
        return length;
    char *lengths =
        (char *)memcpy((char *)bytes + sizeof(vocab_header), vocab->stop_tokens, stop_bytes) + stop_bytes;
    char *texts = (char *)bytes + fixed;
    for (int32_t id = 0; id < (int32_t)vocab->token_count; id++) {
        size_t count = 0;
        const char *token = gm_vocab_token(vocab, id, &count);
        const char *text = token ? token : gm_vocab_token_name(vocab, id, &count);
        const uint16_t marked = (uint16_t)(count | (token ? 0 : NAMED));
        memcpy(lengths + id * sizeof marked, &marked, sizeof marked);
        if (text)
            texts = (char *)memcpy(texts, text, count) + count;
    }
    vocab_header header = {.version = VERSION,
                           .flags = (vocab->dummy_prefix ? DUMMY_PREFIX : 0) |
                                    (vocab->decoded_alone ? DECODED_ALONE : 0),
                           .token_count = vocab->token_count,
                           .stop_count = vocab->stop_count};
    memcpy(header.magic, MAGIC, sizeof header.magic);
    header.checksum = checksum(&header, bytes, length);
    memcpy(bytes, &header, sizeof header);
    return length;
}

static _Noreturn void fail_damaged(gm_context *context, const char *how) {
    gm_fail(context, GM_ERROR_SYNTAX, NULL, "the serialized vocabulary is damaged: %s", how);
}

static const char *take(gm_context *context, gm_text *rest, size_t length) {
    if (length > rest->length)
        fail_damaged(context, "it is cut short");
    *rest = (gm_text){rest->bytes + length, rest->length - length};
    return rest->bytes - length;
}

static void read_serialized(gm_context *context, gm_vocab_draft *draft, const void *input) {
    const gm_text *whole = input;
    gm_text rest = *whole;
    vocab_header header;
    if (!rest.bytes || rest.length < sizeof header.magic ||
        memcmp(rest.bytes, MAGIC, sizeof header.magic) != 0)
        gm_fail(context, GM_ERROR_SYNTAX, NULL, "not a serialized vocabulary");
    memcpy(&header, take(context, &rest, sizeof header), sizeof header);
    if (header.version != VERSION)
        gm_fail(context, GM_ERROR_UNSUPPORTED, NULL,
                "the serialized vocabulary has version %u; this release reads version %d", header.version,
                VERSION);
    const char *stops = take(context, &rest, header.stop_count * sizeof(int32_t));
    const char *lengths = take(context, &rest, header.token_count * sizeof(uint16_t));
    for (uint32_t id = 0; id < header.token_count; id++) {
        uint16_t marked = 0;
        memcpy(&marked, lengths + id * sizeof marked, sizeof marked);
        const size_t length = marked & ~NAMED;
        const gm_text text = {take(context, &rest, length), length};
        (marked & NAMED ? gm_draft_special : gm_draft_text)(context, draft, id, text);
    }
    if (rest.length != 0)
        fail_damaged(context, "more bytes follow it");
    for (uint32_t i = 0; i < header.stop_count; i++) {
        uint32_t stop = 0;
        memcpy(&stop, stops + i * sizeof stop, sizeof stop);
        if (stop >= header.token_count)
            fail_damaged(context, "a stop is not one of its tokens");
        gm_draft_stop(context, draft, stop);
    }
    if (checksum(&header, whole->bytes, whole->length) != header.checksum)
        fail_damaged(context, "its checksum is wrong");
    draft->dummy_prefix = header.flags & DUMMY_PREFIX;
}

gm_status gm_vocab_deserialize(const void *bytes, size_t length, gm_vocab **out, gm_error *error) {
    vocab_header header = {0};
    if (bytes && length >= sizeof header)
        memcpy(&header, bytes, sizeof header);
    const gm_vocab_options options = {.size = sizeof options, .decoded_alone = header.flags & DECODED_ALONE};
    return gm_vocab_make(read_serialized, &(gm_text){bytes, length}, &options, out, error);
}
