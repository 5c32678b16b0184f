/* The grammar object. */
#include "grammar.h"

#include "base/context.h"

#include <stdlib.h>
#include <string.h>

static const char *append_text(char **end, const char *text) {
    const size_t bytes = strlen(text) + 1;
    *end += bytes;
    return memcpy(*end - bytes, text, bytes);
}

gm_status gm_grammar_create(const gm_vocab *vocab, gm_table_block *block, const gm_warning *warnings,
                            size_t warning_count, gm_grammar **out, gm_error *error) {
    /* The warnings, and then their texts, follow the grammar in one allocation. */
    size_t bytes = sizeof(gm_grammar) + warning_count * sizeof *warnings;
    for (size_t i = 0; i < warning_count; i++)
        bytes += strlen(warnings[i].pointer) + strlen(warnings[i].message) + 2;
    gm_grammar *grammar = malloc(bytes);
    if (!grammar) {
        free(block);
        return gm_set_error(error, GM_ERROR_MEMORY, "out of memory");
    }
    atomic_init(&grammar->references, 1);
    grammar->vocab = gm_vocab_retain(vocab);
    grammar->block = block;
    grammar->table = gm_table_open(block, block);
    grammar->warnings = (gm_warning *)(grammar + 1);
    grammar->warning_count = warning_count;
    char *end = (char *)(grammar->warnings + warning_count);
    for (size_t i = 0; i < warning_count; i++) {
        grammar->warnings[i].kind = warnings[i].kind;
        grammar->warnings[i].pointer = append_text(&end, warnings[i].pointer);
        grammar->warnings[i].message = append_text(&end, warnings[i].message);
    }
    *out = grammar;
    return GM_OK;
}

gm_grammar *gm_grammar_retain(const gm_grammar *grammar) {
    gm_grammar *shared = (gm_grammar *)grammar;
    atomic_fetch_add_explicit(&shared->references, 1, memory_order_relaxed);
    return shared;
}

void gm_grammar_free(gm_grammar *grammar) {
    if (!grammar || atomic_fetch_sub_explicit(&grammar->references, 1, memory_order_acq_rel) != 1)
        return;
    gm_vocab_free(grammar->vocab);
    free(grammar->block);
    free(grammar);
}

const gm_warning *gm_grammar_warnings(const gm_grammar *grammar, size_t *count) {
    if (count)
        *count = grammar ? grammar->warning_count : 0;
    return grammar ? grammar->warnings : NULL;
}

size_t gm_grammar_state_count(const gm_grammar *grammar) {
    return grammar ? grammar->block->sections[GM_SECTION_STATES].count : 0;
}

size_t gm_grammar_slow_state_count(const gm_grammar *grammar) {
    size_t count = 0;
    for (size_t state = GM_DEAD + 1; state < gm_grammar_state_count(grammar); state++)
        count += !(grammar->table.rows[state].flags & GM_ROW_PRESENT);
    return count;
}

size_t gm_grammar_table_bytes(const gm_grammar *grammar) {
    return grammar ? grammar->block->bytes : 0;
}
