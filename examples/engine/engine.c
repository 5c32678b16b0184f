/* A small inference engine. It serves requests with mixed schemas through one recorded step, speculates with
 * the tokens that each grammar forces, and validates every output. A table of logits stands in for the model,
 * and the masks are prepared on a branch beside its forward pass.
 *
 * Usage: engine-cuda [REQUESTS], or engine-cpu. Both print the same documents.
 * Exit status: 0 if all are valid, 1 if not, 2 for an error, 77 where there is no GPU. */
#include "device.h"

#include <gramask/cache.h>
#include <gramask/validate.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SLOTS = 16, NODES = 5, MAX_TOKENS = 96, MAX_TOKEN_BYTES = 16 };

static const char *const schemas[] = {
    ("{\"type\": \"object\", \"required\": [\"customer\", \"total\"], \"additionalProperties\": false,"
     " \"properties\": {\"customer\": {\"type\": \"string\", \"minLength\": 1},"
     " \"total\": {\"type\": \"number\", \"minimum\": 0, \"maximum\": 9999}}}"),
    ("{\"type\": \"object\", \"required\": [\"status\", \"date\"], \"additionalProperties\": false,"
     " \"properties\": {\"status\": {\"enum\": [\"paid\", \"error\"]},"
     " \"date\": {\"type\": \"string\", \"format\": \"date\"}}}"),
    ("{\"type\": \"object\", \"required\": [\"name\"], \"additionalProperties\": false,"
     " \"properties\": {\"name\": {\"type\": \"string\", \"pattern\": \"^[a-z]{2,8}$\"},"
     " \"items\": {\"type\": \"array\", \"items\": {\"$ref\": \"#\"}}}}"),
    ("{\"type\": \"array\", \"minItems\": 2, \"maxItems\": 5,"
     " \"items\": {\"type\": \"integer\", \"minimum\": 1, \"maximum\": 100}}"),
    ("{\"anyOf\": [{\"type\": \"string\", \"maxLength\": 20}, {\"type\": \"boolean\"}]}")};

typedef struct request {
    const char *schema; /* NULL in an empty slot */
    gm_grammar *grammar;
    unsigned number;
    char text[MAX_TOKENS * MAX_TOKEN_BYTES];
    size_t length;
} request;

/* What a step leaves for the host. */
typedef struct step_results {
    int32_t tokens[SLOTS][NODES];
    int32_t statuses[SLOTS];
} step_results;

static gm_error error;
static gm_vocab *vocab;
static gm_cache *cache;
static gm_batch *batch;
static void *stream;
static void *model, *logits, *draft; /* on the device */
static size_t logit_bytes;
static step_results *results;
static request requests[SLOTS];
static unsigned valid_count, token_count, pass_count;

static void check(gm_status status) {
    if (status == GM_OK)
        return;
    (void)fprintf(stderr, "%s\n", error.message);
    exit(status == GM_ERROR_NO_DEVICE ? 77 : 2);
}

/* ---- The step ---- */

static void step(void) {
    const gm_batch_rows rows = {
        .size = sizeof rows, .count = SLOTS, .node_count = NODES, .draft_tokens = draft};
    const gm_logits tensor = {.size = sizeof tensor, .data = logits, .width = (uint32_t)gm_vocab_size(vocab)};
    const gm_picks picks = {.size = sizeof picks, .tokens = &results->tokens[0][0]};
    const gm_token_spans picked = {.size = sizeof picked, .tokens = picks.tokens, .length = NODES};
    check(gm_batch_get_forced_tokens(batch, &rows, draft, NULL, stream, &error));

    check(gm_batch_prepare(batch, &rows, NULL, device_fork(), &error));
    device_copy(logits, model, logit_bytes); /* the forward pass, over the last token and the draft */
    device_join();

    check(gm_batch_sample_prepared(batch, &rows, &tensor, &picks, stream, &error));
    /* The next draft and the statuses depend on the picks. With no draft, gm_batch_prepare can take them. */
    check(gm_batch_advance_spans(batch, &rows, &picked, stream, &error));
    check(gm_batch_get_status(batch, &rows, results->statuses, stream, &error));
}

/* ---- Requests ---- */

