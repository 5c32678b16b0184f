/* Rows against the plain reference on random machines, which mix counters, marks, records, calls and limits
 * in ways that no front end does yet. */
#include "support/masks.h"

#include "front/compile.h"
#include "sequence/noise.h"

#include <stdio.h>

enum { STATES = 9, SITES = 3, MOST_EDGES = 32 };

typedef struct dice {
    gm_machine *machine;
    uint64_t state;
} dice;

static uint32_t roll(dice *d, uint32_t sides) {
    return (uint32_t)(gm_mix(++d->state) % sides);
}

/* Ends in a state below `bound`, or returns. */
static gm_target random_target(dice *d, uint32_t bound) {
    if (roll(d, 3) != 0)
        return roll(d, bound);
    const gm_op op = roll(d, GM_OP_FORGET); /* which can't stand beside charges on marks */
    if (op == GM_OP_RETURN)
        return gm_machine_action(d->machine, op, roll(d, 2), GM_DEAD, GM_DEAD);
    const bool marks = op == GM_OP_MARK || op == GM_OP_IF_MARKED;
    const uint32_t number = op == GM_OP_CALL ? 1 + roll(d, SITES) : roll(d, 4) + (marks ? 62 : 0);
    const uint32_t argument = op == GM_OP_POP ? 0 : number; /* any other would promise a scope */
    const gm_target next = random_target(d, bound);
    const gm_target other = gm_is_test(op) ? random_target(d, bound) : GM_DEAD;
    const gm_target action = gm_machine_action(d->machine, op, argument, next, other);
    return op == GM_OP_PUSH ? gm_machine_action(d->machine, GM_OP_CALL, 1, action, GM_DEAD) : action;
}

static gm_plan random_plan(dice *d) {
    gm_plan plan = gm_plain_plan(roll(d, 9), roll(d, 4) ? 0 : roll(d, 3));
    plan.limit = roll(d, 4) ? GM_UNBOUNDED : 2 + roll(d, 12);
    plan.mark = roll(d, 12) ? GM_NO_MARK : 62 + roll(d, 4);
    plan.first_charge = d->machine->charges.count;
    plan.charge_count = roll(d, 3) == 0;
    const uint32_t kind = roll(d, GM_CHARGE_LEXICON);
    GM_PUSH(d->machine->context, d->machine->charges, (gm_charge){kind, roll(d, 9), 1 + roll(d, 2)});
    return plan;
}

static uint32_t random_edges(dice *d, uint32_t state, gm_edge *edges) {
    static const uint8_t starts[] = "\t\x0B !\"#,-0:;AZ[\\]^ahn{|}~\x80\xC2";
    const uint32_t density = 2 + roll(d, 6);
    uint32_t count = 0;
    for (uint32_t i = 0; starts[i]; i++) {
        const gm_target target = roll(d, 3) ? random_target(d, STATES + 2) : state;
        if (roll(d, 8) < density)
            edges[count++] = (gm_edge){starts[i], (uint8_t)(starts[i + 1] - 1), (uint16_t)roll(d, 3), target};
    }
    return count;
}

/* State STATES + 1 takes any text, as a string does, through three states inside characters. */
static void define_text(dice *d, gm_plan plan, uint8_t flags) {
    const uint32_t text = STATES + 1;
    const bool counts = roll(d, 2);
    const uint16_t begin = counts ? GM_COUNTER_INCREMENT : GM_COUNTER_RESET;
    const gm_edge edges[] = {
        {' ', '!', begin, text},       {'"', '"', (uint16_t)roll(d, 2), random_target(d, text)},
        {'#', '[', begin, text},       {'\\', '\\', begin, random_target(d, text)},
        {']', 0x7F, begin, text},      {0xC2, 0xDF, begin, text + 1},
        {0xE0, 0xEF, begin, text + 2}, {0xF0, 0xF4, begin, text + 3}};
    gm_machine_define(d->machine, text, &(gm_state_draft){flags, GM_DEAD, edges, COUNT(edges), &plan, 1});
    for (uint32_t left = 1; left <= 3; left++) {
        const gm_edge rest = {0x80, 0xBF, counts ? GM_COUNTER_KEEP : GM_COUNTER_RESET, text + left - 1};
        plan.cost++;
        gm_machine_define(d->machine, text + left, &(gm_state_draft){flags, GM_DEAD, &rest, 1, &plan, 1});
    }
}

