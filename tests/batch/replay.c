/* Whole documents go through the decode step with drafts, with and without a budget. Every row of logits and
 * every pick must be the reference's, and the documents must reach the kinds of row that they are here for.
 */
#include "samples.h"

#include "table/grammar.h"

#include <cjson/cJSON.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NODES = 4, MAX_STEPS = 256 };

/* A sequence after each count of its tokens. */
static struct {
    oracle after[MAX_STEPS + 1];
    int32_t tokens[MAX_STEPS];
    uint32_t count;
} path;

static struct { uint32_t rows, chained, guarded, steered; } met;

/* The longest allowed token that starts the text, or -1. */
static int32_t next_token(const oracle *now, const char **text) {
    const size_t left = strlen(*text);
    size_t longest = 0;
    int32_t best = -1;
    for (int32_t token = 0; token < (int32_t)rig.size; token++) {
        size_t length = 0;
        const char *bytes =
            has_bit(now->mask, (uint32_t)token) ? gm_vocab_token(rig.vocab, token, &length) : NULL;
        if (length > longest && length <= left && *bytes == **text && memcmp(bytes, *text, length) == 0) {
            longest = length;
            best = token;
        }
    }
    *text += longest;
    return best;
}

static void note_state(const oracle *now) {
    const gm_table *table = &now->request.grammar->table;
    const gm_row *row = &table->rows[now->position.registers.state];
    met.rows++;
    met.chained += (row->flags & GM_ROW_CHAINS) != 0;
    for (uint32_t i = 0; i < row->part_count; i++)
        met.guarded += table->parts[row->first_part + i].kind == GM_PART_GUARDS;
}

/* Follows the text for as long as the masks let it, and then any way to the end. Returns what is left of it.
 */
static const char *find_path(gm_request request, const char *text, uint32_t most_steps) {
    join_both(&path.after[0], 0, request);
    bool follows = true;
    for (path.count = 0; path.count < most_steps && oracle_is_live(&path.after[path.count]); path.count++) {
        const oracle *now = &path.after[path.count];
        int32_t token = follows ? next_token(now, &text) : -1;
        met.steered += follows && token == -1 && *text && request.max_tokens;
        follows = token != -1;
        if (!follows)
            token = oracle_allows(now, rig.stop) ? rig.stop : oracle_draw(now);
        note_state(now);
        path.after[path.count + 1] = *now;
        oracle_accept(&path.after[path.count + 1], path.tokens[path.count] = token);
    }
    return text;
}

/* Takes the token before `place`, and checks the rows of a draft of the next ones. */
static void check_step(uint32_t place, uint32_t nodes) {
    int32_t draft[NODES] = {-1, -1, -1, -1};
    for (uint32_t node = 0; node < nodes; node++)
        draft[node] = place + node > 0 ? path.tokens[place + node - 1] : -1;
    const int32_t *given = to_device(draft, sizeof draft);
    const gm_batch_rows *rows = ROWS(.count = 1, .node_count = nodes, .draft_tokens = given);
    const gm_picks *picks = SIZED(gm_picks, .tokens = INTS(-1, -1, -1, -1));
    tensor both = make_tensor((gm_logits){.type = GM_BFLOAT16, .width = (rig.size + 63) / 64 * 64}, nodes, 0,
                              ordinary_logit);
    int32_t picked[NODES] = {-1, -1, -1, -1};
    for (uint32_t node = 0; node < nodes; node++) {
        const oracle *now = &path.after[place + node];
        if (node == 0 || picked[node - 1] == draft[node])
            picked[node] = oracle_pick(now, host_row(&both, node), GM_BFLOAT16, rig.size);
        expect_mask(&both, node, now->mask, MAX_WORDS, NULL);
    }
    OK(gm_batch_prepare(rig.batch, rows, given, NULL, &rig.error));
    OK(gm_batch_sample_prepared(rig.batch, rows, &both.logits, picks, NULL, &rig.error));
    OK(gm_batch_apply_prepared(rig.batch, rows, &both.logits, NULL, &rig.error));
    check_ints(picks->tokens, picked, NODES, __FILE__, __LINE__);
    compare_and_free(&both);
    OK(gm_batch_commit_draft(rig.batch, rows, INTS((int32_t)nodes - 1), NULL, &rig.error));
    free_buffers();
}

