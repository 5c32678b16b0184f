/* The batch under test. */
#include "rig.h"

#include "batch/batch.h"

#include <string.h>

test_rig rig;

void check_ok(gm_status status, const char *file, int line) {
    if (status == GM_OK)
        return;
    print_error("%s: %s\n", gm_status_string(status), rig.error.message);
    _fail(file, line);
}

void rig_open(gm_vocab *vocab, gm_batch_options options) {
    rig.vocab = vocab;
    if (!vocab)
        OK(gm_vocab_builtin(&rig.vocab, &rig.error));
    size_t stop_count = 0;
    const int32_t *stops = gm_vocab_stop_tokens(rig.vocab, &stop_count);
    rig.stop = stop_count > 0 ? stops[0] : -1;
    rig.size = (uint32_t)gm_vocab_size(rig.vocab);
    options.size = sizeof options;
    options.device = rig.device;
    options.slot_count = options.slot_count ? options.slot_count : 8;
    options.arena_bytes = options.arena_bytes ? options.arena_bytes : 1 << 20;
    OK(gm_batch_open(rig.vocab, &options, &rig.batch, &rig.error));
    if (rig.vector)
        gm_cpu_set_vector(rig.batch, rig.vector);
}

int rig_close(void **state) {
    (void)state;
    free_buffers();
    gm_batch_free(rig.batch);
    while (rig.grammar_count > 0)
        gm_grammar_free(rig.grammars[--rig.grammar_count]);
    gm_vocab_free(rig.vocab);
    rig = (test_rig){.device = rig.device, .vector = rig.vector};
    return 0;
}

uint32_t draw(uint32_t bound) {
    return (uint32_t)(gm_mix(++rig.draws * 0x9E3779B97F4A7C15ULL) % bound);
}

const gm_grammar *compiled(const char *source, const gm_compile_options *options) {
    assert_true(rig.grammar_count < RIG_GRAMMARS);
    gm_grammar **out = &rig.grammars[rig.grammar_count++];
    if (strncmp(source, "re:", 3) == 0)
        OK(gm_compile_regex(rig.vocab, source + 3, strlen(source + 3), options, out, &rig.error));
    else if (strncmp(source, "root", 4) == 0)
        OK(gm_compile_gbnf(rig.vocab, source, strlen(source), options, out, &rig.error));
    else
        OK(gm_compile_json_schema(rig.vocab, source, strlen(source), options, out, &rig.error));
    return *out;
}

const gm_grammar *uploaded(const char *source) {
    const gm_grammar *grammar = compiled(source, NULL);
    OK(gm_batch_upload(rig.batch, grammar, NULL, &rig.error));
    return grammar;
}

int32_t token_of(const char *text) {
    for (int32_t token = 0; token < (int32_t)rig.size; token++) {
        size_t length = 0;
        const char *bytes = gm_vocab_token(rig.vocab, token, &length);
        if (bytes && length == strlen(text) && memcmp(bytes, text, length) == 0)
            return token;
    }
    fail_msg("no token spells %s", text);
    return -1;
}

void *to_device(const void *from, size_t bytes) {
    assert_true(rig.buffer_count < RIG_BUFFERS);
    void **buffer = &rig.buffers[rig.buffer_count++];
    OK(gm_batch_create_buffer(rig.batch, bytes, buffer, &rig.error));
    OK(gm_batch_copy(rig.batch, *buffer, from, bytes, NULL, &rig.error));
    return *buffer;
}

void from_device(void *to, const void *from, size_t bytes) {
    OK(gm_batch_copy(rig.batch, to, from, bytes, NULL, &rig.error));
}

static void free_buffers_from(size_t kept) {
    while (rig.buffer_count > kept)
        gm_batch_free_buffer(rig.batch, rig.buffers[--rig.buffer_count]);
}

void free_buffers(void) {
    free_buffers_from(0);
}

void check_ints(const int32_t *device, const int32_t *expected, size_t count, const char *file, int line) {
    int32_t found[512];
    assert_true(count <= COUNT(found));
    from_device(found, device, count * sizeof *found);
    for (size_t i = 0; i < count; i++) {
        if (found[i] == expected[i])
            continue;
        print_error("element %zu is %d, not %d\n", i, found[i], expected[i]);
        _fail(file, line);
    }
}

/* ---- One slot at a time ---- */

typedef gm_status update(gm_batch *, const gm_batch_rows *, const int32_t *, void *, gm_error *);

static void update_slot(update *call, int32_t slot, int32_t value) {
    const int32_t *both = INTS(slot, value);
    OK(call(rig.batch, ROWS(.count = 1, .slots = both), both + 1, NULL, &rig.error));
    free_buffers_from(rig.buffer_count - 1);
}

void advance(int32_t slot, int32_t token) {
    update_slot(gm_batch_advance, slot, token);
}

void roll_back(int32_t slot, int32_t count) {
    update_slot(gm_batch_rollback, slot, count);
}

void feed(int32_t slot, const char *text) {
    for (; *text; text++)
        advance(slot, token_of((char[]){*text, 0}));
}

gm_slot_status status_of(int32_t slot) {
    int32_t *both = INTS(slot, -1);
    int32_t status = -1;
    OK(gm_batch_get_status(rig.batch, ROWS(.count = 1, .slots = both), both + 1, NULL, &rig.error));
    from_device(&status, both + 1, sizeof status);
    free_buffers_from(rig.buffer_count - 1);
    return (gm_slot_status)status;
}

const uint32_t *mask_of(int32_t slot) {
    static uint32_t words[MAX_WORDS];
    const uint32_t count = (rig.size + 31) / 32;
    const gm_bitmask *bitmask = SIZED(gm_bitmask, .words = to_device(words, count * sizeof *words),
                                      .row_count = 1, .word_count = count);
    OK(gm_batch_fill_bitmask(rig.batch, ROWS(.count = 1, .slots = INTS(slot)), bitmask, NULL, &rig.error));
    from_device(words, bitmask->words, count * sizeof *words);
    free_buffers_from(rig.buffer_count - 2);
    return words;
}

bool allows(int32_t slot, int32_t token) {
    return has_bit(mask_of(slot), (uint32_t)token);
}

uint32_t allowed_count(int32_t slot) {
    const uint32_t *words = mask_of(slot);
    uint32_t count = 0;
    for (uint32_t token = 0; token < rig.size; token++)
        count += has_bit(words, token);
    return count;
}