static void emit_random(gm_machine *machine, const void *seed) {
    static const uint8_t flags[] = {0, 0, 0, GM_STATE_SPACE, GM_STATE_SPACE, GM_STATE_HASHED};
    dice d = {machine, (uint64_t) * (const uint32_t *)seed << 32};
    while (machine->states.count < STATES + 5)
        gm_machine_add_state(machine);
    for (uint32_t site = 1; site <= SITES; site++) {
        const gm_target returns[] = {random_target(&d, STATES), random_target(&d, STATES)};
        const gm_plan plan = random_plan(&d);
        gm_machine_define_site(machine, gm_machine_add_site(machine), returns, COUNT(returns), &plan, 1);
    }
    define_text(&d, random_plan(&d), roll(&d, 4) ? 0 : GM_STATE_HASHED);
    for (uint32_t state = 1; state <= STATES; state++) {
        gm_edge edges[MOST_EDGES];
        gm_plan plans[] = {random_plan(&d), random_plan(&d)};
        gm_state_draft draft = {flags[roll(&d, COUNT(flags))], GM_DEAD, edges, 0, plans, COUNT(plans)};
        if (draft.flags & GM_STATE_SPACE)
            plans[0].limit = plans[1].limit = GM_UNBOUNDED;
        draft.edge_count = random_edges(&d, state, edges);
        if (roll(&d, 2))
            draft.otherwise = roll(&d, 4) ? random_target(&d, state) : STATES + 1;
        gm_machine_define(machine, state, &draft);
    }
    machine->start = STATES;
}

static void random_machines(void **state) {
    (void)state;
    gm_vocab *vocab = awkward_vocab(7, 1500);
    const gm_compile_options options = {.size = sizeof options, .max_depth = 3, .max_whitespace = 4};
    mask_tally total = {0};
    for (uint32_t seed = 0; seed < 200; seed++) {
        gm_grammar *grammar = NULL;
        char name[32];
        (void)snprintf(name, sizeof name, "machine %u", seed);
        assert_int_equal(gm_compile(vocab, emit_random, &seed, &options, &grammar, NULL), GM_OK);
        const mask_tally tally = assert_masks_agree(grammar, name, seed, 25);
        total = (mask_tally){total.masks + tally.masks, total.rowless + tally.rowless};
        gm_grammar_free(grammar);
    }
    assert_true(total.rowless < total.masks / 4);
    gm_vocab_free(vocab);
}

/* From OWN, `a` calls and returns at once, which clears the site. From CHAINED it keeps the site. Both lead
   to MET, where `n` returns. */
static void emit_lost_site(gm_machine *machine, const void *unused) {
    (void)unused;
    enum { START = 1, OWN, CHAINED, MET, END };
    while (machine->states.count <= END)
        gm_machine_add_state(machine);
    const gm_plan plan = gm_plain_plan(1, 0);
    const gm_target returned = gm_machine_action(machine, GM_OP_RETURN, 0, GM_DEAD, GM_DEAD);
    gm_machine_define_site(machine, gm_machine_add_site(machine), &(gm_target){END}, 1, &plan, 1);
    gm_machine_define_site(machine, gm_machine_add_site(machine), &(gm_target){MET}, 1, &plan, 1);
    const gm_edge edges[] = {
        [START] = {'x', 'x', GM_COUNTER_RESET, gm_machine_action(machine, GM_OP_CALL, 1, OWN, GM_DEAD)},
        [OWN] = {'a', 'a', GM_COUNTER_RESET, gm_machine_action(machine, GM_OP_CALL, 2, returned, GM_DEAD)},
        [CHAINED] = {'a', 'a', GM_COUNTER_RESET, MET},
        [MET] = {'n', 'n', GM_COUNTER_RESET, returned},
        [END] = {'.', '.', GM_COUNTER_RESET, END}};
    for (uint32_t state = START; state <= END; state++)
        gm_machine_define(machine, state,
                          &(gm_state_draft){0, state == OWN ? CHAINED : GM_DEAD, &edges[state], 1, &plan, 1});
    machine->start = START;
}

static void a_chained_row_does_not_speak_for_a_cleared_site(void **state) {
    (void)state;
    const char *const tokens[] = {"x", "a", "n", ".", "an"};
    gm_vocab *vocab = NULL;
    gm_grammar *grammar = NULL;
    assert_int_equal(gm_vocab_create(tokens, NULL, COUNT(tokens), NULL, &vocab, NULL), GM_OK);
    assert_int_equal(gm_compile(vocab, emit_lost_site, NULL, NULL, &grammar, NULL), GM_OK);
    assert_int_equal(assert_masks_agree_along(grammar, "xa").rowless, 0);
    gm_grammar_free(grammar);
    gm_vocab_free(vocab);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_machines),
                                       cmocka_unit_test(a_chained_row_does_not_speak_for_a_cleared_site)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
