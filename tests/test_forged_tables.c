/* Changes one word at a time in every section of a table. The checks on load must refuse it, or else no step
 * may go wrong; the sanitizers watch the reads. */
#include "support/masks.h"
#include "support/quotes.h"
#include "support/walks.h"

#include "core/class_walk.h"
#include "matcher/mask.h"
#include "matcher/matcher.h"
#include "sequence/noise.h"
#include "table/block.h"
#include "table/file.h"

#include <stdio.h>
#include <string.h>

enum { FORGERIES = 120, STEPS = 24, MOST_WORDS = 64, MOST_BYTES = 1 << 20 };

/* A section of its own stands for the header. */
enum { HEADER = GM_SECTIONS, PLACES };

typedef struct tally {
    uint32_t refused[PLACES], loaded[PLACES];
} tally;

/* Only a GPU's walk reads the leaps. */
static void walk_classes(const gm_grammar *grammar, const gm_position *position) {
    const gm_query query = {&grammar->table, &grammar->vocab->index->tokens, position, GM_NO_BUDGET, NULL};
    const gm_row row = grammar->table.rows[position->registers.state];
    const gm_part *part = &grammar->table.parts[row.first_part + row.part_count - (row.part_count != 0)];
    gm_log log;
    const gm_cursor cursor = gm_cursor_at(position, &log);
    for (uint32_t i = 1; row.part_count != 0 && part->kind == GM_PART_CLASSES && i < part->count; i++)
        assert_in_range(gm_allowed_classes(&query, &cursor, grammar->table.classes + part->first, i, i + 1),
                        0, 1);
}

/* No mask may hold a token that has no bytes, unless an edge may name it. */
static void walk(const gm_grammar *grammar, uint64_t seed) {
    uint32_t words[MOST_WORDS];
    gm_matcher *matcher = NULL;
    assert_int_equal(gm_matcher_create(grammar, &matcher), GM_OK);
    for (uint32_t step = 0; step < STEPS; step++) {
        const gm_position *position = &matcher->sequence.position;
        gm_mask_fill(grammar, position, step % 3 ? GM_NO_BUDGET : 40, words, COUNT(words));
        if (step % 8 == 3)
            walk_classes(grammar, position);
        int32_t chosen = -1;
        const uint32_t first = (uint32_t)gm_mix(seed + step);
        for (uint32_t i = 0; i < MOST_WORDS * 32; i++) {
            const uint32_t token = (first + i) % (MOST_WORDS * 32);
            if (!(words[token / 32] >> token % 32 & 1U))
                continue;
            chosen = (int32_t)token;
            if (grammar->table.automaton.token_edge_count ? token >= gm_vocab_size(grammar->vocab)
                                                          : !gm_vocab_token(grammar->vocab, chosen, NULL))
                fail_msg("the mask holds token %u", token);
        }
        (void)gm_matcher_accept_token(matcher, chosen);
    }
    gm_matcher_free(matcher);
}

/* Loads the grammar's file with one word changed, under a right checksum. */
static void forge_word(const gm_grammar *grammar, uint32_t place, uint64_t seed, tally *counts) {
    static const uint32_t VALUES[] = {0, 1, 255, 0x10000, 0x7FFFFFFF, GM_ACTION, GM_ACTION + 1, 0xFFFFFFFF};
    static uint32_t file[MOST_BYTES / 4];
    const size_t length = gm_grammar_serialize(grammar, file, sizeof file);
    assert_true(length <= sizeof file);
    const gm_section section =
        place == HEADER ? (gm_section){0, sizeof(gm_table_block)} : grammar->block->sections[place];
    const size_t bytes = (size_t)section.count * (place == HEADER ? 1 : gm_section_strides[place]);
    const uint64_t noise = gm_mix(seed);
    uint32_t *word = &file[(sizeof(gm_file_header) + section.offset + noise % bytes) / 4];
    *word = seed % 3 == 0   ? VALUES[noise >> 61]
            : seed % 3 == 1 ? (uint32_t)(noise >> 32) % 300
                            : *word ^ 1U << (noise >> 59);
    const uint64_t checksum = gm_file_checksum(file, length);
    memcpy((char *)file + offsetof(gm_file_header, checksum), &checksum, sizeof checksum);
    gm_grammar *forged = NULL;
    const gm_status status = gm_grammar_deserialize(grammar->vocab, file, length, &forged, NULL);
    counts->loaded[place] += status == GM_OK;
    counts->refused[place] += status == GM_ERROR_SYNTAX || status == GM_ERROR_VOCABULARY;
    if (forged)
        walk(forged, noise);
    gm_grammar_free(forged);
}

/* Forges the sections that no earlier grammar had. */
static void forge_grammar(const gm_vocab *vocab, text_compiler *compile, const char *source, tally *counts) {
    gm_grammar *grammar = NULL;
    assert_int_equal(compile(vocab, source, strlen(source), NULL, &grammar, NULL), GM_OK);
    for (uint32_t place = 0; place < PLACES; place++) {
        if (counts->refused[place] + counts->loaded[place] != 0 ||
            (place != HEADER && grammar->block->sections[place].count == 0))
            continue;
        for (uint64_t seed = 0; seed < FORGERIES; seed++)
            forge_word(grammar, place, (uint64_t)place * FORGERIES + seed, counts);
    }
    gm_grammar_free(grammar);
}

static void a_forged_table_is_refused_or_harmless(void **state) {
    (void)state;
    gm_vocab *vocab = vocab_with_runs(3, 1000, "a", 40);
    assert_true(gm_vocab_size(vocab) <= (size_t)MOST_WORDS * 32);
    char names[4096] = "{\"enum\":[\"\"";
    for (uint32_t i = 0; i < 200; i++)
        (void)snprintf(names + strlen(names), sizeof names - strlen(names), ",\"name %08x\"%s",
                       (uint32_t)gm_mix(i), i == 199 ? "]}" : "");
    tally counts = {0};
    forge_grammar(vocab, gm_compile_json_schema,
                  with_quotes("{'type':'object','additionalProperties':{'$ref':'#'},'required':['name','n'],"
                              "'properties':{'name':{'type':'string','minLength':2,'pattern':'^[a-z]+$'},"
                              "'n':{'type':'array','minItems':2,'items':{'type':'number'}}}}"),
                  &counts);
    forge_grammar(vocab, gm_compile_json_schema, names, &counts);
    forge_grammar(vocab, gm_compile_regex, "[\\s\\S]{0,150}</a>(yes|no)", &counts);
    forge_grammar(vocab, gm_compile_gbnf, "root ::= (<[300]> \"a\" | \"b\" !<[98]>)+", &counts);
    uint32_t refused = 0;
    uint32_t loaded = 0;
    for (uint32_t place = 0; place < PLACES; place++) {
        if (counts.refused[place] + counts.loaded[place] != FORGERIES)
            fail_msg("section %u is in no grammar, or gave another error", place);
        refused += counts.refused[place];
        loaded += counts.loaded[place];
    }
    assert_true(refused > 200 && loaded > 200);
    gm_vocab_free(vocab);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_forged_table_is_refused_or_harmless)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
