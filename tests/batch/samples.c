/* Test material. */
#include "samples.h"

#include "sequence/logits.h"
#include "support/masks.h"

enum { GUARD_BYTES = 64 };

/* Enough text for a lexicon. */
#define THREE_TEXTS(start) "\"" start "name\",\"" start "é.\",\"" start "\","
#define NINE_TEXTS(start) THREE_TEXTS(start "the ") THREE_TEXTS(start "\\\"") THREE_TEXTS(start "100")
#define TEXTS(start) NINE_TEXTS(start "description") NINE_TEXTS(start "quantity, ") NINE_TEXTS(start "")

static const struct {
    const char *source;
    gm_compile_options options;
} samples[SAMPLE_GRAMMARS] = {
    {"{\"type\":\"object\",\"properties\":{\"name\":{\"type\":\"string\",\"minLength\":2,\"maxLength\":9},"
     "\"items\":{\"type\":\"array\",\"minItems\":1,\"maxItems\":3,\"items\":{\"type\":\"integer\","
     "\"minimum\":1}},"
     "\"note\":{\"type\":\"string\"}},\"required\":[\"name\",\"items\"],\"additionalProperties\":false}",
     {0}},
    {"{}", {.max_depth = 3, .max_whitespace = 3}},
    {"{\"type\":\"string\"}", {0}},
    {"{\"type\":\"array\",\"items\":{\"$ref\":\"#\"}}",
     {.max_depth = 5, .whitespace = GM_WHITESPACE_COMPACT}},
    {"{\"type\":\"object\",\"properties\":{\"id\":{\"enum\":[\"red\",\"green\",7]},\"key\":{\"type\":"
     "\"null\"},"
     "\"data\":{\"type\":\"boolean\"}},\"required\":[\"id\",\"data\"]}",
     {.any_order = true, .whitespace = GM_WHITESPACE_SPACED}},
    {"{\"type\":\"object\",\"minProperties\":3,\"additionalProperties\":{\"type\":\"null\"}}",
     {.whitespace = GM_WHITESPACE_COMPACT}},
    {"{\"type\":\"array\",\"items\":{\"type\":\"string\",\"pattern\":\"^[a-z]+(-[0-9]+)?$\",\"maxLength\":12}"
     "}",
     {0}},
    {"{\"anyOf\":[{\"type\":\"string\",\"format\":\"date\"},{\"type\":\"string\",\"maxLength\":3},"
     "{\"type\":\"number\",\"exclusiveMinimum\":0.5,\"maximum\":250}]}",
     {0}},
    {"{\"const\":{\"description\":\"café 日本\",\"quantity\":[100,true]}}",
     {.whitespace = GM_WHITESPACE_COMPACT}},
    {"{\"type\":\"array\",\"items\":{\"enum\":[" TEXTS("items of ") TEXTS("data: value ") TEXTS("id-id-id-")
         TEXTS("a note on ") "1]}}",
     {0}},
    {"re:[a-z ]{2,20}\\.", {0}},
    {"re:(yes|no|[^x]*x)", {0}},
    {"re:[0-9]*", {0}},
    {"root ::= list \"<|end|>\"\nlist ::= \"<|a|>\" (list | [0-9])* \"<|b|>\"", {.max_depth = 3}},
    {"root ::= \"[\" !<[33]>{1,3} (<[33]> | \"no\") \"<|a|>\"?", {0}}};

void upload_samples(const gm_grammar *grammars[SAMPLE_GRAMMARS]) {
    for (size_t i = 0; i < SAMPLE_GRAMMARS; i++) {
        gm_compile_options options = samples[i].options;
        options.size = sizeof options;
        grammars[i] = compiled(samples[i].source, &options);
        OK(gm_batch_upload(rig.batch, grammars[i], NULL, &rig.error));
    }
}

gm_request draw_request(const gm_grammar *grammar) {
    static int32_t marker[4];
    static int32_t stops[2];
    marker[0] = marker[1] = marker[3] = token_of("<");
    marker[2] = token_of("/");
    stops[0] = rig.stop;
    stops[1] = token_of("Ltd"); /* one that would otherwise be text */
    gm_request request = {.grammar = grammar, .seed = draw(1000), .temperature = (float)draw(3) * 0.7F};
    if (draw(3) == 0) {
        request.stop_tokens = stops;
        request.stop_token_count = draw(3);
    }
    if (draw(5) == 0) {
        request.marker_tokens = marker;
        request.marker_token_count = 1 + draw(COUNT(marker));
        request.max_reasoning_tokens = draw(5);
    }
    if (draw(3) == 0) {
        request.top_k = draw(2) ? 1 + draw(draw(2) ? 5 : 3000) : 0;
        request.top_p = draw(2) ? (float)(1 + draw(99)) / 97.3F * 0.98F : 0;
        request.min_p = draw(3) ? 0 : (float)(1 + draw(20)) / 41;
    }
    if (draw(2) == 0)
        request.max_tokens = least_budget(request) + draw(12);
    return request;
}

