/* Runs one script on two small batches, one on each device, and compares all that it wrote. */
#include "batch/self_check.h"

#include "base/context.h"
#include "batch/batch.h"
#include "table/grammar.h"

#include <stdlib.h>
#include <string.h>

enum { CASES = GM_CHECK_CASES, NODES = 2, ROWS = CASES * NODES, LONGEST_TEXT = 32, WIDTH = 776, WORDS = 25 };
enum { OBJECT, OPEN_OBJECT, CLASSES, PATTERN, ROWLESS };

static const int32_t MARKER[] = {'<', '/'};

/* Between them: each kind of part, chains, a state with no row, a budget that binds, reasoning, an ended, a
   failed and a free sequence, and each way to sample. */
const gm_check_case gm_check_cases[GM_CHECK_CASES] = {
    {OBJECT, "{", {0}},
    {OBJECT, "{\"name\":\"caf\xC3", {.temperature = 1}},
    {OBJECT, "{\"name\":\"a\",\"n\":[12", {.temperature = 0.7F, .top_k = 5}},
    {OBJECT, "{\"name\":\"ab\"", {.max_tokens = 24}},
    {OBJECT, "{\"name\":\"a\",\"n\":[]}", {0}},
    {OBJECT, "{]x", {0}},
    {OPEN_OBJECT, "{\"name", {.temperature = 1, .top_p = 0.8F}},
    {OPEN_OBJECT, "{\"x\":[{\"y\":1.5", {.temperature = 2, .min_p = 0.1F}},
    {OPEN_OBJECT, "<x<", {.marker_tokens = MARKER, .marker_token_count = 2, .max_reasoning_tokens = 3}},
    {PATTERN, "ab", {.temperature = 1, .top_k = 40, .top_p = 0.9F}},
    {PATTERN, "ab-1", {0}},
    {PATTERN, "abc", {.max_tokens = 6}},
    {ROWLESS, "ab", {.temperature = 1}},
    {CLASSES, "\"a b", {.max_tokens = 10}},
    {GM_NO_GRAMMAR, "ab", {.temperature = 1}}};

gm_status gm_compile_check_grammar(const gm_vocab *vocab, uint32_t index, gm_grammar **out, gm_error *error) {
    static const char FIRST[] =
        "{\"type\":\"object\",\"properties\":{\"name\":{\"type\":\"string\",\"maxLength\":9},"
        "\"n\":{\"type\":\"array\",\"items\":{\"type\":\"integer\"}}},\"required\":[\"name\",\"n\"]}";
    static const char *const SOURCES[GM_CHECK_GRAMMARS] = {
        FIRST,
        "{\"type\":\"object\",\"properties\":{\"name\":{\"type\":\"null\"}},\"additionalProperties\":true}",
        "{\"type\":\"string\",\"pattern\":\"bold\"}", "[a-z ]+-[0-9]+", "[a-z]+!"};
    const char *source = SOURCES[index];
    const gm_status status = (index < PATTERN ? gm_compile_json_schema : gm_compile_regex)(
        vocab, source, strlen(source), NULL, out, error);
    if (status == GM_OK && index == ROWLESS)
        memset((gm_row *)(*out)->table.rows, 0, gm_grammar_state_count(*out) * sizeof(gm_row));
    return status;
}

/* The script's [device] memory. */
typedef struct workspace {
    int32_t texts[CASES][LONGEST_TEXT], drafts[CASES][NODES], parents[CASES], ones[CASES];
    uint32_t bitmask[ROWS][WORDS];
    _Alignas(16) uint16_t halves[3][ROWS][WIDTH]; /* bf16, fp16, and fp16 in unaligned rows */
    float floats[ROWS][WIDTH];
    int32_t picks[2][ROWS];
    float log_probabilities[ROWS];
    int32_t accepted[CASES], statuses[CASES];
} workspace;

static void fill_inputs(workspace *space) {
    memset(space, 0xFF, sizeof *space);
    for (int32_t i = 0; i < CASES; i++) {
        const uint8_t *text = (const uint8_t *)gm_check_cases[i].text;
        for (int32_t *token = space->texts[i]; text[1]; text++)
            *token++ = *text;
        space->drafts[i][1] = *text;
        space->parents[i] = (i + 1) % CASES;
        space->ones[i] = 1;
    }
    for (uint32_t row = 0; row < ROWS; row++) {
        for (uint32_t column = 0; column < WIDTH; column++) {
            const float logit = (float)(gm_mix(row * WIDTH + column) % 4096) / 512 - 4;
            space->floats[row][column] = logit;
            for (uint32_t i = 0; i < 3; i++)
                space->halves[i][row][column] = (uint16_t)(gm_float_bits(logit) >> 16);
        }
    }
}

/* Makes a call unless an earlier one has failed. */
#define THEN(function, ...)                                                                                  \
    status = status != GM_OK ? status : function(batch, __VA_ARGS__, batch->own_stream, error)

