/* Ten thousand random operations on one batch, which must stay equal to its oracles throughout. */
#include "samples.h"

#include <string.h>

enum { SLOTS = 6, MAX_ROWS = 3, MAX_NODES = 5, ROLLBACK = 6, OPERATIONS = 10000 };

/* A slot: its sequence, and what that was before each token that it remembers. */
typedef struct model {
    oracle now, before[ROLLBACK];
    uint32_t remembered, ignored;
} model;

/* The rows of one call. A node's oracle is its parent's after its token. */
typedef struct step {
    gm_batch_rows rows;
    int32_t slots[MAX_ROWS];
    int32_t starts[MAX_ROWS + 1]; /* each sequence's first row, ragged or not */
    int32_t tokens[MAX_ROWS][MAX_NODES], parents[MAX_ROWS][MAX_NODES];
    bool accepted[MAX_ROWS][MAX_NODES];
    oracle nodes[MAX_ROWS][MAX_NODES];
} step;

static const gm_grammar *grammars[SAMPLE_GRAMMARS];
static model models[SLOTS], skipped;
static step call;

static model *model_of(uint32_t row) {
    return call.slots[row] < 0 ? &skipped : &models[call.slots[row]];
}

static uint32_t nodes_of(uint32_t row) {
    return (uint32_t)(call.starts[row + 1] - call.starts[row]);
}

static uint32_t total_rows(void) {
    return (uint32_t)call.starts[call.rows.count];
}

static void forget(model *slot) {
    slot->remembered = slot->ignored = 0;
}

static void give(model *slot, int32_t token) {
    if (token == -1 || slot->now.status == GM_SLOT_EMPTY)
        return;
    if (!oracle_is_live(&slot->now)) {
        slot->ignored++;
        return;
    }
    if (slot->remembered == ROLLBACK)
        memmove(slot->before, slot->before + 1, --slot->remembered * sizeof *slot->before);
    slot->before[slot->remembered++] = slot->now;
    oracle_accept(&slot->now, token);
}

static int32_t draw_token(const oracle *sequence) {
    const uint32_t kind = draw(40);
    return kind == 0 ? -1 : kind == 1 ? (int32_t)draw(rig.size + 2) : oracle_draw(sequence);
}

static void *row_array(const int32_t *values) {
    return to_device(values, call.rows.count * sizeof *values);
}

static void draw_rows(void) {
    call.rows = (gm_batch_rows){.size = sizeof call.rows, .count = 1 + draw(MAX_ROWS), .node_count = 1};
    const uint32_t first = draw(SLOTS);
    for (uint32_t row = 0; row < call.rows.count; row++) {
        call.slots[row] = draw(15) ? (int32_t)((first + SLOTS - row) % SLOTS) : -1;
        call.starts[row + 1] = (int32_t)row + 1;
    }
    call.rows.slots = row_array(call.slots);
}

static void draw_draft(void) {
    const uint32_t most = call.rows.node_count = 1 + draw(MAX_NODES);
    const bool is_ragged = draw(2);
    const bool is_tree = draw(2);
    int32_t packed[3][MAX_ROWS * MAX_NODES]; /* tokens, children and siblings */
    memset(packed, 0xFF, sizeof packed);
    for (uint32_t row = 0; row < call.rows.count; row++) {
        const uint32_t count = is_ragged ? (row == 0) + draw(most + (row != 0)) : most;
        const int32_t first = call.starts[row];
        call.starts[row + 1] = first + (int32_t)count;
        call.nodes[row][0] = model_of(row)->now;
        call.accepted[row][0] = true;
        for (uint32_t node = 1; node < count; node++) {
            const int32_t parent = call.parents[row][node] = (int32_t)(is_tree ? draw(node) : node - 1);
            const int32_t token = call.tokens[row][node] = draw_token(&call.nodes[row][parent]);
            call.accepted[row][node] = oracle_allows(&call.nodes[row][parent], token);
            call.nodes[row][node] = call.nodes[row][parent];
            oracle_accept(&call.nodes[row][node], token);
            packed[0][first + node] = token;
            int32_t *link = &packed[1][first + parent];
            while (*link != -1)
                link = &packed[2][first + *link];
            *link = (int32_t)node;
        }
    }
    const size_t bytes = total_rows() * sizeof(int32_t);
    call.rows.row_starts = is_ragged ? to_device(call.starts, (call.rows.count + 1) * sizeof(int32_t)) : NULL;
    call.rows.row_count = is_ragged ? total_rows() : 0;
    call.rows.draft_tokens = to_device(packed[0], bytes);
    call.rows.first_child = is_tree ? to_device(packed[1], bytes) : NULL;
    call.rows.next_sibling = is_tree ? to_device(packed[2], bytes) : NULL;
}