gm_vocab *wide_vocab(uint32_t size) {
    enum { PRIME = 7919 };
    gm_vocab *source = awkward_vocab(size, size);
    gm_vocab *vocab = NULL;
    const char **tokens = test_calloc(size, sizeof *tokens);
    size_t *lengths = test_calloc(size, sizeof *lengths);
    for (uint32_t i = 0; i + 1 < size; i++) {
        const uint32_t token = (i + 1) * PRIME % size - 1;
        tokens[token] = gm_vocab_token(source, (int32_t)i, &lengths[token]);
    }
    const int32_t stop = (int32_t)size - 1;
    gm_special_token names[] = {{"<|a|>", 0}, {"<|b|>", stop - 1}, {"<|end|>", stop}};
    while (lengths[names[0].token] == 1)
        names[0].token++;
    while (lengths[names[1].token] == 1)
        names[1].token--;
    OK(gm_vocab_create(tokens, lengths, size,
                       SIZED(gm_vocab_options, .stop_tokens = &stop, .stop_token_count = 1,
                             .special_tokens = names, .special_token_count = COUNT(names)),
                       &vocab, &rig.error));
    test_free(lengths);
    test_free(tokens);
    gm_vocab_free(source);
    return vocab;
}

/* ---- Tensors ---- */

static void store(char *row, gm_logit_type type, size_t column, uint32_t bits) {
    if (type == GM_FLOAT32)
        ((uint32_t *)row)[column] = bits;
    else
        ((uint16_t *)row)[column] = (uint16_t)bits;
}

tensor make_tensor(gm_logits logits, uint32_t row_count, uint32_t shift, float (*value)(void)) {
    const size_t element = gm_logit_bytes(logits.type);
    logits.size = sizeof logits;
    logits.row_stride = logits.row_stride ? logits.row_stride : logits.width;
    tensor both = {.logits = logits, .offset = GUARD_BYTES + shift * element};
    both.bytes = both.offset + ((row_count - 1) * logits.row_stride + logits.width) * element;
    both.bytes += draw(2) ? GUARD_BYTES : 0; /* without them, a sanitizer sees reads past the end too */
    both.host = test_malloc(both.bytes);
    for (size_t i = 0; i < both.bytes / element; i++)
        store(both.host, logits.type, i, value ? logit_bits(logits.type, value()) : draw(UINT32_MAX));
    both.device = to_device(both.host, both.bytes);
    both.logits.data = both.device + both.offset;
    return both;
}

char *host_row(const tensor *both, size_t row) {
    return both->host + both->offset + row * both->logits.row_stride * gm_logit_bytes(both->logits.type);
}

bool expect_mask(tensor *both, size_t row, const uint32_t *words, uint32_t word_count, const int32_t *map) {
    const gm_logits *logits = &both->logits;
    bool any = logits->is_shard;
    for (uint32_t column = 0; column < logits->width; column++) {
        const uint32_t token = map ? (uint32_t)map[column] : logits->first_token + column;
        if (token / 32 < word_count && has_bit(words, token))
            any = true;
        else
            store(host_row(both, row), logits->type, column, logit_bits(logits->type, -INFINITY));
    }
    if (!any)
        store(host_row(both, row), logits->type, 0, 0);
    return !any;
}

void compare_and_free(tensor *both) {
    char *found = test_malloc(both->bytes);
    from_device(found, both->device, both->bytes);
    size_t same = 0;
    while (same < both->bytes && found[same] == both->host[same])
        same++;
    test_free(found);
    test_free(both->host);
    if (same < both->bytes)
        fail_msg("element %td differs: type %d, width %u, stride %zu, first token %u",
                 ((ptrdiff_t)same - (ptrdiff_t)both->offset) / (ptrdiff_t)gm_logit_bytes(both->logits.type),
                 both->logits.type, both->logits.width, both->logits.row_stride, both->logits.first_token);
}

float ordinary_logit(void) {
    return ((float)draw(1 << 16) - (float)draw(1 << 16)) / (1 << 13);
}

float awkward_logit(void) {
    static const float values[] = {NAN, -NAN, -INFINITY, -INFINITY, 0.0F, -0.0F, -1.5F, -1.5F, -3e38F};
    return draw(2000) == 0 ? INFINITY : values[draw(COUNT(values))];
}