static gm_status run_script(gm_batch *batch, gm_grammar *const *grammars, workspace *space, gm_error *error) {
    const gm_batch_rows rows = {sizeof rows, CASES, .node_count = NODES, .draft_tokens = space->drafts[0]};
    const gm_token_spans texts = {sizeof texts, space->texts[0], .length = LONGEST_TEXT};
    const gm_logits bf16 = {sizeof bf16, space->halves[0], GM_BFLOAT16, .width = WIDTH};
    const gm_logits fp16 = {sizeof fp16, space->halves[1], GM_FLOAT16, .width = WIDTH};
    const gm_logits unaligned = {sizeof unaligned, space->halves[2], GM_FLOAT16, .width = WIDTH - 3};
    const gm_logits fp32 = {sizeof fp32, space->floats, GM_FLOAT32, .width = WIDTH};
    const gm_bitmask bitmask = {sizeof bitmask, space->bitmask[0], ROWS, WORDS, 0};
    gm_status status = GM_OK;
    for (uint32_t i = 0; i < GM_CHECK_GRAMMARS; i++)
        THEN(gm_batch_upload, grammars[i]);
    for (int32_t i = 0; i < CASES; i++) {
        gm_request request = gm_check_cases[i].request;
        request.size = sizeof request;
        request.grammar = grammars[gm_check_cases[i].grammar];
        request.seed = (uint64_t)i;
        THEN(gm_batch_join, i, &request);
    }
    THEN(gm_batch_advance_spans, &rows, &texts);
    THEN(gm_batch_fill_bitmask, &rows, &bitmask);
    THEN(gm_batch_apply_bitmask, &rows, &bitmask, &unaligned);
    THEN(gm_batch_prepare, &rows, NULL);
    THEN(gm_batch_sample_prepared, &rows, &bf16, (&(gm_picks){sizeof(gm_picks), space->picks[0], NULL}));
    THEN(gm_batch_sample_prepared, &rows, &unaligned,
         (&(gm_picks){sizeof(gm_picks), space->picks[1], space->log_probabilities}));
    THEN(gm_batch_apply_prepared, &rows, &bf16);
    THEN(gm_batch_apply_prepared, &rows, &fp16);
    THEN(gm_batch_apply_prepared, &rows, &fp32);
    THEN(gm_batch_check_draft, &rows, space->accepted);
    THEN(gm_batch_commit_draft, &rows, space->ones);
    THEN(gm_batch_fork, &rows, space->parents, NULL);
    THEN(gm_batch_rollback, &rows, space->ones);
    THEN(gm_batch_get_status, &rows, space->statuses);
    return status;
}

static gm_status run_on(const gm_vocab *vocab, gm_batch_options options, gm_grammar *const *grammars,
                        workspace *space, gm_error *error) {
    gm_batch *batch = NULL;
    void *memory = NULL;
    options.size = sizeof options;
    options.slot_count = CASES;
    options.max_rollback = 1;
    options.max_prepared_rows = ROWS;
    options.arena_bytes = 1 << 20;
    gm_status status = gm_batch_open(vocab, &options, &batch, error);
    if (status != GM_OK)
        return status;
    fill_inputs(space);
    status = gm_batch_create_buffer(batch, sizeof *space, &memory, error);
    THEN(gm_batch_copy, memory, space, sizeof *space);
    status = status != GM_OK ? status : run_script(batch, grammars, memory, error);
    THEN(gm_batch_copy, space, memory, sizeof *space);
    gm_batch_free_buffer(batch, memory);
    gm_batch_free(batch);
    return status;
}

static gm_status compare(const workspace *expected, const workspace *found, int32_t ordinal,
                         gm_error *error) {
    static const struct {
        size_t end;
        const char *what;
    } PARTS[] = {{offsetof(workspace, halves), "building masks"},
                 {offsetof(workspace, picks), "applying masks"},
                 {offsetof(workspace, accepted), "sampling"},
                 {sizeof(workspace), "advancing sequences"}};
    for (size_t i = 0; i < sizeof PARTS / sizeof *PARTS; i++)
        if (memcmp(expected, found, PARTS[i].end) != 0)
            return gm_set_error(
                error, GM_ERROR_CUDA,
                "the self-check failed: GPU %d and the CPU differ in %s. The CUDA compiler or the "
                "driver has made wrong code of the kernels; build with another toolkit, or change "
                "the driver",
                ordinal, PARTS[i].what);
    return GM_OK;
}

gm_status gm_check_device(int32_t cuda_ordinal, gm_error *error) {
    gm_vocab *vocab = NULL;
    gm_grammar *grammars[GM_CHECK_GRAMMARS + 1] = {NULL};
    workspace *spaces = malloc(2 * sizeof *spaces);
    if (!spaces)
        return gm_set_error(error, GM_ERROR_MEMORY, "out of memory");
    gm_status status = gm_vocab_builtin(&vocab, error);
    for (uint32_t i = 0; i < GM_CHECK_GRAMMARS && status == GM_OK; i++)
        status = gm_compile_check_grammar(vocab, i, &grammars[i], error);
    if (status == GM_OK)
        status = run_on(vocab, (gm_batch_options){.device = GM_DEVICE_CPU}, grammars, &spaces[0], error);
    if (status == GM_OK)
        status = run_on(vocab, (gm_batch_options){.device = GM_DEVICE_CUDA, .cuda_ordinal = cuda_ordinal},
                        grammars, &spaces[1], error);
    if (status == GM_OK)
        status = compare(&spaces[0], &spaces[1], cuda_ordinal, error);
    for (uint32_t i = 0; i < GM_CHECK_GRAMMARS; i++)
        gm_grammar_free(grammars[i]);
    gm_vocab_free(vocab);
    free(spaces);
    return status;
}
