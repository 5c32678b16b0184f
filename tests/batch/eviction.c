/* A batch that is given nothing but joins makes its own room, and no sequence notices. */
#include "rig.h"

#include <string.h>

enum { SLOTS = 6, LONGEST = 120 };

/* A word of its own for each number, so that a slot which reads another's table fails. */
static gm_grammar *word_grammar(uint32_t number, size_t length, char word[LONGEST + 1]) {
    for (size_t i = 0; i < length; i++)
        word[i] = (char)('a' + (number + i * (number / 26 + 1)) % 26);
    word[length] = '\0';
    gm_grammar *grammar = NULL;
    OK(gm_compile_regex(rig.vocab, word, length, NULL, &grammar, &rig.error));
    return grammar;
}

static size_t room_for(size_t length) {
    char word[LONGEST + 1];
    rig_open(NULL, (gm_batch_options){0});
    gm_grammar *grammar = word_grammar(0, length, word);
    const size_t bytes = gm_grammar_table_bytes(grammar);
    gm_grammar_free(grammar);
    rig_close(NULL);
    return bytes;
}

static void join_word(int32_t slot, uint32_t number, size_t length, char word[LONGEST + 1]) {
    gm_grammar *grammar = word_grammar(number, length, word);
    JOIN(slot, .grammar = grammar);
    gm_grammar_free(grammar);
}

static void finish(int32_t slot, const char *rest) {
    feed(slot, rest);
    assert_int_equal(status_of(slot), GM_SLOT_MUST_STOP);
}

static void leave(int32_t slot) {
    OK(gm_batch_leave(rig.batch, slot, NULL, &rig.error));
}

static bool was_resident(const gm_grammar *grammar) {
    return gm_batch_release(rig.batch, grammar, NULL, &rig.error) == GM_OK;
}

static void the_least_recently_used_goes_first(void **state) {
    (void)state;
    const size_t room = room_for(20);
    rig_open(NULL, (gm_batch_options){.arena_bytes = 4 * room + room / 2});
    gm_grammar *grammars[5];
    char word[LONGEST + 1];
    for (uint32_t i = 0; i < 5; i++)
        grammars[i] = rig.grammars[rig.grammar_count++] = word_grammar(i, 20, word);
    OK(gm_batch_upload(rig.batch, grammars[0], NULL, &rig.error));
    for (int32_t i = 1; i < 4; i++)
        JOIN(i, .grammar = grammars[i]);
    leave(2);
    leave(1);
    leave(3);
    JOIN(0, .grammar = grammars[4]);
    for (uint32_t i = 0; i < 5; i++)
        assert_int_equal(was_resident(grammars[i]), i != 2);
}

static void a_fork_keeps_the_grammar_of_a_parent_that_has_left(void **state) {
    (void)state;
    const size_t bytes = 5 * room_for(20) / 2;
    rig_open(NULL, (gm_batch_options){.arena_bytes = bytes});
    char forked[LONGEST + 1];
    char word[LONGEST + 1];
    join_word(0, 0, 20, forked);
    OK(gm_batch_fork(rig.batch, ROWS(.count = 2), INTS(-1, 0), NULL, NULL, &rig.error));
    for (uint32_t i = 1; i < 5; i++)
        join_word(0, i, 20, word);
    gm_grammar *grammar = NULL;
    OK(gm_batch_get_grammar(rig.batch, 1, &grammar, NULL, &rig.error));
    JOIN(2, .grammar = grammar);
    gm_grammar_free(grammar);
    finish(0, word);
    finish(1, forked);
    finish(2, forked);
}

static void a_join_that_finds_no_room_leaves_its_slot_alone(void **state) {
    (void)state;
    const size_t bytes = room_for(LONGEST) + room_for(20) / 2;
    rig_open(NULL, (gm_batch_options){.arena_bytes = bytes});
    char words[3][LONGEST + 1];
    join_word(0, 0, 20, words[0]);
    join_word(1, 1, 20, words[1]);
    const gm_grammar *large = rig.grammars[rig.grammar_count++] = word_grammar(2, LONGEST, words[2]);
    REFUSED(gm_batch_join(rig.batch, 0, SIZED(gm_request, .grammar = large), NULL, &rig.error),
            GM_ERROR_LIMIT, "the arena is full");
    finish(0, words[0]);
    leave(1);
    JOIN(0, .grammar = large);
    finish(0, words[2]);
}

static void tables_in_use_move_together(void **state) {
    (void)state;
    const size_t small = room_for(20);
    const size_t bytes = room_for(LONGEST) + small + small / 2;
    rig_open(NULL, (gm_batch_options){.arena_bytes = bytes});
    char words[3][LONGEST + 1];
    join_word(0, 0, 60, words[0]);
    join_word(1, 1, 20, words[1]);
    advance(1, words[1][0]);
    OK(gm_batch_fork(rig.batch, ROWS(.count = 3), INTS(-1, -1, 1), NULL, NULL, &rig.error));
    join_word(0, 2, LONGEST, words[2]);
    finish(0, words[2]);
    finish(1, words[1] + 1);
    roll_back(2, 1);
    finish(2, words[1]);
}

static void random_traffic_always_finds_room(void **state) {
    (void)state;
    const size_t bytes = 3 * SLOTS * room_for(24) / 2;
    rig_open(NULL, (gm_batch_options){.slot_count = SLOTS, .arena_bytes = bytes});
    char words[SLOTS][LONGEST + 1] = {{0}};
    for (uint32_t number = 0; number < 100; number++) {
        const int32_t slot = (int32_t)draw(SLOTS);
        const int32_t parent = (int32_t)draw(SLOTS);
        if (words[slot][0]) {
            advance(slot, words[slot][0]);
            assert_in_range(status_of(slot), GM_SLOT_RUNNING, GM_SLOT_MUST_STOP);
            memmove(words[slot], words[slot] + 1, LONGEST);
        }
        if (number > 50 && draw(4) == 0) {
            OK(gm_batch_fork(rig.batch, ROWS(.count = 1, .slots = INTS(slot)), INTS(parent), NULL, NULL,
                             &rig.error));
            memmove(words[slot], words[parent], sizeof words[slot]);
        } else if (draw(4) != 0) {
            join_word(slot, number, 2 + draw(23), words[slot]);
        }
        free_buffers();
    }
    for (int32_t slot = 0; slot < SLOTS; slot++)
        if (words[slot][0])
            finish(slot, words[slot]);
}

int run_eviction(void) {
    const struct CMUnitTest tests[] = {RIG_TEST(the_least_recently_used_goes_first),
                                       RIG_TEST(a_fork_keeps_the_grammar_of_a_parent_that_has_left),
                                       RIG_TEST(a_join_that_finds_no_room_leaves_its_slot_alone),
                                       RIG_TEST(tables_in_use_move_together),
                                       RIG_TEST(random_traffic_always_finds_room)};
    return cmocka_run_group_tests_name("eviction", tests, NULL, NULL);
}