static tensor draw_logits(float (*value)(void)) {
    return make_tensor((gm_logits){.type = (gm_logit_type)draw(3), .width = rig.size + draw(9)}, total_rows(),
                       draw(8), value);
}

/* ---- The operations ---- */

static void join(void) {
    int32_t slot = (int32_t)draw(SLOTS);
    for (int32_t other = 0; other < SLOTS; other++)
        slot = oracle_is_live(&models[slot].now) ? other : slot;
    if (oracle_is_live(&models[slot].now) && draw(8))
        return;
    join_both(&models[slot].now, slot, draw_request(draw(12) ? grammars[draw(SAMPLE_GRAMMARS)] : NULL));
    forget(&models[slot]);
}

static void leave(void) {
    const int32_t slot = (int32_t)draw(SLOTS);
    OK(gm_batch_leave(rig.batch, slot, NULL, &rig.error));
    models[slot].now = (oracle){0};
    forget(&models[slot]);
}

static void advance_and_mask(void) {
    int32_t tokens[MAX_ROWS];
    const bool advances = draw(4);
    for (uint32_t row = 0; row < call.rows.count && advances; row++)
        give(model_of(row), tokens[row] = draw_token(&model_of(row)->now));
    if (draw(3) == 0)
        draw_draft();
    tensor both = draw_logits(NULL);
    for (uint32_t row = 0; row < call.rows.count; row++) {
        for (uint32_t node = 0; node < nodes_of(row); node++) {
            const oracle *now = &model_of(row)->now;
            const uint32_t *mask = oracle_row(now, node == 0 ? now : &call.nodes[row][node]);
            if (mask)
                expect_mask(&both, call.starts[row] + node, mask, MAX_WORDS, NULL);
        }
    }
    const int32_t *given = advances ? row_array(tokens) : NULL;
    if (draw(2)) {
        OK(gm_batch_prepare(rig.batch, &call.rows, given, NULL, &rig.error));
        OK(gm_batch_apply_prepared(rig.batch, &call.rows, &both.logits, NULL, &rig.error));
    } else {
        OK(advances ? gm_batch_advance_and_mask(rig.batch, &call.rows, given, &both.logits, NULL, &rig.error)
                    : gm_batch_mask(rig.batch, &call.rows, &both.logits, NULL, &rig.error));
    }
    compare_and_free(&both);
}

/* The nodes from the root's child to `node`; returns how many. */
static uint32_t path_to(uint32_t row, int32_t node, int32_t path[MAX_NODES]) {
    if (node == 0)
        return 0;
    const uint32_t length = path_to(row, call.parents[row][node], path);
    path[length] = node;
    return length + 1;
}

static void check_draft(void) {
    draw_draft();
    int32_t found[MAX_ROWS] = {0};
    int32_t *nodes = row_array(found);
    OK(gm_batch_check_draft(rig.batch, &call.rows, nodes, NULL, &rig.error));
    from_device(found, nodes, call.rows.count * sizeof *found);
    for (uint32_t row = 0; row < call.rows.count; row++) {
        int32_t path[MAX_NODES];
        assert_true(found[row] == 0 || (uint32_t)found[row] < nodes_of(row));
        assert_true(call.accepted[row][found[row]]);
        const uint32_t longest = path_to(row, found[row], path);
        for (int32_t node = 0; node < (int32_t)nodes_of(row); node++)
            assert_true(!call.accepted[row][node] || path_to(row, node, path) <= longest);
    }
}

static void commit(void) {
    draw_draft();
    int32_t nodes[MAX_ROWS];
    for (uint32_t row = 0; row < call.rows.count; row++) {
        int32_t path[MAX_NODES];
        const uint32_t length =
            path_to(row, nodes[row] = (int32_t)(nodes_of(row) ? draw(nodes_of(row)) : 0), path);
        for (uint32_t i = 0; i < length && call.tokens[row][path[i]] != -1; i++)
            give(model_of(row), call.tokens[row][path[i]]);
    }
    OK(gm_batch_commit_draft(rig.batch, &call.rows, row_array(nodes), NULL, &rig.error));
}

