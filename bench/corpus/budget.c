#include "corpus/budget.h"
#include "support/support.h"

#include <gramask/batch.h>
#include <stdlib.h>

/* A slow step is timed again, so that an interruption is not taken for one. */
enum { TRIES = 3 };

static void time_mask(gm_batch *batch, const gm_bitmask *mask, uint64_t *slowest_ns) {
    const gm_batch_rows rows = {.size = sizeof rows, .count = 1};
    uint64_t least = UINT64_MAX;
    for (uint32_t i = 0; i < TRIES && least > *slowest_ns; i++) {
        const uint64_t start = gm_now_ns();
        if (gm_batch_fill_bitmask(batch, &rows, mask, NULL, NULL) != GM_OK)
            gm_die("can't make a mask under a budget");
        const uint64_t elapsed = gm_now_ns() - start;
        least = elapsed < least ? elapsed : least;
    }
    *slowest_ns = least > *slowest_ns ? least : *slowest_ns;
}

static bool replay(gm_batch *batch, const gm_vocab *vocab, gm_encoded tokens, uint64_t *slowest_ns) {
    const gm_batch_rows rows = {.size = sizeof rows, .count = 1};
    gm_bitmask mask = {.size = sizeof mask, .row_count = 1, .word_count = (gm_vocab_size(vocab) + 31) / 32};
    mask.words = GM_ZEROED(uint32_t, mask.word_count);
    int32_t status = GM_SLOT_RUNNING;
    for (uint32_t i = 0; i < tokens.count && status != GM_SLOT_FAILED; i++) {
        if (slowest_ns)
            time_mask(batch, &mask, slowest_ns);
        if (gm_batch_advance(batch, &rows, &tokens.items[i], NULL, NULL) != GM_OK ||
            gm_batch_get_status(batch, &rows, &status, NULL, NULL) != GM_OK)
            gm_die("can't advance under a budget");
        if (slowest_ns && gm_mask_allows(mask.words, tokens.items[i]) != (status != GM_SLOT_FAILED))
            gm_die("under a budget, the mask and the slot disagree");
    }
    free(mask.words);
    return status != GM_SLOT_FAILED && status != GM_SLOT_RUNNING;
}

bool gm_fits_budget(const gm_vocab *vocab, const gm_grammar *grammar, gm_encoded tokens,
                    uint64_t *slowest_ns) {
    const gm_batch_options options = {
        .size = sizeof options, .slot_count = 1, .arena_bytes = gm_grammar_table_bytes(grammar) + 4096};
    const gm_request request = {
        .size = sizeof request, .grammar = grammar, .max_tokens = tokens.count + tokens.count / 10 + 2};
    gm_batch *batch = NULL;
    gm_error error;
    if (gm_batch_create(vocab, &options, &batch, &error) != GM_OK ||
        gm_batch_upload(batch, grammar, NULL, &error) != GM_OK)
        gm_die("%s", error.message);
    const bool fits =
        gm_batch_join(batch, 0, &request, NULL, NULL) == GM_OK && replay(batch, vocab, tokens, slowest_ns);
    gm_batch_free(batch);
    return fits;
}
