/* The vocabulary object: made from a draft, then immutable and reference counted. */
#include "vocab/draft.h"

#include <stdlib.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

void gm_draft_check_count(gm_context *context, uint64_t count) {
    if (count > GM_MAX_TOKENS)
        gm_fail(context, GM_ERROR_LIMIT, NULL, "too large: a vocabulary holds at most %d token IDs",
                GM_MAX_TOKENS);
}

static void pad(gm_context *context, gm_vocab_draft *draft, uint64_t count) {
    gm_draft_check_count(context, count);
    GM_RESERVE(context, draft->tokens, count);
    while (draft->tokens.count < count)
        draft->tokens.items[draft->tokens.count++] = (gm_draft_entry){0};
}

static gm_draft_entry *entry_for(gm_context *context, gm_vocab_draft *draft, uint64_t id) {
    gm_draft_check_count(context, id);
    pad(context, draft, id + 1);
    return &draft->tokens.items[id];
}

void gm_draft_piece(gm_context *context, gm_vocab_draft *draft, uint64_t id, gm_text piece, gm_text text) {
    *entry_for(context, draft, id) = (gm_draft_entry){.text = text, .name = piece};
}

void gm_draft_text(gm_context *context, gm_vocab_draft *draft, uint64_t id, gm_text text) {
    gm_draft_piece(context, draft, id, (gm_text){0}, text);
}

void gm_draft_special(gm_context *context, gm_vocab_draft *draft, uint64_t id, gm_text name) {
    gm_draft_entry *entry = entry_for(context, draft, id);
    if (name.length)
        entry->name = name;
    else if (entry->name.length == 0)
        entry->name = entry->text;
    entry->text = (gm_text){"", 0};
}

void gm_draft_stop(gm_context *context, gm_vocab_draft *draft, uint64_t id) {
    gm_draft_special(context, draft, id, (gm_text){0});
    if (!draft->tokens.items[id].is_stop)
        GM_PUSH(context, draft->stops, (int32_t)id);
    draft->tokens.items[id].is_stop = true;
}

void gm_draft_implied_stop(gm_context *context, gm_vocab_draft *draft, uint64_t id) {
    gm_draft_entry *entry = entry_for(context, draft, id);
    if (entry->text.length)
        entry->former_text = entry->text;
    gm_draft_stop(context, draft, id);
}

bool gm_draft_has(const gm_vocab_draft *draft, uint64_t id) {
    return id < draft->tokens.count && draft->tokens.items[id].text.bytes;
}

uint32_t gm_draft_find(const gm_vocab_draft *draft, gm_text name) {
    for (uint32_t id = draft->tokens.count; name.length && id--;)
        if (gm_text_equal(draft->tokens.items[id].name, name))
            return id;
    return GM_ABSENT;
}

static void name_special_tokens(gm_context *context, gm_vocab_draft *draft, const gm_vocab_options *options) {
    if (options->special_token_count && !options->special_tokens)
        gm_fail(context, GM_ERROR_ARGUMENT, NULL, "options.special_tokens is NULL, but its count is not 0");
    gm_interner names = {0};
    gm_interner tokens = {0};
    for (size_t i = 0; i < options->special_token_count; i++) {
        const gm_special_token *special = &options->special_tokens[i];
        if (special->token < 0)
            gm_fail(context, GM_ERROR_ARGUMENT, NULL, "special token %d is negative", special->token);
        if (!special->name || !*special->name)
            gm_fail(context, GM_ERROR_ARGUMENT, NULL, "special token %d has no name", special->token);
        const gm_text name = {special->name, strlen(special->name)};
        if (gm_intern(context, &tokens, &special->token, sizeof special->token, NULL) != i)
            gm_fail(context, GM_ERROR_ARGUMENT, NULL, "special token %d is named twice", special->token);
        if (gm_intern(context, &names, name.bytes, name.length, NULL) != i)
            gm_fail(context, GM_ERROR_ARGUMENT, NULL, "two special tokens are named \"%s\"", name.bytes);
        gm_draft_special(context, draft, (uint64_t)special->token, name);
    }
}

