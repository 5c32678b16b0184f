/* Takes one byte from each plan, knowing of the position only what it takes for that plan to lead. Tests that
 * this can't settle are followed both ways. */
#include "table/descent.h"

#include "core/step.h"
#include "table/payments.h"

enum { STEPS_FOR_EACH = 1 << 11, STEPS_IN_ALL = 8 << 20 }; /* for one plan, and for a machine */

/* What is known on the way from a plan. */
typedef struct premise {
    uint64_t seen, unseen; /* of the top frame's marks */
    gm_changes changes;
    uint32_t counter; /* is at most this */
    int32_t room;     /* is at least this */
    uint32_t sites[GM_MOST_CALLERS];
    uint8_t site_count, pushes, logged, hops;
    uint8_t byte;
    bool read;   /* the byte is behind us */
    bool reset;  /* an action has cleared the counter */
    bool popped; /* the plan's own frame is gone */
    bool unsure; /* some position where the plan leads may not come this way */
} premise;

typedef struct finder {
    gm_context *context;
    gm_automaton automaton;
    const gm_byte_set *tokens;
    gm_descents found;
    gm_ledger ledger;
    const gm_plan *plan;
    gm_slope slope;
    int64_t steps; /* left for this plan */
    bool settled;  /* a sure descent is found */
} finder;

static bool is_over(const finder *find) {
    return find->settled || find->slope.unknown;
}

static bool take_step(finder *find, uint32_t steps) {
    find->steps -= steps;
    find->slope.unknown |= find->steps < 0;
    return !is_over(find);
}

static bool has_mark(uint64_t marks, uint32_t mark) {
    return mark < GM_FRAME_MARKS && (marks >> mark & 1U);
}

static bool is_unseen(const finder *find, const premise *known, uint32_t mark) {
    return mark == GM_NO_MARK || has_mark(known->unseen, mark) ||
           (mark >= GM_FRAME_MARKS && mark == find->plan->mark && known->logged == 0 &&
            (!(mark & GM_DEBT_MARK) || known->changes.marked == 0));
}

static void add_descent(finder *find, gm_descent descent, bool sure) {
    gm_descents *found = &find->found;
    if (sure)
        found->descents.count = find->slope.first;
    find->settled = sure;
    GM_RESERVE_BY_MOVING(find->context, found->descents, (size_t)found->descents.count + 1);
    found->descents.items[found->descents.count++] = descent;
}

/* The value ends, and where it returns to is not known. */
static void leave(finder *find, const premise *known, const gm_byte_set *unread) {
    if (!known->read) {
        const gm_byte_set own = gm_select_bytes(*find->tokens, unread, false);
        find->slope.may_end = true;
        gm_join_bytes(&find->found.absorbed, &own);
    } else if (find->plan->cost > 0 || find->slope.of_site) {
        const gm_descent descent = {
            .fall = !find->slope.of_site, .plan = GM_ABSENT, .byte = known->byte, .logged = known->logged};
        add_descent(find, descent, false);
    }
}

/* Adds the descent after which `lead` leads, if it can be one. */
static void descend_to(finder *find, const premise *known, uint32_t lead, bool sure) {
    const gm_automaton *automaton = &find->automaton;
    gm_descent descent = {.fall = (int64_t)find->plan->cost - automaton->plans[lead].cost,
                          .plan = lead,
                          .caller_count = known->site_count,
                          .byte = known->byte,
                          .logged = known->logged};
    uint32_t member = automaton->plans[lead].member;
    for (uint32_t i = known->site_count; i-- > 0;) {
        const gm_site *site = &automaton->sites[known->sites[i]];
        if (member >= site->member_count)
            return;
        descent.callers[i] = site->first_plan + member;
        descent.fall -= automaton->plans[descent.callers[i]].cost;
        member = automaton->plans[descent.callers[i]].member;
    }
    if (member != find->plan->member)
        return;
    const gm_range drop = gm_add_payments(&find->ledger, find->plan, &known->changes, &descent);
    find->steps -= (find->plan->charge_count + automaton->plans[lead].charge_count) / 8;
    if (find->slope.of_site || drop.most > 0)
        add_descent(find, descent, sure && (find->slope.of_site || drop.least > 0));
    else
        find->found.payments.count = descent.first_payment;
}