static int32_t child_with(uint32_t row, int32_t parent, int32_t token) {
    for (int32_t node = parent + 1; node < (int32_t)nodes_of(row); node++)
        if (call.parents[row][node] == parent && call.tokens[row][node] == token)
            return node;
    return -1;
}

static void sample(void) {
    draw_draft();
    tensor both = draw_logits(draw(4) ? ordinary_logit : awkward_logit);
    int32_t expected[MAX_ROWS * MAX_NODES] = {0};
    int32_t *tokens = to_device(expected, total_rows() * sizeof *tokens);
    memset(expected, 0xFF, sizeof expected);
    for (uint32_t row = 0; row < call.rows.count; row++) {
        int32_t *next = expected + call.starts[row];
        for (int32_t node = nodes_of(row) ? 0 : -1; node >= 0 && oracle_is_live(&model_of(row)->now);
             next++) {
            *next = oracle_pick(&model_of(row)->now, host_row(&both, call.starts[row] + node),
                                both.logits.type, both.logits.width);
            give(model_of(row), *next);
            node = child_with(row, node, *next);
        }
    }
    if (draw(2)) {
        OK(gm_batch_sample(rig.batch, &call.rows, &both.logits, tokens, NULL, &rig.error));
    } else {
        OK(gm_batch_prepare(rig.batch, &call.rows, NULL, NULL, &rig.error));
        OK(gm_batch_sample_prepared(rig.batch, &call.rows, &both.logits, SIZED(gm_picks, .tokens = tokens),
                                    NULL, &rig.error));
        OK(gm_batch_advance_spans(rig.batch, &call.rows,
                                  SIZED(gm_token_spans, .tokens = tokens, .length = call.rows.node_count,
                                        .starts = call.rows.row_starts, .token_count = call.rows.row_count),
                                  NULL, &rig.error));
    }
    compare_and_free(&both);
    check_ints(tokens, expected, total_rows(), __FILE__, __LINE__);
}

static void rollback(void) {
    int32_t counts[MAX_ROWS];
    for (uint32_t row = 0; row < call.rows.count; row++) {
        model *slot = model_of(row);
        const uint32_t known = slot->ignored + slot->remembered;
        uint32_t count = draw(30) ? draw(known + 1) : known + 1;
        counts[row] = (int32_t)count;
        if (count > known && slot->now.status != GM_SLOT_EMPTY) {
            slot->now.status = GM_SLOT_FAILED;
            forget(slot);
        }
        for (; count > 0 && slot->ignored > 0; count--)
            slot->ignored--;
        for (; count > 0 && slot->remembered > 0; count--) {
            const uint64_t seed = slot->now.request.seed;
            slot->now = slot->before[--slot->remembered];
            slot->now.request.seed = seed;
        }
    }
    OK(gm_batch_rollback(rig.batch, &call.rows, row_array(counts), NULL, &rig.error));
}

static void fork_slots(void) {
    static model copies[MAX_ROWS];
    int32_t parents[MAX_ROWS];
    uint64_t seeds[MAX_ROWS] = {0};
    const bool reseeds = draw(2);
    for (uint32_t row = 0; row < call.rows.count; row++) {
        parents[row] = (int32_t)draw(SLOTS + 1) - 1;
        copies[row] = parents[row] < 0 ? *model_of(row) : models[parents[row]];
        if (reseeds && parents[row] >= 0)
            copies[row].now.request.seed = seeds[row] = draw(99);
    }
    for (uint32_t row = 0; row < call.rows.count; row++)
        if (call.slots[row] >= 0)
            *model_of(row) = copies[row];
    OK(gm_batch_fork(rig.batch, &call.rows, row_array(parents),
                     reseeds ? to_device(seeds, sizeof seeds) : NULL, NULL, &rig.error));
}