static gm_vocab_options read_options(gm_context *context, const gm_vocab_options *given) {
    gm_vocab_options options = {0};
    if (!given)
        return options;
    if (gm_read_struct(&options, sizeof options, given, "options", &context->error) != GM_OK)
        gm_fail_again(context);
    if (options.stop_token_count && !options.stop_tokens)
        gm_fail(context, GM_ERROR_ARGUMENT, NULL, "options.stop_tokens is NULL, but its count is not 0");
    for (size_t i = 0; i < options.stop_token_count; i++)
        if (options.stop_tokens[i] < 0)
            gm_fail(context, GM_ERROR_ARGUMENT, NULL, "stop token %d is negative", options.stop_tokens[i]);
    return options;
}

static size_t count_bytes(gm_context *context, const gm_vocab_draft *draft) {
    size_t total = 0;
    for (uint32_t id = 0; id < draft->tokens.count; id++) {
        const size_t length = draft->tokens.items[id].text.length;
        if (length > GM_MAX_TOKEN_BYTES)
            gm_fail(context, GM_ERROR_LIMIT, NULL, "too large: token %u has %zu bytes; the most is %d", id,
                    length, GM_MAX_TOKEN_BYTES);
        total += length;
    }
    if (total == 0)
        gm_fail(context, GM_ERROR_VOCABULARY, NULL, "the vocabulary has no text tokens");
    if (total > GM_MAX_VOCAB_BYTES)
        gm_fail(context, GM_ERROR_LIMIT, NULL, "too large: the tokens have %zu bytes in all; the most is %d",
                total, GM_MAX_VOCAB_BYTES);
    return total;
}

/* Special tokens at the end don't count, so a saved table still opens after the vocabulary is padded. */
static uint64_t fingerprint(const gm_vocab *vocab) {
    uint32_t count = vocab->token_count;
    while (vocab->offsets[count - 1] == vocab->offsets[count])
        count--;
    const uint64_t seed =
        XXH3_64bits_withSeed(vocab->offsets, (count + 1) * sizeof *vocab->offsets, vocab->dummy_prefix);
    return XXH3_64bits_withSeed(vocab->bytes, vocab->offsets[count], seed);
}

/* The struct, the names and the three arrays share one allocation. */
static gm_vocab *pack(gm_context *context, const gm_vocab_draft *draft) {
    const size_t words = (size_t)draft->tokens.count + 1 + draft->stops.count;
    const size_t name_words = (gm_names_size(context, draft) + sizeof(uint32_t) - 1) / sizeof(uint32_t);
    gm_vocab *vocab =
        calloc(1, sizeof *vocab + (name_words + words) * sizeof(uint32_t) + count_bytes(context, draft));
    if (!vocab)
        gm_fail(context, GM_ERROR_MEMORY, NULL, "out of memory");
    atomic_init(&vocab->references, 1);
    vocab->token_count = draft->tokens.count;
    vocab->stop_count = draft->stops.count;
    vocab->dummy_prefix = draft->dummy_prefix;
    gm_names_pack(vocab, draft, vocab + 1);
    vocab->offsets = (uint32_t *)(vocab + 1) + name_words;
    vocab->stop_tokens = (int32_t *)(vocab->offsets + vocab->token_count + 1);
    vocab->bytes = (uint8_t *)(vocab->offsets + words);

    if (draft->stops.items)
        memcpy(vocab->stop_tokens, draft->stops.items, vocab->stop_count * sizeof(int32_t));
    for (uint32_t id = 0; id < vocab->token_count; id++) {
        const gm_text token = draft->tokens.items[id].text;
        if (token.length)
            memcpy(vocab->bytes + vocab->offsets[id], token.bytes, token.length);
        vocab->offsets[id + 1] = vocab->offsets[id] + (uint32_t)token.length;
    }
    vocab->fingerprint = fingerprint(vocab);
    return vocab;
}

/* Spoils the draft. */
static uint64_t former_fingerprint(gm_context *context, gm_vocab_draft *draft, uint64_t current) {
    bool differs = false;
    for (uint32_t i = 0; i < draft->stops.count; i++) {
        gm_draft_entry *stop = &draft->tokens.items[draft->stops.items[i]];
        stop->text = stop->former_text;
        differs |= stop->text.length != 0;
    }
    if (!differs)
        return current;
    gm_vocab *former = pack(context, draft);
    const uint64_t result = former->fingerprint;
    free(former);
    return result;
}