static void arrive(finder *find, const premise *known, uint32_t number) {
    const gm_state *state = &find->automaton.states[number];
    bool sure = !known->unsure;
    find->slope.unknown |= known->popped || known->pushes > known->site_count;
    for (uint32_t i = state->first_plan; i < state->first_plan + state->plan_count && take_step(find, 1);
         i++) {
        const gm_plan *plan = &find->automaton.plans[i];
        if (has_mark(known->seen, plan->mark))
            continue;
        const bool viable = known->counter <= plan->limit && plan->height <= known->room &&
                            is_unseen(find, known, plan->mark);
        descend_to(find, known, i, sure && viable);
        if (viable)
            return;
        sure = false;
    }
}

static void log_entry(premise *known) {
    known->logged++;
    known->room--;
    known->unsure = true;
}

static void note_mark(premise *known, uint32_t mark) {
    if (mark >= GM_FRAME_MARKS) {
        log_entry(known);
        known->changes.recorded = true;
        return;
    }
    known->seen |= 1ULL << mark;
    known->unseen &= ~(1ULL << mark);
    known->changes.marked |= (uint64_t)(known->pushes == 0) << mark;
}

/* False for what can't be followed without the stack. */
static bool perform(premise *known, const gm_action *action) {
    switch (action->op) {
    case GM_OP_CALL:
        if (known->site_count == GM_MOST_CALLERS || known->site_count != known->pushes || known->popped)
            return false;
        known->sites[known->site_count++] = action->argument;
        return true;
    case GM_OP_PUSH:
        known->unsure |= known->room-- <= 0;
        known->logged++;
        known->seen = 0;
        known->unseen = ~0ULL;
        /* The state that opens a container was called before this byte. */
        known->changes.pushed |= known->site_count == known->pushes;
        known->pushes += known->site_count > known->pushes;
        return !known->popped;
    case GM_OP_POP:
        known->seen = known->unseen = 0;
        known->popped = true;
        return known->site_count == 0 && !known->changes.pushed;
    case GM_OP_COUNT:
        known->changes.counts += known->pushes == 0;
        return true;
    case GM_OP_MARK:
        note_mark(known, action->argument);
        return true;
    case GM_OP_FORGET:
        known->seen = 0;
        known->unseen = ~0ULL;
        return true;
    case GM_OP_SKIP_RANKS:
    case GM_OP_SHIFT_MARKERS:
        return true;
    case GM_OP_RECORD:
    case GM_OP_END_ITEM:
        log_entry(known);
        known->changes.recorded = true;
        return true;
    case GM_OP_REMEMBER_KEY:
        known->logged++;
        return true;
    case GM_OP_SET_COUNT:
        known->changes.sets_count |= known->pushes == 0;
        known->changes.new_count = known->pushes == 0 ? action->argument : known->changes.new_count;
        return true;
    case GM_OP_RESET_COUNTER:
        known->counter = 0;
        known->reset = true;
        return action->argument == 0;
    default:
        return false;
    }
}

typedef enum answer { FAILS, HOLDS, EITHER } answer;

static answer test(const finder *find, const premise *known, const gm_action *action) {
    const uint32_t argument = action->argument;
    if (action->op == GM_OP_IF_MARKED)
        return has_mark(known->seen, argument) ? HOLDS : is_unseen(find, known, argument) ? FAILS : EITHER;
    if (action->op == GM_OP_IF_COUNTER_BELOW)
        return known->counter < argument ? HOLDS : EITHER;
    return action->op == GM_OP_IF_ROOM && (int64_t)argument <= known->room ? HOLDS : EITHER;
}

/* What the outcome of a test shows of the count that the plan's frame began with. */
static premise after_test(premise known, const gm_action *action, bool holds) {
    gm_changes *changes = &known.changes;
    if (action->op != GM_OP_IF_COUNT_BELOW || known.pushes != 0 || known.popped || changes->pushed ||
        changes->sets_count || changes->counts != 0)
        return known;
    if (holds && action->argument - 1 < changes->count_below - 1)
        changes->count_below = action->argument;
    else if (!holds && action->argument > changes->count_from)
        changes->count_from = action->argument;
    return known;
}

static void read_from(finder *find, const premise *known, uint32_t number, gm_byte_set bytes);