/* Two grammars leave and come back, so that each may land where the other was. */
static void evict(void) {
    const uint32_t first = draw(SAMPLE_GRAMMARS - 1);
    for (uint32_t i = first; i < first + 2; i++) {
        OK(gm_batch_release(rig.batch, grammars[i], NULL, &rig.error));
        for (model *slot = models; slot < models + SLOTS; slot++) {
            if (slot->now.request.grammar != grammars[i])
                continue;
            slot->now.status = oracle_is_live(&slot->now) ? GM_SLOT_FAILED : slot->now.status;
            slot->now.request.grammar = NULL;
            forget(slot);
        }
    }
    OK(gm_batch_upload(rig.batch, grammars[first + 1], NULL, &rig.error));
    OK(gm_batch_upload(rig.batch, grammars[first], NULL, &rig.error));
}

static void preempt(void) {
    const int32_t from = (int32_t)draw(SLOTS);
    const int32_t to = (int32_t)draw(SLOTS);
    void *saved = test_malloc(gm_saved_sequence_bytes());
    OK(gm_batch_save(rig.batch, from, saved, NULL, &rig.error));
    OK(gm_batch_restore(rig.batch, to, models[from].now.request.grammar, saved, NULL, &rig.error));
    test_free(saved);
    memmove(&models[to].now, &models[from].now, sizeof(oracle));
    forget(&models[to]);
}

/* Forced tokens are always allowed, and spell the start of the forced text. */
static void jump_forward(void) {
    char text[600] = {0};
    int32_t results[2 + MAX_NODES] = {0}; /* bytes, tokens, and the draft */
    char *device_text = to_device(text, sizeof text);
    int32_t *device = to_device(results, sizeof results);
    call.rows.count = 1;
    call.rows.node_count = MAX_NODES;
    OK(gm_batch_get_forced_text(rig.batch, &call.rows, device_text, sizeof text, device, NULL, &rig.error));
    OK(gm_batch_get_forced_tokens(rig.batch, &call.rows, device + 2, device + 1, NULL, &rig.error));
    from_device(text, device_text, sizeof text);
    from_device(results, device, sizeof results);
    size_t spelled = 0;
    for (int32_t node = 1; node <= results[1]; node++) {
        size_t length = 0;
        const char *bytes = gm_vocab_token(rig.vocab, results[2 + node], &length);
        assert_true(oracle_allows(&model_of(0)->now, results[2 + node]));
        assert_memory_equal(bytes, text + spelled, length);
        spelled += length;
        give(model_of(0), results[2 + node]);
    }
    assert_in_range(spelled, 0, results[0]);
    call.rows.draft_tokens = device + 2;
    OK(gm_batch_commit_draft(rig.batch, &call.rows, device + 1, NULL, &rig.error));
}

static void random_operations_keep_to_the_reference(void **state) {
    (void)state;
    static const struct {
        void (*run)(void);
        uint32_t share; /* in a hundred */
    } operations[] = {{join, 18},   {leave, 1},   {advance_and_mask, 30}, {check_draft, 6},
                      {commit, 14}, {sample, 10}, {rollback, 8},          {fork_slots, 4},
                      {evict, 1},   {preempt, 2}, {jump_forward, 6}};
    rig_open(NULL, (gm_batch_options){.slot_count = SLOTS, .max_rollback = ROLLBACK});
    upload_samples(grammars);
    uint32_t seen[GM_SLOT_FAILED + 1] = {0};
    for (int i = 0; i < OPERATIONS; i++) {
        size_t chosen = 0;
        for (uint32_t roll = draw(100); roll >= operations[chosen].share; chosen++)
            roll -= operations[chosen].share;
        draw_rows();
        operations[chosen].run();
        int32_t expected[SLOTS];
        for (int slot = 0; slot < SLOTS; slot++)
            seen[expected[slot] = (int32_t)models[slot].now.status]++;
        int32_t *statuses = to_device((int32_t[SLOTS]){0}, sizeof expected);
        OK(gm_batch_get_status(rig.batch, ROWS(.count = SLOTS), statuses, NULL, &rig.error));
        check_ints(statuses, expected, SLOTS, __FILE__, __LINE__);
        free_buffers();
    }
    for (size_t status = 0; status < COUNT(seen); status++)
        assert_true(seen[status] > OPERATIONS / 50);
}

int run_operations(void) {
    const struct CMUnitTest tests[] = {RIG_TEST(random_operations_keep_to_the_reference)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