static void admit(int32_t slot, unsigned number) {
    const gm_compile_options options = {.size = sizeof options, .whitespace = GM_WHITESPACE_SPACED};
    request *own = &requests[slot];
    *own = (request){.schema = schemas[number % (sizeof schemas / sizeof *schemas)], .number = number};
    check(gm_cache_compile(cache, GM_SOURCE_JSON_SCHEMA, own->schema, strlen(own->schema), &options,
                           &own->grammar, &error));
    check(gm_batch_upload(batch, own->grammar, stream, &error));
    const gm_request terms = {.size = sizeof terms,
                              .grammar = own->grammar,
                              .max_tokens = MAX_TOKENS,
                              .temperature = 1,
                              .seed = number};
    check(gm_batch_join(batch, slot, &terms, stream, &error));
}

static void retire(int32_t slot) {
    request *own = &requests[slot];
    gm_report *report = NULL;
    check(gm_validate(own->schema, strlen(own->schema), own->text, own->length, NULL, &report, &error));
    const bool is_valid =
        results->statuses[slot] == GM_SLOT_FINISHED && gm_report_outcome(report) == GM_OUTCOME_VALUE;
    gm_report_free(report);
    valid_count += is_valid;
    (void)printf("%u %s %.*s\n", own->number, is_valid ? "valid" : "INVALID", (int)own->length, own->text);
    check(gm_batch_leave(batch, slot, stream, &error));
    check(gm_batch_release(batch, own->grammar, stream, &error));
    gm_grammar_free(own->grammar);
    own->schema = NULL;
}

/* Returns whether the request has ended. */
static bool collect(int32_t slot) {
    request *own = &requests[slot];
    pass_count++;
    for (int node = 0; node < NODES && results->tokens[slot][node] != -1; node++, token_count++) {
        size_t length = 0;
        const char *bytes = gm_vocab_token(vocab, results->tokens[slot][node], &length);
        if (bytes)
            memcpy(own->text + own->length, bytes, length);
        own->length += length;
    }
    return results->statuses[slot] == GM_SLOT_FINISHED || results->statuses[slot] == GM_SLOT_FAILED;
}

static void serve(unsigned total) {
    for (unsigned admitted = 0, retired = 0; retired < total;) {
        for (int32_t slot = 0; slot < SLOTS && admitted < total; slot++)
            if (!requests[slot].schema)
                admit(slot, admitted++);
        device_replay();
        for (int32_t slot = 0; slot < SLOTS; slot++) {
            if (requests[slot].schema && collect(slot)) {
                retire(slot);
                retired++;
            }
        }
    }
}

/* ---- Setting up ---- */

/* The model likes long tokens, as a real one does, and those that close a string. */
static void load_model(void) {
    const size_t width = gm_vocab_size(vocab);
    logit_bytes = (size_t)SLOTS * NODES * width * sizeof(float);
    float *table = device_allocate_shared(logit_bytes);
    for (size_t i = 0; i < logit_bytes / sizeof(float); i++) {
        size_t length = 0;
        const char *bytes = gm_vocab_token(vocab, (int32_t)(i % width), &length);
        table[i] = (!bytes || bytes[0] == '"' ? 6.0F : 0.0F) + 2.0F * (float)(length < 4 ? length : 4);
    }
    check(gm_batch_create_buffer(batch, logit_bytes, &model, &error));
    check(gm_batch_create_buffer(batch, logit_bytes, &logits, &error));
    check(gm_batch_copy(batch, model, table, logit_bytes, stream, &error));
    device_free_shared(table);
}

int main(int count, char **arguments) {
    const unsigned total = count == 2 ? (unsigned)strtoul(arguments[1], NULL, 10) : 300;
    if (count > 2 || total == 0 || total > 1000000) {
        (void)fprintf(stderr, "usage: %s [REQUESTS, up to 1000000]\n", arguments[0]);
        return 2;
    }
    const gm_batch_options options = {
        .size = sizeof options, .device = device_kind, .slot_count = SLOTS, .arena_bytes = 1 << 20};
    check(gm_vocab_builtin(&vocab, &error));
    check(gm_cache_create(vocab, 16 << 20, &cache, &error));
    check(gm_batch_create(vocab, &options, &batch, &error));
    check(gm_batch_create_buffer(batch, sizeof results->tokens, &draft, &error));
    stream = device_open();
    results = device_allocate_shared(sizeof *results);
    load_model();

    device_record(step);
    serve(total);
    (void)printf("%u of %u valid; %u tokens from %u passes of the model\n", valid_count, total, token_count,
                 pass_count);

    gm_batch_free_buffer(batch, draft);
    gm_batch_free_buffer(batch, logits);
    gm_batch_free_buffer(batch, model);
    gm_batch_free(batch);
    device_free_shared(results);
    device_close();
    gm_cache_free(cache);
    gm_vocab_free(vocab);
    return valid_count != total;
}