typedef struct making {
    gm_vocab_reader *reader;
    const void *input;
    const gm_vocab_options *options;
    gm_vocab *vocab;
} making;

static void make(gm_context *context, void *argument) {
    making *job = argument;
    const gm_vocab_options options = read_options(context, job->options);
    gm_vocab_draft draft = {.stops_given = options.stop_tokens != NULL};
    job->reader(context, &draft, job->input);
    name_special_tokens(context, &draft, &options);
    for (size_t i = 0; i < options.stop_token_count; i++)
        gm_draft_stop(context, &draft, (uint64_t)options.stop_tokens[i]);
    pad(context, &draft, options.token_count);
    job->vocab = pack(context, &draft);
    job->vocab->decoded_alone = options.decoded_alone;
    job->vocab->former_fingerprint = former_fingerprint(context, &draft, job->vocab->fingerprint);
}

gm_status gm_vocab_make(gm_vocab_reader *reader, const void *input, const gm_vocab_options *options,
                        gm_vocab **out, gm_error *error) {
    /* Reading is linear, and the largest tokenizer files in use are a tenth of this size. */
    static const gm_compile_options limits = {.size = sizeof limits,
                                              .max_input_bytes = 512U << 20,
                                              .max_memory_bytes = 3U << 30,
                                              .max_work = UINT64_MAX};
    if (!out)
        return gm_set_error(error, GM_ERROR_ARGUMENT, "out is NULL");
    *out = NULL;
    making job = {reader, input, options, NULL};
    gm_status status = gm_context_run(&limits, make, &job, error);
    if (status == GM_OK)
        status = gm_vocab_index_create(job.vocab, error);
    if (status == GM_OK)
        *out = job.vocab;
    else
        free(job.vocab);
    return status;
}

typedef struct raw_tokens {
    const char *const *tokens;
    const size_t *lengths;
    size_t count;
} raw_tokens;

static void read_raw(gm_context *context, gm_vocab_draft *draft, const void *input) {
    const raw_tokens *raw = input;
    if (!raw->tokens)
        gm_fail(context, GM_ERROR_ARGUMENT, NULL, "tokens is NULL");
    pad(context, draft, raw->count);
    for (size_t id = 0; id < raw->count; id++)
        if (raw->tokens[id])
            draft->tokens.items[id].text =
                (gm_text){raw->tokens[id], raw->lengths ? raw->lengths[id] : strlen(raw->tokens[id])};
}

gm_status gm_vocab_create(const char *const *tokens, const size_t *lengths, size_t count,
                          const gm_vocab_options *options, gm_vocab **out, gm_error *error) {
    return gm_vocab_make(read_raw, &(raw_tokens){tokens, lengths, count}, options, out, error);
}

size_t gm_vocab_size(const gm_vocab *vocab) {
    return vocab ? vocab->token_count : 0;
}

const char *gm_vocab_token(const gm_vocab *vocab, int32_t token, size_t *length) {
    const bool in_range = token >= 0 && (size_t)token < gm_vocab_size(vocab);
    const size_t bytes = in_range ? vocab->offsets[token + 1] - vocab->offsets[token] : 0;
    if (length)
        *length = bytes;
    return bytes ? (const char *)vocab->bytes + vocab->offsets[token] : NULL;
}

const int32_t *gm_vocab_stop_tokens(const gm_vocab *vocab, size_t *count) {
    if (count)
        *count = vocab ? vocab->stop_count : 0;
    return vocab ? vocab->stop_tokens : NULL;
}

gm_vocab *gm_vocab_retain(const gm_vocab *vocab) {
    gm_vocab *shared = (gm_vocab *)vocab;
    atomic_fetch_add_explicit(&shared->references, 1, memory_order_relaxed);
    return shared;
}

void gm_vocab_free(gm_vocab *vocab) {
    if (!vocab || atomic_fetch_sub_explicit(&vocab->references, 1, memory_order_acq_rel) > 1)
        return;
    gm_vocab_index_free(vocab->index);
    free(vocab);
}