/* `edge` is the one that the byte takes, or NULL while one of `bytes` is yet to be read, or at a site. */
static void follow(finder *find, premise known, gm_target target, const gm_edge *edge,
                   const gm_byte_set *bytes) {
    for (; (target & GM_ACTION) && ++known.hops < GM_MAX_HOPS && take_step(find, 1);) {
        const gm_action *action = &find->automaton.actions[target & ~GM_ACTION];
        target = action->next;
        if (gm_is_test(action->op)) {
            const answer outcome = test(find, &known, action);
            known.unsure |= outcome == EITHER;
            if (outcome == EITHER) {
                follow(find, after_test(known, action, true), target, edge, bytes);
                known = after_test(known, action, false);
            }
            target = outcome == HOLDS ? target : action->other;
        } else if (action->op != GM_OP_RETURN) {
            find->slope.unknown |= !perform(&known, action);
        } else if (known.site_count == 0) {
            leave(find, &known, bytes);
            return;
        } else {
            const gm_site *site = &find->automaton.sites[known.sites[--known.site_count]];
            target = action->argument < site->return_count
                         ? find->automaton.returns[site->first_return + action->argument]
                         : GM_DEAD;
        }
    }
    if (target == GM_DEAD || (target & GM_ACTION) || is_over(find))
        return;
    if (!known.read) {
        read_from(find, &known, target, *bytes);
        return;
    }
    if (edge && edge->counter == GM_COUNTER_RESET)
        known.counter = 0;
    else if (edge && known.counter != GM_UNBOUNDED)
        known.counter += edge->counter == GM_COUNTER_INCREMENT;
    known.changes.counter = edge && !known.reset ? edge->counter : GM_COUNTER_UNKNOWN;
    arrive(find, &known, target);
}

/* Runs of these are tokens in most vocabularies. */
static const char FAVOURITES[] = " a0";

/* An edge's bytes all do the same, so one stands for them. It is 256 if the edge has none of `bytes`. */
static uint32_t choose_byte(const gm_edge *edge, const gm_byte_set *bytes) {
    for (const char *byte = FAVOURITES; *byte && edge->low != edge->high; byte++)
        if (edge->low <= *byte && *byte <= edge->high && gm_has_byte(bytes, (uint8_t)*byte))
            return (uint8_t)*byte;
    const uint32_t byte = gm_next_byte(bytes, edge->low);
    return byte <= edge->high ? byte : 256;
}

/* Takes the edge's bytes out of `bytes`. */
static void read_edge(finder *find, premise known, const gm_edge *edge, gm_byte_set *bytes) {
    const uint32_t byte = choose_byte(edge, bytes);
    if (byte == 256)
        return;
    known.byte = (uint8_t)byte;
    known.read = true;
    follow(find, known, edge->target, edge, NULL);
    if (is_over(find))
        return;
    gm_byte_set taken = {{0}};
    gm_add_bytes(&taken, edge->low, edge->high);
    *bytes = gm_select_bytes(*bytes, &taken, false);
}

static void read_from(finder *find, const premise *known, uint32_t number, gm_byte_set bytes) {
    const gm_automaton *automaton = &find->automaton;
    const gm_state *state = &automaton->states[number];
    find->slope.may_end |= (state->flags & GM_STATE_ACCEPTS) != 0;
    find->slope.unknown |= (state->flags & GM_STATE_TOKEN_SETS) != 0;
    premise spaced = *known;
    spaced.unsure = true;
    for (uint32_t i = 0; i < 4 && (state->flags & GM_STATE_SPACE); i++) {
        const uint8_t byte = (uint8_t) " \t\n\r"[i];
        /* Where whitespace leaves the lead as it is, only a charge could fall. */
        if (known->hops != 0 || (find->plan->charge_count != 0 && i == 0))
            read_edge(find, spaced, &(gm_edge){byte, byte, GM_COUNTER_INCREMENT, number}, &bytes);
    }
    if (state->flags & GM_STATE_SPACE)
        bytes = gm_select_bytes(bytes, &GM_SPACE_BYTES, false);
    for (const char *byte = FAVOURITES; *byte && state->edge_count > 2 && !is_over(find); byte++) {
        const gm_edge *edge = gm_find_edge(automaton, state, (uint8_t)*byte);
        if (edge)
            read_edge(find, *known, edge, &bytes);
    }
    for (uint32_t i = 0; i < state->edge_count && take_step(find, 1); i++)
        read_edge(find, *known, &automaton->edges[state->first_edge + i], &bytes);
    if (state->otherwise == GM_DEAD || is_over(find))
        return;
    premise next = *known;
    if (++next.hops < GM_MAX_HOPS)
        follow(find, next, state->otherwise, NULL, &bytes);
}

/* The plan leads, so those before it are not viable. Where nothing else can be the cause, their mark is. */
static premise premise_of(finder *find, const gm_state *state) {
    const gm_plan *plan = find->plan;
    premise known = {.counter = plan->limit < state->limit ? plan->limit : state->limit,
                     .room = plan->height,
                     .unseen = plan->mark < GM_FRAME_MARKS ? 1ULL << plan->mark : 0};
    for (const gm_plan *earlier = &find->automaton.plans[state->first_plan]; earlier < plan; earlier++)
        if (earlier->mark < GM_FRAME_MARKS && earlier->limit >= known.counter &&
            earlier->height <= plan->height)
            known.seen |= 1ULL << earlier->mark;
    find->steps -= (plan - &find->automaton.plans[state->first_plan]) / 4;
    known.changes.seen = known.seen;
    known.changes.unseen = known.unseen;
    return known;
}

