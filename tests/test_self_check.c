/* The cases of the device's self-check must hold each kind of row, however the compiler changes. */
#include "support/test.h"

#include "batch/batch.h"
#include "batch/self_check.h"

#include <string.h>

typedef struct census {
    uint32_t parts[GM_PART_KINDS], rules[GM_RULE_NONE + 1], statuses[GM_SLOT_FAILED + 1];
    uint32_t chains, rowless, tight;
} census;

static void count(census *seen, const gm_vocab_view *vocab, const gm_sequence *sequence) {
    seen->statuses[sequence->progress.status]++;
    seen->rules[gm_sequence_rule(sequence)]++;
    if (gm_sequence_rule(sequence) != GM_RULE_GRAMMAR)
        return;
    const gm_query query = gm_sequence_query(vocab, sequence);
    gm_log log;
    gm_link link = gm_link_first(&query, &log);
    do {
        seen->chains += link.number > 0 && link.row.part_count > 0;
        seen->rowless += !(link.row.flags & GM_ROW_PRESENT);
        seen->tight += !link.affordable;
        for (uint32_t i = 0; i < link.row.part_count; i++)
            seen->parts[query.table->parts[link.row.first_part + i].kind]++;
    } while (gm_link_next(&query, &link));
}

static void every_kind_of_row_is_among_the_cases(void **state) {
    (void)state;
    gm_vocab *vocab = NULL;
    gm_batch *batch = NULL;
    gm_grammar *grammars[GM_CHECK_GRAMMARS + 1] = {NULL};
    census seen = {0};
    assert_int_equal(gm_vocab_builtin(&vocab, NULL), GM_OK);
    assert_int_equal(gm_batch_create(vocab, NULL, &batch, NULL), GM_OK);
    for (uint32_t i = 0; i < GM_CHECK_GRAMMARS; i++) {
        assert_int_equal(gm_compile_check_grammar(vocab, i, &grammars[i], NULL), GM_OK);
        assert_int_equal(gm_batch_upload(batch, grammars[i], NULL, NULL), GM_OK);
    }
    for (const gm_check_case *each = gm_check_cases; each < gm_check_cases + GM_CHECK_CASES; each++) {
        gm_request request = each->request;
        request.size = sizeof request;
        request.grammar = grammars[each->grammar];
        assert_int_equal(gm_batch_join(batch, 0, &request, NULL, NULL), GM_OK);
        gm_slot *slot = gm_slot_at(&batch->view, 0);
        for (const uint8_t *byte = (const uint8_t *)each->text; *byte; byte++) {
            if (!byte[1])
                count(&seen, &batch->view.vocab, &slot->sequence);
            gm_slot_advance(&batch->view, slot, *byte);
        }
        count(&seen, &batch->view.vocab, &slot->sequence);
    }
    for (size_t kind = 0; kind < GM_PART_KINDS; kind++)
        if (seen.parts[kind] == 0)
            fail_msg("no case has a part of kind %zu", kind);
    for (size_t rule = 0; rule < COUNT(seen.rules); rule++)
        assert_true(seen.rules[rule] > 0);
    assert_true(seen.chains > 0 && seen.rowless > 0 && seen.tight > 0);
    assert_true(seen.statuses[GM_SLOT_MUST_STOP] > 0);
    assert_int_equal(seen.statuses[GM_SLOT_FAILED], 2); /* the one case that is meant to */
    for (uint32_t i = 0; i < GM_CHECK_GRAMMARS; i++)
        gm_grammar_free(grammars[i]);
    gm_batch_free(batch);
    gm_vocab_free(vocab);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_kind_of_row_is_among_the_cases)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