/* `spare` is how far the budget lies above the least, or -1 for none. Returns whether the whole text was
 * taken. */
static bool replay(const gm_grammar *grammar, const char *text, int32_t spare, uint32_t most_steps) {
    gm_request request = {.grammar = grammar, .temperature = 1, .seed = draw(1000)};
    request.max_tokens = spare < 0 ? 0 : least_budget(request) + (uint32_t)spare;
    const bool is_whole = *find_path(request, text, most_steps) == 0;
    for (uint32_t place = 0, nodes = 0; place < path.count; place += nodes) {
        nodes = 1 + draw(path.count - place < NODES ? path.count - place : NODES);
        check_step(place, nodes);
    }
    advance(0, path.tokens[path.count - 1]);
    assert_int_equal(status_of(0), path.after[path.count].status);
    return is_whole;
}

static int forget_coverage(void **state) {
    memset(&met, 0, sizeof met);
    return rig_close(state);
}

static int report_coverage(void **state) {
    print_message("%u rows: %u chained, %u parts of guards; a budget steered %u documents\n", met.rows,
                  met.chained, met.guarded, met.steered);
    const bool is_covered = met.rows == 0 || (met.chained > 0 && met.guarded > 0 && met.steered > 0);
    return forget_coverage(state) || !is_covered;
}

static void our_own_documents(void **state) {
    (void)state;
    static const char *const documents[][2] = {
        {"{\"type\":\"object\",\"properties\":{\"id\":{\"type\":\"string\",\"format\":\"date\"},\"items\":{"
         "\"type\":\"array\","
         "\"maxItems\":3,\"items\":{\"type\":\"object\",\"properties\":{\"name\":{\"type\":\"string\","
         "\"maxLength\":12},"
         "\"quantity\":{\"type\":\"integer\",\"minimum\":1},\"note\":{\"type\":[\"string\",\"null\"]}},"
         "\"required\":[\"name\",\"quantity\"]}}},\"required\":[\"id\",\"items\"]}",
         "{\"id\": \"2024-02-29\", \"items\": [{\"name\": \"caf\u00e9 cups\", \"quantity\": 12, \"note\": "
         "null}, "
         "{\"name\": \"a \\\"lid\\\"\", \"quantity\": 100}]}"},
        {"{\"type\":\"object\",\"properties\":{\"title\":{\"type\":\"string\"},\"parts\":{\"type\":\"array\","
         "\"items\":"
         "{\"$ref\":\"#\"}}},\"required\":[\"title\"]}",
         "{\"title\": \"Report\", \"parts\": [{\"title\": \"\u65e5\u672c\", \"parts\": [{\"title\": \"\"}]}, "
         "{\"title\": \"End\"}]}"},
        {"{\"type\":\"object\",\"additionalProperties\":{\"anyOf\":[{\"type\":\"number\"},{\"type\":"
         "\"array\",\"items\":"
         "{\"enum\":[\"red\",\"green\",true]}}]}}",
         "{\n  \"total\": -12.5e3,\n  \"tags\": [\"red\", true],\n  \"totals\": []\n}"}};
    rig_open(wide_vocab(9001), (gm_batch_options){.arena_bytes = 8 << 20});
    for (size_t i = 0; i < COUNT(documents); i++) {
        const gm_grammar *grammar = uploaded(documents[i][0]);
        assert_true(replay(grammar, documents[i][1], -1, MAX_STEPS));
        assert_int_equal(status_of(0), GM_SLOT_FINISHED);
        assert_false(replay(grammar, documents[i][1], 8, MAX_STEPS));
        assert_int_equal(status_of(0), GM_SLOT_FINISHED);
    }
}