/* Looks for a byte that stays in the state and can be repeated until the plan's charges are paid. */
static void find_filler(finder *find, uint32_t number) {
    const gm_state *state = &find->automaton.states[number];
    const gm_plan *plan = find->plan;
    bool counts = false;
    bool wanted = false;
    for (uint32_t i = plan->first_charge; i < plan->first_charge + plan->charge_count; i++) {
        const gm_charge *charge = &find->automaton.charges[i];
        find->slope.pads |= charge->kind == GM_CHARGE_KEY;
        if (find->slope.pads)
            return;
        if (charge->kind != GM_CHARGE_LENGTH && charge->kind != GM_CHARGE_RECORD)
            continue;
        if (charge->kind == GM_CHARGE_LENGTH
                ? charge->goal > plan->limit
                : plan->limit != GM_UNBOUNDED || !(state->flags & GM_STATE_HASHED))
            return;
        counts |= charge->kind == GM_CHARGE_LENGTH;
        wanted = true;
    }
    for (const char *byte = FAVOURITES; *byte && wanted && !(state->flags & GM_STATE_SPACE); byte++) {
        const gm_edge *edge = gm_find_edge(&find->automaton, state, (uint8_t)*byte);
        /* A reset could put an earlier plan back in the lead. */
        if (edge && edge->target == number && gm_has_byte(find->tokens, (uint8_t)*byte) &&
            (edge->counter == GM_COUNTER_INCREMENT ||
             (!counts && find->automaton.plans[state->first_plan].limit == GM_UNBOUNDED &&
              plan == &find->automaton.plans[state->first_plan]))) {
            find->slope.fills = true;
            find->slope.filler = (uint8_t)*byte;
            return;
        }
    }
}

static void begin_plan(finder *find, uint32_t plan, bool of_site, int64_t pool) {
    find->plan = &find->automaton.plans[plan];
    find->slope = (gm_slope){.first = find->found.descents.count,
                             .of_site = of_site,
                             .unknown = pool < 0 || find->plan->cost >= GM_COST_CEILING};
    find->steps = STEPS_FOR_EACH;
    find->settled = false;
}

/* Returns the steps that the plan took. */
static int64_t end_plan(finder *find) {
    find->slope.count = find->found.descents.count - find->slope.first;
    find->slope.may_end &= !find->settled;
    find->found.slopes[find->plan - find->automaton.plans] = find->slope;
    gm_spend(find->context, (uint64_t)(STEPS_FOR_EACH - find->steps));
    return STEPS_FOR_EACH - find->steps;
}

gm_descents gm_find_descents(const gm_machine *machine, const gm_vocab_index *index) {
    finder find = {.context = machine->context,
                   .automaton = gm_machine_view(machine),
                   .tokens = &index->single_bytes,
                   .found.slopes = GM_NEW(machine->context, gm_slope, machine->plans.count)};
    GM_RESERVE(machine->context, find.found.descents, machine->plans.count + machine->plans.count / 4);
    gm_ledger_start(&find.ledger, machine, &find.found);
    int64_t pool = STEPS_IN_ALL;
    for (uint32_t number = 1; number < machine->states.count; number++) {
        const gm_state *state = &machine->states.items[number];
        for (uint32_t i = 0; i < state->plan_count; i++) {
            begin_plan(&find, state->first_plan + i, false, pool);
            if (!is_over(&find)) {
                const premise known = premise_of(&find, state);
                find_filler(&find, number);
                read_from(&find, &known, number, index->single_bytes);
            }
            pool -= end_plan(&find);
        }
    }
    for (const gm_site *site = machine->sites.items; site < machine->sites.items + machine->sites.count;
         site++)
        for (uint32_t member = 0; member < site->member_count; member++) {
            begin_plan(&find, site->first_plan + member, true, pool);
            /* Which results hold the member is not known, so none is sure. */
            const premise known = {.counter = GM_UNBOUNDED, .read = true, .unsure = true};
            for (uint32_t i = 0; i < site->return_count && take_step(&find, 1); i++)
                follow(&find, known, machine->returns.items[site->first_return + i], NULL, NULL);
            pool -= end_plan(&find);
        }
    return find.found;
}