static void classes_of_tokens(void **state) {
    (void)state;
    rig_open(wide_vocab(9001), (gm_batch_options){.arena_bytes = 8 << 20});
    const gm_grammar *grammar = uploaded("{\"type\":\"string\",\"pattern\":\"^.{1,30}: .{1,20}$\"}");
    assert_int_not_equal(grammar->block->sections[GM_SECTION_CLASSES].count, 0);
    assert_true(replay(grammar, "\"a caf\u00e9: so: \u65e5\u672c\"", -1, MAX_STEPS));
    assert_false(replay(grammar, "\"one two three four five: six seven\"", 2, MAX_STEPS));
    assert_int_equal(status_of(0), GM_SLOT_FINISHED);
}

int run_replay(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test_teardown(our_own_documents, report_coverage),
                                       cmocka_unit_test_teardown(classes_of_tokens, forget_coverage)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* ---- MaskBench ---- */

static cJSON *read_json(const char *name) {
    FILE *file = fopen(name, "r");
    char *text = NULL;
    size_t room = 0;
    assert_true(file && getdelim(&text, &room, 0, file) > 0);
    (void)fclose(file);
    cJSON *json = cJSON_Parse(text);
    free(text);
    return json;
}

/* Replays the start of a file's first valid instance. False where it has none, or its schema is refused. */
static bool replay_file(const char *name, int32_t spare) {
    enum { STEPS = 40 };
    cJSON *entry = read_json(name);
    const cJSON *test = NULL;
    cJSON_ArrayForEach(test, cJSON_GetObjectItem(entry, "tests")) {
        if (cJSON_IsTrue(cJSON_GetObjectItem(test, "valid")))
            break;
    }
    char *schema = cJSON_PrintUnformatted(cJSON_GetObjectItem(entry, "schema"));
    char *text = cJSON_PrintUnformatted(cJSON_GetObjectItem(test, "data"));
    gm_grammar *grammar = NULL;
    const bool is_usable = text && gm_compile_json_schema(rig.vocab, schema, strlen(schema), NULL, &grammar,
                                                          &rig.error) == GM_OK;
    if (is_usable) {
        OK(gm_batch_upload(rig.batch, grammar, NULL, &rig.error));
        replay(grammar, text, spare, STEPS);
        OK(gm_batch_release(rig.batch, grammar, NULL, &rig.error));
    }
    gm_grammar_free(grammar);
    free(schema);
    free(text);
    cJSON_Delete(entry);
    return is_usable;
}

/* $GRAMASK_CORPUS is a pattern for some of its files. */
static void maskbench_with_llama_3(void **state) {
    (void)state;
    const int32_t stop = 128001;
    const char *pattern = getenv("GRAMASK_CORPUS");
    if (!pattern) {
        skip();
        return;
    }
    gm_vocab *vocab = NULL;
    OK(gm_vocab_load(
        shared_path("tokenizers/llama3.tiktoken"),
        SIZED(gm_vocab_options, .stop_tokens = &stop, .stop_token_count = 1, .token_count = 128256), &vocab,
        &rig.error));
    rig_open(vocab, (gm_batch_options){.arena_bytes = 32 << 20});
    glob_t files;
    assert_int_equal(glob(pattern, 0, NULL, &files), 0);
    size_t replayed = 0;
    for (size_t i = 0; i < files.gl_pathc; i++)
        replayed += replay_file(files.gl_pathv[i], i % 3 == 2 ? 6 : -1);
    print_message("%zu of %zu schemas\n", replayed, files.gl_pathc);
    assert_true(2 * replayed > files.gl_pathc);
    globfree(&files);
}

int run_corpus(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test_teardown(maskbench_with_llama_3, report_coverage)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
